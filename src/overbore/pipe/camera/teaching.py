"""`pipe train`: labelled frames in, a detector out, with its figures on frames that it never saw."""

import hashlib
import importlib.util
import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import overbore
from overbore.arrays import Image
from overbore.errors import InputError, UsageError
from overbore.evaluation.boxes import BoxScores, FrameBoxes, score_boxes
from overbore.inference import Network
from overbore.pipe.camera.detector import FORMAT, FORMAT_KEY, SHIPPED, Detector
from overbore.pipe.camera.labels import LabelledFrame, read_frames, read_pipes
from overbore.pipe.camera.lesson import Lesson, Taught, folds
from overbore.progress import track
from overbore.results.files import replacing, sha256

LEAST_FRAMES = 8
NEEDS = ("torch", "onnx", "safetensors", "huggingface_hub")


@dataclass(frozen=True)
class Training:
    """What `train` made. Each table of scores has a row for each kind and one named `mean`, or none."""

    detector: Path
    frames: int
    epochs: float
    held_out: int  # frames
    scores: dict[str, BoxScores]  # on those
    crossed: dict[str, BoxScores]  # on the training frames, each judged by the part that did not learn from it
    notes: list[str]


def train(
    data: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    method: str = "default",
    groups: str | Path | None = None,
    start: str | Path | None = None,
    epochs: float | None = None,
    minutes: float | None = None,
    size: int = 640,
    seed: int = 0,
) -> Training:
    """Train a detector on the `train` frames of each DATA.yaml, and score it on the `val` frames of the first.

    `groups` is a table that gives each picture's pipe. `start` is the detector to fine-tune in place of the shipped
    one, or DINOv2's weights for the method `dinov2`. Training ends after `epochs` or `minutes`, whichever comes first.
    `size` is the side of YOLO's input. The same call carries on after a stop.
    """
    out, start = Path(out), None if start is None else Path(start)
    _check(out, method, start, epochs, minutes, size, seed)
    files = [Path(data)] if isinstance(data, str | Path) else [Path(file) for file in data]
    sets, pipes, held_out, notes = _split(files, groups)
    frames = [frame for some in sets for frame in some]
    prints = [frame.fingerprint() for frame in frames]
    begin = sha256(start or SHIPPED) if start or method == "default" else ""
    key = hashlib.sha256(repr((prints, pipes, method, begin, epochs, minutes, size, seed)).encode()).hexdigest()
    work = out.with_name(f"{out.stem}.training-{key[:12]}")
    work.mkdir(parents=True, exist_ok=True)
    try:
        seconds = 60 * minutes if minutes else math.inf
        taught = METHODS[method](Lesson(frames, pipes, len(sets[0]), work, start, epochs, seconds, size, seed))
    finally:
        if not any(work.iterdir()):
            work.rmdir()
    _write(taught, method, out)
    scores = judge(Detector(out), held_out) if held_out else {}
    shutil.rmtree(work)
    return Training(out, len(frames), taught.epochs, len(held_out), scores, taught.crossed, notes)


def judge(detector: Detector, frames: Sequence[LabelledFrame]) -> dict[str, BoxScores]:
    """A detector's figures on labelled frames. Precision and recall are those of its strong boxes."""
    judged = [compared(detector, frame, frame.image()) for frame in track(frames, "Scoring", len(frames))]
    return score_boxes(judged, detector.strong)


def compared(detector: Detector, frame: LabelledFrame, image: Image) -> FrameBoxes:
    """A frame's labels beside what the detector finds in `image`, its picture."""
    found = detector(image)
    boxes = np.reshape([(box.x0, box.y0, box.x1, box.y1) for box in found], (-1, 4))
    kinds, confidences = [box.kind for box in found], np.array([box.confidence for box in found])
    return FrameBoxes(frame.boxes * np.tile(image.shape[1::-1], 2), frame.kinds, boxes, kinds, confidences)


