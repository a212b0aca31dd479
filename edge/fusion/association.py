"""Which sensor tracks are one vessel. A doubtful pair is left unpaired.

A camera with AIS or radar, radar with AIS, one camera with the next, an outline with its lights,
and a lost track with a new one are all the same question, and get the same answer.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from edge.fusion import association_score as scoring
from edge.fusion.alignment import Alignment
from edge.fusion.knocks import KnockDetector
from edge.fusion.sensor_tracks import Report, SensorTrack
from edge.geometry.arrays import Ints
from edge.geometry.assignment import pair
from edge.messages.targets import SensorId

# Scores are averaged over the first time, and count after the second.
_MEMORY_S, _LEAST_HISTORY_S = 1.5, 1.0
# While the same tracks go on they are compared only this often, or that often if one is new
# or an echo, whose partners change quickly.
_SETTLED_STEP_S, _YOUNG_STEP_S = 0.9, 0.45
_FIRST_STEP_S, _LONGEST_STEP_S = 0.5, 1.0
# Log-odds by which a new pair must beat every other reading; the head start of a standing pair;
# and the lead, with that start, under which it parts.
_LEAD, _LOYALTY, _STILL_LEADS = 2.5, 3.0, 3.5
# Under the first, two tracks may not be joined through a third. Under the second, a pair is not
# worth remembering.
_UNLIKE, _HOPELESS = -3.0, -4.0
# A camera and a radar pair, and change partners, more readily. No name is at stake, and a target
# with a doubtful range is still judged by its camera alone.
_RADAR_LEAD, _RADAR_LOYALTY = 0.2, 2.0
_YOUNG_S = 8.0  # a camera's rates have not settled
# A new track that may prove to be a known target is not shown by itself for this long, while its
# score is over this. It could raise no alarm so soon.
_PENDING_S, _PROMISING = 3.5, -1.5
# A lost track can be found again in one that was born no earlier than this before it was lost.
_OVERLAP_S = 3.0
# Tracks are compared if their bearings are within the first angle, and so many of their sigmas.
# Among few, the gate is the second, so that a knocked camera can be noticed.
_GATE_RAD, _GATE_SIGMAS, _WIDE_GATE_RAD, _FEW = math.radians(5), 2.5, math.radians(30), 12
_VISIBLE_M, _MOST_PLOTTED = 20_000, 200
# To tell of a knock, a pair must have been alike for so long, with a bearing that is so sharp.
_TELLING_S, _TELLING_SIGMA_RAD = 10.0, 0.02
_ORDER = {"camera": 0, "radar": 1, "ais": 2}

# A vessel has at most one track in each: a sensor, whether by lights, and whether lost.
Channel: TypeAlias = tuple[SensorId, bool, bool]


def channel(track: SensorTrack) -> Channel:
    return track.sensor, track.lit, track.lost


@dataclass(slots=True, eq=False)
class _Pair:
    score: float = 0.0
    but_for_bearing: float = 0.0
    history_s: float = 0.0
    linked: bool = False
    loyalty: float = _LOYALTY
    # As of the last update.
    rows: tuple[int, int] = 0, 0
    residual_rad: float = 0.0
    sigma_rad: float = 0.0

    @property
    def gain(self) -> float:
        return self.score + self.loyalty * self.linked


class Associations(NamedTuple):
    """Of rows of the report."""

    links: list[tuple[int, int]]  # the surest first
    unlike: set[tuple[int, int]]
    pending: set[int]


def _may_pair(
    first: SensorTrack, second: SensorTrack, report: Report, rows: tuple[int, int]
) -> bool:
    """Whether two tracks that have not been compared before are worth comparing."""
    if not (first.lost or second.lost):
        return True
    lost_row, found = (rows[0], second) if first.lost else (rows[1], first)
    lost_s = float(report.estimates.measured_s[lost_row])
    return found.sensor.kind == "camera" and not found.lost and found.born_s > lost_s - _OVERLAP_S


def _leads(pairs: list[_Pair]) -> dict[_Pair, float]:
    """The best one-to-one reading, and by how much each of its pairs beats the best without it."""
    firsts, seconds = (Counter(each.rows[side] for each in pairs) for side in (0, 1))
    leads = {p: p.gain for p in pairs if firsts[p.rows[0]] == seconds[p.rows[1]] == 1}
    if not (contested := [each for each in pairs if each not in leads]):
        return leads
    rows, columns = (
        np.unique([each.rows[side] for each in contested], return_inverse=True)[1]
        for side in (0, 1)
    )
    gains = np.zeros((rows.max() + 1, columns.max() + 1))
    gains[rows, columns] = [each.gain for each in contested]
    at = dict(zip(zip(rows.tolist(), columns.tolist(), strict=True), contested, strict=True))
    chosen = pair(-gains, 0)
    best = gains[chosen].sum()
    for place in zip(*(each.tolist() for each in chosen), strict=True):
        others = gains.copy()
        others[place] = 0
        leads[at[place]] = float(best - others[pair(-others, 0)].sum())
    return leads


class Association:
    def __init__(self, alignment: Alignment) -> None:
        self._alignment = alignment
        self._pairs: dict[frozenset[SensorTrack], _Pair] = {}
        self._time_s = -math.inf
        self._compared: tuple[list[SensorTrack], list[Channel]] = [], []
        self._found = Associations(links=[], unlike=set(), pending=set())
        self.knocks: defaultdict[SensorId, KnockDetector] = defaultdict(KnockDetector)

    def _candidates(self, report: Report) -> Ints:
        """Rows of pairs of tracks, of which the first is a camera's or else a radar's."""
        tracks, estimates = report
        seekers = np.flatnonzero(estimates.sighted).tolist()
        if not seekers or len(tracks) < 2:
            return np.empty((0, 2), int)
        nearest = np.argsort(estimates.range_m, kind="stable")[: _MOST_PLOTTED + len(seekers)]
        vessels = [
            row
            for row in nearest.tolist()
            if tracks[row].sensor.kind == "ais" and tracks[row].afloat and not tracks[row].beacon
        ]
        rows = np.array(seekers + vessels)
        channels = [channel(tracks[row]) for row in rows.tolist()]
        order = sorted(set(channels), key=lambda each: (_ORDER[each[0].kind], each))
        ranks = np.array([order.index(each) for each in channels])
        true, relative = estimates.true_bearing_rad[rows], estimates.relative_bearing_rad[rows]
        count = len(seekers)
        apart = scoring.bearing_difference_rad(
            true[:count, None], relative[:count, None], true, relative
        )
        sigmas = np.fmax(estimates.true_sigma_rad[rows], estimates.bearing_sigma_rad[rows])
        reach = _GATE_SIGMAS * sigmas + np.fmax(estimates.width_rad[rows], 0) / 2
        gate = np.maximum(_GATE_RAD + reach[:count, None] + reach, _WIDE_GATE_RAD * (count <= _FEW))
        found = rows[np.argwhere((np.abs(apart) < gate) & (ranks[:count, None] < ranks))]

        def comparable(first_row: int, second_row: int) -> bool:
            first, second = tracks[first_row], tracks[second_row]
            if first.sensor != second.sensor and not (first.aimed and second.aimed):
                return False
            if first.sensor.kind == "camera" and estimates.range_m[second_row] > _VISIBLE_M:
                return False
            if first.doubted and second.sensor.kind == "ais":
                return False
            may_pair = _may_pair(first, second, report, (first_row, second_row))
            return may_pair or frozenset((first, second)) in self._pairs

        return found[[comparable(*each) for each in found.tolist()]]

    @staticmethod
    def _side(report: Report, rows: Ints, now_s: float) -> scoring.Side:
        distinct, places = np.unique(rows, return_inverse=True)
        tracks = [report.tracks[row] for row in distinct.tolist()]
        camera = np.array([track.sensor.kind == "camera" for track in tracks])
        return scoring.Side(
            estimates=report.estimates.take(rows),
            camera=camera[places],
            partial=np.array([track.partial for track in tracks])[places],
            young=(camera & [now_s - track.born_s < _YOUNG_S for track in tracks])[places],
        )

    def _score(self, report: Report, candidates: Ints, now_s: float) -> set[tuple[int, int]]:
        """Gives the pairs that are not worth remembering."""
        step_s = min(max(now_s - self._time_s, 1e-3), _LONGEST_STEP_S)
        before, self._pairs, self._time_s = self._pairs, {}, now_s
        hopeless: set[tuple[int, int]] = set()
        if not len(candidates):
            return hopeless
        scores = scoring.association_scores(*(self._side(report, r, now_s) for r in candidates.T))
        both = [(report.tracks[a], report.tracks[b]) for a, b in candidates.tolist()]
        expected, sigma = np.array([self._alignment.expected(a.sensor, b) for a, b in both]).T
        by_bearing = scoring.odds(
            scores.residual_rad - expected,
            np.hypot(scores.sigma_rad, sigma),
            scoring.CHANCE_BEARING_RAD,
        ).tolist()
        crowded = len(np.unique(candidates[:, 0])) > _FEW
        residuals, sigmas, alike = (column.tolist() for column in scores)
        for index, (first_row, second_row) in enumerate(candidates.tolist()):
            first, second = both[index]
            key = frozenset((first, second))
            if key not in before and alike[index] + by_bearing[index] * crowded < _HOPELESS:
                hopeless.add((first_row, second_row))
                continue
            each = self._pairs[key] = before.get(key) or _Pair()
            # A pair's first score is of one moment, however long ago the last comparison was.
            counted_s = step_s if each.history_s else min(step_s, _FIRST_STEP_S)
            each.history_s += counted_s
            weight = counted_s / min(each.history_s, _MEMORY_S)
            prior = scoring.prior_odds(first, second, report.estimates.range_m[second_row])
            prior += scoring.appearance_odds(first, second)
            each.score += weight * (prior + alike[index] + by_bearing[index] - each.score)
            each.but_for_bearing += weight * (alike[index] - each.but_for_bearing)
            each.rows = first_row, second_row
            each.residual_rad, each.sigma_rad = residuals[index], sigmas[index]
        return hopeless

    def _link(self, tracks: list[SensorTrack], now_s: float) -> None:
        rivals: defaultdict[tuple[Channel, Channel], list[_Pair]] = defaultdict(list)
        for each in self._pairs.values():
            if each.gain > 0:
                rivals[channel(tracks[each.rows[0]]), channel(tracks[each.rows[1]])].append(each)
        leads = {each: lead for pairs in rivals.values() for each, lead in _leads(pairs).items()}
        for each in self._pairs.values():
            first, second = (tracks[row] for row in each.rows)
            # A first AIS report needs no history with a track that has long been watched.
            newly_heard = second.target_id is None and second.sensor.kind == "ais"
            settled = each.history_s >= _LEAST_HISTORY_S
            settled |= newly_heard and now_s - first.born_s > _PENDING_S
            lead = leads.get(each, 0)
            if second.sensor.kind == "radar" and lead > _RADAR_LEAD:
                lead, each.loyalty = each.score + _LOYALTY * each.linked, _RADAR_LOYALTY
            each.linked = lead > _STILL_LEADS if each.linked else lead > _LEAD and settled
            plain = not any(t.lost or t.tapped or t.partial for t in (first, second))
            if each.linked and each.score > _LEAD and plain:
                self._alignment.witness(first.sensor, second, each.residual_rad, each.sigma_rad)

    def _look_for_knocks(self, tracks: list[SensorTrack]) -> None:
        telling = [
            each
            for each in self._pairs.values()
            if each.but_for_bearing > _LEAD
            and each.history_s > _TELLING_S
            and each.sigma_rad < _TELLING_SIGMA_RAD
            and not (tracks[each.rows[0]].view is None or tracks[each.rows[0]].partial)
            and tracks[each.rows[1]].sensor.kind == "ais"
        ]
        claims = Counter(row for each in telling for row in each.rows)
        for each in telling:
            if all(claims[row] == 1 for row in each.rows):
                camera, vessel = tracks[each.rows[0]].sensor, tracks[each.rows[1]]
                residual_rad = each.residual_rad + self._alignment.error_rad(camera)
                self.knocks[camera].note(vessel, residual_rad)

    def update(self, report: Report, now_s: float) -> Associations:
        """Gives the very same answer as last time, if it has not compared them anew."""
        sighted = [report.tracks[row] for row in np.flatnonzero(report.estimates.sighted).tolist()]
        compared = report.tracks, [channel(track) for track in sighted]
        young = any(now_s - track.born_s < _PENDING_S + _SETTLED_STEP_S for track in sighted)
        echoes = any(track.sensor.kind == "radar" for track in sighted)
        step_s = _YOUNG_STEP_S if young or echoes else _SETTLED_STEP_S
        if compared != self._compared or not 0 <= now_s - self._time_s < step_s:
            self._compared, self._found = compared, self._compare(report, now_s)
        return self._found

    def _compare(self, report: Report, now_s: float) -> Associations:
        hopeless = self._score(report, self._candidates(report), now_s)
        self._link(report.tracks, now_s)
        self._look_for_knocks(report.tracks)
        pairs = sorted(self._pairs.values(), key=lambda each: -each.score)
        promising = {row for each in pairs if each.score > _PROMISING for row in each.rows}
        return Associations(
            links=[each.rows for each in pairs if each.linked],
            unlike=hopeless | {each.rows for each in pairs if each.score < _UNLIKE},
            pending={
                row
                for row in promising
                if report.tracks[row].sensor.kind != "ais"
                and now_s - report.tracks[row].born_s < _PENDING_S
            },
        )
