"""Where each trace lies: along the line by wheel, GPS or the user's word, and on the globe."""

from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.radar.formats import gps
from overbore.radar.profile import Fixes, Profile

BASELINE_M = 5.0


@dataclass(frozen=True)
class Route:
    """A line's GPS fixes against distance along it."""

    position_m: Floats
    latitude: Floats
    longitude: Floats  # unwrapped, so that it can be interpolated across the date line
    error_m: float

    def locate(self, position_m: Floats) -> tuple[Floats, Floats]:
        """Latitude and longitude. They are NaN where no fix is near: a guess would send a crew to the wrong place."""
        after = np.searchsorted(self.position_m, position_m).clip(1, len(self.position_m) - 1)
        before, (first, last) = after - 1, self.position_m[[0, -1]]
        nearest_m = np.minimum(*(np.abs(position_m - self.position_m[fix]) for fix in (before, after)))
        # Past either end the heading comes from fixes well apart, since the scatter of close ones points anywhere.
        ahead, behind = np.searchsorted(self.position_m, [first + BASELINE_M, last - BASELINE_M])
        after = np.where(position_m < first, min(ahead, len(self.position_m) - 1), after)
        before = np.where(position_m > last, max(behind - 1, 0), before)
        start, end = self.position_m[before], self.position_m[after]
        usual_m = float(np.median(np.diff(self.position_m)))
        share = np.where(nearest_m <= max(2 * usual_m, BASELINE_M), (position_m - start) / (end - start), np.nan)
        latitude, longitude = (v[before] + share * (v[after] - v[before]) for v in (self.latitude, self.longitude))
        return latitude, (longitude + 180) % 360 - 180


@dataclass(frozen=True)
class Positions:
    """The distance of each trace from the first, and what the reader of the report must know about it."""

    trace_m: Floats
    route: Route | None
    notes: tuple[str, ...]


def place_traces(profile: Profile, spacing_m: float | None) -> Positions:
    """Distances by the given spacing, else by the wheel, else by GPS."""
    trace, fixes = np.arange(len(profile.traces), dtype=float), profile.fixes
    notes = []
    if step_m := spacing_m or profile.spacing_m:
        trace_m = trace * step_m
        if spacing_m and profile.spacing_m and abs(spacing_m / profile.spacing_m - 1) > 0.01:
            notes.append(f"--spacing {spacing_m:g} m replaced the wheel's {profile.spacing_m:g} m.")
    elif fixes and (length_m := gps.length_m(fixes)) > 4 * fixes.error_m:
        steps_m = np.hypot(*np.diff(gps.local_m(fixes.latitude, fixes.longitude), axis=0).T)
        # The fixes' scatter lengthens every step, so the steps only share out the length.
        trace_m = _extended(trace, fixes.trace, np.r_[0, steps_m.cumsum()] * length_m / steps_m.sum())
        trace_m -= trace_m[0]
        notes.append("The line was triggered by time, so its distances come from GPS.")
    else:
        problem = "it was triggered by time, and has no GPS track long enough to give distances"
        raise InputError(profile.name, problem, "Give the metres between traces with --spacing.")
    return Positions(trace_m, _route(fixes, _extended(fixes.trace, trace, trace_m)) if fixes else None, tuple(notes))


def _route(fixes: Fixes, fix_m: Floats) -> Route | None:
    fix_m, first = np.unique(fix_m, return_index=True)
    if len(fix_m) < 2:
        return None
    latitude, longitude = fixes.latitude[first], np.unwrap(fixes.longitude[first], period=360)
    # A receiver that wanders betrays itself by steps that the wheel did not make.
    wander_m = np.abs(np.hypot(*np.diff(gps.local_m(latitude, longitude), axis=0).T) - np.diff(fix_m))
    return Route(fix_m, latitude, longitude, max(fixes.error_m, float(np.quantile(wander_m, 0.75))))


def _extended(at: Floats, x: Floats, y: Floats) -> Floats:
    """Linear interpolation that goes on at the mean slope past both ends."""
    return np.interp(at, x, y) + (at - at.clip(x[0], x[-1])) * (y[-1] - y[0]) / (x[-1] - x[0])
