"""NMEA 0183: from a port's bytes to whole and checked sentences, and so to records."""

import re
from collections.abc import Iterator

from edge.instruments.ais import AisReader
from edge.instruments.decoder import Decoder
from edge.instruments.nmea import SentenceReader
from edge.instruments.rejection import Rejected
from edge.instruments.stamps import stamp_of
from edge.instruments.stations import Stations
from edge.messages.records import Position, Record, Utc
from edge.messages.sentences import checksum

LONGEST_LINE = 1024
_LINE_END = re.compile(r"[\r\n]+")
_SENTENCE = re.compile(r"[$!]([^$!*]*)(?:\*([0-9A-Fa-f]{2})?)?")
_GROUP = re.compile(r"g:\d+-\d+-(\d+)")
# A date this far from the log's own has missed a week rollover.
_YEAR_S = 3e7


class NmeaDecoder(Decoder):
    ending = b"\n"

    def __init__(self, stations: Stations, require_checksum: bool = True) -> None:
        super().__init__(stations)
        self._require_checksum = require_checksum
        self._sentences = SentenceReader()
        self._ais = AisReader(stations, self.rejections)
        self._pending = ""
        self._line_begun = False  # what is pending follows a sentence that has been read
        self._second_of_day: float | None = None

    @property
    def log_clock_s(self) -> float | None:
        return self.stamp_s or self._second_of_day

    def _sentence(self, found: re.Match[str], time_s: float, group: str) -> list[Record]:
        body, given = found.groups()
        if given is None:
            # Even an old talker ends its sentence with the line, so anything else was cut.
            if self._require_checksum or found.end(1) < len(found.string):
                raise Rejected("no checksum")
        elif int(given, 16) != checksum(body.encode("latin-1")):
            raise Rejected("wrong checksum")
        if not body.isascii():
            raise Rejected("malformed")
        self._sound += 1
        if body[2:6] in ("VDM,", "VDO,"):
            return self._ais.read(body, time_s, self.stamp_s, group)
        records = self._sentences.read(body, time_s)
        if isinstance(first := records[0], Position) and first.second_of_day is not None:
            self._second_of_day = first.second_of_day
        if self.stamp_s is not None and isinstance(last := records[-1], Utc):
            return records[:-1] if abs(last.unix_s - self.stamp_s) > _YEAR_S else records
        return records

    def _line(self, line: str, time_s: float) -> list[Record]:
        group = ""
        if line[0] not in "$!" or line.startswith("$PGHP"):
            if line[0] == "#":
                self.rejections["comment"] += 1
                return []
            self.stamp_s = stamp_of(line) or self.stamp_s
            group = tagged[1] if (tagged := _GROUP.search(line)) else ""
        found, records = None, []
        for found in _SENTENCE.finditer(line):
            try:
                records += self._sentence(found, time_s, group)
            except Rejected as cause:
                self.rejections[cause.args[0]] += 1
        if not found:
            self.rejections["no sentence"] += 1
        return records

    @staticmethod
    def _whole_part(rest: str) -> int:
        """How much of an unfinished line can be read now. Some talkers never end theirs."""
        end = 0
        if not rest.lstrip().startswith("#"):
            end = max((found.end() for found in _SENTENCE.finditer(rest) if found[2]), default=0)
        if len(rest) - end <= LONGEST_LINE:
            return end
        start = max(rest.rfind("$"), rest.rfind("!"))
        return start if len(rest) - start < LONGEST_LINE else len(rest)

    def _decode(self, data: bytes, time_s: float) -> Iterator[Record]:
        *lines, rest = _LINE_END.split(self._pending + data.replace(b"\0", b"").decode("latin-1"))
        if lines and self._line_begun:
            self._line_begun = False
            if not _SENTENCE.search(lines[0]):
                del lines[0]  # what a logger wrote after the sentence
        if end := self._whole_part(rest):
            lines.append(rest[:end])
            self._line_begun = True
        self._pending = rest[end:]
        for line in lines:
            if line := line.strip():
                yield from self._line(line, time_s)

    def cut(self) -> None:
        self.rejections.update(["cut short"] * bool(self._pending.strip()))
        self._pending = ""
        self._line_begun = False
        self._ais.abandon()
