"""Least-squares cross-sections of a point cloud (eq. 10-12), and the misalignment between two (eq. 17)."""

import math
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats

FEWEST_POINTS = 50
MOST_POINTS = 6000
STEPS = 4  # of Gauss-Newton from the nominal axis, which is already within a few per cent of the radius
WORST_CONDITION = 1e4  # beyond this, the points cover too short an arc to fix a centre
OFFSET_WEIGHT = ANGLE_WEIGHT = 0.50  # zeta


@dataclass(frozen=True)
class Section:
    """A circle whose centre may drift along the pipe."""

    centre_m: Floats  # (y, z) at x = 0
    slope: Floats  # of (y, z) with x
    radius_m: float

    def radii_m(self, points_m: Floats) -> Floats:
        """Each point's distance from the centre."""
        return np.hypot(*(points_m[:, 1:] - self.centre_m - points_m[:, :1] * self.slope).T)

    @property
    def normal(self) -> Floats:
        """The unit normal of the section's plane."""
        return np.r_[1, self.slope] / math.hypot(1, *self.slope)


def fit_section(points_m: Floats, *, tilted: bool = False) -> Section | None:
    """Eq. 11, or None if the points cannot fix a circle. A `tilted` fit also finds the direction of the axis."""
    if len(points_m) < FEWEST_POINTS:
        return None
    points_m = points_m[:: 1 + len(points_m) // MOST_POINTS]
    middle_m, spread_m = points_m[:, 0].mean(), points_m[:, 0].std() + 1e-9
    along = (points_m[:, :1] - middle_m) / spread_m
    fitted = np.zeros(5)  # radius, centre, and the centre's drift with `along`
    for _ in range(STEPS):
        offsets = points_m[:, 1:] - fitted[1:3] - along * fitted[3:]
        radii = np.hypot(*offsets.T)
        outward = offsets / radii[:, None]
        jacobian = np.column_stack([np.ones(len(radii)), outward, *([along * outward] if tilted else [])])
        normal = jacobian.T @ jacobian
        if np.linalg.cond(normal) > WORST_CONDITION:
            return None
        fitted[: len(normal)] += np.linalg.solve(normal, jacobian.T @ (radii - fitted[0]))
    slope = fitted[3:] / spread_m
    return Section(fitted[1:3] - slope * middle_m, slope, float(fitted[0]))


def misalignment(before_m: Floats, after_m: Floats, joint_m: float) -> float:
    """Eq. 17 for the points on either side of a joint at x = `joint_m`; NaN if a side cannot be fitted."""
    left, right = (fit_section(side, tilted=True) for side in (before_m, after_m))
    if left is None or right is None:
        return math.nan
    step_m = left.centre_m - right.centre_m + joint_m * (left.slope - right.slope)
    offset = min(1.0, 2 * math.hypot(*step_m) / (left.radius_m + right.radius_m))
    angle = math.acos(min(1.0, float(left.normal @ right.normal))) / math.pi
    return OFFSET_WEIGHT * offset + ANGLE_WEIGHT * angle
