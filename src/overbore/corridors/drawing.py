"""The corridor's page: the ranking, a map, and a strip along the chainage of each branch. It needs no script."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import jinja2
import shapely

from overbore.corridors.hazards import ON_PIPE_M, SUSPECTED, Hazard
from overbore.corridors.placing import Corridor
from overbore.report import wording
from overbore.report.page import asset
from overbore.report.scales import range_of, ticks
from overbore.results.pipes import SLIVER_M

WIDTH, MAP_HEIGHT = 1100, 420
LABELLED = 30  # the worst findings; more labels would hide each other
TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("overbore.corridors", "."), autoescape=True)
Stretches = list[tuple[float, float]]


@dataclass(frozen=True)
class Cover:
    """Which chainages of a branch neither survey says anything about."""

    length_m: float
    no_radar: Stretches
    no_crawler: Stretches

    @property
    def untouched(self) -> bool:
        """Whether neither survey saw any of it."""
        unseen_m = sum(end_m - start_m for start_m, end_m in self.no_radar + self.no_crawler)
        return unseen_m > 2 * self.length_m - SLIVER_M


def covers(corridor: Corridor, within_m: float) -> list[Cover]:
    """For each branch, where no radar line saw the ground within `within_m`, and where no crawler saw the wall."""
    radar, crawler = (
        shapely.union_all([line.buffer(reach_m, cap_style="flat") for _, line in lines])
        for lines, reach_m in ((corridor.scanned, within_m), (corridor.driven, ON_PIPE_M))
    )
    return [Cover(line.length, _outside(line, radar), _outside(line, crawler)) for line in corridor.route.branches]


def _outside(branch: shapely.LineString, seen: shapely.Geometry) -> Stretches:
    """Each part is found from its middle, since both ends of a ring main have one position."""
    parts = shapely.get_parts(branch.difference(seen))
    middles = ((branch.project(part.interpolate(0.5, normalized=True)), part.length / 2) for part in parts)
    return sorted((max(at_m - half_m, 0.0), at_m + half_m) for at_m, half_m in middles if 2 * half_m > SLIVER_M)


def page(corridor: Corridor, cover: list[Cover], within_m: float, folder: Path) -> str:
    """The page as HTML, for a place in `folder`."""
    points = [hazard.point for hazard in corridor.hazards if hazard.point is not None]
    shapes = [*corridor.route.branches, *(line for _, line in corridor.scanned + corridor.obscured), *points]
    east, north = (range_of(axis, 20) for axis in shapely.get_coordinates(shapes).T)
    per_m = min(WIDTH / (east[1] - east[0]), MAP_HEIGHT / (north[1] - north[0]))

    def pixels(shape: shapely.Geometry) -> list[list[float]]:
        offsets = shapely.get_coordinates(shape) - (sum(east) / 2, sum(north) / 2)
        return (offsets * (per_m, -per_m) + (WIDTH / 2, MAP_HEIGHT / 2)).round(1).tolist()

    return TEMPLATES.get_template("corridor.html").render(
        corridor=corridor,
        covers=cover,
        within_m=within_m,
        style=asset("report.css"),
        width=WIDTH,
        height=MAP_HEIGHT,
        pixels=pixels,
        per_m=per_m,
        polyline=lambda shape: " ".join(f"{x},{y}" for x, y in pixels(shape)),
        manholes={shape.wkb: (name, shape) for name, shape in reversed(corridor.route.manholes.items())}.values(),
        link=lambda hazard: _address(hazard, folder),
        ticks=ticks,
        wording=wording,
        labelled=LABELLED,
        suspected=SUSPECTED,
    )


def _address(hazard: Hazard, folder: Path) -> str:
    """Relative, so that the folders can travel together. Another drive has no relative path."""
    report, fragment = hazard.link
    near = report.anchor == folder.anchor
    return f"{quote(Path(os.path.relpath(report, folder)).as_posix()) if near else report.as_uri()}#{fragment}"
