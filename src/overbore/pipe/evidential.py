"""The default fusion: Dempster's rule once for each kind of defect.

A sensor's word is weighed by the quality of its data and by how well it can see that kind of defect, so its silence
counts only against what it could have seen. Each sensor has one vote for each place, however often it looked.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from pydantic import JsonValue

from overbore.arrays import Bools, Floats
from overbore.errors import UsageError
from overbore.findings import SENSORS, Finding, Sensor, Status, Testimony
from overbore.matching import IN_PIPE, match
from overbore.pipe.branch import Setting, Witness
from overbore.pipe.dempster import Belief, combine
from overbore.pipe.merging import Merged, merge
from overbore.results.subfolder import Subfolder

# How well the camera, LiDAR and ultrasound see a typical defect of each kind. Branches give their own figure for the
# size at hand; this table is for scores that come with no kind.
OBSERVABILITY = {
    "crack": (1.0, 0.1, 0.1),
    "spalling": (0.9, 0.8, 0.5),
    "joint_offset": (0.5, 1.0, 0.1),
    "deformation": (0.3, 1.0, 0.1),
    "wall_thinning": (0.1, 0.1, 1.0),
}
MOST_TRUST = 0.99  # no sensor is beyond doubt, which also keeps the rule defined when two contradict each other flatly
DEGRADED = 0.5  # sensors that are less reliable than this at one place probably suffer from one cause: water, fog, silt


@dataclass(frozen=True)
class Thresholds:
    """On the fused confidence."""

    confirm: float = 0.65
    review: float = 0.3

    def __post_init__(self) -> None:
        if not 0 <= self.review <= self.confirm <= 1:
            problem = f"its thresholds are {self.review} for review and {self.confirm} to confirm"
            raise UsageError("--calibration", problem, "They must rise in that order, from 0 to 1.")


def fuse(scores: Floats, reliabilities: Floats, observabilities: Floats) -> Belief:
    """Fuse (..., sensors) testimony about one kind of defect. NaN is a sensor that did not see the place."""
    weights = np.nan_to_num(np.minimum(reliabilities, MOST_TRUST) * observabilities) * np.isfinite(scores)
    # A common cause is counted once: of the degraded sensors that say "defect", only the firmest is heard.
    suspect = (reliabilities < DEGRADED) & (scores > 0.5)
    support = np.where(suspect, weights * scores + 1e-9 * weights, -1)
    firmest = np.arange(support.shape[-1]) == support.argmax(axis=-1)[..., None]
    return combine(scores, np.where(suspect & ~firmest, 0, weights))


def judge_unknown_kind(
    scores: Floats, reliabilities: Floats, thresholds: Thresholds | None = None
) -> tuple[Belief, list[str]]:
    """Fuse (places, 3) scores that name no kind: each place is judged as the kind that explains it best."""
    thresholds = thresholds or Thresholds()
    kinds = fuse(scores[:, None], reliabilities[:, None], np.array(list(OBSERVABILITY.values())))
    best = np.arange(len(scores)), kinds.confidence.argmax(axis=1)
    belief = Belief(kinds.confidence[best], kinds.soundness[best], kinds.uncertainty[best], kinds.conflict[best])
    loudest = np.nan_to_num(scores * reliabilities).max(axis=1)
    review = np.maximum(belief.confidence, loudest) >= thresholds.review
    statuses = np.select([belief.confidence >= thresholds.confirm, review], ["confirmed", "review"], "not_confirmed")
    return belief, statuses.tolist()


def conclude(witnesses: Mapping[Sensor, Witness], setting: Setting) -> list[Finding]:
    """Merge the branches' candidates on the wall, hear every sensor about each, and decide."""
    thresholds = Thresholds(**setting.calibration)  # type: ignore[arg-type]
    candidates = [candidate for witness in witnesses.values() for candidate in witness.nominate()]
    places, features = merge(candidates, lambda place: _heard(place, witnesses))
    findings = [place.finding for place in places]
    eligible = np.array([place.eligible for place in places], bool)
    confidence = np.array([finding.confidence for finding in findings], float)
    confirmed = eligible & (confidence >= thresholds.confirm)
    _store_scores(setting.evidence, findings, eligible, confirmed)
    listed = [*features]
    for finding, firm in zip(findings, confirmed, strict=True):
        status: Status = "confirmed" if firm else "review"
        if firm or (finding.confidence or 0) >= thresholds.review:
            listed.append(finding.model_copy(update={"status": status}))
    return listed


