"""Sensors & Software projects: a ZIP archive of DT1 lines, read in memory and never unpacked to disk."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from overbore.errors import InputError
from overbore.radar.formats import dt1, records
from overbore.radar.formats.records import COPY_AGAIN, MAX_FILE_BYTES, MAX_SIDECAR_BYTES, Folder, Format
from overbore.radar.profile import LineFile, Profile

MAX_LINES = 10_000
MAX_RATIO = 100  # radar traces are noisy, and shrink by a factor of 2 to 5
ALWAYS_UNPACKED_BYTES = 2**20
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, KeyError)


def recognises(path: Path, head: bytes) -> bool:
    """A ZIP archive with a DT1 in it, whatever it is called."""
    try:
        return head.startswith(b"PK") and bool(_members(path))
    except InputError:
        return False


def lines(path: Path, folder: Folder) -> list[LineFile]:
    """Each line in a project, named as in the instrument, and by its line set too if that name repeats."""
    members = _members(path)
    if not members:
        raise InputError(path, "the project holds no DT1 line", "Check in the vendor's software that it has lines.")
    if len(members) > MAX_LINES:
        raise InputError(path, f"it holds {len(members)} lines, and the limit is {MAX_LINES}", "Split the project.")
    _check_ratio(path, members)
    inside = [_inner_path(files[".dt1"]) for files in members]
    counts = Counter(member.stem for member in inside)
    names = [member.stem if counts[member.stem] == 1 else str(member.with_suffix("")) for member in inside]
    return [
        LineFile(name, (path,), partial(_read, path, name, files)) for name, files in zip(names, members, strict=True)
    ]


def _check_ratio(path: Path, members: list[dict[str, str]]) -> None:
    """All the lines are counted together, since an archive can list the same bytes under many names."""
    with _opened(path, path) as archive:
        unpacked_bytes = sum(archive.getinfo(name).file_size for files in members for name in files.values())
    if unpacked_bytes > max(ALWAYS_UNPACKED_BYTES, MAX_RATIO * (packed_bytes := path.stat().st_size)):
        problem = f"{packed_bytes:,} bytes would unpack to {unpacked_bytes:,}, and the limit is {MAX_RATIO} to 1"
        raise InputError(path, problem, "If you trust the archive, unpack it and give the folder.")


def _inner_path(member: str) -> PurePosixPath:
    return PurePosixPath(member.replace("\\", "/"))


def _members(path: Path) -> list[dict[str, str]]:
    """For each line, the archive's names of its files by suffix."""
    by_stem: dict[tuple[str, str], dict[str, str]] = {}
    with _opened(path, path) as archive:
        for member in archive.namelist():
            inner = _inner_path(member.casefold())
            if not inner.name.startswith("._"):
                by_stem.setdefault((str(inner.parent), inner.stem), {})[inner.suffix] = member
    return [files for _, files in sorted(by_stem.items()) if ".dt1" in files]


@contextmanager
def _opened(path: Path, source: str | Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except DAMAGE as error:
        raise InputError(source, f"the archive is damaged or cut off ({error})", COPY_AGAIN) from error


def _read(path: Path, name: str, files: Mapping[str, str]) -> Profile:
    source = f"{path}: {name}"
    if ".hd" not in files:
        raise dt1.missing_header(source)
    with _opened(path, source) as archive:
        data = _unpack(source, archive, files[".dt1"], MAX_FILE_BYTES)
        header = records.decoded(_unpack(source, archive, files[".hd"], MAX_SIDECAR_BYTES))
        logs = {suffix: _log(source, archive, files[suffix]) for suffix in dt1.GPS_TRACE_PATTERNS if suffix in files}
    return dt1.parse(source, name, data, header, logs)


def _log(source: str, archive: zipfile.ZipFile, name: str) -> str:
    """A damaged GPS log reads as one with no fix, which is noted and does not lose the line."""
    try:
        return records.decoded(_unpack(source, archive, name, MAX_SIDECAR_BYTES))
    except (InputError, *DAMAGE):
        return ""


def _unpack(source: str, archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    member = archive.getinfo(name)
    records.check_size(source, member.file_size, limit)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others cannot be stopped midway
        raise InputError(source, "it is compressed in a way that no instrument uses", "Unpack it and give the folder.")
    with archive.open(member) as file:
        return file.read(member.file_size)  # the size stops a member that holds more than it declares


FORMAT = Format("Sensors & Software GPZ", (".gpz",), (), recognises, lines)
