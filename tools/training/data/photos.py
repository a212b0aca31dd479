"""Real photographs held in memory, and windows cut from them at any scale."""

from functools import cached_property, lru_cache

import cv2
import numpy as np

from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Pixels
from tools.training.data.sample import Sample
from tools.training.data.stills import STRETCH, Still

_PICTURES_IN_MEMORY = 12_000


@lru_cache(maxsize=_PICTURES_IN_MEMORY)
def _pixels(photo: "Photo") -> list[Pixels]:
    """The picture at full, half and quarter size, so that no window shrinks many pixels."""
    levels = [photo.still.read()]
    for _ in range(2):
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


class Photo:
    def __init__(self, still: Still, wetness: Pixels | None = None, exact: bool = False) -> None:
        """`wetness` covers the picture at any resolution; unless `exact`, its edges are vague."""
        self.still = still
        if wetness is None:
            self.water = np.zeros((1, 1, 2), np.uint8)
        else:
            grid = cv2.resize(wetness, (96, 96)) if not exact else wetness
            known = np.ones_like(grid, bool) if exact else (grid < 40) | (grid > 215)
            self.water = np.dstack([grid > 127, known]).astype(np.uint8) * 255

    @property
    def levels(self) -> list[Pixels]:
        return _pixels(self)

    @cached_property
    def size(self) -> Floats:
        """Width and height at the picture's natural shape."""
        height, width = self.levels[0].shape[:2]
        return np.array([width * STRETCH.get(self.still.set_name, 1.0), height])

    @cached_property
    def content(self) -> Floats:
        """The box inside any black bars, in fractions."""
        lit = cv2.bitwise_not(cv2.inRange(self.levels[1], np.zeros(3), np.full(3, 12.0)))
        x, y, width, height = cv2.boundingRect(lit)
        box: Floats = np.divide([x, y, x + width, y + height], lit.shape[::-1] * 2)
        return box if width and height else np.array([0.0, 0.0, 1.0, 1.0])

    def window(self, size: tuple[int, int], scale: Floats, point: Floats, at: Floats) -> Sample:
        """Put `point` of the picture as near `at` of the window as fits; both are fractions.

        `scale` is raised where the picture would not fill the window.
        """
        corner, room = self.content[:2], self.content[2:] - self.content[:2]
        span = size / (self.size * scale)
        span /= max(1.0, *(span / room))
        start = np.clip(point - at * span, corner, np.maximum(corner, corner + room - span))
        levels = self.levels
        shrink = span[1] * levels[0].shape[0] / size[1]
        level = levels[int(np.clip(np.log2(shrink * 1.4), 0, len(levels) - 1))]

        def cut(source: Pixels) -> Pixels:
            step = span * source.shape[1::-1] / size
            shift = start * source.shape[1::-1] + step / 2 - 0.5
            matrix = np.column_stack([np.diag(step), shift])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(source, matrix, size, None, flags, cv2.BORDER_REPLICATE)

        def move(boxes: Floats) -> Floats:
            moved: Floats = (boxes - np.tile(start, 2)) * np.tile(size / span, 2)
            return moved

        boxes, doubtful = move(self.still.boxes), move(self.still.doubtful)
        return Sample(cut(level), cut(self.water), boxes, self.still.kinds, doubtful).trim_labels()

    def round_vessel(self, rng: np.random.Generator, size: tuple[int, int], side: float) -> Sample:
        """A window in which one labelled vessel's longer side is about `side` pixels."""
        boxes = self.still.boxes
        if not len(boxes):
            return self.anywhere(rng, size, rng.uniform(0.5, 1.3))
        box = boxes[None, rng.integers(len(boxes))]
        scale = min(side / (geometry.sizes(box) * self.size).max(), 2.5)
        scales = scale * np.array([rng.uniform(0.85, 1.15), 1.0])
        return self.window(size, scales, geometry.centres(box)[0], rng.uniform(0.2, 0.8, 2))

    def anywhere(self, rng: np.random.Generator, size: tuple[int, int], scale: float) -> Sample:
        return self.window(size, np.full(2, scale), rng.random(2), np.full(2, 0.5))

    @cached_property
    def shore_rows(self) -> Floats:
        """The heights, as fractions, at which dry turns to wet going down."""
        wet = cv2.resize(self.water[..., 0], (8, 64), interpolation=cv2.INTER_AREA) > 127
        return np.nonzero(wet[1:] & ~wet[:-1])[0] / 64

    def round_shore(self, rng: np.random.Generator, size: tuple[int, int], scale: float) -> Sample:
        row = rng.choice(self.shore_rows) if len(self.shore_rows) else rng.random()
        point, at = np.array([rng.random(), row]), np.array([0.5, rng.uniform(0.3, 0.75)])
        return self.window(size, np.full(2, scale), point, at)

    def region(self, top: float, bottom: float) -> Pixels:
        """Rows of the picture between two fractions of its height, without black bars."""
        image = self.levels[0]
        left, first, right, last = self.content * np.tile(image.shape[1::-1], 2)
        rows = slice(int(max(first + 2, top * len(image))), int(min(last - 2, bottom * len(image))))
        return image[rows, int(left) + 2 : int(right) - 2]
