"""Sensors & Software lines: a DT1 of traces, its HD header, and a GPS or GP2 log."""

import datetime
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from overbore.arrays import Bools, Floats, Ints
from overbore.errors import InputError, NothingRecorded
from overbore.radar.formats import gps, records
from overbore.radar.formats.records import COPY_AGAIN, FOOT_M, Folder, Format, TextHeader
from overbore.radar.profile import Fixes, LineFile, Profile

TRACE_HEADER_BYTES = 128
SAMPLE_TYPES = {2: "<i2", 4: "<f4"}
GPS_TRACE_PATTERNS = {".gp2": r'^"?(\d{1,9})"?[,;\t]', ".gps": r"Trace *# *(\d{1,9})"}
UNITS_M = {"m": 1.0, "meter": 1.0, "metre": 1.0, "cm": 0.01, "mm": 0.001, "ft": FOOT_M, "feet": FOOT_M, "foot": FOOT_M}
UNITS_M |= {"in": 0.0254, "inch": 0.0254, "inche": 0.0254}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def recognises(path: Path, head: bytes) -> bool:
    """A DT1 opens with a whole trace number, a count of samples and their width, all as floats."""
    if len(head) < TRACE_HEADER_BYTES:
        return False
    number, _, samples, _, _, width = struct.unpack_from("<6f", head)
    return number >= 1 and number.is_integer() and samples.is_integer() and 8 <= samples < 2**16 and width in (2, 4)


def lines(path: Path, folder: Folder) -> list[LineFile]:
    """The one line in a DT1."""
    header = folder.beside(path, ".hd")
    if not header:
        raise missing_header(path)
    logs = {suffix: log for suffix in GPS_TRACE_PATTERNS if (log := folder.beside(path, suffix))}
    return [LineFile(path.stem, (path, header, *logs.values()), partial(_read, path, header, logs))]


def missing_header(source: str | Path) -> InputError:
    """The error for a DT1 that came alone."""
    return InputError(source, "its HD header file is missing", "Put the HD of the same name beside it.")


def _read(path: Path, header: Path, logs: Mapping[str, Path]) -> Profile:
    texts = {suffix: records.load_log(log) for suffix, log in logs.items()}
    return parse(path, path.stem, records.load(path), records.load_text(header), texts)


def parse(source: str | Path, name: str, data: bytes, header_text: str, logs: Mapping[str, str]) -> Profile:
    """A line from the contents of its files. `logs` holds the text of each GPS sidecar by its suffix."""
    header_lines = [line for line in header_text.splitlines() if line]
    header = TextHeader(source, header_lines, "=")
    promised = header.number("NUMBER OF TRACES")
    if not promised and not data.strip(b"\0"):
        raise NothingRecorded(source, "the line has no traces", "It was started and never walked.")
    rows, stray_bytes = _rows(source, data, header)
    profile = described(name, rows["samples"].astype(np.float32), header, header_lines)
    profile.traces[~_sound(rows)] = np.nan  # vetting blanks these, and says so
    notes = records.loss_notes(source, len(rows), stray_bytes, promised, profile.spacing_m)
    station: Ints = np.arange(len(rows))
    if profile.spacing_m:
        station, spacing_m, doubts = _stations(rows["position"] * np.float64(unit_m(header)), profile.spacing_m)
        profile = replace(profile, traces=_spread(profile.traces, station), spacing_m=spacing_m)
        notes += doubts
    fixes, doubts = _fixes(rows, station, logs, header_text)
    return replace(profile, fixes=fixes, marks=tuple(station[rows["marked"] == 1].tolist()), notes=(*notes, *doubts))


def described(name: str, traces: Floats, header: TextHeader, header_lines: list[str]) -> Profile:
    """Traces with what an HD says of them. This vendor's SEG-Y carries the same lines."""
    if re.search("cmp|warr|transillum", mode := header.text("SURVEY MODE")):
        problem = f"it is a {mode.upper()} sounding, whose positions are antenna offsets, so it is no profile"
        raise InputError(header.source, problem, "Leave it out, and give the velocity it yields as --velocity.")
    interval_ns = header.required("TOTAL TIME WINDOW") / traces.shape[1]
    step = None if re.search("free|time", header.text("TRIGGER MODE")) else header.number("STEP SIZE USED")
    zero, separation = header.number("TIMEZERO AT POINT"), header.positive("ANTENNA SEPARATION")
    return Profile(
        name,
        traces,
        interval_ns,
        spacing_m=abs(step) * unit_m(header) if step else None,
        frequency_mhz=header.positive("NOMINAL FREQUENCY"),
        separation_m=separation * unit_m(header) if separation else None,
        header_zero_ns=None if zero is None else (zero - 1) * interval_ns,
        recorded=next(filter(None, map(_date, header_lines[:12])), None),
    )


def unit_m(header: TextHeader) -> float:
    """The metres in one of the header's POSITION UNITS."""
    unit = header.text("POSITION UNITS")
    if (metres := UNITS_M.get(unit.rstrip(".s"))) is None:
        problem = f"the header gives POSITION UNITS as {unit!r}, so distances cannot be known"
        raise InputError(header.source, problem, "Write `POSITION UNITS = m` or `= ft` in the HD.")
    return metres


