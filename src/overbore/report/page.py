"""Writes a result folder's `report.html`."""

import html

from overbore.results.files import replacing
from overbore.results.folder import Result


def write_report(result: Result) -> None:
    """List the findings."""
    rows = "".join(f"<li>{html.escape(f'{f.source} {f.kind} {f.status} {f.start_m}')}</li>" for f in result.findings)
    with replacing(result.report) as draft:
        draft.write_text(f"<!doctype html><meta charset=utf-8><ul>{rows}</ul>", encoding="utf-8")
