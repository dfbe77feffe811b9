"""What has changed since the last survey: each finding is `new`, `grown` or `unchanged`, or cannot be compared."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from overbore.arrays import Floats
from overbore.errors import UsageError
from overbore.findings import Change, Finding
from overbore.matching import Tolerance, match
from overbore.radar import alignment
from overbore.radar.alignment import Alignment
from overbore.radar.conditioning import SAMPLES_PER_PERIOD
from overbore.radar.formats import gps
from overbore.results.evidence import LineTrack, Radargram
from overbore.results.folder import open_result, read_source
from overbore.results.subfolder import Subfolder

SAME_OBJECT = Tolerance(along_m=1.0, depth_m=0.8)
NEARBY_M, MOST_NEIGHBOURS = 10.0, 3  # lines that are tried when the name does not tell
SAME_ECHO = 0.6  # the correlation from which an echo was already there
GROWN_M, GROWN_SHARE, RISEN_M = 0.5, 0.3, 0.25


@dataclass(frozen=True)
class LastLine:
    """A line of the last survey."""

    name: str
    evidence: Subfolder
    places: Floats  # (points, 2) latitudes and longitudes along it


@dataclass(frozen=True)
class LastSurvey:
    """The radar lines of an earlier result folder."""

    lines: tuple[LastLine, ...]

    @classmethod
    def open(cls, previous: str | Path) -> "LastSurvey":
        """Index the folder given as `--previous`."""
        result = open_result(previous)
        evidence = {n: result.evidence(n) for n, s in result.sources.items() if s.radar and s.radar.velocity_m_ns}
        if not evidence:
            raise UsageError(previous, "it holds no radar lines", "Give the result folder of the last radar survey.")
        lines = (LastLine(n, folder, _places(folder.read_arrays("track", LineTrack))) for n, folder in evidence.items())
        return cls(tuple(lines))

    def compare(
        self, name: str, findings: tuple[Finding, ...], radargram: Radargram, track: LineTrack
    ) -> tuple[tuple[Finding, ...], tuple[str, ...]]:
        """The findings with `change` and `previous_m` set, and notes for the report."""
        assert radargram.spacing_m
        now = alignment.texture(radargram, radargram)
        for last in self._likely(name, _places(track)):
            old = last.evidence.read_arrays("radargram", Radargram)
            then = alignment.texture(old, radargram) if old else None
            if then is not None and (aligned := alignment.align(now, then, radargram.spacing_m)):
                marked = _marked(findings, last, aligned, radargram, now, then)
                return marked, _notes(last.name, aligned, marked)
        return findings, ("No line of the last survey shows this ground, so changes are not marked.",)

    def _likely(self, name: str, places: Floats) -> list[LastLine]:
        """The line of the same name, then the nearest by GPS; without GPS, any line of a small survey."""
        apart_m = {line.name: _apart_m(places, line.places) for line in self.lines}
        near = [line for line in self.lines if line.name != name and not apart_m[line.name] > NEARBY_M]
        near.sort(key=lambda line: np.nan_to_num(apart_m[line.name], nan=NEARBY_M))
        return [line for line in self.lines if line.name == name] + near[: MOST_NEIGHBOURS if len(places) else 20]


def _marked(
    findings: tuple[Finding, ...], last: LastLine, aligned: Alignment, radargram: Radargram, now: Floats, then: Floats
) -> tuple[Finding, ...]:
    source = read_source(last.evidence)
    track = last.evidence.read_arrays("track", LineTrack)
    before = last.evidence.read_arrays("radargram", Radargram)
    assert source.radar and track and track.seen_depth_m is not None and before
    moved = [_as_then(finding, aligned, radargram, before) for finding in findings]
    pairs = match(moved, source.findings, SAME_OBJECT)
    marked = []
    for index, (finding, place) in enumerate(zip(findings, moved, strict=True)):
        old = source.findings[pairs[index]] if index in pairs else None
        centre_m = place.centre_m or 0.0
        same_echo = _likeness(finding, aligned, radargram, now, then) >= SAME_ECHO
        seen_m = np.interp(centre_m, track.position_m, track.seen_depth_m)
        change: Change | None
        if old and (old.kind == finding.kind or same_echo):
            change = "grown" if _grown(place, old) and not same_echo else "unchanged"
        elif same_echo:  # it was there, below the threshold
            change, old = "unchanged", None
        elif 0 <= centre_m <= (source.radar.length_m or 0) and seen_m >= (place.depth_m or 0):
            change, old = "new", None
        else:
            change, old = None, None
        marked.append(finding.model_copy(update={"change": change, "previous_m": old.centre_m if old else None}))
    return tuple(marked)


def _as_then(finding: Finding, aligned: Alignment, now: Radargram, then: Radargram) -> Finding:
    """A finding where the last survey would have put it, with that survey's distances and velocity."""
    assert now.row_depth_m is not None and then.row_depth_m is not None and now.interval_ns and then.interval_ns
    start_m, end_m = sorted(aligned.then(edge_m or 0.0) for edge_m in (finding.start_m, finding.end_m))
    depth_m = None
    if finding.depth_m is not None:
        row = np.searchsorted(now.row_depth_m, finding.depth_m) * now.interval_ns / then.interval_ns / aligned.delay
        depth_m = float(np.interp(row, np.arange(len(then.row_depth_m)), then.row_depth_m))
    return finding.model_copy(update={"start_m": start_m, "end_m": end_m, "depth_m": depth_m})


