"""What a source's subfolder holds: `source.json`, and arrays that let a person check it without the raw files."""

import datetime
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from overbore.arrays import Bools, Floats, Image
from overbore.findings import Finding, Record, Sensor


class Gap(Record):
    """A stretch that could not be seen, and is therefore not known to be sound."""

    reason: str
    start_m: float | None = None
    end_m: float | None = None
    start_s: float | None = None  # in the video
    end_s: float | None = None
    sensor: Sensor | None = None


class RadarLine(Record):
    """How a line was scanned. For images that carry no scale, the figures in metres are None."""

    length_m: float | None
    frequency_mhz: float | None = None
    velocity_m_ns: float | None = None
    velocity_range_m_ns: tuple[float, float] | None = None
    velocity_source: str = ""
    band_m: tuple[float, float] | None = None  # the depths that were searched
    threshold: float | None = None  # on `LineTrack.score`
    threshold_source: str = ""
    seen_depth_m: float | None = None  # the median of `LineTrack.seen_depth_m`
    seen_share: float | None = None  # of the line that was seen to the bottom of the band; None if not measured


class PipeRun(Record):
    """Which pipe was inspected, and how much of it."""

    pipe_id: str | None = None
    from_manhole: str | None = None
    to_manhole: str | None = None
    reversed: bool = False  # driven from `to_manhole`
    material: str | None = None
    diameter_mm: float | None = None  # nominal where given, otherwise measured
    measured_diameter_mm: float | None = None
    wall_mm: float | None = None
    length_m: float | None = None  # from manhole to manhole, where given
    street: str | None = None
    operator: str | None = None
    location: Literal["central", "trunk_road", "other_road", "other"] | None = None  # K of CJJ 181
    soil_factor: Literal[0, 6, 8, 10] | None = None  # T of CJJ 181
    start_m: float | None = None  # the stretch that was driven; None for video without distance
    end_m: float | None = None
    duration_s: float | None = None
    distance_source: str = ""
    coverage: dict[Sensor, float] = {}  # for each fitted sensor, the share of that stretch's wall that it inspected

    @property
    def manhole_keys(self) -> tuple[str, ...]:
        """Where the run began and was bound, empty if not given. Two crews may type one as `MH 12` and `mh12`."""
        keys = tuple("".join((name or "").casefold().split()) for name in (self.from_manhole, self.to_manhole))
        return keys[::-1] if self.reversed else keys


class Still(Record):
    """One image given to `pipe detect`. Its findings name `photo` as theirs."""

    image: str
    photo: str | None = None
    counter_m: float | None = None
    reliability: float


class Source(Record):
    """All that was found in one line, recording or set of stills. One of `radar`, `pipe` and `stills` is set."""

    name: str
    method: str
    recorded: datetime.date | None = None
    findings: tuple[Finding, ...] = ()
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()  # sentences that the reader of the report must see
    radar: RadarLine | None = None
    pipe: PipeRun | None = None
    stills: tuple[Still, ...] | None = None
    # Filled in by the batch:
    inputs: dict[str, str] = {}  # file name to SHA-256
    settings: dict[str, JsonValue] = {}
    origin: str = ""  # a hash of where the first input lay, which tells a changed file from another of its name
    fingerprint: str = ""


class Structure(Record):
    """One tunnel, mapped from its crossings on neighbouring lines."""

    id: str
    crossings: tuple[tuple[str, float], ...]  # source and centre in metres of each of its findings
    path: tuple[tuple[float, float], ...]  # latitude and longitude
    heading_deg: float  # east of north, 0 to 180
    depth_m: float | None = None


@dataclass(frozen=True)
class Radargram:
    """`radargram.npz`: two pictures (samples, traces) of one line, on the same axes, scaled to -127..127."""

    raw: NDArray[np.int8]
    processed: NDArray[np.int8]
    spacing_m: float | None  # between columns; the first is at 0
    interval_ns: float | None  # between rows; the first is at time zero
    row_depth_m: Floats | None = None  # of each row


@dataclass(frozen=True)
class LineTrack:
    """`track.npz`: figures along a line, NaN where unknown."""

    position_m: Floats
    score: Floats
    seen_depth_m: Floats | None = None
    latitude: Floats | None = None
    longitude: Floats | None = None


@dataclass(frozen=True)
class WallTile:
    """`wall/N.npz`: a stretch of the unrolled wall.

    Each layer has a resolution of its own, and spans `start_m` to `end_m` in its columns and 0 to 360 degrees,
    clockwise from the crown, in its rows. A layer is None when its sensor gave nothing here.
    """

    start_m: float
    end_m: float
    picture: Image | None = None  # black where unseen
    residual_mm: Floats | None = None  # outward from the fitted pipe, NaN where unseen
    seen_camera: Bools | None = None
    seen_lidar: Bools | None = None
    seen_ultrasound: Bools | None = None


@dataclass(frozen=True)
class PipeTrack:
    """`track.npz`: figures along a pipe at even steps, NaN where unknown."""

    position_m: Floats
    diameter_mm: Floats | None = None
    ovality_pct: Floats | None = None
    water_pct: Floats | None = None  # water or sediment, as a share of the diameter
    thickness_mm: Floats | None = None
    probe_angle_deg: Floats | None = None
