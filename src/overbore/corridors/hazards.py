"""Ranking along a corridor. Soil washes into a broken pipe and leaves a void, so the two together come first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import shapely

from overbore.corridors.route import Station
from overbore.report import wording
from overbore.report.digest import Row

BREACHES = ("crack", "joint_offset")  # they open the pipe to the soil
BREACH_CODES = ("BAB", "BAC", "BAJ", "BAO", "BAP", "BBD", "BBF", "PL", "CK", "TJ")  # as a reviewer may enter them
ON_PIPE_M = 0.01
COLLAPSE, SUSPECTED, VOID_BESIDE, DEFECT, VOID_AWAY, UNPLACED, TO_CHECK = range(7)


@dataclass(frozen=True)
class Hazard:
    """A finding on the route."""

    row: Row
    survey: str  # the result folder's name
    label: str  # the finding's id, which is only unique within its folder, and that folder's letter
    link: tuple[Path, str]  # the report that holds its evidence, and its address there
    station: Station | None = None  # None if it could not be placed
    point: shapely.Point | None = None  # on the route's plane
    tunnel: shapely.LineString | None = None  # that a void is part of
    tier: int = UNPLACED
    why: str = "Not placed on the route"

    @property
    def firm(self) -> bool:
        """Whether it needs action in its own right."""
        return self.row.assessment.standing == "act"

    @property
    def breach(self) -> bool:
        """Whether the pipe is broken or displaced here."""
        return self.row.finding.kind in BREACHES or (self.row.assessment.code or "").upper().startswith(BREACH_CODES)

    @property
    def name(self) -> str:
        """The object that it is, or is a crossing of."""
        finding = self.row.finding
        if self.tunnel is not None:
            return f"tunnel {self.label.removesuffix(finding.id)}{finding.structure}"
        return f"{wording.kind(finding.kind).lower()} {self.label}"

    def clearance_m(self, other: shapely.Geometry) -> float:
        """The least distance to `other` that this void's extent and the uncertainty of its position allow."""
        finding = self.row.finding
        slack_m = _half_m(self.row) + (finding.position_error_m or 0.0)
        return min(shape.distance(other) for shape in (self.point, self.tunnel) if shape is not None) - slack_m


def rank(hazards: Sequence[Hazard], route: shapely.Geometry, driven: shapely.Geometry, within_m: float) -> list[Hazard]:
    """Give each hazard its tier and the reason, and sort them worst first. `driven` is where a crawler went."""
    placed = [hazard for hazard in hazards if hazard.point is not None]
    beside = [one for one in placed if one.row.leg is None and one.clearance_m(route) <= within_m]
    defects = [hazard for hazard in placed if hazard.row.leg is not None]
    neighbours: dict[str, list[Hazard]] = {hazard.label: [] for hazard in hazards}
    for void in beside:
        for defect in defects:
            if void.clearance_m(defect.point) - _half_m(defect.row) <= within_m:
                neighbours[void.label].append(defect)
                neighbours[defect.label].append(void)
    near = {void.label for void in beside}
    judged = [_judged(hazard, neighbours[hazard.label], hazard.label in near, route, driven) for hazard in hazards]
    return sorted(judged, key=lambda hazard: (hazard.tier, hazard.row.leg is not None, hazard.row.rank))


def _judged(
    hazard: Hazard, neighbours: list[Hazard], beside: bool, route: shapely.Geometry, driven: shapely.Geometry
) -> Hazard:
    if hazard.point is None:
        return hazard if hazard.firm else replace(hazard, tier=TO_CHECK)
    if partners := [other for other in neighbours if hazard.breach or other.breach]:
        tier = COLLAPSE if hazard.firm and any(other.firm for other in partners) else SUSPECTED
        lead = "Collapse risk" if tier == COLLAPSE else "Possible collapse risk"
        return replace(hazard, tier=tier, why=f"{lead}: beside {_named(partners)}")
    if hazard.row.leg is not None:
        tier, why = DEFECT, f"Beside {_named(neighbours)}" if neighbours else "In the pipe"
    elif not beside:
        tier, why = VOID_AWAY, "Away from the pipe"
    elif neighbours:
        tier, why = VOID_BESIDE, f"Beside {_named(neighbours)}"
    else:
        nearest = shapely.get_point(shapely.shortest_line(route, hazard.point), 0)
        inspected = driven.distance(nearest) < ON_PIPE_M
        state = "no defect was found in what was seen" if inspected else "it was not inspected"
        tier, why = VOID_BESIDE, f"Beside the pipe, where {state}"
    return replace(hazard, tier=tier if hazard.firm else TO_CHECK, why=why)


def _named(hazards: Sequence[Hazard]) -> str:
    return ", ".join(dict.fromkeys(one.name for one in hazards))


def _half_m(row: Row) -> float:
    return ((row.finding.end_m or 0.0) - (row.finding.start_m or 0.0)) / 2
