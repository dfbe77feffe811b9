"""The table of methods."""

from collections.abc import Sequence
from typing import Protocol

from overbore.errors import UsageError
from overbore.radar import forest, reconstruction, scorers
from overbore.radar.conditioning import Line
from overbore.radar.detection import Detection
from overbore.radar.models import Model, Velocity
from overbore.radar.options import Options
from overbore.radar.voids import VoidMethod
from overbore.radar.windowed import WindowMethod


class Method(Protocol):
    """From conditioned lines to a model of normal ground, and from that to findings."""

    def check(self, options: Options, model: Model | None) -> None:
        """Raise UsageError if a scan with these options and this model, or none, cannot be done."""

    def learn(self, lines: Sequence[Line], options: Options, *, clean: bool) -> Model:
        """Fit to lines of one antenna. Unless they are `clean`, they may hold voids."""

    def detect(self, line: Line, model: Model, options: Options, velocity: Velocity) -> Detection:
        """Scan one line."""


def _band_energy(_weights: bytes) -> scorers.Scorer:
    return scorers.band_energy


WINDOW_METHODS = {
    "paper": WindowMethod("paper", reconstruction.scorer, reconstruction.train),
    "isolation-forest": WindowMethod("isolation-forest", forest.scorer, forest.train),
    "band-energy": WindowMethod("band-energy", _band_energy),
}
METHODS: dict[str, Method] = {"default": VoidMethod(), **WINDOW_METHODS}
NEED_CLEAN_LINES = frozenset(name for name, method in WINDOW_METHODS.items() if method.train)


def choose(name: str | None, *, for_images: bool) -> str:
    """The name of the method to use. Images have no phase or scale, so they default to the paper's."""
    table = WINDOW_METHODS if for_images else METHODS
    if name is not None and name not in table:
        problem = f"{name!r} is not a method for {'images' if for_images else 'radar'}"
        raise UsageError("--method", problem, f"Use one of {', '.join(table)}.")
    return name or next(iter(table))
