"""Cameras: V4L2 devices and network streams, and recordings played as if they were one."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator

import av
import numpy as np

from edge.capture.connection import (
    BEHIND_S,
    OPEN_TIMEOUT_S,
    Arrival,
    Connection,
    is_stamped,
    open_camera,
    packets_of,
)
from edge.capture.decoder import Decoder
from edge.capture.decoding import PacketHook, PictureMaker, pixel_aspect_of, seconds_of
from edge.capture.recordings import VideoFile, is_live, open_recording
from edge.capture.tails import Tails, spare_frames
from edge.capture.thermal import LONGEST_SHUTTER_S, ThermalPicture
from edge.config.camera import Camera
from edge.config.secrets import public_address
from edge.errors import MastheadError
from edge.messages.picture import Picture

Shot = tuple[float, Picture]
Rate = Callable[[], float]  # at which frames are being tracked now
_POLL_S = 0.2
# The frame rate is measured over so many packets, and a burst counts as no faster than this.
_RATE_PACKETS, _FASTEST_FPS = 30, 60
# With no picture for so long, health says why.
_SILENT_S = 2.5
# Longer than any wait that FFmpeg lets us cut short. A V4L2 driver can block for ever.
_STUCK_S = 3 * OPEN_TIMEOUT_S


def _every_frame_hz() -> float:
    return math.inf


class CameraStuckError(MastheadError):
    """Only the end of the process will free the device."""


class Feed:
    """Iterating gives (time, picture), or None when there is none yet. It never waits long."""

    def __init__(
        self, camera: Camera, on_packet: PacketHook = None, tracked_hz: Rate = _every_frame_hz
    ) -> None:
        assert camera.source is not None
        self._camera = camera
        self._source = camera.source
        self._on_packet = on_packet
        self._tracked_hz = tracked_hz
        self._maker = PictureMaker(camera)
        self._fresh: tuple[float, ThermalPicture] | None = None
        self._caught_up_s = math.inf
        self.dropped = 0
        self.behind = False  # packets have been waiting to be decoded for a while
        self.in_hardware = False
        self.silence: str | None = None  # why no picture has come lately

    def __iter__(self) -> Iterator[Shot | None]:
        for shot in self._streamed() if is_live(self._source) else self._played():
            yield None if shot and self._is_shuttered(*shot) else shot

    def _is_shuttered(self, time_s: float, picture: Picture) -> bool:
        """A thermal camera repeats its last frame then. Tracks must coast, not stand still."""
        if not isinstance(picture, ThermalPicture):
            return False
        if self._fresh and np.array_equal(picture.counts[::4], self._fresh[1].counts[::4]):
            return time_s - self._fresh[0] < LONGEST_SHUTTER_S
        self._fresh = time_s, picture
        return False

    def _played(self) -> Iterator[Shot | None]:
        camera = self._camera
        while True:
            recording = open_recording(self._source, camera.fps, 1, self._on_packet, camera)
            start_s = time.monotonic()
            for time_s, picture in recording:
                while (early_s := start_s + time_s - time.monotonic()) > 0:
                    time.sleep(min(early_s, _POLL_S))
                    yield None
                if early_s < -BEHIND_S:
                    self.dropped += round(-early_s * recording.fps)
                    start_s -= early_s
                yield start_s + time_s, picture
            time.sleep(min(1 / recording.fps, _POLL_S))

    def _explain_silence(self, connection: Connection, decoded_s: float, begun: bool) -> None:
        now_s = time.monotonic()
        if now_s - connection.heard_s > _STUCK_S:
            raise CameraStuckError(f"{connection.name}: the camera hangs")
        if now_s - decoded_s < _SILENT_S:
            self.silence = None
        elif now_s - connection.heard_s < _SILENT_S:
            self.silence = f"{connection.name}: waiting for a key frame"
        elif begun:
            self.silence = f"{connection.name}: the camera has stopped sending"
        else:
            self.silence = f"{connection.name}: no answer yet"

    def _note_backlog(self, packets: int, now_s: float) -> None:
        self._caught_up_s = min(self._caught_up_s, now_s) if packets else now_s
        self.behind = now_s - self._caught_up_s > BEHIND_S

    def _needed(self, connection: Connection) -> Iterator[tuple[Arrival, int] | None]:
        """The packets to decode, each with the number left undecoded before it."""
        tails, held = Tails(), deque[Arrival]()
        recent_s: deque[float] = deque(maxlen=_RATE_PACKETS + 1)
        while True:
            if not (arrival := connection.take(_POLL_S)):
                yield None
                continue
            held.append(arrival)
            recent_s.append(arrival.time_s)
            fps = _RATE_PACKETS / max(recent_s[-1] - recent_s[0], _RATE_PACKETS / _FASTEST_FPS)
            spare = spare_frames(fps, self._tracked_hz()) if len(recent_s) > _RATE_PACKETS else 0
            spared, needed = tails.sift(arrival.packet, spare)
            for packet in spared:
                held.popleft()
                if self._on_packet:  # a clip or a recording has every frame
                    self._on_packet(packet, False)
            for _ in needed:
                yield held.popleft(), len(spared)

    def _streamed(self) -> Iterator[Shot | None]:
        connection = Connection(self._camera)
        decoder: Decoder | None = None
        decoded_s, shown_s = time.monotonic(), -math.inf
        try:
            for needed in self._needed(connection):
                shots: list[Shot] = []
                if needed:
                    arrival, undecoded = needed
                    first = decoder is None
                    decoder = decoder or Decoder(_stream(arrival), self._camera.hardware_decoding)
                    now_s = time.monotonic()
                    # To catch up, all that is needed is decoded, but little of it is looked at.
                    stale = now_s - arrival.time_s > BEHIND_S and bool(connection.backlog)
                    wanted = not stale or now_s - shown_s > BEHIND_S
                    self._note_backlog(len(connection.backlog), now_s)
                    frames = decoder.decode(arrival.packet, needed=wanted)
                    self.in_hardware = decoder.in_hardware
                    if self._on_packet and (frames or wanted or arrival.packet.is_keyframe):
                        self._on_packet(arrival.packet, first)
                    if frames:
                        decoded_s = now_s
                    if wanted:
                        shown_s = now_s
                        shots = [self._shot(frame, arrival) for frame in frames]
                    else:
                        self.dropped += 1
                    if shots:
                        shots[0][1].undecoded_before = undecoded
                    self.dropped += connection.count_dropped()
                self._explain_silence(connection, decoded_s, begun=decoder is not None)
                yield from shots
                if not shots:
                    yield None
        finally:
            connection.close()

    def _shot(self, frame: av.VideoFrame, arrival: Arrival) -> Shot:
        """A decoder that holds frames back gives one that is older than the packet."""
        packet, time_s = arrival.packet, arrival.time_s
        stamp = packet.pts if packet.dts is None else packet.dts
        if stamp is not None and frame.pts is not None and stamp != frame.pts:
            held_s = seconds_of(stamp - frame.pts, packet) or 0.0
            time_s -= held_s if 0 < held_s < _SILENT_S else 0
        return time_s, self._maker.from_frame(frame, time_s, pixel_aspect_of(_stream(arrival)))


def _stream(arrival: Arrival) -> av.VideoStream:
    assert isinstance(arrival.packet.stream, av.VideoStream)
    return arrival.packet.stream


def _patient_stream(camera: Camera, source: str) -> Iterator[Shot]:
    container, stream = open_camera(camera)
    stamped = is_stamped(container, camera)
    decoder, maker = Decoder(stream, hardware=False), PictureMaker(camera)

    def shots(frames: list[av.VideoFrame]) -> Iterator[Shot]:
        for frame in frames:
            time_s = frame.time if stamped and frame.pts is not None else time.monotonic()
            yield time_s, maker.from_frame(frame, time_s, pixel_aspect_of(stream))

    with container:
        try:
            for packet in packets_of(container, stream):
                yield from shots(decoder.decode(packet))
            yield from shots(stream.decode(None))
        except av.FFmpegError as error:
            stopped = isinstance(error, av.ExitError)
            cause = "the camera has stopped sending" if stopped else error.strerror
            raise MastheadError(f"{public_address(source)}: the stream broke: {cause}") from None


def every_frame(camera: Camera, threads: int = 1, tracked_hz: Rate | None = None) -> Iterator[Shot]:
    """Of any source, to its end, dropping none but those that `tracked_hz` has no use for."""
    assert camera.source is not None
    if is_live(camera.source):
        return _patient_stream(camera, camera.source)
    recording = open_recording(camera.source, camera.fps, threads, camera=camera)
    if tracked_hz and isinstance(recording, VideoFile):
        recording.decode_only_for(tracked_hz)
    return iter(recording)
