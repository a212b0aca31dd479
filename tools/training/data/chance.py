"""Random choices that sample makers share."""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import cv2
import numpy as np

from edge.arrays import Floats

Chance: TypeAlias = np.random.Generator
_Item = TypeVar("_Item")


def pick(rng: Chance, items: Sequence[_Item]) -> _Item:
    return items[int(rng.integers(len(items)))]


def pick_weighted(rng: Chance, weights: dict[_Item, float]) -> _Item:
    totals = np.cumsum(list(weights.values()))
    return list(weights)[int(np.searchsorted(totals, rng.random() * totals[-1]))]


def log_uniform(rng: Chance, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def smooth_noise(rng: Chance, size: tuple[int, int], grain: tuple[float, float]) -> Floats:
    """Noise of about unit spread whose blobs are `grain` pixels wide and high."""
    shape = int(size[1] / grain[1]) + 2, int(size[0] / grain[0]) + 2
    return cv2.resize(rng.standard_normal(shape, np.float32), size, interpolation=cv2.INTER_CUBIC)
