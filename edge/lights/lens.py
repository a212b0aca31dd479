"""Whether a dark picture is the night, or a cover over the lens."""

import math

import numpy as np

from edge.geometry.arrays import Pixels
from edge.lights.dark_horizon import LEAST_STEP, find_dark_horizon
from edge.lights.points import Points
from edge.lights.spots import CELL_PX
from edge.messages.coverage import Lens
from edge.messages.stage import Every

# A view that no one vessel makes, and that a little haze would not end: so many lights over this
# share of the picture's width, or a horizon this much plainer than the least that is found.
_MANY_LIGHTS, _LEAST_SPAN, _PLAINLY = 3, 0.2, 1.7
# Cloud, fog and our own turning take longer than this to empty such a view. A cover does not.
_SUDDEN_S = 3.5
_LOOK_EVERY_S = 1.0
_COVERED_AFTER_S = 3.0  # a wave over the lens is gone sooner
_BLANK_AFTER_S = 30.0  # longer than a lone mark is dark


class LensCheck:
    def __init__(self) -> None:
        self._looks = Every(_LOOK_EVERY_S)
        self._plain_s = self._shown_s = -math.inf
        self._started_s: float | None = None

    def _look(self, points: Points, cells: Pixels, time_s: float) -> None:
        size = cells.shape[1] * CELL_PX, len(cells) * CELL_PX
        # A hot pixel or a lamp under the cover would stay where it is.
        outside = points.real & points.has_moved & (time_s - points.seen_s < _LOOK_EVERY_S)
        x = points.places[outside, 0]
        many = len(x) >= _MANY_LIGHTS and np.ptp(x) > _LEAST_SPAN * size[0]
        if many or find_dark_horizon(cells, size, _PLAINLY * LEAST_STEP):
            self._plain_s = self._shown_s = time_s
        elif len(x) or find_dark_horizon(cells, size):
            self._shown_s = time_s

    def judge(self, points: Points, cells: Pixels, time_s: float) -> Lens:
        if self._started_s is None:
            self._started_s = time_s
        if self._looks.due(time_s):
            self._look(points, cells, time_s)
        empty_s = time_s - self._shown_s
        if empty_s < _COVERED_AFTER_S:
            return "open"
        if self._shown_s - self._plain_s < _SUDDEN_S:
            return "covered"
        return "blank" if min(empty_s, time_s - self._started_s) > _BLANK_AFTER_S else "unproven"
