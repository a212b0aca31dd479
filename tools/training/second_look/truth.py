"""The vessels in a batch of samples, from their labels and a teacher that sees what they miss."""

from typing import NamedTuple

import torch
from torch import Tensor

from tools.training.batches import Batch
from tools.training.loss import allowed_kinds, box_iou, picked, share_inside
from tools.training.peaks import Peaks

_SAME_VESSEL_IOU, _SAME_BOX_IOU = 0.4, 0.55
# The teacher's scores between which a box goes from surely no vessel to surely one.
_NO_VESSEL_SCORE, _SURE_SCORE = 0.12, 0.55
# A labelled vessel that even the teacher cannot make out is only partly believed.
_CHANCE_OF_AN_UNSEEN_LABEL = 0.4


class Vessels(NamedTuple):
    boxes: Tensor
    chances: Tensor  # zero for padding
    kind_chances: Tensor


def ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)


def known_vessels(batch: Batch, taught: Peaks) -> Vessels:
    labels, belief = batch["boxes"], ramp(taught.scores, _NO_VESSEL_SCORE, _SURE_SCORE)
    overlap = box_iou(labels[:, :, None], taught.boxes[:, None])
    fit, twin = (overlap * (overlap > _SAME_VESSEL_IOU) * belief[:, None].sqrt()).max(-1)
    seen, twins = fit > 0, picked(taught.boxes, twin)
    chances = _CHANCE_OF_AN_UNSEEN_LABEL + (1 - _CHANCE_OF_AN_UNSEEN_LABEL) * (
        belief.gather(1, twin) * seen
    )
    # Labels are drawn loosely and each in its own way, which the teacher's box evens out.
    agreed = seen & (box_iou(labels, twins) > _SAME_BOX_IOU)
    boxes = torch.where(agreed[..., None], (labels + twins) / 2, labels)
    kinds = allowed_kinds(picked(taught.kinds, twin) * seen[..., None], batch["kinds"])
    unlabelled = (overlap.amax(1) < _SAME_VESSEL_IOU) & (
        share_inside(taught.boxes[:, None], labels[:, :, None]).amax(1) < 0.7
    )
    return Vessels(
        boxes=torch.cat([boxes, taught.boxes], 1),
        chances=torch.cat([chances * (labels[..., 2] > 0), belief * unlabelled], 1),
        kind_chances=torch.cat([kinds, taught.kinds], 1).softmax(-1),
    )
