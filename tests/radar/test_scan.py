"""`fit` and `scan`, from files to a result folder."""

import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from radar.scenes import PIPE, SETTINGS, TUNNEL, alarms, traces

import overbore
from overbore import radar
from overbore.errors import InputError, UsageError
from overbore.radar import change, last_survey, scanning
from overbore.simulate.ground import Buried, write_line


@pytest.fixture(scope="module")
def result(site, model_file, tmp_path_factory):
    return radar.scan(site.survey, tmp_path_factory.mktemp("scan"), model=model_file)


def places(findings):
    return [(f.source, f.status, f.start_m, f.end_m, f.depth_m) for f in findings]


def test_evaluate_counts_every_tunnel_and_no_false_alarm(site, result):
    sheets = overbore.evaluate(result.path, site.truth).sheets
    assert [sheets["objects"].rows[0][key] for key in ("objects", "found", "false_alarms")] == [3, 3, 0]
    assert sheets["counts"].rows[0]["tp"] >= 3


def test_crossings_are_joined_into_one_tunnel(result):
    (tunnel,) = result.run.structures
    assert tunnel.heading_deg == pytest.approx(np.degrees(np.arctan2(1.5, 4)), abs=2)
    assert [f.structure for f in alarms(result.findings)] == [tunnel.id] * 3
    assert [round((f.latitude - 47) * 111_200) for f in alarms(result.findings)] == [16, 20, 24]


def test_a_line_scanned_alone_gives_the_same_findings(site, model_file, result, tmp_path):
    alone = radar.scan(site.survey / "LINE05.DT1", tmp_path, model=model_file)
    assert places(alone.findings) == places(result.sources["LINE05"].findings)


def test_a_survey_calibrates_itself_and_says_so(site, result, tmp_path):
    own = radar.scan(site.survey, tmp_path)
    assert [f.centre_m for f in alarms(own.findings)] == pytest.approx(
        [f.centre_m for f in alarms(result.findings)], abs=0.2
    )
    line = own.sources["LINE04"]
    assert scanning.SELF_CALIBRATED in line.notes and "hyperbolas" in line.radar.velocity_source


def test_lines_unlike_the_model_are_named(model_file, tmp_path):
    write_line(tmp_path / "in/wet", traces(loss_per_m=0.9))
    write_line(tmp_path / "in/other", traces(TUNNEL))
    header = tmp_path / "in/other.HD"
    header.write_text(header.read_text().replace("FREQUENCY = 200.0", "FREQUENCY = 260.0"))
    sources = radar.scan(tmp_path / "in", tmp_path / "out", model=model_file).sources
    assert "much weaker" in " ".join(sources["wet"].notes) and sources["wet"].radar.velocity_source == "given"
    assert "calibrated on itself" in " ".join(sources["other"].notes)


def test_a_shallow_band_says_what_the_direct_wave_hides(site, tmp_path):
    result = radar.scan(site.survey / "LINE04.DT1", tmp_path, depth=(0.3, 1), velocity=0.1)
    assert result.report.is_file() and "direct wave covers the top 0.5 m" in " ".join(result.sources["LINE04"].notes)


