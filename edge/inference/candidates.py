"""What the detector proposes, followed from search to search so that few looks are repeated."""

import math
from dataclasses import dataclass, field

import numpy as np

from edge.config.model_facts import Weighing
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.geometry.assignment import pair
from edge.inference.models import sigmoid
from edge.inference.second_look import Opinion, belief, evidence
from edge.kinds import MODEL_KINDS
from edge.messages.picture import Picture, box_window

_PATCH_SIZE, _PATCH_MARGIN = (12, 8), 0.2
_KEPT_UNSEEN_S, _MOST_KEPT = 3.0, 96
# Correlations of patches: enough for a box that has hardly moved, and for one that has.
_ALIKE_IN_PLACE, _ALIKE = 0.3, 0.65
_MOST_RESIZED = 1.6
# As shares of the frame's width: how far the camera may swing between searches, and how far its
# roll may carry a box from where the others' shift puts it.
_MOST_SWING, _ROLL_SLACK = 0.12, 0.012
# So that old looks fade. A look at an object that has grown counts as much as all before it.
_LEAST_WEIGHT, _GROWN = 0.25, 1.35
# A box with a side changed by more than this, and a pixel, is not the one that was corrected.
_REDRAWN_SHARE = 0.12
# The log of a change in its proportions that earns a new look. Growth alone changes none.
_RESHAPED = 0.13


@dataclass(eq=False)
class Candidate:
    """Its odds, kinds and corrections are means over its looks."""

    box: Floats
    score: float
    usual_score: float
    patch: Floats
    seen_s: float
    sightings: int = 1
    swept: bool = False  # the sweep found it, and the detector has not
    looks: int = 0
    looked_s: float = 0.0
    looked_sides: Floats = field(default_factory=lambda: np.ones(2))
    odds: Floats = field(default_factory=lambda: np.zeros(2))
    kind_chances: Floats = field(default_factory=lambda: np.zeros(len(MODEL_KINDS)))
    correction: Floats = field(default_factory=lambda: np.zeros(4))  # in widths and heights

    @property
    def sides(self) -> Floats:
        return self.box[2:] - self.box[:2]

    @property
    def resized(self) -> bool:
        return not 1 / _GROWN < self.sides.max() / self.looked_sides.max() < _GROWN

    @property
    def reshaping(self) -> float:
        """How far its proportions have changed since the last look. From 1, it needs another."""
        wider, taller = (self.sides + 4) / (self.looked_sides + 4)
        return abs(math.log(wider / taller)) / _RESHAPED

    @property
    def fitting_correction(self) -> Floats:
        """A correction suits the box that it was made for, and fades as that changes shape."""
        return self.correction * min(1.0, max(0.0, 2 - self.reshaping))

    def differs_from_last_look(self, sides: Floats) -> bool:
        return bool((np.abs(sides - self.looked_sides) > _REDRAWN_SHARE * sides + 1).any())

    def weighed_score(self, weighing: Weighing) -> float:
        """The detector's score flickers, so its usual one counts as much as its last."""
        steadied = np.array([(self.score + self.usual_score) / 2])
        return float(sigmoid(evidence(steadied, self.odds[None]) @ weighing.score)[0])

    def verdict(self, weighing: Weighing) -> float:
        """Under zero it is doubted."""
        return float(belief(np.array(self.usual_score), self.odds)) - weighing.doubted_under

    def hear(self, opinion: Opinion, asked_box: Floats, time_s: float) -> None:
        self.looks += 1
        weight = max(1 / self.looks, 0.5 if self.resized else _LEAST_WEIGHT)
        sides = asked_box[2:] - asked_box[:2]
        correction = (opinion.box - asked_box) / np.tile(sides, 2)
        self.odds += weight * (opinion.odds - self.odds)
        self.kind_chances += weight * (opinion.kind_chances - self.kind_chances)
        if self.differs_from_last_look(sides):
            self.correction = correction
        else:
            self.correction += weight * (correction - self.correction)
        self.looked_s, self.looked_sides = time_s, sides


