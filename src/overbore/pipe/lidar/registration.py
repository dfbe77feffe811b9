"""Fits the pipe's axis to each sweep, by laying the sweeps over one another on the unrolled wall.

Odometer and IMU do not know how the crawler sways or climbs, and a cylinder fitted to one sweep alone is pulled aside
by every step and dent in view. So each sweep is fitted to the wall that the others saw, defects and all. Slow drift
remains in the centreline, which is therefore read only for its steps and kinks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d

from overbore.arrays import Floats
from overbore.pipe.lidar.centreline import Centreline, trace
from overbore.pipe.lidar.masks import mask
from overbore.pipe.lidar.relief import CELL_M, OUTWARD, ROWS, Relief
from overbore.pipe.lidar.spots import BEAM, BEAMS, FACING, REACH_RADII, VARIANCE, Spots, X, Y, Z

ROUNDS = 4
TERMS = 6  # of a shift
FIRST_REACH_RADII = 2.5  # near enough to keep the wall in view round a bend
ROUGHNESS_M = 0.001  # what no number of returns averages away
POINTING_RAD = 0.001
SWAY_M = 0.02  # from one sweep to the next, at most
TURN_RAD = 0.01
CURVE_PER_M = 0.01  # a sweep may bend, so that a gently curved pipe is drawn straight
FIXED = 1e-7
ABOVE_WATER_M = 0.005
OFF_WALL_M, RIPPLE_M = 0.01, 0.035  # a return this far inside the wall and this near the water is from the water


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
        _paint(self._placed(spots, shift, reach_m, water_m), self.sums)

    def align(
        self, spots: Spots, shift: Floats, reach_m: float, water_m: float, prior: Floats, beams: Floats
    ) -> Floats:
        """The shift that lays a sweep on the wall. Each beam's weight and misfit are added to `beams`."""
        return shift + _align(self._placed(spots, shift, reach_m, water_m), self.sums, prior, beams)

    def straighten(self, line: Centreline) -> None:
        """Take the drift out of the wall, so that the sweeps fitted to it next follow the pipe."""
        moved_m = line.middle_mm / 1000 - self.centre_m
        self.sums[..., 1] -= self.sums[..., 0] * (moved_m @ OUTWARD.T)
        self.centre_m, self.slope = line.pipe_mm / 1000, line.slope

    def _placed(self, spots: Spots, shift: Floats, reach_m: float, water_m: float) -> Floats:
        along_m = spots.chainage_m - self.start_m
        return _place(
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
    line = trace(mask(canvas.relief(columns[0]))[0])
    places = np.array([sweep.chainage_m for sweep in sweeps]) / CELL_M - columns[0] - 0.5
    shifts = shifts - _at_sweeps(line.drift_mm / 1000, places, radius_m)
    canvas.centre_m, canvas.slope = line.pipe_mm / 1000, line.slope
    reach_m = REACH_RADII * radius_m
    for remaining in reversed(range(ROUNDS)):
        canvas.sums = np.zeros_like(canvas.sums)
        for sweep, shift, level in zip(sweeps, shifts, dry_m, strict=True):
            canvas.paint(sweep, shift, reach_m, level)
        if remaining:
            canvas.straighten(trace(mask(canvas.relief(columns[0]))[0]))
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


# Columns of placed spots: their cell (with the way to the next as a fraction), and how a shift moves their residual.
COLUMN, ROW, RESIDUAL, NOISE, BY_Y, BY_Z, AHEAD, BY_BIAS, LASER = range(9)


@njit(cache=True, nogil=True, fastmath=True)
def _place(
    table: Floats,
    along: float,
    shift: Floats,
    centre: Floats,
    slope: Floats,
    bias: Floats,
    radius: float,
    reach: float,
    water: float,
) -> Floats:
    placed, made = np.empty((len(table), 9)), 0
    for i in range(len(table)):
        x = table[i, X]
        column = (along + x) / CELL_M - 0.5
        if abs(x) > reach or not 0 <= column < len(centre) - 1:
            continue
        near = int(column + 0.5)
        y = table[i, Y] + shift[0] + (shift[2] + shift[4] * x) * x - centre[near, 0]
        z = table[i, Z] + shift[1] + (shift[3] + shift[5] * x) * x - centre[near, 1]
        # A shift only shears. Where the sweep lies askew in the pipe, its slices are ellipses and have to be turned.
        skew_y, skew_z = slope[near, 0] - shift[2] - 2 * shift[4] * x, slope[near, 1] - shift[3] - 2 * shift[5] * x
        secant = math.sqrt(1 + skew_y * skew_y + skew_z * skew_z)
        ahead = (y * skew_y + z * skew_z) / secant
        y, z = y - skew_y * ahead / (1 + secant), z - skew_z * ahead / (1 + secant)
        column += (ahead + x * (secant - 1)) / CELL_M
        if not 0 <= column < len(centre) - 1:
            continue
        across = math.sqrt(y * y + z * z) + 1e-9
        if z < water + (ABOVE_WATER_M if across > radius - OFF_WALL_M else RIPPLE_M):
            continue
        row = math.atan2(-y, z) * (ROWS / (2 * math.pi)) - 0.5
        placed[made, COLUMN], placed[made, ROW] = column, row + ROWS if row < 0 else row
        placed[made, RESIDUAL] = across - radius - bias[int(table[i, BEAM])] * table[i, FACING]
        placed[made, NOISE] = table[i, VARIANCE] + ROUGHNESS_M**2 + (POINTING_RAD * x) ** 2
        placed[made, BY_Y], placed[made, BY_Z], placed[made, AHEAD] = y / across, z / across, x
        placed[made, BY_BIAS], placed[made, LASER] = table[i, FACING], table[i, BEAM]
        made += 1
    return placed[:made]


@njit(cache=True, nogil=True, fastmath=True)
def _paint(placed: Floats, sums: Floats) -> None:
    for i in range(len(placed)):
        column, row = int(placed[i, COLUMN] + 0.5), int(placed[i, ROW] + 0.5) % ROWS
        sums[column, row, 0] += 1 / placed[i, NOISE]
        sums[column, row, 1] += placed[i, RESIDUAL] / placed[i, NOISE]
        sums[column, row, 2] += placed[i, RESIDUAL] ** 2 / placed[i, NOISE]
        sums[column, row, 3] += 1


def _align(placed: Floats, sums: Floats, prior: Floats, beams: Floats) -> Floats:
    """Robust least squares on the misfit, from a wide tolerance to a narrow one."""
    misfit, variance = _misfit(placed, sums)
    step: Floats = np.zeros(TERMS)
    for tolerance in (8.0, 3.0, 2.5):
        normal = _normal(placed, misfit, variance, step, tolerance, beams if tolerance < 3 else beams.copy())
        step = np.linalg.solve(normal[:, :TERMS] + np.diag(prior), -normal[:, TERMS])
    return step


@njit(cache=True, nogil=True, fastmath=True)
def _misfit(placed: Floats, sums: Floats) -> tuple[Floats, Floats]:
    misfit, variance = np.empty(len(placed)), np.empty(len(placed))
    for i in range(len(placed)):
        column, row = int(placed[i, COLUMN]), int(placed[i, ROW])
        weight, total = 1e-3, 0.0
        for right in range(2):
            for down in range(2):
                share = abs(1 - right - placed[i, COLUMN] + column) * abs(1 - down - placed[i, ROW] + row)
                weight += share * sums[column + right, (row + down) % ROWS, 0]
                total += share * sums[column + right, (row + down) % ROWS, 1]
        misfit[i], variance[i] = placed[i, RESIDUAL] - total / weight, placed[i, NOISE] + 1 / weight
    return misfit, variance


@njit(cache=True, nogil=True, fastmath=True)
def _normal(placed: Floats, misfit: Floats, variance: Floats, step: Floats, tolerance: float, beams: Floats) -> Floats:
    normal, slopes = np.zeros((TERMS, TERMS + 1)), np.empty(TERMS + 1)
    for i in range(len(placed)):
        y, z, x = placed[i, BY_Y], placed[i, BY_Z], placed[i, AHEAD]
        slopes[0], slopes[1], slopes[2], slopes[3] = y, z, y * x, z * x
        slopes[4], slopes[5], slopes[6] = y * x * x, z * x * x, misfit[i]
        left = misfit[i] + y * (step[0] + (step[2] + step[4] * x) * x) + z * (step[1] + (step[3] + step[5] * x) * x)
        weight = 1 / (variance[i] + (left / tolerance) ** 2)
        for j in range(TERMS):
            for k in range(TERMS + 1):
                normal[j, k] += weight * slopes[j] * slopes[k]
        beams[int(placed[i, LASER]), 0] += weight * placed[i, BY_BIAS] ** 2
        beams[int(placed[i, LASER]), 1] += weight * placed[i, BY_BIAS] * left
    return normal
