import numpy as np

from overbore.findings import Finding
from overbore.findings import Testimony as Said
from overbore.pipe import change
from overbore.results.evidence import Gap, PipeRun, Source, WallTile

JOINTS = [2.5 * n for n in range(1, 16)]
BEFORE = [("spalling", 6.0, 90, 8), ("spalling", 21.0, 270, 8), ("wall_thinning", 33.0, 60, 4)]
AFTER = [("spalling", 6.0, 90, 9), ("crack", 14.0, 0, 2), ("spalling", 21.0, 270, 16), ("wall_thinning", 33.0, 60, 4.5)]


def run(defects, place=lambda metres: metres, turn=1, gaps=(), name="run", **header):
    said = (Said(sensor="camera", score=0.9, reliability=0.9),)
    findings = [
        Finding(kind="joint", status="feature", start_m=place(at), end_m=place(at), span_deg=360) for at in JOINTS
    ]
    for kind, at, angle, size in defects:
        region = {
            "start_m": place(at) - 0.05,
            "end_m": place(at) + 0.05,
            "angle_deg": turn * angle % 360,
            "span_deg": 20,
        }
        findings.append(Finding(kind=kind, status="confirmed", size_mm=size, testimony=said, **region))
    pipe = PipeRun(start_m=0, end_m=40, coverage={"camera": 0.9}, **{"from_manhole": "A 1", "to_manhole": "B"} | header)
    return Source(name=name, method="default", findings=tuple(findings), gaps=gaps, pipe=pipe)


def mark_changes(source, earlier, rows=slice(None)):
    seen = np.zeros((36, 4000), bool)
    seen[rows] = True
    return change.mark_changes(source, earlier, [WallTile(0, 40, seen_camera=seen)])


def changes(source):
    return [finding.change for finding in source.findings if finding.firm]


def test_another_zero_and_a_worn_wheel_are_aligned_on_the_joints():
    marked = mark_changes(run(AFTER, lambda metres: 1.008 * metres + 0.7), run(BEFORE))
    assert changes(marked) == ["unchanged", "new", "grown", "unchanged"]
    assert marked.findings[-1].previous_m == 33


def test_a_run_from_the_other_manhole_is_mirrored():
    after = run(AFTER, lambda metres: 41.2 - metres, turn=-1, reversed=True, length_m=41)
    assert changes(mark_changes(after, run(BEFORE))) == ["unchanged", "new", "grown", "unchanged"]


def test_what_could_not_be_seen_last_time_is_not_called_new():
    foggy = run(BEFORE, gaps=(Gap(reason="fog", start_m=13, end_m=15, sensor="camera"),))
    assert changes(mark_changes(run(AFTER), foggy)) == ["unchanged", None, "grown", "unchanged"]


def test_without_an_earlier_run_nothing_is_marked_and_that_is_said():
    marked = mark_changes(run(AFTER), None)
    assert changes(marked) == [None] * 4
    assert "not marked" in marked.notes[0]


def test_a_side_of_the_pipe_that_was_not_seen_last_time_is_not_called_new():
    assert changes(mark_changes(run(AFTER), run(BEFORE), rows=slice(5, 30)))[1] is None


def test_a_defect_of_another_kind_is_not_unchanged():
    assert changes(mark_changes(run([("spalling", 6, 90, 30)]), run([("crack", 6, 90, 1)]))) == ["grown"]


def test_a_manhole_typed_another_way_does_not_mirror_the_run():
    marked = mark_changes(run(BEFORE, from_manhole="a1", pipe_id="S"), run(BEFORE, pipe_id="S"))
    assert changes(marked) == ["unchanged"] * 3


def test_runs_that_nothing_names_as_one_pipe_are_compared_only_if_their_defects_agree():
    earlier = run(BEFORE, from_manhole=None)
    assert changes(mark_changes(run(AFTER, name="other"), earlier)) == ["unchanged", "new", "grown", "unchanged"]
    assert changes(mark_changes(run(AFTER[:2], name="other"), earlier)) == [None, None]
