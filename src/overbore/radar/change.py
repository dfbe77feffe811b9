"""What has changed since the last survey: each finding is `new`, `grown` or `unchanged`, or cannot be compared."""

from dataclasses import dataclass

import cv2
import numpy as np

from overbore.arrays import Floats
from overbore.findings import Change, Finding
from overbore.matching import Tolerance, match
from overbore.radar import alignment, focusing, velocity
from overbore.radar.alignment import Alignment
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line
from overbore.radar.detection import Detection
from overbore.radar.models import Velocity
from overbore.radar.penetration import Penetration
from overbore.results.evidence import LineTrack, Source

SAME_OBJECT = Tolerance(along_m=1.0, depth_m=0.8)
SAME_ECHO, NO_ECHO = 0.6, 0.45  # the share of an echo that was there last time: from it is old, and below it is new
GROWN_M, GROWN_SHARE, RISEN_M = 0.5, 0.3, 0.25
SLACK = 2  # traces and samples by which the alignment may be out
CONTEXT_WAVELENGTHS = 5
FLANKS_M = 2.5
SAME_VELOCITY = 0.04
APPEARED_NOTE = "It is faint, but was not there last time."
FADED_NOTE = "It is faint now, but was an alarm last time."


@dataclass(frozen=True)
class _Compared:
    finding: Finding
    plea: str  # why it is an alarm however faint, if it is


