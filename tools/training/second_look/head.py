"""The detection head that reads DINOv2's tokens. Boxes are fractions of the tile."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.inference.tiles import PATCHES
from edge.kinds import MODEL_KINDS
from tools.training.networks.dino import SMALL, WIDTHS, Block

TAPS = 3  # it reads the tokens of this many of DINOv2's blocks, evenly spaced
_WIDTH, _HEADS, _DEPTH = 96, 3, 2


class Reading(NamedTuple):
    odds: Tensor  # two logits: the candidate is on a vessel, and it is the whole of one
    kinds: Tensor
    box: Tensor  # the candidate's box, tightened
    cells: Tensor  # for each patch: the logit that a vessel's middle is there, and its box


def patch_centres() -> Tensor:
    """Rows of x, y, x, y, to match a box's edges."""
    steps = (torch.arange(PATCHES) + 0.5) / PATCHES
    return torch.cartesian_prod(steps, steps).flip(1).repeat(1, 2)


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Linear(TAPS * WIDTHS[SMALL], _WIDTH)
        self.class_entry = nn.Linear(TAPS * WIDTHS[SMALL], _WIDTH)
        self.places = nn.Parameter(0.1 * torch.randn(PATCHES**2, _WIDTH))
        self.marking = nn.Linear(9, _WIDTH)
        self.neighbours = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1, groups=_WIDTH)
        self.blocks = nn.Sequential(*(Block(_WIDTH, _HEADS, 2 * _WIDTH) for _ in range(_DEPTH)))
        self.norm, self.dropout = nn.LayerNorm(_WIDTH), nn.Dropout1d(0.1)
        self.verdict = nn.Linear(2 * _WIDTH, 2 + len(MODEL_KINDS))
        self.votes = nn.Linear(_WIDTH, 8)
        self.cells = nn.Linear(_WIDTH, 5)
        self.centres = nn.Buffer(patch_centres())
        self.outwards = nn.Buffer(torch.tensor([-1.0, -1.0, 1.0, 1.0]))
        nn.init.zeros_(self.votes.weight)

    def forward(self, tokens: Tensor, candidate: Tensor) -> Reading:
        """A tile of the sweep has a candidate of no size."""
        asked = (candidate[:, None, 2:3] > candidate[:, None, :1]).float()
        # How many patches each patch lies inside each of the candidate's edges.
        depth = (candidate[:, None] - self.centres) * self.outwards * PATCHES
        covered = (depth + 0.5).clamp(0, 1).amin(-1, keepdim=True) * asked
        marks = torch.cat([depth.tanh(), (-depth.square()).exp(), covered], -1) * asked
        patches = self.entry(tokens[:, 1:]) + self.places + self.marking(marks)
        grid = patches.reshape(-1, PATCHES, PATCHES, _WIDTH).permute(0, 3, 1, 2)
        patches = patches + self.neighbours(functional.gelu(grid)).flatten(2).transpose(1, 2)
        x = torch.cat([self.class_entry(tokens[:, :1]), patches], 1)
        x = self.norm(self.blocks(self.dropout(x.transpose(1, 2)).transpose(1, 2)))
        whole, patches = x[:, 0], x[:, 1:]
        inside = (patches * covered).sum(1) / covered.sum(1).clamp(min=0.1)
        verdict = self.verdict(torch.cat([whole, inside], 1))
        # The patches near each edge vote on how far to move it.
        say, shift = self.votes(patches).split(4, -1)
        say = (say - 0.5 * depth.square().clamp(max=9) + covered).softmax(1)
        box = candidate + (say * shift).sum(1) * self.outwards / PATCHES
        presence, reach = self.cells(patches).split([1, 4], -1)
        boxes = self.centres + functional.softplus(reach) * self.outwards * 2 / PATCHES
        cells = torch.cat([presence - 3, boxes], -1)
        return Reading(odds=verdict[:, :2], kinds=verdict[:, 2:], box=box, cells=cells)
