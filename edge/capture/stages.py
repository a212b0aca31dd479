"""The capture stages: one that waits for its readers, and one that waits for nobody."""

import logging
import math
import os
from collections import deque
from collections.abc import Iterator

from edge.capture.budget import SearchBudget
from edge.capture.daylight import daylight_of
from edge.capture.key_frames import KeyFrames, TimeLapses, TrackedFrames
from edge.capture.packets import PacketSpooler
from edge.capture.recordings import MOST_THREADS
from edge.capture.streams import CameraStuckError, Feed, Shot, every_frame
from edge.capture.thermal import ThermalPicture
from edge.errors import MastheadError
from edge.messages.base import Message, Tick
from edge.messages.detections import DetectorLoad, Ready
from edge.messages.frames import Daylight, End, Frame, Released
from edge.messages.health import Health, PartId
from edge.messages.picture import Picture
from edge.messages.stage import Context, Every, Stage
from edge.messages.tracks import TimeLapse

log = logging.getLogger(__name__)
_RETRY_S = 0.5


class Framer:
    """Puts pictures in the ring, numbers them and marks the key frames."""

    def __init__(self, context: Context) -> None:
        self._context = context
        key_rate_hz = context.config.detector.key_frames_hz
        self.keys = KeyFrames(key_rate_hz)
        self.budget = SearchBudget(key_rate_hz, context.camera.yaw_deg or 0)
        # A drawn copy of the video needs every frame in the ring.
        rate_hz = math.inf if context.job.video else context.config.tracker.rate_hz
        self._full_rate_hz = max(rate_hz, key_rate_hz)
        self._sparing_rate_hz = max(rate_hz / 2, key_rate_hz)
        self.tracked = TrackedFrames(self._full_rate_hz)
        self._last_s = -math.inf
        self._daylight: Daylight = "day"

    def _choose_rate(self) -> None:
        """Short of cores, fewer frames are tracked, or no search would end before its frame did."""
        # At night the detector rests, and lights need every frame.
        short = self.budget.cores_are_short and self._daylight != "night"
        self.tracked.rate_hz = self._sparing_rate_hz if short else self._full_rate_hz

    def frame(self, time_s: float, picture: Picture, skipped: int = 0) -> Frame:
        """The `skipped` frames since the last, which are not tracked, still have their numbers."""
        if min(picture.width, picture.height) < 32:
            raise MastheadError(f"a frame of {picture.width}x{picture.height} is under 32x32")
        context = self._context
        self._last_s = time_s = max(time_s, self._last_s + 1e-4)
        if context.camera.spectrum == "visible":
            self._daylight = daylight_of(picture, self._daylight)
        self._choose_rate()
        offset = context.pictures.write(picture)
        for _ in range(skipped + 1):
            number = context.serials.take("frame", context.camera_index)
        key = self.keys.is_key(time_s, picture)
        return Frame(
            number=number,
            time_s=time_s,
            width=picture.width,
            height=picture.height,
            offset=offset,
            key=key,
            search_gaps=self.budget.gaps(time_s) if key else None,
            daylight=self._daylight,
            levels=picture.levels if isinstance(picture, ThermalPicture) else None,
            camera_id=context.camera.id,
        )


class FileCapture(Stage):
    listens = (Released, Ready, TimeLapse)
    per_camera = True

    def __init__(self, context: Context) -> None:
        camera = context.camera
        assert camera.source is not None
        threads = min(len(os.sched_getaffinity(0)), MOST_THREADS)
        self._framer, self._capacity = Framer(context), context.pictures.capacity
        self._pictures = self._tracked(every_frame(camera, threads, self._framer.tracked.needed_hz))
        self._time_lapses = TimeLapses(self._capacity, self._framer.tracked, self._framer.keys)
        self._in_flight: deque[Frame] = deque()
        self._next: tuple[float, Picture, int] | None = None
        self._count, self._ready, self._ended = 0, False, False

    def _tracked(
        self, pictures: Iterator[tuple[float, Picture]]
    ) -> Iterator[tuple[float, Picture, int]]:
        """Each with the number skipped before it. The last frame is always one of them."""
        skipped, problem = 0, None
        try:
            for time_s, picture in pictures:
                skipped += picture.undecoded_before
                if self._framer.tracked.includes(time_s, picture):
                    yield time_s, picture, skipped
                    skipped = 0
                else:
                    skipped += 1
        except MastheadError as error:
            problem = error
        if skipped:
            yield time_s, picture, skipped - 1
        if problem:
            raise problem

    def _has_room(self, picture: Picture) -> bool:
        if not self._in_flight:
            return True
        # A frame of another size clears the ring.
        newest = self._in_flight[-1]
        same_size = (newest.width, newest.height) == (picture.width, picture.height)
        return same_size and len(self._in_flight) < self._capacity

    def _step(self) -> Message | None:
        try:
            self._next = self._next or next(self._pictures, None)
            if self._next is None:
                return End(self._count)
            if not self._has_room(self._next[1]):
                return None
            self._in_flight.append(self._framer.frame(*self._next))
            self._time_lapses.note_frame(self._in_flight[-1].number)
        except MastheadError as error:
            return End(self._count, str(error))
        self._next, self._count = None, self._in_flight[-1].number
        return self._in_flight[-1]

    def handle(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Released):
            while self._in_flight and self._in_flight[0].number <= message.number:
                self._in_flight.popleft()
        elif isinstance(message, TimeLapse):
            self._time_lapses.hear(message)
        elif isinstance(message, Ready):
            self._ready = True
        elif self._ready and not self._ended:
            said = self._step()
            self._ended = isinstance(said, End)
            self.wait_s = 0 if isinstance(said, Frame) else Stage.wait_s
            if said:
                yield said


