"""Trains the default detector: heads on a frozen backbone, each checked on the pipes that it did not learn from."""

import copy
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn import functional

from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.evaluation.boxes import FrameBoxes, score_boxes
from overbore.inference import Network
from overbore.pipe.camera.boxes import corners, merged
from overbore.pipe.camera.detector import SHIPPED, Detector, network_input
from overbore.pipe.camera.lesson import Lesson, Taught, folds
from overbore.results.files import replacing
from overbore.training.backbone import OUTPUTS, PRETRAINED, SIDE, frozen_backbone
from overbore.training.chances import calibrate, calibrated
from overbore.training.descent import Schedule, autocast, descend, precision
from overbore.training.features import blended, cached_views, loaded, moved
from overbore.training.graphs import exported, packed
from overbore.training.head import MEMBERS, WIDER, Committee, Head, decoded, head_loss
from overbore.training.views import KINDS, plain

BATCH = 12
STRONG = 0.7
TOKEN_DROP = 0.2
BLENDED = 0.6  # of the batches


def fine_tune(lesson: Lesson) -> Taught:
    """Carry on from the shipped detector, or from one like it. Kinds that have no label here stay as they were."""
    start = Detector(lesson.start).path
    graph = onnx.load_from_string(start.read_bytes())
    weights = {entry.name: entry for entry in graph.graph.initializer}
    committee = Committee()
    if not weights.keys() >= committee.state_dict().keys():
        remedy = f"Start from {SHIPPED.name} (the default), or from a file made by the methods default or dinov2."
        raise InputError(start, "it is not a detector of the kind that can be fine-tuned", remedy)
    committee.load_state_dict(
        {name: torch.tensor(numpy_helper.to_array(weights[name])) for name in committee.state_dict()}
    )
    backbone = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(graph)).extract_model(["images"], OUTPUTS)
    labelled = {kind for frame in lesson.frames for kind in frame.kinds}
    return _teach(lesson, backbone, committee, [kind for kind in KINDS if kind in labelled], epochs=10, rate=1e-3)


