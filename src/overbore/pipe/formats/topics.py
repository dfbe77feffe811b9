"""Which topic carries which sensor, where each sensor sits, and whose clock it keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from overbore.errors import InputError
from overbore.pipe.formats.bag import Topic
from overbore.pipe.pose import Mount
from overbore.pipe.rig import MountSection, Rig

ROLES = {  # message types, the preferred one first
    "camera": ("CompressedImage", "Image"),
    "camera_info": ("CameraInfo",),
    "lidar": ("PointCloud2",),
    "ultrasound": ("AScan",),
    "odometry": ("Odometry",),
    "imu": ("Imu",),
}
LATEST_S, EARLIEST_S = 2.0, -0.2  # a message logged later or earlier than this after its stamp keeps another clock


def choose_topics(path: Path, topics: Sequence[Topic], rig: Rig) -> dict[str, str]:
    """The topic for each role that the recording fills: the rig's choice, or the only one of its type."""
    chosen: dict[str, str] = {}
    used = [topic for topic in topics if topic.messages]
    for role, types in ROLES.items():
        asked = getattr(rig.topics, role)
        offers = [[topic.name for topic in used if topic.type.rpartition("/")[2] == kind] for kind in types]
        names = [name for offer in offers for name in offer]
        if role == "camera":  # image_transport publishes one camera both ways
            names = [name for name in names if f"{name}/compressed" not in names]
        if role == "camera_info":
            own = [name for name in names if chosen.get("camera", "").startswith(name.removesuffix("camera_info"))]
            names = (own or names) if "camera" in chosen else []
        if asked is None and len(names) > 1:
            problem = f"it has several {role} topics: {', '.join(names)}"
            raise InputError(path, problem, f"Choose one in rig.toml, as `{role} = ...` under [topics].")
        if asked is None and names:
            chosen[role] = names[0]
        elif asked is not None and asked.lower() != "none":
            match = [topic.name for topic in used if topic.name.lstrip("/") == asked.lstrip("/")]
            if not match:
                choices = ", ".join(topic.name for topic in used)
                raise InputError(path, f"it has no messages on {asked}", f"Set topics.{role} to one of: {choices}.")
            chosen[role] = match[0]
    return chosen


@dataclass
class Frames:
    """The fixed transforms of `/tf_static`."""

    parents: dict[str, tuple[str, Mount]] = field(default_factory=dict)

    def add(self, message: Any) -> None:
        """Take the transforms of one message."""
        for stamped in message.transforms:
            move, turn = stamped.transform.translation, stamped.transform.rotation
            rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
            mount = Mount(np.array([move.x, move.y, move.z]), rotation)
            self.parents[stamped.child_frame_id.lstrip("/")] = (stamped.header.frame_id.lstrip("/"), mount)

    def mount(self, frame: str, base: str) -> Mount | None:
        """One frame in another, or None if nothing joins them."""
        (root, inner), (base_root, outer) = self._from_root(frame), self._from_root(base)
        return outer.inverse().then(inner) if root == base_root else None

    def _from_root(self, frame: str) -> tuple[str, Mount]:
        frame, mount = frame.lstrip("/"), Mount()
        for _ in self.parents:  # bounded, in case the tree has a loop
            if frame in self.parents:
                frame, parent = self.parents[frame]
                mount = parent.then(mount)
        return frame, mount


def rig_mount(section: MountSection) -> Mount:
    """A mount as the rig file gives it."""
    return Mount(np.array(section.xyz_m), Rotation.from_euler("xyz", section.rpy_deg, degrees=True).as_matrix())


def stamp_s(message: Any) -> float:
    """A message's header time."""
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


@dataclass
class Clock:
    """Turns one sensor's stamps into the odometry's time."""

    odometry_lag_s: float  # from stamp to log time, which is large when a bag was replayed and recorded again
    offset_s: float | None = None  # None for as long as the sensor keeps the host's clock
    _judged: bool = False

    def time_s(self, stamp: float, logged_s: float, takes_s: float = 0.0) -> float:
        """The time of a stamp, for a message that cannot be sent until `takes_s` after it."""
        arrival_s = logged_s - self.odometry_lag_s
        if stamp == 0:
            return arrival_s - takes_s
        lag_s = arrival_s - stamp
        if self.offset_s is None and (lag_s < EARLIEST_S or lag_s > (60 if self._judged else LATEST_S)):
            self.offset_s = lag_s - takes_s
        self._judged = True
        if self.offset_s is None:
            return stamp
        # The quickest arrival says most about the offset; a much later one means that the clock was set.
        late_s = lag_s - takes_s - self.offset_s
        self.offset_s += late_s if late_s < 0 or late_s > LATEST_S else late_s * 0.01
        return stamp + self.offset_s
