"""Findings on the map: coordinates from GPS, and crossings on neighbouring lines joined into tunnels."""

import numpy as np

from overbore.arrays import Floats
from overbore.findings import Finding
from overbore.radar.formats import gps
from overbore.radar.positions import Route
from overbore.results.evidence import Structure
from overbore.results.folder import Result

REACH_M = 12.0  # between crossings of one tunnel; over a wider gap, joining them would be a guess
DEPTH_M, DEPTH_SHARE = 0.2, 0.1  # how much its roof may rise or fall from one crossing to the next
BEND_DEG = 30.0


def placed(finding: Finding, route: Route | None) -> Finding:
    """The finding with its coordinates, where there is a fix nearby."""
    if not route or finding.centre_m is None:
        return finding
    latitude, longitude = (float(value[0]) for value in route.locate(np.array([finding.centre_m])))
    if np.isnan(latitude):
        return finding
    error_m = float(np.hypot(route.error_m, finding.position_error_m or 0))
    return finding.model_copy(update={"latitude": latitude, "longitude": longitude, "position_error_m": error_m})


def join(result: Result) -> list[Structure]:
    """Chain alarms of like depth on different lines, nearest first, while the chain runs on fairly straight."""
    alarms = [f for f in result.findings if f.status == "alarm" and f.latitude is not None]
    if len(alarms) < 2:
        return []
    latitude, longitude, depth_m, error_m = np.array(
        [(f.latitude, f.longitude, f.depth_m, f.position_error_m) for f in alarms], dtype=float
    ).T
    points = gps.local_m(latitude, longitude)
    chains = {index: [index] for index in range(len(alarms))}
    for a, b in _neighbours(points):
        first, second = chains[a], chains[b]
        apart = abs(depth_m[a] - depth_m[b]) > DEPTH_M + DEPTH_SHARE * depth_m[a]
        if apart or a not in (first[0], first[-1]) or b not in (second[0], second[-1]):
            continue
        if {alarms[i].source for i in first} & {alarms[i].source for i in second}:
            continue
        chain = (first if first[-1] == a else first[::-1]) + (second if second[0] == b else second[::-1])
        if _runs_on(points[chain[max(0, len(first) - 2) : len(first) + 2]]):
            chains |= dict.fromkeys(chain, chain)

    structures: list[Structure] = []
    for chain in (chain for index, chain in chains.items() if index == min(chain)):
        # Crossings that lie closer together than their positions are known give no heading.
        if len(chain) > 1 and np.linalg.norm(points[chain[0]] - points[chain[-1]]) > 3 * error_m[chain].max():
            east, north = np.linalg.svd(points[chain] - points[chain].mean(axis=0))[2][0]
            structure = Structure(
                id=f"T{len(structures) + 1}",
                crossings=tuple((alarms[i].source, alarms[i].centre_m or 0.0) for i in chain),
                path=tuple(zip(latitude[chain].tolist(), longitude[chain].tolist(), strict=True)),
                heading_deg=round(float(np.degrees(np.arctan2(east, north))) % 180, 1),
                depth_m=None if np.isnan(depth_m[chain]).any() else float(np.median(depth_m[chain])),
            )
            structures.append(structure)
    return structures


def _neighbours(points: Floats) -> list[tuple[int, int]]:
    """Pairs within reach, nearest first."""
    pairs = []
    for a, point in enumerate(points):
        distance_m = np.hypot(*(points[:a] - point).T)
        pairs += [(distance_m[b], a, b) for b in np.flatnonzero(distance_m < REACH_M).tolist()]
    return [(a, b) for _, a, b in sorted(pairs)]


def _runs_on(points: Floats) -> bool:
    steps = np.diff(points @ np.array([1, 1j]))
    return bool((np.abs(np.angle(steps[1:] * steps[:-1].conj(), deg=True)) <= BEND_DEG).all())
