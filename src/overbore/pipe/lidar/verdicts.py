"""From a measured size and its error to a score, and to a finding that a person can check."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from overbore.arrays import Floats
from overbore.findings import Finding, Plot, Status, Testimony
from overbore.pipe.lidar.relief import OUTWARD

CONFIRM, NOMINATE = 0.7, 0.1
DOUBT = 0.2  # of a limit: where sound pipe ends is itself not sharp
OFFSET_MM = 6.0  # the play of a well-laid joint
SPALL_MM = 3.0  # a dark or bright wall shifts the range by up to as much
ROUGH = 5.0  # times the wall's roughness, which chance does not reach in a kilometre
DEFORMATION = 0.025  # of the diameter; sound flexible pipe settles by a percent or two
PROTRUSION_MM = 12.0


@dataclass(frozen=True)
class Region:
    """A part of the wall."""

    start_m: float
    end_m: float
    angle_deg: float | None = None
    span_deg: float = 360.0


def spall_limit_mm(roughness_mm: float) -> float:
    """How deep a hollow in sound wall may be."""
    return max(SPALL_MM, ROUGH * roughness_mm)


def score_of(size_mm: float, error_mm: float, limit_mm: float) -> float:
    """The chance that the true size is beyond what sound pipe shows."""
    return float(np.clip(ndtr((size_mm - limit_mm) / math.hypot(error_mm, DOUBT * limit_mm)), 0.02, 0.99))


def reliability_of(error_mm: float, scale_mm: float) -> float:
    """High while the error is small against what is to be resolved."""
    return 0.95 / (1 + (error_mm / scale_mm) ** 2)


def finding(
    kind: str,
    region: Region,
    said: Testimony,
    measures: Mapping[str, float],
    *,
    plot: Plot | None = None,
    size_mm: float | None = None,
    feature: bool = False,
) -> Finding:
    """What the LiDAR would report by itself."""
    firm = (said.score or 0) >= CONFIRM and said.reliability >= 0.5
    status: Status = "feature" if feature else "confirmed" if firm else "review"
    return Finding(
        kind=kind,
        status=status,
        start_m=round(region.start_m, 3),
        end_m=round(region.end_m, 3),
        angle_deg=None if region.angle_deg is None else round(region.angle_deg, 1) % 360,
        span_deg=round(region.span_deg, 1),
        size_mm=None if size_mm is None else round(size_mm, 1),
        measures={name: round(float(value), 2) for name, value in measures.items()},
        testimony=(said,),
        plots=() if plot is None else (plot,),
    )


def section(title: str, radius_mm: float, residual_mm: Floats) -> Plot:
    """A ring as the crawler faces it, against the round pipe. `residual_mm` is NaN where unseen."""
    right, up = (OUTWARD * [-1, 1] * (radius_mm + residual_mm[:, None]))[np.isfinite(residual_mm)].T
    round_right, round_up = (OUTWARD[[*range(0, len(OUTWARD), 2), 0]] * [-radius_mm, radius_mm]).T
    return Plot(
        title=title,
        x_label="right (mm)",
        y_label="up (mm)",
        x=_rounded(right),
        y=_rounded(up),
        reference_x=_rounded(round_right),
        reference_y=_rounded(round_up),
        section=True,
    )


def profile(title: str, chainage_m: Floats, outward_mm: Floats) -> Plot:
    """The wall along the pipe, against a straight line. `outward_mm` is NaN where unseen."""
    seen = np.isfinite(outward_mm)
    return Plot(
        title=title,
        x_label="chainage (m)",
        y_label="outward (mm)",
        x=_rounded(chainage_m[seen], 3),
        y=_rounded(outward_mm[seen]),
        reference_x=_rounded(chainage_m[[0, -1]], 3),
        reference_y=(0.0, 0.0),
    )


def _rounded(values: Floats, digits: int = 1) -> tuple[float, ...]:
    return tuple(np.round(values.astype(float), digits).tolist())
