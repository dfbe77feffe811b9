"""What the review page may ask for, checked and turned into decisions."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, StringConstraints

from overbore.errors import InputError
from overbore.findings import FEATURES, KINDS, Finding, Photo, Record, Status
from overbore.report import views
from overbore.results import decisions, journal, pipes
from overbore.results.evidence import LineTrack
from overbore.results.folder import Result
from overbore.results.pipes import Pipe

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Comment = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
Kind = Annotated[str, StringConstraints(pattern=f"^({'|'.join(KINDS)}|other)$")]
Share = Annotated[float, Field(ge=0, le=1)]
REACH_M = 2.0  # how far beyond the end of a run its camera may have seen


class Ruling(Record):
    """A decision on a finding that is there."""

    action: Literal["accept", "reject", "recode", "comment"]
    who: Name
    key: str
    kind: Kind | None = None
    code: Name | None = None
    comment: Comment | None = None

    def apply(self, result: Result) -> str:
        """Store it, and return the key of the finding."""
        said = {"kind": self.kind, "code": self.code} if self.action == "recode" else {}
        decisions.decide(result, self.key, self.action, self.who, comment=self.comment, **said)
        return self.key


class Undoing(Record):
    """The withdrawal of a decision."""

    action: Literal["undo"]
    who: Name
    decision: str

    def apply(self, result: Result) -> None:
        """Store it."""
        journal.undo(result.path, self.decision, self.who)


class Addition(Record):
    """A finding that the method missed, placed on the chainage of the sheet that shows `source`."""

    action: Literal["add"]
    who: Name
    source: str
    kind: Kind
    code: Name | None = None
    comment: Comment | None = None
    start_m: float | None = None
    end_m: float | None = None
    video_s: Annotated[float, Field(ge=0, le=1e5)] | None = None
    angle_deg: Annotated[float, Field(ge=0, le=360)] | None = None
    depth_m: Annotated[float, Field(ge=0, le=100)] | None = None
    size_mm: Annotated[float, Field(gt=0, le=5000)] | None = None
    photo: str | None = None
    box: tuple[Share, Share, Share, Share] | None = None

    def apply(self, result: Result) -> str:
        """Store it, and return the key of the new finding."""
        if (source := result.sources.get(self.source)) is None:
            raise InputError(self.source, "there is no such source", "Reload the page.")
        status: Status = "feature" if self.kind in FEATURES else "alarm" if source.radar else "confirmed"
        ends = [end for end in (self.start_m, self.end_m) if end is not None]
        finding = Finding(
            **self.model_dump(include={"source", "kind", "video_s", "angle_deg", "depth_m", "size_mm"}),
            status=status,
            start_m=min(ends, default=None),
            end_m=max(ends, default=None),
        )
        if source.stills is not None:
            if not self.photo or self.photo not in {still.photo for still in source.stills}:
                raise InputError(self.source, "no image was chosen", "Drag a box over the defect first.")
            finding = finding.model_copy(update={"photo": Photo(file=self.photo, box=self.box)})
        elif finding.centre_m is None and finding.video_s is None:
            raise InputError(self.source, "the finding has no position", "Give its distance.")
        elif source.radar:
            finding = _on_line(finding, result)
        else:
            grouped = pipes.group(result.sources.values())
            finding = _in_run(finding, next(pipe for pipe in grouped if any(leg.source is source for leg in pipe.legs)))
        return decisions.add(result, finding, self.who, code=self.code, comment=self.comment).subject


Request = Annotated[Ruling | Undoing | Addition, Field(discriminator="action")]


def _on_line(finding: Finding, result: Result) -> Finding:
    line, centre_m = result.sources[finding.source].radar, finding.centre_m or 0.0
    if line and line.length_m is not None and not 0 <= centre_m <= line.length_m:
        raise InputError(finding.source, f"the line does not reach {centre_m:g} m", "Check the distance.")
    along_m, latitude, longitude = views.fixes(result.evidence(finding.source).read_arrays("track", LineTrack)).T
    if not len(along_m) or not along_m[0] <= centre_m <= along_m[-1]:
        return finding
    place = {"latitude": latitude, "longitude": longitude}
    return finding.model_copy(update={key: float(np.interp(centre_m, along_m, fix)) for key, fix in place.items()})


def _in_run(finding: Finding, pipe: Pipe) -> Finding:
    """A finding is stored in the terms of the run that passed it, so that it stays put if the pipe's length changes."""
    if (centre_m := finding.centre_m) is None:
        return finding
    beyond_m = [max(start - centre_m, centre_m - end) for start, end in (leg.stretch_m or (0, 0) for leg in pipe.legs)]
    if min(beyond_m) > REACH_M:
        raise InputError(pipe.name, f"no run reached {centre_m:g} m", "Check the distance.")
    leg = pipe.legs[int(np.argmin(beyond_m))]
    return leg.place(finding).model_copy(update={"source": leg.source.name})
