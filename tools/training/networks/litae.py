"""Li-TAE: LeViT with an embedding in place of its classifier, and the Ada-Loss that trains it."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from tools.training.networks.blocks import Conv

_ANGLE_MARGIN_RAD, _DISTANCE_MARGIN = 0.2, 0.3


@dataclass(frozen=True)
class Shape:
    side: int
    stem: tuple[int, ...]  # the widths of the stride-2 convolutions before the first stage
    widths: tuple[int, ...]
    depths: tuple[int, ...]
    heads: tuple[int, ...]
    key_size: int
    embedding: int


SHAPES = {
    "paper": Shape(224, (32, 64, 128), (256, 384, 512), (4, 4, 4), (4, 6, 8), 32, 512),
    "small": Shape(64, (16, 48), (64, 128), (1, 2), (2, 4), 16, 128),
}


class Attention(nn.Module):
    """With a learned bias for each displacement. A stride of 2 shrinks the map, by its queries."""

    def __init__(self, widths: tuple[int, int], side: int, heads: int, key_size: int, stride: int):
        super().__init__()
        self.heads, self.stride, self.side = heads, stride, -(-side // stride)
        self.key_size, self.value_size = key_size, 2 * stride * key_size
        self.query = Conv(widths[0], heads * key_size, 1, stride, relu=False)
        self.key = Conv(widths[0], heads * key_size, relu=False)
        self.value = Conv(widths[0], heads * self.value_size, relu=False)
        self.exit = Conv(heads * self.value_size, widths[1], relu=False)
        self.bias = nn.Parameter(torch.zeros(heads, side * side))
        every, some = (torch.cartesian_prod(*[torch.arange(0, side, n)] * 2) for n in (1, stride))
        apart = (some[:, None] - every).abs()
        self.displacements = nn.Buffer(apart[..., 0] * side + apart[..., 1], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        def by_head(grid: Tensor, size: int) -> Tensor:
            return grid.reshape(-1, self.heads, size, grid.shape[2] * grid.shape[3])

        query, key = by_head(self.query(x), self.key_size), by_head(self.key(x), self.key_size)
        scores = (
            query.transpose(2, 3) @ key * self.key_size**-0.5 + self.bias[:, self.displacements]
        )
        mixed = by_head(self.value(x), self.value_size) @ scores.softmax(-1).transpose(2, 3)
        grid = mixed.reshape(-1, self.heads * self.value_size, self.side, self.side)
        out: Tensor = self.exit(grid.relu())
        return out


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = x + super().forward(x)  # type: ignore[no-untyped-call]
        return out


def _perceptron(width: int) -> Residual:
    return Residual(Conv(width, 2 * width), Conv(2 * width, width, relu=False))


class LiTae(nn.Module):
    """Takes square NHWC BGR bytes. ReLU stands in for LeViT's Hardswish, as it quantises well."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        stem = 3, *shape.stem, shape.widths[0]
        layers: list[nn.Module] = [Conv(a, b, 3, 2) for a, b in pairwise(stem)]
        side, before = shape.side >> len(layers), shape.widths[0]
        for width, depth, heads in zip(shape.widths, shape.depths, shape.heads, strict=True):
            if width != before:
                shrink = Attention(
                    (before, width), side, before // shape.key_size, shape.key_size, 2
                )
                layers += [shrink, _perceptron(width)]
                side, before = shrink.side, width
            for _ in range(depth):
                attention = Attention((width, width), side, heads, shape.key_size, 1)
                layers += [Residual(attention), _perceptron(width)]
        self.body = nn.Sequential(*layers)
        self.head = nn.Sequential(
            nn.Linear(before, shape.embedding), nn.BatchNorm1d(shape.embedding)
        )

    def forward(self, images: Tensor) -> Tensor:
        out: Tensor = self.head(self.body(images.float().permute(0, 3, 1, 2)).mean((2, 3)))
        return out


def ada_loss(embeddings: Tensor, identities: Tensor) -> Tensor:
    """Each view against its hardest positive and its hardest negative."""
    units = nn.functional.normalize(embeddings.float())
    cosines, same = units @ units.T, identities[:, None] == identities
    positive = cosines.masked_fill(~same, 1).amin(1).clamp(-0.9999, 0.9999).acos()
    negative = cosines.masked_fill(same, -1).amax(1)
    excess = negative - (positive + _ANGLE_MARGIN_RAD).clamp(max=torch.pi).cos() + _DISTANCE_MARGIN
    return excess.relu().square().mean()
