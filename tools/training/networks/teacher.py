"""DINOv2-base as a detector's backbone: far too slow for a board, and a good teacher for one."""

import torch
from torch import Tensor, nn

from edge.inference.cells import STRIDES
from edge.inference.tiles import PATCH_PX
from tools.training.networks.blocks import Conv
from tools.training.networks.dino import BASE, Dino

_TAPS, _FROZEN_BLOCKS, _PRETRAINED_GRID = (4, 8, 12), 4, (37, 37)


class TeacherBackbone(nn.Module):
    """Takes BGR levels, enlarged so that each of the finest cells is one patch."""

    widths = (256, 256, 256)

    def __init__(self) -> None:
        super().__init__()
        self.dino = Dino(BASE, _TAPS, _PRETRAINED_GRID)
        self.dino.patch.requires_grad_(False)
        self.dino.blocks[:_FROZEN_BLOCKS].requires_grad_(False)
        self.mix = Conv(len(_TAPS) * self.dino.width, self.widths[0])
        self.shrink = nn.ModuleList(Conv(width, width, 3, 2) for width in self.widths[1:])

    def tokens(self, x: Tensor) -> Tensor:
        """As a map with one token to each of the finest cells."""
        grid = [side // STRIDES[0] for side in x.shape[2:]]
        enlarged = nn.functional.interpolate(x, [n * PATCH_PX for n in grid], mode="bilinear")
        return torch.unflatten(self.dino(enlarged)[:, 1:], 1, grid).permute(0, 3, 1, 2)

    def levels(self, tokens: Tensor) -> list[Tensor]:
        levels = [self.mix(tokens)]
        for layer in self.shrink:
            levels.append(layer(levels[-1]))
        return levels

    def forward(self, x: Tensor) -> list[Tensor]:
        return self.levels(self.tokens(x))

    def load_pretrained(self) -> None:
        self.dino.load_pretrained()
