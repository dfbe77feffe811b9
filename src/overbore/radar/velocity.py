"""The ground's velocity, from how sharply its diffraction hyperbolas focus."""

from collections.abc import Sequence

import cv2
import numpy as np

from overbore.arrays import Floats
from overbore.radar import focusing
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, TYPICAL_M_NS, Line
from overbore.radar.models import Velocity

TRIALS_M_NS = 0.045 * 1.06 ** np.arange(26)  # saturated clay to dry sand and ice
MOST_TRACES, PART_TRACES = 6000, 700
DEEPEST_PERIODS = 14
RADIUS_WAVELENGTHS = 1 / 3  # of the stones and pipes that diffract most; their curvature widens a hyperbola
FEWEST, AGREEING = 4, 0.25  # hyperbolas that must agree, and to what share
SOIL_RANGE_M_NS = (0.06, 0.15)
GIVEN = "given"


def given(m_ns: float) -> Velocity:
    """The user's velocity. Ground varies along a line, so it is trusted to a tenth."""
    return Velocity(m_ns=m_ns, low_m_ns=0.9 * m_ns, high_m_ns=1.1 * m_ns, source=GIVEN)


def delayed(last: Velocity, delay: float) -> Velocity:
    """The velocity of ground whose echoes take `delay` times as long as they did at `last`."""
    low, middle, high = (round(m_ns / delay, 4) for m_ns in (last.low_m_ns, last.m_ns, last.high_m_ns))
    source = f"the last survey's, for echoes that arrive {abs(delay - 1):.0%} {'later' if delay > 1 else 'earlier'}"
    return Velocity(m_ns=middle, low_m_ns=low, high_m_ns=high, source=source)


def estimate(lines: Sequence[Line]) -> Velocity:
    """The measured velocity; failing that the operator's or a typical one, with a wide range."""
    if measured := from_hyperbolas(lines):
        return measured
    low, high = SOIL_RANGE_M_NS
    typed = lines[0].header_velocity_m_ns
    if typed and low <= typed <= high:
        return Velocity(m_ns=typed, low_m_ns=low, high_m_ns=high, source="the header's: too few hyperbolas to check it")
    return Velocity(m_ns=TYPICAL_M_NS, low_m_ns=low, high_m_ns=high, source="assumed: too few hyperbolas to measure it")


def from_hyperbolas(lines: Sequence[Line]) -> Velocity | None:
    """The velocity that most hyperbolas agree on, if enough do."""
    found, room = [], MOST_TRACES
    for line in lines:
        echoes = line.middle(room).levelled(DEEPEST_PERIODS * SAMPLES_PER_PERIOD)
        found += [_hyperbolas(part, line) for part in np.array_split(echoes, -(-len(echoes) // PART_TRACES))]
        if (room := room - len(echoes)) < 50:
            break
    logs = np.log(np.concatenate(found))
    if len(logs) >= FEWEST:
        # The velocity changes along a site, so this is a trimmed mean: the commonest value may be one line's alone.
        agreeing = logs[np.abs(logs - np.median(logs)) < AGREEING]
        if len(agreeing) >= max(FEWEST, 2 / 3 * len(logs)):
            m_ns, spread = np.exp(agreeing.mean()), max(0.1, 2 * agreeing.std(), 0.6 / np.sqrt(len(agreeing)))
            low, middle, high = (round(float(m_ns * share), 4) for share in (1 - spread, 1, 1 + spread))
            return Velocity(m_ns=middle, low_m_ns=low, high_m_ns=high, source=f"from {len(agreeing)} hyperbolas")
    return None


def _hyperbolas(echoes: Floats, line: Line) -> Floats:
    """The velocity of each diffraction in a stretch: the trial at which it focuses to the brightest point."""
    # Layers look the same at every velocity, so take them out. The top is the direct wave's.
    blur = 0.6 * line.wavelength_m / line.spacing_m
    echoes = echoes - cv2.GaussianBlur(echoes, (1, 2 * int(3 * blur) + 1), sigmaX=1, sigmaY=blur)
    echoes[:, : 2 * SAMPLES_PER_PERIOD] = 0
    power = np.array([np.abs(focusing.migrate(echoes, line, float(trial)).image()) ** 2 for trial in TRIALS_M_NS])
    brightest = power.max(axis=0)
    around = np.ones((2 * round(2 * line.wavelength_m / line.spacing_m) + 1, 4 * SAMPLES_PER_PERIOD + 1), np.uint8)
    peaks = (brightest == cv2.dilate(brightest, around)) & (brightest > 10 * np.median(brightest))
    peaks[:, 3 * peaks.shape[1] // 4 :] = False  # a hyperbola whose limbs are cut off reads slow
    velocities = []
    for trace, sample in np.argwhere(peaks).tolist():
        near = power[:, max(trace - 2, 0) : trace + 3, max(sample - 3, 0) : sample + 4]
        curve = np.log(near.max(axis=(1, 2)) + 1e-12)
        best = int(curve.argmax())
        if 3 <= best < len(curve) - 2 and curve[best] - max(curve[max(best - 5, 0)], curve[best:][:6][-1]) > 0.6:
            before, peak, after = curve[best - 1 : best + 2]
            apparent = TRIALS_M_NS[best] * 1.06 ** ((before - after) / (2 * (before - 2 * peak + after)))
            depth_wavelengths = max(sample / SAMPLES_PER_PERIOD / 2, 1)
            velocities.append(apparent / np.sqrt(1 + RADIUS_WAVELENGTHS / depth_wavelengths))
    return np.array(velocities)
