"""Returns that are not from the pipe's wall: a floor of silt or muddy water, and the chambers of manholes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import binary_opening, maximum_filter1d, median_filter, uniform_filter

from overbore.arrays import Bools, Floats
from overbore.findings import Finding, Testimony
from overbore.pipe.lidar.relief import ANGLES_RAD, CELL_M, OUTWARD, Relief, lengths, quantile_of
from overbore.pipe.lidar.verdicts import Region, finding

SHALLOWEST_MM = 15.0
ABOVE_FLOOR_MM = 10.0
FLATTER = 0.35  # of the rise that a round invert shows from its middle to its sides
BEYOND_MM = 60.0  # no longer the wall, however eroded
SPECK_MM = 20.0  # a cell or two that stand out this far from all around them hold spray or stray returns
SHORTEST_CHAMBER, CHAMBER_EDGE = 30, 12  # columns
FEWEST_BEYOND = 10  # cells
UNFITTED_MM = 8.0  # of scatter within the cells of a third of a ring
BRIDGE = 25  # columns from each side, across which two floors are one
FROM_INVERT_RAD = np.abs(ANGLES_RAD - np.pi)[:, None]


@dataclass(frozen=True)
class Masks:
    """By column of a stretch."""

    floor_mm: Floats  # the height of a level surface above `Relief.centre_mm`, or NaN
    chamber: Bools


def mask(relief: Relief) -> tuple[Relief, Masks]:
    """The relief of the wall alone, and what was taken out."""
    height_mm = (relief.radius_m * 1000 + relief.residual_mm) * OUTWARD[:, 1:]
    masks = Masks(_floor_mm(relief), _chambers(relief))
    covered_mm = maximum_filter1d(np.nan_to_num(masks.floor_mm, nan=-1e9), 2 * CHAMBER_EDGE + 1) + ABOVE_FLOOR_MM
    off = (np.abs(relief.residual_mm - relief.usual_mm) > SPECK_MM) & (relief.weight > 0)
    speck = off & (uniform_filter(off.astype(np.float32), 3, mode=("wrap", "nearest")) < 2.5 / 9)
    return replace(relief, weight=relief.weight * ~((height_mm < covered_mm) | masks.chamber | speck)), masks


def drop_unfitted(relief: Relief) -> tuple[Relief, Bools]:
    """The relief without the columns, and their surroundings, on which the sweeps could not be made to agree."""
    scatter_mm = np.nan_to_num(quantile_of(relief.scatter_mm, relief.weight > 0, 0.7, axis=0))
    unfitted = maximum_filter1d(
        median_filter(scatter_mm, 31) > UNFITTED_MM, 2 * round(3 * relief.radius_m / CELL_M) + 1
    )
    return replace(relief, weight=relief.weight * ~unfitted), unfitted


def find_masked(relief: Relief, masks: Masks, centre_mm: Floats) -> Iterator[Finding]:
    """A row for a person to look at, since shape alone tells neither silt from water nor a manhole from a collapse."""
    depth_mm, diameter_mm = floor_depth_mm(relief, masks, centre_mm), relief.radius_m * 2000
    for along in lengths(np.isfinite(depth_mm), bridges=maximum_filter1d(np.isfinite(depth_mm), 2 * BRIDGE + 1)):
        size_mm = float(np.nanquantile(depth_mm[along], 0.9))
        span_deg = 2 * float(np.degrees(np.arccos(np.clip(1 - 2 * size_mm / diameter_mm, -1, 1))))
        reason = f"A level surface lies {size_mm:.0f} mm above the invert: silt, or water too muddy to mirror."
        said = Testimony(sensor="lidar", score=0.5, reliability=0.8, reason=reason)
        yield finding("deposit", Region(*relief.ends_m(along), 180, span_deg), said, {}, size_mm=size_mm)
    for along in lengths(masks.chamber):
        if along.start > 0 and along.stop < len(masks.chamber):  # a run begins and ends in a manhole
            reason = "There is no pipe wall overhead: a manhole or chamber, or else a collapse."
            said = Testimony(sensor="lidar", score=0.5, reliability=0.8, reason=reason)
            yield finding("spalling", Region(*relief.ends_m(along), 0, 180), said, {})


def floor_depth_mm(relief: Relief, masks: Masks, centre_mm: Floats) -> Floats:
    """From the invert, given the true middle of each ring."""
    return masks.floor_mm + relief.centre_mm[:, 1] - centre_mm[:, 1] + relief.radius_m * 1000


def _floor_mm(relief: Relief) -> Floats:
    """Where the bottom of a ring is level from side to side. A squeezed pipe's is flatter than round, but not level."""
    residual_mm, weight = relief.blur(relief.residual_mm, CELL_M)
    radius_mm, seen = relief.radius_m * 1000, (weight > 0) & maximum_filter1d(relief.weight > 0, 7, axis=1)
    height_mm = (radius_mm + residual_mm) * OUTWARD[:, 1:]
    level_mm = quantile_of(height_mm, seen & (np.radians(20) > FROM_INVERT_RAD), 0.5, axis=0)
    half_rad = np.arccos(np.clip(-np.nan_to_num(level_mm, nan=-radius_mm) / radius_mm, 0, 1))
    middle, sides = (
        quantile_of(height_mm, seen & (np.abs(FROM_INVERT_RAD - at * half_rad) < 0.2 * half_rad), 0.5, axis=0)
        for at in (0.2, 0.7)
    )
    round_mm = radius_mm * (np.cos(0.2 * half_rad) - np.cos(0.7 * half_rad))
    level = (level_mm > SHALLOWEST_MM - radius_mm) & (np.abs(sides - middle) < FLATTER * round_mm)
    level = median_filter(level.astype(np.uint8), 31, mode="nearest") > 0
    return np.where(level, level_mm, np.nan)


def _chambers(relief: Relief) -> Bools:
    """Where most of the upper wall is gone, while the channel below runs on."""
    near = maximum_filter1d(relief.weight > 0, 5, axis=1) & (relief.residual_mm < BEYOND_MM)
    upper = (OUTWARD[:, 1] > 0.3) & (near.mean(axis=1) > 0.25)
    if not upper.any():
        return np.zeros(near.shape[1], bool)
    gone = (near[upper].mean(axis=0) < 0.35) & near[OUTWARD[:, 1] < 0].any(axis=0)
    edged = np.pad(median_filter(gone.astype(np.uint8), 9, mode="nearest") > 0, SHORTEST_CHAMBER, mode="edge")
    chamber = binary_opening(edged, np.ones(SHORTEST_CHAMBER))[SHORTEST_CHAMBER:-SHORTEST_CHAMBER]
    chamber = maximum_filter1d(chamber, 2 * CHAMBER_EDGE + 1)
    # Wall that merely gave no returns is no chamber: some must have come from beyond it.
    beyond = ((relief.weight > 0) & (relief.residual_mm > BEYOND_MM))[OUTWARD[:, 1] > -0.1].sum(axis=0)
    for along in lengths(chamber):
        chamber[along] = beyond[along].sum() >= FEWEST_BEYOND
    return chamber
