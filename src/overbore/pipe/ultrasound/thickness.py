"""Which echo is the back wall, and how long sound takes to cross the wall and return.

With a delay line or in immersion, a scan holds the transmit pulse, the inner surface's echo at T, that echo's repeats
at 2T and 3T, and back walls at T + P, T + 2P and so on. With a contact probe the back walls lie at P, 2P and so on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from overbore.arrays import Bools, Floats, Ints
from overbore.pipe.ultrasound.echoes import Echoes, Envelopes, find_echoes

Probe = Literal["auto", "delay-line", "contact"]
R = TypeVar("R", "Gauged", "Train")

# Typical longitudinal velocities in m/s, for a rig that names only the material.
VELOCITIES_M_S = {"hdpe": 2300.0, "pe": 2300.0, "pvc": 2395.0, "upvc": 2395.0, "acrylic": 2730.0, "steel": 5900.0}
LONGEST_TRAIN, MOST_REPEATS = 5, 4
LEAST_CONTRAST = np.array([np.inf, 6.0, 5.0, 4.0, 3.0, 2.0])  # by the back walls in a train: scatter makes no trains
LOUD, FAINT = 0.4, 0.1  # shares of the strongest of the echoes that compete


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


@dataclass(frozen=True)
class Train:
    """Evenly spaced back walls."""

    first: Ints  # index among the echoes
    count: Ints  # 0 where there is no back wall
    period_s: Floats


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
    delayed = _either(agreed, by_loud, withheld(by_first, by_loud.back_walls > 0))
    if np.isnan(fired_s).any():
        delayed = withheld(delayed, np.isnan(fired_s) & _late_trigger(envelope, echoes, delayed))
    if probe == "delay-line":
        return delayed
    touching = _reading(envelope, echoes, _back_walls(envelope, echoes, fired_s, later), fired_s * np.nan, contact=True)
    if probe == "contact":
        return touching
    # Back walls with nothing between them. A delay line in air looks the same, so `joined` has the last word.
    between = (echoes.time_s > touching.back_s[:, None]) & (echoes.time_s < 2 * touching.back_s[:, None])
    between &= (echoes.contrast >= 3) | (echoes.strength >= FAINT * strongest)
    strays = between & ~_repeats(envelope, echoes, fired_s, touching.back_s)
    plain = shown & (touching.back_walls >= 2) & (touching.back_s == delayed.front_s) & ~strays.any(axis=1)
    return _either(plain & (delayed.back_walls == 0), touching, delayed)


def joined(parts: Sequence[Gauged]) -> Gauged:
    """All the readings of one probe. If a fair share show a delay line, those that seemed to be contact were not."""
    gauged = Gauged(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Gauged)))
    delay_line = ((gauged.back_walls > 0) & ~gauged.contact).sum() > 0.2 * (gauged.back_walls > 0).sum()
    return withheld(gauged, gauged.contact & delay_line)


def _transmit_pulse(envelope: Envelopes, echoes: Echoes, delay_s: float | None) -> tuple[Floats, Bools, Bools]:
    """When the probe fired, if that can be known, whether the record shows it, and which echoes follow its ringing."""
    soon_s = (
        max(2 * envelope.pulse_s, 0.03 * envelope.duration_s) if delay_s is None else 3 * envelope.pulse_s - delay_s
    )
    early = (echoes.time_s <= soon_s) & (echoes.strength >= FAINT * echoes.strength.max(axis=1, keepdims=True))
    seen_s = np.where(early.any(axis=1), _of(echoes.time_s, early.argmax(axis=1)), np.nan)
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
    return (inner.round_trip_s < gauged.round_trip_s) & (repeated | (inner.back_walls >= 2))


def _behind(envelope: Envelopes, echoes: Echoes, fired_s: Floats, fronts: Bools) -> Gauged:
    """The reading if the first of `fronts` is the inner surface."""
    front = fronts.argmax(axis=1)
    front_s = np.where(fronts.any(axis=1), _of(echoes.time_s, front), np.nan)
    allowed = (echoes.time_s > front_s[:, None]) & ~_repeats(envelope, echoes, fired_s, front_s)
    return _reading(envelope, echoes, _back_walls(envelope, echoes, front_s, allowed), front_s, contact=False)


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


def _back_walls(envelope: Envelopes, echoes: Echoes, front_s: Floats, allowed: Bools) -> Train:
    """The earliest echo that is loud or starts a train. A long train outranks a lone echo before it."""
    count, period_s = _follow(envelope, echoes, echoes.time_s - front_s[:, None], allowed)
    distinct = allowed & (echoes.contrast >= LEAST_CONTRAST[count]) & np.isfinite(period_s)
    share = echoes.strength / np.maximum((echoes.strength * allowed).max(axis=1, keepdims=True), 1e-30)
    eligible = distinct & (share >= np.where(count >= 3, FAINT, LOUD))
    trained = eligible & (count >= 3)
    first = np.where(trained.any(axis=1), trained.argmax(axis=1), eligible.argmax(axis=1))
    # At high gain the true back wall can lack contrast with the surface's ringing. It is still no echo to pass over.
    passed_over = (allowed & echoes.clipped & (echoes.time_s < _of(echoes.time_s, first)[:, None])).any(axis=1)
    sure = trained.any(axis=1) | (eligible.any(axis=1) & ~passed_over)
    found = Train(first, _of(count, first) * sure, _of(period_s, first))
    # In a thin wall the first back walls drown in the surface's echo, and the first that shows is not the first.
    next_s = np.where(allowed & (echoes.strength > 0.25 * _of(echoes.strength, first)[:, None]), echoes.time_s, np.inf)
    first_s = _of(echoes.time_s, first)
    gap_s = np.where(next_s > first_s[:, None], next_s, np.inf).min(axis=1) - first_s
    before = envelope.at((first_s - np.minimum(gap_s, 1.0))[:, None] + envelope.pulse_s * np.array([0.25, 0.5, 0.75]))
    drowned = (gap_s < 0.75 * found.period_s) & (before.max(axis=1) > 0.7 * _of(echoes.peak, first))
    count, period_s = _follow(envelope, echoes, np.where(drowned, gap_s, np.nan)[:, None], allowed)
    closer = Train(
        first, np.where((_of(count, first) >= 3) & (found.count > 0), _of(count, first), 0), _of(period_s, first)
    )
    return _either(drowned, closer, found)


def _follow(envelope: Envelopes, echoes: Echoes, period_s: Floats, allowed: Bools) -> tuple[Ints, Floats]:
    """From each echo, how many follow at about this period without growing, itself included, and their spacing."""
    time_s = np.where(allowed, echoes.time_s, np.inf)
    count, alive = np.ones(time_s.shape, int), allowed
    last_s, last_strength = echoes.time_s, echoes.strength
    for further in range(1, LONGEST_TRAIN):
        miss_s = abs(time_s[:, None, :] - (last_s + period_s)[:, :, None])
        nearest = miss_s.argmin(axis=2)
        last_s, strength = (np.take_along_axis(values, nearest, axis=1) for values in (echoes.time_s, echoes.strength))
        alive = alive & (miss_s.min(axis=2) < 0.6 * envelope.pulse_s) & (strength < 1.25 * last_strength)
        period_s = np.where(alive, (last_s - echoes.time_s) / further, period_s)
        count, last_strength = count + alive, strength
        if not alive.any():
            break
    return count, period_s


def _reading(envelope: Envelopes, echoes: Echoes, train: Train, front_s: Floats, *, contact: bool) -> Gauged:
    contrast = np.maximum(_of(echoes.contrast, train.first), 1)
    front = (echoes.time_s == front_s[:, None]).argmax(axis=1)
    # In pulse widths: an echo changes shape on its way, noise moves its edge, and clipping is only roughly undone.
    clipping = 0.15 * (_of(echoes.clipped, train.first) | (_of(echoes.clipped, front) & (train.count == 1)))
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
        front_peak=np.where(np.isnan(front_s), np.nan, _of(echoes.peak, front)),
        back_s=_of(echoes.time_s, train.first),
        back_peak=_of(echoes.peak, train.first),
    )
    return withheld(gauged, train.count == 0)


def withheld(gauged: Gauged, doubtful: Bools) -> Gauged:
    """The same, with no back wall in the doubtful scans."""
    unknown, zero = np.full(len(doubtful), np.nan), np.zeros(len(doubtful), int)
    nothing = Gauged(unknown, unknown, zero * 0.0, zero, zero > 0, gauged.front_s, gauged.front_peak, unknown, unknown)
    return _either(doubtful, nothing, gauged)


def _either(choice: Bools, where_true: R, otherwise: R) -> R:
    names = [field.name for field in fields(otherwise)]
    return type(otherwise)(*(np.where(choice, getattr(where_true, name), getattr(otherwise, name)) for name in names))


def _of(values: NDArray[Any], index: Ints) -> NDArray[Any]:
    """One echo's value from each scan."""
    return values[np.arange(len(index)), index]
