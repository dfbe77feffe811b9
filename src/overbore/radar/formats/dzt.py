"""GSSI lines: a DZT of one or more channels, its DZG log of GPS sentences, and the marks in its DZX."""

import datetime
import math
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from overbore.errors import InputError
from overbore.radar.formats import gps, records
from overbore.radar.formats.records import COPY_AGAIN, MAX_SIDECAR_BYTES, Folder, Format
from overbore.radar.profile import LIGHT_M_NS, LineFile, Profile

HEADER_BYTES = 1024
MAX_CHANNELS = 8
SAMPLE_TYPES = {8: ("u1", 128), 16: ("<u2", 32768), 32: ("<i4", 0)}  # with the value that means zero
MODELS_MHZ = {"3207": 100, "5106": 200, "50270": 270, "5103": 400, "50400": 400, "3101": 900}
MARK = 25600  # in a 16-bit scan's second sample


@dataclass(frozen=True)
class Header:
    """One channel's header."""

    offset_code: int
    samples: int
    bits: int
    scans_per_m: float
    position_ns: float
    range_ns: float
    created: int
    channels: int
    permittivity: float
    antenna: str

    @classmethod
    def unpack(cls, data: bytes, channel: int = 0) -> "Header":
        """The header of a channel, counted from 0."""
        *numbers, antenna = struct.unpack_from("<2x3H6xf4x2f2xI16xHf40x14s", data, HEADER_BYTES * channel)
        return cls(*numbers, antenna.partition(b"\0")[0].decode("latin-1"))  # type: ignore[call-arg]

    @property
    def data_start(self) -> int:
        """The offset of the first scan."""
        return HEADER_BYTES * (self.offset_code if self.offset_code < HEADER_BYTES else self.channels)

    @property
    def fault(self) -> str | None:
        """Why no radar can have written this header."""
        faults = {
            f"{self.bits} bits a sample": self.bits not in SAMPLE_TYPES,
            f"{self.samples} samples in a scan": self.samples not in records.SAMPLES,
            f"{self.channels} channels": not 1 <= self.channels <= MAX_CHANNELS,
            f"a range of {self.range_ns:g} ns": not 0.1 < self.range_ns < 1e6,
            "that the scans start inside the headers": self.data_start < HEADER_BYTES * self.channels,
        }
        return next((claim for claim, wrong in faults.items() if wrong), None)


def recognises(path: Path, head: bytes) -> bool:
    """The tag varies between instruments, so a DZT is known by a header that makes sense."""
    return len(head) >= HEADER_BYTES and not Header.unpack(head).fault


def lines(path: Path, folder: Folder) -> list[LineFile]:
    """One line for each channel."""
    with path.open("rb") as file:
        channels = len(_headers(path, file.read(HEADER_BYTES * MAX_CHANNELS)))
    log, notebook = folder.beside(path, ".dzg"), folder.beside(path, ".dzx")
    names = [f"{path.stem}-ch{channel + 1}" for channel in range(channels)] if channels > 1 else [path.stem]
    return [
        LineFile(name, records.present(path, log, notebook), partial(_read, path, name, channel, log, notebook))
        for channel, name in enumerate(names)
    ]


def _headers(path: Path, data: bytes) -> list[Header]:
    if len(data) >= HEADER_BYTES and (fault := Header.unpack(data).fault):
        raise InputError(path, f"the header claims {fault}", f"It is damaged, or no DZT. {COPY_AGAIN}")
    if len(data) < HEADER_BYTES or len(data) < HEADER_BYTES * (first := Header.unpack(data)).channels:
        raise InputError(path, "it is cut off within its header", COPY_AGAIN)
    return [Header.unpack(data, channel) for channel in range(first.channels)]


