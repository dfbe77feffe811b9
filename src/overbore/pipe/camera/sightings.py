"""What single frames showed, placed on the wall, and grouped by object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from overbore.arrays import Floats
from overbore.pipe.camera.detector import Detection
from overbore.pipe.camera.projection import to_wall
from overbore.pipe.measurements import Frame
from overbore.pipe.pose import Bore

FURTHEST_RADII = 5.0  # beyond this a pixel is worth too much pipe to place anything
RINGS = ("joint_offset",)
FURTHEST_LINK_M = 1.0
SLACK_RADII = 0.1  # how far two frames may differ on where a near place is

S = TypeVar("S", bound="Sighting")


@dataclass(frozen=True)
class Region:
    """A patch of wall."""

    start_m: float
    end_m: float
    angle_deg: float
    span_deg: float

    @property
    def centre_m(self) -> float:
        """The middle of its extent along the pipe."""
        return (self.start_m + self.end_m) / 2

    @classmethod
    def around(cls, chainage_m: Floats, angle_deg: Floats) -> "Region":
        """The smallest one that holds these places."""
        angles = np.sort(angle_deg % 360)
        free = np.diff(angles, append=angles[0] + 360)
        span = 360 - float(free.max())
        centre = (float(angles[(free.argmax() + 1) % len(angles)]) + span / 2) % 360
        return cls(float(chainage_m.min()), float(chainage_m.max()), centre, span)

    @classmethod
    def joining(cls, regions: Sequence["Region"]) -> "Region":
        """The smallest one that holds these."""
        angles = [region.angle_deg + np.linspace(-0.5, 0.5, 25) * region.span_deg for region in regions]
        return cls.around(np.array([(region.start_m, region.end_m) for region in regions]), np.concatenate(angles))

    def holds(self, other: "Region", along_m: float = 0.0, around_deg: float = 0.0) -> bool:
        """Whether the other's centre lies in this one, give or take so much."""
        inside = self.start_m - along_m <= other.centre_m <= self.end_m + along_m
        return inside and _apart(self, other) <= self.span_deg / 2 + around_deg

    def touches(self, other: "Region", along_m: float = 0.0, around_deg: float = 0.0) -> bool:
        """Whether the two overlap, give or take so much."""
        if self.start_m > other.end_m + along_m or other.start_m > self.end_m + along_m:
            return False
        return _apart(self, other) <= (self.span_deg + other.span_deg) / 2 + around_deg


@dataclass(frozen=True)
class Viewpoint:
    """A frame that was looked through."""

    index: int
    time_s: float
    camera_m: float
    reliability: float


@dataclass(frozen=True)
class Sighting:
    """One frame's word on one object."""

    view: Viewpoint
    kind: str
    confidence: float
    region: Region
    box: tuple[float, float, float, float]  # as shares of the picture
    whole: bool  # not cut off by the picture's edge

    @property
    def ahead_m(self) -> float:
        """How far from the camera it was."""
        return self.region.centre_m - self.view.camera_m


def place(detection: Detection, view: Viewpoint, frame: Frame, bore: Bore) -> Sighting | None:
    """A box as a region of wall; None if it is too far off to place. A ring's box is centred on no wall at all."""
    size = np.array([frame.lens.width, frame.lens.height])
    box = np.array([[detection.x0, detection.y0], [detection.x1, detection.y1]])
    inside = np.concatenate([box[0] > 0.015 * size, box[1] < 0.985 * size])  # left, top, right, foot
    turn = np.radians(np.arange(0, 360, 15) + 180)
    outline = box.mean(axis=0) + np.column_stack([np.cos(turn), np.sin(turn)]) * (box[1] - box[0]) / 2
    chainage_m, angle_deg = to_wall(frame, bore, outline)
    ahead = (chainage_m - frame.position_m[0]) / bore.radius_m
    region = Region.around(chainage_m, angle_deg)
    if detection.kind in RINGS:
        # A box touches its ring at the sides that are neither cut off nor under water, and at most comes nearer.
        touching = np.sort(chainage_m[::6][inside & (np.abs(angle_deg[::6] - 180) > 35)])
        if not len(touching):
            return None
        ring_m = float(np.median(touching[touching < touching[0] + 0.6 * bore.radius_m]))
        region = Region(ring_m, ring_m, 0.0, 360.0)
    elif (near := ahead <= ahead.min() * 2.0).any():  # a box that reaches the far dark is loose there
        region = Region.around(chainage_m[near], angle_deg[near])
    if region.centre_m - frame.position_m[0] > FURTHEST_RADII * bore.radius_m:
        return None
    x0, y0, x1, y1 = (box / size).ravel().tolist()
    whole = bool(inside.all() or (detection.kind in RINGS and inside[::2].all()))
    return Sighting(view, detection.kind, detection.confidence, region, (x0, y0, x1, y1), whole)


def grouped(sightings: Sequence[S], linked: Callable[[S, S], bool]) -> list[list[S]]:
    """The sightings of each object: those that a chain of links joins. Only neighbours along the pipe are compared."""
    ordered = sorted(sightings, key=lambda sighting: sighting.region.start_m)
    groups = DisjointSet(range(len(ordered)))
    for first, one in enumerate(ordered):
        for second in range(first + 1, len(ordered)):
            if ordered[second].region.start_m > one.region.end_m + FURTHEST_LINK_M:
                break
            if linked(one, ordered[second]):
                groups.merge(first, second)
    return [[ordered[index] for index in sorted(group)] for group in groups.subsets()]


def _apart(one: Region, other: Region) -> float:
    return abs((one.angle_deg - other.angle_deg + 180) % 360 - 180)
