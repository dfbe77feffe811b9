import json
import re
import shutil

import openpyxl
import pytest
import yaml
from deliver.surveys import SCRIPT, decide, defect, ground, pipe_run, radar_line, void, write
from lxml import etree
from pyproj import Transformer

import overbore
from overbore.errors import InputError, UsageError
from overbore.exports.exporting import FORMATS
from overbore.results.folder import open_result

FORMULA = "=1+1"


@pytest.fixture(scope="module")
def reviewed(pristine, tmp_path_factory):
    result = open_result(shutil.copytree(pristine.path, tmp_path_factory.mktemp("exports") / "day"))
    decide(result, "down", 0, "accept", comment=FORMULA)
    decide(result, "down", 2, "comment", comment=f"{SCRIPT} 管道 \x07")
    decide(result, "up", 1, "reject")
    decide(result, "line 2", 0, "reject")
    decide(result, "Линия 1", 0, "comment", comment=SCRIPT)
    decide(result, "frames", 0, "recode", kind="deposit")
    return result


def export(result, format, name=None, **options):
    return overbore.export(str(result.path), result.path.parent / (name or f"out.{format}"), format=format, **options)


def records(inspection):
    return [{etree.QName(e).localname: e.text for e in record} for record in inspection.iter("{*}RZustand")]


def test_isybau_has_an_inspection_for_each_direction(reviewed):
    file = export(reviewed, "isybau")
    assert file.read_bytes().startswith(b"<?xml version='1.0' encoding='ISO-8859-1'?>")
    video, down, up = etree.parse(file).iter("{*}InspizierteAbwassertechnischeAnlage")
    assert [one.findtext(".//{*}Inspektionsrichtung") for one in (down, up)] == ["O", "U"]
    assert down.findtext(".//{*}Strassenname") == "Große Straße"
    _, crack, suspected, _, joint, _ = listed = records(down)
    assert [(one["Station"], one["InspektionsKode"]) for one in listed] == [
        ("0.00", "BCD"), ("3.00", "BAB"), ("7.00", "BDB"), ("8.50", "BDB"), ("10.00", "BAJ"), ("12.00", "BDC"),
    ]  # fmt: skip
    assert (crack["PositionVon"], crack["PositionBis"]) == ("03", "00")
    assert "Quantifizierung1Numerisch" not in crack and "Accepted by Ana" in crack["Kommentar"]
    assert "not confirmed" in suspected["Kommentar"]
    assert joint["Quantifizierung1Numerisch"] == "40.00" and f"Unreviewed; {SCRIPT} 管道" in joint["Kommentar"]
    # As its own run saw it, and without the rejected thinning:
    assert [(one["Station"], one.get("PositionVon")) for one in records(up)] == [
        ("0.00", None),
        ("4.00", "01"),
        ("8.00", None),
    ]
    assert not records(video) and "BBE at video 0:01:15" in video.findtext(".//{*}Bemerkung")


@pytest.fixture
def awkward(tmp_path):
    """Long and clashing names, a long crack, a pipe driven to its end and one with no header at all."""
    header = {"pipe_id": "管道 " * 20, "from_manhole": "x" * 50, "to_manhole": "B", "length_m": 12, "sensors": False}
    findings = [defect("crack", 5, 0, length_m=3, video_s=3725.5), defect("lateral", 8, 90, "feature")]
    runs = {"a": pipe_run(findings, diameter_mm=600, **header), "b": pipe_run([], **header), "c": pipe_run([], 4)}
    return write(tmp_path / "out", runs)


def test_isybau_marks_both_ends_of_a_long_defect(awkward):
    listed = records(next(etree.parse(export(awkward, "isybau")).iter("{*}OptischeInspektion")))
    assert [(one["Station"], one["InspektionsKode"], one.get("Streckenschaden")) for one in listed] == [
        ("0.00", "BCD", None), ("3.50", "BAB", "A"), ("6.50", "BAB", "B"),
        ("8.00", "BCA", None), ("12.00", "BCE", None),
    ]  # fmt: skip
    assert listed[1]["Timecode"] == "01020512"