def _date(line: str) -> datetime.date | None:
    parts = re.split("[-/]", line.strip().lower())
    if len(parts) == 3:
        year, month, day = parts if len(parts[0]) == 4 else (parts[2], *parts[:2])  # month first, when the year is last
        with suppress(ValueError, OverflowError):
            return datetime.date(int(year), MONTHS.index(month) + 1 if month in MONTHS else int(month), int(day))
    return None


def _rows(source: str | Path, data: bytes, header: TextHeader) -> tuple[NDArray[Any], int]:
    """The records up to the last sound one, and the bytes left over. Their own headers outrank the HD's DATA TYPE."""
    if len(data) < TRACE_HEADER_BYTES:
        raise InputError(source, "it is cut off before its first trace", COPY_AGAIN)
    _, _, claimed, _, _, width = struct.unpack_from("<6f", data)
    samples = records.sample_count(source, claimed)
    if width not in SAMPLE_TYPES:
        raise InputError(source, f"its first trace claims {width:g} bytes a sample, not 2 or 4", COPY_AGAIN)
    if (listed := header.number("NUMBER OF PTS/TRC")) not in (None, samples):
        problem = f"its traces have {samples} samples, but its HD says {listed:g}"
        raise InputError(source, problem, "Put the HD that belongs to this line beside it.")
    fields = {"number": ("<f4", 0), "position": ("<f4", 4), "count": ("<f4", 8), "width": ("<f4", 20)}
    fields |= {"longitude": ("<f8", 32), "latitude": ("<f8", 40), "marked": ("<f4", 96)}
    layout: Any = fields | {"samples": (f"({samples},){SAMPLE_TYPES[width]}", TRACE_HEADER_BYTES)}
    record = np.dtype(layout)
    rows = records.whole_records(data, record)
    if not len(rows):
        raise InputError(source, "it is cut off within its first trace", COPY_AGAIN)
    rows = rows[: np.flatnonzero(_sound(rows))[-1] + 1]
    rest = data[rows.nbytes :]
    if _sound(rows).mean() < 0.6 or (len(rest) >= record.itemsize and rest.strip(b"\0") and len(rows) < 2):
        raise InputError(source, f"its traces are not where {width:g}-byte samples would put them", COPY_AGAIN)
    padding = len(rest) == record.itemsize and not rest.strip(b"\0")  # instruments may end with one empty record
    return rows, 0 if padding else len(rest)


def _sound(rows: NDArray[Any]) -> Bools:
    """Records whose header is like the first one's."""
    return (rows["count"] == rows["count"][0]) & (rows["width"] == rows["width"][0])


def _stations(position_m: Floats, step_m: float) -> tuple[Ints, float, list[str]]:
    """Each trace's place on the line in steps, which skips where the wheel outran the radar, and the step."""
    even = np.arange(len(position_m))
    along_m = abs(position_m - position_m[0])
    steps_m = np.diff(along_m)
    if len(even) < 3 or not (np.isfinite(along_m).all() and (steps_m > 0).all()):
        return even, step_m, []
    notes = []
    if abs((usual_m := float(np.median(steps_m))) / step_m - 1) > 0.1:
        notes.append(f"The HD gives a step of {step_m:g} m but the traces are {usual_m:.4g} m apart, which was used.")
        step_m = usual_m
    skipped = np.maximum(np.round(steps_m / step_m) - 1, 0)
    if skipped.sum() > len(even):
        return even, step_m, [*notes, "The traces' positions leap about, so they were taken as evenly spaced."]
    if skipped.any():
        notes.append(f"The radar skipped {skipped.sum():.0f} traces, which are left blank.")
    elif abs(along_m[-1] - even[-1] * step_m) > step_m:
        step_m = float(along_m[-1] / even[-1])  # the HD rounds the step, which adds up over a long line
    return even + np.r_[0, skipped.cumsum()].astype(int), step_m, notes


def _spread(traces: Floats, station: Ints) -> Floats:
    if station[-1] < len(traces):
        return traces
    spread = np.zeros((station[-1] + 1, traces.shape[1]), np.float32)
    spread[station] = traces
    return spread


def _fixes(rows: NDArray[Any], station: Ints, logs: Mapping[str, str], header: str) -> tuple[Fixes | None, list[str]]:
    """Fixes from the first log that has any, or else those that were added to the traces."""
    numbers = rows["number"] if (np.diff(rows["number"]) > 0).all() else np.arange(1, len(rows) + 1)
    notes = []

    def trace_of(number: Floats) -> Floats:
        return np.interp(number, numbers, station, left=np.nan, right=np.nan)

    for suffix, text in logs.items():
        if fixes := gps.from_nmea(text, GPS_TRACE_PATTERNS[suffix], trace_of):
            if offset := re.search(r"^;Offset_m=([-\d., ]*[1-9][-\d., ]*)", text, re.MULTILINE):
                notes.append(f"Coordinates are those of the GPS antenna, set {offset[1]} m off the radar's centre.")
            return fixes, notes
        notes.append(gps.unusable_note(suffix[1:].upper()))
    if "latlong" not in header.lower():  # otherwise the same bytes may hold a local grid
        return None, notes
    return gps.checked(station.astype(float), rows["latitude"], rows["longitude"]), notes


FORMAT = Format("Sensors & Software DT1", (".dt1",), (".hd", *GPS_TRACE_PATTERNS), recognises, lines)
