"""Video files and folders of pictures, read from first frame to last."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import av

from edge.capture.decoding import PacketHook, PictureMaker, open_video, pixel_aspect_of
from edge.capture.tails import Tails, VideoPacket, spare_frames
from edge.config.camera import Camera
from edge.errors import MastheadError
from edge.messages.picture import Picture

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_USUAL_FPS = 30.0
MOST_THREADS = 4


def image_paths(folder: Path) -> list[Path]:
    """In the order people mean: 2.jpg before 10.jpg."""

    def natural(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", path.name.lower())]

    pictures = (p for p in folder.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES)
    return sorted((p for p in pictures if not p.name.startswith(".")), key=natural)


class ImageFolder:
    def __init__(self, folder: Path, fps: float | None, maker: PictureMaker) -> None:
        self._maker = maker
        self._paths = image_paths(folder)
        if not self._paths:
            raise MastheadError(f"{folder}: holds no pictures")
        self.fps, self.length = fps or _USUAL_FPS, len(self._paths)

    def __iter__(self) -> Iterator[tuple[float, Picture]]:
        for index, path in enumerate(self._paths):
            yield index / self.fps, self._maker.from_file(path, index / self.fps)


class VideoFile:
    """`fps`, if given, overrules the file's own timestamps."""

    def __init__(
        self,
        path: Path,
        fps: float | None,
        threads: int,
        on_packet: PacketHook,
        maker: PictureMaker,
    ) -> None:
        self._path = path
        self._trust_stamps = fps is None
        self._on_packet = on_packet
        self._maker = maker
        self._tracked_hz: Callable[[], float] = lambda: math.inf
        self._undecoded: dict[int | None, int] = {}  # before the key frame of each timestamp
        self._decoded: deque[av.VideoFrame] = deque()
        self._ahead = 0
        self._lead = 0
        # Named as a file, so that a colon in its name is not read as a protocol.
        self._container, self._stream = open_video(f"file:{path}")
        self._stream.thread_type, self._stream.thread_count = "AUTO", threads
        self.fps = fps or float(self._stream.average_rate or _USUAL_FPS)
        self._duration_s = (self._container.duration or 0) / av.time_base
        self.length = self._stream.frames or round(self._duration_s * self.fps)

    def decode_only_for(self, tracked_hz: Callable[[], float]) -> None:
        """Frames that tracking at that rate has no use for may then be left undecoded."""
        self._tracked_hz, self._lead = tracked_hz, MOST_THREADS

    def _decode(self, packets: list[VideoPacket]) -> None:
        for packet in packets:
            self._decoded += self._stream.decode(packet)
            self._ahead += 1

    def _ready(self) -> Iterator[av.VideoFrame]:
        """A fixed number behind the packets, so that what is left out is the same on any cores."""
        while self._decoded and max(self._ahead, len(self._decoded)) >= self._lead:
            self._ahead -= 1
            yield self._decoded.popleft()

    def _frames(self) -> Iterator[av.VideoFrame]:
        packets, end_s, damaged = 0, 0.0, False
        tails = Tails()
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    end_s = max(
                        end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    )
                if packet.stream is self._stream and packet.size:
                    if damaged := packet.is_corrupt:
                        break
                    packets += 1
                    if self._on_packet:
                        self._on_packet(packet, packets == 1)
                    spared, needed = tails.sift(packet, spare_frames(self.fps, self._tracked_hz()))
                    if spared:
                        self._undecoded[packet.pts] = len(spared)
                    self._decode(needed)
                    yield from self._ready()
        except av.FFmpegError:
            damaged = True
        with suppress(av.FFmpegError):
            self._decode(tails.rest())
        with suppress(av.FFmpegError):
            self._decoded += self._stream.decode(None)
        yield from self._decoded
        if self._stream.frames:
            # An AVI counts the frames that its camera dropped, so the clock must agree.
            short = packets < self._stream.frames and end_s * self.fps < self._stream.frames - 1.5
        else:
            short = end_s < self._duration_s - 0.5
        if damaged or short:
            of = f" of {self.length}" if self.length > packets else ""
            raise MastheadError(f"{self._path}: cut short or damaged after frame {packets}{of}")
        if not packets:
            raise MastheadError(f"{self._path}: holds no frames")

    def __iter__(self) -> Iterator[tuple[float, Picture]]:
        time_s, last_stamp_s = -1 / self.fps, None
        with self._container:
            for frame in self._frames():
                stamp_s = frame.time if self._trust_stamps else None
                step_s = 0 if stamp_s is None or last_stamp_s is None else stamp_s - last_stamp_s
                undecoded = self._undecoded.pop(frame.pts, 0)
                time_s += step_s if step_s > 0 else (1 + undecoded) / self.fps
                last_stamp_s = stamp_s
                picture = self._maker.from_frame(frame, time_s, pixel_aspect_of(self._stream))
                picture.undecoded_before = undecoded
                yield time_s, picture


def is_live(source: str) -> bool:
    return "://" in source or source.startswith("/dev/") or Path(source).is_char_device()


def open_recording(
    source: str,
    fps: float | None = None,
    threads: int = 1,
    on_packet: PacketHook = None,
    camera: Camera | None = None,
) -> ImageFolder | VideoFile:
    """`camera` tells whether the pictures are thermal, and the shape of their pixels."""
    path = Path(source)
    maker = PictureMaker(camera or Camera())
    if path.is_dir():
        return ImageFolder(path, fps, maker)
    if not path.exists():
        raise MastheadError(f"{path}: no such file or folder")
    if not path.is_file() or not path.stat().st_size:
        raise MastheadError(f"{path}: the file is empty")
    return VideoFile(path, fps, threads, on_packet, maker)
