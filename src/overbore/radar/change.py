"""What has changed since the last survey: each finding is `new`, `grown` or `unchanged`, or cannot be compared."""

from dataclasses import dataclass

import cv2
import numpy as np

from overbore.arrays import Floats
from overbore.findings import Change, Finding
from overbore.matching import Tolerance, match
from overbore.radar import alignment, velocity
from overbore.radar.alignment import Alignment
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line
from overbore.radar.detection import Detection
from overbore.radar.models import Velocity
from overbore.radar.penetration import Penetration
from overbore.results.evidence import LineTrack, Source

SAME_OBJECT = Tolerance(along_m=1.0, depth_m=0.8)
SAME_ECHO, NO_ECHO = 0.6, 0.45  # the correlation from which an echo was there last time, and below which it was not
GROWN_M, GROWN_SHARE, RISEN_M = 0.5, 0.3, 0.25
SAME_VELOCITY = 0.04
APPEARED_NOTE = "It is faint, but was not there last time."
FADED_NOTE = "It is faint now, but was an alarm last time."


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

    def marked(self, detection: Detection, depth_m: Floats, seen: Penetration) -> tuple[Finding, ...]:
        """The findings with `change` and `previous_m`, given the depth of each sample.

        The threshold is there to keep out stones and layers. An echo that has appeared is neither, so even a faint one
        is an alarm, as is one that was an alarm before the ground became more opaque.
        """
        findings, faint = detection.findings, detection.faint
        moved = [self._as_then(finding, depth_m) for finding in findings + faint]
        pairs = match(moved, self.last.findings, SAME_OBJECT)
        marked = []
        for index, (finding, place) in enumerate(zip(findings + faint, moved, strict=True)):
            likeness = self._likeness(finding, depth_m)
            old = self.last.findings[pairs[index]] if index in pairs else None
            old = old if old and (old.kind == finding.kind or likeness >= SAME_ECHO) else None
            change = self._change(place, old, likeness >= SAME_ECHO, float(seen.at(np.array(finding.centre_m))))
            update: dict[str, object] = {"change": change, "previous_m": old.centre_m if old else None}
            if finding.status == "review" and old and old.status == "alarm":
                update |= {"status": "alarm", "note": f"{finding.note} {FADED_NOTE}"}
            elif finding.status == "review" and change == "new" and likeness < NO_ECHO:
                update |= {"status": "alarm", "note": f"{finding.note} {APPEARED_NOTE}"}
            if index < len(findings) or "status" in update:
                marked.append(finding.model_copy(update=update))
        return tuple(marked)

    def notes(self, marked: tuple[Finding, ...]) -> tuple[str, ...]:
        """Sentences for the report."""
        way = ", walked the other way" if self.aligned.reversed else ""
        start_m = self.aligned.then(0)
        notes = [f"Compared with the last survey's {self.last.name}{way}: this line starts at its {start_m:.1f} m."]
        if any(finding.change is None for finding in marked):
            notes.append("Findings with no mark of change lie where the last survey did not see.")
        return tuple(notes)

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

    def _likeness(self, finding: Finding, depth_m: Floats) -> float:
        """The best correlation of an echo with the same place last time, give or take a few traces and samples."""
        step_m, slack = self.line.spacing_m, SAMPLES_PER_PERIOD // 3
        first, last = (round((edge_m or 0) / step_m) for edge_m in (finding.start_m, finding.end_m))
        first, last = max(first - 5, 0), min(last + 5, len(self.now) - 1)
        rows = slice(alignment.SURFACE, min(alignment.DEEPEST, self.now.shape[1]))
        if finding.depth_m is not None:
            roof = int(np.searchsorted(depth_m, finding.depth_m))
            rows = slice(max(roof - SAMPLES_PER_PERIOD, 0), min(roof + 2 * SAMPLES_PER_PERIOD, self.now.shape[1]))
        there = [self.aligned.then(trace * step_m) for trace in range(first - slack, last + slack + 1)]
        traces = np.rint(np.array(there) / step_m).astype(int).clip(0, len(self.then) - 1)
        old = alignment.delayed(self.then[traces], self.aligned.delay, slice(rows.start - slack, rows.stop + slack))
        return float(cv2.matchTemplate(old, self.now[first : last + 1, rows], cv2.TM_CCORR_NORMED).max())


def _grown(now: Finding, then: Finding) -> bool:
    width_m, before_m = ((f.end_m or 0) - (f.start_m or 0) for f in (now, then))
    risen = now.depth_m is not None and then.depth_m is not None and then.depth_m - now.depth_m > RISEN_M
    return risen or width_m - before_m > max(GROWN_M, GROWN_SHARE * before_m)
