"""Where the wall comes in: dents, ovality, deposits, obstacles and intrusions."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import binary_opening

from overbore.arrays import Bools, Floats
from overbore.findings import Finding, Testimony
from overbore.matching import degrees_apart
from overbore.pipe.lidar.patches import SMALLEST_M2, Patch, find_patches
from overbore.pipe.lidar.relief import CELL_M, OUTWARD, ROWS, lengths
from overbore.pipe.lidar.rings import OVAL
from overbore.pipe.lidar.surface import Surface
from overbore.pipe.lidar.verdicts import (
    DEFORMATION,
    PROTRUSION_MM,
    Region,
    finding,
    reliability_of,
    score_of,
    section,
)

EDGE = 0.008  # of the diameter: where an inward patch ends, beyond the stretch's usual shape
STEEP, NARROW = 1.0, 0.3  # a wall does not fold to such a slope, or within so small a share of its radius
LUMPY = 0.3  # height over length: more than silt heaps up to
INVERT_DEG = 50  # on each side of the lowest line


def find_inward(surface: Surface) -> Iterator[Finding]:
    """One finding for each thing in the bore, and one for each deformed length of pipe."""
    diameter_mm = 2 * surface.radius_mm
    depth_mm = np.nan_to_num(surface.lasting_mm - surface.uneven_mm)
    # A pipe cannot go oval and recover within less than its radius.
    deformed = binary_opening(
        _oval_mm(surface) > DEFORMATION * diameter_mm, np.ones(round(surface.relief.radius_m / CELL_M))
    )
    dents = np.zeros_like(surface.seen)
    edge_mm = min(max(EDGE * diameter_mm, 4), PROTRUSION_MM / 2)
    inward = surface.lasting_mm - surface.coarse_mm > edge_mm + 2 * np.maximum(surface.error_mm, surface.roughness_mm)
    for patch in find_patches(inward & (surface.error_mm < 3) & np.isfinite(surface.uneven_mm), surface):
        if patch.area_m2(surface) < SMALLEST_M2:
            continue
        deepest_mm = float(np.quantile(patch.of(depth_mm), 0.97))
        core = patch.where(patch.of(depth_mm) >= min(deepest_mm / 2, deepest_mm))
        of_ring = np.mean(core.of(surface.whole_mm - surface.lasting_mm)) < -deepest_mm / 2
        if not of_ring and (kind := _foreign(surface, core, deepest_mm)):
            yield _protrusion(surface, kind, core, deepest_mm)
        else:
            deformed[patch.along] = dents[patch.rows, patch.columns] = True
    for along in lengths(deformed, ~surface.plain):
        yield _deformation(surface, along, np.where(dents[:, along], depth_mm[:, along], 0))


def covered(surface: Surface) -> Bools:
    """Where the returns come from something that lies on the invert, and not from the wall under it."""
    low = OUTWARD[:, 1:] < -math.cos(math.radians(INVERT_DEG))
    return low & (surface.coarse_mm - surface.whole_mm < -PROTRUSION_MM)


def _oval_mm(surface: Surface) -> Floats:
    """By how much each ring's least diameter falls short of its mean, as far as the ring is an oval at all."""
    rings = surface.rings
    doubt_mm = 2 * np.sqrt(rings.variance[:, OVAL].sum(axis=1)) + 4 * rings.misfit_mm
    return 2 * (np.hypot(*rings.terms_mm[:, OVAL].T) - doubt_mm).clip(0)


def _foreign(surface: Surface, core: Patch, depth_mm: float) -> str | None:
    """The kind of thing that lies in the pipe, or None if this is the wall itself."""
    region = core.region(surface)
    length_mm = (region.end_m - region.start_m) * 1000
    narrowest_mm = min(length_mm, math.radians(region.span_deg) * surface.radius_mm)
    abrupt = narrowest_mm < NARROW * surface.radius_mm or _steepness(surface, core) > STEEP
    if degrees_apart(region.angle_deg or 0, 180) < INVERT_DEG and region.span_deg < 180:
        return "obstacle" if depth_mm > LUMPY * length_mm else "deposit"
    return "intrusion" if abrupt else None


