"""The small detector's boxes and the second look's opinions, made into one answer."""

from typing import NamedTuple

import numpy as np

from edge.config.model_facts import Weighing
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Mask
from edge.inference.candidates import Candidate
from edge.inference.found import LOWEST_SCORE, Found, unduplicated, without_parts
from edge.inference.models import sigmoid
from edge.kinds import VESSEL

_SURE_OF_KIND, _PLAUSIBLE_KIND = 0.85, 0.15
_MOST_CORRECTION = 0.35  # of a side, inwards; no box can be turned inside out
_FRAME_EDGE_PX = 2.0
# Two pieces of one hull: their waterlines differ, and the gap between them is, less than these
# shares of the taller one's height. A box is a piece if it is this much likelier to be on a
# vessel than to be the whole of one.
_WATERLINES_APART, _WIDEST_GAP, _PIECE_CHANCE = 0.25, 0.3, 0.25


class Reviewed(NamedTuple):
    found: Found
    judged: Floats  # log-odds that each box is a vessel, or NaN
    detector_scores: Floats

    def for_tracking(self, lowest_score: float) -> "Reviewed":
        """Doubt does not lower a score here: a rock must be tracked too, to be warned of."""
        scores = np.maximum(self.found.scores, self.detector_scores)
        kept = scores > lowest_score
        found = self.found._replace(scores=scores).only(kept)
        return Reviewed(found, self.judged[kept], self.detector_scores[kept])


def tightened(boxes: Floats, corrections: Floats, weighing: Weighing, frame: Floats) -> Floats:
    """An edge that is the frame's stays there, which tells tracking that the vessel is cut."""
    outwards = np.array([-1, -1, 1, 1])
    shares = np.maximum(corrections * outwards, -_MOST_CORRECTION) * outwards
    moves = shares * weighing.edge_gains * np.tile(geometry.sizes(boxes), 2)
    moves[np.abs(boxes - frame) < _FRAME_EDGE_PX] = 0
    return geometry.clip(boxes + moves, frame[2], frame[3])


def join_pieces(boxes: Floats, pieces: Mask) -> Floats:
    """Gives each piece of one hull the box of them all."""
    boxes = boxes.copy()
    for row in np.flatnonzero(pieces):
        height = np.maximum(geometry.sizes(boxes)[:, 1], boxes[row, 3] - boxes[row, 1])
        gap = np.maximum(boxes[:, 0] - boxes[row, 2], boxes[row, 0] - boxes[:, 2])
        level = np.abs(boxes[:, 3] - boxes[row, 3]) < _WATERLINES_APART * height
        hull = pieces & level & (gap < _WIDEST_GAP * height)
        boxes[hull] = np.concatenate([boxes[hull, :2].min(axis=0), boxes[hull, 2:].max(axis=0)])
    return boxes


def _agreed_kinds(proposed: Ints, chances: Floats) -> Ints:
    """The second look's kind if it is sure, or else the detector's if it finds that plausible."""
    plausible = chances[np.arange(len(proposed)), proposed] > _PLAUSIBLE_KIND
    sure = chances.max(axis=1) > _SURE_OF_KIND
    return np.where(sure, chances.argmax(axis=1), np.where(plausible, proposed, VESSEL))


def weighed(
    found: Found, candidates: list[Candidate], weighing: Weighing, frame: Floats
) -> Reviewed:
    """`candidates` belong to the first rows of `found`."""
    boxes, scores, kinds = (column.copy() for column in found)
    judged = np.full(len(scores), np.nan)
    rows = np.flatnonzero([candidate.looks for candidate in candidates])
    if not len(rows):
        return Reviewed(found, judged, found.scores)
    looked = [candidates[row] for row in rows]
    odds = np.array([candidate.odds for candidate in looked])
    scores[rows] = [candidate.weighed_score(weighing) for candidate in looked]
    scores = np.maximum(scores, LOWEST_SCORE)
    judged[rows] = [candidate.verdict(weighing) for candidate in looked]
    chances = np.array([candidate.kind_chances for candidate in looked])
    kinds[rows] = _agreed_kinds(kinds[rows], chances)
    corrections = np.array([candidate.fitting_correction for candidate in looked])
    on_vessel, whole = sigmoid(odds).T
    boxes[rows] = join_pieces(
        tightened(boxes[rows], corrections, weighing, frame),
        pieces=(on_vessel - whole > _PIECE_CHANCE) & (on_vessel > 0.5),
    )
    reviewed = Found(boxes, scores, kinds)
    kept = unduplicated(reviewed)
    return Reviewed(without_parts(reviewed.only(kept)), judged[kept], found.scores[kept])
