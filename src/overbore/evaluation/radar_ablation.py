"""Tables III to VII of the radar paper, from the stored scores and the thresholds of the clean lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from overbore.evaluation.cases import Case
from overbore.evaluation.groups import Groups
from overbore.evaluation.intervals import mean_sd
from overbore.evaluation.metrics import Outcome
from overbore.evaluation.series import Run
from overbore.evaluation.sheets import Row, Sheet, metric_sheet, over_runs
from overbore.radar.options import PERCENTILES, SIGMA_RULE
from overbore.radar.reconstruction import ADOPTED
from overbore.voting import vote


@dataclass(frozen=True)
class Variant:
    """A stored score, a threshold rule, and N-of-M voting."""

    column: str
    rule: str = SIGMA_RULE
    votes: tuple[int, int] | None = None

    def threshold(self, case: Case) -> float:
        """What `radar fit` found on held-out clean lines."""
        return cast(dict[str, dict[str, float]], case.source.settings["thresholds"])[self.column][self.rule]

    def decide(self, case: Case, groups: Groups) -> Outcome:
        """Voting needs windows in the order of a line, which a folder of loose images does not give."""
        score = case.scores.numbers(self.column)
        flagged = score > self.threshold(case)
        if self.votes and (any(case.scores.text("line")) or len(set(case.scores.text("file"))) < 2):
            flagged = vote(flagged, *self.votes)
        return groups.outcome(score, flagged)


TABLES = {
    "table3": (
        "Table III: the top-k fraction of the whole window",
        {f"{k}%": Variant(f"top{k}") for k in (1, 2, 5, 10)},
        ("auc", "precision", "recall", "f1", "fn", "fp"),
    ),
    "table4": (
        "Table IV: the top-k fraction of the depth band",
        {f"{k}%": Variant(f"depth{k}") for k in (1, 5)},
        ("auc", "precision", "recall", "f1", "mcc", "fn", "fp"),
    ),
    "table5": (
        "Table V: scoring and voting",
        {
            "global": Variant("global"),
            "top 5%": Variant("top5"),
            "top 5%, 3 of 7": Variant("top5", votes=(3, 7)),
            "band 5%": Variant(ADOPTED),
            "band 5%, 2 of 3": Variant(ADOPTED, votes=(2, 3)),
        },
        ("auc", "average_precision", "f1", "precision", "recall", "mcc", "fn", "fp"),
    ),
    "table7": (
        "Table VII: the threshold",
        {rule: Variant(ADOPTED, rule) for rule in (SIGMA_RULE, *PERCENTILES)},
        ("fp", "fn", "f1", "accuracy"),
    ),
    "voting": (
        "Section V-F: voting on weaker and stronger scores",
        {
            f"{column}, {n} of {m}": Variant(column, votes=(n, m))
            for column in ("top5", "top1", ADOPTED)
            for n, m in ((2, 3), (2, 5), (3, 5), (3, 7), (3, 9))
        },
        ("f1", "precision", "recall", "fn", "fp"),
    ),
}


def ablate(series: Mapping[str, Sequence[Run]]) -> dict[str, Sheet]:
    """The tables for results of the paper's method."""
    sheets = {}
    for key, (title, variants, names) in TABLES.items():
        rows: list[Row] = []
        for method, runs in series.items():
            for label, variant in variants.items():
                threshold = mean_sd([variant.threshold(case) for run in runs for case in run.cases])[0]
                figures = over_runs([run.pooled(variant.decide).figures for run in runs], names)
                rows.append({"method": method, "variant": label, "threshold": threshold, **figures})
        sheets[key] = Sheet(title, rows)
    adopted = {method: [run.pooled(Variant(ADOPTED).decide) for run in runs] for method, runs in series.items()}
    sheets["table6"] = metric_sheet(adopted, "Table VI: the adopted score")
    return dict(sorted(sheets.items()))
