"""Section 2.2 and 2.8: association, the union of candidates, merging, and the choice of ranges and thresholds."""

from dataclasses import replace

import numpy as np
import pytest
from paper.tables import RADIUS_M, UNIT, places_of, says

from overbore.errors import InputError
from overbore.evaluation.groups import Groups
from overbore.pipe.paper import selection
from overbore.pipe.paper.association import associate
from overbore.pipe.paper.candidates import judge
from overbore.pipe.paper.naming import name_findings
from overbore.pipe.paper.parameters import Parameters, parameters_of
from overbore.pipe.paper.places import Regions, Survey
from overbore.pipe.paper.rules import RULES, Thresholds

MM_DEG = np.degrees(0.001 / RADIUS_M)  # a millimetre of arc


def survey(rows, **features):
    return Survey(Regions.of(rows), {name: np.array(values, float) for name, values in features.items()})


@pytest.mark.parametrize(
    ("along_mm", "round_mm", "covered"), [(14, 0, True), (16, 0, False), (0, -9, True), (0, -11, False)]
)
def test_the_probe_testifies_only_within_its_footprint(along_mm, round_mm, covered):
    centre_m = 1 + along_mm / 1000
    patch = survey([(centre_m - 0.06, centre_m + 0.06, round_mm * MM_DEG % 360, 18)], radial=[0.1])
    window = survey([(0.985, 1.015, 0, 3)], thinning=[0.5])
    places = associate({"lidar": patch, "ultrasound": window}, None, [], RADIUS_M)
    assert np.isfinite(places.features["thinning"]).tolist() == [covered, True]
    assert places.features["radial"] == pytest.approx([0.1, 0.1])


def test_the_camera_gives_its_highest_confidence_however_low_and_nothing_where_it_never_looked():
    patches = survey([(at_m, at_m + 0.1, 90, 18) for at_m in (1, 2, 3)], radial=[0.1, 0.2, 0.3])
    boxes = survey([(0.9, 1.05, 90, 20), (1.05, 1.2, 95, 20), (2, 2.1, 270, 20)], detection=[0.06, 0.11, 0.9])
    views = survey([(0.5, 2.5, 90, 40)], illumination=[100])
    places = associate({"lidar": patches, "camera": boxes}, views, ["crack"] * 3, RADIUS_M)
    assert places.features["detection"] == pytest.approx([0.11, 0, np.nan, 0.06, 0.11, 0.9], nan_ok=True)
    assert places.features["radial"][3:] == pytest.approx([0.1, 0.1, np.nan], nan_ok=True)


def test_each_branch_nominates_by_its_own_score_alone():
    places = places_of(
        ("camera", 1, 0, says(camera=0.2)),
        ("camera", 2, 0, says(camera=0.19, lidar=1)),
        ("lidar", 3, 0, says(camera=0, lidar=0.3)),
        ("lidar", 4, 0, says(lidar=0.29)),
        ("ultrasound", 5, 0, says(camera=0, lidar=0, ultrasound=0.25)),
    )
    nominated = {method: np.flatnonzero(judge(places, method, UNIT).candidate).tolist() for method in RULES}
    assert nominated["paper"] == nominated["weighted"] == nominated["fixed-ds"] == [0, 2, 4]
    assert (nominated["vision-lidar"], nominated["vision-ultrasound"]) == ([0, 2], [0, 4])
    assert (nominated["vision-only"], nominated["lidar-only"], nominated["ultrasound-only"]) == ([0], [2], [4])


@pytest.mark.parametrize(
    ("along_mm", "round_mm", "merged"), [(39, 0, True), (41, 0, False), (0, -39, True), (0, -41, False)]
)
def test_candidates_of_two_branches_merge_within_forty_millimetres(along_mm, round_mm, merged):
    other = ("lidar", 1 + along_mm / 1000, round_mm * MM_DEG % 360, says(lidar=0.5))
    verdicts = judge(places_of(("camera", 1, 0, says(camera=0.6)), other), "paper", UNIT)
    # Masses of (0.48, 0.32, 0.2) and (0.4, 0.4, 0.2) give 0.368 for a defect, with a conflict of 0.32.
    assert verdicts.score == pytest.approx([0.368 / 0.68] * 2 if merged else [0.48, 0.4])


