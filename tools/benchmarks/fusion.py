"""Bearing, range, pairing and alarms on simulated voyages, from pixels and from simulated boxes."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.calibration.mounting import MountingEvidence
from edge.config.alarms import Alarms
from edge.config.settings import Config
from edge.fusion.stage import SITUATION_S, Fusion
from edge.geometry.earth import KNOT_MPS
from edge.messages.base import Tick
from edge.messages.instruments import Readings
from edge.messages.records import AisPosition, Heading, Position, Record
from edge.messages.situation import Snapshot
from edge.messages.stage import Context, Job
from edge.runtime.shared_memory import IdAllocator
from edge.simulation import scenarios
from edge.simulation.scenarios import Traffic, masthead_camera
from edge.simulation.talkers import Equipment
from edge.simulation.voyage import Voyage
from tools.benchmarks.common import Figures, Options, milliseconds, percentile, share
from tools.benchmarks.cut_outs import cut_outs
from tools.benchmarks.metrics import Metrics
from tools.benchmarks.simulation_runner import simulate, simulation_config

FULL_HD = masthead_camera((1920, 1080))
_WARNING_S, _ENCOUNTER_S = 30, 60
# The appliance makes four snapshots a second. Until a target threatens, one is enough.
_SNAPSHOT_S = 1.0
_HAND_OVER_SNAPSHOT_S = 0.5  # as often as the appliance compares a new track with the rest


class _Rig(NamedTuple):
    seed: int
    fit: Equipment
    heel_deg: float
    key_frames_hz: float

    @property
    def settings(self) -> dict[str, Any]:
        return {"camera": FULL_HD, "heel_deg": self.heel_deg}

    def config(self, voyage: Voyage) -> Config:
        config = simulation_config(voyage, self.fit)
        return replace(config, detector=replace(config.detector, key_frames_hz=self.key_frames_hz))

    def judge(
        self, voyage: Voyage, config: Config | None = None, snapshot_s: float = _SNAPSHOT_S
    ) -> Metrics:
        """On simulated boxes, with the detector's false ones."""
        config = config or self.config(voyage)
        said = simulate(voyage, self.fit, False, config, clutter=True, snapshot_s=snapshot_s)
        return Metrics().add(voyage, said)


def _rigs(options: Options, count: int, first: int) -> Iterator[_Rig]:
    """Half are heeled, half have no IMU, and one in five has key frames at only 1 Hz."""
    for number in range(count):
        seed = options.seed + first + number
        bias_deg = float(np.random.default_rng(seed).uniform(-3, 3))
        yield _Rig(
            seed=seed,
            fit=Equipment(imu=number % 4 < 2, compass_bias_deg=bias_deg, compass_hz=5, imu_hz=10),
            heel_deg=25.0 * (number % 2),
            key_frames_hz=1.0 if number % 5 == 4 else Config().detector.key_frames_hz,
        )


def from_pixels(options: Options) -> Figures:
    total = Metrics()
    for rig in _rigs(options, 2 if options.quick else 4, 0):
        voyage = scenarios.close_quarters(rig.seed, 30 if options.quick else 45, **rig.settings)
        total.add(voyage, simulate(voyage, rig.fit, True, fps=5))
    figures = total.figures()
    yield "pixels, close quarters", figures
    for key in ("bearing_p95_deg", "range_coverage", "paired_right", "paired_wrong"):
        yield key, figures[key]


def open_water(options: Options) -> Figures:
    by_heel = {0.0: Metrics(), 25.0: Metrics()}
    for rig in _rigs(options, 4 if options.quick else 40, 100):
        voyage = scenarios.open_water(rig.seed, 300 if options.quick else 540, **rig.settings)
        by_heel[rig.heel_deg] += rig.judge(voyage)
    upright, heeled = by_heel.values()
    yield "boxes, open water, upright", upright.figures()
    yield "boxes, open water, heeled", heeled.figures()
    yield "false_alarms_per_hour", (upright + heeled).figures()["false_alarms_per_hour"]
    yield "false alarms in open water", (upright + heeled).false_alarms


def off_a_coast(options: Options) -> Figures:
    total = Metrics()
    for rig in _rigs(options, 4 if options.quick else 20, 200):
        voyage = scenarios.open_water(
            rig.seed, 180 if options.quick else 360, coast=True, **rig.settings
        )
        Traffic(voyage).breakwater(0, 1500, 50 * (-1) ** rig.seed, 200)
        total += rig.judge(voyage)
    yield "boxes, off a coast", total.figures()
    yield "coast_false_alarms_per_hour", total.figures()["false_alarms_per_hour"]
    yield "false alarms off a coast", total.false_alarms


