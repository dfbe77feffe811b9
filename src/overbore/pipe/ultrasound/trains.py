"""Picks the back wall out of the echoes that follow the surface, by its loudness and by the train that it starts."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from overbore.arrays import Bools, Floats, Ints
from overbore.pipe.ultrasound.echoes import Echoes, Envelopes

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

R = TypeVar("R", bound="DataclassInstance")

LONGEST_TRAIN = 5
LEAST_CONTRAST = np.array([np.inf, 6.0, 5.0, 4.0, 3.0, 2.0])  # by the back walls in a train: scatter makes no trains
LOUD, FAINT = 0.4, 0.1  # shares of the strongest of the echoes that compete
MOST_RIVALS = 2  # echoes of like strength among a short train; more are scatter from coarse grain


@dataclass(frozen=True)
class Train:
    """Evenly spaced back walls."""

    first: Ints  # index among the echoes
    count: Ints  # 0 where there is no back wall
    period_s: Floats


def back_walls(envelope: Envelopes, echoes: Echoes, front_s: Floats, later: Bools, repeats: Bools) -> Train:
    """The earliest echo that is loud or starts a train. A long train outranks a lone echo before it.

    `later` are the echoes after the surface, and `repeats` those that the delay line may have made.
    """
    allowed = later & ~repeats
    count, period_s = _follow(envelope, echoes, echoes.time_s - front_s[:, None], allowed, repeats)
    distinct = allowed & (echoes.contrast >= LEAST_CONTRAST[count]) & np.isfinite(period_s)
    share = echoes.strength / np.maximum((echoes.strength * allowed).max(axis=1, keepdims=True), 1e-30)
    eligible = distinct & (share >= np.where(count >= 3, FAINT, LOUD))
    trained = eligible & (count >= 3)
    first = np.where(trained.any(axis=1), trained.argmax(axis=1), eligible.argmax(axis=1))
    found = Train(first, pick(count, first) * eligible.any(axis=1), pick(period_s, first))
    doubtful = _crowded(envelope, echoes, found, allowed) | _is_multiple(envelope, echoes, found)

    # In a thin wall the first back walls drown in the surface's echo, and the first that shows is not the first.
    first_s = pick(echoes.time_s, first)
    follows = allowed & (echoes.strength > 0.25 * pick(echoes.strength, first)[:, None])
    gap_s = np.where(follows & (echoes.time_s > first_s[:, None]), echoes.time_s, np.inf).min(axis=1) - first_s
    before = _height(envelope, first_s - np.minimum(gap_s, 1.0))
    drowned = (gap_s < 0.75 * found.period_s) & (before > 0.7 * pick(echoes.peak, first))
    count, period_s = _follow(envelope, echoes, np.where(drowned, gap_s, np.nan)[:, None], allowed, repeats)
    count = pick(count, first) * (found.count > 0)
    closer = Train(first, count * (count >= 3), pick(period_s, first))
    return either(drowned, closer, replace(found, count=found.count * ~doubtful))


def _follow(
    envelope: Envelopes, echoes: Echoes, period_s: Floats, allowed: Bools, repeats: Bools
) -> tuple[Ints, Floats]:
    """From each echo, how many follow at about this period without growing, itself included, and their spacing.

    A train goes on past a back wall that a repeat of the delay line hides. Its last, faint echoes do not time it.
    """
    time_s, hiding_s = (np.where(kind, echoes.time_s, np.inf)[:, None, :] for kind in (allowed, repeats))
    count, alive, last_strength = np.ones(allowed.shape, int), allowed, echoes.strength
    for further in range(1, LONGEST_TRAIN):
        due_s = (echoes.time_s + further * period_s)[:, :, None]
        nearest = abs(time_s - due_s).argmin(axis=2)
        at_s, strength = (np.take_along_axis(values, nearest, axis=1) for values in (time_s[:, 0], echoes.strength))
        met = alive & (abs(at_s - due_s[..., 0]) < 0.6 * envelope.pulse_s) & (strength < 1.25 * last_strength)
        hidden = (abs(hiding_s + envelope.pulse_s / 2 - due_s) < 2.5 * envelope.pulse_s).any(axis=2)
        clear = (np.take_along_axis(echoes.contrast, nearest, axis=1) > 8) | (strength > 0.25 * echoes.strength)
        period_s = np.where(met & clear, (at_s - echoes.time_s) / further, period_s)
        count, last_strength, alive = count + met, np.where(met, strength, last_strength), met | (alive & hidden)
        if not alive.any():
            break
    return count, period_s


def _crowded(envelope: Envelopes, echoes: Echoes, train: Train, allowed: Bools) -> Bools:
    """Weak, short trains among too many other echoes, or after a clipped one: at high gain, the true back wall."""
    after_s = echoes.time_s - pick(echoes.time_s, train.first)[:, None]
    among = allowed & (after_s < np.maximum((train.count + 0.5) * train.period_s, 40 * envelope.pulse_s)[:, None])
    rivals = (among & (echoes.peak > 0.3 * pick(echoes.peak, train.first)[:, None])).sum(axis=1) - train.count
    passed_over = (allowed & echoes.clipped & (after_s < 0)).any(axis=1)
    weak = pick(echoes.peak, train.first) < 0.2 * echoes.peak.max(axis=1)  # a loud crowd is a second layer's echoes
    return ((train.count <= 3) & weak & (rivals > MOST_RIVALS)) | ((train.count <= 2) & passed_over)


def _is_multiple(envelope: Envelopes, echoes: Echoes, train: Train) -> Bools:
    """Where louder echoes part the period evenly and go on beyond it, the wall may be that many times thinner."""
    first_s, peak = pick(echoes.time_s, train.first), pick(echoes.peak, train.first)
    multiple = np.zeros(len(peak), bool)
    for parts in range(2, 7):
        step_s = train.period_s / parts
        louder = _height(envelope, first_s[:, None] - step_s[:, None] * np.arange(1, parts)) > 0.9 * peak[:, None]
        next_s = first_s + step_s
        multiple |= louder.all(axis=1) & ((_height(envelope, next_s) > 0.25 * peak) | (next_s > envelope.duration_s))
    return multiple


def _height(envelope: Envelopes, edge_s: Floats) -> Floats:
    """Of the echoes, if there are any, that rise at these times."""
    return envelope.at(edge_s[..., None] + envelope.pulse_s * np.array([0.25, 0.5, 0.75])).max(axis=-1)


def either(choice: Bools, where_true: R, otherwise: R) -> R:
    """One record or the other, scan by scan."""
    names = [field.name for field in fields(otherwise)]
    return type(otherwise)(*(np.where(choice, getattr(where_true, name), getattr(otherwise, name)) for name in names))


def pick(values: NDArray[Any], index: Ints) -> NDArray[Any]:
    """One echo's value from each scan."""
    return values[np.arange(len(index)), index]
