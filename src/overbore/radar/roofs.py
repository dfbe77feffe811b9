"""Matched filters for the roofs of voids, tuned to what the site's own ground does not look like.

Layered gravel is loud at gentle dips and quiet at steep ones, and stony loam is loud at all. Dividing by the ground's
spectrum makes each filter listen where a roof has the least to compete with.
"""

from collections.abc import Iterable
from functools import lru_cache

import cv2
import numpy as np
from scipy import fft

from overbore.radar.conditioning import SAMPLES_PER_PERIOD
from overbore.radar.focusing import Complexes, Grid

# Half-width and rise of arched and flat roofs, in wavelengths: from 0.7 to 4 m wide at 200 MHz.
SHAPES = ((0.7, 0.35), (1.3, 0.1), (1.3, 0.7), (2.3, 0.1), (2.3, 0.8), (4.0, 0.15), (4.0, 1.0))
POINT = (0.15, 0.0)
PATCH = 48  # traces and samples over which the ground's spectrum is taken
WHITENING, WATER_LEVEL = 0.65, 0.05  # short of full, since a spectrum from a few lines is rough

Spectrum = tuple[tuple[float, ...], ...]  # power from 0 to half a cycle per trace (rows) and per sample (columns)


def ground_spectrum(images: Iterable[Complexes]) -> Spectrum:
    """The mean spectrum of migrated ground. Every patch counts alike, so a few strong objects do not shape it."""
    total = np.full((PATCH, PATCH), 1e-6)
    for image in images:
        # The top holds what is left of the direct wave, and the bottom only noise.
        ground = image[:, 2 * SAMPLES_PER_PERIOD : 13 * SAMPLES_PER_PERIOD]
        shape = (min(PATCH, len(ground)), min(PATCH, ground.shape[1]))
        patches = np.lib.stride_tricks.sliding_window_view(ground, shape)[:: PATCH // 2, :: PATCH // 3]
        taper = np.outer(*(np.hanning(size + 2)[1:-1].astype(np.float32) for size in shape))
        power = np.abs(fft.fft2(patches * taper, (PATCH, PATCH))) ** 2
        total += (power / (power.mean(axis=(2, 3), keepdims=True) + 1e-12)).sum(axis=(0, 1))
    half = np.arange(PATCH // 2 + 1)
    folded = (total[half] + total[-half])[:, half]  # the direction of walking must not matter
    return tuple(map(tuple, (folded / folded.max()).round(6).tolist()))


@lru_cache(maxsize=4)
def filters(grid: Grid, spectrum: Spectrum, spectrum_step: float) -> list[Complexes]:
    """The response for a point and then for each of `SHAPES`, scaled so that plain ground passes each alike.

    `spectrum_step` is the wavelengths between the traces that gave `spectrum`.
    """
    wavenumber, frequency = grid.wavenumber, grid.frequency
    stored = np.array(spectrum, np.float32)
    rows, columns = np.broadcast_arrays(np.abs(wavenumber) * spectrum_step / grid.step * PATCH, frequency * PATCH)
    power = np.concatenate(
        [
            cv2.remap(stored, columns[part].astype("f4"), rows[part].astype("f4"), cv2.INTER_LINEAR, None, 1)
            for part in np.array_split(np.arange(grid.traces), 1 + grid.traces // 30_000)
        ]
    )
    pulse = np.exp(-2 * np.log(np.maximum(frequency * SAMPLES_PER_PERIOD, 1e-3) / 1.05) ** 2 / 1.2)
    whitened = (pulse / (power + WATER_LEVEL) ** WHITENING).astype(np.float32)
    responses = []
    for half_width, rise in (POINT, *SHAPES):
        reach = round(half_width / grid.step)
        trace = np.arange(reach + 1)
        across = np.minimum(trace * grid.step / half_width, 1.2)
        weight = np.cos(1.1 * across) * np.where(trace, 2, 1)  # both halves of the roof at once
        delay = 2 * SAMPLES_PER_PERIOD * rise * across**2
        along = (np.cos(2 * np.pi * wavenumber * trace) * weight).astype(np.complex64)
        response = whitened * (along @ np.exp(2j * np.pi * delay[:, None] * frequency).astype(np.complex64))
        responses.append(response / np.sqrt(np.average(np.abs(response) ** 2, weights=power)))
    return responses
