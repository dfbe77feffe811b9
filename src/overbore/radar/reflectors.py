"""Every reflector in a migrated stretch, with the measures that tell a void's roof from a stone, a layer or a pipe."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from overbore.arrays import Bools, Floats, Ints
from overbore.radar.conditioning import SAMPLES_PER_PERIOD as PERIOD
from overbore.radar.focusing import Complexes, Focused
from overbore.radar.roofs import SHAPES

# Air under soil answers with the leading lobe opposite to the direct wave's, and metal or water with the same one.
# Against the direct wave's main lobe that is this angle, give or take 45 degrees for the roof's shape.
VOID_PHASE = np.exp(1j * np.radians(110)).astype(np.complex64)
ARCH_PHASE = np.exp(-1j * np.radians(120)).astype(np.complex64)  # turns air positive in the narrowest roof's filter
CLEAR_PHASE = 0.6  # a cosine beyond this says no more: the roof's shape and the velocity turn it as far
FAINTEST = 3.5  # times the echoes around it: less is not worth measuring
QUIETEST = 0.05  # times the typical echo: no ground counts as quieter
FADED = 0.4  # of its peak, where a reflector ends
LONGEST_WAVELENGTHS = 7  # that one is followed to either side


@dataclass(frozen=True)
class Reflectors:
    """One entry for each reflector. Sizes are natural logarithms of multiples of the typical echo."""

    trace: Ints
    first: Ints  # trace, as is `last`
    last: Ints
    sample: Floats
    size: Floats  # in the best-fitting roof filter
    peak: Floats  # the size in the plain image
    lopsided: Floats  # the difference in size between its halves: a dipping bed has it, and a roof does not
    phase: Floats  # 1 if all along it echoes like air, -1 like metal or water
    ground: Floats  # the size of the clutter to either side
    cover: Floats  # the size of the clutter over it, which tells how much of the pulse gets down to it
    onward: Floats  # the size in the roof filters beyond its ends: a layer goes on, and a roof does not
    above: Floats  # the size of the strongest reflector just over it

    def __len__(self) -> int:
        return len(self.trace)

    def select(self, which: Bools | Ints, shift: int = 0) -> "Reflectors":
        """Some of the reflectors, moved `shift` traces along the line."""
        moved = ("trace", "first", "last")
        return Reflectors(**{key: value[which] + shift * (key in moved) for key, value in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence["Reflectors"]) -> "Reflectors":
        """The reflectors of several stretches as one."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def find(focused: Focused, image: Complexes, filters: list[Complexes], live: Bools) -> Reflectors:
    """Measure each peak of the roof filters. `image` is the plain migrated image, turned so that air is positive."""

    def traces(wavelengths: float | Floats) -> Ints:
        return np.rint(np.asarray(wavelengths) / focused.grid.step).astype(int)

    arch = focused.image(filters[1] * ARCH_PHASE)
    point, roofs = np.abs(focused.image(filters[0])), [np.abs(arch), *(np.abs(focused.image(f)) for f in filters[2:])]
    best = np.maximum.reduce(roofs)
    # Attenuation changes along a line by more than a void stands out, so every size is held against its surroundings.
    level = np.log(np.maximum(point, QUIETEST))
    energy = best**2
    for values in (level, energy) if live.any() else ():
        values[~live] = values[live].mean(axis=0)  # or a gap would make its neighbours stand out
    around = np.exp(cv2.blur(level, (7 * PERIOD + 1, 2 * int(traces(5)) + 1)))
    peaks = best == cv2.dilate(best, np.ones((2 * int(traces(1)) + 1, PERIOD - 1), np.uint8))
    trace, sample = np.nonzero((peaks & (best > FAINTEST * around))[:, : -PERIOD // 3])
    half = traces(np.array(SHAPES)[np.argmax([roof[trace, sample] for roof in roofs], axis=0), 0])
    levels, energies, detail = (
        np.asarray(cv2.integral(v, sdepth=cv2.CV_64F), float) for v in (level, energy, point**2)
    )

    def flanks(total: Floats, near: Ints | int, far: Ints, top: int, bottom: int) -> Floats:
        """The means (2, reflectors) of a box to the left and a box to the right of each."""
        x0, x1 = np.array([[trace - far, trace + near], [trace - near + 1, trace + far + 1]]).clip(0, len(point))
        y0, y1 = np.array([sample + top, sample + bottom + 1]).clip(0, point.shape[1])
        sums, counts = total[x1, y1] - total[x0, y1] - total[x1, y0] + total[x0, y0], (x1 - x0) * (y1 - y0)
        # Past the end of the line, the other side stands in.
        return np.where(counts > 0, sums, sums[::-1]) / np.where(counts > 0, counts, counts[::-1]).clip(1)

    ground = flanks(levels, half + traces(1), half + traces(3.5), -3 * PERIOD, 4 * PERIOD).mean(axis=0)
    cover = flanks(levels, 0, half + traces(2), -4 * PERIOD, -PERIOD).mean(axis=0)
    onward = _size(flanks(energies, half + traces(2), half + traces(5), -PERIOD, PERIOD).mean(axis=0))
    lopsided = np.ptp(_size(flanks(detail, 1, half, -PERIOD // 3, 4 * PERIOD // 3)), axis=0)
    along = 2 * int(traces(0.6)) + 1
    peak = np.log(cv2.dilate(np.abs(image), np.ones((along, 3), np.uint8))[trace, sample].clip(QUIETEST))
    rows = sample[:, None] - np.arange(PERIOD - 1, 3 * PERIOD + 3)
    over = cv2.dilate(best, np.ones((along, 1), np.uint8))[trace[:, None], rows.clip(0)]
    above = np.log((over * (rows >= 0)).max(axis=1).clip(QUIETEST))

    crest, filtered = (_follow(each, trace, sample, int(traces(LONGEST_WAVELENGTHS))) for each in (image, arch))
    phase = ((crest.phase + filtered.phase) / 2 / CLEAR_PHASE).clip(-1, 1)  # one is sharper, the other less noisy
    reach = half + traces(1)  # a roof that meets a layer would otherwise be followed all along it
    first, last = np.maximum(crest.first, trace - reach), np.minimum(crest.last, trace + reach)
    size = np.log(best[trace, sample])
    return Reflectors(trace, first, last, crest.sample, size, peak, lopsided, phase, ground, cover, onward, above)


def _size(energy: Floats) -> Floats:
    return np.log(np.maximum(energy, QUIETEST**2)) / 2


@dataclass(frozen=True)
class _Crests:
    first: Ints
    last: Ints
    sample: Floats
    phase: Floats


def _follow(image: Complexes, trace: Ints, sample: Ints, reach: int) -> _Crests:
    """Follow the crest of the envelope both ways from each peak, reading the phase on it trace by trace.

    A filter's own phase turns with any misfit of its shape. The phase on the crest does not depend on the shape.
    """
    border = 3
    image = np.pad(image, ((reach + border, reach + border), (border, border)))
    envelope = np.abs(image) + np.float32(1e-6)
    each = np.arange(len(trace))

    def highest(x: Ints, y: Ints) -> Ints:
        rows = (y[:, None] + np.arange(-2, 3)).clip(border, image.shape[1] - border - 1)
        return rows[each, envelope[x[:, None], rows].argmax(axis=1)]

    columns = trace + reach + border + np.arange(-1, 2)[:, None]
    rows = np.array([highest(x, sample + border) for x in columns])
    strongest = envelope[columns, rows].argmax(axis=0)
    start, top = columns[strongest, each], rows[strongest, each]
    path = np.empty((2 * reach + 1, len(trace)), int)
    path[reach] = top
    for step in range(1, reach + 1):
        for side in (-1, 1):
            path[reach + side * step] = highest(start + side * step, path[reach + side * (step - 1)])
    x = start + np.arange(-reach, reach + 1)[:, None]

    on = envelope[x, path] >= FADED * envelope[start, top]
    for outward in (on[reach:], on[reach::-1]):  # one faint trace is bridged, and two in a row end it
        outward[1:] &= np.logical_and.accumulate(outward[1:] | outward[:-1], axis=0)
    before, peak, after = (np.log(envelope[x, path + shift]) for shift in (-1, 0, 1))
    offset = ((before - after) / (2 * np.minimum(before - 2 * peak + after, -1e-6))).clip(-1, 1)
    value = image[x, path]
    turn = (np.angle(image[x, path + 1] * value.conj()) + np.angle(value * image[x, path - 1].conj())) / 2
    weight = on * envelope[x, path] ** 2
    phase = (weight * np.cos(np.angle(value) + offset * turn)).sum(axis=0) / weight.sum(axis=0)
    x -= reach + border
    first, last = x[on.argmax(axis=0), each], x[::-1][on[::-1].argmax(axis=0), each]
    return _Crests(first, last, top - border + offset[reach], phase)
