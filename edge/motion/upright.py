"""Which way up a picture is. The detector cannot tell: it takes whatever is lowest for water."""

import cv2
import numpy as np

from edge.geometry.arrays import Floats, Pixels

_SIZE, _CELLS = (240, 144), (12, 6)
# Logistic regression on stills and their mirror images: `python -m tools.fit_upright`.
# A row for each measure, and a column for each pair of bands, from the outermost in.
_WEIGHTS = np.array([
    [3.25, 0.92, 0.67],
    [0.37, 1.14, -0.07],
    [0.44, 0.56, 0.37],
    [-1.74, -1.69, -0.43],
])  # fmt: skip
_MIRROR_SIZE, _LEAST_APART_ROWS, _LEAST_MIRRORED_ROWS = (72, 48), 5, 10
_DETAIL_COLUMNS = 13  # anything wider, as a tilted horizon is, can match by chance
# A correlation that few pictures without a reflection reach, and one that none does.
_CHANCE_LIKENESS, _SURE_LIKENESS = 0.4, 0.6
_MIRROR_WEIGHT = 6.0
_FAINTEST_MIRROR = 1.0  # in log contrast; beyond it one side is blank


def top_less_bottom(grey: Pixels) -> Floats:
    """How each upper band differs from its mirror image: in light, in edges, and in ripples."""
    small = cv2.resize(grey, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    smooth = cv2.GaussianBlur(small, (0, 0), 0.7)
    orders = (0, 1), (1, 0), (0, 2)
    textures = [np.abs(cv2.Sobel(smooth, -1, dx, dy, ksize=1)) for dx, dy in orders]
    cells = [cv2.resize(each, _CELLS, interpolation=cv2.INTER_AREA) for each in (small, *textures)]
    logs = np.log(np.array(cells) + 0.3)
    differences: Floats = np.median(logs[:, :3] - logs[:, :2:-1], axis=2)
    return differences


def _mirror(grey: Pixels) -> tuple[float, float]:
    """About the row that best mirrors the picture: how well, and the upper side's log contrast."""
    small = cv2.resize(grey, _MIRROR_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    # Slopes down the picture change sign in a mirror, and those of a mast or a wall do not.
    slopes: Floats = cv2.Sobel(cv2.GaussianBlur(small, (0, 0), 1), -1, 0, 1)
    slopes -= cv2.blur(slopes, (_DETAIL_COLUMNS, 1))
    products = slopes @ slopes.T
    upper, lower = np.triu_indices(len(slopes), _LEAST_APART_ROWS)
    shared, above, below = (
        np.bincount(upper + lower, products[first, second])
        for first, second in ((upper, lower), (upper, upper), (lower, lower))
    )
    likeness = -shared / np.sqrt(above * below + 1)
    likeness[np.bincount(upper + lower) < _LEAST_MIRRORED_ROWS] = 0
    best = likeness.argmax()
    return float(likeness[best]), float(np.log((above[best] + 1) / (below[best] + 1)) / 2)


def upright_log_odds(grey: Pixels) -> float:
    """Calm water looks much like the sky and banks that it mirrors, but is always the fainter."""
    likeness, log_contrast = _mirror(grey)
    mirrored = min(max((likeness - _CHANCE_LIKENESS) / (_SURE_LIKENESS - _CHANCE_LIKENESS), 0), 1)
    by_bands = float((top_less_bottom(grey) * _WEIGHTS).sum())
    if abs(log_contrast) > _FAINTEST_MIRROR:
        return by_bands
    return by_bands + mirrored * _MIRROR_WEIGHT * log_contrast
