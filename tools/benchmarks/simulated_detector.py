"""One camera's motion and detections, made from a voyage's truth with a real detector's faults."""

import functools
import math
from typing import NamedTuple

import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats
from edge.geometry.earth import unit
from edge.geometry.horizon import Horizon
from edge.inference.views import strip_view
from edge.kinds import KINDS, VESSEL
from edge.messages.coverage import ImageQuality
from edge.messages.detections import Detections
from edge.messages.frames import Frame
from edge.messages.motion import Motion
from edge.simulation.voyage import Voyage
from tools.benchmarks.real_boxes import RATE_HZ, FalseBox, real_boxes, usual_error_px

_NO_PIXELS = -(1 << 40)
_SCORE_MEMORY_S = 2.0
_LEAST_SHOWN_SHARE = 0.3
# How well the delay is known: as `motion` finds it with an IMU, and as an installer guesses it.
_DELAY_SIGMA_S = {True: 0.007, False: 0.04}
_FLOW_SIGMA_PX = {True: (1.2, 0.5), False: (2.5, 1.0)}
_LAND_M = 1500, 6000
# A simulated vessel is judged as one of so many real ones nearest to it in size, of those that
# scored enough to be tracked.
_LIKE_IN_SIZE, _TRACKED_SCORE = 30, 0.5
# The second look is asked about a box of this score, and answers by the next search. Its
# log-odds wander by so much with the box's score.
_LOOKED_AT_SCORE, _JUDGED_SIGMA = 0.4, 0.7


class _Found(NamedTuple):
    box: Floats
    score: float
    kind: int = VESSEL
    judged: float = math.nan


class _Fixed(NamedTuple):
    """Something that is no vessel, and stays in one place."""

    place_m: Floats
    looks: FalseBox
    until_s: float = math.inf


@functools.cache
def _real_judgements(side_px: int) -> list[float]:
    """Of real vessels of about that size, the most doubted first."""
    judged = [
        (abs(math.log(max(each.side_px, 1) / side_px)), each.judged)
        for each in real_boxes().vessels
        if each.score >= _TRACKED_SCORE and each.judged is not None
    ]
    return sorted(odds for _, odds in sorted(judged, key=lambda each: each[0])[:_LIKE_IN_SIZE])


class _Errors:
    """One thing's: a lasting bias in each edge, and two real tracks' errors, played in a loop."""

    def __init__(self, rng: np.random.Generator) -> None:
        tracks = real_boxes().size_errors
        self._series = [
            [error for index in rng.permutation(len(tracks))[:8] for error in tracks[index]]
            for _ in range(2)
        ]
        self._start, self._bias = int(rng.integers(1000)), rng.normal(0, 0.7, 4)
        self.score = float(rng.normal())
        # A vessel that the second look dislikes at one size, it dislikes at every size.
        self._rank = int(rng.integers(_LIKE_IN_SIZE))
        self._looked_at = False

    def as_vessel(self, side_px: float) -> float:
        return _real_judgements(round(side_px))[self._rank]

    def judged(self, odds: float | None, score: float) -> float:
        """What the second look, whose usual answer is `odds`, has said of it so far."""
        answered = self._looked_at
        self._looked_at |= score > _LOOKED_AT_SCORE
        return odds + _JUDGED_SIGMA * self.score if answered and odds is not None else math.nan

    def applied(self, box: Floats, time_s: float) -> Floats:
        step = self._start + round(time_s * RATE_HZ)
        (width, height), (across, down) = (each[step % len(each)] for each in self._series)
        # A width's error falls on either edge. A waterline is sharper than a masthead.
        errors = (
            -0.5 * width + 0.35 * across,
            -0.7 * height + 0.25 * down,
            0.5 * width + 0.35 * across,
            0.3 * height + 0.25 * down,
        )
        usual_px = usual_error_px(box[2:] - box[:2]).tolist()
        moved: Floats = box + (self._bias + errors) * (usual_px * 2)
        moved[2:] = np.maximum(moved[2:], moved[:2] + 2)
        return moved


