"""Section 2.8: ranges from the training groups, thresholds from the validation groups, and the rest left for a test."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools, Ints
from overbore.evaluation.groups import Groups
from overbore.evaluation.metrics import Counts
from overbore.findings import SENSORS, Sensor
from overbore.pipe.dempster import Belief
from overbore.pipe.paper.candidates import judge, nominate
from overbore.pipe.paper.parameters import Parameters
from overbore.pipe.paper.places import Places
from overbore.pipe.paper.rules import RULES, Thresholds
from overbore.pipe.paper.scores import weigh

TRAINING, VALIDATION, TEST = range(3)
DEAL = np.array([0, 1, 0, 0, 2, 0, 0, 0, 1, 0, 0, 2, 0, 0, 1, 0, 0, 0, 2, 0])  # 70, 15 and 15 in a hundred, evenly


def _grid(first: int, last: int, step: int = 5) -> list[float]:
    return [hundredths / 100 for hundredths in range(first, last + 1, step)]


SCREENINGS = _grid(5, 80)  # eq. 48
CONFIDENCES, UNCERTAINTIES, CONFLICTS = _grid(40, 80), _grid(20, 70), _grid(40, 90)  # eq. 49
BASELINE_CONFIDENCES = _grid(5, 95, 1)  # the paper gives no grid for these, and prints them in hundredths


@dataclass(frozen=True)
class Sample:
    """One labelled run, and the subset that each of its groups was dealt to."""

    places: Places
    groups: Groups
    subset: Ints


def split(labelled: Sequence[tuple[Places, Groups]], seed: int) -> list[Sample]:
    """Deal whole groups 70:15:15, kind by kind, so that no defect is in two subsets."""
    positive = np.concatenate([groups.positive for _, groups in labelled])
    kind = np.concatenate([groups.kind for _, groups in labelled])
    order = np.lexsort([np.random.default_rng(seed).random(len(kind)), kind])
    subset = np.zeros(len(kind), int)
    for members in (order[positive[order]], order[~positive[order]]):
        subset[members] = np.resize(DEAL, len(members))
    subsets = np.split(subset, np.cumsum([len(groups.positive) for _, groups in labelled])[:-1])
    return [Sample(places, groups, its) for (places, groups), its in zip(labelled, subsets, strict=True)]


def select(samples: Sequence[Sample]) -> Parameters:
    """Eq. 47, 48 and 49 in turn. What the samples say nothing about keeps its built-in value."""
    parameters = Parameters()
    parameters = parameters.model_copy(update={"ranges": _ranges(samples, parameters)})
    parameters = parameters.model_copy(update={"screening": {s: _screening(samples, s, parameters) for s in SENSORS}})
    return parameters.model_copy(update={"thresholds": {m: _thresholds(samples, m, parameters) for m in RULES}})


def count(samples: Sequence[Sample], subset: int, rows: Sequence[Bools], among: Sequence[Bools] = ()) -> Counts:
    """A subset's groups, each flagged if it has one of `rows`; with `among`, only those that have one of these."""
    inside = np.concatenate([sample.subset == subset for sample in samples])
    if among:
        inside &= np.concatenate([sample.groups.any(its) for sample, its in zip(samples, among, strict=True)])
    flagged = np.concatenate([sample.groups.any(its) for sample, its in zip(samples, rows, strict=True)])
    return Counts.of(np.concatenate([sample.groups.positive for sample in samples])[inside], flagged[inside])


def _ranges(samples: Sequence[Sample], built_in: Parameters) -> dict[str, tuple[float, float]]:
    ranges = dict(built_in.ranges)
    training = [np.append(sample.subset == TRAINING, False)[sample.groups.member] for sample in samples]
    for name in ranges:
        values = np.concatenate([s.places.features[name][rows] for s, rows in zip(samples, training, strict=True)])
        values = values[np.isfinite(values)]
        if len(values) and values.max() > values.min():
            ranges[name] = float(f"{values.min():.4g}"), float(f"{values.max():.4g}")
    return ranges


def _screening(samples: Sequence[Sample], sensor: Sensor, parameters: Parameters) -> float:
    """Eq. 48, over the groups that the sensor covered. Ties go to the higher recall, then the lower threshold."""
    evidence = [weigh(sample.places, parameters.ranges) for sample in samples]
    covered = [np.isfinite(its.scores[:, SENSORS.index(sensor)]) for its in evidence]

    def counts(eta: float) -> Counts:
        alone = dict.fromkeys(SENSORS, np.inf) | {sensor: eta}
        rows = [nominate(sample.places, its, alone) for sample, its in zip(samples, evidence, strict=True)]
        return count(samples, VALIDATION, rows, covered)

    best = _best(len(SCREENINGS), lambda i: counts(SCREENINGS[i]), ("f2", "recall"))
    return parameters.screening[sensor] if best is None else SCREENINGS[best]


def _thresholds(samples: Sequence[Sample], method: str, parameters: Parameters) -> Thresholds:
    """Eq. 49. Ties go by Youden's index and recall, then to the lower confidence and the looser gates."""
    built_in = parameters.thresholds[method]
    grid = [Thresholds(confidence=confidence) for confidence in BASELINE_CONFIDENCES]
    if built_in.conflict is not None:
        triples = itertools.product(CONFIDENCES, UNCERTAINTIES[::-1], CONFLICTS[::-1])
        grid = [Thresholds(confidence=c, uncertainty=u, conflict=k) for c, u, k in triples]
    narrowed, beliefs = [], []
    for sample in samples:
        verdicts = judge(sample.places, method, parameters)
        rows, groups = verdicts.candidate, sample.groups
        narrowed.append(Sample(sample.places, Groups(groups.member[rows], groups.positive, groups.kind), sample.subset))
        beliefs.append(Belief(*(values[rows] for values in vars(verdicts.belief).values())))
    best = _best(
        len(grid), lambda i: count(narrowed, VALIDATION, [*map(grid[i].passed, beliefs)]), ("f1", "youden", "recall")
    )
    return built_in if best is None else grid[best]


def _best(options: int, counts: Callable[[int], Counts], ranking: Sequence[str]) -> int | None:
    """The first option that ranks highest; None if none finds a single defect."""
    metrics = [counts(option).metrics for option in range(options)]
    ranks = [tuple(np.nan_to_num([each[name] for name in ranking]).round(12)) for each in metrics]
    return ranks.index(max(ranks)) if max(ranks)[0] > 0 else None