def _likeness(finding: Finding, aligned: Alignment, radargram: Radargram, now: Floats, then: Floats) -> float:
    """The best correlation of a finding's echo with the same place last time, give or take a few traces and samples."""
    assert radargram.spacing_m and radargram.row_depth_m is not None
    slack = SAMPLES_PER_PERIOD // 2
    first, last = (round((edge_m or 0) / radargram.spacing_m) for edge_m in (finding.start_m, finding.end_m))
    first, last = max(first - 5, 0), min(last + 5, len(now) - 1)
    rows = slice(alignment.SURFACE, now.shape[1])
    if finding.depth_m is not None:
        roof = int(np.searchsorted(radargram.row_depth_m, finding.depth_m))
        rows = slice(max(roof - SAMPLES_PER_PERIOD, 0), min(roof + 2 * SAMPLES_PER_PERIOD, now.shape[1]))
    there = [aligned.then(trace * radargram.spacing_m) for trace in range(first - slack, last + slack + 1)]
    traces = np.rint(np.array(there) / radargram.spacing_m).astype(int).clip(0, len(then) - 1)
    old = alignment.delayed(then[traces], aligned.delay, slice(rows.start - slack, rows.stop + slack))
    return float(cv2.matchTemplate(old, now[first : last + 1, rows], cv2.TM_CCORR_NORMED).max())


def _grown(now: Finding, then: Finding) -> bool:
    width_m, before_m = ((f.end_m or 0) - (f.start_m or 0) for f in (now, then))
    risen = now.depth_m is not None and then.depth_m is not None and then.depth_m - now.depth_m > RISEN_M
    return risen or width_m - before_m > max(GROWN_M, GROWN_SHARE * before_m)


def _notes(name: str, aligned: Alignment, marked: tuple[Finding, ...]) -> tuple[str, ...]:
    way = ", walked the other way" if aligned.reversed else ""
    notes = [f"Compared with the last survey's {name}{way}: this line starts at its {aligned.then(0):.1f} m."]
    if abs(aligned.delay - 1) > 0.04:
        later = f"{abs(aligned.delay - 1):.0%} {'later' if aligned.delay > 1 else 'earlier'}"
        notes.append(
            f"Echoes arrive {later} than last time, so the velocity should be last time's over {aligned.delay:.2f}."
        )
    if any(finding.change is None for finding in marked):
        notes.append("Findings with no mark of change lie where the last survey did not see.")
    return tuple(notes)


def _places(track: LineTrack | None) -> Floats:
    if not track or track.latitude is None or track.longitude is None:
        return np.empty((0, 2))
    places = np.column_stack([track.latitude, track.longitude])
    return places[np.isfinite(track.latitude)][:: 1 + len(places) // 1000]


def _apart_m(first: Floats, second: Floats) -> float:
    """How near two lines run where they are nearest, or NaN if either has no GPS."""
    if not (len(first) and len(second)):
        return np.nan
    first = first[:: 1 + len(first) // 50]
    points = gps.local_m(*np.concatenate([first, second]).T) @ np.array([1, 1j])
    return float(np.quantile(np.abs(points[: len(first), None] - points[len(first) :]).min(axis=1), 0.25))
