"""A frame as decoders make it: YUV 4:2:0 planes, turned into colour only where it is needed."""

from functools import cached_property

import cv2
import numpy as np

from edge.geometry.arrays import Floats, Pixels

_SMALL_WINDOW = 192 * 128
_GLIMPSE_SIZE = 48, 28


def _halved(plane: Pixels) -> Pixels:
    height, width = plane.shape[0] // 2, plane.shape[1] // 2
    even = plane[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)


class Plane:
    """One channel, with smaller copies made when first asked for."""

    def __init__(self, pixels: Pixels) -> None:
        self._levels = [pixels]

    def level(self, halvings: int) -> Pixels:
        while len(self._levels) <= halvings:
            self._levels.append(_halved(self._levels[-1]))
        return self._levels[halvings]

    def sampled(self, halvings: int) -> Pixels:
        """A copy of a level's size, for a fraction of the reading, and with some aliasing."""
        whole, step = self._levels[0], 1 << halvings
        height, width = whole.shape[0] // step, whole.shape[1] // step
        return cv2.resize(whole[: height * step, : width * step], (width, height))

    def halvings_for(self, step: float) -> int:
        """The level from which samples `step` pixels apart can be taken without aliasing."""
        most = min(self._levels[0].shape).bit_length() - 2
        return max(0, min(int(step * 1.15).bit_length() - 1, most))

    def window(self, to_plane: Floats, size: tuple[int, int], out: Pixels | None = None) -> Pixels:
        """Resample. `to_plane` is 2x3, from the window's pixels to this plane's."""
        (a, b, x), (c, d, y) = to_plane.tolist()
        halvings = self.halvings_for(min(abs(a) + abs(c), abs(b) + abs(d)))
        if halvings >= len(self._levels) and size[0] * size[1] <= _SMALL_WINDOW:
            # Shrink only the part that is wanted.
            reach = abs(a) * size[0] + abs(b) * size[1], abs(c) * size[0] + abs(d) * size[1]
            middle = x + (a * size[0] + b * size[1]) / 2, y + (c * size[0] + d * size[1]) / 2
            step = 1 << halvings
            (left, right), (top, bottom) = (
                (max(0, int(m - r / 2) // step * step - step), max(0, int(m + r / 2) + 2 * step))
                for m, r in zip(middle, reach, strict=True)
            )
            if min((part := self._levels[0][top:bottom, left:right]).shape) >= 4 * step:
                (plane := Plane(part)).level(halvings)
                return plane.window(to_plane - ((0, 0, left), (0, 0, top)), size, out)
        k = 0.5**halvings
        # OpenCV counts from the centres of pixels, and we count from their corners.
        x, y = (x + (a + b) / 2) * k - 0.5, (y + (c + d) / 2) * k - 0.5
        matrix = np.array([[a * k, b * k, x], [c * k, d * k, y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.level(halvings), matrix, size, out, flags, cv2.BORDER_REPLICATE)


def plane_shapes(width: int, height: int) -> list[tuple[int, int]]:
    chroma = (height + 1) // 2, (width + 1) // 2
    return [(height, width), chroma, chroma]


def glimpse_of(luma: Pixels) -> Pixels:
    """A tiny copy, made by reading only a few thousand pixels."""
    width, height = _GLIMPSE_SIZE
    sparse = cv2.resize(luma, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sparse, _GLIMPSE_SIZE, interpolation=cv2.INTER_AREA)


def box_window(box: Floats, size: tuple[int, int]) -> Floats:
    """The matrix that stretches a window of `size` over a box."""
    left, top, right, bottom = box
    return np.array([[(right - left) / size[0], 0, left], [0, (bottom - top) / size[1], top]])


class Picture:
    undecoded_before = 0  # frames of its video since the last picture

    def __init__(self, y: Pixels, u: Pixels, v: Pixels) -> None:
        self._planes = y, u, v
        self.height, self.width = y.shape

    @classmethod
    def from_bgr(cls, image: Pixels) -> "Picture":
        height, width = image.shape[:2]
        even = image
        if height % 2 or width % 2:
            even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        packed = cv2.cvtColor(even, cv2.COLOR_BGR2YUV_I420)
        u, v = packed[len(even) :].reshape(2, *plane_shapes(width, height)[1])
        return cls(packed[:height, :width], u, v)

    @property
    def planes(self) -> tuple[Pixels, Pixels, Pixels]:
        return self._planes

    @cached_property
    def luma(self) -> Plane:
        return Plane(self.planes[0])

    @cached_property
    def glimpse(self) -> Pixels:
        """Enough to tell whether the view has jumped."""
        return glimpse_of(self.planes[0])

    @cached_property
    def _chroma(self) -> list[Plane]:
        return [Plane(plane) for plane in self.planes[1:]]

    @property
    def box(self) -> Floats:
        return np.array([0.0, 0.0, self.width, self.height])

    def window(self, to_image: Floats, size: tuple[int, int]) -> Pixels:
        """BGR of an even `size`. `to_image` is 2x3, from the window's pixels to the picture's."""
        width, height = size
        packed = np.empty((height * 3 // 2, width), np.uint8)
        self.luma.window(to_image, size, packed[:height])
        halves = packed[height:].reshape(2, height // 2, width // 2)
        for plane, out in zip(self._chroma, halves, strict=True):
            plane.window(to_image * (1, 1, 0.5), (width // 2, height // 2), out)
        return cv2.cvtColor(packed, cv2.COLOR_YUV2BGR_I420)

    def planes_in(self, to_image: Floats, size: tuple[int, int]) -> list[Pixels]:
        """Y, U and V of a window, each of the whole `size`."""
        chroma = [plane.window(to_image / 2, size) for plane in self._chroma]
        return [self.luma.window(to_image, size), *chroma]

    def crop(self, box: Floats, size: tuple[int, int]) -> Pixels:
        return self.window(box_window(box, size), size)

    def bgr(self, widest: int | None = None) -> Pixels:
        """The whole picture, with each side rounded down to an even number of pixels."""
        scale = min(1.0, (widest or self.width) / self.width)
        size = max(2, int(self.width * scale) & ~1), max(2, int(self.height * scale) & ~1)
        return self.crop(np.array([0, 0, *size]) / scale, size)
