"""`pipe inspect` from files to result folder, on a short simulated pipe with a pit, a thin patch and a step."""

import shutil
from dataclasses import replace

import PIL.Image
import pytest

import overbore
from overbore.pipe.feeding import feed
from overbore.results.files import sha256
from overbore.simulate.crawler import Crawler
from overbore.simulate.pipe_scene import PROBE_ANGLE_DEG, PipeScene, planted

SPALL = planted("spalling", 1.0, 0.25, 300, 40, 14)
THIN = planted("wall_thinning", 1.6, 0.3, PROBE_ANGLE_DEG, 40, 8)
STEP = planted("joint_offset", 2.3, 0.02, 180, 360, 22)
SCENE = PipeScene(length_m=3.2, objects=(SPALL, THIN, STEP))


@pytest.fixture(scope="module")
def messages():
    return Crawler(SCENE).messages()


@pytest.fixture(scope="module")
def recording(tmp_path_factory, messages):
    return Crawler(SCENE).record(tmp_path_factory.mktemp("day") / "Straße 下水 1", messages)


@pytest.fixture(scope="module")
def result(tmp_path_factory, recording):
    return overbore.pipe.inspect(recording, tmp_path_factory.mktemp("out"))


def confirmed(result):
    assert not result.run.failed
    return {finding.kind: finding for finding in result.findings if finding.status == "confirmed"}


def test_each_defect_is_one_row_in_its_place_and_of_its_size(result):
    assert [f.kind for f in result.findings if f.firm] == [thing.kind for thing in SCENE.objects]
    for thing, within_mm in ((SPALL, 3), (THIN, 2), (STEP, 3)):
        found = confirmed(result)[thing.kind]
        assert found.centre_m == pytest.approx(thing.centre_m, abs=0.05)
        assert found.angle_deg == pytest.approx(thing.angle_deg, abs=10)
        assert found.size_mm == pytest.approx(thing.size_mm, abs=within_mm)
        assert {testimony.sensor for testimony in found.testimony} == {"camera", "lidar", "ultrasound"}


def test_coverage_leaves_out_the_water_and_most_of_the_ring_for_the_probe(result):
    coverage = result.sources["run"].pipe.coverage
    assert 0.6 < coverage["lidar"] < 1 - 40 / 360  # the scene is wet over 50 degrees
    assert 0 < coverage["ultrasound"] < 0.03


@pytest.mark.parametrize(
    ("missing", "kinds"),
    [
        ("camera", {"spalling", "wall_thinning", "joint_offset"}),
        ("lidar", {"wall_thinning"}),
        ("ultrasound", {"spalling", "joint_offset"}),
    ],
)
def test_the_other_sensors_still_find_what_they_can_see(tmp_path, recording, missing, kinds):
    (tmp_path / "rig.toml").write_text(f'[topics]\n{missing} = "none"\n')
    result = overbore.pipe.inspect(recording, tmp_path / "out", rig=tmp_path / "rig.toml")
    assert kinds <= set(confirmed(result)) <= {thing.kind for thing in SCENE.objects}
    assert missing not in result.sources["run"].pipe.coverage


def test_wall_that_a_sensor_missed_by_dropping_out_is_not_inspected(tmp_path, messages):
    kept = [each for each in messages if each.time_s < 3 or each.topic in ("/odom", "/imu", "/tf_static")]
    result = overbore.pipe.inspect(Crawler(SCENE).record(tmp_path, kept), tmp_path / "out")
    unseen = {gap.sensor for gap in result.sources["run"].gaps if gap.start_m <= 2.9 <= gap.end_m}
    assert unseen == {"camera", "lidar", "ultrasound"}


def test_a_repeat_run_from_another_zero_marks_what_is_new_and_what_has_grown(tmp_path, result):
    worse = (SPALL.model_copy(update={"size_mm": 25}), THIN, STEP, planted("spalling", 2.8, 0.2, 40, 40, 15))
    recording = Crawler(replace(SCENE, objects=worse, seed=1), ("lidar", "ultrasound")).record(tmp_path)
    (tmp_path / "zero.toml").write_text("[run]\nstart_offset_m = 0.5\n")
    later = overbore.pipe.inspect(recording, tmp_path / "out", rig=tmp_path / "zero.toml", previous=result.path)
    assert [f.change for f in later.findings if f.firm] == ["grown", "unchanged", "unchanged", "new"]


def test_twenty_inputs_one_corrupt(tmp_path, cli):
    crawler = Crawler(PipeScene(length_m=0.5, objects=()), ["ultrasound"], "bag")
    day = tmp_path / "day"
    first = crawler.record(day, name="run00")
    for number in range(1, 20):
        shutil.copy(first, day / f"run{number:02d}.bag")
    (day / "run07.bag").write_bytes(bytes(5000))
    before = {file: sha256(file) for file in day.iterdir()}
    done = cli("pipe", "inspect", day, "--out", tmp_path / "out", status=1)
    (error,) = (line for line in done.stderr.splitlines() if line.startswith("error:"))
    assert "run07.bag" in error
    assert len(overbore.open_result(tmp_path / "out").sources) == 19
    assert {file: sha256(file) for file in day.iterdir()} == before


def test_wrong_usage_exits_with_2_and_writes_nothing(tmp_path, cli, recording):
    done = cli("pipe", "inspect", recording, "--out", tmp_path / "out", "--method", "best", status=2)
    assert "vision-only" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_branch_s_failure_on_the_last_measurement_is_not_lost():
    class Run:
        def measurements(self, steps_m):
            return (("lidar", number) for number in range(29, -1, -1))

    class Branch:
        step_m = 0

        def add(self, number):
            return 1 / number

    with pytest.raises(ZeroDivisionError):
        feed(Run(), {"lidar": Branch()})


def test_a_still_keeps_its_photo_s_name_when_others_join_it(tmp_path):
    names = []
    for shade, name in ((90, "b.png"), (120, "a.png")):
        PIL.Image.new("RGB", (320, 240), (shade,) * 3).save(tmp_path / name)
        result = overbore.pipe.detect(tmp_path, tmp_path / "out")
        assert not result.run.failed
        (source,) = result.sources.values()
        names.append({still.image: still.photo for still in source.stills})
    assert names[0]["b.png"] == names[1]["b.png"] != names[1]["a.png"]
