"""The LiDAR's branch of the default method: from sweeps to a wall in millimetres, and from that to candidates."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from overbore.arrays import Floats
from overbore.findings import Finding, Testimony
from overbore.pipe.branch import Setting
from overbore.pipe.lidar.bends import find_corners, legs
from overbore.pipe.lidar.centreline import trace
from overbore.pipe.lidar.inward import covered, find_inward
from overbore.pipe.lidar.joints import find_joints
from overbore.pipe.lidar.masks import drop_unfitted, find_masked, floor_depth_mm, mask
from overbore.pipe.lidar.outward import find_outward
from overbore.pipe.lidar.registration import register
from overbore.pipe.lidar.relief import CELL_M, ROWS, Relief, lengths, quantile_of
from overbore.pipe.lidar.rings import OVAL, SIZE
from overbore.pipe.lidar.seams import stitch
from overbore.pipe.lidar.spots import Scanner, Spots, gather, learn_scanner
from overbore.pipe.lidar.stretches import Stretch, Stretches
from overbore.pipe.lidar.surface import Surface, smooth
from overbore.pipe.lidar.testimony import testify
from overbore.pipe.lidar.verdicts import NOMINATE
from overbore.pipe.measurements import Sweep
from overbore.results.evidence import Gap

FEWEST_RETURNS = 300
FEWEST_SPOTS = 40
LEARNING_SWEEPS = 5
WATER_SWEEPS = 25  # on each side, that go into one water level
TRACK_STEP = 5  # columns
TRACKS = ("diameter_mm", "ovality_pct", "water_pct")


class Branch:
    """A `Witness` that measures the wall's shape."""

    step_m = 0.012

    def __init__(self, setting: Setting) -> None:
        self._setting, self._radius_m = setting, setting.bore.radius_m
        self._scanner: Scanner | None = None
        self._early: list[Sweep] = []
        self._stretches = Stretches(self._radius_m)
        self._findings: list[Finding] = []
        self._tracks: list[Floats] = []
        wall = setting.wall
        self._residual = wall.residual_mm = wall.layer(ROWS, CELL_M, np.float32, np.nan)
        self._seen = wall.seen["lidar"] = wall.layer(ROWS, CELL_M, bool)
        self._local = wall.layer(ROWS, CELL_M, np.float16, depth=(2,))  # what stands out from its ring, and the error
        if setting.bore.measured_radius_m is None:
            self._excuse("its returns do not lie on a round pipe")

    def add(self, sweep: Sweep) -> None:
        """Take the next sweep. The first few also tell the instrument's noise."""
        if len(sweep.beam) < FEWEST_RETURNS or self._setting.bore.measured_radius_m is None:
            return
        self._early.append(sweep)
        if self._scanner is None and len(self._early) == LEARNING_SWEEPS:
            self._scanner = learn_scanner(self._early)
        while self._scanner and self._early:
            sweep = self._early.pop(0)
            if self._stretches.wants(sweep.origin_m[0]):
                spots = gather(sweep, self._scanner, self._radius_m)
                for stretch in self._stretches.add(spots) if len(spots.table) >= FEWEST_SPOTS else ():
                    self._survey(stretch)

    def nominate(self) -> list[Finding]:
        """Finish the wall's layers and tracks, and give one candidate or feature for each object."""
        for stretch in self._stretches.rest():
            self._survey(stretch)
        if self._tracks:
            table = np.hstack(sorted(self._tracks, key=lambda part: part[0, 0]))
            self._setting.wall.tracks |= {name: (table[0], row) for name, row in zip(TRACKS, table[1:], strict=True)}
        self._findings.sort(key=lambda found: found.start_m or 0)
        return list(self._findings)

    def testify(self, candidate: Finding) -> Testimony:
        """What the wall's shape says where another sensor nominated a defect."""
        if candidate.start_m is None or candidate.end_m is None:
            return Testimony(sensor="lidar", score=None, reason="Its place along the pipe is not known.")
        place = (candidate.start_m, candidate.end_m, candidate.angle_deg, candidate.span_deg)
        local_mm, error_mm = np.moveaxis(self._local.patch(*place).astype(float), 2, 0)
        return testify(candidate, self._findings, self._seen.patch(*place), local_mm, error_mm, self._radius_m * 2000)

    def _survey(self, stretch: Stretch) -> None:
        """The method, for one stretch."""
        corners = find_corners(stretch)
        for leg in legs(stretch, corners, self._radius_m):
            water_m = _water_levels(leg.sweeps)
            relief = register(leg.sweeps, water_m, self._radius_m, leg.columns)
            places_m = relief.chainage_m(0) + np.arange(len(leg.columns)) * CELL_M
            self._read(relief, np.interp(places_m, [sweep.chainage_m for sweep in leg.sweeps], water_m), leg.own)
        bends = [corner.feature(self._radius_m) for corner in corners]
        self._findings = stitch(self._findings, bends, stretch.own)
        for bend in bends:
            self._excuse("a sharp bend", bend.start_m, bend.end_m)

    def _read(self, relief: Relief, water_m: Floats, own: range) -> None:
        relief, masks = mask(relief)
        relief, unfitted = drop_unfitted(relief)
        line = trace(relief)
        surface = smooth(relief, line)
        found = [*find_joints(surface, line), *find_inward(surface), *find_outward(surface)]
        found += find_masked(relief, masks, line.middle_mm)
        worthy = [one for one in found if one.status == "feature" or (one.testimony[0].score or 0) >= NOMINATE]
        self._findings = stitch(self._findings, worthy, own)
        depth_mm = np.fmax(1000 * (water_m + self._radius_m), floor_depth_mm(relief, masks, line.middle_mm))
        self._hang(surface, depth_mm, slice(own.start - relief.first, own.stop - relief.first))
        for along in lengths(masks.chamber):
            self._excuse("no pipe wall overhead, as in a manhole", *relief.ends_m(along))
        for along in lengths(unfitted):
            self._excuse("its sweeps could not be fitted to one another", *relief.ends_m(along))
        for along in lengths(depth_mm > self._radius_m * 1000):
            self._excuse("under water", *relief.ends_m(along))

    def _hang(self, surface: Surface, water_mm: Floats, own: slice) -> None:
        """Put the stretch's own columns on the wall."""
        first, local_mm = surface.relief.first + own.start, surface.coarse_mm - surface.whole_mm
        self._residual.write(first, surface.residual_mm[:, own])
        self._seen.write(first, (surface.seen & ~covered(surface))[:, own])
        self._local.write(first, np.dstack([local_mm, np.maximum(surface.error_mm, surface.roughness_mm)])[:, own])
        columns = np.arange(own.start, own.stop, TRACK_STEP)
        whole = surface.seen[:, columns].mean(axis=0) > 0.5
        terms_mm = np.where(whole[:, None], surface.rings.terms_mm[columns], np.nan)
        radius_mm = surface.radius_mm + terms_mm[:, SIZE]
        ovality_pct = 100 * np.hypot(*terms_mm[:, OVAL].T) / radius_mm
        water_pct = water_mm[columns] / (20 * self._radius_m)
        self._tracks.append(
            np.stack([surface.relief.chainage_m(0) + columns * CELL_M, 2 * radius_mm, ovality_pct, water_pct])
        )

    def _excuse(self, reason: str, start_m: float | None = None, end_m: float | None = None) -> None:
        self._setting.wall.excuses.append(Gap(reason=reason, start_m=start_m, end_m=end_m, sensor="lidar"))


def _water_levels(sweeps: Sequence[Spots]) -> Floats:
    """The median level about each sweep, NaN where too few sweeps saw a mirror."""
    levels_m = np.pad([sweep.water_m for sweep in sweeps], WATER_SWEEPS, constant_values=np.nan)
    about_m = sliding_window_view(levels_m, 2 * WATER_SWEEPS + 1)
    known = np.isfinite(about_m)
    return np.where(known.sum(axis=1) >= 3, quantile_of(about_m, known, 0.5, axis=1), np.nan)
