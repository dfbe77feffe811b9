"""One vote for each object, from all the frames that saw it.

Frames are not independent, so more of them never add up to more belief. They only show whether the thing holds its
place on the wall, as a defect does, or travels with the camera, as glare and a droplet on the lens do.
"""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from overbore.arrays import Floats
from overbore.pipe.camera.sightings import FURTHEST_RADII, RINGS, Region, Sighting, grouped

VOTERS = 3  # an object's score is the mean of so many of its best views
VIEWPOINT_M = 0.05  # frames that are nearer to each other than this are one viewpoint
STILL_BOX = 0.02  # of the picture
NEAREST_JOINTS_M = 0.45  # no pipe is laid in shorter lengths
STRONG_SCORE, LISTED_SCORE = 0.65, 0.39  # fusion confirms the one, and lists the other for review
WEAK_BOX = 0.35  # of the detector's `strong`: on real frames, most boxes above this are still right
DIRTY = (1.3, 2.3)  # clutter, from a plain wall's to that which three in four real frames exceed
CLEAR_LINE = 0.92  # a crack with such a score is no stray piece of something else
FEW_VIEWS = "it was seen from too few viewpoints"
SMOOTH = "it looks smooth, as a stain would"
TRAVELS = "it keeps its place in the picture, as glare, dirt on the lens or a continuous defect would"


@dataclass(frozen=True)
class Track:
    """One object."""

    kind: str
    region: Region
    score: float  # 0.5 is even odds
    best: Sighting  # the one to show
    views: int
    doubt: str = ""  # why the camera cannot confirm it alone, whatever its score
    size_mm: float | None = None


def follow_boxes(
    sightings: Sequence[Sighting], looked_m: Floats, clutter: Floats, strong: float, radius_m: float
) -> list[Track]:
    """One track for each object that the detector boxed, which it looked for from `looked_m`.

    A box above `strong` is probably real. A view that should have shown the object, and did not, votes against it.
    Among the `clutter` of a dirty wall the detector is less sure of the same defect, so weaker boxes are listed there.
    """
    viewpoints_m = np.unique(np.round(looked_m / VIEWPOINT_M)) * VIEWPOINT_M

    def linked(one: Sighting, other: Sighting) -> bool:
        if one.kind != other.kind:
            return False
        # Perspective places the far wall less surely.
        slack_m = (0.2 if one.kind in RINGS else 0.06) * max(one.ahead_m, other.ahead_m)
        together = one.region.holds(other.region, slack_m, 5) or other.region.holds(one.region, slack_m, 5)
        return together or (abs(one.view.camera_m - other.view.camera_m) < 2 * radius_m and _still(one, other))

    tracks = []
    for group in grouped(sightings, linked):
        votes = sorted(_by_viewpoint(group), key=lambda sighting: -sighting.confidence)
        confidences = [sighting.confidence for sighting in votes[:VOTERS]]
        behind = (votes[0].region.centre_m - viewpoints_m) / radius_m
        chances = int(((behind > 1) & (behind < FURTHEST_RADII)).sum())
        ballot = [*confidences, *[0] * (min(chances, VOTERS) - len(confidences))]
        mean = np.average(ballot, weights=VOTERS - np.arange(len(ballot)))
        weak_score = np.interp(clutter[votes[0].view.index], DIRTY, [WEAK_BOX * STRONG_SCORE, LISTED_SCORE])
        score = float(np.interp(mean, [0, WEAK_BOX * strong, strong, 1], [0, weak_score, STRONG_SCORE, 1]))
        good = [sighting for sighting in votes if sighting.confidence >= 0.6 * confidences[0]]
        best = max(good, key=lambda sighting: sighting.confidence * (1 + sighting.whole) / max(sighting.ahead_m, 0.01))
        # What reaches beyond the best view's sight is part of a long defect.
        further = [s.region for s in good if abs(s.region.centre_m - best.region.centre_m) > 1.5 * radius_m]
        region = best.region if best.kind in RINGS else Region.joining([best.region, *further])
        tracks.append(Track(best.kind, region, score, best, len(votes), doubt_about(good, 2, STILL_BOX)))
    return tracks