def test_confirmed_places_that_touch_are_one_finding_across_the_crown():
    places = places_of(
        ("lidar", 1.0, 355, says(lidar=0.9)),
        ("lidar", 1.1, 5, says(lidar=1.0)),
        ("lidar", 1.2, 5, says(lidar=0.4)),
        ("camera", 3.0, 90, says(camera=0.9)),
    )
    dent, crack = name_findings(places, judge(places, "paper", UNIT), UNIT.ranges)
    assert (dent.kind, crack.kind) == ("deformation", "crack")
    assert (dent.start_m, dent.end_m, dent.angle_deg, dent.span_deg) == pytest.approx((0.95, 1.15, 0, 20))
    assert (dent.confidence, dent.uncertainty) == pytest.approx((0.8, 0.2))
    assert [testimony.score for testimony in dent.testimony] == [None, pytest.approx(1), None]


@pytest.mark.parametrize(
    ("gap_m", "classes", "count"),
    [(0.24, ["crack", "crack"], 1), (0.26, ["crack", "crack"], 2), (0, ["crack", "spalling"], 2)],
)
def test_views_of_one_defect_are_joined_and_other_classes_are_not(gap_m, classes, count):
    places = places_of(*(("camera", at_m, 90, says(camera=0.9)) for at_m in (1, 1.1 + gap_m)))
    places = replace(places, kind=np.array(classes))
    assert len(name_findings(places, judge(places, "paper", UNIT), UNIT.ranges)) == count


def sample(*rows):
    """Each row is a group of one place: its subset, whether it is a defect, its branch and its features."""
    subset, positive, sensors, features = zip(*rows, strict=True)
    places = places_of(*((sensor, at_m, 0, f) for at_m, (sensor, f) in enumerate(zip(sensors, features, strict=True))))
    return selection.Sample(
        places, Groups(np.arange(len(rows)), np.array(positive), np.array(sensors)), np.array(subset)
    )


def test_groups_are_dealt_whole_in_the_shares_of_table_5():
    kind = np.repeat(
        ["crack", "spalling", "joint_offset", "wall_thinning", "plain", "stain"], [38, 31, 27, 24, 420, 160]
    )
    groups = Groups(np.zeros(0, int), np.arange(700) < 120, kind)
    first, second = (selection.split([(None, groups)], seed)[0].subset for seed in (0, 1))
    assert np.bincount(first[:120]).tolist() == [84, 18, 18]
    assert np.bincount(first[120:]).tolist() == [406, 87, 87]
    for name in np.unique(kind):
        assert np.bincount(first[kind == name]) == pytest.approx(
            (kind == name).sum() * np.array([0.7, 0.15, 0.15]), abs=1.5
        )
    assert (first != second).any()


def test_ranges_come_from_the_training_groups_alone():
    values = [(selection.TRAINING, 0.02), (selection.TRAINING, 0.08), (selection.VALIDATION, 0.5), (selection.TEST, 0)]
    ranges = selection.select([sample(*((subset, False, "lidar", says(lidar=v)) for subset, v in values))]).ranges
    assert ranges == Parameters().ranges | {"radial": (0.02, 0.08)}


def test_thresholds_come_from_the_validation_groups_with_the_papers_tie_breaks():
    scores = [(True, 0.32), (True, 0.8), (True, 0.9), (False, 0.12), *[(False, 0.62)] * 3]
    validation = [(selection.VALIDATION, positive, "camera", says(camera=score)) for positive, score in scores]
    misleading = [(subset, False, "camera", says(camera=0.85)) for subset in [selection.TRAINING, selection.TEST] * 9]
    parameters = selection.select([sample(*validation, *misleading)])
    # F2 is 15/18 from 0.15 to 0.30 and 10/14 above 0.62, where F1 is at its best: 4/5 against 6/9.
    assert parameters.screening == Parameters().screening | {"camera": 0.15}
    assert parameters.thresholds["vision-only"] == Thresholds(confidence=0.63)
    assert parameters.thresholds["paper"] == Thresholds(confidence=0.50, uncertainty=0.70, conflict=0.90)  # 0.8 * 0.62
    assert parameters.thresholds["lidar-only"] == RULES["lidar-only"].thresholds


@pytest.mark.parametrize("part", [{"ranges": {"radial": [0, 1]}}, {"ranges": UNIT.ranges | {"radial": [1, 0]}}])
def test_a_damaged_calibration_is_refused(part):
    with pytest.raises(InputError, match="damaged"):
        parameters_of(part)
