"""The unrolled wall: angle by chainage, a stretch at a time, so that memory does not grow with the pipe."""

import math
import tempfile
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from overbore.arrays import Floats, Ints
from overbore.findings import Sensor
from overbore.results.evidence import Gap

STRETCH_M = 2.0
STRETCHES_IN_MEMORY = 8


class Layer:
    """One quantity over the whole wall. Stretches that are not in use wait on disk.

    Row r spans r to r + 1 times 360 / rows degrees, clockwise from the crown. Column c spans c to c + 1 times `cell_m`
    of chainage, and may be negative. Cells that were never written hold `fill`.
    """

    def __init__(
        self, folder: Path, rows: int, cell_m: float, dtype: DTypeLike, fill: float = 0, depth: tuple[int, ...] = ()
    ) -> None:
        self._folder, self._width = Path(tempfile.mkdtemp(dir=folder)), round(STRETCH_M / cell_m)
        self.rows, self.cell_m = rows, STRETCH_M / self._width
        self._dtype, self._fill, self._depth = np.dtype(dtype), fill, depth
        self._held: OrderedDict[int, NDArray[Any]] = OrderedDict()
        self._written: set[int] = set()

    def column(self, chainage_m: Floats | float) -> Ints:
        """The columns that hold these chainages."""
        return np.floor(np.asarray(chainage_m) / self.cell_m + 1e-6).astype(int)

    def row(self, angle_deg: Floats | float) -> Ints:
        """The rows that hold these angles."""
        return np.floor(np.asarray(angle_deg) * (self.rows / 360)).astype(int) % self.rows

    @property
    def columns(self) -> range:
        """Whole stretches, from the first that was written to the last."""
        if not self._written:
            return range(0)
        return range(min(self._written) * self._width, (max(self._written) + 1) * self._width)

    def read(self, first: int, stop: int) -> NDArray[Any]:
        """A copy of columns `first` to `stop`: (rows, columns, *depth)."""
        cells = np.full((self.rows, stop - first, *self._depth), self._fill, self._dtype)
        for index, inside, outside in self._overlaps(first, stop):
            if index in self._written:
                cells[:, outside] = self._stretch(index)[:, inside]
        return cells

    def write(self, first: int, cells: NDArray[Any]) -> None:
        """Replace the columns from `first` on."""
        for view, outside in self.views(first, first + cells.shape[1]):
            view[:] = cells[:, outside]

    def views(self, first: int, stop: int) -> Iterator[tuple[NDArray[Any], slice]]:
        """Columns `first` to `stop` in pieces to change in place, each with its slice counted from `first`."""
        for index, inside, outside in self._overlaps(first, stop):
            yield self._stretch(index)[:, inside], outside

    def patch(self, start_m: float, end_m: float, angle_deg: float | None, span_deg: float | None) -> NDArray[Any]:
        """A copy of the cells that a region touches: the whole ring if it has no angle."""
        cells = self.read(int(self.column(start_m)), int(self.column(end_m)) + 1)
        if angle_deg is None or (span := span_deg or 0) >= 360:
            return cells
        low, high = (math.floor((angle_deg + side * span / 2) * self.rows / 360) for side in (-1, 1))
        return cells.take(range(low, high + 1), axis=0, mode="wrap")

    def _overlaps(self, first: int, stop: int) -> Iterator[tuple[int, slice, slice]]:
        for index in range(first // self._width, (stop - 1) // self._width + 1):
            origin = index * self._width
            low, high = max(first, origin), min(stop, origin + self._width)
            yield index, slice(low - origin, high - origin), slice(low - first, high - first)

    def _stretch(self, index: int) -> NDArray[Any]:
        if index not in self._held:
            if len(self._held) >= STRETCHES_IN_MEMORY:
                oldest, cells = self._held.popitem(last=False)
                np.save(self._folder / f"{oldest}.npy", cells)
            if index in self._written:
                self._held[index] = np.load(self._folder / f"{index}.npy")
            else:
                self._held[index] = np.full((self.rows, self._width, *self._depth), self._fill, self._dtype)
                self._written.add(index)
        self._held.move_to_end(index)
        return self._held[index]


class Wall:
    """What the sensors have learnt of one pipe's wall. Each branch hangs its layers here, and the report draws them."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch  # deleted when the run is done
        self.picture: Layer | None = None  # uint8 BGR, black where unseen
        self.residual_mm: Layer | None = None  # outward from the fitted pipe, NaN where unseen
        self.seen: dict[Sensor, Layer] = {}  # bool: inspected well enough that silence means something
        self.excuses: list[Gap] = []  # why a sensor saw nothing; a stretch with no excuse is still reported as unseen
        self.tracks: dict[str, tuple[Floats, Floats]] = {}  # chainage, ascending, and values, for fields of PipeTrack

    def layer(self, rows: int, cell_m: float, dtype: DTypeLike, fill: float = 0, depth: tuple[int, ...] = ()) -> Layer:
        """A new, empty layer."""
        return Layer(self.scratch, rows, cell_m, dtype, fill, depth)
