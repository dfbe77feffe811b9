"""Boxes in a picture, as rows of x0, y0, x1, y1."""

import numpy as np

from overbore.arrays import Floats, Ints

SAME_OBJECT_IOU = 0.4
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
    shared = areas(np.concatenate([np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])], axis=-1))
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-12)


def merged(boxes: Floats, scores: Floats, classes: Ints) -> tuple[Floats, Floats, Ints]:
    """One box for each object, best first: the best of a class absorbs those that overlap it, and takes their mean."""
    order = np.argsort(-scores, kind="stable")[:MOST_CANDIDATES]
    boxes, scores, classes = boxes[order], scores[order], classes[order]
    free = np.ones(len(boxes), bool)
    kept, means = [], []
    while free.any():
        best = int(free.argmax())
        same = free & (classes == classes[best]) & (overlaps(boxes[best : best + 1], boxes)[0] > SAME_OBJECT_IOU)
        same[best] = True
        kept.append(best)
        means.append(np.average(boxes[same], axis=0, weights=scores[same] ** 2))
        free &= ~same
    return np.reshape(means, (-1, 4)), scores[kept], classes[kept]
