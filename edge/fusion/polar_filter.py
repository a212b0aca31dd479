"""A Kalman filter on each target's place in the world, in modified polar coordinates.

In these a target with no range still has a sound state, and its time to closest approach needs no
range. A detector's errors last for seconds, so they are states too: averaging them as white noise
would invent certainty. docs/fusion.md has the equations.
"""

import math
from typing import NamedTuple

import numpy as np

from edge.fusion.measurements import Measurements
from edge.geometry.arrays import Floats

# The range rate is over the range, and sizes are logarithms of angles.
BEARING, BEARING_RATE, RANGE_RATE, INVERSE_RANGE, WIDTH, HEIGHT = range(6)
STATES = 10
MOTION = slice(BEARING_RATE, INVERSE_RANGE + 1)
SIZES = slice(WIDTH, HEIGHT + 1)
_RATES = slice(BEARING_RATE, RANGE_RATE + 1)
_MEASURED = np.array([BEARING, INVERSE_RANGE, WIDTH, HEIGHT])
_ERRORS = np.arange(HEIGHT + 1, STATES)  # one for each thing measured, in units of its sigma
_IDENTITY = np.eye(STATES)

# Of a box's error on real video: how long its lasting part lasts, and its white part beside that.
_ERROR_MEMORY_S, _WHITE_SHARE = 2.5, 0.7
_COMPASS_NOISE_RAD = math.radians(0.12)
_WAVE_SHARE = 0.04  # of the range: waves lift both us and its waterline

# A vessel's velocity wanders by so much in the first second, and by ten times that in 100 s.
_ACCELERATION_MPS = 0.1
# A vessel that turns widens, and grows no taller. Per root second, and for each radian of bearing.
_SIZE_DRIFT, _SIZE_PER_RADIAN = np.array([0.02, 0.004]), np.array([6.0, 0.5])
# Where range is unknown, noise is scaled as for a vessel of this size, no further off than this.
_USUAL_SIZE_M, _FARTHEST_M = 8.0, 1500.0
_FASTEST_RATE = 0.7  # per second; past it the linearisation fails

# Before it has been watched: no vessel is much under 3 m across or high, and few pass at over 14
# knots, which limits how fast it can swing or grow.
_SMALLEST_M, _SPEED_SIGMA_MPS = 3.0, 7.0
_BIRTH_RATE_SIGMAS, _BIRTH_INVERSE_RANGE_SIGMA = (0.003, 0.08), 0.1
# Lights show no size, so they move as something that looks this large may.
_LIGHT_SIZE_RAD = 0.012

# A box that jumps (a wake, a neighbour, half a hull) by more than this is not believed in
# proportion. Its noise is raised by a multiple of the excess, and so is the doubt in the level.
_OUTLIER_SIGMAS, _OUTLIER_NOISE, _OUTLIER_LEVEL = 2.45, 4.0, 0.5
# The doubt in the logarithm of a width of which only a part has been seen.
_UNSEEN_WIDTH_SIGMA = 0.4
_OVERRULED_SIGMAS = 3.0
_UNMEASURED_SIGMA = 1e3


class Filters(NamedTuple):
    """A row for each track. The functions here change them in place."""

    states: Floats
    covariances: Floats


def born(seen: Measurements, yaw_rad: float, own_mps: complex = 0j) -> Filters:
    """Each is first taken to lie still in the water, which our own velocity carries past us."""
    sizeless = np.isinf(seen.size_sigmas).all(axis=1, keepdims=True)
    sizes = np.maximum(seen.sizes, _LIGHT_SIZE_RAD * sizeless)
    states = np.zeros((len(sizes), STATES))
    states[:, BEARING] = seen.bearing + yaw_rad
    states[:, SIZES] = np.log(sizes)
    surely_near = np.maximum(seen.inverse_range - seen.inverse_range_sigma, 0)
    rates = -own_mps * np.exp(-1j * states[:, BEARING]) * surely_near
    states[:, BEARING_RATE], states[:, RANGE_RATE] = rates.imag, rates.real
    by_waterline = np.abs(seen.inverse_range) + 2 * seen.inverse_range_sigma
    nearest = np.minimum(sizes.max(axis=1) / _SMALLEST_M, by_waterline)
    sigmas = np.ones_like(states)
    sigmas[:, _RATES] = np.clip(_SPEED_SIGMA_MPS * nearest, *_BIRTH_RATE_SIGMAS)[:, None]
    sigmas[:, INVERSE_RANGE] = _BIRTH_INVERSE_RANGE_SIGMA
    return Filters(states=states, covariances=sigmas[:, :, None] ** 2 * _IDENTITY)


