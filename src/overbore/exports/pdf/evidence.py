"""The card of one finding in a pipe's report: its pictures and plots, its figures, and what each sensor said."""

from collections.abc import Iterator

import numpy as np
from reportlab.platypus import Flowable, KeepInFrame, Table

from overbore.arrays import Image
from overbore.exports.pdf import blocks
from overbore.exports.pdf.chart import Chart, Pen
from overbore.exports.pdf.lettering import BLUE, SOFT, TONES, text
from overbore.findings import Plot, Testimony
from overbore.report import facts, pictures, wording
from overbore.report.digest import Row
from overbore.report.scales import range_of
from overbore.results.folder import Result

PHOTO_PX = 640
FIGURE_WIDTH, FIGURE_HEIGHT = blocks.WIDTH / 3, 92
SMALL = 0.6  # of the frame; a box whose surroundings take less is also shown close up
KEY = "A score runs from 0 (looks sound) to 1 (looks defective). In a plot, dashes show what sound pipe would give."
Box = tuple[float, float, float, float]


def card(result: Result, row: Row) -> Iterator[Flowable]:
    """The parts of the card, from top to bottom."""
    finding, one = row.finding, row.assessment
    name = text(f"{finding.id} {wording.kind(finding.kind)}", 10, TONES[one.standing], bold=True)
    state = text(f"{wording.STANDING_NAMES[one.standing]}. {wording.review(one)}.", 7.5, alignment=2)
    rule = ("LINEABOVE", (0, 0), (-1, 0), 1, TONES[one.standing])
    yield Table([[name, state]], [blocks.WIDTH / 2] * 2, style=[*blocks.TIGHT, rule], spaceBefore=8)
    figures = list(map(_plot, finding.plots[:3]))
    if photo := finding.photo:
        image = blocks.picture(result.evidence(finding.source).file(photo.file))
        close_up = _close_up(image, photo.box) if photo.box and len(figures) < 2 else []
        figures = [_photo("Camera", image, photo.box), *close_up, *figures]
    if figures:
        yield Table([[*figures, "", ""][:3]], [FIGURE_WIDTH] * 3, style=blocks.TIGHT)
    known = (f"{label}:\N{NO-BREAK SPACE}{value}" for label, value in facts.of_row(row))
    yield text(" \N{MIDDLE DOT} ".join(known), 7.5, spaceAfter=2)
    if finding.note and finding.note != row.where:
        yield text(finding.note, 7.5)
    yield from (text(f"Comment: {comment}", 7.5, bold=True) for comment in one.comments)
    if finding.testimony:
        titles = [text(words, 6, SOFT) for words in ("SENSOR", "SCORE", "DATA QUALITY", "SEES THIS KIND", "WHY")]
        widths = [blocks.WIDTH * share for share in (0.1, 0.08, 0.11, 0.12, 0.59)]
        style = [*blocks.TIGHT, ("TOPPADDING", (0, 0), (-1, -1), 1), ("BOTTOMPADDING", (0, 0), (-1, -1), 0)]
        yield Table([titles, *map(_said, finding.testimony)], widths, style=style)


def _said(said: Testimony) -> list[Flowable]:
    figures = (said.score, said.reliability, said.observability)
    shown = ["none", "", ""] if said.score is None else [f"{figure:.2f}" for figure in figures]
    return [text(words, 7) for words in (wording.SENSOR_NAMES[said.sensor], *shown, wording.sentence(said.reason))]


def _photo(title: str, image: Image, box: Box | None) -> Flowable:
    shape = min(image.shape[0] / image.shape[1], 2.0)
    image = pictures.resized(image, PHOTO_PX, max(round(PHOTO_PX * shape), 1))

    def paint(pen: Pen) -> None:
        pen.picture(image)
        if box:
            pen.box((box[0], box[2]), (box[1], box[3]), "#ffd23f")

    return Chart(title, (FIGURE_WIDTH - 6) * shape, (0, 1), (1, 0), paint, (), (), margins=(0, 0))


def _close_up(image: Image, box: Box) -> list[Flowable]:
    low, high = np.reshape(box, (2, 2))
    if (side := max(1.4 * (high - low).max(), 0.2)) > SMALL:
        return []
    corner = np.clip((low + high - side) / 2, 0, 1 - side)
    (left, top), (right, bottom) = (np.array([corner, corner + side]) * image.shape[1::-1]).astype(int)
    return [_photo("Close up", image[top : bottom + 1, left : right + 1], None)]


def _plot(plot: Plot) -> Flowable:
    def paint(pen: Pen) -> None:
        pen.line(plot.reference_x, plot.reference_y, SOFT, 0.5, (2, 2))
        if plot.section:
            pen.dots(zip(plot.x, plot.y, strict=True), BLUE, 0.6)
        else:
            pen.line(plot.x, plot.y, BLUE)

    xs, ys = range_of([*plot.x, *plot.reference_x]), range_of([*plot.y, *plot.reference_y])
    chart = Chart(plot.y_label, FIGURE_HEIGHT - 26, xs, ys, paint, equal=plot.section, margins=(22, 2))
    parts = [text(plot.title, 6.5, bold=True), chart, text(plot.x_label, 6.5, alignment=1)]
    return KeepInFrame(FIGURE_WIDTH - 6, 2 * FIGURE_HEIGHT, parts)