def crowded(options: Options) -> Figures:
    for scenario, first in ((scenarios.close_quarters, 300), (scenarios.strait, 400)):
        total = Metrics()
        for rig in _rigs(options, 4 if options.quick else 10, first):
            total += rig.judge(scenario(rig.seed, 60 if options.quick else 100, **rig.settings))
        yield f"boxes, {scenario.__name__}", total.figures()
        yield f"false alarms, {scenario.__name__}", total.false_alarms
        if scenario is scenarios.close_quarters:
            yield from ((f"boxes, range {band}", each) for band, each in total.by_distance())
    for profile in ("open_water", "harbour"):
        voyage = scenarios.marina(options.seed, 30 if options.quick else 100, camera=FULL_HD)
        config = replace(simulation_config(voyage, Equipment()), alarms=Alarms(profile=profile))
        said = simulate(voyage, Equipment(), False, config, snapshot_s=_SNAPSHOT_S)
        alarms = (a for each in said if isinstance(each, Snapshot) for a in each.status.alarms)
        alarmed = {alarm.target_id for alarm in alarms if alarm.target_id}
        yield f"boxes, marina, {profile} profile", {"moored": 32, "alarmed": len(alarmed)}


def encounter(rig: _Rig, twist: str) -> Voyage:
    """A vessel of 8 to 20 m with no AIS, closing at 4 to 20 knots, anywhere in the picture."""
    rng = np.random.default_rng([rig.seed, 5])
    side = float(rng.choice((-1, 1)))
    voyage = scenarios.collision(
        rig.seed,
        _ENCOUNTER_S,
        length_m=8 * 2.5 ** rng.random(),
        closing_kn=rng.uniform(4, 20),
        bearing_deg=side * (rng.uniform(27, 30) if twist == "at the edge" else rng.uniform(0, 27)),
        coast=bool(rng.random() < 0.3),
        turns=((0.0, side * rng.uniform(10, 20)),) if twist == "after our turn" else (),
        **rig.settings,
    )
    traffic, threat = Traffic(voyage), voyage.vessels[0]
    if twist == "after its turn":
        traffic.alter(10.0, side * rng.uniform(20, 45))
    if twist == "behind a crosser":
        offset_m = threat.position_m(12) - voyage.pose(12).position_m
        bearing_deg = np.degrees(np.arctan2(offset_m[1], offset_m[0])) - voyage.course_deg(12)
        at = 12.0, 0.7 * float(np.hypot(*offset_m)), float(bearing_deg)
        traffic.add("vessel", 12, at, (side * 75, 16))
    return voyage


_TWISTS = (
    "plain",
    "at the edge",
    "after our turn",
    "after its turn",
    "behind a crosser",
    "plain",
    "plain",
)


def _warnings(times_s: list[float]) -> dict[str, float | None]:
    return {
        "met": len(times_s),
        "late": sum(seconds < _WARNING_S for seconds in times_s),
        "least_s": min(times_s),
        "median_s": percentile(times_s, 50),
    }


def collisions(options: Options) -> Figures:
    met: dict[str, list[float]] = {twist: [] for twist in _TWISTS}
    late_seeds = []
    for rig, twist in zip(
        _rigs(options, 28 if options.quick else 200, 500), itertools.cycle(_TWISTS)
    ):
        met[twist].append(warning_s := rig.judge(encounter(rig, twist)).warning_s)
        late_seeds += [rig.seed] * (warning_s < _WARNING_S)
    yield from ((f"collisions, {twist}", _warnings(times_s)) for twist, times_s in met.items())
    yield "collisions, all", _warnings([each for times_s in met.values() for each in times_s])
    yield "missed_collisions", len(late_seeds)
    yield "their seeds", late_seeds


def askew(voyage: Voyage, fit: Equipment) -> Config:
    """A config in which each camera's yaw is up to 2° wrong."""
    config, rng = simulation_config(voyage, fit), np.random.default_rng([voyage.seed, 8])
    cameras = [replace(c, yaw_deg=(c.yaw_deg or 0) + rng.uniform(-2, 2)) for c in config.cameras]
    return replace(config, cameras=cameras)


