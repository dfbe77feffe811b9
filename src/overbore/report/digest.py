"""A result folder as the client reads it: a sheet for each pipe or line, and findings ranked worst first."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from overbore.coding import cjj181, en13508
from overbore.coding.code import Code, Coder
from overbore.findings import Finding
from overbore.report import wording
from overbore.results import pipes
from overbore.results.decisions import STANDINGS, Assessment, assess
from overbore.results.evidence import Gap, PipeRun, Source, Structure
from overbore.results.folder import Result
from overbore.results.pipes import Leg, Pipe

WORSENING = 2.0  # what being new or having grown adds to a finding's severity
WHOLE = 0.95  # a sensor that saw less of the wall than this has left a share worth naming


@dataclass(frozen=True)
class Row:
    """One object, as every output lists it."""

    assessment: Assessment
    finding: Finding  # as reviewed, on its sheet's chainage
    sheet: str
    where: str
    severity: float  # 0 to 10
    code: Code | None = None
    leg: Leg | None = None
    adrift: bool = False  # beyond a gap of unknown length, so that only `where` gives its true position

    @property
    def awaits_review(self) -> bool:
        """Whether it is a possible threat that no person has ruled on."""
        return self.assessment.verdict == "unreviewed" and self.assessment.standing != "feature"

    @property
    def rank(self) -> tuple[float, ...]:
        """Sorts the worst first."""
        finding = self.finding
        severity = self.severity + WORSENING * (finding.change in ("new", "grown"))
        standing = STANDINGS.index(self.assessment.standing)
        return standing, -severity, -(finding.size_mm or 0), -(finding.confidence or 0)


@dataclass(frozen=True)
class Unseen:
    """Something that was not inspected, and so is not known to be sound."""

    where: str
    text: str
    span: tuple[float, float] | None = None  # on the sheet's chainage, or in seconds if it has none
    sensor: str | None = None
    undriven: bool = False

    def __str__(self) -> str:
        return f"{self.where}: {self.text}" if self.where else self.text


@dataclass(frozen=True)
class Sheet:
    """One pipe, one radar line or one set of stills."""

    name: str
    sources: tuple[Source, ...]
    rows: list[Row]  # in order of chainage
    unseen: list[Unseen]
    coverage: Mapping[str, float | None] = field(default_factory=dict)  # None: not measured
    pipe: Pipe | None = None
    grading: cjj181.Grading | None = None

    @property
    def surveyed_m(self) -> float:
        """The length that was driven or walked, where distance was recorded."""
        if not self.pipe:
            return sum(source.radar.length_m or 0.0 for source in self.sources if source.radar)
        start_m, end_m = self.pipe.extent_m or (0.0, 0.0)
        return end_m - start_m - sum((gap.end_m or 0.0) - (gap.start_m or 0.0) for gap in self.pipe.undriven)

    @property
    def extent_m(self) -> tuple[float, float] | None:
        """The chainages to draw for a pipe. The camera looks ahead, so findings may lie beyond what was driven."""
        if not (self.pipe and self.pipe.extent_m):
            return None
        ends = [end for row in self.rows for end in (row.finding.start_m, row.finding.end_m) if end is not None]
        ends += self.pipe.extent_m
        return min(ends), max(*ends, min(ends) + 1)

    @property
    def settled(self) -> bool:
        """Whether the grade is final: unseen wall, unknown levels and unchecked findings can only raise it."""
        doubtful = self.unseen or any(row.assessment.standing == "check" for row in self.rows)
        return self.grading is not None and self.grading.exact and not doubtful

    @property
    def notes(self) -> list[str]:
        """What the methods want the reader to know."""
        lead = len(self.sources) > 1
        return [f"{source.name}: {note}" if lead else note for source in self.sources for note in source.notes]


@dataclass(frozen=True)
class Digest:
    """All that the report and the exports say."""

    result: Result
    sheets: list[Sheet]
    coder: Coder

    @cached_property
    def tunnels(self) -> list[Structure]:
        """The mapped tunnels that still have two crossings that no reviewer dismissed."""
        threats = (row for sheet in self.sheets for row in sheet.rows if row.assessment.standing in ("act", "check"))
        crossings = Counter(row.finding.structure for row in threats)
        return [tunnel for tunnel in self.result.run.structures if crossings[tunnel.id] >= 2]

    @property
    def warnings(self) -> list[str]:
        """Inputs that gave no result, which every export has to mention."""
        run = self.result.run
        stopped = [] if run.complete else ["The job did not finish, so some inputs may be missing."]
        failed = [f"Failed: {problem.message}" for problem in run.failed]
        return stopped + failed + [f"Skipped: {problem.message}" for problem in run.skipped]

    @property
    def notes(self) -> dict[str, list[str]]:
        """Each note once, with the names of the sheets that carry it."""
        carriers = defaultdict(list)
        for sheet in self.sheets:
            for note in sheet.notes:
                carriers[note].append(sheet.name)
        return carriers

    @property
    def title(self) -> str:
        """The folder's name."""
        return self.result.path.resolve().name

    @cached_property
    def rows(self) -> list[Row]:
        """Every finding, worst first."""
        return sorted((row for sheet in self.sheets for row in sheet.rows), key=lambda row: row.rank)


