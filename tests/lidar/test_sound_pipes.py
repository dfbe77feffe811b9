"""What sound sewers have gives no confirmed defect, and hides none that is there."""

import numpy as np
import pytest
from lidar.scenes import Pipe, Scan, only, rows, survey

from overbore.pipe.coverage import measure_coverage


def surveyed(pipe, folder, mount="axial", **options):
    return survey(Scan(pipe, mount, **options).sweeps(), pipe.radius_m, folder)


@pytest.mark.parametrize(("mount", "bend_deg"), [("axial", 11), ("upright", -11), ("axial", -45), ("upright", 30)])
def test_a_bend_is_a_feature(tmp_path, mount, bend_deg):
    findings = surveyed(Pipe(3.6).joint(1.6, bend_deg=bend_deg).spall(2.7, 300, 12), tmp_path, mount)[0]
    assert rows(findings) == [("spalling", 2.7)]
    assert rows(findings, "feature") == [("bend", 1.6)]
    bend = only(findings, "bend")
    assert bend.measures["joint_angle_deg"] == pytest.approx(abs(bend_deg), rel=0.2)
    assert bend.angle_deg == pytest.approx(270 if bend_deg > 0 else 90, abs=5)


def test_a_gentle_curve_is_drawn_straight(tmp_path):
    pipe = Pipe(3).spall(1.5, 60, 12)
    for at_m in np.arange(-2, 5, 0.5):
        pipe.bend(at_m, 1.5)
    assert rows(surveyed(pipe, tmp_path, "upright")[0]) == [("spalling", 1.5)]


def test_pipes_differ_within_their_tolerance(tmp_path):
    pipe = Pipe(4).joint(1.2, 3, 40).unit(1.2, 2.8, 3, 3.5, 60).joint(2.8, 2, 200).unit(2.8, 9, -3, 3, 0)
    findings = surveyed(pipe.spall(2, 60, 9), tmp_path)[0]
    assert rows(findings) == [("spalling", 2.0)]
    assert rows(findings, "feature") == [("joint", 1.2), ("joint", 2.8)]
    assert only(findings, "spalling").size_mm == pytest.approx(9, abs=2.5)


def test_rough_wall_raises_the_depth_that_counts(tmp_path):
    pipe = Pipe(3).roughen(2, 0.008).roughen(1.5, 0.04, seed=1).spall(1.5, 60, 18)
    assert rows(surveyed(pipe, tmp_path)[0]) == [("spalling", 1.5)]


def test_corrugation_is_neither_spalls_nor_joints(tmp_path):
    findings = surveyed(Pipe(3).corrugate(8, 0.1).dent(1.5, 0, 40), tmp_path)[0]
    assert rows(findings) == [("deformation", 1.5)]
    assert rows(findings, "feature") == []


def test_manholes_are_not_inspected_and_one_on_the_way_is_reviewed(tmp_path):
    findings, _, setting = surveyed(Pipe(4).manhole(-0.6, 0.6).manhole(2.2, 3), tmp_path)
    assert [(found.status, round(found.centre_m, 1)) for found in findings] == [("review", 2.6)]
    gaps = measure_coverage(setting.wall, ["lidar"], 0, 4).gaps
    assert [gap.reason for gap in gaps] == ["no pipe wall overhead, as in a manhole"] * 2
    assert [(gap.start_m, gap.end_m) for gap in gaps] == [pytest.approx(m, abs=0.15) for m in ((0, 0.6), (2.2, 3))]


def test_wall_under_silt_or_muddy_water_is_not_inspected(tmp_path):
    findings, _, setting = surveyed(Pipe(3).fill(0.25).joint(1, 15, 90).spall(2, 0, 12), tmp_path)
    assert rows(findings) == [("joint_offset", 1.0), ("spalling", 2.0)]
    assert [(found.kind, found.size_mm) for found in findings if found.status == "review"] == [
        ("deposit", pytest.approx(150, abs=5))
    ]
    assert np.nanmedian(setting.wall.tracks["water_pct"][1]) == pytest.approx(25, abs=1)
    assert measure_coverage(setting.wall, ["lidar"], 0, 3).shares["lidar"] == pytest.approx(2 / 3, abs=0.03)


def test_a_stone_on_the_invert_is_an_obstacle_and_hides_the_wall_under_it(tmp_path):
    findings, _, setting = surveyed(Pipe(2).plug(1, 180, -80), tmp_path)
    assert rows(findings) == [("obstacle", 1.0)]
    assert not setting.wall.seen["lidar"].patch(0.97, 1.03, 180, 15).any()


def test_wall_within_the_minimum_range_is_unseen_and_its_edge_no_spall(tmp_path):
    findings, _, setting = surveyed(Pipe(3, 0.2).joint(1.5), tmp_path, nearest_m=0.2, noise_m=0.01, rays=1500)
    assert [found.kind for found in findings if found.status != "review"] == ["joint"]
    seen = setting.wall.seen["lidar"]
    assert not seen.patch(0.2, 2.8, 180, 60).any()
    assert seen.patch(0.2, 2.8, 0, 90).all()


def test_wall_on_which_the_sweeps_disagree_is_not_inspected(tmp_path):
    findings, _, setting = surveyed(Pipe(4).joint(2.2, bend_deg=45), tmp_path, "upright", gyroscope=False)
    assert rows(findings) == []
    assert not setting.wall.seen["lidar"].patch(1.7, 2.7, None, None).any()
    assert "could not be fitted" in measure_coverage(setting.wall, ["lidar"], 0, 4).gaps[0].reason
