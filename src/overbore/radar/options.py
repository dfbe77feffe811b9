"""What the geophysicist can ask for, checked once."""

import math
from dataclasses import dataclass

from overbore.errors import UsageError
from overbore.radar.profile import LIGHT_M_NS

DEFAULT_BAND_M = (1.0, 3.0)
DEFAULT_FALSE_ALARMS_PER_KM = 2.0
WATER_M_NS = 0.033
PERCENTILES = {"p95": 95.0, "p97": 97.0, "p98": 98.0, "p99": 99.0, "p99.5": 99.5}  # the paper's Table VII
SIGMA_RULE = "mu+2.5sigma"  # the paper's eq. 4


@dataclass(frozen=True)
class Options:
    """The settings of `fit` and `scan`. None leaves the choice to the model, the data or the default, in that order."""

    band_m: tuple[float, float] | None = None
    velocity_m_ns: float | None = None
    false_alarms_per_km: float | None = None
    spacing_m: float | None = None
    rule: str | None = None
    vote: tuple[int, int] | None = None
    epochs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.band_m and not 0 <= self.band_m[0] < self.band_m[1] < math.inf:
            raise UsageError("--depth", f"{self.band_m} is no band of depths", "Give top:bottom in metres, as in 1:3.")
        if self.velocity_m_ns is not None and not WATER_M_NS <= self.velocity_m_ns <= LIGHT_M_NS:
            problem = f"{self.velocity_m_ns:g} is not between the speeds in water and in air"
            raise UsageError("--velocity", problem, "Give metres per nanosecond, as in 0.1.")
        if self.false_alarms_per_km is not None and not 0 < self.false_alarms_per_km <= 100:
            problem = f"{self.false_alarms_per_km:g} is out of range"
            raise UsageError("--false-alarms-per-km", problem, "Give a rate above 0 and up to 100.")
        if self.spacing_m is not None and not 0.001 <= self.spacing_m <= 5:
            problem = f"{self.spacing_m:g} is not between 0.001 and 5"
            raise UsageError("--spacing", problem, "Give the metres from one trace to the next.")
        if self.rule not in (None, SIGMA_RULE, *PERCENTILES):
            raise UsageError("--threshold", f"{self.rule!r} is unknown", f"Use {SIGMA_RULE}, {', '.join(PERCENTILES)}.")
        if self.rule and self.false_alarms_per_km:
            raise UsageError("--threshold", "--false-alarms-per-km also sets the threshold", "Give only one of them.")
        if self.vote and not (1 <= self.vote[0] <= self.vote[1] and self.vote[1] % 2):
            raise UsageError("--vote", f"{self.vote} is no rule", "Give N:M with M odd and N from 1 to M, as in 3:7.")
        if self.epochs is not None and self.epochs < 1:
            raise UsageError("--epochs", f"{self.epochs} is below 1", "Give a whole number of passes.")
