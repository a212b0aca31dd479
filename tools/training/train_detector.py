"""Training a detector, alone or under a teacher."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import torch
from torch import Tensor, nn

from tools.training.checkpoints import load_detector, save_network
from tools.training.data.chance import Chance, pick_weighted
from tools.training.data.recipe import FRAME, STRIP, Size
from tools.training.data.sample import Sample
from tools.training.loop import DEVICE, Schedule, mixed_precision, train
from tools.training.loss import Batch, detection_loss, distillation_loss
from tools.training.networks.detector import Detector
from tools.training.networks.mobilenet import MobileNet

CHECKPOINT_FILE = "detector.pt"
SampleMaker: TypeAlias = Callable[[Chance, Size], Sample]
_SHARE_OF_STEPS = {STRIP: 0.75, FRAME: 0.25}
_PIXELS_PER_STEP = 16 * STRIP[0] * STRIP[1]


def starting_network(backbone: str, teacher: Path | None) -> Detector:
    network = Detector(backbone)
    if isinstance(network.backbone, MobileNet):
        network.backbone.load_pretrained()
    if teacher:
        # The neck and head are the teacher's wherever their shapes agree.
        own = network.state_dict()
        taught = load_detector(teacher)[0].state_dict().items()
        fitting = {k: v for k, v in taught if k in own and own[k].shape == v.shape}
        network.load_state_dict({k: v for k, v in fitting.items() if "backbone" not in k}, False)
    return network


def _placed(network: Detector) -> Detector:
    network.to(DEVICE).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def train_detector(
    start: tuple[Detector, int],
    make_sample: SampleMaker,
    schedule: Schedule,
    folder: Path,
    *,
    teacher: Path | None = None,
    compiled: bool = False,
    keeps_water: bool = False,
) -> Path:
    """Train from a network and the samples it has seen; return the checkpoint's path.

    `keeps_water` is for pictures whose water is not marked: the starting network marks it.
    """
    network, samples_before = _placed(start[0]), start[1]
    guide = _placed(load_detector(teacher)[0]).requires_grad_(False) if teacher else None
    original = copy.deepcopy(network).eval().requires_grad_(False) if keeps_water else None
    forward = torch.compile(network, dynamic=False) if compiled else network

    def losses(rng: Chance) -> dict[str, Tensor]:
        size = pick_weighted(rng, _SHARE_OF_STEPS)
        count = _PIXELS_PER_STEP // (size[0] * size[1])
        batch = Batch.of([make_sample(rng, size) for _ in range(count)], DEVICE)
        with mixed_precision():
            answer = forward(batch.images)
            taught = guide(batch.images) if guide else None
            water = original(batch.images).water.float().sigmoid() if original else None
        terms = detection_loss(answer, batch)
        if water is not None:
            terms["water"] = nn.functional.binary_cross_entropy_with_logits(
                answer.water.float(), water
            )
        return terms | {"features": distillation_loss(answer, taught)} if taught else terms

    def publish(averaged: nn.Module, steps: int) -> None:
        per_step = sum(s * _PIXELS_PER_STEP / (w * h) for (w, h), s in _SHARE_OF_STEPS.items())
        samples = samples_before + round(steps * per_step)
        path = folder / CHECKPOINT_FILE
        save_network(averaged, path, backbone=network.backbone_name, samples=samples)

    train(network, losses, schedule, folder, publish)
    return folder / CHECKPOINT_FILE
