"""What users stored with a release must open, whole. The archives in `released/` are never written again."""

import shutil
from pathlib import Path

import pytest

import overbore
from overbore.pipe.calibration import read_calibration
from overbore.pipe.evidential import Thresholds
from overbore.report.page import write_report
from overbore.results.decisions import assess
from overbore.simulate.ground import write_survey


@pytest.fixture
def stored(tmp_path):
    """A simulated line and pipe with three decisions, a radar model and a calibration."""
    shutil.unpack_archive(Path(__file__).parent / "released" / "format-1.zip", tmp_path / "stored")
    return tmp_path / "stored"


def test_a_result_folder_keeps_its_findings_decisions_and_evidence(stored):
    result = overbore.open_result(stored / "result")
    verdicts = {one.seen.kind: (one.verdict, one.comments) for source in assess(result).values() for one in source}
    assert verdicts["void"] == ("rejected", ["Culvert"])
    assert verdicts["spalling"] == verdicts["crack"] == ("accepted", [])
    assert verdicts["wall_thinning"] == ("unreviewed", [])
    (tile,) = result.evidence("run").read_wall()
    assert tile.picture.any() and tile.seen_lidar.any()
    write_report(result)
    assert "Culvert" in result.report.read_text("utf-8")
    assert overbore.export(result.path, stored / "all.pdf", format="pdf").read_bytes().startswith(b"%PDF")


def test_a_radar_model_still_finds_the_tunnel(stored, tmp_path):
    result = overbore.radar.scan(write_survey(tmp_path, survey=1).survey, tmp_path / "out", model=stored / "site.model")
    assert [finding.kind for finding in result.findings if finding.firm] == ["void"]


def test_a_calibration_keeps_its_thresholds(stored):
    assert Thresholds(**read_calibration(stored / "calibration.json")["default"]).confirm == 0.5
