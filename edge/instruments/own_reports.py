"""Which AIS reports are our own ship's.

No one sign can be trusted. A multiplexer may mark another vessel's report as ours, two ships may
share an MMSI, and some servers pass ours on unmarked. So each is held against where we are.
"""

import math
from enum import Enum, auto

from cachetools import LRUCache
from msgspec import Struct

from edge.geometry.earth import KNOT_MPS
from edge.messages.records import AisPosition, Position, Velocity
from edge.navigation.offsets import offset_m, velocity_mps

# How long a place is of use, ours or another vessel's.
_OWN_PLACE_S, _TRANSPONDER_PLACE_S, _OTHER_PLACE_S = 60.0, 30.0, 600.0
# A server may have kept a report for this long: two of a moored ship's intervals.
_KEPT_REPORT_S = 360.0
_FIX_NOISE_M = 10.0
# A report that claims to be ours may be this far off: two antennas on one ship, and our run in
# the time that a repeater can hold it.
_ANTENNAS_M, _REPEATER_S = 150.0, 30.0
# One that makes no claim must be aboard, and move as we do.
_ABOARD_M, _ABOARD_S, _ABOARD_MPS = 15.0, 3.0, 2 * KNOT_MPS
# A stray mark comes once. Our transponder's come again and again.
_CONVINCING_REPORTS = 3
_MOST_VESSELS, _MOST_OF_OURS = 20_000, 8


class Marked(Enum):
    OURS = auto()  # VDO
    HEARD = auto()  # VDM
    UNMARKED = auto()  # the protocol does not say


class _Place(Struct, gc=False):
    time_s: float
    lat: float
    lon: float
    mps: complex | None

    def distance_m(self, other: "_Place") -> float:
        run_m = (self.mps or 0j) * (other.time_s - self.time_s)
        return abs(offset_m(other.lat, other.lon, self.lat, self.lon) - run_m)


def _velocity(record: Position | Velocity | AisPosition) -> complex | None:
    if record.sog is None or (record.cog is None and record.sog > 1):
        return None
    return velocity_mps(record.sog, record.cog or 0)


def _is_aboard(place: _Place, fix: _Place) -> bool:
    alike = place.mps is None or fix.mps is None or abs(place.mps - fix.mps) <= _ABOARD_MPS
    return alike and fix.distance_m(place) <= _ABOARD_M + abs(place.mps or 0j) * _ABOARD_S


class OwnReports:
    def __init__(self, own_mmsi: int | None) -> None:
        self._configured = own_mmsi
        self._fixes: LRUCache[str, _Place] = LRUCache(_MOST_OF_OURS)
        self._mps: complex | None = None
        self._transponder: _Place | None = None
        self._others: LRUCache[int, _Place] = LRUCache(_MOST_VESSELS)
        self._marks: LRUCache[int, int] = LRUCache(_MOST_OF_OURS)  # marked as ours, in a row
        self._learned: LRUCache[int, int] = LRUCache(_MOST_OF_OURS)  # reports taken for ours

    def hear_own_ship(self, record: Position | Velocity, time_s: float) -> None:
        if record.sog is not None:
            self._mps = _velocity(record)
        if isinstance(record, Position):
            self._fixes[record.source] = _Place(time_s, record.lat, record.lon, self._mps)

    def is_our_mmsi(self, mmsi: int, marked: Marked) -> bool:
        """For a message that has no place to check."""
        if mmsi == self._configured or mmsi in self._learned:
            return True
        return marked is Marked.OURS and self._configured is None and mmsi not in self._others

    def _nearest_fix(self, place: _Place, marked: Marked) -> _Place | None:
        fixes = [
            fix
            for fix in self._fixes.values()
            if -_KEPT_REPORT_S <= place.time_s - fix.time_s <= _OWN_PLACE_S
        ]
        if fixes:
            return min(fixes, key=lambda fix: fix.distance_m(place))
        last = self._transponder
        fresh = last and abs(place.time_s - last.time_s) <= _TRANSPONDER_PLACE_S
        return last if fresh and marked is not Marked.OURS else None

    def _from_other_m(self, mmsi: int, place: _Place) -> float:
        """From where another vessel with this MMSI should be, if we know of one."""
        hers = self._others.get(mmsi)
        known = hers is not None and abs(place.time_s - hers.time_s) <= _OTHER_PLACE_S
        return hers.distance_m(place) if hers and known else math.inf

    def _is_known(self, mmsi: int) -> bool:
        convinced = self._learned.get(mmsi, 0) >= _CONVINCING_REPORTS
        return convinced or mmsi == self._configured

    def _judge(self, mmsi: int, place: _Place, marked: Marked, fix: _Place | None) -> bool:
        from_other_m = self._from_other_m(mmsi, place)
        if marked is Marked.OURS and self._configured is None:
            if self._marks[mmsi] >= _CONVINCING_REPORTS:
                return True
        elif marked is Marked.OURS and mmsi == self._configured and from_other_m > _ANTENNAS_M:
            return True  # if our transponder's own fix is wrong, it is still ours
        if fix is None:
            if marked is Marked.OURS:
                return self.is_our_mmsi(mmsi, marked)
            return self._is_known(mmsi) and from_other_m > _ANTENNAS_M
        from_us_m = fix.distance_m(place)
        if from_other_m + _FIX_NOISE_M < from_us_m:
            return False
        if marked is Marked.UNMARKED and not self._is_known(mmsi):
            return _is_aboard(place, fix)
        unseen_s = _REPEATER_S + abs(place.time_s - fix.time_s) * (fix.mps is None)
        return from_us_m <= _ANTENNAS_M + abs(fix.mps or place.mps or 0j) * unseen_s

    def _could_be_our_echo(
        self, mmsi: int, place: _Place, marked: Marked, fix: _Place | None
    ) -> bool:
        """Then it must not be remembered as another vessel, or we might never know it for ours."""
        if marked is not Marked.UNMARKED or mmsi in self._others:
            return False
        return fix is None or fix.distance_m(place) <= _ANTENNAS_M

    def is_ours(self, report: AisPosition, marked: Marked, time_s: float) -> bool:
        mmsi = report.mmsi
        if report.station == "beacon":
            return False  # one of our own crew in the water is the last thing to hide
        if report.lat is None or report.lon is None:
            return self.is_our_mmsi(mmsi, marked)
        place = _Place(time_s, report.lat, report.lon, _velocity(report))
        if marked is Marked.OURS:
            self._marks[mmsi] = self._marks.get(mmsi, 0) + 1
        elif mmsi in self._marks:
            del self._marks[mmsi]
        claimed = marked is Marked.OURS or mmsi == self._configured or mmsi in self._learned
        unmarked_ship = marked is Marked.UNMARKED and report.station in ("class_a", "class_b")
        if not claimed and not (unmarked_ship and self._configured is None):
            self._others[mmsi] = place
            return False
        fix = self._nearest_fix(place, marked)
        if not self._judge(mmsi, place, marked, fix):
            if not self._could_be_our_echo(mmsi, place, marked, fix):
                self._others[mmsi] = place
            return False
        # At rest, it may be the boat in the next berth.
        if marked is Marked.OURS or abs(place.mps or 0j) > _ABOARD_MPS:
            self._learned[mmsi] = self._learned.get(mmsi, 0) + 1
        if marked is Marked.OURS:
            self._transponder = place
        return True
