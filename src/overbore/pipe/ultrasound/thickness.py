"""Which echo is the back wall, and how long sound takes to cross the wall and return.

With a delay line or in immersion, a scan holds the transmit pulse, the inner surface's echo at T, that echo's repeats
at 2T and 3T, and back walls at T + P, T + 2P and so on. With a contact probe the back walls lie at P, 2P and so on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np
from scipy.ndimage import maximum_filter1d

from overbore.arrays import Bools, Floats, Ints
from overbore.pipe.ultrasound.echoes import Echoes, Envelopes, find_echoes
from overbore.pipe.ultrasound.trains import FAINT, LEAST_CONTRAST, Train, back_walls, either, pick

Probe = Literal["auto", "delay-line", "contact"]

# Typical longitudinal velocities in m/s, for a rig that names only the material.
VELOCITIES_M_S = {"hdpe": 2300.0, "pe": 2300.0, "pvc": 2395.0, "upvc": 2395.0, "acrylic": 2730.0, "steel": 5900.0}
MOST_REPEATS = 4
MOST_LOUD = 0.3  # of a record; at a gain that fills more, interference is as loud as the surface


@dataclass(frozen=True)
class Gauged:
    """For each scan. Times count from its first sample, and what was not found is NaN."""

    round_trip_s: Floats
    error_s: Floats  # one standard deviation of the round trip
    quality: Floats  # 0 where there is no reading
    back_walls: Ints  # how many were timed
    contact: Bools  # read as from a contact probe
    front_s: Floats  # the inner surface's echo, also where no back wall follows
    front_peak: Floats
    back_s: Floats  # the first back wall
    back_peak: Floats
    repeat_s: Floats  # the first distinct echo that was taken for a repeat of an unclipped front echo
    repeat_peak: Floats


def thickness_mm(round_trip_s: Floats, velocity_m_s: float) -> Floats:
    """Sound crosses the wall twice."""
    return round_trip_s * velocity_m_s * 500


def measure(envelope: Envelopes, delay_s: float | None, probe: Probe = "auto") -> Gauged:
    """Gauge A-scans. `delay_s` is from the transmit pulse to the first sample."""
    echoes = find_echoes(envelope)
    fired_s, shown, later = _transmit_pulse(envelope, echoes, delay_s)
    strongest = (echoes.strength * later).max(axis=1, keepdims=True)
    loud = later & (echoes.strength >= 0.5 * strongest)
    faint = later & (echoes.strength >= FAINT * strongest) & (echoes.contrast >= LEAST_CONTRAST[1])
    # Plastic in water can echo less from its surface than from its back, but so can interference before the surface.
    by_loud, by_first = (_behind(envelope, echoes, fired_s, fronts) for fronts in (loud, loud | faint))
    agreed = (by_loud.front_s == by_first.front_s) | (by_loud.back_walls >= 2)
    delayed = either(agreed, by_loud, withheld(by_first, by_loud.back_walls > 0))
    if np.isnan(fired_s).any():
        delayed = withheld(delayed, np.isnan(fired_s) & _late_trigger(envelope, echoes, delayed))
    overdriven = (envelope.values > 0.5 * envelope.values.max(axis=1, keepdims=True)).mean(axis=1) > MOST_LOUD
    delayed = withheld(delayed, overdriven & (delayed.back_walls < 3))
    if probe == "delay-line" or (probe == "auto" and not shown.any()):
        return delayed
    touching = _in_contact(envelope, echoes, fired_s, later)
    if probe == "contact":
        return touching
    # Back walls with nothing between them. A delay line in air looks the same, so `joined` has the last word.
    between = (echoes.time_s > touching.back_s[:, None]) & (echoes.time_s < 2 * touching.back_s[:, None])
    between &= (echoes.contrast >= 3) | (echoes.strength >= FAINT * strongest)
    strays = between & ~_repeats(envelope, echoes, fired_s, touching.back_s)
    plain = shown & (touching.back_walls >= 2) & (touching.back_s == delayed.front_s) & ~strays.any(axis=1)
    return either(plain & (delayed.back_walls == 0), touching, delayed)


def joined(parts: Sequence[Gauged]) -> Gauged:
    """All the readings of one probe. If a fair share show a delay line, those that seemed to be contact were not."""
    gauged = Gauged(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Gauged)))
    delay_line = ((gauged.back_walls > 0) & ~gauged.contact).sum() > 0.2 * (gauged.back_walls > 0).sum()
    return withheld(gauged, gauged.contact & delay_line)


def unmasked(gauged: Gauged) -> Gauged:
    """With the back walls that fell on the delay line's repeat, for one run along one pipe at one gain.

    The rest of the run shows how loud a repeat is. A delay line that loses its coupling reflects more at its tip, so a
    repeat may grow as the square of the front echo.
    """
    read = (gauged.back_walls > 0) & ~gauged.contact
    if read.sum() < 20:
        return gauged
    share, level = np.nan_to_num(gauged.repeat_peak / gauged.front_peak), gauged.front_peak
    usual_share = np.quantile(share[read], 0.75) * np.maximum(level / np.median(level[read]), 1)
    hidden = (share > 2.5 * usual_share) & (gauged.repeat_peak > 0.5 * np.median(gauged.back_peak[read]))
    once = np.ones(len(read), int)
    found = replace(gauged, round_trip_s=gauged.repeat_s - gauged.front_s, back_s=gauged.repeat_s, back_walls=once)
    error_s = once * 2 * np.median(gauged.error_s[read])  # the repeat under it moves its edge
    return either(hidden, replace(found, back_peak=gauged.repeat_peak, error_s=error_s, quality=0.6 * once), gauged)


def _transmit_pulse(envelope: Envelopes, echoes: Echoes, delay_s: float | None) -> tuple[Floats, Bools, Bools]:
    """When the probe fired, if that can be known, whether the record shows it, and which echoes follow its ringing."""
    soon_s = (
        max(2 * envelope.pulse_s, 0.03 * envelope.duration_s) if delay_s is None else 3 * envelope.pulse_s - delay_s
    )
    early = (echoes.time_s <= soon_s) & (echoes.strength >= FAINT * echoes.strength.max(axis=1, keepdims=True))
    seen_s = np.where(early.any(axis=1), pick(echoes.time_s, early.argmax(axis=1)), np.nan)
    fired_s = np.where(np.isnan(seen_s), np.nan if delay_s is None else -delay_s, seen_s)
    loudest = envelope.values.max(axis=1, keepdims=True)
    quiet = maximum_filter1d(envelope.values, round(envelope.pulse_s / envelope.step_s), axis=1) < 0.25 * loudest
    quiet &= np.arange(quiet.shape[1]) * envelope.step_s > seen_s[:, None] + envelope.pulse_s
    dead_s = np.maximum(quiet.argmax(axis=1) * envelope.step_s, envelope.pulse_s / 2)  # a cut-off echo has no edge
    return fired_s, np.isfinite(seen_s), echoes.time_s > dead_s[:, None]


def _late_trigger(envelope: Envelopes, echoes: Echoes, gauged: Gauged) -> Bools:
    """Where the front echo may really be the transmit pulse, since its "back wall" has back walls of its own."""
    inner = _behind(envelope, echoes, gauged.front_s, echoes.time_s == gauged.back_s[:, None])
    repeated = _repeats(envelope, echoes, gauged.front_s, gauged.back_s).any(axis=1)
    # Or the front echo may be a delay line's and its "back walls" the repeats, each followed by the same true one.
    between = (echoes.time_s > gauged.front_s[:, None]) & (echoes.time_s < gauged.back_s[:, None])
    again_s = np.where(between & (echoes.contrast >= 10), echoes.time_s + gauged.round_trip_s[:, None], np.nan)
    recurs = (abs(again_s[:, :, None] - echoes.time_s[:, None, :]) < envelope.pulse_s).any(axis=(1, 2))
    nested = inner.round_trip_s < gauged.round_trip_s
    return (repeated & (nested | recurs)) | (nested & (inner.back_walls >= 2))


def _behind(envelope: Envelopes, echoes: Echoes, fired_s: Floats, fronts: Bools) -> Gauged:
    """The reading if the first of `fronts` is the inner surface."""
    front = fronts.argmax(axis=1)
    front_s = np.where(fronts.any(axis=1), pick(echoes.time_s, front), np.nan)
    # A record that shows no transmit pulse may still start at it, since receivers are often blanked.
    fired_s = np.where(np.isnan(fired_s) & (front_s > 10 * envelope.pulse_s), 0, fired_s)
    later, repeats = echoes.time_s > front_s[:, None], _repeats(envelope, echoes, fired_s, front_s)
    gauged = _reading(envelope, echoes, back_walls(envelope, echoes, front_s, later, repeats), front_s, contact=False)
    repeats &= later & (echoes.contrast >= LEAST_CONTRAST[1]) & ~pick(echoes.clipped, front)[:, None]
    repeats &= echoes.time_s < (front_s + 1.5 * (front_s - fired_s))[:, None]
    time_s, peak = (
        np.where(repeats.any(axis=1), pick(values, repeats.argmax(axis=1)), np.nan)
        for values in (echoes.time_s, echoes.peak)
    )
    return replace(gauged, repeat_s=time_s, repeat_peak=peak)


def _in_contact(envelope: Envelopes, echoes: Echoes, fired_s: Floats, later: Bools) -> Gauged:
    """The reading with no delay line. The probe's face and the electronics still delay every echo a little."""
    best, *others = (
        back_walls(envelope, echoes, fired_s + lag * envelope.pulse_s, later, np.zeros_like(later)) for lag in range(4)
    )
    for train in others:
        best = either((train.count > np.maximum(best.count, 1)), train, best)
    return _reading(envelope, echoes, best, fired_s * np.nan, contact=True)


