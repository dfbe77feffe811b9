"""The default method: migrate, find reflectors shaped like roofs, and keep those that stand out and echo like air."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from overbore.arrays import Floats
from overbore.errors import InputError, UsageError
from overbore.radar import focusing, reflectors, roofs, site, thresholds, velocity, verdicts
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line
from overbore.radar.detection import Detection, as_picture
from overbore.radar.models import Model, Velocity
from overbore.radar.options import DEFAULT_BAND_M, DEFAULT_FALSE_ALARMS_PER_KM, Options
from overbore.radar.reflectors import VOID_PHASE, Reflectors
from overbore.radar.roofs import Spectrum
from overbore.radar.verdicts import Echoes

USUAL_DECAY = 0.18  # of the scores' tail, in the simulated soils and real gravel that the method was tuned on
PLAIN_GROUND = (1.6, 1.7, 1.8)  # the best scores of a few metres without any reflector, so that a tail always exists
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
        scored, walked_m = [], 0.0
        for line in lines:
            echoes, _ = _measure(line, len(line.time_ns), speed, spectrum, step)
            rows = np.column_stack([echoes.position_m + walked_m, echoes.depth_m, echoes.score])
            scored += rows[echoes.phase > 0].round(3).tolist()
            walked_m += line.length_m + 100  # so that no two lines share a place
        return Model(
            method="default",
            clean=clean,
            band=options.band_m or DEFAULT_BAND_M,
            site=ground,
            length_m=sum(line.live.mean() * line.length_m for line in lines),
            reflectors=tuple(map(tuple, scored)),
            spectrum=spectrum,
            spectrum_step=step,
        )

    def detect(self, line: Line, model: Model, options: Options) -> Detection:
        """Scan one line. The result depends on no other line, only on the model."""
        band_m = options.band_m or model.band
        speed = _velocity(line, model, options)
        row_depth_m = line.depth_m(speed.m_ns)
        if row_depth_m[-1] <= band_m[0]:
            raise InputError(line.name, f"its record ends above {band_m[0]:g} m", "Give a shallower --depth.")
        # The limbs of a hyperbola reach well below its apex.
        samples = min(int(1.4 * np.searchsorted(row_depth_m, band_m[1])) + 5 * SAMPLES_PER_PERIOD, len(row_depth_m))
        echoes, image = _measure(line, samples, speed.m_ns, model.spectrum, model.spectrum_step)

        per_km = options.false_alarms_per_km or model.false_alarms_per_km or DEFAULT_FALSE_ALARMS_PER_KM
        peaks = _peaks(model, band_m, echoes.wavelength_m)
        tail = thresholds.fit_tail(peaks, model.length_m, per_km, clean=model.clean, usual_decay=USUAL_DECAY)
        findings = verdicts.judge(echoes, band_m, tail, per_km, speed)

        edges_m = np.linspace(0, line.length_m, max(1, round(line.length_m / CELL_M)) + 1)
        track = _best_in_cells(echoes, band_m, edges_m)
        threshold = thresholds.for_rate(tail, model.length_m, per_km, clean=model.clean)
        # Migration puts each row at its depth, where the report's rows are at their times.
        rows = np.rint(2 * row_depth_m / speed.m_ns / line.interval_ns).astype(int)
        return Detection(
            findings=findings,
            scores={"start_m": edges_m[:-1], "end_m": edges_m[1:], "score": track, "flagged": track >= threshold.value},
            position_m=(edges_m[:-1] + edges_m[1:]) / 2,
            track=track,
            picture=image[rows[rows < samples]],
            threshold=threshold,
            velocity=speed,
        )


def _migrated(line: Line, samples: int, velocity_m_ns: float) -> Iterator[tuple[focusing.Focused, slice, int]]:
    """Each stretch, the traces of it that it answers for, and the line's trace at which it starts."""
    echoes = focusing.levelled(line, samples)
    for traces, own in focusing.stretches(line, samples, velocity_m_ns):
        yield focusing.migrate(echoes[traces], line, velocity_m_ns), own, traces.start


def _measure(
    line: Line, samples: int, velocity_m_ns: float, spectrum: Spectrum, spectrum_step: float
) -> tuple[Echoes, NDArray[np.int8]]:
    """Every reflector of a line, scored, and the migrated picture in which air is bright."""
    parts, pictures = [], []
    for focused, own, start in _migrated(line, samples, velocity_m_ns):
        image = focused.image(VOID_PHASE.conj())
        found = reflectors.find(focused, image, roofs.filters(focused.grid, spectrum, spectrum_step))
        parts.append(found.select((found.trace >= own.start) & (found.trace < own.stop), start))
        pictures.append(as_picture(image.real[own], WHITE))
    return verdicts.score(Reflectors.joined(parts), line, velocity_m_ns), np.hstack(pictures)


def _velocity(line: Line, model: Model, options: Options) -> Velocity:
    """The user's velocity, else the model's; but ground that differs from the model's is measured anew if it can be."""
    assert model.site
    if options.velocity_m_ns:
        return velocity.given(options.velocity_m_ns)
    fitted = model.site.velocity
    if fitted.source != velocity.GIVEN and site.differences(line, model.site):
        return velocity.from_hyperbolas([line]) or fitted
    return fitted


def _peaks(model: Model, band_m: tuple[float, float], wavelength_m: float) -> Floats:
    """The best score in the band of each place in the model's ground."""
    position_m, depth_m, score = np.array(model.reflectors).reshape(-1, 3).T
    inside = verdicts.in_band(depth_m, band_m, wavelength_m)
    return np.r_[verdicts.local_best(position_m[inside], score[inside], wavelength_m), PLAIN_GROUND]


def _best_in_cells(echoes: Echoes, band_m: tuple[float, float], edges_m: Floats) -> Floats:
    """The best void score in each cell along the line, and 0 where nothing echoes like air."""
    best = np.zeros(len(edges_m) - 1)
    airy = verdicts.in_band(echoes.depth_m, band_m, echoes.wavelength_m) & (echoes.phase > 0)
    first, last = np.searchsorted(edges_m[1:-1], [echoes.start_m[airy], echoes.end_m[airy]])
    for step in range(int((last - first).max(initial=0)) + 1):
        np.maximum.at(best, np.minimum(first + step, last), echoes.score[airy])
    return best.round(3)
