"""NMEA 0183 sentences to records."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache

from edge.instruments import target_sentences
from edge.instruments.decoder import FASTEST_KN, believable_utc, own_position
from edge.instruments.fields import NUMBER, Fields
from edge.instruments.fix_status import FixStatus
from edge.instruments.rejection import NO_FIX, NOT_USED, Rejected
from edge.messages.records import (
    Attitude,
    Heading,
    Position,
    RateOfTurn,
    Record,
    Utc,
    Variation,
    Velocity,
)

_NO_FIX_MODES = ("N", "E", "M", "S")  # invalid, dead reckoning, manual, simulator
_FIX_MODES = set("ADPRF")  # autonomous, differential, precise, and two kinds of kinematic
_FIX_QUALITIES = ("1", "2", "3", "4", "5", "9")
# Makers add to these names, as in "M5_PITCH" and "Heel#1". A wheel, a controller, a propeller's
# pitch, an engine's trim and a rate are other things.
_XDR_ROLL = re.compile(r"(?!.*RATE).*((?<!T)ROLL|(?<!W)HEEL)", re.IGNORECASE)
_XDR_PITCH = re.compile(r"(?!.*(RATE|PROP))(.*(PTCH|PITCH)|TRIM$)", re.IGNORECASE)
_MAY_NEED_FIX = frozenset(("GLL", "VTG", "ZDA", "HDT", "ROT"))
_SATELLITE_TALKERS = ("GP", "GN", "GL", "GA", "GB", "BD", "GQ", "GI")


def _position(f: Fields, has_fix: bool) -> Position:
    if not has_fix or not f["lat"]:
        raise Rejected(NO_FIX)
    position = own_position(*f.lat_lon("lat"))
    position.second_of_day = f.second_of_day()
    return position


@lru_cache(maxsize=8)
def _midnight_s(year: str, month: str, day: str) -> float:
    try:
        midnight = datetime(int(year) + 2000 * (len(year) == 2), int(month), int(day), tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Rejected("no date") from None
    return midnight.timestamp()


def _utc(year: str, month: str, day: str, second_of_day: float | None) -> Utc:
    midnight_s = _midnight_s(year, month, day)
    if second_of_day is None:
        raise Rejected("date not believable")
    return believable_utc(midnight_s + second_of_day)


def _rmc(f: Fields) -> list[Record]:
    position = _position(f, f["status"] == "A" and f[11] not in _NO_FIX_MODES)
    position.sog = f.number("spd_over_grnd", 0, FASTEST_KN)
    position.cog = f.course("true_course")
    records: list[Record] = [position]
    # Receivers with no magnetic model send zero.
    if f["mag_var_dir"] and (variation := f.easting("mag_variation")):
        records.append(Variation(variation))
    date = f["datestamp"]
    try:
        return [*records, _utc(date[4:], date[2:4], date[:2], position.second_of_day)]
    except Rejected:
        return records


def _vtg(f: Fields) -> list[Record]:
    if f[8] in _NO_FIX_MODES:
        raise Rejected(NO_FIX)
    if f[5] != "N":
        raise Rejected("empty field")
    return [Velocity(sog=f.needed("spd_over_grnd_kts", 0, FASTEST_KN), cog=f.course("true_track"))]


def _hdg(f: Fields) -> list[Record]:
    degrees = f.needed("heading", 0, 360) + (f.easting("deviation") or 0)
    variation = f.easting("variation")
    magnetic = Heading(round(degrees % 360, 6), "magnetic")
    return [magnetic] if variation is None else [Variation(variation), magnetic]


def _valid(status: str, good: str) -> None:
    if status != good:
        raise Rejected("marked invalid")


def _ths(f: Fields) -> list[Record]:
    _valid(f[1], "A")
    return [Heading(f.needed(0, 0, 360) % 360, "true")]


def _rot(f: Fields) -> list[Record]:
    _valid(f["status"], "A")
    return [RateOfTurn(f.needed("rate_of_turn", -10_000, 10_000))]


def _xdr(f: Fields) -> list[Record]:
    """Groups are found by their names, so that one with a field too many spoils only itself."""
    attitude = Attitude(roll=None, pitch=None)
    for place in range(3, len(f.data)):
        if f[place - 3] == "A" and f[place - 1] in ("D", "") and NUMBER.fullmatch(f[place - 2]):
            if _XDR_ROLL.match(f[place]):
                attitude.roll = f.number(place - 2, -90, 90)
            elif _XDR_PITCH.match(f[place]):
                attitude.pitch = f.number(place - 2, -90, 90)
    if attitude.roll is None and attitude.pitch is None:
        raise Rejected(NOT_USED)
    return [attitude]


def _attitude(f: Fields, roll: int, pitch: int, heading: int | None = None) -> list[Record]:
    attitude = Attitude(roll=f.needed(roll, -180, 180), pitch=f.needed(pitch, -90, 90))
    degrees = None if heading is None else f.course(heading)
    return [attitude] if degrees is None else [attitude, Heading(degrees, "true")]


def _pashr(f: Fields) -> list[Record]:
    if f[3] != "T":
        raise Rejected(NOT_USED)
    return _attitude(f, roll=4, pitch=5, heading=2)


# With no talker. A proprietary sentence's fields start with its name.
_FIX_READERS: dict[str, Callable[[Fields], list[Record]]] = {
    "RMC": _rmc,
    "GGA": lambda f: [_position(f, f["gps_qual"] in _FIX_QUALITIES)],
    "GNS": lambda f: [_position(f, not _FIX_MODES.isdisjoint(f[5]))],
    "GLL": lambda f: [_position(f, f["status"] in ("A", "") and f[6] not in _NO_FIX_MODES)],
}
_READERS: dict[str, Callable[[Fields], list[Record]]] = {
    **_FIX_READERS,
    "VTG": _vtg,
    "ZDA": lambda f: [_utc(f["year"], f["month"], f["day"], f.second_of_day())],
    "HDT": lambda f: [Heading(f.needed("heading", 0, 360) % 360, "true")],
    "HDM": lambda f: [Heading(f.needed("heading", 0, 360) % 360, "magnetic")],
    "HDG": _hdg,
    "THS": _ths,
    "ROT": _rot,
    "XDR": _xdr,
    "TTM": target_sentences.ttm,
    "TLL": target_sentences.tll,
    "MOB": target_sentences.mob,
    "PASHR": _pashr,
    "PRDID": lambda f: _attitude(f, roll=2, pitch=1),
    "PSXN,23": lambda f: _attitude(f, roll=2, pitch=3, heading=4),
    "PFEC,GPatt": lambda f: _attitude(f, roll=4, pitch=3, heading=2),
}


class SentenceReader:
    """One port's sentences, other than AIS."""

    def __init__(self) -> None:
        self._status = FixStatus()
        self._last_receiver = ""

    def _needs_fix(self, kind: str, talker: str, fields: Fields) -> bool:
        if kind == "GLL":
            return not fields["status"]  # the old form, which cannot say that it has none
        # Under any other talker, these are a compass's.
        return kind in ("VTG", "ZDA") or (kind in ("HDT", "ROT") and talker in _SATELLITE_TALKERS)

    def _receiver(self, talker: str) -> str:
        """One receiver may send its fix as GP and its time as GN."""
        borrowed = talker in _SATELLITE_TALKERS and not self._status.knows(talker)
        return self._last_receiver if borrowed else talker

    def read(self, body: str, time_s: float) -> list[Record]:
        """`body` is what lies between the $ and the checksum."""
        name, *data = body.split(",")
        if name[:1] == "P":
            data.insert(0, name)
            talker, kind = name, name if name in _READERS else ",".join(data[:2])
        else:
            talker, kind = name[:2], name[2:]
        if (reader := _READERS.get(kind)) is None:
            raise Rejected(NOT_USED)
        fields = Fields(kind, data)
        if kind in _MAY_NEED_FIX and self._needs_fix(kind, talker, fields):
            self._status.require(self._receiver(talker), time_s)
            records = reader(fields)
        elif kind in _FIX_READERS:
            self._last_receiver = talker
            with self._status.reporting(talker, time_s):
                records = reader(fields)
        else:
            records = reader(fields)
        for record in records:
            record.source = talker
        return records
