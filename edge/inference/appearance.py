"""Li-TAE embeddings, for only those detections that need one."""

from pathlib import Path

import numpy as np

from edge.config.model_facts import DEFAULT_EMBEDDER
from edge.geometry import boxes as geometry
from edge.geometry.arrays import Floats, Ints, Pixels
from edge.inference.found import Found
from edge.inference.runtimes import open_network
from edge.messages.picture import Picture

CROP_SIZE = (64, 64)
# One size of batch, since each is compiled and held apart, at 15 MB.
_BATCH, _MOST_A_SEARCH = 2, 6
_REFRESH_S, _CROWDED_REFRESH_S = 1.5, 0.3
_LOWEST_SCORE, _SMALLEST_AREA = 0.35, 100.0


class Embedder:
    def __init__(
        self, runtime: str, path: Path = DEFAULT_EMBEDDER, kernels: Path | None = None
    ) -> None:
        self._network = open_network(path, runtime, 1, kernels)

    def warm_up(self) -> None:
        self.embed([np.zeros((*CROP_SIZE, 3), np.uint8)])

    def embed(self, crops: list[Pixels]) -> Floats:
        """Unit vectors, one for each crop."""
        padded = np.stack(crops + crops[:1] * (-len(crops) % _BATCH))
        batches = padded.reshape(-1, _BATCH, *padded.shape[1:])
        vectors = np.vstack([self._network.run(batch)[0].copy() for batch in batches])[: len(crops)]
        units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return units


class Appearances:
    """Follows boxes from key frame to key frame, just well enough to know which are new."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._boxes, self._embedded_s = np.empty((0, 4)), np.empty(0)

    def _due(self, boxes: Floats, time_s: float) -> Ints:
        embedded_s = np.full(len(boxes), time_s - 10 * _REFRESH_S)
        if len(self._boxes) and len(boxes):
            apart = np.abs(geometry.to_centres(boxes)[:, None] - geometry.to_centres(self._boxes))
            distance = apart.max(axis=2) / geometry.sizes(boxes).max(axis=1, keepdims=True)
            known = distance.min(axis=1) < 0.6
            embedded_s[known] = self._embedded_s[distance.argmin(axis=1)[known]]
        crowded = (geometry.intersections(boxes, boxes) > 0).sum(axis=1) > 1
        overdue = (time_s - embedded_s) / np.where(crowded, _CROWDED_REFRESH_S, _REFRESH_S)
        due = np.argsort(-overdue, kind="stable")[: min(_MOST_A_SEARCH, (overdue >= 1).sum())]
        embedded_s[due] = time_s
        self._boxes, self._embedded_s = boxes, embedded_s
        return due

    def describe(self, picture: Picture, found: Found, time_s: float) -> tuple[Ints, Floats]:
        """Which boxes were embedded, and their embeddings."""
        clear = (found.scores > _LOWEST_SCORE) & (geometry.areas(found.boxes) > _SMALLEST_AREA)
        due = np.flatnonzero(clear)[self._due(found.boxes[clear], time_s)]
        crops = [picture.crop(box, CROP_SIZE) for box in found.boxes[due]]
        return due, self._embedder.embed(crops) if crops else np.empty((0, 0), np.float32)
