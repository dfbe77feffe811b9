"""Pairs findings by position. It serves `--previous`, decisions that outlive a rerun, and `evaluate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools, Floats
from overbore.findings import Finding


@dataclass(frozen=True)
class Tolerance:
    """How far apart two reports of one object may lie."""

    along_m: float
    drift: float = 0.0  # further slack for each metre from the origin, since wheels slip
    excess_m: float = math.inf  # how much longer the finding may be than its reference
    angle_deg: float = 20.0
    depth_m: float = math.inf
    video_s: float = 2.0  # used only when there is no distance


IN_GROUND = Tolerance(along_m=1.0, excess_m=5.0)
IN_PIPE = Tolerance(along_m=0.15, drift=0.003, excess_m=1.0)


def degrees_apart(a: Floats | float, b: Floats | float) -> Floats:
    """The shorter way round between two angles."""
    return np.abs((np.asarray(a) - b + 180) % 360 - 180)


def distances(findings: Sequence[Finding], references: Sequence[Finding], tolerance: Tolerance) -> Floats:
    """Distance between centres for each (finding, reference), infinite where they cannot be one object.

    An angle or a depth that either side does not know rules nothing out.
    """
    start, end, angle, _, depth, second = _columns(findings)[:, :, None]
    ref_start, ref_end, ref_angle, ref_span, ref_depth, ref_second = _columns(references)[:, None, :]
    slack = tolerance.along_m + tolerance.drift * np.abs(ref_end)
    near = (start <= ref_end + slack) & (end >= ref_start - slack)
    near &= (end - start) - (ref_end - ref_start) <= tolerance.excess_m
    distance = np.where(near, np.abs(start + end - ref_start - ref_end) / 2, np.inf)
    seconds = np.abs(second - ref_second)
    distance = np.where(np.isnan(start + ref_start) & (seconds <= tolerance.video_s), seconds, distance)
    elsewhere = degrees_apart(angle, ref_angle) > np.nan_to_num(ref_span) / 2 + tolerance.angle_deg
    return np.where(elsewhere | (np.abs(depth - ref_depth) > tolerance.depth_m), np.inf, distance)


def match(
    findings: Sequence[Finding], references: Sequence[Finding], tolerance: Tolerance, possible: Bools | None = None
) -> dict[int, int]:
    """Give each finding of one source at most one reference, by index: the same kind first, then the nearest.

    `possible`, of shape (findings, references), rules further pairs out.
    """
    distance = distances(findings, references, tolerance)
    if possible is not None:
        distance[~possible] = np.inf
    options = [
        (findings[i].kind != references[j].kind, distance[i, j], i, j)
        for i, j in np.argwhere(np.isfinite(distance)).tolist()
    ]
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for _, _, i, j in sorted(options):
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs


def _columns(findings: Sequence[Finding]) -> Floats:
    rows = [(f.start_m, f.end_m, f.angle_deg, f.span_deg, f.depth_m, f.video_s) for f in findings]
    return np.array(rows, dtype=float).reshape(-1, 6).T
