"""From A-scans to a list of echoes: when each one rises, how strong it is, and how far it stands out."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from overbore.arrays import Bools, Floats, Ints

EDGE = 0.4  # an echo arrives when its envelope passes this share of its peak
LEAST_SNR = 6.0  # Rayleigh noise passes six sigma in one sample out of sixty million
LEAST_SHARE = 0.003  # of the strongest echo: below this lie the converter's steps and the filter's own ripple
MOST_ECHOES = 48
SAMPLES_PER_CYCLE = 6
OWN_PULSES = np.linspace(0, 3, 13)  # where an echo lies after its edge, in pulse widths
BESIDE_PULSES = (np.arange(-3.5, -0.4, 0.5), np.arange(3, 9.1, 0.5))  # and its background, before and after


@dataclass(frozen=True)
class Envelopes:
    """Echo strength against time, for scans that share one probe."""

    values: Floats  # (scans, steps)
    step_s: float
    pulse_s: float  # the width of one echo at half height: the unit of every gate and tolerance
    clipped: Bools  # like `values`: the receiver was at its limit

    @property
    def duration_s(self) -> float:
        """The length of the record."""
        return self.values.shape[1] * self.step_s

    def at(self, time_s: Floats) -> Floats:
        """The envelope at times (scans, ...) after the first sample; that of the nearest end outside the record."""
        return np.take_along_axis(self.values, self.index(time_s), axis=1).reshape(time_s.shape)

    def index(self, time_s: Floats) -> Ints:
        """The steps nearest to those times, as (scans, all the rest)."""
        steps = np.clip(np.nan_to_num(time_s / self.step_s + 0.5), 0, self.values.shape[1] - 1)
        return steps.astype(np.intp).reshape(len(time_s), -1)


@dataclass(frozen=True)
class Echoes:
    """Arrays of (scans, echoes) in order of time, padded with NaN times and zero strengths."""

    time_s: Floats  # of the leading edge, after the first sample
    peak: Floats
    strength: Floats  # the mean over the echo, which goes on growing with the gain after the peak has clipped
    contrast: Floats  # the peak over the envelope's median on its louder side: grain scatter has little
    clipped: Bools


def envelopes(samples: Ints | Floats, rate_hz: float) -> Envelopes:
    """The envelopes of radio-frequency or rectified A-scans (scans, samples)."""
    scans = np.nan_to_num(samples.astype(np.float32), posinf=0, neginf=0)
    low, high = scans.min(axis=1, keepdims=True), scans.max(axis=1, keepdims=True)
    baseline = np.median(scans[:, :: 1 + scans.shape[1] // 256], axis=1, keepdims=True)
    at_top = scans >= high - 0.002 * (high - baseline)
    at_top &= at_top.sum(axis=1, keepdims=True) >= 3
    rectified = (baseline - low).sum() < 0.25 * (high - baseline).sum()
    values, pulse_steps = _smoothed(scans - low) if rectified else _demodulated(scans - baseline)
    stride = scans.shape[1] / values.shape[1]
    clipped = maximum_filter1d(at_top, max(1, round(pulse_steps * stride / 2)), axis=1)
    clipped = clipped[:, (np.arange(values.shape[1]) * stride).astype(int)]
    return Envelopes(values, stride / rate_hz, pulse_steps * stride / rate_hz, clipped)


def _demodulated(scans: Floats) -> tuple[Floats, float]:
    """Keep the probe's own band, which drops the amplifier's recovery, interference and the harmonics of clipping."""
    count = scans.shape[1]
    power = (abs(fft.rfft(_specimens(scans), 2 * count)) ** 2).mean(axis=0, dtype=float)
    bins = np.arange(len(power))
    above_noise = gaussian_filter1d(power - np.median(power), len(power) / 100)
    centre = max(4, int(np.argmax(above_noise * np.sqrt(bins))))  # weighted against slow drifts
    band = np.exp(-((np.log2(np.maximum(bins, 0.01) / centre) / 1.2) ** 4))
    steps = min(count, fft.next_fast_len(SAMPLES_PER_CYCLE * centre // 2))
    spectrum = fft.rfft(scans, 2 * count)  # padded, so that the transmit pulse does not wrap round to the end
    values = abs(fft.ifft(spectrum * band.astype(np.float32), 2 * steps)[:, :steps]) * (2 * steps / count)
    autocorrelation = abs(fft.ifft(power * band**2, 2 * steps))
    width = np.sqrt(2) * np.argmax(autocorrelation < autocorrelation[0] / 2)  # as for a Gaussian pulse
    cycle = 2 * steps / centre
    return values, float(np.clip(width, 1.5 * cycle, 6 * cycle))


def _smoothed(scans: Floats) -> tuple[Floats, float]:
    """Rectified data has no band to keep. Smooth it just until its ripples have merged into separate echoes."""
    from scipy.signal import find_peaks  # slow to import, and only needed here

    line = _specimens(scans - np.median(scans, axis=1, keepdims=True)).ravel()
    sigma, width = 1.0, 4.0
    for sigma in 0.5 * 1.25 ** np.arange(20):
        smooth = gaussian_filter1d(line, sigma)
        peaks, shape = find_peaks(smooth, prominence=0.2 * smooth.max(), width=0, wlen=scans.shape[1])
        if not len(peaks):
            break
        width = float(np.quantile(shape["widths"], 0.25, weights=shape["prominences"], method="inverted_cdf"))
        crowded = np.minimum(np.diff(peaks, prepend=-np.inf), np.diff(peaks, append=np.inf)) < 3.5 * width
        if np.average(crowded, weights=shape["prominences"]) < 0.25:
            break
    return gaussian_filter1d(scans, sigma, axis=1), max(width, 3.0)


def _specimens(scans: Floats) -> Floats:
    """A few of the scans to learn the pulse from, without the start, where the transmitter's own spike may be."""
    fade = np.clip(np.arange(scans.shape[1], dtype=np.float32) / (0.02 * scans.shape[1]) - 1, 0, 1)
    return scans[:: 1 + len(scans) // 32] * fade


def find_echoes(envelope: Envelopes) -> Echoes:
    """Every rise of the envelope that stands clear of the noise. A clipped echo, however long, rises once."""
    values, pulse_s = envelope.values, envelope.pulse_s
    noise = np.quantile(values[:, ::2], 0.2, axis=1, keepdims=True) / 0.668  # Rayleigh's 20th centile is 0.668 sigma
    floor = np.maximum(LEAST_SNR * noise, LEAST_SHARE * values.max(axis=1, keepdims=True))
    time_s, peak = _rises(envelope, floor)
    own = time_s[..., None] + pulse_s * OWN_PULSES
    before, after = (time_s[..., None] + pulse_s * side for side in BESIDE_PULSES)
    after = np.where(after < envelope.duration_s, after, before[..., :1])
    background = np.maximum(*(np.median(envelope.at(side), axis=2) for side in (before, after)))
    at_limit = np.take_along_axis(envelope.clipped, envelope.index(own), axis=1).reshape(own.shape)
    clipped_pulses = np.maximum(at_limit.sum(axis=2) * OWN_PULSES[1] - 0.5, 0)
    return Echoes(
        time_s + pulse_s * _earlier_by_clipping(clipped_pulses),
        peak,
        np.minimum(envelope.at(own), peak[..., None]).mean(axis=2),
        peak / np.maximum(np.maximum(background, noise), 1e-30),
        (clipped_pulses > 0) & (peak > 0),
    )


def _rises(envelope: Envelopes, floor: Floats) -> tuple[Floats, Floats]:
    """The times and peaks of the strongest rises, leaving out the ripples in an echo's own tail."""
    values, pulse = envelope.values, envelope.pulse_s / envelope.step_s
    steps, half = values.shape[1], round(0.75 * pulse)
    ahead = maximum_filter1d(values, 2 * half + 1, axis=1, origin=-half)
    recent = partial(
        maximum_filter1d, size=2 * half + 1, axis=1, origin=half, mode="constant"
    )  # silent before the start
    above = values >= EDGE * ahead
    rising = above & (ahead > floor)
    rising[:, 1:] &= ~above[:, :-1] & (recent(values)[:, :-1] < 0.75 * ahead[:, 1:])
    rising[:, 1:] &= recent(ahead * rising)[:, :-1] < EDGE * ahead[:, 1:]
    most = int(np.clip(rising.sum(axis=1).max(), 1, MOST_ECHOES))
    step = np.argpartition(-ahead * rising, most - 1, axis=1)[:, :most]
    step = np.sort(np.where(np.take_along_axis(rising, step, axis=1), step, steps), axis=1)
    real = step < steps
    step *= real
    peak = np.take_along_axis(ahead, step, axis=1) * real
    after, before = (np.take_along_axis(values, np.maximum(step - back, 0), axis=1) for back in (0, 1))
    early = np.clip((after - EDGE * peak) / np.maximum(after - before, 1e-6 * peak + 1e-30), 0, 1) * (step > 0)
    return np.where(real, (step - early) * envelope.step_s, np.nan), peak


def _earlier_by_clipping(clipped_pulses: Floats) -> Floats:
    """How many pulse widths early a clipped echo passes its edge, since that is set by the limit and not its peak.

    The flank is taken as Gaussian. A real pulse starts abruptly, so no gain shows more of it than down to a tenth.
    """
    edge, foot = (np.sqrt(np.log(1 / level) / np.log(16)) for level in (EDGE, 0.1))
    return np.minimum(np.hypot(clipped_pulses / 2, edge), foot) - edge
