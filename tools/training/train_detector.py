"""Training a detector, alone or under a teacher."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import torch
from torch import Tensor, nn

from edge.inference.cells import STRIDES
from tools.training import foundation
from tools.training.batches import DEVICE, ON_GPU, Batch, BatchMaker
from tools.training.checkpoints import load_detector, save_detector
from tools.training.data.chance import Chance, pick_weighted
from tools.training.data.recipe import FRAME, STRIP, Size
from tools.training.data.sample import Sample
from tools.training.gradients import mixed_precision
from tools.training.loop import Schedule, train
from tools.training.loss import detection_loss, distillation_loss, stacked
from tools.training.networks.detector import NECK, Answer, Detector
from tools.training.networks.mobilenet import MobileNet
from tools.training.networks.teacher import TeacherBackbone

CHECKPOINT_FILE = "detector.pt"
SampleMaker: TypeAlias = Callable[[Chance, Size], Sample]
_SHARE_OF_STEPS = {STRIP: 0.75, FRAME: 0.25}
_STRIPS_PER_STEP = 128 if ON_GPU else 16
_TEACHER_STRIPS_PER_STEP = 48 if ON_GPU else 2


def starting_network(backbone: str, teacher: Path | None) -> Detector:
    network = Detector(backbone)
    if isinstance(network.backbone, MobileNet | TeacherBackbone):
        network.backbone.load_pretrained()
    if teacher:
        # The neck and head are the teacher's wherever their shapes agree.
        own = network.state_dict()
        taught = load_detector(teacher)[0].state_dict().items()
        fitting = {k: v for k, v in taught if k in own and own[k].shape == v.shape}
        network.load_state_dict({k: v for k, v in fitting.items() if "backbone" not in k}, False)
    return network


def placed(network: Detector) -> Detector:
    network.to(DEVICE).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


class Pupil(nn.Module):
    """A detector, with the layers through which it learns to guess DINOv2's features."""

    def __init__(self, network: Detector, samples_before: int, taught_width: int) -> None:
        super().__init__()
        self.network, self._samples_before = placed(network), samples_before
        self.guessers = nn.ModuleList(nn.Linear(w, taught_width, device=DEVICE) for w in NECK)
        if isinstance(network.backbone, MobileNet) and not ON_GPU:
            network.backbone.spare_a_cpu()

    def token_loss(self, answer: Answer, tokens: Tensor) -> Tensor:
        """`tokens` has one for each of the finest cells, perhaps of the first pictures only."""
        guess = tokens.new_zeros(1, 1, 1, 1)
        with mixed_precision():
            for guesser, level in reversed(list(zip(self.guessers, answer.features, strict=True))):
                if guess.numel() > 1:
                    guess = nn.functional.interpolate(guess, scale_factor=2.0)
                vectors = guesser(level[: len(tokens)].permute(0, 2, 3, 1))
                guess = guess + vectors.permute(0, 3, 1, 2)
        return foundation.unlikeness(guess.permute(0, 2, 3, 1), tokens)

    def save(self, path: Path, strips: int) -> None:
        """`strips` is how much it has been shown in this run, counted in samples of that size."""
        each = sum(share * STRIP[1] / size[1] for size, share in _SHARE_OF_STEPS.items())
        save_detector(self.network, path, self._samples_before + round(strips * each))


def batch_maker(make_sample: SampleMaker, strips: int = _STRIPS_PER_STEP) -> BatchMaker:
    def samples(rng: Chance) -> list[Sample]:
        size = pick_weighted(rng, _SHARE_OF_STEPS)
        return [make_sample(rng, size) for _ in range(strips * STRIP[1] // size[1])]

    return lambda rng: stacked(samples(rng))


def train_detector(
    start: tuple[Detector, int],
    make_sample: SampleMaker,
    schedule: Schedule,
    folder: Path,
    *,
    teacher: Path | None = None,
    dino: foundation.Foundation | None = None,
    compiled: bool = False,
    keeps_water: bool = False,
) -> Path:
    """Train from a network and the samples it has seen; return the checkpoint's path.

    `keeps_water` is for pictures whose water is not marked: the starting network marks it.
    """
    pupil, path = Pupil(*start, foundation.WIDTH), folder / CHECKPOINT_FILE
    large = isinstance(pupil.network.backbone, TeacherBackbone)
    strips = _TEACHER_STRIPS_PER_STEP if large else _STRIPS_PER_STEP
    guide = placed(load_detector(teacher)[0]).requires_grad_(False) if teacher else None
    original = copy.deepcopy(pupil.network).eval().requires_grad_(False) if keeps_water else None
    forward = torch.compile(pupil.network, dynamic=False) if compiled else pupil.network

    def losses(batch: Batch) -> dict[str, Tensor]:
        images = batch["images"]
        with mixed_precision():
            answer = forward(images)
            taught = guide(images) if guide else None
            water = original(images).water.float().sigmoid() if original else None
        terms = detection_loss(answer, batch)
        if water is not None:
            entropy = nn.functional.binary_cross_entropy_with_logits
            terms["water"] = entropy(answer.water.float(), water)
        if taught:
            terms["features"] = distillation_loss(answer, taught)
        if dino:
            # It costs many times what the pupil does, so it sees a quarter of the batch.
            tokens = dino(images[: len(images) // 4], STRIDES[0])
            terms["dino"] = 3 * pupil.token_loss(answer, tokens[:, 1:])
        return terms

    make_batch = batch_maker(make_sample, strips)
    train(pupil, make_batch, losses, schedule, folder, lambda mean, n: mean.save(path, n * strips))
    return path
