"""The default method's ultrasound branch, along 2 m of HDPE with a 25 mm wall."""

from pathlib import Path

import numpy as np
import pytest
from ultrasound.probes import HDPE, RATE_HZ, grain, scan

import overbore
from overbore.findings import Finding
from overbore.pipe.branch import Setting
from overbore.pipe.coverage import measure_coverage
from overbore.pipe.measurements import AScans, Readings
from overbore.pipe.pose import Bore
from overbore.pipe.rig import Rig
from overbore.pipe.ultrasound.thinning import Branch
from overbore.pipe.wall import Wall
from overbore.simulate.crawler import Crawler
from overbore.simulate.pipe_scene import PipeScene

ALONG_M = np.arange(0.002, 2, 0.004)
DELAY_US = 12.0  # its repeat falls where the back of a 13.8 mm wall does
RIG = {"pipe": {"wall_mm": 25}, "ultrasound": {"velocity_m_s": HDPE}}


def echoes(wall_mm=25.0, front=0.7, back=0.2, repeat=0.1, delay_us=DELAY_US):
    return [(delay_us, front), (2 * delay_us, front * repeat), (delay_us + 2000 * wall_mm / HDPE, -back)]


SOUND = echoes()


def scans(patch=SOUND, start_m=0.9, end_m=1.1, rest=SOUND):
    """`patch` and `rest` are echoes, or functions that give them for a scan's number."""
    chosen = (patch if start_m < at_m < end_m else rest for at_m in ALONG_M)
    samples = [scan(e(n) if callable(e) else e, mhz=2.25, us=42, seed=n)[300::2] for n, e in enumerate(chosen)]
    return AScans(5 * ALONG_M, ALONG_M, np.full(len(ALONG_M), 60.0), np.stack(samples), RATE_HZ / 2, 6e-6)


def part(whole, picked):
    rows = (values[picked] for values in (whole.time_s, whole.chainage_m, whole.angle_deg, whole.samples))
    return AScans(*rows, whole.rate_hz, whole.delay_s)


class Inspected:
    def __init__(self, folder, batches, rig):
        bore = Bore(radius_m=0.3, axis_m=np.zeros(3), measured_radius_m=None)
        setting = Setting(Path("run"), Rig.model_validate(rig), bore, Wall(folder), evidence=None)
        self.branch = Branch(setting)
        for batch in batches:
            self.branch.add(batch)
        self.candidates = self.branch.nominate()
        self.confirmed = [candidate for candidate in self.candidates if candidate.status == "confirmed"]
        self.coverage, self.notes = measure_coverage(setting.wall, ["ultrasound"], 0, 2), " ".join(setting.notes)


@pytest.fixture
def inspected(tmp_path):
    return lambda *batches, rig=RIG: Inspected(tmp_path, batches, rig)


@pytest.mark.parametrize("loss_mm", [3, 7, 11.2, 15])  # at 11.2 the back wall lies on the delay line's repeat
def test_a_thin_patch_is_one_candidate_of_its_size(inspected, loss_mm):
    (found,) = inspected(scans(echoes(25 - loss_mm, back=0.35))).candidates
    assert (found.kind, found.status, found.angle_deg) == ("wall_thinning", "confirmed", 60)
    assert (found.start_m, found.end_m) == pytest.approx((0.9, 1.1), abs=0.01)
    assert found.size_mm == pytest.approx(loss_mm, abs=0.3)
    assert [plot.title for plot in found.plots] == ["Wall thickness", "A-scan"]


def test_sound_wall_gives_nothing_and_the_probe_sees_little_of_the_ring(inspected):
    run = inspected(scans(rest=lambda n: echoes(25 + 0.4 * np.sin(n / 40), delay_us=12 + np.sin(n / 25) / 2), end_m=0))
    assert not run.candidates and not run.coverage.gaps
    assert 0.002 < run.coverage.shares["ultrasound"] < 0.02


def test_reversing_and_the_size_of_batches_change_nothing(inspected):
    whole = scans(echoes(18))
    (once,) = inspected(whole).candidates
    legs = np.array_split(np.r_[0:260, 260:200:-1, 200:500], 23)
    (thrice,) = inspected(*(part(whole, leg) for leg in legs)).candidates
    assert (thrice.start_m, thrice.end_m, thrice.size_mm) == pytest.approx((once.start_m, once.end_m, once.size_mm))


def test_lost_coupling_is_not_inspected_and_no_defect(inspected):
    run = inspected(scans([], 0.8, 1.3))
    (gap,) = run.coverage.gaps
    assert not run.candidates and (gap.start_m, gap.end_m) == (0.8, 1.3) and "lost its coupling" in gap.reason


