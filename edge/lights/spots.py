"""Points of light in one picture, at full resolution over the whole of it."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.geometry.arrays import Floats, Ints, Mask, Pixels
from edge.messages.coverage import COLUMNS

# Each cell keeps its brightest pixel, so the search is small and still misses no light.
CELL_PX = 4
_LEAST_CONTRAST, _NOISE_FACTOR = 11, 5.0  # luma over the cells round about
_LEAST_DUSK_CONTRAST = 35  # foam and cloud show then too
_SATURATED, _BLACK, _WHITE = 215, 16, 235
_MOST_IN_A_COLUMN = 20
_REACH = 5  # samples on each side of a spot's middle
_STEPS = np.arange(-_REACH, _REACH + 1, dtype=np.float32)
_DOWN, _ACROSS = (each.ravel() for each in np.meshgrid(_STEPS, _STEPS, indexing="ij"))
_BORDER = np.maximum(np.abs(_DOWN), np.abs(_ACROSS)) == _REACH
_MIDDLE = len(_DOWN) // 2
_NEIGHBOURS = [_MIDDLE - 1, _MIDDLE + 1, _MIDDLE - len(_STEPS), _MIDDLE + len(_STEPS)]
_NEARNESS = np.exp(-(_DOWN**2 + _ACROSS**2) / 12)
_LINEAR = ((np.arange(256, dtype=np.float32) - _BLACK).clip(0) / (_WHITE - _BLACK)) ** 2.2
_LONGEST = 3.2  # times its width: rain, a lit rail and a reflection are streaks
# A lens's halo falls as the cube of the distance, so a burnt-out core grows as flux to the 2/3.
_BLOOM_POWER = 0.5
# The light that a burnt-out patch shows grows as that power too through a hazy lens, but only as
# the cube root through a clean one. This is between them.
_GLOW_POWER = 1 / 2
# The inner ring serves a light that burns out one colour, and the outer one a brighter light.
_RING_SAMPLES = 18
_RINGS = np.array([[2.4], [3.5]]) * np.exp(2j * np.pi * np.arange(_RING_SAMPLES) / _RING_SAMPLES)
_LEAST_HALO, _LEAST_HALOED_PEAK = 4, 70  # luma
_GLOW_PX, _MOST_GLOWING, _LEAST_BURNT_PX = 16, 6, 4
_SKY_RANK = 8  # of 25 samples over that window
_GLOW_TAPER = cv2.createHanningWindow((2 * _GLOW_PX + 1,) * 2, cv2.CV_32F) ** 0.5


class Spots(NamedTuple):
    places: Floats  # x and y
    log_flux: Floats  # linear light, in which one white pixel is 1
    log_wide: Floats  # the same with whatever is close beside it
    log_halo: Floats  # the same in two rings round it; NaN where too faint or burnt out
    log_glow: Floats  # of the brightest few with their neighbours, or NaN
    width_px: Floats
    sharp: Mask  # one pixel, which is sharper than any lens

    def only(self, which: Mask | Ints) -> "Spots":
        return Spots(*(column[which] for column in self))


_NONE = np.empty(0)
_NO_PAIRS = np.empty((0, 2))
NO_SPOTS = Spots(
    places=_NO_PAIRS,
    log_flux=_NONE,
    log_wide=_NONE,
    log_halo=_NO_PAIRS,
    log_glow=_NONE,
    width_px=_NONE,
    sharp=np.empty(0, bool),
)


def brightest_in_cells(luma: Pixels) -> Pixels:
    rows = luma[: len(luma) // CELL_PX * CELL_PX]
    tall = cv2.max(cv2.max(rows[0::4], rows[1::4]), cv2.max(rows[2::4], rows[3::4]))
    wide = cv2.dilate(tall, np.ones((1, CELL_PX), np.uint8), anchor=(0, 0))
    size = luma.shape[1] // CELL_PX, len(tall)
    return cv2.resize(wide[:, : size[0] * CELL_PX], size, interpolation=cv2.INTER_NEAREST)


def _peaks(cells: Pixels, dusk: bool) -> tuple[Floats, Floats]:
    """The middle of each peak, and the width of its flat top, in pixels."""
    surround = cv2.medianBlur(cells, 5)
    noise = cv2.mean(cv2.absdiff(cells[::8], surround[::8]))[0]
    least = max(_LEAST_DUSK_CONTRAST if dusk else _LEAST_CONTRAST, _NOISE_FACTOR * 1.25 * noise)
    # A light that blooms is its own surround, but is burnt out.
    capped = np.minimum(cells, _SATURATED)
    standing = (cv2.subtract(cells, surround) > least) | (capped == _SATURATED)
    rows, columns = np.divmod(np.flatnonzero(standing), cells.shape[1])
    tops = capped[rows, columns] == cv2.dilate(capped, np.ones((3, 3), np.uint8))[rows, columns]
    rows, columns = rows[tops], columns[tops]
    if not len(rows):
        return np.empty((0, 2)), np.empty(0)
    peaks = np.zeros_like(cells)
    peaks[rows, columns] = 1
    count, labels = cv2.connectedComponents(peaks)
    which = labels[rows, columns] - 1
    areas = np.bincount(which, minlength=count - 1)
    x, y, level = (np.bincount(which, v) / areas for v in (columns, rows, cells[rows, columns]))
    chosen = _brightest_of_each_column(x * COLUMNS // cells.shape[1], level + areas)
    return (np.column_stack([x, y])[chosen] + 0.5) * CELL_PX, np.sqrt(areas[chosen]) * CELL_PX


def _brightest_of_each_column(columns: Floats, levels: Floats) -> Ints:
    """So that a town in one sector does not crowd out a faint light in another."""
    order = np.lexsort((-levels, columns))
    rank = np.arange(len(order)) - np.searchsorted(columns[order], columns[order])
    return order[rank < _MOST_IN_A_COLUMN]


def _samples(plane: Pixels, x: Floats, y: Floats) -> Pixels:
    return cv2.remap(plane, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def _windows(middles: Floats, steps: Floats) -> tuple[Floats, Floats]:
    return middles[:, :1] + steps * _ACROSS, middles[:, 1:] + steps * _DOWN


def _log_halo(luma: Pixels, places: Floats, ground: Pixels) -> Floats:
    """A burnt-out core hardly grows with its light, but the halo goes on in proportion."""
    rings = (places @ (1, 1j) - (0.5 + 0.5j))[:, None] + _RINGS.ravel()
    x, y = rings.real.astype(np.float32), rings.imag.astype(np.float32)
    samples = cv2.remap(luma, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # The darker side of each, which has no other light in it.
    levels = np.sort(samples.reshape(-1, *_RINGS.shape))[..., 2 : _RING_SAMPLES // 2]
    halo = _LINEAR[levels].mean(axis=2) - _LINEAR[ground]
    level = levels.mean(axis=2)
    usable = (level - ground > _LEAST_HALO) & (level < _SATURATED / 2) & (halo > 0)
    logs: Floats = np.log(np.where(usable, halo, np.nan))
    return logs


def _log_glow(luma: Pixels, places: Floats, burnt_px: Floats) -> Floats:
    """A ship's lights merge and part from frame to frame, but their sum does not jump."""
    logs = np.full(len(places), np.nan)
    for row in np.argsort(-burnt_px)[:_MOST_GLOWING].tolist():
        if burnt_px[row] >= _LEAST_BURNT_PX:
            around = cv2.getRectSubPix(luma, _GLOW_TAPER.shape, places[row].tolist())
            sky = _LINEAR[np.sort(around[::8, ::8], axis=None)[_SKY_RANK]]
            glow = ((_LINEAR[around] - sky).clip(0) * _GLOW_TAPER).sum()
            logs[row] = np.log(glow + 1e-9) / _GLOW_POWER
    return logs


