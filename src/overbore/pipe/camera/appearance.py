"""The camera's branch of the default method: what the frames showed, as one candidate for each place on the wall."""

import math

import numpy as np
from scipy.ndimage import median_filter

from overbore.arrays import Bools, Image
from overbore.findings import Finding, Photo, Testimony
from overbore.pipe.branch import Setting
from overbore.pipe.camera import cracks
from overbore.pipe.camera.album import Album
from overbore.pipe.camera.daylight import find_slits, follow_slits
from overbore.pipe.camera.detector import Detector
from overbore.pipe.camera.lines import trace_lines
from overbore.pipe.camera.mosaic import Mosaic
from overbore.pipe.camera.quality import JUDGEABLE, ramp
from overbore.pipe.camera.sightings import RINGS, SLACK_RADII, Region, Sighting, Viewpoint, place
from overbore.pipe.camera.tracks import (
    LISTED_SCORE,
    STRONG_SCORE,
    VIEWPOINT_M,
    Track,
    at_joints,
    follow_boxes,
    joined,
    rough,
    seconded,
)
from overbore.pipe.measurements import Frame

# A place stays in view for two or three radii of travel. The detector costs thrice the rest, and gets fewer frames.
STEP_RADII, DETECTOR_STEP_RADII = 0.4, 0.75
NEARLY_M, TURN_DEG = 0.02, 8
FAINTEST_BOX = 0.25  # of the detector's `strong`
FAINTEST_SCORE = 0.1
CLUTTER_VIEWS = 21
RING_DEG = 300  # anything wider has no clock position
LEAST_SEEN = 0.4  # of a place
SILENCE = 0.2  # the score of wall on which nothing showed
# How much the camera's silence says against a large defect of each kind, and the size in mm that is large to it.
OBSERVABILITY = {
    "crack": (0.9, 2), "spalling": (0.35, 20), "joint_offset": (0.3, 40), "deformation": (0.15, 100),
    "deposit": (0.4, 40), "obstacle": (0.5, 60), "intrusion": (0.5, 40),
}  # fmt: skip


