"""`radar fit`: learn a site from lines, or images, that hold no voids."""

from pathlib import Path

from overbore.errors import InputError, NothingRecorded
from overbore.radar import methods, models, survey
from overbore.radar.images import LOWER_HALF
from overbore.radar.models import Model
from overbore.radar.options import Options

MOST_SAMPLES = 10_000_000  # about 10 km at 200 MHz


def fit(
    clean: survey.Paths,
    out: str | Path,
    *,
    method: str | None = None,
    depth: tuple[float, float] | None = None,
    velocity: float | None = None,
    false_alarms_per_km: float | None = None,
    spacing: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
) -> Model:
    """Learn what ground without voids looks like, and write the model to `out`.

    `depth` is the band of roof depths in metres, `velocity` is in m/ns and is estimated if left out, and `spacing` is
    the metres between traces. `epochs` limits the autoencoder's training. Inputs that cannot be used are left out and
    named in `Model.failed`.
    """
    options = Options(depth, velocity, false_alarms_per_km, spacing, epochs=epochs, seed=seed)
    models.check_replaceable(Path(out))
    found = survey.find(clean, for_fitting=True)
    name = methods.choose(method, for_images=bool(found.images))
    errors, notes = list(found.refused), []
    if found.images:
        windows = [images.windows(depth or LOWER_HALF, spacing) for images in found.images]
        model = methods.WINDOW_METHODS[name].learn_windows(windows, options, clean=True)
        used = [images.name for images in found.images]
    else:
        sample = survey.sample(found.lines, spacing, MOST_SAMPLES)
        errors += sample.failed
        if not sample.by_antenna:
            raise errors[0]
        lines, *others = sample.by_antenna
        model = methods.METHODS[name].learn(lines, options, clean=True)
        used = sorted(line.name for line in lines)
        for line in (line for group in others for line in group):
            problem = f"its antenna is of {line.frequency_mhz:g} MHz, and the others' of {lines[0].frequency_mhz:g}"
            errors.append(InputError(line.name, problem, "Fit one model for each antenna."))
        if not sample.whole:
            notes.append(f"{sum(line.length_m for line in lines) / 1000:.1f} km from all over the site were enough.")
    notes += [str(error) for error in errors if isinstance(error, NothingRecorded)]
    about = {
        "false_alarms_per_km": false_alarms_per_km,
        "lines": tuple(used),
        "notes": (*model.notes, *notes),
        "failed": tuple(str(error) for error in errors if not isinstance(error, NothingRecorded)),
    }
    model = model.model_copy(update=about)
    models.save(model, Path(out))
    return model
