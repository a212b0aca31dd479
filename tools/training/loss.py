"""The detector's loss: task-aligned assignment, then presence, box, kind and water terms."""

from functools import cache

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from edge.inference.cells import BINS, STRIDES, cell_grid
from edge.kinds import MODEL_KINDS
from tools.training.batches import DEVICE, Batch
from tools.training.data.sample import Sample
from tools.training.data.stills import ANYTHING
from tools.training.networks.detector import Answer

_CELLS_PER_VESSEL, _MOST_VESSELS = 8, 32
_WEIGHTS = {"presence": 1.0, "box": 5.0, "edges": 1.0, "kind": 0.3, "water": 2.0}
_LEAST_IMITATED = 0.03
# Pads a list of boxes. It covers no cell.
_NO_BOX = (-99, -99, -98, -98)


def stacked(samples: list[Sample]) -> dict[str, NDArray[np.generic]]:
    """`water` holds wetness and how well it is known; `excused` marks the doubtful cells."""
    cells, shrink = torch.from_numpy(cell_grid(*samples[0].size[::-1])), 1 / STRIDES[0]
    boxes = np.full((len(samples), _MOST_VESSELS, 4), _NO_BOX, np.float32)
    kinds, excused = np.full(boxes.shape[:2], ANYTHING), []
    for index, sample in enumerate(samples):
        sample.doubt(np.arange(len(sample.boxes)) >= _MOST_VESSELS)
        count = len(sample.boxes)
        boxes[index, :count], kinds[index, :count] = sample.boxes, sample.kinds
        excused.append(_inside(cells, torch.from_numpy(sample.doubtful)).any(0).numpy())
    water = [cv2.resize(s.water, None, None, shrink, shrink, cv2.INTER_AREA) for s in samples]
    images = np.stack([sample.image for sample in samples])
    labels = {"boxes": boxes, "kinds": kinds, "excused": np.stack(excused)}
    return {"images": images, "water": np.stack(water), **labels}


@cache
def cells_of(height: int, width: int) -> Tensor:
    return torch.as_tensor(cell_grid(height, width), device=DEVICE)


def _area(sides: Tensor) -> Tensor:
    # The gradient of `prod` looks for zeros, which a recorded GPU step cannot do.
    return sides[..., 0] * sides[..., 1]


def _common(a: Tensor, b: Tensor) -> Tensor:
    sides = torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])
    return _area(sides.clamp(min=0))


def share_inside(a: Tensor, b: Tensor) -> Tensor:
    """How much of `a` lies in `b`."""
    return _common(a, b) / (_area(a[..., 2:] - a[..., :2]) + 1e-6)


def picked(table: Tensor, rows: Tensor) -> Tensor:
    """Some rows of each picture's table."""
    return table.take_along_dim(rows[..., None], 1)


def box_iou(a: Tensor, b: Tensor) -> Tensor:
    common = _common(a, b)
    areas = _area(a[..., 2:] - a[..., :2]) + _area(b[..., 2:] - b[..., :2])
    return common / (areas - common + 1e-6)


