"""The second look's loss. Boxes are fractions of the tile."""

import torch
from torch import Tensor
from torch.nn import functional

from edge.inference.tiles import PATCHES
from tools.training.batches import DEVICE
from tools.training.loss import box_iou, picked
from tools.training.second_look.head import Reading, patch_centres
from tools.training.second_look.lessons import Lessons
from tools.training.second_look.truth import Vessels

# Range is taken from the waterline, so the lower edge counts double.
_EDGE_WEIGHTS = torch.tensor([1.0, 0.7, 1.0, 2.0], device=DEVICE)
_CENTRES = patch_centres()[:, None, :2].to(DEVICE)
_SURE_CHANCE, _POSSIBLE_CHANCE = 0.6, 0.1
# A few labels are wrong either way, so none is quite believed.
_LABEL_NOISE = 0.004


def _cell_loss(cells: Tensor, vessels: Vessels) -> tuple[Tensor, Tensor]:
    """A patch answers for the vessel in whose middle it lies, if the tile shows most of that."""
    boxes, chances = vessels.boxes[:, None], vessels.chances[:, None]
    half = ((boxes[..., 2:] - boxes[..., :2]) / 2).clamp(min=0.9 / PATCHES)
    # From each patch to each box's centre, where 1 is the box's edge.
    away = ((_CENTRES - (boxes[..., 2:] + boxes[..., :2]) / 2).abs() / half).amax(-1)
    shown = (box_iou(boxes, boxes.clamp(0, 1)) > 0.7) & (chances > _SURE_CHANCE)
    nearest, owner = (away + 9 * ~shown).min(-1)
    wanted = (nearest < 0.6).float()
    background = (away + 9 * (chances < _POSSIBLE_CHANCE)).amin(-1) > 1
    total = wanted.sum().clamp(min=len(wanted))
    presence = functional.binary_cross_entropy_with_logits(
        cells[..., 0], wanted, wanted + background, reduction="sum"
    )
    overlap = box_iou(cells[..., 1:], picked(vessels.boxes, owner))
    return presence / total, ((1 - overlap) * wanted).sum() / total


def second_look_loss(reading: Reading, lessons: Lessons) -> dict[str, Tensor]:
    """The weighted terms, to be summed."""
    asked, wanted = lessons.candidate[:, 2] > 0, lessons.chances
    chances = _LABEL_NOISE + (1 - 2 * _LABEL_NOISE) * reading.odds.sigmoid()
    entropy = -(wanted * chances.log() + (1 - wanted) * (1 - chances).log()).mean(1)
    shown = lessons.vessel.clamp(-0.1, 1.1)
    sides = (shown[:, 2:] - shown[:, :2]).repeat(1, 2).clamp(min=0.1)
    errors = ((reading.box - shown) / sides).abs() @ _EDGE_WEIGHTS
    weights = 0.25 * wanted[:, 0] + 0.75 * wanted[:, 1]
    weights = weights / weights.sum().clamp(min=1)
    surprise = -(lessons.kind_chances * reading.kinds.log_softmax(-1)).sum(-1)
    presence, cell_boxes = _cell_loss(reading.cells, lessons.neighbours)
    return {
        "verdict": 3 * (entropy * asked).mean(),
        "box": 2.5 * (errors * weights).sum(),
        "kind": 0.4 * (surprise * weights).sum(),
        "presence": 0.5 * presence,
        "cell boxes": cell_boxes,
    }
