"""What the decoder of every protocol is."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from edge.instruments.rejection import NO_FIX, Rejected, within
from edge.instruments.stations import Stations
from edge.messages.records import Position, Record, Utc, Velocity

FASTEST_KN = 200
_OWN_MOTION = Position, Velocity
# Receivers that missed the last week rollover report dates from 1999 on.
_FIRST_UNIX_S, _LAST_UNIX_S = (datetime(y, 1, 1, tzinfo=UTC).timestamp() for y in (2010, 2080))


def believable_utc(unix_s: float) -> Utc:
    if not _FIRST_UNIX_S <= unix_s < _LAST_UNIX_S:
        raise Rejected("date not believable")
    return Utc(unix_s=unix_s)


def own_position(lat: float | None, lon: float | None) -> Position:
    if lat is None or lon is None or lat == lon == 0:
        raise Rejected(NO_FIX)
    return Position(lat=within(lat, -90, 90), lon=within(lon, -180, 180))


class Decoder:
    """From one port's bytes, split anywhere, to records.

    `stamp_s` and `age_s` are those of the record that `feed` gave last.
    """

    # What shows that the last message of a file is whole.
    ending = b""

    def __init__(self, stations: Stations | None = None) -> None:
        self.rejections: Counter[str] = Counter()
        self.stamp_s: float | None = None  # a log's own Unix time, as last written
        self.age_s = 0.0  # how long before it arrived it was measured
        self.is_live = False  # a log's bytes do not come at their own pace, so they have no age
        self._stations = stations or Stations(None)
        self._sound = 0

    @property
    def sound(self) -> int:
        """Messages that were well formed, whether of use or not."""
        return self._sound

    @property
    def log_clock_s(self) -> float | None:
        """The time by which a log can be paced, counted from anywhere."""
        return self.stamp_s

    def _decode(self, data: bytes, time_s: float) -> Iterator[Record]:
        raise NotImplementedError

    def feed(self, data: bytes, time_s: float) -> Iterator[Record]:
        for record in self._decode(data, time_s):
            if isinstance(record, _OWN_MOTION):
                self._stations.hear_own_ship(record, time_s - self.age_s)
            yield record

    def cut(self) -> None:
        """The link broke or the file ended: what was begun must not join what comes next."""
        raise NotImplementedError


class JsonLinesDecoder(Decoder):
    ending = b"\n"
    _LONGEST_LINE = 1 << 20

    def __init__(self, stations: Stations) -> None:
        super().__init__(stations)
        self._pending = bytearray()

    def _message(self, text: bytes, time_s: float) -> Iterator[Record]:
        raise NotImplementedError

    def _decode(self, data: bytes, time_s: float) -> Iterator[Record]:
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0] = bytes(self._pending) + lines[0]
            self._pending.clear()
        self._pending += rest
        if len(self._pending) > self._LONGEST_LINE:
            self.rejections["too long"] += 1
            self._pending.clear()
        for line in filter(bytes.strip, lines):
            try:
                # Loggers write a time before it.
                yield from self._message(line[max(line.find(b"{"), 0) :], time_s)
            except Rejected as cause:
                self.rejections[cause.args[0]] += 1
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                self.rejections["malformed"] += 1

    def cut(self) -> None:
        self.rejections.update(["cut short"] * bool(self._pending.strip()))
        self._pending.clear()
