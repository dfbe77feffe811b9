"""Recordings as drivers and power cuts leave them. The oracle is the simulated pipe: points must land on its wall."""

import copy
import shutil
from dataclasses import replace

import numpy as np
import pytest
import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from overbore.errors import InputError
from overbore.pipe.formats import unpacking
from overbore.pipe.formats.bag import describe, find_bags, open_bag
from overbore.pipe.formats.clouds import read_cloud
from overbore.pipe.pose import travelled
from overbore.pipe.recording import open_recording
from overbore.pipe.rig import Rig
from overbore.results.evidence import PipeRun, Source
from overbore.simulate.crawler import EPOCH_S, POINT, Crawler
from overbore.simulate.pipe_scene import PROBE_ANGLE_DEG, PipeScene

SCENE = PipeScene(length_m=1.0, objects=())
EVERYTHING = {"camera": 0, "lidar": 0, "ultrasound": 0}


@pytest.fixture(scope="module")
def crawler():
    return Crawler(SCENE)


@pytest.fixture(scope="module")
def messages(crawler):
    return crawler.messages()


def read(path, steps=EVERYTHING, **rig):
    (bag,) = find_bags(path)
    with open_recording(bag, Rig.model_validate(rig)) as recording:
        measured = {sensor: [] for sensor in recording.sensors}
        for sensor, measurement in recording.measurements({sensor: steps[sensor] for sensor in recording.sensors}):
            measured[sensor].append(measurement)
    return recording, measured


def notes(recording):
    return " ".join(recording.describe(Source(name="", method="", pipe=PipeRun())).notes)


def chainages(sweeps):
    return np.array([sweep.origin_m[0] for sweep in sweeps])


def edited(messages, topic, edit):
    messages = [copy.deepcopy(each) if each.topic == topic else each for each in messages]
    for each in messages:
        if each.topic == topic:
            edit(each.message)
    return messages


@pytest.mark.parametrize("container", ["mcap", "db3", "bag"])
def test_every_container_gives_measurements_on_the_wall(tmp_path, container):
    recording, measured = read(Crawler(SCENE, container=container).record(tmp_path / "管 ü"), run={"start_offset_m": 2})
    assert recording.driven_m == pytest.approx((2, 3), abs=0.01)
    assert recording.bore.radius_m == pytest.approx(0.3, abs=0.003)
    points = np.concatenate([sweep.points_m for sweep in measured["lidar"]])
    assert np.std(np.hypot(points[:, 1], points[:, 2])) < 0.009  # the sensor's own noise is 8.5 mm
    lowest = np.degrees(np.arctan2(np.abs(points[:, 1]), -points[:, 2])).min()
    assert lowest == pytest.approx(25, abs=1.5)  # the water stays level although the crawler rolls by 5 degrees
    echoes = measured["ultrasound"][0]
    np.testing.assert_allclose(echoes.angle_deg, PROBE_ANGLE_DEG + 5 * np.sin(echoes.time_s / 3), atol=0.7)
    assert echoes.chainage_m[0] == pytest.approx(1.8, abs=0.01)
    assert measured["camera"][0].image().shape == (400, 640, 3)
    assert not notes(recording)


def test_a_stop_gives_no_more_sweeps_than_travel_asks_for(tmp_path, crawler, messages):
    _, measured = read(crawler.record(tmp_path, messages), EVERYTHING | {"lidar": 0.1})
    assert np.abs(np.diff(chainages(measured["lidar"]))).min() > 0.08


