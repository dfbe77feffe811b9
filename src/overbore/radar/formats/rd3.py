"""MALA lines: bare traces in an RD3 or RD7, their RAD header, and a COR table of positions."""

import datetime
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from overbore.errors import InputError
from overbore.radar.formats import gps, records
from overbore.radar.formats.records import Folder, Format, TextHeader
from overbore.radar.profile import Fixes, LineFile, Profile

SAMPLE_TYPES = {".rd3": "<i2", ".rd7": "<i4"}
DEGREES = r"(\d{1,3}(?:[.,]\d+)?)"
COR_ROW = re.compile(rf"^ *(\d{{1,9}})\s+(\S+)\s+\S+\s+{DEGREES}\s+([NS])\s+{DEGREES}\s+([EW])", re.MULTILINE)


def recognises(path: Path, head: bytes) -> bool:
    """Bare samples have no signature, and only the suffix tells their width."""
    return path.suffix.lower() in SAMPLE_TYPES


def lines(path: Path, folder: Folder) -> list[LineFile]:
    """The one line in a pair of files, from its RD7 if that was saved too."""
    path = folder.beside(path, ".rd7") or path
    header, positions = folder.beside(path, ".rad"), folder.beside(path, ".cor")
    if not header:
        raise InputError(path, "its RAD header file is missing", "Put the RAD of the same name beside it.")
    if not positions and (channel := re.fullmatch(r"(.+)_A\d+", path.stem, re.IGNORECASE)):
        positions = folder.beside(path.with_stem(channel[1]), ".cor")  # channels may share one
    return [LineFile(path.stem, records.present(path, header, positions), partial(_read, path, header, positions))]


def _read(path: Path, header_file: Path, positions: Path | None) -> Profile:
    header = TextHeader(header_file, records.load_text(header_file).splitlines(), ":")
    samples = records.sample_count(header_file, header.required("SAMPLES"))
    interval_ns = 1000 / header.required("FREQUENCY")  # the sampling rate, not the antenna's
    record = np.dtype((SAMPLE_TYPES[path.suffix.lower()], (samples,)))
    data = records.load(path)
    traces = records.whole_records(data, record).astype(np.float32)
    promised, stray_bytes = header.number("LAST TRACE"), len(data) % record.itemsize
    if promised and len(data) % (promised * record.base.itemsize) == 0 and len(traces) > promised + 1:
        fitting = len(data) / promised / record.base.itemsize
        problem = f"its size fits {promised:g} traces of {fitting:g} samples, but its RAD says {samples} samples"
        raise InputError(path, problem, "Check that the RAD is this line's, and that a 32-bit file ends in .rd7.")
    timed = header.number("TIME FLAG") == 1 or header.number("DISTANCE FLAG") == 0
    spacing_m = None if timed else abs(header.number("DISTANCE INTERVAL") or 0) or None
    notes = records.loss_notes(path, len(traces), stray_bytes, promised, spacing_m)
    if (window_ns := header.positive("TIMEWINDOW")) and abs(window_ns / (samples * interval_ns) - 1) > 0.02:
        notes.append(
            f"The RAD gives a time window of {window_ns:.1f} ns, but its sampling rate gives "
            f"{samples * interval_ns:.1f} ns, which was used: check depths against a known target."
        )
    fixes, recorded = _positions(records.load_log(positions), len(traces))
    if positions and not fixes:
        notes.append(gps.unusable_note("COR"))
    return Profile(
        path.stem,
        traces,
        interval_ns,
        spacing_m=spacing_m,
        frequency_mhz=_frequency_mhz(header.text("ANTENNAS")),
        separation_m=header.positive("ANTENNA SEPARATION"),
        fixes=fixes,
        recorded=recorded,
        notes=tuple(notes),
    )


def _frequency_mhz(antenna: str) -> float | None:
    if giga := re.search(r"(\d(?:\.\d+)?) ?ghz", antenna):
        return 1000 * float(giga[1]) or None
    mega = re.search(r"([1-9]\d{1,3}) ?mhz", antenna) or re.match(r"(?:gx ?)?([1-9]\d{1,3})(?!\d)", antenna)
    return float(mega[1]) if mega else None


def _positions(text: str, count: int) -> tuple[Fixes | None, datetime.date | None]:
    rows = COR_ROW.findall(text.replace(";", "\t").replace('"', ""))
    if not rows:
        return None, None
    number, date, latitude, north, longitude, east = np.char.replace(np.array(rows), ",", ".").T
    fixes = gps.checked(
        gps.within(count, 1)(number.astype(float)),
        latitude.astype(float) * np.where(north == "N", 1, -1),
        longitude.astype(float) * np.where(east == "E", 1, -1),
    )
    with suppress(ValueError):
        return fixes, datetime.date.fromisoformat(date[0])
    return fixes, None


FORMAT = Format("MALA RD3 or RD7", tuple(SAMPLE_TYPES), (".rad", ".cor", ".mrk"), recognises, lines)
