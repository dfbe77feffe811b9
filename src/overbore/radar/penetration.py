"""How deep the radar really saw. Below that the ground is not seen, which is not the same as clear."""

from dataclasses import dataclass

import cv2
import numpy as np

from overbore.arrays import Floats
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line
from overbore.radar.detection import runs
from overbore.results.evidence import Gap

ALIKE = 0.3  # the correlation of neighbouring traces at which the ground's echoes have sunk into noise
ALONG_WAVELENGTHS = 8
DIRECT_WAVE_SAMPLES = 2 * SAMPLES_PER_PERIOD


@dataclass(frozen=True)
class Penetration:
    """The depth seen under each trace, and the stretches where that is less than was asked for."""

    spacing_m: float
    depth_m: Floats
    share: float  # of the line that was seen to the bottom of the band
    gaps: tuple[Gap, ...]
    notes: tuple[str, ...]

    def at(self, position_m: Floats) -> Floats:
        """The depth seen at these places."""
        return self.depth_m[np.rint(position_m / self.spacing_m).astype(int).clip(0, len(self.depth_m) - 1)]


def measure(line: Line, row_depth_m: Floats, band_m: tuple[float, float]) -> Penetration:
    """Echoes carry over from one trace to the next, and noise does not: find the depth at which that ends.

    This is cautious. A void echoes more strongly than the soil, so it may still show a little deeper.
    """
    levelled = line.levelled()
    window = (SAMPLES_PER_PERIOD + 1, 2 * round(ALONG_WAVELENGTHS * line.wavelength_m / line.spacing_m / 2) + 1)
    likeness = np.zeros_like(levelled)
    likeness[1:-1] = levelled[1:-1] * (levelled[:-2] + levelled[2:]) / 2
    likeness = cv2.blur(likeness, window) / (cv2.blur(np.square(levelled, out=levelled), window) + 1e-6)
    # The split with the most likeness above it and the least below, so that one quiet layer does not end the view.
    deepest = np.cumsum((likeness - ALIKE).clip(-ALIKE, ALIKE), axis=1).argmax(axis=1)
    depth_m = np.where(line.live, row_depth_m[np.minimum(deepest, len(row_depth_m) - SAMPLES_PER_PERIOD // 2)], 0)

    gaps = [
        Gap(reason="the receiver recorded nothing", start_m=first * line.spacing_m, end_m=last * line.spacing_m)
        for first, last in runs(~line.live)
    ]
    short = (depth_m < band_m[1]).astype(np.uint8)[None]
    short = cv2.morphologyEx(short, cv2.MORPH_CLOSE, np.ones((1, window[1]), np.uint8))[0].astype(bool)
    cause = "the record ends" if row_depth_m[-SAMPLES_PER_PERIOD // 2] < band_m[1] else "echoes sink into noise"
    for first, last in runs(short & line.live):
        reason = f"not seen below {depth_m[first : last + 1].min():.1f} m: {cause}"
        gaps.append(Gap(reason=reason, start_m=first * line.spacing_m, end_m=last * line.spacing_m))
    blind_m = row_depth_m[DIRECT_WAVE_SAMPLES]
    notes = [f"The direct wave covers the top {blind_m:.1f} m, where only a very strong echo shows."]
    return Penetration(
        line.spacing_m, depth_m, float(1 - short.mean()), tuple(gaps), tuple(notes if blind_m > band_m[0] else ())
    )
