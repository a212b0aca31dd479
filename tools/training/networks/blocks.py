"""The building blocks that RCDN shares with YOLO11, with ReLU so that they quantise well."""

import torch
from torch import Tensor, nn

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def normalise(bgr: Tensor) -> Tensor:
    """NHWC BGR bytes as the NCHW RGB floats that ImageNet models expect."""
    rgb = bgr.flip(-1) / 255
    return ((rgb - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)).permute(0, 3, 1, 2)


class Conv(nn.Module):
    """Convolution, batch norm and ReLU. An even kernel tiles the input, so it is not padded."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, *,
        groups: int = 1, relu: bool = True,
    ) -> None:  # fmt: skip
        super().__init__()
        padding = kernel // 2 if kernel % 2 else 0
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)
        self.bn = nn.BatchNorm2d(outputs, momentum=0.05)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        conv = self.conv
        if self.training and x.is_cpu and conv.groups > 1 and conv.stride == (2, 2):
            # On a CPU the strided depthwise backward pass is far slower than this detour.
            x = nn.functional.conv2d(x, conv.weight, None, 1, conv.padding, 1, conv.groups)
            x = self.bn(nn.functional.avg_pool2d(x, 1, 2))
        else:
            x = self.bn(conv(x))
        out: Tensor = x.relu_() if self.relu else x
        return out


class Bottleneck(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(Conv(width, width // 2, 3), Conv(width // 2, width, 3))

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = x + self.body(x)
        return out


class C3k2(nn.Module):
    """Half the channels pass by, half go through bottlenecks, and every step is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        half = outputs // 2
        # Two convolutions in place of one and a split, which INT8 runtimes would copy.
        self.bypass, self.entry = Conv(inputs, half), Conv(inputs, half)
        self.steps = nn.ModuleList(Bottleneck(half) for _ in range(depth))
        self.exit = Conv((2 + depth) * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.bypass(x), self.entry(x)]
        for step in self.steps:
            parts.append(step(parts[-1]))
        out: Tensor = self.exit(torch.cat(parts, 1))
        return out


class SPPF(nn.Module):
    """Three max pools in a row, for a wide view at little cost."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.entry, self.exit = Conv(inputs, inputs // 2), Conv(2 * inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.entry(x)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, 1, 2))
        out: Tensor = self.exit(torch.cat(parts, 1))
        return out


class Attention(nn.Module):
    """Self-attention over a feature map, with a depthwise convolution for position."""

    def __init__(self, width: int, heads: int = 2) -> None:
        super().__init__()
        self.heads, self.key_size, self.value_size = heads, width // heads // 2, width // heads
        self.query = Conv(width, width // 2, relu=False)
        self.key = Conv(width, width // 2, relu=False)
        self.value = Conv(width, width, relu=False)
        self.position = Conv(width, width, 3, groups=width, relu=False)
        self.exit = Conv(width, width, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        batch = x.shape[0]
        value = self.value(x)
        query = self.query(x).reshape(batch, self.heads, self.key_size, -1)
        key = self.key(x).reshape(batch, self.heads, self.key_size, -1)
        weights = (query.transpose(2, 3) @ key * self.key_size**-0.5).softmax(-1)
        mixed = value.reshape(batch, self.heads, self.value_size, -1) @ weights.transpose(2, 3)
        out: Tensor = self.exit(mixed.reshape(x.shape) + self.position(value))
        return out


class C2PSA(nn.Module):
    """Attention and a feed-forward layer on half the channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.bypass, self.entry = Conv(width, half), Conv(width, half)
        self.attention = Attention(half)
        self.feed_forward = nn.Sequential(Conv(half, width), Conv(width, half, relu=False))
        self.exit = Conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        attended = self.entry(x)
        attended = attended + self.attention(attended)
        attended = attended + self.feed_forward(attended)
        out: Tensor = self.exit(torch.cat([self.bypass(x), attended], 1))
        return out
