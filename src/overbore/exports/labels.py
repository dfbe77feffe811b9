"""Reviewed frames as training labels, in the YOLO layout that `pipe train` reads."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import yaml

from overbore.errors import InputError
from overbore.findings import PIPE_DEFECTS
from overbore.report.digest import Digest
from overbore.results.decisions import Assessment, assess

VALIDATION_EVERY = 5


def write(survey: Digest, folder: Path) -> None:
    """Write each frame whose findings have all been ruled on. One with only rejected findings teaches what is sound."""
    result = survey.result
    frames: dict[str, dict[bytes, list[Assessment]]] = defaultdict(lambda: defaultdict(list))
    files: dict[bytes, Path] = {}
    for name, assessments in assess(result).items():
        for one in assessments:
            if one.seen.photo and (file := result.evidence(name).file(one.seen.photo.file)).is_file():
                content = hashlib.sha256(file.read_bytes()).digest()  # two findings may each hold a copy of one frame
                files[content] = file
                frames[name][content].append(one)
    ready = {name: {key: ones for key, ones in seen.items() if _settled(ones)} for name, seen in frames.items()}
    ready = {name: seen for name, seen in ready.items() if seen}
    if not ready:
        raise InputError(
            result.path, "no frame has had all its findings reviewed", "Run `overbore review` on it first."
        )
    for index, seen in enumerate(ready.values()):
        # Frames of one pipe look alike, so a source goes whole to one side.
        split = "val" if index % VALIDATION_EVERY == 1 else "train"
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True, exist_ok=True)
        for content, assessments in seen.items():
            stem = content.hex()[:16]
            (folder / "images" / split / f"{stem}.jpg").write_bytes(files[content].read_bytes())
            (folder / "labels" / split / f"{stem}.txt").write_text("".join(map(_label, assessments)), encoding="utf-8")
    splits = {"train": "images/train"} | ({"val": "images/val"} if len(ready) > 1 else {})
    data = yaml.safe_dump(splits | {"names": dict(enumerate(PIPE_DEFECTS))}, sort_keys=False)
    (folder / "data.yaml").write_text(data, encoding="utf-8")


def _settled(assessments: Sequence[Assessment]) -> bool:
    """A defect that has no box, or no class, would be learnt as sound wall."""
    ruled = all(one.verdict != "unreviewed" or one.standing == "feature" for one in assessments)
    labelled = all(_label(one) for one in assessments if one.standing == "act")
    return ruled and labelled and any(one.verdict != "unreviewed" for one in assessments)


def _label(one: Assessment) -> str:
    finding = one.finding
    if one.standing != "act" or finding.kind not in PIPE_DEFECTS or not (finding.photo and finding.photo.box):
        return ""
    x0, y0, x1, y1 = finding.photo.box
    return f"{PIPE_DEFECTS.index(finding.kind)} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n"
