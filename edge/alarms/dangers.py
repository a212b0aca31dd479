"""Which targets are dangerous, by each profile's limits. docs/fusion.md explains each rule."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge.alarms.profiles import Limits
from edge.geometry.approach import Rates
from edge.geometry.arrays import Floats, Mask
from edge.messages.approaches import CameraApproach, PlottedApproaches
from edge.messages.situation import Situation

# The chance at which an alarm is raised, and the chance under which it may end.
RAISE, HOLD = 0.8, 0.35
_HOLDS_ONLY = 0.5
_LEAST_WATCH_S = 2.0
# The guard zone is a place and not a forecast, so even odds of being in it raise its alarm, and
# the alarm stands until it is all but certainly out.
_GUARD_RAISE, _GUARD_HOLD = 0.5, 0.03

_WIDEST_HALF = 0.2  # radians
# A small fast boat is first seen half a minute off, and her growth takes ten seconds to prove. So
# none is asked of one that is this new and small, whose waterline puts her within this many times
# the CPA limit, and whose bearing is steady with this chance.
_SUDDEN_S, _SUDDEN_RAD, _SUDDEN_CPAS, _SUDDEN_CHANCE = 16.0, 0.02, 2.0, 0.85

# `closing`: this large (a 10 m boat at 110 m), and here within this share of `contact_s`.
_LARGE_RAD, _CLOSING_SHARE = 0.09, 0.2
# Both sidelights show only within a few degrees of a vessel's bow. They must last for longer
# than two far vessels take to cross, and her bearing must be more likely steady than not.
_SIDELIGHTS_S, _EVEN_ODDS = 7.0, 0.5
# A doubted thing alarms only when we are about to hit it: so soon, and by about a boat's length.
# One true vessel in thirty is doubted, so that time must leave half a minute once the alarm stands.
_OBSTACLE_S, _OBSTACLE_MISS_M, _OBSTACLE_MISS_SHARE = 50.0, 15.0, 0.12

# So that a plotter with the same limits, and slightly other arithmetic, does not sound first.
_RAISE_MARGIN = 1.02
_STILL_MPS = 0.6  # what a moored vessel's GNSS shows
# An alarm by AIS or radar is held until its figures are this many times the limits. Our own yaw
# swings the line of approach too, by 6° or so, which moves CPA by that share of the range.
_HOLD_MARGIN, _YAW_SHARE = 1.25, 0.1


class Threat(NamedTuple):
    kind: str
    target_id: int
    chance: float
    seconds: float  # until the danger, for noticing that it has grown


class _Chances(NamedTuple):
    """Of one camera's track, as shares of its draws."""

    closes: float
    cpa: float
    steady_bearing: float
    obstacle: float
    in_guard_zone: float
    near: float  # enough to need no proof of growth, if it has come suddenly
    sweeping: float  # by more than a steady bearing may, when it is first warned of
    seconds: float  # the median, to its closest approach


