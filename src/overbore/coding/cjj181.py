"""CJJ 181-2012: structural defect levels, the pipe's grade and its repair index."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from overbore.coding.code import Code, reduction_pct
from overbore.findings import Finding
from overbore.results.evidence import PipeRun

SCORES = {"PL": (0.5, 2, 5, 10), "BX": (1, 2, 5, 10), "FS": (0.5, 2, 5), "CK": (0.5, 2, 5, 10)}
MEANINGS = {
    "PL": "rupture", "BX": "deformation", "FS": "corrosion", "CK": "joint offset", "CJ": "deposit", "ZW": "obstacle",
}  # fmt: skip
CODES = {
    "crack": "PL", "deformation": "BX", "spalling": "FS", "wall_thinning": "FS", "joint_offset": "CK",
    "deposit": "CJ", "obstacle": "ZW", "intrusion": "ZW",
}  # fmt: skip
AREA_FACTOR = {"central": 10, "trunk_road": 6, "other_road": 3}
ENTERED = re.compile(r"([A-Z]{2})[ -]*([1-4])?")
GRADES = ("I", "II", "III", "IV")
OPEN_CRACK_MM = 2.0  # the standard parts hairline from open by eye; this width is ours


@dataclass(frozen=True)
class Defect:
    """A scored defect on a pipe's chainage."""

    start_m: float | None
    end_m: float | None
    score: float
    exact: bool = True  # false if its level is not known, so that it has the lowest level's score


@dataclass(frozen=True)
class Grading:
    """A pipe's structural condition."""

    mean_score: float  # S
    worst_score: float  # Smax
    defect_factor: float  # F
    grade: str
    repair_index: float
    repair_grade: str
    exact: bool  # false if the true figures may be higher, because a level or a factor is not known


def encode(finding: Finding, pipe: PipeRun, entered: str | None = None) -> Code | None:
    """The finding's code, with its level as the first characterisation where that is known."""
    main, level = CODES.get(finding.kind), _level(finding, pipe)
    if typed := ENTERED.fullmatch((entered or "").strip().upper()):
        main, level = typed[1], int(typed[2]) if typed[2] else level if typed[1] == main else None
    return Code(main, str(level) if level else None, meaning=MEANINGS.get(main, "")) if main else None


def defect(finding: Finding, pipe: PipeRun, entered: str | None = None) -> Defect | None:
    """The finding as the grade counts it; None if it is not one of the four structural defects that we score."""
    code = encode(finding, pipe, entered)
    if code is None or code.main not in SCORES:
        return None
    scores = SCORES[code.main]
    level = min(int(code.first or 1), len(scores))
    return Defect(finding.start_m, finding.end_m, scores[level - 1], code.first is not None)


def grade(defects: Sequence[Defect], pipe: PipeRun) -> Grading:
    """Grade a pipe from its structural defects."""
    places = _places(defects)
    scores = [place.score for place in places]
    weighted = [place.score * (1.1 if _crowded(i, places) else 1.0) for i, place in enumerate(places)]
    mean, worst = sum(weighted) / max(len(places), 1), max(scores, default=0.0)
    factor = round(max(mean, worst), 6)
    diameter_mm = pipe.diameter_mm or 0.0
    size = 10 if diameter_mm > 1500 else 6 if diameter_mm > 1000 else 3 if diameter_mm >= 600 else 0
    importance = 0.1 * AREA_FACTOR.get(pipe.location or "", 0) + 0.05 * size if factor >= 4 else 0.0
    index = round(0.7 * factor + importance + (0.15 * (pipe.soil_factor or 0) if factor else 0.0), 6)
    exact = all(one.exact for one in defects) and not (factor and pipe.soil_factor is None)
    exact = exact and not (factor >= 4 and None in (pipe.location, pipe.diameter_mm))
    grades = GRADES[bisect_left((1, 3, 6), factor)], GRADES[bisect_left((1, 4, 7), index)]
    return Grading(mean, worst, factor, grades[0], index, grades[1], exact)


def _level(finding: Finding, pipe: PipeRun) -> int | None:
    if finding.kind == "deformation" and (share_pct := reduction_pct(finding, pipe)) is not None:
        return 1 + bisect_left((5, 15, 25), round(share_pct, 6))
    if finding.kind == "joint_offset" and finding.size_mm is not None and pipe.wall_mm:
        return 1 + bisect_left((0.5, 1, 2), finding.size_mm / pipe.wall_mm)
    if finding.kind == "crack" and finding.size_mm is not None:
        return 2 if finding.size_mm >= OPEN_CRACK_MM else 1
    return None


def _places(defects: Sequence[Defect]) -> list[Defect]:
    """Defects that begin within one metre are one place, whose scores add up to 10 at most."""
    places: list[Defect] = []
    for one in sorted(defects, key=lambda one: math.inf if one.start_m is None else one.start_m):
        last = places[-1] if places else None
        if last and last.start_m is not None and one.start_m is not None and round(one.start_m - last.start_m, 6) <= 1:
            places[-1] = Defect(last.start_m, max(last.end_m or 0, one.end_m or 0), min(last.score + one.score, 10))
        else:
            places.append(one)
    return places


def _crowded(index: int, places: Sequence[Defect]) -> bool:
    """Whether the clear distance to a neighbour is 1.5 m or less."""
    near = places[max(index - 1, 0) : index + 2]
    pairs = pairwise(near)
    return any(a.end_m is not None and b.start_m is not None and round(b.start_m - a.end_m, 6) <= 1.5 for a, b in pairs)
