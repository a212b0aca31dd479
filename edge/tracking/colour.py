"""Which pixels have a target's colours. Unlike its edges, they outlast a turn and a wake."""

import cv2
import numpy as np

from edge.geometry.arrays import Floats, Ints
from edge.messages.picture import Picture

_SIDE_PX = 32
# Bins of brightness, and of each chroma, which at sea lies near grey.
_GREYS, _HUES, _HUE_STEP = 8, 12, 6
_BINS = _GREYS * _HUES * _HUES
_LEAST_SHARE = 1e-3


class ColourModel:
    """Histograms of a target and of the water round it, in a window `enlarged` times its size."""

    def __init__(self, enlarged: float) -> None:
        across = (np.arange(_SIDE_PX) + 0.5 - _SIDE_PX / 2) * 2 * enlarged / _SIDE_PX
        radii = np.hypot(across[:, None], across).ravel()
        inner, outer = np.maximum(1 - radii**2, 0), (radii > 1.2).astype(float)
        self._weights = inner / inner.sum(), outer / outer.sum()
        self._box_px = round(0.8 * _SIDE_PX / enlarged) | 1
        self._target, self._water = np.zeros(_BINS), np.zeros(_BINS)

    @staticmethod
    def _bins(picture: Picture, window: Floats) -> Ints:
        """`window` is 2x3, from a unit square to the picture."""
        y, u, v = picture.planes_in(window / (_SIDE_PX, _SIDE_PX, 1), (_SIDE_PX, _SIDE_PX))
        hues = ((np.array([u, v], np.intp) - 128) // _HUE_STEP + _HUES // 2).clip(0, _HUES - 1)
        return np.asarray((hues[0] * _HUES + hues[1]) * _GREYS + y // (256 // _GREYS))

    def learn(self, picture: Picture, window: Floats, rate: float) -> None:
        bins = self._bins(picture, window).ravel()
        for histogram, weights in zip((self._target, self._water), self._weights, strict=True):
            histogram += rate * (np.bincount(bins, weights, _BINS) - histogram)

    @property
    def distinctness(self) -> float:
        """The share of the target's colours that its surroundings lack."""
        return 1 - float(np.minimum(self._target, self._water).sum())

    def likeness(self, picture: Picture, window: Floats, cells: int) -> Floats:
        """From 0 to 1 for each shift of the target, laid out as a circular correlation is."""
        bins = self._bins(picture, window)
        target = self._target[bins]
        chances = (target / (target + self._water[bins] + _LEAST_SHARE)).astype(np.float32)
        means = cv2.blur(chances, (self._box_px, self._box_px), borderType=cv2.BORDER_CONSTANT)
        step, middle = _SIDE_PX / cells, (_SIDE_PX - 1) / 2
        to_window = np.array([[step, 0, middle], [0, step, middle]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(means, to_window, (cells, cells), None, flags, cv2.BORDER_WRAP)
