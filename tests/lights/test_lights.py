"""The light finder on simulated nights, with no instruments."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.lights import rhythm
from edge.lights.spots import brightest_in_cells
from edge.lights.watch import LightWatch
from edge.messages.frames import Frame
from edge.messages.motion import Motion
from edge.messages.picture import Picture
from edge.messages.tracks import LightColour
from edge.simulation import scenarios
from edge.simulation.lamps import RED, WHITE, Lamp, lamps_of
from edge.simulation.night import NightRenderer
from edge.simulation.night_scenery import Night, Swell
from edge.simulation.voyage import Voyage
from tools.benchmarks import night_voyages

SIZE = 640, 360


def at_night(roll_deg=6, **settings):
    camera = scenarios.masthead_camera(SIZE, field_of_view_deg=40)
    return scenarios.Traffic(Voyage(3, 60, camera, night=True, roll_deg=roll_deg, **settings))


def watched(voyage, seconds, **night):
    renderer, watch = NightRenderer(voyage, Night(**night)), LightWatch(voyage.camera)
    before = None
    for number in range(1, round(5 * seconds)):
        frame = Frame(number, number / 5, *SIZE, 0, True, daylight="night", camera_id="camera")
        picture = Picture.from_bgr(renderer.frame(frame.time_s))
        yield watch.update(picture, Motion.unmeasured(frame, before or frame))
        before = frame


def test_stars_moon_glitter_rain_hot_pixels_and_our_own_lights_are_left_out():
    voyage = at_night().voyage
    seen = list(watched(voyage, 10, moon=(voyage.heading_deg - 8, 6), rain=True))
    assert not any(len(lights.keys) for lights in seen) and seen[-1].view.lens == "open"


@pytest.mark.parametrize(
    ("course_deg", "monochrome", "shown"),
    [
        (180, False, LightColour.RED | LightColour.GREEN),
        (250, False, LightColour.RED),
        (110, False, LightColour.GREEN),
        (10, False, LightColour.WHITE),
        (180, True, LightColour.UNKNOWN),
    ],
)
def test_a_vessel_is_one_target_through_roll_and_its_lights_are_read(course_deg, monochrome, shown):
    traffic = at_night()
    traffic.add("vessel", 16, (0, 450, 0), (course_deg, 8))
    seen = list(watched(traffic.voyage, 5, swell_m=0.5, monochrome=monochrome))
    assert len({key for lights in seen[-8:] for key in lights.keys.tolist()}) == 1
    assert seen[-1].colours.tolist() == [shown]
    assert seen[-1].view.monochrome == monochrome


def test_a_lit_shore_is_a_crowded_sector_and_not_a_list_of_targets():
    *_, lights = watched(at_night(coast=True).voyage, 5)
    assert sum(lights.view.crowded) >= 4 and len(lights.keys) <= 2
    assert lights.motion.source == "flow"


def test_a_flashing_buoy_is_a_mark():
    # The moon alone shows yaw and pitch between flashes, but not roll.
    traffic = at_night(roll_deg=1)
    traffic.voyage.vessels[0] = replace(traffic.add("buoy", 2.5, (0, 900, 5)), seed=6)
    period_s, _ = lamps_of("buoy", 2.5, 6, False)[0].rhythm
    moon = traffic.voyage.heading_deg - 10, 6
    *_, lights = watched(traffic.voyage, 4.3 * period_s, swell_m=0.5, moon=moon)
    assert [colours & LightColour.FLASHING for colours in lights.colours] == [LightColour.FLASHING]


def test_a_light_that_the_swell_hides_is_seldom_taken_for_a_mark():
    times_s, taken = np.arange(0, 120, 0.1), []
    for seed in range(12):
        swell = Swell(seed, 2.5)
        shown = np.array([not swell.hides(1.2 + swell.rise_m(0, t), 900, 3) for t in times_s])
        edges = times_s[np.flatnonzero(np.diff(np.r_[0, shown[:-1], 0]))].reshape(-1, 2)
        taken += [rhythm.period_s(edges[:count], 0.1) > 0 for count in range(3, len(edges))]
    assert len(taken) > 80 and np.mean(taken) < 0.15


def test_a_collision_course_alarms_in_time_and_night_is_one_notice(tmp_path):
    trip = night_voyages.collision(14, tmp_path)
    for snapshot in trip.snapshots():
        if night_voyages.dangers(snapshot):
            break
    alarms = {alarm.kind: alarm.level for alarm in snapshot.status.alarms}
    assert snapshot.status.time_s < night_voyages.APPROACH_S - 45
    assert "steady_bearing" in alarms and alarms["dark"] == "notice"
    assert snapshot.status.coverage.state == "lights_only"
    assert [(target.kind, target.range_m) for target in snapshot.targets] == [("light", None)]


@given(st.integers(0, 63), st.integers(0, 47))
def test_no_lit_pixel_is_lost_in_the_search(x, y):
    luma = np.zeros((50, 67), np.uint8)
    luma[y, x] = 99
    assert np.argwhere(brightest_in_cells(luma)).tolist() == [[y // 4, x // 4]]


def test_lamps_have_the_intensities_and_sectors_of_the_rules():
    annex_one = {1: 0.9, 2: 4.3, 3: 12, 5: 52, 6: 94}
    for miles, candela in annex_one.items():
        assert Lamp((0, 0, 0), WHITE, miles).candela == pytest.approx(candela, rel=0.05)
    port = next(lamp for lamp in lamps_of("vessel", 15, 1, True) if lamp.colour == RED)
    assert [port.share_shown(aspect, 0) for aspect in (4, 0, -112, -116)] == [0, 1, 1, 0]
