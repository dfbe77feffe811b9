"""Thresholds from ground without voids: the paper's rules on windows, and a rate of false alarms per km."""

from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats
from overbore.radar.detection import Threshold
from overbore.radar.options import PERCENTILES, SIGMA_RULE

TAIL_PER_KM = 50  # peaks that count as the tail
PRIOR_PEAKS = 36  # how many peaks the usual decay is worth: no clean ground shows all that a survey will meet
MOST_VOIDS = 0.3  # the share of a survey's peaks that may be voids
MIDDLE_DECAY = 1.3  # times that of the tail: the middle peaks lie further apart
BREAKAWAY_PER_KM = 2.0  # a peak that the tail would reach less often than this is no part of it


def paper_rules(scores: Floats) -> dict[str, float]:
    """Eq. 4 and the percentiles of Table VII, from the scores of normal windows."""
    rules = {SIGMA_RULE: float(scores.mean() + 2.5 * scores.std())}
    return rules | {name: float(np.percentile(scores, percent)) for name, percent in PERCENTILES.items()}


@dataclass(frozen=True)
class Tail:
    """How often ground without voids reaches a score: `per_km` times at `start`, and e times less for each `decay`."""

    start: float
    per_km: float
    decay: float

    def score_at(self, per_km: float) -> float:
        """The score that is reached so often."""
        return self.start + self.decay * float(np.log(self.per_km / per_km))

    def rate_at(self, score: float) -> float:
        """How often a km reaches this score."""
        return self.per_km * float(np.exp(min((self.start - score) / self.decay, 20)))


def fit_tail(peaks: Floats, length_m: float, per_km: float, *, clean: bool, usual_decay: float | None = None) -> Tail:
    """Fit an exponential to the highest of `peaks`, which are the best scores of separate places along `length_m`.

    The few peaks of a short survey give a rough decay, so it is drawn towards `usual_decay`. Unless the ground is
    `clean` the highest peaks may be voids, and are left out.
    """
    km, ranked = length_m / 1000, np.sort(peaks)[::-1]
    count = int(max(min(_tail_count(ranked, km), 40), 3 * per_km * km))
    voids = 0 if clean else _voids(ranked, km, usual_decay)
    top = ranked[voids : voids + count + 1]
    excess, weight = float((top - top[-1]).sum()), len(top) - 1
    if usual_decay:
        excess, weight = excess + PRIOR_PEAKS * usual_decay, weight + PRIOR_PEAKS
    return Tail(float(top[-1]), max(len(top) - 1, 1) / km, max(excess / max(weight, 1), 1e-9))


def _tail_count(ranked: Floats, km: float) -> int:
    """A long wavelength gives few places to the km, and their middle peaks must not pass for the tail."""
    return max(min(max(round(TAIL_PER_KM * km), 12), len(ranked) // 4), 2)


def _voids(ranked: Floats, km: float, decay: float | None) -> int:
    """How many of the highest peaks are no part of the tail: climb from the middle ones until they break away.

    The decay stays fixed, or each void that was let in would widen the tail for the next.
    """
    voids, count = int(MOST_VOIDS * len(ranked)), _tail_count(ranked, km)
    decay = MIDDLE_DECAY * decay if decay else float(ranked[voids] - ranked[2 * voids]) / np.log(2)
    while voids:
        below = ranked[voids : voids + count + 1]
        if ranked[voids - 1] >= Tail(float(below[-1]), len(below) / km, decay).score_at(BREAKAWAY_PER_KM):
            break
        voids -= 1
    return max(voids - round(BREAKAWAY_PER_KM * km), 0)  # so many of those that broke away were ground


def for_rate(tail: Tail, length_m: float, per_km: float, *, clean: bool) -> Threshold:
    """The threshold for a rate of false alarms, saying so if there was too little ground to have observed it."""
    ground = f"{length_m:.0f} m of {'clean line' if clean else 'the survey itself'}"
    source = f"{per_km:g} false alarms per km, from {ground}"
    note = f"The threshold is extrapolated from {ground}: observing such a rate takes {1000 / per_km:.0f} m."
    return Threshold(tail.score_at(per_km), source, (note,) if per_km * length_m < 1000 else ())