def _check(
    out: Path, method: str, start: Path | None, epochs: float | None, minutes: float | None, size: int, seed: int
) -> None:
    if method not in METHODS:
        raise UsageError("--method", f"there is no method {method!r}", f"Choose from {', '.join(METHODS)}.")
    for name, value in (("--epochs", epochs), ("--minutes", minutes)):
        if value is not None and not 0 < value < math.inf:
            raise UsageError(name, f"it is {value}", "Give a number above 0.")
    if size % 32 or not 64 <= size <= 2048:
        raise UsageError("--size", f"it is {size}", "Give a multiple of 32 from 64 to 2048.")
    if seed < 0:
        raise UsageError("--seed", f"it is {seed}", "Give 0 or more.")
    if start is not None and not start.is_file():
        raise InputError(start, "there is no such file", "Check --start.")
    if out.exists() and (out.samefile(start or SHIPPED) or not _ours(out)):
        raise UsageError(
            out, "it exists, and is an input or no detector that overbore trained", "Choose another --out."
        )
    if missing := [name for name in NEEDS if importlib.util.find_spec(name) is None]:
        raise UsageError("pipe train", f"it needs {', '.join(missing)}", "Install overbore with its `train` extra.")


def _ours(path: Path) -> bool:
    try:
        return FORMAT_KEY in Network(path).metadata
    except InputError:
        return False


def _split(
    files: list[Path], groups: str | Path | None
) -> tuple[list[list[LabelledFrame]], list[str], list[LabelledFrame], list[str]]:
    """The sets to learn from, each frame's pipe, the frames to hold out, and what the user should know of the split."""
    sets = [read_frames(file, "train") for file in files]
    learnt = {frame.path.resolve() for frames in sets for frame in frames}
    held_out = [frame for frame in read_frames(files[0], "val") if frame.path.resolve() not in learnt]
    pipes, notes = [["0"] * len(sets[0])], []
    if groups is None:
        notes.append(
            "The pipes were not given (--groups). If frames of one pipe are on both sides, the figures flatter."
        )
    else:
        pool, count = sets[0] + held_out, len(sets[0])
        named = read_pipes(groups, pool)
        if "" in named:
            raise InputError(groups, f"it gives no pipe for {pool[named.index('')].path.name}", "Add a row for it.")
        held = np.arange(len(pool)) >= count
        if not held_out or set(named[:count]) & set(named[count:]):
            parts = min(5, len(set(named)))
            held = folds(pool, named, parts) == parts - 1 if parts > 1 else np.zeros(len(pool), bool)
            notes.append(
                f"`val` had no pipes of its own, so the frames were split anew by pipe: {held.sum()} held out."
            )
        sets[0], held_out = ([pool[index] for index in np.flatnonzero(side)] for side in (~held, held))
        pipes = [[f"0 {named[index]}" for index in np.flatnonzero(~held)]]
    pipes += [[str(index)] * len(frames) for index, frames in enumerate(sets[1:], start=1)]
    frames = [frame for frames in sets for frame in frames]
    if len(frames) < LEAST_FRAMES or not any(frame.kinds for frame in frames):
        remedy = f"Give at least {LEAST_FRAMES} under `train`, some with defects."
        problem = f"it gives {len(frames)} frames with {sum(len(frame.kinds) for frame in frames)} boxes to learn from"
        raise InputError(files[0], problem, remedy)
    return sets, [pipe for some in pipes for pipe in some], held_out, notes


def _write(taught: Taught, method: str, out: Path) -> None:
    import onnx

    metadata = {
        FORMAT_KEY: FORMAT,
        "names": repr(dict(enumerate(taught.kinds))),
        "strong": repr(taught.strong),
        "method": method,
        "overbore": overbore.__version__,
    }
    onnx.helper.set_model_props(
        taught.graph, {entry.key: entry.value for entry in taught.graph.metadata_props} | metadata
    )
    with replacing(out) as draft:
        draft.write_bytes(taught.graph.SerializeToString())


def _late(module: str, function: str, **options: bool) -> Callable[[Lesson], Taught]:
    """A method whose module, and torch with it, is imported only when it runs."""
    return lambda lesson: getattr(importlib.import_module(f"overbore.training.{module}"), function)(lesson, **options)


METHODS = {
    "default": _late("committee_training", "fine_tune"),
    "dinov2": _late("committee_training", "train_afresh"),
    "paper": _late("yolo_training", "train_yolo", attention=True),
    "yolov8n": _late("yolo_training", "train_yolo", attention=False),
}
