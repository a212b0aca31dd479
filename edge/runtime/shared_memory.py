"""Memory that the workers inherit. It has no name, so the kernel frees it however they die."""

import mmap
import os
import weakref
from typing import get_args

import numpy as np

from edge.errors import MastheadError
from edge.geometry.arrays import Pixels
from edge.messages.frames import Frame
from edge.messages.picture import Picture, plane_shapes
from edge.messages.stage import Serial

# About a second of tracked frames: as long as tracking waits for the detector.
FRAMES_HELD = 10
_HEADER_BYTES = 4096


def _reserve(descriptor: int, size: int) -> None:
    """Before it is used, so that running short is an error and not a SIGBUS."""
    try:
        os.posix_fallocate(descriptor, 0, size)
    except OSError as error:
        raise MastheadError(f"cannot reserve {size >> 20} MB of memory: {error.strerror}") from None


def allocate(label: str, size: int) -> mmap.mmap:
    with os.fdopen(os.memfd_create(f"masthead-{label}"), "r+b", buffering=0) as file:
        _reserve(file.fileno(), size)
        return mmap.mmap(file.fileno(), size)


def _bytes(width: int, height: int) -> int:
    return sum(rows * columns for rows, columns in plane_shapes(width, height))


class Spool:
    """One writer, any readers, no lock. Offsets only rise, so each tells its own generation."""

    def __init__(self, label: str, capacity: int) -> None:
        self.capacity, memory = capacity, allocate(label, _HEADER_BYTES + capacity)
        self._claimed = memoryview(memory)[:8].cast("q")
        self._bytes = np.frombuffer(memory, np.uint8, offset=_HEADER_BYTES)

    def claim(self, size: int) -> int:
        offset = self._claimed[0]
        if offset % self.capacity + size > self.capacity:
            offset += -offset % self.capacity
        self._claimed[0] = offset + size
        return offset

    def at(self, offset: int, size: int) -> Pixels:
        return self._bytes[offset % self.capacity :][:size]

    def holds(self, offset: int) -> bool:
        return self._claimed[0] - offset <= self.capacity

    def put(self, data: memoryview) -> int:
        offset = self.claim(len(data))
        self.at(offset, len(data))[:] = np.frombuffer(data, np.uint8)[: self.capacity]
        return offset

    def copy(self, offset: int, size: int) -> bytes | None:
        data = self.at(offset, size).tobytes()
        return data if self.holds(offset) else None


class Ring:
    """The newest `capacity` frames, as their three planes. A frame's offset is its serial number.

    There is room for frames of the largest size, but only what the real ones fill is reserved.
    """

    def __init__(self, largest_frame: tuple[int, int], capacity: int = FRAMES_HELD) -> None:
        self.capacity = capacity
        self._most_bytes = _bytes(*largest_frame)
        self._file = os.fdopen(os.memfd_create("masthead-ring"), "r+b", buffering=0)
        weakref.finalize(self, self._file.close)
        self._file.truncate(_HEADER_BYTES + capacity * self._most_bytes)
        memory = mmap.mmap(self._file.fileno(), 0)
        _reserve(self._file.fileno(), _HEADER_BYTES)
        self._written = memoryview(memory)[:8].cast("q")
        self._frame_bytes = memoryview(memory)[8:16].cast("q")
        self._bytes = np.frombuffer(memory, np.uint8, offset=_HEADER_BYTES)

    def _at(self, offset: int, width: int, height: int) -> Picture:
        start = offset % self.capacity * _bytes(width, height)
        planes = []
        for rows, columns in plane_shapes(width, height):
            planes.append(self._bytes[start : start + rows * columns].reshape(rows, columns))
            start += rows * columns
        return Picture(*planes)

    def _resize_for(self, picture: Picture) -> None:
        size = _bytes(picture.width, picture.height)
        if size > self._most_bytes:
            shape = f"{picture.width}x{picture.height}"
            raise MastheadError(f"a frame of {shape} is larger than camera.largest_frame")
        _reserve(self._file.fileno(), _HEADER_BYTES + self.capacity * size)
        # The slots move, so no earlier frame is intact.
        self._written[0] += self.capacity
        self._frame_bytes[0] = size

    def write(self, picture: Picture) -> int:
        if _bytes(picture.width, picture.height) != self._frame_bytes[0]:
            self._resize_for(picture)
        offset = self._written[0]
        self._written[0] = offset + 1
        slot = self._at(offset, picture.width, picture.height)
        for target, source in zip(slot.planes, picture.planes, strict=True):
            np.copyto(target, source)
        return offset

    def read(self, frame: Frame) -> Picture:
        return self._at(frame.offset, frame.width, frame.height)

    def intact(self, frame: Frame) -> bool:
        return self._written[0] - frame.offset <= self.capacity


class IdAllocator:
    """Serial numbers. Each counter has one stage that takes from it, so none needs a lock."""

    _NAMES = get_args(Serial)

    def __init__(self, taken: list[int] | None = None, cameras: int = 1) -> None:
        self._cameras = max(cameras, 1)
        counters = len(self._NAMES) * self._cameras
        self._taken = memoryview(allocate("ids", 8 * counters)).cast("q")
        for index, count in enumerate(taken or ()):
            self._taken[index] = count

    def take(self, serial: Serial, camera: int = 0) -> int:
        index = camera * len(self._NAMES) + self._NAMES.index(serial)
        self._taken[index] += 1
        count = self._taken[index]
        return (count - 1) * self._cameras + camera + 1 if serial == "track" else count

    def taken(self) -> list[int]:
        return self._taken.tolist()


class Heartbeat:
    """What one worker shows the supervisor: when it last beat, and how many sends overflowed."""

    def __init__(self) -> None:
        memory = memoryview(allocate("heartbeat", 16))
        self.beat_s, self.overflows = memory[:8].cast("d"), memory[8:].cast("q")
