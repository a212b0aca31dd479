"""What colour a light is.

Video keeps one colour for each four pixels, and a vessel's lights run together when she is far
off. So the picture round each light is averaged over many frames, and searched for its reddest and
its greenest part. End on, those are the two fringes of one spot.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edge.geometry.arrays import Floats, Ints, Mask
from edge.messages.picture import Picture
from edge.messages.tracks import LightColour

# Samples on each side of the middle, and their least distance apart. That takes in a sidelight
# which is too near its masthead light to be a spot of its own.
_REACH, _LEAST_STEP_PX, _STEPS_IN_WIDTH = 6, 1.5, 3.0
REACH_PX = _REACH * _LEAST_STEP_PX + 3  # at which another light's fringe comes into a patch
_STEPS = np.arange(-_REACH, _REACH + 1, dtype=np.float32)
_GRID = (_STEPS + 1j * _STEPS[:, None]).ravel()
_SKY_RING = 2 * _REACH * np.exp(1j * np.linspace(0, 2 * np.pi, 12, endpoint=False))
_SAMPLED = np.concatenate([_GRID, _SKY_RING]).astype(np.complex64)
# Sky and sea lie between these ranks of the ring. The others may be on other lights.
_SKY_RANKS = [2, 9]
# A patch has a row each of luma, blue chroma and red chroma.
PATCH_SHAPE = 3, len(_SAMPLED)
_BLACK_AND_NEUTRAL = np.array([[16], [128], [128]], np.float32)
# Chroma is mostly noise where a light adds under the first, and is made less of under the second.
_LEAST_LIT_LUMA, _DIM_LUMA = 3, 8
_MOST_SKY_YELLOW = 4  # chroma. Were a sunset's all taken off, its warm lamps would seem red
_BUSY_SHARE = 0.5  # of the range of what is round it, by which a lamp must also stand out
# The blue that a lamp lacks, over its red or green. Red lamps have 0.5, and with green beside
# them up to 1.2. Real sodium and filament lamps have 0.8 or more.
_ORANGE, _YELLOW = 0.72, 1.4
_BLUE_WEIGHT, _GREEN_WEIGHT = 1.3, 0.75  # with which a pure red or green is about 0.4
# Between these, a white light shares the spot with a coloured one.
_TINGED, _COLOURED = 0.025, 0.2
_TINTED = 0.12  # the most that a white lamp shows all round
_OPPOSITE_WEIGHT = 2.0  # over 1, since chroma is never exactly centred on its light
LEAST_PAIRED = 0.03
_LEAST_PAIR_SHARE = 0.25  # sidelights are equal lamps, so one much fainter is behind its screen
_LEVEL = 0.9  # two sidelights are this much farther apart across than down, heeled as we may be
# Amber is no colour if it is this strong, and so many times the red (which has some) and the green.
_AMBER, _AMBER_OVER_RED, _AMBER_OVER_GREEN = 0.1, 2.5, 1.2
_PLAIN_IN_ONE_PICTURE, _OUT_SHARE = 0.15, 0.1
_SIDELIGHTS = LightColour.RED | LightColour.GREEN


def _steps_px(width_px: Floats) -> Floats:
    return np.maximum(width_px / _STEPS_IN_WIDTH, _LEAST_STEP_PX)


def patches(picture: Picture, places: Floats, width_px: Floats) -> Floats:
    x, y = places.T.astype(np.float32)[..., None]
    steps = _steps_px(width_px).astype(np.float32)[:, None]
    x, y = x + steps * _SAMPLED.real, y + steps * _SAMPLED.imag
    # Chroma is that of the left pixel of each four: its upper one, or between the two.
    whole, halved = (x - 0.5, y - 0.5), ((x - 0.5) / 2, (y - 0.75) / 2)
    samples = np.empty((len(places), 3, len(_SAMPLED)), np.float32)
    for index, (plane, at) in enumerate(zip(picture.planes, (whole, halved, halved), strict=True)):
        samples[:, index] = cv2.remap(plane, *at, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return samples - _BLACK_AND_NEUTRAL


class Hues(NamedTuple):
    """Chroma as a share of luma, at its greatest in each patch."""

    redness: Floats
    greenness: Floats
    amberness: Floats
    orange: Mask  # its red is only the fringe of something yellower
    red_at: Floats  # in pixels from the light's middle, as x + iy
    green_at: Floats


def _over_the_sky(patch: Floats) -> tuple[Floats, Floats, Floats]:
    """Blue and red chroma where a lamp lights the patch, and its luma there.

    The sky's own red, green or yellow is taken off, since an afterglow's red band is no red lamp.
    """
    grid, ring = patch[..., : len(_GRID)], patch[..., len(_GRID) :]
    lowest, highest = np.sort(ring)[..., _SKY_RANKS, None].transpose(2, 1, 0, 3)
    luma, blue, red = grid.transpose(1, 0, 2)
    # The brighter a light, the less of the sky's colour shows through it.
    sky_level = highest[0] + 2 * np.maximum(highest[2], -lowest[2]) + 2
    through = np.minimum(sky_level / np.maximum(luma, 1), 1)
    red = red - red.clip(through * np.minimum(lowest[2], 0), through * np.maximum(highest[2], 0))
    blue = blue - blue.clip(through * lowest[1].clip(-_MOST_SKY_YELLOW, 0), 0)
    lit = luma > highest[0] + _LEAST_LIT_LUMA + _BUSY_SHARE * (highest[0] - lowest[0])
    return blue * lit, red * lit, np.maximum(luma, 0) * lit


def _strongest(shares: Floats) -> tuple[Floats, Ints]:
    """A faint tint counts only on one side of a light. All round, it is that of a white lamp."""
    rows, best = np.arange(len(shares)), shares.argmax(axis=1)
    strongest, opposite = shares[rows, best], np.maximum(shares[rows, -1 - best], 0)
    return strongest - _OPPOSITE_WEIGHT * opposite * (strongest < _TINTED), best


def hues_of(patch: Floats, width_px: Floats) -> Hues:
    blue, red, luma = _over_the_sky(patch)
    scale = 1 / (luma + _DIM_LUMA)
    # Sodium and filament lamps lack about as much blue as they have red. A lens's purple and blue
    # fringes have too much.
    redness, reddest = _strongest((red - _BLUE_WEIGHT * np.abs(blue)) * scale)
    greenness, greenest = _strongest((-red - np.maximum(blue, 0)) * _GREEN_WEIGHT * scale)
    warm, cool = np.maximum(red, 0), np.maximum(-red, 0)
    warm_yellowness, cool_yellowness = (
        -(part * blue).sum(axis=1) / ((part * part).sum(axis=1) + 1e-6) for part in (warm, cool)
    )
    return Hues(
        redness=redness * (warm_yellowness < _YELLOW),
        greenness=greenness * ((cool_yellowness < _YELLOW) | (greenness < _TINTED)),
        amberness=(np.minimum(red, -blue) * scale).max(axis=1),
        orange=warm_yellowness > _ORANGE,
        red_at=_GRID[reddest] * _steps_px(width_px),
        green_at=_GRID[greenest] * _steps_px(width_px),
    )


def plain_colours(hues: Hues) -> Ints:
    """Of each light by itself: red or green only if no white light outshines it in its spot."""
    redness = hues.redness * ~hues.orange
    coloured = np.where(redness > hues.greenness, LightColour.RED, LightColour.GREEN)
    return np.where(np.maximum(redness, hues.greenness) > _COLOURED, coloured, LightColour.WHITE)


def is_tinged(hues: Hues) -> Mask:
    tinged: Mask = np.maximum(hues.redness, hues.greenness) > _TINGED
    return tinged


def went_out(usual: Hues, now: Hues) -> Mask:
    """For each light, whether its red and its green are missing from this one picture."""
    before, after = (np.column_stack([hues.redness, hues.greenness]) for hues in (usual, now))
    # Swell hides both sidelights at once. A colour that goes out by itself is a mark's.
    dimmed = (before > LEAST_PAIRED) & (after < before / 2)
    missing: Mask = (before > _PLAIN_IN_ONE_PICTURE) & (after < _OUT_SHARE * before)
    missing &= ~dimmed[:, ::-1]
    return missing


def mark_colour(hues: Hues) -> LightColour:
    colours = set(plain_colours(hues).tolist())
    if len(colours) > 1 or (LightColour.WHITE in colours and hues.amberness.max() > _AMBER):
        return LightColour.UNKNOWN
    return LightColour(colours.pop())


def vessel_colours(hues: Hues, places: Floats, in_company: bool = True) -> LightColour:
    """What one vessel's lights show together. `places` are x + iy."""
    reddest, greenest = hues.redness.argmax(), hues.greenness.argmax()
    red, green = float(hues.redness[reddest]), float(hues.greenness[greenest])
    if min(red, green) > max(LEAST_PAIRED, _LEAST_PAIR_SHARE * max(red, green)):
        apart = (places + hues.red_at)[reddest] - (places + hues.green_at)[greenest]
        # Heading at us, she shows green on our left. Otherwise they are two vessels' lights.
        placed = apart.real > _LEVEL * abs(apart.imag)
        return _SIDELIGHTS if placed and in_company else LightColour.UNKNOWN
    redness = hues.redness * ~hues.orange
    red = float(redness.max())
    # A warm deck light elsewhere on her takes nothing from a sidelight.
    its_own = hues.amberness[redness.argmax() if red > green else greenest]
    amber = its_own if max(red, green) > _TINTED else hues.amberness.max()
    if amber > max(_AMBER, _AMBER_OVER_RED * red, _AMBER_OVER_GREEN * green):
        return LightColour.UNKNOWN  # a yellow lamp, a warm white one, or red and green as one
    if max(red, green) < _TINGED:
        return LightColour.WHITE
    return LightColour.RED if red > green else LightColour.GREEN


def has_colour(picture: Picture) -> bool:
    """A colour sensor's noise alone tints a dark picture. A monochrome night mode has none."""
    return any(lowest < highest for lowest, highest, *_ in map(cv2.minMaxLoc, picture.planes[1:]))
