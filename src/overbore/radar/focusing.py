"""Stolt migration: it folds each hyperbola back onto its reflector, so that shape and phase can be read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from overbore.arrays import Floats, Ints
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line

Complexes = NDArray[np.complex64]
STRETCH_TRACES = 2000  # migrated at a time, so that memory does not grow with the line
CONTEXT_WAVELENGTHS = 20  # that a finding's measures reach to either side


@dataclass(frozen=True)
class Grid:
    """The axes of a spectrum: wavenumbers along the line, and positive frequencies."""

    traces: int  # with padding, as is `samples`
    samples: int
    step: float  # wavelengths from one trace to the next

    @property
    def wavenumber(self) -> Floats:
        """(traces, 1) cycles per trace."""
        return fft.fftfreq(self.traces)[:, None]

    @property
    def frequency(self) -> Floats:
        """Cycles per sample."""
        return fft.rfftfreq(self.samples)


@dataclass(frozen=True)
class Focused:
    """A migrated stretch, kept as its spectrum so that filters cost one transform each."""

    spectrum: Complexes
    grid: Grid
    shape: tuple[int, int]

    def image(self, response: Complexes | Floats | complex = 1) -> Complexes:
        """The analytic image (traces, samples): its size is the envelope, and its angle the phase."""
        along = fft.ifft(self.spectrum * response, axis=0, overwrite_x=True)[: self.shape[0]]
        return fft.ifft(along, self.grid.samples, overwrite_x=True)[:, : self.shape[1]]


def stretches(line: Line, samples: int, velocity_m_ns: float) -> Iterator[tuple[slice, slice]]:
    """For each stretch of a line, the traces to migrate and, among those, the ones that it answers for."""
    count = len(line.echoes)
    margin = round((samples / SAMPLES_PER_PERIOD / 2 + CONTEXT_WAVELENGTHS) / step_wavelengths(line, velocity_m_ns))
    for start, end in pairwise(np.linspace(0, count, -(-count // STRETCH_TRACES) + 1).round().astype(int).tolist()):
        first = max(0, start - margin)
        yield slice(first, end + margin), slice(start - first, end - first)


def migrate(echoes: Floats, line: Line, velocity_m_ns: float) -> Focused:
    """Migrate (traces, samples) of `line`. Row j of the image lies j * interval * velocity / 2 deep."""
    count, samples = echoes.shape
    step = step_wavelengths(line, velocity_m_ns)
    padded = count + min(samples / SAMPLES_PER_PERIOD / 2 + 4, 20) / step
    grid = Grid(fft.next_fast_len(64 * int(padded / 64 + 1)), fft.next_fast_len(int(1.6 * samples)), step)
    apart = line.separation_m / velocity_m_ns / line.interval_ns
    spectrum = fft.fft(fft.rfft(echoes @ _zero_offset(samples, apart), grid.samples), grid.traces, axis=0)
    spectrum *= np.exp(1j * np.pi * grid.frequency * samples).astype(np.complex64)  # centred, it interpolates well
    index, below, above = _stolt(grid, samples)
    return Focused(spectrum.take(index) * below + spectrum.take(index + 1) * above, grid, (count, samples))


def step_wavelengths(line: Line, velocity_m_ns: float) -> float:
    """From one trace to the next; rounded, so that the lines of one survey share their cached filters."""
    return float(f"{line.spacing_m / (velocity_m_ns * line.period_ns):.3g}")


@lru_cache(maxsize=4)
def _zero_offset(samples: int, apart: float) -> Floats:
    """The matrix that moves each echo to when it would arrive if the antennas, `apart` samples apart, were one."""
    lag = np.arange(samples)[:, None] - np.hypot(np.arange(samples), apart)
    return np.where(np.abs(lag) < 10, np.sinc(lag) * np.exp(-((lag / 5) ** 2)), 0).astype(np.float32)


@lru_cache(maxsize=4)
def _stolt(grid: Grid, samples: int) -> tuple[Ints, Complexes, Complexes]:
    """Where each point of the image's spectrum lies in the data's, and the weights of the two bins around it."""
    frequency = grid.frequency.astype(np.float32)
    recorded = np.hypot(frequency, grid.wavenumber.astype(np.float32) / (2 * SAMPLES_PER_PERIOD * grid.step))
    position = np.minimum(recorded * grid.samples, len(frequency) - 1.001)
    below = np.floor(position)
    turn = np.float32(np.pi * samples) * recorded
    weight = (np.cos(turn) - 1j * np.sin(turn)) * (2 * frequency / np.maximum(recorded, 1e-9) * (recorded < 0.48))
    index = below.astype(np.int32) + len(frequency) * np.arange(grid.traces, dtype=np.int32)[:, None]
    return index, weight * (1 - (position - below)), weight * (position - below)
