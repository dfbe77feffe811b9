"""Tables 7 and 8 and Figure 10 of the pipe paper: all eight methods, run again on the stored places."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from pydantic import JsonValue

from overbore import progress
from overbore.evaluation.metrics import Outcome
from overbore.evaluation.objects import Tally, tally
from overbore.evaluation.series import Run, Scored
from overbore.evaluation.sheets import Row, Series, Sheet, comparison_sheet, count_sheet, object_sheets, over_runs
from overbore.pipe.paper.candidates import judge
from overbore.pipe.paper.naming import name_findings
from overbore.pipe.paper.parameters import parameters_of
from overbore.pipe.paper.places import Places
from overbore.pipe.paper.rules import PROPOSED, RULES
from overbore.pipe.paper.selection import CONFIDENCES

Part = Mapping[str, JsonValue]


def ablate(runs: Sequence[Run], calibration: Part | None) -> tuple[dict[str, Sheet], Series]:
    """The tables, and each method's runs. Without `calibration`, each source keeps the one that it ran with."""
    rescored, swept = zip(*(_rescore(run, calibration) for run in runs), strict=True)
    series = {method: [run[method] for run in rescored] for method in RULES}
    metrics = ("accuracy", "precision", "recall", "f1", "far", "auc", "average_precision")
    table7: list[Row] = [
        {"method": method, **over_runs([run.outcome.figures for run in scored], metrics)}
        for method, scored in series.items()
    ]
    figure10 = [
        {"tau_c": tau, **over_runs([run[tau].figures for run in swept], ("precision", "recall", "f1", "far"))}
        for tau in CONFIDENCES
    ]
    rivals = [(PROPOSED, method) for method in RULES if method != PROPOSED]
    sheets = {
        "table7_counts": count_sheet(series, "Table 7: confusion counts"),
        "table7": Sheet("Table 7: the eight methods", table7),
        "table8": Sheet("Table 8: recall by kind", _by_kind(series)),
        "figure10": Sheet("Figure 10: the confirmation threshold", figure10),
        "table7_comparisons": comparison_sheet(series, rivals, "The paper's method against its baselines"),
        "table7_objects": object_sheets(series, ", for the eight methods")["objects"],
    }
    return sheets, series


def _rescore(run: Run, calibration: Part | None) -> tuple[dict[str, Scored], dict[float, Outcome]]:
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    tallies: dict[str, list[Tally]] = defaultdict(list)
    swept: dict[float, list[Outcome]] = defaultdict(list)
    for case, groups in progress.track(zip(run.cases, run.groups, strict=True), "Rescoring", len(run.cases)):
        places = Places.read(case.scores)
        parameters = parameters_of(calibration or cast(Part, case.source.settings["calibration"]))
        verdicts = {method: judge(places, method, parameters) for method in RULES}
        for method, its in verdicts.items():
            outcomes[method].append(groups.outcome(its.score, its.confirmed))
            tallies[method].append(tally(name_findings(places, its, parameters.ranges), case.objects, case.source))
        proposed = verdicts[PROPOSED]
        for tau in CONFIDENCES:
            thresholds = parameters.thresholds[PROPOSED].model_copy(update={"confidence": tau})
            swept[tau].append(groups.outcome(proposed.score, proposed.candidate & thresholds.passed(proposed.belief)))
    scored = {method: Scored(Outcome.pooled(outcomes[method]), run.total(tallies[method])) for method in RULES}
    return scored, {tau: Outcome.pooled(each) for tau, each in swept.items()}


def _by_kind(series: Series) -> list[Row]:
    rows: list[Row] = []
    for method, runs in series.items():
        outcomes = [run.outcome for run in runs]
        for kind in np.unique(outcomes[0].kind[outcomes[0].positive]).tolist():
            found = [o.flagged[o.positive & (o.kind == kind)] for o in outcomes]
            figures = [
                {"n": len(each), "tp": int(each.sum()), "recall": float(each.mean())} for each in found if len(each)
            ]
            rows.append({"method": method, "kind": kind, "n": figures[0]["n"], **over_runs(figures, ("tp", "recall"))})
    return rows
