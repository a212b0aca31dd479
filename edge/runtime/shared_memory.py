"""Memory that the workers inherit. It has no name, so the kernel frees it however they die."""

import mmap
import os
from typing import get_args

import numpy as np

from edge.errors import MastheadError
from edge.messages import Frame
from edge.picture import Picture, plane_shapes
from edge.stage import Serial

_LARGEST_FRAMES_HELD = 5
_HEADER_BYTES = 4096


def allocate(label: str, size: int) -> mmap.mmap:
    descriptor = os.memfd_create(f"masthead-{label}")
    try:
        # Reserved now, so that running short is an error here and not a SIGBUS at sea.
        os.posix_fallocate(descriptor, 0, size)
        return mmap.mmap(descriptor, size)
    except OSError as error:
        raise MastheadError(f"cannot reserve {size >> 20} MB of memory: {error.strerror}") from None
    finally:
        os.close(descriptor)


def _bytes(width: int, height: int) -> int:
    return sum(rows * columns for rows, columns in plane_shapes(width, height))


class Ring:
    """One writer, any readers, no lock. Offsets only rise, so each tells its own generation."""

    def __init__(self, largest_frame: tuple[int, int]) -> None:
        self.capacity = _LARGEST_FRAMES_HELD * _bytes(*largest_frame)
        memory = allocate("ring", _HEADER_BYTES + self.capacity)
        self._claimed = memoryview(memory)[:8].cast("q")
        self._pixels = np.frombuffer(memory, np.uint8, offset=_HEADER_BYTES)

    def _at(self, offset: int, width: int, height: int) -> Picture:
        start, planes = offset % self.capacity, []
        for rows, columns in plane_shapes(width, height):
            planes.append(self._pixels[start : start + rows * columns].reshape(rows, columns))
            start += rows * columns
        return Picture(*planes)

    def write(self, picture: Picture) -> int:
        size, offset = _bytes(picture.width, picture.height), self._claimed[0]
        if size * _LARGEST_FRAMES_HELD > self.capacity:
            shape = f"{picture.width}x{picture.height}"
            raise MastheadError(f"a frame of {shape} is larger than camera.largest_frame")
        if offset % self.capacity + size > self.capacity:
            offset += -offset % self.capacity
        self._claimed[0] = offset + size
        slot = self._at(offset, picture.width, picture.height)
        for target, source in zip(slot.planes, picture.planes, strict=True):
            np.copyto(target, source)
        return offset

    def read(self, frame: Frame) -> Picture:
        return self._at(frame.offset, frame.width, frame.height)

    def intact(self, frame: Frame) -> bool:
        return self._claimed[0] - frame.offset <= self.capacity


class Ledger:
    """Serial numbers. Each has one stage that takes from it, so none needs a lock."""

    _NAMES = get_args(Serial)

    def __init__(self) -> None:
        self._taken = memoryview(allocate("ledger", 8 * len(self._NAMES))).cast("q")

    def take(self, serial: Serial, count: int = 1) -> int:
        index = self._NAMES.index(serial)
        self._taken[index] += count
        return self._taken[index] - count + 1


class Pulse:
    """What one worker shows the supervisor: when it last beat, and how many sends overflowed."""

    def __init__(self) -> None:
        memory = memoryview(allocate("pulse", 16))
        self.beat_s, self.overflows = memory[:8].cast("d"), memory[8:].cast("q")
