"""The horizon in a dark picture, on nights when the sky is a little lighter than the sea."""

import math

import cv2
import numpy as np

from edge.geometry.arrays import Floats, Pixels
from edge.geometry.horizon import Horizon, fit_line

_SIZE = 24, 68
LEAST_STEP = 1.2  # luma
_LEAST_IN_LINE = 0.6
_SOUGHT_EVERY_S = 0.95


def find_dark_horizon(
    cells: Pixels, size: tuple[int, int], least_step: float = LEAST_STEP
) -> Horizon | None:
    """`cells` is a small copy of a frame of `size`."""
    # Lights are cut down, or a lit shore or the moon's path would make the largest step.
    levels = np.sort(cells[::8, ::8], axis=None, kind="stable")
    capped = np.minimum(cells, min(int(levels[9 * len(levels) // 10]) + 2, 255)).astype(np.float32)
    grid = cv2.resize(capped, _SIZE, interpolation=cv2.INTER_AREA)
    steps = (grid[:-3] + grid[1:-2] - grid[2:-1] - grid[3:]) / 2
    x = (np.arange(_SIZE[0]) + 0.5) * size[0] / _SIZE[0]
    y = (steps.argmax(axis=0) + 2) * size[1] / _SIZE[1]
    line, near = fit_line(x, y, 1.2 * size[1] / _SIZE[1])
    return line if (near & (steps.max(axis=0) > least_step)).mean() >= _LEAST_IN_LINE else None


class DarkHorizon:
    """Sought once a second, and carried between by the picture's turning if that is known."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._line: Horizon | None = None
        self._sought_s = -math.inf

    def follow(self, cells: Pixels, turn: Floats | None, time_s: float) -> Horizon | None:
        if time_s - self._sought_s > _SOUGHT_EVERY_S or (self._line and turn is None):
            self._line, self._sought_s = find_dark_horizon(cells, self._size), time_s
        elif self._line and turn is not None:
            self._line = self._line.moved(turn, self._size[0])
        return self._line
