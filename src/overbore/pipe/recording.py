"""A ROS recording as a run: its measurements picked by distance travelled, and posed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from overbore import progress
from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.findings import SENSORS, Sensor
from overbore.pipe.formats.bag import Bag, OpenBag, open_bag
from overbore.pipe.formats.clouds import Cloud, read_cloud
from overbore.pipe.formats.distance_log import METRES_PER_UNIT, TIME_COLUMNS, metres, seconds
from overbore.pipe.formats.images import image_size, read_image, working_lens
from overbore.pipe.formats.topics import Clock, choose_topics, stamp_s
from overbore.pipe.measurements import AScans, Frame, Lens, Measurement, Readings, Sweep
from overbore.pipe.motion import read_motion
from overbore.pipe.pose import Mount, clock_angle_deg
from overbore.pipe.rig import Rig
from overbore.results.evidence import Source
from overbore.tables import read_table

ASCANS_AT_ONCE = 1024
POSES_PER_SWEEP = 24  # at walking pace the crawler moves about a millimetre between two


@contextmanager
def open_recording(bag: Bag, rig: Rig) -> Iterator["Recording"]:
    """Open a recording and follow the crawler through it."""
    with open_bag(bag) as opened:
        yield Recording(bag, opened, rig)


class Recording:
    """The `Run` of a ROS recording."""

    def __init__(self, bag: Bag, opened: OpenBag, rig: Rig) -> None:
        self._path, self._bag, self._rig, self._notes = bag.path, opened, rig, list(opened.notes)
        self._topics = choose_topics(bag.path, opened.topics, rig)
        fitted = {*self._topics, *(["ultrasound"] if rig.ultrasound.readings else [])}
        self.sensors: tuple[Sensor, ...] = tuple(sensor for sensor in SENSORS if sensor in fitted)
        if not self.sensors:
            remedy = "Give a crawler's recording; `overbore info` lists a recording's topics."
            raise InputError(bag.path, "it has no camera images, point clouds or A-scans", remedy)
        self._motion = read_motion(bag.path, opened, self._topics, rig, self._notes)
        self._track, self.bore = self._motion.track, self._motion.bore
        self._clocks = {sensor: Clock(self._motion.odometry_lag_s) for sensor in self.sensors}
        self._lens: Lens | None = None
        self._sweep_takes_s = 0.1

    @property
    def driven_m(self) -> tuple[float, float]:
        """The least and greatest chainage of base_link."""
        return float(self._track.chainage_m.min()), float(self._track.chainage_m.max())

    def measurements(self, steps_m: Mapping[Sensor, float]) -> Iterator[tuple[Sensor, Measurement]]:
        """Posed measurements in order of time. Those that come too soon after the last are never decoded."""
        sensors = {self._topics[sensor]: sensor for sensor in steps_m if sensor in self._topics}
        if "ultrasound" in steps_m and self._rig.ultrasound.readings:
            sensors.pop(self._topics.get("ultrasound", ""), None)
            yield "ultrasound", self._readings()
        total = sum(topic.messages for topic in self._bag.topics if topic.name in sensors)
        last_m = dict.fromkeys(steps_m, np.inf)
        echoes: list[tuple[float, Any]] = []
        for message in progress.track(self._bag.messages(sensors), "Inspecting", total):
            sensor, body = sensors[message.topic], message.decode()
            takes_s = self._sweep_takes_s if sensor == "lidar" else 0.0
            time_s = self._clocks[sensor].time_s(stamp_s(body), message.logged_s, takes_s)
            if sensor == "ultrasound":
                echoes.append((time_s, body))
                if len(echoes) == ASCANS_AT_ONCE:
                    yield from self._ascans(echoes)
            elif self._track.covers(time_s):
                chainage_m = float(self._track.chainage(time_s))
                if abs(chainage_m - last_m[sensor]) >= steps_m[sensor]:
                    last_m[sensor] = chainage_m
                    yield sensor, self._frame(time_s, body) if sensor == "camera" else self._sweep(time_s, body)
        yield from self._ascans(echoes)

    def describe(self, source: Source) -> Source:
        """Add the date, duration, source of distance and notes."""
        assert source.pipe
        foreign = [
            f"The {sensor} keeps a clock of its own, so it was timed by when its messages arrived."
            for sensor, clock in self._clocks.items()
            if clock.offset_s is not None
        ]
        start_s, end_s = self._bag.span_s
        pipe = source.pipe.model_copy(
            update={"duration_s": end_s - start_s, "distance_source": self._motion.distance_source}
        )
        notes = (*self._notes, *foreign, *source.notes)
        return source.model_copy(update={"pipe": pipe, "notes": notes, "recorded": source.recorded or self._bag.date})

    def _frame(self, time_s: float, body: Any) -> Frame:
        if self._lens is None:
            try:
                size = image_size(body)
            except ValueError as error:
                problem = f"the images on {self._topics['camera']} cannot be read: {error}"
                raise InputError(self._path, problem, "Record JPEG, PNG or 8-bit raw images.") from error
            self._lens = working_lens(size, self._motion.camera_info, self._rig.camera.field_of_view_deg)
            if not self._lens.calibrated:
                self._notes.append("The camera is not calibrated, so what it saw is placed less surely.")
        position, rotation = self._track.place(np.array([time_s]), self._motion.mounts["camera"], self.bore)
        since_start_s = time_s - self._track.time_s[0]
        return Frame(since_start_s, position[0], rotation[0], self._lens, partial(read_image, body, self._lens))

    def _sweep(self, time_s: float, body: Any) -> Sweep:
        cloud = read_cloud(body)
        after_s = _point_times(cloud)
        first_s, last_s = (float(after_s.min()), float(after_s.max())) if len(after_s) else (0.0, 0.0)
        self._sweep_takes_s = last_s
        moments_s = time_s + np.linspace(first_s, last_s, 2 * POSES_PER_SWEEP + 1)[1::2]
        positions, rotations = self._track.place(moments_s, self._motion.mounts["lidar"], self.bore)
        origin, rotation = positions[POSES_PER_SWEEP // 2].copy(), rotations[POSES_PER_SWEEP // 2]
        positions[:, 0] -= origin[0]
        moment = ((after_s - first_s) * (POSES_PER_SWEEP / (last_s - first_s + 1e-6))).astype(np.intp)
        poses = np.concatenate([rotations, positions[:, :, None]], axis=2).astype(np.float32)
        pose = np.ascontiguousarray(poses.transpose(1, 2, 0)).take(moment, axis=2)
        x, y, z = cloud.xyz_m
        points = pose[:, 0] * x + pose[:, 1] * y + pose[:, 2] * z + pose[:, 3]
        return Sweep(time_s - self._track.time_s[0], origin, rotation, points.T, cloud.beam, cloud.intensity)

    def _ascans(self, echoes: list[tuple[float, Any]]) -> Iterator[tuple[Sensor, AScans]]:
        """Empty `echoes` into batches that share their sampling."""
        names = self._rig.ultrasound
        fields = attrgetter(names.samples_field, names.rate_field, names.delay_field)
        batches: dict[tuple[int, float, float], list[tuple[float, Any]]] = {}
        for time_s, body in echoes:
            try:
                samples, rate_hz, delay_s = fields(body)
            except AttributeError as error:
                remedy = "Name its fields as samples_field, rate_field and delay_field under [ultrasound] in rig.toml."
                raise InputError(self._path, f"the A-scan message has no field {error.name}", remedy) from error
            batches.setdefault((len(samples), rate_hz, delay_s), []).append((time_s, samples))
        echoes.clear()
        for (length, rate_hz, delay_s), batch in batches.items():
            times = np.array([time_s for time_s, _ in batch])
            if length and (kept := self._track.covers(times)).any():
                scans = np.stack([samples for _, samples in batch])[kept]
                chainage_m, angle_deg = self._probe(times[kept])
                yield (
                    "ultrasound",
                    AScans(times[kept] - self._track.time_s[0], chainage_m, angle_deg, scans, rate_hz, delay_s),
                )

    def _probe(self, time_s: Floats) -> tuple[Floats, Floats | None]:
        """Where the probe touched the wall."""
        given = self._rig.ultrasound
        mount = self._motion.mounts.get("ultrasound")
        if given.probe_angle_deg is not None or mount is None:
            angle = np.radians(given.probe_angle_deg or 0)
            outward = self.bore.radius_m * np.array([0, -np.sin(angle), np.cos(angle)])
            ahead_m = given.probe_offset_m or (mount.position_m[0] if mount else 0)
            mount = Mount(self.bore.axis_m + outward + [ahead_m, 0, 0]) if given.probe_angle_deg is not None else None
        if mount is None:
            return self._track.chainage(time_s) + (given.probe_offset_m or 0), None
        x, y, z = self._track.place(time_s, mount, self.bore)[0].T
        return x, clock_angle_deg(y, z)

    def _readings(self) -> Readings:
        """A gauge's table. Its times count from the start of the recording, and its distances are the odometer's."""
        assert self._rig.ultrasound.readings
        table = read_table(self._rig.ultrasound.readings, "thickness_mm", (*TIME_COLUMNS, *METRES_PER_UNIT))
        time_s, track = seconds(table), self._track
        if np.isnan(time_s).all():
            furthest_m = np.maximum.accumulate(track.chainage_m)
            time_s = np.interp(metres(table) + self._rig.run.start_offset_m, furthest_m, track.time_s, np.nan, np.nan)
        else:
            time_s = np.where(time_s < 1e8, time_s + track.time_s[0], time_s)
        kept = np.isfinite(time_s) & track.covers(np.nan_to_num(time_s))
        if not kept.any():
            problem = "none of its readings falls within the recording"
            raise InputError(table.path, problem, "Count time and distance from the start of the recording.")
        return Readings(*self._probe(time_s[kept]), table.numbers("thickness_mm")[kept])


def _point_times(cloud: Cloud) -> Floats:
    """Without times from the driver, the whole sweep is put at the middle of a usual turn."""
    return np.full(len(cloud.beam), 0.05) if cloud.after_stamp_s is None else cloud.after_stamp_s