def _chances(approaches: list[CameraApproach], limits: Limits) -> list[_Chances]:
    """For all at once, since each call to numpy costs more than its arithmetic."""
    draws = Rates(*np.array([approach.draws for approach in approaches]).transpose(1, 0, 2))
    ranged = np.array([[approach.ranged] for approach in approaches])
    sizes_rad = np.array([[approach.size_rad] for approach in approaches])
    miss_share, tcpa_s = draws.closest_approach()
    inverse_range, ahead = draws.inverse_range, tcpa_s > 0

    close = ranged & (miss_share < limits.cpa_m * inverse_range)
    # The bearing is her middle's, and either end can hit us.
    end_share = miss_share - np.minimum(np.fmax(sizes_rad / 2, 0), _WIDEST_HALF)
    steady = ahead & (end_share < limits.miss_share) & (tcpa_s < limits.contact_s)
    hit_share = min(_OBSTACLE_MISS_M, limits.cpa_m) * inverse_range
    hits = end_share < np.where(ranged, hit_share, _OBSTACLE_MISS_SHARE)
    flags = {
        "closes": draws.range_rate < 0,
        "cpa": ahead & close & (tcpa_s < limits.tcpa_s),
        # A range can show that a steady bearing will still pass far off.
        "steady_bearing": steady & (close | ~ranged),
        "obstacle": ahead & hits & (tcpa_s < min(_OBSTACLE_S, limits.contact_s)),
        "in_guard_zone": ranged & (inverse_range * limits.guard_m > 1),
        "near": ranged & (inverse_range * _SUDDEN_CPAS * limits.cpa_m > 1),
        "sweeping": np.abs(draws.bearing_rate) * limits.contact_s > limits.miss_share,
    }
    count = tcpa_s.shape[1]
    shares = np.count_nonzero(list(flags.values()), axis=2) / count
    columns = dict(zip(flags, shares.tolist(), strict=True))
    columns["seconds"] = np.abs(np.sort(tcpa_s, axis=1)[:, count // 2]).tolist()
    return list(map(_Chances, *(columns[name] for name in _Chances._fields)))


def _is_proven(approach: CameraApproach, chances: _Chances) -> bool:
    """Whether it has been shown to be coming nearer."""
    if not approach.in_view or approach.watched_s < _LEAST_WATCH_S:
        return False
    new = approach.watched_s < _SUDDEN_S and approach.size_rad < _SUDDEN_RAD
    coming = chances.near > RAISE and chances.steady_bearing > _SUDDEN_CHANCE
    return approach.grows or (new and coming and not (approach.plotted or approach.doubted))


def _camera_threats(
    approach: CameraApproach, chances: _Chances, limits: Limits
) -> Iterator[Threat]:
    def threat(kind: str, chance: float, seconds: float) -> Threat:
        return Threat(kind=kind, target_id=approach.target_id, chance=chance, seconds=seconds)

    if chances.closes > HOLD and approach.steadied and approach.watched_s > 0:
        by_kind = {"cpa": chances.cpa, "steady_bearing": chances.steady_bearing}
        most = 1.0 if _is_proven(approach, chances) else _HOLDS_ONLY
        for kind, chance in (
            {"obstacle": chances.obstacle} if approach.doubted else by_kind
        ).items():
            if chance > HOLD:
                yield threat(kind, min(chance, most), chances.seconds)
    surges = approach.surge_per_s * _CLOSING_SHARE * limits.contact_s > 1
    if surges and approach.size_rad > _LARGE_RAD and not (approach.doubted and approach.steadied):
        yield threat("obstacle" if approach.doubted else "closing", 1.0, 1 / approach.surge_per_s)
    if approach.doubted:
        return
    sweeps = approach.steadied and chances.sweeping > _EVEN_ODDS
    if limits.contact_s and approach.sidelights_s >= _SIDELIGHTS_S and not sweeps:
        yield threat("steady_bearing", 1.0, limits.contact_s)
    if chances.in_guard_zone > _GUARD_HOLD:
        inside = chances.in_guard_zone > _GUARD_RAISE
        yield threat("guard_zone", 1.0 if inside else _HOLDS_ONLY, 0.0)


def plotted_threats(plotted: PlottedApproaches, limits: Limits) -> Iterator[Threat]:
    """Distances are to the hull's nearest end."""
    half_m, tcpa_s = np.fmax(plotted.length_m, 0) / 2, plotted.tcpa_s
    range_m, cpa_m = plotted.range_m - half_m, plotted.cpa_m - half_m
    vessels = ~plotted.doubted & (limits.minds_the_moored | ~(plotted.speed_mps < _STILL_MPS))

    def within(margin: float, yaw_m: Floats | float) -> dict[str, Mask]:
        def passes(miss_m: float, time_s: float) -> Mask:
            soon: Mask = (tcpa_s > 0) & (tcpa_s < margin * time_s)
            close: Mask = cpa_m < margin * miss_m + yaw_m
            return soon & close

        return {
            "cpa": vessels & passes(limits.cpa_m, limits.tcpa_s),
            "guard_zone": vessels & (range_m < margin * limits.guard_m) & (limits.guard_m > 0),
            "obstacle": plotted.doubted & passes(_OBSTACLE_MISS_M, _OBSTACLE_S),
        }

    holding = within(_HOLD_MARGIN, _YAW_SHARE * plotted.range_m)
    if not any(held.any() for held in holding.values()):
        return
    raised = within(_RAISE_MARGIN, 0)
    for kind, held in holding.items():
        for row in np.flatnonzero(held).tolist():
            yield Threat(
                kind=kind,
                target_id=int(plotted.target_ids[row]),
                chance=1.0 if raised[kind][row] else _HOLDS_ONLY,
                seconds=float(np.nan_to_num(abs(tcpa_s[row]), nan=limits.tcpa_s)),
            )


def threats(situation: Situation, limits: Limits) -> Iterator[Threat]:
    """The likeliest of each kind, for each target."""
    found = (
        list(plotted_threats(plotted, limits)) if (plotted := situation.approaches.plotted) else []
    )
    if seen := situation.approaches.camera:
        for approach, chances in zip(seen, _chances(seen, limits), strict=True):
            found.extend(_camera_threats(approach, chances, limits))
    likeliest: dict[tuple[int, str], Threat] = {}
    for threat in sorted(found, key=lambda each: -each.chance):
        likeliest.setdefault((threat.target_id, threat.kind), threat)
    return iter(likeliest.values())
