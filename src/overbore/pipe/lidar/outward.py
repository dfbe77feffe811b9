"""Where wall is missing: spalls, and the mouths of laterals."""

import math
from collections.abc import Iterator

import numpy as np

from overbore.arrays import Floats
from overbore.findings import Finding, Testimony
from overbore.matching import degrees_apart
from overbore.pipe.lidar.patches import SMALLEST_M2, Patch, find_patches
from overbore.pipe.lidar.relief import ANGLES_RAD, CELL_M
from overbore.pipe.lidar.surface import Surface
from overbore.pipe.lidar.verdicts import Region, finding, profile, reliability_of, score_of, spall_limit_mm

EDGE_MM = 2.0  # where a patch ends
FLOOR_MM = 0.4  # of error that the fit of the axis leaves
SHAPE_ERROR = 0.08  # of the ring's own shape, which is only nearly an oval
HOLE_SCATTER, HOLE_SCATTER_MM = 0.42, (3.5, 8.0)  # of the depth, within these bounds
PUDDLE_DEG = 30  # on each side of the invert, where an opening is a puddle's mirror image
WORN_MM = 3.0  # the fitted oval takes up about two thirds of the loss
PLOTTED = 15  # columns on each side


def find_outward(surface: Surface) -> Iterator[Finding]:
    """One finding for each hollow in the wall."""
    coarse_mm, fine_mm = surface.coarse_mm - surface.whole_mm, surface.uneven_mm - surface.whole_mm
    error_mm = np.hypot(surface.error_mm, FLOOR_MM + SHAPE_ERROR * np.abs(surface.whole_mm).max(axis=0))
    edge_mm = np.maximum(EDGE_MM, 3 * np.maximum(error_mm, surface.roughness_mm))
    mouths = []
    for patch in find_patches((coarse_mm > edge_mm) & (surface.error_mm < 5), surface):
        patch = patch.where(np.isfinite(patch.of(fine_mm)) & (patch.of(surface.relief.weight) > 0))
        if not len(patch.rows):
            continue
        core = patch.where(patch.of(fine_mm) >= np.quantile(patch.of(fine_mm), 0.9) / 3)
        if core.area_m2(surface) < SMALLEST_M2 / 2:
            continue
        # Rays that run up a lateral end at all depths within one cell. A spall has a floor.
        scatter_mm, depth_mm = (np.median(core.of(values)) for values in (surface.relief.scatter_mm, fine_mm))
        if scatter_mm > np.clip(HOLE_SCATTER * depth_mm, *HOLE_SCATTER_MM):
            mouths.append(core)
        else:
            yield _spall(surface, core, fine_mm, float(np.median(core.of(error_mm))))
    for mouth in _whole_mouths(surface, mouths):
        if degrees_apart(mouth.region(surface).angle_deg or 0, 180) > PUDDLE_DEG:
            yield _lateral(surface, mouth)
    yield from _worn_crown(surface)


def _whole_mouths(surface: Surface, parts: list[Patch]) -> list[Patch]:
    """Slanting rays see only the near and the far side of a mouth."""
    mouths: list[Patch] = []
    for part in sorted(parts, key=lambda part: part.along.start):
        for i, mouth in enumerate(mouths):
            shared_m = len(np.intersect1d(mouth.rows, part.rows)) * surface.relief.row_m
            if shared_m and (part.along.start - mouth.along.stop) * CELL_M < 1.5 * shared_m:
                mouths[i] = Patch(np.append(mouth.rows, part.rows), np.append(mouth.columns, part.columns))
                break
        else:
            mouths.append(part)
    return mouths


def _worn_crown(surface: Surface) -> Iterator[Finding]:
    """Acid eats the crown along whole pipes, which leaves no sound wall before or after to measure it against."""
    from_crown_deg = degrees_apart(np.degrees(ANGLES_RAD), 0)
    seen = surface.seen.mean(axis=1) > 0.5
    crown, shoulders = seen & (from_crown_deg < 35), seen & (np.abs(from_crown_deg - 60) < 15)
    if crown.any() and shoulders.any():
        rise_mm = float(surface.odd_mm[crown].mean() - surface.odd_mm[shoulders].mean())
        if rise_mm > WORN_MM:
            reason = "All along here the crown lies beyond any oval that fits the wall: it is eaten away, or not round."
            said = Testimony(sensor="lidar", score=0.5, reliability=0.8, reason=reason)
            region = Region(*surface.relief.ends_m(slice(0, len(surface.plain))), 0, 90)
            yield finding("spalling", region, said, {})


def _spall(surface: Surface, core: Patch, fine_mm: Floats, error_mm: float) -> Finding:
    # The deepest cells of a patch of noise look deep; its body does not.
    body_mm, depth_mm = np.quantile(core.of(fine_mm), [0.65, 0.99]).tolist()
    area_m2, limit_mm = core.area_m2(surface), spall_limit_mm(float(surface.roughness_mm[core.along].mean()))
    error_mm *= max(1, SMALLEST_M2 / area_m2) ** 2
    endless = core.along.stop - core.along.start > 0.8 * len(surface.plain)
    size_error_mm = math.hypot(error_mm, depth_mm - body_mm)
    said = Testimony(
        sensor="lidar",
        # With no sound wall before or after it, a hollow may be the pipe's own shape.
        score=min(score_of(body_mm, error_mm, limit_mm), 0.6 if endless else 1),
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
