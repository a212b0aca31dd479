"""One vessel's lights as one target, and what they show."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge.geometry.arrays import Floats, Ints, Mask
from edge.lights import colour, growth
from edge.lights.points import Points, as_complex
from edge.lights.sorting import Sorted
from edge.messages.tracks import LightColour

# Brighter lights are nearer, so one vessel's lie farther apart: this, times the root of the flux.
_REACH_RAD = math.radians(0.9)
_LEAST_REACH_RAD, _MOST_REACH_RAD = math.radians(0.5), math.radians(4.0)
_SAME_RATE_RAD_PER_S = 0.004
_SAME_GROWTH_PER_S = 0.008
_SIDELIGHTS_SPREAD_PER_S = 0.02  # before her growth is known: contact in 50 s
_TWIN_REACH, _TWIN_RATE_RAD_PER_S = 2.2, 0.0007
_TWIN_LOG_FLUX, _LEAST_TWIN_LOG_FLUX = 0.8, 0.0
_LEAST_SPREAD_PX = 8
_LATELY_S = 3.0
_LEAST_GROWING_SHARE = 0.25  # of a vessel's light, since one lamp may be coming into its sector
_BLINKS_FOR_S = 7.0  # longer than an occulting mark stays lit


class Group(NamedTuple):
    key: int
    box: Floats
    colours: int
    brightness: float
    measured: bool
    velocity: Floats
    growth_per_s: float


def _labels(linked: Mask) -> Ints:
    """The same number for all that are linked, however indirectly."""
    labels = np.arange(len(linked))
    while ((lowest := np.where(linked, labels, len(labels)).min(axis=1)) < labels).any():
        labels = lowest
    return labels


def _shown(points: Points, rows: Ints) -> Ints:
    """Those of a vessel's lights that have not gone out while the others stayed."""
    seen_s = points.seen_s[rows]
    shown: Ints = rows[seen_s > seen_s.max() - _LATELY_S]
    return shown


def _colours(points: Points, rows: Ints, focal_px: float, time_s: float) -> LightColour:
    if not points.patches[rows].any():
        return LightColour.UNKNOWN
    hues = points.hues(rows)
    if points.period_s[rows].all():  # a mark has one lamp
        return colour.mark_colour(hues)
    lamps = rows[[hues.redness.argmax(), hues.greenness.argmax()]]
    red_blinks, green_blinks = time_s - points.went_out_s[lamps, [0, 1]] < _BLINKS_FOR_S
    if red_blinks and hues.greenness.max() > colour.LEAST_PAIRED:
        hues.redness[:] = 0
    if green_blinks and hues.redness.max() > colour.LEAST_PAIRED:
        hues.greenness[:] = 0
    # One vessel's sidelights part only as she nears, and two vessels' cross.
    apart_px, parting = (math.dist(*each[lamps]) for each in (points.places, points.velocities))
    spreading_per_s = _SIDELIGHTS_SPREAD_PER_S + max(points.growth_per_s[rows].max(), 0)
    in_company = parting < 2 * _TWIN_RATE_RAD_PER_S * focal_px + spreading_per_s * apart_px
    return colour.vessel_colours(hues, as_complex(points.places[rows]), in_company)


def _growth_per_s(points: Points, rows: Ints) -> float:
    """Its fastest light's, since burning out and running together both make growth seem less."""
    weights = np.exp(np.minimum(points.log_flux[rows], growth.BURNT_OUT_LOG_FLUX))
    growths = points.growth_per_s[rows]
    for sure, extreme in ((points.approached[rows] & (growths > 0), np.max), (growths < 0, np.min)):
        if weights[sure].sum() > _LEAST_GROWING_SHARE * weights.sum():
            return float(extreme(growths[sure]))
    return 0.0


def _note_spread(points: Points, rows: Ints, time_s: float) -> None:
    """Of its other lights from its oldest.

    Only one over another counts. Those side by side also part as she turns, or are two vessels'.
    """
    first, others = rows[0], rows[1:]
    strangers = others[points.partner[others] != points.ids[first]]
    points.history[strangers, growth.SPREAD] = math.nan
    points.partner[others] = points.ids[first]
    apart_px = as_complex(points.places[others] - points.places[first])
    seen = (points.seen_s[others] == time_s) & (points.seen_s[first] == time_s)
    seen &= np.abs(apart_px.imag) > np.maximum(np.abs(apart_px.real), _LEAST_SPREAD_PX)
    points.bin_sums[others[seen], growth.SPREAD] += 2 * np.log(np.abs(apart_px[seen]))
    points.bin_counts[others[seen], growth.SPREAD] += 1