def test_isybau_validates_and_uses_codes_as_the_examples_do(reviewed, awkward, shared, tmp_path):
    for file in (shared / "data/isybau/xsd").iterdir():  # its includes are spelt for Windows
        (tmp_path / file.name).write_bytes(file.read_bytes().replace(b'schemaLocation=".\\', b'schemaLocation="'))
    schema = etree.XMLSchema(file=tmp_path / "1302-metadaten.xsd")
    examples = records(etree.parse(shared / "data/isybau/inspections.xml"))
    for result in (reviewed, awkward):
        document = etree.parse(export(result, "isybau"))
        schema.assertValid(document)
        for record in (one for one in records(document) if one["InspektionsKode"] != "BAA"):  # they have no BAA
            keys = [key for key in record if key.startswith(("InspektionsKode", "Charakterisierung"))]
            assert any(all(example.get(key) == record[key] for key in keys) for example in examples), record


@pytest.mark.parametrize("format", ["gpkg", "geojson", "kml"])
def test_gdal_reads_the_gis_files_at_the_right_place(reviewed, tool, format):
    listing = tool("ogrinfo", "-al", export(reviewed, format))
    points = [tuple(map(float, point)) for point in re.findall(r"POINT (?:Z )?\((\S+) ([^ )]+)", listing)]
    expected = [ground(10.5, 1.5)[::-1], ground(15, -6)[::-1], ground(20, 1.5)[::-1]]  # the rejected void is left off
    assert points == [pytest.approx(point, abs=1e-7) for point in expected]
    assert 'ID["EPSG",4326]' in listing
    assert listing.count("LINESTRING") == 3  # two lines, and the stretch that was not seen
    assert "unreviewed" in listing and "Линия 1" in listing and "cut.bag" in listing


def test_text_stays_text_in_gis_files(reviewed):
    features = json.loads(export(reviewed, "geojson").read_bytes())["features"]
    first = features[0]["properties"]
    assert (first["comments"], first["size_mm"], first["depth_m"]) == (SCRIPT, None, 1.5)
    balloons = [one.text for one in etree.parse(export(reviewed, "kml")).iter("{*}description")]
    assert "&lt;script&gt;" in "".join(balloons) and "<script>" not in "".join(balloons)


def test_the_spreadsheet(reviewed):
    book = openpyxl.load_workbook(export(reviewed, "xlsx", codes="cjj181"))
    assert {cell.data_type for sheet in book for row in sheet.rows for cell in row} == {"s", "n"}
    tables = {
        sheet.title: [dict(zip(next(sheet.values), row, strict=True)) for row in sheet.values][1:] for sheet in book
    }
    joint = tables["Findings"][1]
    assert (joint["Code"], joint["Characterisation 1"], joint["Review"]) == ("CK", "3", "unreviewed")
    crack = next(row for row in tables["Findings"] if row["Comments"] == FORMULA)
    assert crack["Size (mm)"] is None
    assert [row["Kind"] for row in tables["Rejected"]] == ["void", "wall_thinning"]
    video, pipe = tables["Pipes"]
    assert (video["Pipe"], video["Lidar inspected (%)"]) == (FORMULA, None)
    # A 40 mm step in a 30 mm wall scores 5, so RI = 0.7 * 5 + 0.1 * 6 + 0.05 * 3.
    assert (pipe["CJJ 181 grade"], pipe["Repair index"], pipe["Grades are"]) == ("III", 4.25, "lower bounds")
    assert {"12.00 to 22.00 m", "23.00 to 33.00 m"} <= {row["Position"] for row in tables["Not seen"]}
    assert "cut.bag" in tables["Not seen"][0]["What"]


