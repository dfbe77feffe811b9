"""`pipe inspect`, `pipe calibrate` and `evaluate --ablation` with the paper's methods, on one simulated run."""

import json
import shutil

import pytest

import overbore
from overbore.errors import InputError, UsageError
from overbore.pipe.calibration import read_calibration
from overbore.pipe.paper.rules import RULES
from overbore.simulate.crawler import Crawler
from overbore.simulate.pipe_scene import PROBE_ANGLE_DEG, PipeScene, planted

THIN = [planted("wall_thinning", 0.3 + 0.6 * i, 0.25, PROBE_ANGLE_DEG, 40, 13) for i in range(5)]
STEP = planted("joint_offset", 3.4, 0.02, 180, 360, 30)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    crawler = Crawler(PipeScene(length_m=4, objects=(*THIN, STEP)), ("lidar", "ultrasound"))
    return crawler.record(tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def truth(recording):
    return recording.with_name("truth.csv")


@pytest.fixture(scope="module")
def paper(tmp_path_factory, recording):
    return overbore.pipe.inspect(recording, tmp_path_factory.mktemp("paper"), method="paper")


@pytest.fixture(scope="module")
def calibration(tmp_path_factory, paper, truth):
    overbore.pipe.calibrate(paper.path, truth, file := tmp_path_factory.mktemp("calibration") / "pipes.json")
    return file


def by_method(evaluation, sheet):
    return {row["method"]: row for row in evaluation.sheets[sheet].rows}


def test_the_probe_alone_confirms_the_thinning_that_the_papers_rule_votes_down(recording, paper, tmp_path):
    alone = overbore.pipe.inspect(recording, tmp_path, method="ultrasound-only").findings
    assert [finding.kind for finding in alone] == ["wall_thinning"] * 5
    assert [finding.centre_m for finding in alone] == pytest.approx([thin.centre_m for thin in THIN], abs=0.04)
    assert [finding.size_mm for finding in alone] == pytest.approx([13] * 5, abs=0.5)
    assert not paper.run.failed
    assert "wall_thinning" not in {finding.kind for finding in paper.findings}


def test_the_ablation_gives_what_a_baseline_gives_when_it_is_run(recording, paper, truth, calibration, tmp_path):
    ablation = overbore.evaluate(paper.path, truth, ablation=True, calibration=calibration)
    assert list(by_method(ablation, "table7")) == list(RULES)
    assert {"table8", "figure10", "table7_comparisons"} <= ablation.sheets.keys()
    for method in ("ultrasound-only", "weighted"):
        result = overbore.pipe.inspect(recording, tmp_path / method, method=method, calibration=calibration)
        run = overbore.evaluate(result.path, truth)
        assert by_method(run, "counts")[method] == by_method(ablation, "table7_counts")[method]
        assert by_method(run, "objects")[method] == by_method(ablation, "table7_objects")[method]
        assert by_method(run, "counts")[method]["tp"] >= 5


def test_calibration_takes_its_ranges_from_the_run(calibration):
    ranges = read_calibration(calibration)["paper"]["ranges"]
    assert ranges["thinning"] == pytest.approx([0, 13 / 25], abs=0.02)


def test_one_file_holds_the_defaults_calibration_beside_the_papers(cli, recording, truth, calibration, tmp_path):
    file = shutil.copy(calibration, tmp_path / "both.json")
    with pytest.raises(UsageError, match="no calibration for --method default"):
        overbore.pipe.inspect(recording, tmp_path / "early", calibration=file)
    default = overbore.pipe.inspect(recording, tmp_path / "default")
    assert (
        "Recordings: 1. Defects: 6." in cli("pipe", "calibrate", default.path, "--truth", truth, "--out", file).stdout
    )
    parts = read_calibration(file)
    assert parts["paper"] == read_calibration(calibration)["paper"]
    assert 0 < parts["default"]["review"] <= parts["default"]["confirm"] < 1


def test_a_method_whose_sensor_is_missing_fails_rather_than_finding_nothing(recording, tmp_path):
    (problem,) = overbore.pipe.inspect(recording, tmp_path, method="vision-only").run.failed
    assert "needs camera data" in problem.message


def test_calibration_refuses_repeats_too_few_defects_and_other_peoples_files(paper, truth, tmp_path):
    with pytest.raises(UsageError, match="Give each recording once"):
        overbore.pipe.calibrate([paper.path, paper.path], truth, tmp_path / "c.json")
    (few := tmp_path / "few.csv").write_text("start_m,end_m\n1,1.2\n")
    with pytest.raises(InputError, match="too few"):
        overbore.pipe.calibrate(paper.path, few, tmp_path / "c.json")
    with pytest.raises(UsageError, match="not a calibration file"):
        overbore.pipe.calibrate(paper.path, truth, few)
    assert [file.name for file in tmp_path.iterdir()] == ["few.csv"]


def test_a_calibration_from_a_later_release_asks_for_an_upgrade(calibration, tmp_path):
    (later := tmp_path / "later.json").write_text(
        json.dumps(json.loads(calibration.read_text()) | {"format_version": 2})
    )
    with pytest.raises(InputError, match="Upgrade"):
        read_calibration(later)
