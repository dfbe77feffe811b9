"""The tables of an evaluation, as rows of named figures."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from overbore.evaluation.intervals import exact_test, mean_sd, paired_bootstrap, wilson
from overbore.evaluation.metrics import Outcome
from overbore.evaluation.series import Scored

Row = Mapping[str, str | float]
Series = Mapping[str, Sequence[Scored]]  # each method's runs
COMPARED = ("f1", "recall", "far")  # what the pipe paper rests its comparisons on


@dataclass(frozen=True)
class Sheet:
    """One table. A figure that is undefined is NaN."""

    title: str
    rows: Sequence[Row]

    def __str__(self) -> str:
        columns = list(dict.fromkeys(name for row in self.rows for name in row))
        cells = {name: [_shown(row.get(name, math.nan)) for row in self.rows] for name in columns}
        padded = [
            [
                cell.ljust(width) if isinstance(self.rows[0].get(name), str) else cell.rjust(width)
                for cell in [name, *column]
            ]
            for name, column in cells.items()
            if any(column) and (width := max(map(len, [name, *column])))
        ]
        return "\n".join([self.title, *("  ".join(line).rstrip() for line in zip(*padded, strict=True))])


def _shown(value: str | float) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.1f}" if abs(value) >= 10 else f"{value:.4f}"
    return str(value)


def over_runs(runs: Sequence[Mapping[str, float]], names: Sequence[str]) -> dict[str, float]:
    """These figures of one run; of several, their means, each with its standard deviation."""
    if len(runs) == 1:
        return {name: runs[0][name] for name in names}
    spreads = {name: mean_sd([run[name] for run in runs]) for name in names}
    return {key: v for name, spread in spreads.items() for key, v in zip((name, f"{name}_sd"), spread, strict=True)}


def object_sheets(series: Series, label: str = "") -> dict[str, Sheet]:
    """Object-level counts for each run, and by kind."""
    totals: list[Row] = []
    kinds: list[Row] = []
    for method, runs in series.items():
        for number, tally in ((number, run.tally) for number, run in enumerate(runs, 1) if run.tally):
            low, high = wilson(len(tally.pairs), len(tally.wanted))
            head: dict[str, str | float] = {"method": method, "run": number}
            totals.append({**head, **tally.figures, "recall_low": low, "recall_high": high})
            kinds += [{**head, "kind": kind, **tally.of_kind(kind)} for kind in sorted({o.kind for o in tally.wanted})]
    return {"objects": Sheet(f"Objects{label}", totals), "kinds": Sheet(f"Objects by kind{label}", kinds)}


def count_sheet(series: Series, title: str) -> Sheet:
    """Each run's confusion matrix."""
    numbered = ((method, *each) for method, runs in series.items() for each in enumerate(runs, 1))
    return Sheet(title, [{"method": method, "run": n, **vars(run.outcome.counts)} for method, n, run in numbered])


def metric_sheet(outcomes: Mapping[str, Sequence[Outcome]], title: str) -> Sheet:
    """Every metric: with its Wilson interval for one run, and as mean and standard deviation for several."""
    rows: list[Row] = []
    for method, runs in outcomes.items():
        figures, counts = [run.figures for run in runs], runs[0].counts
        for name in (name for name in figures[0] if name not in vars(counts)):
            value, sd = mean_sd([run[name] for run in figures])
            low, high = wilson(*counts.proportions.get(name, (0, 0))) if len(runs) == 1 else (math.nan, math.nan)
            rows.append({"method": method, "metric": name, "value": value, "sd": sd, "low": low, "high": high})
    return Sheet(title, rows)


def comparison_sheet(series: Series, pairs: Sequence[tuple[str, str]], title: str) -> Sheet:
    """Paired tests between methods that decided on the same groups, run by run."""
    rows: list[Row] = []
    for first, second in pairs:
        for number, ours, theirs in zip(itertools.count(1), series[first], series[second], strict=False):
            a, b = ours.outcome, theirs.outcome
            row: dict[str, str | float] = {"first": first, "second": second, "run": number}
            for name, (low, high) in paired_bootstrap(a, b, COMPARED).items():
                gain = a.counts.metrics[name] - b.counts.metrics[name]
                row |= {f"{name}_gain": gain, f"{name}_low": low, f"{name}_high": high}
            rows.append(row | dict(zip(("only_first", "only_second", "p_exact"), exact_test(a, b), strict=True)))
    return Sheet(title, rows)
