"""Holds reduced sweeps only until the crawler has left their stretch behind, so that memory does not grow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from overbore.pipe.lidar.relief import CELL_M
from overbore.pipe.lidar.spots import REACH_RADII, Spots, X

STRETCH_M = 12.0
CONTEXT_M = 1.0  # of wall on each side, so that an object on the border is seen whole
SLOT_M = 0.015  # of chainage takes one sweep, the first: a stop or a second pass must not outvote the rest
FEWEST_SWEEPS = 10


@dataclass(frozen=True)
class Stretch:
    """Sweeps in order of chainage, each of which overlaps the one before."""

    sweeps: list[Spots]
    columns: range  # the wall to draw
    own: range  # the part of it that no other stretch answers for


class Stretches:
    """Sorts sweeps into stretches, in whatever direction the crawler drives."""

    def __init__(self, radius_m: float) -> None:
        self._radius_m = radius_m
        self._slots: dict[int, Spots] = {}
        self._done: set[int] = set()
        self._origin_m = math.nan
        self._driven_m = (math.inf, -math.inf)
        self._margin_m = CONTEXT_M

    def wants(self, chainage_m: float) -> bool:
        """Whether a sweep taken here would add anything."""
        if math.isnan(self._origin_m):
            self._origin_m = chainage_m - CONTEXT_M - REACH_RADII * self._radius_m
        return math.floor(chainage_m / SLOT_M) not in self._slots and bool(self._waiting(chainage_m))

    def add(self, sweep: Spots) -> Iterator[Stretch]:
        """Keep a sweep, and give up the stretches that have now been driven from end to end."""
        self._slots[math.floor(sweep.chainage_m / SLOT_M)] = sweep
        self._margin_m = max(self._margin_m, CONTEXT_M + 0.7 * float(np.abs(sweep.table[:, X]).max()))
        low, high = self._driven_m = min(self._driven_m[0], sweep.chainage_m), max(self._driven_m[1], sweep.chainage_m)
        for index in range(self._index(low), self._index(high) + 1):
            start_m, end_m = self._window_m(index)
            if index not in self._done and high > end_m and low < start_m:
                yield from self._release(index)

    def rest(self) -> Iterator[Stretch]:
        """Give up what is still held."""
        for index in sorted({index for sweep in self._slots.values() for index in self._waiting(sweep.chainage_m)}):
            yield from self._release(index)

    def _index(self, chainage_m: float) -> int:
        return math.floor((chainage_m - self._origin_m) / STRETCH_M)

    def _window_m(self, index: int) -> tuple[float, float]:
        start_m = self._origin_m + index * STRETCH_M
        return start_m - self._margin_m, start_m + STRETCH_M + self._margin_m

    def _waiting(self, chainage_m: float) -> set[int]:
        return {self._index(chainage_m - self._margin_m), self._index(chainage_m + self._margin_m)} - self._done

    def _release(self, index: int) -> Iterator[Stretch]:
        start_m, end_m = self._window_m(index)
        sweeps = [sweep for _, sweep in sorted(self._slots.items()) if start_m <= sweep.chainage_m <= end_m]
        self._done.add(index)
        self._slots = {slot: sweep for slot, sweep in self._slots.items() if self._waiting(sweep.chainage_m)}
        if not sweeps:
            return
        first, stop = (round((self._origin_m + edge * STRETCH_M) / CELL_M) for edge in (index, index + 1))
        # Across a longer silence the sweeps share too little wall to be fitted to one another.
        overlap_m = max(float(np.median([np.std(sweep.table[:, X]) for sweep in sweeps])), 2 * SLOT_M)
        beyond_m = min(overlap_m, self._radius_m)
        chainage_m = np.array([sweep.chainage_m for sweep in sweeps])
        for run in np.split(np.arange(len(sweeps)), np.flatnonzero(np.diff(chainage_m) > 2.2 * overlap_m) + 1):
            low, high = (
                round((chainage_m[run[0]] - beyond_m) / CELL_M),
                round((chainage_m[run[-1]] + beyond_m) / CELL_M),
            )
            if len(run) >= FEWEST_SWEEPS and (own := range(max(low, first), min(high, stop))):
                yield Stretch(sweeps[run[0] : run[-1] + 1], range(low, high), own)
