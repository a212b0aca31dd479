"""Noticing when a track's box is not all of its vessel, or is no longer of that vessel.

Coming out from behind another, a vessel widens and its middle lags, as if it were closing, but it
grows no taller. And a track may pass from one vessel to another as they cross.
"""

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Mask
from edge.tracking.table import TrackTable

# A loose box stops short of the edge that cuts its vessel by these pixels and share of its size.
_EDGE_PX, _EDGE_SHARE = 3.0, 0.04
_INWARDS = np.array([1.0, 1, -1, -1])
# The share of a box that a nearer one must cover to hide it, and how much lower in the picture
# the nearer one's waterline must lie, as a share of the hidden box's height.
_COVERED, _NEARER = 0.1, -0.05
# Changes of size as logarithms: one that says partly hidden, and those that say another vessel.
_RESHAPED, _OTHER_SHAPE, _OTHER_HEIGHT = 0.2, 0.6, 0.55
# Smaller changes of width and height than these are the detector's jitter.
_JITTER_PX = np.array([12.0, 8.0])
# The usual scale follows quickly, so that a fast approach is no change of vessel.
_SCALE_GAIN, _SHAPE_MEMORY_S = 0.5, 2.0
_STRIKES = 3
_COMING_OUT_S = 0.9  # it stays hidden this long after the last sign of it
# Fusion starts afresh at each generation, so they are rationed, and no target is silenced for long.
_LEAST_GENERATION_S = 8.0


def cut_edges(boxes: Floats, frame: Floats | None) -> Mask:
    """Which of each box's left, top, right and bottom edges are the frame's."""
    if frame is None:
        return np.zeros(boxes.shape, bool)
    sizes = geometry.sizes(boxes)
    margins = _EDGE_PX + _EDGE_SHARE * np.concatenate([sizes, sizes], axis=1)
    return np.asarray((boxes - frame) * _INWARDS < margins)


def uncut(boxes: Floats, frame: Floats | None) -> Mask:
    if frame is None:
        return np.ones(len(boxes), bool)
    return np.asarray(~cut_edges(boxes, frame).any(axis=1))


def _behind_another(table: TrackTable, rows: Ints) -> Mask:
    behind = np.zeros(len(rows), bool)
    if len(table) < 2:
        return behind
    boxes = table.boxes
    ours = boxes.take(rows, axis=0)
    places, others = geometry.touching(ours, boxes)
    if len(places) == len(rows):  # each touches only itself
        return behind
    rivals = (rows[places] != others) & (table.ids[others] > 0) & (table.missed_s[others] == 0)
    if rivals.any():
        places = places[rivals]
        ours, theirs = ours[places], boxes[others[rivals]]
        covered = geometry.shared_areas(ours, theirs) > _COVERED * geometry.areas(ours)
        nearer = theirs[:, 3] - ours[:, 3] > _NEARER * geometry.sizes(ours)[:, 1]
        behind[places[covered & nearer]] = True
    return behind


def review_shapes(table: TrackTable, rows: Ints, boxes: Floats, whole: Mask, now_s: float) -> Ints:
    """Take in a detection for each of `rows`. Gives those that have passed to another vessel.

    `whole` boxes are not cut by the frame.
    """
    sizes, usual = geometry.sizes(boxes), table.usual_sizes.take(rows, axis=0)
    change = np.log(sizes) - usual
    shape_gain = 1 - np.exp((table.detected_s[rows] - now_s) / _SHAPE_MEMORY_S)
    step = _SCALE_GAIN * change[:, 1:].repeat(2, axis=1)
    step[:, 0] += shape_gain * (change[:, 0] - change[:, 1])
    behind = _behind_another(table, rows)
    beyond_jitter = np.abs(sizes - np.exp(usual)) > _JITTER_PX
    if not np.count_nonzero(beyond_jitter):
        table.usual_sizes[rows], table.strikes[rows] = usual + step, 0
        table.hidden_s[rows[behind]] = now_s
        table.hidden[rows] = now_s - table.hidden_s[rows] < _COMING_OUT_S
        return rows[:0]

    clear = np.abs(change) * beyond_jitter
    # Roll changes a long hull's height, so only a width that outruns the height counts.
    reshaping = np.minimum(clear[:, 0] - np.abs(change[:, 1]), np.abs(change[:, 0] - change[:, 1]))
    in_view = whole & ~behind
    struck = in_view & ((reshaping > _OTHER_SHAPE) | (clear[:, 1] > _OTHER_HEIGHT))
    strikes = (table.strikes[rows] + 1) * struck
    settled = strikes >= _STRIKES
    passed = settled & (now_s - table.generation_s[rows] > _LEAST_GENERATION_S)

    table.usual_sizes[rows] += np.where(settled[:, None], change, step * ~struck[:, None])
    table.strikes[rows] = strikes * ~settled
    table.hidden_s[rows[behind | (whole & (reshaping > _RESHAPED))]] = now_s
    table.hidden[rows] = struck | (now_s - table.hidden_s[rows] < _COMING_OUT_S)
    changed: Ints = rows[passed]
    table.generation[changed] += 1
    table.generation_s[changed] = now_s
    return changed
