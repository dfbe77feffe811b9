"""Gradient descent that fits a time budget, and carries on from its checkpoint after a stop."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from overbore.errors import InputError
from overbore.progress import track
from overbore.results.files import replacing

CHECKPOINT_EVERY_S = 30.0
MOMENTUM, SQUARES, DECAY = 0.9, 0.99, 0.1


@dataclass(frozen=True)
class Schedule:
    """Training ends after `steps` or `seconds`, whichever comes first, and the rate falls to zero by then."""

    steps: int
    seconds: float
    rate: float
    seed: int


def device() -> torch.device:
    """A GPU if there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def precision() -> torch.dtype:
    """Bfloat16 where the hardware has it, since that is about twice as fast."""
    gpu = device().type == "cuda"
    native = torch.cuda.is_bf16_supported(including_emulation=False) if gpu else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast() -> torch.autocast:
    """Runs a network in that precision."""
    return torch.autocast(device().type, torch.bfloat16, enabled=precision() == torch.bfloat16)


def descend(
    network: nn.Module, loss: Callable[[np.random.Generator], Tensor], schedule: Schedule, checkpoint: Path
) -> int:
    """Train `network` on the batches that `loss` draws, and return the number of steps, earlier sittings included."""
    network.to(device()).train()
    weights = dict(network.named_parameters())
    moments = {f"{name}/{order}": torch.zeros_like(weight) for name, weight in weights.items() for order in (1, 2)}
    clock = torch.zeros(2, dtype=torch.float64)  # steps and seconds so far
    state = {**network.state_dict(), **moments, "clock": clock}
    if checkpoint.exists():
        for name, value in load(checkpoint.read_bytes()).items():
            state[name].copy_(value)

    def done() -> float:
        return float(max(clock[0] / schedule.steps, clock[1] / schedule.seconds))

    def keep() -> None:
        with replacing(checkpoint) as draft:
            draft.write_bytes(save({name: value.cpu().contiguous() for name, value in state.items()}))

    def percents() -> Iterator[int]:
        kept = time.monotonic()
        for percent in range(1, 101):
            while done() < percent / 100:
                began, step = time.monotonic(), int(clock[0]) + 1
                random = np.random.default_rng([schedule.seed, step])  # so that a stop changes nothing
                torch.manual_seed(random.integers(2**31))
                network.zero_grad()
                loss(random).backward()
                if not nn.utils.clip_grad_norm_(weights.values(), 10.0).isfinite():
                    raise InputError(checkpoint.parent, "training diverged", "Check the labels, or try another seed.")
                rate = schedule.rate * min(1, step / min(20, schedule.steps / 10)) * min(1, (1 - done()) / 0.7)
                for name, weight in weights.items():
                    _update(weight, moments[f"{name}/1"], moments[f"{name}/2"], rate, step)
                clock.add_(torch.tensor([1, time.monotonic() - began]))
                if time.monotonic() - kept > CHECKPOINT_EVERY_S:
                    keep()
                    kept = time.monotonic()
            yield percent

    for _ in track(percents(), "Training", 100):
        pass
    keep()
    network.eval()
    return int(clock[0])


@torch.no_grad()
def _update(weight: Tensor, mean: Tensor, square: Tensor, rate: float, step: int) -> None:
    """Muon (Jordan et al. 2024) for matrices, which learns in far fewer steps than Adam, and Adam for the rest."""
    if (gradient := weight.grad) is None:
        return
    mean.lerp_(gradient, 1 - MOMENTUM)
    if weight.ndim > 1:
        matrix = gradient.lerp(mean, MOMENTUM).flatten(1)
        change = 0.2 * math.sqrt(max(matrix.shape)) * _orthogonal(matrix).reshape(weight.shape) + DECAY * weight
    else:
        square.lerp_(gradient.square(), 1 - SQUARES)
        change = mean / (1 - MOMENTUM**step) / ((square / (1 - SQUARES**step)).sqrt() + 1e-8)
    weight.sub_(change, alpha=rate)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.7750 * gram) @ matrix
    return matrix
