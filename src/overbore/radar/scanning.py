"""`radar scan`: from lines to findings and their evidence in a result folder."""

import dataclasses
import hashlib
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from overbore import batch
from overbore.errors import InputError, UsageError
from overbore.radar import methods, models, penetration, site, survey, tunnels
from overbore.radar.conditioning import Line, condition, sec_gain
from overbore.radar.detection import Detection, as_picture
from overbore.radar.images import LOWER_HALF, ImageSet
from overbore.radar.last_survey import NOT_REPEATED, LastSurvey
from overbore.radar.models import Model
from overbore.radar.options import Options
from overbore.radar.profile import LineFile
from overbore.radar.windows import WHITE
from overbore.results.evidence import LineTrack, Radargram, RadarLine, Source
from overbore.results.folder import Result
from overbore.results.subfolder import Subfolder

CALIBRATION_SAMPLES = 1_500_000  # about 1.5 km at 200 MHz
SELF_CALIBRATED = "No model was given, so the survey was calibrated on itself. Clean lines and `radar fit` are safer."


def scan(
    lines: survey.Paths,
    out: str | Path,
    *,
    model: str | Path | None = None,
    previous: str | Path | None = None,
    method: str | None = None,
    depth: tuple[float, float] | None = None,
    velocity: float | None = None,
    false_alarms_per_km: float | None = None,
    spacing: float | None = None,
    threshold: str | None = None,
    vote: tuple[int, int] | None = None,
    cluster: str | None = None,
) -> Result:
    """Find voids in radar lines or images, and write the result folder `out`.

    `model` is a file from `fit`; without one the survey calibrates itself. `previous` is the last survey's result
    folder. `depth` is the band of roof depths in metres, `velocity` is in m/ns, and `spacing` is the metres between
    traces. The paper's method and its baselines also take a `threshold` rule and an (N, M) `vote`. Inputs that fail
    are listed in `Result.run.failed`.
    """
    options = Options(depth, velocity, false_alarms_per_km, spacing, threshold, vote)
    fitted = models.load(model) if model else None
    if fitted and method not in (None, fitted.method):
        raise UsageError("--method", f"the model was fitted for {fitted.method}", "Leave it out, or fit again with it.")
    found = survey.find(lines, for_fitting=False)
    name = methods.choose(fitted.method if fitted else method, for_images=bool(found.images))
    methods.METHODS[name].check(options, fitted)
    last = LastSurvey.open(previous) if previous else None
    known = (fitted,) if fitted else _calibrate(found, name, options)

    tasks = [batch.Task(f.name, f.files, partial(_scan_line, f, name, known, options, last)) for f in found.lines]
    tasks += [batch.Task(s.name, s.files, partial(_scan_images, s, known[0], options)) for s in found.images]
    settings: dict[str, JsonValue] = {
        "method": name,
        **{key: list(value) if isinstance(value, tuple) else value for key, value in vars(options).items()},
        "model": str(Path(model).name) if model else None,
        "model_sha256": [hashlib.sha256(m.model_dump_json().encode() + m.weights).hexdigest() for m in known],
        "thresholds": {column: dict(rules) for m in known[:1] for column, rules in m.thresholds.items()},
    }
    return batch.run(tasks, out, settings, refused=found.refused, join=tunnels.join, previous=previous, cluster=cluster)


def _calibrate(found: survey.Survey, method: str, options: Options) -> tuple[Model, ...]:
    """A model for each antenna of the survey, from the survey itself."""
    if found.images:
        windows = [images.windows(options.band_m or LOWER_HALF, options.spacing_m) for images in found.images]
        return (methods.WINDOW_METHODS[method].learn_windows(windows, options, clean=False),)
    sample = survey.sample(found.lines, options.spacing_m, CALIBRATION_SAMPLES)
    return tuple(methods.METHODS[method].learn(lines, options, clean=False) for lines in sample.by_antenna)