@pytest.mark.parametrize("container", ["mcap", "bag"])
def test_a_power_cut_keeps_what_is_whole(tmp_path, container):
    path = Crawler(SCENE, ["lidar"], container).record(tmp_path)
    (file,) = find_bags(path)[0].files
    cut = file.read_bytes()[: file.stat().st_size * 6 // 10]
    file.write_bytes(cut)
    (path / "metadata.yaml" if path.is_dir() else tmp_path / "none").unlink(missing_ok=True)
    recording, measured = read(path)
    assert 28 <= len(measured["lidar"]) <= 39  # of 65
    assert "cut off" in notes(recording)
    assert file.read_bytes() == cut


def test_split_and_compressed_parts_are_one_recording_and_a_missing_one_is_named(tmp_path, crawler, messages):
    folder = tmp_path / "day"
    folder.mkdir()
    for number, part in enumerate(([m for m in messages if m.time_s < 3], [m for m in messages if m.time_s >= 3])):
        (file,) = crawler.record(tmp_path / str(number), part).glob("*.mcap")
        (folder / f"day_{number}.mcap.zstd").write_bytes(zstandard.compress(file.read_bytes()))
    names = "".join(f"\n  - day_{number}.mcap.zstd" for number in range(3))
    (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information:\n  relative_file_paths:{names}")
    recording, measured = read(folder)
    assert len(measured["lidar"]) == sum(each.topic == "/lidar/points" for each in messages)
    assert "day_2.mcap is missing" in notes(recording)


def test_an_archive_that_unpacks_without_end_is_refused(tmp_path):
    (tmp_path / "bomb.db3.zstd").write_bytes(zstandard.compress(bytes(50_000_000)))
    with pytest.raises(InputError, match="unpacks to more than"):
        describe(find_bags(tmp_path)[0])


@pytest.mark.parametrize("packing", ["BZ2", "LZ4", "ZSTD"])
def test_packed_chunks_are_read_unless_they_pass_the_limit(tmp_path, monkeypatch, packing):
    if packing == "ZSTD":
        writer = rosbag2.Writer(tmp_path / "run", version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
        writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    else:
        writer = rosbag1.Writer(tmp_path / "run.bag")
        writer.set_compression(writer.CompressionFormat[packing])
    with writer:
        topic = writer.add_connection("/a", "std_msgs/msg/String", typestore=get_typestore(Stores.LATEST))
        writer.write(topic, 1, bytes(100_000))
    with open_bag(find_bags(tmp_path)[0]) as bag:
        assert [message.raw for message in bag.messages(["/a"])] == [bytes(100_000)]
    monkeypatch.setattr(unpacking, "LARGEST", 50_000)
    with pytest.raises(InputError, match="unpacks to more than"), open_bag(find_bags(tmp_path)[0]) as bag:
        list(bag.messages(["/a"]))


def test_a_lidar_on_its_own_clock_and_zero_stamps_land_in_the_same_place(tmp_path, crawler, messages):
    def own_clock(cloud):
        cloud.header.stamp.sec -= EPOCH_S - 500

    shifted = edited(messages, "/lidar/points", own_clock)
    first = next(i for i, each in enumerate(shifted) if each.topic == "/odom")
    shifted[first] = copy.deepcopy(shifted[first])
    shifted[first].message.header.stamp.sec = 0
    recording, measured = read(crawler.record(tmp_path / "own", shifted))
    _, expected = read(crawler.record(tmp_path / "host", messages))
    np.testing.assert_allclose(chainages(measured["lidar"]), chainages(expected["lidar"]), atol=0.003)
    assert "clock of its own" in notes(recording)


def test_missing_imu_and_a_contradicted_diameter_are_said(tmp_path, crawler, messages):
    recording, _ = read(crawler.record(tmp_path, [m for m in messages if m.topic != "/imu"]), pipe={"diameter_mm": 400})
    assert "no usable IMU" in notes(recording)
    assert "400 mm, but the LiDAR measures 60" in notes(recording)


def test_without_odometry_a_log_is_asked_for_and_serves(tmp_path, crawler, messages):
    path = crawler.record(tmp_path, [each for each in messages if each.topic != "/odom"])
    with pytest.raises(InputError, match=r"no odometry.*distance_log"):
        read(path)
    (tmp_path / "log.csv").write_text("time_s,distance_m\n0,0\n1.6,0.4\n2.6,0.4\n3.6,0.25\n6.6,1\n")
    _, measured = read(path, run={"distance_log": tmp_path / "log.csv"})
    assert chainages(measured["lidar"])[[20, -1]] == pytest.approx([0.5, 1.06], abs=0.015)


def test_what_is_seen_while_the_odometry_is_silent_is_not_placed(tmp_path, crawler, messages):
    kept = [each for each in messages if each.topic != "/odom" or not 4 < each.time_s < 5.5]
    recording, measured = read(crawler.record(tmp_path, kept))
    assert not [sweep for sweep in measured["lidar"] if 4.1 < sweep.time_s < 5.4]
    assert "odometry was silent" in notes(recording)


def test_several_topics_of_one_type_are_listed_and_the_rig_chooses(tmp_path, crawler, messages):
    doubled = [replace(each, topic="/rear/points") for each in messages if each.topic == "/lidar/points"][:3]
    path = crawler.record(tmp_path, sorted(messages + doubled, key=lambda each: each.time_s))
    with pytest.raises(InputError, match="/lidar/points, /rear/points"):
        read(path)
    assert len(read(path, topics={"lidar": "rear/points"})[1]["lidar"]) == 3
    assert read(path, topics={"lidar": "none"})[0].sensors == ("camera", "ultrasound")


def test_the_rig_stands_in_for_tf_static(tmp_path, crawler, messages):
    path = crawler.record(tmp_path, [each for each in messages if each.topic != "/tf_static"])
    with pytest.raises(InputError, match=r"mounts\.lidar"):
        read(path)
    (tmp_path / "wall.csv").write_text("distance_m,thickness_mm\n0.8,24.5\n0.9,\n")
    mounts = {"lidar": {"xyz_m": [0.1, 0, 0.2], "rpy_deg": [0, 90, 0]}}
    probe = {"readings": tmp_path / "wall.csv", "probe_angle_deg": 90, "probe_offset_m": -0.2}
    recording, measured = read(path, mounts=mounts, ultrasound=probe)
    assert recording.bore.axis_m == pytest.approx([0, 0, 0.2], abs=0.005)
    (readings,) = measured["ultrasound"]
    assert readings.chainage_m == pytest.approx([0.6, 0.7], abs=0.01)
    assert readings.angle_deg == pytest.approx([95, 95], abs=1)


def test_a_bag_is_known_by_its_content(tmp_path):
    path = Crawler(SCENE, ["ultrasound"], "bag").record(tmp_path)
    shutil.move(path, tmp_path / "renamed.dat")
    assert [(bag.name, describe(bag)["format"]) for bag in find_bags(tmp_path)] == [("renamed", "ROS 1")]


@pytest.mark.parametrize("silence_s", [0.3, 5])
def test_odometry_that_restarts_after_a_silence_is_not_read_as_reversing(silence_s):
    time_s = np.concatenate([np.arange(50) / 10, 4.9 + silence_s + np.arange(50) / 10])
    position = np.outer(np.tile(np.arange(50) / 50, 2), [1, 0, 0])
    said = []
    distance_m = travelled(time_s, position, np.zeros((100, 4)), np.full(100, 0.2), said)
    np.testing.assert_allclose(distance_m, 0.2 * time_s, atol=1e-9)
    assert "restarted" in said[0]


def test_an_imu_that_hangs_upside_down_is_not_taken_as_upright(tmp_path, crawler, messages):
    def turn_over(imu):
        imu.header.frame_id = "unlisted"
        for vector in (imu.linear_acceleration, imu.angular_velocity):
            vector.y, vector.z = -vector.y, -vector.z

    path = crawler.record(tmp_path, edited(messages, "/imu", turn_over))
    with pytest.raises(InputError, match=r"mounts\.imu"):
        read(path)
    _, measured = read(path, mounts={"imu": {"rpy_deg": [180, 0, 0]}})
    assert measured["ultrasound"][0].angle_deg[0] == pytest.approx(PROBE_ANGLE_DEG, abs=1)


def test_odometry_counts_bends_in_full_and_ignores_a_reset():
    time_s = np.arange(101) / 10
    heading = time_s / 10 * np.pi / 2
    position = np.column_stack([np.sin(heading), 1 - np.cos(heading), 0 * heading]) * 4
    position[60:] -= position[60]
    facing = np.column_stack([0 * heading, 0 * heading, np.sin(heading / 2), np.cos(heading / 2)])
    assert travelled(time_s, position, facing, np.full(101, np.pi / 5), [])[-1] == pytest.approx(2 * np.pi, abs=0.01)


XYZ = [("x", "<f4", 0), ("y", "<f4", 4), ("z", "<f4", 8)]
DRIVERS = {  # further fields, point_step, and how a time after the stamp is written
    "robosense": ([("ring", "<u2", 16), ("timestamp", "<f8", 18)], 26, lambda s: EPOCH_S + s),
    "velodyne": ([("time", "<f4", 18), ("ring", "<u2", 16)], 22, lambda s: s),
    "ouster": ([("t", "<u4", 20), ("ring", "<u2", 26)], 48, lambda s: s * 1e9),
    "livox": ([("line", "<u1", 17), ("timestamp", "<f8", 18)], 26, lambda s: (EPOCH_S + s) * 1e9),
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_driver_s_layout_and_clock(messages, driver):
    extra, step, written = DRIVERS[driver]
    cloud = copy.deepcopy(next(each.message for each in messages if each.topic == "/lidar/points"))
    source = cloud.data.view(POINT)
    names, formats, offsets = zip(*extra, *XYZ, strict=True)
    points = np.zeros(len(source), {"names": names, "formats": formats, "offsets": offsets, "itemsize": step})
    after_s = source["time"].astype(float) - 0.1 * (driver == "velodyne")
    for name in names:
        points[name] = (
            source[name] if name in "xyz" else source["ring"] if name in ("ring", "line") else written(after_s)
        )
    codes = {"<u1": 2, "<u2": 4, "<u4": 6, "<f4": 7, "<f8": 8}
    cloud.fields = [type(cloud.fields[0])(n, at, codes[kind], 1) for n, kind, at in (*extra, *XYZ)]
    cloud.point_step, cloud.row_step, cloud.data = step, step * cloud.width, points.view(np.uint8)
    result, kept = read_cloud(cloud), np.isfinite(source["x"])
    np.testing.assert_array_equal(result.xyz_m[2], source["z"][kept])
    np.testing.assert_array_equal(result.beam, source["ring"][kept])
    np.testing.assert_allclose(result.after_stamp_s, after_s[kept], atol=1e-5)


def test_real_bags_are_described_or_refused_with_their_cause(shared):
    described = {}
    for bag in find_bags(shared / "data" / "bags"):
        try:
            described[bag.name] = sum(topic["messages"] for topic in describe(bag)["topics"])
        except InputError as error:
            described[bag.name] = error.problem
    assert "not ROS 2" in described.pop("not_ros")
    assert described == {
        "ros1_bz2": 8647, "ros1_camera": 16, "ros1_cloud_clocks_apart": 15, "ros1_odometry_imu": 16806,
        "ros2_db3_zstd": 6, "ros2_mcap": 15,
    }  # fmt: skip


def test_a_real_robosense_cloud(shared):
    raw = (shared / "data" / "bags" / "pointcloud2_step26.cdr").read_bytes()
    cloud = read_cloud(get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr(raw, "sensor_msgs/msg/PointCloud2"))
    assert np.isfinite(cloud.xyz_m).all()
    assert np.ptp(cloud.after_stamp_s) == pytest.approx(0.05, abs=0.001)  # it turns at 20 Hz
