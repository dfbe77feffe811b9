"""Tables of places with made-up features."""

import numpy as np

from overbore.pipe.paper.parameters import Parameters
from overbore.pipe.paper.places import FEATURE_NAMES, Places, Regions

RADIUS_M = 0.4
UNIT = Parameters(ranges=dict.fromkeys(Parameters().ranges, (0, 1)))  # eq. 47 then changes nothing


def places_of(*rows):
    """Each row is the branch, the chainage and angle of a patch of 0.1 m by 10 degrees, and the features there."""
    return Places(
        Regions.of([(at_m - 0.05, at_m + 0.05, angle_deg, 10) for _, at_m, angle_deg, _ in rows]),
        RADIUS_M,
        np.array([sensor for sensor, *_ in rows]),
        np.array(["crack" if sensor == "camera" else "" for sensor, *_ in rows]),
        {name: np.array([row[3].get(name, np.nan) for row in rows], np.float32) for name in FEATURE_NAMES},
    )


def says(camera=np.nan, lidar=np.nan, ultrasound=np.nan):
    """Features that give these scores under `UNIT`, each with the reliability 0.8."""
    return {"detection": camera, "radial": lidar, "thinning": ultrasound}
