"""`corridor`: result folders and a route in; a page, a table and GIS files out."""

from collections.abc import Iterable
from pathlib import Path

import shapely
from shapely.ops import substring

from overbore.corridors import drawing
from overbore.corridors.hazards import Hazard, rank
from overbore.corridors.placing import Corridor, place
from overbore.corridors.route import Route, read_route
from overbore.exports import gis
from overbore.exports.attributes import Attributes, attributes
from overbore.exports.gis import Feature
from overbore.exports.handover import handing_over
from overbore.report.digest import digest
from overbore.results.folder import open_result
from overbore.tables import write_table

LEDGER = ".corridor.json"
LEADING = ("rank", "id", "why", "branch", "chainage_m", "offset_m", "survey")


def corridor(
    folders: str | Path | Iterable[str | Path], route: str | Path, out: str | Path, *, within: float = 3.0
) -> Corridor:
    """Put result folders on a route, and write `corridor.html`, `.csv`, `.gpkg` and `.geojson` into `out`.

    A void is beside the pipe, or beside one of its defects, when it may lie `within` this many metres of it in plan.
    """
    paths = dict.fromkeys(Path(one).resolve() for one in ([folders] if isinstance(folders, str | Path) else folders))
    mapped = place([digest(open_result(path)) for path in paths], read_route(route))
    driven = shapely.MultiLineString([line for _, line in mapped.driven])
    mapped.hazards = rank(mapped.hazards, shapely.MultiLineString(mapped.route.branches), driven, within)
    covers = drawing.covers(mapped, within)
    layers = _layers(mapped, covers)
    table = [feature.attributes for feature in layers["findings"]]
    with handing_over(Path(out), Path(out) / LEDGER) as draft:
        draft.mkdir()
        (draft / "corridor.html").write_text(
            drawing.page(mapped, covers, within, Path(out).resolve()), encoding="utf-8"
        )
        with (draft / "corridor.csv").open("w", encoding="utf-8", newline="") as file:
            write_table(file, list(table[0] if table else LEADING), (list(row.values()) for row in table))
        gis.write_geopackage(layers, draft / "corridor.gpkg")
        gis.write_geojson(layers, draft / "corridor.geojson")
    return mapped


def _layers(mapped: Corridor, covers: list[drawing.Cover]) -> gis.Layers:
    route = mapped.route

    def feature(line: shapely.Geometry, **known: str | float) -> Feature:
        return Feature("", dict(known), route.to_globe(line))

    unseen = [
        feature(
            substring(route.branches[i], *ends),
            by=by,
            branch=str(i + 1),
            start_m=round(ends[0], 1),
            end_m=round(ends[1], 1),
        )
        for i, cover in enumerate(covers)
        for by, stretches in (("radar", cover.no_radar), ("crawler", cover.no_crawler))
        for ends in stretches
    ]
    return {
        "findings": [_finding(route, hazard, number) for number, hazard in enumerate(mapped.hazards, 1)],
        "route": [feature(line, branch=str(number)) for number, line in enumerate(route.branches, 1)],
        "surveyed": [feature(line, pipe_or_line=name) for name, line in mapped.scanned + mapped.driven],
        "not_seen": unseen,
    }


def _finding(route: Route, hazard: Hazard, number: int) -> Feature:
    station, point = hazard.station, None if hazard.point is None else route.to_globe(hazard.point)
    place = (
        (str(station.branch + 1), round(station.chainage_m, 2), round(station.offset_m, 2)) if station else [None] * 3
    )
    leading: Attributes = dict(zip(LEADING, (number, hazard.label, hazard.why, *place, hazard.survey), strict=True))
    coordinates = {} if point is None else {"latitude": point.y, "longitude": point.x}
    return Feature(hazard.label, leading | attributes(hazard.row) | leading | coordinates, point)
