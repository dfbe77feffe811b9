"""The distance counter that a recorder draws on the picture, in feet or metres, wherever it sits."""

import re
from collections import Counter
from dataclasses import dataclass

from overbore.arrays import Image
from overbore.pipe.camera.lettering import Box, find_lines, read_line

METRES = {"m": 1.0, "ft": 0.3048}
SURE = 0.6  # of every digit
FIGURE = re.compile(
    r"""(?:\b(?P<before>ft|feet|m|met(?:er|re)s?)\s*[:=)\]]+\s*)?
    (?<![\d/])(?<!\d[:.,-])(?P<sign>-\s?)?(?P<whole>\d{1,4})(?:(?:\s?[.,]\s?|\s(?=\d\s?ft))(?P<part>\d{1,3}))?
    (?![\d/]|[:.,-]\d)\s*
    (?:(?P<after>ft|feet|(?:f|p?t)\b|'|met(?:er|re)s?|m)(?![a-z/]|\d{3})(?:\.?[\s-]*(?P<inches>\d\d?)\s*(?:in|"|''))?)?""",
    re.VERBOSE,
)
OTHER_UNIT = re.compile(r"mm|cm|m/|ft/|fpm|in|%|\"|deg|bar|psi|[ap]m|[cv]\b")
SIZE_LABEL = re.compile(r"\b(dia\w*|dn|size|height|width|depth|total|length|speed|at|from|to)\W*$")


@dataclass(frozen=True)
class Figure:
    """A number in the overlay that may be the counter."""

    value: float
    unit: str | None  # a key of METRES
    decimals: int
    labelled: bool  # as something else, such as the pipe's length
    confidence: float
    box: Box  # of its whole line
    place: int  # among the figures on that line


def read_counter(image: Image) -> float | None:
    """A still's counter in metres. None if it is hidden, doubtful or has no unit: none beats a wrong distance."""
    likely = [figure for figure in find_figures(image) if figure.unit and not figure.labelled]
    for figure in sorted(likely, key=lambda figure: -figure.confidence):
        # A lost decimal point leaves every digit sure, but seldom stays lost when the line is drawn wider.
        again = [other for stretch in (1.3, 1.7) for other in read_figures(image, figure.box, stretch)]
        votes = Counter((other.value, other.unit) for other in (figure, *again) if other.place == figure.place)
        (value, unit), count = votes.most_common(1)[0]
        if unit and count >= 2 and (count == votes.total() or value != int(value)):
            return value * METRES[unit]
    return None


def find_figures(image: Image) -> list[Figure]:
    """Every number on the picture that could be a distance."""
    return [figure for box in _joined(find_lines(image)) for figure in read_figures(image, box)]


def read_figures(image: Image, box: Box, stretch: float = 1.0) -> list[Figure]:
    """A line's numbers that have a unit of length, or decimals and no unit. Dates, times and names have neither."""
    text, chances = read_line(image, box, stretch)
    text = re.sub(r"(?<![a-z])o+(?=[\d.,])|(?<=[\d.,])o+", lambda zeros: "0" * len(zeros[0]), text.lower())
    figures: list[Figure] = []
    for found in FIGURE.finditer(text):
        named, part = found["after"] or found["before"], found["part"] or ""
        in_a_name = found.start() > 0 and text[found.start() - 1].isalpha() and not part
        if in_a_name or not (named or part) or (not found["after"] and OTHER_UNIT.match(text, found.end())):
            continue
        value = float(f"{found['whole']}.{part or 0}") + int(found["inches"] or 0) / 12
        digits = range(found.start("whole"), max(found.end("whole"), found.end("part")))
        confidence = min(float(chances[index]) for index in digits if text[index].isdigit())
        if confidence >= SURE:
            unit = named and ("m" if named.startswith("m") else "ft")
            labelled = bool(SIZE_LABEL.search(text[: found.start()]))
            value = -value if found["sign"] else value
            figures.append(Figure(value, unit, len(part), labelled, confidence, box, len(figures)))
    return figures


def _joined(boxes: list[Box]) -> list[Box]:
    """Words that stand close on one line, joined, so that a number keeps its decimals and its unit."""
    lines: list[Box] = []
    for x0, y0, x1, y1 in sorted(boxes):
        for index, (left, top, right, foot) in enumerate(lines):
            if min(y1, foot) - max(y0, top) > 0.6 * max(y1 - y0, foot - top) and x0 - right < 0.8 * (y1 - y0):
                lines[index] = (left, min(top, y0), max(right, x1), max(foot, y1))
                break
        else:
            lines.append((x0, y0, x1, y1))
    return lines
