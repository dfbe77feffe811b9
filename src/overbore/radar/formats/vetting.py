"""Checks that every line passes after reading, whatever its format: is it a profile, and do its numbers agree?"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from overbore.errors import InputError, NothingRecorded
from overbore.radar.formats import gps
from overbore.radar.formats.records import COPY_AGAIN
from overbore.radar.profile import LIGHT_M_NS, Profile

INTERVALS_NS = (1e-3, 100.0)
SPACINGS_M = (1e-4, 100.0)
SEPARATIONS_M = (0.0, 1000.0)
LARGEST_SAMPLE = 1e15  # far beyond any converter, and its square still fits a float32
WHEEL_TOLERANCE = 0.1


def vetted(source: str | Path, name: str, read: Callable[[], Profile]) -> Profile:
    """Read a line, refuse it if it cannot be a profile, and note what is doubtful."""
    with np.errstate(all="ignore"):  # damaged floats are dealt with below
        profile = read()
    if len(profile.traces) < 2:
        problem = f"the line has {'one trace' if len(profile.traces) else 'no traces'}"
        raise NothingRecorded(source, problem, "It was started and never walked.")
    for quantity, value, unit, (low, high) in (
        ("sample interval", profile.interval_ns, "ns", INTERVALS_NS),
        ("trace spacing", profile.spacing_m, "m", SPACINGS_M),
        ("transmitter-to-receiver distance", profile.separation_m, "m", SEPARATIONS_M),
    ):
        if value is not None and not low <= value <= high:
            problem = f"its header gives a {quantity} of {value:g} {unit}, outside {low:g} to {high:g}"
            raise InputError(source, problem, f"The header is damaged. {COPY_AGAIN}")
    notes = _blank_damaged(source, profile) + _wheel_against_gps(profile)
    if _moves_out(profile):
        problem = "its direct wave arrives later with every trace, as in a CMP or WARR sounding, so it is no profile"
        raise InputError(source, problem, "Leave it out, and give the velocity it yields as --velocity.")
    return replace(profile, name=name, notes=(*profile.notes, *notes))


def _blank_damaged(source: str | Path, profile: Profile) -> list[str]:
    traces = profile.traces
    low, high = traces.min(), traces.max()
    if low == high:
        raise InputError(source, f"every sample is {low:g}, so the receiver recorded nothing", "Walk the line again.")
    if low > -LARGEST_SAMPLE and high < LARGEST_SAMPLE:
        return []
    damaged = ~(abs(traces) < LARGEST_SAMPLE).all(axis=1)
    if damaged.all():
        raise InputError(source, "every trace holds samples that are not numbers", COPY_AGAIN)
    traces[damaged] = 0
    return [f"{damaged.sum()} of {len(traces)} traces are damaged, and are left blank."]


def _wheel_against_gps(profile: Profile) -> list[str]:
    fixes = profile.fixes
    if not (fixes and profile.spacing_m):
        return []
    wheel_m, gps_m = (fixes.trace[-1] - fixes.trace[0]) * profile.spacing_m, gps.length_m(fixes)
    if abs(wheel_m - gps_m) <= WHEEL_TOLERANCE * wheel_m + 3 * fixes.error_m:
        return []
    return [f"Between its first and last fix the line is {wheel_m:.1f} m by wheel but {gps_m:.1f} m by GPS."]


def _moves_out(profile: Profile) -> bool:
    """Whether the antennas were moved apart, which headers do not always say.

    The first arrival then comes later all along the line, at the speed of light or slower. A drifting time zero is
    hundreds of times smaller.
    """
    count, samples = profile.traces.shape
    if count < 12 or not (profile.spacing_m and profile.interval_ns):
        return False
    picked = np.linspace(0, count - 1, 32).astype(int)
    traces = profile.traces[picked]
    strength = abs(traces - np.median(traces, axis=1, keepdims=True))
    first = (strength > 0.5 * strength.max(axis=1, keepdims=True)).argmax(axis=1)
    delays = np.diff(np.median(first.reshape(4, -1), axis=1))  # from one quarter of the line to the next
    in_air = (count - 1) / 4 * profile.spacing_m / LIGHT_M_NS / profile.interval_ns
    return bool((delays > max(0.5 * in_air, 0.01 * samples)).all())
