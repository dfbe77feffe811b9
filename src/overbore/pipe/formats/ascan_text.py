"""A large block of numbers in a CSV file, as oscilloscopes, scripts and spreadsheets save it."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.tables import NUMBER, read_text

MAX_TEXT_BYTES = 2**27


@dataclass(frozen=True)
class Numbers:
    """The block, without any columns of text."""

    values: Floats  # (rows, columns)
    titles: list[str]  # of each column, with its unit if that has a row of its own; empty where there is none
    labels: list[str]  # of each row, from the first column of text; empty where there is none


def read_numbers(path: Path) -> Numbers:
    """Titles, settings and comments may stand round the block, but a faulty line within it is refused."""
    lines = _lines(path)
    numbers, delimiter = list(lines), _delimiter(list(lines.values()))

    def cells(line: int) -> list[str]:
        return [cell.strip() for cell in next(csv.reader([lines[line]], delimiter=delimiter, skipinitialspace=True))]

    def numeric(line: int) -> set[int]:
        return {column for column, cell in enumerate(cells(line)) if NUMBER.fullmatch(cell)}

    typical = max(numbers[::-1][:: 1 + len(numbers) // 9], key=lambda line: len(numeric(line)), default=0)
    if not (typical and (columns := numeric(typical))):
        raise InputError(path, "it has no row of plain numbers", "Give A-scans as numbers, with no units.")
    enough = min(len(columns) // 2, 8)
    first, last = (next(n for n in order if len(numeric(n) & columns) > enough) for order in (numbers, numbers[::-1]))
    if not cells(first)[0] and cells(first)[1:4] == ["0", "1", "2"]:  # the numbers of the columns, as pandas has them
        first += 1
    above = [line for line in numbers if line < first][-2:]
    heading = {lines[line] for line in above}  # it recurs where files were joined
    block = [line for line in numbers if first <= line <= last and lines[line] not in heading]
    label = next((column for column, cell in enumerate(cells(typical)) if cell and column not in columns), None)
    wanted = sorted(columns)
    values, labels = np.empty((len(block), len(wanted))), []
    for index, line in enumerate(block):
        row = cells(line)
        try:
            values[index] = [float(row[column].replace(",", ".")) for column in wanted]
        except (ValueError, IndexError) as error:
            problem = f"line {line} is not a row of numbers like line {typical}"
            raise InputError(path, problem, "Complete that line or delete it.") from error
        labels.append(row[label] if label is not None and label < len(row) else "")
    headings = [row for row in map(cells, above) if len(row) > wanted[-1] and all(row[column] for column in wanted)]
    return Numbers(values, [" ".join(row[column] for row in headings) for column in wanted], labels)


def _lines(path: Path) -> dict[int, str]:
    """The lines that hold anything, by their number."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(path, f"as text it is over the limit of {MAX_TEXT_BYTES // 2**20} MiB", "Save it as NPY.")
    with path.open("rb") as file:
        if b"\0" in file.read(1000):
            raise InputError(path, "it is no MAT, HDF5, NPY or .nde file, nor UTF-8 text", "Save it as one of those.")
    rows = (row.strip(" ") for row in read_text(path).replace("\N{MINUS SIGN}", "-").splitlines())
    return {line: row.removeprefix("#") for line, row in enumerate(rows, 1) if row.strip(',;|\t"')}


def _delimiter(rows: list[str]) -> str:
    """The mark that most rows have. A comma comes late, since beside the others it marks decimals."""
    body = rows[len(rows) // 2 :]
    mark = next((mark for mark in ";\t|, " if 2 * sum(mark in row for row in body) > len(body)), ";")
    whole = [int(pair[1]) for row in body if (pair := re.fullmatch(r"(-?\d+),\d+(e[-+]?\d+)?", row, re.IGNORECASE))]
    # One column with decimal commas: what stands before them is no time or index.
    return ";" if 2 * len(whole) > len(body) and (np.diff(whole) <= 0).any() else mark