class SimulatedDetector:
    def __init__(
        self, voyage: Voyage, delay_s: float, imu: bool = True, clutter: bool = False
    ) -> None:
        self._voyage, self._delay_s, self._imu, self._clutter = voyage, delay_s, imu, clutter
        self._rng = np.random.default_rng([voyage.seed, 4, *voyage.camera.id.encode()])
        self._stated_delay_s = delay_s + self._rng.normal(0, _DELAY_SIGMA_S[imu])
        self._errors: dict[object, _Errors] = {}
        self._number, self._searched_s = 0, 0.0
        self._to_world: Floats | None = None
        self._line = Horizon(0, 0)
        self._fixed = self._coast() if clutter and voyage.coast else []

    def _coast(self) -> list[_Fixed]:
        """As many false boxes in each 60° as a real picture of land gives, along the whole way."""
        real, rng, voyage = real_boxes(), self._rng, self._voyage
        return [
            _Fixed(
                place_m=voyage.track_m[int(rng.uniform(0, voyage.duration_s))]
                + unit(rng.uniform(0, 360)) * rng.uniform(*_LAND_M),
                looks=real.land[rng.integers(len(real.land))],
            )
            for _ in range(rng.poisson(6 * real.land_a_picture))
        ]

    def frame(self, arrived_s: float, key: bool) -> tuple[Frame, Motion]:
        voyage, rng, time_s = self._voyage, self._rng, arrived_s - self._delay_s
        pose, (width, height) = voyage.pose(time_s), voyage.model.size
        to_world, _ = voyage.eye(pose)
        self._number += 1
        frame = Frame(
            number=self._number,
            time_s=arrived_s,
            width=width,
            height=height,
            offset=_NO_PIXELS,
            key=key,
            camera_id=voyage.camera.id,
        )
        true = voyage.model.horizon(pose.roll_deg, pose.pitch_deg)
        wander_px = 0.3 * math.sin(time_s / 3) + rng.normal(0, 0.25)
        self._line = Horizon(true.left_y + wander_px, true.slope, 0.5)
        before = to_world if self._to_world is None else self._to_world
        matrix, self._to_world = voyage.model.homography(before, to_world), to_world
        matrix[:2, 2] += rng.normal(0, _FLOW_SIGMA_PX[self._imu])
        return frame, Motion(
            frame=frame,
            since=self._number - 1,
            matrix=matrix,
            sigma_px=_FLOW_SIGMA_PX[self._imu],
            source="aided" if self._imu else "flow",
            horizon=None if voyage.coast else self._line,
            waterline=self._line,
            delay_s=self._stated_delay_s,
            quality=ImageQuality(["seeing"] * 12, None) if key else None,
        )

    def _errors_of(self, thing: object, fading: float) -> _Errors:
        if thing not in self._errors:
            self._errors[thing] = _Errors(self._rng)
        errors = self._errors[thing]
        errors.score = fading * errors.score + self._rng.normal(0, math.sqrt(1 - fading**2))
        return errors

    def _vessels(self, time_s: float, fading: float) -> list[_Found]:
        """What shows of each past the frame's edge and nearer things."""
        voyage, found, size = self._voyage, [], self._voyage.model.size
        strip, nearer = strip_view(size[0], self._line), list[Floats]()
        for each in reversed(voyage.placed(time_s)):
            middle_y = (each.box[1] + each.box[3]) / 2
            points = strip.from_image(np.vstack([each.outline, (0, middle_y), (size[0], middle_y)]))
            level, sides = points[:-2], points[-2:, 0]
            whole = np.concatenate([level.min(axis=0), level.max(axis=0)])
            box, shown = _unhidden(whole, nearer)
            nearer.append(whole)
            box[::2] = box[::2].clip(sides[0] - 2, sides[1] + 2)
            shown *= geometry.share_inside(each.box[None], np.array([[0, 0, *size]])).item()
            kind = voyage.vessels[each.number].kind
            if shown < _LEAST_SHOWN_SHARE or (kind == "wall" and not self._clutter):
                continue
            errors = self._errors_of(each.number, fading)
            # Half are found at 12 px across a square of the same area, and nearly all at 18.
            side_px = math.sqrt(max(geometry.areas(box[None]).item(), 1))
            odds = min(7 * math.log(side_px / 12), 2.2 if kind in KINDS else -0.3)
            odds += 0.64 * errors.score + self._rng.normal(0, 0.48)
            score = 1 / (1 + math.exp(-odds))
            # No wall has been measured, so the second look says nothing of one.
            usual_odds = errors.as_vessel(side_px) if self._clutter and kind in KINDS else None
            found.append(
                _Found(
                    box=errors.applied(box, time_s),
                    score=score,
                    kind=KINDS.index(kind) if kind in KINDS else VESSEL,
                    judged=errors.judged(usual_odds, score),
                )
            )
        boxes = strip.in_image(np.reshape([each.box for each in found], (-1, 4)))
        return [each._replace(box=box) for each, box in zip(found, boxes, strict=True)]

    def _break_waves(self, time_s: float) -> None:
        real, rng, voyage = real_boxes(), self._rng, self._voyage
        self._fixed = [each for each in self._fixed if each.until_s > time_s]
        pose, half_view_deg = voyage.pose(time_s), (voyage.camera.field_of_view_deg or 60) / 2
        for _ in range(rng.poisson(real.waves_a_second * min(time_s - self._searched_s, 0.4))):
            wave = real.waves[rng.integers(len(real.waves))]
            dip = max(wave.depth * voyage.model.size[0] / voyage.model.focal_px, 0.003)
            bearing_deg = pose.heading_deg + (voyage.camera.yaw_deg or 0)
            offset_m = unit(bearing_deg + rng.uniform(-half_view_deg, half_view_deg)) * 3 / dip
            self._fixed.append(_Fixed(pose.position_m + offset_m, wave, time_s + wave.lasts_s))

    def _false(self, time_s: float, fading: float) -> list[_Found]:
        self._break_waves(time_s)
        voyage, found, width = self._voyage, [], self._voyage.model.size[0]
        to_world, eye_m = voyage.eye(voyage.pose(time_s))
        for index, each in enumerate(self._fixed):
            offset_m = each.place_m - eye_m[:2]
            ray = to_world.T @ (*offset_m, -eye_m[2])
            if ray[2] < 0.4 * np.hypot(*offset_m):
                continue
            x, y = voyage.model.pixels(ray[None])[0]
            half_px, tall_px = each.looks.width * width / 2, each.looks.height * width
            box, score = np.array([x - half_px, y - tall_px, x + half_px, y]), each.looks.score
            judged = math.nan  # a wave is gone before the answer comes
            if each.until_s == math.inf:
                errors = self._errors_of(("land", index), fading)
                box, score = errors.applied(box, time_s), min(score + 0.08 * errors.score, 0.99)
                judged = errors.judged(each.looks.judged, score)
            found.append(_Found(box, score, judged=judged))
        return found

    def detections(self, frame: Frame) -> Detections:
        """Of the frame that was made last."""
        time_s = frame.time_s - self._delay_s
        fading = math.exp(-abs(time_s - self._searched_s) / _SCORE_MEMORY_S)
        found = self._vessels(time_s, fading) + (
            self._false(time_s, fading) if self._clutter else []
        )
        self._searched_s = time_s
        boxes = np.reshape([each.box for each in found], (-1, 4))
        boxes = geometry.clip(boxes, frame.width, frame.height)
        inside = geometry.usable(boxes)
        return Detections(
            camera_id=frame.camera_id,
            number=frame.number,
            time_s=frame.time_s,
            boxes=boxes[inside],
            scores=np.array([each.score for each in found])[inside],
            kinds=np.array([each.kind for each in found], int)[inside],
            embedded=np.empty(0, int),
            embeddings=np.empty((0, 0)),
            water=np.empty((0, 0)),
            waterline=self._line,
            searched=np.array([[0, 0, frame.width, frame.height]]),
            judged=np.array([each.judged for each in found])[inside],
        )


def _unhidden(whole: Floats, nearer: list[Floats]) -> tuple[Floats, float]:
    """The box round what nearer things leave of it, and the share of it that they leave."""
    box = whole.copy()
    if not nearer:
        return box, 1.0
    for left, top, right, _ in nearer:
        # One that covers most of its height takes an end off it.
        if top < 0.7 * box[1] + 0.3 * box[3]:
            if left < box[0] < right < box[2]:
                box[0] = right
            elif box[0] < left < box[2] < right:
                box[2] = left
    covered = geometry.share_inside(whole[None], np.reshape(nearer, (-1, 4))).sum()
    return box, 1 - float(covered)
