"""`evaluate`: result folders against the truth, by both papers' measures and object by object."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from overbore.errors import UsageError
from overbore.evaluation.cases import Paths, label_results
from overbore.evaluation.series import Run, sort_into_runs
from overbore.evaluation.sheets import Series, Sheet, comparison_sheet, count_sheet, metric_sheet, object_sheets
from overbore.results.files import replacing

FORMAT, FORMAT_VERSION = "overbore-evaluation", 1
FIGURES, CURVES = "evaluation.json", "curves.png"
PAPER = "paper"


@dataclass(frozen=True)
class Evaluation:
    """Tables by name; docs/evaluation.md lists them."""

    sheets: Mapping[str, Sheet]
    notes: Sequence[str]
    series: Series  # the decisions behind the curves

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.sheets.values()))

    def to_json(self) -> str:
        """Every table as a list of rows, with null for what is undefined."""
        tables = {
            key: [
                {name: None if isinstance(v, float) and math.isnan(v) else v for name, v in row.items()}
                for row in sheet.rows
            ]
            for key, sheet in self.sheets.items()
        }
        return json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, "notes": self.notes, **tables}, indent=1)


def evaluate(
    results: Paths,
    truth: Paths,
    *,
    ablation: bool = False,
    out: str | Path | None = None,
    folder: str | None = None,
    calibration: str | Path | None = None,
) -> Evaluation:
    """Compare result folders of one survey with truth files.

    Folders on different ground or pipes are pooled, and further folders of one method on the same are its seeds.
    `ablation` adds the paper's tables from results of the method `paper`, for the pipe with `calibration` if given.
    `folder` picks the lines of a truth file that lists several folders. `out` is a folder for figures and curves.
    """
    if calibration and not ablation:
        raise UsageError("--calibration", "only the ablation runs methods again", "Add --ablation.")
    labelled = label_results(results, truth, folder)
    runs = sort_into_runs(labelled)
    surveys = {case.source.pipe is not None for each in labelled for case in each.cases}
    if len(surveys) > 1:
        raise UsageError("DIR", "radar and pipe results cannot be pooled", "Evaluate each survey by itself.")
    in_pipe = surveys.pop()
    unit = "Region groups" if in_pipe else "Windows"
    series: Series = {method: [run.as_stored() for run in its] for method, its in runs.items()}
    outcomes = {method: [run.outcome for run in its] for method, its in series.items()}
    sheets = object_sheets(series) | {
        "counts": count_sheet(series, f"{unit}: confusion counts"),
        "metrics": metric_sheet(outcomes, f"{unit}: metrics, with 95% Wilson intervals or the SD over runs"),
    }
    notes = [note for each in labelled for note in each.notes] + _uneven(runs)
    if in_pipe:
        pairs = [pair for pair in itertools.combinations(runs, 2) if _same_groups([*runs[pair[0]], *runs[pair[1]]])]
        sheets["comparisons"] = comparison_sheet(series, pairs, "Paired comparisons, with 95% bootstrap intervals")
    if ablation:
        tables, rescored = _ablate(runs, in_pipe, calibration)
        sheets, series = sheets | tables, {**series, **rescored}
    evaluation = Evaluation(
        {key: sheet for key, sheet in sheets.items() if sheet.rows}, [*dict.fromkeys(notes)], series
    )
    if out is not None:
        _write(evaluation, Path(out))
    return evaluation


def _ablate(
    runs: Mapping[str, list[Run]], in_pipe: bool, calibration: str | Path | None
) -> tuple[dict[str, Sheet], Series]:
    """Each survey's code is imported only for its own results."""
    papers = {name: its for name, its in runs.items() if its[0].cases[0].source.method == PAPER}
    if not papers:
        raise UsageError("--ablation", "it needs the scores that --method paper stores", "Give such a result folder.")
    if not in_pipe:
        if calibration:
            raise UsageError("--calibration", "it is for pipe results", "Leave it out.")
        from overbore.evaluation import radar_ablation

        return radar_ablation.ablate(papers), {}
    from overbore.evaluation import pipe_ablation
    from overbore.pipe.calibration import read_calibration

    parts = read_calibration(calibration) if calibration else {PAPER: {}}
    if PAPER not in parts:
        raise UsageError("--calibration", "it has no part for the paper's methods", "Calibrate on their results.")
    return pipe_ablation.ablate(papers[PAPER], parts[PAPER])


def _same_ground(runs: Sequence[Run]) -> bool:
    return len({tuple(case.key for case in run.cases) for run in runs}) == 1


def _same_groups(runs: Sequence[Run]) -> bool:
    kinds = [np.concatenate([groups.kind for groups in run.groups]) for run in runs]
    return _same_ground(runs) and all(np.array_equal(kinds[0], other) for other in kinds)


def _uneven(runs: Mapping[str, list[Run]]) -> list[str]:
    notes = []
    if not _same_ground([run for name, its in runs.items() for run in its if not run.cases[0].split] or [Run()]):
        notes.append("The methods or runs do not all cover the same sources, so their figures are not like for like.")
    for method, its in runs.items():
        inputs = {tuple(sorted(h for case in run.cases for h in case.source.inputs.values())) for run in its}
        if len(inputs) > 1:
            notes.append(f"The runs of {method} share their truth but not their inputs: check the truth files.")
    return notes


def _write(evaluation: Evaluation, out: Path) -> None:
    from overbore.evaluation.plots import draw_curves

    figures = out / FIGURES
    ours = figures.is_file() and FORMAT.encode() in figures.read_bytes()[:100]
    if not ours and (clashes := [name for name in (FIGURES, CURVES) if (out / name).exists()]):
        raise UsageError(out, f"it holds a {clashes[0]} that overbore did not write", "Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    with replacing(figures) as draft:
        draft.write_text(evaluation.to_json(), encoding="utf-8")
    with replacing(out / CURVES) as draft:
        draw_curves(evaluation.series, draft)
