"""Puts the findings of result folders, and what their surveys covered, on the route."""

import string
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
from shapely.ops import substring

from overbore.corridors.hazards import COLLAPSE, Hazard
from overbore.corridors.route import Reach, Route
from overbore.exports import gis
from overbore.report.digest import Digest, Row, Sheet
from overbore.results.pipes import Leg, Pipe

MISMATCH = 0.05  # of the length, and at least a metre, between a pipe as surveyed and as drawn
FAR_M = 500.0  # a radar line that comes no nearer than this belongs to another site


@dataclass
class Corridor:
    """All that is known along a route. Shapes are on the route's plane."""

    route: Route
    hazards: list[Hazard] = field(default_factory=list)  # worst first, once ranked
    surveys: list[tuple[str, str]] = field(default_factory=list)  # each folder's letter and name
    scanned: list[tuple[str, shapely.LineString]] = field(default_factory=list)  # radar lines, where they saw
    obscured: list[tuple[str, shapely.LineString]] = field(default_factory=list)  # and where they did not
    driven: list[tuple[str, shapely.LineString]] = field(default_factory=list)  # pipe that a crawler inspected
    notes: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)  # pipes and lines that could not be put on the route

    @property
    def collapse_risks(self) -> int:
        """How many voids lie beside a broken or displaced pipe. A mapped tunnel counts once."""
        return len({hazard.name for hazard in self.hazards if hazard.tier == COLLAPSE and hazard.row.leg is None})


