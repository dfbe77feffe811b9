"""A user's own table of codes, and the choice between it and the schemes that are built in."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from overbore.coding import cjj181, en13508
from overbore.coding.code import Code, Coder
from overbore.errors import InputError, UsageError
from overbore.findings import KINDS, Finding
from overbore.results.evidence import PipeRun
from overbore.tables import column_key, read_table

SCHEMES: dict[str, Coder] = {"en13508": en13508.encode, "cjj181": cjj181.encode}
COLUMNS = ("kind", "code", "characterisation_1", "characterisation_2", "description", "above_mm", "up_to_mm")
NEAR_MISS = re.compile(r"^char|(^|_)(mm|min|max|above|below|from|to|size)(_|$)")


@dataclass(frozen=True)
class Rule:
    """One row: the code of a kind, or of those of its findings whose size lies in a range."""

    kind: str  # empty for a code that only a reviewer gives
    code: Code
    above_mm: float  # NaN if open
    up_to_mm: float

    @property
    def sized(self) -> bool:
        """Whether it has a range."""
        return not (math.isnan(self.above_mm) and math.isnan(self.up_to_mm))

    def clashes(self, other: "Rule") -> bool:
        """Whether both would be the first choice for some finding."""
        apart = self.above_mm >= other.up_to_mm or other.above_mm >= self.up_to_mm
        return bool(self.kind) and (self.kind, self.sized) == (other.kind, other.sized) and not apart

    def covers(self, finding: Finding) -> bool:
        """A finding that was not measured lies in no range."""
        size_mm = finding.size_mm
        inside = size_mm is not None and not (size_mm <= self.above_mm or size_mm > self.up_to_mm)
        return finding.kind == self.kind and (inside or not self.sized)


def scheme(codes: str | Path) -> Coder:
    """The built-in scheme of this name, or else the table in this file."""
    if str(codes).casefold() in SCHEMES:
        return SCHEMES[str(codes).casefold()]
    if not Path(codes).is_file():
        raise UsageError(codes, "it is neither a scheme nor a file", f"Give {', '.join(SCHEMES)} or a CSV table.")
    rules = sorted(read_rules(Path(codes)), key=lambda rule: not rule.sized)

    def encode(finding: Finding, pipe: PipeRun, entered: str | None) -> Code | None:
        typed = (rule.code for rule in rules if entered and column_key(str(rule.code)) == column_key(entered))
        code = next(typed, None) or next((rule.code for rule in rules if rule.covers(finding)), None)
        return code and Code(code.main, code.first, code.second, finding.size_mm, "mm", code.meaning)

    return encode


def read_rules(path: Path) -> list[Rule]:
    """The rows of a table of codes."""
    table = read_table(path, "kind", "code")
    if not table:
        raise InputError(path, "it has no codes", "Give a row for each kind.")
    for key in (key for key in table.keys if key not in COLUMNS):
        if NEAR_MISS.search(key):  # other columns are the user's own, but passing over one of these would miscode
            raise InputError(path, f"the column {key} is not known", f"Name it one of {', '.join(COLUMNS)}.")
    texts = zip(*map(table.text, COLUMNS[:5]), strict=True)
    bounds = zip(*map(table.numbers, COLUMNS[5:]), strict=True)
    rules: list[Rule] = []
    for line, (kind, main, first, second, meaning), (above_mm, up_to_mm) in zip(
        table.lines, texts, bounds, strict=True
    ):
        if column_key(kind) not in (*KINDS, "other", ""):
            raise InputError(path, f"line {line} has the unknown kind {kind!r}", f"Use one of {', '.join(KINDS)}.")
        if not main:
            raise InputError(path, f"line {line} has no code", "Give one, or delete the line.")
        rule = Rule(column_key(kind), Code(main, first or None, second or None, meaning=meaning), above_mm, up_to_mm)
        if above_mm >= up_to_mm:
            raise InputError(path, f"line {line} covers no size", "Make above_mm less than up_to_mm.")
        if any(map(rule.clashes, rules)):
            raise InputError(path, f"line {line} codes the same {rule.kind} as an earlier one", "Part them by size.")
        rules.append(rule)
    return rules
