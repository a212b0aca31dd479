"""How well two sensor tracks agree, as log-odds that they are one vessel and not two by chance."""

import math
from typing import NamedTuple

import numpy as np

from edge.fusion.sensor_tracks import Estimates, SensorTrack
from edge.geometry.arrays import Floats, Mask

# What one camera sees where another looks, the other is likely to see too. A camera is all but
# sure to see a near echo, and less so a far one. But much that a camera sees has no AIS.
_CAMERA_PRIOR, _NEAR_ECHO_PRIOR, _FAR_ECHO_PRIOR, _NEAR_ECHO_M = 1.5, 3.5, 1.0, 120.0
# How widely unrelated targets differ, in each thing that is compared.
CHANCE_BEARING_RAD = math.radians(12)
_CHANCE_LOG_SIZE, _CHANCE_INVERSE_RANGE, _CHANCE_RATE = 1.0, 0.002, 0.012
# No one agreement counts for more than the first, nor one disagreement for more than the second.
_BEST, _WORST = 2.0, 8.0
# One bad stretch of boxes can spoil the rate or range of a young or partial track, so those have no
# veto. Nor has the range rate ever, which a turning vessel spoils.
_WORST_YOUNG = 1.0
_BEST_RANGE_RATE, _WORST_RANGE_RATE = 0.5, 1.0

# A box against a hull's outline, or against another camera's box, as a logarithm. A box more often
# leaves part of a vessel out than takes in what is not, so being too narrow counts for less.
_SIZE_SIGMA, _NARROW_DISCOUNT = 0.17, 0.7
_WORST_EXCUSED = 0.4
_SMALLEST_M, _LONGEST_M, _LENGTH_MARGIN = 2.0, 400.0, 1.3
# River barges of over 100 m carry class B. So being long for the class counts against a pair only
# as the camera's own range grows rougher than this share of it.
_LONG_FOR_CLASS, _ROUGH_RANGE_SHARE = 4.0, 0.6
# The middles of two tracks differ by these shares of the width: where both know it, where only one
# does, and more if that one sees only a part.
_SIZED_SHARE, _UNSIZED_SHARE, _PARTIAL_SHARE = 0.08, 0.3, 0.33
# A camera ranges whatever part of the hull is nearest, and sees its middle slide as it turns.
# Where the hull's size is not known, an antenna or an echo may be anywhere along it.
_CAMERA_SHARE, _UNSIZED_MOTION_SHARE, _RADAR_SHARE = 0.1, 0.25, 0.02
# Looks choose well between rivals, and are too unsure to bar a pair.
_USUAL_COSINE, _APPEARANCE_WEIGHT, _WORST_APPEARANCE = 0.7, 4.0, 1.5
_LEAST_RATE_SIGMA = 4e-4
_UNRANGED_NEAREST_M = 300.0  # for the parallax between two cameras that have no range


class Side(NamedTuple):
    """One track of each pair."""

    estimates: Estimates
    camera: Mask
    partial: Mask
    young: Mask


class AssociationScores(NamedTuple):
    """A row for each pair."""

    residual_rad: Floats  # the first's bearing, less the second's as seen from the same place
    sigma_rad: Floats  # of that, but for the errors of compass and mountings
    but_for_bearing: Floats


def odds(error: Floats, sigma: Floats, chance_sigma: Floats | float) -> Floats:
    """Of an error. What is unknown counts for nothing."""
    sharpness = np.minimum(np.maximum(np.log(chance_sigma / sigma), 0), _BEST)
    result = sharpness - np.minimum((error / sigma) ** 2 / 2, _WORST)
    return np.where(np.isnan(result), 0, result)


def prior_odds(first: SensorTrack, second: SensorTrack, range_m: float) -> float:
    """Before anything is compared. `range_m` is the second's."""
    if first.lost or second.lost or second.sensor.kind == "ais":
        return 0.0
    if second.sensor.kind == "camera":
        return _CAMERA_PRIOR
    farther = math.log(max(range_m / _NEAR_ECHO_M, 1))
    return max(_NEAR_ECHO_PRIOR - farther, _FAR_ECHO_PRIOR)


def appearance_odds(first: SensorTrack, second: SensorTrack) -> float:
    if first.embedding is None or second.embedding is None:
        return 0.0
    cosine = float(first.embedding @ second.embedding)
    return max(_APPEARANCE_WEIGHT * (cosine - _USUAL_COSINE), -_WORST_APPEARANCE)


def bearing_difference_rad(
    true: Floats, relative: Floats, other_true: Floats, other_relative: Floats
) -> Floats:
    """By true bearings where both have one, since those do not depend on the moment's heading."""
    difference = true - other_true
    difference = np.where(np.isnan(difference), relative - other_relative, difference)
    wrapped: Floats = (difference + math.pi) % math.tau - math.pi
    return wrapped


