"""Training Li-TAE, and making the INT8 file and COFF's scale from it."""

import tempfile
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from edge.config.model_facts import EmbeddingScale
from edge.geometry.arrays import Pixels
from edge.inference.appearance import CROP_SIZE, Embedder
from edge.tracking.appearance import SAME_VESSEL
from tools.training import foundation
from tools.training.batches import DEVICE, ON_GPU, Batch
from tools.training.checkpoints import save_weights
from tools.training.data.identities import views
from tools.training.export import export_network, quantise
from tools.training.gradients import mixed_precision
from tools.training.loop import Schedule, train
from tools.training.networks.litae import SHAPES, LiTae, ada_loss
from tools.training.rounding import round_kernels

_IDENTITIES, _VIEWS = 192 if ON_GPU else 48, 3
_TEMPERATURE = 0.08


def load_embedder(path: Path) -> LiTae:
    state = torch.load(path, map_location="cpu")
    network = LiTae(SHAPES[state["shape"]])
    network.load_state_dict(state["weights"])
    return network.eval()


def _neighbours(vectors: Tensor) -> Tensor:
    """For each vector, the log of the chance that each other one is its match."""
    units = nn.functional.normalize(vectors.float())
    itself = torch.eye(len(units), dtype=torch.bool, device=units.device)
    return (units @ units.T / _TEMPERATURE).masked_fill(itself, -1e4).log_softmax(1)


def _contrast_loss(embeddings: Tensor, identities: Tensor) -> Tensor:
    """Every negative at once. With hard triplets alone, a new network collapses to one point."""
    pairs = (identities[:, None] == identities).float().fill_diagonal_(0)
    return -(_neighbours(embeddings) * pairs).sum() / pairs.sum()


def _kinship_loss(embeddings: Tensor, tokens: Tensor) -> Tensor:
    """Vessels that DINOv2 finds alike should be near, which altered views alone cannot teach."""
    taught = tokens[:, 0].float()
    taught = taught - taught.mean(0)
    # Views of one vessel are set apart, or they would take all the weight.
    apart = [
        (_neighbours(embeddings[n::_VIEWS]), _neighbours(taught[n::_VIEWS])) for n in range(_VIEWS)
    ]
    return torch.stack(
        [(theirs.exp() * (theirs - ours)).sum(1).mean() for ours, theirs in apart]
    ).mean()


def train_embedder(
    shape: str, start: Path | None, crops: list[Pixels], schedule: Schedule, folder: Path,
    dino: foundation.Foundation | None = None,
) -> None:  # fmt: skip
    network = (load_embedder(start) if start else LiTae(SHAPES[shape])).to(DEVICE)
    identities = torch.arange(_IDENTITIES, device=DEVICE).repeat_interleave(_VIEWS)

    def losses(batch: Batch) -> dict[str, Tensor]:
        images = batch["images"]
        if (side := SHAPES[shape].side) != CROP_SIZE[0]:
            larger = nn.functional.interpolate(
                images.permute(0, 3, 1, 2).float(), side, mode="bilinear"
            )
            images = larger.permute(0, 2, 3, 1)
        with mixed_precision():
            embeddings = network(images)
        terms = {
            "ada": 4 * ada_loss(embeddings, identities),
            "contrast": _contrast_loss(embeddings, identities),
        }
        if dino:
            terms["dino"] = 0.5 * _kinship_loss(embeddings, dino(batch["images"], 8))
        return terms

    def publish(averaged: nn.Module, steps: int) -> None:
        save_weights(averaged.state_dict(), folder / "litae.pt", shape=shape, steps=steps)

    train(
        network, lambda rng: {"images": views(rng, crops, _IDENTITIES, _VIEWS)}, losses,
        schedule, folder, publish,
    )  # fmt: skip


def ship_embedder(
    checkpoint: Path, crops: list[Pixels], held_out: list[Pixels], path: Path
) -> None:
    """Beta is set so that 90 % of held-out pairs of views of one vessel count as alike."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        floats = Path(folder) / "float.onnx"
        example = torch.zeros((2, *CROP_SIZE, 3), dtype=torch.uint8)
        network, batches = load_embedder(checkpoint), [views(rng, crops, 16, 1) for _ in range(40)]
        round_kernels(network, batches)
        export_network(network, example, {0: "batch"}, ["embeddings"], floats)
        quantise(floats, batches, path)
    embedder = Embedder("openvino", path)
    units = np.vstack([embedder.embed(list(views(rng, held_out, 20, 2))) for _ in range(30)])
    distances = 1 - (units[::2] * units[1::2]).sum(axis=1)
    scale = EmbeddingScale(round(SAME_VESSEL / float(np.quantile(distances, 0.9)), 3))
    path.with_suffix(".json").write_bytes(msgspec.json.encode(scale) + b"\n")
