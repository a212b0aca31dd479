"""The truth of a voyage: where everything is at any time, and where the camera sees it."""

import cmath
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge.config.camera import Camera
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.geometry.camera import CameraModel, rotation
from edge.geometry.earth import KNOT_MPS, SEEMING_RADIUS_M, LocalPlane, unit
from edge.simulation.hulls import Hull, build_hull

_NEAREST_M = 2.0
_TURN_DEG_PER_S = 3.0
_CURRENT_MPS = complex(0.15, -0.25)  # north and east


@dataclass(frozen=True)
class Vessel:
    kind: str
    length_m: float
    seed: int
    place_m: Floats  # north and east at `at_s`
    course_deg: float
    speed_kn: float
    at_s: float = 0.0
    present_s: tuple[float, float] = (-math.inf, math.inf)
    mmsi: int | None = None
    name: str = ""
    # Before this time it steered so many degrees to port of `course_deg`, and then came round.
    altered: tuple[float, float] | None = None

    @property
    def hull(self) -> Hull:
        return build_hull(self.kind, self.length_m, self.seed)

    @cached_property
    def velocity_mps(self) -> Floats:
        return unit(self.course_deg) * self.speed_kn * KNOT_MPS

    def course_at_deg(self, time_s: float) -> float:
        if not self.altered or time_s >= self.altered[0]:
            return self.course_deg
        steady_s, turn_deg = self.altered
        to_go_deg = min((steady_s - time_s) * _TURN_DEG_PER_S, abs(turn_deg))
        return self.course_deg - math.copysign(to_go_deg, turn_deg)

    def velocity_at_mps(self, time_s: float) -> Floats:
        return unit(self.course_at_deg(time_s)) * self.speed_kn * KNOT_MPS

    def position_m(self, time_s: float) -> Floats:
        position: Floats = self.place_m + self.velocity_mps * (time_s - self.at_s)
        if not self.altered or time_s >= self.altered[0]:
            return position
        # Back from the end of the turn: along its arc, and then along the old course.
        steady_s, turn_deg = self.altered
        turning_s = min(steady_s - time_s, abs(turn_deg) / _TURN_DEG_PER_S)
        radius_m = self.speed_kn * KNOT_MPS / math.radians(math.copysign(_TURN_DEG_PER_S, turn_deg))
        arc_m = radius_m * (unit(self.course_deg - 90) - unit(self.course_at_deg(time_s) - 90))
        straight_m = self.velocity_at_mps(time_s) * (steady_s - time_s - turning_s)
        earlier: Floats = self.position_m(steady_s) - arc_m - straight_m
        return earlier


class Pose(NamedTuple):
    position_m: Floats
    velocity_mps: Floats
    heading_deg: float
    pitch_deg: float
    roll_deg: float
    heave_m: float


class Placed(NamedTuple):
    """A vessel as the camera has it."""

    number: int
    turn: Floats  # from its frame to the camera's
    offset_m: Floats
    box: Floats  # not clipped to the picture
    range_m: float
    outline: Floats  # its corners, in pixels


