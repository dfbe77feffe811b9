"""GPS fixes from NMEA logs or plain coordinates, with those that cannot be true left out."""

import re
from collections.abc import Callable

import numpy as np
import pynmea2

from overbore.arrays import Bools, Floats
from overbore.radar.profile import Fixes

EARTH_RADIUS_M = 6_371_000.0
PLAIN_ERROR_M = 3.0  # an uncorrected receiver, and any whose kind is not recorded
ERROR_BY_QUALITY_M = {1: PLAIN_ERROR_M, 2: 1.0, 3: PLAIN_ERROR_M, 4: 0.05, 5: 0.5, 9: 1.0}  # 6-8 are not measured
USUAL_DILUTION, WORST_DILUTION = 1.5, 10.0  # HDOP: how far the geometry of the satellites magnifies errors
FARTHEST_FROM_SITE_M = 50_000.0
SENTENCE = r"\$G[A-Z](?:GGA|RMC),[^$*\r\n\"]{0,120}(?:\*[0-9A-Fa-f]{2})?"


def from_nmea(text: str, trace_pattern: str, trace_of: Callable[[Floats], Floats]) -> Fixes | None:
    """Fixes from a log in which each trace's number, captured by `trace_pattern`, is followed by its sentences.

    `trace_of` turns the logged numbers into traces counted from 0, and NaN for those outside the line.
    """
    found: dict[str, dict[int, tuple[float, float, float]]] = {"GGA": {}, "RMC": {}}
    number = None
    for match in re.finditer(f"{trace_pattern}|{SENTENCE}", text, re.MULTILINE | re.IGNORECASE):
        if match[1]:
            number = int(match[1])
            continue
        fixes = found[match[0][3:6].upper()]
        # The first sentence is the nearest in time to the trace. RMC does not say how good its fix is.
        if number is not None and number not in fixes and number not in found["GGA"] and (fix := _position(match[0])):
            fixes[number] = fix
    chosen = found["GGA"] or found["RMC"]
    if not chosen:
        return None
    latitude, longitude, error_m = np.array(list(chosen.values())).T
    return checked(trace_of(np.array(list(chosen), float)), latitude, longitude, float(np.quantile(error_m, 0.75)))


def _position(sentence: str) -> tuple[float, float, float] | None:
    try:
        fix = pynmea2.parse(sentence)
        if fix.lat_dir not in ("N", "S") or fix.lon_dir not in ("E", "W") or not (fix.lat and fix.lon):
            return None
        if fix.sentence_type == "RMC":
            return (fix.latitude, fix.longitude, PLAIN_ERROR_M) if fix.is_valid else None
        dilution = float(fix.horizontal_dil or 1)
        error_m = ERROR_BY_QUALITY_M[fix.gps_qual] * max(1, dilution / USUAL_DILUTION)
        return (fix.latitude, fix.longitude, error_m) if dilution <= WORST_DILUTION else None
    except (ValueError, KeyError, AttributeError):
        return None


def within(count: int, first: int) -> Callable[[Floats], Floats]:
    """A `trace_of` for `count` traces that are numbered from `first`."""
    return lambda number: np.where((number >= first) & (number < first + count), number - first, np.nan)


def checked(trace: Floats, latitude: Floats, longitude: Floats, error_m: float = PLAIN_ERROR_M) -> Fixes | None:
    """The fixes that are on the globe, on the line and near their neighbours, one for each trace."""
    valid = np.isfinite(trace) & (abs(latitude) <= 90) & (abs(longitude) <= 180) & ((latitude != 0) | (longitude != 0))
    trace, first = np.unique(trace[valid], return_index=True)
    if not len(trace):
        return None
    latitude, longitude = latitude[valid][first], longitude[valid][first]
    keep = ~_jumps(trace, local_m(latitude, longitude), error_m)
    return Fixes(trace[keep], latitude[keep], longitude[keep], error_m) if keep.any() else None


def local_m(latitude: Floats, longitude: Floats) -> Floats:
    """(fixes, 2) metres east and north of the middle fix: good to a part in 200, which is enough to judge them."""
    middle = np.argsort(latitude)[len(latitude) // 2]
    east = ((longitude - longitude[middle] + 180) % 360 - 180) * np.cos(np.radians(latitude[middle]))
    return np.radians(np.column_stack([east, latitude - latitude[middle]])) * EARTH_RADIUS_M


def _jumps(trace: Floats, position_m: Floats, error_m: float) -> Bools:
    """Fixes far from the site, or which none of their nearest neighbours could be walked to."""
    far = np.hypot(*position_m.T) > FARTHEST_FROM_SITE_M
    if len(trace) < 4:
        return far
    step_m = np.hypot(*np.diff(position_m, axis=0).T)
    pace_m = np.median(step_m / np.diff(trace))
    leap = step_m > 3 * pace_m * np.diff(trace) + 3 * error_m + 2
    stranded = np.r_[~leap[1], leap] & np.r_[leap, ~leap[-2]]
    return far | stranded


def walked_m(position_m: Floats, stride_m: float) -> float:
    """The length of a track, in strides long enough that the scatter of its fixes adds next to nothing."""
    points = [complex(east, north) for east, north in position_m.tolist()]
    length, last = 0.0, points[0]
    for point in points:
        if abs(point - last) >= stride_m:
            length, last = length + abs(point - last), point
    return length + abs(points[-1] - last)


def length_m(fixes: Fixes) -> float:
    """The distance walked from the first fix to the last."""
    return walked_m(local_m(fixes.latitude, fixes.longitude), max(1.0, 3 * fixes.error_m))


def unusable_note(suffix: str) -> str:
    """What to tell people whose GPS sidecar gave nothing."""
    return f"The {suffix} file holds no valid fix for this line's traces, so it was not used."
