"""Tiles to learn from: what small detectors really propose, right and wrong, and what they miss.

All of it is tensors of fixed shapes, so that a GPU can cut tiles as fast as it learns from them.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from edge.inference.tiles import CONTEXT, MARGIN_PX, MOST_STRETCH, PATCHES, TILE_PX
from tools.training.batches import DEVICE
from tools.training.loss import box_iou, picked, share_inside
from tools.training.peaks import Peaks
from tools.training.second_look.truth import Vessels, ramp

_CONTEXT = torch.tensor(CONTEXT, dtype=torch.float32, device=DEVICE)
_LOWEST_SCORE, _LEGIBLE_PX, _MOST_JITTER = 0.04, 9, 0.13
# A vessel's own box stands in for a proposal, in case the detectors miss it.
_SCORE_OF_A_LABEL = 0.2
_SWEEP_SHARE, _SWEEP_SIDES_PX = 0.08, (56, 100)


class Lessons(NamedTuple):
    """A row for each tile. Boxes are fractions of the tile."""

    tiles: Tensor  # NCHW levels
    taught_tokens: Tensor  # the teacher's, at each patch
    candidate: Tensor  # all zero for a tile of the sweep
    chances: Tensor  # that the candidate is on a vessel, and that it is the whole of one
    vessel: Tensor  # the box of that vessel
    kind_chances: Tensor
    neighbours: Vessels  # every vessel of the picture that the tile is cut from


def _sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def _twice(pairs: Tensor) -> Tensor:
    return torch.cat([pairs, pairs], -1)


def _round_centres(boxes: Tensor, sides: Tensor) -> Tensor:
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    return torch.cat([centres - sides / 2, centres + sides / 2], -1)


def windows_round(boxes: Tensor) -> Tensor:
    """The appliance's `window_round`, for many boxes at once."""
    sides = _sides(boxes) * _CONTEXT + MARGIN_PX
    return _round_centres(boxes, sides.maximum(sides.amax(-1, keepdim=True) / MOST_STRETCH))


def _in_tile(boxes: Tensor, windows: Tensor) -> Tensor:
    return (boxes - _twice(windows[..., :2])) / _twice(_sides(windows))


def _clipped(boxes: Tensor, width: int, height: int) -> Tensor:
    x, y = boxes[..., 0::2].clamp(0, width), boxes[..., 1::2].clamp(0, height)
    return torch.stack([x, y], -1).flatten(-2)


def cut(maps: Tensor, pictures: Tensor, windows: Tensor, side: int) -> Tensor:
    """Square NCHW tiles. Each window is in the pixels of the map that `pictures` names for it."""
    count, channels, height, width = maps.shape
    steps = (torch.arange(side, device=maps.device) + 0.5) / side
    x, y = (windows[:, :2, None] + _sides(windows)[..., None] * steps).unbind(1)
    # The maps are read as one tall picture, so each tile must keep to its own rows.
    y = y.clamp(0.5, height - 0.5) + height * pictures[:, None]
    across = (x / width)[:, None].expand(-1, side, -1)
    down = (y / (count * height))[..., None].expand(-1, -1, side)
    grid = torch.stack([across, down], -1).reshape(1, -1, side, 2) * 2 - 1
    tall = maps.transpose(0, 1).reshape(1, channels, -1, width).float()
    tiles = functional.grid_sample(tall, grid, padding_mode="border", align_corners=False)
    return tiles.reshape(channels, -1, side, side).transpose(0, 1)


def _judged(candidates: Tensor, vessels: Vessels) -> tuple[Tensor, Tensor]:
    """Each candidate's two chances, and the vessel that it is or is part of."""
    pairs, chances = (candidates[:, :, None], vessels.boxes[:, None]), vessels.chances[:, None]
    overlap = box_iou(*pairs)
    part = (share_inside(*pairs) > 0.75) & (overlap > 0.06)
    on = chances * ramp(overlap, 0.15, 0.35).maximum(part.float())
    whole = chances * ramp(overlap, 0.25, 0.5)
    return torch.stack([on.amax(-1), whole.amax(-1)], -1), (on * overlap).argmax(-1)


