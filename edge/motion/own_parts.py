"""Learning where our rail, anchor and rigging are: they move with the camera, unlike the scene."""

import cv2
import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Mask, Pixels
from edge.geometry.horizon import Horizon

_CELL_PX = 8
_SHORTEST_SPAN_S, _LONGEST_SPAN_S = 0.35, 1.5
# The scene must have moved this far for stillness to mean anything.
_LEAST_SWING_PX = 1.5
# The mean square of detail, in grey levels, under which a cell is featureless.
_FEATURELESS = 6.0
# Correlations with the earlier view: of a cell that is unchanged, and of one that has changed.
_UNCHANGED, _CHANGED = 0.7, 0.3
_CLEAR_LEAD = 0.25
_LEAST_SCENE = 0.3  # cells that bear out the motion, for each that seems to be ours
_CLEAR_OF_WATERLINE_PX = 2 * _CELL_PX
# Votes. A cell is forgotten faster than it is learned, since a wrong mask hides vessels.
_FOR, _AGAINST, _BELIEVED, _MOST = 1, 2, 2, 8


def _detail(grey: Pixels) -> Floats:
    """What is left without the shading, which changes with exposure and the sun."""
    return cv2.subtract(cv2.blur(grey, (3, 3)), cv2.blur(grey, (9, 9)), dtype=cv2.CV_32F)


def _cell_means(values: Floats) -> Floats:
    rows, columns = (max(side // _CELL_PX, 1) for side in values.shape)
    whole_cells = values[: rows * _CELL_PX, : columns * _CELL_PX]
    return cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)


def _reaching_an_edge(cells: Mask) -> Pixels:
    """All of our boat is joined to what holds the camera. A vessel that we keep in view is not."""
    _, parts = cv2.connectedComponents(cv2.dilate(cells.astype(np.uint8), np.ones((3, 3))))
    outermost = np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    return np.asarray(cells & np.isin(parts, outermost), np.uint8)


class OwnParts:
    """Works on small grey images. `cells` is 1 on our own boat, or None while none is known."""

    def __init__(self) -> None:
        self.cells: Pixels | None = None
        self._votes: Ints = np.zeros((0, 0), int)
        self._earlier: Floats | None = None
        self._earlier_s = 0.0
        self._since = np.eye(3)
        self._sure = False

    def _vote(self, earlier: Floats, detail: Floats, swung: bool, line: Horizon | None) -> None:
        energy = _cell_means(detail * detail)

        def likeness(other: Floats) -> Floats:
            both = energy + _cell_means(other * other)
            return np.asarray(2 * _cell_means(detail * other) / (both + _FEATURELESS))

        if self._votes.shape != energy.shape:
            self._votes = np.zeros(energy.shape, int)
        as_ours = likeness(earlier)
        against = (as_ours < _CHANGED) & (energy > _FEATURELESS)
        if swung:
            # What has only now come into view is NaN, and gets no vote.
            size, unseen = earlier.shape[::-1], [np.nan]
            carried = cv2.warpPerspective(earlier, self._since, size, borderValue=unseen)
            as_scene = likeness(carried)
            ours = (as_ours > _UNCHANGED) & (as_ours - as_scene > _CLEAR_LEAD)
            scene = (as_scene > _UNCHANGED) & (as_scene - as_ours > _CLEAR_LEAD)
            # If flow followed the waves or a ship, still land would pass for ours.
            if self._sure or scene.sum() >= _LEAST_SCENE * ours.sum():
                self._votes += _FOR * ours
                against |= scene
        self._votes = (self._votes - _AGAINST * against).clip(0, _MOST)
        if line:
            # A shoreline looks the same however we turn, and this is where the vessels are.
            rows, columns = (np.indices(energy.shape) + 0.5) * _CELL_PX
            self._votes[np.abs(rows - line.y_at(columns)) < _CLEAR_OF_WATERLINE_PX] = 0
        cells = _reaching_an_edge(self._votes >= _BELIEVED)
        self.cells = cells if cells.any() else None

    def step(
        self,
        grey: Pixels,
        matrix: Floats | None,
        line: Horizon | None,
        time_s: float,
        sure: bool = False,
    ) -> None:
        """`matrix` is the scene's motion since the last image, or None if that is not known.

        It is `sure` if the instruments or the horizon vouch for it.
        """
        self._sure &= sure
        self._since = np.full((3, 3), np.nan) if matrix is None else matrix @ self._since
        span_s = time_s - self._earlier_s
        if self._earlier is not None and self._earlier.shape != grey.shape:
            self._earlier = self.cells = None
        if self._earlier is not None and 0 <= span_s < _SHORTEST_SPAN_S:
            return
        corners = np.array([[0, 0], grey.shape[::-1]], float)
        swing_px = np.abs(geometry.moved_points(corners, self._since) - corners).max()
        swung = bool(swing_px > _LEAST_SWING_PX)
        if self._earlier is not None and swing_px <= _LEAST_SWING_PX and span_s < _LONGEST_SPAN_S:
            return
        if matrix is None and self.cells is None:
            self._earlier = None  # there is nothing to learn from, and nothing to unlearn
            return
        detail = _detail(grey)
        if self._earlier is not None:
            self._vote(self._earlier, detail, swung, line)
        self._earlier, self._earlier_s, self._since = detail, time_s, np.eye(3)
        self._sure = True
