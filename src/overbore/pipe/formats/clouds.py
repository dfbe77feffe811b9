"""PointCloud2 as each LiDAR driver lays it out and times it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from overbore.arrays import Floats, Ints

FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
TIME_FIELDS = ("timestamp", "time", "t", "offset_time")
BEAM_FIELDS = ("ring", "line", "channel")
LONGEST_SWEEP_S = 1.0


@dataclass(frozen=True)
class Cloud:
    """The returns of one sweep, in the sensor's frame."""

    xyz_m: Floats  # float32 (3, n)
    after_stamp_s: Floats | None  # may be negative; None if the driver gives no times
    beam: Ints
    intensity: Floats | None


def read_cloud(message: Any) -> Cloud:
    """Unpack a PointCloud2, leaving out points that are NaN or at the origin. Raises ValueError on a bad layout."""
    order = ">" if message.is_bigendian else "<"
    fields = [field for field in message.fields if field.datatype in FIELD_TYPES and field.name not in ("", "_")]
    layout = np.dtype(
        {
            "names": [field.name for field in fields],
            "formats": [order + FIELD_TYPES[field.datatype] for field in fields],
            "offsets": [field.offset for field in fields],
            "itemsize": message.point_step,
        }
    )
    data, row_bytes = message.data, message.width * message.point_step
    if message.row_step > row_bytes and len(data) == message.height * message.row_step:
        data = np.ascontiguousarray(data.reshape(message.height, -1)[:, :row_bytes])
    points = np.frombuffer(data, layout, message.width * message.height)
    xyz = np.stack([points[axis] for axis in "xyz"]).astype(np.float32, copy=False)
    kept = np.flatnonzero(np.einsum("ij,ij->j", xyz, xyz) > 1e-6)
    xyz = xyz.take(kept, axis=1)

    def column(names: tuple[str, ...]) -> Any:
        return next((points[name][kept] for name in names if name in (layout.names or ())), None)

    times, beam, intensity = column(TIME_FIELDS), column(BEAM_FIELDS), column(("intensity", "reflectivity"))
    stamp_s = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
    return Cloud(
        xyz,
        None if times is None or not len(times) else _after_stamp(times.astype(float), stamp_s),
        _beams_by_elevation(xyz) if beam is None else beam.astype(np.int32),
        None if intensity is None else intensity.astype(np.float32),
    )


def _after_stamp(times: Floats, stamp_s: float) -> Floats | None:
    """Drivers give seconds or nanoseconds, from the stamp or from 1970: only one reading falls within a sweep."""
    for unit_s, origin_s in ((1, 0), (1, stamp_s), (1e-9, stamp_s), (1e-9, 0)):
        first, last = times.min() * unit_s - origin_s, times.max() * unit_s - origin_s
        if -LONGEST_SWEEP_S < first < last < LONGEST_SWEEP_S:
            return times * unit_s - origin_s
    return None


def _beams_by_elevation(xyz: Floats) -> Ints:
    """Each laser keeps its elevation, so half-degree bins stand in for its number."""
    return np.rint(np.degrees(np.arctan2(xyz[2], np.hypot(xyz[0], xyz[1]))) * 2 + 180).astype(np.int32)
