"""What a camera's tracks raise, and what they must not."""

import itertools
import math

import pytest

from edge.config.camera import Camera
from edge.config.settings import Config
from edge.kinds import LIGHT
from edge.messages.commands import NotAVessel
from edge.messages.situation import Snapshot
from edge.messages.tracks import LightColour, Verdict
from tools.benchmarks.clips import watched
from tools.benchmarks.real_boxes import video_pictures


def test_a_vessel_cut_by_the_frames_edge_alarms(lookout, boat):
    watch = lookout()
    watch.watch(20, {1: boat(310, 29.8, 10, 209.8)})
    assert watch.alarms == {"steady_bearing"}


def test_a_vessel_that_comes_in_at_the_edge_does_not(lookout, boat):
    watch = lookout()
    watch.watch(20, {1: boat(400, 34, 4, 304, length_m=60)})
    assert watch.ids and not watch.alarms


def test_a_box_that_steps_is_not_a_vessel_that_closes(lookout, boat):
    watch, headland = lookout(), boat(2000, 5, length_m=120)
    watch.watch(4, {1: headland})
    headland.length_m = 170
    watch.watch(10, {1: headland})
    assert not watch.alarms


@pytest.mark.parametrize("horizon", [True, False])
def test_far_land_does_not_grow(lookout, boat, horizon):
    watch, tower = lookout(horizon=horizon), boat(5000, 5, length_m=100)
    tower.lift_px, raised = 0 if horizon else 25, set()
    for _ in range(12):
        tower.length_m *= 1.05
        watch.watch(1, {1: tower})
        raised |= watch.alarms
    assert not raised


@pytest.mark.parametrize(("seconds", "raised"), [(14, set()), (34, {"steady_bearing"})])
def test_it_takes_more_growth_to_overrule_ais(lookout, boat, seconds, raised):
    watch, far, near = lookout(), boat(3000, 5, length_m=100), boat(600, 5, 17, 185, length_m=20)
    (target,) = watch.watch(seconds, {1: near}, lambda t: far.ais(1, t)[:1])
    assert target.source == "fused" and watch.alarms == raised


def test_a_tap_gives_a_bearing_and_no_range(lookout, boat):
    watch, finger = lookout(horizon=True), boat(117, 4, length_m=5, tapped=True, detected=math.nan)
    (target,) = watch.watch(4, {1: finger})
    assert target.tapped and target.range_m is None and not watch.alarms
    assert target.relative_bearing_deg == pytest.approx(4, abs=0.1)


def test_a_frozen_picture_measures_nothing_and_its_danger_is_lost(lookout, boat):
    watch, threat = lookout(), {1: boat(300, 5, 10, 185)}
    watch.watch(16, threat)
    watch.frozen = True
    assert not any(target.measured for target in watch.watch(1, threat))
    assert not watch.watch(6, threat) and "lost" in watch.alarms


@pytest.mark.parametrize(("miss_deg", "raised"), [(0, {"obstacle"}), (20, set())])
def test_a_doubted_thing_alarms_only_if_we_are_about_to_hit_it(lookout, boat, miss_deg, raised):
    watch = lookout(horizon=True)
    rock = {1: boat(200, 0, 10, 180 + miss_deg, length_m=4, verdict=Verdict.DOUBTED)}
    assert not watch.watch(3, rock)
    (target,) = watch.watch(14, rock)
    assert (target.kind, target.doubted, watch.alarms) == ("obstacle", True, raised)


def test_a_vessel_that_is_wrongly_doubted_still_alarms_30_s_ahead(lookout, boat):
    watch = lookout()
    watch.watch(20, {1: boat(260, 5, 10, 185, verdict=Verdict.DOUBTED)})
    assert watch.alarms == {"obstacle"}


def test_the_crew_can_say_that_it_is_no_vessel(lookout, boat):
    watch, tower = lookout(), {1: boat(900, 5)}
    watch.bridge.tell(NotAVessel(watch.watch(1, tower)[0].id))
    assert watch.watch(1, tower)[0].doubted and not watch.watch(10, tower)


