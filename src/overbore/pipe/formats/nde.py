"""Evident's open .nde format: HDF5 arrays, described by JSON in /Public/Setup."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from overbore.errors import InputError
from overbore.pipe.formats.ascans import NDE_SETUP, SAMPLES, Block, check_packing, check_size, is_own_numbers

MAX_SCANS = 20_000_000
VALUES_AT_ONCE = 2**23


def read_nde(path: Path, file: h5py.File) -> Iterator[Block]:
    """Each group's A-scans in percent of full height, a slab at a time, in the order in which they are stored."""
    groups = json.loads(file[NDE_SETUP][()])["groups"]
    datasets = [
        (group, dataset)
        for group in groups
        for dataset in group.get("datasets", [])
        if dataset.get("dataClass") == "AScanAmplitude"
    ]
    if not datasets:
        raise InputError(path, "it holds no A-scans, only images or gate readings", "Save it with its A-scans.")
    for group, dataset in datasets:
        *others, time = dataset["dimensions"]
        if time["axis"] != "Ultrasound" or any(angle for angle in _refracted_angles(group, others)):
            problem = f"group {group['id']} is not a straight beam, so its echoes give no thickness"
            raise InputError(path, problem, "Record at 0 degrees, with a conventional or linear probe.")
        array = file.get(dataset["path"])
        if not is_own_numbers(array) or array.file != file or array.ndim < 2 or array.shape[-1] not in SAMPLES:
            raise InputError(path, f"its A-scans at {dataset['path']} are missing or misshapen", "Save it again.")
        if (scans := math.prod(array.shape[:-1])) > MAX_SCANS:
            raise InputError(path, f"it claims {scans:,} A-scans, and the limit is {MAX_SCANS:,}", "Split the scan.")
        check_packing(path, scans * array.shape[-1] * array.dtype.itemsize)
        row_values = math.prod(array.shape[1:])
        check_size(path, f"one row of {dataset['path']}", row_values * 8)
        rows, scale = max(1, VALUES_AT_ONCE // max(row_values, 1)), dataset["dataValue"]
        gain = (scale["unitMax"] - scale["unitMin"]) / (scale["max"] - scale["min"])
        name = f"group {group['id']}" if len(datasets) > 1 else ""
        for first in range(0, len(array), rows):
            stored = array[first : first + rows].reshape(-1, array.shape[-1]).astype("f4")
            percent = (stored - scale["min"]) * gain + scale["unitMin"]
            yield Block(name, percent, 1 / time["resolution"], time.get("offset", 0.0))


def _refracted_angles(group: dict[str, Any], axes: list[dict[str, Any]]) -> Iterator[float]:
    yield from (beam["refractedAngle"] for axis in axes for beam in axis.get("beams", []))
    for process in group.get("processes", []):
        yield from (
            beam.get("refractedAngle", 0) for beam in process.get("ultrasonicConventional", {}).get("beams", [])
        )
