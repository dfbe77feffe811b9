"""Cuts a stretch at its sharp bends, which the gyroscope feels and across which sweeps cannot be laid on one wall."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from overbore.arrays import Floats
from overbore.findings import Finding, Testimony
from overbore.pipe.lidar.relief import CELL_M, peaks
from overbore.pipe.lidar.spots import Spots, X, Y
from overbore.pipe.lidar.stretches import FEWEST_SWEEPS, Stretch
from overbore.pipe.lidar.verdicts import Region, finding

SHARP_DEG = 14.0  # within `TURN_M`: more than a crawler can stray in a straight pipe
TURN_M = 0.8
SIDE_M = 0.6  # of straight pipe on each side, whose direction is carried on to the corner
SKIPPED_RADII = 1.0  # on each side of the corner


@dataclass(frozen=True)
class Corner:
    """The middle of a sharp bend."""

    chainage_m: float
    turn_deg: float  # to the left

    def feature(self, radius_m: float) -> Finding:
        """Its row, which spans the wall that is skipped."""
        reach_m = SKIPPED_RADII * radius_m
        region = Region(self.chainage_m - reach_m, self.chainage_m + reach_m, 270 if self.turn_deg > 0 else 90)
        reason = f"The pipe turns by about {abs(self.turn_deg):.0f}°. The wall of the bend itself is not measured."
        said = Testimony(sensor="lidar", score=None, reason=reason)
        return finding("bend", region, said, {"joint_angle_deg": abs(self.turn_deg)}, feature=True)


def find_corners(stretch: Stretch) -> list[Corner]:
    """Where the crawler turned sharply, and stayed turned."""
    along_m, heading_rad = _headings(stretch)
    turn, side = round(TURN_M / CELL_M / 2), round(SIDE_M / CELL_M)
    steady_rad = np.pad(median_filter(heading_rad, 2 * turn + 1, mode="nearest"), turn, mode="edge")
    turned_deg = np.degrees(np.abs(steady_rad[2 * turn :] - steady_rad[: -2 * turn]))
    rate = np.abs(gaussian_filter1d(heading_rad, turn / 2, order=1, mode="nearest"))
    corners = []
    for at in peaks(rate * (turned_deg > SHARP_DEG), 0, 2 * turn):
        sides = slice(max(at - turn - side, 0), max(at - turn, 0)), slice(at + turn, at + turn + side)
        # Poses slowly forget a turn, so each side's heading is a slope.
        before, after = (
            np.polyfit(along_m[s] - along_m[at], heading_rad[s], 1)[1] if len(along_m[s]) == side else heading_rad[end]
            for s, end in zip(sides, (max(at - turn, 0), min(at + turn, len(along_m) - 1)), strict=True)
        )
        corners.append(Corner(float(along_m[at]), float(np.degrees(after - before))))
    return corners


def legs(stretch: Stretch, corners: list[Corner], radius_m: float) -> Iterator[Stretch]:
    """The straight parts between the corners, each with its sweeps turned to lie along it."""
    if not corners:
        yield stretch
        return
    along_m, heading_rad = _headings(stretch)
    for before_m, after_m in pairwise([-1e9, *(corner.chainage_m for corner in corners), 1e9]):
        start_m, end_m = before_m + SKIPPED_RADII * radius_m, after_m - SKIPPED_RADII * radius_m
        first, stop = round(start_m / CELL_M), round(end_m / CELL_M)
        columns, own = (range(max(part.start, first), min(part.stop, stop)) for part in (stretch.columns, stretch.own))
        sweeps = [sweep for sweep in stretch.sweeps if start_m < sweep.chainage_m < end_m]
        inside = (along_m > start_m) & (along_m < end_m)
        if own and len(sweeps) >= FEWEST_SWEEPS:
            course_rad = gaussian_filter1d(heading_rad[inside], TURN_M / CELL_M / 4, mode="nearest")
            turned = [_turned(s, float(np.interp(s.chainage_m, along_m[inside], course_rad))) for s in sweeps]
            yield Stretch(turned, columns, own)


def _headings(stretch: Stretch) -> tuple[Floats, Floats]:
    """Chainage at even steps, and how far the crawler points to the left of its usual direction."""
    ahead = np.array([sweep.rotation for sweep in stretch.sweeps]) @ stretch.sweeps[0].rotation[0]
    heading_rad = np.unwrap(np.arctan2(ahead[:, 1], ahead[:, 0]))
    chainage_m = [sweep.chainage_m for sweep in stretch.sweeps]
    along_m = np.arange(chainage_m[0], chainage_m[-1], CELL_M)
    return along_m, np.interp(along_m, chainage_m, heading_rad - np.median(heading_rad))


def _turned(sweep: Spots, heading_rad: float) -> Spots:
    table, cos, sin = sweep.table.copy(), np.cos(heading_rad), np.sin(heading_rad)
    table[:, [X, Y]] = table[:, [X, Y]] @ np.array([[cos, -sin], [sin, cos]])
    return replace(sweep, table=table)
