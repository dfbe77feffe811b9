"""Thresholds from ground without voids: the paper's rules on windows, and a rate of false alarms per km."""

import numpy as np

from overbore.arrays import Floats
from overbore.radar.detection import Threshold
from overbore.radar.options import PERCENTILES, SIGMA_RULE


def paper_rules(scores: Floats) -> dict[str, float]:
    """Eq. 4 and the percentiles of Table VII, from the scores of normal windows."""
    rules = {SIGMA_RULE: float(scores.mean() + 2.5 * scores.std())}
    return rules | {name: float(np.percentile(scores, percent)) for name, percent in PERCENTILES.items()}


def for_rate(peaks: Floats, length_m: float, per_km: float, *, clean: bool) -> Threshold:
    top = np.sort(peaks)[::-1][:21]
    return Threshold(float(top[-1] + (top[:-1] - top[-1]).mean() * np.log(20 / (per_km * length_m / 1000))), "")
