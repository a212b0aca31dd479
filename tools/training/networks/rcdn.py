"""RCDN's backbone: columns of four levels, each of which can be undone.

A column turns levels c into c' by c'[i] = alpha[i] * c[i] + block[i](down(c'[i-1]) + up(c[i+1])).
Going from the top level down, that gives c back from c', so the backward pass stores only the
last column's output.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from tools.training.networks.blocks import C3k2, Conv

WIDTHS, DEPTHS, COLUMNS = (16, 32, 64, 128), (2, 3, 3, 2), 2
_LEAST_ALPHA = 1e-2


class Level(nn.Module):
    def __init__(self, index: int, first_column: bool) -> None:
        super().__init__()
        width = WIDTHS[index]
        self.down = Conv(WIDTHS[index - 1], width, 2, 2) if index else nn.Identity()
        has_up = not first_column and index + 1 < len(WIDTHS)
        self.up = Conv(WIDTHS[index + 1], width) if has_up else None
        self.block = C3k2(width, width, DEPTHS[index])
        self.alpha = None if first_column else nn.Parameter(torch.full((1, width, 1, 1), 0.5))

    def gain(self) -> Tensor:
        """Alpha, kept off zero because undoing a level divides by it."""
        assert self.alpha is not None
        return self.alpha.abs().clamp(min=_LEAST_ALPHA) * (1 - 2 * (self.alpha < 0).float())

    def forward(self, below: Tensor, above: Tensor | None) -> Tensor:
        x = self.down(below)
        if self.up is not None:
            x = x + nn.functional.interpolate(self.up(above), scale_factor=2.0)
        out: Tensor = self.block(x)
        return out


class Column(nn.Module):
    def __init__(self, first: bool) -> None:
        super().__init__()
        self.levels = [Level(index, first) for index in range(len(WIDTHS))]
        self.registered = nn.ModuleList(self.levels)

    def forward(self, stem: Tensor, before: list[Tensor]) -> list[Tensor]:
        after = [stem]
        for index, level in enumerate(self.levels):
            above = before[index + 1] if index + 1 < len(before) else None
            out = level(after[-1], above)
            after.append(level.gain() * before[index] + out if before else out)
        return after[1:]

    def undo(self, stem: Tensor, after: list[Tensor]) -> list[Tensor]:
        before: list[Tensor] = []
        for index, level in reversed(list(enumerate(self.levels))):
            out = level(after[index - 1] if index else stem, before[0] if before else None)
            before.insert(0, (after[index] - out) / level.gain())
        return before


@contextmanager
def _statistics_held(module: nn.Module) -> Iterator[None]:
    """A pass that repeats a batch must not count it again in the batch norms' averages."""
    kept = [buffer.clone() for buffer in module.buffers()]
    yield
    for buffer, value in zip(module.buffers(), kept, strict=True):
        buffer.copy_(value)


class _Reversible(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, stem: Tensor, backbone: "Rcdn") -> tuple[Tensor, ...]:
        levels = backbone.run_columns(stem)
        ctx.backbone = backbone
        ctx.save_for_backward(stem, *levels)
        return tuple(levels)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, None]:
        stem, *levels = (tensor.detach() for tensor in ctx.saved_tensors)
        stem.requires_grad_()
        with _statistics_held(ctx.backbone.columns):
            for index, column in reversed(list(enumerate(ctx.backbone.columns))):
                levels = [c.requires_grad_() for c in column.undo(stem, levels)] if index else []
                with torch.enable_grad():
                    torch.autograd.backward(column(stem, levels), gradients)
                gradients = tuple(level.grad for level in levels)
        return stem.grad, None


class Rcdn(nn.Module):
    """`reversible` trades a third more training time for less memory; it needs full floats."""

    widths = WIDTHS[1:]

    def __init__(self, reversible: bool = False) -> None:
        super().__init__()
        self.reversible = reversible
        self.stem = Conv(3, WIDTHS[0], 4, 4)
        self.columns = nn.ModuleList(Column(first=index == 0) for index in range(COLUMNS))

    def run_columns(self, stem: Tensor) -> list[Tensor]:
        levels: list[Tensor] = []
        for column in self.columns:
            levels = column(stem, levels)
        return levels

    def forward(self, x: Tensor) -> list[Tensor]:
        stem = self.stem(x)
        if not (self.reversible and self.training):
            return self.run_columns(stem)[1:]
        with torch.autocast(x.device.type, enabled=False):
            return list(_Reversible.apply(stem.float(), self))[1:]  # type: ignore[no-untyped-call]
