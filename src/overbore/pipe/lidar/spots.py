"""From a sweep's returns to spots: means of the neighbouring returns that fall on one small piece of wall.

A spinning LiDAR puts far more returns on the near wall than its noise can resolve. Averaging them first makes every
later step several times cheaper, and is where stray returns, the minimum range and mirror ghosts are dealt with.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.special import ndtri

from overbore.arrays import Floats, Ints
from overbore.pipe.measurements import Sweep

X, Y, Z, VARIANCE, FACING, BEAM = range(6)  # columns of `Spots.table`; FACING is the cosine of the incidence
BEAMS = 512  # numbers beyond this share a bias
REACH_RADII = 6.0  # a beam 15 degrees above the axis meets the crown 3.7 radii away; much further, rays only graze
SPOT_M = 0.014
INNERMOST, OUTERMOST = 0.3, 1.6  # radii from the nominal axis between which a return is placed on the wall
LONELY_STEPS = 8
LEAST_SHARE = 0.3  # of the rays that must clear the minimum range
CUT_DOUBT = 2.0  # the correction for the minimum range errs alike in all the spots of a place, so it counts for more
LEAST_NOISE_M = 0.001

# When only a share of the rays clears the minimum range, those are the ones that noise lengthened. By how many standard
# deviations, and how much less sure that leaves the mean, for shares from 0 to 1:
_SHARES = np.linspace(0, 1, 101).clip(0.01, 0.9999)
_LENGTHENED = np.exp(-(ndtri(_SHARES) ** 2) / 2) / math.sqrt(2 * math.pi) / _SHARES


@dataclass(frozen=True)
class Scanner:
    """What the returns say of the instrument."""

    noise_m: float  # of one range
    step_rad: float  # between successive rays of a beam
    nearest_m: float  # the shortest range that it gave


@dataclass(frozen=True)
class Spots:
    """One sweep, reduced."""

    chainage_m: float
    table: Floats  # float32 (n, 6), with X measured from `chainage_m`
    rotation: Floats  # of the sensor
    water_m: float  # height of a mirroring surface above the nominal axis, or NaN


def learn_scanner(sweeps: Sequence[Sweep]) -> Scanner:
    """Noise from second differences along each beam, which a smooth wall does not enter."""
    bends, ranges, steps = [], [], []
    for sweep in sweeps:
        rays = (sweep.points_m - sweep.origin_m * [0, 1, 1])[np.argsort(sweep.beam, kind="stable")]
        length = np.linalg.norm(rays, axis=1)
        ranges.append(length[1:-1])
        bends.append(np.diff(length, 2))
        steps.append(np.linalg.norm(np.diff(rays / length[:, None], axis=0), axis=1))
    bend, length = np.concatenate(bends), np.concatenate(ranges)
    # The nearest returns are cut short by the minimum range, and the furthest graze.
    low, high = np.quantile(length, [0.6, 0.85])
    around = np.convolve(length, [1 / 3] * 3, "same")
    bend = np.abs(bend[(around >= low) & (around <= high)])
    noise_m = math.sqrt(np.mean(bend[bend <= 5 * np.quantile(bend, 0.6)] ** 2) / 6)
    step_rad = float(np.median(np.concatenate(steps)))
    return Scanner(max(noise_m, LEAST_NOISE_M), max(step_rad, 1e-4), float(np.quantile(length, 0.002)))


def gather(sweep: Sweep, scanner: Scanner, radius_m: float) -> Spots:
    """Reduce a sweep to its spots on the wall, and read the water level from what lies beyond the wall."""
    beam = sweep.beam.astype(np.int16) % BEAMS
    order = np.argsort(beam, kind="stable")
    points = np.ascontiguousarray(sweep.points_m.T, np.float32)
    _, y, z = sweep.origin_m
    table = _spots(points, beam, order, y, z, radius_m, scanner.noise_m, scanner.step_rad, scanner.nearest_m)
    return Spots(float(sweep.origin_m[0]), table, sweep.rotation, _water_level(points, radius_m))


def _water_level(points: Floats, radius_m: float) -> float:
    """Water mirrors the upper wall to below the invert: the surface lies half way between the wall and its image."""
    x, y, z = points[:, points[2] < -1.25 * radius_m]
    kept = (np.abs(y) < 0.75 * radius_m) & (np.abs(x) < 2 * REACH_RADII * radius_m)
    levels = (z[kept] + np.sqrt(radius_m**2 - y[kept] ** 2)) / 2
    if len(levels) < 4:
        return math.nan
    level = float(np.median(levels))
    return level if np.mean(np.abs(levels - level) < 0.02) > 0.6 and level > -radius_m else math.nan


@njit(cache=True, nogil=True, error_model="numpy")
def _spots(
    points: Floats, beam: Ints, order: Ints, y0: float, z0: float, radius: float, noise: float, step: float, near: float
) -> Floats:
    count = len(order)
    rays = np.empty((count, 5))  # direction, range to the nominal wall, and how much further the return came from
    for i in range(count):
        x, y, z = points[0, order[i]], points[1, order[i]] - y0, points[2, order[i]] - z0
        length = math.sqrt(x * x + y * y + z * z)
        x, y, z = x / length, y / length, z / length
        across, outward = y * y + z * z + 1e-9, y * y0 + z * z0
        wall = (math.sqrt(abs(outward**2 + across * (radius**2 - y0**2 - z0**2))) - outward) / across
        rays[i, 0], rays[i, 1], rays[i, 2], rays[i, 3], rays[i, 4] = x, y, z, wall, length - wall

    # A stray return has no close neighbour at a like range. Where rays graze, one between its neighbours will do.
    backed, rising = np.zeros(count, np.bool_), 0.0
    for i in range(1, count):
        turned = (rays[i, 0] - rays[i - 1, 0]) ** 2 + (rays[i, 1] - rays[i - 1, 1]) ** 2
        close = turned + (rays[i, 2] - rays[i - 1, 2]) ** 2 < (LONELY_STEPS * step) ** 2
        rise = rays[i, 4] - rays[i - 1, 4] if close else 0.0
        backed[i] = close and abs(rise) < 4.5 * noise
        backed[i - 1] |= backed[i] or rise * rising > 0
        rising = rise

    table = np.empty((count, 6), np.float32)
    size = SPOT_M * max(1.0, radius / 0.3)
    made = first = 0
    while first < count:
        stop, turned = first, 0.0
        x = y = z = length = taken = 0.0
        while stop < count and beam[order[stop]] == beam[order[first]]:
            turned = apart = 0.0
            for axis in range(3):
                turned += (rays[stop, axis] - rays[first, axis]) ** 2
                apart += (rays[stop, axis] * rays[stop, 3] - rays[first, axis] * rays[first, 3]) ** 2
            if apart > size**2:
                break
            if backed[stop]:
                x, y, z = x + rays[stop, 0], y + rays[stop, 1], z + rays[stop, 2]
                length, taken = length + rays[stop, 3] + rays[stop, 4], taken + 1
            stop += 1
        laser, returned, first = beam[order[first]], stop - first, max(stop, first + 1)
        if not taken:
            continue
        length, variance = length / taken, noise**2 / taken
        if length < near + 2.5 * noise:
            share = min(1.0, returned * step / (math.sqrt(turned) + 1e-9))
            if share < LEAST_SHARE:
                continue
            length -= noise * _LENGTHENED[int(share * 100)]
            variance += (CUT_DOUBT * noise * (1 - share)) ** 2
        x, y, z = x / taken, y / taken, z / taken
        across = math.sqrt((y0 + y * length) ** 2 + (z0 + z * length) ** 2)
        if INNERMOST * radius < across < OUTERMOST * radius and abs(x * length) < REACH_RADII * radius:
            facing = (y * (y0 + y * length) + z * (z0 + z * length)) / across
            table[made, X], table[made, Y], table[made, Z] = x * length, y0 + y * length, z0 + z * length
            table[made, VARIANCE], table[made, FACING], table[made, BEAM] = variance * facing**2, facing, laser
            made += 1
    return table[:made].copy()
