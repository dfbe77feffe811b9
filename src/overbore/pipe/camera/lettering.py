"""Finds and reads lines of text with the PP-OCR networks that come in rapidocr's wheel.

They run through our own `Network`. rapidocr's code is never imported, since it downloads any model that it misses.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np

from overbore.arrays import Floats, Image, Ints
from overbore.errors import InputError
from overbore.inference import Network

SEARCH_PIXELS = 640 * 480
LINE_ROWS = 48
WIDEST_LINE = 30  # times its height

Box = tuple[int, int, int, int]  # x0, y0, x1, y1


def find_lines(image: Image, pixels: int = SEARCH_PIXELS) -> list[Box]:
    """Boxes round the level lines of text, looked for in a copy with about this many pixels."""
    full = np.array(image.shape[1::-1])
    size = np.rint(full * (pixels / full.prod()) ** 0.5 / 32).astype(int).clip(1, 64) * 32
    chance = _network("det")(_planes(image, *size))[0][0, 0]
    count, labels, stats, _ = cv2.connectedComponentsWithStats((chance > 0.3).view(np.uint8))
    boxes = []
    for x, y, width, height, area in stats[1:count]:
        inside = np.s_[y : y + height, x : x + width]
        if width >= height >= 3 and chance[inside][labels[inside] > 0].sum() > 0.5 * area:
            grow = 0.8 * area / (width + height) + 1  # the network marks only the core of a line
            box = np.array([[x - grow, y - grow], [x + width + grow, y + height + grow]]) * full / size
            x0, y0, x1, y1 = np.rint(box).astype(int).clip(0, full).ravel().tolist()
            if x1 > x0 and y1 > y0:
                boxes.append((x0, y0, x1, y1))
    return boxes


def read_line(image: Image, box: Box, stretch: float = 1.0) -> tuple[str, Floats]:
    """The text in a box, in ASCII, and the chance that each character is right."""
    x0, y0, x1, y1 = box
    columns = round(LINE_ROWS * np.clip(stretch * (x1 - x0) / (y1 - y0), 1, WIDEST_LINE))
    letters, classes = _alphabet()
    chances = _network("rec")(_planes(image[y0:y1, x0:x1], columns, LINE_ROWS))[0][0][:, classes]
    best = chances.argmax(axis=1)
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    surest = np.maximum.reduceat(chances.max(axis=1), starts)
    return "".join(letters[index] for index in best[starts]), surest[best[starts] > 0]


def _planes(image: Image, columns: int, rows: int) -> Floats:
    way = cv2.INTER_AREA if rows < image.shape[0] else cv2.INTER_CUBIC
    sized = cv2.resize(image, (int(columns), int(rows)), interpolation=way)
    return sized.transpose(2, 0, 1)[None] / np.float32(127.5) - 1


@cache
def _alphabet() -> tuple[list[str], Ints]:
    """The network knows 18,000 characters, among them many that pass for digits."""
    letters = ["", *_network("rec").metadata["character"].splitlines(), " "]
    classes = [index for index, letter in enumerate(letters) if letter.isascii()]
    return [letters[index] for index in classes], np.array(classes)


@cache
def _network(task: str) -> Network:
    folder = Path(str(distribution("rapidocr").locate_file("rapidocr/models")))
    if (file := max(folder.glob(f"*_{task}_*.onnx"), default=None)) is None:
        raise InputError(folder, "the networks that read the distance counter are missing", "Install rapidocr again.")
    return Network(file)
