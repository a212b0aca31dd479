"""Teaching the shipped models together, since the teacher's answer costs more than all of them."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from tools.training.batches import DEVICE, ON_GPU, Batch
from tools.training.foundation import unlikeness
from tools.training.gradients import mixed_precision
from tools.training.loop import Schedule, train
from tools.training.loss import detection_loss, imitation_loss
from tools.training.networks.detector import Answer, Detector
from tools.training.networks.teacher import TeacherBackbone
from tools.training.peaks import peaks
from tools.training.second_look.lessons import Lessons, draw_lessons
from tools.training.second_look.loss import second_look_loss
from tools.training.second_look.network import SecondLookNetwork
from tools.training.second_look.truth import known_vessels
from tools.training.train_detector import CHECKPOINT_FILE, Pupil, SampleMaker, batch_maker, placed

STRIPS_PER_STEP = 96 if ON_GPU else 4
_TILES_PER_STRIP, _LABELS_UNDER_A_TEACHER = 4, 0.35


class Teacher:
    """Any detector. Its tokens are DINOv2's if it has them, and otherwise its finest features."""

    def __init__(self, network: Detector) -> None:
        self._precision = torch.bfloat16 if ON_GPU else torch.float32
        self._network = placed(network).eval().requires_grad_(False).to(self._precision)
        self.width = self.answer(torch.zeros(1, 32, 32, 3, device=DEVICE))[1].shape[1]

    def answer(self, images: Tensor) -> tuple[Answer, Tensor]:
        levels, backbone = images.to(self._precision).permute(0, 3, 1, 2), self._network.backbone
        if isinstance(backbone, TeacherBackbone):
            tokens = backbone.tokens(levels)
            return self._network.answer(backbone.levels(tokens)), tokens[:, -backbone.dino.width :]
        answer = self._network.answer(backbone(levels))
        return answer, answer.features[0]


class SecondLookPupil(nn.Module):
    """With the layer through which it learns to guess the teacher's tokens."""

    def __init__(self, network: SecondLookNetwork, taught_width: int) -> None:
        super().__init__()
        self.network = network.to(DEVICE)
        self.guesser = nn.Linear(network.dino.width, taught_width, device=DEVICE)

    def losses(self, lessons: Lessons) -> dict[str, Tensor]:
        reading, tokens = self.network(lessons.tiles, lessons.candidate)
        with mixed_precision():
            guess = self.guesser(tokens[:, 1:, -self.guesser.in_features :])
        taught = lessons.taught_tokens.flatten(2).mT
        return second_look_loss(reading, lessons) | {"tokens": 2 * unlikeness(guess, taught)}


class Classroom(nn.Module):
    def __init__(self, detector: Pupil, second_look: SecondLookPupil) -> None:
        super().__init__()
        self.detector, self.second_look = detector, second_look

    def losses(
        self, batch: Batch, teacher: Teacher, proposers: list[Detector]
    ) -> dict[str, Tensor]:
        images = batch["images"]
        taught, tokens = teacher.answer(images)
        with mixed_precision():
            answer = self.detector.network(images)
            weaker = [proposer(images) for proposer in proposers]
        labelled = torch.stack(list(detection_loss(answer, batch).values())).sum()
        half = tokens[: len(tokens) // 2].flatten(2).mT
        terms = {
            "labels": _LABELS_UNDER_A_TEACHER * labelled,
            "tokens": 2 * self.detector.token_loss(answer, half),
            **imitation_loss(answer, taught, images),
        }
        proposals = [peaks(each, images) for each in (answer, *weaker)]
        vessels = known_vessels(batch, peaks(taught, images))
        count = _TILES_PER_STRIP * STRIPS_PER_STEP
        lessons = draw_lessons(images, tokens, vessels, proposals, count)
        pupils = {"detector": terms, "second_look": self.second_look.losses(lessons)}
        return {
            f"{pupil} {name}": term for pupil, own in pupils.items() for name, term in own.items()
        }

    def save(self, folder: Path, steps: int) -> None:
        self.detector.save(folder / CHECKPOINT_FILE, steps * STRIPS_PER_STEP)
        self.second_look.network.save(folder / "second_look.pt")


def distil(
    classroom: Classroom,
    teacher: Teacher,
    proposers: list[Detector],
    make_sample: SampleMaker,
    schedule: Schedule,
    folder: Path,
) -> None:
    """`proposers` are weaker detectors. They keep making the mistakes that the pupils, on pictures
    that they have learned, no longer make, and the second look needs those to learn from."""
    proposers = [placed(proposer).eval().requires_grad_(False) for proposer in proposers]
    losses = partial(classroom.losses, teacher=teacher, proposers=proposers)
    make_batch = batch_maker(make_sample, STRIPS_PER_STEP)
    train(classroom, make_batch, losses, schedule, folder, lambda mean, n: mean.save(folder, n))
