"""What the detector last said of the scene, carried along with the camera."""

import cv2
import numpy as np
from cachetools import FIFOCache

from edge.geometry.arrays import Floats, Pixels
from edge.geometry.horizon import Horizon
from edge.geometry.masks import OwnStructure
from edge.messages.detections import Detections

_TARGET_SCORE = 0.4
_STALE_S = 3.0
_KEY_FRAMES_AWAITED = 12
# With no waterline to go by, the share of the picture that is taken to be clear of our own deck.
_ABOVE_DECK = 0.75


class Scenery:
    def __init__(self, structure: OwnStructure) -> None:
        self._structure = structure
        self._scene: Detections | None = None
        # The camera's motion since the scene's frame, and since each key frame that may yet be one.
        self._since_scene = np.eye(3)
        self._since_key: FIFOCache[int, Floats] = FIFOCache(_KEY_FRAMES_AWAITED)

    def hear(self, scene: Detections) -> None:
        if scene.water.size and scene.number in self._since_key:
            self._scene, self._since_scene = scene, self._since_key[scene.number].copy()

    def advance(self, matrix: Floats, time_s: float, key_number: int | None) -> None:
        if self._scene:
            self._since_scene = matrix @ self._since_scene
        for moved in self._since_key.values():
            moved[:] = matrix @ moved
        if key_number is not None:
            self._since_key[key_number] = np.eye(3)
        if self._scene and time_s - self._scene.time_s > _STALE_S:
            self._scene = None

    @property
    def known(self) -> bool:
        return self._scene is not None

    @property
    def scene(self) -> Detections | None:
        """The newest, unless it is stale."""
        return self._scene

    def waterline(self, width: int) -> Horizon | None:
        line = self._scene and self._scene.waterline
        return line.moved(self._since_scene, width) if line else None

    def fixed_things(self, shape: tuple[int, ...], shrink: int, own_parts: Pixels | None) -> Pixels:
        """A mask, `shrink` times smaller than the frame, of all but water, targets and our boat."""
        size, scene = (shape[1], shape[0]), self._scene
        allowed: Pixels = 1 - self._structure.covering(size)
        if own_parts is not None:
            allowed &= cv2.resize(1 - own_parts, size, interpolation=cv2.INTER_NEAREST)
        if not (scene and scene.waterline):
            allowed[int(_ABOVE_DECK * len(allowed)) :] = 0
        if scene is None:
            return allowed
        dry = cv2.resize(
            (scene.water < 0.5).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST
        )
        if scene.waterline:
            # Whatever is dry below the waterline is afloat, or is our own rail.
            y = scene.waterline.y_at(np.array([0, size[0] * shrink])) / shrink - 1
            below = [(0, y[0]), (size[0], y[1]), (size[0], 4 * size[1]), (0, 4 * size[1])]
            cv2.fillConvexPoly(dry, np.array(below, np.int32), [0])
        for box in (scene.boxes[scene.scores > _TARGET_SCORE] / shrink + (-3, -3, 4, 4)).astype(
            int
        ):
            dry[max(box[1], 0) : box[3], max(box[0], 0) : box[2]] = 0
        scale = np.array([shrink, shrink, 1])
        moved = self._since_scene * scale / scale[:, None]
        allowed &= cv2.warpPerspective(dry, moved, size, flags=cv2.INTER_NEAREST)
        return allowed
