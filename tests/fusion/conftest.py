"""Fusion and the alarms on exact boxes, from a camera that stands still and looks north."""

import cmath
import math

import numpy as np
import pytest

from edge.config.camera import Camera
from edge.config.instruments import Shore
from edge.geometry.camera import CameraModel
from edge.geometry.earth import KNOT_MPS, LocalPlane
from edge.messages.coverage import ImageQuality
from edge.messages.frames import Frame
from edge.messages.motion import Motion
from edge.messages.records import AisPosition, AisStatic, RadarTarget
from edge.messages.tracks import Tracks
from tools.benchmarks.bridge import Bridge

SIZE, HEIGHT_M, STEP_S = (1920, 1080), 3.0, 0.25


class Boat:
    """Places are north + 1j * east. She looks as wide as she is long, from every side."""

    def __init__(self, range_m, bearing_deg, knots=0.0, course_deg=0.0, length_m=12.0, **columns):
        self.start_m = cmath.rect(range_m, math.radians(bearing_deg))
        self.knots, self.course_deg, self.length_m = knots, course_deg, length_m
        self.columns, self.lift_px = columns, 0

    def place_m(self, time_s):
        run_m = self.knots * KNOT_MPS * time_s
        return self.start_m + cmath.rect(run_m, math.radians(self.course_deg))

    def box(self, model, time_s):
        place = self.place_m(time_s)
        half = 0.5j * self.length_m * place / abs(place)
        heights = HEIGHT_M + abs(place) ** 2 / 1.5e7, HEIGHT_M - 0.35 * self.length_m
        corners = [(end.real, end.imag, z) for end in (place - half, place + half) for z in heights]
        rays = np.array(corners) @ model.to_vessel
        if rays[:, 2].min() < 1:
            return np.zeros(4)
        points = model.pixels(rays) - (0, self.lift_px)
        return np.concatenate([points.min(axis=0), points.max(axis=0)])

    def ais(self, mmsi, time_s, **more):
        place = self.place_m(time_s)
        lat, lon = LocalPlane(54, 10).lat_lon(np.array([place.real, place.imag])).tolist()
        fields = {"sog": self.knots, "cog": self.course_deg, "station": "class_a"} | more
        half = round(self.length_m / 2)
        return (
            AisPosition(mmsi=mmsi, lat=lat, lon=lon, heading=90, own=False, type=1, **fields),
            AisStatic(mmsi=mmsi, name=f"SHIP {mmsi}", dimensions_m=(half,) * 4),
        )

    def echo(self, number, time_s, **more):
        place = self.place_m(time_s)
        fields = {"status": "tracking", "sog": self.knots, "cog": self.course_deg} | more
        bearing = math.degrees(cmath.phase(place)) % 360
        return RadarTarget(number=number, range_m=abs(place), bearing=bearing, **fields)


class Lookout:
    def __init__(
        self, yaws_deg=(0,), errors_deg=None, view_deg=60, horizon=False, compass_deg=0, **bridge
    ):
        def camera(number, yaw_deg):
            return Camera(
                id=f"c{number}", field_of_view_deg=view_deg, height_m=HEIGHT_M, yaw_deg=yaw_deg
            )

        stated = np.add(yaws_deg, errors_deg or 0).tolist()
        self.models = [CameraModel(camera(n, yaw), *SIZE) for n, yaw in enumerate(yaws_deg)]
        self.bridge = Bridge(
            cameras=[camera(n, yaw) for n, yaw in enumerate(stated)],
            shore=Shore(latitude=54, longitude=10, heading_deg=compass_deg),
            **bridge,
        )
        self.horizon, self.time_s, self.frozen, self.dead = horizon, 0.0, False, set()
        self.shots = []

    def _film(self, index, boats):
        model, number = self.models[index], round(self.time_s / STEP_S)
        frame = Frame(number, self.time_s, *SIZE, 0, True, camera_id=model.settings.id)
        line = model.horizon(0, 0)
        state, cause = ("blind", "frozen") if self.frozen else ("seeing", None)
        motion = Motion(
            frame, number - 1, np.eye(3), (0.5, 0.5), "flow",
            horizon=line if self.horizon else None, waterline=line,
            quality=ImageQuality([state] * 12, cause),
        )  # fmt: skip
        whole = np.reshape([boat.box(model, self.time_s) for boat in boats.values()], (-1, 4))
        boxes = whole.clip(0, SIZE * 2)
        seen = boxes[:, 2] - boxes[:, 0] > 0.3 * (whole[:, 2] - whole[:, 0])
        tracks = Tracks.of(
            motion,
            searched=True,
            ids=np.array(list(boats), int)[seen] * 10 + index,
            boxes=boxes[seen],
            cut=(boxes != whole)[seen],
        )
        tracks.detected = tracks.detected.copy()
        for row, track_id in enumerate(tracks.ids):
            for name, value in boats[track_id // 10].columns.items():
                getattr(tracks, name)[row] = value
        self.bridge.tell(tracks)

    def watch(self, seconds, boats, records=lambda time_s: ()):
        """`boats` are by track number, and `records` are heard each second."""
        self.shots = []
        for _ in range(round(seconds / STEP_S)):
            self.time_s += STEP_S
            for index in set(range(len(self.models))) - self.dead:
                self._film(index, boats)
            heard = records(self.time_s) if self.time_s % 1 == STEP_S else ()
            self.shots.append(self.bridge.at(self.time_s, *heard))
        return self.shots[-1].targets

    @property
    def ids(self):
        """Of every target that was shown during the last watch."""
        return {target.id for shot in self.shots for target in shot.targets}

    @property
    def alarms(self):
        return {a.kind for shot in self.shots for a in shot.status.alarms if a.target_id}


@pytest.fixture
def boat():
    return Boat


@pytest.fixture
def lookout():
    return Lookout