@pytest.mark.parametrize("gain", [1, 4])  # at 4 the front echo clips, and hides that it has grown
def test_the_louder_repeat_of_an_uncoupled_delay_line_is_no_thin_wall(inspected, gain):
    coupled, in_air = echoes(front=0.3 * gain, repeat=0.1), echoes(front=0.9 * gain, repeat=0.3, back=0)
    run = inspected(scans(in_air, rest=coupled))
    assert not run.confirmed and run.coverage.gaps


def test_a_lost_back_wall_under_good_coupling_is_for_review(inspected):
    (found,) = inspected(scans(echoes(back=0))).candidates
    assert (found.kind, found.status, found.size_mm) == ("wall_thinning", "review", None)


def test_a_size_from_the_flanks_alone_says_so(inspected):
    (found,) = inspected(scans(lambda n: echoes(20, back=0.2 * (abs(n - 250) > 15)))).candidates
    assert "or less where the back wall is lost" in found.testimony[0].reason


def test_concrete_is_unavailable_and_not_sound(inspected):
    run = inspected(scans(rest=lambda n: [*echoes(back=0), *grain(n, 13, 42, 0.03)], end_m=0))
    assert not run.candidates and run.coverage.shares["ultrasound"] == 0 and "no back wall" in run.notes
    suspect = Finding(kind="wall_thinning", status="review", start_m=1, end_m=1.2, angle_deg=60, span_deg=30)
    assert run.branch.testify(suspect).score is None


def test_the_probe_testifies_only_where_it_passed_and_of_what_it_can_sense(inspected):
    branch = inspected(scans(echoes(18))).branch

    def score(kind, start_m, angle_deg):
        region = {"start_m": start_m, "end_m": start_m + 0.2, "angle_deg": angle_deg, "span_deg": 30}
        return branch.testify(Finding(kind=kind, status="review", **region)).score

    assert score("wall_thinning", 0.9, 60) > 0.8 and score("wall_thinning", 0.3, 60) < 0.2
    assert score("wall_thinning", 0.9, 200) is None and score("crack", 0.9, 60) is None


def test_an_even_loss_is_for_review_since_a_wrong_velocity_looks_the_same(inspected):
    run = inspected(scans(rest=echoes(20), end_m=0))
    (found,) = run.candidates
    assert (found.status, found.size_mm) == ("review", pytest.approx(5, abs=0.2)) and "velocity_m_s" in run.notes


@pytest.mark.parametrize(("pipe", "note"), [({"material": "HDPE"}, "assume 2300 m/s"), ({"wall_mm": 25}, "even loss")])
def test_a_missing_velocity_is_made_up_for_and_noted(inspected, pipe, note):
    run = inspected(scans(echoes(18)), rig={"pipe": pipe})
    assert run.confirmed[0].size_mm == pytest.approx(7, abs=0.3) and note in run.notes


def test_with_nothing_to_scale_by_nothing_counts_as_inspected(inspected):
    run = inspected(scans(echoes(18)), rig={})
    assert not run.confirmed and run.coverage.shares["ultrasound"] == 0 and "velocity_m_s" in run.notes


@pytest.mark.parametrize("pitch_m", [0.005, 0.05])
def test_a_gauges_readings_with_its_zeros_for_no_echo(inspected, pitch_m):
    along_m = np.arange(0, 2.001, pitch_m)
    thickness_mm = np.select([abs(along_m - 1) < 0.11, abs(along_m - 1.6) < 0.21], [19, 0], 25)
    run = inspected(Readings(along_m, None, thickness_mm.astype(float)))
    (found,) = run.candidates
    assert (found.status, found.size_mm, found.angle_deg) == ("confirmed", 6, None)
    assert any(gap.start_m <= 1.5 and gap.end_m >= 1.7 for gap in run.coverage.gaps)


def test_one_low_reading_is_for_review(inspected):
    along_m = np.arange(0, 2.1, 0.25)
    (found,) = inspected(Readings(along_m, None, np.where(along_m == 1, 12.0, 25))).candidates
    assert (found.status, found.size_mm) == ("review", 13)


def test_inspect_takes_a_table_of_readings_as_a_spreadsheet_saves_it(tmp_path):
    recording = Crawler(PipeScene(length_m=2.0, objects=()), sensors=()).record(tmp_path)
    rows = (f"{at_m:.2f};{18.5 if 1.19 < at_m < 1.41 else 25.0}".replace(".", ",") for at_m in np.arange(0, 2, 0.02))
    (tmp_path / "gauge.csv").write_text("\n".join(["\ufeffMH1 to MH2;", "Distance (m);Thickness (mm)", *rows]), "utf-8")
    with (tmp_path / "rig.toml").open("a") as rig:
        rig.write('readings = "gauge.csv"\nprobe_angle_deg = 90\nprobe_offset_m = -0.2\n')
    (found,) = overbore.pipe.inspect(recording, tmp_path / "out").findings
    assert (found.kind, found.status, found.size_mm) == ("wall_thinning", "confirmed", 6.5)
    assert found.centre_m == pytest.approx(1.3 - 0.2, abs=0.02)
