"""Tables as people type them or save them from a spreadsheet, and tables that a spreadsheet can safely open."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

import numpy as np

from overbore.arrays import Floats
from overbore.errors import InputError

DELIMITERS = ",;\t|"
BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand or so to some, and one or so to others


def column_key(title: str) -> str:
    """`Distance (m)`, `distance_m` and ` DISTANCE M` are one column."""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


@dataclass(frozen=True)
class Table:
    """The cells of a CSV file, looked up by column whatever its case and spacing."""

    path: Path
    delimiter: str
    titles: list[str]  # as typed
    rows: list[list[str]]
    lines: list[int]  # of each row in the file, from 1

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self.keys

    @cached_property
    def keys(self) -> list[str]:
        """The titles as `column_key` spells them."""
        return [column_key(title) for title in self.titles]

    def text(self, column: str) -> list[str]:
        """A column's cells; all empty if the table has no such column."""
        if column not in self:
            return [""] * len(self)
        index = self.keys.index(column_key(column))
        return [row[index] for row in self.rows]

    def numbers(self, column: str) -> Floats:
        """A column as numbers, with NaN for empty cells."""
        return np.array(
            [self.number(cell, line, column) for cell, line in zip(self.text(column), self.lines, strict=True)]
        )

    def number(self, cell: str, line: int, column: str) -> float:
        """One cell as a number, with either decimal mark."""
        if cell.casefold() in BLANKS:
            return math.nan
        cell = cell.replace("\N{MINUS SIGN}", "-")
        if not NUMBER.fullmatch(cell):
            problem = f"line {line} has {cell!r} under {column}, which is not a number"
            raise InputError(self.path, problem, "Write a plain number, with no unit and no thousands separator.")
        if GROUPED.fullmatch(cell) and cell[-4] != self._decimal_mark:
            problem = f"line {line} has {cell!r} under {column}, where {cell[-4]!r} may mark decimals or thousands"
            raise InputError(self.path, problem, "Use one decimal mark throughout, and no thousands separator.")
        return float(cell.replace(",", "."))

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the table's unambiguous numbers use."""
        plain = (cell for row in self.rows for cell in row if NUMBER.fullmatch(cell) and not GROUPED.fullmatch(cell))
        marks = {mark for cell in plain for mark in ".," if mark in cell}
        if not marks and self.delimiter == ",":
            return "."
        return marks.pop() if len(marks) == 1 else None


def read_text(path: Path) -> str:
    """The text of a file that a person saved."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(path, "it is not UTF-8 text", "Save it as UTF-8 (in Excel, as 'CSV UTF-8').") from error
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})", "Check the path.") from error


def read_table(path: str | Path, *needed: str | Sequence[str]) -> Table:
    """Read a CSV file whose header is the first row that has every `needed` column (of a sequence, any one).

    Titles above the header, empty rows and repeats of the header are passed over.
    """
    path = Path(path)
    text = read_text(path)
    choices = [[need] if isinstance(need, str) else need for need in needed]
    try:
        for delimiter in sorted(DELIMITERS, key=lambda mark: -text.count(mark, 0, 10_000)):
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for titles in reader:
                keys = [column_key(title) for title in titles]
                if any(keys) and all(any(column_key(name) in keys for name in names) for names in choices):
                    return _table(path, delimiter, titles, ((reader.line_num, row) for row in reader))
                if reader.line_num > 50:
                    break
    except csv.Error as error:
        raise InputError(path, f"it is not a CSV table ({error})", "Save it as CSV.") from error
    wanted = ", ".join(" or ".join(names) for names in choices)
    raise InputError(path, f"no row names the columns {wanted}", "Put those names in a header row.")


def _table(path: Path, delimiter: str, titles: list[str], body: Iterable[tuple[int, list[str]]]) -> Table:
    titles = [title.strip() for title in titles]
    while not titles[-1]:
        titles.pop()
    table = Table(path, delimiter, titles, [], [])
    if twice := [key for key in table.keys if key and table.keys.count(key) > 1]:
        raise InputError(path, f"the column {twice[0]} appears twice", "Delete or rename one of them.")
    for line, row in body:
        cells = [cell.strip() for cell in row]
        if any(cells[len(titles) :]):
            problem = f"line {line} has {len(cells)} cells under {len(titles)} titles"
            raise InputError(path, problem, f"Put quotes round any cell that contains {delimiter!r}.")
        cells = (cells + [""] * len(titles))[: len(titles)]
        if any(cells) and cells != titles:
            table.rows.append(cells)
            table.lines.append(line)
    return table


def write_table(file: TextIO, titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV in which None and NaN are empty cells, and no text can run as a formula."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, titles))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else f"{value:.12g}" if isinstance(value, float) else str(value)
    if isinstance(value, bool | np.bool_):
        return int(value)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) and not NUMBER.fullmatch(value):
        return f"'{value}"
    return value
