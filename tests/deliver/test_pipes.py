import pytest
from deliver.surveys import decide, defect, pipe_run, write

from overbore.report import facts
from overbore.report.digest import digest

ENDS = {"from_manhole": "A", "to_manhole": "B", "sensors": False}


def sheets(tmp_path, **runs):
    return digest(write(tmp_path / "out", runs)).sheets


@pytest.mark.parametrize("back", [{"reversed": True}, {"from_manhole": "b", "to_manhole": "A "}])
def test_a_blocked_pipe_surveyed_from_both_ends_is_one_pipe(tmp_path, back):
    far = [defect("crack", 4, 90), defect("joint_offset", 6, 0)]
    (sheet,) = sheets(
        tmp_path, down=pipe_run([defect("crack", 3, 90)], 12, length_m=30, **ENDS), up=pipe_run(far, 8, **ENDS | back)
    )
    # Seen from the other end, 3 o'clock is 9 o'clock, and a next pipe that is higher is one that is lower.
    assert [(row.finding.centre_m, row.finding.angle_deg) for row in sheet.rows] == [(3, 90), (24, 180), (26, 270)]
    assert [(gap.span, gap.text) for gap in sheet.unseen] == [((12, 22), "not inspected (between the surveys)")]
    assert sheet.surveyed_m == 20
    assert "or worse" in facts.grade(sheet)


def test_without_a_length_the_gap_has_none_and_the_far_end_counts_from_its_manhole(tmp_path):
    (sheet,) = sheets(
        tmp_path, down=pipe_run([], 12, **ENDS), up=pipe_run([defect("crack", 4)], 8, reversed=True, **ENDS)
    )
    assert [gap.where for gap in sheet.unseen] == ["from 12.00 m, length unknown"]
    assert sheet.rows[0].where == "3.90 to 4.10 m from B"


def test_the_ends_that_one_run_left_out_are_not_inspected(tmp_path):
    given, open_ended = sheets(tmp_path, a=pipe_run([], 12, start_m=1.5, length_m=30, **ENDS), b=pipe_run([], 12))
    assert [gap.span for gap in given.unseen] == [(0, 1.5), (12, 30)]
    assert [gap.where for gap in open_ended.unseen] == ["beyond 12.00 m"]


def test_a_grade_is_final_only_if_the_whole_wall_was_seen(tmp_path):
    whole, flooded, unplaced = sheets(
        tmp_path,
        a=pipe_run([], 12, length_m=12, sensors=False),
        b=pipe_run([], 12, length_m=12, sensors=False, coverage={"camera": 0.7, "lidar": 0.8}),
        c=pipe_run([], None, start_m=None, sensors=False),
    )
    assert facts.grade(whole) == "grade I, repair index 0.00 (I)"
    assert [gap.where for gap in flooded.unseen] == ["up to 20% of the driven wall", "30% of the driven wall"]
    assert facts.grade(flooded).startswith("not final") and facts.grade(unplaced).startswith("not final")


def test_a_defect_seen_from_both_ends_is_listed_once(tmp_path):
    down, up = [defect("crack", 11, 90, "review")], [defect("crack", 9, 270)]
    runs = {"down": pipe_run(down, 12, length_m=20, **ENDS), "up": pipe_run(up, 12, reversed=True, **ENDS)}
    result = write(tmp_path / "out", runs)
    (sheet,) = digest(result).sheets
    assert [(row.finding.source, row.assessment.standing) for row in sheet.rows] == [("up", "act")]
    assert (sheet.unseen, sheet.surveyed_m) == ([], 20)
    decide(result, "up", 0, "reject")
    assert [(row.finding.source, row.assessment.standing) for row in digest(result).rows] == [("down", "check")]


def test_repeats_and_twin_pipes_stay_apart_but_a_continued_run_does_not(tmp_path):
    found = sheets(
        tmp_path,
        a=pipe_run([], 12, pipe_id="1", **ENDS),
        b=pipe_run([], 20, start_m=12, pipe_id="1", **ENDS),
        c=pipe_run([], 12, pipe_id="1", **ENDS),
        d=pipe_run([], 12, pipe_id="2", reversed=True, **ENDS),
    )
    assert [(sheet.name, len(sheet.sources)) for sheet in found] == [("1 (a)", 2), ("1 (c)", 1), ("2", 1)]
