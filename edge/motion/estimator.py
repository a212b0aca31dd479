"""The camera's motion between frames. Flow, horizon and attitude stand in for one another."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from edge.config.camera import Camera
from edge.config.settings import Config
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Pixels
from edge.geometry.camera import CameraModel, rotation
from edge.geometry.horizon import Horizon
from edge.geometry.masks import OwnStructure
from edge.messages.frames import Frame
from edge.messages.motion import Motion
from edge.messages.picture import Picture
from edge.messages.stage import Every
from edge.motion.cross_check import SensorCrossCheck
from edge.motion.flow import Flow, FlowFit
from edge.motion.image_quality import ImageQualityMeter
from edge.motion.own_parts import OwnParts
from edge.motion.scenery import Scenery
from edge.motion.sea_line import SeaLine, find_sea_line, motion_between
from edge.navigation.own_ship import OwnShip

_WIDEST_FLOW = 520
_SENSOR_NOISE_DEG = 0.04
# After this long with no true horizon, it is sought only this often.
_INSHORE_AFTER_S, _INSHORE_GAP_S = 3.0, 0.9
# Between gradings of the picture, which by night can show only that it is frozen or masked.
_GRADING_GAP_S, _NIGHT_GRADING_GAP_S = 0.35, 0.75


class _Sensed(NamedTuple):
    matrix: Floats
    sigma_px: tuple[float, float]
    horizon: Horizon | None


@cache
def _rescalings(shrink: int) -> tuple[Floats, Floats]:
    """From a small image's pixel centres to the frame's pixel corners, and back."""
    enlarge = np.array([[shrink, 0, shrink / 2], [0, shrink, shrink / 2], [0, 0, 1]])
    return enlarge, np.linalg.inv(enlarge)


class MotionEstimator:
    def __init__(self, config: Config, camera: Camera) -> None:
        self._config, structure = config, OwnStructure(camera.mask)
        self.own, self.scenery = OwnShip(config), Scenery(structure)
        self.cross_check = SensorCrossCheck(self.own, camera.latency_s)
        self._flow = Flow(config.tracker.compensation)
        self._quality = ImageQualityMeter(camera)
        self._own_parts = OwnParts()
        self._camera = CameraModel(camera, 1, 1)
        self._last: Motion | None = None
        self._sea: SeaLine | None = None
        self._line: Horizon | None = None  # where the water's edge was last believed to be
        self._renewals, self._reviews = Every(0.8), Every(2.0)
        self._graded_s = -math.inf
        self._clock_s = self._open_sea_s = self._sea_sought_s = 0.0

    def _sensed(self, span_s: tuple[float, float], unknown_px: float) -> _Sensed | None:
        """What the instruments say the picture did."""
        camera, distrusted = self._camera, self.cross_check.distrusted
        times_s = [time_s - self.cross_check.delay_s for time_s in span_s]
        before, after = map(self.own.attitude_at, times_s)
        if not (camera.knows_lens and before and after) or "attitude" in distrusted:
            return None
        old, new = map(self.own.heading_at, times_s)
        steered = old and new and "heading" not in distrusted and abs(new.value - old.value) < 30
        turn_deg = new.value - old.value if old and new and steered else 0.0
        matrix = camera.homography(
            camera.to_level(before[0].value, before[1].value),
            rotation(turn_deg, 0, 0) @ camera.to_level(after[0].value, after[1].value),
        )

        def in_pixels(*sigmas_deg: float) -> float:
            return math.radians(math.hypot(_SENSOR_NOISE_DEG, *sigmas_deg)) * camera.focal_px

        across = in_pixels(old.sigma, new.sigma) if old and new and steered else unknown_px
        down = in_pixels(before[1].sigma, after[1].sigma, after[0].sigma / 3)
        horizon = camera.horizon(after[0].value, after[1].value) if camera.knows_tilt else None
        return _Sensed(matrix, (across, down), horizon) if down < 2 * unknown_px else None

    def _flowed(self, grey: Pixels, shrink: int, guess: Floats) -> FlowFit | None:
        enlarge, reduce = _rescalings(shrink)
        fit = self._flow.step(
            grey,
            reduce @ guess @ enlarge,
            lambda: self.scenery.fixed_things(grey.shape, shrink, self._own_parts.cells),
            self._renewals.due(self._clock_s),
        )
        return fit and FlowFit(enlarge @ fit.matrix @ reduce, fit.sigma_px * shrink, fit.inliers)

    def _sea_is_due(self, frame: Frame, fit: FlowFit | None) -> bool:
        """Along a shore the line gives no range, and flow carries it well enough."""
        if not fit or fit.sigma_px > 1:
            return True
        inshore = frame.time_s - self._open_sea_s > _INSHORE_AFTER_S
        return frame.key and not (inshore and frame.time_s - self._sea_sought_s < _INSHORE_GAP_S)

    def _find_sea(
        self, picture: Picture, guess: Floats, expected: Horizon | None
    ) -> SeaLine | None:
        waterline = self.scenery.waterline(picture.width)
        waterline = waterline and waterline.moved(guess, picture.width)
        followed = self._sea and self._sea.line.moved(guess, picture.width)
        self._line = (
            waterline or expected or (self._line and self._line.moved(guess, picture.width))
        )
        for line in filter(None, (followed, waterline or expected)):
            sea = find_sea_line(picture.planes[0], self._camera, line)
            middle = np.array(picture.width / 2)
            # A straight cloud or wall is no horizon unless the detector sees water end there.
            judge = waterline or expected
            if (
                sea
                and judge
                and abs(sea.line.y_at(middle) - judge.y_at(middle))
                < (0.012 + 0.03 * abs(judge.slope)) * picture.width
            ):
                self._line = sea.line
                return sea
        return None

    def step(self, frame: Frame, picture: Picture) -> Motion:
        last, self._clock_s = self._last, frame.time_s
        if self._camera.size != (frame.width, frame.height):
            self._camera = CameraModel(self._camera.settings, frame.width, frame.height)
            last = self._sea = self._line = None
        previous = last.frame if last else frame
        span_s = previous.time_s, frame.time_s
        motion = Motion.unmeasured(frame, previous)
        unknown_px = motion.sigma_px[0]
        sensed = self._sensed(span_s, unknown_px)
        motion.expected_horizon = sensed and sensed.horizon
        guess = sensed.matrix if sensed else last.matrix if last else np.eye(3)
        halvings = ((frame.width - 1) // _WIDEST_FLOW).bit_length()
        compensating = self._config.tracker.compensation != "none"
        lit = frame.daylight != "night"
        grading_gap_s = _GRADING_GAP_S if lit else _NIGHT_GRADING_GAP_S
        grades = frame.key and not 0 <= frame.time_s - self._graded_s < grading_gap_s
        grey = picture.luma.sampled(halvings) if lit or grades else picture.planes[0]
        fit = self._flowed(grey, 1 << halvings, guess) if compensating and lit else None
        if not lit:
            self._flow.forget()
            self._line = motion.expected_horizon
        if fit and not self.scenery.known:
            fit = fit._replace(sigma_px=max(fit.sigma_px, unknown_px / 2))  # it may be the waves
        before, sea = self._sea, None
        if lit and self._sea_is_due(frame, fit):
            sea = self._find_sea(picture, fit.matrix if fit else guess, motion.expected_horizon)
            self._sea_sought_s = frame.time_s
            self._open_sea_s = frame.time_s if sea and sea.open_sea else self._open_sea_s
        elif fit and self._line:
            self._line = self._line.moved(fit.matrix, frame.width)
        self._sea = sea
        if last and compensating:
            self._combine(motion, fit, sensed, (before, sea), span_s)
        self.scenery.advance(motion.matrix, frame.time_s, frame.number if frame.key else None)
        if lit:
            self._learn_own_parts(motion, grey, 1 << halvings)
        if self._reviews.due(frame.time_s):
            self.cross_check.review(frame.time_s)
        motion.horizon = sea.line if sea and sea.open_sea else None
        motion.waterline = self._line
        motion.delay_s, motion.distrusted = self.cross_check.delay_s, self.cross_check.distrusted
        if grades:
            self._graded_s = frame.time_s
            motion.quality = self._quality.measure(grey, motion, self.scenery.scene)
        self._last = motion
        return motion

    def _learn_own_parts(self, motion: Motion, grey: Pixels, shrink: int) -> None:
        enlarge, reduce = _rescalings(shrink)
        # Until the detector has said where the water is, flow may be following the waves.
        measured = motion.source != "none" and self.scenery.known
        small_matrix = reduce @ motion.matrix @ enlarge if measured else None
        line = self._line and self._line.moved(reduce, motion.frame.width)
        self._own_parts.step(grey, small_matrix, line, motion.frame.time_s, motion.source != "flow")
        if motion.frame.key:
            motion.own_parts = self._own_parts.cells

    def _combine(
        self,
        motion: Motion,
        fit: FlowFit | None,
        sensed: _Sensed | None,
        seas: tuple[SeaLine | None, SeaLine | None],
        span_s: tuple[float, float],
    ) -> None:
        camera, (before, after) = self._camera, seas
        centre, width = camera.matrix[:2, 2], camera.size[0]
        if fit and camera.knows_lens:
            self.cross_check.note(camera, fit.matrix, span_s, self.scenery.known, self._line)
        elif before and after and camera.knows_lens:
            seen = motion_between(before.line, after.line, centre)
            self.cross_check.note(camera, seen, span_s, False, self._line)
        if fit and sensed:
            seen, felt = (
                geometry.moved_points(centre[None], m)[0] for m in (fit.matrix, sensed.matrix)
            )
            # Flow can lock onto a wave or a passing ship; a trusted IMU cannot.
            if (np.abs(seen - felt) > 4 * np.add(sensed.sigma_px, fit.sigma_px) + 2).any():
                fit = None
        if fit and fit.sigma_px < max(sensed.sigma_px if sensed else motion.sigma_px):
            motion.matrix, motion.sigma_px = fit.matrix, (fit.sigma_px, fit.sigma_px)
            motion.source = "aided" if sensed else "flow"
            return
        if sensed:
            motion.matrix, motion.sigma_px, motion.source = (
                sensed.matrix,
                sensed.sigma_px,
                "attitude",
            )
        if before and after:
            carried = before.line.moved(motion.matrix, width)
            motion.matrix = motion_between(carried, after.line, centre) @ motion.matrix
            motion.sigma_px = motion.sigma_px[0], min(after.line.sigma_px, motion.sigma_px[1])
            motion.source = "aided" if sensed else "horizon"
