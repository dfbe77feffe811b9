from overbore import Finding
from overbore.matching import IN_PIPE, match


def at(start_m, angle_deg=90, kind="crack", length_m=0.1):
    return Finding(
        kind=kind, status="review", start_m=start_m, end_m=start_m + length_m, angle_deg=angle_deg, span_deg=20
    )


def test_each_reference_is_taken_once_by_its_own_kind_first():
    assert match([at(5.0, kind="spalling"), at(5.1), at(5.15)], [at(5.0)], IN_PIPE) == {1: 0}


def test_angles_wrap_round_the_crown():
    assert match([at(5, 355), at(8, 180)], [at(5, 10), at(8, 10)], IN_PIPE) == {0: 0}


def test_slack_grows_with_distance_but_not_for_oversized_findings():
    findings = [at(1.4), at(100.4), at(50, length_m=3)]
    assert match(findings, [at(1), at(100), at(51)], IN_PIPE) == {1: 1}


def test_video_time_serves_only_where_there_is_no_distance():
    timed = [Finding(kind="crack", status="review", video_s=second) for second in (10, 11, 30)]
    assert match(timed[1:], timed[:1], IN_PIPE) == {0: 0}
    assert not match([at(1).model_copy(update={"video_s": 10})], [at(9).model_copy(update={"video_s": 10})], IN_PIPE)
