"""How well boxes match labels: the mAP@0.5, precision and recall of the pipe paper's Table 6, and a frame-level AUC."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from overbore.arrays import Bools, Floats
from overbore.pipe.camera.boxes import overlaps


@dataclass(frozen=True)
class FrameBoxes:
    """What was labelled and what was found in one frame, in the same units."""

    labelled: Floats
    labelled_kinds: Sequence[str]
    found: Floats
    found_kinds: Sequence[str]
    confidences: Floats


@dataclass(frozen=True)
class BoxScores:
    """Figures for one kind, or their means. Precision and recall are those of the boxes above one confidence."""

    labels: int
    average_precision: float
    precision: float  # NaN if no box was that confident
    recall: float
    frame_auc: float  # of each frame's highest confidence; NaN if every frame has the kind


def score_boxes(frames: Sequence[FrameBoxes], confidence: float, iou: float = 0.5) -> dict[str, BoxScores]:
    """Figures for each kind that is labelled, and under `mean` their unweighted means."""
    kinds = sorted({kind for frame in frames for kind in frame.labelled_kinds})
    scores = {kind: _score_kind(frames, kind, confidence, iou) for kind in kinds}
    each = list(scores.values())
    scores["mean"] = BoxScores(
        sum(one.labels for one in each),
        _mean(one.average_precision for one in each),
        _mean(one.precision for one in each),
        _mean(one.recall for one in each),
        _mean(one.frame_auc for one in each),
    )
    return scores


def matched(frame: FrameBoxes, iou: float) -> Bools:
    """Which found boxes are right. The surest goes first and takes the free label of its kind that it overlaps most."""
    same_kind = np.array(frame.found_kinds, str)[:, None] == np.array(frame.labelled_kinds, str)
    overlap = overlaps(frame.found, frame.labelled) * same_kind
    right = np.zeros(len(overlap), bool)
    for index in np.argsort(-frame.confidences, kind="stable"):
        if overlap[index].max(initial=0) >= iou:
            right[index] = True
            overlap[:, overlap[index].argmax()] = 0
    return right


def average_precision(right: Bools, labels: int) -> float:
    """The area under the precision envelope (PASCAL VOC, all points), for boxes in order of falling confidence."""
    precision = np.cumsum(right) / np.arange(1, len(right) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][right].sum() / labels)


def _score_kind(frames: Sequence[FrameBoxes], kind: str, confidence: float, iou: float) -> BoxScores:
    own = [np.array(frame.found_kinds, str) == kind for frame in frames]
    each = [frame.confidences[mine] for frame, mine in zip(frames, own, strict=True)]
    right = np.concatenate([matched(frame, iou)[mine] for frame, mine in zip(frames, own, strict=True)])
    confidences = np.concatenate(each)
    counts = np.array([list(frame.labelled_kinds).count(kind) for frame in frames])
    labels, sure = int(counts.sum()), right[confidences >= confidence]
    return BoxScores(
        labels,
        average_precision(right[np.argsort(-confidences, kind="stable")], labels),
        _mean(sure),
        float(sure.sum() / labels),
        np.nan if counts.all() else float(roc_auc_score(counts > 0, [found.max(initial=0) for found in each])),
    )


def _mean(values: Iterable[float]) -> float:
    known = [value for value in values if not np.isnan(value)]
    return float(np.mean(known)) if known else np.nan
