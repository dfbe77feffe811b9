"""`pipe gauge`: a thickness for each A-scan in a file, or the word that it cannot be told."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from overbore import progress
from overbore.arrays import Floats, Ints
from overbore.errors import InputError, UsageError
from overbore.pipe.formats.ascans import Block, read_ascans
from overbore.pipe.ultrasound.echoes import envelopes
from overbore.pipe.ultrasound.thickness import Probe, joined, measure, thickness_mm, withheld

VELOCITIES_M_S = (500, 13_000)
RATES_HZ = (1e5, 1e10)
SCANS_AT_ONCE, SAMPLES_AT_ONCE = 256, 2**21
UNSURE_PROBE = 0.5  # the share of its quality that a reading keeps if the probe was only presumed to be in contact
THICKEST_PRESUMED_MM = 40.0  # few pipes are thicker, and most delay lines would pass for more


@dataclass(frozen=True)
class Thicknesses:
    """One entry for each A-scan, in the file's order."""

    scan: list[str]  # its number from 0, or the name that it has in the file
    thickness_mm: Floats  # NaN where it cannot be told
    quality: Floats  # 0 to 1; 0 where it cannot be told
    error_mm: Floats  # one standard deviation of the timing; an error in the velocity comes on top
    back_walls: Ints  # how many back-wall echoes were timed
    notes: tuple[str, ...]


def gauge(
    ascans: str | Path,
    velocity: float,
    *,
    rate: float | None = None,
    delay: float | None = None,
    probe: Probe = "auto",
    variable: str | None = None,
) -> Thicknesses:
    """Measure the wall in each A-scan of a MAT, HDF5, NPY, CSV or Evident .nde file.

    `velocity` is in m/s. `rate`, in Hz, and `delay`, in seconds from the transmit pulse to the first sample, take the
    place of the file's own. `variable` names the array, if the A-scans are not the largest.
    """
    path = Path(ascans)
    _check_options(velocity, rate, delay, probe)
    parts = []
    names: list[str] = []
    for block in read_ascans(path, variable):
        rate_hz, delay_s = rate or _own_rate_hz(path, block), block.delay_s if delay is None else delay
        step = max(1, min(SCANS_AT_ONCE, SAMPLES_AT_ONCE // block.samples.shape[1]))
        starts = range(0, len(block.samples), step)
        for first in progress.track(starts, "Gauging", len(starts)):
            parts.append(measure(envelopes(block.samples[first : first + step], rate_hz), delay_s, probe))
        names += block.labels or [block.name] * len(block.samples)
    if not parts:
        raise InputError(path, "it holds no A-scans", "Name the array that has them with --variable.")
    gauged = joined(parts)
    presumed = gauged.contact & (probe == "auto")
    notes = []
    if (too_thick := presumed & (thickness_mm(gauged.round_trip_s, velocity) > THICKEST_PRESUMED_MM)).any():
        usual_mm = np.median(thickness_mm(gauged.round_trip_s[too_thick], velocity))
        notes.append(
            f"{too_thick.sum()} scans show a delay line's own echoes, or {usual_mm:.0f} mm of wall by contact."
        )
        gauged, presumed = withheld(gauged, too_thick), presumed & ~too_thick
    if presumed.any():
        notes.append(
            "The echoes were read as a contact probe's. A delay line that is not coupled gives the same pattern: "
            "say which it is with --probe."
        )
    if unread := int((gauged.back_walls == 0).sum()):
        notes.append(f"{unread} of {len(names)} scans show no clear back wall.")
    if 2 * unread > len(names) and probe == "auto":
        notes.append(
            "If the probe has no delay line, say so with --probe contact. "
            "If the record does not start at the transmit pulse, give --delay."
        )
    return Thicknesses(
        _labels(names),
        thickness_mm(gauged.round_trip_s, velocity),
        gauged.quality * np.where(presumed, UNSURE_PROBE, 1),
        thickness_mm(gauged.error_s, velocity),
        gauged.back_walls,
        tuple(notes),
    )


def _check_options(velocity: float, rate: float | None, delay: float | None, probe: str) -> None:
    if not VELOCITIES_M_S[0] <= velocity <= VELOCITIES_M_S[1]:
        raise UsageError(
            "--velocity", f"no wall carries sound at {velocity:g} m/s", "Give m/s, such as 5920 for steel."
        )
    if rate is not None and not RATES_HZ[0] <= rate <= RATES_HZ[1]:
        raise UsageError("--rate", f"no A-scan is sampled at {rate:g} Hz", "Give hertz, such as 60e6.")
    if delay is not None and not abs(delay) < 0.01:
        raise UsageError("--delay", f"no echo takes {delay:g} s", "Give seconds, such as 81e-6.")
    if probe not in get_args(Probe):
        raise UsageError("--probe", f"{probe!r} is not known", f"Use one of: {', '.join(get_args(Probe))}.")


def _own_rate_hz(path: Path, block: Block) -> float:
    if block.rate_hz is None or not RATES_HZ[0] <= block.rate_hz <= RATES_HZ[1]:
        problem = (
            "it gives no sampling rate" if block.rate_hz is None else f"its rate of {block.rate_hz:g} is not in Hz"
        )
        raise UsageError(path, problem, "Give it in hertz with --rate.")
    return block.rate_hz


def _labels(blocks: list[str]) -> list[str]:
    """A block's name stands for its only scan, and leads the numbers of several."""
    totals, seen, labels = Counter(blocks), Counter[str](), []
    for name in blocks:
        labels.append(name if name and totals[name] == 1 else f"{name}/{seen[name]}".lstrip("/"))
        seen[name] += 1
    return labels
