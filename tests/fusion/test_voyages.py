"""On simulated boxes, unless a test asks for pixels."""

import math

import pytest

from edge.geometry.earth import KNOT_MPS, bearing_of
from edge.messages.situation import Snapshot
from edge.simulation import scenarios
from edge.simulation.scenarios import Traffic
from edge.simulation.talkers import Equipment
from edge.simulation.voyage import Vessel, Voyage
from tools.benchmarks.fusion import FULL_HD, askew
from tools.benchmarks.metrics import Metrics
from tools.benchmarks.simulation_runner import simulate, simulation_config

BARE = Equipment(imu=False, compass_hz=5)


def snapshots(voyage, fit=BARE, **camera):
    messages = simulate(
        voyage, fit, False, simulation_config(voyage, fit, **camera), snapshot_s=1.0
    )
    return [message for message in messages if isinstance(message, Snapshot)]


def judged(voyage, fit=BARE):
    return Metrics().add(voyage, simulate(voyage, fit, False, snapshot_s=1.0))


def kinds(shots):
    return {alarm.kind for shot in shots for alarm in shot.status.alarms}


@pytest.mark.parametrize("heel_deg", [0, 25])
def test_bearings_ranges_and_names(heel_deg):
    voyage = scenarios.close_quarters(11, 45, camera=FULL_HD, heel_deg=heel_deg)
    Traffic(voyage).add("vessel", 12, (20, 220, 15), (0, 5.5))
    figures = judged(voyage).figures()
    assert figures["bearing_p95_deg"] < 1 and figures["range_coverage"] > 0.85
    assert figures["paired_right"] > 0.9 and figures["paired_wrong"] < 0.01


@pytest.mark.parametrize("closing_kn", [5, 20])
def test_a_vessel_with_no_ais_raises_an_alarm_30_s_ahead(closing_kn):
    voyage = scenarios.collision(12, 50, length_m=10, closing_kn=closing_kn, camera=FULL_HD)
    assert judged(voyage).warning_s >= 30


def test_a_nearer_box_that_overlaps_a_target_does_not_silence_it():
    voyage = scenarios.collision(12, 50, length_m=14, closing_kn=10, camera=FULL_HD)
    threat, pose = voyage.vessels[0], voyage.pose(0)
    place = pose.position_m + 0.2 * (threat.position_m(0) - pose.position_m)
    way = bearing_of(pose.velocity_mps), math.hypot(*pose.velocity_mps) / KNOT_MPS
    voyage.vessels.append(Vessel("kayak", 4.0, 1, place, *way))
    assert judged(voyage).warning_s >= 30


def test_vessels_that_cross_and_hide_each_other_raise_only_the_true_alarm():
    voyage = scenarios.demo(1, 76)
    voyage.duration_s = 44
    said = list(simulate(voyage, BARE, False, snapshot_s=0.39))
    *_, last = (each for each in said if isinstance(each, Snapshot))
    assert not Metrics().add(voyage, said).false_alarms
    assert any(t.danger == "alarm" and t.range_m < 260 for t in last.targets)


def test_off_a_coast_a_target_is_bearing_only_and_its_growth_warns():
    shots = snapshots(
        scenarios.collision(13, 50, length_m=14, closing_kn=10, camera=FULL_HD, coast=True)
    )
    early = [shot for shot in shots if shot.status.time_s < 22]
    assert kinds(early) == {"steady_bearing"}
    assert {(t.range_m, t.cpa_m, t.lat) for shot in early for t in shot.targets} == {
        (None, None, None)
    }
    assert "clear" not in {t.danger for shot in early for t in shot.targets}


def test_with_no_heading_or_calibration_nothing_is_invented():
    voyage = scenarios.close_quarters(11, 10, camera=FULL_HD)
    status, targets = (
        snapshots(voyage, None, field_of_view_deg=None)[-1].status,
        snapshots(voyage, None)[-1].targets,
    )
    assert (
        status.coverage.calibrated,
        status.coverage.ranging,
        status.coverage.steady_bearing,
    ) == (False, False, "unavailable")
    assert targets and all(
        t.true_bearing_deg is None and t.relative_bearing_deg is not None and t.cpa_m is None
        for t in targets
    )


def test_a_ferry_keeps_its_id_while_a_ship_hides_it():
    traffic = Traffic(Voyage(15, 44, FULL_HD, speed_kn=0))
    traffic.add("ferry", 40, (0, 1100, 0), (90, 0), ais=True)
    traffic.add("ship", 120, (22, 500, 0), (90, 14))
    targets = (target for shot in snapshots(traffic.voyage) for target in shot.targets)
    fused = {(target.id, target.track_id) for target in targets if target.source == "fused"}
    assert len({track for _, track in fused}) > 1 and len({target for target, _ in fused}) == 1


def test_an_overtaker_in_the_seam_of_two_askew_cameras_alarms_30_s_ahead():
    voyage = scenarios.collision(3, 45, "vessel", 12, 7, 135, **scenarios.all_round())
    said = simulate(voyage, BARE, False, askew(voyage, BARE), snapshot_s=1.0)
    metrics = Metrics().add(voyage, said)
    assert metrics.warning_s >= 30 and all(metrics.shown_once) and len(metrics.shown_once) > 20


def test_attitude_at_1_hz_gives_no_range():
    voyage = Voyage(13, 8, FULL_HD, coast=True, roll_deg=0.5)
    Traffic(voyage).add("vessel", 10, (0, 70, 5), (0, 6))
    fast, slow = (snapshots(voyage, Equipment(imu_hz=rate))[-1] for rate in (25, 1))
    assert fast.targets[0].range_m and slow.status.own.roll_deg and not slow.targets[0].range_m


def test_a_knocked_camera_is_noticed():
    voyage = scenarios.open_water(16, 24, camera=FULL_HD)
    assert "knocked" in kinds(snapshots(voyage, Equipment(imu_hz=10), pitch_deg=2.0))


def test_from_pixels_and_bytes_the_demo_names_its_vessels():
    *_, last = (
        m
        for m in simulate(scenarios.demo(1, 9), Equipment(), True, fps=5)
        if isinstance(m, Snapshot)
    )
    assert {"NORDLYS", "KITTIWAKE"} <= {t.name for t in last.targets if t.source == "fused"}
    assert last.status.coverage.state == "seeing" and last.status.simulated
