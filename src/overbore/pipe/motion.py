"""The first pass over a recording: how the crawler moved, and where its sensors sit."""

from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from overbore import progress
from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.findings import SENSORS
from overbore.pipe.bore import find_bore
from overbore.pipe.formats.bag import Message, OpenBag
from overbore.pipe.formats.clouds import read_cloud
from overbore.pipe.formats.distance_log import read_distance_log
from overbore.pipe.formats.topics import Clock, Frames, rig_mount, stamp_s
from overbore.pipe.pose import Bore, Mount, Track, follow, travelled
from overbore.pipe.rig import Rig

BORE_SWEEPS = 9
OPTICAL = Mount(rotation=np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]))  # z forward, x right, y down


@dataclass(frozen=True)
class Motion:
    """What is needed to pose any measurement."""

    track: Track
    bore: Bore
    mounts: dict[str, Mount]  # the probe's is absent if nothing gives it
    camera_info: Any | None
    odometry_lag_s: float
    distance_source: str


def read_motion(path: Path, bag: OpenBag, topics: dict[str, str], rig: Rig, notes: list[str]) -> Motion:
    """Read odometry, IMU and transforms whole, and a few sweeps to find the bore."""
    roles = {topic: role for role, topic in topics.items()}
    roles |= {topic.name: "tf" for topic in bag.topics if topic.name.endswith("tf_static")}
    counts = {roles[topic.name]: topic.messages for topic in bag.topics if topic.name in roles}
    rows = {"odometry": array("d"), "imu": array("d")}
    first: dict[str, Any] = {}
    frames, sweeps, sweep_count = Frames(), [], 0
    for message in progress.track(bag.messages(roles), "Following the crawler", sum(counts.values())):
        role = roles[message.topic]
        if role not in first:
            first[role] = message.decode()
        if role in rows:
            rows[role].extend(_row(role, message))
        elif role == "tf":
            frames.add(message.decode())
        elif role == "lidar" and (sweep_count := sweep_count + 1) % max(1, counts[role] // BORE_SWEEPS) == 0:
            sweeps.append(message)
    mounts = _mounts(path, first, frames, rig, notes)
    time_s, distance_m, lag_s, source = _distance(path, np.reshape(rows["odometry"], (-1, 10)), rig, bag, notes)
    imu = _imu(np.reshape(rows["imu"], (-1, 8)), mounts.get("imu", Mount()), lag_s)
    if imu is None:
        notes.append("There is no usable IMU, so clock positions assume that the crawler stayed level.")
    elif (up := np.median(imu[:, 4:], axis=0))[2] < np.hypot(up[0], up[1]):
        problem = "by its IMU the crawler lies on its side or its back, so every clock position would be wrong"
        remedy = 'Give the IMU\'s real mount as [mounts.imu] in rig.toml, or set imu = "none" under [topics].'
        raise InputError(path, problem, remedy)
    elif np.diff([time_s[0], *np.clip(imu[:, 0], time_s[0], time_s[-1]), time_s[-1]]).max() > 2:
        notes.append("The IMU was silent for part of the run, where clock positions are less sure.")
    track = follow(time_s, distance_m + rig.run.start_offset_m, imu, sparse=rig.run.distance_log is not None)
    if not track.located.all():
        notes.append("The odometry was silent for part of the run. What the sensors saw then could not be placed.")
    clouds = [_in_base(path, message, mounts["lidar"]) for message in sweeps]
    bore = find_bore(rig.pipe.diameter_mm, clouds, mounts, notes)
    return Motion(track, bore, mounts, first.get("camera_info"), lag_s, source)


def _row(role: str, message: Message) -> tuple[float, ...]:
    body = message.decode()
    if role == "imu":
        turn, force = body.angular_velocity, body.linear_acceleration
        return stamp_s(body), message.logged_s, turn.x, turn.y, turn.z, force.x, force.y, force.z
    at, facing, speed = body.pose.pose.position, body.pose.pose.orientation, body.twist.twist.linear.x
    return stamp_s(body), message.logged_s, at.x, at.y, at.z, facing.x, facing.y, facing.z, facing.w, speed


def _distance(
    path: Path, odometry: Floats, rig: Rig, bag: OpenBag, notes: list[str]
) -> tuple[Floats, Floats, float, str]:
    """Times, distances, the lag from stamp to log time, and where the distances come from."""
    if log := rig.run.distance_log:
        time_s, distance_m = read_distance_log(log)
        return time_s + (bag.span_s[0] if time_s[0] < 1e8 else 0), distance_m, 0.0, f"the log {log.name}"
    odometry = odometry[np.isfinite(odometry).all(axis=1)]
    if len(odometry) < 2:
        remedy = "Record nav_msgs/Odometry, or name a table of time and distance as run.distance_log in rig.toml."
        raise InputError(path, "it has no odometry, so nothing in it can be placed along the pipe", remedy)
    lags = (odometry[:, 1] - odometry[:, 0])[odometry[:, 0] > 0]
    lag_s = float(np.median(lags)) if len(lags) else 0.0
    time_s, order = np.unique(_times(odometry, lag_s), return_index=True)
    odometry = odometry[order]
    return time_s, travelled(time_s, odometry[:, 2:5], odometry[:, 5:9], odometry[:, 9], notes), lag_s, "odometry"


def _times(rows: Floats, lag_s: float) -> Floats:
    clock = Clock(lag_s)
    return np.array([clock.time_s(stamp, logged) for stamp, logged in rows[:, :2].tolist()])


def _imu(rows: Floats, mount: Mount, lag_s: float) -> Floats | None:
    rows = rows[np.isfinite(rows).all(axis=1) & rows[:, 5:].any(axis=1)]
    if len(rows) < 2:
        return None
    time_s, order = np.unique(_times(rows, lag_s), return_index=True)
    return np.column_stack([time_s, rows[order, 2:5] @ mount.rotation.T, rows[order, 5:] @ mount.rotation.T])


def _mounts(path: Path, first: dict[str, Any], frames: Frames, rig: Rig, notes: list[str]) -> dict[str, Mount]:
    odometry_base = first["odometry"].child_frame_id if "odometry" in first else ""
    named = {*frames.parents, *(parent for parent, _ in frames.parents.values())}
    base = "base_link" if "base_link" in named else odometry_base or "base_link"
    mounts: dict[str, Mount] = {str(name): rig_mount(section) for name, section in rig.mounts.items()}
    for role in (*SENSORS, "imu"):
        if role in first and role not in mounts and (mount := frames.mount(first[role].header.frame_id, base)):
            mounts[role] = mount
    if "lidar" in first and "lidar" not in mounts:
        problem = f"nothing says how the LiDAR (frame {first['lidar'].header.frame_id!r}) is mounted on {base}"
        raise InputError(path, problem, "Record /tf_static, or give [mounts.lidar] in rig.toml.")
    if "imu" in first and "imu" not in mounts:
        notes.append("Nothing says how the IMU is mounted: it is taken to face ahead, upright.")
    if "camera" in first and "camera" not in mounts:
        notes.append("Nothing says how the camera is mounted: it is taken to look ahead from base_link.")
    if "camera" in first and (camera := mounts.get("camera", Mount())).rotation[0, 0] > 0.7:
        mounts["camera"] = camera.then(OPTICAL)  # the frame is the body's, with x forward
    return mounts


def _in_base(path: Path, message: Message, mount: Mount) -> Floats:
    try:
        return mount.rotation @ read_cloud(message.decode()).xyz_m + mount.position_m[:, None]
    except ValueError as error:
        problem = f"the clouds on {message.topic} cannot be unpacked ({error})"
        raise InputError(path, problem, "Record them with x, y and z fields.") from error
