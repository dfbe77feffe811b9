"""Where the pipe lies around the crawler, from the best sensor that can tell."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import least_squares

from overbore.arrays import Floats
from overbore.pipe.pose import Bore, Mount

PLACEHOLDER_RADIUS_M = 0.25
CONTRADICTION = 0.07  # nominal and true bores differ by a few percent


def find_bore(
    diameter_mm: float | None, clouds: Sequence[Floats], mounts: Mapping[str, Mount], notes: list[str]
) -> Bore:
    """The bore from a few sweeps (3, n) in base_link, or else from the rig's diameter and the sensors' mounts."""
    given_m = diameter_mm and diameter_mm / 2000
    fits = [fit for cloud in clouds if (fit := _cylinder(cloud, mounts["lidar"].position_m)) is not None]
    if fits:
        y, z, measured_m = (float(value) for value in np.median(fits, axis=0))
        if given_m and abs(measured_m / given_m - 1) > CONTRADICTION:
            notes.append(
                f"The rig gives a diameter of {diameter_mm:g} mm, but the LiDAR measures {measured_m * 2000:.0f} mm, "
                "which was used. Check that the rig file is this pipe's."
            )
        return Bore(measured_m, np.array([0, y, z]), measured_radius_m=measured_m)
    if not given_m:
        notes.append("The pipe's diameter is not known, so what the camera saw is placed only roughly.")
    radius_m = given_m or PLACEHOLDER_RADIUS_M
    if given_m and (probe := mounts.get("ultrasound")):  # it touches the wall, square on
        axis = probe.position_m - radius_m * probe.rotation[:, 0]
    else:  # operators centre the camera
        axis = next((mounts[name].position_m for name in ("camera", "lidar") if name in mounts), np.zeros(3))
    return Bore(radius_m, axis * [0, 1, 1], known=bool(given_m))


def _cylinder(cloud: Floats, sensor: Floats) -> Floats | None:
    """The axis (y, z) at base_link and the radius, or None if the points lie on no pipe."""
    points = cloud[:, :: max(1, cloud.shape[1] // 3000)].astype(float)
    if points.shape[1] < 200:
        return None
    ahead, aside, above = points - sensor[:, None]
    radius = float(np.median(np.hypot(aside, above)))
    # The far pipe may bend. Water, sediment and the crawler itself lie below, so the wall overhead is fitted first.
    near = np.abs(ahead) < 6 * radius
    kept, terms = near & (above > 0), np.array([sensor[1], sensor[2], radius, 0, 0])
    for _ in range(2):
        if kept.sum() < 100:
            return None
        terms = least_squares(_misfit, terms, args=(points[:, kept],), loss="soft_l1", f_scale=0.01, max_nfev=30).x
        on_wall = np.abs(_misfit(terms, points)) < 0.02 + 0.03 * radius
        if on_wall[kept].mean() < 0.5 or not 0.05 < terms[2] < 2.5:
            return None
        kept = near & on_wall
    return terms[:3]


def _misfit(terms: Floats, points: Floats) -> Floats:
    x, y, z = points
    return np.hypot(y - terms[0] - terms[3] * x, z - terms[1] - terms[4] * x) - terms[2]
