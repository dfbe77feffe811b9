"""Trains YOLOv8n from scratch with its own loss: task-aligned cells, complete IoU and distribution focal loss."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from overbore.errors import UsageError
from overbore.pipe.camera.detector import network_input
from overbore.pipe.camera.lesson import Lesson, Taught
from overbore.training.descent import Schedule, autocast, descend, device
from overbore.training.graphs import exported
from overbore.training.overlap import overlap
from overbore.training.views import KINDS, View, plain, varied
from overbore.training.yolo import BINS, Yolo

BATCH, EPOCHS, RATE = 8, 100, 3e-3
CELLS_PER_LABEL = 10
BOX_GAIN, CLASS_GAIN, SIDES_GAIN = 7.5, 0.5, 1.5
FRAMES_IN_MEMORY = 1000


@dataclass(frozen=True)
class Targets:
    """What each cell of one frame should have said. Background cells have no score."""

    boxes: Tensor  # (cells, 4)
    scores: Tensor  # (cells, classes)


def train_yolo(lesson: Lesson, attention: bool) -> Taught:
    """Train the paper's detector, with CBAM if `attention`."""
    if lesson.start is not None:
        raise UsageError("--start", "YOLO is trained from scratch", "Leave the option out, or use the default method.")
    torch.manual_seed(lesson.seed)
    network = Yolo(len(KINDS), lesson.side, attention)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @functools.lru_cache(FRAMES_IN_MEMORY)
    def shown(index: int) -> View:
        return plain(lesson.frames[index], lesson.side)

    def loss(random: np.random.Generator) -> Tensor:
        chosen = random.choice(len(lesson.frames), BATCH, p=lesson.weights / lesson.weights.sum())
        return yolo_loss(network, [varied(shown(index), random.random() < 0.5, random) for index in chosen])

    schedule = Schedule(lesson.steps(EPOCHS, BATCH), lesson.seconds, RATE, lesson.seed)
    steps = descend(network, loss, schedule, lesson.work / "yolo.safetensors")
    graph = exported(network, {"images": torch.zeros(1, 3, lesson.side, lesson.side)}, ["output0"])
    return Taught(graph, KINDS, steps * BATCH / len(lesson.frames), strong=0.5)


def yolo_loss(network: Yolo, views: list[View]) -> Tensor:
    """The loss of one batch."""
    images = torch.from_numpy(np.concatenate([network_input(view.image) for view in views])).to(device())
    with autocast():
        sides, logits = (part.float() for part in network.cells(images.contiguous(memory_format=torch.channels_last)))
    boxes = network.boxes(sides)
    targets = [_assigned(network, *frame) for frame in zip(views, boxes.detach(), logits.detach(), strict=True)]
    wanted, scores = torch.stack([one.boxes for one in targets]), torch.stack([one.scores for one in targets])
    weight = scores.sum(-1)
    taken = weight > 0

    classes = functional.binary_cross_entropy_with_logits(logits, scores, reduction="sum")
    misfit = 1 - overlap(boxes[taken], wanted[taken])[1]
    reach = torch.cat([network.centres - wanted[..., :2], wanted[..., 2:] - network.centres], dim=-1) / network.strides
    bins = torch.arange(BINS, device=reach.device)
    split = (1 - (reach[taken].clamp(0, BINS - 1)[..., None] - bins).abs()).clamp(min=0)  # over the two nearest bins
    spread = -(split * sides[taken].log_softmax(-1)).sum(-1).mean(-1)
    placing = ((BOX_GAIN * misfit + SIDES_GAIN * spread) * weight[taken]).sum()
    return (CLASS_GAIN * classes + placing) / weight.sum().clamp(min=1)


def _assigned(network: Yolo, view: View, boxes: Tensor, logits: Tensor) -> Targets:
    """Each label takes the cells inside it whose score and box already suit it best (TOOD, Feng et al. 2021)."""
    if not len(view.boxes):
        return Targets(torch.zeros_like(boxes), torch.zeros_like(logits))
    labels = torch.from_numpy(view.boxes * network.side).to(boxes)
    classes = torch.from_numpy(view.classes).to(boxes.device)
    inside = ((network.centres > labels[:, None, :2]) & (network.centres < labels[:, None, 2:])).all(-1)
    fit = overlap(boxes, labels[:, None])[1].clamp(min=0) * inside  # (labels, cells)
    suits = logits.sigmoid().T[classes].sqrt() * fit**6
    taken = (suits >= suits.topk(CELLS_PER_LABEL).values[:, -1:]) & inside
    owner = (fit * taken).argmax(0)
    taken &= functional.one_hot(owner, len(labels)).T.bool()
    fit, suits = fit * taken, suits * taken
    score = (suits / (suits.amax(1, keepdim=True) + 1e-20) * fit.amax(1, keepdim=True)).amax(0)
    return Targets(labels[owner], functional.one_hot(classes[owner], logits.shape[1]) * score[:, None])
