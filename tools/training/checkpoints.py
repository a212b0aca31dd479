"""Networks saved in fp16, with what is needed to go on training them."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from tools.training.networks.detector import Detector


def save_atomically(state: dict[str, Any], path: Path) -> None:
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def save_network(network: nn.Module, path: Path, **facts: object) -> None:
    # Batch norm's statistics of raw pixel levels would overflow a half float.
    weights = {k: (v.half() if v.dim() > 1 else v).cpu() for k, v in network.state_dict().items()}
    save_atomically({"format": 1, "weights": weights, **facts}, path)


def load_detector(path: Path) -> tuple[Detector, int]:
    """The network, and how many samples it has been trained on."""
    state = torch.load(path, map_location="cpu")
    network = Detector(state["backbone"])
    network.load_state_dict(state["weights"])
    return network.eval(), state["samples"]
