"""How fast a light closes, from how it has brightened.

Light falls as the square of the range, so an approach brightens it all the time. Other causes do
not: a lamp that comes into its sector, or two that run together, make a step, and swell makes a
wave. So a span of time is cut in five, and each part must be brighter than the last, by about as
much.
"""

from typing import NamedTuple

import numpy as np

from edge.geometry.arrays import Floats, Mask

# A light's history has a row for each of these logarithms, which all grow as its flux does.
CORE, WIDE, INNER_HALO, OUTER_HALO, GLOW, SPREAD = range(6)
MEASURES = 6
# It has a mean, or NaN, for each bin, with the newest last.
BIN_S, BINS = 1.5, 45
# The shortest span is longer than a swell's rise, and the longest shows contact 200 s ahead.
_PART_BINS = np.array([2, 3, 4, 6, 9])
_LONG_PART_BINS = 6
_PARTS, _EARLIER_PARTS = 5, 3
_LEAST_FILLED = 0.3  # of a part's bins, since swell hides a low light for much of the time
# The usual rise from part to part, in the logarithm. At the largest, contact is two parts off.
_LEAST_RISE, _LEAST_RISE_SIGMAS, _LARGEST_RISE = 0.12, 1.5, 0.55
# Two far ships' stern lights can take a minute to run together, but that only doubles their flux.
_LEAST_WHITE_GROWTH = np.log(2.05)
# Each rise lies between these shares of the usual one.
_LOWEST_SHARE, _HIGHEST_SHARE = 0.3, 2.5
# An approach quickens. A lamp that comes into its sector over many seconds slows.
_LEAST_QUICKENING, _MOST_EARLIER_SHARE = 0.6, 1.3
# Nor is a light that nears hidden more of the time, as one is that has run into a mark's flashes.
_LEAST_LATE_FILLING = 0.7
# Of the growth in each measure, core and wide must both show this share. Two lights that run
# together swell the core and the halos, but not their sum. A burnt-out core grows slowly.
_LEAST_BACKING = np.array([[0.5], [0.5], [0.2], [0.2], [0.2], [0.2]])
BURNT_OUT_LOG_FLUX = 1.5
# If so many other lights rise together, it is the camera's gain, or the air clearing.
_WITNESSES = 4


def _membership() -> Floats:
    """Which bins lie in each part of each span."""
    parts_ago = np.arange(BINS)[::-1, None] // _PART_BINS
    inside = parts_ago[:, :, None] == np.arange(_EARLIER_PARTS + _PARTS)[::-1]
    membership: Floats = inside.reshape(BINS, -1).astype(np.float32)
    return membership


_MEMBERSHIP = _membership()


class _Rises(NamedTuple):
    """For each light, measure and span. NaN is unknown."""

    each: Floats  # from part to part
    noise: Floats  # of one
    earlier: Floats  # for each part before the span, from the dimmest of them
    stays_lit: Mask


def _rises(history: Floats) -> _Rises:
    known = np.isfinite(history)
    levels = np.where(known, history, 0)
    counts, sums, squares = (np.array([known, levels, levels**2]) @ _MEMBERSHIP).reshape(
        3, *history.shape[:2], len(_PART_BINS), -1
    )
    counts = np.where(counts >= _LEAST_FILLED * _PART_BINS[:, None], counts, np.nan)
    means = sums / counts
    scatter = (squares - sums * means).clip(0) / np.maximum(counts - 1, 1)
    dimmest = np.fmin.reduce(means[..., :_EARLIER_PARTS], axis=-1)
    counts, means, scatter = (each[..., _EARLIER_PARTS:] for each in (counts, means, scatter))
    # The quieter parts show the noise. A step in one of them is none.
    variance = np.sort(scatter, axis=-1)[..., :-1].mean(axis=-1)
    return _Rises(
        each=np.diff(means),
        noise=np.sqrt(2 * variance * (1 / counts).mean(axis=-1)),
        earlier=(means[..., 0] - dimmest) / _EARLIER_PARTS,
        stays_lit=counts[..., 3:].sum(axis=-1) > _LEAST_LATE_FILLING * counts[..., :2].sum(axis=-1),
    )


def _common_rises(rises: Floats) -> Floats:
    """The median of the lights given, or 0 if too few of them have been watched so long."""
    counts = np.isfinite(rises).sum(axis=0)
    if len(rises) < _WITNESSES:
        return np.zeros(counts.shape)
    middle = np.take_along_axis(np.sort(rises, axis=0), counts[None] // 2, axis=0)[0]
    return np.where(counts >= _WITNESSES, middle, 0)


def _rates_per_s(history: Floats, witnesses: Mask, white: Mask) -> Floats:
    """For each light, measure and span."""
    rises, noise, earlier, stays_lit = _rises(history)
    rises[:, :SPREAD] -= _common_rises(rises[witnesses, CORE])
    usual = np.sort(rises)[..., 1:3].mean(axis=-1)
    size, way = np.abs(usual), np.sign(usual)
    along = rises * way[..., None]
    burnt_out = np.fmax.reduce(history[:, CORE], axis=1) > BURNT_OUT_LOG_FLUX
    sure = size > np.maximum(_LEAST_RISE, _LEAST_RISE_SIGMAS * noise)
    sure &= (along.sum(axis=-1) > _LEAST_WHITE_GROWTH) | (burnt_out | ~white)[:, None, None]
    sure &= along.min(axis=-1) > _LOWEST_SHARE * size
    sure &= along.max(axis=-1) < _HIGHEST_SHARE * size
    early, late = along[..., :2].sum(axis=-1), along[..., 2:].sum(axis=-1)
    earlier = np.fmax(earlier, earlier[:, None, CORE])  # a halo shows only once it is bright
    slows = (late < _LEAST_QUICKENING * early) | (earlier > _MOST_EARLIER_SHARE * usual + noise)
    sure &= (usual < 0) | (stays_lit & ~slows)
    backed = (usual[:, [CORE, WIDE], None] * way[:, None]).min(axis=1) > _LEAST_BACKING * size
    # Spread alone counts only for what is too bright to be a star that a ship's light draws from.
    backed[:, SPREAD] |= burnt_out[:, None] & (usual[:, SPREAD] > 0)
    # A ship's lights part as she nears, so each core may dim. Over a long span their sum is sure.
    backed[:, GLOW] |= _PART_BINS >= _LONG_PART_BINS
    backed[:, WIDE] = False  # it takes in every light that passes, so it only confirms
    rise = np.where(sure & backed, usual, 0).clip(max=_LARGEST_RISE)
    # That is the rate in the middle of the span, and the time to contact has run down since.
    rates: Floats = rise / (BIN_S * _PART_BINS * (2 - _PARTS / 2 * rise))
    return rates


def growth_per_s(history: Floats, witnesses: Mask, white: Mask) -> Floats:
    """The share of its range that each closes in a second. Negative if it opens; 0 if in doubt."""
    rates = _rates_per_s(history, witnesses, white).reshape(len(history), -1)
    # The middle one of the estimates that it closes, if there are any.
    rates.sort(axis=1)
    closing = (rates > 0).sum(axis=1)
    middle = rates[np.arange(len(rates)), -((closing + 1) // 2)]
    return np.where(closing > 0, middle, rates[:, 0])
