"""One connection to a camera, read on a thread of its own.

So a slow camera cannot hang its stage, and a packet's arrival is timed whatever we are busy with.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from edge.capture.clock import StreamClock
from edge.capture.decoding import open_video, seconds_of
from edge.config.camera import Camera
from edge.config.secrets import public_address
from edge.errors import MastheadError

# Cameras that wake an encoder for each viewer have been seen to take 6 s.
OPEN_TIMEOUT_S, READ_TIMEOUT_S = 15.0, 4.0
# A packet as old as this, with others behind it, shows that we are behind.
BEHIND_S = 0.3
_MOST_PACKETS, _MOST_BYTES = 600, 64 << 20
# These number their frames at a made-up 25 a second.
_UNSTAMPED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
_NETWORK_OPTIONS = {
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}


class Arrival(NamedTuple):
    packet: "av.Packet[Any]"
    time_s: float  # when it left the camera, as nearly as can be told


def open_camera(camera: Camera) -> tuple[InputContainer, av.VideoStream]:
    assert camera.source is not None
    timeout_s = OPEN_TIMEOUT_S, READ_TIMEOUT_S
    if "://" in camera.source:
        return open_video(camera.source, None, _NETWORK_OPTIONS, timeout_s)
    options = {"video_size": "{}x{}".format(*camera.size)} if camera.size else {}
    options |= {"framerate": str(camera.fps)} if camera.fps else {}
    # Over USB 2, most cameras reach their full size and rate only as MJPEG.
    best = "gray16le" if camera.spectrum == "thermal" else "mjpeg"
    with suppress(MastheadError):
        return open_video(camera.source, "v4l2", options | {"input_format": best}, timeout_s)
    return open_video(camera.source, "v4l2", options, timeout_s)


def is_stamped(container: InputContainer, camera: Camera) -> bool:
    return camera.timestamps and container.format.name not in _UNSTAMPED_FORMATS


def packets_of(container: InputContainer, stream: av.VideoStream) -> Iterator["av.Packet[Any]"]:
    """V4L2 gives a damaged USB frame as an empty packet, which a decoder takes for the end."""
    return (packet for packet in container.demux(stream) if packet.size)


def stamp_s(packet: "av.Packet[Any]") -> float | None:
    stamp = packet.pts if packet.dts is None else packet.dts
    return seconds_of(stamp, packet)


class Backlog:
    """Packets that wait to be decoded. Some are dropped only if a key frame can take over."""

    def __init__(self) -> None:
        self._waiting: deque[Arrival] = deque()
        self._bytes = 0
        self._needs_key = True
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def _drop_all(self) -> None:
        self.dropped += len(self._waiting)
        self._waiting.clear()
        self._bytes = 0

    def put(self, arrival: Arrival) -> None:
        if len(self._waiting) >= _MOST_PACKETS or self._bytes > _MOST_BYTES:
            self._drop_all()
            self._needs_key = True
        if arrival.packet.is_keyframe:
            self._needs_key = False
            if self._waiting and arrival.time_s - self._waiting[0].time_s > BEHIND_S:
                self._drop_all()
        if not self._needs_key:
            self._waiting.append(arrival)
            self._bytes += arrival.packet.size

    def take(self) -> Arrival:
        arrival = self._waiting.popleft()
        self._bytes -= arrival.packet.size
        return arrival


class Connection:
    def __init__(self, camera: Camera) -> None:
        assert camera.source is not None
        self._camera = camera
        self.name = public_address(camera.source)
        self.backlog = Backlog()
        self.heard_s = time.monotonic()
        self._problem: str | None = None
        self._news = threading.Condition()
        self._closing = threading.Event()
        threading.Thread(target=self._run, name="camera", daemon=True).start()

    def take(self, wait_s: float) -> Arrival | None:
        """The oldest packet. After the last, raises what ended the connection."""
        with self._news:
            self._news.wait_for(lambda: self.backlog or self._problem, wait_s)
            if self.backlog:
                return self.backlog.take()
        if self._problem:
            raise MastheadError(self._problem)
        return None

    def count_dropped(self) -> int:
        """Since this was last asked."""
        with self._news:
            dropped, self.backlog.dropped = self.backlog.dropped, 0
        return dropped

    def close(self) -> None:
        self._closing.set()

    def _end(self, problem: str) -> None:
        with self._news:
            self._problem = problem
            self._news.notify()

    def _run(self) -> None:
        try:
            container, stream = open_camera(self._camera)
        except MastheadError as error:
            self._end(str(error))
            return
        with container:
            self._end(f"{self.name}: {self._read(container, stream)}")
            # The stream's decoder is in use until then.
            self._closing.wait()

    def _read(self, container: InputContainer, stream: av.VideoStream) -> str:
        """Returns why it stopped."""
        clock = StreamClock()
        stamped = is_stamped(container, self._camera)
        try:
            for packet in packets_of(container, stream):
                now_s = self.heard_s = time.monotonic()
                stamp = stamp_s(packet) if stamped else None
                time_s = now_s if stamp is None else clock.time_of(stamp, now_s)
                with self._news:
                    self.backlog.put(Arrival(packet, time_s))
                    self._news.notify()
                if clock.falling_behind:
                    return (
                        f"the picture is {now_s - time_s:.1f} s late: lower the camera's bit rate,"
                        " or set timestamps = false if its clock is wrong"
                    )
                if self._closing.is_set():
                    break
        except av.ExitError:
            return "the camera has stopped sending"
        except av.FFmpegError as error:
            return str(error.strerror)
        return "the stream has ended"
