"""Radar lines exported as SEG-Y, in either byte order, with the sample interval in picoseconds.

The records are mapped here rather than by segyio, which refuses a file that is cut off.
"""

import struct
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.radar.formats import dt1, gps, records
from overbore.radar.formats.records import FOOT_M, Folder, Format, TextHeader
from overbore.radar.profile import LineFile, Profile

TEXT_BYTES, HEADER_BYTES, TRACE_HEADER_BYTES = 3200, 3600, 240
IBM_FLOAT = 1
SAMPLE_TYPES = {IBM_FLOAT: "u4", 2: "i4", 3: "i2", 5: "f4", 6: "f8", 8: "i1"}
ARC_SECONDS, DEGREES, PACKED_DMS = 2, 3, 4


def _byte_order(head: bytes) -> str | None:
    """The order in which the format code is one that SEG-Y defines."""
    codes = {order: struct.unpack_from(f"{order}H", head, 3224)[0] for order in "<>" if len(head) >= HEADER_BYTES}
    return next((order for order, code in codes.items() if code in SAMPLE_TYPES), None)


def recognises(path: Path, head: bytes) -> bool:
    """A text header that starts with C, in ASCII or EBCDIC, before a known format code."""
    return head[:1] in (b"C", b"\xc3") and head[80:81] == head[:1] and _byte_order(head) is not None


def lines(path: Path, folder: Folder) -> list[LineFile]:
    """The one line in a SEG-Y file."""
    return [LineFile(path.stem, (path,), partial(_read, path))]


def _read(path: Path) -> Profile:
    data = records.load(path)
    order = _byte_order(data)
    if not order:
        raise InputError(path, "its SEG-Y header is cut off or names no known sample format", "Export it again.")
    interval_ps, claimed, code, measure = struct.unpack_from(f"{order}H2xH2xH28xH", data, 3216)
    revision, extended = struct.unpack_from(f"{order}H2xh", data, 3500)
    start = HEADER_BYTES + TEXT_BYTES * (max(extended, 0) if revision else 0)
    if len(data) >= start + TRACE_HEADER_BYTES:  # some exports fill in only the traces' own headers
        own_samples, own_interval_ps = struct.unpack_from(f"{order}2H", data, start + 114)
        claimed, interval_ps = claimed or own_samples, interval_ps or own_interval_ps
    samples = records.sample_count(path, claimed)
    fields = {"scalar": ("i2", 70), "x": ("i4", 72), "y": ("i4", 76), "units": ("i2", 88), "count": ("u2", 114)}
    layout: Any = {name: (order + kind, offset) for name, (kind, offset) in fields.items()}
    record = np.dtype(layout | {"samples": (f"({samples},){order}{SAMPLE_TYPES[code]}", TRACE_HEADER_BYTES)})
    rows = records.whole_records(data, record, start)
    if not np.isin(rows["count"], (0, samples)).all():
        raise InputError(path, f"not all its traces have {samples} samples", "Export it with a fixed trace length.")
    traces = _from_ibm(rows["samples"]) if code == IBM_FLOAT else rows["samples"].astype(np.float32)
    text = data[:TEXT_BYTES].decode("latin-1")
    cards = [text[at + 4 : at + 80] for at in range(0, TEXT_BYTES, 80)]
    header = TextHeader(path, cards, "=")
    if header.positive("TOTAL TIME WINDOW"):
        profile = dt1.described(path.stem, traces, header, cards)
    elif interval_ps:
        profile = Profile(path.stem, traces, interval_ps / 1000)
    else:
        raise InputError(path, "it gives no sample interval", "Export it with the interval in picoseconds.")
    profile = _placed(profile, rows, FOOT_M if measure == 2 else 1.0) if len(rows) else profile
    stray_bytes = len(data) - start - rows.nbytes
    lost = records.loss_notes(path, len(rows), stray_bytes, header.number("NUMBER OF TRACES"), profile.spacing_m)
    return replace(profile, notes=(*lost, *profile.notes))


def _from_ibm(words: NDArray[Any]) -> Floats:
    """A sign, a power of 16 in excess of 64, and a 24-bit fraction."""
    size = np.ldexp((words & 0xFFFFFF).astype(np.float32), 4 * (words >> 24 & 127).astype(np.int32) - 280)
    return np.where(words >> 31, -size, size)


def _placed(profile: Profile, rows: NDArray[Any], unit_m: float) -> Profile:
    """Add fixes from geographic coordinates, or a spacing from those on a grid, whose projection is not recorded."""
    scalar = rows["scalar"].astype(float)
    scale = np.where(scalar < 0, 1 / np.maximum(-scalar, 1), np.maximum(scalar, 1))
    position = np.column_stack([rows["x"], rows["y"]]) * scale[:, None]
    if (units := int(rows["units"].max())) in (ARC_SECONDS, DEGREES, PACKED_DMS):
        degrees = _from_packed(position) if units == PACKED_DMS else position / (3600 if units == ARC_SECONDS else 1)
        longitude, latitude = degrees.T
        return replace(profile, fixes=gps.checked(np.arange(len(rows), dtype=float), latitude, longitude))
    steps_m = np.hypot(*np.diff(position, axis=0).T) * unit_m
    if profile.spacing_m or not steps_m.any():
        return profile
    spacing_m = gps.walked_m(position * unit_m, 1.0) / len(steps_m)
    astray_m = abs(steps_m.cumsum() / steps_m.sum() * len(steps_m) - np.arange(1, len(rows))).max() * spacing_m
    notes = (f"The traces are unevenly spaced, so distances may be off by {astray_m:.1f} m.",) if astray_m > 0.5 else ()
    return replace(profile, spacing_m=spacing_m, notes=notes)


def _from_packed(dddmmss: Floats) -> Floats:
    degrees, rest = np.divmod(abs(dddmmss), 10_000)
    minutes, seconds = np.divmod(rest, 100)
    return np.sign(dddmmss) * (degrees + minutes / 60 + seconds / 3600)


FORMAT = Format("SEG-Y", (".sgy", ".segy"), (), recognises, lines)
