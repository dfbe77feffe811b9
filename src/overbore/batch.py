"""Runs one task for each line or recording into a result folder: on all cores, resumably, past bad inputs."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import joblib
from pydantic import JsonValue

import overbore
from overbore import progress
from overbore.errors import InputError, NothingRecorded, OverboreError, UsageError
from overbore.report.page import write_report
from overbore.results import decisions, succession, writing
from overbore.results.evidence import Source, Structure
from overbore.results.files import sha256
from overbore.results.folder import SOURCES, Entry, Problem, Result, open_result, read_source
from overbore.results.subfolder import Subfolder

log = logging.getLogger(__name__)
Outcome = Entry | OverboreError


@dataclass(frozen=True)
class Task:
    """One source's work. It may run in another process or on another machine."""

    name: str
    inputs: Sequence[Path]  # every file that the result depends on; the first names it in messages
    work: Callable[[Subfolder], Source]
    settings: Mapping[str, JsonValue] = field(default_factory=dict)  # beyond those of the whole job


def run(
    tasks: Sequence[Task],
    out: str | Path,
    settings: Mapping[str, JsonValue],
    *,
    refused: Iterable[OverboreError] = (),
    join: Callable[[Result], Sequence[Structure]] | None = None,
    previous: str | Path | None = None,
    on: Literal["threads", "processes"] = "threads",
    cluster: str | None = None,
) -> Result:
    """Do the tasks and write `findings.csv`, `run.json` and the report.

    `settings` must hold all that changes a result, the hashes of models included, since a source whose inputs and
    settings are unchanged is not done again. Sources that earlier jobs left in the folder stay. `refused` are inputs
    that never became tasks, and `join` maps structures across the finished sources. People's decisions are carried
    over from the `previous` result folder.
    """
    earlier = open_result(previous) if previous else None
    if earlier:
        if earlier.path.resolve() == Path(out).resolve():
            raise UsageError(out, "it is both --previous and --out", "Give the new survey a folder of its own.")
        contents = hashlib.sha256(str([entry.folder for entry in earlier.run.sources]).encode()).hexdigest()
        settings = {**settings, "previous": earlier.path.resolve().name, "previous_sha256": contents}
    with writing.claim(Path(out)) as result:
        errors = list(refused)
        entries = {entry.name: entry for entry in result.run.sources}
        names = succession.lasting_names([(task.name, task.inputs[0]) for task in tasks], entries.values())
        tasks = [replace(task, name=name) for task, name in zip(tasks, names, strict=True)]
        untouched = dict(entries)
        state = result.run.model_copy(update={"complete": False, "settings": dict(settings)})
        writing.publish(result.path, state)
        attempt = partial(_attempt, result.path.resolve(), dict(settings), {e.name: e.folder for e in entries.values()})
        outcomes = _on_cluster(attempt, tasks, cluster) if cluster else _on_cores(attempt, tasks, on)
        for outcome in progress.track(outcomes, "Sources", len(tasks)):
            if isinstance(outcome, Entry):
                entries[outcome.name] = outcome
                untouched.pop(outcome.name, None)
            else:
                errors.append(outcome)
        errors.sort(key=str)
        entries |= succession.outdated(untouched, errors)
        update = {
            "sources": tuple(entries[name] for name in sorted(entries)),
            "failed": tuple(Problem.of(error) for error in errors if not isinstance(error, NothingRecorded)),
            "skipped": tuple(Problem.of(error) for error in errors if isinstance(error, NothingRecorded)),
        }
        state = state.model_copy(update=update)
        if join:
            state = state.model_copy(update={"structures": tuple(join(Result(result.path, state)))})
        result = Result(result.path, state.model_copy(update={"complete": True}))
        writing.publish(result.path, state)
        writing.write_findings(result)
        if earlier:
            decisions.inherit(result, earlier)
        write_report(result)
        writing.publish(result.path, result.run)
        writing.sweep(result)
        return result


def _attempt(out: Path, settings: dict[str, JsonValue], folders: dict[str, str], task: Task) -> Outcome:
    settings = settings | dict(task.settings)
    try:
        hashes = [sha256(file) for file in task.inputs]
        identity = json.dumps([overbore.__version__, task.name, hashes, settings], sort_keys=True)
        fingerprint = hashlib.sha256(identity.encode()).hexdigest()
        if done := _stored(out, writing.subfolder_name(task.name, fingerprint)):
            return writing.entry(done)
        origin = succession.origin(task.inputs[0])
        namesake = _stored(out, folders[task.name]) if task.name in folders else None
        replaced = None if namesake is None or succession.same_contents(namesake, hashes) else namesake
        problem = f"{out.name} already holds the result of another input called {task.name}"
        clash = InputError(task.inputs[0], problem, "Choose another --out, or rename the input.")
        if replaced and replaced.origin != origin:
            return clash
        with writing.drafting(out) as draft:
            inputs = {file.name: digest for file, digest in zip(task.inputs, hashes, strict=True)}
            stamp = {"inputs": inputs, "settings": settings, "origin": origin, "fingerprint": fingerprint}
            source = task.work(draft).model_copy(update={"name": task.name, **stamp})
            if replaced and succession.another_survey(
                replaced, Subfolder(out / SOURCES / folders[task.name]), source, draft
            ):
                return clash
            writing.keep(out, draft, source)
        return writing.entry(source)
    except OverboreError as error:
        return error
    except OSError as error:
        problem = f"{error.strerror or error} ({error.filename or out})"
        return InputError(task.inputs[0], problem, "Check the disk's space and permissions, and run again to resume.")
    except Exception as error:  # one odd input must not cost the rest of the day's work
        log.debug("%s failed", task.name, exc_info=True)
        problem = f"it could not be processed ({type(error).__name__}: {error})"
        return InputError(task.inputs[0], problem, "If the file is sound, report this with the output of --debug.")


def _stored(out: Path, folder: str) -> Source | None:
    try:
        return read_source(Subfolder(out / SOURCES / folder))
    except InputError:
        return None


def _on_cores(attempt: Callable[[Task], Outcome], tasks: Sequence[Task], on: str) -> Iterator[Outcome]:
    workers = max(1, min(len(tasks), joblib.cpu_count()))
    pool = joblib.Parallel(workers, prefer=on, return_as="generator_unordered", batch_size=1)
    return pool(joblib.delayed(attempt)(task) for task in tasks)


def _on_cluster(attempt: Callable[[Task], Outcome], tasks: Sequence[Task], address: str) -> Iterator[Outcome]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise UsageError("--cluster", "dask is not installed", "Install overbore with the extra `cluster`.") from error
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(address, "no dask scheduler answers there", "Check the address.") from error
    with client:
        # Bound into one callable each, because dask would take a dataclass argument apart.
        futures = [client.submit(partial(attempt, task), pure=False) for task in tasks]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
