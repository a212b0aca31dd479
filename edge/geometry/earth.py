"""Bearings, positions on the WGS 84 ellipsoid, and how far the water lies below the horizontal."""

import math
from typing import TypeVar

import numpy as np

from edge.geometry.arrays import Floats

KNOT_MPS, NAUTICAL_MILE_M = 1852 / 3600, 1852.0
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3
_MEAN_RADIUS_M = 6371e3
# Air bends light round the earth, which then seems a sixth larger.
SEEMING_RADIUS_M = _MEAN_RADIUS_M * 7 / 6
_Angle = TypeVar("_Angle", float, Floats)


def signed_deg(angle: _Angle) -> _Angle:
    """From -180 to 180."""
    wrapped: _Angle = (angle + 180) % 360 - 180
    return wrapped


def unit(bearing_deg: float) -> Floats:
    """North and east."""
    return np.array([math.cos(math.radians(bearing_deg)), math.sin(math.radians(bearing_deg))])


def bearing_of(north_east: Floats) -> float:
    return math.degrees(math.atan2(north_east[1], north_east[0])) % 360


def moved_nearby(lat_deg: float, lon_deg: float, north_m: float, east_m: float) -> Floats:
    """Latitude and longitude after a run so short that the earth is flat: a few hundred metres."""
    lat = math.radians(lat_deg)
    flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(lat) ** 2
    normal_m = _EQUATOR_M / math.sqrt(flattening)
    meridian_m = normal_m * (1 - _ECCENTRICITY_SQUARED) / flattening
    lat_deg = min(max(lat_deg + math.degrees(north_m / meridian_m), -90), 90)
    lon_deg = signed_deg(lon_deg + math.degrees(east_m / (normal_m * math.cos(lat))))
    return np.array([lat_deg, lon_deg])


def _cartesian(lat_deg: Floats | float, lon_deg: Floats | float) -> Floats:
    """Of one place, or with a row for each of many."""
    lat, lon = np.radians(lat_deg), np.radians(lon_deg)
    sin_lat = np.sin(lat)
    normal = _EQUATOR_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * sin_lat**2)
    across, polar = normal * np.cos(lat), normal * (1 - _ECCENTRICITY_SQUARED) * sin_lat
    return np.array([across * np.cos(lon), across * np.sin(lon), polar]).T


class LocalPlane:
    """North and east of an origin. Range and bearing from it are the geodesic's, out to 200 km."""

    def __init__(self, lat_deg: float, lon_deg: float) -> None:
        self._lon_deg = lon_deg
        self._origin = _cartesian(lat_deg, lon_deg)
        lat, lon = math.radians(lat_deg), math.radians(lon_deg)
        cos_lat, sin_lat, cos_lon, sin_lon = (
            f(a) for a in (lat, lon) for f in (math.cos, math.sin)
        )
        self._axes = np.array([
            [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
            [-sin_lon, cos_lon, 0],
            [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat],
        ])  # fmt: skip

    def convergence_rad(self, lon_deg: Floats) -> Floats:
        """What a true course there exceeds the same direction's bearing here by."""
        angle: Floats = np.radians(signed_deg(lon_deg - self._lon_deg)) * self._axes[2, 2]
        return angle

    def north_east(self, lat_lon_deg: Floats) -> Floats:
        """Of one place, or of rows of them."""
        north, east, up = self._axes @ (_cartesian(*lat_lon_deg.T) - self._origin).T
        flat = np.maximum(np.hypot(north, east), 1e-9)
        stretch = _MEAN_RADIUS_M * np.arctan2(flat, _MEAN_RADIUS_M + up) / flat
        return np.array([north * stretch, east * stretch]).T

    def lat_lon(self, north_east: Floats) -> Floats:
        """Of one offset, or of rows of them."""
        north, east = north_east.T
        angle = np.maximum(np.hypot(north, east) / _MEAN_RADIUS_M, 1e-12)
        shrink = np.sin(angle) / angle
        chord = np.array([north * shrink, east * shrink, _MEAN_RADIUS_M * (np.cos(angle) - 1)])
        x, y, z = (self._origin + chord.T @ self._axes).T
        lat = np.arctan2(z, np.hypot(x, y) * (1 - _ECCENTRICITY_SQUARED))
        return np.degrees([lat, np.arctan2(y, x)]).T


def depression_rad(range_m: _Angle, height_m: float) -> _Angle:
    """How far below the horizontal a point on the water lies."""
    return np.arctan(height_m / range_m + range_m / (2 * SEEMING_RADIUS_M))  # type: ignore[no-any-return]


def horizon_range_m(height_m: float) -> float:
    return math.sqrt(2 * SEEMING_RADIUS_M * height_m)


def horizon_dip_rad(height_m: float) -> float:
    return math.sqrt(2 * height_m / SEEMING_RADIUS_M)


def inverse_range_at(depression: Floats, height_m: float) -> Floats:
    """One over the range of the water at each depression, per metre.

    Above the horizon it goes on falling, so that noise averages out and no range is invented.
    """
    slope, dip = np.tan(depression), horizon_dip_rad(height_m)
    root = np.sqrt(np.maximum(slope**2 - dip**2, 0)) * np.sign(slope)
    inverse_range: Floats = (slope + root) / (2 * height_m)
    return inverse_range


def closest_approach(offsets: Floats, velocities: Floats) -> tuple[Floats, Floats]:
    """CPA and TCPA of relative positions and velocities. TCPA is negative once it is past."""
    speeds_squared = np.maximum(np.square(velocities).sum(axis=-1), 1e-9)
    times = -(offsets * velocities).sum(axis=-1) / speeds_squared
    return np.linalg.norm(offsets + velocities * times[..., None], axis=-1), times