def _cautious_inverse_range(filters: Filters) -> Floats:
    states, covariances = filters
    usual = np.exp(states[:, SIZES].max(axis=1)) / _USUAL_SIZE_M
    known = np.abs(states[:, INVERSE_RANGE]) + np.sqrt(covariances[:, INVERSE_RANGE, INVERSE_RANGE])
    guess: Floats = np.maximum(np.minimum(usual, known), 1 / _FARTHEST_M)
    return guess


def _jacobian(states: Floats, step_s: float, fading: float) -> Floats:
    bearing_rate, range_rate, inverse_range = states[:, MOTION].T
    jacobian = np.repeat(_IDENTITY[None], len(states), axis=0)
    jacobian[:, BEARING, BEARING_RATE] = step_s
    jacobian[:, BEARING_RATE, BEARING_RATE] = 1 - 2 * range_rate * step_s
    jacobian[:, BEARING_RATE, RANGE_RATE] = -2 * bearing_rate * step_s
    jacobian[:, RANGE_RATE, BEARING_RATE] = 2 * bearing_rate * step_s
    jacobian[:, RANGE_RATE, RANGE_RATE] = 1 - 2 * range_rate * step_s
    jacobian[:, INVERSE_RANGE, INVERSE_RANGE] = 1 - range_rate * step_s
    jacobian[:, INVERSE_RANGE, RANGE_RATE] = -inverse_range * step_s
    jacobian[:, SIZES, RANGE_RATE] = -step_s
    jacobian[:, _ERRORS, _ERRORS] = fading
    return jacobian


def predict(filters: Filters, step_s: float, own_change_mps: complex = 0j) -> None:
    """`own_change_mps` is what our own velocity has gained, north + 1j * east."""
    states, covariances = filters
    fading = math.exp(-step_s / _ERROR_MEMORY_S)
    jacobian = _jacobian(states, step_s, fading)
    bearing_rate, range_rate, inverse_range = states[:, MOTION].T.copy()

    scale = _cautious_inverse_range(filters)
    range_doubt = np.minimum(covariances[:, INVERSE_RANGE, INVERSE_RANGE], scale**2)
    rate_noise = (_ACCELERATION_MPS * scale) ** 2 * step_s + range_doubt * abs(own_change_mps) ** 2
    noise = np.zeros_like(states)
    noise[:, _RATES] = rate_noise[:, None]
    noise[:, SIZES] = (_SIZE_DRIFT**2 + (bearing_rate[:, None] * _SIZE_PER_RADIAN) ** 2) * step_s
    noise[:, _ERRORS] = 1 - fading**2
    covariances[:] = jacobian @ covariances @ jacobian.transpose(0, 2, 1)
    covariances += noise[:, :, None] * _IDENTITY

    # As one complex number the two rates follow straight-line motion exactly, over any step.
    rates = range_rate + 1j * bearing_rate
    moved = 1 + rates * step_s
    moved = np.where(np.abs(moved) < 1 - _FASTEST_RATE, 1 - _FASTEST_RATE, moved)
    nearer = 1 / np.abs(moved)
    states[:, BEARING] += np.angle(moved)
    states[:, INVERSE_RANGE] *= nearer
    states[:, SIZES] += np.log(nearer)[:, None]
    own_change = own_change_mps * np.exp(-1j * states[:, BEARING])
    rates = rates / moved - own_change * np.clip(inverse_range, 0, scale)
    states[:, BEARING_RATE] = np.clip(rates.imag, -_FASTEST_RATE, _FASTEST_RATE)
    states[:, RANGE_RATE] = np.clip(rates.real, -_FASTEST_RATE, _FASTEST_RATE)
    states[:, _ERRORS] *= fading


