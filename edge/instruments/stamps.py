"""The times that loggers write before a sentence."""

import re
from datetime import UTC, datetime

_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?")
_UNIX = re.compile(r"(?:c:|^[\[(\s]*)(\d{10})(\.\d+|\d{3}\b)?")
_GATEHOUSE = re.compile(r"\$PGHP,1((?:,\d+){7})")


def stamp_of(line: str) -> float | None:
    """Unix time, from ISO 8601, Unix seconds or milliseconds, a tag block or a PGHP sentence."""
    prefix = line.partition("$")[0].partition("!")[0]
    try:
        if unix := _UNIX.search(prefix):
            return float(f"{unix[1]}.{(unix[2] or '').lstrip('.')}")
        if iso := _ISO.search(prefix):
            moment = datetime.fromisoformat(iso[0])
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if parts := _GATEHOUSE.match(line):
            year, month, day, hour, minute, second, ms = map(int, parts[1][1:].split(","))
            return datetime(year, month, day, hour, minute, second, 1000 * ms, UTC).timestamp()
    except (ValueError, OverflowError):
        pass
    return None
