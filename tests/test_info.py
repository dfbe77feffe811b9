import json
import subprocess
import sys

import av
import numpy as np
import pytest
from radar.formats import instruments

import overbore
from overbore.errors import InputError
from overbore.simulate.crawler import Crawler
from overbore.simulate.pipe_scene import PipeScene


def test_json_for_a_radar_line(cli, tmp_path):
    (line,) = json.loads(cli("info", instruments.located(tmp_path / "測線 1", "dt1"), "--json").stdout)["lines"]
    expected = {
        "name": "測線 1",
        "traces": 40,
        "samples": 64,
        "interval_ns": 0.5,
        "length_m": 9.75,
        "frequency_mhz": 250,
    }
    assert line | expected == line
    assert (line["gps_fixes"], line["gps_length_m"], line["date"]) == (8, 8.75, "2017-04-10")


def test_what_a_file_does_not_say_is_unknown(tmp_path):
    (line,) = overbore.info(instruments.dzt(tmp_path / "timed", antennas=["?"], fields={14: ("f", 0)}))["lines"]
    assert line["length_m"] is None and line["frequency_mhz"] is None


def test_a_folder_of_everything_is_described_past_its_bad_files(cli, tmp_path):
    instruments.rd3(tmp_path / "walked")
    instruments.dt1(tmp_path / "false start", instruments.ground(0))
    (tmp_path / "broken.dzt").write_bytes(b"oops")
    Crawler(PipeScene(length_m=0.5, objects=()), sensors=()).record(tmp_path / "sewer")
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=48)
        frame = av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8), format="rgb24")
        container.mux([*stream.encode(frame), *stream.encode()])
    done = cli("info", tmp_path, status=1)
    assert [row for row in done.stdout.splitlines() if not row.startswith(" ")] == ["walked", "run", "clip"]
    assert "/odom, nav_msgs/msg/Odometry" in done.stdout
    skipped, error = done.stderr.splitlines()
    assert skipped.startswith("skipped:") and "false start" in skipped
    assert error.startswith("error:") and "broken.dzt" in error


@pytest.mark.parametrize(("name", "cause"), [("notes.txt", "no radar line, ROS"), ("typo.dzt", "cannot be read")])
def test_anything_else_is_refused(tmp_path, name, cause):
    (tmp_path / "notes.txt").write_text("rain")
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        overbore.info(tmp_path / name)


def test_a_radar_file_needs_no_slow_import(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "overbore", "info", instruments.located(tmp_path / "a", "dt1")]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in log.splitlines()}
    assert "numpy" in imported and not imported & {"scipy", "cv2", "av", "rosbags", "numba", "rich"}


def test_every_real_bag_is_described_or_refused_with_its_cause(shared):
    found = overbore.info(shared / "data/bags")
    bags = {bag["name"]: bag for bag in json.loads(json.dumps(found))["recordings"]}
    assert len(bags) == 6 and all(bag["topics"] for bag in bags.values())
    assert {"name": "/imu/data", "type": "sensor_msgs/msg/Imu", "messages": 11865} in bags["ros1_odometry_imu"][
        "topics"
    ]
    (refusal,) = found["failed"]
    assert "not_ros.mcap" in refusal and "not ROS 2" in refusal
