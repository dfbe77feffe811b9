"""Which of the dark lines on a wall are cracks.

A crack is thin for its darkness, has the same plain wall on both sides, and wanders. Joints and runs of dirt follow the
ring, seams and tide marks follow the pipe, and the shadows in a spall have rough wall beside them.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats
from overbore.pipe.camera.lines import Line
from overbore.pipe.camera.projection import to_wall
from overbore.pipe.camera.quality import ramp
from overbore.pipe.camera.sightings import SLACK_RADII, Region, Sighting, Viewpoint, grouped
from overbore.pipe.camera.tracks import VIEWPOINT_M, VOTERS, Track, doubt_about, views_of
from overbore.pipe.measurements import Frame
from overbore.pipe.pose import Bore

FURTHEST_RADII = 3.5
TURN_PX = 16  # a line's wandering is how much it turns over this length
BLUR_PX = 2.4  # the width at which the finest line is drawn
RESOLVED_PX, RESOLVED_DEPTH = 3.5, 0.4
TELLING_WEIGHT = 150  # a lighter line is worth keeping only if it looks like a crack
LEAST_EVIDENCE = 15
RING_DEG = 150
LINES_OF_AN_OBJECT = 3  # further lines in a frame are the wall's own
PLAIN_CLUTTER = 400  # their weight on a plain wall
MOST_CLUTTER = 1.3  # on a wall that is more lined than this, no line confirms itself
PORES_M = (0.04, 0.1)  # a shorter line is a row of pores
EVEN_ODDS = 140  # evidence
STILL_LINE = 0.01  # of the picture: a line that moves less with the camera's travel is on the lens
LINED_WALL = "the wall has many other lines"


@dataclass(frozen=True)
class Mark(Sighting):
    """A line on the wall. Its confidence is how much it looks like a crack."""

    weight: float
    width_mm: float | None  # where the picture resolves it

    @property
    def evidence(self) -> float:
        """The share of its weight that speaks for a crack."""
        return self.weight * self.confidence


def place_line(line: Line, view: Viewpoint, frame: Frame, bore: Bore) -> Mark | None:
    """A line as a `crack`, or as a `joint` if it is most of a ring; None if it is too far off or tells nothing."""
    along = line.across[:, ::-1] * [-1, 1]
    pixels = np.vstack([line.points, line.points + along, line.points + line.across])
    chainage_m, angle_deg = np.reshape(to_wall(frame, bore, pixels), (2, 3, -1))
    if np.median(chainage_m[0]) - view.camera_m > FURTHEST_RADII * bore.radius_m:
        return None
    # What a step of one pixel along the line, and one across it, is on the wall.
    lengthwise = chainage_m[1:] - chainage_m[0]
    around = np.radians((angle_deg[1:] - angle_deg[0] + 180) % 360 - 180) * bore.radius_m
    slant_deg = (np.degrees(np.arctan2(lengthwise[0], around[0])) + 90) % 180 - 90
    region, likeness = Region.around(chainage_m[0], angle_deg[0]), _likeness(line, slant_deg)
    if line.weight < TELLING_WEIGHT and likeness < 0.05:
        return None
    kind = "joint" if region.span_deg > RING_DEG and likeness < 0.2 and np.median(np.abs(slant_deg)) < 15 else "crack"
    if kind == "joint":
        low_m, high_m = np.percentile(chainage_m[0], [15, 85]).tolist()
        region = Region(low_m, high_m, 0.0, 360.0)
    pixel_m = np.abs(lengthwise[0] * around[1] - lengthwise[1] * around[0]) / np.hypot(lengthwise[0], around[0])
    size = np.array([frame.lens.width, frame.lens.height])
    corners = np.array([line.points.min(axis=0) - 6, line.points.max(axis=0) + 6]) / size
    x0, y0, x1, y1 = corners.clip(0, 1).ravel().tolist()
    whole, width_mm = bool(((corners > 0) & (corners < 1)).all()), _width_mm(line, pixel_m) if bore.known else None
    return Mark(view, kind, likeness, region, (x0, y0, x1, y1), whole, float(line.weight), width_mm)


def clutter_of(lines: Sequence[Line]) -> float:
    """How many times more this frame is lined than a plain wall is, by dirt, brush marks and ripples; at least 1."""
    return max(1.0, sum(float(line.weight) for line in lines[LINES_OF_AN_OBJECT:]) / PLAIN_CLUTTER)


def unsettled(marks: Sequence[Mark], clutter: float) -> bool:
    """Whether a frame shows a faint line on a plain wall. A hairline shows only in the last views before it passes."""
    strongest = max((mark.evidence for mark in marks if mark.kind == "crack"), default=0)
    return clutter <= MOST_CLUTTER and LEAST_EVIDENCE <= strongest < 10 * EVEN_ODDS


def follow_cracks(marks: Sequence[Mark], clutter: Floats, radius_m: float) -> list[Track]:
    """One track for each line that some frames took for a crack. `clutter` is the usual one round each view."""
    slack_m = SLACK_RADII * radius_m
    ordered = sorted(marks, key=lambda mark: mark.region.centre_m)
    centres_m = [mark.region.centre_m for mark in ordered]
    likely = [mark for mark in marks if mark.kind == "crack" and mark.evidence >= LEAST_EVIDENCE]
    tracks = []
    for group in grouped(likely, lambda one, other: one.region.touches(other.region, slack_m, 8)):
        best = max(group, key=lambda mark: mark.evidence)
        region = Region.joining([mark.region for mark in group if mark.evidence >= 0.1 * best.evidence])
        near = ordered[bisect_left(centres_m, region.start_m - 0.5) : bisect_right(centres_m, region.end_m + 0.5)]
        # Other views of the same place may show it to be part of a joint, or of a rough patch.
        own = set(group)
        others = [mark for mark in near if mark not in own and _same_place(region, mark, slack_m)]
        purity = sum(mark.evidence for mark in group) / sum(mark.weight for mark in (*group, *others))
        lined = float(clutter[best.view.index])
        length_m = math.hypot(region.end_m - region.start_m, math.radians(region.span_deg) * radius_m)
        odds = _evidence(group) * ramp(purity, 0.1, 0.6) * ramp(length_m, *PORES_M) / (EVEN_ODDS * lined**2)
        widths = [mark.width_mm for mark in group if mark.width_mm and mark.confidence > 0.5]
        support = [*group, *(mark for mark in others if mark.kind == "crack")]
        doubt = doubt_about(support, 2, STILL_LINE) or (LINED_WALL if lined > MOST_CLUTTER else "")
        width_mm = round(float(np.percentile(widths, 75)), 1) if widths else None
        tracks.append(Track("crack", region, odds / (1 + odds), best, views_of(support), doubt, width_mm))
    return tracks


def follow_joints(marks: Sequence[Mark], radius_m: float) -> list[Track]:
    """One track for each ring that several frames showed at one chainage."""
    rings = [mark for mark in marks if mark.kind == "joint"]
    tracks = []
    for group in grouped(rings, lambda one, other: one.region.touches(other.region, 3 * SLACK_RADII * radius_m)):
        if not doubt_about(group, 2, STILL_LINE):
            best = max(group, key=lambda mark: mark.weight)
            region = Region(best.region.centre_m, best.region.centre_m, 0.0, 360.0)
            tracks.append(Track("joint", region, 0.0, best, views_of(group)))
    return tracks


def _evidence(marks: Sequence[Mark]) -> float:
    """That of the few best frames, one for each viewpoint: passing a line again, or slowly, adds nothing."""
    frames: Counter[Viewpoint] = Counter()
    for mark in marks:
        frames[mark.view] += round(mark.evidence)
    best = {round(view.camera_m / VIEWPOINT_M): total for view, total in reversed(frames.most_common())}
    return sum(sorted(best.values())[-VOTERS:])


def _same_place(region: Region, mark: Mark, slack_m: float) -> bool:
    if mark.kind == "joint":  # a crack may run through a joint, or start from it
        return mark.region.holds(region, slack_m) and region.end_m - region.start_m < 0.15 + 2 * slack_m
    return region.holds(mark.region, slack_m, 5)


def _likeness(line: Line, slant_deg: Floats) -> float:
    """From 0 to 1. `slant_deg` is the line's angle to the ring at each point."""
    further = np.abs(np.hypot(*(line.points[:, None] - line.points).T) - TURN_PX).argmin(axis=1)
    heading_deg = np.degrees(np.arctan2(*line.across.T))
    on_wall, in_picture = (np.abs((turn - turn[further] + 90) % 180 - 90) for turn in (slant_deg, heading_deg))
    depth, uneven, width_px, slant, wanders, bends = np.median(
        [line.depth, line.uneven, line.width_px, np.abs(slant_deg), on_wall, in_picture], axis=1
    )
    long = ramp(np.hypot(*np.ptp(line.points, axis=0)), 15, 45)
    plain = ramp(uneven - 0.1 * depth, 0.12, 0.06) * ramp(depth / (uneven + 0.01), 0.6, 1.3)
    thin = ramp(width_px - 4 * depth, 4.5, 3)
    # A smooth arc proves nothing by its slant, since the camera's pose may be wrong.
    strays = max(ramp(slant, 15, 35) * ramp(bends, 4, 9), ramp(slant, 7, 13) * ramp(wanders, 7, 13))
    return long * plain * thin * strays


def _width_mm(line: Line, pixel_m: Floats) -> float | None:
    """Its greatest width, where it is dark right across and wider than the lens's blur."""
    resolved = (line.width_px >= RESOLVED_PX) & (line.depth > RESOLVED_DEPTH)
    resolved &= pixel_m < 1.5 * np.percentile(pixel_m, 25)  # elsewhere perspective has squeezed it
    resolved &= line.width_px < 1.7 * np.median(line.width_px)  # those are corners and forks
    if resolved.sum() < 8:
        return None
    return float(np.percentile(np.sqrt(line.width_px[resolved] ** 2 - BLUR_PX**2) * pixel_m[resolved], 95) * 1000)
