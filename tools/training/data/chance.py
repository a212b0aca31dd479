"""Random choices that sample makers share."""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import numpy as np

Chance: TypeAlias = np.random.Generator
_Item = TypeVar("_Item")


def pick(rng: Chance, items: Sequence[_Item]) -> _Item:
    return items[int(rng.integers(len(items)))]


def pick_weighted(rng: Chance, weights: dict[_Item, float]) -> _Item:
    totals = np.cumsum(list(weights.values()))
    return list(weights)[int(np.searchsorted(totals, rng.random() * totals[-1]))]


def log_uniform(rng: Chance, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
