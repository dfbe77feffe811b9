"""Which truth belongs to which line or recording of which result folder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from overbore.errors import InputError, UsageError
from overbore.evaluation.truth import TrueObject, Truth, plain_name, read_truth
from overbore.results.evidence import Source
from overbore.results.folder import Result, open_result
from overbore.results.subfolder import Subfolder
from overbore.tables import Table

Paths = str | Path | Iterable[str | Path]
USUAL_FOLDER = "survey"


@dataclass(frozen=True)
class Case:
    """One source with its truth."""

    key: tuple[Path, str]  # the same for two results on the same ground or pipe
    source: Source
    evidence: Subfolder
    objects: Sequence[TrueObject] = ()
    labels: Mapping[str, bool] | None = None  # by image, in place of objects
    split: str = ""

    @cached_property
    def scores(self) -> Table:
        """Its stored scores."""
        return self.evidence.read_scores()


@dataclass
class Labelled:
    """One result folder's cases."""

    path: Path
    cases: list[Case] = field(default_factory=list)
    unscanned: list[TrueObject] = field(default_factory=list)  # on lines that the folder lacks: they count as missed
    notes: list[str] = field(default_factory=list)


def label_results(results: Paths, truth: Paths, folder: str | None = None) -> list[Labelled]:
    """As many truth files as result folders are paired in order. Otherwise every file applies to every folder."""
    opened, truths = [open_result(path) for path in as_paths(results)], [read_truth(path) for path in as_paths(truth)]
    if not opened or not truths:
        raise UsageError("--truth", "there is nothing to compare", "Give result folders and truth files.")
    paired = len(opened) == len(truths)
    return [_label(result, [truths[i]] if paired else truths, folder) for i, result in enumerate(opened)]


def as_paths(paths: Paths) -> list[Path]:
    """One path or many, as a list."""
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def _label(result: Result, truths: Sequence[Truth], folder: str | None) -> Labelled:
    if not result.run.complete:
        raise InputError(result.path, "its job was stopped or is still running", "Run that job to its end.")
    if not result.sources or any(source.stills is not None for source in result.sources.values()):
        raise InputError(result.path, "it holds no line or recording", "Give a result of radar scan or pipe inspect.")
    labelled = Labelled(result.path)
    for truth in truths:
        if truth.labels:
            _by_image(labelled, result, truth)
        elif "" in truth.objects:
            _by_path(labelled, result, truth, alone=len(truths) == 1)
        else:
            _by_name(labelled, result, truth, folder)
    named = [(case.source.name, case.split) for case in labelled.cases]
    if not named:
        remedy = "Name each row's line or recording in a column source, or give one truth file for each folder."
        raise InputError(result.path, f"no truth file names its sources, such as {next(iter(result.sources))}", remedy)
    if len(set(named)) < len(named):
        twice = next(name for name, split in named if named.count((name, split)) > 1)
        raise InputError(result.path, f"two truth files describe {twice}", "Give one truth file for each folder.")
    if rest := sorted(result.sources.keys() - {name for name, _ in named}):
        # A table of many sources lists only those with something on them.
        listing = next((truth for truth in truths if truth.objects and "" not in truth.objects), None)
        if listing:
            labelled.cases += [_case(result, name, listing, plain_name(name)) for name in rest]
        verdict = "taken to be clear" if listing else "left out"
        labelled.notes.append(f"{result.path}: no truth row names {_some(rest)}, {verdict}.")
    return labelled


def _by_image(labelled: Labelled, result: Result, truth: Truth) -> None:
    for name, source in result.sources.items():
        evidence = result.evidence(name)
        files = {plain_name(file) for file in evidence.read_scores().text("file")}
        labelled.cases += [
            Case((truth.path.resolve(), name), source, evidence, labels=labels, split=split)
            for split, labels in truth.labels.items()
            if files & labels.keys()
        ]
        if unknown := sorted(files.difference(*truth.labels.values(), [""])):
            labelled.notes.append(f"{truth.path} has no label for {_some(unknown)}, left out.")


def _by_path(labelled: Labelled, result: Result, truth: Truth, *, alone: bool) -> None:
    """A file that names no source is for the only one, or for the one that is named like it or its folder."""
    path = truth.path.resolve()
    aliases = {plain_name(path.stem), plain_name(path.parent.name)}
    names = [name for name in result.sources if aliases & set(plain_name(name).split("/"))]
    names = list(result.sources) if alone and len(result.sources) == 1 else names
    if len(names) == 1:
        labelled.cases.append(_case(result, names[0], truth, ""))


def _by_name(labelled: Labelled, result: Result, truth: Truth, folder: str | None) -> None:
    lines = [line for line in truth.objects if folder is None or line.startswith(plain_name(folder) + "/")]
    found = {name: [line for line in lines if _same_line(plain_name(name), line)] for name in result.sources}
    if unclear := next((matches for matches in found.values() if len(matches) > 1), None):
        if folder is not None or not any(line.startswith(USUAL_FOLDER + "/") for line in lines):
            raise UsageError(truth.path, f"it has both {' and '.join(unclear)}", "Say which was scanned with --folder.")
        labelled.notes.append(f"{truth.path}: lines were taken from {USUAL_FOLDER}/. --folder picks another.")
        return _by_name(labelled, result, truth, USUAL_FOLDER)
    scanned = {matches[0] for matches in found.values() if matches}
    labelled.cases += [_case(result, name, truth, matches[0]) for name, matches in found.items() if matches]
    folders = {PurePosixPath(line).parent for line in scanned}
    lacking = [line for line in lines if line not in scanned and PurePosixPath(line).parent in folders]
    if missed := [one for line in lacking for one in truth.objects[line] if one.wanted]:
        labelled.unscanned += missed
        labelled.notes.append(f"{result.path} lacks {_some(lacking)}: {len(missed)} objects there count as missed.")


def _same_line(name: str, line: str) -> bool:
    """Either may be led by folders, and the truth may give the file's extension."""
    spellings = (line, line.removesuffix(PurePosixPath(line).suffix))
    return any(f"/{name}".endswith(f"/{typed}") or typed.endswith(f"/{name}") for typed in spellings)


def _case(result: Result, name: str, truth: Truth, line: str) -> Case:
    return Case((truth.path.resolve(), line), result.sources[name], result.evidence(name), truth.objects.get(line, ()))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
