"""Findings against true objects, one to one: what a user counts."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools
from overbore.evaluation.metrics import ratio
from overbore.evaluation.truth import TrueObject
from overbore.findings import Finding
from overbore.matching import IN_GROUND, IN_PIPE, distances, match
from overbore.results.evidence import Source


@dataclass(frozen=True)
class Tally:
    """What became of the objects of one source, or of several."""

    wanted: tuple[TrueObject, ...] = ()
    pairs: tuple[tuple[Finding, TrueObject], ...] = ()
    false_alarms: int = 0
    review_rows: int = 0
    found_with_review: int = 0
    length_m: float = 0.0  # NaN if a source has no length

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def figures(self) -> dict[str, float]:
        """Its counts and rates."""
        found = len(self.pairs)
        return {
            "objects": len(self.wanted),
            "found": found,
            "named_right": sum(finding.kind == one.region.kind for finding, one in self.pairs),
            "false_alarms": self.false_alarms,
            "per_km": ratio(self.false_alarms, self.length_m / 1000),
            "f1": ratio(2 * found, found + self.false_alarms + len(self.wanted)),
            "found_with_review": self.found_with_review,
            "review_rows": self.review_rows,
        }

    def of_kind(self, kind: str) -> dict[str, float]:
        """One kind's counts, and the median error of the depths in metres or the sizes in millimetres."""
        pairs = [(finding, one.region) for finding, one in self.pairs if one.kind == kind]
        sizes = (
            (finding.size_mm, true.size_mm) if true.depth_m is None else (finding.depth_m, true.depth_m)
            for finding, true in pairs
        )
        errors = [abs(ours - theirs) for ours, theirs in sizes if ours is not None and theirs is not None]
        return {
            "objects": sum(one.kind == kind for one in self.wanted),
            "found": len(pairs),
            "sized": len(errors),
            "median_error": statistics.median(errors) if errors else np.nan,
        }


def tally(findings: Sequence[Finding], objects: Sequence[TrueObject], source: Source) -> Tally:
    """Each object takes one firm finding at most. Any other is a false alarm, a second one on the same object too."""
    tolerance = IN_GROUND if source.radar else IN_PIPE
    wanted = [one for one in objects if one.wanted]
    firm, review = [f for f in findings if f.firm], [f for f in findings if f.status == "review"]

    def matched(listed: Sequence[Finding]) -> dict[int, int]:
        return match(listed, [one.region for one in wanted], tolerance, hits(listed, wanted, source))

    pairs = matched(firm)
    excused = neutral(firm, objects, source)
    return Tally(
        wanted=tuple(wanted),
        pairs=tuple((firm[i], wanted[j]) for i, j in pairs.items()),
        false_alarms=sum(i not in pairs and not excused[i] for i in range(len(firm))),
        review_rows=len(review),
        found_with_review=len(matched(firm + review)),
        length_m=_length_m(source),
    )


def hits(findings: Sequence[Finding], objects: Sequence[TrueObject], source: Source) -> Bools:
    """(findings, objects): whether a crew sent to the finding would come upon the object."""
    regions = [one.region for one in objects]
    if source.pipe:
        vague = np.outer([f.angle_deg is None for f in findings], [r.angle_deg is not None for r in regions])
        return np.isfinite(distances(findings, regions, IN_PIPE)) & ~vague.astype(bool)
    centres = [finding.model_copy(update=dict.fromkeys(("start_m", "end_m"), finding.centre_m)) for finding in findings]
    return np.isfinite(distances(findings, regions, IN_GROUND) + distances(centres, regions, IN_GROUND))


def neutral(findings: Sequence[Finding], objects: Sequence[TrueObject], source: Source) -> Bools:
    """Findings that count neither way: sediment reported as a deposit, and defects that no sensor met."""
    unmet = hits(findings, [one for one in objects if one.target and not one.met], source).any(axis=1)
    extents = np.array([(f.start_m, f.end_m) for f in findings], float).reshape(-1, 2, 1)
    beds = np.array([(one.region.start_m, one.region.end_m) for one in objects if one.kind == "sediment"], float)
    low, high = beds.reshape(-1, 2).T
    on_sediment = ((extents[:, 0] <= high) & (extents[:, 1] >= low)).any(axis=1)
    return np.where([finding.kind == "deposit" for finding in findings], on_sediment, unmet)


def _length_m(source: Source) -> float:
    if source.pipe and source.pipe.start_m is not None and source.pipe.end_m is not None:
        return source.pipe.end_m - source.pipe.start_m
    return (source.radar and source.radar.length_m) or np.nan
