"""N-of-M voting among the overlapping windows of one line (radar paper, section IV-E)."""

import numpy as np
from numpy.typing import ArrayLike

from overbore.arrays import Bools


def vote(flagged: ArrayLike, n: int, m: int) -> Bools:
    """Promote each window that has at least `n` flags among the `m` windows centred on it. None is demoted.

    `flagged` holds one line's windows in spatial order, and `m` is odd. Past the line's ends nothing is flagged.
    """
    flags = np.asarray(flagged, dtype=bool)
    if not flags.size:
        return flags
    votes = np.convolve(flags, np.ones(m, dtype=int))[m // 2 : m // 2 + flags.size]
    return flags | (votes >= n)
