"""How long a track is reported, and how long it is kept, after the detector loses it."""

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Mask
from edge.tracking import proof
from edge.tracking.pace import Pace
from edge.tracking.settings import TrackerSettings
from edge.tracking.table import TrackTable

# With no search at all, a track is reported for this long: one whole sweep, and a little more.
_UNSEARCHED_S = 2.5
_SIGHTING_S = 0.35  # how long SKCF's sighting of a track counts
_COVERED = 0.6  # the share of a lost track that others must cover for it to count as behind them
_LEAST_PROOF = -0.5
_TIME_TO_BE_PROVEN_S = 2.0  # for the track that a vessel gets when it comes back


class Lifetimes:
    def __init__(self, settings: TrackerSettings, table: TrackTable, pace: Pace) -> None:
        self._settings, self._table, self._pace = settings, table, pace
        self._stretch = 1.0

    def note_search(self, gap_s: float) -> None:
        """Lifetimes stretch when searches are rare."""
        s = self._settings
        self._stretch = max(1 / self._pace.factor, s.lost_searches * gap_s / s.lost_s)

    def missed_within(self, limit_s: float) -> Mask:
        """By the scene's own pace, which may be faster than the clock."""
        return self._table.missed_s * self._pace.factor <= limit_s

    def missed_s(self, now_s: float) -> Floats:
        """As lifetimes count it: less when searches are rare, and none while SKCF sees it."""
        table = self._table
        if not np.count_nonzero(table.missed_s):
            return np.zeros(len(table))
        carried = now_s - table.correlated_s < _SIGHTING_S
        carried &= self.missed_within(self._settings.carry_s)
        return np.where(carried, 0, table.missed_s / self._stretch)

    def _covered(self, rows: Ints) -> Mask:
        boxes = self._table.boxes
        ours, theirs = boxes[rows], boxes[self._table.missed_s == 0]
        places, others = geometry.touching(ours, theirs)
        shared = geometry.shared_areas(ours[places], theirs[others])
        return np.asarray(np.bincount(places, shared, len(rows)) > _COVERED * geometry.areas(ours))

    def all_fresh(self, now_s: float) -> bool:
        """Whether every track is proven, and was found by a recent last search."""
        table = self._table
        if np.count_nonzero(table.missed_s) or np.count_nonzero(table.ids) < len(table):
            return False
        return now_s - min(table.detected_s.tolist(), default=now_s) < _UNSEARCHED_S

    def shown(self, now_s: float) -> Mask:
        s, table = self._settings, self._table
        strong: Mask = (table.scores >= s.least_mean_score) | proof.confirmed(table.judgement)
        if self.all_fresh(now_s):
            return strong
        shown: Mask = self.missed_s(now_s) <= s.coast_s
        if len(doubtful := (~shown & self.missed_within(s.hidden_s)).nonzero()[0]):
            shown[doubtful] = table.hidden[doubtful] = self._covered(doubtful)
        # A young track has earned less trust in its absence than an old one.
        shown &= table.missed_s <= table.detected_s - table.born_s
        shown &= strong
        shown &= (table.ids > 0) & (now_s - table.detected_s < _UNSEARCHED_S)
        return shown

    def alive(self, now_s: float, recognisable: list[bool]) -> Mask:
        s, table = self._settings, self._table
        unseen_s = now_s - table.detected_s
        alive = self.missed_s(now_s) <= s.lost_s
        alive &= unseen_s < max(self._stretch, 1) * s.lost_s + _UNSEARCHED_S
        remembered_s = np.where(recognisable, s.remembered_s + _TIME_TO_BE_PROVEN_S, 0)
        remembered = (table.missed_s < np.inf) & (unseen_s < remembered_s)
        return np.where(table.ids > 0, alive | remembered, alive & (table.proof > _LEAST_PROOF))
