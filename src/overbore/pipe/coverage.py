"""Stores the finished wall, and says how much of it each sensor really inspected."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from overbore.arrays import Floats
from overbore.findings import Sensor
from overbore.pipe.wall import STRETCH_M, Layer, Wall
from overbore.results.evidence import Gap, PipeTrack, WallTile
from overbore.results.subfolder import Subfolder

STEP_M = 0.1
TRACK_STEP_M = 0.02
SHORTEST_GAP_M = 0.2
# Less of the ring than this is a gap. The probe's path is about 1% of it at best, so any of that will do.
LEAST_SHARE: dict[Sensor, float] = {"camera": 0.3, "lidar": 0.3, "ultrasound": 1e-9}
# So is this much less than the sensor sees elsewhere in the run, which the overall share would hide.
OF_USUAL: dict[Sensor, float] = {"camera": 0.6, "lidar": 0.6, "ultrasound": 0}


@dataclass(frozen=True)
class Coverage:
    """What was and was not inspected of the stretch that was driven."""

    shares: dict[Sensor, float]
    gaps: tuple[Gap, ...]


def measure_coverage(wall: Wall, sensors: Sequence[Sensor], start_m: float, end_m: float) -> Coverage:
    """Each sensor's share of the wall, and the stretches where it saw too little for its silence to mean anything."""
    edges_m = np.linspace(start_m, max(end_m, start_m + STEP_M), max(1, round((end_m - start_m) / STEP_M)) + 1)
    shares, gaps = {}, []
    for sensor in sensors:
        seen = _ring_shares(wall.seen.get(sensor), edges_m)
        shares[sensor] = float(seen.mean())
        least = max(LEAST_SHARE[sensor], OF_USUAL[sensor] * float(np.median(seen)))
        changes = np.flatnonzero(np.diff(seen < least, prepend=False, append=False))
        for first_m, last_m in edges_m[changes].reshape(-1, 2).round(3).tolist():
            if last_m - first_m >= min(SHORTEST_GAP_M, end_m - start_m) - 0.01:
                reason = _excuse(wall.excuses, sensor, first_m, last_m)
                gaps.append(Gap(reason=reason, start_m=first_m, end_m=last_m, sensor=sensor))
    return Coverage(shares, tuple(gaps))


def store_wall(wall: Wall, evidence: Subfolder, start_m: float, end_m: float) -> None:
    """Write the wall's layers a stretch at a time, and its tracks."""
    for index, stretch in enumerate(range(math.floor(start_m / STRETCH_M + 0.01), math.ceil(end_m / STRETCH_M))):
        first_m = stretch * STRETCH_M
        residual = _cells(wall.residual_mm, first_m)
        tile = WallTile(
            first_m,
            first_m + STRETCH_M,
            picture=_cells(wall.picture, first_m),
            residual_mm=None if residual is None else residual.astype(np.float16),
            **{f"seen_{sensor}": _cells(layer, first_m) for sensor, layer in wall.seen.items()},
        )
        evidence.write_wall(index, tile)
    position_m = np.arange(start_m, end_m + TRACK_STEP_M, TRACK_STEP_M)
    tracks = {name: _resampled(*track, position_m) for name, track in wall.tracks.items() if len(track[0])}
    evidence.write_arrays("track", PipeTrack(position_m, **tracks))


def _cells(layer: Layer | None, first_m: float) -> NDArray[Any] | None:
    return layer.read(int(layer.column(first_m)), int(layer.column(first_m + STRETCH_M))) if layer else None


def _ring_shares(seen: Layer | None, edges_m: Floats) -> Floats:
    if seen is None:
        return np.zeros(len(edges_m) - 1)
    edges = seen.column(edges_m).tolist()
    return np.array([seen.read(first, max(stop, first + 1)).mean() for first, stop in pairwise(edges)])


def _excuse(excuses: Sequence[Gap], sensor: Sensor, start_m: float, end_m: float) -> str:
    """The reason that accounts for most of a gap."""
    lengths: dict[str, float] = {}
    for gap in excuses:
        if gap.sensor == sensor:
            first_m = start_m if gap.start_m is None else max(start_m, gap.start_m)
            last_m = end_m if gap.end_m is None else min(end_m, gap.end_m)
            if last_m >= first_m:
                lengths[gap.reason] = lengths.get(gap.reason, 0) + last_m - first_m
    return max(lengths, key=lambda reason: lengths[reason], default="usable data reached little or none of this wall")


def _resampled(chainage_m: Floats, values: Floats, position_m: Floats) -> Floats:
    """The nearest value, and NaN where a track has none near: a hole in a track is never bridged."""
    nearest = np.rint(np.interp(position_m, chainage_m, np.arange(len(chainage_m)))).astype(int)
    reach_m = max(TRACK_STEP_M, float(np.median(np.diff(chainage_m))) if len(chainage_m) > 1 else 0)
    return np.where(np.abs(chainage_m[nearest] - position_m) <= reach_m, values[nearest], np.nan).astype(np.float32)
