"""Labelled frames in the YOLO layout: a DATA.yaml, pictures under images/ and boxes under labels/."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from overbore.arrays import Floats, Image
from overbore.errors import InputError
from overbore.pipe.camera.boxes import areas, corners
from overbore.pipe.camera.kinds import IGNORE, kinds_of
from overbore.tables import read_table, read_text

PICTURES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
ROW = "Each row is a class number, then the centre and size of a box as shares of the picture."


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    """A picture and its defects. One with no boxes shows sound pipe."""

    path: Path
    boxes: Floats  # x0, y0, x1, y1 as shares of the width and height
    kinds: tuple[str, ...]

    def image(self) -> Image:
        """The picture, in BGR."""
        data = np.fromfile(self.path, np.uint8)
        image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
        if image is None:
            raise InputError(self.path, "it is no readable picture", "Replace it, or take it out of the set.")
        return np.asarray(image, np.uint8)

    def fingerprint(self) -> str:
        """A hash of the picture and its labels."""
        return hashlib.sha256(self.path.read_bytes() + self.boxes.tobytes() + " ".join(self.kinds).encode()).hexdigest()


def read_frames(data: str | Path, split: str) -> list[LabelledFrame]:
    """The frames that a DATA.yaml lists under `split`; none if it has no such key."""
    data = Path(data)
    try:
        layout: Any = yaml.safe_load(read_text(data))
        names = [layout["names"]] if isinstance(layout["names"], str) else layout["names"]
        kinds = kinds_of([str(names[index]) for index in range(len(names))], data)
    except (yaml.YAMLError, LookupError, TypeError) as error:
        remedy = "Give a YOLO data file with `train`, and `names` numbered from 0."
        raise InputError(data, "it is no YAML file that lists class names", remedy) from error
    entries = layout.get(split) or []
    root = data.parent / str(layout.get("path") or "")
    places = [str(entry) for entry in (entries if isinstance(entries, list) else [entries])]
    pictures = list(dict.fromkeys(picture for place in places for picture in _pictures(data, root, place)))
    if pictures and not any(_label_file(picture).exists() for picture in pictures):
        remedy = f"The boxes of {pictures[0].name} belong in {_label_file(pictures[0])}, empty if it has none."
        raise InputError(data, f"no picture of `{split}` has a label file", remedy)
    return [_frame(picture, kinds) for picture in pictures]


def read_pipes(groups: str | Path, frames: Sequence[LabelledFrame]) -> list[str]:
    """The pipe of each frame, from a table with the columns image and pipe; empty where the table does not say."""
    table = read_table(groups, "image", ("pipe", "group"))
    pipes = table.text("pipe" if "pipe" in table else "group")
    named: dict[str, str] = {}
    for image, pipe in zip(table.text("image"), pipes, strict=True):
        if named.setdefault(image.replace("\\", "/").rpartition("/")[2], pipe) != pipe:
            raise InputError(groups, f"it puts {image} in two pipes", "Give every picture a name of its own.")
    return [named.get(frame.path.name) or named.get(frame.path.stem, "") for frame in frames]


def _pictures(data: Path, root: Path, entry: str) -> list[Path]:
    place = root / entry
    if not place.exists():  # Roboflow writes ../train/images for a folder beside the file
        place = root / entry.removeprefix("../")
    if place.is_file():
        found = [place.parent / line.strip() for line in read_text(place).splitlines() if line.strip()]
    else:
        found = sorted(path for path in place.rglob("[!.]*") if path.suffix.lower() in PICTURES)
    if not found:
        raise InputError(data, f"there are no pictures in {root / entry}", "Correct `path`, `train` and `val`.")
    return found


def _label_file(picture: Path) -> Path:
    parts = list(picture.with_suffix(".txt").parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts)


def _frame(picture: Path, kinds: list[str]) -> LabelledFrame:
    labels = _label_file(picture)
    boxes, found = [], []
    for number, line in enumerate(read_text(labels).splitlines() if labels.exists() else [], start=1):
        if not line.strip():
            continue
        try:
            index, *shares = map(float, line.split())
            points = np.reshape(shares, (-1, 2))
            box = corners(points.reshape(1, 4))[0] if len(points) == 2 else np.r_[points.min(0), points.max(0)]
        except ValueError as error:
            raise InputError(labels, f"line {number} is neither a box nor an outline", ROW) from error
        if index not in range(len(kinds)):
            raise InputError(labels, f"line {number} has class {index:g}, which has no name", "Add it to `names`.")
        if not (np.abs(points - 0.5) < 0.6).all() or not areas(box.clip(0, 1)) > 0:
            raise InputError(labels, f"line {number} is empty or lies outside the picture", ROW)
        if kinds[int(index)] != IGNORE:
            boxes.append(box.clip(0, 1))
            found.append(kinds[int(index)])
    return LabelledFrame(picture, np.reshape(boxes, (-1, 4)), tuple(found))
