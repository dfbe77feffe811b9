"""Nominating, merging and judging: a pure function of the places and the parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools, Floats
from overbore.findings import SENSORS, Sensor
from overbore.pipe.dempster import Belief
from overbore.pipe.paper.parameters import Parameters
from overbore.pipe.paper.places import Places, clusters
from overbore.pipe.paper.rules import RULES
from overbore.pipe.paper.scores import Evidence, weigh

MERGE_M = 0.040  # along and round the pipe, eq. 2e


@dataclass(frozen=True)
class Verdicts:
    """What one method makes of each place."""

    candidate: Bools
    evidence: Evidence  # after merging
    belief: Belief
    confirmed: Bools

    @property
    def score(self) -> Floats:
        """What places are ranked by: a candidate's confidence, and 0 where there is none."""
        return np.where(self.candidate, np.nan_to_num(self.belief.confidence), 0)


def judge(places: Places, method: str, parameters: Parameters) -> Verdicts:
    """Run one of the eight methods on a run's places."""
    rule = RULES[method]
    evidence = weigh(places, parameters.ranges)
    candidate = nominate(places, evidence, parameters.screening) & np.isin(places.sensor, rule.sensors)
    evidence = merge(places, evidence, candidate)
    belief = rule.believe(evidence.scores, evidence.reliabilities)
    return Verdicts(candidate, evidence, belief, candidate & parameters.thresholds[method].passed(belief))


def nominate(places: Places, evidence: Evidence, screening: Mapping[Sensor, float]) -> Bools:
    """The union of eq. 2c: each branch screens its own places, whatever the others say."""
    own = places.sensor[:, None] == np.array(SENSORS)
    return (own & (evidence.scores.round(6) >= [screening[sensor] for sensor in SENSORS])).any(axis=1)


def merge(places: Places, evidence: Evidence, candidate: Bools) -> Evidence:
    """Eq. 2d. Candidates of different branches whose centres lie close share each sensor's highest score among them."""
    index = np.flatnonzero(candidate)
    windows = places.regions[index].round_centres(MERGE_M / 2, np.degrees(MERGE_M / 2 / places.radius_m))
    first, second = windows.touching(windows)
    sensor, pointlike = places.sensor[index], np.isfinite(windows.angle_deg)
    across = (sensor[first] != sensor[second]) & pointlike[first] & pointlike[second]
    label = clusters(len(index), first[across], second[across])
    scores, reliabilities = evidence.scores.copy(), evidence.reliabilities.copy()
    for column in range(len(SENSORS)):
        ranked = np.argsort(-scores[index, column], kind="stable")  # NaN comes last
        leaders = ranked[np.unique(label[ranked], return_index=True)[1]]
        for values in (scores, reliabilities):
            values[index, column] = values[index[leaders[label]], column]
    return Evidence(scores, reliabilities)
