"""A weighted mean of checkpoints from one line of training.

A long run fits its few cameras too well. Blending in an early checkpoint gives back some of what
it forgot (Wortsman et al., WiSE-FT, 2022).
"""

from pathlib import Path

import numpy as np
import torch

from tools.training.checkpoints import load_detector, save_detector
from tools.training.progress import shown
from tools.training.train_detector import SampleMaker, batch_maker

_BATCHES = 50


def blend(shares: dict[Path, float], make_sample: SampleMaker, out: Path) -> None:
    networks, samples = zip(*map(load_detector, shares), strict=True)
    weights = torch.tensor(list(shares.values())) / sum(shares.values())
    network, make, rng = networks[0], batch_maker(make_sample), np.random.default_rng(0)
    with torch.no_grad():
        for values in zip(*(each.parameters() for each in networks), strict=True):
            values[0].copy_(torch.stack(values, -1) @ weights)
        # The statistics of a mean of networks are not the mean of their statistics.
        for layer in network.train().modules():
            if isinstance(layer, torch.nn.BatchNorm2d) and layer.training:
                layer.reset_running_stats()
                layer.momentum = None
        for _ in shown(range(_BATCHES), "Blending"):
            network(torch.from_numpy(make(rng)["images"]))
    save_detector(network, out, max(samples))
