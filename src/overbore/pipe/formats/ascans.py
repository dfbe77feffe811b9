"""A-scans in the files that instruments and scripts write: MAT, HDF5, NPY, CSV and Evident's .nde."""

import io
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from overbore.errors import InputError
from overbore.tables import column_key, read_text

MAX_ARRAY_BYTES = 2**30
MAX_TEXT_BYTES = 2**28
SAMPLES = range(32, 2**18)
NDE_SETUP = "Public/Setup"
# What scripts call these figures, with the factor to hertz or seconds.
RATE_NAMES = dict.fromkeys(("fs", "fech", "rate", "rate_hz", "sample_rate", "sample_rate_hz", "samplerate"), 1.0)
RATE_NAMES |= {"sampling_rate": 1.0, "sampling_frequency": 1.0, "fs_hz": 1.0, "fs_mhz": 1e6, "sample_rate_mhz": 1e6}
DELAY_NAMES = {"tdelay": 1.0, "delay_s": 1.0, "delay_us": 1e-6}
SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class Block:
    """Scans that were recorded alike. What the file does not say is None."""

    name: str  # where the file holds several blocks; otherwise empty
    samples: NDArray[Any]  # (scans, samples)
    rate_hz: float | None = None
    delay_s: float | None = None  # from the transmit pulse to the first sample


def read_ascans(path: Path, variable: str | None = None) -> Iterator[Block]:
    """The A-scans in a file, recognised by its content. `variable` names the array, if it is not the largest."""
    try:
        with path.open("rb") as file:
            head = file.read(8)
        reader = _npy if head.startswith(b"\x93NUMPY") else _mat if head.startswith(b"MATLAB") else _csv
        yield from (_hdf5 if h5py.is_hdf5(path) else reader)(path, variable)
    except InputError:
        raise
    except Exception as error:  # the libraries raise errors of a dozen kinds for a damaged file
        problem = f"it cannot be read as A-scans ({getattr(error, 'strerror', None) or error})"
        raise InputError(path, problem, "Give a whole MAT, HDF5, NPY, CSV or .nde file of numbers.") from error


def check_size(path: Path, name: str, size_bytes: int) -> None:
    """Refuse an array before any memory is spent on it."""
    if size_bytes > MAX_ARRAY_BYTES:
        problem = f"{name} claims {size_bytes / 2**30:,.1f} GiB, and the limit is {MAX_ARRAY_BYTES // 2**30} GiB"
        raise InputError(path, problem, "If it is sound, split it.")


def _npy(path: Path, variable: str | None) -> Iterator[Block]:
    yield Block("", _time_last(path, np.load(path, mmap_mode="r", allow_pickle=False)))


def _mat(path: Path, variable: str | None) -> Iterator[Block]:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file:
        listed = [(name, shape, kind) for name, shape, kind in whosmat(file) if re.search("int|single|double", kind)]
        for name, shape, kind in listed:
            check_size(path, name, math.prod(shape) * np.dtype(kind).itemsize)
        shapes = {name: shape for name, shape, _ in listed}

        def load(name: str) -> NDArray[Any]:
            return loadmat(file, variable_names=[name])[name]

        figures = {name: load(name) for name, shape in shapes.items() if math.prod(shape) == 1}
        yield from _blocks(path, shapes, load, lambda _: figures, variable)


def _hdf5(path: Path, variable: str | None) -> Iterator[Block]:
    with h5py.File(path, "r", locking=False) as file:
        if NDE_SETUP in file:
            from overbore.pipe.formats.nde import read_nde

            yield from read_nde(path, file)
            return
        names: list[str] = []
        file.visit(names.append)
        arrays = {name: file[name] for name in names if is_own_numbers(file[name])}
        scalars: dict[str, dict[str, Any]] = {}
        for name, array in arrays.items():
            if array.size == 1:
                scalars.setdefault(array.parent.name, {})[name.rpartition("/")[2]] = array[()]

        def load(name: str) -> NDArray[Any]:
            check_size(path, name, math.prod(arrays[name].shape) * arrays[name].dtype.itemsize)
            return arrays[name][()]

        def figures(name: str) -> dict[str, Any]:
            """Attributes and single numbers from the root down to an array, the nearest last."""
            parts = name.split("/")
            nodes = [file["/" + "/".join(parts[:depth])] for depth in range(len(parts) + 1)]
            return {
                key: value for node in nodes for key, value in (scalars.get(node.name, {}) | dict(node.attrs)).items()
            }

        yield from _blocks(path, {name: array.shape for name, array in arrays.items()}, load, figures, variable)


def is_own_numbers(node: Any) -> bool:
    """Whether an HDF5 node is an array of numbers that is stored in this file, and does not draw on others."""
    numbers = isinstance(node, h5py.Dataset) and node.dtype.kind in "iuf" and node.shape is not None
    return numbers and not node.external and not node.is_virtual


