"""A-scans in the files that instruments and scripts write: MAT, HDF5, NPY, CSV and Evident's .nde."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.pipe.formats.ascan_text import read_numbers
from overbore.tables import column_key

MAX_ARRAY_BYTES = 2**30
MAX_RATIO, ALWAYS_UNPACKED_BYTES = 200, 2**25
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
    labels: Sequence[str] = ()  # of each scan, where a table names them


@dataclass(frozen=True)
class Stored:
    """An array that has not been loaded."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The memory that it would take."""
        return self.size * self.dtype.itemsize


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


def check_packing(path: Path, size_bytes: int) -> None:
    """Refuse a small file that claims to hold endless A-scans, as one of zeros or of unwritten chunks can."""
    if size_bytes > max(ALWAYS_UNPACKED_BYTES, MAX_RATIO * (packed_bytes := path.stat().st_size)):
        problem = f"{packed_bytes:,} bytes would unpack to {size_bytes:,}, and the limit is {MAX_RATIO} to 1"
        raise InputError(path, problem, "If it is sound, save it without compression.")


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
        arrays = {name: Stored(shape, np.dtype(kind)) for name, shape, kind in listed}

        def load(name: str) -> NDArray[Any]:
            return loadmat(file, variable_names=[name])[name]

        figures = {name: load(name) for name, array in arrays.items() if array.size == 1}
        yield from _blocks(path, arrays, load, lambda _: figures, variable)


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

        def figures(name: str) -> dict[str, Any]:
            """Attributes and single numbers from the root down to an array, the nearest last."""
            parts = name.split("/")
            nodes = [file["/" + "/".join(parts[:depth])] for depth in range(len(parts) + 1)]
            return {
                key: value for node in nodes for key, value in (scalars.get(node.name, {}) | dict(node.attrs)).items()
            }

        stored = {name: Stored(array.shape, array.dtype) for name, array in arrays.items()}
        yield from _blocks(path, stored, lambda name: arrays[name][()], figures, variable)


def is_own_numbers(node: Any) -> bool:
    """Whether an HDF5 node is an array of numbers that is stored in this file, and does not draw on others."""
    numbers = isinstance(node, h5py.Dataset) and node.dtype.kind in "iuf" and node.shape is not None
    return numbers and not node.external and not node.is_virtual


def _blocks(
    path: Path,
    arrays: Mapping[str, Stored],
    load: Callable[[str], NDArray[Any]],
    figures: Callable[[str], Mapping[str, Any]],
    variable: str | None,
) -> Iterator[Block]:
    """The largest array, with all that share its shape or its name, as each acquisition's `signal` does."""
    long = {name: array.shape for name, array in arrays.items() if max(array.shape, default=0) >= SAMPLES.start}
    named = {name: shape for name, shape in long.items() if variable in (None, name, name.rpartition("/")[2])}
    if not named:
        problem = (
            f"it has no array {variable!r}" if variable else "it has no array of numbers long enough for an A-scan"
        )
        raise InputError(path, problem, f"Its long arrays are: {', '.join(list(long)[:10]) or 'none'}.")
    largest = max(named, key=lambda name: math.prod(named[name]))
    leaf = "/" + largest.rpartition("/")[2]
    chosen = [name for name, shape in named.items() if shape == named[largest] or name.endswith(leaf)]
    check_size(path, largest, max(arrays[name].nbytes for name in chosen))
    check_packing(path, sum(arrays[name].nbytes for name in chosen))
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
    """Scans in rows or columns, with or without a column or row of times or scan numbers."""
    table = read_numbers(path)
    values, rows = table.values, len(table.values)
    axes = [column for column in range(values.shape[1]) if rows >= SAMPLES.start and _is_axis(values[:, column])]
    echoes = np.delete(values, axes, axis=1)
    heading = int(echoes.shape[1] >= SAMPLES.start and _is_axis(echoes[0, 1:]))
    samples = _time_last(path, echoes[heading:])
    if not np.array_equal(samples[0], echoes[heading:, 0], equal_nan=True):  # in rows, so any times are the scans'
        yield Block("", samples, labels=table.labels[heading:])
        return
    labels = [title for column, title in enumerate(table.titles) if column not in axes]
    for column in axes:
        if (time_s := _seconds(table.titles[column], values[heading:, column])) is not None:
            if np.diff(time_s).max() > 1.6 * np.median(np.diff(time_s)):
                raise InputError(path, "its times are not evenly spaced", "Save every row, and with more decimals.")
            yield Block("", samples, (len(time_s) - 1) / float(np.ptp(time_s)), float(time_s[0]) or None, labels)
            return
    yield Block("", samples, labels=labels)


def _seconds(title: str, axis: Floats) -> Floats | None:
    """A column of times. Oscilloscopes write seconds and do not say so, but no other unit gives steps so small."""
    words = set(column_key(title).split("_"))
    if words & {"t", "time"} and len(units := words & SECONDS_PER_UNIT.keys()) == 1:
        return axis * SECONDS_PER_UNIT[units.pop()]
    return axis if axis[1] - axis[0] < 5e-7 else None
