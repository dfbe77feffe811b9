"""One row for an object that two stretches both saw."""

from collections.abc import Sequence

from overbore.findings import Finding
from overbore.matching import Tolerance, match
from overbore.pipe.lidar.relief import CELL_M

SLACK_M = 0.05
SAME = Tolerance(along_m=SLACK_M, angle_deg=15)


def stitch(known: Sequence[Finding], found: Sequence[Finding], own: range) -> list[Finding]:
    """The known findings and those that touch a stretch's own columns. Pairs across its borders become one."""
    start_m, end_m = own.start * CELL_M - SLACK_M, own.stop * CELL_M + SLACK_M
    found = [one for one in found if _touches(one, start_m, end_m)]
    kept = [one for one in known if not _touches(one, start_m, end_m)]
    near = [one for one in known if _touches(one, start_m, end_m)]
    for family in sorted({_family(one) for one in (*near, *found)}):
        old, new = ([one for one in group if _family(one) == family] for group in (near, found))
        pairs = match(new, old, SAME)
        kept += [one for i, one in enumerate(old) if i not in pairs.values()]
        kept += [_joined(old[pairs[i]], one) if i in pairs else one for i, one in enumerate(new)]
    return kept


def _touches(found: Finding, start_m: float, end_m: float) -> bool:
    return (found.start_m or 0) < end_m and (found.end_m or 0) > start_m


def _family(found: Finding) -> str:
    """A measured hollow is never joined to an unmeasured length of worn crown."""
    return "joint" if found.kind in ("joint", "joint_offset") else f"{found.kind} {found.size_mm is None}"


def _joined(*pair: Finding) -> Finding:
    """The graver account, over the length of both."""
    ends_m = {"start_m": min(one.start_m or 0 for one in pair), "end_m": max(one.end_m or 0 for one in pair)}
    return max(pair, key=lambda one: (one.testimony[0].score or 0, one.size_mm or 0)).model_copy(update=ends_m)
