"""The file that `pipe calibrate` writes: one part for each family of methods."""

import json
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from overbore.errors import InputError, UsageError
from overbore.findings import Record
from overbore.results.files import replacing

FORMAT = "overbore-calibration"
FORMAT_VERSION = 1


class Calibration(Record):
    """Ranges and thresholds, with what they were taken from."""

    format: Literal["overbore-calibration"]
    format_version: int
    families: dict[str, dict[str, JsonValue]]
    basis: dict[str, str] = {}  # for each family, a sentence on the data behind it


def read_calibration(path: str | Path) -> dict[str, dict[str, JsonValue]]:
    """Each family's part of a calibration file."""
    return _open(Path(path)).families


def check_target(path: Path) -> None:
    """Refuse to put a calibration in the place of any other file."""
    if path.exists():
        try:
            _open(path)
        except InputError as error:
            raise UsageError(path, "it exists, and is not a calibration file", "Choose another --out.") from error


def write_calibration(path: Path, families: dict[str, dict[str, JsonValue]], basis: dict[str, str]) -> Calibration:
    """Write these families' parts. Those of other families that the file already holds stay."""
    check_target(path)
    if path.exists():
        earlier = _open(path)
        families, basis = earlier.families | families, earlier.basis | basis
    calibration = Calibration(
        format="overbore-calibration", format_version=FORMAT_VERSION, families=families, basis=basis
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(calibration.model_dump_json(indent=1), encoding="utf-8")
    return calibration


def _open(path: Path) -> Calibration:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] == FORMAT and stored["format_version"] > FORMAT_VERSION:
            raise InputError(path, f"it has format version {stored['format_version']}", "Upgrade overbore.")
        return Calibration.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError) as error:
        problem = "it is missing, damaged or not a calibration file"
        raise InputError(path, problem, "Give the file that `overbore pipe calibrate` wrote.") from error
