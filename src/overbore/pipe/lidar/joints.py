"""Joints, displaced joints and bends, from the breaks in the centreline. Offset and angle are judged apart."""

import math
from collections.abc import Iterator

import numpy as np

from overbore.findings import Finding, Plot, Testimony
from overbore.pipe.lidar.centreline import Break, Centreline
from overbore.pipe.lidar.relief import CELL_M, OUTWARD
from overbore.pipe.lidar.surface import Surface
from overbore.pipe.lidar.verdicts import OFFSET_MM, Region, finding, profile, reliability_of, score_of
from overbore.pipe.pose import clock_angle_deg

BEND_DEG = 5.0  # more than a straight joint is made to take
SLIGHT_MM_M = 50.0
CORNER_M = 0.06  # of doubt in where a kink lies: two lines that are cut beside their corner show a step
PLOTTED = 40  # columns on each side


def find_joints(surface: Surface, line: Centreline) -> Iterator[Finding]:
    """A `joint`, `joint_offset` or `bend` for each break, and a `bend` too where a displaced joint also turns."""
    for joint in line.breaks:
        at_m = surface.relief.chainage_m(joint.column - 0.5)
        offset_mm, kink_mm_m = float(np.hypot(*joint.step_mm)), float(np.hypot(*joint.kink_mm_m))
        error_mm = math.hypot(joint.step_error_mm, max(kink_mm_m - SLIGHT_MM_M, 0) * CORNER_M)
        angle_deg = 2 * math.degrees(math.atan(kink_mm_m / 2000))
        turns = angle_deg - math.degrees(joint.kink_error_mm_m / 1000) > BEND_DEG
        said = Testimony(
            sensor="lidar",
            score=score_of(offset_mm, error_mm, OFFSET_MM),
            reliability=reliability_of(error_mm, max(OFFSET_MM, offset_mm) / 2),
            reason=f"The next pipe is offset by {offset_mm:.0f} ± {max(error_mm, 1):.0f} mm "
            f"and turns by {angle_deg:.0f}°; up to {OFFSET_MM:.0f} mm is usual.",
        )
        measures = {"joint_angle_deg": angle_deg, "offset_mm": offset_mm, "size_error_mm": error_mm}
        ends_m = (at_m - CELL_M, at_m + CELL_M)
        if (said.score or 0) >= 0.3 and said.reliability >= 0.3 and offset_mm > 2 * error_mm:
            region = Region(*ends_m, float(clock_angle_deg(*joint.step_mm)))
            yield finding("joint_offset", region, said, measures, plot=_profile(surface, joint), size_mm=offset_mm)
        elif not turns and said.reliability >= 0.3:
            yield finding("joint", Region(*ends_m), said, measures, feature=True)
        if turns:
            region = Region(*ends_m, float(clock_angle_deg(*joint.kink_mm_m)))
            yield finding("bend", region, said, measures, feature=True)


def _profile(surface: Surface, joint: Break) -> Plot:
    """Along the line of wall, among those that were seen, where the step is greatest."""
    columns = np.arange(max(joint.column - PLOTTED, 0), min(joint.column + PLOTTED, len(surface.plain)))
    rise_mm = OUTWARD @ joint.step_mm
    row = int(np.argmax(np.abs(rise_mm) * surface.seen[:, columns].mean(axis=1) ** 4))
    outward_mm = surface.uneven_mm[row, columns] + rise_mm[row] * (columns >= joint.column)
    title = f"The wall across the joint, {clock_angle_deg(*OUTWARD[row]):.0f}° from the crown"
    return profile(title, surface.relief.chainage_m(0) + columns * CELL_M, outward_mm)
