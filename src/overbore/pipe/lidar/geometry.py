"""The LiDAR's branch of the default method: from sweeps to a wall in millimetres, and from that to candidates."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from overbore.arrays import Floats
from overbore.findings import Finding, Testimony
from overbore.pipe.branch import Setting
from overbore.pipe.lidar.centreline import trace
from overbore.pipe.lidar.inward import find_inward
from overbore.pipe.lidar.joints import find_joints
from overbore.pipe.lidar.outward import find_outward
from overbore.pipe.lidar.registration import register
from overbore.pipe.lidar.relief import CELL_M, ROWS
from overbore.pipe.lidar.rings import OVAL, SIZE
from overbore.pipe.lidar.spots import Scanner, Spots, gather, learn_scanner
from overbore.pipe.lidar.stretches import Stretch, Stretches
from overbore.pipe.lidar.surface import Surface, smooth
from overbore.pipe.lidar.testimony import testify
from overbore.pipe.lidar.verdicts import NOMINATE
from overbore.pipe.measurements import Sweep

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
        self._uneven = wall.layer(ROWS, CELL_M, np.float16, depth=(2,))  # with its error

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
        uneven_mm, error_mm = np.moveaxis(self._uneven.patch(*place).astype(float), 2, 0)
        return testify(candidate, self._findings, self._seen.patch(*place), uneven_mm, error_mm, self._radius_m * 2000)

    def _survey(self, stretch: Stretch) -> None:
        """The method, for one stretch."""
        water_m = _water_levels(stretch.sweeps)
        relief = register(stretch.sweeps, water_m, self._radius_m, stretch.columns)
        line = trace(relief)
        surface = smooth(relief, line)
        found = [*find_joints(surface, line), *find_inward(surface), *find_outward(surface)]
        self._findings += [
            one
            for one in found
            if stretch.own.start <= (one.centre_m or 0) / CELL_M < stretch.own.stop
            and (one.status == "feature" or (one.testimony[0].score or 0) >= NOMINATE)
        ]
        self._hang(stretch, surface, water_m)

    def _hang(self, stretch: Stretch, surface: Surface, water_m: Floats) -> None:
        """Put the stretch's own part on the wall."""
        first = stretch.own.start
        own = slice(first - stretch.columns.start, stretch.own.stop - stretch.columns.start)
        self._residual.write(first, surface.residual_mm[:, own])
        self._seen.write(first, surface.seen[:, own])
        self._uneven.write(first, np.dstack([surface.coarse_mm, surface.error_mm])[:, own])
        columns = np.arange(own.start, own.stop, TRACK_STEP)
        chainage_m = surface.relief.chainage_m(0) + columns * CELL_M
        terms_mm = np.where(
            surface.seen[:, columns].mean(axis=0)[:, None] > 0.5, surface.rings.terms_mm[columns], np.nan
        )
        radius_mm = surface.radius_mm + terms_mm[:, SIZE]
        level_m = np.interp(chainage_m, [sweep.chainage_m for sweep in stretch.sweeps], water_m)
        ovality_pct = 100 * np.hypot(*terms_mm[:, OVAL].T) / radius_mm
        self._tracks.append(np.stack([chainage_m, 2 * radius_mm, ovality_pct, 50 + 50 * level_m / self._radius_m]))


def _water_levels(sweeps: Sequence[Spots]) -> Floats:
    """The median level about each sweep, NaN where too few sweeps saw a mirror."""
    levels_m = np.pad([sweep.water_m for sweep in sweeps], WATER_SWEEPS, constant_values=np.nan)
    ranked_m = np.sort(sliding_window_view(levels_m, 2 * WATER_SWEEPS + 1), axis=1)
    count = np.isfinite(ranked_m).sum(axis=1)
    return np.where(count >= 3, ranked_m[np.arange(len(sweeps)), count // 2], np.nan)
