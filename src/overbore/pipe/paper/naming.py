"""From confirmed candidates to findings. The paper stops at candidates, and neither joins nor names them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from overbore.arrays import Ints
from overbore.findings import SENSORS, Finding, Testimony
from overbore.pipe.paper.candidates import Verdicts
from overbore.pipe.paper.places import Places, Regions, clusters, shortest_arc
from overbore.pipe.paper.scores import ANOMALY, Ranges, terms

# What each feature is said to indicate, in sections 2.4 and 2.5.
INDICATES = {
    "radial": "deformation",
    "curvature": "spalling",
    "continuity": "crack",
    "misalignment": "joint_offset",
    "thinning": "wall_thinning",
    "amplitude": "wall_thinning",
    "spectrum": "wall_thinning",
}
JOIN_M = 0.25  # successive frames place one defect up to this far apart along the pipe
Illustrator = Callable[[Finding, int], Finding]  # adds the picture of the detection with this index


def name_findings(
    places: Places, verdicts: Verdicts, ranges: Ranges, illustrate: Illustrator | None = None
) -> list[Finding]:
    """One finding for each set of confirmed candidates that lie together, with the masses of the surest among them."""
    confirmed = np.flatnonzero(verdicts.confirmed)
    confirmed = confirmed[np.argsort(-verdicts.score[confirmed], kind="stable")]
    label = _objects(places.regions[confirmed], places.kind[confirmed])
    kinds, detections = _kinds(places, ranges), np.flatnonzero(places.sensor == "camera")
    findings = []
    for members in (confirmed[label == one] for one in np.unique(label)):
        pictured = members[places.sensor[members] == "camera"]
        finding = _finding(places, verdicts, members, str(kinds[np.r_[pictured, members][0]]))
        if illustrate and len(pictured):
            finding = illustrate(finding, int(np.searchsorted(detections, pictured[0])))
        findings.append(finding)
    return sorted(findings, key=lambda finding: finding.start_m or 0)


def _objects(regions: Regions, classes: np.ndarray) -> Ints:
    """A label that neighbours share, unless the detector gave them different classes."""
    reach = replace(regions, start_m=regions.start_m - JOIN_M, end_m=regions.end_m + JOIN_M)
    first, second = reach.touching(regions)
    alike = (classes[first] == classes[second]) | (classes[first] == "") | (classes[second] == "")
    return clusters(len(regions), first[alike], second[alike])


def _kinds(places: Places, ranges: Ranges) -> np.ndarray:
    """The detector's class, or what the feature that adds most to the branch's score indicates."""
    kinds = places.kind.astype(object)
    for sensor in SENSORS[1:]:
        weights, own = ANOMALY[sensor], places.sensor == sensor
        shares = np.nan_to_num(terms(places, weights, ranges)[own]) * [*weights.values()]
        kinds[own] = np.array([INDICATES[name] for name in weights])[shares.argmax(axis=1)]
    return kinds


def _finding(places: Places, verdicts: Verdicts, members: Ints, kind: str) -> Finding:
    regions, surest, belief = places.regions[members], members[0], verdicts.belief
    angle_deg, span_deg = _arc(regions)
    said = zip(SENSORS, verdicts.evidence.scores[surest], verdicts.evidence.reliabilities[surest], strict=True)
    loss_mm = np.fmax.reduce(places.features["wall_loss_mm"][members])
    return Finding(
        kind=kind,
        status="confirmed",
        start_m=regions.start_m.min(),
        end_m=regions.end_m.max(),
        angle_deg=angle_deg,
        span_deg=span_deg,
        size_mm=_known(loss_mm) if kind == "wall_thinning" else None,
        confidence=_known(belief.confidence[surest]),
        uncertainty=_known(belief.uncertainty[surest]),
        conflict=_known(belief.conflict[surest]),
        testimony=tuple(
            Testimony(sensor=sensor, score=_known(score), reliability=_known(rho) or 0.0) for sensor, score, rho in said
        ),
    )


def _arc(regions: Regions) -> tuple[float | None, float | None]:
    if (regions.span_deg >= 360).any():
        return None, 360.0
    if np.isnan(regions.angle_deg).any():
        return None, None
    angle_deg, span_deg = shortest_arc(regions.angle_deg, regions.span_deg)
    return (None, 360.0) if span_deg > 359.9 else (angle_deg, span_deg)


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
