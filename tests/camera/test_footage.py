"""`pipe inspect` on video alone."""

import numpy as np
import pytest
from camera.filming import BORE, CRACK, DRIVE_M, lettered, picture, write_video

import overbore
from overbore.errors import InputError
from overbore.matching import degrees_apart
from overbore.pipe.camera.footage import open_video
from overbore.pipe.rig import Rig

ROUTE_M = [*DRIVE_M[:16], *[DRIVE_M[16]] * 8, *DRIVE_M[16:], *DRIVE_M[::-3]]  # a stop, and the pull-back


def counted(chainage_m, text=None):
    return lettered(picture(chainage_m), f"{(10 + chainage_m) / 0.3048:.1f} ft" if text is None else text, (500, 30))


def inspected(video, out):
    result = overbore.pipe.inspect(video, out)
    assert not result.run.failed
    return result, result.sources[video.stem]


def test_a_crack_is_placed_ahead_of_a_counter_that_hides_and_lies(tmp_path):
    images = [counted(chainage_m) for chainage_m in ROUTE_M]
    images[8], images[28:34] = counted(ROUTE_M[8], "84.1 ft"), [counted(place_m, "") for place_m in ROUTE_M[28:34]]
    result, source = inspected(write_video(tmp_path / "a.mp4", images), tmp_path / "out")
    (crack,) = (finding for finding in result.findings if finding.kind == "crack")
    assert crack.status == "confirmed"
    assert crack.centre_m == pytest.approx(10 + CRACK.centre_m, abs=0.15)
    assert crack.angle_deg == pytest.approx(CRACK.angle_deg, abs=10)
    assert crack.size_mm is None  # no width without a diameter
    assert "counter (ft)" in source.pipe.distance_source
    assert any("diameter is not given" in note for note in source.notes)


def test_without_a_counter_nothing_carries_a_distance_and_darkness_is_not_inspected(tmp_path):
    images = [*map(picture, DRIVE_M[8:26]), *[picture(0.0) // 12] * 12]
    result, source = inspected(write_video(tmp_path / "a.avi", images), tmp_path / "out")
    (crack,) = (finding for finding in result.findings if finding.kind == "crack")
    assert 0 <= crack.video_s < 4.5
    assert {(each.start_m, each.end_m) for each in (*result.findings, *source.gaps, source.pipe)} == {(None, None)}
    assert np.isnan(result.evidence("a").read_scores().numbers("start_m")).all()
    (gap,) = source.gaps
    assert (gap.reason, gap.start_s, gap.end_s) == ("too dark", pytest.approx(4.5, abs=1), 7.5)


def test_a_black_video_is_no_clean_pipe(tmp_path):
    result, source = inspected(write_video(tmp_path / "a.mkv", [picture(0.0) * 0] * 8), tmp_path / "out")
    assert not result.findings
    assert source.pipe.coverage == {"camera": 0}
    assert [gap.reason for gap in source.gaps] == ["too dark"]


def test_a_log_gives_distance_and_each_place_is_shown_once(tmp_path):
    video, log = write_video(tmp_path / "a.mp4", list(map(picture, ROUTE_M))), tmp_path / "log.csv"
    log.write_text(
        "Time (s);Distance (m)\n" + "".join(f"{i / 4};{m}\n".replace(".", ",") for i, m in enumerate(ROUTE_M))
    )
    with open_video(video, Rig.model_validate({"run": {"distance_log": log, "start_offset_m": 1.5}})) as run:
        places_m = [frame.position_m[0] for _, frame in run.measurements({"camera": 0.199})]
        assert run.bore.radius_m == pytest.approx(BORE.radius_m, rel=0.2)
        assert not run.bore.known
    assert places_m == pytest.approx(1.5 + np.arange(10) * 0.2, abs=0.01)

    log.write_text("time_s,distance_m\n36000,0\n36010,2\n")
    with pytest.raises(InputError, match="none of its times"), open_video(video, Rig(run={"distance_log": log})):
        pass


def test_the_real_clip_lists_the_slit_in_its_crown_and_confirms_nothing(tmp_path, shared):
    result, _ = inspected(shared / "data/video/plastic_pipe.mp4", tmp_path)
    (slit,) = (finding for finding in result.findings if finding.kind == "crack")
    assert slit.video_s > 3
    assert degrees_apart(slit.angle_deg, 0) < 45
    assert {(finding.status, finding.start_m) for finding in result.findings} == {("review", None)}
