"""Where the crawler was at each moment, from its odometer and IMU.

The pipe frame has x along the pipe (chainage), y to the left and z up, about the pipe's axis. Time serves only to look
up a pose: sensors are matched by their place on the wall, since they see one place seconds apart.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from overbore.arrays import Bools, Floats

RATE_HZ = 100.0
LOOKUP_LIMIT_S = 0.05  # the limit of eq. 2a, on how far outside the odometry a pose may be asked for
LONGEST_BRIDGE_S = 1.0  # odometry that is silent for longer no longer locates what the sensors see
FASTEST_M_S = 5.0  # a faster step is a counter being reset


@dataclass(frozen=True)
class Mount:
    """A sensor's frame in base_link."""

    position_m: Floats = field(default_factory=lambda: np.zeros(3))
    rotation: Floats = field(default_factory=lambda: np.eye(3))

    def then(self, child: "Mount") -> "Mount":
        """The frame that `child` gives relative to this one."""
        return Mount(self.position_m + self.rotation @ child.position_m, self.rotation @ child.rotation)

    def inverse(self) -> "Mount":
        """The parent's frame in this one."""
        return Mount(-self.rotation.T @ self.position_m, self.rotation.T)


@dataclass(frozen=True)
class Bore:
    """The nominal pipe around the crawler."""

    radius_m: float
    axis_m: Floats  # (0, y, z): the axis in base_link
    known: bool = True  # False: the radius is a placeholder, and no size may be derived from it
    measured_radius_m: float | None = None  # by the LiDAR


@dataclass(frozen=True)
class Track:
    """The crawler's chainage and attitude at even steps of time."""

    time_s: Floats
    chainage_m: Floats
    attitude_rad: Floats  # (n, 3): roll from gravity; pitch and yaw from the pipe's axis
    located: Bools  # False while the odometry was silent

    def chainage(self, time_s: Floats | float) -> Floats:
        """Chainage of base_link."""
        return self._at(time_s, self.chainage_m)

    def covers(self, time_s: Floats | float) -> Bools:
        """Whether a measurement taken then can be placed."""
        inside = (time_s >= self.time_s[0] - LOOKUP_LIMIT_S) & (time_s <= self.time_s[-1] + LOOKUP_LIMIT_S)
        return inside & self.located[self._index(time_s)[0]]

    def place(self, time_s: Floats, mount: Mount, bore: Bore) -> tuple[Floats, Floats]:
        """A sensor's positions (n, 3) in the pipe frame, and the rotations (n, 3, 3) from its frame to that one."""
        body = Rotation.from_euler("xyz", self._at(time_s, self.attitude_rad.T).T).as_matrix()
        position = body @ (mount.position_m - bore.axis_m)
        position[:, 0] += self.chainage(time_s)
        return position, body @ mount.rotation

    def _index(self, time_s: Floats | float) -> tuple[np.ndarray, Floats]:
        step = np.clip((np.asarray(time_s) - self.time_s[0]) * RATE_HZ, 0, len(self.time_s) - 1.001)
        return step.astype(int), step % 1

    def _at(self, time_s: Floats | float, values: Floats) -> Floats:
        before, share = self._index(time_s)
        return values[..., before] * (1 - share) + values[..., before + 1] * share


def travelled(time_s: Floats, position_m: Floats, quaternion: Floats, speed_m_s: Floats, notes: list[str]) -> Floats:
    """Signed distance from the first odometry sample: reversing counts back, and bends count in full."""
    elapsed = np.diff(time_s)
    by_speed = speed_m_s[1:] * elapsed
    if not np.ptp(position_m, axis=0).any():
        return np.concatenate([[0], np.cumsum(by_speed)])
    unset = np.linalg.norm(quaternion, axis=1, keepdims=True) < 0.5
    forward = Rotation.from_quat(np.where(unset, [0, 0, 0, 1], quaternion)).apply([1, 0, 0])
    steps = np.sum(np.diff(position_m, axis=0) * forward[:-1], axis=1)
    reset = np.abs(steps) > 0.05 + FASTEST_M_S * elapsed
    # A driver that restarts is silent for a while, and comes back near its origin whatever the wheels did.
    from_origin_m = np.linalg.norm(position_m, axis=1)
    reset |= (from_origin_m[1:] < from_origin_m[:-1] / 2) & (np.abs(steps - by_speed) > 0.15 + np.abs(by_speed) / 2)
    if reset.any():
        notes.append("The odometry jumped or restarted. Its speed bridged that, so later distances are less sure.")
    return np.concatenate([[0], np.cumsum(np.where(reset, by_speed, steps))])


def follow(time_s: Floats, chainage_m: Floats, imu: Floats | None, *, sparse: bool = False) -> Track:
    """Resample odometry and the IMU's rows (time, angular velocity, specific force, in base_link) into a track.

    `sparse` says that the distances come from a log, whose rows may be far apart.
    """
    even = time_s[0] + np.arange(max(2, int((time_s[-1] - time_s[0]) * RATE_HZ) + 2)) / RATE_HZ
    chainage = gaussian_filter1d(np.interp(even, time_s, chainage_m), 0.02 * RATE_HZ, mode="nearest")  # encoder steps
    following = np.clip(np.searchsorted(time_s, even), 1, len(time_s) - 1)
    located = sparse | (np.diff(time_s)[following - 1] <= LONGEST_BRIDGE_S)
    attitude = np.zeros((len(even), 3)) if imu is None else _attitude(even, imu)
    return Track(even, chainage, attitude, located)


def _attitude(time_s: Floats, imu: Floats) -> Floats:
    """The gyroscope gives quick changes and gravity slow ones; the whole run is at hand, so nothing lags."""
    rate = np.stack([np.interp(time_s, imu[:, 0], column, left=0, right=0) for column in imu.T[1:4]], axis=1)
    ahead, left, up = (np.interp(time_s, imu[:, 0], column) for column in imu.T[4:7])
    turned = np.cumsum(rate, axis=0) / RATE_HZ
    roll = turned[:, 0] + _slow(np.unwrap(np.arctan2(left, up)) - turned[:, 0], 2.0)
    pitch_rate = rate[:, 1] * np.cos(roll) - rate[:, 2] * np.sin(roll)
    yaw_rate = rate[:, 1] * np.sin(roll) + rate[:, 2] * np.cos(roll)
    pitch, yaw = np.cumsum(pitch_rate) / RATE_HZ, np.cumsum(yaw_rate) / RATE_HZ
    pitch += _slow(np.arctan2(-ahead, np.hypot(left, up)) - pitch, 4.0)
    # On average a crawler points along its pipe, so what is slow in pitch and yaw is gradient, bends and drift.
    return np.stack([roll, pitch - _slow(pitch, 12.0), yaw - _slow(yaw, 8.0)], axis=1)


def _slow(values: Floats, sigma_s: float) -> Floats:
    """A Gaussian mean that follows a steady drift right to the ends."""
    steps = np.arange(len(values))
    drift = np.polyval(np.polyfit(steps, values, 1), steps)
    coarse = gaussian_filter1d(values - drift, 0.1 * RATE_HZ, mode="reflect")[::10]
    return drift + np.interp(steps, steps[::10], gaussian_filter1d(coarse, sigma_s * RATE_HZ / 10, mode="reflect"))


def clock_angle_deg(y: Floats, z: Floats) -> Floats:
    """Degrees clockwise from the crown, looking in the direction of travel."""
    return np.degrees(np.arctan2(-y, z)) % 360
