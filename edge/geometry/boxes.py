"""Boxes as rows of (left, top, right, bottom)."""

import math

import numpy as np

from edge.geometry.arrays import Floats, Ints, Mask

# Up to this many pairs, trying them all is quicker than sorting.
_FEW_PAIRS = 3000


def from_xywh(rows: Floats) -> Floats:
    return np.concatenate([rows[:, :2], rows[:, :2] + rows[:, 2:4]], axis=1)


def to_xywh(boxes: Floats) -> Floats:
    return np.concatenate([boxes[:, :2], sizes(boxes)], axis=1)


def from_centres(rows: Floats) -> Floats:
    """Boxes from rows of (centre x, centre y, width, height)."""
    half = rows[:, 2:4] / 2
    return np.concatenate([rows[:, :2] - half, rows[:, :2] + half], axis=1)


def to_centres(boxes: Floats) -> Floats:
    return np.concatenate([centres(boxes), sizes(boxes)], axis=1)


def centres(boxes: Floats) -> Floats:
    middles: Floats = (boxes[:, :2] + boxes[:, 2:4]) / 2
    return middles


def sizes(boxes: Floats) -> Floats:
    return boxes[:, 2:4] - boxes[:, :2]


def areas(boxes: Floats) -> Floats:
    products: Floats = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    return products


def clip(boxes: Floats, width: float, height: float) -> Floats:
    inside: Floats = np.minimum(np.maximum(boxes, 0), (width, height, width, height))
    return inside


def intersections(a: Floats, b: Floats) -> Floats:
    """The area that each box of `a` shares with each of `b`."""
    width = np.minimum(a[:, 2, None], b[:, 2]) - np.maximum(a[:, 0, None], b[:, 0])
    height = np.minimum(a[:, 3, None], b[:, 3]) - np.maximum(a[:, 1, None], b[:, 1])
    common: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return common


def iou(a: Floats, b: Floats) -> Floats:
    common = intersections(a, b)
    overlap: Floats = common / np.maximum(areas(a)[:, None] + areas(b) - common, 1e-9)
    return overlap


def share_inside(a: Floats, b: Floats) -> Floats:
    """The share of each box of `a` that lies inside each of `b`."""
    share: Floats = intersections(a, b) / np.maximum(areas(a), 1e-9)[:, None]
    return share


def _starting_within(a: Floats, b: Floats, strictly: bool) -> tuple[Ints, Ints]:
    """The pairs in which the left edge of the box of `b` lies within the span of that of `a`."""
    order = b[:, 0].argsort(kind="stable")
    lefts = b[order, 0]
    first = lefts.searchsorted(a[:, 0], "right" if strictly else "left")
    counts = np.maximum(lefts.searchsorted(a[:, 2]) - first, 0)
    places = np.arange(counts.sum()) + (first + counts - counts.cumsum()).repeat(counts)
    return np.arange(len(a)).repeat(counts), order[places]


def touching(a: Floats, b: Floats) -> tuple[Ints, Ints]:
    """Rows of `a` and of `b` whose boxes share some area. Many are swept from left to right."""
    if len(a) * len(b) <= _FEW_PAIRS:
        rows, columns = intersections(a, b).nonzero()
        return rows, columns
    ahead, behind = _starting_within(a, b, False), _starting_within(b, a, True)
    rows, columns = np.concatenate([ahead[0], behind[1]]), np.concatenate([ahead[1], behind[0]])
    level = (a[:, 1][rows] < b[:, 3][columns]) & (b[:, 1][columns] < a[:, 3][rows])
    return rows[level], columns[level]


def shared_areas(a: Floats, b: Floats) -> Floats:
    """The area that each box of `a` shares with the box in the same row of `b`."""
    sides = np.maximum(np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2]), 0)
    common: Floats = sides[:, 0] * sides[:, 1]
    return common


def _turning(angle_rad: float) -> tuple[float, float, float]:
    """What a side keeps of itself, what height gains of width, and what width gains of height."""
    sine = abs(math.sin(angle_rad))
    return math.cos(angle_rad), 0.5 * sine, 0.3 * sine


def turned(sizes: Floats, angle_rad: float) -> Floats:
    """Sizes after a roll. A hull does not fill its box's corners, so it grows less than they do."""
    kept, taller, wider = _turning(angle_rad)
    grown: Floats = sizes @ [[kept, taller], [wider, kept]]
    return grown


def unturned(sizes: Floats, angle_rad: float) -> Floats:
    kept, taller, wider = _turning(min(abs(angle_rad), 0.8))
    upright = sizes @ [[kept, -taller], [-wider, kept]] / (kept**2 - taller * wider)
    return np.asarray(np.maximum(upright, 0.1 * sizes))


def usable(boxes: Floats) -> Mask:
    """Which boxes have an area, and lie within any picture there could be. NaN is neither."""
    return np.asarray((np.abs(boxes) < 1e6).all(axis=1) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1))


def moved_points(points: Floats, matrix: Floats) -> Floats:
    """Rows of (x, y) through a 3x3 transform."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    flat: Floats = moved[:, :2] / moved[:, 2:]
    return flat
