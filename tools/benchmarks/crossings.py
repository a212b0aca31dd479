"""A real vessel, cut from a photograph, that passes others on real water (simulated)."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edge.geometry.arrays import Floats, Pixels
from edge.messages.picture import Picture
from tools.benchmarks.footage import images_of

_OUTLINES = Path(__file__).parents[1] / "training/model_labels/outlines.npz"
_FRAMES, _SIZE = 200, (320, 128)
# The rows of headland.mp4 round its horizon, and the waterline within them.
_TOP_ROW, _WATERLINE_Y = 190, 76.0


@cache
def _broadside_vessels(data: Path) -> list[Pixels]:
    from tools.training.data.cutouts import load_cutouts

    vessels = [vessel for vessel, _ in load_cutouts(data / "stills", _OUTLINES)]
    return [each for each in vessels if 1.5 < each.shape[1] / each.shape[0] < 5]


def _shrunk(vessel: Pixels, length_px: float) -> Pixels:
    scale = length_px / vessel.shape[1]
    return cv2.resize(vessel, None, None, scale, scale, cv2.INTER_AREA)


def _paste(image: Floats, vessel: Pixels, middle_x: float, waterline_y: float) -> Floats:
    """Gives its box."""
    height, width = vessel.shape[:2]
    left, top = middle_x - width / 2, waterline_y - height
    layer = cv2.warpAffine(vessel, np.array([[1, 0, left], [0, 1, top]]), _SIZE)
    image += layer[..., 3:] * np.float32(1 / 255) * (layer[..., :3] - image)
    return np.array([left, top, left + width, waterline_y])


def simulated_crossing(data: Path, seed: int) -> Iterator[tuple[Picture, Floats | None]]:
    """It passes in front of one vessel, and partly behind a nearer one."""
    rng, vessels = np.random.default_rng([seed, 11]), _broadside_vessels(data)
    length_px = rng.uniform(35, 70)
    farther, target, nearer = (
        _shrunk(vessels[rng.integers(len(vessels))], length_px * share)
        for share in (rng.uniform(0.7, 1.3), 1, rng.uniform(0.6, 1.2))
    )
    farther_x, nearer_x = rng.permutation([130, 200]) + rng.uniform(-10, 10, 2)
    nearer_y = _WATERLINE_Y + rng.uniform(0.2, 0.7) * len(nearer)
    left = rng.integers(_SIZE[0])
    for number, sea in enumerate(images_of(data / "clips/headland.mp4", _FRAMES)):
        image = sea[_TOP_ROW:, left:][: _SIZE[1], : _SIZE[0]].astype(np.float32)
        _paste(image, farther, farther_x, _WATERLINE_Y - 3)
        box = _paste(image, target, 50 + 220 * number / _FRAMES, _WATERLINE_Y)
        _paste(image, nearer, nearer_x, nearer_y)
        yield Picture.from_bgr(image.astype(np.uint8)), box
