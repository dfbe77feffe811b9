"""Brings the other two sensors' features to each branch's places (section 2.2).

Time has only found the crawler's pose. Records are matched by where they lie on the wall.
"""

from collections.abc import Mapping

import numpy as np

from overbore.arrays import Floats
from overbore.findings import Sensor
from overbore.pipe.paper.places import FEATURE_NAMES, Places, Regions, Survey
from overbore.pipe.paper.ultrasound import FOOTPRINT_ALONG_M, FOOTPRINT_ROUND_M


def associate(surveys: Mapping[Sensor, Survey], views: Survey | None, kinds: list[str], radius_m: float) -> Places:
    """The table of places. `views` has the image quality of each patch, and `kinds` the class of each detection."""
    regions = Regions.of(np.vstack([np.zeros((0, 4)), *(survey.regions.rows for survey in surveys.values())]))
    sensor = np.repeat(np.array(list(surveys), dtype=str), [len(survey.regions) for survey in surveys.values()])
    features = {name: np.full(len(regions), np.nan) for name in FEATURE_NAMES}
    centres = regions.round_centres(0, 0)
    if views:
        features |= _mean_over(centres, views)
        features["detection"] = _strongest_detection(regions, surveys["camera"], features["illumination"])
    if "lidar" in surveys:
        features |= _mean_over(regions, surveys["lidar"])
    if "ultrasound" in surveys:
        features |= _under_probe(regions, surveys["ultrasound"], radius_m)
    for name, survey in surveys.items():
        for feature, values in survey.features.items():
            features[feature][sensor == name] = values
    kind = np.full(len(regions), "", dtype=object)
    kind[sensor == "camera"] = kinds
    stored = {name: values.astype(np.float32) for name, values in features.items()}
    return Places(regions, round(radius_m, 4), sensor, kind.astype(str), stored)


def _mean_over(regions: Regions, patches: Survey) -> dict[str, Floats]:
    """The mean of each feature over the patches that a region touches."""
    place, patch = regions.touching(patches.regions)
    means: dict[str, Floats] = {}
    for name, values in patches.features.items():
        known = np.isfinite(values[patch])
        count = np.bincount(place[known], minlength=len(regions))
        means[name] = np.bincount(place[known], values[patch][known], len(regions)) / np.where(count, count, np.nan)
    return means


def _strongest_detection(regions: Regions, detections: Survey, illumination: Floats) -> Floats:
    """Eq. 8 at another branch's place: the highest confidence there, however low; NaN if it was never in view."""
    strongest = np.zeros(len(regions))
    place, detection = regions.touching(detections.regions)
    np.maximum.at(strongest, place, detections.features["detection"][detection])
    return np.where(np.isnan(illumination), np.nan, strongest)


def _under_probe(regions: Regions, windows: Survey, radius_m: float) -> dict[str, Floats]:
    """The nearest window (eq. 2a) of those whose footprint covers the place's centre (eq. 2b)."""
    footprints = windows.regions.round_centres(FOOTPRINT_ALONG_M, np.degrees(FOOTPRINT_ROUND_M / radius_m))
    centres = regions.round_centres(0, 0)
    place, window = centres.touching(footprints)
    furthest_first = np.argsort(-np.abs(centres.start_m[place] - footprints.start_m[window] - FOOTPRINT_ALONG_M))
    nearest = np.full(len(regions), -1)
    nearest[place[furthest_first]] = window[furthest_first]
    return {name: np.append(values, np.nan)[nearest] for name, values in windows.features.items()}
