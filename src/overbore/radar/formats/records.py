"""What all radar formats share: limits of size, fixed-length trace records, text headers and sidecar files."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from overbore.errors import InputError
from overbore.radar.profile import LineFile

MAX_FILE_BYTES = 2**30  # 20 km of 512 16-bit samples every 2 cm
MAX_SIDECAR_BYTES = 2**26
SAMPLES = range(8, 2**16)
FOOT_M = 0.3048
COPY_AGAIN = "Copy it from the instrument again."


class Folder:
    """A folder's files, looked up whatever their case."""

    def __init__(self, path: Path) -> None:
        self.files = sorted(file for file in path.iterdir() if not file.is_dir())
        self._by_name: dict[str, list[Path]] = {}
        for file in self.files:
            self._by_name.setdefault(file.name.casefold(), []).append(file)

    def beside(self, path: Path, suffix: str) -> Path | None:
        """The file with `path`'s stem and this suffix, for choice with the stem in the same case."""
        matches = self._by_name.get((path.stem + suffix).casefold(), [])
        return min(matches, key=lambda file: file.stem != path.stem, default=None)


@dataclass(frozen=True)
class Format:
    """One row of the table of formats."""

    name: str
    suffixes: tuple[str, ...]  # of the data file, in lower case
    sidecars: tuple[str, ...]
    recognises: Callable[[Path, bytes], bool]  # given a file and its first bytes
    lines: Callable[[Path, Folder], list[LineFile]]


def check_size(source: str | Path, size: int, limit: int) -> None:
    """Refuse a file that is larger than any survey's."""
    if size > limit:
        problem = f"it holds {size / 2**20:,.0f} MiB, and the limit is {limit // 2**20:,} MiB"
        raise InputError(source, problem, "If it is sound, split the line in the instrument's software.")


def load(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A whole file."""
    try:
        check_size(path, path.stat().st_size, limit)
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: OSError) -> InputError:
    """The error for a file that the system will not open."""
    return InputError(path, f"it cannot be read ({error.strerror})", "Check the path and its permissions.")


def decoded(data: bytes) -> str:
    """A sidecar's text. All that is read from it is ASCII; an editor may have added a byte-order mark."""
    return data.decode("utf-8-sig", "replace").replace("\r", "\n")


def load_text(path: Path) -> str:
    """A header file's text."""
    return decoded(load(path, MAX_SIDECAR_BYTES))


def load_log(path: Path | None) -> str:
    """A GPS log's text. One that cannot be read is as one with no fix, which is noted and does not lose the line."""
    try:
        return load_text(path) if path else ""
    except InputError:
        return ""


def present(*files: Path | None) -> tuple[Path, ...]:
    """Those of a line's files that exist."""
    return tuple(file for file in files if file)


def whole_records(data: bytes, record: np.dtype[Any], offset: int = 0) -> NDArray[Any]:
    """The complete records after `offset`, without a copy."""
    body = memoryview(data)[offset:]
    return np.frombuffer(body, record, len(body) // record.itemsize)


def loss_notes(
    source: str | Path, whole: int, stray_bytes: int, promised: float | None, spacing_m: float | None
) -> list[str]:
    """How much of a line is missing from a file that was cut off. One with nothing left is not taken for empty."""
    if (whole == 0 and stray_bytes) or whole < 2 <= (promised or 0):
        raise InputError(source, "it is cut off before the end of its second trace", COPY_AGAIN)
    if promised and promised > whole:
        lost = math.ceil(promised - whole)
        length = f" ({lost * spacing_m:.1f} m)" if spacing_m else ""
        return [f"The file is cut off: the last {lost} of its {promised:.0f} traces{length} are lost and not seen."]
    if stray_bytes:
        return [f"The file is cut off after {whole} whole traces: {stray_bytes} bytes, and all after them, are lost."]
    return []


class TextHeader:
    """The `KEY = value` lines of a header, in any order, case and spacing."""

    def __init__(self, source: str | Path, lines: Sequence[str], separator: str) -> None:
        self.source = source
        pairs = (line.partition(separator) for line in reversed(lines))  # a later history line does not override
        self._values = {" ".join(key.upper().split()): value.strip() for key, found, value in pairs if found}

    def text(self, key: str) -> str:
        """A value in lower case; empty if it is absent."""
        return self._values.get(key, "").lower()

    def number(self, key: str) -> float | None:
        """A value as a finite number, or None."""
        try:
            value = float(self.text(key).replace(",", ".").split()[0])
        except (ValueError, IndexError):
            return None
        return value if math.isfinite(value) else None

    def positive(self, key: str) -> float | None:
        """A value above zero, or None: instruments write 0 for what they do not know."""
        value = self.number(key)
        return value if value and value > 0 else None

    def required(self, key: str) -> float:
        """A value without which the traces mean nothing."""
        value = self.positive(key)
        if value is None:
            raise InputError(self.source, f"the header gives no usable {key}", "Restore that line, or copy it again.")
        return value


def sample_count(source: str | Path, claimed: float) -> int:
    """The samples in a trace, if a radar could have recorded that many."""
    if not (SAMPLES.start <= claimed < SAMPLES.stop and claimed == int(claimed)):
        problem = f"the header claims {claimed:g} samples in a trace, outside {SAMPLES.start} to {SAMPLES.stop - 1}"
        raise InputError(source, problem, f"The header is damaged. {COPY_AGAIN}")
    return int(claimed)
