"""The second look as it is trained: the first blocks of DINOv2-small, adapted, and the head."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.inference.tiles import PATCHES
from tools.training.checkpoints import save_weights
from tools.training.gradients import mixed_precision
from tools.training.networks.dino import SMALL, Dino
from tools.training.second_look.head import TAPS, Head, Reading

BLOCKS = 9
_RANK, _GAIN = 48, 0.2


class Adapted(nn.Module):
    """A frozen linear layer and a change of low rank (Hu et al., LoRA, 2021).

    It forgets less than one trained whole would, and its checkpoint is a fifth of the size.
    """

    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(_RANK, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, _RANK))

    def _weight(self) -> Tensor:
        # The rows differ in length by orders of magnitude, so each changes in proportion.
        lengths = self.frozen.weight.norm(dim=1, keepdim=True)
        weight: Tensor = self.frozen.weight + (_GAIN * lengths * self.up) @ self.down
        return weight

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self._weight(), self.frozen.bias)

    def merged(self) -> nn.Linear:
        self.frozen.weight.data = self._weight().detach()
        return self.frozen


class SecondLookNetwork(nn.Module):
    def __init__(self, blocks: int = BLOCKS) -> None:
        super().__init__()
        taps = tuple(blocks * number // TAPS for number in range(1, TAPS + 1))
        self.dino = Dino(SMALL, taps, (PATCHES, PATCHES)).load_pretrained().requires_grad_(False)
        for name, layer in list(self.dino.named_modules()):
            if isinstance(layer, nn.Linear):
                self.dino.set_submodule(name, Adapted(layer))
        self.head = Head()

    def forward(self, tiles: Tensor, candidate: Tensor) -> tuple[Reading, Tensor]:
        """From NCHW BGR levels. The tokens come too, for a teacher to compare with its own."""
        with mixed_precision():
            tokens = self.dino(tiles)
        return self.head(tokens.float(), candidate), tokens

    def merge_adapters(self) -> None:
        """It then answers as before, and can no longer be trained."""
        for name, layer in list(self.dino.named_modules()):
            if isinstance(layer, Adapted):
                self.dino.set_submodule(name, layer.merged())

    def save(self, path: Path) -> None:
        """Without DINOv2's own weights, which are fetched again on loading."""
        weights = self.state_dict()
        own = {
            name: weight
            for name, weight in weights.items()
            if name.startswith("head.") or name.endswith((".down", ".up"))
        }
        save_weights(own, path, blocks=len(self.dino.blocks))

    @classmethod
    def load(cls, path: Path) -> "SecondLookNetwork":
        state = torch.load(path, map_location="cpu")
        network = cls(state["blocks"])
        network.load_state_dict(network.state_dict() | state["weights"])
        return network.eval()