class Branch:
    """The camera as a `Witness`."""

    def __init__(self, setting: Setting) -> None:
        self._bore = setting.bore
        self.step_m = max(VIEWPOINT_M, STEP_RADII * self._bore.radius_m / 2)  # half steps are for a second look
        self._detector, self._mosaic, self._album = Detector(setting.detector), Mosaic(setting), Album(setting)
        self._boxes: list[Sighting] = []
        self._slits: list[Sighting] = []
        self._marks: list[cracks.Mark] = []
        self._clutter: list[float] = []  # of each view
        self._traced: Frame | None = None
        self._detected: Frame | None = None
        self._curious = False  # the last frame showed a line that one view cannot settle
        self._detected_m: list[float] = []
        self._tracks: list[Track] = []
        if unsought := [kind.replace("_", " ") for kind in OBSERVABILITY if kind not in self._detector.kinds]:
            setting.notes.append(f"The detector was not trained to find these in the frames: {', '.join(unsought)}.")

    def add(self, frame: Frame) -> None:
        """Paint the wall that a frame shows, and note its lines and its boxes."""
        if not (self._curious or self._moved(self._traced, frame, STEP_RADII)):
            return
        image, bore = frame.image(), self._bore
        shown = self._mosaic.add(frame, image)
        if shown.quality.reliability < JUDGEABLE:
            return
        view = Viewpoint(len(self._clutter), float(frame.time_s), float(frame.position_m[0]), shown.quality.reliability)
        wall = shown.wall_pixels(frame, bore)
        lines = trace_lines(image, wall)
        slits = [slit for streak in find_slits(image, wall) if (slit := place(streak, view, frame, bore))]
        marks = [mark for line in lines if (mark := cracks.place_line(line, view, frame, bore))]
        due = self._moved(self._detected, frame, DETECTOR_STEP_RADII)
        boxes = self._detect(image, shown.overlay, view, frame) if due else []
        self._clutter.append(cracks.clutter_of(lines))
        self._traced, self._curious = frame, cracks.unsettled(marks, self._clutter[-1])
        self._marks += marks
        self._boxes += boxes
        self._slits += slits
        if boxes or slits or any(mark.kind == "joint" or mark.evidence >= cracks.LEAST_EVIDENCE for mark in marks):
            self._album.keep(view, image)

    def nominate(self) -> list[Finding]:
        """One candidate for each object."""
        radius_m, slack_m = self._bore.radius_m, SLACK_RADII * self._bore.radius_m
        clutter = median_filter(self._clutter, CLUTTER_VIEWS)
        boxed = follow_boxes(self._boxes, np.array(self._detected_m), clutter, self._detector.strong, radius_m)
        boxed = rough(boxed, [mark for mark in self._marks if mark.kind == "crack"], slack_m)
        traced = cracks.follow_cracks(self._marks, clutter, radius_m)
        joints = cracks.follow_joints(self._marks, radius_m)
        tracks = at_joints(seconded(joined(traced, 0.05 + 2 * slack_m), boxed, slack_m), joints, 1.5 * radius_m)
        tracks += follow_slits(self._slits, radius_m)
        self._tracks = joined([track for track in tracks if track.score >= FAINTEST_SCORE], slack_m)
        return [self._finding(track) for track in (*self._tracks, *self._plain(joints))]

    def testify(self, candidate: Finding) -> Testimony:
        """What the camera saw where another sensor nominated a defect."""
        assert candidate.start_m is not None and candidate.end_m is not None
        if candidate.kind not in self._detector.kinds or candidate.kind not in OBSERVABILITY:
            return Testimony(sensor="camera", score=None, observability=0, reason="The camera cannot see this kind.")
        most, large_mm = OBSERVABILITY[candidate.kind]
        observability = most * (0.6 if candidate.size_mm is None else ramp(candidate.size_mm, 0, large_mm))
        trust = self._mosaic.trust.patch(candidate.start_m, candidate.end_m, candidate.angle_deg, candidate.span_deg)
        if (trust > 0).mean() < LEAST_SEEN:
            reason = "The camera did not see this part of the wall: it is under water, dark or out of view."
            return Testimony(sensor="camera", score=None, observability=observability, reason=reason)
        span_deg = 360.0 if candidate.angle_deg is None else candidate.span_deg or 0.0
        region = Region(candidate.start_m, candidate.end_m, candidate.angle_deg or 0.0, span_deg)
        near = [t for t in self._tracks if t.kind == candidate.kind and t.region.touches(region, 0.25, 20)]
        if near:
            return _testimony(max(near, key=lambda track: track.score))
        return Testimony(
            sensor="camera",
            score=SILENCE,
            reliability=float(trust.mean()) / 100,
            observability=observability,
            reason="Nothing of the kind shows in the frames that passed this place.",
        )

    def _moved(self, last: Frame | None, frame: Frame, radii: float) -> bool:
        """Whether the camera has gone this far since the last frame, or has turned."""
        if last is None or abs(frame.position_m[0] - last.position_m[0]) >= radii * self._bore.radius_m - NEARLY_M:
            return True
        return bool(frame.rotation[:, 2] @ last.rotation[:, 2] < math.cos(math.radians(TURN_DEG)))

    def _detect(self, image: Image, overlay: Bools | None, view: Viewpoint, frame: Frame) -> list[Sighting]:
        self._detected = frame
        self._detected_m.append(view.camera_m)
        found = self._detector(image, FAINTEST_BOX * self._detector.strong, overlay)
        return [box for detection in found if (box := place(detection, view, frame, self._bore))]

    def _plain(self, joints: list[Track]) -> list[Track]:
        """The joints at which nothing was found. Where there is a LiDAR, it lists them."""
        if self._bore.measured_radius_m:
            return []
        rings = [
            track.region
            for track in self._tracks
            if track.kind in (*RINGS, "deformation") and track.score >= LISTED_SCORE
        ]
        return [joint for joint in joints if not any(ring.touches(joint.region, self._bore.radius_m) for ring in rings)]

    def _finding(self, track: Track) -> Finding:
        region, ring = track.region, track.region.span_deg > RING_DEG
        firm = track.score >= STRONG_SCORE and not track.doubt
        return Finding(
            kind=track.kind,
            status="feature" if track.kind == "joint" else "confirmed" if firm else "review",
            start_m=region.start_m,
            end_m=region.end_m,
            angle_deg=None if ring else region.angle_deg,
            span_deg=360.0 if ring else region.span_deg,
            size_mm=track.size_mm,
            video_s=track.best.view.time_s,
            testimony=(_testimony(track),),
            photo=Photo(file=self._album.publish(track.best.view), box=track.best.box),
        )


def _testimony(track: Track) -> Testimony:
    reason = f"Seen from {track.views} viewpoint{'s' * (track.views > 1)}"
    reason += f", but {track.doubt}." if track.doubt else ", at one place on the wall."
    # A faint sighting is a little evidence for a defect, and never firm evidence against one.
    most = OBSERVABILITY.get(track.kind, (0.0, 0))[0]
    observability = most + (1 - most) * ramp(track.score, 0.3, 0.5)
    reliability = track.best.view.reliability
    return Testimony(
        sensor="camera", score=track.score, reliability=reliability, observability=observability, reason=reason
    )