def joined(tracks: Sequence[Track], slack_m: float) -> list[Track]:
    """The tracks without those that are pieces of a stronger one."""
    kept: list[Track] = []
    for track in sorted(tracks, key=lambda track: -track.score):
        if not any(_piece(track, other, slack_m) for other in kept):
            kept.append(track)
    return kept


def at_joints(tracks: Sequence[Track], joints: Sequence[Track], reach_m: float) -> list[Track]:
    """Displaced joints moved to where the ring itself was traced, which a loose box only hints at."""

    def moved(track: Track) -> Track:
        near = [joint.region for joint in joints if joint.region.touches(track.region, reach_m)]
        ring = min(near, key=lambda ring: abs(ring.centre_m - track.region.centre_m), default=track.region)
        return replace(track, region=ring)

    return [moved(track) if track.kind in RINGS else track for track in tracks]


def rough(tracks: Sequence[Track], shadows: Sequence[Sighting], slack_m: float) -> list[Track]:
    """Spalls in doubt where no dark lines were traced in them. Broken wall throws shadows, and a stain does not."""

    def checked(track: Track) -> Track:
        if sum(track.region.holds(shadow.region, slack_m, 5) for shadow in shadows) >= 2:
            return track
        return replace(track, score=0.8 * track.score, doubt=track.doubt or SMOOTH)

    return [checked(track) if track.kind == "spalling" and track.score > 0.3 else track for track in tracks]


def seconded(traced: Sequence[Track], boxed: Sequence[Track], slack_m: float) -> list[Track]:
    """The tracer's cracks and the detector's objects together. They look for different things, so agreement counts."""
    tracks, spare = [], list(boxed)
    for track in sorted(traced, key=lambda track: -track.score):
        near = [box for box in spare if box.region.touches(track.region, slack_m, 5)]
        if track.score < CLEAR_LINE and any(box.kind == "spalling" and box.score > 0.45 for box in near):
            continue  # the shadow under its rim
        boxes = [box for box in near if box.kind == "crack"]
        box = max(boxes, key=lambda box: box.score, default=None)
        if box and track.score > 0.1:
            spare = [other for other in spare if other not in boxes]
            lead = track if track.score >= min(box.score, 0.5) else replace(box, size_mm=track.size_mm)
            agreed = min(track.score, box.score) >= 0.4 and not {track.doubt, box.doubt} & {TRAVELS}
            doubt = "" if agreed and max(track.views, box.views) > 1 else lead.doubt
            track = replace(lead, score=1 - (1 - track.score) * (1 - box.score), doubt=doubt)
        tracks.append(track)
    return [*tracks, *spare]


def doubt_about(sightings: Sequence[Sighting], least_views: int, still: float) -> str:
    """Why these sightings do not show a thing that holds its place on the wall; empty if they do."""
    votes = _by_viewpoint(sightings)
    if len(votes) < least_views:
        return FEW_VIEWS
    return TRAVELS if np.mean([_still(*pair, still) for pair in pairwise(votes)]) > 0.5 else ""


def views_of(sightings: Sequence[Sighting]) -> int:
    """From how many viewpoints they were made."""
    return len(_by_viewpoint(sightings))


def _by_viewpoint(sightings: Sequence[Sighting]) -> list[Sighting]:
    """The surest from each viewpoint, in order along the pipe. A stop or a pull-back adds none."""
    votes: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda sighting: -sighting.confidence):
        camera_m = sighting.view.camera_m
        at = bisect(votes, camera_m, key=lambda vote: vote.view.camera_m)
        if all(abs(camera_m - vote.view.camera_m) > 0.9 * VIEWPOINT_M for vote in votes[max(at - 1, 0) : at + 1]):
            votes.insert(at, sighting)
    return votes


def _still(one: Sighting, other: Sighting, share: float = STILL_BOX) -> bool:
    return max(abs(a - b) for a, b in zip(one.box, other.box, strict=True)) < share


def _piece(track: Track, whole: Track, slack_m: float) -> bool:
    if track.kind != whole.kind:
        return False
    if track.kind in RINGS:
        return whole.region.touches(track.region, NEAREST_JOINTS_M)
    return (
        whole.region.touches(track.region, slack_m, 20)
        if track.score < CLEAR_LINE
        else whole.region.holds(track.region)
    )
