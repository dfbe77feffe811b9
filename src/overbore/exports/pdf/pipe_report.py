"""The report of one pipe: header, what was not seen, the wall, the coded observations and their evidence."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from reportlab.platypus import Flowable, KeepInFrame, KeepTogether, Spacer, Table

from overbore.coding.code import RING_DEG
from overbore.exports.pdf import blocks
from overbore.exports.pdf.chart import Chart, Pen
from overbore.exports.pdf.lettering import BLUE, RULE, SOFT, TONES, heading, text
from overbore.findings import Plot
from overbore.report import facts, pictures, wording
from overbore.report.digest import Row, Sheet
from overbore.report.scales import Range, Tick, range_of, ticks
from overbore.report.views import Outline
from overbore.results.evidence import PipeTrack
from overbore.results.folder import Result
from overbore.results.pipes import Pipe

STRETCH_M = 45.0  # the most that is drawn across one page
WALL_PX = (1500, 240)
PHOTO_PX = 640
HOURS = [(hour * 30.0, f"{hour or 12}:00") for hour in range(0, 13, 3)]
LAYERS = {
    "picture": ("Unrolled wall. Dark: not seen", 80),
    "residual": (f"Radial residual: blue {pictures.RESIDUAL_MM:g} mm in, red as far out. Dark: not seen", 60),
    "coverage": ("Inspected by: green camera and LiDAR, yellow camera, blue LiDAR, violet ultrasound. Dark: none", 40),
}
CURVES = {"thickness_mm": ("Wall thickness under the probe, mm", 4.0), "ovality_pct": ("Ovality, %", 2.0)}


def pages(result: Result, sheet: Sheet, outlines: Mapping[str, Outline]) -> Iterator[Flowable]:
    """The report of a pipe, or of a set of stills."""
    yield blocks.title(f"Pipe inspection: {sheet.name}")
    yield blocks.header(facts.of_sheet(sheet))
    if waiting := sum(row.awaits_review for row in sheet.rows):
        yield blocks.banner(f"Unreviewed findings: {waiting}. They are automatic, and no person has checked them.")
    yield from blocks.unseen(sheet)
    if sheet.pipe and sheet.extent_m:
        edges = np.linspace(*sheet.extent_m, math.ceil((sheet.extent_m[1] - sheet.extent_m[0]) / STRETCH_M) + 1)
        for i in range(len(edges) - 1):
            charts = _charts(result, sheet, sheet.pipe, outlines, (edges[i], edges[i + 1]))
            yield KeepTogether([Spacer(0, 8), *charts])
    yield heading("Observations")
    listed = [row for row in sheet.rows if row.assessment.standing != "rejected" and _worth_listing(row)]
    yield blocks.findings(listed) if listed else text("Nothing was found in what was seen.")
    if shown := [row for row in listed if row.assessment.standing != "feature"]:
        yield KeepTogether([heading("Evidence"), _evidence(result, shown[0])])
        yield from (_evidence(result, row) for row in shown[1:])


def _worth_listing(row: Row) -> bool:
    return row.finding.kind != "joint" or bool(row.assessment.history)


def _charts(result: Result, sheet: Sheet, pipe: Pipe, outlines: Mapping[str, Outline], xs: Range) -> Iterator[Chart]:
    rows = [row for row in sheet.rows if row.assessment.standing != "rejected" and _overlaps(row, xs)]
    marks, (start, end) = _distances(pipe, xs), (name or "the manhole" for name in pipe.manholes)
    caption = f"Metres from {start}" + (f", and beyond the gap (\u25c2) from {end}" if pipe.broken else "")
    yield Chart(f"{caption}. Dark: not inspected", 44, xs, (0, 44), partial(_graph, sheet, pipe, rows), marks, ())
    for name, (title, height) in LAYERS.items():
        if any(name in outlines[leg.source.name].strips for leg in pipe.legs):
            paint = partial(_wall, result, pipe, outlines, name, rows if name != "coverage" else [])
            yield Chart(title, height, xs, (360, 0), paint, marks, HOURS if height > 50 else HOURS[::2])
    tracks = [(leg, result.evidence(leg.source.name).read_arrays("track", PipeTrack)) for leg in pipe.legs]
    for name, (title, least) in CURVES.items():
        curves = [
            (track.position_m if leg.mirror_m is None else leg.mirror_m - track.position_m, getattr(track, name))
            for leg, track in tracks
            if track and getattr(track, name) is not None and np.isfinite(getattr(track, name)).any()
        ]
        if curves:
            x, y = np.hstack([np.pad(curve, ((0, 0), (0, 1)), constant_values=np.nan) for curve in curves])
            inside = ~((x < xs[0]) | (x > xs[1]))
            paint_curve = partial(Pen.line, x=x[inside], y=y[inside], colour=BLUE)
            yield Chart(f"{title}. No line: not measured", 36, xs, range_of(y, least), paint_curve, marks)


def _overlaps(row: Row, xs: Range) -> bool:
    start_m, end_m = row.finding.start_m, row.finding.end_m
    return start_m is not None and end_m is not None and start_m <= xs[1] and end_m >= xs[0]


def _distances(pipe: Pipe, xs: Range) -> list[Tick]:
    if not (pipe.broken and pipe.far_m):
        return ticks(*xs, 9)
    far_m, reach_m = pipe.far_m, max(leg.run.end_m or 0.0 for leg in pipe.directions[-1])
    back = [(far_m - x, f"{words} \u25c2") for x, words in ticks(far_m - xs[1], far_m - xs[0], 9) if x <= reach_m]
    return [tick for tick in ticks(*xs, 9) if tick[0] <= pipe.reached_m] + back


def _graph(sheet: Sheet, pipe: Pipe, rows: list[Row], pen: Pen) -> None:
    pen.box(pen.xs, (4, 16), "#cdd5de", filled=True)
    for gap in (gap for gap in sheet.unseen if gap.span):
        pen.box(gap.span or pen.xs, (4, 8 if gap.sensor else 16), pictures.UNSEEN, filled=True, least=1)
    pen.dots([(x, 10) for x in (0, pipe.far_m) if x is not None], SOFT, 8)
    for row in rows:
        finding, tone = row.finding, TONES[row.assessment.standing]
        pen.box((finding.start_m or 0, finding.end_m or 0), (3, 17), tone, filled=True, least=1)
    for i, row in enumerate(filter(_worth_listing, rows)):
        x, y, tone = row.finding.centre_m or 0, 22 + 8 * (i % 3), TONES[row.assessment.standing]
        pen.line([x, x], [17, y - 3], tone, 0.3)
        pen.label(x, y, row.finding.id, tone, align=float(np.clip((x - pen.xs[0]) / (pen.xs[1] - pen.xs[0]), 0, 1)))


def _wall(result: Result, pipe: Pipe, outlines: Mapping[str, Outline], name: str, rows: list[Row], pen: Pen) -> None:
    unseen = np.array(pictures.bgr(pictures.UNSEEN), np.uint8)
    wall = np.tile(unseen, (*WALL_PX[::-1], 1))
    for leg in pipe.legs:
        levels = outlines[leg.source.name].strips.get(name, [])
        part = blocks.strip(result, leg.source.name, levels, leg.span(*pen.xs) or pen.xs, WALL_PX)
        part = part if leg.mirror_m is None else part[::-1, ::-1]
        wall = np.where((part == unseen).all(axis=2, keepdims=True), wall, part)
    pen.picture(wall)
    for row in filter(_worth_listing, rows):
        finding, half = row.finding, (row.finding.span_deg or 0) / 2 + 4
        ring = finding.angle_deg is None or finding.kind == "joint_offset" or 2 * half >= RING_DEG
        for angle in [180.0] if ring else [(finding.angle_deg or 0) + turn for turn in (-360, 0, 360)]:
            reach = (2.0, 358.0) if ring else (angle - half, angle + half)
            pen.box((finding.start_m or 0, finding.end_m or 0), reach, TONES[row.assessment.standing])


def _evidence(result: Result, row: Row) -> Flowable:
    finding, one = row.finding, row.assessment
    said = [
        text(f"{finding.id} {wording.kind(finding.kind)}", 9.5, TONES[one.standing], bold=True),
        text(f"{wording.STANDING_NAMES[one.standing]}. {wording.review(one)}.", 7.5, bold=True, spaceAfter=2),
        *(text(f"{label}: {value}", 7) for label, value in facts.of_row(row)),
        *(text(wording.testimony(sensor), 7, SOFT) for sensor in finding.testimony),
        text(finding.note, 7, SOFT),
        *(text(f"Comment: {comment}", 7) for comment in one.comments),
    ]
    widths = [blocks.WIDTH * share for share in (0.33, 0.39, 0.28)]
    cells = [
        _photo(result, row, widths[0] - 6),
        KeepInFrame(widths[1] - 6, 600, said),
        list(map(_plot, finding.plots[:3])),
    ]
    return Table([cells], widths, style=[*blocks.TIGHT, ("LINEABOVE", (0, 0), (-1, 0), 0.5, RULE)], spaceAfter=4)


def _photo(result: Result, row: Row, width: float) -> Flowable:
    if not (photo := row.finding.photo):
        return text("No photo", 7, SOFT)
    image = blocks.picture(result.evidence(row.finding.source).file(photo.file))
    shape = min(image.shape[0] / image.shape[1], 2.0)
    image = pictures.resized(image, PHOTO_PX, max(round(PHOTO_PX * shape), 1))

    def paint(pen: Pen) -> None:
        pen.picture(image)
        if photo.box:
            pen.box((photo.box[0], photo.box[2]), (photo.box[1], photo.box[3]), "#ffd23f")

    return Chart("", width * shape, (0, 1), (1, 0), paint, (), (), margins=(0, 0))


def _plot(plot: Plot) -> Flowable:
    def paint(pen: Pen) -> None:
        pen.line(plot.reference_x, plot.reference_y, SOFT, 0.5, (2, 2))
        if plot.section:
            pen.dots(zip(plot.x, plot.y, strict=True), BLUE, 0.6)
        else:
            pen.line(plot.x, plot.y, BLUE)

    xs, ys = range_of([*plot.x, *plot.reference_x]), range_of([*plot.y, *plot.reference_y])
    chart = Chart("", 95 if plot.section else 55, xs, ys, paint, equal=plot.section, margins=(24, 0))
    return KeepInFrame(0, 200, [text(f"{plot.title} ({plot.y_label} against {plot.x_label})", 6.5), chart])
