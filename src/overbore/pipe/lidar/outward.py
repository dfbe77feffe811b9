"""Where wall is missing: spalls, and the mouths of laterals."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from overbore.arrays import Floats
from overbore.findings import Finding, Testimony
from overbore.pipe.lidar.patches import Patch, find_patches
from overbore.pipe.lidar.relief import CELL_M
from overbore.pipe.lidar.rings import HARMONICS, OVAL
from overbore.pipe.lidar.surface import Surface
from overbore.pipe.lidar.verdicts import SPALL_MM, Region, finding, profile, reliability_of, score_of

EDGE_MM = 2.0  # where a patch ends
FLOOR_MM = 0.4  # of error that the fit of the axis leaves
SMALLEST_M2 = 0.002
HOLE_MM = 60.0  # deeper than a spall
HOLE_SCATTER_MM = 5.0


def find_outward(surface: Surface) -> Iterator[Finding]:
    """One finding for each hollow in the wall."""
    bulge_mm = _bulges(surface)
    coarse_mm, fine_mm = surface.coarse_mm - bulge_mm, surface.uneven_mm - bulge_mm
    error_mm = np.hypot(surface.error_mm, FLOOR_MM + 0.08 * np.abs(bulge_mm).max(axis=0))
    for patch in find_patches((coarse_mm > np.maximum(EDGE_MM, 3 * error_mm)) & (surface.error_mm < 5), surface):
        patch = patch.where(np.isfinite(patch.of(fine_mm)) & (patch.of(surface.relief.weight) > 0))
        if not len(patch.rows):
            continue
        core = patch.where(patch.of(fine_mm) >= min(np.quantile(patch.of(fine_mm), 0.9) / 3, patch.of(fine_mm).max()))
        depth_mm = float(np.quantile(core.of(fine_mm), 0.9))
        scatter_mm = float(np.mean(core.of(surface.relief.scatter_mm)))
        area_m2 = len(core.rows) * CELL_M * surface.relief.row_m
        if area_m2 < SMALLEST_M2 / 2:
            continue
        if depth_mm > HOLE_MM or scatter_mm > HOLE_SCATTER_MM:
            yield _lateral(surface, core, depth_mm, scatter_mm)
        else:
            yield _spall(surface, core, fine_mm, float(np.median(core.of(error_mm))), area_m2, scatter_mm)


def _bulges(surface: Surface) -> Floats:
    """A squeezed pipe widens at its sides, where no wall is missing."""
    terms_mm = surface.rings.terms_mm
    change_mm = terms_mm - np.median(terms_mm, axis=0)
    inward_mm = -np.where(surface.seen, surface.coarse_mm, 0).min(axis=0)
    # A wide spall also looks oval to a fit, but nothing near it comes inward.
    share = np.clip(maximum_filter1d(inward_mm, 41) / 3 - 1, 0, 1) * (
        np.hypot(*change_mm[:, OVAL].T) < 2 * inward_mm + 2
    )
    round_enough = surface.rings.misfit_mm < 0.5 + 0.03 * inward_mm
    return HARMONICS @ change_mm.T * gaussian_filter1d(share * round_enough, 1)


def _spall(surface: Surface, core: Patch, fine_mm: Floats, error_mm: float, area_m2: float, scatter_mm) -> Finding:
    depth_mm = float(np.quantile(core.of(fine_mm), 0.9))
    # The deepest cells of a patch of noise look deep; its body does not.
    body_mm = float(np.quantile(core.of(fine_mm), 0.65))
    error_mm *= max(1, SMALLEST_M2 / area_m2) ** 2
    region = core.region(surface)
    said = Testimony(
        sensor="lidar",
        score=score_of(body_mm, error_mm, SPALL_MM),
        reliability=reliability_of(error_mm, max(SPALL_MM, body_mm / 2)),
        reason=f"The wall lies {depth_mm:.0f} ± {max(error_mm, 1):.0f} mm deep over {area_m2 * 1e4:.0f} cm².",
    )
    row = int(core.rows[core.of(surface.coarse_mm).argmax()])
    columns = np.arange(max(core.along.start - 15, 0), min(core.along.stop + 15, len(surface.plain)))
    plot = profile("The wall through the spall", surface.relief.chainage_m(0) + columns * CELL_M, fine_mm[row, columns])
    return finding(
        "spalling",
        region,
        said,
        plot,
        depth_mm,
        size_error_mm=error_mm,
        area_cm2=area_m2 * 1e4,
        sc=scatter_mm,
        body=body_mm,
    )


def _lateral(surface: Surface, core: Patch, depth_mm: float, scatter_mm) -> Finding:
    """Slanting rays stretch a mouth along the pipe, so its width is the better guide to its size."""
    region = core.region(surface)
    width_m = 2 * surface.radius_mm / 1000 * math.sin(math.radians(min(region.span_deg, 180) / 2))
    middle_m, half_m = (region.start_m + region.end_m) / 2, min(region.end_m - region.start_m, 1.3 * width_m) / 2
    reason = f"An opening about {width_m * 1000:.0f} mm wide, with no floor in sight."
    said = Testimony(sensor="lidar", score=0.02, reliability=0.9, reason=reason)
    region = Region(middle_m - half_m, middle_m + half_m, region.angle_deg, region.span_deg)
    return finding("lateral", region, said, feature=True, width_mm=width_m * 1000, sc=scatter_mm, d=depth_mm)
