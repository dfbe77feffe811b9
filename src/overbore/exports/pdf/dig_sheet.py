"""One page for one radar alarm: where to dig, how sure that is, the evidence, and room to sign."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pyproj import Proj
from reportlab.platypus import Flowable, KeepInFrame, Table

from overbore.arrays import Floats
from overbore.exports.pdf import blocks
from overbore.exports.pdf.chart import Chart, Pen
from overbore.exports.pdf.lettering import BLUE, INK, SOFT, TONES, heading, text
from overbore.findings import Finding
from overbore.report import facts, wording
from overbore.report.digest import Digest, Row, Sheet
from overbore.report.facts import Facts
from overbore.report.scales import Range, range_of, ticks
from overbore.report.views import Outline
from overbore.results.evidence import LineTrack

AROUND_M = 10.0  # of the line and the plan, each side of the alarm
PLAN_HEIGHT = 195
CAUTION = (
    "Radar indicates a void; it does not prove one, and it does not find every service. "
    "Locate services and confirm by probing before you dig."
)


def page(survey: Digest, sheet: Sheet, row: Row, outlines: Mapping[str, Outline]) -> Iterator[Flowable]:
    """The dig sheet. Its remarks shrink if need be, so that it stays one page."""
    finding, one, outline = row.finding, row.assessment, outlines[sheet.name]
    yield blocks.title(f"Dig sheet {finding.id}: {wording.kind(finding.kind).lower()}")
    unreviewed = one.verdict == "unreviewed"
    verdict = (
        "UNREVIEWED: this alarm is automatic, and no person has checked it." if unreviewed else wording.review(one)
    )
    place = {
        "Line": sheet.name,
        "Along the line": row.where or "not known",
        "Roof": wording.depth(finding) or "depth not known",
        "Latitude, longitude (WGS 84)": wording.coordinates(finding) or "not known",
        **_on_grid(finding),
        "Accuracy": wording.accuracy(finding),
    }
    figures = [fact for fact in facts.of_row(row) if fact[1] not in place.values() and fact[0] != "Part of tunnel"]
    figures += [fact for fact in facts.of_sheet(sheet) if fact[0] != "Length"]
    yield blocks.banner(verdict, "act" if unreviewed else "feature")
    yield KeepInFrame(
        blocks.WIDTH, 90, [blocks.header([fact for fact in place.items() if fact[1]], 3, 9.5)], hAlign="CENTER"
    )
    yield from _radargram(survey, sheet, row, outline)
    remarks = [text(words, 7, spaceAfter=1) for words in _remarks(survey, sheet, row, figures) if words]
    beside = KeepInFrame(blocks.WIDTH / 2 - 6, PLAN_HEIGHT + 26, remarks)
    yield Table([[_plan(survey, row, outlines), beside]], [blocks.WIDTH / 2] * 2, style=blocks.TIGHT, spaceBefore=4)
    yield heading("Sign-off")
    yield text(CAUTION, 7.5, spaceAfter=3)
    yield _signatures()


def _on_grid(finding: Finding) -> dict[str, str]:
    """Metres on a grid, which a crew can lay off with a tape."""
    if finding.latitude is None or finding.longitude is None or not -80 <= finding.latitude <= 84:
        return {}
    zone, south = int((finding.longitude + 180) % 360 / 6) + 1, finding.latitude < 0
    east, north = Proj(proj="utm", zone=zone, south=south, ellps="WGS84")(finding.longitude, finding.latitude)
    return {f"UTM zone {zone} {'south' if south else 'north'}": f"E {east:.1f}, N {north:.1f}"}


def _remarks(survey: Digest, sheet: Sheet, row: Row, figures: Facts) -> Iterator[str]:
    yield row.finding.note
    for tunnel in (tunnel for tunnel in survey.tunnels if tunnel.id == row.finding.structure):
        yield f"Part of tunnel {tunnel.id}, which {wording.tunnel(tunnel)}."
    yield from (f"Comment: {comment}" for comment in row.assessment.comments)
    if (centre_m := row.finding.centre_m) is not None:
        nearby = [r for r in sheet.rows if r is not row and abs((r.finding.centre_m or 0) - centre_m) <= AROUND_M]
        others = [f"{r.finding.id} {wording.kind(r.finding.kind).lower()} at {r.where}" for r in nearby]
        others = [", ".join(filter(None, pair)) for pair in zip(others, map(_about, nearby), strict=True)]
        yield f"Also nearby on this line: {'; '.join(others)}." if others else ""
        for gap in sheet.unseen:
            if not gap.span or (gap.span[0] <= centre_m + AROUND_M and gap.span[1] >= centre_m - AROUND_M):
                yield wording.sentence(str(gap))
    yield from (f"{label}: {value}" for label, value in figures)
    yield from (f"Note: {note}" for note in sheet.notes)


def _about(row: Row) -> str:
    return wording.depth(row.finding) + (" (rejected)" if row.assessment.standing == "rejected" else "")


def _radargram(survey: Digest, sheet: Sheet, row: Row, outline: Outline) -> Iterator[Flowable]:
    finding, line = row.finding, sheet.sources[0].radar
    if not (outline.extent and line):
        return
    xs: Range = outline.extent
    if finding.start_m is not None and finding.end_m is not None:
        xs = max(xs[0], finding.start_m - AROUND_M), min(xs[1], finding.end_m + AROUND_M)
    depths_m = np.array(outline.depths_m)
    track = survey.result.evidence(sheet.name).read_arrays("track", LineTrack)
    near = np.flatnonzero((track.position_m >= xs[0]) & (track.position_m <= xs[1])) if track else np.empty(0, int)

    def down(depth_m: object) -> np.ndarray:
        return np.interp(np.asarray(depth_m, float), depths_m, np.linspace(0, 1, len(depths_m)))

    def paint(pen: Pen) -> None:
        pen.picture(blocks.strip(survey.result, sheet.name, outline.strips["processed"], xs, (1200, 480)))
        reach = (0.01, 0.99)
        if len(depths_m) and finding.depth_m is not None:
            ends = finding.depth_min_m or finding.depth_m, finding.depth_max_m or finding.depth_m
            reach = float(down(ends[0])), float(down(ends[1]))
        if finding.start_m is not None and finding.end_m is not None:
            pen.box((finding.start_m, finding.end_m), reach, "#ff2a2a")
        if track and track.seen_depth_m is not None and len(depths_m):
            pen.line(track.position_m[near], down(track.seen_depth_m[near]), "#7fd4ff", 1)

    depths = [(float(down(y)), words) for y, words in ticks(0, depths_m[-1], 6, " m")] if len(depths_m) else []
    times = (
        [(y / outline.time_ns[1], words) for y, words in ticks(*outline.time_ns, 6, " ns")] if outline.time_ns else []
    )
    along = "traces" if line.length_m is None else "metres from the first trace"
    caption = f"Processed radargram, {along}. Red: the roof's extent and depth range"
    caption += ". Below the blue line: not seen" if track and track.seen_depth_m is not None else ""
    yield Chart(caption, 160, xs, (1, 0), paint, None, depths, times)
    if track and len(near):
        threshold = np.nan if line.threshold is None else line.threshold

        def score(pen: Pen) -> None:
            pen.line(xs, [threshold] * 2, TONES["act"], 0.5, (3, 2))
            pen.line(track.position_m[near], track.score[near], BLUE)

        yield Chart("Score. Dashed: threshold", 36, xs, range_of([threshold, *track.score[near]]), score)


def _plan(survey: Digest, row: Row, outlines: Mapping[str, Outline]) -> Flowable:
    finding = row.finding
    if finding.latitude is None or finding.longitude is None:
        return text("No plan can be drawn, because this alarm has no coordinates. Measure along the line.", bold=True)
    metres = Proj(proj="aeqd", lat_0=finding.latitude, lon_0=finding.longitude, ellps="WGS84")

    def paint(pen: Pen) -> None:
        for tunnel in survey.tunnels:
            pen.line(*metres(*np.array(tunnel.path).T[::-1]), "#f2c4c6", 7)
        for name, path in ((name, outline.path) for name, outline in outlines.items() if outline.path):
            along_m, latitude, longitude = np.array(path).T
            east, north = metres(longitude, latitude)
            if name == row.sheet:
                _own_line(pen, along_m, east, north)
            elif np.hypot(east, north).min() < 2 * pen.xs[1] + np.diff(along_m).max(initial=0):
                pen.line(east, north, "#9aa7b6", 0.5)
        _findings(pen, metres, row, survey.rows)
        if finding.position_error_m:
            radius = finding.position_error_m * pen.width / (pen.xs[1] - pen.xs[0])
            pen.canvas.setLineWidth(0.6)
            pen.dots([(0, 0)], TONES["act"], radius, filled=False)

    reach_m = max(AROUND_M, 1.2 * (finding.position_error_m or 0))
    caption = "Plan, north up, in metres. Blue: this line. Ring: accuracy"
    return Chart(caption, PLAN_HEIGHT, (-reach_m, reach_m), (-reach_m, reach_m), paint, equal=True, margins=(32, 6))


def _findings(pen: Pen, metres: Proj, alarm: Row, rows: Sequence[Row]) -> None:
    """A name that would crowd another's dot is left off, so that none is taken for the wrong one."""
    named: list[tuple[float, float]] = []
    for row in (alarm, *(row for row in rows if row is not alarm and row.assessment.standing != "rejected")):
        if row.finding.latitude is None or row.finding.longitude is None:
            continue
        x, y = metres(row.finding.longitude, row.finding.latitude)
        if abs(x) < pen.xs[1] and abs(y) < pen.ys[1]:
            pen.dots([(x, y)], TONES[row.assessment.standing], 3.5 if row is alarm else 1.8)
            if all(math.dist((x, y), other) > pen.ys[1] / 5 for other in named):
                pen.label(x, y - pen.ys[1] / 20, row.finding.id, INK if row is alarm else SOFT, align=1, dx=-5)
                named.append((x, y))


