"""A video as a run: its frames given a distance and a heading, and picked so that each viewpoint comes once."""

import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from overbore import progress
from overbore.arrays import Bools, Floats
from overbore.findings import Finding, Sensor
from overbore.pipe.camera.chainage import locate
from overbore.pipe.camera.heading import turned_to, vanishing_point
from overbore.pipe.camera.quality import JUDGEABLE, assess
from overbore.pipe.camera.spool import EVERY_S, Spool
from overbore.pipe.camera.text import painted_out, text_mask
from overbore.pipe.measurements import Frame, Measurement
from overbore.pipe.rig import Rig
from overbore.results.evidence import Gap, Source

LOOK_AGAIN_S = 1.0  # while the camera stands
OVERLAY_S = 2.0  # for choosing frames, text that old is near enough
PAN = 0.12  # a shift of the vanishing point, in shares of the picture, that makes another viewpoint
BLIND_M = 1.0  # an obstacle may hide the vanishing point for this far; any further, and the camera faces the wall
SHORTEST_GAP_S = 1.0
SIDEWAYS, UNLOCATED, MISSING = "not looking along the pipe", "no distance known", "frames missing from the file"


@contextmanager
def open_video(path: Path, rig: Rig) -> Iterator["Footage"]:
    """Decode a video and follow the camera through it."""
    with tempfile.TemporaryFile(prefix="overbore-") as store:
        yield Footage(Spool(path, store), rig)


