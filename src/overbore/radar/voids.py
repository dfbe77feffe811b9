"""The default method: migrate, find reflectors shaped like roofs, and keep those that stand out and echo like air."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from overbore.arrays import Bools, Floats
from overbore.errors import InputError, UsageError
from overbore.radar import clutter, focusing, reflectors, roofs, site, thresholds, verdicts
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line
from overbore.radar.detection import Detection, as_picture
from overbore.radar.echoes import Echoes, weigh
from overbore.radar.models import Model, Reflector, Velocity
from overbore.radar.options import DEFAULT_BAND_M, DEFAULT_FALSE_ALARMS_PER_KM, Options
from overbore.radar.reflectors import VOID_PHASE, Reflectors
from overbore.radar.roofs import Spectrum

WHITE = 16.0  # times the typical echo, in the picture
CELL_M = 1.0  # of scores.csv


class VoidMethod:
    """Needs no labels and no training: a site's model is its clutter's spectrum and the scores that clutter reaches."""

    def check(self, options: Options, model: Model | None) -> None:
        """Refuse the options that belong to windows."""
        if options.rule or options.vote:
            option = "--threshold" if options.rule else "--vote"
            raise UsageError(option, "the default method has no windows", "Use --false-alarms-per-km instead.")

    def learn(self, lines: Sequence[Line], options: Options, *, clean: bool) -> Model:
        """Take the velocity, the clutter's spectrum, and the score of every reflector at any depth."""
        ground = site.describe(lines, options.velocity_m_ns)
        speed = ground.velocity.m_ns
        step = focusing.step_wavelengths(lines[0], speed)
        alike = (line for line in lines if abs(line.spacing_m / lines[0].spacing_m - 1) < 0.2)
        spectrum = roofs.ground_spectrum(
            focused.image()[own] for line in alike for focused, own, _ in _migrated(line, len(line.time_ns), speed)
        )
        scored: list[Reflector] = []
        walked_m = 0.0
        for line in lines:
            echoes, _ = _measure(line, len(line.time_ns), speed, spectrum, step)
            scored += clutter.stored(echoes, walked_m)
            walked_m += line.length_m + 100  # so that no two lines share a place
        return Model(
            method="default",
            clean=clean,
            band=options.band_m or DEFAULT_BAND_M,
            site=ground,
            length_m=sum(line.live.mean() * line.length_m for line in lines),
            reflectors=tuple(scored),
            spectrum=spectrum,
            spectrum_step=step,
        )

    def detect(self, line: Line, model: Model, options: Options, velocity: Velocity) -> Detection:
        """Scan one line. The result depends on no other line, only on the model."""
        band_m = options.band_m or model.band
        row_depth_m = line.depth_m(velocity.m_ns)
        if row_depth_m[-1] <= band_m[0]:
            raise InputError(line.name, f"its record ends above {band_m[0]:g} m", "Give a shallower --depth.")
        # The limbs of a hyperbola reach well below its apex.
        samples = min(int(1.4 * np.searchsorted(row_depth_m, band_m[1])) + 5 * SAMPLES_PER_PERIOD, len(row_depth_m))
        echoes, image = _measure(line, samples, velocity.m_ns, model.spectrum, model.spectrum_step)

        per_km = options.false_alarms_per_km or model.false_alarms_per_km or DEFAULT_FALSE_ALARMS_PER_KM
        usual = clutter.in_band(model, band_m, per_km)
        findings, faint = verdicts.judge(echoes, band_m, usual, per_km, velocity)

        edges_m = np.linspace(0, line.length_m, max(1, round(line.length_m / CELL_M)) + 1)
        track = _best_in_cells(echoes, echoes.score(usual.width_worth), echoes.could_be_void(band_m), edges_m)
        threshold = thresholds.for_rate(usual.tail, model.length_m, per_km, clean=model.clean)
        # Migration puts each row at its depth, where the report's rows are at their times.
        rows = np.rint(2 * row_depth_m / velocity.m_ns / line.interval_ns).astype(int)
        return Detection(
            findings=findings,
            scores={"start_m": edges_m[:-1], "end_m": edges_m[1:], "score": track, "flagged": track >= threshold.value},
            position_m=(edges_m[:-1] + edges_m[1:]) / 2,
            track=track,
            picture=image[rows[rows < samples]],
            threshold=threshold,
            faint=faint,
        )


def _migrated(line: Line, samples: int, velocity_m_ns: float) -> Iterator[tuple[focusing.Focused, slice, int]]:
    """Each stretch, the traces of it that it answers for, and the line's trace at which it starts."""
    echoes = line.levelled(samples)
    for traces, own in focusing.stretches(line, samples, velocity_m_ns):
        yield focusing.migrate(echoes[traces], line, velocity_m_ns), own, traces.start


def _measure(
    line: Line, samples: int, velocity_m_ns: float, spectrum: Spectrum, spectrum_step: float
) -> tuple[Echoes, NDArray[np.int8]]:
    """Every reflector of a line, scored, and the migrated picture in which air is bright."""
    parts, pictures = [], []
    for focused, own, start in _migrated(line, samples, velocity_m_ns):
        image = focused.image(VOID_PHASE.conj())
        filters = roofs.filters(focused.grid, spectrum, spectrum_step)
        found = reflectors.find(focused, image, filters, line.live[start : start + len(image)])
        parts.append(found.select((found.trace >= own.start) & (found.trace < own.stop), start))
        pictures.append(as_picture(image.real[own], WHITE))
    return weigh(Reflectors.joined(parts), line, velocity_m_ns), np.hstack(pictures)


def _best_in_cells(echoes: Echoes, scores: Floats, which: Bools, edges_m: Floats) -> Floats:
    """The best of these scores in each cell along the line, and 0 where there is none."""
    best = np.zeros(len(edges_m) - 1)
    first, last = np.searchsorted(edges_m[1:-1], [echoes.start_m[which], echoes.end_m[which]])
    for step in range(int((last - first).max(initial=0)) + 1):
        np.maximum.at(best, np.minimum(first + step, last), scores[which])
    return best
