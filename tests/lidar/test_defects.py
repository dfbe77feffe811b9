"""Planted defects are found once, named and sized, by either mount."""

from dataclasses import replace

import numpy as np
import pytest
from lidar.scenes import Pipe, Scan, only, rows, survey

from overbore.findings import Finding
from overbore.matching import degrees_apart
from overbore.pipe.lidar.spots import REACH_RADII
from overbore.pipe.lidar.stretches import CONTEXT_M, STRETCH_M

DEFECTS = [("spalling", 1.2), ("joint_offset", 1.8), ("deformation", 2.6), ("intrusion", 3.7)]
FEATURES = [("joint", 0.6), ("lateral", 3.3)]


@pytest.fixture(scope="module", params=["axial", "upright"])
def sweeps(request):
    pipe = Pipe(4.2).joint(0.6, 2, 90).spall(1.2, 60, 12).joint(1.8, 20, 135).dent(2.6, 0, 60)
    return list(Scan(pipe.plug(3.3, 290, 500).plug(3.7, 40, -50, 0.1).fill(0.15, "mirror"), request.param).sweeps())


@pytest.fixture(scope="module")
def surveyed(sweeps, tmp_path_factory):
    return survey(sweeps, 0.3, tmp_path_factory.mktemp("wall"))


def test_each_object_has_one_row_of_its_own_kind(surveyed):
    assert rows(surveyed[0]) == DEFECTS
    assert rows(surveyed[0], "feature") == FEATURES


@pytest.mark.parametrize(
    ("kind", "size_mm", "within_mm", "angle_deg"),
    [("spalling", 12, 3, 60), ("joint_offset", 20, 1, 135), ("deformation", 60, 4, 0), ("intrusion", 50, 4, 40)],
)
def test_sizes_and_angles(surveyed, kind, size_mm, within_mm, angle_deg):
    found = only(surveyed[0], kind)
    assert found.size_mm == pytest.approx(size_mm, abs=within_mm)
    assert degrees_apart(found.angle_deg, angle_deg) < 5
    assert len(found.plots[0].x) > 20


def test_diameter_and_water_level(surveyed):
    tracks = surveyed[2].wall.tracks
    assert np.nanmedian(tracks["diameter_mm"][1]) == pytest.approx(600, abs=3)
    assert np.nanmedian(tracks["water_pct"][1]) == pytest.approx(15, abs=1.5)


def test_submerged_wall_is_not_inspected(surveyed):
    seen = surveyed[2].wall.seen["lidar"]
    assert not seen.patch(0.5, 3.5, 180, 80).any()  # 15% of the diameter wets 91 degrees
    assert seen.patch(0.5, 1.5, 0, 200).all()


def asked(branch, kind, at_m, angle_deg, span_deg=20):
    region = {"start_m": at_m - 0.05, "end_m": at_m + 0.05, "angle_deg": angle_deg, "span_deg": span_deg}
    return branch.testify(Finding(kind=kind, status="review", **region))


def test_silence_counts_only_against_what_could_be_seen(surveyed):
    branch = surveyed[1]
    stain = asked(branch, "spalling", 1.2, 300)
    assert stain.score < 0.1 and stain.reliability * stain.observability > 0.7
    assert asked(branch, "spalling", 1.2, 60).score > 0.9
    assert asked(branch, "spalling", 1.2, 180).score is None
    assert asked(branch, "spalling", 9.0, 0).score is None
    assert asked(branch, "crack", 1.2, 300).observability < 0.05
    assert asked(branch, "joint_offset", 0.7, None, 360).score < 0.1


def test_stops_and_reversing_add_no_rows(sweeps, tmp_path):
    driven = [*sweeps[:80], *[sweeps[79]] * 50, *sweeps[79:30:-1], *sweeps[30:]]
    assert rows(survey(driven, 0.3, tmp_path)[0]) == DEFECTS


@pytest.mark.parametrize("border_m", [1.8, 2.6])
def test_an_object_on_the_border_of_two_stretches_has_one_row(sweeps, tmp_path, border_m):
    first_m = border_m - STRETCH_M + CONTEXT_M + REACH_RADII * 0.3
    first = replace(sweeps[0], origin_m=sweeps[0].origin_m + np.array([first_m, 0, 0]))
    assert rows(survey([first, *sweeps], 0.3, tmp_path)[0]) == DEFECTS


def test_a_squeezed_pipe_is_one_deformation_and_its_bulging_sides_no_spalls(tmp_path):
    findings, _, setting = survey(Scan(Pipe(3).squeeze(1.5, 1.6, 50)).sweeps(), 0.3, tmp_path)
    assert rows(findings) == [("deformation", 1.5)]
    assert only(findings, "deformation").size_mm == pytest.approx(50, abs=3)
    assert np.nanmax(setting.wall.tracks["ovality_pct"][1]) == pytest.approx(100 * 50 / 600, abs=0.5)


def test_a_crown_that_is_eaten_away_all_along_is_put_up_for_review(tmp_path):
    findings = survey(Scan(Pipe(2).spall(1, 0, 20, length_m=30, width_m=0.5)).sweeps(), 0.3, tmp_path)[0]
    assert [(found.kind, found.status, found.angle_deg) for found in findings] == [("spalling", "review", 0)]
