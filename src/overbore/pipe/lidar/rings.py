"""Each ring of the wall as a whole: its size, centre and ovality."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats
from overbore.pipe.lidar.relief import ANGLES_RAD, OUTWARD, ROWS

HARMONICS = np.column_stack([np.ones(ROWS), OUTWARD, np.cos(2 * ANGLES_RAD), np.sin(2 * ANGLES_RAD)])
SIZE, CENTRE, OVAL = 0, slice(1, 3), slice(3, 5)
PRODUCTS = (HARMONICS[:, :, None] * HARMONICS[:, None, :]).reshape(ROWS, -1)
SUREST = 1.0  # per square millimetre: no cell may outvote the rest of its ring


@dataclass(frozen=True)
class Rings:
    """The harmonics of each column of a map."""

    terms_mm: Floats  # (columns, 5), in the order of `HARMONICS`
    variance: Floats  # of each term
    misfit_mm: Floats  # the mean distance of the ring's cells from its fit, beyond what noise explains

    @property
    def surface_mm(self) -> Floats:
        """The fits as a map."""
        return HARMONICS @ self.terms_mm.T


def fit_rings(values_mm: Floats, weight: Floats, prior_mm: Sequence[float], tolerances_mm: Sequence[float]) -> Rings:
    """Fit each column, letting go of cells that lie further off than each tolerance in turn.

    `prior_mm` says how large the change of size, the shift of centre and the ovality may be expected to be.
    """
    weight = weight / (1 + weight / SUREST)
    noise = 1 / (weight + 1e-9)
    prior = np.diag(np.repeat(prior_mm, [1, 2, 2]).astype(float) ** -2)
    trust = weight
    for tolerance in (*tolerances_mm, tolerances_mm[-1]):
        normal = (trust.T @ PRODUCTS).reshape(-1, 5, 5) + prior
        terms = np.linalg.solve(normal, ((trust * values_mm).T @ HARMONICS)[..., None])[..., 0]
        off = values_mm - HARMONICS @ terms.T
        trust = weight / (1 + off**2 / (tolerance**2 + 4 * noise)) ** 2
    beyond = np.sum(weight * (np.abs(off) - 0.8 * np.sqrt(noise)), axis=0) / (weight.sum(axis=0) + 1e-3)
    return Rings(terms, np.linalg.inv(normal).diagonal(axis1=1, axis2=2), beyond.clip(0))