def train_afresh(lesson: Lesson) -> Taught:
    """Train new heads on DINOv2. This made the shipped detector."""
    kept = lesson.work / "backbone.onnx"
    if not kept.exists():
        typical = lesson.frames[: lesson.own : max(lesson.own // 16, 1)]
        examples = np.concatenate([network_input(plain(frame, SIDE).image) for frame in typical])
        with replacing(kept) as draft:
            draft.write_bytes(frozen_backbone(lesson.start or _download(), torch.tensor(examples)).SerializeToString())
    torch.manual_seed(lesson.seed)
    return _teach(lesson, onnx.load_from_string(kept.read_bytes()), Committee(), KINDS, epochs=10, rate=4e-3)


def _download() -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(PRETRAINED, "model.safetensors"))
    except Exception as error:  # those of the hub and of its HTTP client share no root
        remedy = "Fetch its model.safetensors on another machine, and give that as --start."
        raise InputError(PRETRAINED, f"it could not be downloaded ({error})", remedy) from error


def _teach(
    lesson: Lesson, backbone: onnx.ModelProto, committee: Committee, kinds: Sequence[str], epochs: float, rate: float
) -> Taught:
    began = time.monotonic()
    views = np.clip(np.rint(24 * lesson.weights), 2, 8).astype(int)  # more for the frames that are drawn more often
    network = Network(backbone.SerializeToString())
    files = cached_views(network, lesson.frames, views, lesson.work / "features", began + lesson.seconds / 2)
    seconds = max(lesson.seconds - (time.monotonic() - began), lesson.seconds / 4) / (2 * MEMBERS)
    part = np.full(len(files), -1)
    part[: lesson.own] = folds(lesson.frames[: lesson.own], lesson.pipes[: lesson.own], MEMBERS)
    half = math.ceil(lesson.steps(epochs, BATCH) / 2)
    steps, unseen = 0, []
    for member, head in enumerate(committee.heads):
        assert isinstance(head, Head)
        # Half the time without its part, on which it is then judged; then with it, since some kinds have few pipes.
        for turn, weights in enumerate([lesson.weights * (part != member), lesson.weights], start=2 * member):
            schedule = Schedule(half, seconds, rate, 2 * MEMBERS * lesson.seed + turn)
            steps += _train_head(head, files, weights, kinds, schedule, lesson.work / f"head{turn}.safetensors")
            unseen += [_judged(head, files[index][0]) for index in np.flatnonzero(weights == 0)]
    calibrate(committee, unseen, kinds)
    crossed = score_boxes([calibrated(committee, frame) for frame in unseen], STRONG)
    example = loaded(files[0][:1])
    heads = exported(committee, {"tokens": example.tokens.cpu(), "lines": example.lines.cpu()}, ["output0"])
    return Taught(_joined(backbone, packed(heads)), KINDS, steps * BATCH / MEMBERS / len(files), STRONG, crossed)


def _train_head(
    head: Head, files: list[list[Path]], weights: Floats, kinds: Sequence[str], schedule: Schedule, checkpoint: Path
) -> int:
    head.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    before = copy.deepcopy(head).eval()
    taught = [index for index, kind in enumerate(KINDS) if kind in kinds]
    others = [index for index, kind in enumerate(KINDS) if kind not in kinds]

    def loss(random: np.random.Generator) -> Tensor:
        drawn = random.choice(len(files), BATCH, p=weights / weights.sum())
        chosen = [files[index][random.integers(len(files[index]))] for index in drawn]
        batch, sampled_at = moved(loaded(chosen, precision()), random)
        if blend := random.random() < BLENDED:
            batch = blended(batch)
        kept = functional.dropout(torch.ones_like(batch.tokens[:, :1, :1]), TOKEN_DROP)
        inputs = batch.tokens.mul_(kept), batch.lines, sampled_at, blend
        with autocast():
            cells = head(*inputs)
        total = head_loss(cells, batch.boxes, batch.owners)[taught].sum()
        if others:  # a set that labels only cracks must not teach the head that there are no roots
            with torch.no_grad(), autocast():
                earlier = before.to(cells.device)(*inputs)[:, others]
            drift = (cells[:, others] - earlier).square().sum(-1) * earlier[..., 0].sigmoid().clamp(min=0.02)
            total = total + 0.1 * drift.sum() / BATCH
        return total

    return descend(head, loss, schedule, checkpoint)


@torch.no_grad()
def _judged(head: Head, file: Path) -> FrameBoxes:
    """One head's boxes, with their raw scores, for a plain view."""
    view = loaded([file])
    cells = head(view.tokens, view.lines)[0].cpu()
    scores = cells[..., 0].sigmoid().numpy()
    classes, places = np.nonzero(scores > 0.08)
    boxes = corners(decoded(cells, WIDER).numpy()[classes, places]).clip(0, 1)
    boxes, scores, found = merged(boxes, scores[classes, places], classes)
    labelled = [KINDS[index] for index in view.owners[:, 1].tolist()]
    return FrameBoxes(view.boxes.cpu().numpy(), labelled, boxes, [KINDS[index] for index in found], scores)


def _joined(backbone: onnx.ModelProto, heads: onnx.ModelProto) -> onnx.ModelProto:
    """One graph from picture to boxes, in which the heads' weights keep their names for the next fine-tuning."""
    inner = {name: f"heads/{name}" for node in heads.graph.node for name in node.output if name != "output0"}
    for node in heads.graph.node:
        node.name = f"heads/{node.name}"
        node.input[:], node.output[:] = ([inner.get(name, name) for name in side] for side in (node.input, node.output))
    first, second = backbone.graph, heads.graph
    nodes, constants = [*first.node, *second.node], [*first.initializer, *second.initializer]
    graph = onnx.helper.make_graph(nodes, "detector", first.input, second.output, constants, value_info=first.output)
    return onnx.helper.make_model(graph, opset_imports=backbone.opset_import, ir_version=heads.ir_version)
