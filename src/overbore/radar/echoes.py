"""The score of a reflector: how much it is like the roof of a void.

There are two ways to be like one. An echo with air's phase competes with stones, in ground whose attenuation varies. A
wide one of any phase, as a lining, water or the instrument's own pulse can make it, competes with beds.
"""

from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools, Floats
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line
from overbore.radar.reflectors import Reflectors

# Rounded from logistic regressions and checked on other lines: see docs/radar.md. A score of 1 is 8.7 dB of echo.
AS_AIR = {"size": 0.58, "peak": 0.42, "cover": -0.7, "ground": -0.37, "onward": -0.27, "width": 0.3}
AS_WIDE = {"size": 1.0, "cover": -0.3, "ground": -0.5, "onward": -0.25, "lopsided": -0.35, "opposite": -0.4}
PHASE, RINGING, DEPTH = 0.75, 0.3, 0.3
WIDTHS_WAVELENGTHS, DEPTHS_PERIODS = (0.8, 3.0), (3.0, 13.0)  # beyond these, width and depth say no more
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
    strength: Floats  # against stones, leaving the phase aside
    wide_strength: Floats  # against beds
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
        """The better of each one's two scores. `width_worth` puts the wide one on the scale of the other."""
        as_wide = np.where(self.wide, self.wide_strength + width_worth, -np.inf)
        return np.maximum(self.strength + PHASE * self.phase, as_wide)


def weigh(found: Reflectors, line: Line, velocity_m_ns: float) -> Echoes:
    """Weigh each reflector's measures."""
    periods, wavelength_m = found.sample / SAMPLES_PER_PERIOD, velocity_m_ns * line.period_ns
    width = np.clip((found.last - found.first + 1) * line.spacing_m / wavelength_m, *WIDTHS_WAVELENGTHS)
    phase = found.phase if line.polarity_known else np.abs(found.phase)
    # Attenuation takes depth to build up. Loud ground over a shallow reflector is rather the top of the same object.
    local = np.interp(periods, ATTENUATED_PERIODS, (0, 1))
    measures = vars(found) | {
        "cover": PLAIN + local * (found.cover - PLAIN),
        "ground": PLAIN + local * (found.ground - PLAIN),
        "width": np.log(width),
        "opposite": np.maximum(-phase, 0) * (not line.clipped),  # it is clay more often, if the phase can be trusted
    }
    either = DEPTH * np.log(np.clip(periods, *DEPTHS_PERIODS) / DEPTHS_PERIODS[0])  # noise hides contrast deep down
    either -= RINGING * np.maximum(found.above - found.size + HALF, 0)  # under something half as strong or more
    either -= _glare(line, found.sample, velocity_m_ns) * np.interp(width, WIDTHS_WAVELENGTHS, (0.3, 1))
    as_air, as_wide = (
        sum((w * measures[name] for name, w in weights.items()), either) for weights in (AS_AIR, AS_WIDE)
    )
    return Echoes(
        position_m=found.trace * line.spacing_m,
        start_m=np.maximum(np.minimum(found.first, found.trace) - 0.5, 0) * line.spacing_m,
        end_m=np.minimum((np.maximum(found.last, found.trace) + 0.5) * line.spacing_m, line.length_m),
        depth_m=periods * wavelength_m / 2,
        size=found.size,
        strength=as_air,
        wide_strength=as_wide,
        phase=phase,
        wavelength_m=wavelength_m,
    )


def _glare(line: Line, sample: Floats, velocity_m_ns: float) -> Floats:
    """How far changes in the direct wave, which look like flat roofs, can exceed the typical echo at these depths."""
    padded = np.pad(np.abs(line.background), SAMPLES_PER_PERIOD // 2)
    direct = np.lib.stride_tricks.sliding_window_view(padded, SAMPLES_PER_PERIOD + 1).max(axis=1)
    excess = np.log(np.maximum(COUPLING * direct / line.level, 1))
    return np.interp(sample * line.interval_ns * velocity_m_ns / 2, line.depth_m(velocity_m_ns), excess)
