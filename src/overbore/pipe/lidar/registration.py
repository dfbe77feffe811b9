"""Fits the pipe's axis to each sweep, by laying the sweeps over one another on the unrolled wall.

Odometer and IMU do not know how the crawler sways or climbs, and a cylinder fitted to one sweep alone is pulled aside
by every step and dent in view. So each sweep is fitted to the wall that the others saw, defects and all. Slow drift
remains in the centreline, which is therefore read only for its steps and kinks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from overbore.arrays import Floats
from overbore.pipe.lidar.centreline import Centreline, trace
from overbore.pipe.lidar.laying import TERMS, align, paint, place
from overbore.pipe.lidar.masks import mask
from overbore.pipe.lidar.relief import CELL_M, OUTWARD, ROWS, Relief
from overbore.pipe.lidar.spots import BEAMS, REACH_RADII, Spots, X

ROUNDS = 4
FIRST_REACH_RADII = 2.5  # near enough to keep the wall in view round a bend
SWAY_M = 0.02  # from one sweep to the next, at most
TURN_RAD = 0.01
CURVE_PER_M = 0.01  # a sweep may bend, so that a gently curved pipe is drawn straight
FIXED = 1e-7


@dataclass
class _Canvas:
    """The wall while it is being drawn. A sweep's shift into the common frame is (y, z) times 1, x and x squared."""

    start_m: float
    radius_m: float
    centre_m: Floats  # (columns, 2) from which each ring is measured
    slope: Floats  # (columns, 2) of the pipe, to which the rings are square
    sums: Floats  # (columns, ROWS, 4): weight; that times the residual, and times its square; the count
    bias_m: Floats  # of each beam's range

    def paint(self, spots: Spots, shift: Floats, reach_m: float, water_m: float) -> None:
        paint(self._placed(spots, shift, reach_m, water_m), self.sums)

    def align(
        self, spots: Spots, shift: Floats, reach_m: float, water_m: float, prior: Floats, beams: Floats
    ) -> Floats:
        """The shift that lays a sweep on the wall. Each beam's weight and misfit are added to `beams`."""
        return shift + align(self._placed(spots, shift, reach_m, water_m), self.sums, prior, beams)

    def straighten(self, line: Centreline) -> None:
        """Take the drift out of the wall, so that the sweeps fitted to it next follow the pipe."""
        moved_m = line.middle_mm / 1000 - self.centre_m
        self.sums[..., 1] -= self.sums[..., 0] * (moved_m @ OUTWARD.T)
        self.centre_m, self.slope = line.pipe_mm / 1000, line.slope

    def _placed(self, spots: Spots, shift: Floats, reach_m: float, water_m: float) -> Floats:
        along_m = spots.chainage_m - self.start_m
        return place(
            spots.table, along_m, shift, self.centre_m, self.slope, self.bias_m, self.radius_m, reach_m, water_m
        )

    def relief(self, first: int) -> Relief:
        weight, total, squares, count = self.sums.T
        mean_m = total / (weight + 1e-9)
        scatter_m = np.sqrt(((squares - total * mean_m - 2 * count) / (weight + 1e-9)).clip(0))
        return Relief(first, self.radius_m, mean_m * 1000, weight / 1e6, scatter_m * 1000, self.centre_m * 1000)


def register(sweeps: Sequence[Spots], water_m: Floats, radius_m: float, columns: range) -> Relief:
    """The wall over these columns, from sweeps in order of chainage and the water level at each."""
    count = len(columns)
    centre_m, slope = np.zeros((2, count, 2))
    canvas = _Canvas(columns[0] * CELL_M, radius_m, centre_m, slope, np.zeros((count, ROWS, 4)), np.zeros(BEAMS))
    dry_m = np.nan_to_num(water_m, nan=-2 * radius_m)
    # An axial mount sees too short a ring to tell its tilt better than the IMU does.
    sees_far = np.median([np.ptp(sweep.table[:, X]) for sweep in sweeps]) > 2 * radius_m
    rigid = np.repeat([SWAY_M, TURN_RAD if sees_far else FIXED, FIXED], 2) ** -2
    prior = np.repeat([SWAY_M, TURN_RAD, CURVE_PER_M], 2) ** -2 if sees_far else rigid
    shifts = _follow(canvas, sweeps, dry_m, rigid)
    places = np.array([sweep.chainage_m for sweep in sweeps]) / CELL_M - columns[0] - 0.5

    def straighten() -> None:
        line = trace(mask(canvas.relief(columns[0]))[0])
        canvas.straighten(line)
        shifts[:] -= _at_sweeps(line.drift_mm / 1000, places, radius_m)

    straighten()
    reach_m = REACH_RADII * radius_m
    for remaining in reversed(range(ROUNDS)):
        canvas.sums = np.zeros_like(canvas.sums)
        for sweep, shift, level in zip(sweeps, shifts, dry_m, strict=True):
            canvas.paint(sweep, shift, reach_m, level)
        if remaining:
            straighten()
            beams = np.zeros((BEAMS, 2))
            for sweep, shift, level in zip(sweeps, shifts, dry_m, strict=True):
                shift[:] = canvas.align(sweep, shift, reach_m, level, prior, beams)
            canvas.bias_m = canvas.bias_m + beams[:, 1] / (beams[:, 0] + 0.01**-2)
    return canvas.relief(columns[0])


def _at_sweeps(line_m: Floats, columns: Floats, radius_m: float) -> Floats:
    """The shifts that follow a line."""
    slope = np.gradient(line_m, CELL_M, axis=0)
    slope, curve = (gaussian_filter1d(slope, 2 * radius_m / CELL_M, 0, order, mode="nearest") for order in (0, 1))
    parts = np.hstack([line_m, slope, curve / CELL_M / 2])
    return np.stack([np.interp(columns, np.arange(len(parts)), part) for part in parts.T], axis=1)


def _follow(canvas: _Canvas, sweeps: Sequence[Spots], dry_m: Floats, prior: Floats) -> Floats:
    """A first wall, each sweep fitted to those before it. New rings are measured from where the crawler points."""
    reach_m = FIRST_REACH_RADII * canvas.radius_m
    along_m = canvas.start_m + (np.arange(len(canvas.centre_m)) + 0.5) * CELL_M
    shift: Floats = np.zeros(TERMS)
    shifts, fresh, last_m = [], 0, sweeps[0].chainage_m
    beams = np.zeros((BEAMS, 2))
    for sweep, level in zip(sweeps, dry_m, strict=True):
        shift = shift + np.array([*shift[2:4] * (sweep.chainage_m - last_m), 0, 0, 0, 0])
        canvas.centre_m[fresh:] = shift[:2] + (along_m[fresh:, None] - sweep.chainage_m) * shift[2:4]
        canvas.slope[:] = shift[2:4]
        shift = canvas.align(sweep, shift, reach_m, level, prior, beams)
        canvas.paint(sweep, shift, reach_m, level)
        fresh = max(fresh, int(np.searchsorted(along_m, sweep.chainage_m + min(reach_m, sweep.table[:, X].max()))))
        shifts.append(shift)
        last_m = sweep.chainage_m
    return np.array(shifts)
