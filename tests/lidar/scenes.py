"""Small pipes with what real ones have (bends, roughness, manholes, silt), scanned by ray casting."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.spatial.transform import Rotation

from overbore.pipe.branch import Setting
from overbore.pipe.lidar.geometry import Branch
from overbore.pipe.measurements import Sweep
from overbore.pipe.pose import Bore
from overbore.pipe.rig import Rig
from overbore.pipe.wall import Wall

CELL_M, BEFORE_M = 0.005, 3.0
ANGLE_DEG = np.arange(360.0)[None] + 0.5


class Pipe:
    """Its methods add to the wall and return the pipe. Depths are in millimetres outward."""

    def __init__(self, length_m=4.0, radius_m=0.3):
        self.length_m, self.radius_m = length_m, radius_m
        self.x = np.arange(-BEFORE_M, length_m + BEFORE_M, CELL_M)[:, None] + CELL_M / 2
        self.relief_mm = np.zeros((len(self.x), 360))
        self.centre_m = np.zeros((len(self.x), 2))
        self.floor_m = np.full(len(self.x), -9.0)
        self.bends = np.zeros((0, 2))
        self.surface = "dull"

    def joint(self, at_m, offset_mm=0.0, angle_deg=0.0, bend_deg=0.0):
        """A groove, past which the pipe is displaced towards an angle, or turns left."""
        self.relief_mm += 12 * (np.abs(self.x - at_m) < 0.008)
        towards = np.array([-math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))])
        self.centre_m += (self.x > at_m) * towards * offset_mm / 1000
        return self.bend(at_m, bend_deg) if bend_deg else self

    def bend(self, at_m, bend_deg):
        self.bends = np.vstack([self.bends, [at_m, math.radians(bend_deg)]])
        return self

    def spall(self, at_m, angle_deg, depth_mm, length_m=0.25, width_m=0.2):
        self.relief_mm += depth_mm * (1 - self._from(at_m, angle_deg, length_m, width_m).clip(0, 1) ** 6)
        return self

    def dent(self, at_m, angle_deg, depth_mm):
        self.relief_mm -= depth_mm * np.cos(np.pi / 2 * self._from(at_m, angle_deg, 0.6, 0.4).clip(0, 1)) ** 2
        return self

    def plug(self, at_m, angle_deg, depth_mm, width_m=0.15):
        """Straight-sided: a lateral's mouth when deep, something stuck in the wall when negative."""
        self.relief_mm += depth_mm * (self._from(at_m, angle_deg, width_m, width_m) < 1)
        return self

    def squeeze(self, at_m, length_m, lost_mm):
        along = np.cos(np.pi * ((self.x - at_m) / length_m).clip(-0.5, 0.5)) ** 2
        self.relief_mm -= lost_mm / 2 * along * np.cos(2 * np.radians(ANGLE_DEG))
        return self

    def unit(self, start_m, end_m, larger_mm, oval_mm, oval_deg):
        """One length of pipe, as far from true as its maker's tolerance allows."""
        shape_mm = larger_mm + oval_mm * np.cos(2 * np.radians(ANGLE_DEG - oval_deg))
        self.relief_mm += (self.x > start_m) * (self.x < end_m) * shape_mm
        return self

    def roughen(self, deviation_mm, grain_m, seed=0):
        sigma = (grain_m / CELL_M, math.degrees(grain_m / self.radius_m))
        grain = gaussian_filter(np.random.default_rng(seed).normal(size=self.relief_mm.shape), sigma, mode="wrap")
        self.relief_mm += deviation_mm * grain / grain.std()
        return self

    def corrugate(self, height_mm, pitch_m):
        self.relief_mm += height_mm / 2 * np.sin(2 * np.pi * self.x / pitch_m)
        return self

    def egg(self):
        """The lower half is drawn out to twice the depth."""
        down, aside = np.cos(np.radians(ANGLE_DEG)).clip(None, 0), np.sin(np.radians(ANGLE_DEG))
        self.relief_mm += (down < 0) * 1000 * self.radius_m * (1 / np.hypot(down / 2, aside) - 1)
        return self

    def manhole(self, start_m, end_m, width_m=1.1):
        """A chamber above the benching; the channel runs on."""
        side_m = width_m / 2 / np.abs(np.sin(np.radians(ANGLE_DEG)))
        chamber = (self.x > start_m) * (self.x < end_m) * (np.cos(np.radians(ANGLE_DEG)) > 0)
        self.relief_mm += chamber * 1000 * (side_m.clip(0, 2) - self.radius_m)
        return self

    def fill(self, share, surface="dull", start_m=-9.0, end_m=99.0):
        """To a share of the diameter. The surface is `dull` (silt, muddy water), `black` or a `mirror`."""
        inside = np.clip(np.minimum(self.x - start_m, end_m - self.x)[:, 0] / 0.3, 0, 1)
        self.floor_m, self.surface = self.radius_m * (2 * share * inside - 1) - 0.03 * (inside == 0), surface
        return self

    def _from(self, at_m, angle_deg, length_m, width_m):
        around_m = np.radians((ANGLE_DEG - angle_deg + 180) % 360 - 180) * self.radius_m
        return np.hypot(2 * (self.x - at_m) / length_m, 2 * around_m / width_m)