def _is_round(weights: Floats, across: Floats, down: Floats) -> Mask:
    xx = weights @ _ACROSS**2 - across**2 + 0.25
    yy = weights @ _DOWN**2 - down**2 + 0.25
    gap = np.hypot(xx - yy, 2 * (weights @ (_ACROSS * _DOWN) - across * down))
    round_: Mask = xx + yy + gap < _LONGEST**2 * (xx + yy - gap)
    return round_


def find_spots(luma: Pixels, cells: Pixels, dusk: bool) -> Spots:
    middles, tops_px = _peaks(cells, dusk)
    if not len(middles):
        return NO_SPOTS
    rows = np.arange(len(middles))
    steps = np.maximum(np.ceil(tops_px / _REACH - 0.7), 1).astype(np.float32)[:, None]
    x, y = _windows(np.floor(middles).astype(np.float32), steps)
    # A small light's window is moved from the middle of its cell to its brightest pixel.
    brightest = (_samples(luma, x, y) * _NEARNESS).argmax(axis=1)
    middles = np.column_stack([x[rows, brightest], y[rows, brightest]])
    x, y = _windows(middles, steps)
    window = _samples(luma, x, y)
    border = np.sort(window[:, _BORDER], axis=1)
    ground = border[:, border.shape[1] // 3, None]
    excess = window.astype(np.float32) - ground
    linear = cv2.LUT(window, _LINEAR) - _LINEAR[ground]
    core = np.maximum(linear - 0.1 * linear[:, _MIDDLE, None], 1e-9)
    # Weighted to the middle, so that a neighbour hardly changes a light's place or flux.
    weights = core * _NEARNESS
    flux = weights.sum(axis=1)
    weights /= flux[:, None]
    across, down = weights @ _ACROSS, weights @ _DOWN
    step_area = steps[:, 0] ** 2
    burnt_px = (window >= _SATURATED).sum(axis=1) * step_area
    bloom = _BLOOM_POWER * np.log1p(burnt_px / 3)
    peak = excess[:, _MIDDLE]
    places = (middles + 0.5 + steps * np.column_stack([across, down])).astype(float)
    log_halo = np.full((len(rows), len(_RINGS)), np.nan)
    if (haloed := (peak > _LEAST_HALOED_PEAK) & (steps[:, 0] == 1)).any():
        log_halo[haloed] = _log_halo(luma, places[haloed], ground[haloed])
    spots = Spots(
        places=places,
        log_flux=np.log(flux * step_area) + bloom,
        log_wide=np.log(core.sum(axis=1) * step_area) + bloom,
        log_halo=log_halo,
        log_glow=_log_glow(luma, places, burnt_px),
        width_px=np.sqrt((excess > peak[:, None] / 2).sum(axis=1) * step_area),
        sharp=excess[:, _NEIGHBOURS].max(axis=1) < 0.2 * peak,
    )
    alone = border[:, 2 * border.shape[1] // 3] - ground[:, 0] < 0.5 * peak
    # Two bright lights that have run together are no streak.
    pointed = _is_round(weights, across, down) | (burnt_px > 2)
    return spots.only(alone & pointed & _is_first(spots))


def _is_first(spots: Spots) -> Mask:
    """Two peaks can lead to one light."""
    places = spots.places @ (1, 1j)
    same = np.abs(places[:, None] - places) < 1 + spots.width_px / 2
    first: Mask = same.argmax(axis=1) == np.arange(len(places))
    return first
