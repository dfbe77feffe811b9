"""The paper's method and its seven baselines, as `pipe inspect` runs them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from overbore.errors import InputError
from overbore.findings import Finding, Sensor
from overbore.pipe.branch import Branch, Method, Setting
from overbore.pipe.paper.association import associate
from overbore.pipe.paper.camera import CameraBranch
from overbore.pipe.paper.candidates import Verdicts, judge
from overbore.pipe.paper.lidar import LidarBranch
from overbore.pipe.paper.naming import name_findings
from overbore.pipe.paper.parameters import FAMILY, parameters_of
from overbore.pipe.paper.rules import RELIABILITY_COLUMNS, RULES, SCORE_COLUMNS
from overbore.pipe.paper.ultrasound import UltrasoundBranch

BRANCHES: dict[Sensor, Callable[[Setting], Branch]] = {
    "camera": CameraBranch,
    "lidar": LidarBranch,
    "ultrasound": UltrasoundBranch,
}


def conclude(method: str, branches: Mapping[Sensor, Any], setting: Setting) -> list[Finding]:
    """Screen in parallel, associate and confirm: the paper's Figure 2."""
    if not branches:
        problem = f"--method {method} needs {' or '.join(RULES[method].sensors)} data, and it has none"
        raise InputError(setting.path, problem, "Choose a method for the sensors that it has.")
    parameters, camera = parameters_of(setting.calibration), branches.get("camera")
    surveys = {sensor: branch.survey() for sensor, branch in branches.items()}
    places = associate(surveys, camera and camera.views(), camera.kinds if camera else [], setting.bore.radius_m)
    verdicts = judge(places, method, parameters)
    setting.evidence.write_scores(places.columns | _columns(verdicts))
    setting.notes.append("This method only confirms: wall that it saw and did not confirm is not thereby sound.")
    return name_findings(places, verdicts, parameters.ranges, camera and camera.illustrate)


def _columns(verdicts: Verdicts) -> dict[str, Any]:
    return {
        **dict(zip(SCORE_COLUMNS, verdicts.evidence.scores.T.round(6), strict=True)),
        **dict(zip(RELIABILITY_COLUMNS, verdicts.evidence.reliabilities.T.round(6), strict=True)),
        "candidate": verdicts.candidate,
        "score": np.round(verdicts.score, 6),
        "flagged": verdicts.confirmed,
    }


METHODS = {
    name: Method({sensor: BRANCHES[sensor] for sensor in rule.sensors}, partial(conclude, name), FAMILY)
    for name, rule in RULES.items()
}
