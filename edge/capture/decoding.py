"""What files and streams share: opening with FFmpeg, and taking planes from its frames."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias, cast

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.plane import VideoPlane

from edge.capture.thermal import ContrastStretch, ThermalPicture
from edge.config.camera import MOST_ASPECT, Camera
from edge.config.secrets import public_address
from edge.errors import MastheadError
from edge.geometry.arrays import Pixels
from edge.messages.frames import Frame
from edge.messages.picture import Picture, glimpse_of, plane_shapes

# Shown each packet before it is decoded, and whether it is a decoder's first.
PacketHook: TypeAlias = Callable[["av.Packet[Any]", bool], None] | None
# FFmpeg will play a text file as a film of a terminal.
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")
_NEARLY_SQUARE = 0.01
# Formats whose first plane is 8-bit brightness.
_LUMA_FIRST = frozenset(
    {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}
)


def open_video(
    source: str,
    container_format: str | None = None,
    options: dict[str, str] | None = None,
    timeout_s: tuple[float, float] | None = None,
) -> tuple[InputContainer, av.VideoStream]:
    name = public_address(source).removeprefix("file:")
    began_s = time.monotonic()
    try:
        container = av.open(
            source, "r", container_format, options, timeout=timeout_s, metadata_errors="replace"
        )
    except av.FFmpegError as error:
        # Each of FFmpeg's protocols has its own error for a wait that we cut short.
        if timeout_s and time.monotonic() - began_s >= timeout_s[0]:
            problem = f"no answer in {timeout_s[0]:.0f} s"
        elif not isinstance(error, av.InvalidDataError | av.EOFError):
            problem = str(error.strerror)
        elif "://" in source:
            problem = "it hung up, or answered with something other than video"
        else:
            problem = "not a video, or cut off before its index"
        raise MastheadError(f"{name}: {problem}") from None
    stream = container.streams.best("video")
    codec = stream and stream.codec_context
    if not isinstance(stream, av.VideoStream) or not codec or codec.name in _TEXT_CODECS:
        container.close()
        raise MastheadError(f"{name}: holds no video")
    return container, stream


def seconds_of(ticks: int | None, packet: "av.Packet[Any]") -> float | None:
    """By the packet's clock. Sums with fractions would cost more than all else done with it."""
    unit = packet.time_base
    return None if ticks is None or not unit else ticks * unit.numerator / unit.denominator


def _plane(plane: VideoPlane, kind: str = "u1") -> Pixels:
    strides = plane.line_size, np.dtype(kind).itemsize
    return np.ndarray((plane.height, plane.width), kind, cast(bytes, plane), 0, strides)


def _upright(pixels: Pixels, frame: av.VideoFrame) -> Pixels:
    return np.rot90(pixels, round(frame.rotation / 90)) if frame.rotation else pixels


def picture_of(frame: av.VideoFrame) -> Picture:
    """The frame as it was coded, but turned upright. Its planes are not copied."""
    video = frame
    if frame.format.name != "yuv420p":
        # A pool of threads would not survive the fork of a worker.
        video = frame.reformat(format="yuv420p", dst_color_range="MPEG", threads=1)
    return Picture(*(_upright(_plane(plane), frame) for plane in video.planes))


def _counts_of(frame: av.VideoFrame) -> Pixels:
    if frame.format.components[0].bits <= 8:
        return picture_of(frame).planes[0]
    deep = frame.reformat(format="gray16le", threads=1)
    return _upright(_plane(deep.planes[0], "<u2"), frame)


def _resized(picture: Picture, size: tuple[int, int]) -> Picture:
    if size == (picture.width, picture.height):
        return picture
    shapes = zip(picture.planes, plane_shapes(*size), strict=True)
    return Picture(*(cv2.resize(plane, shape[::-1]) for plane, shape in shapes))


class _DecodedPicture(Picture):
    """Converted, turned and resized only when it is read, as most frames never are."""

    def __init__(self, frame: av.VideoFrame, size: tuple[int, int]) -> None:
        self._frame = frame
        self.width, self.height = size

    @cached_property
    def planes(self) -> tuple[Pixels, Pixels, Pixels]:
        return _resized(picture_of(self._frame), (self.width, self.height)).planes

    @cached_property
    def glimpse(self) -> Pixels:
        if self._frame.format.name in _LUMA_FIRST:
            return glimpse_of(_plane(self._frame.planes[0]))
        return glimpse_of(self.planes[0])


def picture_as_captured(decoded: av.VideoFrame, frame: Frame) -> Picture:
    """For a replay: the very picture that capture made of this decoded frame."""
    size = frame.width, frame.height
    if frame.levels:
        return ThermalPicture(cv2.resize(_counts_of(decoded), size), frame.levels)
    return _resized(picture_of(decoded), size)


def pixel_aspect_of(stream: av.VideoStream) -> float:
    return float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)


class PictureMaker:
    """Makes one camera's frames upright, with square pixels, and stretched if they are thermal."""

    def __init__(self, camera: Camera) -> None:
        self._pixel_aspect = camera.pixel_aspect
        self._stretch = ContrastStretch() if camera.spectrum == "thermal" else None

    def _square_size(self, shape: tuple[int, ...], stated_aspect: float) -> tuple[int, int]:
        """The coarser side is enlarged, so that no detail is lost."""
        height, width = shape[:2]
        aspect = self._pixel_aspect or stated_aspect
        if abs(aspect - 1) < _NEARLY_SQUARE or not 1 / MOST_ASPECT <= aspect <= MOST_ASPECT:
            return width, height
        if aspect > 1:
            return 2 * round(width * aspect / 2), height
        return width, 2 * round(height / aspect / 2)

    def _thermal(self, counts: Pixels, stated_aspect: float, time_s: float) -> Picture:
        assert self._stretch
        counts = cv2.resize(counts, self._square_size(counts.shape, stated_aspect))
        return ThermalPicture(counts, self._stretch.levels(counts, time_s))

    def from_frame(self, frame: av.VideoFrame, time_s: float, aspect: float = 1.0) -> Picture:
        """`aspect` is that of its pixels, as its stream states it."""
        shape = frame.height, frame.width
        if round(frame.rotation / 90) % 2:
            aspect = 1 / aspect
            shape = shape[::-1]
        if self._stretch:
            return self._thermal(_counts_of(frame), aspect, time_s)
        return _DecodedPicture(frame, self._square_size(shape, aspect))

    def from_file(self, path: Path, time_s: float) -> Picture:
        image = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH if self._stretch else cv2.IMREAD_COLOR)
        if image is None:
            raise MastheadError(f"{path}: not a picture")
        if self._stretch:
            if image.dtype not in (np.uint8, np.uint16):
                raise MastheadError(f"{path}: a thermal picture must hold 8- or 16-bit counts")
            return self._thermal(image, 1, time_s)
        return _resized(Picture.from_bgr(image), self._square_size(image.shape, 1))
