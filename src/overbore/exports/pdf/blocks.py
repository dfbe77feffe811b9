"""The tables, banners and pictures that both kinds of PDF are built of."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from reportlab.lib.pagesizes import A4
from reportlab.platypus import Flowable, Table

from overbore.arrays import Image
from overbore.errors import InputError
from overbore.exports.pdf.lettering import INK, NAVY, RULE, SOFT, TONES, heading, text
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
    return Table([[text(words)]], [WIDTH], style=style, spaceBefore=3, spaceAfter=3, splitInRow=1)


def header(known: Facts, columns: int = 4) -> Flowable:
    """Facts in a grid, each under its label."""
    cells = [[text(label.upper(), 6, SOFT), text(value, 8.5)] for label, value in known]
    rows = [[*cells[i : i + columns], *[""] * columns][:columns] for i in range(0, len(cells), columns)]
    return Table(rows, [WIDTH / columns] * columns, style=[*TIGHT, ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE)])


def listing(titles: Sequence[str], shares: Sequence[float], rows: Sequence[Sequence[str | Flowable]]) -> Flowable:
    """A table that runs over pages."""
    body = [[text(cell, 7.5) if isinstance(cell, str) else cell for cell in row] for row in rows]
    style = [*TIGHT, ("BACKGROUND", (0, 0), (-1, 0), NAVY), ("LINEBELOW", (0, 1), (-1, -1), 0.4, RULE)]
    widths = [WIDTH * share / sum(shares) for share in shares]
    head = [text(words, 7, "#ffffff", bold=True) for words in titles]
    return Table([head, *body], widths, style=style, repeatRows=1, splitInRow=1)


def findings(rows: Sequence[Row], *, with_sheet: bool = False) -> Flowable:
    """A table of findings, without the columns that would be empty."""
    columns = [
        ("Pipe or line", 3.0, [row.sheet if with_sheet else "" for row in rows]),
        ("Position", 3.6, [row.where for row in rows]),
        ("Finding", 3.2, [", ".join(filter(None, (wording.kind(r.finding.kind), r.finding.change))) for r in rows]),
        ("Code", 3.0, [facts.coded(row) for row in rows]),
        ("Clock or depth", 3.0, [wording.hours(row.finding) or wording.depth(row.finding) for row in rows]),
        ("Size", 3.0, [wording.size(row.finding) for row in rows]),
        ("Standing", 2.6, ["" if with_sheet else wording.STANDING_NAMES[row.assessment.standing] for row in rows]),
        ("Review", 3.2, [wording.review(row.assessment) for row in rows]),
    ]
    titles, shares, cells = zip(*(column for column in columns if any(column[2])), strict=True)
    numbers = [text(row.finding.id, 7.5, TONES[row.assessment.standing], bold=True) for row in rows]
    return listing(("No.", *titles), (1.6, *shares), list(zip(numbers, *cells, strict=True)))


def unseen(sheet: Sheet) -> list[Flowable]:
    """What was not seen, and the notes."""
    gaps = [text(": ".join(filter(None, (gap.where, gap.text))), 8, INK) for gap in sheet.unseen]
    seen = ", ".join(" ".join(fact) for fact in facts.coverage(sheet))
    lead = f"Share of the driven wall inspected: {seen}. " if sheet.pipe else "Only what the images show was seen. "
    lead += "What a sensor did not see is not known to be sound."
    return [heading("What could not be seen"), text(lead, spaceAfter=3), *gaps, *map(banner, sheet.notes)]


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
