"""The errors in each sensor's bearings, learned from the vessels that two sensors share.

The compass's error is common to every camera and to the radar, and each has one of its own from
its mounting. AIS has neither. What all the cameras' mountings share cannot be told from the
compass's error, and is counted as the compass's.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from cachetools import TLRUCache

from edge.fusion.sensor_tracks import Estimates, SensorTrack
from edge.geometry.arrays import Floats
from edge.messages.memory import KeptTestimony
from edge.messages.targets import SensorId

# Before anything is learned: a camera aimed by eye along a rail, and a radar's heading line.
_MOUNTING_SIGMA_RAD, _RADAR_SIGMA_RAD = math.radians(1.5), math.radians(1.0)
# What is left however much is learned: the lens, and deviation that changes with our heading.
_LEAST_SIGMA_RAD = math.radians(0.5)
# Deviation changes as we turn, and mountings do not.
_COMPASS_MEMORY_S, _MOUNTING_MEMORY_S = 600.0, 6 * 3600.0
_MOST_WITNESSES, _SOLVED_EVERY_S = 48, 0.9
# A witness is heard again after this time, or sooner if it weighs this many times as much.
_RENEWED_S, _BETTER = 4.0, 1.2
_FADING = 0.85  # of its best testimony, each time that it then gives a worse one
_RESTORED_SHARE = 0.7
_COMPASS, _RADAR, _FIRST_CAMERA = range(3)


class Testimony(NamedTuple):
    """One vessel's bearing by one sensor, less its bearing by another, before any correction."""

    model: Floats  # that residual, in terms of the errors
    residual_rad: float
    weight: float
    heard_s: float


class Alignment:
    def __init__(self, cameras: Sequence[SensorId], compass_error_rad: float) -> None:
        count = len(cameras)
        self._models: dict[SensorId, Floats] = {}
        axes = np.eye(_FIRST_CAMERA + count)
        for index, camera in enumerate(cameras):
            self._models[camera] = axes[_COMPASS] + axes[_FIRST_CAMERA + index]
        self._radar_model: Floats = axes[_COMPASS] + axes[_RADAR]
        self._no_model = np.zeros(len(axes))
        self._prior = np.zeros_like(axes)
        self._prior[_RADAR, _RADAR] = _RADAR_SIGMA_RAD**2
        differences = np.eye(count) - 1 / max(count, 1)
        self._prior[_FIRST_CAMERA:, _FIRST_CAMERA:] = _MOUNTING_SIGMA_RAD**2 * differences
        self._now_s, self._solved_s = 0.0, -math.inf
        self._witnesses: TLRUCache[tuple[SensorId, SensorTrack], Testimony] = TLRUCache(
            _MOST_WITNESSES, self._expiry_s, lambda: self._now_s
        )
        self.solve(0.0, compass_error_rad)

    @staticmethod
    def _expiry_s(_key: object, testimony: Testimony, _now_s: float) -> float:
        memory_s = _COMPASS_MEMORY_S if testimony.model[_COMPASS] else _MOUNTING_MEMORY_S
        return testimony.heard_s + memory_s

    @property
    def has_learned(self) -> bool:
        return bool(self._counted)

    def testimonies(self) -> list[KeptTestimony]:
        return [
            KeptTestimony(
                sensor=sensor,
                other=other.sensor,
                residual_rad=each.residual_rad,
                weight=each.weight,
                heard_s=each.heard_s,
            )
            for (sensor, other), each in self._counted.items()
        ]

    def restore(self, kept: KeptTestimony) -> None:
        """Its vessel may bear witness again as a new track, so it counts for less."""
        vessel = SensorTrack(sensor=kept.other, born_s=kept.heard_s)
        self._witnesses[kept.sensor, vessel] = Testimony(
            model=self._model(kept.sensor) - self._model(kept.other),
            residual_rad=kept.residual_rad,
            weight=_RESTORED_SHARE * kept.weight,
            heard_s=kept.heard_s,
        )
        self._solved_s = -math.inf

    def _model(self, sensor: SensorId) -> Floats:
        if sensor.kind == "radar":
            return self._radar_model
        return self._models.get(sensor, self._no_model)

    def solve(self, now_s: float, compass_error_rad: float) -> None:
        """Least squares, in a form that allows a prior with no inverse."""
        unchanged = self._prior[_COMPASS, _COMPASS] == compass_error_rad**2
        if unchanged and 0 <= now_s - self._solved_s < _SOLVED_EVERY_S:
            return
        self._now_s = self._solved_s = now_s
        self._prior[_COMPASS, _COMPASS] = compass_error_rad**2
        self._counted = dict(self._witnesses.items())
        self._covariance, self._errors_rad = self._prior, np.zeros(len(self._prior))
        if self._counted:
            models, residuals, weights, _ = map(np.array, zip(*self._counted.values(), strict=True))
            information = models.T * weights @ models
            system = np.eye(len(information)) + self._prior @ information
            self._covariance = np.linalg.solve(system, self._prior)
            self._errors_rad = self._covariance @ (weights * residuals @ models)
        self._sigmas: dict[tuple[SensorId, SensorId], float] = {}

    @property
    def compass_error_rad(self) -> float:
        return float(self._errors_rad[_COMPASS])

    def error_rad(self, sensor: SensorId) -> float:
        """Of its true bearings."""
        return float(self._model(sensor) @ self._errors_rad)

    def correct(self, sensor: SensorId, estimates: Estimates) -> None:
        error_rad = self.error_rad(sensor)
        own_rad = error_rad - self.compass_error_rad
        estimates.true_bearing_rad = estimates.true_bearing_rad - error_rad
        estimates.relative_bearing_rad = estimates.relative_bearing_rad - own_rad

    def expected(self, sensor: SensorId, other: SensorTrack) -> tuple[float, float]:
        """The residual left between corrected bearings, and its sigma.

        It is by every witness but that track, or a wrong pair would bear itself out.
        """
        if own := self._counted.get((sensor, other)):
            variance = float(own.model @ self._covariance @ own.model)
            leverage = variance * own.weight
            misfit = own.residual_rad - float(own.model @ self._errors_rad)
            sigma = math.sqrt(variance / (1 - leverage) + _LEAST_SIGMA_RAD**2)
            return -misfit * leverage / (1 - leverage), sigma
        if (pair := (sensor, other.sensor)) not in self._sigmas:
            model = self._model(sensor) - self._model(other.sensor)
            variance = max(float(model @ self._covariance @ model), 0)
            self._sigmas[pair] = math.sqrt(variance + _LEAST_SIGMA_RAD**2)
        return 0.0, self._sigmas[pair]

    def witness(
        self, sensor: SensorId, other: SensorTrack, residual_rad: float, sigma_rad: float
    ) -> None:
        """Of corrected bearings. Each vessel has one voice, and keeps its best testimony."""
        if sensor == other.sensor:
            return
        weight = 1 / (sigma_rad**2 + _LEAST_SIGMA_RAD**2)
        before = self._counted.get((sensor, other))
        if (
            before
            and self._now_s - before.heard_s < _RENEWED_S
            and weight < _BETTER * before.weight
        ):
            return
        if before and before.weight > weight:
            testimony = before._replace(weight=_FADING * before.weight, heard_s=self._now_s)
        else:
            model = self._model(sensor) - self._model(other.sensor)
            testimony = Testimony(
                model=model,
                residual_rad=residual_rad + float(model @ self._errors_rad),
                weight=weight,
                heard_s=self._now_s,
            )
        self._witnesses[sensor, other] = testimony
