"""The targets that a radar is tracking, carried forward between its reports."""

import cmath
import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache

from edge.fusion.own import UNKNOWN, OwnMotion
from edge.fusion.plots import Plots, estimates_of
from edge.fusion.sensor_tracks import Report, SensorTrack
from edge.geometry.earth import KNOT_MPS
from edge.messages.records import RadarTarget
from edge.messages.targets import SensorId

MOST_ECHOES = 400
# An aerial turns in 2.5 s, and some radars report each target only every few turns.
_KEPT_S = 15.0
# IMO's limits for tracked targets (MSC.192(79)) are 95 % figures: 50 m or 1 % of the range scale,
# 2° of bearing, and after a minute's tracking about 1.5 knots. Small radars' beams are wider.
_RANGE_SIGMA_M, _RANGE_SIGMA_SHARE = 15.0, 0.01
_BEARING_SIGMA_RAD, _ACROSS_SIGMA_M, _SPEED_SIGMA_MPS = math.radians(1.2), 8.0, 0.5
_NO_VELOCITY_SIGMA_MPS = 5.0
_LEAST_BASE_S = 12.0  # for a velocity from two positions
# Numbers are used again. An echo that jumps further than this is another one.
_JUMP_M, _JUMP_SHARE, _FASTEST_MPS = 100.0, 0.15, 30.0


@dataclass(slots=True, kw_only=True)
class _Echo:
    track: SensorTrack
    time_s: float
    offset_m: complex  # north + 1j * east; or, with no heading, forward + 1j * starboard
    from_bow: bool
    velocity_mps: complex = UNKNOWN
    # The time and place from which a velocity is worked out, if the radar gives none.
    base_s: float
    base_m: complex


def _placed(target: RadarTarget, own: OwnMotion) -> tuple[complex, bool] | None:
    """Its offset, and whether that is from the bow and not from north."""
    if target.range_m is not None and target.bearing is not None:
        offset_m = cmath.rect(target.range_m, math.radians(target.bearing))
        if target.reference == "true":
            return offset_m, False
        if math.isnan(own.heading_rad):
            return offset_m, True
        return offset_m * cmath.exp(1j * own.heading_rad), False
    if target.lat is not None and target.lon is not None and own.plane:
        return complex(*own.plane.north_east(np.array([target.lat, target.lon]))), False
    return None


def _could_be(echo: _Echo, offset_m: complex, from_bow: bool, time_s: float) -> bool:
    if from_bow or echo.from_bow:
        moved_m = abs(abs(offset_m) - abs(echo.offset_m))
    else:
        moved_m = abs(offset_m - echo.offset_m)
    reach_m = _JUMP_M + _JUMP_SHARE * abs(offset_m) + _FASTEST_MPS * (time_s - echo.time_s)
    return moved_m < reach_m


class RadarTable:
    def __init__(self) -> None:
        self._echoes: LRUCache[Hashable, _Echo] = LRUCache(MOST_ECHOES)

    def hear(self, port: int, target: RadarTarget, own: OwnMotion) -> None:
        key, time_s = (port, target.source, target.number), own.time_s
        if target.status == "lost":
            self._echoes.pop(key, None)
            return
        if not (placed := _placed(target, own)):
            return
        offset_m, from_bow = placed
        echo = self._echoes.get(key)
        if not (echo and _could_be(echo, offset_m, from_bow, time_s)):
            echo = self._echoes[key] = _Echo(
                track=SensorTrack(sensor=SensorId("radar", target.source), born_s=time_s),
                time_s=time_s,
                offset_m=offset_m,
                from_bow=from_bow,
                base_s=time_s,
                base_m=offset_m,
            )
        given = target.status == "tracking" and target.sog is not None and target.cog is not None
        if given:
            echo.velocity_mps = cmath.rect(
                (target.sog or 0) * KNOT_MPS, math.radians(target.cog or 0)
            )
        if given or from_bow or echo.from_bow:
            echo.base_s, echo.base_m = time_s, offset_m
        elif (base_s := time_s - echo.base_s) >= _LEAST_BASE_S:
            echo.velocity_mps = (offset_m - echo.base_m) / base_s + own.velocity_mps
            echo.base_s, echo.base_m = time_s, offset_m
        echo.time_s, echo.offset_m, echo.from_bow = time_s, offset_m, from_bow

    def report(self, own: OwnMotion) -> Report | None:
        for key, echo in list(self._echoes.items()):
            if own.time_s - echo.time_s > _KEPT_S:
                del self._echoes[key]
        if not (echoes := list(self._echoes.values())):
            return None
        measured_s = np.array([echo.time_s for echo in echoes])
        from_bow = np.array([echo.from_bow for echo in echoes])
        velocity = np.where(from_bow, UNKNOWN, [echo.velocity_mps for echo in echoes])
        age_s = own.time_s - measured_s
        run_m = (velocity - own.velocity_mps) * age_s
        unreckoned = np.isnan(run_m)
        offset_m = np.array([echo.offset_m for echo in echoes]) + np.where(unreckoned, 0, run_m)
        range_m = np.abs(offset_m)
        drift_m = np.where(unreckoned, _NO_VELOCITY_SIGMA_MPS, _SPEED_SIGMA_MPS) * age_s
        unknown = np.full(len(echoes), math.nan)
        plots = Plots(
            measured_s=measured_s,
            offset_m=offset_m,
            along_sigma_m=np.hypot(_RANGE_SIGMA_M + _RANGE_SIGMA_SHARE * range_m, drift_m),
            across_sigma_m=np.hypot(
                np.hypot(_ACROSS_SIGMA_M, _BEARING_SIGMA_RAD * range_m), drift_m
            ),
            velocity_mps=velocity,
            speed_sigma_mps=np.full(len(echoes), _SPEED_SIGMA_MPS),
            heading_rad=unknown,
            length_m=unknown,
            beam_m=unknown,
        )
        estimates = estimates_of(plots, own)
        estimates.sighted = estimates.plotted = np.ones(len(echoes), bool)
        bearing = estimates.true_bearing_rad
        estimates.relative_bearing_rad = np.where(from_bow, bearing, estimates.relative_bearing_rad)
        estimates.true_bearing_rad = np.where(from_bow, math.nan, bearing)
        # A radar measures from the bow, and it is its true bearing that has the compass's error.
        estimates.true_sigma_rad = estimates.relative_sigma_rad
        estimates.relative_sigma_rad = estimates.bearing_sigma_rad
        return Report(tracks=[echo.track for echo in echoes], estimates=estimates)
