"""MobileNetV4-conv-small to stride 32, laid out so that timm's ImageNet weights load into it."""

import re

import torch
from torch import Tensor, nn

from tools.training.networks.blocks import IMAGENET_MEAN, IMAGENET_STD, Conv

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
# Each block: kernel before expanding, kernel after it (0 for none), expanded width.
_STRIDE_16 = ((5, 5, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (3, 0, 384))
_STRIDE_32 = ((3, 3, 576), (5, 5, 512), (0, 5, 512), (0, 5, 384), (0, 3, 512), (0, 3, 512))


class InvertedBottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, shape: tuple[int, int, int]) -> None:
        super().__init__()
        start, middle, width = shape
        self.residual = inputs == outputs
        stride = 1 if self.residual else 2
        self.dw_start = (
            Conv(inputs, inputs, start, groups=inputs, relu=False) if start else nn.Identity()
        )
        self.pw_exp = Conv(inputs, width)
        self.dw_mid = Conv(width, width, middle, stride, groups=width) if middle else nn.Identity()
        self.pw_proj = Conv(width, outputs, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(x))))
        return x + out if self.residual else out


def _stage(inputs: int, outputs: int, shapes: tuple[tuple[int, int, int], ...]) -> nn.Sequential:
    widths = [inputs] + [outputs] * (len(shapes) - 1)
    return nn.Sequential(*map(InvertedBottleneck, widths, [outputs] * len(shapes), shapes))


class MobileNet(nn.Module):
    """Takes BGR levels from 0 to 255, and gives features at strides 8, 16 and 32."""

    widths = (64, 96, 128)

    def __init__(self) -> None:
        super().__init__()
        self.stem = Conv(3, 32, 3, 2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(Conv(32, 32, 3, 2), Conv(32, 32)),
                nn.Sequential(Conv(32, 96, 3, 2), Conv(96, 64)),
                _stage(64, 96, _STRIDE_16),
                _stage(96, 128, _STRIDE_32),
            ]
        )
        # It holds the normalisation, so its weights are too small for the common learning rate.
        self.stem.requires_grad_(False)

    def spare_a_cpu(self) -> None:
        """Leave alone what costs a CPU the most to train, and has the least to learn."""
        self.blocks[0].requires_grad_(False)
        for layer in self.blocks[2:].modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(layer.kernel_size == (3, 3) and layer.stride == (1, 1))

    def train(self, mode: bool = True) -> "MobileNet":
        super().train(mode)
        self.stem.eval()
        return self

    def forward(self, x: Tensor) -> list[Tensor]:
        levels = [self.stem(x)]
        for block in self.blocks:
            levels.append(block(levels[-1]))
        return levels[2:]

    def load_pretrained(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        weights = {}
        for name, value in load_file(hf_hub_download(PRETRAINED, "model.safetensors")).items():
            name = re.sub(r"^bn1", "stem.bn", name).replace("conv_stem", "stem.conv")
            weights[name.replace(".bn1.", ".bn.")] = value
        # Folding the normalisation into the stem lets an INT8 runtime read the camera's bytes.
        mean, deviation = (torch.tensor(v).view(1, 3, 1, 1) for v in (IMAGENET_MEAN, IMAGENET_STD))
        kernel = weights["stem.conv.weight"] / deviation
        weights["stem.bn.running_mean"] += (kernel * mean).sum((1, 2, 3))
        weights["stem.conv.weight"] = kernel.flip(1) / 255
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
