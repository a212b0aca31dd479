"""The filter alone, on many targets at once, with errors of the kind that it assumes."""

import math

import numpy as np
import pytest

from edge.fusion import polar_filter
from edge.fusion.measurements import Measurements
from edge.fusion.polar_filter import BEARING, BEARING_RATE, INVERSE_RANGE, MOTION, RANGE_RATE

COUNT, STEP_S = 300, 0.2


def measured(places_m, errors, ranged=True):
    range_m = np.abs(places_m)
    sizes = np.outer(1 / range_m, (10, 4))
    shares = np.hypot(0.7 / 1660 / sizes, 0.04)
    edge_sigma, range_sigma = sizes[:, 0] * shares[:, 0], np.full(len(sizes), 2e-4)
    return Measurements(
        bearing=np.angle(places_m) + errors[0] * np.hypot(edge_sigma, math.radians(0.12)),
        sound_side=0 * edge_sigma,
        edge_sigma=edge_sigma,
        sizes=sizes * np.exp(errors[2:].T * shares),
        size_sigmas=shares,
        jitter=shares,
        inverse_range=1 / range_m + errors[1] * np.hypot(range_sigma, 0.04 / range_m),
        inverse_range_sigma=range_sigma if ranged else range_sigma * np.inf,
    )


def truth(places_m, velocities_mps):
    rates = velocities_mps / places_m
    return np.column_stack([rates.imag, rates.real, 1 / np.abs(places_m)])


def follow(seconds, ranged=True, noise=1.0, own_turn_mps=0j):
    rng, fading = np.random.default_rng(0), math.exp(-STEP_S / 2.5)
    places_m = rng.uniform(350, 700, COUNT) * np.exp(1j * rng.uniform(-3.2, 3.2, COUNT))
    velocities_mps = rng.normal(0, 3, (COUNT, 2)) @ (1, 1j)
    lasting, filters = rng.normal(size=(4, COUNT)), None
    for step in range(round(seconds / STEP_S)):
        lasting = fading * lasting + rng.normal(0, math.sqrt(1 - fading**2), (4, COUNT))
        seen = measured(places_m, noise * (lasting + rng.normal(0, 0.7, (4, COUNT))), ranged)
        filters = filters or polar_filter.born(seen, 0.0)
        polar_filter.correct(filters, seen, 0.0)
        change_mps = own_turn_mps / 5 * (step * STEP_S >= seconds - 1 - 1e-6)
        places_m = places_m + velocities_mps * STEP_S
        wander_mps = rng.normal(0, noise * 0.1 * STEP_S**0.5, (COUNT, 2)) @ (1, 1j)
        velocities_mps = velocities_mps + wander_mps - change_mps
        polar_filter.predict(filters, STEP_S, change_mps)
    return filters, places_m, truth(places_m, velocities_mps)


@pytest.mark.parametrize("ranged", [True, False])
@pytest.mark.parametrize("seconds", [4, 25])
def test_its_stated_uncertainty_matches_its_errors(seconds, ranged):
    (states, covariances), _, true = follow(seconds, ranged)
    count = 3 if ranged else 2
    errors = (states[:, MOTION] - true)[:, :count]
    spread = covariances[:, MOTION, MOTION][:, :count, :count]
    normalised = (errors[:, None] @ np.linalg.solve(spread, errors[..., None])).ravel() / count
    # It is a little cautious, since these targets never turn and so never change their outline.
    assert 0.55 < normalised.mean() < 1.2
    assert (np.abs(errors) < 1.96 * np.sqrt(np.einsum("nii->ni", spread))).mean() > 0.93


def test_rates_need_no_range_and_bearings_wrap():
    (states, covariances), places_m, true = follow(25, ranged=False, noise=0)
    assert states[:, BEARING_RATE] == pytest.approx(true[:, 0], abs=5e-4)
    assert np.percentile(np.abs(states[:, RANGE_RATE] - true[:, 1]), 95) < 2e-3
    assert np.abs(np.angle(np.exp(1j * states[:, BEARING]) / places_m)).max() < 2e-3
    assert covariances[:, INVERSE_RANGE, INVERSE_RANGE].min() > 0.01**2


def test_our_own_turn_is_allowed_for_at_once():
    (states, _), _, true = follow(20, noise=0, own_turn_mps=4j)
    assert np.median(np.abs(states[:, BEARING_RATE] - true[:, 0])) < 0.15 * 4 / 500
