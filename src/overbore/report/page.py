"""Writes a result folder's `report.html`. The page draws itself from the data in it, so it is quick to write."""

import dataclasses
from importlib import resources
from typing import Any
from urllib.parse import quote

import jinja2

from overbore.findings import KINDS
from overbore.report import facts, pictures, views, wording
from overbore.report.digest import Digest, Row, Sheet, digest
from overbore.results.files import replacing
from overbore.results.folder import SOURCES, Result
from overbore.results.pipes import Leg

SCRIPTS = ("elements", "axes", "lanes", "wall", "radargram", "plan", "evidence", "summary", "sheet", "page")
SHOWN = {
    "id", "kind", "start_m", "end_m", "angle_deg", "span_deg", "depth_m", "depth_min_m", "depth_max_m", "video_s",
    "latitude", "longitude", "change", "confidence", "structure",
}  # fmt: skip
TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("overbore.report", "assets"), autoescape=True)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}


def write_report(result: Result) -> None:
    """Write the report, with the decisions made so far."""
    publish(result, contents(digest(result)))
    views.sweep(result)


def publish(result: Result, data: dict[str, Any]) -> None:
    """Replace `report.html` with the page that shows `data`."""
    with replacing(result.report) as draft:
        draft.write_text(render(data), encoding="utf-8", errors="replace")


def render(data: dict[str, Any], extra_script: str = "") -> str:
    """The page, with its style, scripts and data inside it."""
    script = "\n".join([*(asset(f"{name}.js") for name in SCRIPTS), extra_script])
    return TEMPLATES.get_template("report.html").render(data=data, style=asset("report.css"), script=script)


def asset(name: str) -> str:
    """The text of one of the page's files."""
    return (resources.files("overbore.report") / "assets" / name).read_text(encoding="utf-8")


def contents(survey: Digest) -> dict[str, Any]:
    """All that the page shows, as JSON."""
    result, run = survey.result, survey.result.run
    outlines = views.outlines(result)
    ranks = {row.assessment.key: rank for rank, row in enumerate(survey.rows)}
    return {
        "title": survey.title,
        "written": f"{run.written:%Y-%m-%d %H:%M} UTC",
        "version": run.overbore_version,
        "complete": run.complete,
        "failed": [problem.message for problem in run.failed],
        "skipped": [problem.message for problem in run.skipped],
        "structures": [{"id": one.id, "path": one.path, "text": wording.tunnel(one)} for one in survey.tunnels],
        "sheets": [_sheet(result, sheet, outlines, ranks) for sheet in survey.sheets],
        "kinds": {kind: wording.kind(kind) for kind in KINDS},
        "standings": wording.STANDING_NAMES,
        "sensors": wording.SENSOR_NAMES,
        "colours": {
            "unseen": pictures.UNSEEN,
            "residual": pictures.RESIDUAL_COLOURS,
            "residual_mm": pictures.RESIDUAL_MM,
            "coverage": pictures.COVERAGE_COLOURS,
        },
    }


def _sheet(result: Result, sheet: Sheet, outlines: dict[str, views.Outline], ranks: dict[str, int]) -> dict[str, Any]:
    first, pipe = sheet.sources[0], sheet.pipe
    folders = {source.name: result.evidence(source.name).path.name for source in sheet.sources}
    legs: dict[str, Leg] = {leg.source.name: leg for leg in pipe.legs} if pipe else {}
    shown: dict[str, Any] = {
        "name": sheet.name,
        "type": "pipe" if pipe else "radar" if first.radar else "stills",
        "facts": facts.of_sheet(sheet),
        "surveyed_m": sheet.surveyed_m,
        "notes": sheet.notes,
        "limits": facts.limits(sheet),
        "coverage": [(*fact, share) for fact, share in zip(facts.coverage(sheet), _shares(sheet), strict=True)],
        "unseen": [dataclasses.asdict(one) for one in sheet.unseen],
        "rows": [_row(row, folders[row.finding.source], ranks) for row in sheet.rows],
        "legs": [
            outlines[name].model_dump()
            | {"source": name, "folder": folder, "mirror": legs[name].mirror_m if legs else None}
            | {"stretch": legs[name].stretch_m if legs else None}
            for name, folder in folders.items()
        ],
    }
    if pipe:
        shown |= {"manholes": pipe.manholes, "broken": pipe.broken, "wall_mm": pipe.header.wall_mm}
        shown |= {"far_m": pipe.far_m}
        shown |= {"unit": "m" if pipe.extent_m else "s", "extent": sheet.extent_m or (0, pipe.header.duration_s or 1)}
    elif line := first.radar:
        shown |= {"unit": "traces" if line.length_m is None else "m", "band": line.band_m, "threshold": line.threshold}
        shown |= {"extent": outlines[first.name].extent or (0, line.length_m or 1)}
    else:
        shown["stills"] = [
            still.model_dump() | {"url": still.photo and _url(folders[first.name], still.photo)}
            for still in first.stills or ()
        ]
    return shown


def _shares(sheet: Sheet) -> list[float | None]:
    named = {wording.SENSOR_NAMES[sensor]: share for sensor, share in sheet.coverage.items()}
    return [named.get(name) for name, _ in facts.coverage(sheet)]


def _row(row: Row, folder: str, ranks: dict[str, int]) -> dict[str, Any]:
    finding, one = row.finding, row.assessment
    return finding.model_dump(include=SHOWN, exclude_none=True) | {
        "note": "" if finding.note == row.where else finding.note,
        "testimony": [said.model_dump() | {"reason": wording.sentence(said.reason)} for said in finding.testimony],
        "key": one.key,
        "rank": ranks[one.key],
        "folder": folder,
        "index": int(one.key.rpartition("-")[2]) if one.origin == "method" else None,
        "label": wording.kind(finding.kind),
        "standing": one.standing,
        "verdict": one.verdict,
        "review": wording.review(one),
        "where": row.where,
        "across": wording.across(finding),
        "size": wording.size(finding),
        "code": str(row.code or one.code or ""),
        "entered": one.code,
        "facts": facts.of_row(row),
        "photo": finding.photo and {"url": _url(folder, finding.photo.file), "box": finding.photo.box},
        "history": [
            decision.model_dump(mode="json", include={"id", "action", "who", "at", "kind", "code", "comment"})
            | {"order": None if decision.carried_from else decision.order}
            for decision in one.history
        ],
    }


def _url(folder: str, file: str) -> str:
    return quote(f"{SOURCES}/{folder}/{file}")