def _read(path: Path, name: str, channel: int, log: Path | None, notebook: Path | None) -> Profile:
    data = records.load(path)
    headers = _headers(path, data)
    first, own = headers[0], headers[channel]
    if len(data) < first.data_start:
        raise InputError(path, f"it ends before its scans begin at byte {first.data_start}", COPY_AGAIN)
    if not 0.1 < own.range_ns < 1e6:
        raise InputError(path, f"channel {channel + 1} claims a range of {own.range_ns:g} ns", COPY_AGAIN)
    sample_type, zero = SAMPLE_TYPES[first.bits]
    record = np.dtype((sample_type, (first.channels, first.samples)))
    scans = records.whole_records(data, record, first.data_start)[:, channel]
    traces = np.subtract(scans, zero, dtype=np.float32)
    traces[:, :2] = traces[:, 2:3]  # the first two samples count scans and hold marks
    spacing_m = 1 / first.scans_per_m if 0 < first.scans_per_m < math.inf else None  # the DZX's may be a default
    notes = records.loss_notes(path, len(scans), (len(data) - first.data_start) % record.itemsize, None, spacing_m)
    fixes = gps.from_nmea(records.load_log(log), r"\$GSSIS,(\d{1,9})", gps.within(len(scans), 0))
    if log and not fixes:
        notes.append(gps.unusable_note("DZG"))
    marks = set(np.flatnonzero(scans[:, 1] == MARK).tolist()) if first.bits == 16 else set()
    try:
        marks |= _noted_marks(notebook) if notebook else set()
    except (ElementTree.ParseError, ValueError, LookupError, InputError):
        notes.append("The DZX file is damaged, so its marks were not read.")
    return Profile(
        name,
        traces,
        own.range_ns / first.samples,
        spacing_m=spacing_m,
        frequency_mhz=_frequency_mhz(headers, channel),
        header_zero_ns=-own.position_ns if -own.range_ns < own.position_ns < 0 else None,
        header_velocity_m_ns=LIGHT_M_NS / math.sqrt(own.permittivity) if 1 < own.permittivity <= 88 else None,
        fixes=fixes,
        marks=tuple(sorted(mark for mark in marks if 0 <= mark < len(scans))),
        recorded=_date(first.created),
        notes=tuple(notes),
    )


def _noted_marks(notebook: Path) -> set[int]:
    """The scans that a DZX marks, as the instrument or RADAN wrote them."""
    root = ElementTree.fromstring(records.load(notebook, MAX_SIDECAR_BYTES))
    points = [point for point in root.iterfind(".//{*}WayPt") if point.find("{*}mark") is not None]
    scans = [point.findtext("{*}scan") for point in points]
    scans += [element.text for element in root.iterfind(".//{*}TargetGroup//{*}scanSampChanProp")]
    return {int(scan.split(",")[0]) for scan in scans if scan}


def _frequency_mhz(headers: list[Header], channel: int) -> float | None:
    antenna = headers[channel].antenna.strip().upper()
    if len(headers) == 2 and (dual := re.match(r"(\d{3})/(\d{3})", headers[0].antenna)):
        own_ns, other_ns = headers[channel].range_ns, headers[1 - channel].range_ns
        low, high = sorted(map(float, dual.groups()))
        return None if own_ns == other_ns else low if own_ns > other_ns else high  # the lower frequency looks deeper
    if stated := re.search(r"(\d+(?:\.\d+)?) ?([MG])HZ", antenna):
        return float(stated[1]) * (1000 if stated[2] == "G" else 1) or None
    if named := re.fullmatch(r"([1-9]\d\d)(?:D|HS)", antenna):
        return float(named[1])
    return next((float(mhz) for model, mhz in MODELS_MHZ.items() if antenna.startswith(model)), None)


def _date(packed: int) -> datetime.date | None:
    with suppress(ValueError):
        return datetime.date(1980 + (packed >> 25), packed >> 21 & 15, packed >> 16 & 31)
    return None


FORMAT = Format("GSSI DZT", (".dzt",), (".dzg", ".dzx"), recognises, lines)
