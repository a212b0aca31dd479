"""Which detection belongs to which track."""

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Mask
from edge.geometry.assignment import pair_listed
from edge.tracking.appearance import SAME_VESSEL
from edge.tracking.kalman import VALUE, VALUE_VARIANCE
from edge.tracking.settings import TrackerSettings

_MOST_VOTERS = 10
_UNPROVEN_IOU, _FITTING_IOU = 0.3, 0.6
_NO_PAIRS = np.empty(0, int), np.empty(0, int)


class Comparison:
    """Each track's prediction beside each detection within its reach, as a list of pairs."""

    def __init__(self, states: Floats, measured: Floats, gate: float) -> None:
        """`gate` is the squared deviations past which a track cannot reach."""
        predicted, sizes = states[:, VALUE, :4], states[:, VALUE, 2:4]
        # The filter's uncertainty, capped for a long-lost track, and never less than box jitter.
        widest = (1.5 * np.maximum(sizes[:, :1], sizes[:, 1:])) ** 2
        variances = np.minimum(states[:, VALUE_VARIANCE, :2], widest) + (0.1 * sizes) ** 2
        reach = np.maximum(sizes / 2, np.sqrt(gate * variances))
        within = np.concatenate([predicted[:, :2] - reach, predicted[:, :2] + reach], axis=1)
        self.rows, self.columns = geometry.touching(within, geometry.from_centres(measured))
        self._detections = len(measured)

        ours, theirs = predicted.take(self.rows, axis=0), measured.take(self.columns, axis=0)
        self._variances = variances.take(self.rows, axis=0)
        self._apart = np.abs(ours[:, :2] - theirs[:, :2])
        ours, theirs = self._sizes = ours[:, 2:], theirs[:, 2:4]
        sides = np.minimum(np.minimum(ours, theirs), (ours + theirs) / 2 - self._apart)
        sides = np.maximum(sides, 0)
        common = sides[:, 0] * sides[:, 1]
        either = ours[:, 0] * ours[:, 1] + theirs[:, 0] * theirs[:, 1] - common
        self.overlap: Floats = common / either

    def most_agree(self, tracks: int) -> bool:
        """Whether three in four of that many tracks have a detection that fits."""
        return len(set(self.rows[self.overlap > _FITTING_IOU].tolist())) >= 0.75 * tracks

    def squared_deviations(self) -> Floats:
        """Of the centres, with a price on a difference in size."""
        unlike = np.abs(np.log(self._sizes[0] / self._sizes[1]))
        squares: Floats = (self._apart**2 / self._variances + 4 * unlike).sum(axis=1)
        return squares

    def within_reach(self, tracks: Mask) -> Mask:
        """For each detection, whether any of those tracks could reach it."""
        return np.bincount(self.columns[tracks[self.rows]], minlength=self._detections) > 0

    def best_overlaps(self, tracks: Mask | None = None) -> Floats:
        """For each detection, with any track or with any of those given."""
        best = np.zeros(self._detections)
        overlap = self.overlap if tracks is None else self.overlap * tracks[self.rows]
        np.maximum.at(best, self.columns, overlap)
        return best


def associate(
    seen: Comparison,
    scores: Floats,
    appearance: Floats | None,
    proven: Mask,
    missed_s: Floats,
    usual_scores: Floats,
    second_iou: float,
    settings: TrackerSettings,
) -> tuple[Ints, Ints]:
    """Rows of tracks and the columns of their detections, the surest pairs first.

    `appearance` has a distance for each of the pairs in `seen`.
    """
    s, overlap = settings, seen.overlap
    free_rows, free_columns = missed_s <= s.lost_s, np.ones(len(scores), bool)
    pairs = [_NO_PAIRS]
    most_pairs = min(len(free_rows), len(free_columns))

    def still_free() -> Mask:
        return np.asarray(free_rows[seen.rows] & free_columns[seen.columns])

    def settle(allowed: Mask, savings: Floats) -> None:
        listed = (allowed & (savings > 0) & still_free()).nonzero()[0]
        if len(listed):
            rows, columns = pair_listed(seen.rows[listed], seen.columns[listed], savings[listed])
            free_rows[rows] = free_columns[columns] = False
            pairs.append((rows, columns))

    # From here on there is a value for each pair.
    scores, usual_scores = scores[seen.columns], usual_scores[seen.rows]
    proven, missed_s = proven[seen.rows], missed_s[seen.rows]
    strong = scores >= s.strong_score

    costs = 1 - overlap * scores + s.lost_cost * np.minimum(missed_s, 1)
    costs += s.score_weight * np.abs(usual_scores - scores) * (missed_s == 0)
    if appearance is not None:
        alike = (appearance <= SAME_VESSEL) & (overlap >= s.appearance_iou)
        costs *= np.where(alike, s.appearance_floor + (1 - s.appearance_floor) * appearance, 1)
    settle(proven & strong, s.first_cost - costs)
    if len(pairs[-1][0]) == most_pairs:
        return pairs[-1]
    hopeful = scores >= min(s.birth_score, s.strong_score)
    settle(proven & ~strong & (missed_s <= s.recent_s), overlap - second_iou)
    settle(~proven & hopeful if s.proof is None else ~proven, overlap - _UNPROVEN_IOU)
    if s.wide_gate and (hopeful & still_free()).any():
        plausible = hopeful if appearance is None else hopeful & ~(appearance >= 1)
        settle(plausible, s.wide_gate - seen.squared_deviations())
    rows, columns = map(np.concatenate, zip(*pairs, strict=True))
    return rows, columns


def common_shift(predicted: Floats, detected: Floats) -> Floats | None:
    """A jump of the camera that nothing measured, read from the boxes: one shift suits several."""
    predicted, detected = predicted[:_MOST_VOTERS], detected[:_MOST_VOTERS]
    if min(len(predicted), len(detected)) < 2:
        return None
    unshifted = geometry.iou(predicted, detected).max(axis=1).sum()
    if unshifted > 0.5 * min(len(predicted), len(detected)):
        return None
    shifts = (geometry.centres(detected) - geometry.centres(predicted)[:, None]).reshape(-1, 2)
    moved = (predicted + np.tile(shifts, 2)[:, None]).reshape(-1, 4)
    support = geometry.iou(moved, detected).max(axis=1).reshape(len(shifts), -1).sum(axis=1)
    best = support.argmax()
    return shifts[best] if support[best] > max(1.15, unshifted + 0.6) else None
