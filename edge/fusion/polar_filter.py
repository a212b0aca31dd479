"""A Kalman filter on each target's place in the world, in modified polar coordinates.

Bearing, its rate, range rate over range, and one over range: in these a target with no range still
has a sound state, and its time to closest approach needs no range. A detector's errors last for
seconds, so they are states too; averaging them as white noise would invent certainty.
"""

import math

import numpy as np

from edge.arrays import Floats, Ints
from edge.fusion.sightings import Sightings

BEARING, TURN, OPENING, NEARNESS, WIDTH, HEIGHT = range(6)
STATES = 10
_SEEN = np.array([BEARING, NEARNESS, WIDTH, HEIGHT])
_ERRORS = np.arange(6, STATES)  # one for each thing seen, in units of its sigma
NEARNESS_ERROR = int(_ERRORS[1])
_ERROR_MEMORY_S, _WHITE_SHARE = 2.5, 0.7
_ACCELERATION_MPS, _FARTHEST_M = 0.1, 1500.0  # per root second
_SIZE_DRIFT = np.array([0.02, 0.004])  # a vessel that turns widens, and grows no taller
_SPEED_MPS = 7.0
_COMPASS_NOISE_RAD = math.radians(0.12)
_UNSEEN = 1e3


def born(seen: Sightings, yaw_rad: float) -> tuple[Floats, Floats]:
    count = len(seen.bearing)
    states, sigmas = np.zeros((count, STATES)), np.ones((count, STATES))
    states[:, BEARING], states[:, WIDTH : HEIGHT + 1] = seen.bearing + yaw_rad, np.log(seen.sizes)
    # No vessel is much under 3 m across or high, which limits how fast it can swing or grow.
    nearest = np.minimum(
        seen.sizes.max(axis=1) / 3, np.abs(seen.nearness) + 2 * seen.nearness_sigma
    )
    sigmas[:, TURN] = sigmas[:, OPENING] = np.clip(_SPEED_MPS * nearest, 0.003, 0.08)
    sigmas[:, NEARNESS] = 0.1
    return states, sigmas[:, :, None] ** 2 * np.eye(STATES)


def _nearness(states: Floats, covariances: Floats) -> Floats:
    """A cautious guess, for scaling noise: where range is unknown, from a vessel's usual size."""
    usual = np.exp(states[:, WIDTH : HEIGHT + 1].max(axis=1)) / 8
    known = np.abs(states[:, NEARNESS]) + np.sqrt(covariances[:, NEARNESS, NEARNESS])
    guess: Floats = np.maximum(np.minimum(usual, known), 1 / _FARTHEST_M)
    return guess


def predict(states: Floats, covariances: Floats, dt_s: float, own_change_mps: Floats) -> None:
    """`own_change_mps` is what our own velocity has gained, north and east."""
    turn, opening, nearness = states[:, TURN : NEARNESS + 1].T.copy()
    cosine, sine = np.cos(states[:, BEARING]), np.sin(states[:, BEARING])
    along = own_change_mps[0] * cosine + own_change_mps[1] * sine
    across = own_change_mps[1] * cosine - own_change_mps[0] * sine
    step = np.tile(np.eye(STATES), (len(states), 1, 1))
    step[:, BEARING, TURN], step[:, WIDTH : HEIGHT + 1, OPENING] = dt_s, -dt_s
    step[:, TURN, TURN] = step[:, OPENING, OPENING] = 1 - 2 * opening * dt_s
    step[:, TURN, OPENING], step[:, OPENING, TURN] = -2 * turn * dt_s, 2 * turn * dt_s
    step[:, NEARNESS, NEARNESS], step[:, NEARNESS, OPENING] = 1 - opening * dt_s, -nearness * dt_s
    step[:, _ERRORS, _ERRORS] = fading = math.exp(-dt_s / _ERROR_MEMORY_S)

    scale = _nearness(states, covariances)
    noise = np.zeros_like(states)
    doubt = np.minimum(covariances[:, NEARNESS, NEARNESS], scale**2) * (
        own_change_mps @ own_change_mps
    )
    noise[:, TURN] = noise[:, OPENING] = (_ACCELERATION_MPS * scale) ** 2 * dt_s + doubt
    # A passing vessel shows us a changing side.
    noise[:, WIDTH : HEIGHT + 1] = (_SIZE_DRIFT**2 + (turn[:, None] * (6, 0.5)) ** 2) * dt_s
    noise[:, _ERRORS] = 1 - fading**2

    states[:, BEARING] += turn * dt_s
    states[:, TURN] -= 2 * turn * opening * dt_s + across * nearness.clip(0, scale)
    states[:, OPENING] += (turn**2 - opening**2) * dt_s - along * nearness.clip(0, scale)
    states[:, TURN : OPENING + 1] = states[:, TURN : OPENING + 1].clip(-0.7, 0.7)
    states[:, NEARNESS] -= opening * nearness * dt_s
    states[:, WIDTH : HEIGHT + 1] -= opening[:, None] * dt_s
    states[:, _ERRORS] *= fading
    covariances[:] = step @ covariances @ step.transpose(0, 2, 1) + noise[:, :, None] * np.eye(
        STATES
    )


def correct(
    states: Floats, covariances: Floats, rows: Ints, seen: Sightings, yaw_rad: float | None
) -> None:
    """With no yaw, a bearing swings with the boat and says nothing of the target's own motion."""
    state, covariance = states[rows], covariances[rows]
    measured = np.column_stack([seen.bearing + (yaw_rad or 0), seen.nearness, np.log(seen.sizes)])
    sigmas = np.column_stack([
        np.hypot(_COMPASS_NOISE_RAD, seen.sizes[:, 0] * seen.size_sigmas[:, 0]),
        np.hypot(seen.nearness_sigma, 0.04 * seen.nearness),
        seen.size_sigmas,
    ])  # fmt: skip
    sigmas[seen.cut, 2:] = np.inf
    sigmas[seen.cut | (yaw_rad is None), 0] = np.inf
    usable = np.isfinite(sigmas)
    sigmas[~usable] = _UNSEEN
    look, each = np.zeros((len(rows), 4, STATES)), np.arange(4)
    look[:, each, _SEEN], look[:, each, _ERRORS] = usable, sigmas * usable
    surprise = (measured - (look @ state[..., None])[..., 0]) * usable
    surprise[:, 0] = (surprise[:, 0] + math.pi) % math.tau - math.pi
    linked = covariance @ look.transpose(0, 2, 1)
    spread = look @ linked + (_WHITE_SHARE * sigmas[:, :, None]) ** 2 * np.eye(4)
    # A box that jumps (a wake, a neighbour, half a hull) is not believed in proportion.
    excess = np.maximum(surprise**2 / 6 - spread[:, each, each], 0)
    gain = linked @ np.linalg.inv(spread + 4 * excess[:, :, None] * np.eye(4))
    states[rows] = state + (gain @ surprise[..., None])[..., 0]
    covariance -= gain @ linked.transpose(0, 2, 1)
    # After a lasting jump the level moves, and the rate is spared.
    covariance[:, _SEEN, _SEEN] += 0.5 * excess
    covariances[rows] = (covariance + covariance.transpose(0, 2, 1)) / 2
