"""EN 13508-2 codes, with characterisation and quantity."""

import math
import re
from collections.abc import Callable

from overbore.coding.code import Code, reduction_pct
from overbore.findings import Finding
from overbore.results.evidence import PipeRun

ENTERED = re.compile(r"([AB][A-E][A-Z])[ .]*(?:([A-Z]|-)[ .]*([A-Z])?)?")
REMARK = "BDB"
OPEN_MM = 5.0  # from this width, the ISYBAU examples call a crack an open fracture
ELONGATION = 2.0  # a crack this much longer one way than the other has that direction


def encode(finding: Finding, pipe: PipeRun, entered: str | None = None) -> Code | None:
    """The finding's code; a sound joint has none. A reviewer's code replaces ours, keeping a quantity that fits."""
    if finding.kind in RULES:
        ours: Code | None = RULES[finding.kind](finding, pipe)
    else:
        ours = None if finding.kind == "joint" else Code(REMARK, meaning=finding.kind.replace("_", " "))
    if not (typed := ENTERED.fullmatch((entered or "").strip().upper())):
        return ours
    main, first, second = typed[1], None if typed[2] == "-" else typed[2], typed[3]
    if ours and ours.main == main and (main != "BAJ" or first == ours.first):
        return Code(main, first, second, ours.quantity, ours.unit, ours.meaning)
    return Code(main, first, second)


def _fissure(finding: Finding, pipe: PipeRun) -> Code:
    direction = None
    if pipe.diameter_mm and finding.span_deg is not None and finding.start_m is not None and finding.end_m is not None:
        along_m, round_m = finding.end_m - finding.start_m, math.pi * pipe.diameter_mm / 1000 * finding.span_deg / 360
        direction = "A" if along_m > ELONGATION * round_m else "B" if round_m > ELONGATION * along_m else "C"
    gaping = finding.size_mm is not None and finding.size_mm >= OPEN_MM
    return Code("BAB", "C" if gaping else "B", direction, finding.size_mm, "mm", "fracture" if gaping else "crack")


def _deformation(finding: Finding, pipe: PipeRun) -> Code:
    vertical = None if finding.angle_deg is None else abs(finding.angle_deg % 180 - 90) >= 45
    direction = None if vertical is None else "A" if vertical else "B"
    return Code("BAA", direction, None, reduction_pct(finding, pipe), "%", "deformation")


def _displaced_joint(finding: Finding, pipe: PipeRun) -> Code:
    if finding.size_mm is None and "joint_angle_deg" in finding.measures:
        return Code("BAJ", "C", None, finding.measures["joint_angle_deg"], "°", "displaced joint, angular")
    return Code("BAJ", "B", None, finding.size_mm, "mm", "displaced joint, radial")


def _bend(finding: Finding, pipe: PipeRun) -> Code:
    """Left or right, then up or down, with Y for neither."""
    sideways = upward = None
    if finding.angle_deg is not None:
        octant = round(finding.angle_deg / 45) % 8
        sideways, upward = "YBBBYAAA"[octant], "AAYBBBYA"[octant]
    return Code("BCC", sideways, upward, finding.measures.get("joint_angle_deg"), "°", "bend")


def _deposit(finding: Finding, pipe: PipeRun) -> Code:
    """The quantity is its depth, as a share of the pipe's height."""
    return Code("BBC", None, None, reduction_pct(finding, pipe), "%", "settled deposit")


def _blockage(finding: Finding, pipe: PipeRun) -> Code:
    """No sensor tells roots or an intruding connection from other things, so BBA and BAG are a reviewer's to give."""
    meaning = "obstacle" if finding.kind == "obstacle" else "intruding object"
    return Code("BBE", None, None, finding.measures.get("area_lost_pct"), "%", meaning)


def _thinning(finding: Finding, pipe: PipeRun) -> Code:
    """No code fits a loss that cannot be seen from inside."""
    loss = "" if finding.size_mm is None else f", {finding.size_mm:.1f} mm lost"
    return Code(REMARK, meaning=f"wall thinning{loss}")


RULES: dict[str, Callable[[Finding, PipeRun], Code]] = {
    "crack": _fissure,
    "deformation": _deformation,
    "joint_offset": _displaced_joint,
    "wall_thinning": _thinning,
    "spalling": lambda finding, pipe: Code("BAF", "B", "E", meaning="surface damage, spalling"),
    "deposit": _deposit,
    "obstacle": _blockage,
    "intrusion": _blockage,
    "lateral": lambda finding, pipe: Code("BCA", meaning="connection"),
    "bend": _bend,
}