def _blocks(
    path: Path,
    shapes: Mapping[str, tuple[int, ...]],
    load: Callable[[str], NDArray[Any]],
    figures: Callable[[str], Mapping[str, Any]],
    variable: str | None,
) -> Iterator[Block]:
    """The largest array, with all that share its shape or its name, as each acquisition's `signal` does."""
    long = {name: shape for name, shape in shapes.items() if max(shape, default=0) >= SAMPLES.start}
    named = {name: shape for name, shape in long.items() if variable in (None, name, name.rpartition("/")[2])}
    if not named:
        problem = (
            f"it has no array {variable!r}" if variable else "it has no array of numbers long enough for an A-scan"
        )
        raise InputError(path, problem, f"Its long arrays are: {', '.join(list(long)[:10]) or 'none'}.")
    largest = max(named, key=lambda name: math.prod(named[name]))
    leaf = "/" + largest.rpartition("/")[2]
    chosen = [name for name, shape in named.items() if shape == named[largest] or name.endswith(leaf)]
    for name in chosen:
        if not _is_axis((array := load(name)).squeeze()):
            known = figures(name)
            label = name.removesuffix(leaf) if len(chosen) > 1 else ""
            yield Block(label, _time_last(path, array), _figure(known, RATE_NAMES), _figure(known, DELAY_NAMES))


def _figure(known: Mapping[str, Any], names: Mapping[str, float]) -> float | None:
    for name, value in reversed(list(known.items())):
        number = np.asarray(value)
        if column_key(name) in names and number.size == 1 and number.dtype.kind in "iuf" and np.isfinite(number).all():
            return float(number.item()) * names[column_key(name)]
    return None


def _is_axis(values: NDArray[Any]) -> bool:
    """Whether these are times or indices rather than echoes."""
    return values.ndim == 1 and len(values) > 2 and bool((values[1:] > values[:-1]).all())


def _time_last(path: Path, array: NDArray[Any]) -> NDArray[Any]:
    """As (scans, samples). Time is the axis along which a few values tower over the rest, as echoes do."""
    axes = [axis for axis, length in enumerate(array.shape) if length in SAMPLES]
    if array.dtype.kind not in "iuf" or not array.size or not axes:
        problem = f"it holds {array.dtype} values of shape {array.shape}"
        raise InputError(path, problem, f"Give real numbers, {SAMPLES.start} to {SAMPLES.stop - 1} for each A-scan.")

    def spikiness(axis: int) -> float:
        turned = np.moveaxis(array[None], axis + 1, -1)
        picks = np.unravel_index(np.linspace(0, turned[..., 0].size - 1, 61).astype(int), turned.shape[:-1])
        lines = np.nan_to_num(turned[picks].astype(float), posinf=0, neginf=0)
        lines = abs(lines - np.median(lines, axis=1, keepdims=True))
        return float(np.mean(np.sqrt((lines**2).mean(axis=1)) / np.maximum(lines.mean(axis=1), 1e-300)))

    axis = max(axes, key=spikiness)
    return np.moveaxis(array, axis, -1).reshape(-1, array.shape[axis])


def _csv(path: Path, variable: str | None) -> Iterator[Block]:
    """Numbers in rows or columns, below any titles, with or without a leading column or row of times."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(path, f"as text it is over the limit of {MAX_TEXT_BYTES // 2**20} MiB", "Save it as NPY.")
    lines = [line.replace('"', "").rstrip(",;\t ") for line in read_text(path).splitlines()]
    lines = [line for line in lines if line]
    start = next((at for at, line in enumerate(lines) if re.fullmatch(r"([-+\d.,;\s]|(?<=[\d.])[eE])+", line)), None)
    if start is None:
        raise InputError(path, "it has no row of plain numbers", "Give a MAT, HDF5, NPY, CSV or .nde file of A-scans.")
    body = "\n".join(lines[start:])
    delimiter = next((mark for mark in ";\t," if mark in body), None)
    if all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[start:]) and not _is_axis(
        np.array([int(line.partition(",")[0]) for line in lines[start:]])
    ):
        delimiter = ";"  # one column with decimal commas: echoes in a second column would be negative somewhere
    table = np.loadtxt(io.StringIO(body if delimiter == "," else body.replace(",", ".")), delimiter=delimiter, ndmin=2)
    rate_hz = delay_s = None
    if _is_axis(time := table[:, 0]) and (len(time) >= SAMPLES.start or (np.diff(time) == 1).all()):
        table = table[:, 1:]
        title = column_key(lines[start - 1].split(delimiter)[0]).split("_") if start else [""]
        if title[0] in ("t", "time") and title[-1] in SECONDS_PER_UNIT:
            time = time * SECONDS_PER_UNIT[title[-1]]
            rate_hz, delay_s = float((len(time) - 1) / np.ptp(time)), float(time[0]) or None
    if table.shape[1] >= SAMPLES.start and _is_axis(table[0]):
        table = table[1:]
    samples = _time_last(path, table)
    along_time = samples.shape[1] == len(time)  # and not the times at which scans in rows were taken
    yield Block("", samples, rate_hz, delay_s) if along_time else Block("", samples)
