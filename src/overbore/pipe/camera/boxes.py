"""Boxes in a picture, as rows of x0, y0, x1, y1."""

import cv2
import numpy as np

from overbore.arrays import Floats, Ints

MOST_CANDIDATES = 1000


def corners(centred: Floats) -> Floats:
    """Boxes given as centre and size."""
    return np.hstack([centred[:, :2] - centred[:, 2:] / 2, centred[:, :2] + centred[:, 2:] / 2])


def areas(boxes: Floats) -> Floats:
    """The area of each box; 0 for one that is inside out."""
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1)


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union of every pair, shaped (first, second)."""
    a, b = first[:, None], second[None]
    shared = _shared(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-12)


def suppressed(boxes: Floats, scores: Floats, classes: Ints) -> tuple[Floats, Floats, Ints]:
    """The usual non-maximum suppression within each class, best first."""
    placed = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    kept = np.array(cv2.dnn.NMSBoxesBatched(placed.tolist(), scores.tolist(), classes.tolist(), 0, 0.45), int)
    return boxes[kept], scores[kept], classes[kept]


def merged(boxes: Floats, scores: Floats, classes: Ints) -> tuple[Floats, Floats, Ints]:
    """One box for each object, best first, where edges are vague: the mean of those that overlap the best of a class.

    It absorbs the boxes that overlap it, and those that lie mostly inside it or round it.
    """
    order = np.argsort(-scores, kind="stable")[:MOST_CANDIDATES]
    boxes, scores, classes = boxes[order], scores[order], classes[order]
    free = np.ones(len(boxes), bool)
    kept, means = [], []
    while free.any():
        best = int(free.argmax())
        free[best] = False
        alike = classes == classes[best]
        voters = alike & (overlaps(boxes[best, None], boxes)[0] > 0.25)
        voters[best] = True
        mean = np.average(boxes[voters], axis=0, weights=scores[voters] ** 2.5)
        nested = _shared(mean, boxes) > 0.6 * np.minimum(areas(mean), areas(boxes))
        free &= ~(alike & (nested | (overlaps(mean[None], boxes)[0] > 0.25)))
        kept.append(best)
        means.append(mean)
    return np.reshape(means, (-1, 4)), scores[kept], classes[kept]


def _shared(a: Floats, b: Floats) -> Floats:
    return areas(np.concatenate([np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])], axis=-1))
