"""RCDN's neck and head on any of the backbones, with one more output: a map of the water."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from edge.inference.cells import BINS
from edge.kinds import MODEL_KINDS
from tools.training.networks.blocks import C2PSA, SPPF, C3k2, Conv
from tools.training.networks.mobilenet import MobileNet
from tools.training.networks.rcdn import Rcdn
from tools.training.networks.teacher import TeacherBackbone

BACKBONES = {"mobilenet": MobileNet, "rcdn": Rcdn, "dinov2": TeacherBackbone}
NECK = (64, 128, 256)
_HEAD = 64


class Answer(NamedTuple):
    classes: Tensor  # batch, cell, then the logit of "something is here" and one for each kind
    edges: Tensor  # batch, cell, then the logits of each edge's distance bins
    water: Tensor  # batch, row, column: logits at the finest stride
    features: list[Tensor]


def _doubled(x: Tensor) -> Tensor:
    out: Tensor = nn.functional.interpolate(x, scale_factor=2.0)
    return out


class Neck(nn.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        fine, middle, coarse = NECK
        self.context = nn.Sequential(SPPF(widths[2], coarse), C2PSA(coarse))
        self.down_to_middle = C3k2(coarse + widths[1], middle)
        self.down_to_fine = C3k2(middle + widths[0], fine)
        self.shrink_fine, self.shrink_middle = Conv(fine, fine, 3, 2), Conv(middle, middle, 3, 2)
        self.up_to_middle = C3k2(fine + middle, middle)
        self.up_to_coarse = C3k2(middle + coarse, coarse)

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        coarse = self.context(levels[2])
        middle = self.down_to_middle(torch.cat([_doubled(coarse), levels[1]], 1))
        fine = self.down_to_fine(torch.cat([_doubled(middle), levels[0]], 1))
        middle = self.up_to_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        coarse = self.up_to_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))
        return [fine, middle, coarse]


def _class_branch(width: int) -> nn.Sequential:
    out = nn.Conv2d(_HEAD, 1 + len(MODEL_KINDS), 1)
    assert out.bias is not None
    nn.init.constant_(out.bias[:1], -5.5)
    return nn.Sequential(
        *(Conv(width, width, 3, groups=width), Conv(width, _HEAD)),
        *(Conv(_HEAD, _HEAD, 3, groups=_HEAD), Conv(_HEAD, _HEAD), out),
    )


def _edge_branch(width: int) -> nn.Sequential:
    out = nn.Conv2d(_HEAD, 4 * BINS, 1)
    assert out.bias is not None
    # Boxes start about three cells wide, so that small vessels overlap their first guesses.
    out.bias.data = torch.arange(BINS).repeat(4) * -0.5
    return nn.Sequential(Conv(width, _HEAD, 3), Conv(_HEAD, _HEAD, 3), out)


def _by_cell(branches: nn.ModuleList, features: list[Tensor]) -> Tensor:
    maps = (branch(level) for branch, level in zip(branches, features, strict=True))
    return torch.cat([grid.permute(0, 2, 3, 1).flatten(1, 2) for grid in maps], 1)


class Detector(nn.Module):
    """Takes NHWC BGR bytes whose sides are multiples of 32."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.backbone_name = backbone
        self.backbone: MobileNet | Rcdn | TeacherBackbone = BACKBONES[backbone]()
        self.neck = Neck(self.backbone.widths)
        self.classes = nn.ModuleList(map(_class_branch, NECK))
        self.edges = nn.ModuleList(map(_edge_branch, NECK))
        self.water = nn.Sequential(Conv(NECK[0], 16), nn.Conv2d(16, 1, 3, padding=1))

    def forward(self, images: Tensor) -> Answer:
        return self.answer(self.backbone(images.float().permute(0, 3, 1, 2)))

    def answer(self, levels: list[Tensor]) -> Answer:
        """From the backbone's features."""
        features = self.neck(levels)
        classes, edges = _by_cell(self.classes, features), _by_cell(self.edges, features)
        return Answer(classes, edges, self.water(features[0]).squeeze(1), features)
