"""The wave that runs straight from transmitter to receiver: it fixes time zero, polarity and scale."""

from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.radar.profile import LIGHT_M_NS, Profile

FIRST_LOBE = 0.25  # of the largest swing; the slow rise that some receivers show before the pulse stays below it


@dataclass(frozen=True)
class DirectWave:
    """What the start of the traces says about the instrument."""

    zero_ns: float  # after the first sample: when the middle of the pulse left the transmitter
    frequency_mhz: float
    amplitude: float
    polarity: int | None  # the sign of the pulse's main lobe; None if the file has no direct wave
    notes: tuple[str, ...]
    clipped: bool = False  # the receiver saturated, so that the shape of the pulse is lost


def measure(profile: Profile, interval_ns: float) -> DirectWave:
    """Find the direct wave in a line's median trace."""
    live = profile.traces[_evenly(len(profile.traces), 200)]
    live = live[np.isfinite(live).all(axis=1) & (np.ptp(live, axis=1) > 0)]
    if not len(live):
        raise InputError(profile.name, "its traces hold no signal", "Check the antenna's cable, and walk it again.")
    live = live - np.median(live, axis=1, keepdims=True)
    wave = np.median(live, axis=0)
    amplitude = float(np.abs(wave).max())
    scatter = float(np.median(np.abs(live - wave), axis=0).max())
    notes = []
    frequency_mhz = _peak_mhz(live, interval_ns)
    if profile.frequency_mhz and (amplitude <= scatter or 0.25 < frequency_mhz / profile.frequency_mhz < 2.5):
        frequency_mhz = profile.frequency_mhz
    else:
        frequency_mhz = float(f"{frequency_mhz:.2g}")
        claim = f"says {profile.frequency_mhz:g} MHz, which the data belie" if profile.frequency_mhz else "gives none"
        notes.append(f"The antenna's frequency, {frequency_mhz:g} MHz, comes from the data: the header {claim}.")
    period_ns = 1000 / frequency_mhz

    start = int(np.argmax(np.abs(wave) > FIRST_LOBE * amplitude))
    crossings = np.flatnonzero(wave[start:] * wave[start] < 0)
    if amplitude <= scatter or not crossings.size:
        notes.append(
            "The line has no direct wave, as after background removal or with the transmitter off. Time zero is the "
            "header's or the first sample, and a pipe cannot be told from a void. Scan the raw file if there is one."
        )
        zero_ns = min(max(profile.header_zero_ns or 0.0, 0.0), len(wave) * interval_ns / 2)
        return DirectWave(zero_ns, frequency_mhz, float(np.abs(live).max()), None, tuple(notes))

    # A zero crossing survives clipping, which a peak does not. The main lobe peaks a quarter period after it.
    after = start + int(crossings[0])
    crossing_ns = (after - wave[after] / (wave[after] - wave[after - 1])) * interval_ns
    zero_ns = float(crossing_ns + period_ns / 4 - (profile.separation_m or 0) / LIGHT_M_NS)
    if profile.header_zero_ns is not None and abs(profile.header_zero_ns - zero_ns) > 1.5 * period_ns:
        notes.append("The header's time zero is not where the direct wave arrives, so it was taken from the data.")
    polarity = -int(np.sign(wave[start]))
    if start == 0:
        notes.append(
            "The record starts inside the direct wave, so its polarity is unknown and a pipe cannot be told from a "
            "void. Scan the raw file if there is one."
        )
    clipped = np.count_nonzero(np.abs(wave) > 0.98 * amplitude) > max(period_ns / interval_ns / 4, 2)
    return DirectWave(zero_ns, frequency_mhz, amplitude, polarity if start else None, tuple(notes), bool(clipped))


def _evenly(count: int, wanted: int) -> list[int]:
    """About `wanted` trace numbers, the same from either end of the line."""
    half = np.linspace(0, (count - 1) // 2, wanted // 2).astype(int)
    return np.union1d(half, count - 1 - half).tolist()


def _peak_mhz(traces: Floats, interval_ns: float) -> float:
    """Where the spectrum peaks, once differencing has removed the slow wow."""
    size = 4 * traces.shape[1]
    power = (np.abs(np.fft.rfft(np.diff(traces[:: max(1, len(traces) // 16)]), size)) ** 2).mean(axis=0)
    strong = power * (power >= power.max() / 2)
    return 1000 * float(np.average(np.fft.rfftfreq(size, interval_ns), weights=strong))