@dataclass
class Scan:
    """A 16-beam LiDAR on a swaying crawler. Sweeps are posed as `Track` would: it knows no sway and no slow turn."""

    pipe: Pipe
    mount: str = "axial"
    noise_m: float = 0.006
    rays: int = 600
    step_m: float = 0.025
    nearest_m: float = 0.1
    gyroscope: bool = True
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    def sweeps(self):
        pipe, beam = self.pipe, np.tile(np.arange(16), self.rays)
        around, up = np.repeat(np.arange(self.rays), 16) * 2 * np.pi / self.rays, np.radians(2 * beam - 15)
        rays = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        rays = rays[:, [2, 1, 0]] if self.mount == "axial" else rays
        x, bias_m = pipe.x[:, 0], self.rng.normal(0, 0.004, 16)[beam]
        heading = (x[:, None] > pipe.bends[:, 0]) @ pipe.bends[:, 1]
        path = -BEFORE_M + (np.cumsum(np.exp(1j * heading)) - np.exp(1j * heading)) * CELL_M
        body, believed = (gaussian_filter1d(heading, reach_m / CELL_M, mode="nearest") for reach_m in (0.12, 1.6))
        believed = believed if self.gyroscope else body
        centre_m = gaussian_filter1d(pipe.centre_m, 0.12 / CELL_M, axis=0, mode="nearest")
        wall_m, low_m = pipe.radius_m + pipe.relief_mm / 1000, -0.15 * pipe.radius_m
        corners, turns = pipe.bends.T.copy()
        for at_m in np.arange(0, pipe.length_m, self.step_m):
            i = round((at_m + BEFORE_M) / CELL_M)
            wobble = [0.06 * math.sin(1.3 * at_m), 0.015 * math.sin(3.1 * at_m), 0.015 * math.sin(2.3 * at_m)]
            place = path[i] + 1j * np.exp(1j * heading[i]) * (centre_m[i, 0] + 0.008 * math.sin(2.7 * at_m))
            origin = np.array([place.real, place.imag, centre_m[i, 1] + low_m])
            true, posed = (Rotation.from_euler("xyz", np.add(wobble, [0, 0, body[i] - b])) for b in (0, believed[i]))
            range_m, wet = _cast(
                origin, true.apply(rays), wall_m, pipe.centre_m, pipe.floor_m, corners, turns,
                pipe.radius_m, pipe.surface == "mirror",
            )  # fmt: skip
            range_m = self.rng.normal(range_m + bias_m, self.noise_m)
            kept = (range_m > self.nearest_m) & ~(wet & (pipe.surface == "black"))
            points = posed.apply(rays[kept]) * range_m[kept, None] + [0, 0, low_m]
            yield Sweep(at_m * 5, np.array([at_m, 0, low_m]), posed.as_matrix(), points.astype("f4"), beam[kept], None)


@njit(cache=True, fastmath=True)
def _gaps(x, y, z, wall_m, centre_m, floor_m, corners, turns):
    """How far a point lies inside the wall, and above the floor."""
    point = complex(x, y)
    for k in range(len(turns)):  # unfold the pipe at each mitre that the point is past
        half = complex(1, -math.tan(turns[k] / 2))
        if ((point - corners[k]) * half).real < 0:
            break
        point = corners[k] + (point - corners[k]) * half / half.conjugate()
    i = min(max(int((point.real + BEFORE_M) / CELL_M), 0), len(floor_m) - 1)
    y, z = point.imag - centre_m[i, 0], z - centre_m[i, 1]
    return wall_m[i, int(math.degrees(math.atan2(y, -z)) + 180) % 360] - math.sqrt(y * y + z * z), z - floor_m[i]


@njit(cache=True, fastmath=True)
def _cast(origin, rays, wall_m, centre_m, floor_m, corners, turns, radius_m, mirror):
    """March each ray to its first surface: the range (0 for none), and whether it met the floor."""
    ranges, wet = np.zeros(len(rays)), np.zeros(len(rays), np.bool_)
    for i in range(len(rays)):
        (x, y, z), (dx, dy, dz) = origin, rays[i]
        slant = math.sqrt(dy * dy + dz * dz) + 0.1
        step, gone, longest = 0.4 * radius_m, 0.0, 0.4 * radius_m
        while gone < 8 * radius_m:
            wall, floor = _gaps(x + dx * step, y + dy * step, z + dz * step, wall_m, centre_m, floor_m, corners, turns)
            if min(wall, floor) > 0:
                x, y, z, gone = x + dx * step, y + dy * step, z + dz * step, gone + step
                step = min(max(0.8 * min(wall, floor) / slant, 0.002), longest)
            elif step > 0.002:
                step = longest = step / 2
            elif floor < wall and mirror and not wet[i]:
                dz, wet[i], longest = -dz, True, 0.4 * radius_m
                step = 0.01
            else:
                ranges[i], wet[i] = gone + step / 2, wet[i] or floor < wall
                break
    return ranges, wet


def survey(sweeps, radius_m, folder: Path):
    """Run the branch: its findings, itself and its setting."""
    bore = Bore(radius_m, np.zeros(3), measured_radius_m=radius_m)
    setting = Setting(folder, Rig(), bore, Wall(folder), None)
    branch = Branch(setting)
    for sweep in sweeps:
        branch.add(sweep)
    return branch.nominate(), branch, setting


def rows(findings, status="confirmed"):
    """The kind and place, to a tenth of a metre, of the findings with this status."""
    return [(found.kind, round(found.centre_m, 1)) for found in findings if found.status == status]


def only(findings, kind):
    (found,) = (found for found in findings if found.kind == kind and found.status != "review")
    return found
