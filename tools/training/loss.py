"""The detector's loss: task-aligned assignment, then presence, box, kind and water terms."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge.inference.cells import BINS, STRIDES, cell_grid
from edge.kinds import KINDS
from tools.training.data.sample import Sample
from tools.training.networks.detector import Answer

_CELLS_PER_VESSEL = 8
_WEIGHTS = {"presence": 1.0, "box": 5.0, "edges": 1.0, "kind": 0.3, "water": 2.0}


@dataclass
class Batch:
    images: Tensor
    water: Tensor  # batch, row, column, then wetness and how well it is known
    boxes: list[Tensor]
    kinds: list[Tensor]
    doubtful: list[Tensor]

    @classmethod
    def of(cls, samples: list[Sample], device: torch.device) -> "Batch":
        def tensor(array: object) -> Tensor:
            return torch.as_tensor(array, device=device)

        shrink = 1 / STRIDES[0]
        water = [cv2.resize(s.water, None, None, shrink, shrink, cv2.INTER_AREA) for s in samples]
        return cls(
            tensor(np.stack([sample.image for sample in samples])),
            tensor(np.stack(water)) / 255,
            [tensor(sample.boxes).float() for sample in samples],
            [tensor(sample.kinds) for sample in samples],
            [tensor(sample.doubtful).float() for sample in samples],
        )


def _iou(a: Tensor, b: Tensor) -> Tensor:
    sides = torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])
    common = sides.clamp(min=0).prod(-1)
    areas = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return common / (areas - common + 1e-6)


def _centre_penalty(a: Tensor, b: Tensor) -> Tensor:
    hull = torch.maximum(a[:, 2:], b[:, 2:]) - torch.minimum(a[:, :2], b[:, :2])
    apart = (a[:, :2] + a[:, 2:] - b[:, :2] - b[:, 2:]) / 2
    return apart.square().sum(1) / (hull.square().sum(1) + 1e-6)


def _boxes(cells: Tensor, edges: Tensor) -> Tensor:
    bins = torch.arange(BINS, dtype=torch.float32, device=edges.device)
    reach = torch.unflatten(edges, -1, (4, BINS)).softmax(-1) @ bins * cells[:, 2:]
    return torch.cat([cells[:, :2] - reach[..., :2], cells[:, :2] + reach[..., 2:]], -1)


def _inside(cells: Tensor, boxes: Tensor) -> Tensor:
    """Which cells each box covers. A box smaller than a cell still covers the nearest."""
    half = ((boxes[:, 2:] - boxes[:, :2]) / 2).clamp(min=0.6 * STRIDES[0])
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    return ((cells[:, :2] - centres[:, None]).abs() < half[:, None]).all(-1)


def assign(cells: Tensor, guesses: Tensor, scores: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
    """The cells that answer for a vessel, which vessel each has, and the score each should give."""
    overlap = _iou(boxes[:, None], guesses) * _inside(cells, boxes)
    fitness = scores.sqrt() * overlap**4
    best = fitness.topk(_CELLS_PER_VESSEL, dim=1).indices
    chosen = torch.zeros_like(overlap, dtype=torch.bool).scatter_(1, best, True) & (overlap > 0)
    owner = (overlap * chosen).argmax(0)
    chosen &= owner == torch.arange(len(boxes), device=boxes.device)[:, None]
    fitness = fitness * chosen
    # A pixel's error costs a far vessel much of its overlap, but makes it no less a vessel.
    ceiling = (overlap * chosen).amax(1, keepdim=True).sqrt()
    wanted = (fitness / (fitness.amax(1, keepdim=True) + 1e-12) * ceiling).amax(0)
    active = chosen.any(0).nonzero()[:, 0]
    return active, owner[active], wanted[active]


def _edge_loss(cells: Tensor, edges: Tensor, boxes: Tensor) -> Tensor:
    reach = torch.cat([cells[:, :2] - boxes[:, :2], boxes[:, 2:] - cells[:, :2]], 1) / cells[:, 2:]
    bins = torch.arange(BINS, device=edges.device)
    shares = (1 - (reach.clamp(0, BINS - 1)[..., None] - bins).abs()).clamp(min=0)
    return -(shares * torch.unflatten(edges, -1, (4, BINS)).log_softmax(-1)).sum(-1).mean(-1)


def _kind_loss(logits: Tensor, kind_bits: Tensor) -> Tensor:
    """A label names the kinds it might be, and any of them is right."""
    allowed = (kind_bits[:, None] >> torch.arange(len(KINDS), device=logits.device)) & 1
    return -logits.log_softmax(-1).masked_fill(allowed == 0, -torch.inf).logsumexp(-1)


def detection_loss(answer: Answer, batch: Batch) -> dict[str, Tensor]:
    """The weighted terms, to be summed."""
    classes, entropy = answer.classes.float(), functional.binary_cross_entropy_with_logits
    cells = torch.as_tensor(cell_grid(*batch.images.shape[1:3]), device=classes.device)
    wanted, counted = torch.zeros_like(classes[..., 0]), torch.ones_like(classes[..., 0])
    chosen = [(wanted[0, :0].long(), batch.boxes[0][:0], batch.kinds[0][:0])]
    with torch.no_grad():
        scores = classes[..., 0].sigmoid()
        for index, boxes in enumerate(batch.boxes):
            counted[index, _inside(cells, batch.doubtful[index]).any(0)] = 0
            if len(boxes):
                near = _inside(cells, boxes).any(0).nonzero()[:, 0]
                near = functional.pad(near, (0, max(0, _CELLS_PER_VESSEL - len(near))))
                guesses = _boxes(cells[near], answer.edges[index, near].float())
                active, owner, target = assign(cells[near], guesses, scores[index, near], boxes)
                active = near[active]
                wanted[index, active], counted[index, active] = target, 1
                chosen.append(
                    (active + index * len(cells), boxes[owner], batch.kinds[index][owner])
                )
    flat, truth, kinds = map(torch.cat, zip(*chosen, strict=True))
    total = wanted.sum().clamp(min=len(batch.boxes))
    weight, at = wanted.flatten()[flat] / total, cells[flat % len(cells)]
    edges = answer.edges.flatten(0, 1)[flat].float()
    guesses = _boxes(at, edges)
    terms = {
        "presence": entropy(classes[..., 0], wanted, counted, reduction="sum") / total,
        "box": (1 - _iou(guesses, truth) + _centre_penalty(guesses, truth)) @ weight,
        "edges": _edge_loss(at, edges, truth) @ weight,
        "kind": _kind_loss(classes.flatten(0, 1)[flat, 1:], kinds) @ weight,
        "water": entropy(answer.water.float(), batch.water[..., 0], batch.water[..., 1]),
    }
    return {name: term * _WEIGHTS[name] for name, term in terms.items()}


def distillation_loss(answer: Answer, teacher: Answer) -> Tensor:
    """Both networks share a neck, so the student can copy its features channel by channel."""
    pairs = zip(answer.features, teacher.features, strict=True)
    errors = [functional.mse_loss(s.float(), t.float()) / t.float().var() for s, t in pairs]
    return 2 * torch.stack(errors).sum()