def four_cameras(options: Options) -> Figures:
    total = Metrics()
    for rig in _rigs(options, 2 if options.quick else 4, 720):
        heel_deg = 0.6 * rig.heel_deg
        voyage = scenarios.circling(rig.seed, 200, heel_deg=heel_deg, **scenarios.all_round())
        total += rig.judge(voyage, askew(voyage, rig.fit), _HAND_OVER_SNAPSHOT_S)
    yield (
        "four cameras",
        total.figures()
        | {
            "hand_overs": len(total.hand_overs),
            "seconds_in_two": len(total.shown_once),
        },
    )
    yield "ids_kept_at_hand_over", share(total.hand_overs)
    yield "shown_once", share(total.shown_once)
    times_s = []
    for rig in _rigs(options, 2 if options.quick else 9, 800):
        rng = np.random.default_rng([rig.seed, 5])
        voyage = scenarios.collision(
            rig.seed,
            _ENCOUNTER_S,
            length_m=8 * 2.5 ** rng.random(),
            closing_kn=rng.uniform(3, 10),
            # Every third comes up the seam between two cameras.
            bearing_deg=135 if rig.seed % 3 == 0 else rng.uniform(112.5, 247.5),
            heel_deg=0.6 * rig.heel_deg,
            **scenarios.all_round(),
        )
        times_s.append(rig.judge(voyage, askew(voyage, rig.fit)).warning_s)
    yield "overtakers", _warnings(times_s)


def warning_times(options: Options) -> Figures:
    """Of one encounter each, which starts 90 s off."""
    crafts = ("kayak", 4.5), ("small_boat", 5.0), ("vessel", 8.0), ("vessel", 15.0), ("ferry", 40.0)
    rig = next(_rigs(options, 1, 900))
    for kind, length_m in crafts[2:3] if options.quick else crafts:
        voyages = {
            f"{knots}_kn": scenarios.collision(rig.seed, 90, kind, length_m, knots, **rig.settings)
            for knots in (5, 10, 20)
        }
        times_s = {name: rig.judge(voyage).warning_s for name, voyage in voyages.items()}
        yield f"warning_s, {length_m:g} m {kind}", times_s


def calibration(options: Options) -> Figures:
    """From pixels, with a true compass. The config does not know of the camera's 3° of yaw."""
    camera = replace(
        masthead_camera(), yaw_deg=3.0, pitch_deg=-3.0, roll_deg=1.5, field_of_view_deg=62.0
    )
    voyage = scenarios.close_quarters(options.seed, 90 if options.quick else 150, camera=camera)
    fit = Equipment(compass_bias_deg=0)
    config = simulation_config(
        voyage, fit, yaw_deg=0.0, pitch_deg=0.0, roll_deg=0.0, field_of_view_deg=60.0
    )
    evidence = MountingEvidence(config)
    for message in simulate(voyage, fit, True, config, fps=3):
        evidence.hear(message)
    found = evidence.solve().settings
    yield "calibration error", {key: round(found[key] - getattr(camera, key), 2) for key in found}


def many_ais_targets(options: Options) -> Figures:
    rng, clock = np.random.default_rng(options.seed), itertools.count(0, SITUATION_S)
    config = simulation_config(scenarios.open_water(0, 1), Equipment())
    fusion = Fusion(Context(config, Job(live=True), "0" * 12, {}, IdAllocator()))
    places = rng.uniform((53.8, 9.7, 0, 0), (54.2, 10.3, 20, 359), (1000, 4)).tolist()
    reports: list[Record] = [
        AisPosition(211000100 + n, lat, lon, sog, cog, None, False, 1, "class_a")
        for n, (lat, lon, sog, cog) in enumerate(places)
    ]
    list(fusion.handle(Readings(0, 0, reports)))

    def tick() -> None:
        now_s = next(clock)
        ours = Position(54 + 6 * KNOT_MPS * now_s / 111_300, 10, 6, 0)
        list(fusion.handle(Readings(0, now_s, [ours, Heading(now_s % 1, "true")])))
        list(fusion.handle(Tick(now_s)))

    def second() -> None:
        for _ in range(round(1 / SITUATION_S)):
            tick()

    # Over whole seconds, since the ticks within one differ.
    yield "ms_a_tick_with_1000_ais_targets", round(SITUATION_S * milliseconds(second, 25), 2)


PARTS = (
    from_pixels,
    open_water,
    off_a_coast,
    crowded,
    collisions,
    four_cameras,
    cut_outs,
    warning_times,
    calibration,
    many_ais_targets,
)
