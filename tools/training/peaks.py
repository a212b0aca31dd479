"""A detector's answer as a short list of boxes for each picture, in tensors of fixed shapes."""

from typing import NamedTuple

from torch import Tensor

from edge.inference.found import SAME_IOU, VOTING_IOU
from tools.training.loss import box_iou, cell_boxes, cells_of, picked, share_inside
from tools.training.networks.detector import Answer

_CELLS_WEIGHED, _BOXES_KEPT = 256, 24


class Peaks(NamedTuple):
    boxes: Tensor
    scores: Tensor  # zero where a picture has too few
    kinds: Tensor  # logits


def peaks(answer: Answer, images: Tensor) -> Peaks:
    """The best of each cluster of cells, placed at the weighted mean of those that agree."""
    classes, cells = answer.classes.detach().float(), cells_of(*images.shape[1:3])
    scores, rows = classes[..., 0].sigmoid().topk(min(_CELLS_WEIGHED, len(cells)))
    boxes = cell_boxes(cells[rows], picked(answer.edges.detach(), rows).float())
    overlap = box_iou(boxes[:, :, None], boxes[:, None])
    inside = share_inside(boxes[:, :, None], boxes[:, None])
    nested = (inside.maximum(inside.mT) > 0.85) & (overlap > 0.2)
    beaten = ((overlap > SAME_IOU) | nested).triu(1).any(1)
    votes = (overlap > VOTING_IOU) * scores[:, None].square()
    placed = votes @ boxes / votes.sum(-1, keepdim=True).clamp(min=1e-20)
    scores, best = (scores * ~beaten).topk(_BOXES_KEPT)
    kinds = picked(classes, rows.gather(1, best))[..., 1:]
    return Peaks(boxes=picked(placed, best), scores=scores, kinds=kinds)
