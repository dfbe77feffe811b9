"""Lays a repeat of a line over the last survey of it: shifted, perhaps reversed, and slower if the ground is wetter."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from overbore.arrays import Floats

DELAYS = 1.015 ** np.arange(-20, 21)  # how much later an echo may arrive than last time
BLOCK_TRACES = 400
SURFACE, DEEPEST = 12, 84  # rows: above is the direct wave, which does not stretch, and below is mostly noise
SURE = 7.0  # standard deviations above chance
ALIKE = 0.2  # the correlation that most of a matched block must reach


@dataclass(frozen=True)
class Alignment:
    """Where this survey's places lay in the last one."""

    now_m: Floats
    then_m: Floats
    reversed: bool
    delay: float  # the ratio of an echo's time now to its time then

    def then(self, now_m: float) -> float:
        """A position on this line as the last survey measured it."""
        sign = -1 if self.reversed else 1
        return sign * now_m + float(np.interp(now_m, self.now_m, self.then_m - sign * self.now_m))


def texture(raw: NDArray[np.int8], wider: float = 1, longer: float = 1) -> Floats:
    """A raw picture as (traces, samples) without the background, on a grid so many times finer."""
    echoes = np.ascontiguousarray(raw.T, np.float32)
    echoes -= np.median(echoes[:: 1 + len(echoes) // 2000], axis=0)
    return np.asarray(cv2.resize(echoes, None, fx=longer, fy=wider), np.float32)


def delayed(echoes: Floats, delay: float, samples: slice) -> Floats:
    """These `samples` of (traces, samples), had every echo arrived `delay` times later."""
    lag = np.arange(echoes.shape[1])[:, None] - np.arange(samples.start, samples.stop) / delay
    return echoes @ np.maximum(1 - np.abs(lag), 0).astype(np.float32)


def align(now: Floats, then: Floats, spacing_m: float) -> Alignment | None:
    """Find one block of `now` anywhere in `then`, and follow the ground from there, since wheels drift.

    None if no block is found: these are not the same line.
    """
    count = -(-len(now) // BLOCK_TRACES)
    starts = np.linspace(0, len(now), count + 1).astype(int)
    rows = slice(SURFACE, min(DEEPEST, now.shape[1]))
    now, then = (np.tanh(e / (np.median(np.abs(e[:, rows])) * 3 + 1e-6)) for e in (now, then))  # objects must not lead
    blocks = [now[start:end, rows] for start, end in pairwise(starts)]
    for anchor in dict.fromkeys([count // 2, 0, count - 1, count // 4, 3 * count // 4]):
        trials = []
        for delay in DELAYS:
            old = delayed(then, delay, rows)
            trials += [(*_find(blocks[anchor], old[:: -1 if back else 1]), back, delay) for back in (False, True)]
        sureness, offset, back, delay = max(trials)
        old = delayed(then, delay, rows)[:: -1 if back else 1]
        if sureness >= SURE and _alike_throughout(blocks[anchor], old, offset):
            break
    else:
        return None

    shifts = {anchor: offset - starts[anchor]}
    for outward in (range(anchor + 1, count), range(anchor - 1, -1, -1)):
        shift = shifts[anchor]
        for index in outward:
            first = max(0, starts[index] + shift - BLOCK_TRACES // 2)
            nearby = old[first : first + 2 * BLOCK_TRACES]
            sureness, offset = _find(blocks[index], nearby) if len(nearby) > 50 else (0.0, 0)
            if sureness >= SURE:
                shifts[index] = shift = first + offset - starts[index]
    order = np.array(sorted(shifts))
    middle = (starts[order] + starts[order + 1]) / 2
    there = middle + [shifts[index] for index in order]
    return Alignment(middle * spacing_m, (len(old) - 1 - there if back else there) * spacing_m, back, float(delay))


def _alike_throughout(block: Floats, line: Floats, offset: int) -> bool:
    """Whether the ground itself matches, and not just one pipe or tunnel that looks like another."""
    first = max(-offset, 0)
    last = min(len(block), len(line) - offset)
    if last - first < 50:
        return False
    new, old = (
        np.array_split(np.diff(part, axis=0), 7) for part in (block[first:last], line[first + offset : last + offset])
    )
    likeness = [np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9) for a, b in zip(new, old, strict=True)]
    return bool(np.median(likeness) >= ALIKE)


def _find(block: Floats, line: Floats) -> tuple[float, int]:
    """How surely `block` is found in `line`, and the trace at which it starts there."""
    size = fft.next_fast_len(len(block) + len(line), real=True)
    # Differences along the line drop the layers, which match at any shift.
    new, old = (fft.rfft(np.diff(echoes, axis=0), size, axis=0) for echoes in (block, line))
    match = np.roll(fft.irfft(np.einsum("ij,ij->i", old, new.conj()), size), len(block))[: len(block) + len(line)]
    shift = np.arange(-len(block), len(line))
    match /= np.sqrt(np.maximum(np.minimum(shift + len(block), len(line)) - np.maximum(shift, 0), 1))
    best = int(match.argmax())
    return float(match[best] / (1.48 * np.median(np.abs(match)) + 1e-9)), int(shift[best])
