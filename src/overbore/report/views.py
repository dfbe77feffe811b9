"""What the page draws of each source, kept under `report/` and loaded only when its sheet is opened."""

import json
import shutil
import uuid
from pathlib import Path

import joblib
import numpy as np

from overbore.arrays import Floats
from overbore.findings import Plot, Record
from overbore.report.pictures import Tile, radar_strips, wall_strips
from overbore.results.evidence import LineTrack, PipeTrack, Radargram, Source
from overbore.results.folder import Result
from overbore.results.subfolder import Subfolder
from overbore.results.writing import OUR_SUBFOLDER

FOLDER, SCRIPT, OUTLINE = "report", "view.js", "outline.json"
MAX_POINTS = 40_000  # of a curve
PATH_STEP_M, MAX_PATH = 2.0, 2000  # of a line on the plan
Curve = list[float | None]


class Outline(Record):
    """What is small enough to go into the page itself."""

    strips: dict[str, list[list[Tile]]] = {}
    extent: tuple[float, float] | None = None  # of the radargram
    time_ns: tuple[float, float] | None = None  # at the top and bottom of the radargram
    depths_m: list[float] = []  # at even steps from top to bottom
    path: list[tuple[float, float, float]] = []  # distance, latitude, longitude


class Detail(Record):
    """What is loaded on demand."""

    position_m: Curve = []
    curves: dict[str, Curve] = {}
    plots: list[tuple[Plot, ...]] = []  # of each finding


def outlines(result: Result) -> dict[str, Outline]:
    """Each source's outline, drawing the sources that have not been drawn yet."""
    (result.path / FOLDER).mkdir(exist_ok=True)
    folders = {name: folder(result, name) for name in result.sources}
    waiting = [name for name, path in folders.items() if not (path / OUTLINE).exists()]
    draw = joblib.delayed(_draw)
    pool = joblib.Parallel(min(max(len(waiting), 1), joblib.cpu_count(), 4), prefer="threads")
    pool(draw(result.sources[name], result.evidence(name), folders[name]) for name in waiting)
    return {name: Outline.model_validate_json((path / OUTLINE).read_bytes()) for name, path in folders.items()}


def sweep(result: Result) -> None:
    """Delete the pictures of sources that have been superseded."""
    for stale in set((result.path / FOLDER).iterdir()) - {folder(result, name) for name in result.sources}:
        if OUR_SUBFOLDER.fullmatch(stale.name):
            shutil.rmtree(stale, ignore_errors=True)


def folder(result: Result, source: str) -> Path:
    """Where a source's pictures are. Its name changes with the source's inputs and settings."""
    return result.path / FOLDER / result.evidence(source).path.name


def fixes(track: LineTrack | None) -> Floats:
    """Rows of distance, latitude and longitude, where all three are known."""
    if track is None or track.latitude is None or track.longitude is None:
        return np.empty((0, 3))
    rows = np.column_stack([track.position_m, track.latitude, track.longitude])
    return rows[np.isfinite(rows).all(axis=1)]


def _draw(source: Source, evidence: Subfolder, target: Path) -> None:
    """A draft that a stopped job leaves behind is swept by the next."""
    draft = target.with_name(f".draft-{uuid.uuid4().hex[:8]}")
    draft.mkdir()
    track: LineTrack | PipeTrack | None
    if source.radar:
        track = evidence.read_arrays("track", LineTrack)
        outline = _line_outline(evidence.read_arrays("radargram", Radargram), track, draft)
    else:
        track = evidence.read_arrays("track", PipeTrack)
        outline = Outline(strips=wall_strips(evidence.read_wall(), draft))
    detail = _detail(source, track).model_dump_json()
    (draft / SCRIPT).write_text(f"loaded({json.dumps(target.name)}, {detail});", encoding="utf-8")
    (draft / OUTLINE).write_text(outline.model_dump_json(), encoding="utf-8")
    shutil.rmtree(target, ignore_errors=True)
    draft.rename(target)


def _line_outline(radargram: Radargram | None, track: LineTrack | None, draft: Path) -> Outline:
    path = _path(fixes(track))
    if radargram is None:
        return Outline(path=path)
    rows, traces = radargram.processed.shape
    step, interval_ns, depths_m = radargram.spacing_m or 1.0, radargram.interval_ns, []
    if radargram.row_depth_m is not None:
        steps = np.linspace(0, rows - 1, 33)
        depths_m = np.interp(steps, np.arange(rows), np.nan_to_num(radargram.row_depth_m)).round(3).tolist()
    return Outline(
        strips=radar_strips(radargram, draft),
        extent=(-step / 2, (traces - 0.5) * step),
        time_ns=(0.0, (rows - 1) * interval_ns) if interval_ns else None,
        depths_m=depths_m,
        path=path,
    )


def _path(known: Floats) -> list[tuple[float, float, float]]:
    if not len(known):
        return []
    count = min(len(known), int(np.ptp(known[:, 0]) / PATH_STEP_M) + 2, MAX_PATH)
    kept = known[np.linspace(0, len(known) - 1, count).astype(int)]
    return [(round(along_m, 2), latitude, longitude) for along_m, latitude, longitude in kept.round(7).tolist()]


def _detail(source: Source, track: LineTrack | PipeTrack | None) -> Detail:
    plots = [finding.plots for finding in source.findings]
    if track is None or not len(track.position_m):
        return Detail(plots=plots)
    starts = np.arange(0, len(track.position_m), -(-len(track.position_m) // MAX_POINTS))
    curves = {}
    for name, values in vars(track).items():
        if name not in ("position_m", "latitude", "longitude") and values is not None and np.isfinite(values).any():
            worst = np.fmin if name in ("thickness_mm", "seen_depth_m") else np.fmax  # thinning out must hide no peak
            curves[name] = _listed(worst.reduceat(values, starts))
    return Detail(position_m=np.round(track.position_m[starts].astype(float), 3).tolist(), curves=curves, plots=plots)


def _listed(values: Floats) -> Curve:
    """To five figures of the largest value, with None for what is unknown."""
    known = np.isfinite(values)
    digits = 4 - int(np.log10(np.abs(values[known]).max(initial=0) or 1))
    listed = np.round(values.astype(float), digits).astype(object)
    listed[~known] = None
    return listed.tolist()
