"""The score of a reflector: how much it is like the roof of a void."""

from dataclasses import dataclass, replace

import numpy as np

from overbore.arrays import Bools, Floats
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line
from overbore.radar.reflectors import Reflectors

# Rounded from a logistic regression on simulated sites and on echoes planted in real ground; see docs/radar.md.
PHASE, COVER, GROUND, ONWARD, LOPSIDED, RINGING = 0.75, 0.3, 0.5, 0.25, 0.35, 0.3
CLAY = 0.4
DEPTH, DEPTHS_PERIODS = 0.3, (3.0, 13.0)  # deep down the surroundings are partly noise, which hides contrast
PLAIN, ATTENUATED_PERIODS = 0.6, (2.5, 4.5)  # the size of typical clutter, and the depths from which it may differ
PIPE_CROWN_M = 0.7  # the most of a pipe that echoes; focusing blurs it by a wavelength more
COUPLING = 0.3  # the share by which the direct wave changes as the antennas ride over the ground
HALF = 0.7  # the logarithm of two


@dataclass(frozen=True)
class Echoes:
    """Reflectors in metres, in order along a line."""

    position_m: Floats
    start_m: Floats
    end_m: Floats
    depth_m: Floats
    size: Floats
    strength: Floats  # the score, leaving the phase aside. A difference of 1 is worth 8.7 dB of echo
    phase: Floats
    wavelength_m: float

    @property
    def widest_pipe_m(self) -> float:
        """The widest that a pipe looks."""
        return PIPE_CROWN_M + self.wavelength_m

    @property
    def wide(self) -> Bools:
        """Whether each is too wide for a pipe."""
        return self.end_m - self.start_m > self.widest_pipe_m

    def in_band(self, band_m: tuple[float, float]) -> Bools:
        """Whether each lies in the band, to within what the radar resolves."""
        return (self.depth_m >= band_m[0] - self.wavelength_m / 8) & (self.depth_m <= band_m[1] + self.wavelength_m / 4)

    def could_be_void(self, band_m: tuple[float, float]) -> Bools:
        """Whether each lies in the band, and echoes like air or is wide."""
        return self.in_band(band_m) & ((self.phase > 0) | self.wide)

    def score(self, width_worth: float) -> Floats:
        """How much like a void each is. A wide one gains `width_worth` if its phase would bring it less."""
        return self.strength + np.maximum(PHASE * self.phase, np.where(self.wide, width_worth, -np.inf))


def weigh(found: Reflectors, line: Line, velocity_m_ns: float) -> Echoes:
    """Weigh each reflector's measures."""
    periods, wavelength_m = found.sample / SAMPLES_PER_PERIOD, velocity_m_ns * line.period_ns
    # Attenuation takes depth to build up. Loud ground over a shallow reflector is rather the top of the same object.
    local = COVER * (found.cover - PLAIN) + GROUND * (found.ground - PLAIN)
    clutter = (COVER + GROUND) * PLAIN + local * np.interp(periods, ATTENUATED_PERIODS, (0, 1)) + ONWARD * found.onward
    ringing = np.maximum(found.above - found.size + HALF, 0)  # it lies under something half as strong or more
    flat = np.interp((found.last - found.first + 1) * line.spacing_m / wavelength_m, (1, 3), (0.3, 1))
    doubts = LOPSIDED * found.lopsided + RINGING * ringing + flat * _glare(line, found.sample, velocity_m_ns)
    deep = DEPTH * np.log(np.clip(periods, *DEPTHS_PERIODS) / DEPTHS_PERIODS[0])
    echoes = Echoes(
        position_m=found.trace * line.spacing_m,
        start_m=np.maximum(np.minimum(found.first, found.trace) - 0.5, 0) * line.spacing_m,
        end_m=np.minimum((np.maximum(found.last, found.trace) + 0.5) * line.spacing_m, line.length_m),
        depth_m=found.sample * line.interval_ns * velocity_m_ns / 2,
        size=found.size,
        strength=found.size - clutter - doubts + deep,
        phase=found.phase if line.polarity_known else np.abs(found.phase),
        wavelength_m=wavelength_m,
    )
    # A wide echo opposite to air's is more often clay than a tunnel, if a whole direct wave vouches for the phase.
    clay = CLAY * np.minimum(echoes.phase, 0) * echoes.wide * (not line.clipped)
    return replace(echoes, strength=echoes.strength + clay)


def _glare(line: Line, sample: Floats, velocity_m_ns: float) -> Floats:
    """How far changes in the direct wave, which look like flat roofs, can exceed the typical echo at these depths."""
    padded = np.pad(np.abs(line.background), SAMPLES_PER_PERIOD // 2)
    direct = np.lib.stride_tricks.sliding_window_view(padded, SAMPLES_PER_PERIOD + 1).max(axis=1)
    excess = np.log(np.maximum(COUPLING * direct / line.level, 1))
    return np.interp(sample * line.interval_ns * velocity_m_ns / 2, line.depth_m(velocity_m_ns), excess)
