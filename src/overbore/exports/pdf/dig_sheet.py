"""One page for one radar alarm: where to dig, how sure that is, the evidence, and room to sign."""

from collections.abc import Iterator, Mapping

import numpy as np
from pyproj import Proj
from reportlab.lib.pagesizes import A4
from reportlab.platypus import Flowable, KeepInFrame, Table

from overbore.exports.pdf import blocks
from overbore.exports.pdf.chart import Chart, Pen
from overbore.exports.pdf.lettering import BLUE, INK, SOFT, TONES, heading, text
from overbore.report import facts, wording
from overbore.report.digest import Digest, Row, Sheet
from overbore.report.scales import Range, range_of, ticks
from overbore.report.views import Outline
from overbore.results.evidence import LineTrack

AROUND_M = 10.0  # of the line and the plan, each side of the alarm
CAUTION = (
    "Radar indicates a void; it does not prove one, and it does not find every service. "
    "Locate services and confirm by probing before you dig."
)


def page(survey: Digest, sheet: Sheet, row: Row, outlines: Mapping[str, Outline]) -> Iterator[Flowable]:
    """The dig sheet, shrunk if need be so that it stays one page."""
    finding, one, outline = row.finding, row.assessment, outlines[sheet.name]
    yield blocks.title(f"Dig sheet {finding.id}: {wording.kind(finding.kind).lower()}")
    unreviewed = one.verdict == "unreviewed"
    verdict = (
        "UNREVIEWED: this alarm is automatic, and no person has checked it." if unreviewed else wording.review(one)
    )
    unknown = {"Position": "not known", "Coordinates": "not known: measure along the line", "Roof": "depth not known"}
    place = {"Line": sheet.name} | unknown | dict(facts.of_row(row))
    content = [
        blocks.banner(verdict, "act" if unreviewed else "feature"),
        blocks.header([*place.items(), *(fact for fact in facts.of_sheet(sheet) if fact[0] != "Length")]),
        *(text(words, 7.5, spaceBefore=2) for words in _remarks(sheet, row)),
        *_radargram(survey, sheet, row, outline),
        _plan(survey, row, outlines),
        heading("Sign-off"),
        text(CAUTION, 7.5, spaceAfter=3),
        _signatures(),
    ]
    yield KeepInFrame(blocks.WIDTH, A4[1] - 2 * blocks.MARGIN - 60, content)


def _remarks(sheet: Sheet, row: Row) -> Iterator[str]:
    yield row.finding.note
    yield from (f"Comment: {comment}" for comment in row.assessment.comments)
    if (centre_m := row.finding.centre_m) is not None:
        nearby = [r for r in sheet.rows if r is not row and abs((r.finding.centre_m or 0) - centre_m) <= AROUND_M]
        others = [f"{r.finding.id} {wording.kind(r.finding.kind).lower()} at {r.where}" for r in nearby]
        others = [", ".join(filter(None, pair)) for pair in zip(others, map(_about, nearby), strict=True)]
        yield f"Also nearby on this line: {'; '.join(others)}." if others else ""
        for gap in sheet.unseen:
            if not gap.span or (gap.span[0] <= centre_m + AROUND_M and gap.span[1] >= centre_m - AROUND_M):
                yield f"{gap.where or 'This line'}: {gap.text}."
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
    yield Chart(caption, 165, xs, (1, 0), paint, None, depths, times)
    if track and len(near):
        threshold = np.nan if line.threshold is None else line.threshold

        def score(pen: Pen) -> None:
            pen.line(xs, [threshold] * 2, TONES["act"], 0.5, (3, 2))
            pen.line(track.position_m[near], track.score[near], BLUE)

        yield Chart("Score. Dashed: threshold", 36, xs, range_of([threshold, *track.score[near]]), score)


def _plan(survey: Digest, row: Row, outlines: Mapping[str, Outline]) -> Flowable:
    finding = row.finding
    if finding.latitude is None or finding.longitude is None:
        return blocks.banner("No plan can be drawn, because this alarm has no coordinates.")
    metres = Proj(proj="aeqd", lat_0=finding.latitude, lon_0=finding.longitude, ellps="WGS84")

    def paint(pen: Pen) -> None:
        for tunnel in survey.tunnels:
            pen.line(*metres(*np.array(tunnel.path).T[::-1]), "#f2c4c6", 7)
        for name, outline in outlines.items():
            if outline.path:
                along_m, latitude, longitude = np.array(outline.path).T
                east, north = metres(longitude, latitude)
                pen.line(east, north, *((BLUE, 1.4) if name == row.sheet else ("#9aa7b6", 0.5)))
                for mark_m, words in ticks(along_m[0], along_m[-1], np.ptp(along_m) / 10, " m") * (name == row.sheet):
                    x, y = float(np.interp(mark_m, along_m, east)), float(np.interp(mark_m, along_m, north))
                    if abs(x) < pen.xs[1] and abs(y) < pen.ys[1]:
                        pen.dots([(x, y)], BLUE, 1.5)
                        pen.label(x, y + 1.2, words, BLUE, align=1, dx=-4)
        for other in (other for one in survey.sheets for other in one.rows if other.assessment.standing != "rejected"):
            if other.finding.latitude is not None and other.finding.longitude is not None:
                x, y = metres(other.finding.longitude, other.finding.latitude)
                if abs(x) < pen.xs[1] and abs(y) < pen.ys[1]:
                    pen.dots([(x, y)], TONES[other.assessment.standing], 3.5 if other is row else 2)
                    pen.label(x, y - 1.2, other.finding.id, INK if other is row else SOFT, align=0, dx=4)
        if finding.position_error_m:
            radius = finding.position_error_m * pen.width / (pen.xs[1] - pen.xs[0])
            pen.canvas.setLineWidth(0.6)
            pen.dots([(0, 0)], TONES["act"], radius, filled=False)

    reach_m = max(AROUND_M, 1.2 * (finding.position_error_m or 0))
    caption = "Plan, north up, in metres east and north of the alarm. Blue: this line. Ring: the position's uncertainty"
    return Chart(caption, 150, (-reach_m, reach_m), (-reach_m, reach_m), paint, equal=True)


def _signatures() -> Flowable:
    roles = ("Interpreted by", "Services located by", "Dig authorised by")
    rows = [["", *(text(words, 7, SOFT) for words in ("Name", "Signature", "Date"))]]
    rows += [[text(role, 7.5), "", "", ""] for role in roles]
    style = [("GRID", (0, 1), (-1, -1), 0.4, SOFT), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    return Table(rows, [blocks.WIDTH * share for share in (0.2, 0.3, 0.33, 0.17)], [13, 21, 21, 21], style=style)
