"""DINOv2 as a teacher: it has seen far more of the world than these few thousand pictures show."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from tools.training.networks.blocks import IMAGENET_MEAN, IMAGENET_STD

ENCODER, WIDTH, PATCH = "facebook/dinov2-small", 384, 14


class Foundation(nn.Module):
    def __init__(self, source: str | Path = ENCODER) -> None:
        from transformers import AutoModel

        super().__init__()
        self.encoder = AutoModel.from_pretrained(source, dtype=torch.bfloat16)
        self.mean, self.deviation = (
            nn.Buffer(255 * torch.tensor(levels).view(3, 1, 1))
            for levels in (IMAGENET_MEAN, IMAGENET_STD)
        )
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor, stride: int) -> Tensor:
        """From NHWC BGR bytes: a vector for the whole, then one for each square of `stride` px."""
        size = [side // stride * PATCH for side in images.shape[1:3]]
        rgb = (images.flip(-1).permute(0, 3, 1, 2) - self.mean) / self.deviation
        pixels = functional.interpolate(rgb, size, mode="bilinear").bfloat16()
        tokens: Tensor = self.encoder(pixel_values=pixels).last_hidden_state
        return tokens


def unlikeness(guess: Tensor, taught: Tensor) -> Tensor:
    """The mean cosine distance, once what all the teacher's vectors share is taken away."""
    taught = taught.float().flatten(0, -2)
    likeness = functional.cosine_similarity(guess.float().flatten(0, -2), taught - taught.mean(0))
    return 1 - likeness.mean()
