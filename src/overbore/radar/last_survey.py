"""The result folder given as `--previous`, and the search in it for the line that a new one repeats."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from overbore.arrays import Floats
from overbore.errors import UsageError
from overbore.radar import alignment
from overbore.radar.change import Repeat
from overbore.radar.conditioning import Line
from overbore.radar.formats import gps
from overbore.results.evidence import LineTrack, Radargram
from overbore.results.folder import open_result, read_source
from overbore.results.subfolder import Subfolder

NEARBY_M, MOST_NEIGHBOURS = 10.0, 3  # lines that are tried when the name does not tell
MOST_WITHOUT_GPS = 20
NOT_REPEATED = "No line of the last survey shows this ground, so changes are not marked."


@dataclass(frozen=True)
class LastLine:
    """A line of the last survey."""

    name: str
    evidence: Subfolder
    places: Floats  # (points, 2) latitudes and longitudes along it


@dataclass(frozen=True)
class LastSurvey:
    """The radar lines of an earlier result folder."""

    lines: tuple[LastLine, ...]

    @classmethod
    def open(cls, previous: str | Path) -> "LastSurvey":
        """Index the folder."""
        result, lines = open_result(previous), []
        for name, source in result.sources.items():
            evidence = result.evidence(name)
            if source.radar and source.radar.velocity_m_ns and (track := evidence.read_arrays("track", LineTrack)):
                lines.append(LastLine(name, evidence, _places(track.latitude, track.longitude)))
        if not lines:
            raise UsageError(previous, "it holds no radar lines", "Give the result folder of the last radar survey.")
        return cls(tuple(lines))

    def find(self, line: Line, raw: NDArray[np.int8]) -> Repeat | None:
        """The first likely line whose echoes match those of this line's raw picture."""
        now = alignment.texture(raw)
        for last in self._likely(line):
            old = last.evidence.read_arrays("radargram", Radargram)
            track = last.evidence.read_arrays("track", LineTrack)
            assert old and old.spacing_m and old.interval_ns and old.row_depth_m is not None and track
            longer = old.interval_ns / line.interval_ns
            then = alignment.texture(old.raw, old.spacing_m / line.spacing_m, longer)
            if aligned := alignment.align(now, then, line.spacing_m):
                depth_m = np.interp(np.arange(then.shape[1]) / longer, np.arange(len(old.raw)), old.row_depth_m)
                return Repeat(line, read_source(last.evidence), track, depth_m, now, then, aligned)
        return None

    def _likely(self, line: Line) -> list[LastLine]:
        """The line of the same name, then the nearest by GPS; without GPS, any line of a small survey."""
        places = _places(line.route.latitude, line.route.longitude) if line.route else _places(None, None)
        apart_m = {last.name: _apart_m(places, last.places) for last in self.lines}
        near = [last for last in self.lines if last.name != line.name and not apart_m[last.name] > NEARBY_M]
        near.sort(key=lambda last: np.nan_to_num(apart_m[last.name], nan=NEARBY_M))
        namesake = [last for last in self.lines if last.name == line.name]
        return namesake + near[: MOST_NEIGHBOURS if line.route else MOST_WITHOUT_GPS]


def _places(latitude: Floats | None, longitude: Floats | None) -> Floats:
    if latitude is None or longitude is None:
        return np.empty((0, 2))
    return np.column_stack([latitude, longitude])[np.isfinite(latitude)][:: 1 + len(latitude) // 1000]


def _apart_m(first: Floats, second: Floats) -> float:
    """How near two lines run where they are nearest, or NaN if either has no GPS."""
    if not (len(first) and len(second)):
        return np.nan
    first = first[:: 1 + len(first) // 50]
    points = gps.local_m(*np.concatenate([first, second]).T) @ np.array([1, 1j])
    return float(np.quantile(np.abs(points[: len(first), None] - points[len(first) :]).min(axis=1), 0.25))
