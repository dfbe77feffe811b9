"""A framed drawing with axes in the units of its data."""

import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from overbore.arrays import Image
from overbore.exports.pdf.lettering import INK, RULE, SOFT, text
from overbore.report.scales import Range, Tick, ticks

LEFT, RIGHT, ABOVE, BELOW = 34, 34, 13, 13  # points round the frame, for the axes and the title


@dataclass(frozen=True)
class Pen:
    """Draws in a chart's units. The first of each range is at the left, or the bottom."""

    canvas: Canvas
    xs: Range
    ys: Range
    width: float
    height: float

    def at(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Where on the page a point, or an array of them, lies."""
        across, up = (x - self.xs[0]) / (self.xs[1] - self.xs[0]), (y - self.ys[0]) / (self.ys[1] - self.ys[0])
        return across * self.width, up * self.height

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, width: float = 0.7, dash: Sequence[float] = ()) -> None:
        """A curve, broken where a value is unknown."""
        path, drawing = self.canvas.beginPath(), False
        for point in zip(*self.at(np.asarray(x, float), np.asarray(y, float)), strict=True):
            if known := bool(np.isfinite(point).all()):
                (path.lineTo if drawing else path.moveTo)(*point)
            drawing = known
        self.canvas.setStrokeColor(colour)
        self.canvas.setLineWidth(width)
        self.canvas.setDash(list(dash))
        self.canvas.drawPath(path)

    def box(self, xs: Range, ys: Range, colour: str, *, filled: bool = False, least: float = 4) -> None:
        """A rectangle, at least `least` points each way."""
        (left, bottom), (right, top) = self.at(xs[0], ys[0]), self.at(xs[1], ys[1])
        width, height = max(abs(right - left), least), max(abs(top - bottom), least)
        self.canvas.setStrokeColor(colour)
        self.canvas.setFillColor(colour)
        self.canvas.setLineWidth(0.9)
        self.canvas.setDash([])
        corner = (left + right - width) / 2, (bottom + top - height) / 2
        self.canvas.rect(*corner, width, height, stroke=not filled, fill=filled)

    def dots(self, points: Iterable[tuple[float, float]], colour: str, radius: float, *, filled: bool = True) -> None:
        """Circles, with a radius in points."""
        self.canvas.setFillColor(colour)
        self.canvas.setStrokeColor(colour)
        for point in points:
            self.canvas.circle(*self.at(*point), radius, stroke=not filled, fill=filled)

    def label(self, x: float, y: float, words: str, colour: str = INK, *, align: float = 0.5, dx: float = 0) -> None:
        """One line of text, with the share `align` of it to the left of the point."""
        paragraph = text(words, 6.5, colour)
        paragraph.wrap(1000, 20)
        left, middle = self.at(x, y)
        paragraph.drawOn(self.canvas, left + dx - align * sum(paragraph.getActualLineWidths0()), middle - 4.3)

    def picture(self, image: Image) -> None:
        """A picture that fills the frame."""
        content = io.BytesIO(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())
        self.canvas.drawImage(ImageReader(content), 0, 0, self.width, self.height)

    @contextmanager
    def clipped(self) -> Any:
        """Keeps what is drawn in the block inside the frame."""
        self.canvas.saveState()
        frame = self.canvas.beginPath()
        frame.rect(0, 0, self.width, self.height)
        self.canvas.clipPath(frame, stroke=0)
        yield
        self.canvas.restoreState()


@dataclass(eq=False)
class Chart(Flowable):
    """A frame as wide as its place on the page, filled by `paint` when the page is drawn."""

    title: str
    frame_height: float
    xs: Range
    ys: Range
    paint: Callable[[Pen], None]
    x_ticks: Sequence[Tick] | None = None  # None: round values
    y_ticks: Sequence[Tick] | None = None
    right_ticks: Sequence[Tick] = ()
    equal: bool = False  # widen a range until both axes have one scale
    margins: tuple[float, float] = (LEFT, RIGHT)

    def __post_init__(self) -> None:
        super().__init__()

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        self.width, self.height = width, ABOVE + self.frame_height + (3 if self.x_ticks == () else BELOW)
        return self.width, self.height

    def draw(self) -> None:
        width, height, xs, ys = self.width - sum(self.margins), self.frame_height, self.xs, self.ys
        if self.equal:
            half = max((xs[1] - xs[0]) / width, (ys[1] - ys[0]) / height) / 2
            xs = sum(xs) / 2 - half * width, sum(xs) / 2 + half * width
            ys = sum(ys) / 2 - half * height, sum(ys) / 2 + half * height
        self.canv.translate(self.margins[0], self.height - ABOVE - height)
        pen = Pen(self.canv, xs, ys, width, height)
        below = (ys[1] - ys[0]) / height * 7
        pen.label(xs[0], ys[1] + below * 0.8, self.title, align=0)
        for x, words in ticks(*xs, max(width / 50, 4)) if self.x_ticks is None else self.x_ticks:
            pen.line([x, x], [ys[0], ys[0] - below / 3], SOFT, 0.4)
            pen.label(x, ys[0] - below, words, SOFT)
        for y, words in ticks(min(ys), max(ys), max(height / 22, 3)) if self.y_ticks is None else self.y_ticks:
            pen.line([xs[0] - (xs[1] - xs[0]) / width * 2, xs[0] if self.equal else xs[1]], [y, y], RULE, 0.4)
            pen.label(xs[0], y, words, SOFT, align=1, dx=-3)
        for y, words in self.right_ticks:
            pen.label(xs[1], y, words, SOFT, align=0, dx=3)
        with pen.clipped():
            self.paint(pen)
        pen.box(xs, ys, RULE)
