"""Constant-velocity Kalman filters for many boxes at once, in seconds.

A state is five rows (value, rate, then their variance, covariance and variance) by five
independent channels: centre x, centre y, width, height, and a slow one for the logarithm of size.
"""

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints
from edge.tracking.settings import TrackerSettings

VALUE, RATE, VALUE_VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)
GROWTH = 4
_PACED = np.array([2, 2, 2, 2, 0])  # growth is a measurement, and stays in true seconds
_SIDES = np.array([2, 3, 2, 3, 2])
# For the logarithm of size: a measurement, its drift, its rate's drift, and its rate at birth.
_GROWTH_NOISE = 0.08, 0.01, 0.012, 0.05
# How long an unmeasured movement of the camera goes on in one direction.
_SWING_S = 1.0
_STANDING_STILL = np.eye(5)


def measurements(boxes: Floats) -> Floats:
    sizes = geometry.sizes(boxes)
    log_size = np.log(sizes[:, :1] * sizes[:, 1:]) / 2
    return np.concatenate([geometry.centres(boxes), sizes, log_size], axis=1)


class BoxFilter:
    def __init__(self, settings: TrackerSettings) -> None:
        def channels(position: float, size: float, growth: float) -> Floats:
            return np.square([position, position, size, size, growth])

        s = self._settings = settings
        self._measured = channels(s.measurement_noise, s.size_measurement_noise, _GROWTH_NOISE[0])
        self._drift = channels(s.position_noise, s.size_noise, _GROWTH_NOISE[1])
        self._rate_drift = channels(s.velocity_noise, s.size_velocity_noise, _GROWTH_NOISE[2])
        self._birth_rate = channels(s.birth_velocity, s.size_velocity_noise, _GROWTH_NOISE[3])
        self.wander = 1.0  # the share of the noises of place and size that is in force
        self._drifts_for, self._last_drifts = (1.0, 1.0), (self._drift, self._rate_drift)

    def note_search(self, gap_s: float) -> None:
        self.wander = min(1.0, self._settings.wander_s / gap_s)

    def _scales(self, values: Floats) -> Floats:
        scales: Floats = np.square(values.take(_SIDES, axis=1) + self._settings.size_floor_px)
        scales[:, GROWTH] = 1
        return scales

    def noise(self, measured: Floats, scores: Floats) -> Floats:
        """A doubtful detection is a loosely placed one too."""
        looseness = 1 + self._settings.score_noise * (1 - scores[:, None])
        variances: Floats = self._scales(measured) * self._measured * looseness**2
        # A pixel of jitter is much of a small box's size.
        variances[:, GROWTH] *= (
            1 + self._settings.size_floor_px / np.exp(measured[:, GROWTH])
        ) ** 2
        return variances

    def born(self, measured: Floats, pace: float) -> Floats:
        states, scales = np.zeros((len(measured), 5, 5)), self._scales(measured)
        states[:, VALUE] = measured
        states[:, VALUE_VARIANCE] = 4 * scales * self._measured
        states[:, RATE_VARIANCE] = scales * self._birth_rate * pace**_PACED
        return states

    def _drifts(self, pace: float, wander: float) -> tuple[Floats, Floats]:
        """Of each channel's value and of its rate, in a second."""
        if (pace, wander) != self._drifts_for:
            rate_drift = self._rate_drift * pace ** (1.5 * _PACED)
            rate_drift[2:4] *= wander
            self._last_drifts = self._drift * (pace * wander) ** (_PACED / 2), rate_drift
            self._drifts_for = pace, wander
        return self._last_drifts

    def predict(
        self, states: Floats, dt_s: float, camera_sigma_px: Floats | None, pace: float
    ) -> None:
        step = _STANDING_STILL.copy()
        step[VALUE, RATE] = step[COVARIANCE, RATE_VARIANCE] = dt_s
        step[VALUE_VARIANCE, COVARIANCE:] = 2 * dt_s, dt_s**2
        scales = self._scales(states[:, VALUE]) * dt_s
        drift, rate_drift = self._drifts(pace, self.wander)
        states[:] = step @ states
        states[:, VALUE_VARIANCE] += scales * drift
        states[:, RATE_VARIANCE] += scales * rate_drift
        np.maximum(states[:, VALUE, 2:4], 1.0, out=states[:, VALUE, 2:4])
        if camera_sigma_px is not None:
            states[:, VALUE_VARIANCE, :2] += camera_sigma_px**2
            states[:, RATE_VARIANCE, :2] += camera_sigma_px**2 / (max(dt_s, 0.01) * _SWING_S)

    @staticmethod
    def compensate(states: Floats, matrix: Floats) -> None:
        """Carry the states through the camera's motion.

        Sizes are scaled but not turned: turned as a vector, 2° would make 200x20 into 199x27.
        """
        centres = states[:, VALUE, :2]
        moved = geometry.moved_points(centres, matrix)
        linear, projective = matrix[:2, :2], bool(matrix[2, 0] or matrix[2, 1])
        if projective:
            # What it does where the tracks are, and not at the picture's corner.
            depth = matrix[2, :2] @ centres.mean(axis=0) + matrix[2, 2]
            linear = (linear - np.outer(moved.mean(axis=0), matrix[2, :2])) / depth
        states[:, VALUE, :2] = moved
        states[:, RATE, :2] = states[:, RATE, :2] @ linear.T
        states[:, VALUE_VARIANCE:, :2] = states[:, VALUE_VARIANCE:, :2] @ np.square(linear).T
        # A turn stretches one side of the picture and squeezes the other, which is no zoom.
        if not projective:
            zoom = abs(linear[0, 0] * linear[1, 1] - linear[0, 1] * linear[1, 0]) ** 0.5
            states[:, :VALUE_VARIANCE, 2:4] *= zoom
            states[:, VALUE_VARIANCE:, 2:4] *= zoom**2

    @staticmethod
    def correct(states: Floats, rows: Ints, measured: Floats, variances: Floats) -> None:
        """A channel whose variance is infinite is left as it is."""
        state = states.take(rows, axis=0)
        gains = (
            state[:, VALUE_VARIANCE:RATE_VARIANCE] / (state[:, VALUE_VARIANCE] + variances)[:, None]
        )
        state[:, :VALUE_VARIANCE] += gains * (measured - state[:, VALUE])[:, None]
        state[:, RATE_VARIANCE] -= gains[:, 1] * state[:, COVARIANCE]
        state[:, VALUE_VARIANCE:RATE_VARIANCE] *= 1 - gains[:, :1]
        states[rows] = state