def digest(result: Result, coder: Coder = en13508.encode) -> Digest:
    """Read a result folder with its decisions."""
    assessed = assess(result)
    sheets = []
    sources = sorted(result.sources.values(), key=_as_numbered)
    grouped = pipes.group(sources)
    namesakes = Counter(pipe.name for pipe in grouped)
    for pipe in grouped:
        name = pipe.name if namesakes[pipe.name] == 1 else f"{pipe.name} ({pipe.legs[0].source.name})"
        sheets.append(_pipe_sheet(name, pipe, assessed, coder))
    others = (source for source in sources if not source.pipe)
    return Digest(result, sheets + [_source_sheet(source, assessed[source.name], coder) for source in others], coder)


def severity(finding: Finding, pipe: PipeRun, entered: str | None) -> float:
    """How grave a finding is, 0 to 10: a void by its cover, thinning by the wall lost, the rest by CJJ 181's scores."""
    if finding.kind == "void":
        return 10 - min(4.0 if finding.depth_m is None else finding.depth_m, 8.0) / 2
    defect = cjj181.defect(finding, pipe, entered)
    if defect and defect.exact:
        return defect.score
    if finding.kind in ("wall_thinning", "spalling") and finding.size_mm is not None and pipe.wall_mm:
        return min(10 * finding.size_mm / pipe.wall_mm, 10)
    return 1.0


def _pipe_sheet(name: str, pipe: Pipe, assessed: Mapping[str, Sequence[Assessment]], coder: Coder) -> Sheet:
    rows = []
    for leg, one in pipe.observations(assessed):
        placed = leg.place(one.finding)
        where = _along(pipe, leg, placed.start_m, placed.end_m) or _in_video(placed.video_s, placed.video_s)
        grave, code = severity(placed, pipe.header, one.code), coder(placed, pipe.header, one.code)
        rows.append(Row(one, placed, name, where, grave, code, leg, pipe.broken and leg.mirror_m is not None))
    rows.sort(key=_in_order)
    acted_on = (row for row in rows if row.assessment.standing == "act")
    defects = [defect for row in acted_on if (defect := cjj181.defect(row.finding, pipe.header, row.assessment.code))]
    grading = cjj181.grade(defects, pipe.header) if defects or any(pipe.coverage.values()) else None
    sources = tuple(leg.source for leg in pipe.legs)
    return Sheet(name, sources, rows, _unseen_in(pipe), {str(k): v for k, v in pipe.coverage.items()}, pipe, grading)


