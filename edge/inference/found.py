"""Boxes that a model proposes, and merging them without doubles."""

from typing import NamedTuple

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints
from edge.kinds import KINDS

LOWEST_SCORE, MOST_BOXES = 0.02, 300
_MOST_CANDIDATES = 1000
_SAILBOAT = KINDS.index("sailboat")  # whose box is mostly air
SAME_IOU, VOTING_IOU = 0.45, 0.6


class Found(NamedTuple):
    boxes: Floats
    scores: Floats
    kinds: Ints

    def only(self, which: Ints) -> "Found":
        return Found(self.boxes[which], self.scores[which], self.kinds[which])

    def without(self, rows: Ints) -> "Found":
        return self.only(np.delete(np.arange(len(self.scores)), rows))


NOTHING = Found(boxes=np.empty((0, 4)), scores=np.empty(0), kinds=np.empty(0, int))


def strongest(scores: Floats, lowest: float) -> Ints:
    above = np.flatnonzero(scores > lowest)
    return above[np.argsort(-scores[above], kind="stable")[:_MOST_CANDIDATES]]


def joined(parts: list[Found]) -> Found:
    return Found(*map(np.concatenate, zip(*parts, strict=True)))


def without_doubles(found: Found) -> Found:
    """The best of each cluster, placed at the weighted mean of those that agree with it."""
    found = found.only(strongest(found.scores, 0))
    boxes, areas = found.boxes, geometry.areas(found.boxes)
    weights = found.scores**2
    open_, kept, placed = np.arange(len(boxes)), list[int](), []
    while len(open_) and len(kept) < MOST_BOXES:
        best, rivals, area = open_[0], boxes[open_], areas[open_]
        common = geometry.intersections(rivals[:1], rivals)[0]
        overlap = common / np.maximum(area + area[0] - common, 1e-9)
        overlap[0] = 1
        # A part of a vessel, or it and a neighbour. A small boat before a ship is neither.
        nested = (common > 0.85 * np.minimum(area, area[0])) & (overlap > 0.2)
        votes = weights[open_] * (overlap > VOTING_IOU)
        kept.append(best)
        placed.append(votes @ rivals / votes.sum())
        open_ = open_[(overlap < SAME_IOU) & ~nested]
    return found.only(np.array(kept, int))._replace(boxes=np.reshape(placed, (-1, 4)))


def unduplicated(found: Found) -> Ints:
    """The rows, strongest first, that no stronger box covers."""
    order = np.argsort(-found.scores, kind="stable")
    covered = np.triu(geometry.iou(found.boxes[order], found.boxes[order]) > VOTING_IOU, 1)
    return order[~covered.any(axis=0)]


def without_parts(found: Found) -> Found:
    """Marks down a box within a surer one that is most likely its deckhouse, or its hull."""
    sure = found.only(found.scores > 0.4)
    (width, height), boxes = geometry.sizes(sure.boxes).T, found.boxes[:, None]
    inside = geometry.share_inside(found.boxes, sure.boxes) > 0.7
    inside &= geometry.areas(found.boxes)[:, None] < 0.6 * width * height
    deckhouse = (boxes[..., 3] < sure.boxes[:, 3] - 0.15 * height - 1) & (sure.kinds != _SAILBOAT)
    hull = boxes[..., 2] - boxes[..., 0] > 0.65 * width
    part = (inside & (deckhouse | hull) & (found.scores[:, None] < sure.scores + 0.2)).any(axis=1)
    return found._replace(
        scores=np.where(part, np.maximum(0.1 * found.scores, LOWEST_SCORE), found.scores)
    )
