"""A stretch's relief, smoothed and split into the pipe's own shape and what stands out from it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter

from overbore.arrays import Bools, Floats
from overbore.pipe.lidar.centreline import TOLERANCES_MM, Centreline
from overbore.pipe.lidar.relief import CELL_M, OUTWARD, Relief, quantile_of
from overbore.pipe.lidar.rings import HARMONICS, OVAL, SIZE, Rings, fit_rings

FINE_M = 0.008
COARSE_M = 0.02  # about a quarter of the smallest spall worth a row
WORST_ERROR_MM = 1.2  # at the coarse scale, for wall to count as inspected
RING_M = 0.03  # of wall that goes into each ring's size and ovality
JOINT_M = 0.03  # on each side of a joint, plus its step and mitre: the groove and the step's face are not wall
UNIT = 151  # columns: a shape that holds for half as long is that of a pipe as made, not a defect
MOST_BIAS_MM = 10.0


@dataclass(frozen=True)
class Surface:
    """Maps are (ROWS, columns) and in millimetres outward."""

    relief: Relief
    radius_mm: float  # of most of the stretch
    residual_mm: Floats  # from a circle of that radius, finely smoothed; NaN where unseen
    uneven_mm: Floats  # likewise, from the stretch's usual shape
    coarse_mm: Floats  # the same, smoothed further
    error_mm: Floats  # of `coarse_mm`
    lasting_mm: Floats  # the part of `uneven_mm` that is each pipe's own size and ovality
    whole_mm: Floats  # that, and whatever else belongs to whole rings: a squeeze, a groove, corrugation
    roughness_mm: Floats  # (columns,) how far the rest of `coarse_mm` usually strays, noise included
    odd_mm: Floats  # (ROWS,) by which the usual shape is no oval; taken out of the maps
    seen: Bools
    plain: Bools  # (columns,) False at joints
    rings: Rings  # of `residual_mm`


def smooth(relief: Relief, line: Centreline) -> Surface:
    """Measure every ring from its own middle, and smooth."""
    residual_mm = relief.residual_mm - OUTWARD @ (line.middle_mm - relief.centre_mm).T
    usual_mm = relief.usual_mm - np.median(relief.residual_mm - residual_mm, axis=1, keepdims=True)
    usual = fit_rings(usual_mm, relief.weight.mean(axis=1, keepdims=True), (100, 100, 100), TOLERANCES_MM)
    size_mm = float(usual.terms_mm[0, SIZE])
    # What is not round or oval all along a stretch is the sensor's doing while it is small, and the pipe's when large.
    bias_mm = (usual_mm - usual.surface_mm).clip(-MOST_BIAS_MM, MOST_BIAS_MM)
    shape_mm = usual.surface_mm - size_mm
    uneven_mm = residual_mm - usual.surface_mm - bias_mm
    plain = _plain(relief, line)

    fine_mm, fine_weight = relief.blur(uneven_mm, FINE_M)
    fine_mm[fine_weight < 0.02] = np.nan
    coarse_mm, coarse_weight = relief.blur(uneven_mm, COARSE_M, relief.weight / (1 + relief.weight) * plain)
    error_mm = (relief.blur(uneven_mm, COARSE_M)[1] + 1e-6) ** -0.5
    seen = (error_mm < WORST_ERROR_MM) & (fine_weight > 0.3) & (coarse_weight > 0)

    weight = relief.weight * plain
    mass, total = (gaussian_filter1d(v, RING_M / CELL_M, axis=1) for v in (weight, weight * (uneven_mm + shape_mm)))
    rings = fit_rings(total / (mass + 1e-9), mass * 4, (20, 50, 50), (30, 15, 8, 4))
    made_mm = np.stack([median_filter(term, UNIT, mode="reflect") for term in rings.terms_mm.T], axis=1)
    # A long spall lasts too, but leaves its rings far from oval.
    lasting_mm = (HARMONICS @ made_mm.T - shape_mm) * np.clip(2 - 2 * median_filter(rings.misfit_mm, UNIT), 0, 1)
    whole_mm = lasting_mm + _passing_mm(rings.terms_mm - made_mm, rings.misfit_mm, coarse_mm - lasting_mm, seen)
    strays_mm = np.nan_to_num(quantile_of(np.abs(coarse_mm - whole_mm), seen, 0.5, axis=0))
    roughness_mm = 1.48 * median_filter(strays_mm, UNIT, mode="reflect")
    radius_mm = relief.radius_m * 1000 + size_mm
    maps_mm = (fine_mm + shape_mm, fine_mm, coarse_mm, error_mm, lasting_mm, whole_mm)
    return Surface(relief, radius_mm, *maps_mm, roughness_mm, bias_mm[:, 0], seen, plain, rings)


def _plain(relief: Relief, line: Centreline) -> Bools:
    plain = np.ones(relief.weight.shape[1], bool)
    for joint in line.breaks:
        beyond_mm = np.hypot(*joint.step_mm) + relief.radius_m * np.hypot(*joint.kink_mm_m)
        reach = round((JOINT_M + beyond_mm / 1000) / CELL_M)
        plain[max(joint.column - reach, 0) : joint.column + reach] = False
    return plain


def _passing_mm(change_mm: Floats, misfit_mm: Floats, coarse_mm: Floats, seen: Bools) -> Floats:
    """Short changes of whole rings. A squeezed pipe widens at its sides, where no wall is missing."""
    inward_mm = -np.where(seen, coarse_mm, 0).min(axis=0)
    # A wide spall also looks oval to a fit, but nothing near it comes inward.
    squeezed = np.clip(maximum_filter1d(inward_mm, 41) / 3 - 1, 0, 1)
    oval = (np.hypot(*change_mm[:, OVAL].T) < 2 * inward_mm + 2) & (misfit_mm < 0.5 + 0.03 * inward_mm)
    squeeze_mm = HARMONICS @ change_mm.T * gaussian_filter1d(squeezed * oval, 1)
    # Only wall that did come inward is excused for it, or the rest of a dented ring would pass for a hollow.
    squeeze_mm = np.maximum(squeeze_mm, coarse_mm.clip(None, 0))
    left_mm = coarse_mm - squeeze_mm
    return squeeze_mm + np.nan_to_num(quantile_of(left_mm, seen & (left_mm > -2), 0.25, axis=0)).clip(0)
