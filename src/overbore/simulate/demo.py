"""`overbore demo`: both surveys, simulated and run into one result folder."""

import json
import math
import shutil
from pathlib import Path

from overbore import progress
from overbore.errors import UsageError
from overbore.pipe.inspection import inspect
from overbore.radar.fitting import fit
from overbore.radar.scanning import scan
from overbore.results.folder import Result
from overbore.results.writing import claim
from overbore.simulate.crawler import Crawler
from overbore.simulate.ground import LINES_APART_M, METRES_PER_DEGREE, ORIGIN, write_survey
from overbore.simulate.pipe_scene import PipeScene

ABOUT = "Simulated by `overbore demo`, which replaces these files each time it runs.\n"


def demo(out: str | Path = "overbore-demo") -> Result:
    """Simulate a radar survey and a crawler run into `out/simulated`, and run both jobs on them into `out`."""
    inputs = Path(out) / "simulated"
    _clear(inputs)
    with claim(Path(out)):
        inputs.mkdir(exist_ok=True)
        (inputs / "ABOUT.txt").write_text(ABOUT)
    ground = write_survey(inputs / "radar")
    fit(ground.clean, inputs / "site.model", depth=ground.depth_m, velocity=ground.velocity_m_ns)
    scan(ground.survey, out, model=inputs / "site.model")
    for crawler in progress.track([Crawler(PipeScene())], "Simulating the crawler"):
        recording = crawler.record(inputs / "pipe", name="MH1-MH2")
    _write_route(inputs / "route.geojson")
    return inspect(recording, out)


def _write_route(path: Path) -> None:
    """The pipe runs east, a metre north of the middle line of the survey."""
    latitude = ORIGIN[0] + (5 * LINES_APART_M + 1) / METRES_PER_DEGREE
    east = METRES_PER_DEGREE * math.cos(math.radians(latitude))
    ends = [[ORIGIN[1] + metres / east, latitude] for metres in (22, 22 + PipeScene().length_m)]
    line = {"type": "LineString", "coordinates": ends}
    pipe = {"type": "Feature", "properties": {"from_manhole": "MH1", "to_manhole": "MH2"}, "geometry": line}
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [pipe]}))


def _clear(inputs: Path) -> None:
    """Delete an earlier demo's recordings, and refuse a folder that is not the demo's."""
    if not inputs.exists():
        return
    listed = inputs / "ABOUT.txt"
    if not listed.is_file() or not listed.read_text(errors="replace").startswith(ABOUT):
        raise UsageError(inputs, "the demo did not write it", "Choose another --out.")
    for name in ("radar", "pipe/MH1-MH2"):
        shutil.rmtree(inputs / name, ignore_errors=True)
