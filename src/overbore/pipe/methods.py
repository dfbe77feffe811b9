"""The table of `--method`s."""

from overbore.errors import UsageError
from overbore.pipe import evidential
from overbore.pipe.branch import Method
from overbore.pipe.camera import appearance
from overbore.pipe.lidar import geometry
from overbore.pipe.paper import methods as paper
from overbore.pipe.ultrasound import thinning

DEFAULT = Method(
    {"camera": appearance.Branch, "lidar": geometry.Branch, "ultrasound": thinning.Branch},
    evidential.conclude,
    family="default",
)
METHODS = {"default": DEFAULT, **paper.METHODS}


def choose_method(name: str) -> Method:
    """The method with this name."""
    if name not in METHODS:
        raise UsageError("--method", f"{name!r} is not known", f"Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]
