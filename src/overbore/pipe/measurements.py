"""Posed measurements, in the pipe frame of `pose`: what every method starts from."""

from collections.abc import Callable
from dataclasses import dataclass

from overbore.arrays import Floats, Image, Ints


@dataclass(frozen=True)
class Lens:
    """A camera's intrinsics, in OpenCV's terms, for images of this size."""

    width: int
    height: int
    matrix: Floats
    distortion: Floats
    fisheye: bool = False
    calibrated: bool = True  # False: only a guess at the field of view


@dataclass(frozen=True)
class Frame:
    """One camera image."""

    time_s: float  # from the start of the recording or video
    position_m: Floats  # (3,) of the lens; x is its chainage
    rotation: Floats  # (3, 3) from the optical frame (x right, y down, z forward) to the pipe frame
    lens: Lens
    image: Callable[[], Image]  # decodes it, at the lens's size


@dataclass(frozen=True)
class Sweep:
    """One turn of the LiDAR, with the crawler's motion taken out and missing returns left out."""

    time_s: float
    origin_m: Floats  # (3,) of the sensor at mid-sweep; x is its chainage
    rotation: Floats  # (3, 3) from the sensor's frame to the pipe frame, at mid-sweep
    points_m: Floats  # float32 (n, 3) in the pipe frame, but with x measured from `origin_m[0]`
    beam: Ints  # (n,) which laser
    intensity: Floats | None


@dataclass(frozen=True)
class AScans:
    """Consecutive ultrasonic echoes, each with the place where the probe touched the wall."""

    time_s: Floats
    chainage_m: Floats
    angle_deg: Floats | None  # None where nothing says how the probe is mounted
    samples: Ints | Floats  # (scans, samples), as recorded
    rate_hz: float
    delay_s: float  # from the transmit pulse to the first sample


@dataclass(frozen=True)
class Readings:
    """Thicknesses from a gauge's own table, in place of A-scans."""

    chainage_m: Floats
    angle_deg: Floats | None
    thickness_mm: Floats  # NaN where the gauge gave none


Measurement = Frame | Sweep | AScans | Readings
