"""Networks saved in fp16, with what is needed to go on training them."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tools.training.networks.detector import Detector


def save_atomically(state: dict[str, Any], path: Path) -> None:
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def save_weights(weights: dict[str, Tensor], path: Path, **facts: object) -> None:
    # Batch norm's statistics of raw pixel levels would overflow a half float.
    halved = {name: (w.half() if w.dim() > 1 else w).cpu() for name, w in weights.items()}
    save_atomically({"format": 1, "weights": halved, **facts}, path)


def save_detector(network: Detector, path: Path, samples: int) -> None:
    save_weights(network.state_dict(), path, backbone=network.backbone_name, samples=samples)


def load_detector(path: Path) -> tuple[Detector, int]:
    """The network, and how many samples it has been trained on."""
    state = torch.load(path, map_location="cpu")
    network = Detector(state["backbone"])
    network.load_state_dict(state["weights"])
    return network.eval(), state["samples"]
