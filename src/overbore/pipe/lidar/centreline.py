"""The centreline of a stretch: straight pipes that meet in steps and kinks, and a slow drift that is not the pipe's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import correlate1d, gaussian_filter1d, maximum_filter1d, median_filter, uniform_filter1d

from overbore.arrays import Floats
from overbore.pipe.lidar.relief import CELL_M, OUTWARD, ROWS, Relief, peaks
from overbore.pipe.lidar.rings import CENTRE, fit_rings

TOLERANCES_MM = (12, 6, 3, 2)
SIDE, APART = 7, 6  # columns averaged on each side of a step, and from the step to the middle of each side
LEAST_STEP_MM, SURE_STEP_MM = 1.6, 7.0
LEAST_GROOVE_MM = 0.4  # as the LiDAR sees it, blurred
LEAST_KINK_DEG = 3.0
KINK_SIDE_M = 0.7
KNOT = 10  # columns between the knots of the drift
STIFFNESS = 300.0  # of the drift: the cost of a third difference of 1 mm between knots
CLOSEST = 25  # columns between two breaks


@dataclass(frozen=True)
class Break:
    """Where two straight pipes meet."""

    column: int  # the first of the further pipe
    step_mm: Floats  # (y, z) from the nearer pipe's axis to the further one's
    step_error_mm: float
    kink_mm_m: Floats  # change of slope
    kink_error_mm_m: float


@dataclass(frozen=True)
class Centreline:
    """Its two parts add up to where the middle of each ring was found."""

    pipe_mm: Floats  # (columns, 2)
    drift_mm: Floats
    breaks: tuple[Break, ...]

    @property
    def middle_mm(self) -> Floats:
        """Of each ring."""
        return self.pipe_mm + self.drift_mm

    @property
    def slope(self) -> Floats:
        """(columns, 2): of `pipe_mm`, without its steps."""
        kinks = np.zeros_like(self.pipe_mm)
        for joint in self.breaks:
            kinks[joint.column] += joint.kink_mm_m / 1000
        return np.cumsum(kinks, axis=0)


def trace(relief: Relief) -> Centreline:
    """Find the steps, grooves and kinks, and measure them all in one fit."""
    uneven_mm = relief.residual_mm - relief.usual_mm
    rings = fit_rings(uneven_mm, relief.weight, (0.2, 100, 0.2), TOLERANCES_MM)
    usual = fit_rings(relief.usual_mm, relief.weight.mean(axis=1, keepdims=True), (100, 100, 100), TOLERANCES_MM)
    centre_mm = relief.centre_mm + rings.terms_mm[:, CENTRE] + usual.terms_mm[:, CENTRE]
    # A ring that is not round has no sure middle.
    weight = 1 / (rings.variance[:, CENTRE] + 0.3**2 + (3 * rings.misfit_mm[:, None]) ** 2)
    grooves = _grooves(relief, uneven_mm)
    # A small step may be the onset of a dent, or a groove that is seen on part of the ring.
    least_mm = LEAST_STEP_MM + 5 * maximum_filter1d(rings.misfit_mm, 4 * APART)
    columns = [
        column
        for column, size_mm in _steps(relief, uneven_mm, centre_mm, weight)
        if size_mm > SURE_STEP_MM or (size_mm > least_mm[column] and _clear(column, grooves))
    ]
    columns += [groove for groove in grooves if _clear(groove, columns)]
    for column in columns:
        weight[max(column - 3, 0) : column + 3] *= 1e-4  # the groove, and rays that met the step's face
    line = _fit(centre_mm, weight, columns)
    steps_mm = sum((np.arange(len(weight)) >= b.column)[:, None] * b.step_mm for b in line.breaks)
    kinks = [kink for kink in _kinks(centre_mm - steps_mm, weight) if _clear(kink, columns)]
    return _fit(centre_mm, weight, columns + kinks) if kinks else line


def _clear(column: int, others: Sequence[int]) -> bool:
    return all(abs(column - other) > CLOSEST for other in others)


def _steps(relief: Relief, uneven_mm: Floats, centre_mm: Floats, weight: Floats) -> Iterator[tuple[int, float]]:
    """Columns where the whole ring moves sideways at once, and by how much. Whatever shape both sides share cancels."""
    capped = relief.weight / (1 + relief.weight)
    mass = uniform_filter1d(capped, SIDE, axis=1, mode="constant").clip(1e-9)
    common_mm = uneven_mm + OUTWARD @ relief.centre_mm.T
    side_mm = uniform_filter1d(common_mm * capped, SIDE, axis=1, mode="constant") / mass
    before, after = slice(None, -2 * APART), slice(2 * APART, None)
    sureness = SIDE / (1 / mass[:, before] + 1 / mass[:, after])
    change = fit_rings(side_mm[:, after] - side_mm[:, before], sureness, (0.3, 100, 0.3), TOLERANCES_MM)
    shift_mm = change.terms_mm[:, CENTRE]
    shift_mm = shift_mm - np.stack([median_filter(part, 12 * APART + 1, mode="reflect") for part in shift_mm.T], axis=1)
    size_mm = np.hypot(*shift_mm.T)
    clean_mm = size_mm - 4 * change.misfit_mm - 3 * np.sqrt(change.variance[:, CENTRE].sum(axis=1))
    for peak in peaks(clean_mm, LEAST_STEP_MM / 2, CLOSEST):
        near = slice(peak, peak + 2 * APART + 1)
        along_mm = centre_mm[near] @ shift_mm[peak] / size_mm[peak]
        yield peak + _split(along_mm, weight[near].mean(axis=1) ** 0.25), float(size_mm[peak])


def _grooves(relief: Relief, uneven_mm: Floats) -> list[int]:
    """Columns that lie deeper than the wall just before and just after them, low down on both sides of the pipe."""
    depths_mm, errors_mm = [], []
    for rows in (slice(ROWS // 6, ROWS // 2), slice(ROWS // 2, 5 * ROWS // 6)):
        mass = gaussian_filter1d(relief.weight[rows].sum(axis=0), 0.8) + 1e-3
        mean_mm = gaussian_filter1d((relief.weight * uneven_mm.clip(-15, 15))[rows].sum(axis=0), 0.8) / mass
        beside_mm = np.pad(uniform_filter1d(mean_mm, 3), 4, constant_values=1e3)
        before_mm, after_mm = mean_mm - beside_mm[:-8], mean_mm - beside_mm[8:]
        # Most joints have a small step too, which takes from the groove on one side what it adds on the other.
        depths_mm.append(np.minimum((before_mm + after_mm) / 2, 3 * np.minimum(before_mm, after_mm)))
        errors_mm.append(mass**-0.5)
    sure_mm = np.min(np.array(depths_mm) - 2 * np.array(errors_mm), axis=0)
    # In corrugated or rough pipe, a joint has to be deeper than the many other grooves.
    usual_mm = float(np.quantile([0, *sure_mm[peaks(sure_mm, -np.inf, 1)]], 0.75))
    return peaks(sure_mm, max(LEAST_GROOVE_MM, 2.5 * usual_mm), CLOSEST)


def _split(values: Floats, weight: Floats) -> int:
    """The first index after the best single rise."""
    left, left_sum = np.cumsum(weight)[:-1], np.cumsum(weight * values)[:-1]
    right, right_sum = weight.sum() - left, weight @ values - left_sum
    return int(np.argmax((right_sum / right - left_sum / left) * np.sqrt(left * right))) + 1


def _kinks(centre_mm: Floats, weight: Floats) -> list[int]:
    """Columns where a bent line fits the neighbourhood with a sure and large change of slope."""
    half = round(KINK_SIDE_M / CELL_M)
    along_m = np.arange(-half, half + 1) * CELL_M
    basis = np.stack([np.ones_like(along_m), along_m, np.abs(along_m) / 2])
    weight = weight.min(axis=1)
    normal = np.array([[correlate1d(weight, a * b, mode="constant") for a in basis] for b in basis]).transpose(2, 0, 1)
    moments = np.array([correlate1d(weight * centre_mm.T, term, mode="constant") for term in basis])
    inverse = np.linalg.inv(normal + np.eye(3) * 1e-6)
    kink_mm_m = np.hypot(*(inverse @ moments.transpose(2, 0, 1))[:, 2].T)
    sure_mm_m = kink_mm_m - 12 * np.sqrt(inverse[:, 2, 2].clip(0))
    return peaks(sure_mm_m, np.radians(LEAST_KINK_DEG) * 1000, half)


def _fit(centre_mm: Floats, weight: Floats, columns: Sequence[int]) -> Centreline:
    """Robust least squares: a stiff spline for the drift, and a step and a kink at each of the columns."""
    columns, index = sorted(map(int, columns)), np.arange(len(weight))[:, None]
    knots = len(weight) // KNOT + 2
    hats = np.clip(1 - np.abs(index / KNOT - np.arange(knots)), 0, None)
    beyond = index + 0.5 - np.array(columns)
    design = np.hstack([hats, beyond > 0, beyond.clip(0) * CELL_M])
    bending, curving = np.diff(np.eye(knots), 3, axis=0), np.diff(np.eye(knots), 2, axis=0)
    penalty = np.diag([1e-9] * knots + [100.0**-2] * len(columns) + [300.0**-2] * len(columns))
    penalty[:knots, :knots] += STIFFNESS * bending.T @ bending + 10 * curving.T @ curving
    terms, variance = np.zeros((2, len(penalty), 2))
    for axis in range(2):
        trust = weight[:, axis]
        for tolerance_mm in (4, 2, 1.5):
            inverse = np.linalg.inv(design.T * trust @ design + penalty)
            terms[:, axis], variance[:, axis] = inverse @ (trust * centre_mm[:, axis] @ design), inverse.diagonal()
            trust = weight[:, axis] / (1 + ((centre_mm[:, axis] - design @ terms[:, axis]) / tolerance_mm) ** 2)
    steps, kinks = np.split(terms[knots:], 2)
    # Neighbouring rings share their errors, so the formal ones are too small.
    step_errors, kink_errors = np.split(3 * np.sqrt(variance[knots:].mean(axis=1)), 2)
    breaks = map(Break, columns, steps, step_errors.tolist(), kinks, kink_errors.tolist())
    return Centreline(design[:, knots:] @ terms[knots:], hats @ terms[:knots], tuple(breaks))
