"""A radar line as its file gives it, before any conditioning."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from overbore.arrays import Floats

LIGHT_M_NS = 0.299792458


@dataclass(frozen=True)
class Fixes:
    """Valid GPS fixes, in order of trace."""

    trace: Floats  # counted from 0
    latitude: Floats
    longitude: Floats
    error_m: float  # horizontal, as the kind of fix suggests


@dataclass(frozen=True)
class Profile:
    """One common-offset line. What the file does not say is None."""

    name: str
    traces: Floats  # float32 (traces, samples), in the file's units
    interval_ns: float | None  # None only for images
    spacing_m: float | None = None  # by wheel; None if the line was triggered by time
    frequency_mhz: float | None = None
    separation_m: float | None = None  # from transmitter to receiver
    header_zero_ns: float | None = None  # time zero after the first sample, as claimed: often wrong
    header_velocity_m_ns: float | None = None  # as the operator typed it
    fixes: Fixes | None = None
    marks: tuple[int, ...] = ()  # traces that were marked in the field, counted from 0
    recorded: datetime.date | None = None
    notes: tuple[str, ...] = ()  # what was lost or doubtful in reading, as sentences for the report


@dataclass(frozen=True)
class LineFile:
    """A line that has been found but not yet read, so that a survey need not fit in memory."""

    name: str
    files: tuple[Path, ...]  # the data file first, then its sidecars
    read: Callable[[], Profile]  # can be pickled; raises InputError or NothingRecorded
