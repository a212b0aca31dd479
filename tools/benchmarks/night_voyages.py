"""Simulated nights: who is met, in what weather, and how the stages answer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from msgspec import structs

from edge.capture.daylight import daylight_of
from edge.capture.recordings import image_paths
from edge.config.detector import Detector
from edge.geometry.arrays import Pixels
from edge.geometry.earth import bearing_of, signed_deg
from edge.geometry.horizon import Horizon
from edge.kinds import LIGHT
from edge.lights.dark_horizon import find_dark_horizon
from edge.messages.picture import Picture
from edge.messages.situation import Alarm, Snapshot
from edge.messages.stage import Every
from edge.messages.tracks import LightColour, Tracks
from edge.simulation import scenarios
from edge.simulation.lamps import GREEN, RED
from edge.simulation.night import NightRenderer
from edge.simulation.night_scenery import Night
from edge.simulation.talkers import Equipment
from edge.simulation.voyage import Voyage
from tools.benchmarks.simulation_runner import simulate, simulation_config

# Half the pixels across, and half the frames, of a usual camera. Both make the job harder.
SIZE, FPS = (960, 540), 5
APPROACH_S = 130
_SPARING_S, _SUSPECT_FOR_S = 2.0, 3.0
# Length in metres, and speed in knots, least and most.
_FLEET = {
    "ship": ((60, 180), (8, 20)),
    "ferry": ((25, 60), (8, 20)),
    "vessel": ((7, 20), (3, 20)),
    "sailboat": ((8, 15), (3, 8)),
}
_SIDELIGHT_NAMES = {(True, False): "red", (False, True): "green", (True, True): "red_and_green"}


@cache
def dark_backdrops(folder: Path) -> list[tuple[Pixels, Horizon]]:
    """The stills that count as night and still show their horizon."""
    backdrops = []
    for path in image_paths(folder) if folder.is_dir() else ():
        image = cv2.imread(str(path))
        assert image is not None
        picture = Picture.from_bgr(image)
        if daylight_of(picture) == "night" and (
            line := find_dark_horizon(picture.planes[0], (picture.width, picture.height))
        ):
            backdrops.append((image, line))
    return backdrops


def _could_alarm(tracks: Tracks) -> bool:
    """A light alarms only by growing or by both sidelights. At dusk a detector's box may too."""
    both = LightColour.RED | LightColour.GREEN
    suspect = (tracks.growth_per_s > 0) | (tracks.lights & both == both) | (tracks.kinds != LIGHT)
    return bool(suspect.any())


@dataclass
class NightVoyage:
    voyage: Voyage
    night: Night
    equipment: Equipment | None

    def snapshots(
        self, sparing: bool = False, renderer: NightRenderer | None = None
    ) -> Iterator[Snapshot]:
        """`sparing` takes one in two seconds for as long as no light could raise an alarm."""
        suspect_s, seldom = -math.inf, Every(_SPARING_S)

        def wants_snapshot(time_s: float) -> bool:
            return not sparing or time_s - suspect_s < _SUSPECT_FOR_S or seldom.due(time_s)

        renderer = renderer or NightRenderer(self.voyage, self.night)
        # The detector rests at night, so it is set to what loads soonest.
        detector = Detector(runtime="onnxruntime", second_look=False)
        config = structs.replace(simulation_config(self.voyage, self.equipment), detector=detector)
        for message in simulate(
            self.voyage, self.equipment, True, config, FPS,
            renderer=renderer, wants_snapshot=wants_snapshot,
        ):  # fmt: skip
            if isinstance(message, Snapshot):
                yield message
            elif isinstance(message, Tracks) and _could_alarm(message):
                suspect_s = message.motion.frame.time_s


def _at_night(seed: int, duration_s: float, coast: bool, stills: Path) -> NightVoyage:
    rng = np.random.default_rng([seed, 11])
    voyage = Voyage(
        seed,
        duration_s,
        scenarios.masthead_camera(SIZE),
        heading_deg=rng.uniform(0, 360),
        roll_deg=rng.uniform(2, 10),
        coast=coast,
        night=True,
    )
    moon = voyage.heading_deg + rng.uniform(-30, 30), rng.uniform(1, 30)
    backdrops, choice = dark_backdrops(stills), rng.random(2)
    night = Night(
        moon=moon if rng.random() < 0.5 else None,
        swell_m=rng.uniform(0.5, 3),
        rain=rng.random() < 0.15,
        monochrome=rng.random() < 0.15,
        backdrop=backdrops[int(choice[1] * len(backdrops))]
        if backdrops and choice[0] < 0.3
        else None,
    )
    return NightVoyage(voyage, night, Equipment(imu=rng.random() < 0.5))


