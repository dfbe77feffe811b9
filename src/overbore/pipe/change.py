"""`--previous`: lays an earlier run of a pipe over this one, by their joints, and marks what is new or has grown."""

from collections.abc import Iterable, Sequence

import numpy as np

from overbore.arrays import Floats
from overbore.findings import Finding, Sensor
from overbore.matching import Tolerance, degrees_apart, match
from overbore.results.evidence import PipeRun, Source, WallTile
from overbore.results.folder import Result

JOINTS = ("joint", "joint_offset")
LARGEST_SHIFT_M = 3.0  # between two crews' zeros at one manhole
SAME_LANDMARK = Tolerance(along_m=0.1, drift=0.01)
SAME_DEFECT = Tolerance(along_m=0.2, angle_deg=30)
LEAST_GROWTH_MM = {"wall_thinning": 1.5, "crack": 2.0, "deformation": 8.0}  # beyond what two runs differ by anyway
USUAL_GROWTH_MM = 4.0
MIDDLE_M, MIDDLE_DEG = 0.05, 5.0


def earlier_run(previous: Result, name: str, pipe: PipeRun) -> Source | None:
    """The earlier run of this pipe: by its manholes or id where both say, otherwise by name, or as the only one."""
    runs = [(source, source.pipe) for source in previous.sources.values() if source.pipe]
    same = [(source, run) for source, run in runs if _same_pipe(run, pipe)]
    if same:
        return min(same, key=lambda pair: _from_other_end(pair[1], pipe))[0]
    unknown = [source for source, run in runs if _same_pipe(run, pipe) is None]
    return next((source for source in unknown if source.name == name or len(runs) == 1), None)


def mark_changes(source: Source, earlier: Source | None, earlier_wall: Iterable[WallTile]) -> Source:
    """Set `change` and `previous_m`. What the earlier run could not have seen is left unmarked, never called new."""
    assert source.pipe
    if earlier is None or earlier.pipe is None or earlier.pipe.start_m is None or source.pipe.start_m is None:
        note = "No earlier run of this pipe with distances was found, so changes are not marked."
        return source.model_copy(update={"notes": (*source.notes, note)})
    mirrored = _from_other_end(earlier.pipe, source.pipe)
    length_m = source.pipe.length_m or earlier.pipe.length_m
    moved = [_moved(f, np.array([0, 1]), np.array([0, -1 if mirrored else 1]), mirrored) for f in source.findings]
    shift_m = _shift(moved, earlier.findings, length_m if mirrored else 0.0)
    if shift_m is None:
        note = "The earlier run came from the other end and shares too few landmarks, so changes are not marked."
        return source.model_copy(update={"notes": (*source.notes, note)})
    here_m, there_m = _anchors(moved, earlier.findings, shift_m)
    moved = [_moved(finding, here_m, there_m, False) for finding in moved]
    pairs = match(moved, earlier.findings, SAME_DEFECT)
    named = _same_pipe(earlier.pipe, source.pipe) or source.name == earlier.name
    if not (named or _recognised(moved, earlier.findings, pairs)):
        note = f"Nothing shows that {earlier.name} is this pipe, so changes are not marked. Give both runs' manholes."
        return source.model_copy(update={"notes": (*source.notes, note)})
    seen = _seen_before(moved, earlier, earlier_wall)
    findings = tuple(
        finding.model_copy(update=_change(there, earlier.findings[pairs[i]] if i in pairs else None, i in seen))
        for i, (finding, there) in enumerate(zip(source.findings, moved, strict=True))
    )
    note = f"Compared with the earlier run {earlier.name}, aligned on {len(here_m) - 2} joints and other landmarks."
    return source.model_copy(update={"findings": findings, "notes": (*source.notes, note)})


def _same_pipe(a: PipeRun, b: PipeRun) -> bool | None:
    if a.pipe_id and b.pipe_id:
        return a.pipe_id.casefold() == b.pipe_id.casefold()
    return set(a.manhole_keys) == set(b.manhole_keys) if all(a.manhole_keys + b.manhole_keys) else None


def _from_other_end(a: PipeRun, b: PipeRun) -> bool:
    first, second = a.manhole_keys[0], b.manhole_keys[0]
    return first != second if first and second else a.reversed != b.reversed


def _recognised(findings: Sequence[Finding], earlier: Sequence[Finding], pairs: dict[int, int]) -> bool:
    """Whether the defects show that two runs are of one pipe. Joints cannot, since all pipes have them."""
    again = sum(findings[i].kind == earlier[j].kind and earlier[j].firm for i, j in pairs.items())
    return again >= max(2, sum(finding.firm for finding in earlier) / 2)