@pytest.fixture(scope="module")
def last(model_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("last")
    write_line(folder / "in/A", traces(PIPE, TUNNEL, Buried("tunnel", 42, 1.0, 1.5)))
    return radar.scan(folder / "in", folder / "out", model=model_file)


@pytest.mark.parametrize("backwards", [False, True])
def test_a_shifted_wetter_repeat_is_marked(model_file, last, tmp_path, backwards):
    buried = PIPE, Buried("tunnel", 21, 1.2, 2.3), TUNNEL, Buried("tunnel", 42, 3.0, 1.1)
    write_line(tmp_path / "in/B", traces(*buried, velocity_m_ns=0.09)[15:][:: -1 if backwards else 1])
    line = radar.scan(tmp_path / "in", tmp_path / "out", model=model_file, previous=last.path).sources["B"]
    found = alarms(line.findings)[:: -1 if backwards else 1]
    assert [f.change for f in found] == ["new", "unchanged", "grown"]
    assert [f.depth_m for f in found] == pytest.approx([2.3, 1.8, 1.1], abs=0.125)
    assert found[1].previous_m == pytest.approx(31, abs=0.25)
    assert line.radar.velocity_m_ns == pytest.approx(0.09, rel=0.02)
    assert ("the other way" in " ".join(line.notes)) == backwards


def test_a_faint_echo_is_an_alarm_only_if_it_has_appeared(model_file, last, tmp_path):
    before = traces(PIPE, TUNNEL, Buried("tunnel", 42, 1.0, 1.5))
    echo = traces(Buried("tunnel", 21, 1.6, 2.2)) - traces()
    write_line(tmp_path / "in/A", before + 0.075 * echo)
    strict = {"model": model_file, "false_alarms_per_km": 0.01}
    alone = radar.scan(tmp_path / "in", tmp_path / "alone", **strict)
    compared = radar.scan(tmp_path / "in", tmp_path / "out", previous=last.path, **strict)
    assert len(alarms(alone.findings)) == 2
    assert [f.change for f in alarms(compared.findings)] == ["new", "unchanged", "unchanged"]
    assert change.APPEARED_NOTE in alarms(compared.findings)[0].note


def test_other_ground_under_the_same_name_is_not_compared(model_file, last, tmp_path):
    write_line(tmp_path / "in/A", traces(TUNNEL, seed=51))
    line = radar.scan(tmp_path / "in", tmp_path / "out", model=model_file, previous=last.path).sources["A"]
    assert last_survey.NOT_REPEATED in line.notes and [f.change for f in alarms(line.findings)] == [None]


def test_one_bad_line_costs_no_other(site, model_file, cli, tmp_path):
    lines = shutil.copytree(site.survey, tmp_path / "in")
    (lines / "LINE05.DT1").write_bytes(b"\xff" * 5000)
    done = cli("radar", "scan", lines, "--model", model_file, "--out", tmp_path / "out", status=1)
    assert "LINE05" in done.stderr
    assert (tmp_path / "out/findings.csv").read_text(encoding="utf-8-sig").count(",alarm,") == 2


def test_fitting_needs_no_torch(site, tmp_path):
    script = "import sys, overbore; overbore.radar.fit(*sys.argv[1:], velocity=0.1); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, site.clean, tmp_path / "model"], check=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"depth": (3, 1)}, "--depth"),
        ({"velocity": 100}, "--velocity"),
        ({"false_alarms_per_km": 0}, "--false-alarms-per-km"),
        ({"method": "magic"}, "--method"),
        ({"method": "paper"}, "radar fit"),
        ({"vote": (3, 7)}, "no windows"),
    ],
)
def test_wrong_usage_is_refused(site, tmp_path, options, words):
    with pytest.raises(UsageError, match=words):
        radar.scan(site.survey, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_only_a_model_is_read_or_replaced_as_one(site, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UsageError, match="no model to replace"):
        radar.fit(site.clean, tmp_path / "notes.txt", **SETTINGS)
    with pytest.raises(InputError, match="not a radar model"):
        radar.scan(site.survey, tmp_path / "out", model=tmp_path / "notes.txt")
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("model.json", '{"format": "overbore-radar-model", "format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        radar.scan(site.survey, tmp_path / "out", model=tmp_path / "newer")
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_real_target_of_the_mines_project_is_listed_on_both_lines(shared, tmp_path):
    found = radar.scan(shared / "data/radar/gpz_mines/Project1.GPZ", tmp_path, depth=(0.2, 1.5)).findings
    assert len({f.source for f in found if f.kind == "void" and 67 <= f.centre_m <= 71.5}) == 2
    assert len(found) <= 8


def test_real_lines_a_little_apart_are_aligned_and_show_nothing_new(shared, tmp_path):
    clean = shared / "data/radar/planted_gravel/clean"
    options = {"depth": (2, 6), "velocity": 0.1}
    radar.scan(clean / "XLINE006.DT1", tmp_path / "last", **options)
    now = radar.scan(
        [clean / "XLINE007.DT1", clean / "XLINE008.DT1"], tmp_path / "now", previous=tmp_path / "last", **options
    )
    assert [" ".join(line.notes).count("XLINE006, walked the other way") for line in now.sources.values()] == [1, 0]
    assert all("Compared with" in " ".join(line.notes) for line in now.sources.values())
    assert "new" not in [f.change for f in now.findings]
