"""What `fit` learns about a site, and the file that holds it: a ZIP of JSON and weights, with nothing pickled."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Literal

from pydantic import Field

from overbore.errors import InputError, UsageError
from overbore.findings import Record
from overbore.results.files import replacing

FORMAT = "overbore-radar-model"
FORMAT_VERSION = 1
DESCRIPTION, WEIGHTS = "model.json", "weights"
LARGEST_MEMBER = 200_000_000

Reflector = tuple[float, float, float, float, float, float]  # place, width, depth, the two strengths, and phase


class Velocity(Record):
    """The speed of radar waves in the ground, with its likely range and where it came from."""

    m_ns: float
    low_m_ns: float
    high_m_ns: float
    source: str


class Site(Record):
    """The scales that a model was fitted at. Images have none."""

    frequency_mhz: float
    velocity: Velocity
    amplitude: tuple[float, ...]  # of typical echoes at each conditioned sample, in units of the direct wave


class Model(Record):
    """A method's picture of ground without voids, and the scores that such ground reaches."""

    format: Literal["overbore-radar-model"] = "overbore-radar-model"
    format_version: int = FORMAT_VERSION
    method: str
    clean: bool = True  # false when a survey calibrates itself, voids and all
    band: tuple[float, float]  # metres; for images, shares of their height
    site: Site | None = None
    length_m: float = 0.0  # of the ground that gave `peaks` or `reflectors`
    peaks: tuple[float, ...] = ()  # of the window methods: the best score of each place
    reflectors: tuple[Reflector, ...] = ()  # of the default method
    spectrum: tuple[tuple[float, ...], ...] = ()  # of the migrated ground
    spectrum_step: float = 0.0  # wavelengths between the traces that gave it
    thresholds: dict[str, dict[str, float]] = {}  # of the window methods: by score, then by rule
    false_alarms_per_km: float | None = None  # as asked of `fit`; `scan` may ask otherwise
    losses: tuple[tuple[float, float], ...] = ()  # in training and in validation, for each epoch
    lines: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()  # the messages of inputs that could not be used
    weights: bytes = Field(default=b"", exclude=True, repr=False)  # ONNX or NumPy arrays, as the method chooses


def check_replaceable(path: Path) -> None:
    """Refuse to write a model over anything but another model."""
    if path.exists():
        try:
            load(path)
        except InputError as error:
            raise UsageError(path, "it exists, and is no model to replace", "Choose another --out.") from error


def save(model: Model, path: Path) -> None:
    """Write a model whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in ((DESCRIPTION, model.model_dump_json(indent=1).encode()), (WEIGHTS, model.weights)):
            archive.writestr(zipfile.ZipInfo(name), content)  # undated, so that equal models have equal hashes


def load(path: str | Path) -> Model:
    """Read a model that `fit` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.file_size > LARGEST_MEMBER for member in archive.infolist()):
                raise InputError(path, "it is far larger than any model", "Give the file that `radar fit` wrote.")
            stored = json.loads(archive.read(DESCRIPTION))
            if stored["format"] == FORMAT and stored["format_version"] > FORMAT_VERSION:
                raise InputError(path, f"it has format version {stored['format_version']}", "Upgrade overbore.")
            return Model.model_validate(stored | {"weights": archive.read(WEIGHTS)})
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        problem = "it is missing, damaged or not a radar model"
        raise InputError(path, problem, "Give the file that `radar fit` wrote.") from error
