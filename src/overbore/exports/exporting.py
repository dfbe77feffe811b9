"""`export`: one result folder, one format."""

from importlib import import_module
from pathlib import Path

from overbore.coding.table import scheme
from overbore.errors import UsageError
from overbore.exports.handover import handing_over
from overbore.report import views
from overbore.report.digest import digest
from overbore.results.folder import open_result

# Named and not imported, since each writer brings a large library. Each is called with the digest and a path.
FORMATS = {
    "isybau": ("isybau", "write"),
    "gpkg": ("gis", "export_geopackage"),
    "geojson": ("gis", "export_geojson"),
    "kml": ("gis", "export_kml"),
    "xlsx": ("workbook", "write"),
    "pdf": ("pdf.document", "write"),
    "yolo": ("labels", "write"),
}
LEDGER = "exports.json"


def export(folder: str | Path, out: str | Path, *, format: str, codes: str | Path = "en13508") -> Path:
    """Write a result folder's findings, as reviewed, to `out`, and return that path.

    `codes` is `en13508`, `cjj181` or a CSV table of the user's own. `yolo` writes a folder, and so does `pdf`, with a
    file for each pipe and each alarm, unless `out` ends in `.pdf`.
    """
    if format.casefold() not in FORMATS:
        raise UsageError("--format", f"{format!r} is not known", f"Choose one of {', '.join(FORMATS)}.")
    module, function = FORMATS[format.casefold()]
    survey = digest(open_result(folder), scheme(codes))
    with handing_over(Path(out), survey.result.path / views.FOLDER / LEDGER) as draft:
        getattr(import_module(f"overbore.exports.{module}"), function)(survey, draft)
    return Path(out)
