"""The LiDAR branch (section 2.4): four geometric features and three of quality for each patch of wall."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter

from overbore import progress
from overbore.arrays import Floats, Ints
from overbore.pipe.branch import Setting
from overbore.pipe.measurements import Sweep
from overbore.pipe.paper.places import FEATURES, Regions, Survey
from overbore.pipe.paper.scores import EPSILON
from overbore.pipe.paper.sections import fit_section, misalignment
from overbore.pipe.pose import clock_angle_deg

CELL_M = 0.025  # the paper's grid
CELLS = 5  # along each side of a patch
PATCH_M = CELLS * CELL_M
SEGMENTS_PER_FILE = 16
BASELINE_SEGMENTS = 8  # to either side, for the reference density of eq. 16
JOINT_SEGMENTS = 2  # to either side, for the fits of eq. 17
REACH_RADII = 6.0  # an upright 16-beam LiDAR first meets the crown 3.7 radii ahead
OFF_WALL = 0.3  # of the radius: what lies further from the nominal wall is water, chassis or a mirror image
POINTS_KEPT = 4000  # of each sweep, for the fits; all are counted
FEWEST_POINTS = 10
IN_VIEW = 0.1  # an angle at which a smaller share of the cells nearby has returns is outside the field of view


def patches_round(radius_m: float) -> int:
    """How many patches make a ring."""
    return max(4, round(2 * math.pi * radius_m / PATCH_M))


def patch_regions(rows: int, row: Ints, segment: Ints) -> Regions:
    """The patches in these rows and segments."""
    span_deg = np.full(len(row), 360 / rows)
    return Regions.of(np.column_stack([segment * PATCH_M, (segment + 1) * PATCH_M, (row + 0.5) * span_deg, span_deg]))


@dataclass(frozen=True)
class Segment:
    """One ring of patches, with the points of its neighbours. Chainage counts from its start."""

    index: int
    points_m: Floats
    before_m: Floats
    after_m: Floats


class LidarBranch:
    """Gathers sweeps by where on the wall they fell, and measures each patch once all have come."""

    step_m = 0.03

    def __init__(self, setting: Setting) -> None:
        self._wall, self._radius_m = setting.wall, setting.bore.measured_radius_m or setting.bore.radius_m
        self._rows = patches_round(setting.bore.radius_m)
        self._counts = setting.wall.layer(self._rows * CELLS, CELL_M, np.int32)
        self._folder = Path(tempfile.mkdtemp(dir=setting.wall.scratch))
        self._passed_m = (math.inf, -math.inf)

    def add(self, sweep: Sweep) -> None:
        """Count the sweep's returns in their cells, and put a share of them on disk."""
        origin_m = float(sweep.origin_m[0])
        ahead, y, z = sweep.points_m.T
        on_wall = np.abs(np.hypot(y, z) / self._radius_m - 1) < OFF_WALL
        on_wall &= np.abs(ahead) < REACH_RADII * self._radius_m
        if not on_wall.any():
            return
        self._passed_m = min(self._passed_m[0], origin_m), max(self._passed_m[1], origin_m)
        x, y, z = ahead[on_wall] + np.float64(origin_m), y[on_wall], z[on_wall]
        row, column = self._counts.row(clock_angle_deg(y, z)), self._counts.column(x)
        first, width = column.min(), np.ptp(column) + 1
        counts = np.bincount(row * width + column - first, minlength=self._counts.rows * width).reshape(-1, width)
        for view, part in self._counts.views(first, first + width):
            view += counts[:, part]
        # Picked at random, since any stride can fall in step with the order of the beams.
        kept = np.random.default_rng(len(x)).choice(len(x), min(len(x), POINTS_KEPT), replace=False)
        files = column[kept] // (CELLS * SEGMENTS_PER_FILE)
        for index in np.unique(files):
            mine = kept[files == index]
            points = np.column_stack([x[mine] - index * SEGMENTS_PER_FILE * PATCH_M, y[mine], z[mine]])
            with (self._folder / str(index)).open("ab") as file:
                file.write(points.astype(np.float32).tobytes())

    def survey(self) -> Survey:
        """Every patch that has enough returns, along the stretch that the sensor passed. Also paints the wall."""
        self._residual_mm = self._wall.residual_mm = self._wall.layer(self._counts.rows, CELL_M, np.float32, np.nan)
        self._seen = self._wall.seen["lidar"] = self._wall.layer(self._counts.rows, CELL_M, bool)
        low_m, high_m = self._passed_m
        indices = range(math.floor(low_m / PATCH_M), math.floor(high_m / PATCH_M) + 1) if low_m <= high_m else range(0)
        features = np.full((len(indices), self._rows, len(FEATURES["lidar"])), np.nan)
        diameter_mm = np.full(len(indices), np.nan)
        for i, segment in enumerate(progress.track(self._segments(indices), "LiDAR patches", len(indices))):
            features[i], diameter_mm[i] = self._measure(segment)
        if indices:
            self._wall.tracks["diameter_mm"] = (np.array(indices) + 0.5) * PATCH_M, diameter_mm
        along, row = np.nonzero(np.isfinite(features[..., 0]))
        named = dict(zip(FEATURES["lidar"], features[along, row].T, strict=True))
        return Survey(patch_regions(self._rows, row, along + indices.start), named)

    def _segments(self, indices: range) -> Iterator[Segment]:
        points = np.zeros((0, 3))
        for index in indices:
            stretch, within = divmod(index, SEGMENTS_PER_FILE)
            if index == indices.start or within == 0:
                points = np.vstack([self._stored(stretch + step, step) for step in (-1, 0, 1)])
                points = points[np.argsort(points[:, 0])]
            edges_m = (within + np.array([-JOINT_SEGMENTS, 0, 1, 1 + JOINT_SEGMENTS])) * PATCH_M
            parts = np.split(points, np.searchsorted(points[:, 0], edges_m))[1:4]
            before, own, after = (part - [within * PATCH_M, 0, 0] for part in parts)
            yield Segment(index, own, before, after)

    def _stored(self, stretch: int, step: int) -> Floats:
        file = self._folder / str(stretch)
        points = np.fromfile(file, np.float32) if file.exists() else np.zeros(0)
        return points.reshape(-1, 3) + np.array([step * SEGMENTS_PER_FILE * PATCH_M, 0, 0])

    def _measure(self, segment: Segment) -> tuple[Floats, float]:
        """A ring's features as (patches, features), and its diameter in mm."""
        section = fit_section(segment.points_m)
        if section is None:
            return np.full((self._rows, len(FEATURES["lidar"])), np.nan), math.nan
        x, y, z = segment.points_m.T
        cell = self._counts.row(clock_angle_deg(y, z)) * CELLS + np.clip(self._counts.column(x), 0, CELLS - 1)
        patch = cell // CELLS**2
        outward_m = section.radii_m(segment.points_m) - section.radius_m  # eq. 12
        radial = _means(patch, np.abs(outward_m) / section.radius_m, self._rows)  # eq. 13
        curvature = _means(patch, curvatures(segment.points_m, cell, self._counts.rows)[cell], self._rows)  # eq. 15
        joint = np.full(self._rows, misalignment(segment.before_m, segment.after_m, PATCH_M / 2))
        first = segment.index * CELLS
        nearby = self._counts.read(first - BASELINE_SEGMENTS * CELLS, first + (BASELINE_SEGMENTS + 1) * CELLS)
        area_m2 = PATCH_M * 2 * math.pi * section.radius_m / self._rows
        continuity, *quality = coverage(nearby, area_m2)
        features = np.column_stack([radial, curvature, continuity, joint, *quality])
        measured = (np.bincount(patch, minlength=self._rows) >= FEWEST_POINTS) & np.isfinite(quality[1])
        features[~measured] = np.nan
        residual_mm = 1000 * _means(cell, outward_m, self._counts.rows * CELLS).reshape(-1, CELLS)
        self._residual_mm.write(first, residual_mm)
        hit = self._counts.read(first, first + CELLS) > 0
        self._seen.write(first, hit & np.repeat(measured, CELLS)[:, None])
        return features, 2000 * section.radius_m


