"""The motion stage, which runs beside the detector."""

from collections import deque
from collections.abc import Iterator

from edge.messages.base import Message, Tick
from edge.messages.detections import Detections
from edge.messages.frames import Frame
from edge.messages.instruments import Readings
from edge.messages.motion import ExpectedHorizon
from edge.messages.stage import Context, Stage
from edge.messages.tracks import Tracks
from edge.motion.estimator import MotionEstimator


class CameraMotion(Stage):
    listens = (Frame, Detections, Readings, Tracks)
    unhurried = (Readings,)
    replayed = True
    per_camera = True

    def __init__(self, context: Context) -> None:
        self._live, self._pictures = context.job.live, context.pictures
        self._estimator = MotionEstimator(context.config, context.camera)
        self._frames: deque[Frame] = deque(maxlen=64)
        self._measured = self._tracked = 0  # frame numbers

    def _measure(self, frame: Frame) -> Iterator[Message]:
        self._measured = frame.number
        if not self._pictures.intact(frame):
            return
        motion = self._estimator.step(frame, self._pictures.read(frame))
        if frame.key and (expected := motion.expected_horizon):
            yield ExpectedHorizon(frame.time_s, expected, camera_id=frame.camera_id)
        if self._pictures.intact(frame):
            yield motion

    def _catch_up(self) -> Iterator[Message]:
        """Behind the camera, all but key frames and the newest two are dropped."""
        while self._frames:
            frame = self._frames.popleft()
            if frame.key or len(self._frames) < 2:
                yield from self._measure(frame)

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Frame():
                self._frames.append(message)
            case Detections():
                self._estimator.scenery.hear(message)
            case Readings():
                self._estimator.own.hear(message)
            case Tracks():
                self._tracked = message.motion.frame.number
            case Tick() if self._live:
                yield from self._catch_up()
        # A file goes in step with tracking, or its tracks would depend on which process won.
        if not self._live and self._frames and self._measured == self._tracked:
            yield from self._measure(self._frames.popleft())
