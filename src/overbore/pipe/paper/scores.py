"""From raw features to each sensor's anomaly score and reliability, with the weights of Table 1."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats
from overbore.findings import SENSORS, Sensor
from overbore.pipe.paper.places import Places
from overbore.pipe.paper.rules import FIXED_RELIABILITY, weighted_mean

EPSILON = 1e-9
ANOMALY: dict[Sensor, dict[str, float]] = {
    "camera": {"detection": 1.0},  # eq. 8
    "lidar": {"radial": 0.25, "curvature": 0.20, "continuity": 0.25, "misalignment": 0.30},  # eq. 18
    "ultrasound": {"thinning": 0.50, "amplitude": 0.30, "spectrum": 0.20},  # eq. 26
}
QUALITY: dict[Sensor, dict[str, float]] = {
    "camera": {"illumination": 0.30, "contrast": 0.25, "reflection": 0.25, "occlusion": 0.20},  # eq. 7a
    "lidar": {"density_m2": 0.30, "completeness": 0.45, "invalid": 0.25},  # eq. 19a
    "ultrasound": {"snr_db": 0.40, "coupling": 0.35, "instability": 0.25},  # eq. 27a
}
FAULTS = frozenset({"reflection", "occlusion", "invalid", "instability"})  # these enter through their complements
Ranges = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Evidence:
    """S and rho as (places, 3) in the order of `SENSORS`, NaN where a sensor is unavailable."""

    scores: Floats
    reliabilities: Floats


def terms(places: Places, names: Mapping[str, float], ranges: Ranges) -> Floats:
    """Features as they enter a weighted sum, (places, names). Eq. 47 applies to those that have a range."""
    low, high = np.array([ranges.get(name, (0.0, 1.0 - EPSILON)) for name in names]).T
    scaled = np.clip((places.stacked(list(names)) - low) / (high - low + EPSILON), 0, 1)
    return np.where([name in FAULTS for name in names], 1 - scaled, scaled)


def weigh(places: Places, ranges: Ranges) -> Evidence:
    """Eq. 7a, 8, 18, 19a, 26 and 27a.

    A gauge's readings give a thickness and nothing else. The weights are then renormalised over the features that
    there are, and the reliability is the constant of eq. 34d.
    """

    def summed(weights: Mapping[Sensor, dict[str, float]]) -> Floats:
        sums = [weighted_mean(terms(places, weights[s], ranges), np.array([*weights[s].values()])) for s in SENSORS]
        return np.column_stack(sums)

    scores = summed(ANOMALY)
    reliabilities = np.nan_to_num(summed(QUALITY), nan=FIXED_RELIABILITY)
    return Evidence(scores, np.where(np.isnan(scores), np.nan, reliabilities))
