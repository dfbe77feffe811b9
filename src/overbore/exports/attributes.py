"""A finding as one flat row, the same in the spreadsheet, the GIS files and the corridor."""

import re

from overbore.coding.code import Code, clock
from overbore.findings import Finding
from overbore.report import wording
from overbore.report.digest import Row

Value = str | float | None
Attributes = dict[str, Value]
FIGURES = (
    "start_m", "end_m", "depth_m", "depth_min_m", "depth_max_m", "size_mm", "confidence", "latitude", "longitude",
    "position_error_m", "video_s",
)  # fmt: skip
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def attributes(row: Row) -> Attributes:
    """What is known of a finding. What is not is None."""
    finding, one, code = row.finding, row.assessment, row.code or Code("")
    first, last = clock(finding) or (None, None)
    figures = {name: _rounded(finding, name) for name in FIGURES}
    if row.adrift:
        figures |= {"start_m": None, "end_m": None}
    return {
        "id": finding.id,
        "pipe_or_line": row.sheet,
        "kind": finding.kind,
        "standing": wording.STANDING_NAMES[one.standing].lower(),
        "review": one.verdict,
        "position": row.where or None,
        "code": code.main or None,
        "characterisation_1": code.first,
        "characterisation_2": code.second,
        "quantity": None if code.quantity is None else round(code.quantity, 2),
        "unit": None if code.quantity is None else code.unit,
        "meaning": code.meaning or None,
        "clock_from": first,
        "clock_to": last,
        **figures,
        "change": finding.change,
        "tunnel": finding.structure,
        "source": finding.source,
        "status": finding.status,
        "note": finding.note or None,
        "decision": wording.review(one),
        "reviewer_code": one.code,
        "comments": "; ".join(one.comments) or None,
    }


def is_number(column: str) -> bool:
    """Whether a column holds numbers, which cannot be told from its cells when all are empty."""
    return column in (*FIGURES, "quantity", "clock_from", "clock_to", "rank") or column.endswith(("_m", "_deg", "_pct"))


def for_xml(text: str) -> str:
    """Text without the control characters that XML cannot hold."""
    return NOT_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def _rounded(finding: Finding, name: str) -> float | None:
    value = getattr(finding, name)
    return None if value is None else round(value, 8 if name in ("latitude", "longitude") else 2)
