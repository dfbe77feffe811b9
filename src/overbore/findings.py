"""One row for each real object: the record that both surveys end in."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["alarm", "confirmed", "review", "feature"]
Change = Literal["new", "grown", "unchanged"]
Sensor = Literal["camera", "lidar", "ultrasound"]

SENSORS: tuple[Sensor, ...] = ("camera", "lidar", "ultrasound")
PIPE_DEFECTS = (
    "crack", "spalling", "joint_offset", "deformation", "wall_thinning", "deposit", "obstacle", "intrusion",
)  # fmt: skip
FEATURES = ("joint", "lateral", "bend", "utility")
KINDS = ("void", *PIPE_DEFECTS, *FEATURES)

COLUMNS = (
    "id", "source", "kind", "status", "start_m", "end_m", "angle_deg", "span_deg", "depth_m", "size_mm",
    "confidence", "uncertainty", "conflict", "change", "latitude", "longitude", "video_s",
    "depth_min_m", "depth_max_m", "position_error_m", "structure", "note",
)  # fmt: skip


class Record(BaseModel):
    """A frozen record that is stored as JSON. What is unknown is None, never 0 or NaN."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Testimony(Record):
    """What one sensor said about one place, how far it was trusted, and why."""

    sensor: Sensor
    score: float | None  # the S of eq. 37: 0 looks sound, 1 looks defective; None if the sensor did not see the place
    reliability: float = 0.0  # the rho of eq. 37: the quality of the sensor's data there
    observability: float = 1.0  # how well this sensor can see a defect of this kind and size
    reason: str = ""


class Photo(Record):
    """A camera frame that shows a finding."""

    file: str  # inside the source's subfolder; the frame is stored whole, with nothing drawn on it
    box: tuple[float, float, float, float] | None = None  # x0, y0, x1, y1 as shares of the width and height


class Plot(Record):
    """A small curve that backs a finding: a cross-section, a profile or an A-scan."""

    title: str
    x_label: str
    y_label: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    reference_x: tuple[float, ...] = ()  # what sound pipe would give
    reference_y: tuple[float, ...] = ()
    section: bool = False  # points of a cross-section, on equal axes, rather than a curve


class Finding(Record):
    """Something in the ground or the wall. Axes and origins are in docs/conventions.md."""

    kind: str
    status: Status
    id: str = ""  # given when a result folder is opened, as are `source` and `structure`
    source: str = ""
    start_m: float | None = None
    end_m: float | None = None
    angle_deg: float | None = None  # for a joint offset, the direction in which the next pipe is displaced
    span_deg: float | None = None
    depth_m: float | None = None
    depth_min_m: float | None = None
    depth_max_m: float | None = None
    size_mm: float | None = None
    confidence: float | None = None
    uncertainty: float | None = None
    conflict: float | None = None
    change: Change | None = None
    latitude: float | None = None
    longitude: float | None = None
    position_error_m: float | None = None
    video_s: float | None = None
    structure: str | None = None  # the tunnel that this crossing belongs to
    note: str = ""
    measures: dict[str, float] = {}  # further figures, with the unit in the name: `joint_angle_deg`, `ovality_pct`
    previous_m: float | None = None  # where the same object's centre lay in the `--previous` survey
    testimony: tuple[Testimony, ...] = ()
    photo: Photo | None = None
    plots: tuple[Plot, ...] = ()

    @property
    def centre_m(self) -> float | None:
        """The middle of the extent along the line or pipe."""
        return None if self.start_m is None or self.end_m is None else (self.start_m + self.end_m) / 2

    @property
    def firm(self) -> bool:
        """Whether the finding passed the calibrated rule."""
        return self.status in ("alarm", "confirmed")
