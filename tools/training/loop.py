"""The training loop that every network shares: schedule, averaged weights and resuming."""

import copy
import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn
from tqdm import tqdm

from tools.training.batches import DEVICE, BatchMaker, batches
from tools.training.checkpoints import save_atomically
from tools.training.gradients import Gradients, Losses
from tools.training.networks.teacher import TeacherBackbone

_Network = TypeVar("_Network", bound=nn.Module)
STATE_FILE = "state.pt"
_WARM_UP_STEPS, _DECAY_SHARE, _SAVE_EVERY_S = 150, 0.5, 90
_AVERAGE_OVER_STEPS = 600
# At the common rate, a foundation model would soon forget what it came with.
_ENCODER_RATE_SHARE = 0.012


@dataclass(frozen=True)
class Schedule:
    """The length is a time, because a run has to fit the hours that a machine is free."""

    minutes: float
    learning_rate: float = 1.5e-3
    seed: int = 0

    def rate(self, step: int, seconds: float) -> float:
        """Level and then falling, so a run can be resumed with more minutes."""
        left = 1 - seconds / (60 * self.minutes)
        return self.learning_rate * min((step + 1) / _WARM_UP_STEPS, 1, 0.01 + left / _DECAY_SHARE)


def _optimiser(network: nn.Module) -> torch.optim.AdamW:
    encoders = [module.dino for module in network.modules() if isinstance(module, TeacherBackbone)]
    pretrained = {parameter for encoder in encoders for parameter in encoder.parameters()}
    groups = [
        {
            "params": [
                parameter
                for parameter in network.parameters()
                if parameter.requires_grad
                and (parameter.dim() > 1, parameter in pretrained) == (kernels, slow)
            ],
            "weight_decay": 0.03 * kernels,
            "rate_share": _ENCODER_RATE_SHARE if slow else 1.0,
        }
        for kernels, slow in itertools.product((True, False), repeat=2)
    ]
    return torch.optim.AdamW(groups, fused=True)


def _floats(network: nn.Module) -> list[Tensor]:
    return [value for value in network.state_dict().values() if value.is_floating_point()]


def train(
    network: _Network,
    make_batch: BatchMaker,
    losses: Losses,
    schedule: Schedule,
    folder: Path,
    publish: Callable[[_Network, int], None],
) -> None:
    """Minimise the sum of `losses`, going on from `folder` if a run was cut short there.

    `publish` gets the averaged network and the number of steps, at each save.
    """
    folder.mkdir(parents=True, exist_ok=True)
    averaged, optimiser = copy.deepcopy(network).eval(), _optimiser(network)
    parts: dict[str, nn.Module | torch.optim.Optimizer]
    parts = {"network": network, "averaged": averaged, "optimiser": optimiser}
    step, seconds = 0, 0.0
    if (folder / STATE_FILE).exists():
        state = torch.load(folder / STATE_FILE, map_location=DEVICE)
        for name, part in parts.items():
            part.load_state_dict(state[name])
        step, seconds = state["step"], state["seconds"]
    network.train()
    current, average = _floats(network), _floats(averaged)
    gradients, stream = Gradients(network, losses), batches(make_batch, schedule.seed, step)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    total_s = round(60 * schedule.minutes)
    bar = tqdm(desc="Training", total=total_s, initial=int(seconds), unit="s")
    while seconds < 60 * schedule.minutes:
        totals: dict[str, Tensor] = {}
        first_step, until = step, min(seconds + _SAVE_EVERY_S, 60 * schedule.minutes)
        start = time.monotonic() - seconds
        while seconds < until:
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate(step, seconds) * group["rate_share"]
            terms = gradients.of(next(stream))
            length = nn.utils.clip_grad_norm_(trained, 10.0, foreach=True)
            # A fused optimiser skips the step on this flag, with no wait for the GPU.
            vars(optimiser)["found_inf"] = (~length.isfinite()).float()
            optimiser.step()
            torch._foreach_lerp_(average, current, max(1 / _AVERAGE_OVER_STEPS, 9 / (step + 10)))
            totals = {name: term + totals.get(name, 0) for name, term in terms.items()}
            step, seconds = step + 1, time.monotonic() - start
            bar.update(min(int(seconds), total_s) - bar.n)
        state = {name: part.state_dict() for name, part in parts.items()}
        save_atomically({**state, "step": step, "seconds": seconds}, folder / STATE_FILE)
        publish(averaged, step)
        means = "  ".join(f"{k} {total / (step - first_step):.3f}" for k, total in totals.items())
        bar.write(f"{seconds / 60:6.1f} min  step {step}  {means}")
    bar.close()
