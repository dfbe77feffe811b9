"""Every figure that either paper reports, from counts or from ranked scores. What is undefined is NaN."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools, Floats


def ratio(part: float, whole: float) -> float:
    """`part / whole`, and NaN of nothing."""
    return part / whole if whole else math.nan


@dataclass(frozen=True)
class Counts:
    """A confusion matrix."""

    tp: int
    fp: int
    tn: int
    fn: int

    @classmethod
    def of(cls, positive: Bools, flagged: Bools) -> "Counts":
        """Count decisions against the truth."""
        tn, fp, fn, tp = np.bincount(2 * positive.astype(int) + flagged, minlength=4).tolist()
        return cls(tp, fp, tn, fn)

    @property
    def proportions(self) -> dict[str, tuple[int, int]]:
        """The metrics that are k out of n, and so have a Wilson interval (pipe paper, eq. 50-55)."""
        tp, fp, tn, fn = self.tp, self.fp, self.tn, self.fn
        return {
            "accuracy": (tp + tn, tp + fp + tn + fn),
            "precision": (tp, tp + fp),
            "recall": (tp, tp + fn),
            "specificity": (tn, tn + fp),
            "far": (fp, fp + tn),  # the radar paper's FPR
            "miss_rate": (fn, tp + fn),  # and its FNR
        }

    @property
    def metrics(self) -> dict[str, float]:
        """The proportions, and all that is derived from them."""
        tp, fp, tn, fn = self.tp, self.fp, self.tn, self.fn
        shares = {name: ratio(*counts) for name, counts in self.proportions.items()}
        determinant = tp * tn - fp * fn
        return shares | {
            "f1": ratio(2 * tp, 2 * tp + fp + fn),
            "f2": ratio(5 * tp, 5 * tp + fp + 4 * fn),
            "balanced_accuracy": (shares["recall"] + shares["specificity"]) / 2,
            "youden": shares["recall"] - shares["far"],
            "mcc": ratio(determinant, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
            "kappa": ratio(2 * determinant, (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
        }


@dataclass(frozen=True)
class Curves:
    """ROC and precision-recall points, from the strictest threshold to the loosest."""

    far: Floats
    recall: Floats
    precision: Floats

    @property
    def auc(self) -> float:
        """The area under the ROC curve, in which a tie counts half."""
        return float(np.trapezoid(self.recall, self.far))

    @property
    def average_precision(self) -> float:
        """The precision at each threshold, weighted by the recall that it adds."""
        return float(np.diff(self.recall) @ self.precision[1:])


@dataclass(frozen=True)
class Outcome:
    """What a method made of each window or group."""

    positive: Bools
    kind: np.ndarray  # of the true object in each
    score: Floats
    flagged: Bools

    @classmethod
    def pooled(cls, outcomes: Sequence["Outcome"]) -> "Outcome":
        """Several sources as one."""
        return cls(*map(np.concatenate, zip(*(vars(outcome).values() for outcome in outcomes), strict=True)))

    @property
    def counts(self) -> Counts:
        """Its confusion matrix."""
        return Counts.of(self.positive, self.flagged)

    @property
    def curves(self) -> Curves | None:
        """None unless both classes are present."""
        if self.positive.all() or not self.positive.any():
            return None
        rank = np.unique(-self.score, return_inverse=True)[1]
        tp, fp = (np.r_[0, np.bincount(rank, which).cumsum()] for which in (self.positive, ~self.positive))
        return Curves(fp / fp[-1], tp / tp[-1], np.r_[tp[1] / (tp + fp)[1], tp[1:] / (tp + fp)[1:]])

    @property
    def figures(self) -> dict[str, float]:
        """Its counts and all its metrics."""
        curves, counts = self.curves, self.counts
        auc, average_precision = (curves.auc, curves.average_precision) if curves else (math.nan, math.nan)
        return vars(counts) | {"auc": auc, "average_precision": average_precision} | counts.metrics