def curvatures(points_m: Floats, cell: Ints, rows: int) -> Floats:
    """Eq. 14 for the points of each of a ring's cells, whose neighbours are those in it and in the eight round it."""
    x, y, z = points_m.T
    powers = [np.ones_like(x), x, y, z, *(a * b for a in (x, y, z) for b in (x, y, z))]
    sums = np.stack([np.bincount(cell, power, rows * CELLS).reshape(rows, CELLS) for power in powers], axis=-1)
    sums = uniform_filter(sums, 3, mode=("wrap", "constant"), axes=(0, 1)).reshape(-1, len(powers))
    means = sums[:, 1:] / np.maximum(sums[:, :1], EPSILON)
    covariance = means[:, 3:].reshape(-1, 3, 3) - means[:, :3, None] * means[:, None, :3]
    eigenvalues = np.linalg.eigvalsh(covariance).clip(0)
    return eigenvalues[:, 0] / (eigenvalues.sum(axis=1) + EPSILON)


def coverage(counts: Ints, area_m2: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Eq. 16 and 19b-d for the middle ring of a grid of counts: continuity, density, completeness and invalid share."""

    def by_patch(cells: np.ndarray) -> Floats:
        return cells.reshape(len(cells) // CELLS, CELLS, -1, CELLS).sum(axis=(1, 3)).astype(float)

    returns, middle = by_patch(counts), counts.shape[1] // CELLS // 2
    reference = np.median(np.delete(returns, middle, axis=1), axis=1)
    continuity = np.clip(1 - returns[:, middle] / (reference + EPSILON), 0, 1)
    valid = counts > 0
    in_view = valid | (valid.mean(axis=1, keepdims=True) >= IN_VIEW)
    void = ~valid & (9 * uniform_filter(valid.astype(float), 3, mode=("wrap", "constant")) > 4.5)
    cells = by_patch(in_view)[:, middle]
    cells[cells == 0] = np.nan
    invalid = by_patch(in_view & ~valid & ~void)[:, middle]
    return continuity, returns[:, middle] / area_m2, by_patch(valid)[:, middle] / cells, invalid / cells


def _means(index: Ints, values: Floats, count: int) -> Floats:
    members = np.bincount(index, minlength=count)
    return np.bincount(index, values, count) / np.where(members > 0, members, np.nan)