def _centre_penalty(a: Tensor, b: Tensor) -> Tensor:
    hull = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    apart = (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
    return apart.square().sum(-1) / (hull.square().sum(-1) + 1e-6)


def cell_boxes(cells: Tensor, edges: Tensor) -> Tensor:
    bins = torch.arange(BINS, device=edges.device)
    reach = (torch.unflatten(edges, -1, (4, BINS)).softmax(-1) * bins).sum(-1) * cells[..., 2:]
    return torch.cat([cells[..., :2] - reach[..., :2], cells[..., :2] + reach[..., 2:]], -1)


def _inside(cells: Tensor, boxes: Tensor) -> Tensor:
    """Which cells each box covers. A box smaller than a cell still covers the nearest."""
    half = ((boxes[..., None, 2:] - boxes[..., None, :2]) / 2).clamp(min=0.6 * STRIDES[0])
    centres = (boxes[..., None, :2] + boxes[..., None, 2:]) / 2
    within = (cells[:, :2] - centres).abs() < half
    return within[..., 0] & within[..., 1]


@torch.no_grad()
def assign(cells: Tensor, guesses: Tensor, scores: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """For each picture and cell: the vessel that it answers for, and the score it should give."""
    overlap = box_iou(boxes[:, :, None], guesses[:, None]) * _inside(cells, boxes)
    fitness = scores[:, None].sqrt() * overlap**4
    chosen = (fitness >= fitness.topk(_CELLS_PER_VESSEL).values[..., -1:]) & (overlap > 0)
    owner = (overlap * chosen).argmax(1)
    chosen &= owner[:, None] == torch.arange(boxes.shape[1], device=boxes.device)[:, None]
    fitness = fitness * chosen
    # A pixel's error costs a far vessel much of its overlap, but makes it no less a vessel.
    ceiling = (overlap * chosen).amax(2, keepdim=True).sqrt()
    return owner, (fitness / (fitness.amax(2, keepdim=True) + 1e-12) * ceiling).amax(1)


def _edge_loss(cells: Tensor, edges: Tensor, boxes: Tensor) -> Tensor:
    reach = torch.cat([cells[..., :2] - boxes[..., :2], boxes[..., 2:] - cells[..., :2]], -1)
    bins = torch.arange(BINS, device=edges.device)
    shares = (1 - ((reach / cells[..., 2:]).clamp(0, BINS - 1)[..., None] - bins).abs()).relu()
    return -(shares * torch.unflatten(edges, -1, (4, BINS)).log_softmax(-1)).sum(-1).mean(-1)


def allowed_kinds(logits: Tensor, kind_bits: Tensor) -> Tensor:
    """A label names the kinds it might be. The others' logits become minus infinity."""
    allowed = (kind_bits[..., None] >> torch.arange(len(MODEL_KINDS), device=logits.device)) & 1
    return logits.masked_fill(allowed == 0, -torch.inf)


def kind_loss(logits: Tensor, kind_bits: Tensor) -> Tensor:
    return -allowed_kinds(logits.log_softmax(-1), kind_bits).logsumexp(-1)


def detection_loss(answer: Answer, batch: Batch) -> dict[str, Tensor]:
    """The weighted terms, to be summed."""
    classes, entropy = answer.classes.float(), functional.binary_cross_entropy_with_logits
    cells, edges = cells_of(*batch["images"].shape[1:3]), answer.edges.float()
    guesses = cell_boxes(cells, edges.detach())
    owner, wanted = assign(cells, guesses, classes[..., 0].sigmoid(), batch["boxes"])
    counted, total = (wanted > 0) | ~batch["excused"], wanted.sum().clamp(min=len(wanted))
    weight, active = (wanted / total).topk(min(len(cells), _CELLS_PER_VESSEL * _MOST_VESSELS))
    owner, at, edges = owner.gather(1, active), cells[active], picked(edges, active)
    truth, kinds = picked(batch["boxes"], owner), batch["kinds"].gather(1, owner)
    guesses, water = cell_boxes(at, edges), batch["water"] / 255
    terms = {
        "presence": entropy(classes[..., 0], wanted, counted.float(), reduction="sum") / total,
        "box": ((1 - box_iou(guesses, truth) + _centre_penalty(guesses, truth)) * weight).sum(),
        "edges": (_edge_loss(at, edges, truth) * weight).sum(),
        "kind": (kind_loss(picked(classes, active)[..., 1:], kinds) * weight).sum(),
        "water": entropy(answer.water.float(), water[..., 0], water[..., 1]),
    }
    return {name: term * _WEIGHTS[name] for name, term in terms.items()}


def distillation_loss(answer: Answer, teacher: Answer) -> Tensor:
    """Both networks share a neck, so the student can copy its features channel by channel."""
    pairs = zip(answer.features, teacher.features, strict=True)
    errors = [functional.mse_loss(s.float(), t.float()) / t.float().var() for s, t in pairs]
    return 2 * torch.stack(errors).sum()


def imitation_loss(answer: Answer, teacher: Answer, images: Tensor) -> dict[str, Tensor]:
    """A better detector's presence, boxes, kinds and water, cell by cell. It needs no labels."""
    classes, edges = answer.classes.float(), answer.edges.float()
    taught_classes, taught_edges = teacher.classes.float(), teacher.edges.float()
    cells, entropy = cells_of(*images.shape[1:3]), functional.binary_cross_entropy_with_logits
    wanted = taught_classes[..., 0].sigmoid()
    total = wanted.sum().clamp(min=len(wanted))
    weight = wanted * (wanted > _LEAST_IMITATED) / total
    ours, theirs = cell_boxes(cells, edges), cell_boxes(cells, taught_edges)

    def surprise(logits: Tensor, taught: Tensor) -> Tensor:
        return -(taught.softmax(-1) * logits.log_softmax(-1)).sum(-1)

    bins = (torch.unflatten(each, -1, (4, BINS)) for each in (edges, taught_edges))
    terms = {
        "presence": entropy(classes[..., 0], wanted, reduction="sum") / total,
        "box": ((1 - box_iou(ours, theirs) + _centre_penalty(ours, theirs)) * weight).sum(),
        "edges": (surprise(*bins).mean(-1) * weight).sum(),
        "kind": (surprise(classes[..., 1:], taught_classes[..., 1:]) * weight).sum(),
        "water": entropy(answer.water.float(), teacher.water.float().sigmoid()),
    }
    return {f"taught {name}": term * _WEIGHTS[name] for name, term in terms.items()}