def test_the_pdf(reviewed, tool):
    pages = [" ".join(page.split()) for page in tool("pdftotext", export(reviewed, "pdf"), "-").split("\f")]
    assert "cut.bag" in pages[0] and "not inspected" in pages[0]
    (dig,) = (page for page in pages if "Dig sheet" in page)  # one page, and none for the rejected alarm
    latitude, longitude = ground(10.5, 1.5)
    for words in ("UNREVIEWED", f"{latitude:.7f}, {longitude:.7f}", "± 0.4 m", "1.3 to 1.7", "Линия 1", "Signature"):
        assert words in dig
    east, north = Transformer.from_crs(4326, 32633).transform(latitude, longitude)
    assert f"E {east:.1f}, N {north:.1f}" in dig and "<script>window.hacked=1</script>" in dig
    pipe = " ".join(page for page in pages if "Pipe inspection: P-17" in page)
    assert "BAJ B, 40 mm" in pipe and f"Comment: {FORMULA}" in pipe and "Wall thinning" not in pipe


def test_a_dig_sheet_stays_one_page_and_goes_with_its_alarm(tmp_path, tool):
    lines = {"خط الأنابيب 管道 관로": radar_line([void(10), void(30)], notes=["A long note. " * 600])}
    result = write(tmp_path / "out", lines)
    folder = export(result, "pdf", "sheets")
    first, second = sorted(folder.glob("*dig*.pdf"))
    assert re.search(r"Pages:\s+1\n", tool("pdfinfo", first))
    assert "No plan can be drawn" in tool("pdftotext", first, "-")
    (folder / "mine.txt").write_text("kept")
    decide(result, next(iter(lines)), 1, "reject")
    export(result, "pdf", "sheets")
    assert first.exists() and not second.exists() and (folder / "mine.txt").exists()


def test_only_frames_that_were_wholly_reviewed_become_labels(tmp_path, day):
    with pytest.raises(InputError, match="no frame"):
        export(day, "yolo")
    decide(day, "frames", 0, "recode", kind="deposit")
    decide(day, "frames", 1, "reject")
    decide(day, "down", 0, "accept")  # the same frame shows two more findings, which nobody has ruled on
    folder = export(day, "yolo")
    names = yaml.safe_load((folder / "data.yaml").read_text())["names"]
    empty, (label, *box) = sorted(file.read_text().split() for file in folder.glob("labels/*/*.txt"))
    assert (empty, names[int(label)], list(map(float, box))) == ([], "deposit", [0.2, 0.3, 0.2, 0.4])
    assert {file.stem for file in folder.glob("images/*/*")} == {file.stem for file in folder.glob("labels/*/*")}


def test_an_export_replaces_only_what_it_wrote_and_nobody_edited(day):
    file = export(day, "geojson")
    decide(day, "line 2", 0, "accept")
    assert "Accepted by Ana" in export(day, "geojson").read_text(encoding="utf-8")
    file.write_text("edited")
    for name in (file.name, "day/findings.csv", "day"):
        with pytest.raises(UsageError, match="there already"):
            export(day, "geojson", name)
    assert file.read_text() == "edited" and not list(file.parent.glob(".draft*"))


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"isybau", "yolo"}))
def test_a_folder_with_nothing_but_a_failure_still_exports(tmp_path, format):
    result = write(tmp_path / "out", {}, refused=[InputError("cut.bag", "it is cut off", "Copy it again.")])
    assert export(result, format).stat().st_size > 300


def test_the_command(day, cli, tmp_path):
    (tmp_path / "codes.csv").write_text("kind,code\ncrack,RISS\n")
    cli("export", day.path, "--format", "isybau", "--codes", tmp_path / "codes.csv", "--out", tmp_path / "day.xml")
    assert [one["InspektionsKode"] for one in records(etree.parse(tmp_path / "day.xml"))][:2] == ["BCD", "RISS"]
    assert "gpkg" in cli("export", day.path, "--format", "shp", "--out", tmp_path / "day.shp", status=2).stderr
