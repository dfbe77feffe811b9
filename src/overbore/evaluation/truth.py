"""Truth files: a table of the objects that are really there, or a label for each image."""

import math
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from overbore.errors import InputError
from overbore.findings import FEATURES, KINDS, Finding
from overbore.tables import Table, column_key, read_table

NAME_COLUMNS = ("line", "source", "recording")
YES = frozenset({"1", "true", "yes", "y", "tunnel", "void", "cavity", "anomaly", "defect"})
NO = frozenset({"0", "false", "no", "n", "normal"})
VOIDS = frozenset({"tunnel", "cavity"})
NUMBERS = {"start_m": "start_m", "end_m": "end_m", "angle_deg": "angle_deg", "span_deg": "span_deg",
           "size_mm": "size_mm", "top_m": "depth_m", "depth_m": "depth_m"}  # fmt: skip


@dataclass(frozen=True)
class TrueObject:
    """One row of a truth file."""

    region: Finding  # of its kind, as a finding would name it
    kind: str  # as typed
    target: bool  # False: a look-alike
    met: bool = True  # False: no sensor passed over it, so it counts neither way

    @property
    def wanted(self) -> bool:
        """Whether missing it is an error."""
        return self.target and self.met


@dataclass(frozen=True)
class Truth:
    """Objects by the name of their line or recording ("" if the file names none), or labels by split and image."""

    path: Path
    objects: dict[str, list[TrueObject]] = field(default_factory=dict)
    labels: dict[str, dict[str, bool]] = field(default_factory=dict)


def plain_name(name: str) -> str:
    """A path as it is compared, whatever its case and slashes. macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFKC", name).replace("\\", "/").strip("/").casefold()


def read_truth(path: Path) -> Truth:
    """Read `start_m, end_m` and whatever else the file gives, or `file, label`."""
    table = read_table(path, ("start_m", "file"), ("end_m", "label"))
    if "start_m" not in table:
        labels: dict[str, dict[str, bool]] = defaultdict(dict)
        for file, split, label in zip(table.text("file"), table.text("split"), _flags(table, "label"), strict=True):
            labels[plain_name(split)][plain_name(file)] = label
        return Truth(path, labels=dict(labels))
    column = next((column for column in NAME_COLUMNS if column in table), None)
    objects: dict[str, list[TrueObject]] = {} if column else {"": []}
    for name, line, one in zip(table.text(column or "line"), table.lines, _objects(table), strict=True):
        if column and not name:
            raise InputError(path, f"line {line} has nothing under {column}", "Fill it in on every row.")
        objects.setdefault(plain_name(name), []).append(one)
    return Truth(path, objects)


def _objects(table: Table) -> list[TrueObject]:
    kinds = [column_key(plain_name(kind)) for kind in table.text("kind")]
    numbers = {name: table.numbers(column).tolist() for column, name in NUMBERS.items() if column in table}
    met = [bool(letters) or "seen_by" not in table for letters in table.text("seen_by")]
    objects = []
    for row, (kind, target, line) in enumerate(zip(kinds, _targets(table, kinds), table.lines, strict=True)):
        known = {name: values[row] for name, values in numbers.items() if math.isfinite(values[row])}
        if not known.get("start_m", math.nan) <= known.get("end_m", math.nan):
            raise InputError(table.path, f"line {line} has no extent", "Give start_m, and an end_m that is no less.")
        if kind == "deformation" or known.get("span_deg", 0) >= 360:
            known.pop("angle_deg", None)  # it is there at every angle
        region = Finding(kind="void" if kind in VOIDS else kind, status="confirmed", **known)
        objects.append(TrueObject(region, kind, target, met[row]))
    return objects


def _targets(table: Table, kinds: list[str]) -> list[bool]:
    """Without a column that says so, every row is a target unless its kind is a harmless feature."""
    for column in ("target", "defect"):
        if column in table:
            return _flags(table, column)
    for kind, line in zip(kinds, table.lines, strict=True):
        if kind not in ("", *KINDS, *VOIDS):
            problem = f"line {line} has the kind {kind!r}, which may or may not be something to find"
            raise InputError(table.path, problem, "Add a column target, with 1 or 0 on every row.")
    return [kind not in FEATURES for kind in kinds]


def _flags(table: Table, column: str) -> list[bool]:
    words = [re.sub(r"[.,]0+$", "", cell.casefold()) for cell in table.text(column)]
    for word, line in zip(words, table.lines, strict=True):
        if word not in YES | NO:
            raise InputError(table.path, f"line {line} has {word!r} under {column}", "Write 1 or 0.")
    return [word in YES for word in words]
