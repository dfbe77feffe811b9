"""The day's summary as a spreadsheet. Text is written as text, so that no name or comment can run as a formula."""

import io
from collections.abc import Sequence
from pathlib import Path

import xlsxwriter

from overbore.exports.attributes import Attributes, attributes
from overbore.findings import SENSORS
from overbore.report import facts
from overbore.report.digest import Digest, Sheet

UNITS = {"_m": " (m)", "_mm": " (mm)", "_pct": " (%)", "_s": " (s)"}
FILLS = {"needs action": "#fbe0e1", "to check": "#fdf0d5"}


def write(survey: Digest, file: Path) -> None:
    """Write a summary, the findings worst first, what was not seen, each pipe and line, and what was rejected."""
    rows = survey.rows
    unseen: list[Attributes] = [{"pipe_or_line": None, "position": None, "what": text} for text in survey.warnings]
    for sheet in survey.sheets:
        unseen += [{"pipe_or_line": sheet.name, "position": gap.where, "what": gap.text} for gap in sheet.unseen]
        unseen += [{"pipe_or_line": sheet.name, "position": None, "what": f"Note: {note}"} for note in sheet.notes]
    tables: dict[str, Sequence[Attributes]] = {
        "Summary": [{"survey": label, "result": value} for label, value in facts.of_survey(survey)],
        "Findings": [attributes(row) for row in rows if row.assessment.standing != "rejected"],
        "Not seen": unseen,
        "Pipes": [_pipe(sheet) for sheet in survey.sheets if sheet.pipe],
        "Radar lines": [_line(sheet) for sheet in survey.sheets if sheet.sources[0].radar],
        "Rejected": [attributes(row) for row in rows if row.assessment.standing == "rejected"],
    }
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for title, table in tables.items():
            if table:
                _worksheet(book, title, table)
    file.write_bytes(content.getvalue())


def _pipe(sheet: Sheet) -> Attributes:
    assert sheet.pipe
    run, grading = sheet.pipe.header, sheet.grading
    return {
        "pipe": sheet.name,
        **run.model_dump(include={"from_manhole", "to_manhole", "street", "material", "diameter_mm", "length_m"}),
        **_tally(sheet),
        **{f"{sensor}_inspected_pct": _percent(sheet.coverage.get(sensor)) for sensor in SENSORS},
        "CJJ_181_grade": grading and grading.grade,
        "defect_factor_F": grading and round(grading.defect_factor, 2),
        "repair_index": grading and round(grading.repair_index, 2),
        "repair_grade": grading and grading.repair_grade,
        "grades_are": grading and ("final" if sheet.settled else "lower bounds"),
    }


def _line(sheet: Sheet) -> Attributes:
    line = sheet.sources[0].radar
    assert line
    top_m, bottom_m = line.band_m or (None, None)
    return {
        "line": sheet.name,
        **_tally(sheet),
        "searched_from_m": top_m,
        "searched_to_m": bottom_m,
        "typically_seen_to_m": line.seen_depth_m and round(line.seen_depth_m, 2),
        "seen_to_full_depth_pct": _percent(line.seen_share),
    }


def _tally(sheet: Sheet) -> Attributes:
    standings = [row.assessment.standing for row in sheet.rows]
    return {
        "date": dict(facts.of_sheet(sheet)).get("Date"),
        "surveyed_m": round(sheet.surveyed_m, 2) or None,
        "need_action": standings.count("act"),
        "to_check": standings.count("check"),
        "unreviewed": sum(row.awaits_review for row in sheet.rows),
        "parts_not_seen": len(sheet.unseen),
    }


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 2)


def _worksheet(book: xlsxwriter.Workbook, title: str, table: Sequence[Attributes]) -> None:
    sheet, columns = book.add_worksheet(title), list(table[0])
    heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#14283f", "text_wrap": True})
    fills = {standing: book.add_format({"bg_color": colour}) for standing, colour in FILLS.items()}
    for j, column in enumerate(columns):
        sheet.write_string(0, j, _title(column), heading)
        lengths = [len(str(row[column] or "")) for row in table] + [len(word) + 2 for word in _title(column).split()]
        sheet.set_column(j, j, min(max(lengths) + 2, 110 if len(columns) <= 3 else 45))
        for i, value in enumerate((row[column] for row in table), 1):
            if isinstance(value, str):
                sheet.write_string(i, j, value, fills.get(value) if column == "standing" else None)
            elif value is not None:
                sheet.write_number(i, j, value)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table), len(columns) - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)


def _title(column: str) -> str:
    words = next((column.removesuffix(end) + unit for end, unit in UNITS.items() if column.endswith(end)), column)
    return words[0].upper() + words[1:].replace("_", " ")
