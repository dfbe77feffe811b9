"""Changes to a result folder, ordered so that a stop at any moment leaves it whole.

A source is drafted in a hidden subfolder and renamed to a name that includes its fingerprint. It counts from the
moment `run.json` is replaced by one that lists it, and only then is the subfolder that it supersedes deleted.
"""

import datetime
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

import overbore
from overbore.errors import InputError, UsageError
from overbore.findings import COLUMNS
from overbore.results.evidence import Source
from overbore.results.files import flush, replacing
from overbore.results.folder import RUN, SOURCE, SOURCES, Entry, Result, Run, open_result
from overbore.results.subfolder import Subfolder
from overbore.tables import write_table

LOCK = ".lock"
OUR_NAMES = ("findings.csv", "detections.csv", "frames.csv", "report.html", "report", "decisions.sqlite", SOURCES)
OUR_SUBFOLDER = re.compile(r"\.draft-.*|.*-[0-9a-f]{12}")


@contextmanager
def claim(path: Path) -> Iterator[Result]:
    """Open a result folder for one job at a time, making it if need be."""
    if path.exists() and not path.is_dir():
        raise UsageError(path, "it is a file", "Give a folder for --out.")
    if not (path / RUN).exists() and (clashes := [name for name in OUR_NAMES if (path / name).exists()]):
        raise UsageError(path, f"it holds a {clashes[0]} that overbore did not write", "Choose another --out.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK).acquire(timeout=0)
    except Timeout as error:
        raise UsageError(path, "another job is writing to it", "Wait for that job, or choose another --out.") from error
    with lock:
        if not (path / RUN).exists():
            publish(path, Run(overbore_version=overbore.__version__, written=_now()))
        try:
            result = open_result(path)
        except InputError as error:
            raise UsageError(path, error.problem, "Choose another --out.") from error
        (path / SOURCES).mkdir(exist_ok=True)
        yield result


@contextmanager
def drafting(path: Path) -> Iterator[Subfolder]:
    """A hidden subfolder to fill, deleted unless `keep` has taken it."""
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path / SOURCES, ignore_cleanup_errors=True) as draft:
        yield Subfolder(Path(draft) / "source")


def keep(path: Path, draft: Subfolder, source: Source) -> None:
    """Move a finished draft to its lasting name."""
    draft.path.mkdir(exist_ok=True)
    (draft.path / SOURCE).write_text(source.model_dump_json(), encoding="utf-8")
    for file in draft.path.rglob("*.*"):
        flush(file)
    target = path / SOURCES / subfolder_name(source.name, source.fingerprint)
    shutil.rmtree(target, ignore_errors=True)  # a damaged copy: a sound one would have been reused
    draft.path.rename(target)


def subfolder_name(name: str, fingerprint: str) -> str:
    """A name that every file system takes, and that changes with the inputs and settings."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', name)[:40]}-{fingerprint[:12]}"


def entry(source: Source) -> Entry:
    """How `run.json` lists a source."""
    coverage: dict[str, float | None] = {}
    if source.radar:
        coverage = {"radar": source.radar.seen_share}
    if source.pipe:
        coverage = {str(sensor): share for sensor, share in source.pipe.coverage.items()}
    folder = subfolder_name(source.name, source.fingerprint)
    return Entry(name=source.name, folder=folder, inputs=source.inputs, coverage=coverage, origin=source.origin)


def publish(path: Path, run: Run) -> Result:
    """Replace `run.json`."""
    run = run.model_copy(update={"overbore_version": overbore.__version__, "written": _now()})
    with replacing(path / RUN) as draft:
        draft.write_text(run.model_dump_json(indent=1), encoding="utf-8")
    return Result(path, run)


def write_findings(result: Result) -> None:
    """Write `findings.csv` from the sources."""
    rows = ([_rounded(name, getattr(finding, name)) for name in COLUMNS] for finding in result.findings)
    with replacing(result.path / "findings.csv") as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write_table(file, COLUMNS, rows)


def sweep(result: Result) -> None:
    """Delete drafts that a stopped job left, and subfolders that have been superseded."""
    for draft in result.path.glob(".draft-*.*"):
        draft.unlink(missing_ok=True)
    listed = {entry.folder for entry in result.run.sources}
    for folder in (result.path / SOURCES).iterdir():
        if folder.name not in listed and OUR_SUBFOLDER.fullmatch(folder.name):
            shutil.rmtree(folder, ignore_errors=True)


def _rounded(column: str, value: object) -> object:
    return round(value, 8 if column in ("latitude", "longitude") else 3) if isinstance(value, float) else value


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC).replace(microsecond=0)
