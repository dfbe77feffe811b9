"""Connected patches of a map, on a wall that wraps round."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from overbore.arrays import Bools, Floats, Ints
from overbore.pipe.lidar.relief import CELL_M, ROWS
from overbore.pipe.lidar.surface import Surface
from overbore.pipe.lidar.verdicts import Region

SMALLEST_M2 = 0.002  # that stands out surely from noise


@dataclass(frozen=True)
class Patch:
    """Cells of a stretch's maps."""

    rows: Ints
    columns: Ints

    def of(self, values: Floats) -> Floats:
        """A map's values in these cells."""
        return values[self.rows, self.columns]

    def where(self, kept: Bools) -> "Patch":
        """Some of the cells."""
        return Patch(self.rows[kept], self.columns[kept])

    @property
    def along(self) -> slice:
        """The columns from the first to the last."""
        return slice(int(self.columns.min()), int(self.columns.max()) + 1)

    def area_m2(self, surface: Surface) -> float:
        """Of the cells."""
        return len(self.rows) * CELL_M * surface.relief.row_m

    def region(self, surface: Surface) -> Region:
        """The shortest stretch and arc that hold it."""
        rows = np.unique(self.rows)
        gaps = np.diff(rows, append=rows[0] + ROWS)
        span = ROWS - int(gaps.max()) + 1
        middle = rows[gaps.argmax()] + 1 - span / 2
        return Region(*surface.relief.ends_m(self.along), float(middle * 360 / ROWS % 360), span * 360 / ROWS)


def find_patches(mask: Bools, surface: Surface) -> list[Patch]:
    """Patches join across joints, and across the invert whether it was seen or not."""
    rows = np.roll(np.arange(ROWS), ROWS // 2)
    rows, columns = rows[surface.seen[rows].any(axis=1)], np.flatnonzero(surface.plain)
    if not len(rows) or not len(columns):
        return []
    labels, _ = ndimage.label(mask[np.ix_(rows, columns)], np.ones((3, 3)))
    while len(seam := np.flatnonzero((labels[0] != labels[-1]) & (labels[0] > 0) & (labels[-1] > 0))):
        labels[labels == labels[0, seam[0]]] = labels[-1, seam[0]]
    return [Patch(rows[i], columns[j]) for i, j in ndimage.value_indices(labels, ignore_value=0).values()]
