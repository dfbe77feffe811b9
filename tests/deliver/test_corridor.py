import csv
import json

import numpy as np
import pyogrio.raw
import pytest
import shapely
from deliver.surveys import SCRIPT, decide, defect, ground, pipe_run, radar_line, void, write
from pyproj import Transformer

import overbore
from overbore.errors import InputError, UsageError
from overbore.results.evidence import Structure
from overbore.results.writing import publish

ENDS = {"from_manhole": "MH1", "to_manhole": "MH2", "sensors": False}


def drawn(*east_m, **properties):
    """A line along the pipe, or a point on it."""
    points = [list(map(float, ground(east, 0)[::-1])) for east in east_m]
    shape = {"type": "LineString", "coordinates": points} if points[1:] else {"type": "Point", "coordinates": points[0]}
    return {"type": "Feature", "properties": properties, "geometry": shape}


def route(tmp_path, *features):
    (tmp_path / "route.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return tmp_path / "route.geojson"


def table(out):
    with (out / "corridor.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The shallowest void, and the largest defect, are not the pair that lie together."""
    root = tmp_path_factory.mktemp("corridor")
    lines = {
        "north": radar_line([void(10.5, 2.5), void(20, 1.0)], north_m=1.5),
        SCRIPT: radar_line([void(26, 0.5)], north_m=-8),
    }
    down = pipe_run([defect("joint_offset", 10, 0, size_mm=10)], 12, wall_mm=30, **ENDS)
    up = pipe_run([defect("joint_offset", 4, 0, size_mm=90)], 8, reversed=True, **ENDS)
    return write(root / "radar", lines).path, write(root / "pipe", {"down": down, "up": up}).path


@pytest.mark.parametrize(
    "features",
    [
        [drawn(-20, 0), drawn(0, 30, from_manhole="MH1", to_manhole="MH2")],
        [drawn(-20, 0), drawn(30, 12, 0, From_Manhole="mh2", To_Manhole="mh1")],
        [drawn(-20, 50), drawn(0, name="MH1"), drawn(30, name="MH2")],
    ],
)
def test_a_void_beside_a_displaced_joint_comes_first(folders, tmp_path, features):
    mapped = overbore.corridor(folders, route(tmp_path, *features), tmp_path / "out")
    rows = table(tmp_path / "out")
    assert [(row["kind"], float(row["chainage_m"]), float(row["offset_m"])) for row in rows] == [
        ("void", 30.5, -1.5), ("joint_offset", 30, 0), ("void", 40, -1.5), ("joint_offset", 46, 0), ("void", 46, 8),
    ]  # fmt: skip
    assert rows[0]["why"] == f"Collapse risk: beside displaced joint {rows[1]['id']}"
    assert rows[2]["why"] == "Beside the pipe, where it was not inspected"
    assert (float(rows[3]["latitude"]), float(rows[3]["longitude"])) == pytest.approx(ground(26, 0), abs=1e-7)
    assert (mapped.collapse_risks, mapped.unplaced) == (1, [])
    page = (tmp_path / "out" / "corridor.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert "inside:</b> 0.0 to 20.0 m, 32.0 to 42.0 m" in page


def test_a_projected_geopackage_without_names_is_taken_as_the_one_pipe(folders, tmp_path, tool):
    points = Transformer.from_crs(4326, 25833).transform(*ground(np.array([0, 30]), 0))
    line = np.array([shapely.LineString(np.transpose(points)).wkb], object)
    pyogrio.raw.write(tmp_path / "route.gpkg", line, [], [], geometry_type="LineString", crs="EPSG:25833")
    mapped = overbore.corridor(folders, tmp_path / "route.gpkg", tmp_path / "out")
    assert [float(row["chainage_m"]) for row in table(tmp_path / "out")] == [10.5, 10, 20, 26, 26]
    assert "taken to be this pipe" in mapped.notes[0]
    listing = tool("ogrinfo", "-al", tmp_path / "out" / "corridor.gpkg")
    assert "chainage_m (Real) = 10.5" in listing and f"POINT ({ground(10.5, 1.5)[1]:.8f}".rstrip("0") in listing


def test_geojson_in_a_stated_grid_with_heights(folders, tmp_path):
    line = drawn(0, 30, from_manhole=" ＭＨ1", to_manhole="mh2")  # noqa: RUF001
    east, north = Transformer.from_crs(4326, 25833).transform(*ground(np.array([0, 30]), 0))
    line["geometry"]["coordinates"] = np.transpose([east, north, [34, 33]]).tolist()
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::25833"}}
    (tmp_path / "route.json").write_text(json.dumps({"crs": crs, "features": [line]}), encoding="utf-8-sig")
    assert overbore.corridor(folders, tmp_path / "route.json", tmp_path / "out").notes == []
    assert [float(row["chainage_m"]) for row in table(tmp_path / "out")] == [10.5, 10, 20, 26, 26]


def test_a_tunnel_that_passes_under_the_pipe_between_two_lines_counts(tmp_path):
    lines = {name: radar_line([void(10)], north_m=north_m) for name, north_m in (("a", 8), ("b", -8))}
    result = write(tmp_path / "both", lines | {"run": pipe_run([defect("crack", 10, 0)], **ENDS)})
    file = route(tmp_path, drawn(0, 12))
    assert overbore.corridor(result.path, file, tmp_path / "out").collapse_risks == 0
    tunnel = Structure(id="T1", crossings=[("a", 10), ("b", 10)], path=[ground(10, 8), ground(10, -8)], heading_deg=0)
    publish(result.path, result.run.model_copy(update={"structures": (tunnel,)}))
    assert overbore.corridor(result.path, file, tmp_path / "out").collapse_risks == 1
    assert [row["why"] for row in table(tmp_path / "out")][1:] == [
        f"Collapse risk: beside {one}" for one in ("crack F3", "tunnel T1")
    ]
    decide(result, "run", 0, "reject")
    assert overbore.corridor(result.path, file, tmp_path / "out").collapse_risks == 0


def test_what_cannot_be_placed_is_named_and_still_listed(pristine, tmp_path, cli):
    file = route(tmp_path, drawn(0, 30, from_manhole="MH8", to_manhole="MH9"))
    done = cli("corridor", pristine.path, "--route", file, "--out", tmp_path / "out", status=1)
    assert "P-17: the route does not name it" in done.stderr and "=1+1: it has no distances" in done.stderr
    joint = next(row for row in table(tmp_path / "out") if row["kind"] == "joint_offset")
    assert (joint["chainage_m"], joint["why"]) == ("", "Not placed on the route")
    assert "'=1+1" in [row["pipe_or_line"] for row in table(tmp_path / "out")]


def test_a_void_past_the_routes_end_keeps_its_true_offset(folders, tmp_path):
    overbore.corridor(folders[0], route(tmp_path, drawn(12, 22)), tmp_path / "out")
    places = sorted((float(row["chainage_m"]), float(row["offset_m"])) for row in table(tmp_path / "out"))
    assert places == [(-1.5, -1.5), (8, -1.5), (14, 8)]


def test_a_branch_that_nobody_surveyed_is_named(folders, tmp_path):
    file = route(tmp_path, drawn(0, 30, from_manhole="MH1", to_manhole="MH2"), drawn(100, 140))
    overbore.corridor(folders, file, tmp_path / "out")
    page = (tmp_path / "out" / "corridor.html").read_text(encoding="utf-8")
    assert "Neither survey saw any of branch 2." in page and "<b>50 m</b>not inspected inside" in page


def test_a_route_with_its_axes_swapped_is_noticed(folders, tmp_path):
    swapped = drawn(0, 30)
    swapped["geometry"]["coordinates"] = [point[::-1] for point in swapped["geometry"]["coordinates"]]
    assert "order of its axes" in overbore.corridor(folders, route(tmp_path, swapped), tmp_path / "out").unplaced[0]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("x,y\n1,2", "neither GeoJSON"),
        ('{"type": "Feat', "cannot be read"),
        ('{"features": [{"geometry": null}, {"geometry": {"type": "Line", "coordinates": [[1, 2]]}}]}', "feature 2"),
        ('{"crs": {"type": "link", "properties": {"href": "crs.wkt"}}, "features": []}', "no CRS"),
        ('{"crs": {"type": "name", "properties": {"name": "local"}}, "features": []}', "not known"),
        ('{"type": "Point", "coordinates": [13, 52]}', "no lines"),
        ('{"type": "LineString", "coordinates": [[391000, 5818000], [391030, 5818000]]}', "do not fit its CRS"),
    ],
)
def test_a_faulty_route_is_refused(folders, tmp_path, text, problem):
    (tmp_path / "route.geojson").write_text(text)
    with pytest.raises(InputError, match=problem):
        overbore.corridor(folders, tmp_path / "route.geojson", tmp_path / "out")


def test_the_route_is_never_written_over(folders, tmp_path):
    file = route(tmp_path, drawn(0, 30)).rename(tmp_path / "corridor.geojson")
    with pytest.raises(UsageError, match="there already"):
        overbore.corridor(folders, file, tmp_path)
    assert not (tmp_path / "corridor.html").exists()
