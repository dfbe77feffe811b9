"""A stretch of the unrolled wall in millimetres, as the LiDAR measured it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter1d

from overbore.arrays import Bools, Floats

ROWS = 120
CELL_M = 0.01
ANGLES_RAD = (np.arange(ROWS) + 0.5) * 2 * np.pi / ROWS
OUTWARD = np.stack([-np.sin(ANGLES_RAD), np.cos(ANGLES_RAD)], axis=1)  # (y, z) of each row


@dataclass(frozen=True)
class Relief:
    """Rows and columns are those of a `wall.Layer`."""

    first: int  # column
    radius_m: float
    residual_mm: Floats  # (ROWS, columns): outward from a circle of that radius about `centre_mm`; 0 where unseen
    weight: Floats  # one over its variance
    scatter_mm: Floats  # among the spots of a cell, beyond their noise: large where rays run up a hole's side
    centre_mm: Floats  # (columns, 2): y and z of the centreline, which drifts slowly

    @property
    def row_m(self) -> float:
        """The height of a row on the wall."""
        return 2 * np.pi * self.radius_m / ROWS

    @cached_property
    def usual_mm(self) -> Floats:
        """(ROWS, 1): what each row reads along most of the stretch: the pipe's own shape, and what bias is left."""
        return np.nan_to_num(quantile_of(self.residual_mm, self.weight > 0, 0.5, axis=1))[:, None]

    def chainage_m(self, column: float) -> float:
        """Of the middle of a column, counted from this stretch's first."""
        return (self.first + column + 0.5) * CELL_M

    def ends_m(self, along: slice) -> tuple[float, float]:
        """The chainages between which these columns lie."""
        return self.chainage_m(along.start - 0.5), self.chainage_m(along.stop - 0.5)

    def blur(self, values: Floats, sigma_m: float, weight: Floats | None = None) -> tuple[Floats, Floats]:
        """The weighted Gaussian mean of a map on this grid, and one over its variance."""
        weight = self.weight if weight is None else weight
        sigma = (max(0.6, sigma_m / self.row_m), sigma_m / CELL_M)
        total, mass = (
            gaussian_filter(v, sigma, mode=("wrap", "constant"), truncate=3) for v in (values * weight, weight)
        )
        return total / np.maximum(mass, 1e-12), mass * (4 * np.pi * sigma[0] * sigma[1])


def quantile_of(values: Floats, kept: Bools, share: float, axis: int) -> Floats:
    """Of the kept cells of each row or column, and NaN where there are none. Far quicker than `np.nanquantile`."""
    ranked = np.sort(np.where(kept, values, np.nan), axis=axis)
    return np.take_along_axis(ranked, (share * kept.sum(axis=axis, keepdims=True)).astype(int), axis).squeeze(axis)


def lengths(marked: Bools, bridges: Bools | bool = False) -> Iterator[slice]:
    """The runs of marked columns, which may go on across bridges."""
    edges = np.flatnonzero(np.diff(marked | bridges, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        if len(inside := np.flatnonzero(marked[start:stop])):
            yield slice(int(start + inside[0]), int(start + inside[-1]) + 1)


def peaks(values: Floats, least: float, apart: int) -> list[int]:
    """The columns above `least` that nothing within `apart` columns exceeds."""
    highest = (values == maximum_filter1d(values, 2 * apart + 1)) & (values > least)
    return np.flatnonzero(highest & (np.diff(values, prepend=np.inf) > 0)).tolist()
