"""What the window methods have in common, and the simplest of them: the energy in the depth band."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats, Image

# From grey windows (count, 128, 128) and the rows of the band to `score` and any further columns.
Scorer = Callable[[Image, slice], dict[str, Floats]]


@dataclass(frozen=True)
class Trained:
    """What a window method keeps of normal ground."""

    weights: bytes = b""
    losses: tuple[tuple[float, float], ...] = ()


def top_mean(maps: Floats, percent: float) -> Floats:
    """The mean of the largest `percent` of each map's values (eq. 2)."""
    flat = maps.reshape(len(maps), -1)
    count = max(1, round(flat.shape[1] * percent / 100))
    return np.partition(flat, -count, axis=1)[:, -count:].mean(axis=1)


def band_energy(windows: Image, band: slice) -> dict[str, Floats]:
    """The top 5% of energy in the band: eq. 3 with a flat grey in place of the autoencoder."""
    inside = windows[:, band].astype(np.float32) / 255
    return {"score": top_mean((inside - inside.mean(axis=(1, 2), keepdims=True)) ** 2, 5)}