@dataclass
class Voyage:
    seed: int
    duration_s: float
    camera: Camera
    speed_kn: float = 6.0
    heading_deg: float = 40.0
    turns: tuple[tuple[float, float], ...] = ()  # when each starts, and its degrees
    roll_deg: float = 5.0
    heel_deg: float = 0.0
    visibility_m: float = 30_000.0
    coast: bool = False
    night: bool = False
    origin: tuple[float, float] = (54.45, 10.3)
    vessels: list[Vessel] = field(default_factory=list)
    other_cameras: tuple[Camera, ...] = ()

    @property
    def cameras(self) -> list[Camera]:
        return [self.camera, *self.other_cameras]

    def through(self, camera: Camera) -> "Voyage":
        """The same voyage, as that camera alone sees it."""
        return replace(self, camera=camera, other_cameras=())

    @cached_property
    def model(self) -> CameraModel:
        return CameraModel(self.camera, *(self.camera.size or (1280, 720)))

    @cached_property
    def plane(self) -> LocalPlane:
        return LocalPlane(*self.origin)

    @cached_property
    def _phases(self) -> list[float]:
        phases: list[float] = np.random.default_rng(self.seed).uniform(0, 7, 8).tolist()
        return phases

    def course_deg(self, time_s: float) -> float:
        """The heading steered, which turns at up to 3° a second."""
        course_deg = self.heading_deg
        for start_s, turn_deg in self.turns:
            if time_s > start_s:
                share = min((time_s - start_s) * 2 / abs(turn_deg), 1)
                course_deg += turn_deg * share * share * (3 - 2 * share)
        return course_deg

    def _velocity_mps(self, time_s: float) -> Floats:
        way_mps = cmath.rect(self.speed_kn * KNOT_MPS, math.radians(self.course_deg(time_s)))
        way_mps += _CURRENT_MPS if self.speed_kn else 0
        return np.array([way_mps.real, way_mps.imag])

    @cached_property
    def track_m(self) -> Floats:
        """Our place at each whole second."""
        seconds = range(int(self.duration_s) + 180)
        return np.cumsum([(0, 0), *(self._velocity_mps(s + 0.5) for s in seconds)], axis=0)

    def _swell(self, time_s: float, index: int, period_s: float) -> float:
        return math.sin(math.tau * time_s / period_s + self._phases[index])

    def heading_at_deg(self, time_s: float) -> float:
        yaw = 0.12 * self._swell(time_s, 0, 8.3) + 0.08 * self._swell(time_s, 1, 19)
        return self.course_deg(time_s) + self.roll_deg * yaw

    def pitch_at_deg(self, time_s: float) -> float:
        pitch = 0.2 * self._swell(time_s, 2, 3.9) + 0.07 * self._swell(time_s, 3, 2.3)
        return self.roll_deg * pitch

    def roll_at_deg(self, time_s: float) -> float:
        roll = 0.8 * self._swell(time_s, 4, 5.7) + 0.2 * self._swell(time_s, 5, 3.4)
        return self.heel_deg + self.roll_deg * roll

    def pose(self, time_s: float) -> Pose:
        second, velocity = max(0, int(time_s)), self._velocity_mps(time_s)
        heave = 0.02 * self._swell(time_s, 6, 4.6) + 0.01 * self._swell(time_s, 7, 7.1)
        return Pose(
            position_m=self.track_m[second] + velocity * (time_s - second),
            velocity_mps=velocity,
            heading_deg=self.heading_at_deg(time_s),
            pitch_deg=self.pitch_at_deg(time_s),
            roll_deg=self.roll_at_deg(time_s),
            heave_m=min(self.roll_deg, 8) * heave,
        )

    def eye(self, pose: Pose) -> tuple[Floats, Floats]:
        """The camera's turn to north-east-down, and its place there."""
        body, camera = rotation(pose.heading_deg, pose.pitch_deg, pose.roll_deg), self.camera
        mount = body @ (camera.forward_m, camera.starboard_m, -(camera.height_m or 3.0))
        return body @ self.model.to_vessel, mount + (*pose.position_m, -pose.heave_m)

    def present(self, time_s: float) -> list[tuple[int, Vessel]]:
        return [
            (n, v) for n, v in enumerate(self.vessels) if v.present_s[0] <= time_s < v.present_s[1]
        ]

    def placed(self, time_s: float) -> list[Placed]:
        """Everything in the picture, the farthest first."""
        (to_world, eye_m), (width, height) = self.eye(self.pose(time_s)), self.model.size
        placed = []
        for index, vessel in self.present(time_s):
            north, east = (vessel.position_m(time_s) - eye_m[:2]).tolist()
            range_m = math.hypot(north, east)
            offset = to_world.T @ (north, east, range_m**2 / (2 * SEEMING_RADIUS_M) - eye_m[2])
            if offset[2] < 0.4 * range_m:
                continue
            sway = min(self.roll_deg, 6) * min(1, 6 / vessel.length_m) * (vessel.kind != "wall")
            turn = to_world.T @ rotation(
                vessel.course_at_deg(time_s), 0, sway * math.sin(1.4 * time_s + index)
            )
            corners = vessel.hull.corners @ turn.T + offset
            if corners[:, 2].min() > _NEAREST_M:
                points = self.model.pixels(corners)
                box = np.concatenate([points.min(axis=0), points.max(axis=0)])
                if box[0] < width and box[1] < height and min(box[2:]) > 0:
                    placed.append(Placed(index, turn, offset, box, range_m, points))
        return sorted(placed, key=lambda each: -each.range_m)

    def showing(self, time_s: float) -> list[tuple[Placed, float]]:
        """Each target, and the share of it that shows past the frame's edge and nearer things."""
        placed = self.placed(time_s)
        boxes = np.reshape([each.box for each in placed], (-1, 4))
        hidden = np.triu(geometry.share_inside(boxes, boxes), 1).sum(axis=1)
        framed = geometry.share_inside(boxes, np.array([[0, 0, *self.model.size]]))[:, 0]
        shares = zip(placed, (framed - hidden).tolist(), strict=True)
        return [(each, share) for each, share in shares if self.vessels[each.number].kind != "wall"]

    def in_view(self, time_s: float, least_share: float = 0.5) -> list[Placed]:
        return [each for each, share in self.showing(time_s) if share >= least_share]
