"""How sure a figure is: Wilson intervals, the spread over seeds, and paired comparisons of two methods."""

import math
import statistics
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr

from overbore.evaluation.metrics import Counts, Outcome

Z_95 = statistics.NormalDist().inv_cdf(0.975)
RESAMPLES = 2000


def wilson(k: int, n: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    if not n:
        return math.nan, math.nan
    centre, half = k + Z_95**2 / 2, Z_95 * math.sqrt(k * (n - k) / n + Z_95**2 / 4)
    return max(0.0, (centre - half) / (n + Z_95**2)), min(1.0, (centre + half) / (n + Z_95**2))


def mean_sd(values: Sequence[float]) -> tuple[float, float]:
    """The mean and the sample standard deviation (n - 1) of one figure over runs."""
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else math.nan


def exact_test(first: Outcome, second: Outcome) -> tuple[int, int, float]:
    """McNemar's exact test on the same groups: how many only each method gets right, and the two-sided p."""
    right, other_right = first.flagged == first.positive, second.flagged == second.positive
    only_first, only_second = int((right & ~other_right).sum()), int((other_right & ~right).sum())
    tail = float(bdtr(min(only_first, only_second), only_first + only_second, 0.5))
    return only_first, only_second, min(1.0, 2 * tail)


def paired_bootstrap(first: Outcome, second: Outcome, names: Sequence[str]) -> dict[str, tuple[float, float]]:
    """The 95% interval of each metric's difference, first less second.

    Groups are resampled with both their decisions, and the numbers of defects and of non-defects stay as they are.
    """
    rng = np.random.default_rng(0)
    draws = []
    for members in (first.positive, ~first.positive):
        cells = np.bincount(2 * first.flagged[members] + second.flagged[members], minlength=4)
        draws.append(rng.multinomial(cells.sum(), cells / max(cells.sum(), 1), RESAMPLES).reshape(-1, 2, 2))

    def metrics(other_axis: int) -> np.ndarray:
        defects, plain = (draw.sum(axis=other_axis).tolist() for draw in draws)
        resampled = (Counts(tp, fp, tn, fn).metrics for (fn, tp), (tn, fp) in zip(defects, plain, strict=True))
        return np.array([[figures[name] for name in names] for figures in resampled])

    low, high = np.percentile(metrics(2) - metrics(1), [2.5, 97.5], axis=0).tolist()
    return dict(zip(names, zip(low, high, strict=True), strict=True))
