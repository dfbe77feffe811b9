"""The tables, banners and pictures that both kinds of PDF are built of."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from reportlab.lib.pagesizes import A4
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.platypus import Flowable, Table

from overbore.arrays import Image
from overbore.errors import InputError
from overbore.exports.pdf.lettering import NAVY, REGULAR, RULE, SOFT, TONES, heading, text
from overbore.report import facts, views, wording
from overbore.report.digest import Row, Sheet
from overbore.report.facts import Facts
from overbore.report.pictures import Tile, mosaic
from overbore.report.scales import Range
from overbore.results.folder import Result

MARGIN = 36
WIDTH = A4[0] - 2 * MARGIN - 12  # less the padding of the page's frame
TIGHT = [
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
    ("LEFTPADDING", (0, 0), (-1, -1), 2),
    ("RIGHTPADDING", (0, 0), (-1, -1), 4),
]


def title(words: str) -> Flowable:
    """The head of a document, which is also its bookmark."""
    paragraph = text(words, 16, NAVY, bold=True, spaceAfter=6)
    paragraph.bookmark = words
    return paragraph


def banner(words: str, standing: str = "check") -> Flowable:
    """A sentence that must not be missed."""
    tint = {"act": "#fbe9ea", "check": "#fdf4e3"}.get(standing, "#e3eefa")
    style = [("BACKGROUND", (0, 0), (0, 0), tint), ("LINEBEFORE", (0, 0), (0, 0), 2.5, TONES[standing])]
    return Table([[text(words)]], [WIDTH], style=style, spaceBefore=3, spaceAfter=3, splitInRow=40)


def header(known: Facts, columns: int = 4, size: float = 8.5) -> Flowable:
    """Facts in a grid, each under its label."""
    cells = [[text(label.upper(), 6, SOFT), text(value, size, bold=size > 9)] for label, value in known]
    rows = [[*cells[i : i + columns], *[""] * columns][:columns] for i in range(0, len(cells), columns)]
    return Table(rows, [WIDTH / columns] * columns, style=[*TIGHT, ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE)])


def listing(titles: Sequence[str], shares: Sequence[float], rows: Sequence[Sequence[object]]) -> Flowable:
    """A table that runs over pages."""
    body = [[text(cell, 7.5) if isinstance(cell, str) else cell for cell in row] for row in rows]
    style = [*TIGHT, ("BACKGROUND", (0, 0), (-1, 0), NAVY), ("LINEBELOW", (0, 1), (-1, -1), 0.4, RULE)]
    widths = [WIDTH * share / sum(shares) for share in shares]
    head = [text(words, 7, "#ffffff", bold=True) for words in titles]
    return Table([head, *body], widths, style=style, repeatRows=1, splitInRow=40)


def findings(rows: Sequence[Row], *, with_sheet: bool = False) -> Flowable:
    """A table of findings, without the columns that would be empty."""
    in_pipes = {row.finding.depth_m is None and row.finding.kind != "void" for row in rows}
    names = (
        ("Pipe or line", "Clock or roof")
        if len(in_pipes) > 1
        else (("Line", "Roof"), ("Pipe", "Clock"))[in_pipes.pop()]
    )
    columns = {
        "No.": [row.finding.id for row in rows],
        "Finding": [_named(row) for row in rows],
        names[0]: [row.sheet if with_sheet else "" for row in rows],
        "Position": [row.where for row in rows],
        names[1]: [wording.across(row.finding) for row in rows],
        "Size": [wording.size(row.finding) for row in rows],
        "Code": [str(row.code or "") if with_sheet else facts.coded(row) for row in rows],
        "Standing": ["" if with_sheet else wording.STANDING_NAMES[row.assessment.standing] for row in rows],
        "Review": [wording.review(row.assessment) for row in rows],
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    shares = _widths([max(stringWidth(words, REGULAR, 7.5) for words in cells) for cells in columns.values()], columns)
    numbers = [text(row.finding.id, 7.5, TONES[row.assessment.standing], bold=True) for row in rows]
    return listing(list(columns), shares, list(zip(numbers, *list(columns.values())[1:], strict=True)))


def _widths(needed: Sequence[float], titles: Iterable[str]) -> list[float]:
    """Where the columns do not all fit, only the widest wrap."""
    widths = [1.1 * max(width, stringWidth(title, REGULAR, 7)) + 7 for width, title in zip(needed, titles, strict=True)]
    caps = ((WIDTH - sum(sorted(widths)[:whole])) / (len(widths) - whole) for whole in range(len(widths)))
    cap = max(caps)
    return [min(width, cap) for width in widths]


def _named(row: Row) -> str:
    finding = row.finding
    return ", ".join(
        filter(None, (wording.kind(finding.kind), finding.structure and f"tunnel {finding.structure}", finding.change))
    )


def unseen(sheet: Sheet) -> list[Flowable]:
    """What was not seen, and the notes."""
    share = f"Share of the driven wall inspected: {facts.seen(sheet)}." if sheet.pipe else facts.limits(sheet)
    lead = text(f"{share} What a sensor did not see is not known to be sound.", spaceAfter=3)
    gaps = [text(f"\N{BULLET} {gap}", leftIndent=8, firstLineIndent=-8) for gap in sheet.unseen]
    return [heading("What could not be seen"), lead, *gaps, *map(banner, sheet.notes)]


def strip(
    result: Result, source: str, levels: Sequence[Sequence[Tile]], stretch: Range, size: tuple[int, int]
) -> Image:
    """A stretch of one of the report's layers, as one picture."""
    tiles = [tile for level in levels[:1] for tile in level if tile.end > stretch[0] and tile.start < stretch[1]]
    folder = views.folder(result, source)
    return mosaic(((picture(folder / Path(one.file).name), one.start, one.end) for one in tiles), *stretch, *size)


def picture(file: Path) -> Image:
    """A stored picture."""
    image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR) if file.stat().st_size else None
    if image is None:
        raise InputError(file, "it is damaged", "Delete its folder and run the job again.")
    return np.asarray(image, np.uint8)
