"""What the LiDAR saw at a place that another sensor nominated."""

from collections.abc import Sequence

import numpy as np

from overbore.arrays import Bools, Floats
from overbore.findings import Finding, Testimony
from overbore.matching import Tolerance, distances
from overbore.pipe.lidar.verdicts import (
    DEFORMATION,
    OFFSET_MM,
    PROTRUSION_MM,
    SPALL_MM,
    reliability_of,
    score_of,
    spall_limit_mm,
)

NEAR = Tolerance(along_m=0.08, angle_deg=10)
NEAR_JOINT = Tolerance(along_m=0.25)  # a camera places a ring poorly
FLOOR_MM = 0.3
LEAST_SEEN = 0.5  # of a patch; a ring is never seen whole
LEAST_RING_SEEN = 0.35
WIDEST_UNSEEN_CRACK_MM = 15.0
# How much of each kind shows in the wall's shape. Roots, grease and scale can be too thin, and so can flaking.
OBSERVABILITY = {
    "joint_offset": 1.0, "deformation": 1.0, "spalling": 0.85, "obstacle": 0.8, "intrusion": 0.5, "deposit": 0.4,
    "crack": 0.02, "wall_thinning": 0.02,
}  # fmt: skip
SAME_SHAPE = {
    "joint_offset": ("joint_offset", "joint", "bend"),
    "spalling": ("spalling", "lateral"),
    **dict.fromkeys(("deposit", "obstacle", "intrusion"), ("deposit", "obstacle", "intrusion")),
    "deformation": ("deformation",),
}


def testify(
    candidate: Finding, found: Sequence[Finding], seen: Bools, local_mm: Floats, error_mm: Floats, diameter_mm: float
) -> Testimony:
    """From the LiDAR's own findings and its maps' cells at the candidate's place."""
    kind, ring = candidate.kind, candidate.angle_deg is None or (candidate.span_deg or 0) >= 360
    observability = OBSERVABILITY.get(kind, 0.02)
    alike = [other for other in found if other.kind in SAME_SHAPE.get(kind, ())]
    apart_m = distances(alike, [candidate], NEAR_JOINT if kind == "joint_offset" else NEAR)[:, 0]
    if np.isfinite(apart_m).any():
        return alike[int(apart_m.argmin())].testimony[0].model_copy(update={"observability": observability})
    if seen.mean() < (LEAST_RING_SEEN if ring else LEAST_SEEN):
        reason = "The LiDAR did not see this part of the wall: it is under water, too near, or gave no returns."
        return Testimony(sensor="lidar", score=None, observability=observability, reason=reason)

    error = float(np.median(error_mm[seen])) + FLOOR_MM
    inward_mm, outward_mm = (max(float(side), 0) for side in np.quantile(local_mm[seen], [0.05, 0.95]) * [-1, 1])
    limit_mm, size_mm, reason = {
        "joint_offset": (OFFSET_MM, 0.0, "The pipe's axis runs on without a step."),
        "spalling": (
            spall_limit_mm(error - FLOOR_MM),
            outward_mm,
            f"The wall is nowhere more than {outward_mm + error:.0f} mm deep.",
        ),
        "deformation": (DEFORMATION * diameter_mm, inward_mm, "The pipe keeps its shape."),
        "crack": (SPALL_MM, 0.0, "The LiDAR cannot resolve a crack; the wall's shape says nothing either way."),
        "wall_thinning": (SPALL_MM, 0.0, "The LiDAR sees only the inner surface, not the wall's thickness."),
    }.get(kind, (PROTRUSION_MM, inward_mm, f"Nothing stands more than {inward_mm + error:.0f} mm proud of the wall."))
    if candidate.size_mm is not None and kind == "crack" and candidate.size_mm > WIDEST_UNSEEN_CRACK_MM:
        observability = 0.2
    elif candidate.size_mm is not None and kind in SAME_SHAPE:
        observability *= score_of(candidate.size_mm, error, limit_mm)
    reliability = reliability_of(error, limit_mm) * (1.0 if ring else float(seen.mean()))
    # Had there been enough to speak for a defect, the LiDAR would have nominated it.
    score = min(score_of(size_mm, error, limit_mm), 0.5)
    return Testimony(sensor="lidar", score=score, reliability=reliability, observability=observability, reason=reason)