def collision(seed: int, stills: Path) -> NightVoyage:
    """One lit vessel with no AIS, which hits us as the voyage ends. One in five is off a coast."""
    trip = _at_night(seed, APPROACH_S, seed % 5 == 0, stills)
    traffic = scenarios.Traffic(trip.voyage)
    rng = traffic.rng
    kind = list(_FLEET)[seed % len(_FLEET)]
    lengths_m, (slowest_kn, fastest_kn) = _FLEET[kind]
    while True:
        bearing_deg, closing_kn = rng.uniform(-24, 24), rng.uniform(3, 26)
        vessel = traffic.meet(kind, rng.uniform(*lengths_m), APPROACH_S, bearing_deg, closing_kn)
        if slowest_kn <= vessel.speed_kn <= fastest_kn:
            return trip
        trip.voyage.vessels.pop()


def passage(seed: int, duration_s: float, coast: bool, stills: Path) -> NightVoyage:
    """A lit buoy and a vessel with no AIS every three minutes, and each passes well clear."""
    trip = _at_night(seed, duration_s, coast, stills)
    traffic = scenarios.Traffic(trip.voyage)
    for time_s in range(60, int(duration_s) + 120, 180):
        side_deg = 90 * traffic.rng.choice((-1, 1))
        traffic.add("buoy", 2.5, (time_s + 90, traffic.rng.uniform(100, 600), side_deg))
        traffic.passer_by(time_s, 0, 400)
    trip.voyage.vessels[:] = [replace(vessel, mmsi=None) for vessel in trip.voyage.vessels]
    return trip


def dangers(snapshot: Snapshot) -> list[Alarm]:
    return [alarm for alarm in snapshot.status.alarms if alarm.target_id is not None]


@dataclass
class Encounter:
    lead_s: float = 0.0  # of the first alarm on the vessel
    # For each snapshot in which she shows a sidelight: whether it is read rightly, and if it is
    # not, whether other sidelights are named, where it could have said white or unknown.
    colours_right: list[bool] = field(default_factory=list)
    colours_false: list[bool] = field(default_factory=list)


def _sidelights(renderer: NightRenderer, voyage: Voyage, time_s: float) -> str | None:
    """What she shows, if a sidelight is in its range, and not hidden."""
    lights = renderer.lights_of(0, voyage.vessels[0], voyage.eye(voyage.pose(time_s))[1], time_s)
    shown = [tuple(colour) for colour in lights.colours[lights.lux > Night.faintest_lux].tolist()]
    return _SIDELIGHT_NAMES.get((RED in shown, GREEN in shown))


def encounter(trip: NightVoyage, least_lead_s: float) -> Encounter:
    """Played until the alarm, or until it would be too late."""
    voyage, result = trip.voyage, Encounter()
    renderer = NightRenderer(voyage, trip.night)
    for snapshot in trip.snapshots():
        time_s = snapshot.status.time_s
        pose = voyage.pose(time_s)
        offset_m = voyage.vessels[0].position_m(time_s) - pose.position_m
        truth_deg = bearing_of(offset_m) - pose.heading_deg
        slack_deg = 3 + math.degrees(voyage.vessels[0].length_m / 2 / math.hypot(*offset_m))
        hers = {
            target.id: target
            for target in snapshot.targets
            if abs(signed_deg((target.relative_bearing_deg or 0) - truth_deg)) < slack_deg
        }
        if hers and not trip.night.monochrome and (shown := _sidelights(renderer, voyage, time_s)):
            said = {target.lights for target in hers.values()}
            result.colours_right.append(shown in said)
            misread = not said.isdisjoint(_SIDELIGHT_NAMES.values())
            result.colours_false.append(misread and shown not in said)
        if any(alarm.target_id in hers for alarm in dangers(snapshot)):
            result.lead_s = voyage.duration_s - time_s
        if result.lead_s or voyage.duration_s - time_s < least_lead_s:
            break
    return result