def beside_another_target(points: Points) -> Ints:
    """The lights that have a colour, and would now be given a mark's or another vessel's too."""
    rows = np.flatnonzero(points.group)
    places, groups = as_complex(points.places[rows]), points.group[rows]
    near = (np.abs(places[:, None] - places) < colour.REACH_PX) & (groups[:, None] != groups)
    beside: Ints = rows[near.any(axis=1) & (points.patches[rows] > 0)]
    return beside


class _Reading(NamedTuple):
    colours: int
    growth_per_s: float


class Grouper:
    def __init__(self) -> None:
        self._keys = itertools.count(1)
        self._readings: dict[int, _Reading] = {}

    def _linked(self, points: Points, rows: Ints, focal_px: float) -> Mask:
        places, rates = as_complex(points.places[rows]), as_complex(points.velocities[rows])
        reach = _REACH_RAD * np.exp((points.log_flux[rows, None] + points.log_flux[rows]) / 4)
        reach_px = reach.clip(_LEAST_REACH_RAD, _MOST_REACH_RAD) * focal_px
        together = (points.group[rows, None] == points.group[rows]) & (points.group[rows] > 0)
        apart_px = np.abs(places[:, None] - places)
        # A vessel's lights spread as it nears, but those of two vessels cross.
        alike_px = _SAME_RATE_RAD_PER_S * focal_px + 0.1 * apart_px
        alike = np.abs(rates[:, None] - rates) < alike_px
        # A ship's two masthead lights are far apart, but are equal lamps, and keep company closely.
        unlike_flux = np.abs(points.log_flux[rows, None] - points.log_flux[rows])
        twins = (unlike_flux < _TWIN_LOG_FLUX) & (apart_px < _TWIN_REACH * reach_px)
        twins &= np.abs(rates[:, None] - rates) < _TWIN_RATE_RAD_PER_S * focal_px + 0.01 * apart_px
        twins &= points.log_flux[rows] > _LEAST_TWIN_LOG_FLUX
        flashing = points.period_s[rows] > 0
        linked: Mask = np.where(together, apart_px < 1.6 * reach_px, (apart_px < reach_px) & alike)
        linked |= twins & twins.T
        linked &= flashing[:, None] == flashing
        return linked & self._close_alike(points.group[rows], np.where(linked, apart_px, np.inf))

    def _close_alike(self, keys: Ints, linked_px: Floats) -> Mask:
        """A vessel that closes is not taken into one that does not, however near they seem."""
        # A new light goes with its nearest neighbour, so that it cannot join the two either.
        to_known_px = np.where(keys > 0, linked_px, np.inf)
        keys = np.where(np.isfinite(to_known_px.min(axis=1)), keys[to_known_px.argmin(axis=1)], 0)
        readings = [self._readings.get(key) for key in keys.tolist()]
        growths = np.array([reading.growth_per_s if reading else 0 for reading in readings])
        alike: Mask = np.abs(growths[:, None] - growths) < _SAME_GROWTH_PER_S
        return alike

    def regroup(
        self, points: Points, sorted_: Sorted, focal_px: float, monochrome: bool, time_s: float
    ) -> None:
        points.group[~sorted_.listed] = 0
        listed = np.flatnonzero(sorted_.listed)
        labels = _labels(self._linked(points, listed, focal_px)) if len(listed) else listed
        self._readings = {}
        # Rows are in order of age, so when a group splits, its oldest light keeps its key.
        for label in sorted(set(labels.tolist())):
            rows = listed[labels == label]
            unclaimed = set(points.group[rows].tolist()) - {0, *self._readings}
            points.group[rows] = key = min(unclaimed) if unclaimed else next(self._keys)
            if len(rows) > 1:
                _note_spread(points, rows, time_s)
            shown = _shown(points, rows)
            colours = (
                LightColour.UNKNOWN if monochrome else _colours(points, shown, focal_px, time_s)
            )
            self._readings[key] = _Reading(
                colours=colours | LightColour.FLASHING * bool(points.period_s[shown].all()),
                growth_per_s=_growth_per_s(points, shown),
            )

    def groups(self, points: Points, time_s: float) -> Iterator[Group]:
        """Where each of those last made is now."""
        for key, reading in self._readings.items():
            if not len(rows := np.flatnonzero(points.group == key)):
                continue
            shown = _shown(points, rows)
            flux = np.exp(points.log_flux[shown])
            places, radii = points.places[shown], points.width_px[shown, None] / 2 + 1
            brightness = float(flux.sum())
            yield Group(
                key=key,
                box=np.concatenate([(places - radii).min(axis=0), (places + radii).max(axis=0)]),
                colours=reading.colours,
                brightness=brightness,
                measured=time_s in points.seen_s[shown].tolist(),
                velocity=flux @ points.velocities[shown] / brightness,
                growth_per_s=reading.growth_per_s,
            )
