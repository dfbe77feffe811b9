"""Other ways in which a camera might have seen a labelled frame: the augmentations of section 3.4, and overlays."""

import string
from dataclasses import dataclass

import cv2
import numpy as np

from overbore.arrays import Floats, Image, Ints
from overbore.findings import PIPE_DEFECTS
from overbore.pipe.camera.boxes import areas
from overbore.pipe.camera.detector import resized
from overbore.pipe.camera.labels import LabelledFrame
from overbore.pipe.camera.text import painted_out, without_text

KINDS = tuple(kind for kind in PIPE_DEFECTS if kind != "wall_thinning")  # the classes of every network that we train


@dataclass(frozen=True)
class View:
    """A square picture with its boxes, as shares of its side, and their indices in KINDS."""

    image: Image
    boxes: Floats
    classes: Ints


def plain(frame: LabelledFrame, side: int) -> View:
    """The frame as a detector is shown it. Labels of wall thinning are dropped, since no camera can see it."""
    seen = [index for index, kind in enumerate(frame.kinds) if kind in KINDS]
    classes = np.array([KINDS.index(frame.kinds[index]) for index in seen], np.int64)
    return View(resized(without_text(frame.image()), side, side), frame.boxes[seen], classes)


def varied(view: View, mirrored: bool, random: np.random.Generator) -> View:
    """The view rescaled and cropped, in other light, perhaps blurred, and with what an overlay may leave behind."""
    side = len(view.image)
    zoom = random.uniform(0.85, 1.35) * np.exp(random.uniform(-0.12, 0.12, 2))
    shift = (1 - zoom) * random.random(2) + random.uniform(-0.05, 0.05, 2)
    if mirrored:
        shift[0], zoom[0] = shift[0] + zoom[0], -zoom[0]
    placing = np.column_stack([np.diag(zoom), shift * side + (zoom - 1) / 2])
    image = np.asarray(cv2.warpAffine(view.image, placing, (side, side)), np.uint8)
    whole = np.sort(view.boxes.reshape(-1, 2, 2) * zoom + shift, axis=1).reshape(-1, 4)
    boxes = whole.clip(0, 1)
    kept = areas(boxes) > 0.2 * areas(whole)
    return View(_overlaid(_relit(image, random), random), boxes[kept], view.classes[kept])


def rolled(view: View, quarters: int) -> View:
    """The view turned anticlockwise. Cracks and joints look alike at every hour, and few pipes show them at each."""
    boxes = view.boxes
    for _ in range(quarters):
        boxes = np.column_stack([boxes[:, 1], 1 - boxes[:, 2], boxes[:, 3], 1 - boxes[:, 0]])
    return View(np.ascontiguousarray(np.rot90(view.image, quarters)), boxes, view.classes)


def _relit(image: Image, random: np.random.Generator) -> Image:
    gains = np.exp(random.uniform(-0.3, 0.3) + random.uniform(-0.12, 0.12, 3))
    curve = np.linspace(0, 1, 256)[:, None, None] ** np.exp(random.uniform(-0.3, 0.3)) * gains
    lit = cv2.LUT(image, (255 * curve).clip(0, 255).astype(np.uint8))
    if random.random() < 0.25:
        lit = cv2.GaussianBlur(lit, (5, 5), random.uniform(0.4, 1.1))
    if random.random() < 0.35:  # video's compression, which wipes out fine grain
        packed = cv2.imencode(".jpg", lit, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(30, 80))])[1]
        lit = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return np.asarray(lit, np.uint8)


def _overlaid(image: Image, random: np.random.Generator) -> Image:
    """Paint and stray letters at random, so that neither says anything about defects."""
    side = len(image)
    if random.random() < 0.3:
        mask = np.zeros((side, side), bool)
        x, y, width, height = (random.uniform([0, 0, 0.1, 0.04], [0.8, 0.95, 0.35, 0.08]) * side).astype(int)
        mask[y : y + height, x : x + width] = True
        image = painted_out(image, mask)
    for _ in range(random.choice([0, 0, 0, 1, 2])):
        words = "".join(
            random.choice(list(string.ascii_letters + 3 * string.digits + ".:/   "), random.integers(1, 12))
        )
        corner = (random.uniform([0, 0.05], [0.85, 1]) * side).astype(int).tolist()
        size, ink = random.uniform(0.4, 0.9) * side / 560, random.choice([200, 255], 3).tolist()
        for colour, thickness in [((20, 20, 20), 3), (ink, 1)][random.integers(2) :]:
            cv2.putText(image, words, corner, cv2.FONT_HERSHEY_SIMPLEX, size, colour, thickness, cv2.LINE_AA)
    return image
