"""What is in a radar file, recording or video, without processing it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from overbore import progress
from overbore.errors import InputError, NothingRecorded
from overbore.radar.formats import gps, reading
from overbore.radar.profile import LineFile

Description = dict[str, Any]


def info(path: str | Path) -> dict[str, list[Any]]:
    """Describe a file, or everything in a folder, in plain values that can be stored as JSON.

    The result has a list for each of `lines`, `recordings` and `videos` that was found. Empty lines are named under
    `skipped`, and inputs that cannot be read under `failed`. Raises InputError if the only input cannot be read.
    """
    path = Path(path)
    lines, errors = reading.gather(reading.search(path))
    inputs: list[tuple[str, Callable[[], Description]]] = [("lines", partial(_line, line)) for line in lines]
    if path.is_dir() or not (lines or errors):
        inputs += _pipe_inputs(path)
    if not (inputs or errors):
        problem = "it holds no radar line, ROS recording or video"
        raise InputError(path, problem, "Give DT1, GPZ, DZT, RD3, RD7, SEG-Y, bag, db3, MCAP or video files.")
    found: dict[str, list[Any]] = {heading: [] for heading, _ in inputs}
    for heading, describe in progress.track(inputs, "Reading", len(inputs)) if len(inputs) > 1 else inputs:
        try:
            found[heading].append(describe())
        except NothingRecorded as error:
            found.setdefault("skipped", []).append(str(error))
        except InputError as error:
            errors.append(error)
    if len(errors) == 1 and not any(found.values()):
        raise errors[0]
    return found | {"failed": [str(error) for error in errors]} if errors else found


def _pipe_inputs(path: Path) -> Iterator[tuple[str, Callable[[], Description]]]:
    from overbore.pipe.formats import bag, video  # slow to import, and a radar file needs neither

    bags = bag.find_bags(path)
    yield from (("recordings", partial(bag.describe, found)) for found in bags)
    taken = {file for found in bags for file in found.files}
    for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
        if file.is_file() and file not in taken and video.is_video(file):
            yield "videos", partial(video.describe, file)


def _line(line: LineFile) -> Description:
    profile = line.read()
    traces, samples = profile.traces.shape
    fixes = profile.fixes
    gps_m = round(gps.length_m(fixes), 2) if fixes and len(fixes.trace) > 1 else None
    return {
        "name": profile.name,
        "traces": traces,
        "samples": samples,
        "interval_ns": profile.interval_ns,
        "length_m": round((traces - 1) * profile.spacing_m, 4) if profile.spacing_m else gps_m,
        "frequency_mhz": profile.frequency_mhz,
        "spacing_m": profile.spacing_m,
        "separation_m": profile.separation_m,
        "gps_fixes": len(fixes.trace) if fixes else 0,
        "gps_length_m": gps_m,
        "marks": list(profile.marks),
        "date": profile.recorded and profile.recorded.isoformat(),
        "notes": list(profile.notes),
    }
