"""Finds the recordings and videos among the paths given, and the rig that goes with each."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from overbore.errors import InputError
from overbore.names import distinct_names
from overbore.pipe.branch import Run
from overbore.pipe.camera.footage import open_video
from overbore.pipe.formats.bag import find_bags
from overbore.pipe.formats.video import is_video
from overbore.pipe.recording import open_recording
from overbore.pipe.rig import Rig, read_rig, read_runs

# Content decides what is read. The suffix only says that an unreadable file in a folder was meant as an input.
MEANT_AS_INPUT = {".bag", ".db3", ".mcap", ".mp4", ".avi", ".mpg", ".mpeg", ".mkv", ".mov"}


@dataclass(frozen=True)
class Input:
    """A recording or video that has been found but not opened."""

    name: str
    path: Path
    files: tuple[Path, ...]
    open: Callable[[Rig], AbstractContextManager[Run]]


@dataclass(frozen=True)
class Job:
    """An input with all that is known about it."""

    name: str
    input: Input
    rig: Rig
    notes: tuple[str, ...] = ()


def find_jobs(paths: Sequence[Path], rig: Path | None, runs: Path | None) -> tuple[list[Job], list[InputError]]:
    """One job for each input. A row of `runs` overrides `rig`, which overrides a `rig.toml` beside the input."""
    given = read_rig(rig) if rig else Rig()
    rows = read_runs(runs) if runs else {}
    inputs, refused = _find_inputs(paths)
    jobs = []
    for name, found in zip(distinct_names([(i.name, i.path) for i in inputs]), inputs, strict=True):
        aliases = (name, found.path.name, found.name, found.path.parent.name, found.path.as_posix())
        row = next((rows[alias.casefold()] for alias in aliases if alias.casefold() in rows), None)
        notes = (f"{runs.name} has no row for this recording.",) if runs and row is None else ()
        try:
            merged = _rig_beside(found.path).under(given).under(row or Rig())
            if missing := [file for file in merged.files if not file.is_file()]:
                raise InputError(missing[0], f"the rig of {name} names it, but it is not there", "Correct the path.")
            jobs.append(Job(name, found, merged, notes))
        except InputError as error:
            refused.append(error)
    return jobs, refused


def _find_inputs(paths: Sequence[Path]) -> tuple[list[Input], list[InputError]]:
    inputs: dict[Path, Input] = {}
    refused = []
    for path in paths:
        if not path.exists():
            refused.append(InputError(path, "there is no such file or folder", "Check the path."))
            continue
        path = path.resolve()
        found = [Input(bag.name, bag.path, bag.files, partial(open_recording, bag)) for bag in find_bags(path)]
        taken = {file for bag in found for file in bag.files}
        files = sorted(file for file in path.rglob("[!.]*") if file.is_file()) if path.is_dir() else [path]
        unknown = []
        for file in (file for file in files if file not in taken):
            if is_video(file):
                found.append(Input(file.stem, file, (file,), partial(open_video, file)))
            elif file.suffix.lower() in MEANT_AS_INPUT:
                unknown.append(file)
        remedy = "Give a ROS recording (bag, db3, MCAP) or a video; if it is one, copy it from the crawler again."
        for bad in unknown or ([] if found else [path]):
            refused.append(InputError(bad, "no recording or video can be read there", remedy))
        inputs |= {each.path: each for each in found}
    return list(inputs.values()), refused


def _rig_beside(path: Path) -> Rig:
    part_of_recording = path.is_file() and (path.parent / "metadata.yaml").exists()
    folders = [path] * path.is_dir() + [path.parent] + [path.parent.parent] * part_of_recording
    files = (file for folder in folders for file in sorted(folder.iterdir()) if file.name.lower() == "rig.toml")
    return next(map(read_rig, files), Rig())