def _repeats(envelope: Envelopes, echoes: Echoes, fired_s: Floats, front_s: Floats) -> Bools:
    """Echoes that come a whole number of delay lines after the transmit pulse, and fade as repeats must."""
    delay_s = np.maximum(front_s - fired_s, envelope.pulse_s)[:, None]
    slack_s = envelope.pulse_s + 0.01 * delay_s  # the sound leaves the probe a little after the pulse that is seen
    due_s = front_s[:, None] + delay_s * np.arange(MOST_REPEATS + 1)
    heights = envelope.at(due_s[..., None] + slack_s[..., None] * np.linspace(-1, 3, 9)).max(axis=2)
    fading = np.minimum(3 * heights[:, 1] / np.maximum(heights[:, 0], 1e-30), 1.25)
    repeats = np.zeros(echoes.time_s.shape, bool)
    for trip in range(1, MOST_REPEATS + 1):
        highest = heights[:, trip - 1] * (1.25 if trip == 1 else fading)
        repeats |= (abs(echoes.time_s - due_s[:, trip, None]) < trip * slack_s) & (echoes.peak <= highest[:, None])
    return repeats


def _reading(envelope: Envelopes, echoes: Echoes, train: Train, front_s: Floats, contact: bool) -> Gauged:
    contrast = np.maximum(pick(echoes.contrast, train.first), 1)
    front = (echoes.time_s == front_s[:, None]).argmax(axis=1)
    # In pulse widths: an echo changes shape on its way, noise moves its edge, and clipping is only roughly undone.
    clipping = 0.15 * (pick(echoes.clipped, train.first) | (pick(echoes.clipped, front) & (train.count == 1)))
    zero = 0.5 * (contact & (train.count == 1))  # the probe's face and the electronics add a delay of their own
    error = np.sqrt(0.1**2 + contrast**-2.0 + clipping**2 + zero**2) / np.maximum(train.count - 1, 1)
    clarity = np.clip(np.log(contrast / 2) / np.log(12), 0, 1)
    gauged = Gauged(
        round_trip_s=train.period_s,
        error_s=error * envelope.pulse_s,
        quality=1 - (1 - 0.8 * clarity) * 0.5 ** (train.count - 1),
        back_walls=train.count,
        contact=np.full(len(front_s), contact),
        front_s=front_s,
        front_peak=np.where(np.isnan(front_s), np.nan, pick(echoes.peak, front)),
        back_s=pick(echoes.time_s, train.first),
        back_peak=pick(echoes.peak, train.first),
        repeat_s=front_s * np.nan,
        repeat_peak=front_s * np.nan,
    )
    return withheld(gauged, train.count == 0)


def withheld(gauged: Gauged, doubtful: Bools) -> Gauged:
    """The same, with no back wall in the doubtful scans."""
    unknown, zero = np.full(len(doubtful), np.nan), np.zeros(len(doubtful), int)
    nothing = replace(gauged, round_trip_s=unknown, error_s=unknown, back_s=unknown, back_peak=unknown)
    return either(doubtful, replace(nothing, quality=zero * 0.0, back_walls=zero, contact=zero > 0), gauged)
