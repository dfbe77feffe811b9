"""The result folder: all that report, review, export, `--previous`, `calibrate` and `evaluate` ever read."""

import datetime
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import JsonValue, ValidationError

from overbore.errors import InputError, OverboreError
from overbore.findings import Finding, Record
from overbore.results.evidence import Gap, Source, Structure
from overbore.results.subfolder import Subfolder

FORMAT = "overbore-result"
FORMAT_VERSION = 1
RUN, SOURCES, SOURCE = "run.json", "sources", "source.json"


class Problem(Record):
    """An input that gave no result."""

    input: str
    message: str

    @classmethod
    def of(cls, error: OverboreError) -> "Problem":
        """The stored form of an error."""
        return cls(input=error.source, message=str(error))


class Entry(Record):
    """A finished source, as `run.json` lists it."""

    name: str
    folder: str  # under `sources/`
    inputs: dict[str, str]
    coverage: dict[str, float | None]
    origin: str = ""  # as in its source
    outdated: str = ""  # the error of a later job on an input of this name


class Run(Record):
    """`run.json`. A source's subfolder counts only once it is listed here."""

    format: Literal["overbore-result"] = "overbore-result"
    format_version: int = FORMAT_VERSION
    overbore_version: str
    written: datetime.datetime
    complete: bool = False  # false while a job runs, and after one was stopped
    settings: dict[str, JsonValue] = {}  # of the latest job, with the hashes of its models; each source keeps its own
    sources: tuple[Entry, ...] = ()
    failed: tuple[Problem, ...] = ()
    skipped: tuple[Problem, ...] = ()
    structures: tuple[Structure, ...] = ()


@dataclass(frozen=True)
class Result:
    """An opened result folder."""

    path: Path
    run: Run

    @property
    def report(self) -> Path:
        """Where the report is."""
        return self.path / "report.html"

    @cached_property
    def sources(self) -> dict[str, Source]:
        """Every source by name, with its findings labelled."""
        tunnels = {crossing: tunnel.id for tunnel in self.run.structures for crossing in tunnel.crossings}
        sources, count = {}, 0
        for entry in self.run.sources:
            source = read_source(self.evidence(entry.name))
            if entry.outdated:
                reason = f"this is an earlier result, and a later input of its name failed: {entry.outdated}"
                source = source.model_copy(update={"gaps": (Gap(reason=reason), *source.gaps)})
            findings = tuple(
                finding.model_copy(
                    update={
                        "id": f"F{number}",
                        "source": source.name,
                        "structure": tunnels.get((source.name, finding.centre_m or 0.0)),
                    }
                )
                for number, finding in enumerate(source.findings, count + 1)
            )
            sources[source.name] = source.model_copy(update={"findings": findings})
            count += len(findings)
        return sources

    @property
    def findings(self) -> list[Finding]:
        """The rows of `findings.csv`: what the method said, before anyone reviewed it."""
        return [finding for source in self.sources.values() for finding in source.findings]

    def evidence(self, source: str) -> Subfolder:
        """The subfolder of the source with this name."""
        return Subfolder(Subfolder(self.path / SOURCES).file(self._folders[source]))

    @cached_property
    def _folders(self) -> dict[str, str]:
        return {entry.name: entry.folder for entry in self.run.sources}


def open_result(path: str | Path) -> Result:
    """Open a folder that a job wrote."""
    file = Path(path) / RUN
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] == FORMAT and stored["format_version"] > FORMAT_VERSION:
            raise InputError(path, f"it has format version {stored['format_version']}", "Upgrade overbore.")
        return Result(Path(path), Run.model_validate(stored))
    except (OSError, ValueError, KeyError, TypeError) as error:
        problem = f"it is not a result folder ({RUN} is missing, damaged or another program's)"
        raise InputError(path, problem, "Give the folder that a job wrote with --out.") from error


def read_source(evidence: Subfolder) -> Source:
    """A subfolder's `source.json`."""
    file = evidence.path / SOURCE
    try:
        return Source.model_validate_json(file.read_bytes())
    except (OSError, ValidationError) as error:
        raise InputError(file, "it is missing or damaged", "Restore it, or run the job on that input again.") from error
