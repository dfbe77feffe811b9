"""Drives a simulated crawler through a scene, and records it as a ROS bag."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from overbore.arrays import Floats
from overbore.findings import SENSORS
from overbore.pipe.formats.bag import ASCAN_DEFINITION, ASCAN_TYPE
from overbore.pipe.motion import OPTICAL
from overbore.pipe.pose import Mount, clock_angle_deg
from overbore.simulate.pipe_scene import ASCAN_RATE_HZ, PROBE_ANGLE_DEG, VELOCITY_M_S, PipeScene
from overbore.tables import write_table

EPOCH_S = 1_780_000_000
SPEED_M_S, AXIS_HEIGHT_M = 0.25, 0.2
WIDTH, HEIGHT, FOCAL = 640, 400, 400.0
POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("intensity", "<f4"), ("ring", "<u2"), ("time", "<f4")])
Container = Literal["mcap", "db3", "bag"]


@dataclass
class Logged:
    """A message as the recorder receives it."""

    topic: str
    time_s: float  # from the start of the run
    message: Any


class Crawler:
    """A rolling crawler that stops once and backs up a little, with a LiDAR that spins about the pipe's axis."""

    def __init__(self, scene: PipeScene, sensors: Collection[str] = SENSORS, container: Container = "mcap") -> None:
        self.scene, self.sensors, self.container = scene, sensors, container
        self.store = get_typestore(Stores.ROS1_NOETIC if container == "bag" else Stores.ROS2_HUMBLE)
        self.store.register(get_types_from_msg(ASCAN_DEFINITION, ASCAN_TYPE))
        if container == "bag":
            self.store.register(
                get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
            )
        self._types = {
            name.rpartition("/")[2]: kind for name, kind in self.store.types.items() if name != "std_msgs/msg/Time"
        }
        self._rng = np.random.default_rng(scene.seed)
        pause_m = 0.4 * scene.length_m
        self._knots_m = np.array([0, pause_m, pause_m, pause_m - 0.15, scene.length_m])
        self._knots_s = np.cumsum([0, pause_m / SPEED_M_S, 1, 1, (scene.length_m - pause_m + 0.15) / SPEED_M_S])
        touch = Rotation.from_euler("yx", [-90, PROBE_ANGLE_DEG], degrees=True).as_matrix()
        self._mounts = {
            "camera": Mount(np.array([0.25, 0, AXIS_HEIGHT_M]), OPTICAL.rotation),
            "lidar": Mount(np.array([0.1, 0, AXIS_HEIGHT_M]), Rotation.from_euler("y", 90, degrees=True).as_matrix()),
            "ultrasound": Mount(np.array([-0.2, 0, AXIS_HEIGHT_M]) + scene.radius_m * touch[:, 0], touch),
            "imu": Mount(),
        }

    def messages(self) -> list[Logged]:
        """The whole run, in the order in which it is logged."""
        streams = {"camera": self._camera, "lidar": self._lidar, "ultrasound": self._ultrasound}
        logged = [*self._motion(), *(message for sensor in self.sensors for message in streams[sensor]())]
        return sorted(logged, key=lambda each: each.time_s)

    def record(self, folder: Path, messages: Iterable[Logged] | None = None, name: str = "run") -> Path:
        """Write the recording, its `rig.toml` and `truth.csv` into a folder, and return the recording's path."""
        folder.mkdir(parents=True, exist_ok=True)
        ros1 = self.container == "bag"
        path = folder / (f"{name}.bag" if ros1 else name)
        plugin = rosbag2.StoragePlugin.MCAP if self.container == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer: Any = rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, storage_plugin=plugin)
        serialise = self.store.serialize_ros1 if ros1 else self.store.serialize_cdr
        connections = {}
        with writer:
            for each in self.messages() if messages is None else messages:
                kind = each.message.__msgtype__
                if each.topic not in connections:
                    connections[each.topic] = writer.add_connection(each.topic, kind, typestore=self.store)
                logged_ns = EPOCH_S * 10**9 + round(each.time_s * 1e9)
                writer.write(connections[each.topic], logged_ns, serialise(each.message, kind))
        (folder / "rig.toml").write_text(
            f'[pipe]\ndiameter_mm = {self.scene.radius_m * 2000:g}\nmaterial = "hdpe"\n'
            f'wall_mm = {self.scene.wall_mm:g}\nfrom_manhole = "MH1"\nto_manhole = "MH2"\n\n'
            f"[ultrasound]\nvelocity_m_s = {VELOCITY_M_S:g}\n"
        )
        columns = ("kind", "start_m", "end_m", "angle_deg", "span_deg", "size_mm")
        with (folder / "truth.csv").open("w", encoding="utf-8", newline="") as file:
            rows = ([found.firm, *(getattr(found, column) for column in columns)] for found in self.scene.objects)
            write_table(file, ("defect", *columns), rows)
        return path

    def _pose(self, time_s: Floats, sensor: str) -> tuple[Floats, Floats]:
        chainage_m = np.interp(time_s, self._knots_s, self._knots_m)
        body = Rotation.from_rotvec(np.outer(self._roll(time_s), [1, 0, 0])).as_matrix()
        axis = np.column_stack([chainage_m, self.scene.centre_m(chainage_m, easing_m=0.4)])
        mount = self._mounts[sensor]
        return axis + body @ (mount.position_m - [0, 0, AXIS_HEIGHT_M]), body @ mount.rotation

    @staticmethod
    def _roll(time_s: Floats) -> Floats:
        return np.radians(5) * np.sin(time_s / 3)

    def _ticks(self, rate_hz: float) -> Floats:
        return np.arange(0, self._knots_s[-1] - 0.1, 1 / rate_hz)

    def _make(self, kind: str, *fields: Any) -> Any:
        return self._types[kind](*fields)

    def _header(self, time_s: float, frame: str) -> Any:
        stamp = self._make("Time", *divmod(EPOCH_S * 10**9 + round(time_s * 1e9), 10**9))
        return self._make("Header", *[0] * (self.container == "bag"), stamp, frame)

    def _motion(self) -> Iterator[Logged]:
        make, nothing = self._make, np.zeros(36)
        level, still = make("Quaternion", 0, 0, 0, 1), make("Vector3", 0, 0, 0)
        transforms = []
        for frame, mount in self._mounts.items():
            turn = make("Quaternion", *Rotation.from_matrix(mount.rotation).as_quat())
            transform = make("Transform", make("Vector3", *mount.position_m), turn)
            transforms.append(make("TransformStamped", self._header(0, "base_link"), frame, transform))
        yield Logged("/tf_static", 0, make("TFMessage", transforms))
        times = np.arange(0, self._knots_s[-1] + 0.02, 0.02)
        roll, distance = self._roll(times), np.interp(times, self._knots_s, self._knots_m)
        for time_s, x, speed, angle, rate in zip(
            times, distance, np.gradient(distance, times), roll, np.gradient(roll, times), strict=True
        ):
            pose = make("PoseWithCovariance", make("Pose", make("Point", x, 0, 0), level), nothing)
            twist = make("TwistWithCovariance", make("Twist", make("Vector3", speed, 0, 0), still), nothing)
            yield Logged("/odom", time_s, make("Odometry", self._header(time_s, "odom"), "base_link", pose, twist))
            turning = make("Vector3", *(np.array([rate, 0, 0]) + self._rng.normal(0, 0.001, 3)))
            force = make(
                "Vector3", *(9.81 * np.array([0, np.sin(angle), np.cos(angle)]) + self._rng.normal(0, 0.03, 3))
            )
            imu = make("Imu", self._header(time_s, "imu"), level, nothing[:9], turning, nothing[:9], force, nothing[:9])
            yield Logged("/imu", time_s, imu)

    def _camera(self) -> Iterator[Logged]:
        matrix = np.array([[FOCAL, 0, WIDTH / 2], [0, FOCAL, HEIGHT / 2], [0, 0, 1]])
        whole = self._make("RegionOfInterest", 0, 0, 0, 0, False)
        lens = (
            "plumb_bob",
            np.zeros(5),
            matrix.ravel(),
            np.eye(3).ravel(),
            (matrix @ np.eye(3, 4)).ravel(),
            0,
            0,
            whole,
        )
        yield Logged(
            "/camera/camera_info", 0, self._make("CameraInfo", self._header(0, "camera"), HEIGHT, WIDTH, *lens)
        )
        rays = (
            np.dstack([*np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), np.ones((HEIGHT, WIDTH))])
            @ np.linalg.inv(matrix).T
        )
        rays = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
        times = self._ticks(1.5)
        for time_s, origin, rotation in zip(times, *self._pose(times, "camera"), strict=True):
            jpeg = cv2.imencode(".jpg", self.scene.photograph(origin, rays @ rotation.T, self._rng))[1].ravel()
            image = self._make("CompressedImage", self._header(time_s, "camera"), "jpeg", jpeg)
            yield Logged("/camera/image/compressed", time_s + 0.03, image)

    def _lidar(self) -> Iterator[Logged]:
        turn, beams = np.arange(900) / 900, np.arange(16)
        azimuth, elevation = np.meshgrid(2 * np.pi * turn, np.radians(2 * beams - 15), indexing="ij")
        rays = np.dstack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])
        codes = {"<f4": 7, "<u2": 4}
        fields = [
            self._make("PointField", name, at, codes[kind.str], 1)
            for name, (kind, at, *_) in (POINT.fields or {}).items()
        ]
        bias_m = self._rng.normal(0, 0.003, len(beams))
        for time_s in self._ticks(10):
            origin, rotation = self._pose(time_s + 0.1 * turn, "lidar")
            range_m, _, angle_deg, _ = self.scene.trace(origin[:, None], rays @ rotation.transpose(0, 2, 1))
            range_m = np.where(np.abs(angle_deg - 180) < 25, np.nan, range_m + bias_m)  # water returns nothing
            points = np.zeros(range_m.shape, POINT)
            points["x"], points["y"], points["z"] = np.moveaxis(rays, -1, 0) * self._rng.normal(range_m, 0.008)
            points["intensity"], points["ring"], points["time"] = 80, beams, 0.1 * turn[:, None]
            layout = (*points.shape, fields, False, POINT.itemsize, POINT.itemsize * len(beams))
            cloud = self._make(
                "PointCloud2", self._header(time_s, "lidar"), *layout, points.ravel().view(np.uint8), False
            )
            yield Logged("/lidar/points", time_s + 0.102, cloud)

    def _ultrasound(self) -> Iterator[Logged]:
        times = self._ticks(200)
        x, y, z = self._pose(times, "ultrasound")[0].T
        for time_s, samples in zip(times, self.scene.echoes(x, clock_angle_deg(y, z), self._rng), strict=True):
            scan = self._make("AScan", self._header(time_s, "ultrasound"), ASCAN_RATE_HZ, 10e-6, samples)
            yield Logged("/ultrasound/ascan", time_s + 0.005, scan)
