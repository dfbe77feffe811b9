"""What the wall's flow, set against the counter, says of the pipe's size and of the lens.

How far ahead a pixel looks goes with the radius times the focal length, so only their product can be found. A wide lens
also squeezes the rim of the picture, where the near wall then seems to pass too slowly.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from overbore.arrays import Floats
from overbore.pipe.camera.travel import LEAST_POINTS, Flow
from overbore.pipe.measurements import Lens

PAIRS = 32
BANDS_RADII = (1.3, 1.6, 2.0, 2.5, 3.0, 4.0)
MOST_SQUEEZE = 0.4  # at the picture's corners


@dataclass(frozen=True)
class Scale:
    """For the guessed lens: wall that seems `a` radii ahead lies `radius_m` (a - `barrel` / a) ahead."""

    flow_m: float  # the travel that one radius of `Flow.radii` stands for
    radius_m: float
    barrel: float


def measure_scale(flow: Flow, pictures_s: Floats, time_s: Floats, distance_m: Floats) -> Scale | None:
    """The scale at which the wall passes at the counter's speed; None unless many moments agree on it."""
    middle_s = (pictures_s[:-1] + pictures_s[1:]) / 2
    before, now, after = (np.interp(middle_s + shift_s, time_s, distance_m) for shift_s in (-1.5, 0, 1.5))
    steady = np.flatnonzero((after - before > 0.09) & (np.abs(after + before - 2 * now) < 0.3 * (after - before)))
    moved_m = (after - before) / 3 * np.diff(pictures_s)
    samples = []  # for each pair of pictures: how far ahead points seem, and how many radii they pass for a metre
    for index in steady[:: max(1, len(steady) // PAIRS)]:
        ahead, travel = flow.samples(index)
        if len(travel) >= LEAST_POINTS:
            samples.append((ahead, travel / moved_m[index]))
    if len(samples) < 6:
        return None
    low, middle, high = np.percentile([np.median(per_metre) for _, per_metre in samples], [25, 50, 75]).tolist()
    if high - low >= 0.6 * middle or not 0.04 < 1 / middle < 2.5:
        return None
    # Each pair is brought to the common speed first, since the counter is coarse and the crawler surges.
    ahead, per_metre = np.hstack([(a, rate * middle / np.median(rate)) for a, rate in samples if np.median(rate) > 0])
    bands = [band for near, far in pairwise(BANDS_RADII) if (band := (ahead >= near) & (ahead < far)).sum() >= 100]
    rates = np.array([np.median(per_metre[band]) for band in bands])
    if len(bands) >= 4 and rates.min() > 0:
        slope, radius_m = np.polyfit([np.median(ahead[band]) ** -2 for band in bands], 1 / rates, 1).tolist()
        if 0 < slope < 0.8 * radius_m:
            return Scale(1 / middle, radius_m, slope / radius_m)
    return Scale(1 / middle, 1 / middle, 0.0)


def with_barrel(lens: Lens, barrel: float, guessed: Lens) -> Lens:
    """The lens with the distortion that was measured through the guessed one, in OpenCV's terms."""
    corner_px = np.hypot(lens.width, lens.height) / 2
    out_px = np.linspace(0, corner_px, 20)
    squeeze = min(barrel * (corner_px / guessed.matrix[0, 0]) ** 2, MOST_SQUEEZE) * (out_px / corner_px) ** 2
    square = (out_px / lens.matrix[0, 0] / (1 - squeeze)) ** 2
    k1, k2, k3 = np.linalg.lstsq(square[:, None] ** [1, 2, 3], -squeeze)[0]
    return replace(lens, distortion=np.array([k1, k2, 0, 0, k3]))