def forget_bearings(filters: Filters) -> None:
    """For when yaw starts to count from somewhere else. The rates still hold."""
    filters.covariances[:, BEARING, BEARING] += math.pi**2


def follow_growth(filters: Filters, row: int, growth_per_s: float) -> None:
    """A vessel that turns towards us narrows, and leaves the filter sure that it is not closing.

    So if its boxes have since grown much faster than the filter allows, the filter is overruled.
    """
    states, covariances = filters
    shortfall = growth_per_s + states[row, RANGE_RATE]
    if shortfall > _OVERRULED_SIGMAS * math.sqrt(covariances[row, RANGE_RATE, RANGE_RATE]):
        states[row, RANGE_RATE] -= shortfall / 2
        covariances[row, RANGE_RATE, RANGE_RATE] += (shortfall / 2) ** 2


def _widen(filters: Filters, seen: Measurements) -> None:
    """A vessel is at least as wide as what shows of it, and may be wider still.

    The edge that is its own stays where it is, so that coming into view is not taken for motion.
    """
    states, covariances = filters
    shown = np.log(seen.sizes[:, 0])
    rows = np.flatnonzero(np.isinf(seen.size_sigmas[:, 0]) & (shown >= states[:, WIDTH]))
    if not len(rows):
        return
    width, side = seen.sizes[rows, 0], seen.sound_side[rows]
    states[rows, BEARING] -= side * (width - np.exp(states[rows, WIDTH])) / 2
    states[rows, WIDTH] = shown[rows]
    wider = np.zeros((len(rows), STATES))
    wider[:, WIDTH], wider[:, BEARING] = 1, -side * width / 2
    doubt = np.maximum(_UNSEEN_WIDTH_SIGMA**2 - covariances[rows, WIDTH, WIDTH], 0)
    covariances[rows] += doubt[:, None, None] * wider[:, :, None] * wider[:, None]


def correct(filters: Filters, seen: Measurements, yaw_rad: float | None) -> None:
    """With no yaw, a bearing swings with the boat and says nothing of the target's own motion."""
    states, covariances = filters
    _widen(filters, seen)
    edge = seen.bearing + seen.sound_side * seen.sizes[:, 0] / 2 + (yaw_rad or 0)
    measured = np.column_stack([edge, seen.inverse_range, np.log(seen.sizes)])
    edge_sigma = np.hypot(np.inf if yaw_rad is None else _COMPASS_NOISE_RAD, seen.edge_sigma)
    range_sigma = np.hypot(seen.inverse_range_sigma, _WAVE_SHARE * seen.inverse_range)
    sigmas = np.column_stack([edge_sigma, range_sigma, seen.size_sigmas])
    usable = np.isfinite(sigmas)
    sigmas[~usable] = _UNMEASURED_SIGMA

    to_edge = seen.sound_side * np.exp(states[:, WIDTH]) / 2
    innovation = measured - states[:, _MEASURED] - sigmas * states[:, _ERRORS]
    innovation[:, 0] = (innovation[:, 0] - to_edge + math.pi) % math.tau - math.pi
    innovation *= usable
    each = np.arange(len(_MEASURED))
    model = np.zeros((len(states), len(_MEASURED), STATES))
    model[:, each, _MEASURED] = 1
    model[:, each, _ERRORS] = sigmas
    model[:, 0, WIDTH] = to_edge
    model *= usable[:, :, None]

    cross = covariances @ model.transpose(0, 2, 1)
    spread = model @ cross
    spread[:, each, each] += (_WHITE_SHARE * sigmas) ** 2
    excess = np.maximum((innovation / _OUTLIER_SIGMAS) ** 2 - spread[:, each, each], 0)
    spread[:, each, each] += _OUTLIER_NOISE * excess
    gain = cross @ np.linalg.inv(spread)
    states += (gain @ innovation[..., None])[..., 0]
    covariances -= gain @ cross.transpose(0, 2, 1)
    # After a lasting jump the level moves, and the rate is spared.
    covariances[:, _MEASURED, _MEASURED] += _OUTLIER_LEVEL * excess
    covariances[:] = (covariances + covariances.transpose(0, 2, 1)) / 2
