"""Gathers the summary, the pipe reports and the dig sheets into one PDF, or into a folder with one PDF each."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, PageBreak, SimpleDocTemplate

import overbore
from overbore import progress
from overbore.exports.pdf import blocks, dig_sheet, pipe_report
from overbore.exports.pdf.lettering import NAVY, REGULAR, SOFT, heading, text
from overbore.report import facts, views, wording
from overbore.report.digest import Digest

rl_config.useA85 = False  # pictures go in as they are: encoding them as text is slow, and a quarter larger


def write(survey: Digest, out: Path) -> None:
    """Write one file if `out` ends in `.pdf`, and otherwise a folder."""
    outlines = views.outlines(survey.result)
    parts: list[tuple[str, Iterable[Flowable]]] = [("summary", _summary(survey))]
    for sheet in survey.sheets:
        if sheet.sources[0].radar:
            alarms = (row for row in sheet.rows if row.assessment.standing == "act")
            parts += [(f"dig {row.finding.id}", dig_sheet.page(survey, sheet, row, outlines)) for row in alarms]
        else:
            parts.append((f"pipe {sheet.name}", pipe_report.pages(survey.result, sheet, outlines)))
    tracked = progress.track(parts, "Reports", len(parts))
    if out.suffix.casefold() == ".pdf":
        Document(out, survey.title).build([one for _, part in tracked for one in (PageBreak(), *part)][1:])
        return
    out.mkdir()
    for number, (name, part) in enumerate(tracked):
        safe = re.sub(r"[^\w-]+", "_", name)[:50]
        Document(out / f"{number:03d}_{safe}.pdf", survey.title).build(list(part))


class Document(SimpleDocTemplate):
    """A4 pages with a footer, and a bookmark at each title."""

    def __init__(self, file: Path, title: str) -> None:
        margins = {f"{side}Margin": blocks.MARGIN for side in ("left", "right", "top", "bottom")}
        creator = f"overbore {overbore.__version__}"
        super().__init__(str(file), pagesize=A4, title=title, author="", subject="", creator=creator, **margins)
        self.part = ""

    def afterFlowable(self, flowable: Flowable) -> None:
        if part := getattr(flowable, "bookmark", None):
            self.part = part
            self.canv.bookmarkPage(f"page{self.page}")
            self.canv.addOutlineEntry(part, f"page{self.page}")

    def afterPage(self) -> None:
        canvas: Canvas = self.canv
        canvas.setFillColor(NAVY)
        canvas.rect(0, A4[1] - 14, A4[0], 14, stroke=0, fill=1)
        footer = text(f"overbore \N{MIDDLE DOT} {self.title[:40]} \N{MIDDLE DOT} {self.part[:70]}", 6.5, SOFT)
        footer.wrap(blocks.WIDTH - 40, 20)
        footer.drawOn(canvas, blocks.MARGIN + 6, 20)
        canvas.setFont(REGULAR, 6.5)
        canvas.drawRightString(A4[0] - blocks.MARGIN - 6, 22, f"Page {self.page}")


def _summary(survey: Digest) -> Iterator[Flowable]:
    yield blocks.title("Survey summary")
    yield blocks.header(facts.of_survey(survey), 5)
    rows = survey.rows
    yield heading("Needs action, worst first")
    act = [row for row in rows if row.assessment.standing == "act"]
    yield blocks.findings(act, with_sheet=True) if act else text("Nothing that was seen needs action.")
    for tunnel in survey.tunnels:
        yield text(f"Tunnel {tunnel.id} {wording.tunnel(tunnel)}.", spaceBefore=3)
    yield heading("What could not be seen")
    yield text("Ground or wall that a sensor did not see is not known to be sound.", spaceAfter=3)
    yield from (blocks.banner(warning, "act") for warning in survey.warnings)
    lines = []
    for sheet in survey.sheets:
        shares = [text(" ".join(fact), 7.5) for fact in facts.coverage(sheet)]
        gaps = [*(text(str(gap), 7.5) for gap in sheet.unseen), text(facts.limits(sheet), 7.5, SOFT)]
        lines.append((sheet.name, shares or "", gaps))
    yield blocks.listing(("Pipe or line", "Share seen", "Not seen"), (2, 2, 7), lines)
    for note, names in survey.notes.items():
        whose = ", ".join(names) if len(names) <= 3 else f"{len(names)} of {len(survey.sheets)} recordings"
        yield blocks.banner(f"{whose}: {note}")
    for standing, title in (("check", "To check"), ("rejected", "Rejected in review")):
        if listed := [row for row in rows if row.assessment.standing == standing]:
            yield heading(title)
            yield blocks.findings(listed, with_sheet=True)
