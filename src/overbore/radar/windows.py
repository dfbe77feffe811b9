"""The paper's overlapping windows of 128 by 128 grey pixels (section III)."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from overbore.arrays import Floats, Image, Ints
from overbore.errors import InputError
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line, sec_gain

SIZE = 128
STEP = 13  # pixels from one window to the next: 90% overlap
WIDTH_WAVELENGTHS = 4.9  # the authors' 2.45 m, at 200 MHz
WHITE = 8.0  # times the typical echo


@dataclass(frozen=True)
class Windows:
    """One line's windows in spatial order, as stretches of one long picture."""

    name: str
    picture: Image  # (128, columns)
    first: Ints  # each window's first column
    band: slice  # the rows in which a tunnel can lie
    pixel_m: float | None = None
    files: tuple[str, ...] = ()  # of each window, if it came from an image
    line: str = ""  # the survey line that such windows follow, where that is known

    def __len__(self) -> int:
        return len(self.first)

    @property
    def start_m(self) -> Floats:
        """Of each window; NaN without a scale."""
        return self.first * (self.pixel_m or np.nan)

    @property
    def end_m(self) -> Floats:
        """Of each window; NaN without a scale."""
        return (self.first + SIZE) * (self.pixel_m or np.nan)

    def images(self, which: slice = slice(None)) -> Image:
        """Windows as (count, 128, 128)."""
        return np.lib.stride_tricks.sliding_window_view(self.picture, SIZE, axis=1).swapaxes(0, 1)[self.first[which]]

    def batches(self, size: int = 16) -> Iterator[Image]:
        """All windows, a few in memory at a time."""
        return (self.images(slice(start, start + size)) for start in range(0, len(self), size))


def slide(picture: Floats | Image, window_columns: float) -> tuple[Image, Ints]:
    """Resize a picture so that a whole number of windows spans it, and give each window's first column."""
    count = max(1, round((picture.shape[1] / window_columns - 1) * SIZE / STEP) + 1)
    shape = (SIZE + STEP * (count - 1), SIZE)
    resized = cv2.resize(picture, shape, interpolation=cv2.INTER_AREA if len(picture) > SIZE else cv2.INTER_CUBIC)
    return np.asarray(resized, np.uint8), STEP * np.arange(count)


def cut(line: Line, band_m: tuple[float, float], velocity_m_ns: float) -> Windows:
    """Gain and normalise a line from the surface to just below the band, and cut it into windows."""
    top, bottom = np.searchsorted(line.depth_m(velocity_m_ns), band_m)
    samples = int(min(bottom + SAMPLES_PER_PERIOD, line.echoes.shape[1]))
    if samples - top < 2:
        raise InputError(line.name, f"its record ends above {band_m[0]:g} m", "Give a shallower --depth.")
    gained = line.echoes[:, :samples] * sec_gain(line, samples)
    grey = np.rint(127.5 + 127.5 / WHITE * gained.T).clip(0, 255).astype(np.uint8)
    picture, first = slide(grey, WIDTH_WAVELENGTHS * line.wavelength_m / line.spacing_m)
    return Windows(line.name, picture, first, slice(top * SIZE // samples, SIZE), line.length_m / picture.shape[1])
