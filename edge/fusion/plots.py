"""Estimates for tracks that come with a place and a velocity, as AIS and radar give them."""

from typing import NamedTuple

import numpy as np

from edge.fusion.own import OwnMotion
from edge.fusion.sensor_tracks import INTERVAL_SIGMAS, Estimates
from edge.geometry.arrays import Floats

_NEAREST_M = 5.0
# A hull is no box, and reported dimensions are whole metres: the error of a width, as a share.
_OUTLINE_SIGMA = 0.05
_SLOWEST_CLOSING_MPS = 0.05


class Plots(NamedTuple):
    """A row for each track, reckoned to now. Places and velocities are north + 1j * east."""

    measured_s: Floats
    offset_m: Floats  # from our antenna to the middle of its hull
    along_sigma_m: Floats  # along the bearing
    across_sigma_m: Floats
    velocity_mps: Floats  # over the ground
    speed_sigma_mps: Floats
    heading_rad: Floats
    length_m: Floats
    beam_m: Floats


def estimates_of(plots: Plots, own: OwnMotion) -> Estimates:
    count = len(plots.offset_m)
    range_m, bearing = np.abs(plots.offset_m), np.angle(plots.offset_m)
    lever_m = np.maximum(range_m, _NEAREST_M)
    bearing_sigma = np.arctan2(plots.across_sigma_m, range_m)

    # Our relative velocity, turned so that its real part is along the bearing.
    closing = (plots.velocity_mps - own.velocity_mps) * np.exp(-1j * bearing)
    closing_sigma = np.hypot(plots.speed_sigma_mps, own.velocity_sigma_mps)
    speed = np.maximum(np.abs(closing), 1e-6)
    tcpa_s = -range_m * closing.real / speed**2
    cpa_m = np.abs(range_m + closing * tcpa_s)
    cpa_sigma_m = np.hypot(plots.across_sigma_m, closing_sigma * tcpa_s)
    # A vessel yaws about its reported course, so its rates are half as well known as its speed.
    rate_sigma = np.hypot(2 * plots.speed_sigma_mps, speed * bearing_sigma) / lever_m

    aspect = plots.heading_rad - bearing
    sine, cosine = np.sin(aspect), np.cos(aspect)
    across_m = np.maximum(np.hypot(plots.length_m * sine, plots.beam_m * cosine), 1)
    depth_m = np.fmax(np.hypot(plots.length_m * cosine, plots.beam_m * sine) / 2, 0)
    inverse_range = 1 / np.maximum(range_m - depth_m, _NEAREST_M)
    range_share = plots.along_sigma_m / lever_m
    velocity_variance = plots.speed_sigma_mps**2
    return Estimates.of(
        count,
        measured_s=plots.measured_s,
        origin_m=np.zeros(count, complex),
        relative_bearing_rad=bearing - own.heading_rad,
        true_bearing_rad=bearing,
        bearing_sigma_rad=bearing_sigma,
        relative_sigma_rad=np.hypot(bearing_sigma, own.compass_error_rad),
        true_sigma_rad=bearing_sigma,
        range_m=range_m,
        range_sigma_m=plots.along_sigma_m,
        range_low_m=np.maximum(range_m - INTERVAL_SIGMAS * plots.along_sigma_m, 0),
        range_high_m=range_m + INTERVAL_SIGMAS * plots.along_sigma_m,
        bearing_rate=closing.imag / lever_m,
        bearing_rate_sigma=rate_sigma,
        range_rate=closing.real / lever_m,
        range_rate_sigma=rate_sigma,
        inverse_range=inverse_range,
        inverse_range_sigma=inverse_range * range_share,
        width_rad=across_m / lever_m,
        size_sigma=np.hypot(range_share, _OUTLINE_SIGMA * plots.length_m / across_m),
        length_m=plots.length_m,
        velocity_mps=plots.velocity_mps,
        velocity_nn=velocity_variance,
        velocity_ne=np.zeros(count),
        velocity_ee=velocity_variance,
        cpa_m=cpa_m,
        cpa_sigma_m=cpa_sigma_m,
        tcpa_s=tcpa_s,
        tcpa_sigma_s=cpa_sigma_m / np.maximum(speed, _SLOWEST_CLOSING_MPS),
    )