def _own_line(pen: Pen, along_m: Floats, east: Floats, north: Floats) -> None:
    """With its distances marked on the left of the way that it was walked."""
    pen.line(east, north, BLUE, 1.4)
    for mark_m, words in ticks(along_m[0], along_m[-1], float(np.ptp(along_m)) / (pen.ys[1] / 2), " m"):
        behind, here, ahead = np.interp(mark_m + np.array([-1, 0, 1]), along_m, east + 1j * north)
        if abs(here.real) < pen.xs[1] and abs(here.imag) < pen.ys[1]:
            aside = 1j * np.exp(1j * np.angle(ahead - behind)) * pen.ys[1] / 12
            pen.dots([(here.real, here.imag)], BLUE, 1.5)
            pen.label(here.real + 2 * aside.real, here.imag + aside.imag, words, BLUE)


def _signatures() -> Flowable:
    roles = ("Interpreted by", "Services located by", "Dig authorised by")
    rows = [["", *(text(words, 7, SOFT) for words in ("Name", "Signature", "Date"))]]
    rows += [[text(role, 7.5), "", "", ""] for role in roles]
    style = [("GRID", (0, 1), (-1, -1), 0.4, SOFT), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    return Table(rows, [blocks.WIDTH * share for share in (0.2, 0.3, 0.33, 0.17)], [13, 21, 21, 21], style=style)
