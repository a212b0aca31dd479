"""The small square tiles that the second look is shown."""

import numpy as np

from edge.geometry.arrays import Floats, Pixels
from edge.messages.picture import Picture

PATCH_PX, PATCHES = 14, 7
TILE_PX = PATCH_PX * PATCHES
# A tile shows a candidate with this much round it, so that a tower is seen to stand on a bridge.
CONTEXT, MARGIN_PX = np.array([1.5, 1.6]), 22.0
# A long hull is squeezed to fill the tile, which sharpens its waterline, but only this far.
MOST_STRETCH = 2.2


def window_round(box: Floats) -> Floats:
    """The part of the frame that a candidate's tile shows."""
    size = (box[2:] - box[:2]) * CONTEXT + MARGIN_PX
    size = np.maximum(size, size.max() / MOST_STRETCH)
    centre = (box[:2] + box[2:]) / 2
    return np.concatenate([centre - size / 2, centre + size / 2])


def in_tile(boxes: Floats, window: Floats) -> Floats:
    """From the frame's pixels to fractions of the tile."""
    fractions: Floats = (boxes - np.tile(window[:2], 2)) / np.tile(window[2:] - window[:2], 2)
    return fractions


def in_frame(fractions: Floats, window: Floats) -> Floats:
    boxes: Floats = fractions * np.tile(window[2:] - window[:2], 2) + np.tile(window[:2], 2)
    return boxes


def cut_tile(picture: Picture, window: Floats, candidate: Floats | None = None) -> Pixels:
    """BGR, and a fourth channel that marks the candidate, if there is one to ask about."""
    tile = np.zeros((TILE_PX, TILE_PX, 4), np.uint8)
    tile[..., :3] = picture.crop(window, (TILE_PX, TILE_PX))
    if candidate is not None:
        left, top, right, bottom = (in_tile(candidate, window) * TILE_PX).round().astype(int)
        tile[top : max(bottom, top + 1), left : max(right, left + 1), 3] = 255
    return tile
