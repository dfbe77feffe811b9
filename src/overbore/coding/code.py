"""A coded observation, and the measures that every scheme takes from a finding."""

from collections.abc import Callable
from dataclasses import dataclass

from overbore.findings import Finding
from overbore.results.evidence import PipeRun

RING_DEG = 345.0  # from here on, a finding runs all the way round


@dataclass(frozen=True)
class Code:
    """One observation in some scheme. What was not measured is None."""

    main: str
    first: str | None = None  # characterisation
    second: str | None = None
    quantity: float | None = None
    unit: str = ""
    meaning: str = ""

    def __str__(self) -> str:
        return " ".join(part for part in (self.main, self.first or ("-" if self.second else ""), self.second) if part)


# From a finding, its pipe and the code that a reviewer entered. None if the scheme has no code for it.
Coder = Callable[[Finding, PipeRun, str | None], Code | None]


def clock(finding: Finding) -> tuple[int, int | None] | None:
    """The hours, 1 to 12 clockwise, from and to which a finding reaches; the second is None for a point."""
    span_deg = finding.span_deg or 0.0
    if finding.kind == "joint_offset" and finding.angle_deg is not None:
        return _hour(finding.angle_deg), None  # the direction of the displacement
    if span_deg >= RING_DEG:
        return 12, 12
    if finding.angle_deg is None:
        return None
    first, last = _hour(finding.angle_deg - span_deg / 2), _hour(finding.angle_deg + span_deg / 2)
    return (_hour(finding.angle_deg), None) if span_deg <= 30 else (first, last)


def reduction_pct(finding: Finding, pipe: PipeRun) -> float | None:
    """How much of the diameter is lost: the depth of a dent or deposit, or else the ovality."""
    if finding.size_mm is not None and pipe.diameter_mm:
        return 100 * finding.size_mm / pipe.diameter_mm
    return finding.measures.get("ovality_pct")


def _hour(angle_deg: float) -> int:
    return int(angle_deg % 360 / 30 + 0.5) % 12 or 12
