"""Telling an approach from everything else that brightens a light."""

import numpy as np
import pytest

from edge.lights import growth

TIMES_S = growth.BIN_S * (np.arange(growth.BINS) + 0.5 - growth.BINS)  # now is 0


def histories(*log_fluxes, noise=0.05, wide=None):
    history = np.full((len(log_fluxes), growth.MEASURES, growth.BINS), np.nan, np.float32)
    twinkle = np.random.default_rng(0).normal(0, noise, (len(log_fluxes), growth.BINS))
    history[:, growth.CORE] = np.array(log_fluxes) + twinkle
    history[:, growth.WIDE] = history[:, growth.CORE] if wide is None else wide + twinkle
    return history


def rates(history, witnesses=None, white=False):
    none = np.zeros(len(history), bool)
    return growth.growth_per_s(history, none | np.array(witnesses or False), none | white)


def approach(contact_s):
    return -2 * np.log(np.abs(1 - TIMES_S / contact_s))


@pytest.mark.parametrize("contact_s", [20, 45, 90, -150])
def test_an_approach_gives_its_time_to_contact_through_swell(contact_s):
    swell = 0.15 * np.sin(2 * np.pi * TIMES_S / 7)
    history = histories(approach(contact_s) + swell)
    history[..., ::4] = np.nan
    assert rates(history) == pytest.approx(1 / contact_s, rel=0.3)


@pytest.mark.parametrize("step", [0.7, 2.0])
@pytest.mark.parametrize("takes_s", [0.1, 5])
def test_a_light_that_steps_up_is_not_closing_whenever_it_did_so(step, takes_s):
    lights = [step * ((TIMES_S - at_s) / takes_s).clip(0, 1) for at_s in TIMES_S]
    assert not rates(histories(*lights)).any()


def test_two_lights_that_run_together_are_not_closing():
    assert rates(histories(approach(60)))[0] > 0
    assert not rates(histories(approach(60), wide=0)).any()
    doubling = [np.log(1 + ((TIMES_S - at_s) / 35).clip(0, 1)) for at_s in TIMES_S]
    assert not rates(histories(*doubling, noise=0.02), white=True).any()


def test_a_change_of_gain_is_no_approach_and_hides_none():
    gain = 0.03 * TIMES_S
    witnesses = [False] + [True] * 5
    assert not rates(histories(*[gain] * 6), witnesses).any()
    dimmed = histories(approach(50) - gain, *[-gain] * 5)
    assert rates(dimmed, witnesses) == pytest.approx([1 / 50] + [0] * 5, rel=0.3)


@pytest.mark.parametrize(("log_flux", "closes"), [(3.0, True), (-1.0, False)])
def test_spreading_alone_counts_for_burnt_out_lights_and_not_for_a_star(log_flux, closes):
    history = histories(log_flux + 0 * TIMES_S)
    history[:, growth.SPREAD] = approach(50)
    assert rates(history) == pytest.approx(closes / 50, rel=0.2)
