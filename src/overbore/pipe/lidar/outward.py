"""Where wall is missing: spalls, and the mouths of laterals."""

import math
from collections.abc import Iterator

import numpy as np

from overbore.arrays import Floats
from overbore.findings import Finding, Testimony
from overbore.pipe.lidar.patches import Patch, find_patches
from overbore.pipe.lidar.relief import CELL_M
from overbore.pipe.lidar.surface import Surface
from overbore.pipe.lidar.verdicts import Region, finding, profile, reliability_of, score_of, spall_limit_mm

EDGE_MM = 2.0  # where a patch ends
FLOOR_MM = 0.4  # of error that the fit of the axis leaves
SHAPE_ERROR = 0.08  # of the ring's own shape, which is only nearly an oval
SMALLEST_M2 = 0.002
HOLE_SCATTER_MM = 5.0
PLOTTED = 15  # columns on each side


def find_outward(surface: Surface) -> Iterator[Finding]:
    """One finding for each hollow in the wall."""
    coarse_mm, fine_mm = surface.coarse_mm - surface.whole_mm, surface.uneven_mm - surface.whole_mm
    error_mm = np.hypot(surface.error_mm, FLOOR_MM + SHAPE_ERROR * np.abs(surface.whole_mm).max(axis=0))
    edge_mm = np.maximum(EDGE_MM, 3 * np.maximum(error_mm, surface.roughness_mm))
    for patch in find_patches((coarse_mm > edge_mm) & (surface.error_mm < 5), surface):
        patch = patch.where(np.isfinite(patch.of(fine_mm)) & (patch.of(surface.relief.weight) > 0))
        if not len(patch.rows):
            continue
        core = patch.where(patch.of(fine_mm) >= np.quantile(patch.of(fine_mm), 0.9) / 3)
        if core.area_m2(surface) < SMALLEST_M2 / 2:
            continue
        # Rays that run up a lateral end at all depths within one cell. A spall has a floor.
        if np.median(core.of(surface.relief.scatter_mm)) > HOLE_SCATTER_MM:
            yield _lateral(surface, core)
        else:
            yield _spall(surface, core, fine_mm, float(np.median(core.of(error_mm))))


def _spall(surface: Surface, core: Patch, fine_mm: Floats, error_mm: float) -> Finding:
    # The deepest cells of a patch of noise look deep; its body does not.
    body_mm, depth_mm = np.quantile(core.of(fine_mm), [0.65, 0.99]).tolist()
    area_m2, limit_mm = core.area_m2(surface), spall_limit_mm(float(surface.roughness_mm[core.along].mean()))
    error_mm *= max(1, SMALLEST_M2 / area_m2) ** 2
    size_error_mm = math.hypot(error_mm, depth_mm - body_mm)
    said = Testimony(
        sensor="lidar",
        score=score_of(body_mm, error_mm, limit_mm),
        reliability=reliability_of(error_mm, max(limit_mm, body_mm / 2)),
        reason=f"The wall lies up to {depth_mm:.0f} ± {max(size_error_mm, 1):.0f} mm deep over "
        f"{area_m2 * 1e4:.0f} cm²; up to {limit_mm:.0f} mm is usual here.",
    )
    row = int(core.rows[core.of(surface.coarse_mm).argmax()])
    columns = np.arange(max(core.along.start - PLOTTED, 0), min(core.along.stop + PLOTTED, len(surface.plain)))
    plot = profile("The wall through the spall", surface.relief.chainage_m(0) + columns * CELL_M, fine_mm[row, columns])
    measures = {"size_error_mm": size_error_mm, "area_cm2": area_m2 * 1e4}
    return finding("spalling", core.region(surface), said, measures, plot=plot, size_mm=depth_mm)


def _lateral(surface: Surface, core: Patch) -> Finding:
    """Slanting rays stretch a mouth along the pipe, so its width is the better guide to its size."""
    region = core.region(surface)
    width_m = 2 * surface.radius_mm / 1000 * math.sin(math.radians(min(region.span_deg, 180) / 2))
    middle_m, half_m = (region.start_m + region.end_m) / 2, min(region.end_m - region.start_m, 1.3 * width_m) / 2
    reason = f"An opening about {width_m * 1000:.0f} mm wide, with no floor in sight."
    said = Testimony(sensor="lidar", score=0.02, reliability=0.9, reason=reason)
    region = Region(middle_m - half_m, middle_m + half_m, region.angle_deg, region.span_deg)
    return finding("lateral", region, said, {"width_mm": width_m * 1000}, feature=True)
