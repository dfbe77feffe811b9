"""Folders of B-scan images, and the layout of the radar paper's authors: a `labels.csv` beside folders of windows."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from overbore.arrays import Image
from overbore.errors import InputError, UsageError
from overbore.radar.windows import SIZE, Windows, slide
from overbore.results.folder import RUN
from overbore.tables import read_table

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"})
LABELS = "labels.csv"
TRAINING_SPLIT = "train_val"
NORMAL = frozenset({"0", "normal"})
LOWER_HALF = (0.5, 1.0)  # the band of eq. 3
WHOLE_SCAN = 2.0  # an image this many times wider than high is a line to slide along, not one window


@dataclass(frozen=True)
class ImageSet:
    """Images that are scanned as one source: a survey line's windows, or a folder."""

    name: str
    root: Path
    names: tuple[str, ...]  # relative to `root`
    line: str = ""  # set when the images are known to follow one another along a line

    @property
    def files(self) -> tuple[Path, ...]:
        """Where the images are."""
        return tuple(self.root / name for name in self.names)

    def windows(self, band: tuple[float, float], spacing_m: float | None) -> Windows:
        """Read the images. `band` is in shares of their height, and `spacing_m` is a whole scan's column width."""
        if band[1] > 1:
            problem = "images carry no depth scale"
            raise UsageError("--depth", problem, "Give shares of their height: 0.5:1 is the lower half.")
        pictures, first, files, columns = [], [], [], 0
        for name in self.names:
            grey = _read(self.root / name)
            height, width = grey.shape
            picture, starts = slide(grey, height if width > WHOLE_SCAN * height else width)
            pictures.append(picture)
            first.append(starts + columns)
            files += [name] * len(starts)
            columns += picture.shape[1]
        pixel_m = spacing_m * width / columns if spacing_m and len(self.names) == 1 else None
        top = min(round(band[0] * SIZE), SIZE - 1)
        rows = slice(top, max(round(band[1] * SIZE), top + 1))
        return Windows(self.name, np.hstack(pictures), np.concatenate(first), rows, pixel_m, tuple(files), self.line)


def find(path: Path, *, for_fitting: bool) -> list[ImageSet]:
    """The images under `path`. Of the authors' set, fitting gets the normal `train_val` windows, scanning the rest."""
    table = path if path.name.casefold() == LABELS else path / LABELS
    if table.is_file():
        return _listed(table, for_fitting)
    if path.is_dir():
        return _by_folder(path)
    is_image = path.is_file() and path.suffix.casefold() in SUFFIXES
    return [ImageSet(path.stem, path.parent, (path.name,))] if is_image else []


def _listed(path: Path, for_fitting: bool) -> list[ImageSet]:
    table = read_table(path, "file", "split", *(["label"] if for_fitting else []))
    splits = [split.casefold() for split in table.text("split")]
    if for_fitting:
        labels = table.text("label")
        wanted = [s == TRAINING_SPLIT and label.casefold() in NORMAL for s, label in zip(splits, labels, strict=True)]
    else:
        wanted = [split != TRAINING_SPLIT for split in splits]
    lines: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    columns = (table.text(column) for column in ("file", "site", "survey_line"))
    for keep, split, file, site, line in zip(wanted, splits, *columns, strict=True):
        name = file.replace("\\", "/")
        if not (path.parent / name).resolve().is_relative_to(path.parent.resolve()):
            raise InputError(path, f"it lists {file!r}, outside its folder", "Give paths relative to the table.")
        if keep:
            lines[split, site, line].append(name)
    if not lines:
        kind = f"normal windows of the split {TRAINING_SPLIT}" if for_fitting else f"windows outside {TRAINING_SPLIT}"
        raise InputError(path, f"it lists no {kind}", "Check its columns split and label.")
    return [
        ImageSet(name := "/".join(filter(None, key)), path.parent, _in_order(files), name if key[2] else "")
        for key, files in lines.items()
    ]


def _by_folder(root: Path) -> list[ImageSet]:
    results = [run.parent for run in root.rglob(RUN)]  # a report's pictures are not data
    folders: dict[Path, list[str]] = defaultdict(list)
    for file in sorted(root.rglob("*")):
        ours = file.name.startswith(".") or any(file.is_relative_to(result) for result in results)
        if file.suffix.casefold() in SUFFIXES and not ours:
            folders[file.parent].append(file.relative_to(root).as_posix())
    return [ImageSet(folder.resolve().name, root, _in_order(names)) for folder, names in folders.items()]


def _in_order(names: list[str]) -> tuple[str, ...]:
    """Window 2 comes before window 10, and the folder does not count, since it may be the label."""
    return tuple(sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), Path(name).name.casefold())))


def _read(path: Path) -> Image:
    try:
        grey = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
    except (OSError, cv2.error):
        grey = None
    if grey is None:
        raise InputError(path, "it is missing, damaged or not an image", "Export it again, or move it away.")
    return np.asarray(grey, np.uint8)
