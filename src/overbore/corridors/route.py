"""The pipeline's route, in metres on a plane of its own, and where each pipe lies along it."""

import json
import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyogrio.errors
import pyogrio.raw
import shapely
from pyproj import Proj, Transformer
from pyproj.exceptions import ProjError

from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.results.evidence import PipeRun
from overbore.tables import column_key, read_text

NAME_FIELDS = ("pipe_id", "manhole", "manhole_id", "name", "id")
ON_ROUTE_M = 2.0  # how near to a branch a manhole must lie
REMEDY = "Give a GeoJSON or GeoPackage file with the pipeline as lines."
Properties = dict[str, str]
Drawn = tuple[Properties, shapely.Geometry]
Layer = tuple[str | None, list[dict[str, object]], np.ndarray]  # its CRS, and each feature's properties and shape


@dataclass(frozen=True)
class Station:
    """A place relative to the route."""

    branch: int
    chainage_m: float
    offset_m: float = 0.0  # to the right, looking along the chainage


@dataclass(frozen=True)
class Reach:
    """The part of a branch between a pipe's `from_manhole` and its `to_manhole`."""

    branch: int
    from_m: float
    to_m: float

    def station(self, distance_m: float, *, backwards: bool) -> Station:
        """The place this far from `from_manhole`, or from `to_manhole` if the run went backwards."""
        start_m, end_m = (self.to_m, self.from_m) if backwards else (self.from_m, self.to_m)
        return Station(self.branch, start_m + distance_m if end_m > start_m else start_m - distance_m)


@dataclass(frozen=True)
class Route:
    """Lines that meet end to end are joined into branches, each with a chainage from its own start."""

    plane: Proj
    branches: list[shapely.LineString]
    pieces: list[tuple[Properties, shapely.LineString]]  # the lines as drawn
    manholes: dict[str, shapely.Point]

    def to_plane(self, shape: shapely.Geometry) -> shapely.Geometry:
        """From longitude and latitude to metres east and north."""
        return shapely.transform(shape, lambda points: np.column_stack(self.plane(*points.T)))

    def to_globe(self, shape: shapely.Geometry) -> shapely.Geometry:
        """From metres east and north to longitude and latitude."""
        return shapely.transform(
            shape, lambda xy: np.column_stack(self.plane(xy[:, 0], xy[:, 1], inverse=True)).round(8)
        )

    def point(self, station: Station) -> shapely.Point:
        """The place on the route, or its end if the chainage lies beyond."""
        return self.branches[station.branch].interpolate(max(station.chainage_m, 0.0))

    def locate(self, point: shapely.Point) -> Station:
        """The nearest place on the route, and how far to its right the point lies. Past an end, chainage runs on."""
        branch = int(np.argmin(shapely.distance(self.branches, point)))
        line = self.branches[branch]
        chainage_m = line.project(point)
        behind, here, ahead = (self.point(Station(branch, chainage_m + step_m)) for step_m in (-0.05, 0, 0.05))
        heading = complex(ahead.x - behind.x, ahead.y - behind.y)
        apart = complex(point.x - here.x, point.y - here.y) * abs(heading) / heading  # ahead, and to the left
        if min(chainage_m, line.length - chainage_m) < 1e-6:
            return Station(branch, chainage_m + apart.real, -apart.imag)
        return Station(branch, chainage_m, math.copysign(abs(apart), -apart.imag))

    def reach(self, run: PipeRun) -> Reach | None:
        """Where a pipe lies, by its manholes or else its id; None if the route does not name it."""
        ends = _key(run.from_manhole), _key(run.to_manhole)
        named = [(piece, line) for piece, line in self.pieces if _key(run.pipe_id) in _names(piece)]
        for piece, line in [*named, *self.pieces]:
            drawn = piece.get("from_manhole"), piece.get("to_manhole")
            if all(ends) and drawn in (ends, ends[::-1]):
                return self._along(line, backwards=drawn != ends)
        if all(end in self.manholes for end in ends):
            points = [self.manholes[end] for end in ends]
            apart_m = [max(map(branch.distance, points)) for branch in self.branches]
            if min(apart_m) <= ON_ROUTE_M:
                branch = int(np.argmin(apart_m))
                return Reach(branch, *map(self.branches[branch].project, points))
        return self._along(named[0][1], backwards=False) if len(named) == 1 else None

    def _along(self, line: shapely.LineString, *, backwards: bool) -> Reach:
        """Found from the line's middle, since its ends may belong to several branches."""
        middle, further = (self.locate(line.interpolate(share, normalized=True)) for share in (0.5, 0.501))
        half_m = line.length / 2 if (further.chainage_m > middle.chainage_m) != backwards else -line.length / 2
        return Reach(middle.branch, middle.chainage_m - half_m, middle.chainage_m + half_m)


