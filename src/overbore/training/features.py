"""Runs the frozen backbone once for each view of each frame, and keeps the result on disk, a byte for each number."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load, save
from torch import Tensor

from overbore.arrays import Ints
from overbore.inference import Network
from overbore.pipe.camera.detector import network_input
from overbore.pipe.camera.labels import LabelledFrame
from overbore.progress import track
from overbore.results.files import replacing
from overbore.training.backbone import GRID, LIMIT, OUTPUTS, SIDE
from overbore.training.descent import device
from overbore.training.head import cell_centres
from overbore.training.views import plain, rolled, varied

STEP = LIMIT / 127


@dataclass(frozen=True)
class Batch:
    """The features of some views, and all their labels."""

    tokens: Tensor
    lines: Tensor
    boxes: Tensor  # (labels, 4), as shares of the side
    owners: Tensor  # (labels, 2): the view, and the class


def cached_views(
    backbone: Network, frames: Sequence[LabelledFrame], views: Ints, folder: Path, deadline: float
) -> list[list[Path]]:
    """For each frame, the files of its `views`: the plain one, then as many varied ones as `deadline` allows."""
    folder.mkdir(exist_ok=True)
    keys = [frame.fingerprint()[:24] for frame in frames]
    wanted = [(turn, index) for turn in range(views.max()) for index in np.flatnonzero(views > turn).tolist()]
    files: list[list[Path]] = [[] for _ in frames]
    for turn, index in track(wanted, "Reading frames", len(wanted)):
        file = folder / f"{keys[index]}-{turn}.safetensors"
        if not file.exists():
            if turn and time.monotonic() > deadline:
                continue
            view = plain(frames[index], SIDE)
            if turn:
                random = np.random.default_rng([int(keys[index], 16), turn])
                view = varied(rolled(view, int(random.integers(1, 4)) if turn % 4 == 2 else 0), turn % 2 == 1, random)
            outputs = zip(OUTPUTS, backbone(network_input(view.image)), strict=True)
            arrays = {name: np.rint(output[0] / STEP).astype(np.int8) for name, output in outputs}
            with replacing(file) as draft:
                draft.write_bytes(save({**arrays, "boxes": view.boxes.astype(np.float32), "classes": view.classes}))
        files[index].append(file)
    return files


def loaded(files: Sequence[Path], precision: torch.dtype = torch.float32) -> Batch:
    """Cached views, on the device that trains."""
    views = [load(file.read_bytes()) for file in files]
    stacks = (torch.from_numpy(np.stack([view[name] for view in views])).to(device()) for name in OUTPUTS)
    tokens, lines = (stack.to(precision).mul_(STEP) for stack in stacks)
    owners = [(index, kind) for index, view in enumerate(views) for kind in view["classes"]]
    return Batch(
        tokens,
        lines.contiguous(memory_format=torch.channels_last),
        torch.from_numpy(np.concatenate([view["boxes"] for view in views])).to(device()),
        torch.tensor(owners, dtype=torch.long, device=device()).reshape(-1, 2),
    )


def blended(batch: Batch) -> Batch:
    """The labels once each view is laid over the next (mixup, Zhang et al. 2018), as `Head` does when told to blend."""
    views, classes = batch.owners.T
    borrowed = torch.stack([(views + 1) % len(batch.tokens), classes], dim=1)
    return replace(batch, boxes=batch.boxes.repeat(2, 1), owners=torch.cat([batch.owners, borrowed]))


def moved(batch: Batch, random: np.random.Generator) -> tuple[Batch, Tensor]:
    """Mirror, zoom and shift each view: gives the batch with its labels moved, and where to sample its features."""
    count = len(batch.tokens)
    scale = np.exp(random.uniform(-0.25, 0.25, (count, 1, 1)) + random.uniform(-0.1, 0.1, (count, 1, 2)))
    scale[:, 0, 0] *= random.choice([-1, 1], count)
    zoom, centre = (torch.tensor(part).to(batch.boxes) for part in (scale, random.uniform(0.4, 0.6, (count, 1, 2))))
    views = batch.owners[:, 0]
    whole = ((batch.boxes.reshape(-1, 2, 2) - 0.5) * zoom[views] + centre[views]).sort(1).values
    boxes = whole.clamp(0, 1)
    kept = boxes.diff(dim=1).prod(2)[:, 0] > 0.25 * whole.diff(dim=1).prod(2)[:, 0]
    sampled_at = (2 * (cell_centres(zoom) - centre) / zoom).reshape(count, GRID, GRID, 2)
    return replace(batch, boxes=boxes.reshape(-1, 4)[kept], owners=batch.owners[kept]), sampled_at
