"""The second look as one ONNX file: DINOv2 in INT8, and the head, which is small, in float."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from edge.geometry.arrays import Pixels
from edge.inference.tiles import TILE_PX
from tools.training.export import Batches, save_stripped
from tools.training.second_look.network import SecondLookNetwork


class _Evened(nn.Module):
    """A linear layer whose inputs, and whose outputs, are all brought to one loudness.

    One step size then suits them all (Xiao et al., SmoothQuant, 2023). It is written as a 1x1
    convolution, the only form for which both runtimes have quick INT8 kernels on AVX2.
    """

    def __init__(self, layer: nn.Linear, inputs: Tensor) -> None:
        super().__init__()
        inputs = inputs.flatten(0, -2)
        loudness = inputs.abs().amax(0).clamp(min=1e-3)
        self.gain_in = nn.Buffer((layer.weight.abs().amax(0).clamp(min=1e-6) / loudness).sqrt())
        self.gain_out = nn.Buffer((inputs @ layer.weight.T).abs().amax(0).clamp(min=1e-6))
        self.bias = nn.Buffer(layer.bias.data)
        self.product = nn.Conv2d(layer.in_features, layer.out_features, 1, bias=False)
        self.product.weight.copy_(
            (layer.weight / self.gain_in / self.gain_out[:, None])[..., None, None]
        )

    def forward(self, x: Tensor) -> Tensor:
        planes = self.product((x * self.gain_in)[None].permute(0, 3, 1, 2))
        out: Tensor = planes.permute(0, 2, 3, 1).squeeze(0) * self.gain_out + self.bias
        return out


def marked_box(marks: Tensor) -> Tensor:
    """The candidate's box, as fractions, from the tile's fourth channel."""
    spans = torch.cat([marks.amax(2), marks.amax(3)], 1)
    sides = spans.sum(2)
    centres = (spans * (torch.arange(TILE_PX) + 0.5)).sum(2) / sides.clamp(min=1)
    return torch.cat([centres - sides / 2, centres + sides / 2], 1) / TILE_PX


class _FromBytes(nn.Module):
    def __init__(self, network: SecondLookNetwork) -> None:
        super().__init__()
        network.merge_adapters()
        self.dino, self.head = network.dino, network.head

    def forward(self, tiles: Tensor) -> tuple[Tensor, ...]:
        planes = tiles.float().permute(0, 3, 1, 2)
        return tuple(self.head(self.dino(planes[:, :3]), marked_box(planes[:, 3:] / 255)))

    def even_out(self, tiles: Tensor) -> None:
        inputs: dict[nn.Module, Tensor] = {}
        layers = [(name, m) for name, m in self.dino.named_modules() if isinstance(m, nn.Linear)]
        hooks = [
            layer.register_forward_pre_hook(lambda m, given: inputs.update({m: given[0]}))
            for _, layer in layers
        ]
        self(tiles)
        for (name, layer), hook in zip(layers, hooks, strict=True):
            hook.remove()
            self.dino.set_submodule(name, _Evened(layer, inputs[layer]))


@torch.no_grad()
def export_second_look(network: SecondLookNetwork, tiles: list[Pixels], path: Path) -> None:
    """`tiles` are samples, from which the ranges of the activations are taken."""
    whole = _FromBytes(network).eval().requires_grad_(False)
    examples = torch.from_numpy(np.stack(tiles))
    whole.even_out(examples)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        floats = Path(folder) / "float.onnx"
        torch.onnx.export(
            whole,
            (examples[:1],),
            floats,
            input_names=["tiles"],
            output_names=["odds", "kinds", "box", "cells"],
            opset_version=17,
            dynamo=False,
        )
        quantization.quantize_static(
            floats,
            path,
            Batches("tiles", (tile[None] for tile in tiles)),
            quant_format=quantization.QuantFormat.QDQ,
            op_types_to_quantize=["Conv"],
            nodes_to_quantize=[
                n.name for n in onnx.load(floats).graph.node if "/product/" in n.name
            ],
            per_channel=True,
            # Without VNNI, sums of products of full 8-bit weights overflow.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
    save_stripped(onnx.load(path), path)