def _drawn(weights: Tensor, count: int) -> Tensor:
    """Places in the flattened table, at random by weight, and none twice."""
    weights = weights.flatten() + 1e-9
    return (weights / torch.empty_like(weights).exponential_()).topk(count).indices


def _sweep_windows(candidates: Tensor) -> Tensor:
    """Anywhere that still shows each candidate's middle."""
    low, high = _SWEEP_SIDES_PX
    side = low + (high - low) * torch.rand_like(candidates[:, :1])
    shift = (torch.rand_like(candidates[:, :2]) - 0.5) * 0.9 * side
    return _round_centres(candidates + _twice(shift), side)


@torch.no_grad()
def draw_lessons(
    images: Tensor, tokens: Tensor, vessels: Vessels, proposals: list[Peaks], count: int
) -> Lessons:
    """`count` tiles, half of them of vessels. `tokens` is the teacher's map of the images."""
    height, width = images.shape[1:3]
    boxes = torch.cat([vessels.boxes, *(each.boxes for each in proposals)], 1)
    scores = torch.cat([_SCORE_OF_A_LABEL * vessels.chances, *(p.scores for p in proposals)], 1)
    # Boxes are truer on pictures that a detector has learned than they will be at sea.
    spread = _MOST_JITTER * torch.rand_like(boxes[..., :1])
    boxes = boxes + (torch.randn_like(boxes) * spread).clamp(-0.4, 0.4) * _twice(_sides(boxes))
    boxes = _clipped(boxes, width, height)
    chances, owner = _judged(boxes, vessels)
    windows, sides = windows_round(boxes), _sides(boxes)
    usable = (scores > _LOWEST_SCORE) & (sides.amin(-1) > 2) & (sides.amax(-1) > _LEGIBLE_PX)
    # Samples are small, so far more of their boxes lie at an edge than a frame's do.
    weights = usable * share_inside(windows, _clipped(windows, width, height)) ** 1.5
    true = chances[..., 0] > 0.5
    crowding = vessels.chances.sum(1, keepdim=True).clamp(min=1).sqrt()
    drawn = torch.cat(
        [
            _drawn(weights * true * scores.sqrt() / crowding, count // 2),
            # Large false boxes are the rarer, and the ones that raise alarms.
            _drawn(weights * ~true * scores**1.5 * sides.amax(-1) ** 0.7, count // 2),
        ]
    )
    pictures = drawn // boxes.shape[1]
    boxes, windows, chances, vessel, kind_chances = (
        table.flatten(0, 1)[drawn]
        for table in (
            boxes,
            windows,
            chances,
            picked(vessels.boxes, owner),
            picked(vessels.kind_chances, owner),
        )
    )
    swept = (torch.rand_like(boxes[:, 0]) < _SWEEP_SHARE) | ~usable.flatten()[drawn]
    windows = torch.where(swept[:, None], _sweep_windows(boxes), windows)
    # The appliance marks the candidate in whole pixels.
    candidate = (_in_tile(boxes, windows) * TILE_PX).round() / TILE_PX
    doubled = cut(images.permute(0, 3, 1, 2), pictures, windows, 2 * TILE_PX)
    neighbours = Vessels(*(table[pictures] for table in vessels))
    return Lessons(
        tiles=functional.avg_pool2d(doubled, 2),
        taught_tokens=cut(tokens, pictures, windows * (tokens.shape[3] / width), PATCHES),
        candidate=candidate * ~swept[:, None],
        chances=chances * ~swept[:, None],
        vessel=_in_tile(vessel, windows),
        kind_chances=kind_chances,
        neighbours=neighbours._replace(boxes=_in_tile(neighbours.boxes, windows[:, None])),
    )