@dataclass(frozen=True)
class Repeat:
    """A line, and the last survey of the same ground."""

    line: Line
    last: Source
    last_track: LineTrack
    last_depth_m: Floats  # of each sample of `then`
    now: Floats  # both surveys' textures, on this one's grid
    then: Floats
    aligned: Alignment

    def corrected(self, used: Velocity) -> Velocity:
        """The velocity to scan with. Last time's no longer holds if the ground has become wetter or drier."""
        assert self.last.radar and self.last.radar.velocity_m_ns
        stale = abs(used.m_ns / self.last.radar.velocity_m_ns - 1) < SAME_VELOCITY
        if stale and abs(self.aligned.delay - 1) > SAME_VELOCITY:
            return velocity.delayed(used, self.aligned.delay)
        return used

    def marked(self, detection: Detection, velocity_m_ns: float, seen: Penetration) -> tuple[Finding, ...]:
        """The findings with `change` and `previous_m`.

        The threshold is there to keep out stones and layers. An echo that has appeared is neither, so even a faint one
        is an alarm, as is one that was an alarm before the ground became more opaque.
        """
        rows = [each.finding for each in self._compared(detection.findings, velocity_m_ns, seen)]
        for faint in self._compared(detection.faint, velocity_m_ns, seen):
            near = [row for row in rows if row.kind == "void" and _part_of(faint.finding, row)]
            if faint.plea and not any(row.status == "alarm" for row in near):
                update = {"status": "alarm", "note": f"{faint.finding.note} {faint.plea}"}
                rows = [row for row in rows if row not in near] + [faint.finding.model_copy(update=update)]
        return tuple(rows)

    def notes(self, marked: tuple[Finding, ...]) -> tuple[str, ...]:
        """Sentences for the report."""
        way = ", walked the other way" if self.aligned.reversed else ""
        start_m = self.aligned.then(0)
        notes = [f"Compared with the last survey's {self.last.name}{way}: this line starts at its {start_m:.1f} m."]
        if any(finding.change is None for finding in marked):
            notes.append("Findings with no mark of change lie where the last survey did not see.")
        return tuple(notes)

    def _compared(self, findings: tuple[Finding, ...], velocity_m_ns: float, seen: Penetration) -> list[_Compared]:
        moved = [self._as_then(finding, self.line.depth_m(velocity_m_ns)) for finding in findings]
        pairs = match(moved, self.last.findings, SAME_OBJECT)
        compared = []
        for index, (finding, place) in enumerate(zip(findings, moved, strict=True)):
            share = self._old_share(finding, velocity_m_ns)
            old = self.last.findings[pairs[index]] if index in pairs else None
            if old and share < SAME_ECHO and (old.kind != finding.kind or (share < NO_ECHO and old.status == "review")):
                old = None  # a neighbour, and not this object
            change = self._change(place, old, share >= SAME_ECHO, float(seen.at(np.array(finding.centre_m))))
            marked = finding.model_copy(update={"change": change, "previous_m": old.centre_m if old else None})
            plea = APPEARED_NOTE if change == "new" and share < NO_ECHO else ""
            compared.append(_Compared(marked, FADED_NOTE if old and old.status == "alarm" else plea))
        return compared

    def _change(self, place: Finding, old: Finding | None, same_echo: bool, seen_now_m: float) -> Change | None:
        assert self.last.radar and self.last_track.seen_depth_m is not None
        if same_echo:  # with no row last time, it lay below the threshold
            return "unchanged"
        if old:
            return "grown" if _grown(place, old) else "unchanged"
        centre_m = place.centre_m or 0.0
        seen_m = np.interp(centre_m, self.last_track.position_m, self.last_track.seen_depth_m)
        # A void shows from below the depth seen. If it shows now, it would have then, unless that survey saw less.
        would_show = seen_m >= min(place.depth_m or 0, 0.9 * seen_now_m)
        return "new" if would_show and 0 <= centre_m <= (self.last.radar.length_m or 0) else None

    def _as_then(self, finding: Finding, depth_m: Floats) -> Finding:
        """A finding where the last survey would have put it, with that survey's distances and velocity."""
        start_m, end_m = sorted(self.aligned.then(edge_m or 0.0) for edge_m in (finding.start_m, finding.end_m))
        roof_m = None
        if finding.depth_m is not None:
            sample = np.searchsorted(depth_m, finding.depth_m) / self.aligned.delay
            roof_m = float(np.interp(sample, np.arange(len(self.last_depth_m)), self.last_depth_m))
        return finding.model_copy(update={"start_m": start_m, "end_m": end_m, "depth_m": roof_m})

    def _old_share(self, finding: Finding, velocity_m_ns: float) -> float:
        """How much of an echo was there last time: about 1 for all of it, and 0 for none.

        Both surveys are migrated here, so that the echo outweighs the old clutter that its hyperbola crosses.
        """
        step_m, period = self.line.spacing_m, SAMPLES_PER_PERIOD
        first, last = (round((edge_m or 0) / step_m) for edge_m in (finding.start_m, finding.end_m))
        top, bottom = alignment.SURFACE, min(alignment.DEEPEST, self.now.shape[1])
        if finding.depth_m is not None:
            roof = round(2 * finding.depth_m / velocity_m_ns / self.line.interval_ns)
            top, bottom = max(roof - period // 2, SLACK), max(roof + period, period)
        margin = max(round(CONTEXT_WAVELENGTHS * self.line.wavelength_m / step_m), SLACK)
        traces = np.arange(first - margin, last + margin + 1).clip(0, len(self.now) - 1)
        there = np.rint([self.aligned.then(trace * step_m) / step_m for trace in traces]).astype(int)
        samples = slice(0, bottom + 3 * period)
        now, then = (
            focusing.migrate(alignment.delayed(echoes, delay, samples), self.line, velocity_m_ns).image()
            for echoes, delay in (
                (self.now[traces], 1),
                (self.then[there.clip(0, len(self.then) - 1)], self.aligned.delay),
            )
        )
        around = slice(max(top - 2 * period, 0), bottom)
        louder = np.median(np.abs(then[:, around])) / (np.median(np.abs(now[:, around])) + 1e-6)
        echo = now.real[margin:-margin, top:bottom].copy()
        place = then.real[margin - SLACK : len(then) - margin + SLACK, top - SLACK : bottom + SLACK].copy()
        return float(cv2.matchTemplate(place, echo, cv2.TM_CCORR).max() / (louder * np.vdot(echo, echo) + 1e-6))


def _part_of(faint: Finding, row: Finding) -> bool:
    """Whether a faint echo may be a flank, the floor or the ringing of a listed object."""
    gap_m = max((faint.start_m or 0) - (row.end_m or 0), (row.start_m or 0) - (faint.end_m or 0))
    apart = faint.change != row.change and abs((faint.depth_m or 0) - (row.depth_m or 0)) > SAME_OBJECT.depth_m
    return gap_m <= (0 if apart else FLANKS_M)


def _grown(now: Finding, then: Finding) -> bool:
    width_m, before_m = ((f.end_m or 0) - (f.start_m or 0) for f in (now, then))
    risen = now.depth_m is not None and then.depth_m is not None and then.depth_m - now.depth_m > RISEN_M
    return risen or width_m - before_m > max(GROWN_M, GROWN_SHARE * before_m)
