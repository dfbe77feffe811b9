"""Follows the on-screen counter through a video, past misreads and the moments when it is hidden."""

from dataclasses import dataclass
from statistics import mode

import numpy as np
from scipy.ndimage import median_filter

from overbore import progress
from overbore.arrays import Bools, Floats
from overbore.pipe.camera.counter import METRES, Figure, find_figures, read_figures
from overbore.pipe.camera.spool import Spool

PROBES = (0.5, 0.15, 0.85, 0.3, 0.7, 0.03, 0.97, 0.4, 0.6, 0.08)  # shares of the video at which it is searched
READ_EVERY_S = 1.0
FASTEST_M_S = 1.5  # a quick pull-back
MISREAD_M = 0.35
LOOK_BACK = 400  # readings


@dataclass(frozen=True)
class Readout:
    """What a counter showed."""

    time_s: Floats
    distance_m: Floats
    unit: str


def follow_counter(spool: Spool, unit: str | None, notes: list[str]) -> Readout | None:
    """The counter's believable readings, or None if no counter counts. `unit` is for one that shows none."""
    samples = _find(spool)
    if not samples:
        return None
    shown = [figure.unit for figure in samples if figure.unit]
    if (unit := mode(shown) if shown else unit) is None:
        notes.append(
            'A number on screen may be the counter, but has no unit. Set counter_unit to "m" or "ft" to use it.'
        )
        return None
    corners = np.array([figure.box for figure in samples])
    y0, y1 = (int(side) for side in np.median(corners[:, 1::2], axis=0))
    room = y1 - y0  # for one more digit
    box = (max(0, int(corners[:, 0].min()) - room // 2), y0, min(spool.width, int(corners[:, 2].max()) + room // 2), y1)
    due = np.unique(np.searchsorted(spool.time_s, np.arange(0, spool.duration_s, READ_EVERY_S) - 0.01))
    times, values = [], []
    for index in progress.track(np.union1d(due[due < len(spool)], [len(spool) - 1]), "Reading the counter", len(due)):
        for figure in read_figures(spool.image(index), box):
            if figure.place == samples[0].place:
                times.append(spool.time_s[index])
                values.append(figure.value * METRES[unit])
    time_s, distance_m = np.array(times), np.array(values)
    kept = believable(time_s, distance_m)
    if kept.sum() < 2 or not np.ptp(distance_m[kept]):
        return None
    return Readout(time_s[kept], distance_m[kept], unit)


def believable(time_s: Floats, distance_m: Floats) -> Bools:
    """The longest chain of readings that a crawler could have driven, less those that stand out from their neighbours.

    A value that stands still is misread the same way for as long as it stands, so repeats count for little.
    """
    kept = np.zeros(len(time_s), bool)
    if not len(kept):
        return kept
    worth = np.where(np.diff(distance_m, prepend=np.nan) == 0, 0.01, 1.0)
    total, before = worth.copy(), np.full(len(time_s), -1)
    for index in range(1, len(time_s)):
        earlier = slice(max(0, index - LOOK_BACK), index)
        apart_m, elapsed_s = np.abs(distance_m[index] - distance_m[earlier]), time_s[index] - time_s[earlier]
        gain = np.where(apart_m <= FASTEST_M_S * elapsed_s + 0.1, total[earlier] - 0.3 * apart_m, -np.inf)
        if gain.max() > 0:
            total[index], before[index] = worth[index] + gain.max(), earlier.start + gain.argmax()
    link = int(total.argmax())
    while link >= 0:
        kept[link], link = True, before[link]
    chain = distance_m[kept]
    kept[kept] = np.abs(chain - median_filter(chain, 3, mode="nearest")) <= MISREAD_M
    return kept


def _find(spool: Spool) -> list[Figure]:
    """The counter as several pictures show it: the figure that keeps its place and changes its value."""
    groups: list[list[Figure]] = []
    for count, index in enumerate(dict.fromkeys(round(share * (len(spool) - 1)) for share in PROBES), 1):
        for figure in find_figures(spool.image(index)):
            group = next((group for group in groups if _same_place(group[0], figure)), None)
            groups.append([figure]) if group is None else group.append(figure)
        counting = [group for group in groups if len({figure.value for figure in group}) > 1]
        if any(_merit(group) >= (True, True, 3) for group in counting) or (count >= 6 and not groups):
            break
    return max(counting, key=_merit, default=[])


def _merit(group: list[Figure]) -> tuple[bool, bool, int, float]:
    named, plain = any(figure.unit for figure in group), not all(figure.labelled for figure in group)
    return named, plain, len({figure.value for figure in group}), float(np.mean([f.confidence for f in group]))


def _same_place(first: Figure, second: Figure) -> bool:
    (left, top, right, foot), (x0, y0, x1, y1) = first.box, second.box
    return first.place == second.place and top < (y0 + y1) / 2 < foot and x0 < right and x1 > left