def fit(labelled: Sequence[tuple[Subfolder, list[Finding]]]) -> dict[str, JsonValue]:
    """Thresholds from stored scores and each source's true defects.

    Confirmation takes the middle of the thresholds with the fewest misses plus false alarms. Review takes the highest
    that loses no defect that a lower one would list, and is never stricter than the built-in one.
    """
    grid = np.arange(0.1, 0.96, 0.05).round(2)
    errors, listed = np.zeros(len(grid)), np.zeros(len(grid))
    for evidence, defects in labelled:
        candidates, scores, eligible = _stored_candidates(evidence)
        for step, threshold in enumerate(grid):
            above = scores >= threshold
            firm = [candidates[i] for i in np.flatnonzero(above & eligible)]
            errors[step] += len(firm) + len(defects) - 2 * len(match(firm, defects, IN_PIPE))
            listed[step] += len(match([candidates[i] for i in np.flatnonzero(above)], defects, IN_PIPE))
    best = grid[errors == errors.min()]
    confirm = float(best[len(best) // 2])
    return dict(asdict(Thresholds(confirm, min(float(grid[listed == listed.max()].max()), Thresholds.review, confirm))))


def _heard(place: Merged, witnesses: Mapping[Sensor, Witness]) -> Merged:
    """The place with a testimony from every fitted sensor, fused."""
    finding = place.finding
    own = {testimony.sensor: testimony for testimony in finding.testimony}
    others = (witness.testify(finding) for sensor, witness in witnesses.items() if sensor not in own)
    heard = (*own.values(), *others)
    belief = fuse(*np.array([(t.score, t.reliability, t.observability) for t in heard], float).T)
    # Stains and glare look like defects, so the camera alone confirms only what it has checked between viewpoints.
    eligible = place.eligible or sum(_supports(testimony) for testimony in heard) > 1
    fused = {name: float(getattr(belief, name)) for name in ("confidence", "uncertainty", "conflict")}
    return Merged(finding.model_copy(update={"testimony": heard, **fused}), eligible)


def _supports(testimony: Testimony) -> bool:
    return (testimony.score or 0) > 0.5 and testimony.reliability * testimony.observability >= 0.3


def _store_scores(evidence: Subfolder, findings: Sequence[Finding], eligible: Bools, confirmed: Bools) -> None:
    names = ("start_m", "end_m", "angle_deg", "span_deg", "uncertainty", "conflict")
    columns = {name: np.array([getattr(finding, name) for finding in findings], float) for name in names}
    columns["score"] = np.array([finding.confidence for finding in findings], float)
    for sensor in SENSORS:
        said = [next((t for t in finding.testimony if t.sensor == sensor), None) for finding in findings]
        for name in ("score", "reliability", "observability"):
            columns[f"{sensor}_{name}"] = np.array(
                [testimony and getattr(testimony, name) for testimony in said], float
            )
    kinds = np.array([finding.kind for finding in findings], str)
    evidence.write_scores({"kind": kinds, **columns, "eligible": eligible, "flagged": confirmed})


def _stored_candidates(evidence: Subfolder) -> tuple[list[Finding], Floats, Bools]:
    table = evidence.read_scores()
    names = ("start_m", "end_m", "angle_deg", "span_deg")
    regions = np.column_stack([table.numbers(name) for name in names]).tolist()
    candidates = [
        Finding.model_validate(
            {"kind": kind, "status": "review"} | {n: v for n, v in zip(names, region, strict=True) if np.isfinite(v)}
        )
        for kind, region in zip(table.text("kind"), regions, strict=True)
    ]
    return candidates, table.numbers("score"), table.numbers("eligible") > 0