def place(surveys: Sequence[Digest], route: Route) -> Corridor:
    """Place every sheet of every folder. A finding that cannot be placed is still listed."""
    corridor = Corridor(route)
    pipes = [sheet.pipe for survey in surveys for sheet in survey.sheets if sheet.pipe]
    for index, survey in enumerate(surveys):
        letter = string.ascii_uppercase[index % 26] * (index // 26 + 1) if len(surveys) > 1 else ""
        corridor.surveys.append((letter, survey.title))
        corridor.notes += [f"{survey.title}: {warning}" for warning in survey.warnings]
        tunnels = {
            t.id: route.to_plane(shapely.LineString(np.fliplr(t.path))) for t in survey.tunnels if len(t.path) > 1
        }
        for number, sheet in enumerate(survey.sheets):
            reach = _lay_pipe(corridor, sheet, sheet.pipe, pipes) if sheet.pipe else None
            if not sheet.pipe:
                _lay_line(corridor, survey, sheet)
            for row in (row for row in sheet.rows if row.assessment.standing in ("act", "check")):
                finding, label = row.finding, "-".join(filter(None, (letter, row.finding.id)))
                station = point = None
                if reach and sheet.pipe and row.leg and (own_m := row.assessment.finding.centre_m) is not None:
                    station = reach.station(own_m, backwards=_backwards(sheet.pipe, row.leg))
                    point = route.point(station)
                elif point := _on_ground(route, row):
                    station = route.locate(point)
                link, tunnel = (
                    (survey.result.report, f"{number}/{row.assessment.key}"),
                    tunnels.get(finding.structure or ""),
                )
                corridor.hazards.append(Hazard(row, survey.title, label, link, station, point, tunnel))
    return corridor


def _on_ground(route: Route, row: Row) -> shapely.Point | None:
    finding = row.finding
    if row.leg or finding.latitude is None or finding.longitude is None:
        return None
    point = route.to_plane(shapely.Point(finding.longitude, finding.latitude))
    return point if shapely.distance(route.branches, point).min() <= FAR_M else None


def _lay_pipe(corridor: Corridor, sheet: Sheet, pipe: Pipe, pipes: Sequence[Pipe]) -> Reach | None:
    route = corridor.route
    if not pipe.extent_m:
        corridor.unplaced.append(f"{sheet.name}: it has no distances. Inspect it again with a distance log.")
        return None
    reach = route.reach(pipe.header)
    nameless = not route.manholes and not any(known.get("from_manhole") for known, _ in route.pieces)
    if reach is None and nameless and len(route.branches) == 1 and len({other.name for other in pipes}) == 1:
        reach = Reach(0, 0.0, route.branches[0].length)
        corridor.notes.append(f"{sheet.name}: the route names no manholes, so it is taken to be this pipe, as drawn.")
    if reach is None:
        remedy = "Give its line `from_manhole` and `to_manhole` or `pipe_id`, or add points named after its manholes."
        corridor.unplaced.append(f"{sheet.name}: the route does not name it. {remedy}")
        return None
    drawn_m, length_m = abs(reach.to_m - reach.from_m), pipe.header.length_m
    surveyed_m = length_m or max(drawn_m, *(leg.run.end_m or 0.0 for leg in pipe.legs))
    if abs(surveyed_m - drawn_m) > max(MISMATCH * drawn_m, 1.0):
        corridor.notes.append(
            f"{sheet.name}: it is {surveyed_m:.1f} m long by survey but {drawn_m:.1f} m on the route."
        )
    for leg in pipe.legs:
        for stretch in _inspected(leg):
            ends = (reach.station(end_m, backwards=_backwards(pipe, leg)).chainage_m for end_m in stretch)
            line = substring(route.branches[reach.branch], *(max(end_m, 0.0) for end_m in ends))
            corridor.driven += [(sheet.name, line)] if line.length else []
    return reach


def _lay_line(corridor: Corridor, survey: Digest, sheet: Sheet) -> None:
    route, fixes = corridor.route, gis.fixes_of(survey.result, sheet)
    if (whole := gis.path(fixes)) is None:
        corridor.unplaced.append(f"{sheet.name}: it has no coordinates. Only lines with GPS can be put on a route.")
        return
    if not shapely.distance(route.branches, route.to_plane(whole)).min() <= FAR_M:
        remedy = "Check that the route is this site's, and its CRS and the order of its axes."
        corridor.unplaced.append(f"{sheet.name}: it lies over {FAR_M:.0f} m from the route. {remedy}")
        return
    unmeasured = f"{survey.title}: its method did not measure how deep the radar saw, so no gaps are known."
    if sheet.coverage.get("radar") is None and unmeasured not in corridor.notes:
        corridor.notes.append(unmeasured)
    gaps = [gap.span or (-np.inf, np.inf) for gap in sheet.unseen]
    for shapes, stretches in (
        (corridor.scanned, _without((fixes[0, 0], fixes[-1, 0]), gaps)),
        (corridor.obscured, gaps),
    ):
        paths = (gis.path(fixes, *stretch) for stretch in stretches)
        shapes += [(sheet.name, route.to_plane(path)) for path in paths if path is not None]


def _inspected(leg: Leg) -> list[tuple[float, float]]:
    """Where the camera or the LiDAR saw the wall. The probe's narrow track alone would miss a break."""
    whole, seen = (leg.run.start_m or 0.0, leg.run.end_m or 0.0), []
    for sensor in (sensor for sensor in ("camera", "lidar") if leg.run.coverage.get(sensor)):
        seen += _without(whole, [(gap.start_m, gap.end_m) for gap in leg.source.gaps if gap.sensor in (None, sensor)])
    return _without(whole, _without(whole, seen))


def _backwards(pipe: Pipe, leg: Leg) -> bool:
    return pipe.header.reversed != (leg.mirror_m is not None)


def _without(
    stretch: tuple[float, float], gaps: Sequence[tuple[float | None, float | None]]
) -> list[tuple[float, float]]:
    """The parts of a stretch that lie in none of the gaps."""
    parts, reached_m = [], stretch[0]
    known = sorted((start_m, end_m) for start_m, end_m in gaps if start_m is not None and end_m is not None)
    for start_m, end_m in [*known, (stretch[1], stretch[1])]:
        if min(start_m, stretch[1]) > reached_m:
            parts.append((reached_m, min(start_m, stretch[1])))
        reached_m = max(reached_m, end_m)
    return parts
