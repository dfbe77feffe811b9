"""Boxes round the defects in one frame, from the shipped network, one from `pipe train` or an Ultralytics export."""

import ast
import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from overbore.arrays import Bools, Floats, Image, Ints
from overbore.errors import InputError
from overbore.inference import Network
from overbore.pipe.camera.boxes import areas, corners, merged, suppressed
from overbore.pipe.camera.kinds import IGNORE, kinds_file, kinds_of
from overbore.pipe.camera.text import painted_out, text_mask
from overbore.results.files import sha256

SHIPPED = Path(__file__).with_name("detector.onnx")
FORMAT_KEY, FORMAT = "overbore_detector", "1"  # in the metadata of the networks that we train
FAINTEST = 0.01
PADDING = 114
EXPORT = "Use a file from `overbore pipe train`, or export an Ultralytics detection model with format=onnx."


@dataclass(frozen=True)
class Detection:
    """The B_i of eq. 4, in pixels of the original frame."""

    kind: str
    confidence: float
    x0: float
    y0: float
    x1: float
    y1: float


class Detector:
    """Finds defects in BGR frames of any size. It may be called from several threads.

    `kinds` are those that it can find, and a box whose confidence exceeds `strong` is probably real.
    """

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = SHIPPED if path is None else Path(path)
        if not self.path.is_file():
            raise InputError(self.path, "there is no such detector", "Check the path.")
        self._network = Network(self.path)
        metadata = self._network.metadata
        if metadata.get(FORMAT_KEY, FORMAT) != FORMAT:
            raise InputError(self.path, f"it has format {metadata[FORMAT_KEY]}, not {FORMAT}", "Upgrade overbore.")
        if metadata.get("task", "detect") != "detect":
            raise InputError(self.path, f"it is made to {metadata['task']}, not to detect", EXPORT)
        try:
            names = ast.literal_eval(metadata["names"])
            names = [str(names[index]) for index in range(len(names))]
            shape = self._network.input_shape[2:]
            fixed = all(isinstance(side, int) for side in shape)
            self._rows, self._columns = map(int, np.array(shape if fixed else ast.literal_eval(metadata["imgsz"])))
            self.strong = float(metadata.get("strong", 0.5))
        except (LookupError, ValueError, SyntaxError, TypeError) as error:
            raise InputError(self.path, "its metadata lacks the class names or the image size", EXPORT) from error
        self._classes = kinds_of(names, self.path)
        self.kinds = tuple(kind for kind in dict.fromkeys(self._classes) if kind != IGNORE)
        self._stretch = FORMAT_KEY in metadata
        self._thin = merged if FORMAT_KEY in metadata else suppressed
        self._ranked = metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", "")

    @cached_property
    def sha256(self) -> str:
        """The hash of the network, and with it of the user's mapping of its classes if there is one."""
        network, mapping = sha256(self.path), kinds_file(self.path)
        return hashlib.sha256((network + sha256(mapping)).encode()).hexdigest() if mapping.exists() else network

    def __call__(self, image: Image, faintest: float = FAINTEST, text: Bools | None = None) -> list[Detection]:
        """Every defect down to the confidence `faintest`, the surest first. `text` is the `text_mask`, if at hand."""
        rows, columns = image.shape[:2]
        text = text_mask(image) if text is None else text
        fitted, scale, margin = self._fitted(image, text)
        try:
            output = self._network(network_input(fitted))[0][0]
        except Exception as error:  # the runtime's errors share no root
            raise InputError(self.path, f"it does not run on one float32 RGB picture ({error})", EXPORT) from error
        boxes, scores, classes = self._candidates(output, faintest)
        boxes = ((boxes - margin) / scale).clip(0, [columns, rows, columns, rows])
        kinds = np.array([self.kinds.index(kind) if kind != IGNORE else -1 for kind in self._classes])[classes]
        wanted = (kinds >= 0) & (areas(boxes) >= 1)
        found = zip(*self._thin(boxes[wanted], scores[wanted], kinds[wanted]), strict=True)
        return [
            Detection(self.kinds[kind], float(score), *box.tolist())
            for box, score, kind in found
            if not _round_paint(box, text)
        ]

    def _fitted(self, image: Image, text: Bools) -> tuple[Image, Floats, Ints]:
        """The frame without text at the network's size, and its boxes' scale and margin. Ultralytics pads; we don't."""
        original, wanted = np.array(image.shape[1::-1]), np.array([self._columns, self._rows])
        size = wanted if self._stretch else np.rint(original * (wanted / original).min()).astype(int).clip(1)
        left, top = margin = (wanted - size) // 2
        fitted = np.full((self._rows, self._columns, 3), PADDING, np.uint8)
        text = cv2.resize(text.view(np.uint8), size.tolist(), interpolation=cv2.INTER_NEAREST_EXACT) > 0
        fitted[top : top + size[1], left : left + size[0]] = np.atleast_3d(painted_out(resized(image, *size), text))
        return fitted, np.tile(size / original, 2), np.tile(margin, 2)

    def _candidates(self, output: Floats, faintest: float) -> tuple[Floats, Floats, Ints]:
        """Boxes, scores and classes from either layout: (4 + classes, N) by centre and size, or (N, 6) by corners."""
        count = len(self._classes)
        if not np.isfinite(output).all():
            raise InputError(self.path, "its output is not finite", "Export or train it again.")
        if output.ndim == 2 and len(output) == 4 + count and not self._ranked:
            classes, cells = np.nonzero(output[4:] >= faintest)
            return corners(output[:4, cells].T), output[4 + classes, cells], classes
        if output.ndim == 2 and output.shape[1] == 6 and np.isin(output[:, 5], np.arange(count)).all():
            found = output[output[:, 4] >= faintest]
            return found[:, :4], found[:, 4], found[:, 5].astype(int)
        raise InputError(self.path, f"its output is shaped {output.shape}, not ({4 + count}, N) or (N, 6)", EXPORT)


def _round_paint(box: Floats, text: Bools) -> bool:
    """Whether the middle of a box is mostly painted-out text, whose smooth patch can pass for an object."""
    inset = (box[2:] - box[:2]) / 4
    (x0, y0), (x1, y1) = np.floor(box[:2] + inset).astype(int), np.ceil(box[2:] - inset).astype(int)
    middle = text[y0:y1, x0:x1]
    return bool(np.count_nonzero(middle) > 0.6 * middle.size)


def resized(image: Image, columns: int, rows: int) -> Image:
    """A picture at another size, halved first where need be so that no thin line falls between the samples."""
    while image.shape[1] >= 2 * columns or image.shape[0] >= 2 * rows:
        half = [
            side // 2 if side >= 2 * want else side for side, want in zip(image.shape, (rows, columns), strict=False)
        ]
        image = np.asarray(cv2.resize(image, half[::-1]), np.uint8)
    return np.asarray(cv2.resize(image, (int(columns), int(rows))), np.uint8)


def network_input(image: Image) -> Floats:
    """A BGR picture as a batch of one: RGB planes from 0 to 1."""
    return np.stack(cv2.split(image)[::-1])[None] * np.float32(1 / 255)