class Footage:
    """The `Run` of a video. With no counter or log its chainages only tell places apart, and `describe` drops them."""

    sensors: tuple[Sensor, ...] = ("camera",)

    def __init__(self, spool: Spool, rig: Rig) -> None:
        self._spool = spool
        self._notes: list[str] = []
        self._course = locate(spool, rig, self._notes)
        self.bore = self._course.bore
        self._overlay: tuple[float, Bools] | None = None  # when its text was last looked for, and where it lay
        # Why each picture showed nothing: "" if it did, and None if it was not looked at.
        self._faults: list[str | None] = [UNLOCATED if math.isnan(x) else None for x in self._course.chainage_m]

    @property
    def driven_m(self) -> tuple[float, float]:
        """The least and greatest chainage of the camera."""
        return float(np.nanmin(self._course.chainage_m)), float(np.nanmax(self._course.chainage_m))

    def measurements(self, steps_m: Mapping[Sensor, float]) -> Iterator[tuple[Sensor, Measurement]]:
        """One frame for each step of pipe and each way of looking at it. The pull-back only fills in the rest."""
        if "camera" not in steps_m:
            return
        chainage_m, time_s = self._course.chainage_m, self._spool.time_s
        places = np.floor((chainage_m - self.driven_m[0]) / max(steps_m["camera"], 0.01))
        views: dict[float, list[Floats]] = {}
        point, point_m, arrived_s, looked_s = np.array([0.5, 0.5]), self.driven_m[0], 0.0, -math.inf
        for index in progress.track(np.flatnonzero(np.isfinite(places)).tolist(), "Inspecting", len(places)):
            place, now_s = places[index], time_s[index]
            arrived_s = arrived_s if index and places[index - 1] == place else now_s
            leaving = index + 1 == len(places) or places[index + 1] != place
            passing = self._course.source and now_s - arrived_s < 2 * LOOK_AGAIN_S  # only a counter can say so
            if place in views and (passing or now_s - looked_s < LOOK_AGAIN_S):
                self._faults[index] = "" if self._course.source else None
                continue
            if not leaving and self._faults[index - 1] and now_s - looked_s < LOOK_AGAIN_S:
                continue
            looked_s = now_s
            found, fault = self._look(index)
            if found is not None:
                point, point_m = found, chainage_m[index]
            elif not fault and (abs(chainage_m[index] - point_m) > BLIND_M or not (views or self._course.source)):
                fault = SIDEWAYS
            self._faults[index] = fault
            if place in views:
                wanted = found is not None and all(np.hypot(*(found - seen)) > PAN for seen in views[place])
            else:
                wanted = found is not None or (leaving and fault != SIDEWAYS)
            if wanted:
                if not fault:
                    views.setdefault(place, []).append(point)
                yield "camera", self._frame(index, point)

    def describe(self, source: Source) -> Source:
        """Add the duration, the source of distance, the notes and the times of what was not seen."""
        assert source.pipe
        header: dict[str, object] = {"duration_s": self._spool.duration_s, "distance_source": self._course.source}
        findings, gaps, notes = source.findings, self._gaps(), [*self._notes, *source.notes]
        if self._course.source:
            gaps = [*(self._timed(gap, gaps) for gap in source.gaps), *(gap for gap in gaps if gap.start_m is None)]
        else:
            findings = tuple(sorted(map(_without_distance, findings), key=lambda finding: finding.video_s or 0))
            gaps = [gap.model_copy(update={"start_m": None, "end_m": None}) for gap in gaps]
            lost_s = sum((gap.end_s or 0) - (gap.start_s or 0) for gap in gaps if gap.reason != MISSING)
            share = min(source.pipe.coverage.get("camera", 0.0), max(0.0, 1 - lost_s / self._spool.duration_s))
            header |= {"start_m": None, "end_m": None, "coverage": {"camera": share}}
        if cut_off := self._cut_off():
            gaps.append(cut_off)
            notes.append(f"The file is cut off: {cut_off.start_s:.0f} s of its {cut_off.end_s:.0f} s could be read.")
        update = {"findings": findings, "gaps": tuple(gaps), "notes": tuple(notes)}
        return source.model_copy(update=update | {"pipe": source.pipe.model_copy(update=header)})

    def _look(self, index: int) -> tuple[Floats | None, str]:
        """A picture's vanishing point, if it shows one, and why it cannot be judged, if it cannot."""
        small = self._spool.small(index)
        if self._overlay is None or self._spool.time_s[index] - self._overlay[0] >= OVERLAY_S:
            self._overlay = self._spool.time_s[index], text_mask(small)
        overlay = self._overlay[1]
        quality = assess(small, overlay)
        if quality.reliability < JUDGEABLE:
            return None, quality.fault
        return vanishing_point(painted_out(small, overlay)), ""

    def _frame(self, index: int, point: Floats) -> Frame:
        lens, position = self._course.lens, np.array([self._course.chainage_m[index], 0, 0])  # operators centre it
        time_s = float(self._spool.time_s[index])
        return Frame(time_s, position, turned_to(point, lens), lens, partial(self._spool.image, index))

    def _gaps(self) -> list[Gap]:
        """The spells of the video that showed nothing. A picture that was skipped is taken to be like the last."""
        time_s, gaps = np.append(self._spool.time_s, self._spool.duration_s), []
        first, reason = 0, ""
        for index, fault in enumerate([*self._faults, ""]):
            if fault is None or fault == reason:
                continue
            if reason and time_s[index] - time_s[first] >= min(SHORTEST_GAP_S, self._spool.duration_s / 2):
                driven_m = self._course.chainage_m[first:index]
                start_m, end_m = (None, None) if reason == UNLOCATED else (driven_m.min(), driven_m.max())
                span = {"start_s": time_s[first], "end_s": time_s[index], "start_m": start_m, "end_m": end_m}
                gaps.append(Gap(reason=reason, sensor="camera", **span))
            first, reason = index, fault
        for index in np.flatnonzero(np.diff(time_s) > 2 * SHORTEST_GAP_S + EVERY_S).tolist():
            gaps.append(Gap(reason=MISSING, sensor="camera", start_s=time_s[index], end_s=time_s[index + 1]))
        return gaps

    def _timed(self, gap: Gap, spells: list[Gap]) -> Gap:
        """A stretch of unseen wall, with the spell of the video that should have shown it."""
        if gap.start_m is None or gap.end_m is None or gap.sensor is None:
            return gap
        for spell in spells:
            if spell.start_m is not None and spell.end_m is not None:
                ahead_m = 2 * self.bore.radius_m
                if spell.start_m <= gap.end_m and spell.end_m + ahead_m >= (gap.start_m + gap.end_m) / 2:
                    return gap.model_copy(update=spell.model_dump(include={"reason", "start_s", "end_s"}))
        return gap

    def _cut_off(self) -> Gap | None:
        read_s, stated_s = self._spool.duration_s, self._spool.stated_s or 0
        if stated_s - read_s <= 2 * SHORTEST_GAP_S:
            return None
        return Gap(reason="the file is cut off", sensor="camera", start_s=read_s, end_s=stated_s)


def _without_distance(finding: Finding) -> Finding:
    measures = {name: value for name, value in finding.measures.items() if not name.endswith("_m")}
    return finding.model_copy(update={"start_m": None, "end_m": None, "position_error_m": None, "measures": measures})
