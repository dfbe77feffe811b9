"""Ranges and round values for the axes of printed figures."""

import math

import numpy as np
from numpy.typing import ArrayLike

Range = tuple[float, float]
Tick = tuple[float, str]


def ticks(low: float, high: float, count: float, unit: str = "") -> list[Tick]:
    """About `count` round values from `low` to `high`, with their labels."""
    if high <= low:
        return []
    rough = (high - low) / max(count, 1)
    power = 10 ** math.floor(math.log10(rough))
    step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= 0.8 * rough)
    return [(i * step, f"{i * step:.7g}{unit}") for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def range_of(values: ArrayLike, least: float = 1e-6) -> Range:
    """A range a little wider than the values that are known, and at least `least` wide."""
    known = np.asarray(values, float)
    known = known[np.isfinite(known)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    margin = max(0.08 * (high - low), (least - (high - low)) / 2)
    return low - margin, high + margin
