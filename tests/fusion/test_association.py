import math

import pytest

from edge.kinds import LIGHT
from edge.messages.instruments import Readings
from edge.messages.targets import SensorId
from edge.storage.state import StateKeeper
from tools.benchmarks.fvessel import river_pairing


def test_a_vessel_heard_first_keeps_its_id_when_it_is_seen(lookout, boat):
    watch, ferry = lookout(), boat(900, 5, 8, 90, length_m=40)
    (heard,) = watch.watch(2, {}, lambda t: ferry.ais(1, t))
    assert heard.source == "ais" and heard.expected_px
    (fused,) = watch.watch(5, {1: ferry}, lambda t: ferry.ais(1, t))
    assert watch.ids == {heard.id} and (fused.source, fused.label) == ("fused", "SHIP 1")
    assert fused.sensors == (SensorId("ais"), SensorId("camera", "c0"))
    assert fused.box and not fused.expected_px
    assert watch.watch(4, {})[0].source == "ais" and watch.ids == {heard.id}


def test_a_vessel_seen_first_keeps_its_id_when_it_is_heard(lookout, boat):
    watch, ferry = lookout(), boat(900, 5, 8, 90, length_m=40)
    (seen,) = watch.watch(6, {1: ferry})
    (fused,) = watch.watch(3, {1: ferry}, lambda t: ferry.ais(1, t))
    assert watch.ids == {seen.id} and fused.mmsi == 1


def test_two_targets_that_prove_to_be_one_say_so(lookout, boat):
    watch, ferry = lookout(), boat(900, 5, 0, 90, length_m=40)
    decoy = boat(900, 5.2, 0, 90, length_m=40)
    assert len(watch.watch(5, {1: ferry, 2: decoy}, lambda t: ferry.ais(1, t))) == 3
    (fused,) = watch.watch(5, {1: ferry}, lambda t: ferry.ais(1, t))
    assert fused.source == "fused" and fused.former_ids and fused.id < min(fused.former_ids)


def test_of_two_alike_on_one_bearing_neither_is_named(lookout, boat):
    watch, near, far = lookout(), boat(1000, 5, length_m=40), boat(1100, 5, length_m=44)
    targets = watch.watch(6, {1: near}, lambda t: (*near.ais(1, t), *far.ais(2, t)))
    assert sorted(target.source for target in targets) == ["ais", "ais", "camera"]


def test_a_small_boat_does_not_take_the_name_of_a_ship_beyond_it(lookout, boat):
    watch, ferry = lookout(), boat(7000, 5, length_m=30)
    watch.watch(6, {1: boat(250, 5)}, lambda t: ferry.ais(1, t))
    assert {t.source for shot in watch.shots for t in shot.targets} == {"camera", "ais"}


@pytest.mark.parametrize("length_m", [10, 90])
def test_a_vessel_is_one_target_from_camera_to_camera(lookout, boat, length_m):
    watch = lookout((0, 90), (1.8, -1.8), view_deg=100)
    (last,) = watch.watch(18, {1: boat(300, 27, 22, 135, length_m)})
    assert watch.ids == {last.id} and last.camera_id == "c1"
    assert max(len(shot.targets[0].views) for shot in watch.shots) == 2


def test_a_lost_track_is_known_again_but_not_in_a_vessel_of_another_size(lookout, boat):
    watch, launch = lookout(), boat(400, -10, 6, 90)
    (first,) = watch.watch(5, {1: launch})
    assert not watch.watch(4, {})
    assert watch.watch(3, {2: launch})[0].id == first.id
    launch.length_m = 45
    assert watch.watch(5, {3: launch})[0].id != first.id


def test_a_vessel_keeps_its_id_through_dusk(lookout, boat):
    watch = lookout()
    hull, lamp = boat(600, 3, 5, 90), boat(600, 3, 5, 90, length_m=1.5, kinds=LIGHT, lights=4)
    (by_day,) = watch.watch(4, {1: hull})
    (at_dusk,) = watch.watch(4, {1: hull, 2: lamp})
    assert watch.ids == {by_day.id} and (at_dusk.kind, at_dusk.lights) == ("vessel", "green")
    (by_night,) = watch.watch(4, {2: lamp})
    assert watch.ids == {by_day.id} and by_night.label == f"Light {by_day.id}"


