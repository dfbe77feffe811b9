"""From several sensors' candidates to one place on the wall for each object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from overbore.findings import Finding, Sensor
from overbore.matching import Tolerance, distances, match

# The camera places things from perspective, and so less surely than the sensors that measure range or touch the wall.
SAME_KIND = Tolerance(along_m=0.12, angle_deg=25)
SAME_JOINT = Tolerance(along_m=0.24)  # no length of pipe is so short
JOINTS = {"joint", "joint_offset"}
SAME_PLACE = Tolerance(along_m=0.03, angle_deg=5)
UNLIKE_M = 1.5
MOSTLY = 0.6
BELIEVABLE = 0.65
FOUND_IN_LATERALS = ("intrusion", "obstacle")  # roots come in there
SUREST_FIRST: tuple[Sensor, ...] = ("lidar", "ultrasound", "camera")
# What else one sensor or another may take an object for.
PASSES_FOR = {
    "joint": {"joint_offset", "deformation"},
    "lateral": {"spalling", "intrusion", "deformation", "obstacle", "crack", "joint_offset"},
    "bend": {"deformation"},
    "joint_offset": {"crack", "spalling", "deformation", "wall_thinning"},
    "spalling": {"crack", "wall_thinning", "deformation", "deposit"},
    "deformation": {"spalling", "deposit", "obstacle", "intrusion", "wall_thinning"},
    "deposit": {"obstacle", "intrusion"},
    "obstacle": {"deposit", "intrusion"},
    "intrusion": {"obstacle", "deposit"},
    "crack": {"spalling"},
}


@dataclass(frozen=True)
class Merged:
    """One object, with the testimony of the sensors that nominated it."""

    finding: Finding
    eligible: bool  # may be confirmed: not if it rests on camera evidence that the camera itself doubts


def merge(candidates: Sequence[Finding], hear: Callable[[Merged], Merged]) -> tuple[list[Merged], list[Finding]]:
    """The places that may be defects, each heard by all sensors, and the features."""
    features = [place.finding for place in _same_kind([c for c in candidates if c.status == "feature"])]
    places = [hear(place) for place in _same_kind([c for c in candidates if c.status != "feature"])]
    places.sort(key=_rank, reverse=True)
    kept: list[Merged] = []
    for place in places:
        finding = place.finding
        alike = [i for i, other in enumerate(kept) if _passes_for(other.finding, finding)]
        harmless = [f for f in features if _finder(finding) != "lidar" and _passes_for(f, finding)]
        if twins := [i for i in alike if _within(kept[i].finding, finding)]:
            kept[twins[0]] = replace(kept[twins[0]], finding=_absorbed(kept[twins[0]].finding, finding))
        elif not any(_within(feature, finding) for feature in harmless) or finding.kind in FOUND_IN_LATERALS:
            # What the camera sees reaching out of a known object may be its rim, or a defect: a person decides.
            doubtful = bool(alike or harmless) and _finder(finding) == "camera"
            kept.append(replace(place, eligible=place.eligible and not doubtful))
    return kept, features


def _same_kind(candidates: Sequence[Finding]) -> list[Merged]:
    """Join what different sensors call by one name at one place. The surest of them gives the position."""
    places: list[Merged] = []
    for kind in sorted({candidate.kind for candidate in candidates}):
        joined: list[Merged] = []
        for sensor in SUREST_FIRST:
            own = [c for c in candidates if c.kind == kind and _finder(c) == sensor]
            pairs = match(own, [place.finding for place in joined], SAME_JOINT if kind in JOINTS else SAME_KIND)
            for i, candidate in enumerate(own):
                place = Merged(candidate, sensor != "camera" or candidate.status == "confirmed")
                if i in pairs:
                    joined[pairs[i]] = _joined(joined[pairs[i]], place)
                else:
                    joined.append(place)
        places += joined
    return places


def _joined(surer: Merged, other: Merged) -> Merged:
    finding = _with_evidence(surer.finding, other.finding)
    update = {
        "testimony": surer.finding.testimony + other.finding.testimony,
        "size_mm": other.finding.size_mm if finding.size_mm is None else finding.size_mm,
        "measures": other.finding.measures | finding.measures,
    }
    return Merged(finding.model_copy(update=update), surer.eligible or other.eligible)


def _with_evidence(finding: Finding, other: Finding) -> Finding:
    update = {
        "photo": finding.photo or other.photo,
        "video_s": other.video_s if finding.video_s is None else finding.video_s,
        "plots": finding.plots + other.plots,
    }
    return finding.model_copy(update=update)


def _absorbed(finding: Finding, other: Finding) -> Finding:
    """A measurement under another name is kept as a note."""
    note = finding.note
    if other.kind != finding.kind and other.size_mm is not None and (other.confidence or 0) >= BELIEVABLE:
        note = f"{note} It also reads as {other.kind.replace('_', ' ')} of {other.size_mm:.0f} mm.".strip()
    return _with_evidence(finding, other).model_copy(update={"note": note})


def _within(known: Finding, other: Finding) -> bool:
    """Whether most of `other`'s length lies in the known object, as nearly as its sensor places things."""
    slack_m = SAME_KIND.along_m * (2 if _finder(other) == "camera" and other.kind != "crack" else 1)
    (start_m, end_m), (first_m, last_m) = _extent(other), _extent(known)
    return min(end_m, last_m + slack_m) - max(start_m, first_m - slack_m) >= MOSTLY * (end_m - start_m)


def _extent(finding: Finding) -> tuple[float, float]:
    assert finding.start_m is not None and finding.end_m is not None
    return finding.start_m, finding.end_m


def _passes_for(known: Finding, other: Finding) -> bool:
    """Whether `other` touches the known object, under the same or a likely name."""
    if other.kind != known.kind and other.kind not in PASSES_FOR.get(known.kind, ()):
        return False
    (start_m, end_m), (first_m, last_m) = _extent(other), _extent(known)
    if start_m > last_m + 1 or end_m < first_m - 1:
        return False
    # Ovality or a thin wall along the whole pipe is not the dent or the pit within it.
    if (last_m - first_m) - (end_m - start_m) > UNLIKE_M and (_finder(other) != "camera" or other.kind != known.kind):
        return False
    tolerance = SAME_KIND if _finder(other) == "camera" and other.kind != "crack" else SAME_PLACE
    tolerance = SAME_JOINT if {known.kind, other.kind} <= JOINTS else tolerance
    # A long crack that runs through a joint or a spall is a defect of its own.
    tolerance = replace(tolerance, excess_m=0.3) if other.kind == "crack" else tolerance
    return bool(np.isfinite(distances([other], [known], tolerance)[0, 0]))


def _rank(place: Merged) -> float:
    """What can be confirmed comes first, and of that, measured shape names an object better than its looks do."""
    confidence = place.finding.confidence or 0
    firm = place.eligible and confidence >= BELIEVABLE
    return confidence + (3 - SUREST_FIRST.index(_finder(place.finding))) * firm


def _finder(finding: Finding) -> Sensor:
    return finding.testimony[0].sensor if finding.testimony else "lidar"