def patches(picture: Picture, boxes: Floats) -> Floats:
    """A tiny grey picture of each box, scaled so that the product of two is their correlation."""
    margins = np.tile(geometry.sizes(boxes) * _PATCH_MARGIN + 2, 2) * (-1, -1, 1, 1)
    cut = [picture.luma.window(box_window(b, _PATCH_SIZE), _PATCH_SIZE) for b in boxes + margins]
    levels = np.reshape(cut, (len(boxes), _PATCH_SIZE[0] * _PATCH_SIZE[1])).astype(np.float32)
    levels -= levels.mean(axis=1, keepdims=True)
    units: Floats = levels / (np.linalg.norm(levels, axis=1, keepdims=True) + 1e-3)
    return units


def _common_shift(moves: Floats, likeness: Floats, slack_px: float) -> Floats:
    """Of the moves between boxes that look alike, the one that most others agree with."""
    if not len(moves):
        return np.zeros(2)
    best = np.argsort(-likeness, kind="stable")[:_MOST_KEPT]
    moves, weights = moves[best], likeness[best] - _ALIKE
    agreeing = np.abs(moves[:, None] - moves).max(axis=2) < slack_px
    shift: Floats = np.median(moves[agreeing[(agreeing @ weights).argmax()]], axis=0)
    return shift


class Candidates:
    """A verdict passes only to a box of like place, size and look. Any other is judged afresh."""

    def __init__(self) -> None:
        self.kept: list[Candidate] = []

    def _pairs(self, boxes: Floats, looks: Floats, width: int) -> dict[int, Candidate]:
        """Also moves every kept box by the camera's swing."""
        if not self.kept or not len(boxes):
            return {}
        before = np.array([candidate.box for candidate in self.kept])
        likeness = looks @ np.array([candidate.patch for candidate in self.kept]).T
        sides, sides_before = geometry.sizes(boxes)[:, None] + 4, geometry.sizes(before) + 4
        same_size = np.abs(np.log(sides / sides_before)).max(axis=2) < np.log(_MOST_RESIZED)
        moves = geometry.centres(boxes)[:, None] - geometry.centres(before)
        alike = same_size & (likeness > _ALIKE) & (np.abs(moves).max(axis=2) < _MOST_SWING * width)
        shift = _common_shift(moves[alike], likeness[alike], _ROLL_SLACK * width)
        astray = np.abs(moves - shift)
        apart = (astray / sides).max(axis=2)
        in_place = same_size & (likeness > _ALIKE_IN_PLACE) & (apart < 0.35)
        near = alike & (astray < 0.6 * sides + _ROLL_SLACK * width).all(axis=2)
        costs = np.where(in_place | near, 1 - likeness + 0.3 * np.minimum(apart, 2), np.inf)
        for candidate in self.kept:
            candidate.box = candidate.box + np.tile(shift, 2)
        return {int(row): self.kept[column] for row, column in zip(*pair(costs, 2), strict=True)}

    def follow(
        self, picture: Picture, boxes: Floats, scores: Floats, time_s: float
    ) -> list[Candidate]:
        """The candidate for each box."""
        self.kept = [each for each in self.kept if 0 <= time_s - each.seen_s < _KEPT_UNSEEN_S]
        looks, seen = patches(picture, boxes), []
        pairs = self._pairs(boxes, looks, picture.width)
        for row, (box, score, patch) in enumerate(zip(boxes, scores.tolist(), looks, strict=True)):
            if candidate := pairs.get(row):
                candidate.box, candidate.score, candidate.patch = box, score, patch
                candidate.seen_s, candidate.swept = time_s, False
                candidate.sightings += 1
                weight = max(1 / candidate.sightings, _LEAST_WEIGHT)
                candidate.usual_score += weight * (score - candidate.usual_score)
            seen.append(
                candidate
                or Candidate(box=box, score=score, usual_score=score, patch=patch, seen_s=time_s)
            )
        self.kept = [*seen, *(each for each in self.kept if each not in seen)][:_MOST_KEPT]
        return seen
