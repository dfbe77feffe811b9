"""`pipe calibrate`: ranges and thresholds from result folders whose true defects are known."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import JsonValue

from overbore import progress
from overbore.errors import InputError, UsageError
from overbore.evaluation.cases import Case, Paths, label_results
from overbore.evaluation.groups import groups_of
from overbore.pipe import evidential
from overbore.pipe.calibration import Calibration, check_target, write_calibration
from overbore.pipe.paper import selection
from overbore.pipe.paper.candidates import judge
from overbore.pipe.paper.parameters import FAMILY
from overbore.pipe.paper.places import Places
from overbore.pipe.paper.rules import PROPOSED, RULES

FEWEST_DEFECTS = 5
Fitted = tuple[dict[str, JsonValue], str]  # a family's part, and a sentence on what it rests on


def calibrate(results: Paths, truth: Paths, out: str | Path, *, seed: int = 0) -> Calibration:
    """Fit each family of methods that made one of the result folders, and write the file `out`.

    Truth files go with results as in `overbore.evaluate`. `seed` deals the paper's split.
    """
    check_target(Path(out))
    labelled = label_results(results, truth)
    families: dict[str, list[Case]] = {}
    for each in labelled:
        for case in each.cases:
            if not case.source.pipe or case.labels is not None:
                raise UsageError(each.path, "it is not a result of pipe inspect", "Radar is calibrated by radar fit.")
            cases = families.setdefault(FAMILY if case.source.method in RULES else case.source.method, [])
            if any(other.key == case.key and other.source.inputs == case.source.inputs for other in cases):
                problem = f"it repeats {case.source.name}, whose defects would be in two subsets"
                raise UsageError(each.path, problem, "Give each recording once.")
            cases.append(case)
    parts, basis = {}, {}
    for family, cases in families.items():
        defects = sum(one.wanted for case in cases for one in case.objects)
        if defects < FEWEST_DEFECTS:
            problem = f"{defects} defects are too few to set thresholds by"
            raise InputError("--truth", problem, f"Label {FEWEST_DEFECTS} at the very least, and better a hundred.")
        parts[family], remark = FITTERS[family](cases, seed)
        notes = [note for each in labelled for note in each.notes]
        basis[family] = " ".join([f"Recordings: {len(cases)}. Defects: {defects}.", remark, *notes])
    return write_calibration(Path(out), parts, basis)


def _fit_paper(cases: Sequence[Case], seed: int) -> Fitted:
    labelled = [(Places.read(case.scores), groups_of(case)) for case in progress.track(cases, "Groups", len(cases))]
    samples = selection.split(labelled, seed)
    parameters = selection.select(samples)
    confirmed = [judge(sample.places, PROPOSED, parameters).confirmed for sample in samples]
    chosen, held_out = (selection.count(samples, part, confirmed) for part in (selection.VALIDATION, selection.TEST))
    remark = (
        f"The thresholds rest on {chosen.tp + chosen.fn} of them and {chosen.fp + chosen.tn} other groups, where the "
        "paper had 18 and 87. "
        f"On the 15% of groups that set nothing, --method {PROPOSED} confirms {held_out.tp} of "
        f"{held_out.tp + held_out.fn} defects and {held_out.fp} of {held_out.fp + held_out.tn} others."
    )
    return parameters.model_dump(mode="json"), remark


def _fit_default(cases: Sequence[Case], seed: int) -> Fitted:
    part = evidential.fit([(case.evidence, [one.region for one in case.objects if one.wanted]) for case in cases])
    return part, "All of them set the thresholds, so judge these on other recordings."


FITTERS: dict[str, Callable[[Sequence[Case], int], Fitted]] = {FAMILY: _fit_paper, "default": _fit_default}
