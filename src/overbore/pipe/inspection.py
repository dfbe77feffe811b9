"""`pipe inspect`: from recordings and videos to a result folder."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from overbore import batch
from overbore.errors import UsageError
from overbore.pipe.branch import Run, Setting
from overbore.pipe.calibration import read_calibration
from overbore.pipe.camera.detector import SHIPPED, Detector
from overbore.pipe.change import earlier_run, mark_changes
from overbore.pipe.coverage import measure_coverage, store_wall
from overbore.pipe.feeding import feed
from overbore.pipe.inputs import Job, find_jobs
from overbore.pipe.methods import choose_method
from overbore.pipe.wall import Wall
from overbore.results.evidence import Gap, PipeRun, Source
from overbore.results.files import sha256
from overbore.results.folder import Result, open_result
from overbore.results.subfolder import Subfolder


@dataclass(frozen=True)
class Options:
    """What all recordings of one job share."""

    method: str
    detector: Path | None
    calibration: Mapping[str, JsonValue]
    previous: Path | None


def inspect(
    recordings: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    rig: str | Path | None = None,
    runs: str | Path | None = None,
    method: str = "default",
    detector: str | Path | None = None,
    calibration: str | Path | None = None,
    previous: str | Path | None = None,
    cluster: str | None = None,
) -> Result:
    """Find the defects in ROS recordings and videos, given as files or folders, and write the result folder `out`.

    An input that cannot be used is listed in `result.run.failed`, and the others are finished.
    """
    paths = [Path(recordings)] if isinstance(recordings, str | Path) else [Path(path) for path in recordings]
    options = Options(method, _path(detector), _calibration(_path(calibration), method), _path(previous))
    jobs, refused = find_jobs(paths, _path(rig), _path(runs))
    settings: dict[str, JsonValue] = {
        "command": "pipe inspect",
        "method": method,
        "detector_sha256": Detector(detector).sha256 if detector else sha256(SHIPPED),
        "calibration": dict(options.calibration),
    }
    tasks = [
        batch.Task(
            job.name,
            [*job.input.files, *job.rig.files],
            partial(_inspect_one, job, options),
            {"rig": job.rig.model_dump(mode="json", exclude_defaults=True, exclude=_TABLES)},
        )
        for job in jobs
    ]
    return batch.run(tasks, out, settings, refused=refused, previous=options.previous, on="processes", cluster=cluster)


_TABLES = {"run": {"distance_log"}, "ultrasound": {"readings"}}  # hashed as inputs; their paths stay private


def _inspect_one(job: Job, options: Options, evidence: Subfolder) -> Source:
    method = choose_method(options.method)
    with job.input.open(job.rig) as run, tempfile.TemporaryDirectory(prefix="overbore-") as scratch:
        wall = Wall(Path(scratch))
        setting = Setting(job.input.path, job.rig, run.bore, wall, evidence, options.detector, options.calibration)
        branches = {sensor: method.branches[sensor](setting) for sensor in run.sensors if sensor in method.branches}
        feed(run, branches)
        findings = sorted(method.conclude(branches, setting), key=lambda finding: finding.start_m or 0)

        start_m, end_m = run.driven_m
        coverage = measure_coverage(wall, list(branches), start_m, end_m)
        source = Source(
            name=job.name,
            method=options.method,
            recorded=job.rig.run.date,
            findings=tuple(findings),
            gaps=(*_before_the_run(start_m), *coverage.gaps),
            notes=(*job.notes, *sorted(setting.notes)),
            pipe=_header(job, run).model_copy(update={"coverage": coverage.shares}),
        )
        source = run.describe(source)
        assert source.pipe
        if source.pipe.start_m is None:
            _forget_distances(evidence)
        else:
            store_wall(wall, evidence, start_m, max([end_m, *(finding.end_m or 0 for finding in findings)]))
    if options.previous:
        previous = open_result(options.previous)
        earlier = earlier_run(previous, job.name, source.pipe)
        return mark_changes(source, earlier, previous.evidence(earlier.name).read_wall() if earlier else ())
    return source


def _header(job: Job, run: Run) -> PipeRun:
    measured_mm = run.bore.measured_radius_m and round(run.bore.measured_radius_m * 2000, 1)
    known: dict[str, Any] = job.rig.pipe.model_dump() | {"diameter_mm": job.rig.pipe.diameter_mm or measured_mm}
    return PipeRun(
        **known,
        measured_diameter_mm=measured_mm,
        reversed=job.rig.run.reversed,
        operator=job.rig.run.operator,
        start_m=run.driven_m[0],
        end_m=run.driven_m[1],
    )


def _forget_distances(evidence: Subfolder) -> None:
    """A video with no counter has chainages that only tell places apart, and nobody should find them stored."""
    scores = evidence.read_scores()
    evidence.write_scores(
        {key: [""] * len(scores) if key.endswith("_m") else scores.text(key) for key in scores.titles}
    )


def _before_the_run(start_m: float) -> list[Gap]:
    return [Gap(reason="before the start of the run", start_m=0, end_m=start_m)] if start_m > 0.1 else []


def _calibration(path: Path | None, method: str) -> Mapping[str, JsonValue]:
    family = choose_method(method).family
    if path is None:
        return {}
    parts = read_calibration(path)
    if family not in parts:
        raise UsageError(path, f"it holds no calibration for --method {method}", "Calibrate on that method's results.")
    return parts[family]


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).resolve()
