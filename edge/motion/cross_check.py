"""Holding the instruments against the picture: how late the picture is, and whether they agree."""

import math
from collections import deque

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.geometry.camera import CameraModel
from edge.geometry.horizon import Horizon
from edge.messages.motion import Sensor
from edge.navigation.own_ship import OwnShip

_WINDOW_S, _LEAST_STEPS = 20.0, 40
_OFFSETS_S = np.arange(-0.2, 0.601, 0.02)
# Root mean square rate, in degrees a second, under which motion shows nothing.
_LEAST_RATE = 0.6
_SLOWEST_USEFUL_S = 0.3
_CENTRE_AND_BESIDE = np.array([[0.0, 0], [1, 0]])


class SensorCrossCheck:
    def __init__(self, own: OwnShip, configured_delay_s: float) -> None:
        self._own, self._configured_s = own, configured_delay_s
        self.delay_s, self.delay_measured = configured_delay_s, False
        self.distrusted: tuple[Sensor, ...] = ()
        # Start, end, and the changes of roll, pitch and heading that the picture showed.
        self._steps: deque[tuple[float, ...]] = deque(maxlen=1200)

    def note(
        self,
        camera: CameraModel,
        matrix: Floats,
        span_s: tuple[float, float],
        shows_yaw: bool,
        line: Horizon | None,
    ) -> None:
        centre = camera.matrix[:2, 2]
        moved, beside = geometry.moved_points(centre + _CENTRE_AND_BESIDE, matrix)
        x, y = (moved - centre) / camera.focal_px
        # At the centre, since a turn also slants whatever lies above and below it.
        twist = math.atan2(beside[1] - moved[1], beside[0] - moved[0])
        forward, across, down = np.degrees(camera.to_vessel @ (y, -x, -twist)).tolist()
        heel = math.radians(camera.attitude(line)[0]) if line else 0.0
        pitch = across * math.cos(heel) - down * math.sin(heel)
        yaw = across * math.sin(heel) + down * math.cos(heel)
        self._steps.append((*span_s, forward, pitch, yaw if shows_yaw else math.nan))

    def _misfits(self, steps: Floats, axis: int) -> Floats | None:
        """For each delay, unexplained over total motion: 0 is agreement, 2 the wrong sign."""
        series = (self._own.roll, self._own.pitch, self._own.heading)[axis]
        times_s = steps[:, :2] - (self._configured_s + _OFFSETS_S)[:, None, None]
        sensed, seen = np.diff(series.over(times_s))[..., 0], steps[:, 2 + axis]
        known = ~np.isnan(sensed).any(axis=0) & ~np.isnan(seen)
        if known.sum() < _LEAST_STEPS or series.period_s > _SLOWEST_USEFUL_S:
            return None
        sensed, seen = sensed[:, known], seen[known]
        total = np.square(sensed).mean() + np.square(seen).mean()
        if total < 2 * (_LEAST_RATE * np.diff(steps[known, :2]).mean()) ** 2:
            return None
        misfits: Floats = np.square(sensed - seen).mean(axis=1) / total
        return misfits

    def review(self, now_s: float) -> None:
        steps = np.array([step for step in self._steps if step[0] > now_s - _WINDOW_S])
        if len(steps) < _LEAST_STEPS:
            return
        roll, pitch, heading = (self._misfits(steps, axis) for axis in range(3))
        tilts = [misfits for misfits in (roll, pitch) if misfits is not None]
        distrusted = set(self.distrusted)
        evidence: dict[Sensor, list[Floats]] = {"attitude": tilts}
        evidence["heading"] = [] if heading is None else [heading]
        for sensor, axes in evidence.items():
            worst = max((misfits.min() for misfits in axes), default=0.5)
            if worst > 0.75:
                distrusted.add(sensor)
            elif worst < 0.3:
                distrusted.discard(sensor)
        self.distrusted = tuple(sorted(distrusted))
        if tilts and "attitude" not in distrusted:
            self._learn_delay(min(tilts, key=np.min))

    def _learn_delay(self, misfits: Floats) -> None:
        best = int(misfits.argmin())
        # A steady turn fits at any delay, so the minimum must stand out.
        if not 0 < best < len(misfits) - 1 or misfits[best] > 0.3 * misfits.max():
            return
        before, least, after = misfits[best - 1 : best + 2]
        between = (before - after) / (2 * (before - 2 * least + after) + 1e-12)
        delay_s = self._configured_s + float(_OFFSETS_S[best] + between * 0.02)
        self.delay_s += (0.3 if self.delay_measured else 1) * (delay_s - self.delay_s)
        self.delay_measured = True