class LiveCapture(Stage):
    """Reconnects for ever."""

    listens = (DetectorLoad, Health)
    per_camera = True

    def __init__(self, context: Context) -> None:
        camera_id, spool = context.camera.id, context.spools.get(context.camera.id)
        keeps_raw = context.config.recording is not None
        self._spooler = PacketSpooler(spool, camera_id, keeps_raw) if spool else None
        self._camera_part = PartId("camera", camera_id)
        self._keys_part = PartId("key_frames", camera_id)
        self._framer = Framer(context)
        self._feed = Feed(
            context.camera,
            self._spooler.note if self._spooler else None,
            self._framer.tracked.needed_hz,
        )
        self._shots: Iterator[Shot | None] | None = None
        self._retry_at_s = 0.0
        self._report = Every(1.0)
        self._logged: deque[str] = deque(maxlen=4)  # since the last picture
        self._recent: deque[Frame] = deque(maxlen=30)
        self._skipped = 0
        self.wait_s = 0

    def _health(self, now_s: float) -> Iterator[Health]:
        first, last = self._recent[0], self._recent[-1]
        fps = (last.number - first.number) / max(last.time_s - first.time_s, 1e-3)
        age = f"{max(0, now_s - last.time_s) * 1000:.0f} ms old"
        detail = f"{last.width}x{last.height}, {fps:.0f} fps, {age}, {self._feed.dropped} dropped"
        detail += ", decoded in hardware" * self._feed.in_hardware
        yield Health(self._camera_part, now_s, "ok", detail)
        if rate_hz := self._framer.budget.lowered_rate_hz:
            cause = "heat" if self._framer.budget.hot else "load"
            yield Health(
                self._keys_part, now_s, "degraded", f"lowered to {rate_hz:.1f} Hz by {cause}"
            )
        else:
            yield Health(self._keys_part, now_s, "ok", "at the configured rate")

    def _failed(self, now_s: float, problem: str) -> Health:
        if problem not in self._logged:
            log.warning("%s", problem)
            self._logged.append(problem)
        return Health(self._camera_part, now_s, "failed", problem)

    def _publish(self, time_s: float, picture: Picture, now_s: float) -> Iterator[Message]:
        frame = self._framer.frame(time_s, picture, self._skipped)
        self._skipped = 0
        if self._feed.behind:
            self._framer.budget.note_falling_behind()
        self._logged.clear()
        self._recent.append(frame)
        yield from self._spooler.before(frame) if self._spooler else ()
        yield frame
        if self._report.due(now_s):
            yield from self._health(max(now_s, time_s))

    def _step(self, now_s: float) -> Iterator[Message]:
        self._shots = self._shots or iter(self._feed)
        self.wait_s = 0
        try:
            shot = next(self._shots)
            self._skipped += shot[1].undecoded_before if shot else 0
            if shot and self._framer.tracked.includes(*shot):
                yield from self._publish(*shot, now_s)
            elif shot:
                self._skipped += 1
            elif self._feed.silence and self._report.due(now_s):
                yield self._failed(now_s, self._feed.silence)
        except CameraStuckError:
            raise
        except MastheadError as error:
            self._shots = None
            self._retry_at_s = now_s + _RETRY_S
            self.wait_s = _RETRY_S / 2
            yield self._failed(now_s, str(error))

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case DetectorLoad(seconds, slowdown):
                self._framer.budget.note_cost(seconds, slowdown)
            case Health(PartId("temperature"), _, state):
                self._framer.budget.hot = state != "ok"
            case Tick(now_s) if now_s >= self._retry_at_s:
                yield from self._step(now_s)
