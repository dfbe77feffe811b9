"""All that the paper takes from data: the ranges of eq. 47, and the thresholds of eq. 48-49."""

from collections.abc import Mapping

from pydantic import JsonValue, ValidationError, model_validator

from overbore.errors import InputError
from overbore.findings import Record, Sensor
from overbore.pipe.paper.rules import RULES, Thresholds

FAMILY = "paper"
# The paper does not print its ranges. These are what `pipe calibrate` gave on six simulated runs (docs/paper-pipe.md).
SIMULATED_RANGES = {
    "illumination": (12.35, 190.4),
    "contrast": (1.333, 52.17),
    "reflection": (0.0, 0.1966),
    "occlusion": (0.0, 0.9957),
    "radial": (0.004691, 0.1551),
    "curvature": (0.002877, 0.2183),
    "continuity": (0.0, 0.8927),
    "misalignment": (0.0003761, 0.1607),
    "density_m2": (1476.0, 2214000.0),
    "thinning": (0.0, 0.4394),
    "amplitude": (5.333e-05, 2.892),
    "spectrum": (0.000269, 0.0451),
    "snr_db": (16.89, 37.31),
    "coupling": (0.1994, 1.0),
    "instability": (0.001431, 0.1642),
}


class Parameters(Record):
    """This family's part of a calibration file. The built-in thresholds are Table 1's."""

    ranges: dict[str, tuple[float, float]] = SIMULATED_RANGES
    screening: dict[Sensor, float] = {"camera": 0.20, "lidar": 0.30, "ultrasound": 0.25}  # eta, eq. 2e
    thresholds: dict[str, Thresholds] = {name: rule.thresholds for name, rule in RULES.items()}

    @model_validator(mode="after")
    def _complete(self) -> "Parameters":
        for name, field in Parameters.model_fields.items():
            if getattr(self, name).keys() != field.default.keys():
                raise ValueError(f"{name} must have exactly {', '.join(field.default)}")
        if any(low > high for low, high in self.ranges.values()):
            raise ValueError("a range runs from high to low")
        return self


def parameters_of(part: Mapping[str, JsonValue]) -> Parameters:
    """The parameters in a calibration file's part; the built-in ones if it is empty."""
    try:
        return Parameters.model_validate(part)
    except ValidationError as error:
        problem = f"its part for the paper's methods is damaged ({error.errors()[0]['msg']})"
        raise InputError("--calibration", problem, "Run `overbore pipe calibrate` again.") from error