def _size_odds(log_ratio: Floats, first: Side, second: Side) -> Floats:
    """A partial view may look smaller than the vessel is, and never larger."""
    excused = np.where(log_ratio < 0, first.partial, second.partial)
    error = np.where((log_ratio < 0) & ~second.camera, _NARROW_DISCOUNT * log_ratio, log_ratio)
    sigma = np.sqrt(_SIZE_SIGMA**2 + first.estimates.size_sigma**2 + second.estimates.size_sigma**2)
    scores = odds(error, sigma, _CHANCE_LOG_SIZE)
    return np.where(excused, np.maximum(scores, -_WORST_EXCUSED), scores)


def _plausibility(first: Side, second: Side, range_m: Floats) -> Floats:
    """Of the width that the second's range gives the first, where the second knows none itself."""
    ours, theirs = first.estimates, second.estimates
    width_m = np.where(
        second.camera | ~np.isnan(theirs.width_rad), np.nan, ours.width_rad * range_m
    )
    least_m = width_m / (1 + 2 * theirs.range_sigma_m / range_m)
    longest_m = np.fmin(_LENGTH_MARGIN * theirs.length_m, _LONGEST_M)
    impossible = (least_m > longest_m) | ((width_m < _SMALLEST_M) & ~first.partial)
    unusual = (least_m > theirs.usual_longest_m) & np.isnan(theirs.length_m)
    roughness = np.fmin(ours.inverse_range_sigma * range_m / _ROUGH_RANGE_SHARE - 1, 1)
    scores: Floats = -_WORST * impossible - _LONG_FOR_CLASS * unusual * np.maximum(roughness, 0)
    return scores


def association_scores(first: Side, second: Side) -> AssociationScores:
    """The first is a camera's track, or else a radar's."""
    ours, theirs = first.estimates, second.estimates
    # The second's place, as a multiple of itself, when it is looked at from the first's sensor.
    apart_m = theirs.origin_m - ours.origin_m
    shift = apart_m * np.exp(-1j * theirs.true_bearing_rad) * (1 / np.maximum(theirs.range_m, 1))
    unshifted = np.isnan(shift)
    moved = np.where(unshifted, 1, 1 + shift)
    farther = np.maximum(np.abs(moved), 0.01)

    total = _size_odds(np.log(ours.width_rad * farther / theirs.width_rad), first, second)
    total += _size_odds(np.log(ours.height_rad * farther / theirs.height_rad), first, second)
    total += _plausibility(first, second, np.maximum(theirs.range_m * farther, 1))

    unsettled = first.young | second.young | first.partial | second.partial
    least = np.where(unsettled, -_WORST_YOUNG, -_WORST)
    unsized = np.isnan(theirs.width_rad) & ~second.camera
    share = np.where(unsized, _UNSIZED_MOTION_SHARE, _CAMERA_SHARE)
    share = np.where(first.camera, share, _RADAR_SHARE)

    def compared(name: str, least_sigma: float, chance_sigma: float) -> Floats:
        value, other = getattr(ours, name), getattr(theirs, name) / farther
        variance = getattr(ours, f"{name}_sigma") ** 2 + getattr(theirs, f"{name}_sigma") ** 2
        sigma = np.sqrt(variance + (share * other) ** 2 + least_sigma**2)
        # Few targets are near or swing fast, so to agree in that is seldom chance.
        chance = np.hypot(chance_sigma, np.minimum(np.abs(value), np.abs(other)))
        return np.maximum(odds(value - other, sigma, chance), least)

    total += compared("inverse_range", 0, _CHANCE_INVERSE_RANGE)
    total += compared("bearing_rate", _LEAST_RATE_SIGMA, _CHANCE_RATE)
    by_range_rate = compared("range_rate", _LEAST_RATE_SIGMA, _CHANCE_RATE)
    total += np.clip(by_range_rate, -_WORST_RANGE_RATE, _BEST_RANGE_RATE)

    residual = bearing_difference_rad(
        ours.true_bearing_rad,
        ours.relative_bearing_rad,
        theirs.true_bearing_rad + np.angle(moved),
        theirs.relative_bearing_rad,
    )
    # A partial view's middle may lie anywhere that leaves it within the other, or touching it.
    ours_rad, theirs_rad = ours.width_rad, theirs.width_rad / farther
    slack = first.partial * np.fmax(theirs_rad - ours_rad, 0)
    slack += second.partial * np.fmax(ours_rad - theirs_rad, 0)
    slack = np.where(first.partial & second.partial, np.fmax(ours_rad + theirs_rad, 0), slack) / 2
    residual -= np.clip(residual, -slack, slack)
    unsized_share = _UNSIZED_SHARE + _PARTIAL_SHARE * (first.partial | second.partial)
    off_middle = np.fmax(np.fmax(ours_rad, theirs_rad), 0)
    off_middle *= np.where(np.isnan(ours_rad + theirs_rad), unsized_share, _SIZED_SHARE)
    parallax = unshifted * np.abs(apart_m) / _UNRANGED_NEAREST_M
    variance = ours.bearing_sigma_rad**2 + theirs.bearing_sigma_rad**2 + off_middle**2 + parallax**2
    return AssociationScores(
        residual_rad=residual, sigma_rad=np.sqrt(variance), but_for_bearing=total
    )
