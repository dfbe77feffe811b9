"""The report of one pipe: header, what was not seen, the wall, the coded observations and their evidence."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise

import numpy as np
from reportlab.platypus import Flowable, KeepTogether

from overbore.coding.code import RING_DEG
from overbore.exports.pdf import blocks, evidence
from overbore.exports.pdf.chart import Chart, Pen
from overbore.exports.pdf.lettering import BLUE, INK, SOFT, TONES, heading, text
from overbore.report import facts, pictures
from overbore.report.digest import Row, Sheet
from overbore.report.scales import Range, Tick, range_of, ticks
from overbore.report.views import Outline
from overbore.results.evidence import PipeTrack
from overbore.results.folder import Result
from overbore.results.pipes import Pipe

STRETCH_M = 45.0  # the most that is drawn across one page
WALL_PX = (1600, 400)
HOURS = [(hour * 30.0, f"{hour or 12}:00") for hour in range(0, 13, 3)]
LAYERS = {
    "picture": ("Unrolled wall. Dark: not seen", 130),
    "residual": (f"Radial residual: blue {pictures.RESIDUAL_MM:g} mm in, red as far out. Dark: not seen", 100),
    "coverage": ("Inspected by: green camera and LiDAR, yellow camera, blue LiDAR, violet the probe. Dark: none", 50),
}
CURVES = {
    "thickness_mm": ("Wall thickness under the probe, mm", 4.0),
    "ovality_pct": ("Ovality, %", 2.0),
    "water_pct": ("Water or sediment, % of the diameter", 10.0),
}


def pages(result: Result, sheet: Sheet, outlines: Mapping[str, Outline]) -> Iterator[Flowable]:
    """The report of a pipe, or of a set of stills."""
    yield blocks.title(f"Pipe inspection: {sheet.name}")
    yield blocks.header(facts.of_sheet(sheet))
    if waiting := sum(row.awaits_review for row in sheet.rows):
        yield blocks.banner(f"Unreviewed findings: {waiting}. They are automatic, and no person has checked them.")
    yield heading("Observations")
    listed = [row for row in sheet.rows if row.assessment.standing != "rejected" and _worth_listing(row)]
    yield blocks.findings(listed) if listed else text("Nothing was found in what was seen.")
    yield from blocks.unseen(sheet)
    if sheet.pipe and sheet.extent_m:
        edges = np.linspace(*sheet.extent_m, math.ceil((sheet.extent_m[1] - sheet.extent_m[0]) / STRETCH_M) + 1)
        for stretch in pairwise(edges):
            title = heading(f"The wall, {stretch[0]:z.0f} to {stretch[1]:.0f} m" if len(edges) > 2 else "The wall")
            yield KeepTogether([title, *_charts(result, sheet, sheet.pipe, outlines, stretch)])
    shown = [row for row in listed if row.assessment.standing != "feature"]
    for i, row in enumerate(shown):
        yield KeepTogether(
            [*([] if i else [heading("Evidence"), text(evidence.KEY, 7.5, SOFT)]), *evidence.card(result, row)]
        )


def _worth_listing(row: Row) -> bool:
    return row.finding.kind != "joint" or bool(row.assessment.history)


def _charts(result: Result, sheet: Sheet, pipe: Pipe, outlines: Mapping[str, Outline], xs: Range) -> Iterator[Chart]:
    rows = [row for row in sheet.rows if row.assessment.standing != "rejected" and _overlaps(row, xs)]
    marks, (start, end) = _distances(pipe, xs), (name or "the manhole" for name in pipe.manholes)
    caption = f"Metres from {start}" + (f", and beyond the gap (\u25c2) from {end}" if pipe.broken else "")
    yield Chart(f"{caption}. Dark: not inspected", 54, xs, (0, 54), partial(_graph, sheet, pipe, rows), marks, ())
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
            paint_curve = partial(Pen.line, x=x[inside], y=y[inside], colour=BLUE, width=1)
            yield Chart(f"{title}. No line: not measured", 50, xs, range_of(y, least), paint_curve, marks)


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
    for end, (x, name) in enumerate(zip((0, pipe.far_m), pipe.manholes, strict=True)):
        if x is not None:
            pen.box((x, x), (2, 44), SOFT, filled=True)
            pen.label(x, 49, name or "", INK, align=end, dx=2 - 4 * end)
    for row in rows:
        finding, tone = row.finding, TONES[row.assessment.standing]
        pen.box((finding.start_m or 0, finding.end_m or 0), (3, 17), tone, filled=True, least=1)
    for i, row in enumerate(filter(_worth_listing, rows)):
        x, y, tone = row.finding.centre_m or 0, 22 + 8 * (i % 3), TONES[row.assessment.standing]
        pen.line([x, x], [17, y - 3], tone, 0.3)
        pen.label(
            x,
            y,
            row.finding.id,
            tone,
            align=0 if pen.at(x, y)[0] < 10 else 1 if pen.at(x, y)[0] > pen.width - 10 else 0.5,
        )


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