def read_route(path: str | Path) -> Route:
    """Read the lines and the named points of every layer, in whatever CRS the file states."""
    features = _features(Path(path))
    lines = [(known, shape) for known, shape in features if shape.geom_type == "LineString" and shape.length > 0]
    if not lines:
        raise InputError(path, "it has no lines", REMEDY)
    longitude, latitude = lines[0][1].coords[0]
    route = Route(Proj(proj="tmerc", lat_0=latitude, lon_0=longitude, ellps="WGS84"), [], [], {})
    route.pieces.extend((known, route.to_plane(line)) for known, line in lines)
    for known, shape in features:
        if shape.geom_type == "Point":
            route.manholes.update(dict.fromkeys(_names(known), route.to_plane(shape)))
    route.branches.extend(_branches([line for _, line in route.pieces]))
    return route


def _features(path: Path) -> list[Drawn]:
    """Every part of every feature, in longitude and latitude."""
    if not path.is_file():
        raise InputError(path, "there is no such file", REMEDY)
    with path.open("rb") as file:
        start = file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n")
    if not start.startswith((b"SQLite format 3", b"{")):
        raise InputError(path, "it is neither GeoJSON nor a GeoPackage", REMEDY)
    features = []
    for crs, properties, shapes in _geojson(path) if start.startswith(b"{") else _geopackage(path):
        for stated, shape in zip(properties, _on_globe(path, shapes, crs), strict=True):
            known = {column_key(name): _key(value) for name, value in stated.items()}
            features += [(known, part) for part in shapely.get_parts(shape) if not part.is_empty]
    return features


def _geopackage(path: Path) -> Iterator[Layer]:
    try:
        for layer in (name for name, geometry in pyogrio.list_layers(path) if geometry):
            about, _, shapes, columns = pyogrio.raw.read(path, layer=layer, force_2d=True)
            rows = [
                {name: cells[i] for name, cells in zip(about["fields"], columns, strict=True)}
                for i in range(len(shapes))
            ]
            yield about["crs"], rows, shapely.from_wkb(shapes)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, shapely.errors.ShapelyError) as error:
        raise InputError(path, f"it cannot be read ({error})", REMEDY) from error


def _geojson(path: Path) -> Iterator[Layer]:
    """Not through GDAL, which drops a faulty line without a word, and fetches a CRS that is given as a link."""
    rows, shapes, part = [], [], "it"
    try:
        whole = json.loads(read_text(path))
        crs = str(whole["crs"]["properties"].get("name", "undefined")) if whole.get("crs") else "OGC:CRS84"
        for number, feature in enumerate(whole.get("features", [whole]), 1):
            part, geometry = f"feature {number}", feature.get("geometry", feature)
            rows.append({"id": feature.get("id"), **(feature.get("properties") or {})})
            shapes.append(shapely.force_2d(shapely.geometry.shape(geometry)) if geometry else None)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, shapely.errors.ShapelyError) as error:
        raise InputError(path, f"{part} cannot be read ({error})", REMEDY) from error
    yield crs, rows, np.array(shapes, object)


def _on_globe(path: Path, shapes: np.ndarray, crs: str | None) -> np.ndarray:
    remedy = "Save it with its CRS. In GeoJSON without one, coordinates are longitude and latitude."
    if crs is None or "undefined" in crs.casefold():
        raise InputError(path, "it states no CRS", remedy)
    try:
        transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except ProjError as error:
        raise InputError(path, f"its CRS ({crs[:40]}) is not known", remedy) from error

    def convert(points: Floats) -> Floats:
        degrees = np.column_stack(transformer.transform(*points.T))
        if not (np.abs(degrees) <= (180, 90)).all():
            raise InputError(path, f"its coordinates do not fit its CRS ({crs[:40]})", remedy)
        return degrees

    return shapely.transform(shapes, convert)


def _branches(lines: list[shapely.LineString]) -> list[shapely.LineString]:
    """Join the lines. Each branch runs the way that its first line was drawn, and they keep the file's order."""
    ordered = []
    middles = shapely.line_interpolate_point(lines, 0.5, normalized=True)
    for branch in shapely.get_parts(shapely.line_merge(shapely.MultiLineString(lines))):
        first = int(np.argmax(shapely.distance(middles, branch) < 1e-3))
        forward = branch.project(lines[first].interpolate(0.501, normalized=True)) > branch.project(middles[first])
        ordered.append((first, branch if forward else branch.reverse()))
    return [branch for _, branch in sorted(ordered, key=lambda pair: pair[0])]


def _names(known: Properties) -> list[str]:
    return [known[field] for field in NAME_FIELDS if known.get(field)]


def _key(name: object) -> str:
    """Names match whatever their case, and a number matches whether it was stored as text, 12 or 12.0."""
    if isinstance(name, float):
        return "" if np.isnan(name) else f"{name:.15g}"
    return "" if name is None else unicodedata.normalize("NFKC", str(name)).strip().casefold()
