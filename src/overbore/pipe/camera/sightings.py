"""What single frames showed, placed on the wall and gathered into one track for each object."""

from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats
from overbore.matching import degrees_apart
from overbore.pipe.camera.detector import Detection
from overbore.pipe.camera.projection import to_wall
from overbore.pipe.measurements import Frame
from overbore.pipe.pose import Bore

FURTHEST_RADII = 5.0  # beyond this a pixel is worth too much pipe to place anything
RINGS = ("joint_offset",)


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

    def touches(self, other: "Region", along_m: float, around_deg: float) -> bool:
        """Whether the two overlap, give or take so much."""
        if self.start_m > other.end_m + along_m or other.start_m > self.end_m + along_m:
            return False
        return bool(degrees_apart(self.angle_deg, other.angle_deg) <= (self.span_deg + other.span_deg) / 2 + around_deg)


@dataclass(frozen=True)
class Sighting:
    """One frame's word on one object."""

    view: int  # which frame
    camera_m: float
    kind: str
    confidence: float
    region: Region
    box: tuple[float, float, float, float]  # as shares of the picture
    whole: bool  # not cut off by the picture's edge

    @property
    def ahead_m(self) -> float:
        """How far from the camera it was."""
        return self.region.centre_m - self.camera_m


def place(detection: Detection, view: int, frame: Frame, bore: Bore) -> Sighting | None:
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
    camera_m, whole = float(frame.position_m[0]), bool(inside.all() or (detection.kind in RINGS and inside[::2].all()))
    return Sighting(view, camera_m, detection.kind, detection.confidence, region, (x0, y0, x1, y1), whole)