def _shift(findings: Sequence[Finding], earlier: Sequence[Finding], expected_m: float | None) -> float | None:
    """The shift that most landmarks agree on. Joints repeat, so of equal shifts the one nearest to expected wins."""
    shifts = np.array(
        [
            (old.centre_m or 0) - (new.centre_m or 0)
            for new in findings
            for old in earlier
            if new.status != "review" and (new.kind == old.kind or {new.kind, old.kind} <= set(JOINTS))
        ]
    )
    if expected_m is not None:
        shifts = shifts[np.abs(shifts - expected_m) <= LARGEST_SHIFT_M]
    if not len(shifts):
        return expected_m
    shifts.sort()
    votes = np.searchsorted(shifts, shifts + 0.1) - np.searchsorted(shifts, shifts - 0.1)
    if expected_m is None:
        rivals = votes[np.abs(shifts - shifts[votes.argmax()]) > 0.5]
        return float(shifts[votes.argmax()]) if votes.max() >= max(3, rivals.max(initial=0) + 2) else None
    best = np.argmax(votes - 1.5 * np.abs(shifts - expected_m))
    return float(shifts[best]) if votes[best] >= 2 else expected_m


def _anchors(findings: Sequence[Finding], earlier: Sequence[Finding], shift_m: float) -> tuple[Floats, Floats]:
    """Chainages of the shared joints in each run, between which the two odometers' drift is shared out."""
    landmarks = (*JOINTS, "lateral")
    new = [
        _moved(f, np.array([0, 1]), np.array([shift_m, shift_m + 1]), False) for f in findings if f.kind in landmarks
    ]
    old = [f for f in earlier if f.kind in landmarks]
    pairs = sorted((new[i].centre_m or 0, old[j].centre_m or 0) for i, j in match(new, old, SAME_LANDMARK).items())
    here_m, there_m = np.array(pairs or [(shift_m, shift_m)]).T
    inner = slice(None) if pairs else slice(0)
    return (
        np.concatenate([[here_m[0] - 1], here_m[inner], [here_m[-1] + 1]]) - shift_m,
        np.concatenate([[there_m[0] - 1], there_m[inner], [there_m[-1] + 1]]),
    )


def _moved(finding: Finding, here_m: Floats, there_m: Floats, mirrored: bool) -> Finding:
    """A finding on another run's chainage, by a piecewise linear map that carries on past its ends."""
    ends_m = np.array([finding.start_m, finding.end_m], float)
    beyond_m = ends_m - np.clip(ends_m, here_m[0], here_m[-1])
    start_m, end_m = sorted((np.interp(ends_m, here_m, there_m) + (-beyond_m if mirrored else beyond_m)).tolist())
    angle_deg = -finding.angle_deg % 360 if mirrored and finding.angle_deg is not None else finding.angle_deg
    return finding.model_copy(update={"start_m": start_m, "end_m": end_m, "angle_deg": angle_deg})


def _change(finding: Finding, old: Finding | None, seen_before: bool) -> dict[str, object]:
    if old is None or (old.status == "feature" and finding.status != "feature"):
        return {"change": "new"} if finding.status != "feature" and seen_before else {}
    grown = finding.kind != old.kind and finding.status != "feature"  # a crack that has become a hole
    if finding.kind == old.kind and finding.status != "feature":
        if finding.size_mm is not None and old.size_mm is not None:
            least_mm = max(LEAST_GROWTH_MM.get(finding.kind, USUAL_GROWTH_MM), 0.2 * old.size_mm)
            grown = finding.size_mm - old.size_mm > least_mm
        now_m, before_m = ((f.end_m or 0) - (f.start_m or 0) for f in (finding, old))
        grown |= now_m - before_m > max(0.3, 0.5 * before_m)
    return {"change": "grown" if grown else "unchanged", "previous_m": old.centre_m}


def _seen_before(findings: Sequence[Finding], earlier: Source, wall: Iterable[WallTile]) -> set[int]:
    """The findings whose place was inspected last time, by a sensor that sees them now."""
    seen = set()
    for tile in wall:
        for index, finding in enumerate(findings):
            centre_m = finding.centre_m or 0
            if tile.start_m <= centre_m < tile.end_m:
                blind = {gap.sensor for gap in earlier.gaps if (gap.start_m or 0) <= centre_m <= (gap.end_m or 0)}
                sensors = {said.sensor for said in finding.testimony if (said.score or 0) >= 0.3} - blind
                if any(_touched(tile, sensor, finding) for sensor in sensors):
                    seen.add(index)
    return seen


def _touched(tile: WallTile, sensor: Sensor, finding: Finding) -> bool:
    """Whether the sensor inspected the middle of a finding: half of it, or for the probe's thin path any of it."""
    cells = getattr(tile, f"seen_{sensor}")
    if cells is None:
        return False
    rows, columns = cells.shape
    along_m = np.linspace(tile.start_m, tile.end_m, columns)
    cells = cells[:, np.abs(along_m - (finding.centre_m or 0)) <= MIDDLE_M]
    if finding.angle_deg is not None:
        apart_deg = degrees_apart((np.arange(rows) + 0.5) * 360 / rows, finding.angle_deg)
        cells = cells[apart_deg <= max(MIDDLE_DEG, (finding.span_deg or 0) / 2)]
    return bool(cells.any() if sensor == "ultrasound" else cells.mean() >= 0.5)