def _unseen_in(pipe: Pipe) -> list[Unseen]:
    unseen = []
    for gap in pipe.undriven:
        span = gap.start_m or 0.0, gap.end_m or 0.0
        side = pipe.legs[-1 if span[0] > pipe.reached_m else 0]
        unmeasured = pipe.broken and span[0] == pipe.reached_m
        where = f"from {span[0]:.2f} m, length unknown" if unmeasured else _along(pipe, side, *span)
        unseen.append(Unseen(where, f"not inspected ({gap.reason})", span, undriven=True))
    for leg in pipe.legs:
        for gap in leg.source.gaps:
            stretch = leg.span(gap.start_m, gap.end_m)
            where = _along(pipe, leg, *stretch) if stretch else _in_video(gap.start_s, gap.end_s)
            unseen.append(Unseen(where, wording.gap(gap), stretch if pipe.extent_m else _seconds(gap), gap.sensor))
    unseen.sort(key=lambda one: one.span or (0, 0))
    # Gaps are whole rings. A flooded invert, or a camera turned to one side, leaves none, and yet hides wall.
    camera, lidar = pipe.coverage.get("camera", 0.0), pipe.coverage.get("lidar", 0.0)
    if (seen := max(camera, lidar)) < WHOLE:
        unseen.append(Unseen(f"up to {wording.share(1 - seen)} of the driven wall", "not seen by camera or LiDAR"))
    if camera < WHOLE * lidar:
        where = f"{wording.share(1 - camera)} of the driven wall"
        unseen.append(Unseen(where, "not seen by a camera, which alone finds cracks"))
    if not pipe.extent_m:
        unseen.append(Unseen("", "no distance was recorded, so it is not known how much of the pipe was inspected"))
    elif pipe.header.length_m is None and not pipe.broken:
        reason = "the pipe's length was not given, so there may be more of it that was not inspected"
        unseen.append(Unseen(f"beyond {pipe.extent_m[1]:.2f} m", reason))
    return unseen


def _source_sheet(source: Source, assessed: Sequence[Assessment], coder: Coder) -> Sheet:
    images = {still.photo: still.image for still in source.stills or ()}
    rows = []
    for one in assessed:
        finding = one.finding
        where = images.get(finding.photo.file, "") if finding.photo else ""
        where = where or wording.stretch(finding.start_m, finding.end_m)
        code = None if source.radar else coder(finding, PipeRun(), one.code)
        rows.append(Row(one, finding, source.name, where, severity(finding, PipeRun(), one.code), code))
    unseen = []
    for gap in source.gaps:
        span = None if gap.start_m is None or gap.end_m is None else (gap.start_m, gap.end_m)
        unseen.append(Unseen(wording.stretch(gap.start_m, gap.end_m), wording.gap(gap), span, gap.sensor))
    coverage = {"radar": source.radar.seen_share} if source.radar else {}
    return Sheet(source.name, (source,), sorted(rows, key=_in_order), unseen, coverage)


def _along(pipe: Pipe, leg: Leg, start_m: float | None, end_m: float | None) -> str:
    """Beyond a gap of unknown length, distances can only be given from the far manhole."""
    if pipe.broken and leg.mirror_m is not None and (own := leg.span(start_m, end_m)):
        return f"{wording.stretch(*own)} from {pipe.manholes[1]}"
    return wording.stretch(start_m, end_m)


def _in_video(start_s: float | None, end_s: float | None) -> str:
    times = dict.fromkeys(wording.timecode(second) for second in (start_s, end_s) if second is not None)
    return f"video {' to '.join(times)}" if times else ""


def _seconds(gap: Gap) -> tuple[float, float] | None:
    return None if gap.start_s is None or gap.end_s is None else (gap.start_s, gap.end_s)


def _as_numbered(source: Source) -> str:
    """LINE9 comes before LINE10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), source.name)


def _in_order(row: Row) -> tuple[float, float]:
    return row.finding.start_m or 0.0, row.finding.video_s or 0.0
