"""Stretches of the probe's path where the wall is thin, its inner surface is broken, or its back wall is lost."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from overbore.arrays import Bools, Floats, Ints
from overbore.pipe.ultrasound.path import ProbePath

WATER_M_S = 1480.0
BEAM_M = 0.012  # about the width of a gauging probe's beam: nothing shorter is resolved
LEAST_LOSS = 0.04  # of the wall; extruded pipe varies by about 2%
TOLERANCE = 0.1  # a sound wall within this share of its nominal thickness is put down to making and to the velocity
LONGEST_BRIDGE_M = 0.3  # of wall with no reading inside one patch
LONGEST_FLANK_M = 0.08  # a sloping back wall throws its echo aside, so a patch is wider than its floor
SHORTEST_LOST_M = 0.05  # joints, cracks and bubbles are shorter


@dataclass(frozen=True)
class Survey:
    """The path, with what is usual along it and what is not."""

    path: ProbePath
    sound_mm: float  # the thickness of this pipe's sound wall; NaN if there is no reading
    spread_mm: float  # its standard deviation
    read: Bools
    thin: Bools
    coupled: Bools  # the inner surface echoes about as usual
    broken: Bools  # it echoes weakly and unevenly, or from further away
    tilted: Bools  # it echoes weakly but evenly, and the back wall still answers


@dataclass(frozen=True)
class Patch:
    """A stretch of the path, and the entries in it that show something."""

    start_m: float
    end_m: float
    entries: Ints
    spalled: bool = False  # the loss is from a broken inner surface


def survey(path: ProbePath) -> Survey:
    """Compare each entry with the rest of the run."""
    read = np.isfinite(path.thickness_mm)
    sound_mm, spread_mm = _sound_wall(path.thickness_mm[read])
    thin = path.thickness_mm < sound_mm - max(LEAST_LOSS * sound_mm, 3 * spread_mm)
    return Survey(path, sound_mm, spread_mm, read, thin, *_surface(path, read, sound_mm))


def _sound_wall(thickness_mm: Floats) -> tuple[float, float]:
    """Walls only get thinner, so the sound level is sought round the upper readings."""
    if not len(thickness_mm):
        return np.nan, np.nan
    upper_mm = np.quantile(thickness_mm, 0.8, method="nearest")
    near_mm = thickness_mm[abs(thickness_mm / upper_mm - 1) < 1.5 * LEAST_LOSS]
    level_mm = float(np.median(near_mm))
    return level_mm, 1.4826 * float(np.median(abs(near_mm - level_mm)))


def _surface(path: ProbePath, read: Bools, sound_mm: float) -> tuple[Bools, Bools, Bools]:
    heard = np.isfinite(path.surface_s)
    if heard.sum() < 20:
        return (np.zeros(len(read), bool),) * 3
    cells = 2 * max(1, round(1.5 * BEAM_M / path.pitch_m)) + 1
    level = np.nan_to_num(path.surface_peak / np.quantile(path.surface_peak[heard], 0.6))
    steady = median_filter(level, cells)
    time_s = np.interp(path.chainage_m, path.chainage_m[heard], path.surface_s[heard])
    jitter_s = median_filter(abs(np.diff(time_s, 2, prepend=time_s[0], append=time_s[-1])), cells)
    # A tenth of a millimetre of water path is the least that counts as rough, however smooth the rest is.
    rough = jitter_s > max(5 * float(np.median(jitter_s)), 2e-4 / WATER_M_S)
    flicker = median_filter(abs(np.diff(np.log(level + 0.01), prepend=0)), cells)
    rough |= flicker > max(4 * float(np.median(flicker)), 0.2)
    touching = uniform_filter1d(np.minimum(level, 0.3), 3 * cells) > 0.06  # lost coupling leaves far less than this
    usual_s = median_filter(time_s, min(len(time_s), 2 * round(1 / path.pitch_m) + 1))
    receded_mm = (time_s - usual_s) * WATER_M_S * 500
    loss_mm = sound_mm - path.thickness_mm
    hollow = (receded_mm > 0.6 * loss_mm) & (loss_mm > 2 * LEAST_LOSS * sound_mm)  # a probe that does not follow it
    broken = (rough & touching & (steady < 0.6)) | hollow
    return (level > 0.4) & ~rough, broken, read & ~rough & touching & (steady < 0.45)


def thin_patches(survey: Survey) -> list[Patch]:
    """Thin readings, joined wherever no sound wall lies between them, and widened over their flanks."""
    along_m, pitch_m = survey.path.chainage_m, survey.path.pitch_m
    sound = survey.read & ~survey.thin
    patches = []
    for members in _groups(survey.path, survey.thin | (survey.broken & ~sound), sound, LONGEST_BRIDGE_M):
        first, last, entries = members[0], members[-1], members[survey.thin[members]]
        if len(entries) * pitch_m < 0.75 * BEAM_M:  # too short for the beam to resolve
            continue
        before, after = along_m[:first][sound[:first]][-1:], along_m[last:][sound[last:]][:1]
        flank_m = max(LONGEST_FLANK_M, min(pitch_m, LONGEST_BRIDGE_M) / 2)
        start_m = max([along_m[first] - flank_m, *np.minimum(before + pitch_m / 2, along_m[first])])
        end_m = min([along_m[last] + flank_m, *np.maximum(after - pitch_m / 2, along_m[last])])
        broken_m = survey.broken[members].sum() * pitch_m
        spalled = survey.broken[entries].mean() > 0.5
        if not spalled or broken_m >= SHORTEST_LOST_M:  # a joint's groove is a brief break in the surface
            patches.append(Patch(float(start_m), float(end_m), entries, bool(spalled)))
    return patches


def long_runs(survey: Survey, marked: Bools, apart_from: list[Patch]) -> list[Patch]:
    """Runs of marked entries that are too long for a joint or a bubble, and touch none of the known patches."""
    along_m = survey.path.chainage_m
    runs = [Patch(along_m[e[0]], along_m[e[-1]], e) for e in _groups(survey.path, marked, ~marked, 3 * BEAM_M)]
    return [
        run
        for run in runs
        if run.end_m - run.start_m >= SHORTEST_LOST_M
        and len(run.entries) >= 3
        and not any(run.start_m <= known.end_m + BEAM_M and run.end_m >= known.start_m - BEAM_M for known in apart_from)
    ]


def _groups(path: ProbePath, members: Bools, dividers: Bools, bridge_m: float) -> list[Ints]:
    """Members in groups, parted by two beams' widths of dividers or by a long stretch of neither."""
    index = np.flatnonzero(members)
    dividing_m = np.diff(np.cumsum(dividers)[index]) * path.pitch_m
    parted = (dividing_m > 2 * BEAM_M) | (np.diff(path.chainage_m[index]) > max(bridge_m, 1.5 * path.pitch_m))
    return np.split(index, np.flatnonzero(parted) + 1) if len(index) else []
