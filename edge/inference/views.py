"""The parts of a frame that the detector is shown."""

import math
from dataclasses import dataclass

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.geometry.horizon import Horizon, fit_line

_WHOLE_SIDE = 512
# A coarse strip, deep enough for a mast, that stands in for the whole view when the boat heels.
BAND_SIZE = (640, 192)
# A small frame is enlarged towards this width, since the network needs a vessel of about 12 px.
_LEAST_STRIP_WIDTH, _MOST_ENLARGED = 1280, 2.0
_SHARE_ABOVE = 0.55
_OVERLAP_PX = 48  # of the strip and the view under it
# The smallest boat worth finding, and how long it must be in a view to be found there.
_SMALLEST_BOAT_M, _LEAST_BOAT_PX = 3.0, 12.0
_LEAST_COLUMNS_IN_LINE = 0.3


def _in_steps(length: float) -> int:
    return max(32, round(length / 32) * 32)


@dataclass(frozen=True)
class View:
    to_image: Floats  # 2x3, from the view's pixels to the frame's
    size: tuple[int, int]
    angle_rad: float = 0.0

    def in_image(self, boxes: Floats) -> Floats:
        centres = geometry.centres(boxes) @ self.to_image[:, :2].T + self.to_image[:, 2]
        sizes = geometry.sizes(boxes) * np.hypot(*self.to_image[:, :2])
        return geometry.from_centres(np.hstack([centres, geometry.turned(sizes, self.angle_rad)]))

    def from_image(self, points: Floats) -> Floats:
        inside: Floats = (points - self.to_image[:, 2]) @ np.linalg.inv(self.to_image[:, :2]).T
        return inside

    @property
    def extent(self) -> Floats:
        """The upright box round the view, in the frame."""
        corners = (np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.size) @ self.to_image[:, :2].T
        corners += self.to_image[:, 2]
        return np.concatenate([corners.min(axis=0), corners.max(axis=0)])


def whole_view(width: int, height: int, side: int = _WHOLE_SIDE) -> View:
    scale = side / max(width, height)
    size = _in_steps(width * scale), _in_steps(height * scale)
    return View(np.array([[width / size[0], 0, 0], [0, height / size[1], 0]]), size)


def strip_size(width: int) -> tuple[int, int]:
    length = width * min(max(1.0, _LEAST_STRIP_WIDTH / width), _MOST_ENLARGED)
    return _in_steps(length), max(128, _in_steps(length / 15))


def strip_view(width: int, line: Horizon, size: tuple[int, int] | None = None) -> View:
    """Levelled along the line, and of one size at any roll so that the network keeps its shape."""
    size = size or strip_size(width)
    step = width / size[0]
    along, down = np.array([1, line.slope]) * step, np.array([-line.slope, 1]) * step
    corner = np.array([0, line.left_y]) - down * size[1] * _SHARE_ABOVE
    # Whole pixels keep a level strip as sharp as the frame.
    return View(np.column_stack([along, down, corner.round()]), size, line.angle_rad)


def sweep_views(width: int, height: int) -> list[View]:
    """Level strips that cover the frame, overlapping by the height of a far vessel."""
    size = strip_size(width)
    rows = size[1] * width / size[0]
    spare = max(0.0, height - rows)
    tops = np.linspace(0, spare, math.ceil(spare / (0.72 * rows)) + 1)
    return [strip_view(width, Horizon(top + rows * _SHARE_ABOVE, 0)) for top in tops]


def lower_size(width: int, height: int, camera_height_m: float) -> tuple[int, int] | None:
    """Of the view under the strip, which ends where the whole view shows the smallest boat.

    A boat that floats d pixels under the horizon is d * length / camera height pixels long, so a
    camera on deck needs no such view, and one on a ship's bridge a deep one.
    """
    columns, strip_rows = strip_size(width)
    shrunk_by = max(width, height) / _WHOLE_SIDE
    depth_px = min(_LEAST_BOAT_PX * shrunk_by * camera_height_m / _SMALLEST_BOAT_M, height)
    short_by = depth_px * columns / width - (1 - _SHARE_ABOVE) * strip_rows
    return (columns, _in_steps(short_by + _OVERLAP_PX)) if short_by > _OVERLAP_PX / 2 else None


def lower_view(width: int, height: int, line: Horizon, size: tuple[int, int]) -> View:
    """It is cut short where the frame ends, in few sizes, as each must be compiled."""
    step, strip_rows = width / size[0], strip_size(width)[1]
    top_px = ((1 - _SHARE_ABOVE) * strip_rows - _OVERLAP_PX) * step
    in_frame = (height - line.y_at(np.array([0, width])).min() - top_px) / step
    rows = min(size[1], 2 * strip_rows * max(1, math.ceil(in_frame / (2 * strip_rows))))
    middle = Horizon(line.left_y + top_px + rows * step * _SHARE_ABOVE, line.slope)
    return strip_view(width, middle, (size[0], rows))


def find_waterline(water: Floats, width: int, height: int) -> Horizon | None:
    """The line along which water ends, far off: the horizon, or a shore."""
    rows, columns = water.shape
    wet = water > 0.5
    wet[:-1] &= water[1:] > 0.3
    first = wet.argmax(axis=0)
    seen = np.flatnonzero(first > 0)
    if len(seen) < max(4, _LEAST_COLUMNS_IN_LINE * columns):
        return None
    # The two cells round the edge are wet in proportion to how much of them lies below it.
    edge = first[seen] + 1 - water[first[seen], seen] - water[first[seen] - 1, seen]
    x, y = (seen + 0.5) * width / columns, edge * height / rows
    line, near = fit_line(x, y, tolerance_px=0.012 * width)
    return line if near.sum() >= _LEAST_COLUMNS_IN_LINE * columns and abs(line.slope) < 1 else None
