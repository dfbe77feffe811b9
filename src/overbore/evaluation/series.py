"""Sorts labelled results by method, and into runs: results on other ground are pooled, repeats are further seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from overbore.evaluation.cases import Case, Labelled
from overbore.evaluation.groups import Groups, groups_of
from overbore.evaluation.metrics import Outcome
from overbore.evaluation.objects import Tally, tally
from overbore.evaluation.truth import TrueObject


@dataclass(frozen=True)
class Scored:
    """One run of one method over all its sources."""

    outcome: Outcome
    tally: Tally | None = None  # None for labelled images, which have no objects


@dataclass
class Run:
    """The cases of one method and seed, in an order that does not depend on how they were given."""

    cases: list[Case] = field(default_factory=list)
    unscanned: list[TrueObject] = field(default_factory=list)

    @cached_property
    def groups(self) -> list[Groups]:
        """Of each case."""
        return [groups_of(case) for case in self.cases]

    def pooled(self, decide: Callable[[Case, Groups], Outcome]) -> Outcome:
        """The outcome of a way of deciding, over all cases."""
        return Outcome.pooled([decide(case, groups) for case, groups in zip(self.cases, self.groups, strict=True)])

    def total(self, tallies: Sequence[Tally]) -> Tally:
        """The cases' tallies together with the objects that were never scanned."""
        return sum(tallies, Tally(wanted=tuple(self.unscanned)))

    def as_stored(self) -> Scored:
        """What the method decided when it ran."""
        outcome = self.pooled(
            lambda c, groups: groups.outcome(c.scores.numbers("score"), c.scores.numbers("flagged") > 0)
        )
        if any(case.labels is not None for case in self.cases):
            return Scored(outcome)
        return Scored(outcome, self.total([tally(c.source.findings, c.objects, c.source) for c in self.cases]))


def sort_into_runs(folders: Sequence[Labelled]) -> dict[str, list[Run]]:
    """The runs of each method. Each split of a set of labelled images is a series of its own."""
    series: dict[str, list[Run]] = {}
    for folder in folders:
        names = [case.source.method + (f" ({case.split})" if case.split else "") for case in folder.cases]
        for name in dict.fromkeys(names):
            cases = [case for case, its in zip(folder.cases, names, strict=True) if its == name]
            keys, runs = {case.key for case in cases}, series.setdefault(name, [])
            run = next((run for run in runs if keys.isdisjoint(case.key for case in run.cases)), None)
            if run is None:
                runs.append(run := Run())
            run.cases = sorted(run.cases + cases, key=lambda case: case.key)
            run.unscanned += folder.unscanned
    return series
