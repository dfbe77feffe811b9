"""Dempster-Shafer fusion over {defect, no defect}: eq. 35-45."""

from dataclasses import dataclass

import numpy as np

from overbore.arrays import Floats


@dataclass(frozen=True)
class Belief:
    """Fused masses for each place. Under total conflict they are undefined, and all but `conflict` are NaN."""

    confidence: Floats  # C, eq. 44
    soundness: Floats  # the mass on "no defect"
    uncertainty: Floats  # U, eq. 45
    conflict: Floats  # K, eq. 42


def combine(scores: Floats, reliabilities: Floats) -> Belief:
    """Fuse (..., sensors) scores and reliabilities. A sensor with NaN in either is unavailable, and changes nothing."""
    available = np.isfinite(scores) & np.isfinite(reliabilities)
    rho, score = np.where(available, reliabilities, 0), np.where(available, scores, 0)
    defect, sound, unknown = rho * score, rho * (1 - score), 1 - rho  # eq. 37-39
    # Sensors agree on "defect" when each says so or abstains, and not all abstain.
    ignorance = unknown.prod(axis=-1)
    for_defect = (defect + unknown).prod(axis=-1) - ignorance
    for_sound = (sound + unknown).prod(axis=-1) - ignorance
    agreement = for_defect + for_sound + ignorance
    norm = np.where(agreement > 0, agreement, np.nan)  # eq. 43
    return Belief(for_defect / norm, for_sound / norm, ignorance / norm, np.clip(1 - agreement, 0, 1))
