"""From a file's traces to the conditioned line that every method reads (radar paper, section III-B)."""

import datetime
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from overbore.arrays import Bools, Floats
from overbore.errors import InputError
from overbore.radar import direct_wave
from overbore.radar.positions import Route, place_traces
from overbore.radar.profile import Profile

SAMPLES_PER_PERIOD = 6
PERIODS = 100  # of record that are kept: no ground returns echoes from further
TYPICAL_M_NS = 0.1  # sets lateral scales before the velocity is known
TRACES_PER_WAVELENGTH = 5
BACKGROUND_WAVELENGTHS = 120  # far longer than any roof, which a short background would erase
SHORTEST_WAVELENGTHS = 4


@dataclass(frozen=True)
class Line:
    """A line at even steps from its first trace and from time zero, in units of its direct wave, main lobe up."""

    name: str
    echoes: Floats  # float32 (traces, samples), without the background
    background: Floats  # (samples,): the direct wave and ringing that the traces share
    live: Bools  # (traces,): false where the receiver recorded nothing
    spacing_m: float
    frequency_mhz: float
    separation_m: float
    polarity_known: bool
    clipped: bool  # the direct wave is
    header_velocity_m_ns: float | None
    route: Route | None
    recorded: datetime.date | None
    notes: tuple[str, ...]

    @property
    def period_ns(self) -> float:
        """One cycle of the antenna's frequency."""
        return 1000 / self.frequency_mhz

    @property
    def interval_ns(self) -> float:
        """From one sample to the next."""
        return self.period_ns / SAMPLES_PER_PERIOD

    @property
    def wavelength_m(self) -> float:
        """In typical ground."""
        return TYPICAL_M_NS * self.period_ns

    @property
    def length_m(self) -> float:
        """From the first trace to the last."""
        return (len(self.echoes) - 1) * self.spacing_m

    @property
    def time_ns(self) -> Floats:
        """Of each sample."""
        return np.arange(self.echoes.shape[1]) * self.interval_ns

    @cached_property
    def amplitude(self) -> Floats:
        """The median size of the echoes at each sample, smoothed so that it does not follow the wiggles."""
        size = np.array([np.median(np.abs(sample[self.live])) for sample in self.echoes.T])
        return _smoothed(np.maximum(size, max(1e-5 * size.max(), 1e-9)), SAMPLES_PER_PERIOD)

    @cached_property
    def level(self) -> Floats:
        """The amplitude, so smooth that a gain from it does not bend an echo, which would turn its phase."""
        return _smoothed(self.amplitude, 10 * SAMPLES_PER_PERIOD // 3)

    def levelled(self, samples: int | None = None) -> Floats:
        """The first `samples` of the echoes, in units of the typical echo at each time."""
        return self.echoes[:, :samples] / self.level[:samples]

    def depth_m(self, velocity_m_ns: float) -> Floats:
        """The depth of a reflector under the antennas whose echo arrives at each sample."""
        return np.sqrt(np.maximum((velocity_m_ns * self.time_ns) ** 2 - self.separation_m**2, 0)) / 2

    def middle(self, traces: int) -> "Line":
        """A copy of about so many traces from the middle of the line, to learn from."""
        margin = (len(self.echoes) - traces) // 2
        if margin <= 0:
            return self
        return replace(self, echoes=self.echoes[margin:-margin].copy(), live=self.live[margin:-margin], route=None)


def condition(profile: Profile, spacing_m: float | None = None) -> Line:
    """Set time zero, dewow, band-pass, space the traces evenly and remove the background."""
    if profile.interval_ns is None:
        raise InputError(profile.name, "it has no time axis", "Scan the instrument's own file.")
    positions = place_traces(profile, spacing_m)
    wave = direct_wave.measure(profile, profile.interval_ns)
    period_ns = 1000 / wave.frequency_mhz
    wavelength_m, length_m = TYPICAL_M_NS * period_ns, float(positions.trace_m[-1])
    recorded_ns = np.arange(profile.traces.shape[1]) * profile.interval_ns - wave.zero_ns
    if length_m < SHORTEST_WAVELENGTHS * wavelength_m or len(profile.traces) < 8:
        problem = f"it is only {length_m:.2f} m and {len(profile.traces)} traces long"
        raise InputError(profile.name, problem, f"Walk at least {SHORTEST_WAVELENGTHS * wavelength_m:.1f} m.")
    if recorded_ns[-1] < 3 * period_ns or profile.interval_ns > period_ns / 2:
        problem = f"its record is too short or too coarse for a {wave.frequency_mhz:g} MHz antenna"
        raise InputError(profile.name, problem, "Check the header's time window and frequency.")

    kernel = _band_pass(recorded_ns / period_ns) * np.float32((wave.polarity or 1) / wave.amplitude)
    with np.errstate(invalid="ignore", over="ignore"):
        traces = profile.traces @ kernel
        live = np.isfinite(traces).all(axis=1) & (np.ptp(profile.traces, axis=1) > 0)
    traces[~live] = 0
    traces, live = _evenly_spaced(traces, live, positions.trace_m, wavelength_m / TRACES_PER_WAVELENGTH)
    step_m = length_m / (len(traces) - 1)
    background = _remove_background(traces, live, BACKGROUND_WAVELENGTHS * wavelength_m / step_m)

    notes = [*profile.notes, *positions.notes, *wave.notes]
    if step_m > 0.75 * wavelength_m:
        notes.append(f"Traces {step_m:.2f} m apart are too sparse to focus this antenna: narrow voids can be missed.")
    if length_m < 24 * wavelength_m:
        notes.append("The line is so short that a roof under half of it would be taken for background and missed.")
    return Line(
        name=profile.name,
        echoes=traces,
        background=background,
        live=live,
        spacing_m=step_m,
        frequency_mhz=wave.frequency_mhz,
        separation_m=profile.separation_m or 0.0,
        polarity_known=wave.polarity is not None,
        clipped=wave.clipped,
        header_velocity_m_ns=profile.header_velocity_m_ns,
        route=positions.route,
        recorded=profile.recorded,
        notes=tuple(notes),
    )


def sec_gain(line: Line, samples: int) -> Floats:
    """Spreading and exponential compensation, t exp(a t), with the a that levels the line's first `samples`."""
    spreading = np.maximum(line.time_ns, line.period_ns)[:samples]
    decay = np.log(line.amplitude[:samples] * spreading)
    below = slice(min(2 * SAMPLES_PER_PERIOD, samples // 2), None)  # the direct wave's remains do not set the slope
    slope, offset = np.polyfit(spreading[below], decay[below], 1)
    return (spreading * np.exp(-slope * spreading - offset)).astype(np.float32)


def _smoothed(sizes: Floats, reach: int) -> Floats:
    window = np.hanning(2 * reach + 1)
    return np.exp(np.convolve(np.pad(np.log(sizes), reach, "edge"), window / window.sum(), "valid")).astype(np.float32)


def _band_pass(recorded: Floats) -> Floats:
    """The matrix that dewows, band-passes and resamples a trace whose samples lie at these times, in periods."""
    wanted = np.arange(int(min(recorded[-1], PERIODS) * SAMPLES_PER_PERIOD) + 1) / SAMPLES_PER_PERIOD
    lag = recorded[:, None] - wanted
    cutoff = min(2.3, 0.5 / (recorded[1] - recorded[0]))
    low_pass = np.sinc(2 * cutoff * lag) * np.exp(-((lag / 0.45) ** 2) / 2)
    wow = np.exp(-((lag / 0.5) ** 2) / 2)
    inside = wanted >= recorded[0]
    low_pass, wow = (part[:, inside] / part[:, inside].sum(axis=0) for part in (low_pass, wow))
    kernel = np.zeros(lag.shape, np.float32)
    kernel[:, inside] = np.where(np.abs(lag[:, inside]) < 2.5, low_pass - wow, 0)  # tails would be slow denormals
    return kernel


def _evenly_spaced(traces: Floats, live: Bools, trace_m: Floats, wanted_m: float) -> tuple[Floats, Bools]:
    """Stack traces that lie closer than focusing needs, and even out those that were triggered by time."""
    steps = np.diff(trace_m)
    usual_m = float(trace_m[-1] / len(steps))
    if np.ptp(steps) < 1e-6 and usual_m > wanted_m / 1.4:
        return traces, live
    from scipy import sparse

    grid = np.linspace(0, trace_m[-1], round(trace_m[-1] / max(wanted_m, usual_m)) + 1)
    old, new = ((centres[1:] + centres[:-1]) / 2 for centres in (trace_m, grid))
    edges = np.unique(np.r_[0, old, new, trace_m[-1]])
    middles = (edges[1:] + edges[:-1]) / 2
    source, target = np.searchsorted(old, middles), np.searchsorted(new, middles)
    overlap = sparse.csr_array((np.diff(edges).astype(np.float32), (target, source)), (len(grid), len(traces)))
    covered = overlap @ live.astype(np.float32)
    return (overlap @ traces) / np.maximum(covered, 1e-9)[:, None], covered > overlap.sum(axis=1) / 4


def _remove_background(traces: Floats, live: Bools, span: float) -> Floats:
    """Subtract, in place, the median trace of each `span` traces, blended from one stretch to the next."""
    index = np.arange(len(traces))
    steps = max(1, round(2 * len(traces) / span))
    knots = np.linspace(0, index[-1], steps + 1)
    medians = []
    for knot in knots:
        middle = np.clip(knot, min(span, index[-1]) / 2, max(index[-1] - span / 2, index[-1] / 2))
        near = slice(max(0, int(np.ceil(middle - span / 2 - 1e-6))), int(middle + span / 2 + 1e-6) + 1)
        medians.append(np.median(traces[near][live[near]], axis=0) if live[near].any() else 0 * traces[0])
    share = (index / index[-1] * steps).astype(np.float32)
    for step in range(steps):
        part = slice(int(np.ceil(knots[step])), int(np.ceil(knots[step + 1])) + (step == steps - 1))
        traces[part] -= medians[step] + (share[part, None] - step) * (medians[step + 1] - medians[step])
    traces[~live] = 0
    return np.median(medians, axis=0)
