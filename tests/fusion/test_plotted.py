"""AIS, radar and man-overboard alerts."""

import numpy as np
import pytest

from edge.fusion.ais_table import MOST_STATIONS
from edge.messages.instruments import Readings
from edge.messages.records import ManOverboard, Position
from tools.benchmarks.bridge import Bridge


def test_one_impossible_report_moves_nothing(lookout, boat):
    watch, ship = lookout(()), boat(600, 0, 10, 180)
    (before,) = watch.watch(2, {}, lambda t: ship.ais(1, t))
    watch.watch(1, {}, lambda t: boat(500_000, 40, 8, 40).ais(1, t))
    (after,) = watch.watch(10, {})
    assert after.id == before.id and after.danger == "alarm" and after.range_m < 600


def test_two_ships_with_one_mmsi_are_two_targets(lookout, boat):
    watch, twins = lookout(()), (boat(900, 0, 10, 180), boat(30_000, 120, 12, 90))
    targets = watch.watch(6, {}, lambda t: twins[int(t) % 2].ais(1, t))
    assert [t.danger for t in targets] == ["alarm", "clear"] and len(watch.ids) == 2


def test_an_older_report_does_not_replace_a_newer(lookout, boat):
    watch, ship = lookout(()), boat(900, 0, 10, 90)
    watch.watch(2, {}, lambda t: ship.ais(1, t))
    watch.bridge.tell(Readings(0, -60, list(ship.ais(1, -60, cog=270.0))))
    assert watch.watch(1, {})[0].course_deg == 90


@pytest.mark.parametrize("sensor", ["ais", "radar"])
def test_with_no_course_one_is_worked_out_from_positions(lookout, boat, sensor):
    watch, ship, silent = lookout(()), boat(900, 0, 10, 180), {"sog": None, "cog": None}

    def heard(time_s):
        return (
            ship.ais(1, time_s, **silent) if sensor == "ais" else [ship.echo(1, time_s, **silent)]
        )

    assert watch.watch(3, {}, heard)[0].danger == "unknown"
    (target,) = watch.watch(13, {}, heard)
    assert target.speed_kn == pytest.approx(10, abs=0.2) and "cpa" in watch.alarms


def test_a_radar_target_ends_when_it_is_lost_silent_or_its_number_is_used_again(lookout, boat):
    watch, near, far = lookout(()), boat(800, 40), boat(5000, 200)
    (first,) = watch.watch(2, {}, lambda t: [near.echo(1, t)])
    assert (first.source, first.label) == ("radar", f"Radar target {first.id}")
    assert watch.watch(2, {}, lambda t: [far.echo(1, t)])[0].id != first.id
    assert not watch.watch(1, {}, lambda t: [far.echo(1, t, status="lost")])
    assert watch.watch(1, {}, lambda t: [far.echo(2, t)]) and not watch.watch(16, {})


def test_a_relative_echo_is_turned_by_our_heading(lookout, boat):
    watch = lookout((), compass_deg=100)
    (target,) = watch.watch(1, {}, lambda t: [boat(800, 40).echo(1, t, reference="relative")])
    assert (target.relative_bearing_deg, target.true_bearing_deg) == (40, 140)


def test_a_beacon_is_never_clear_and_a_flood_does_not_drop_it(lookout, boat):
    watch, beacon = lookout(()), boat(90_000, 120)
    watch.watch(1, {}, lambda t: beacon.ais(972000001, t, station="beacon", status=14)[:1])
    (moored, _) = boat(3000, 10).ais(1, 0)
    fields = {name: getattr(moored, name) for name in moored.__struct_fields__}
    flood = [type(moored)(**fields | {"mmsi": n + 1}) for n in range(MOST_STATIONS + 10)]
    first, *_ = watch.watch(0.25, {}, lambda t: flood)
    assert (first.beacon, first.danger) == ("distress", "alarm")


def test_a_man_overboard_stands_until_he_is_cancelled(lookout):
    watch = lookout(())
    watch.watch(1, {})
    watch.watch(1, {}, lambda t: [ManOverboard(status="active", emitter=3)])
    watch.time_s += 7200
    (man,) = watch.watch(1, {})
    assert (man.label, man.lat, man.beacon) == ("Man overboard", 54, "distress")
    assert not watch.watch(1, {}, lambda t: [ManOverboard(status="cancelled", emitter=3)])


def test_a_cameras_error_lies_along_the_bearing(lookout, boat):
    launch = boat(200, 20, 8, 270)
    (target,) = lookout(horizon=True).watch(8, {1: launch})
    place = launch.place_m(8)
    assert complex(*target.position_m) == pytest.approx(place, abs=6)
    assert target.velocity_mps == pytest.approx((0, -4.1), abs=0.8) and target.measured_time_s == 8
    north, both, east = target.position_covariance_m2
    variances, axes = np.linalg.eigh([[north, both], [both, east]])
    assert variances[1] > 3 * variances[0]
    assert abs(axes[:, 1] @ (place.real, place.imag)) == pytest.approx(abs(place), rel=0.01)


def test_a_report_that_is_sent_again_and_again_does_not_hold_a_ship_still(lookout, boat):
    watch, ship = lookout(()), boat(2100, 0, 10, 180)
    (target,) = watch.watch(20, {}, lambda t: ship.ais(1, 0))
    assert target.range_m == pytest.approx(abs(ship.place_m(20)), abs=5) and target.age_s > 19


def test_an_echo_from_the_bow_with_no_heading_is_said_to_have_no_cpa(boat):
    bridge, ship = Bridge(), boat(900, 0, 10, 180)
    for second in range(25):
        here = Position(lat=54, lon=10, sog=0, cog=0)
        shot = bridge.at(second, here, ship.echo(1, second, reference="relative"))
    (alarm,) = shot.status.alarms
    assert (alarm.kind, alarm.target_id) == ("cpa_unavailable", shot.targets[0].id)
