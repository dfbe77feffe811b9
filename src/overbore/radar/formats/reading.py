"""Finds radar lines among files and folders, by their content, and reads them."""

import os
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path

from overbore.errors import InputError, NothingRecorded
from overbore.names import distinct_names
from overbore.radar.formats import dt1, dzt, gpz, rd3, segy
from overbore.radar.formats.records import Folder, Format, unreadable
from overbore.radar.formats.vetting import vetted
from overbore.radar.profile import LineFile, Profile

FORMATS = (rd3.FORMAT, gpz.FORMAT, dt1.FORMAT, segy.FORMAT, dzt.FORMAT)
HEADERS = (".hd", ".rad")  # one of these with no data file is a line that was lost in copying
HEAD_BYTES = 4096
KNOWN = "Give DT1, GPZ, DZT, RD3, RD7 or SEG-Y files, or folders of them."


def read(path: str | Path) -> list[Profile]:
    """Every line in a radar file or folder, leaving out those with no traces unless there is no other.

    Raises InputError for the first file that cannot be read. `find` goes on past those, one line at a time.
    """
    lines, errors = find([path])
    if errors:
        raise errors[0]
    profiles = []
    for line in lines:
        try:
            profiles.append(line.read())
        except NothingRecorded as error:
            errors.append(error)
    if not profiles:
        raise errors[0]
    return profiles


def find(paths: Iterable[str | Path]) -> tuple[list[LineFile], list[InputError]]:
    """The lines in these files and folders, under distinct names, and an error for each input that is not usable.

    Folders are searched to any depth, passing over files that have nothing to do with radar. Faults inside a line,
    such as being empty or a CMP sounding, are raised when it is read.
    """
    found: list[LineFile | InputError] = []
    for path in map(Path, paths):
        problem = "the folder holds no radar lines" if path.is_dir() else "it is not a radar file of a known format"
        found += list(search(path)) or [InputError(path, problem, KNOWN)]
    return gather(found)


def gather(found: Iterable[LineFile | InputError]) -> tuple[list[LineFile], list[InputError]]:
    """Sort what `search` found into lines that are ready to read, and errors. What was found twice counts once."""
    lines: dict[tuple[Path, str], LineFile] = {}
    errors: dict[str, InputError] = {}
    for item in found:
        if isinstance(item, InputError):
            errors[str(item)] = item
        else:
            lines.setdefault((item.files[0].resolve(), item.name), item)
    return _named(list(lines.values())), list(errors.values())


def search(path: Path) -> Iterator[LineFile | InputError]:
    """What a file or folder holds in the way of radar, which may be nothing."""
    folder_of = cache(Folder)
    walk_errors: list[OSError] = []
    for file in _files(path, walk_errors) if path.is_dir() else [path]:
        try:
            yield from _lines_of(file, folder_of(file.parent), named=file == path)
        except InputError as error:
            yield error
        except OSError as error:
            if file == path or _claiming(file):
                yield unreadable(file, error)
    yield from (unreadable(Path(error.filename), error) for error in walk_errors)


def _files(root: Path, errors: list[OSError]) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(root, onerror=errors.append, followlinks=True):
        if (real := Path(parent).resolve()) in seen:  # a link back up the tree
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _claiming(file: Path) -> Format | None:
    return next((kind for kind in FORMATS if file.suffix.lower() in kind.suffixes), None)


def _lines_of(file: Path, folder: Folder, named: bool) -> list[LineFile]:
    """Content decides the format. Failing that the suffix does, so that a damaged file is not taken for a stranger."""
    suffix = file.suffix.lower()
    if owner := next((kind for kind in FORMATS if suffix in kind.sidecars), None):
        return _lines_beside(file, folder, owner, named)
    file.stat()
    if not file.is_file():
        return []
    with file.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    kind = next((kind for kind in FORMATS if kind.recognises(file, head)), _claiming(file))
    return kind.lines(file, folder) if kind else []


def _lines_beside(sidecar: Path, folder: Folder, owner: Format, named: bool) -> list[LineFile]:
    """A sidecar that is named, as by a shell's wildcard, stands for its line."""
    sidecar.stat()
    data = next(filter(None, (folder.beside(sidecar, suffix) for suffix in owner.suffixes)), None)
    if data:
        return _lines_of(data, folder, named) if named else []
    renamed = (file for file in folder.files if file.stem == sidecar.stem and file.suffix.lower() not in owner.sidecars)
    lines = [line for file in renamed for line in _lines_of(file, folder, False)]
    if not lines and (named or sidecar.suffix.lower() in HEADERS):
        problem = f"it belongs to a {owner.name} file, which is missing"
        raise InputError(sidecar, problem, "Copy the data file of the same name beside it.")
    return lines


def _named(lines: list[LineFile]) -> list[LineFile]:
    """The lines, vetted on reading, with folders or the project's name added to names that repeat."""
    places = [line.files[0] if line.name == line.files[0].stem else line.files[0] / "line" for line in lines]
    names = distinct_names([(line.name, place) for line, place in zip(lines, places, strict=True)])
    return [
        LineFile(name, line.files, partial(vetted, _source(line), name, line.read))
        for name, line in zip(names, lines, strict=True)
    ]


def _source(line: LineFile) -> str:
    return str(line.files[0]) if line.name == line.files[0].stem else f"{line.files[0]}: {line.name}"
