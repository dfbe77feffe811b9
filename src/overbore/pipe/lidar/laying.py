"""The loops over single spots: where a sweep falls on the wall, and the shift that fits it best."""

import math

import numpy as np
from numba import njit

from overbore.arrays import Floats
from overbore.pipe.lidar.relief import CELL_M, ROWS
from overbore.pipe.lidar.spots import BEAM, FACING, VARIANCE, X, Y, Z

TERMS = 6  # of a shift
ROUGHNESS_M = 0.001  # what no number of returns averages away
POINTING_RAD = 0.001
ABOVE_WATER_M = 0.005
OFF_WALL_M, RIPPLE_M = 0.01, 0.035  # a return this far inside the wall and this near the water is from the water

# Columns of placed spots: their cell (with the way to the next as a fraction), and how a shift moves their residual.
COLUMN, ROW, RESIDUAL, NOISE, BY_Y, BY_Z, AHEAD, BY_BIAS, LASER = range(9)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def place(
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
    """Where on the wall a shift puts a sweep's spots, without those under water. Lengths are in metres."""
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
        row = _clock(-y, z, across) * (ROWS / (2 * math.pi)) - 0.5
        placed[made, COLUMN], placed[made, ROW] = column, row + ROWS if row < 0 else row
        placed[made, RESIDUAL] = across - radius - bias[int(table[i, BEAM])] * table[i, FACING]
        placed[made, NOISE] = table[i, VARIANCE] + ROUGHNESS_M**2 + (POINTING_RAD * x) ** 2
        placed[made, BY_Y], placed[made, BY_Z], placed[made, AHEAD] = y / across, z / across, x
        placed[made, BY_BIAS], placed[made, LASER] = table[i, FACING], table[i, BEAM]
        made += 1
    return placed[:made]


@njit(fastmath=True, error_model="numpy", inline="always")
def _clock(right: float, up: float, across: float) -> float:
    """atan2 to a hundredth of a degree, several times quicker: the half angle's tangent twice over, then a series."""
    half = right / (across + abs(up))
    quarter = half / (1 + math.sqrt(1 + half * half))
    square = quarter * quarter
    angle = 4 * quarter * (1 - square * (1 / 3 - square * (1 / 5 - square / 7)))
    return angle if up >= 0 else math.pi - angle


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def paint(placed: Floats, sums: Floats) -> None:
    """Add spots to the sums of their cells."""
    for i in range(len(placed)):
        column, row = int(placed[i, COLUMN] + 0.5), int(placed[i, ROW] + 0.5) % ROWS
        sums[column, row, 0] += 1 / placed[i, NOISE]
        sums[column, row, 1] += placed[i, RESIDUAL] / placed[i, NOISE]
        sums[column, row, 2] += placed[i, RESIDUAL] ** 2 / placed[i, NOISE]
        sums[column, row, 3] += 1


def align(placed: Floats, sums: Floats, prior: Floats, beams: Floats) -> Floats:
    """The change of shift that lays spots on the wall. Each beam's weight and misfit are added to `beams`.

    Robust least squares, from a wide tolerance to a narrow one.
    """
    slopes, misfit, variance = _misfit(placed, sums)
    step, left = np.zeros(TERMS, np.float32), misfit
    for tolerance in (8.0, 3.0, 2.5):
        weight = 1 / (variance + (left / tolerance) ** 2)
        weighted = slopes * weight
        step = np.linalg.solve(weighted @ slopes.T + np.diag(prior), -weighted @ misfit).astype(np.float32)
        left = misfit + step @ slopes
    laser, facing = placed[:, LASER].astype(int), placed[:, BY_BIAS]
    for column, part in enumerate((facing, left)):
        beams[:, column] += np.bincount(laser, weight * facing * part, len(beams))
    return step


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _misfit(placed: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
    """How each term of a shift moves each spot, how far the spot lies off the wall, and the variance of that."""
    table = np.empty((TERMS + 2, len(placed)), np.float32)
    for i in range(len(placed)):
        column, row = int(placed[i, COLUMN]), int(placed[i, ROW])
        weight, total = 1e-3, 0.0
        for right in range(2):
            for down in range(2):
                share = abs(1 - right - placed[i, COLUMN] + column) * abs(1 - down - placed[i, ROW] + row)
                weight += share * sums[column + right, (row + down) % ROWS, 0]
                total += share * sums[column + right, (row + down) % ROWS, 1]
        table[0, i], table[1, i] = placed[i, BY_Y], placed[i, BY_Z]
        for term in range(2, TERMS):
            table[term, i] = table[term - 2, i] * placed[i, AHEAD]
        table[TERMS, i], table[TERMS + 1, i] = placed[i, RESIDUAL] - total / weight, placed[i, NOISE] + 1 / weight
    return table[:TERMS], table[TERMS], table[TERMS + 1]
