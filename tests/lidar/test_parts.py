"""The bore, the instrument's noise, what is held in memory, and data too poor to use."""

from dataclasses import replace

import numpy as np
import pytest
from lidar.scenes import Pipe, Scan, rows, survey

from overbore.pipe.bore import find_bore
from overbore.pipe.branch import Setting
from overbore.pipe.coverage import measure_coverage
from overbore.pipe.lidar.geometry import Branch
from overbore.pipe.lidar.spots import Spots, learn_scanner
from overbore.pipe.lidar.stretches import Stretches
from overbore.pipe.pose import Mount
from overbore.pipe.rig import Rig
from overbore.pipe.wall import Wall

MOUNTS = {"lidar": Mount(np.array([0, 0, 0.155]))}


@pytest.fixture(scope="module")
def sweeps():
    return list(Scan(Pipe(2.5).spall(1.8, 0, 12).fill(0.2)).sweeps())


def in_base(sweeps):
    return [sweep.points_m.T + np.array([[0], [0], [0.2]]) for sweep in sweeps[::12]]


def test_the_bore_is_measured_above_the_silt(sweeps):
    notes = []
    bore = find_bore(600, in_base(sweeps), MOUNTS, notes)
    assert bore.measured_radius_m == pytest.approx(0.3, abs=0.003)
    assert bore.axis_m == pytest.approx([0, 0, 0.2], abs=0.008)
    assert notes == []


def test_a_rig_that_gives_another_diameter_is_overruled_and_noted(sweeps):
    notes = []
    assert find_bore(800, in_base(sweeps), MOUNTS, notes).radius_m == pytest.approx(0.3, abs=0.003)
    assert "800 mm" in notes[0]


def test_returns_that_lie_on_no_pipe_leave_the_wall_uninspected(sweeps, tmp_path):
    bore = find_bore(600, [np.random.default_rng(0).uniform(-1, 1, (3, 2000))], MOUNTS, [])
    assert (bore.radius_m, bore.measured_radius_m) == (0.3, None)
    wall = Wall(tmp_path)
    branch = Branch(Setting(tmp_path, Rig(), bore, wall, None))
    for sweep in sweeps:
        branch.add(sweep)
    assert branch.nominate() == []
    (gap,) = measure_coverage(wall, ["lidar"], 0, 2.5).gaps
    assert (gap.start_m, gap.end_m) == (0, 2.5) and "round pipe" in gap.reason


def test_noise_and_ray_spacing_are_learnt_from_the_returns(sweeps):
    scanner = learn_scanner(sweeps[:5])
    assert scanner.noise_m == pytest.approx(0.006, rel=0.15)
    assert scanner.step_rad == pytest.approx(2 * np.pi / 600, rel=0.05)


def test_a_silence_is_a_gap_and_the_rest_is_inspected(sweeps, tmp_path):
    blind = [replace(s, points_m=s.points_m[:0], beam=s.beam[:0]) if 0.6 < s.origin_m[0] < 1.2 else s for s in sweeps]
    findings, _, setting = survey(blind, 0.3, tmp_path)
    assert rows(findings) == [("spalling", 1.8)]
    (gap,) = measure_coverage(setting.wall, ["lidar"], 0, 2.5).gaps
    assert (gap.start_m, gap.end_m) == pytest.approx((0.65, 1.15), abs=0.11)


@pytest.mark.parametrize("count", [0, 3, 7])
def test_too_few_sweeps_say_nothing(sweeps, tmp_path, count):
    findings, _, setting = survey(sweeps[:count], 0.3, tmp_path)
    assert findings == [] and measure_coverage(setting.wall, ["lidar"], 0, 1).shares["lidar"] == 0


def test_a_profiler_with_one_beam_will_do(sweeps, tmp_path):
    single = [replace(s, points_m=s.points_m[s.beam == 8], beam=s.beam[s.beam == 8]) for s in sweeps]
    assert rows(survey(single, 0.3, tmp_path)[0]) == [("spalling", 1.8)]


@pytest.mark.parametrize("direction", [1, -1])
def test_sweeps_are_let_go_as_the_crawler_drives_on_and_every_column_has_one_owner(direction):
    table = np.zeros((50, 6), np.float32)
    table[:, 0] = np.linspace(-1.5, 1.5, 50)
    stretches, owned, most = Stretches(0.3), [], 0
    for chainage_m in direction * np.arange(0, 150, 0.05):
        assert stretches.wants(chainage_m)
        owned += [stretch.own for stretch in stretches.add(Spots(chainage_m, table, np.eye(3), np.nan))]
        most = max(most, len(stretches._slots))
    owned += [stretch.own for stretch in stretches.rest()]
    assert most * 0.05 < 30
    columns = np.sort(np.concatenate(owned))
    assert (np.diff(columns) == 1).all() and len(columns) >= 15000
