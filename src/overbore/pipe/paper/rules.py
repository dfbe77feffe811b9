"""From three sensors' scores to a decision: the paper's rule (eq. 37-46a) and its baselines (eq. 28-34d).

Scores and reliabilities are (places, 3) in the order of `SENSORS`, with NaN where a sensor is unavailable (eq. 28).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools, Floats
from overbore.findings import SENSORS, Record, Sensor
from overbore.pipe.dempster import Belief, combine

MODALITY_PRIORS = np.array([0.40, 0.35, 0.25])  # omega, eq. 34d
FIXED_RELIABILITY = 0.80  # eq. 34d
SCORE_COLUMNS = ("S_v", "S_l", "S_u")
RELIABILITY_COLUMNS = ("rho_v", "rho_l", "rho_u")


class Thresholds(Record):
    """An operating point. The baselines have no gate on uncertainty or conflict."""

    confidence: float
    uncertainty: float | None = None
    conflict: float | None = None

    def passed(self, belief: Belief) -> Bools:
        """Eq. 46a. Values are rounded first, so that one that is exactly on a threshold is treated as such."""
        passed = belief.confidence.round(12) >= self.confidence
        for value, limit in ((belief.uncertainty, self.uncertainty), (belief.conflict, self.conflict)):
            if limit is not None:
                passed &= value.round(12) < limit
        return passed


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """The mean along the last axis, with the weights renormalised over the values that are not NaN (eq. 29-30)."""
    total = np.isfinite(values) @ weights
    return np.nan_to_num(values) @ weights / np.where(total > 0, total, np.nan)


def _weighted(scores: Floats, reliabilities: Floats) -> Belief:
    """Eq. 29-30, which for one sensor is eq. 34b. There are no masses, so only the confidence is known."""
    unknown = np.full(len(scores), np.nan)
    return Belief(weighted_mean(scores, MODALITY_PRIORS), unknown, unknown, unknown)


def _fixed_discount(scores: Floats, reliabilities: Floats) -> Belief:
    """Eq. 32-34a."""
    return combine(scores, np.full(scores.shape, FIXED_RELIABILITY))


@dataclass(frozen=True)
class Rule:
    """One row of the paper's Table 7."""

    sensors: tuple[Sensor, ...]
    fusion: Callable[[Floats, Floats], Belief]
    thresholds: Thresholds  # Table 1's

    @property
    def listens(self) -> Bools:
        """Which of the three sensors it uses."""
        return np.isin(SENSORS, self.sensors)

    def believe(self, scores: Floats, reliabilities: Floats) -> Belief:
        """Fuse the evidence of its own sensors."""
        return self.fusion(np.where(self.listens, scores, np.nan), reliabilities)


PROPOSED = "paper"
RULES = {
    "vision-only": Rule(("camera",), _weighted, Thresholds(confidence=0.50)),
    "lidar-only": Rule(("lidar",), _weighted, Thresholds(confidence=0.52)),
    "ultrasound-only": Rule(("ultrasound",), _weighted, Thresholds(confidence=0.50)),
    "vision-lidar": Rule(("camera", "lidar"), _weighted, Thresholds(confidence=0.52)),
    "vision-ultrasound": Rule(("camera", "ultrasound"), _weighted, Thresholds(confidence=0.51)),
    "weighted": Rule(SENSORS, _weighted, Thresholds(confidence=0.52)),
    "fixed-ds": Rule(SENSORS, _fixed_discount, Thresholds(confidence=0.55)),
    PROPOSED: Rule(SENSORS, combine, Thresholds(confidence=0.55, uncertainty=0.45, conflict=0.70)),
}
