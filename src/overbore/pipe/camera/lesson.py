"""What a detector is taught from, and how frames are shared out so that no pipe is on both sides of a test."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from overbore.arrays import Floats, Ints
from overbore.evaluation.boxes import BoxScores
from overbore.pipe.camera.labels import LabelledFrame

if TYPE_CHECKING:
    import onnx

SMALL_SET = 300  # frames: fewer need as many steps as this many


@dataclass(frozen=True)
class Lesson:
    """Frames to learn from, and the limits of the training."""

    frames: Sequence[LabelledFrame]
    pipes: Sequence[str]  # of each frame
    own: int  # so many of the frames, from the first, are of the main set; the rest only help
    work: Path  # for checkpoints and features; no other lesson uses it
    start: Path | None  # a detector to fine-tune, or pretrained weights
    epochs: float | None
    seconds: float
    side: int  # of YOLO's input
    seed: int

    @cached_property
    def weights(self) -> Floats:
        """How often each frame is drawn. Frames of one pipe are much alike, so a hundred count as ten."""
        counts = Counter(self.pipes)
        return np.array([counts[pipe] ** -0.5 for pipe in self.pipes])

    def steps(self, usual_epochs: float, batch: int) -> int:
        """How many batches make up the epochs that were asked for, or else the usual ones."""
        draws = self.epochs * len(self.frames) if self.epochs else usual_epochs * max(len(self.frames), SMALL_SET)
        return math.ceil(draws / batch)


@dataclass(frozen=True)
class Taught:
    """A trained network, in the first Ultralytics layout."""

    graph: "onnx.ModelProto"
    kinds: Sequence[str]
    epochs: float
    strong: float
    crossed: dict[str, BoxScores] = field(default_factory=dict)  # by cross-validation, where the method has one


def folds(frames: Sequence[LabelledFrame], pipes: Sequence[str], count: int) -> Ints:
    """Deal the frames into `count` parts of whole pipes; with too few pipes, into stretches of neighbouring frames.

    Most labels of a kind lie in a few pipes, so each pipe goes to the part that has least of what it holds.
    """
    names, pipe = np.unique(pipes, return_inverse=True)
    if len(names) < count:
        return np.arange(len(pipes)) * count // len(pipes)
    kinds = sorted({kind for frame in frames for kind in frame.kinds})
    shares = np.zeros((len(names), 1 + len(kinds)))
    np.add.at(shares, pipe, [[1, *map(frame.kinds.count, kinds)] for frame in frames])
    shares /= shares.sum(axis=0)
    part, held = np.zeros(len(names), int), np.zeros((count, shares.shape[1]))
    for index in np.argsort(-shares.max(axis=1), kind="stable"):
        part[index] = (held @ shares[index]).argmin()
        held[part[index]] += shares[index]
    return part[pipe]
