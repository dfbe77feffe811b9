"""`pipe detect`: defects, the counter and the picture's quality in still frames."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from overbore import batch, progress
from overbore.arrays import Image
from overbore.errors import InputError, OverboreError, UsageError
from overbore.findings import Finding, Photo, Testimony
from overbore.names import distinct_names
from overbore.pipe.camera.counter import read_counter
from overbore.pipe.camera.detector import Detection, Detector
from overbore.pipe.camera.quality import JUDGEABLE, assess
from overbore.pipe.camera.text import text_mask
from overbore.pipe.camera.tracks import WEAK_BOX
from overbore.results.evidence import Gap, Source, Still
from overbore.results.files import replacing
from overbore.results.folder import RUN, Result
from overbore.results.subfolder import Subfolder
from overbore.tables import write_table

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
MOST_PIXELS = 80_000_000
DETECTION_COLUMNS = ("image", "kind", "confidence", "x0", "y0", "x1", "y1")


def detect(images: str | Path | Sequence[str | Path], out: str | Path, *, detector: str | Path | None = None) -> Result:
    """Find defects in pictures, or folders of them, and write a result folder with `detections.csv` and `frames.csv`.

    One picture is one viewpoint, so its findings are never more than `review`.
    """
    files, refused = _pictures([Path(path) for path in ([images] if isinstance(images, str | Path) else images)])
    network = Detector(detector)
    folders: dict[Path, list[tuple[str, Path]]] = {}
    for name, file in zip(distinct_names([(file.name, file) for file in files]), files, strict=True):
        folders.setdefault(file.parent, []).append((name, file))
    names = distinct_names([(folder.name or "pictures", folder) for folder in folders])
    tasks = [
        batch.Task(name, [file for _, file in named], partial(_examine, named, network), {"images": [*dict(named)]})
        for name, named in zip(names, folders.values(), strict=True)
    ]
    return batch.run(tasks, out, {"detector": network.sha256}, refused=refused, join=_write_tables)


def read_picture(file: Path) -> Image:
    """A picture in BGR, turned as its camera was held. One that is cut off is refused, and not filled with grey."""
    try:
        with PIL.Image.open(file, formats=FORMATS) as opened:
            if opened.width * opened.height > MOST_PIXELS:
                raise ValueError(f"it has more than {MOST_PIXELS:,} pixels")
            picture = PIL.ImageOps.exif_transpose(opened)
            if picture.mode.startswith("I;16"):
                picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            return np.ascontiguousarray(np.asarray(picture.convert("RGB"))[..., ::-1])
    except PIL.UnidentifiedImageError as error:
        remedy = "Copy it again; for a video use `overbore pipe inspect`."
        raise InputError(file, "it is not a JPEG, PNG, BMP, TIFF or WebP picture", remedy) from error
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise InputError(file, f"the picture cannot be read ({error})", "Check the path, or copy it again.") from error


def _pictures(paths: Sequence[Path]) -> tuple[list[Path], list[OverboreError]]:
    """The pictures that can be read, and the errors of the rest."""
    if not paths:
        raise UsageError("pipe detect", "no pictures were given", "Name pictures, or folders of them.")
    files: list[Path] = []
    refused: list[OverboreError] = []
    for path in paths:
        found = sorted(_inside(path)) if path.is_dir() else [path]
        if not found:
            refused.append(InputError(path, "it holds no pictures", "Give JPEG, PNG, BMP, TIFF or WebP files."))
        files += [file.absolute() for file in found]
    whole = []
    for file in progress.track(dict.fromkeys(files), "Checking pictures", len(files)):
        try:
            read_picture(file)
            whole.append(file)
        except InputError as error:
            refused.append(error)
    return whole, refused


def _inside(folder: Path) -> Iterable[Path]:
    """A folder's pictures at any depth, but not the photos in a result folder."""
    for path in folder.glob("[!.]*"):
        if path.is_dir() and not (path / RUN).exists():
            yield from _inside(path)
        elif path.suffix.lower() in SUFFIXES:
            yield path


def _examine(named: Sequence[tuple[str, Path]], detector: Detector, evidence: Subfolder) -> Source:
    stills, findings, gaps = [], [], []
    boxes: list[tuple[str, float | None, Detection]] = []
    for name, file in progress.track(named, "Pictures", len(named)):
        image = read_picture(file)
        quality, detections, counter_m = assess(image, text_mask(image)), detector(image), read_counter(image)
        # Decisions follow the photo's name, so it must not depend on which other pictures there are.
        photo = evidence.write_photo(hashlib.sha256(os.fsencode(file.name) + file.read_bytes()).hexdigest()[:16], image)
        stills.append(Still(image=name, photo=photo, counter_m=counter_m, reliability=quality.reliability))
        if quality.reliability < JUDGEABLE:
            gaps.append(Gap(reason=f"{quality.fault} in {name}", start_m=counter_m, end_m=counter_m, sensor="camera"))
        boxes += [(name, counter_m, detection) for detection in detections]
        findings += [
            _finding(detection, stills[-1], image)
            for detection in detections
            if detection.confidence >= WEAK_BOX * detector.strong
        ]
    rows = [(name, *astuple(detection)) for name, _, detection in boxes]
    columns = {title: [row[index] for row in rows] for index, title in enumerate(DETECTION_COLUMNS)}
    scores, counters = np.array(columns.pop("confidence")), [counter_m for _, counter_m, _ in boxes]
    flagged = scores >= WEAK_BOX * detector.strong
    evidence.write_scores({"start_m": counters, "end_m": counters, "score": scores, "flagged": flagged, **columns})  # type: ignore[dict-item]
    notes = (
        "A still is one viewpoint, so every finding needs a person's look. It lies ahead of the counter's reading.",
    )
    return Source(
        name="", method="detect", findings=tuple(findings), gaps=tuple(gaps), notes=notes, stills=tuple(stills)
    )


def _finding(detection: Detection, still: Still, image: Image) -> Finding:
    assert still.photo
    rows, columns = image.shape[:2]
    box = (detection.x0 / columns, detection.y0 / rows, detection.x1 / columns, detection.y1 / rows)
    said = Testimony(sensor="camera", score=detection.confidence, reliability=still.reliability, reason="one still")
    return Finding(
        kind=detection.kind,
        status="review",
        start_m=still.counter_m,
        end_m=still.counter_m,
        confidence=detection.confidence,
        note=still.image,
        testimony=(said,),
        photo=Photo(file=still.photo, box=box),
    )


def _write_tables(result: Result) -> tuple[()]:
    """Write `detections.csv` and `frames.csv` while the batch still holds the folder. Stills join into no structure."""
    detections: list[Sequence[object]] = []
    frames: list[Sequence[object]] = []
    for name, source in result.sources.items():
        if source.stills is not None:
            scores = result.evidence(name).read_scores()
            figures = [scores.numbers("score").round(4), *(scores.numbers(c).round(1) for c in DETECTION_COLUMNS[3:])]
            detections += zip(scores.text("image"), scores.text("kind"), *figures, strict=True)
            frames += [(s.image, s.counter_m and round(s.counter_m, 3), round(s.reliability, 3)) for s in source.stills]
    tables = {"detections": (DETECTION_COLUMNS, detections), "frames": (("image", "counter_m", "reliability"), frames)}
    for name, (titles, rows) in tables.items():
        with replacing(result.path / f"{name}.csv") as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write_table(file, titles, rows)
    return ()