def _scan_line(
    file: LineFile,
    name: str,
    known: tuple[Model, ...],
    options: Options,
    last: LastSurvey | None,
    evidence: Subfolder,
) -> Source:
    method = methods.METHODS[name]
    line = condition(file.read(), options.spacing_m)
    model, notes = _model_for(line, name, known, options)
    assert model.site
    velocity = site.velocity_under(line, model.site, options.velocity_m_ns)
    raw = as_picture((line.echoes + line.background) * sec_gain(line, len(line.time_ns)), 2 * WHITE)
    repeat = last.find(line, raw) if last else None
    if repeat:
        velocity = repeat.corrected(velocity)
    detection = method.detect(line, model, options, velocity)
    band_m = options.band_m or model.band
    row_depth_m = line.depth_m(velocity.m_ns)
    seen = penetration.measure(line, row_depth_m, band_m)

    findings = detection.findings
    if repeat:
        findings = repeat.marked(detection, velocity.m_ns, seen)
        notes += repeat.notes(findings)
    elif last:
        notes += (NOT_REPEATED,)
    findings = tuple(tunnels.placed(f, line.route) for f in sorted(findings, key=lambda f: f.centre_m or 0))

    rows = len(detection.picture)
    radargram = Radargram(raw[:rows], detection.picture, line.spacing_m, line.interval_ns, row_depth_m[:rows])
    place = line.route.locate(detection.position_m) if line.route else (None, None)
    track = LineTrack(detection.position_m, detection.track, seen.at(detection.position_m), *place)
    evidence.write_arrays("radargram", radargram)
    evidence.write_arrays("track", track)
    evidence.write_scores(detection.scores)
    about = RadarLine(
        length_m=line.length_m,
        frequency_mhz=line.frequency_mhz,
        velocity_m_ns=velocity.m_ns,
        velocity_range_m_ns=(velocity.low_m_ns, velocity.high_m_ns),
        velocity_source=velocity.source,
        band_m=band_m,
        threshold=detection.threshold.value,
        threshold_source=detection.threshold.source,
        seen_depth_m=float(np.median(seen.depth_m)),
        seen_share=seen.share,
    )
    return Source(
        name=line.name,
        method=name,
        recorded=line.recorded,
        findings=findings,
        gaps=seen.gaps,
        notes=(*line.notes, *notes, *seen.notes, *detection.threshold.notes),
        radar=about,
    )


def _model_for(line: Line, name: str, known: tuple[Model, ...], options: Options) -> tuple[Model, tuple[str, ...]]:
    """The model of this line's antenna. A line that none fits calibrates itself, if its method can."""
    for model in known:
        if model.site and site.same_antenna(model.site.frequency_mhz, line.frequency_mhz):
            return model, site.differences(line, model.site) if model.clean else (SELF_CALIBRATED,)
    problem = f"the model was not fitted on lines of a {line.frequency_mhz:g} MHz antenna"
    if name in methods.NEED_CLEAN_LINES:
        raise InputError(line.name, problem, "Fit one on clean lines of this antenna.")
    options = dataclasses.replace(options, band_m=options.band_m or next((m.band for m in known if m.site), None))
    model = methods.METHODS[name].learn([line], options, clean=False)
    return model, (f"This line was calibrated on itself, because {problem}.",)


def _scan_images(images: ImageSet, model: Model, options: Options, evidence: Subfolder) -> Source:
    if model.site:
        raise InputError(images.files[0], "the model was fitted on radar lines, not images", "Fit one on images.")
    windows = images.windows(model.band, options.spacing_m)
    detection: Detection = methods.WINDOW_METHODS[model.method].detect_windows(windows, model, options)
    evidence.write_scores(detection.scores)
    evidence.write_arrays("radargram", Radargram(detection.picture, detection.picture, windows.pixel_m, None))
    if windows.pixel_m:
        evidence.write_arrays("track", LineTrack(detection.position_m, detection.track))
    about = RadarLine(
        length_m=float(windows.end_m[-1]) if windows.pixel_m else None,
        threshold=detection.threshold.value,
        threshold_source=detection.threshold.source,
    )
    notes: tuple[str, ...] = ("Images carry no time scale, so depths, and how deep the radar saw, are unknown.",)
    notes += () if model.clean else (SELF_CALIBRATED,)
    return Source(name=images.name, method=model.method, findings=detection.findings, notes=notes, radar=about)
