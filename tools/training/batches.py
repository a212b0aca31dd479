"""Samples stacked into tensors of fixed shapes, made by as many processes as can be spared."""

import itertools
import os
from collections.abc import Callable, Iterator
from typing import TypeAlias

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from tools.training.data.chance import Chance

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"
Batch: TypeAlias = dict[str, Tensor]
BatchMaker: TypeAlias = Callable[[Chance], dict[str, NDArray[np.generic]]]


class _ByStep(Dataset[Batch]):
    def __init__(self, make: BatchMaker, seed: int) -> None:
        self._make, self._seed = make, seed

    def __getitem__(self, step: int) -> Batch:
        cv2.setNumThreads(1)
        arrays = self._make(np.random.default_rng([self._seed, step]))
        return {name: torch.from_numpy(array) for name, array in arrays.items()}


def batches(make: BatchMaker, seed: int, first_step: int) -> Iterator[Batch]:
    """Each step's batch depends only on the seed and the step, so a run resumes exactly."""
    workers = len(os.sched_getaffinity(0)) - 1 if ON_GPU else 0
    steps = itertools.count(first_step)
    return iter(
        DataLoader(_ByStep(make, seed), None, sampler=steps, num_workers=workers, pin_memory=ON_GPU)
    )
