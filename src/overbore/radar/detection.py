"""What every method makes of one line."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from overbore.arrays import Bools, Floats
from overbore.findings import Finding


@dataclass(frozen=True)
class Threshold:
    """The score from which a place is an alarm, and how it was set."""

    value: float
    source: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Detection:
    """Findings, and the evidence for them."""

    findings: tuple[Finding, ...]
    scores: dict[str, ArrayLike]  # the columns of scores.csv
    position_m: Floats  # of `track`
    track: Floats  # the score along the line
    picture: NDArray[np.int8]  # (samples, traces): what the method looked at
    threshold: Threshold
    faint: tuple[Finding, ...] = ()  # too weak for a row, unless the last survey speaks for them


def runs(mask: Bools) -> list[tuple[int, int]]:
    """The first and the last index of each unbroken run of true."""
    edges = np.flatnonzero(np.diff(np.r_[False, mask, False]))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def as_picture(values: Floats, white: float) -> NDArray[np.int8]:
    """(traces, samples) as a radargram's (samples, traces), with `white` at 127."""
    return (values * np.float32(127 / white)).clip(-127, 127).astype(np.int8).T
