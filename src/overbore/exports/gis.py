"""GeoPackage, GeoJSON and KML, all in WGS 84 (EPSG:4326). Rejected findings are left off, so that nobody digs there."""

import html
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from lxml import etree
from lxml.builder import ElementMaker

from overbore.arrays import Floats
from overbore.exports.attributes import Attributes, attributes, for_xml, is_number
from overbore.report import facts, views, wording
from overbore.report.digest import Digest, Sheet
from overbore.results.evidence import LineTrack
from overbore.results.folder import Result

CRS = "WGS 84 (EPSG:4326)"
STRAIGHT_DEG = 2e-7  # about 2 cm: vertices that bend a line less than this are dropped
KML = ElementMaker(namespace="http://www.opengis.net/kml/2.2", nsmap={None: "http://www.opengis.net/kml/2.2"})
KML_COLOURS = {  # aabbggrr
    "needs action": "ff2c23d8", "to check": "ff008ae0", "not_seen": "ff000000", "tunnels": "ff2c23d8", "": "ffb3661f",
}  # fmt: skip


@dataclass(frozen=True)
class Feature:
    """A row of a layer. One whose place is not known keeps its attributes and has no shape."""

    name: str
    attributes: Attributes
    shape: shapely.Geometry | None  # longitude, latitude


Layers = dict[str, list[Feature]]


def layers(survey: Digest) -> Layers:
    """The findings, what was surveyed, what was not seen, and the mapped tunnels."""
    found: Layers = {"findings": [], "surveyed": [], "not_seen": [], "tunnels": []}
    for row in (row for row in survey.rows if row.assessment.standing != "rejected"):
        finding = row.finding
        known = finding.latitude is not None and finding.longitude is not None
        point = shapely.Point(finding.longitude, finding.latitude) if known else None
        name = f"{finding.id} {wording.kind(finding.kind)} ({row.assessment.verdict})"
        found["findings"].append(Feature(name, attributes(row), point))
    for sheet in survey.sheets:
        fixes = fixes_of(survey.result, sheet)
        about: Attributes = {"pipe_or_line": sheet.name, "surveyed_m": round(sheet.surveyed_m, 2) or None}
        about["seen"] = facts.seen(sheet) or None
        found["surveyed"].append(Feature(sheet.name, about | {"notes": " ".join(sheet.notes) or None}, path(fixes)))
        for gap in sheet.unseen:
            about = {"pipe_or_line": sheet.name, "position": gap.where, "reason": gap.text}
            found["not_seen"].append(Feature(f"Not seen: {sheet.name}", about, gap.span and path(fixes, *gap.span)))
    for warning in survey.warnings:
        found["not_seen"].append(
            Feature("No result", {"pipe_or_line": None, "position": None, "reason": warning}, None)
        )
    for tunnel in survey.tunnels:
        about = {"id": tunnel.id, "heading_deg": round(tunnel.heading_deg, 1), "depth_m": tunnel.depth_m}
        shape = shapely.LineString(np.fliplr(tunnel.path)) if len(tunnel.path) > 1 else None
        found["tunnels"].append(Feature(tunnel.id, about, shape))
    return found


def fixes_of(result: Result, sheet: Sheet) -> Floats:
    """Distance, latitude and longitude along a radar line; empty for one without GPS, and for anything else."""
    source = sheet.sources[0]
    return views.fixes(result.evidence(source.name).read_arrays("track", LineTrack) if source.radar else None)


def path(fixes: Floats, start_m: float = -np.inf, end_m: float = np.inf) -> shapely.LineString | None:
    """The part of a line between two distances."""
    if len(fixes) < 2 or end_m <= fixes[0, 0] or start_m >= fixes[-1, 0]:
        return None
    along_m = np.unique(np.clip(fixes[:, 0], start_m, end_m))
    points = np.column_stack([np.interp(along_m, fixes[:, 0], fixes[:, column]) for column in (2, 1)]).round(8)
    return shapely.LineString(points).simplify(STRAIGHT_DEG) if len(points) > 1 else None


def export_geopackage(survey: Digest, file: Path) -> None:
    """A layer for each of `layers`."""
    write_geopackage(layers(survey), file)


def export_geojson(survey: Digest, file: Path) -> None:
    """One collection, in which the property `layer` tells the layers apart."""
    write_geojson(layers(survey), file)


def export_kml(survey: Digest, file: Path) -> None:
    """A folder for each layer."""
    styles = [
        KML.Style(
            KML.IconStyle(KML.color(colour)),
            KML.LineStyle(KML.color(colour), KML.width("4" if name else "2")),
            KML.BalloonStyle(KML.text("$[description]")),
            id=f"style{i}",
        )
        for i, (name, colour) in enumerate(KML_COLOURS.items())
    ]
    folders = [
        KML.Folder(KML.name(layer), *(_placemark(layer, feature) for feature in features))
        for layer, features in layers(survey).items()
        if features
    ]
    about = KML.name(for_xml(survey.title)), KML.description(f"Coordinates are in {CRS}.")
    document = KML.kml(KML.Document(*about, *styles, *folders))
    file.write_bytes(etree.tostring(document, xml_declaration=True, encoding="UTF-8", pretty_print=True))


def write_geopackage(found: Layers, file: Path) -> None:
    """Write the layers that have features, and always the first."""
    import pyogrio.raw

    package = file.with_suffix(".gpkg")  # GDAL warns about any other suffix
    for index, (layer, features) in enumerate(found.items()):
        if index and not features:
            continue
        names = list(features[0].attributes) if features else []
        cells = [[feature.attributes[name] for feature in features] for name in names]
        pyogrio.raw.write(
            package,
            shapely.to_wkb(np.array([feature.shape for feature in features], object)),
            [np.array(column, float if is_number(name) else object) for name, column in zip(names, cells, strict=True)],
            names,
            layer=layer,
            driver="GPKG",
            geometry_type="LineString" if index else "Point",
            crs="EPSG:4326",
            dataset_options={"VERSION": "1.2"},  # older GDAL, as in long-term QGIS, warns about 1.4
        )
    package.replace(file)


def write_geojson(found: Layers, file: Path) -> None:
    """Write the layers as one collection."""
    features = [
        {
            "type": "Feature",
            "properties": {"layer": layer, **feature.attributes},
            "geometry": None if feature.shape is None else feature.shape.__geo_interface__,
        }
        for layer, members in found.items()
        for feature in members
    ]
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}
    collection = {"type": "FeatureCollection", "crs": crs, "features": features}
    file.write_text(json.dumps(collection, ensure_ascii=False, allow_nan=False), encoding="utf-8")


def _placemark(layer: str, feature: Feature) -> etree._Element:
    known = {name: for_xml(str(value)) for name, value in feature.attributes.items() if value is not None}
    style = next(i for i, name in enumerate(KML_COLOURS) if name in (known.get("standing"), layer, ""))
    balloon = "<br>".join(f"<b>{name}</b>: {html.escape(value)}" for name, value in known.items())  # shown as HTML
    placemark = KML.Placemark(
        KML.name(for_xml(feature.name)),
        KML.description(balloon),
        KML.styleUrl(f"#style{style}"),
        KML.ExtendedData(*(KML.Data(KML.value(value), name=name) for name, value in known.items())),
    )
    if feature.shape is not None:
        coordinates = " ".join(f"{x:.8f},{y:.8f}" for x, y in feature.shape.coords)
        placemark.append(KML(feature.shape.geom_type, KML.coordinates(coordinates)))
    return placemark