def test_two_cameras_on_one_sector_give_one_target_and_outlive_each_other(lookout, boat):
    watch, launch = lookout((0, 0), (0.5, -1)), {1: boat(500, 8, 6, 270)}
    (both,) = watch.watch(3, launch)
    assert watch.ids == {both.id} and len(both.sensors) == 2
    watch.dead = {0}
    (left,) = watch.watch(4, launch)
    assert (left.id, left.camera_id, left.measured) == (both.id, "c1", True)


def test_each_cameras_yaw_error_is_learned_apart_from_the_compasses(lookout, boat):
    watch = lookout((0, 180), (1.5, -1.5), compass_deg=2)
    bearings = -20, 0, 20, 160, 180, 200
    ships = {n + 1: boat(1500, bearing, length_m=60) for n, bearing in enumerate(bearings)}
    targets = watch.watch(5, ships, lambda t: [r for n, s in ships.items() for r in s.ais(n, t)])
    alignment = watch.bridge.stages.stages[0].alignment
    assert math.degrees(alignment.compass_error_rad) == pytest.approx(2, abs=0.3)
    assert sorted(
        t.relative_bearing_deg % 360 for t in targets if abs(t.relative_bearing_deg) > 5
    ) == (pytest.approx([20, 160, 180, 200, 340], abs=0.4))


@pytest.mark.parametrize(("yaw_deg", "recalled_deg"), [(0, 2), (2, 0)])
def test_learned_errors_outlive_a_restart_unless_a_yaw_is_changed(
    lookout, boat, tmp_path, yaw_deg, recalled_deg
):
    kept = {"also": [StateKeeper], "state_folder": tmp_path}
    watch = lookout(compass_deg=2, **kept)
    ships = {n + 1: boat(1500, bearing, length_m=60) for n, bearing in enumerate((-20, 0, 20))}
    watch.watch(4, ships, lambda t: [r for n, s in ships.items() for r in s.ais(n, t)])
    watch.bridge.stages.close()
    again = lookout((yaw_deg,), **kept)
    again.time_s = watch.time_s
    again.watch(0.5, {})
    again.bridge.stages.close()
    error_rad = again.bridge.stages.stages[1].alignment.compass_error_rad
    assert math.degrees(error_rad) == pytest.approx(recalled_deg, abs=0.3)


def test_a_near_boat_is_paired_by_her_range_and_swing_when_her_plot_is_vague(lookout, boat):
    watch, yacht = lookout(horizon=True), boat(70, -20, 4, 90, length_m=9)
    watch.bridge.tell(Readings(0, -50, list(yacht.ais(1, -50))))
    assert [target.source for target in watch.watch(8, {1: yacht})] == ["fused"]


def test_a_camera_that_is_knocked_round_is_noticed_by_ais(lookout, boat):
    watch = lookout(errors_deg=(9,))
    ships = {n: boat(1200, 14 * n - 28, length_m=4 * 3**n) for n in (1, 2, 3)}
    watch.watch(12, ships, lambda t: [r for n, s in ships.items() for r in s.ais(n, t)])
    assert watch.shots[-1].status.cameras[0].knocked_deg == pytest.approx(9, abs=0.5)


def test_radar_lends_its_range_and_the_camera_says_what_it_is(lookout, boat):
    watch, yacht = lookout(), boat(700, 10, 6, 250, kinds=6)
    (seen,) = watch.watch(3, {1: yacht})
    (fused,) = watch.watch(7, {1: yacht}, lambda t: [yacht.echo(7, t)])
    assert seen.range_m is None and (fused.id, fused.label) == (seen.id, f"Sailboat {seen.id}")
    assert fused.range_source == "radar" and fused.cpa_m is not None
    assert fused.range_m == pytest.approx(abs(yacht.place_m(10)), abs=5)


def test_radar_and_ais_of_one_ship_astern_are_one_target(lookout, boat):
    watch, ship = lookout(), boat(4000, 170, 14, 10, length_m=100)
    (fused,) = watch.watch(4, {}, lambda t: [*ship.ais(1, t), ship.echo(7, t)])
    assert watch.ids == {fused.id} and {s.kind for s in fused.sensors} == {"ais", "radar"}


@pytest.mark.data
def test_on_a_real_river_vessels_get_their_own_names(options):
    ((_, figures),) = river_pairing(options)
    assert figures["right"] >= 0.95 and figures["wrong"] == 0