@pytest.mark.parametrize(
    ("course_deg", "lights", "growth_per_s", "raised"),
    [
        (185, LightColour.WHITE, 1 / 80, {"steady_bearing"}),
        (185, LightColour.RED | LightColour.GREEN, 0, {"steady_bearing"}),
        (185, LightColour.WHITE, 0, set()),
        (220, LightColour.RED, 1 / 80, set()),
        (185, LightColour.WHITE | LightColour.FLASHING, 1 / 80, set()),
    ],
)
def test_lights_warn_with_no_range(lookout, boat, course_deg, lights, growth_per_s, raised):
    watch, shown = lookout(horizon=True), {"lights": lights, "growth_per_s": growth_per_s}
    (target,) = watch.watch(9, {1: boat(500, 5, 12, course_deg, 1.5, kinds=LIGHT, **shown)})
    assert target.range_m is None and watch.alarms == raised


@pytest.mark.data
def test_a_real_boat_that_comes_at_us_alarms_with_no_instruments(options):
    pictures = video_pictures(options.data / "clips/approach.mp4")
    frames = itertools.takewhile(lambda each: each[0] < 7.5, pictures)
    said = watched(frames, Config(cameras=[Camera()]), alarms=True)
    alarms = (a for each in said if isinstance(each, Snapshot) for a in each.status.alarms)
    assert "closing" in {alarm.kind for alarm in alarms}


def test_a_box_that_dips_and_recovers_has_not_grown(lookout, boat):
    watch, ship = lookout(), boat(3000, 5, length_m=60)
    watch.watch(8, {1: ship})
    for length_m in (38, 38, 41, 44, 48, 52, 56, 60, 60, 60):
        ship.length_m = length_m
        watch.watch(0.75, {1: ship})
        assert not watch.alarms


@pytest.mark.parametrize(("jitter", "raised"), [(0, {"steady_bearing"}), (0.2, set())])
def test_growth_must_stand_clear_of_a_boxs_own_jitter(lookout, boat, jitter, raised):
    watch, ship, alarms = lookout(), boat(3000, 5), set()
    for step in range(32):
        ship.length_m = 60 * math.exp(0.006 * step + jitter * math.sin(0.8 * step))
        watch.watch(0.25, {1: ship})
        alarms |= watch.alarms
    assert alarms == raised


@pytest.mark.parametrize(("knots", "raised"), [(20, {"cpa"}), (0, set())])
def test_a_small_boat_first_seen_close_by_alarms_before_her_growth_is_proven(
    lookout, boat, knots, raised
):
    watch = lookout(horizon=True)
    watch.watch(5.5, {1: boat(360, 5, knots, 185, length_m=4)})
    assert watch.alarms == raised


@pytest.mark.parametrize(
    ("silent_s", "course_deg", "raised"),
    [(16, 185, set()), (0, 140, set()), (16, 140, {"steady_bearing"})],
)
def test_sidelights_on_an_ais_ship_alarm_only_if_she_may_have_turned(
    lookout, boat, silent_s, course_deg, raised
):
    watch, ship = lookout(), boat(2500, 5, 3, course_deg, 1.5, kinds=LIGHT, lights=LightColour.RED)
    watch.watch(4, {1: ship}, lambda t: ship.ais(1, t))
    watch.watch(silent_s + 1, {1: ship})
    ship.columns["lights"] = LightColour.RED | LightColour.GREEN
    (target,) = watch.watch(9, {1: ship})
    assert target.source == "fused" and watch.alarms == raised


def test_a_flat_box_that_gains_two_rows_of_pixels_has_not_grown(lookout, boat):
    watch, ferry = lookout(), boat(3000, 5)
    for step in range(32):
        ferry.length_m = 30 * math.exp(0.012 * step)
        watch.watch(0.25, {1: ferry})
        assert not watch.alarms
