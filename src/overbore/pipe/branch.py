"""What `inspect` asks of a recording or video, of a method, and of each sensor's branch."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pydantic import JsonValue

from overbore.findings import Finding, Sensor, Testimony
from overbore.pipe.measurements import Measurement
from overbore.pipe.pose import Bore
from overbore.pipe.rig import Rig
from overbore.pipe.wall import Wall
from overbore.results.evidence import Source
from overbore.results.subfolder import Subfolder


class Run(Protocol):
    """An opened recording or video."""

    sensors: tuple[Sensor, ...]
    bore: Bore

    def measurements(self, steps_m: Mapping[Sensor, float]) -> Iterator[tuple[Sensor, Measurement]]:
        """Posed measurements of these sensors in order of time, each at least its step of travel from the last."""

    @property
    def driven_m(self) -> tuple[float, float]:
        """The least and greatest chainage that the crawler reached. Asked after `measurements`."""

    def describe(self, source: Source) -> Source:
        """The finished source with what only the run knows: its date, duration, source of distance and notes."""


@dataclass(frozen=True)
class Setting:
    """What the branches of one run share."""

    path: Path  # of the recording, for messages
    rig: Rig
    bore: Bore
    wall: Wall
    evidence: Subfolder  # for photos and scores
    detector: Path | None = None  # None is the shipped one
    calibration: Mapping[str, JsonValue] = field(default_factory=dict)  # this method's part; empty is the built-in
    notes: list[str] = field(default_factory=list)  # sentences for the report


class Branch(Protocol):
    """One sensor's share of a method. Its memory must not grow with the pipe by more than its candidates and tracks."""

    step_m: float  # the least travel between measurements that it wants

    def add(self, measurement: Any) -> None:
        """Take the next Frame, Sweep, AScans or Readings. Other branches are doing so on other threads."""


class Witness(Branch, Protocol):
    """A branch of the default method."""

    def nominate(self) -> list[Finding]:
        """Finish the wall's layers and give one candidate for each object, weak ones too.

        A candidate has its kind, region, size and evidence, and this sensor's testimony. Its status is `feature` for
        what is there and no threat, otherwise what this sensor would say alone: `confirmed` or `review`. A score of
        0.5 is even odds of a real defect, and candidates go down to about 0.1.
        """

    def testify(self, candidate: Finding) -> Testimony:
        """What this sensor saw where another one nominated a defect, and how well it could have seen one like it."""


@dataclass(frozen=True)
class Method:
    """From posed measurements to findings."""

    branches: Mapping[Sensor, Callable[[Setting], Branch]]
    conclude: Callable[[Mapping[Sensor, Any], Setting], list[Finding]]  # given its branches; also writes the scores
    family: str  # the part of a calibration file that it uses
