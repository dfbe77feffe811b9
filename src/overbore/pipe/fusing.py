"""`pipe fuse`: one decision for each row of a table of three sensors' scores and reliabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from overbore.arrays import Floats
from overbore.errors import InputError, UsageError
from overbore.pipe.dempster import Belief
from overbore.pipe.evidential import judge_unknown_kind
from overbore.pipe.paper.rules import RELIABILITY_COLUMNS, RULES, SCORE_COLUMNS, Rule
from overbore.tables import Table, read_table, write_table

ADDED = ("confidence", "uncertainty", "conflict", "status")


@dataclass(frozen=True)
class Fused:
    """A table of scores, and what a method made of each row. What the method does not define is NaN."""

    table: Table
    confidence: Floats
    uncertainty: Floats
    conflict: Floats
    status: list[str]

    def write(self, file: TextIO) -> None:
        """The table's own cells and the four new columns, as CSV. If it has one of their names, all get a prefix."""
        titles = list(ADDED)
        while any(title in self.table for title in titles):
            titles = [f"fused_{title}" for title in titles]
        rows = zip(self.table.rows, self.confidence, self.uncertainty, self.conflict, self.status, strict=True)
        write_table(file, [*self.table.titles, *titles], ([*cells, *added] for cells, *added in rows))


def _by_rule(rule: Rule, scores: Floats, reliabilities: Floats) -> tuple[Belief, list[str]]:
    belief = rule.believe(scores, reliabilities)
    return belief, np.where(rule.thresholds.passed(belief), "confirmed", "not_confirmed").tolist()


JUDGES: dict[str, Callable[[Floats, Floats], tuple[Belief, list[str]]]] = {
    "default": judge_unknown_kind,
    **{name: partial(_by_rule, rule) for name, rule in RULES.items()},
}


def fuse(scores: str | Path, *, method: str = "default") -> Fused:
    """Fuse the columns `S_v, rho_v, S_l, rho_l, S_u, rho_u` of a CSV file. A sensor left blank is unavailable."""
    if method not in JUDGES:
        raise UsageError("--method", f"{method!r} is not known", f"Choose one of: {', '.join(JUDGES)}.")
    table = read_table(scores, SCORE_COLUMNS, RELIABILITY_COLUMNS)
    pairs = [_sensor(table, *columns) for columns in zip(SCORE_COLUMNS, RELIABILITY_COLUMNS, strict=True)]
    belief, status = JUDGES[method](*np.stack(pairs, axis=-1))
    return Fused(table, belief.confidence, belief.uncertainty, belief.conflict, status)


def _sensor(table: Table, score_column: str, reliability_column: str) -> Floats:
    """One sensor's scores and reliabilities. Half a pair is refused, since dropping it could hide a defect."""
    score, reliability = pair = np.stack([table.numbers(score_column), table.numbers(reliability_column)])
    for column, values in zip((score_column, reliability_column), pair, strict=True):
        if (outside := (values < 0) | (values > 1)).any():
            problem = f"line {table.lines[outside.argmax()]} has {values[outside][0]:g} under {column}"
            raise InputError(table.path, problem, "Give a share from 0 to 1.")
    if (halved := (np.isnan(score) != np.isnan(reliability)) & (reliability != 0)).any():
        problem = f"line {table.lines[halved.argmax()]} has only one of {score_column} and {reliability_column}"
        raise InputError(table.path, problem, "Give both, or leave both blank if the sensor did not see the place.")
    return pair
