"""What is known of each AIS station, from every port and protocol."""

from typing import TypeVar

from cachetools import LRUCache
from msgspec.structs import replace

from edge.instruments.own_reports import Marked, OwnReports
from edge.instruments.rejection import Rejected
from edge.messages.records import AisPosition, AisStatic, Position, StationType, Velocity

_STATION_OF_TYPE: dict[int, StationType] = {
    4: "base",
    9: "aircraft",
    11: "base",
    18: "class_b",
    19: "class_b",
    21: "aid",
}
_BEACON_PREFIXES = (970, 972, 974)
_AIRCRAFT, _LONG_RANGE = 9, 27
_SPEED_NOT_AVAILABLE_KN = {_AIRCRAFT: 1023, _LONG_RANGE: 63}
_MOST_REMEMBERED = 20_000
_LARGEST_MMSI = (1 << 30) - 1

_Number = TypeVar("_Number", int, float)
Sides = tuple[float, float, float, float]


def ais_text(value: str | None) -> str | None:
    return (value or "").partition("@")[0].strip()[:200] or None


def sides_of(
    length_m: float | None,
    beam_m: float | None,
    from_bow_m: float | None,
    from_starboard_m: float | None,
) -> Sides:
    """To bow, stern, port and starboard, as AIS sends them."""
    length_m, beam_m = length_m or 0, beam_m or 0
    to_bow_m = min(from_bow_m or 0, length_m)
    to_starboard_m = beam_m if from_starboard_m is None else min(from_starboard_m, beam_m)
    if to_bow_m and from_starboard_m is None:
        to_starboard_m = beam_m / 2
    return to_bow_m, length_m - to_bow_m, beam_m - to_starboard_m, to_starboard_m


def _under(value: _Number | None, not_available: float) -> _Number | None:
    return value if value is not None and 0 <= value < not_available else None


def _checked_mmsi(mmsi: int | None, marked: Marked) -> int:
    # A transponder that has not been given its MMSI still reports our position.
    if not (mmsi or marked is Marked.OURS) or not 0 <= (mmsi or 0) <= _LARGEST_MMSI:
        raise Rejected("AIS message with no MMSI")
    return mmsi or 0


class Stations:
    def __init__(self, own_mmsi: int | None) -> None:
        self._own = OwnReports(own_mmsi)
        self._known: LRUCache[int, AisStatic] = LRUCache(_MOST_REMEMBERED)

    def hear_own_ship(self, record: Position | Velocity, time_s: float) -> None:
        self._own.hear_own_ship(record, time_s)

    def position(
        self,
        mmsi: int | None,
        marked: Marked,
        time_s: float,
        *,
        kind: int,
        lat: float | None,
        lon: float | None,
        sog: float | None = None,
        cog: float | None = None,
        heading: float | None = None,
        status: int | None = None,
        second: int | None = None,
        virtual: bool = False,
    ) -> AisPosition:
        """`kind` is the AIS message type. AIS's codes for "not available" become None."""
        mmsi = _checked_mmsi(mmsi, marked)
        placed = lat is not None and lon is not None and abs(lat) <= 90 and abs(lon) <= 180
        heading = _under(heading, 360)
        station = _STATION_OF_TYPE.get(kind, "class_a")
        if station in ("class_a", "class_b") and mmsi // 1_000_000 in _BEACON_PREFIXES:
            station = "beacon"
        report = AisPosition(
            mmsi=mmsi,
            lat=lat if placed else None,
            lon=lon if placed else None,
            sog=_under(sog, _SPEED_NOT_AVAILABLE_KN.get(kind, 102.25)),
            cog=_under(cog, 360),
            heading=None if heading is None else round(heading) % 360,
            own=False,
            type=kind,
            station=station,
            status=_under(status, 16),
            second=_under(second, 60),
            virtual=virtual,
        )
        report.own = self._own.is_ours(report, marked, time_s)
        report.own_transponder = report.own and marked is Marked.OURS
        return report

    def static(
        self,
        mmsi: int | None,
        marked: Marked,
        *,
        name: str | None = None,
        callsign: str | None = None,
        ship_type: int | None = None,
        sides: Sides | None = None,
    ) -> AisStatic:
        mmsi = _checked_mmsi(mmsi, marked)
        static = replace(self._known.get(mmsi) or AisStatic(mmsi=mmsi))
        static.own = self._own.is_our_mmsi(mmsi, marked)
        static.name = ais_text(name) or static.name
        static.callsign = ais_text(callsign) or static.callsign
        static.ship_type = _under(ship_type, 256) or static.ship_type
        if sides and any(sides) and all(0 <= side <= 1100 for side in sides):
            to_bow, to_stern, to_port, to_starboard = sides
            # This is how AIS gives a length and beam when the antenna's place is not known.
            static.antenna_known = bool(to_bow or to_port)
            centred = to_stern / 2, to_stern / 2, to_starboard / 2, to_starboard / 2
            static.dimensions_m = sides if static.antenna_known else centred
        self._known[mmsi] = static
        return static
