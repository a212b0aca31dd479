"""How each target approaches us, with what a camera sees weighed against AIS and radar."""

import cmath
import math
from collections.abc import Iterator

import numpy as np

from edge.fusion.own import OwnMotion
from edge.fusion.sensor_tracks import Estimates, Report, SensorTrack
from edge.fusion.store import Group
from edge.geometry.arrays import Ints
from edge.messages.approaches import CameraApproach, PlottedApproaches

# A vessel cannot have turned onto us in less time than a camera takes to see that she has, nor
# have gained much speed since her last report.
_FRESH_PLOT_S, _GAINED_MPS = 20.0, 2.0
# Both sidelights show within 3° of her bow, and her course over the ground may be some way off it.
_HEADING_AT_US_RAD, _STEERAGE_MPS = math.radians(12), 1.0


def _is_fresh(plots: Estimates, row: int, own: OwnMotion) -> bool:
    return bool(own.time_s - plots.measured_s[row] < _FRESH_PLOT_S)


def _too_far_to_grow(approach: CameraApproach, plots: Estimates, row: int, own: OwnMotion) -> bool:
    fastest_mps = abs(plots.velocity_mps[row]) + abs(own.velocity_mps) + _GAINED_MPS
    return bool(-approach.draws.range_rate.mean() * plots.range_m[row] > fastest_mps)


def _plotted_heading_at_us(plots: Estimates, row: int) -> bool:
    towards_us_mps = -plots.velocity_mps[row] * cmath.exp(-1j * plots.true_bearing_rad[row])
    under_way = abs(towards_us_mps) > _STEERAGE_MPS
    return bool(under_way and abs(cmath.phase(towards_us_mps)) < _HEADING_AT_US_RAD)


def _weigh_against_plot(
    approach: CameraApproach, track: SensorTrack, plots: Estimates, row: int, own: OwnMotion
) -> None:
    """The plot has a closest approach, and its own alarm if that is near."""
    approach.plotted, fresh = True, _is_fresh(plots, row, own)
    # Sidelights are news only if she may have turned since she was plotted.
    if approach.sidelights_s and (fresh or _plotted_heading_at_us(plots, row)):
        approach.sidelights_s = 0.0
    # Against AIS or radar it takes a surge, which shows that the pair is wrong.
    if approach.grows and not (track.lit or approach.surge_per_s):
        approach.grows = not (fresh or _too_far_to_grow(approach, plots, row, own))


def camera_approaches(
    groups: list[Group],
    report: Report,
    placed_by: Ints,
    known: dict[SensorTrack, CameraApproach],
    own: OwnMotion,
) -> Iterator[CameraApproach]:
    """`placed_by` has the row that places each group."""
    tracks, estimates = report
    for group, place_row in zip(groups, placed_by.tolist(), strict=True) if known else ():
        if tracks[group.rows[-1]] not in known:  # the cameras' rows come last
            continue
        plotted = estimates.plotted[place_row] and not math.isnan(estimates.cpa_m[place_row])
        seen = [tracks[row] for row in group.rows if tracks[row] in known]
        for track in seen:
            if track.lit and track.kind == "buoy":  # it flashes
                continue
            approach = known[track]
            approach.target_id, approach.doubted = group.id, group.doubted or track.doubted
            if plotted:
                _weigh_against_plot(approach, track, estimates, place_row, own)
            yield approach


def plotted_approaches(groups: list[Group], report: Report, rows: Ints) -> PlottedApproaches:
    """`rows` are those that place each group."""
    estimates = report.estimates
    plotted = estimates.plotted[rows]
    rows = rows[plotted]
    return PlottedApproaches(
        target_ids=np.array([group.id for group in groups], int)[plotted],
        range_m=estimates.range_m[rows],
        cpa_m=estimates.cpa_m[rows],
        tcpa_s=estimates.tcpa_s[rows],
        length_m=estimates.length_m[rows],
        speed_mps=np.abs(estimates.velocity_mps[rows]),
        doubted=np.array([group.doubted for group in groups], bool)[plotted],
    )
