"""What the default method's model says of a depth band: the scores that stones and layers reach in it."""

from dataclasses import dataclass, replace

import numpy as np

from overbore.arrays import Bools, Floats
from overbore.radar.echoes import Echoes
from overbore.radar.models import Model, Reflector
from overbore.radar.thresholds import Tail, fit_tail

USUAL_DECAY = 0.15  # of the scores' tail, in the simulated soils and real gravel that the method was tuned on
PLAIN_GROUND = (1.3, 1.4, 1.5)  # the best scores of a few metres without any reflector, so that a tail always exists
NOISE_AT_2_PER_KM = 2.0  # what noise alone reaches: no band is so quiet that less would do
PLACE_WAVELENGTHS = 4.0
WIDE_SHARE = 1 / 3  # of the false alarms, spent on wide reflectors of any phase


@dataclass(frozen=True)
class Clutter:
    """The site's scale of scores."""

    width_worth: float
    tail: Tail


def stored(echoes: Echoes, start_m: float) -> list[Reflector]:
    """For the model, the reflectors that could be voids, as if their line began at `start_m`."""
    columns = [echoes.position_m + start_m, echoes.end_m - echoes.start_m, echoes.depth_m, echoes.strength]
    rows = np.column_stack([*columns, echoes.wide_strength, echoes.phase])[echoes.could_be_void((0, np.inf))]
    return list(map(tuple, rows.round(3).tolist()))


def in_band(model: Model, band_m: tuple[float, float], per_km: float) -> Clutter:
    """Set the worth of width so that wide clutter gets its share of the false alarms, and fit the scores' tail."""
    assert model.site
    position_m, width_m, depth_m, strength, as_wide, phase = np.array(model.reflectors).reshape(-1, 6).T
    wavelength_m = model.site.velocity.m_ns * 1000 / model.site.frequency_mhz
    echoes = Echoes(
        position_m, position_m, position_m + width_m, depth_m, strength, strength, as_wide, phase, wavelength_m
    )
    inside = echoes.in_band(band_m)

    def tail(scores: Floats, which: Bools) -> Tail:
        peaks = _local_best(position_m[which], scores[which], PLACE_WAVELENGTHS * wavelength_m)
        return fit_tail(np.r_[peaks, PLAIN_GROUND], model.length_m, per_km, clean=model.clean, usual_decay=USUAL_DECAY)

    airy = tail(echoes.score(-np.inf), inside & (phase > 0)).score_at((1 - WIDE_SHARE) * per_km)
    width_worth = airy - tail(as_wide, inside & echoes.wide).score_at(WIDE_SHARE * per_km)
    both = tail(echoes.score(width_worth), inside)
    return Clutter(width_worth, replace(both, start=both.start + max(NOISE_AT_2_PER_KM - both.score_at(2), 0)))


def _local_best(position_m: Floats, scores: Floats, reach_m: float) -> Floats:
    """The scores that none nearby beats. Positions are in order."""
    bounds = np.searchsorted(position_m, position_m[:, None] + [-reach_m, reach_m])
    return scores[scores >= np.maximum.reduceat(np.r_[scores, 0], bounds.ravel())[::2]] if scores.size else scores