def _steepness(surface: Surface, core: Patch) -> float:
    """The slope of its flanks at half height, round the ring."""
    depth_mm = np.where(surface.seen, surface.uneven_mm, np.nan)[:, core.along]
    slopes = np.nan_to_num(np.abs(np.roll(depth_mm, 1, axis=0) - depth_mm)) / (surface.relief.row_m * 1000)
    rows = np.union1d(core.rows, core.rows + 1) % ROWS
    return float(np.median(slopes[rows].max(axis=0)))


def _protrusion(surface: Surface, kind: str, core: Patch, height_mm: float) -> Finding:
    error_mm = math.hypot(2 * float(np.median(core.of(surface.error_mm))), 2)
    column = int(core.columns[np.nan_to_num(core.of(surface.uneven_mm)).argmin()])
    said = Testimony(
        sensor="lidar",
        # Flowing water heaps up like silt.
        score=min(score_of(height_mm, error_mm, PROTRUSION_MM), 0.6 if kind == "deposit" else 1),
        reliability=reliability_of(error_mm, PROTRUSION_MM),
        reason=f"Something stands {height_mm:.0f} ± {error_mm:.0f} mm proud of the wall.",
    )
    ring_mm = surface.residual_mm[:, column]
    lost_pct = 100 * np.mean(
        1 - (1 + np.nan_to_num(surface.uneven_mm[:, column]).clip(None, 0) / surface.radius_mm) ** 2
    )
    plot = section(f"Cross-section at {surface.relief.chainage_m(column):.2f} m", surface.radius_mm, ring_mm)
    measures = {"size_error_mm": error_mm, "area_lost_pct": float(lost_pct)}
    return finding(kind, core.region(surface), said, measures, plot=plot, size_mm=height_mm)


def _deformation(surface: Surface, along: slice, dents_mm: Floats) -> Finding:
    diameter_mm, oval_mm = 2 * surface.radius_mm, _oval_mm(surface)[along]
    size_mm = float(np.quantile(dents_mm.max(axis=0), 0.95))
    column = along.start + int(dents_mm.sum(axis=0).argmax())
    terms_mm, misfit_mm = surface.rings.terms_mm, surface.rings.misfit_mm
    oval = oval_mm.max() >= 0.7 * size_mm and (not size_mm or misfit_mm[column] < 1 + 0.03 * size_mm)
    if oval:
        column = along.start + int(oval_mm.argmax())
        size_mm = 2 * float(np.hypot(*terms_mm[column, OVAL]))
        narrowest_deg = math.degrees(math.atan2(*-terms_mm[column, OVAL][::-1])) / 2 % 360
        region = Region(*surface.relief.ends_m(along), narrowest_deg)
    else:
        rows, columns = np.nonzero(dents_mm >= min(size_mm / 8, dents_mm.max()))
        region = Patch(rows, columns + along.start).region(surface)
    seen = surface.seen[:, column]
    error_mm = math.hypot(0.05 * size_mm, 2) / max(min(2 * seen.sum() / ROWS, 1), 0.1)
    reduction_pct = 100 * size_mm / diameter_mm
    said = Testimony(
        sensor="lidar",
        score=score_of(size_mm, error_mm, DEFORMATION * diameter_mm),
        reliability=reliability_of(error_mm, max(size_mm, DEFORMATION * diameter_mm) / 2),
        reason=f"The pipe is {'squeezed' if oval else 'dented'} by {size_mm:.0f} ± {error_mm:.0f} mm, "
        f"{reduction_pct:.1f}% of its diameter; up to {100 * DEFORMATION:g}% is usual.",
    )
    title = f"Cross-section at {surface.relief.chainage_m(column):.2f} m"
    plot = section(title, surface.radius_mm, surface.residual_mm[:, column])
    ovality_pct = 200 * np.hypot(*terms_mm[column, OVAL]) / diameter_mm
    measures = {"reduction_pct": reduction_pct, "ovality_pct": ovality_pct, "size_error_mm": error_mm}
    return finding("deformation", region, said, measures, plot=plot, size_mm=size_mm)
