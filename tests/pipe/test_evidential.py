"""The default fusion, on witnesses whose word is given."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from overbore.errors import UsageError
from overbore.findings import Finding
from overbore.findings import Testimony as Said
from overbore.pipe import evidential
from overbore.pipe.branch import Setting
from overbore.pipe.rig import Rig
from overbore.results.subfolder import Subfolder

NAN = np.nan


def candidate(sensor, kind, start_m, score, status="confirmed", length_m=0.2, **fields):
    said = Said(sensor=sensor, score=score, reliability=0.9)
    fields = {"angle_deg": 90, "span_deg": 30} | fields
    return Finding(kind=kind, status=status, start_m=start_m, end_m=start_m + length_m, testimony=(said,), **fields)


@dataclass
class Quiet:
    """Nominates what it is given, and saw sound wall everywhere else."""

    sensor: str
    candidates: list = field(default_factory=list)

    def nominate(self):
        return self.candidates

    def testify(self, finding):
        sees = evidential.OBSERVABILITY[finding.kind][evidential.SENSORS.index(self.sensor)]
        return Said(sensor=self.sensor, score=0.05, reliability=0.9, observability=sees)


def conclude(tmp_path, *candidates, calibration=None):
    witnesses = {s: Quiet(s, [c for c in candidates if c.testimony[0].sensor == s]) for s in evidential.SENSORS}
    setting = Setting(tmp_path, Rig(), None, None, Subfolder(tmp_path), calibration=calibration or {})
    return sorted(evidential.conclude(witnesses, setting), key=lambda finding: finding.start_m)


def verdicts(findings):
    return [(finding.kind, finding.status) for finding in findings]


def test_silence_counts_only_against_what_a_sensor_could_have_seen(tmp_path):
    found = conclude(
        tmp_path, candidate("ultrasound", "wall_thinning", 1, 0.95), candidate("camera", "spalling", 3, 0.95)
    )
    assert verdicts(found) == [("wall_thinning", "confirmed"), ("spalling", "review")]
    assert [said.sensor for said in found[0].testimony] == ["ultrasound", "camera", "lidar"]


def test_the_camera_alone_confirms_only_what_it_has_checked(tmp_path):
    found = conclude(tmp_path, candidate("camera", "crack", 1, 0.95), candidate("camera", "crack", 3, 0.95, "review"))
    assert verdicts(found) == [("crack", "confirmed"), ("crack", "review")]


def test_one_object_is_one_row_with_the_lidar_s_place_and_the_camera_s_time(tmp_path):
    (found,) = conclude(
        tmp_path,
        candidate("camera", "spalling", 1.1, 0.7, "review", video_s=4.0),
        candidate("lidar", "spalling", 1.0, 0.7, size_mm=9),
        candidate("ultrasound", "wall_thinning", 1.05, 0.9, length_m=0.1),
    )
    assert (found.kind, found.status, found.start_m, found.size_mm, found.video_s) == ("spalling", "confirmed", 1, 9, 4)


def test_a_measured_joint_explains_the_camera_s_offset_but_not_a_crack_through_it(tmp_path):
    found = conclude(
        tmp_path,
        candidate("lidar", "joint", 2, 0.0, "feature", length_m=0.02, span_deg=360),
        candidate("camera", "joint_offset", 2.05, 0.95),
        candidate("camera", "crack", 1.7, 0.95, length_m=0.8),
    )
    assert verdicts(found) == [("crack", "confirmed"), ("joint", "feature")]


def test_a_defect_that_reaches_out_of_another_keeps_its_row(tmp_path):
    found = conclude(
        tmp_path,
        candidate("lidar", "joint_offset", 2, 0.99, length_m=0.02, span_deg=360),
        candidate("ultrasound", "wall_thinning", 2.01, 0.95, length_m=0.8),
        candidate("lidar", "spalling", 5.01, 0.95, length_m=1.2),
        candidate("lidar", "joint_offset", 5, 0.99, length_m=0.02, span_deg=360),
    )
    assert [finding.kind for finding in found] == [
        "joint_offset", "wall_thinning", "joint_offset", "spalling",
    ]  # fmt: skip


def test_a_joint_that_the_camera_places_a_little_off_is_one_row(tmp_path):
    ring = {"length_m": 0.02, "span_deg": 360}
    seen, measured = (
        candidate("camera", "joint_offset", 2, 0.95, **ring),
        candidate("lidar", "joint_offset", 2.2, 0.99, **ring),
    )
    assert [finding.start_m for finding in conclude(tmp_path, seen, measured)] == [2.2]


def test_a_lateral_does_not_hide_a_crack_that_starts_at_it(tmp_path):
    lateral = candidate("lidar", "lateral", 2, 0.0, "feature")
    found = conclude(tmp_path, lateral, candidate("camera", "crack", 2.2, 0.95, length_m=0.45))
    assert verdicts(found) == [("lateral", "feature"), ("crack", "review")]


def test_a_doubtful_candidate_does_not_swallow_a_firm_one(tmp_path):
    doubtful = candidate("camera", "spalling", 1, 1.0, "review").model_copy(
        update={"testimony": (Said(sensor="camera", score=1, reliability=0.99),)}
    )
    assert ("crack", "confirmed") in verdicts(conclude(tmp_path, doubtful, candidate("camera", "crack", 1, 0.9)))


def test_thresholds_in_percent_are_refused(tmp_path):
    with pytest.raises(UsageError, match="from 0 to 1"):
        conclude(tmp_path, calibration={"confirm": 65, "review": 30})


def test_a_common_cause_is_counted_once():
    three = evidential.fuse(np.full(3, 0.75), np.full(3, 0.45), np.ones(3))
    assert three.confidence == pytest.approx(0.75 * 0.45)


@pytest.mark.parametrize(
    ("scores", "reliabilities", "status"),
    [
        ([0.05, 0.05, 0.95], [0.9, 0.9, 0.9], "confirmed"),  # hidden thinning
        ([0.95, 0.05, NAN], [0.9, 0.9, NAN], "confirmed"),  # hairline crack
        ([0.7, 0.1, 0.1], [0.85, 0.9, 0.8], "review"),  # stain
        ([0.85, 0.1, NAN], [0.45, 0.9, NAN], "review"),  # glare
        ([0.05, 0.08, 0.06], [0.9, 0.9, 0.85], "not_confirmed"),
        ([NAN] * 3, [NAN] * 3, "not_confirmed"),
    ],
)
def test_scores_of_unknown_kind(scores, reliabilities, status):
    assert evidential.judge_unknown_kind(np.array([scores]), np.array([reliabilities]))[1] == [status]


def test_calibration_moves_the_threshold_between_the_true_and_the_false(tmp_path):
    candidates = [candidate("camera", "crack", start, score) for start, score in enumerate([0.99, 0.98, 0.84, 0.82])]
    assert sum(finding.firm for finding in conclude(tmp_path, *candidates)) == 4
    calibration = evidential.fit([(Subfolder(tmp_path), candidates[:2])])
    assert [finding.firm for finding in conclude(tmp_path, *candidates, calibration=calibration)] == [1, 1, 0, 0]
