"""Where a video's camera was in each picture, and how far ahead of it the wall in view lies."""

import math
from dataclasses import dataclass

import numpy as np

from overbore import progress
from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.pipe.bore import PLACEHOLDER_RADIUS_M
from overbore.pipe.camera.odometer import follow_counter
from overbore.pipe.camera.scaling import measure_scale, with_barrel
from overbore.pipe.camera.spool import Spool
from overbore.pipe.camera.travel import Flow
from overbore.pipe.formats.distance_log import read_distance_log
from overbore.pipe.formats.images import guessed_lens
from overbore.pipe.measurements import Lens
from overbore.pipe.pose import Bore
from overbore.pipe.rig import Rig

HIDDEN_S = 3.5  # a counter that is hidden for longer is bridged by the wall's flow
LONGEST_BRIDGE_M = 3.0  # where only one end of the bridge is known
CREEP_M_S = 0.05  # assumed where the wall cannot be followed, so that new wall is not taken for old
NO_DISTANCE = (
    "The video has no counter that could be read, and no distance log, so findings carry only their time in it. "
    "A defect that is passed twice may be listed twice."
)


@dataclass(frozen=True)
class Course:
    """The camera's way through the pipe."""

    chainage_m: Floats  # for each picture of the spool; NaN where it is not known
    source: str  # of the distances; "" if there are none, and `chainage_m` only tells places apart
    bore: Bore
    lens: Lens


def locate(spool: Spool, rig: Rig, notes: list[str]) -> Course:
    """Take distance from the rig's log, or else the counter; with neither, follow the wall's flow."""
    given_m = rig.pipe.diameter_mm and rig.pipe.diameter_mm / 2000
    radius_m = given_m or PLACEHOLDER_RADIUS_M
    lens = guessed_lens(spool.width, spool.height, rig.camera.field_of_view_deg)
    flow = Flow(spool, lens)
    if log := rig.run.distance_log:
        (time_s, distance_m), source, hidden_s = read_distance_log(log), "distance log", math.inf
        if time_s[0] >= spool.duration_s or time_s[-1] <= 0:
            raise InputError(log, "none of its times falls within the video", "Count time from the video's start.")
    elif readout := follow_counter(spool, rig.camera.counter_unit, notes):
        time_s, distance_m, hidden_s = readout.time_s, readout.distance_m, HIDDEN_S
        source = f"on-screen counter ({readout.unit})"
    else:
        notes.append(NO_DISTANCE)
        chainage_m = _flown(flow, spool, 0, len(spool) - 1, radius_m)
        return Course(chainage_m, "", Bore(radius_m, np.zeros(3), known=False), lens)

    scale, guessed = measure_scale(flow, spool.time_s, time_s, distance_m), lens
    chainage_m = _bridged(flow, spool, time_s, distance_m, hidden_s, scale.flow_m if scale else radius_m)
    if not given_m:
        how = "estimated from how fast the wall passes" if scale else f"worked out for {radius_m * 2000:.0f} mm"
        notes.append(f"The pipe's diameter is not given, so how far a defect lies ahead of the camera is {how}.")
        radius_m = scale.radius_m if scale else radius_m
    elif scale and not rig.camera.field_of_view_deg:
        half_width = spool.width / 2 / lens.matrix[0, 0] * given_m / scale.radius_m
        lens = guessed_lens(spool.width, spool.height, float(np.clip(2 * math.degrees(math.atan(half_width)), 45, 130)))
    if scale and scale.barrel and not rig.camera.field_of_view_deg:
        lens = with_barrel(lens, scale.barrel, guessed)
    return Course(chainage_m + rig.run.start_offset_m, source, Bore(radius_m, np.zeros(3), known=bool(given_m)), lens)


def _bridged(flow: Flow, spool: Spool, time_s: Floats, distance_m: Floats, hidden_s: float, scale_m: float) -> Floats:
    """Distance for every picture. Where none was read the wall's flow stands in, as far as it can be checked."""
    chainage_m = np.interp(spool.time_s, time_s, distance_m)
    read = np.searchsorted(spool.time_s, time_s - 1e-6).clip(0, len(spool) - 1)
    for hole in np.flatnonzero(np.diff(time_s) > hidden_s):
        first, last = read[hole : hole + 2]
        flown_m = _flown(flow, spool, first, last, scale_m)
        wrong_m = distance_m[hole + 1] - distance_m[hole] - flown_m[-1]
        effort = np.concatenate([[0], np.cumsum(np.abs(np.diff(flown_m)) + 1e-4)])
        chainage_m[first : last + 1] = distance_m[hole] + flown_m + wrong_m * effort / effort[-1]
        if abs(wrong_m) > 1 + 0.5 * effort[-1]:  # the counter was set anew, or the film was cut
            chainage_m[first + 1 : last] = np.nan
    lead_m, tail_m = _flown(flow, spool, 0, read[0], scale_m), _flown(flow, spool, read[-1], len(spool) - 1, scale_m)
    for side, beyond_m in ((np.s_[: read[0] + 1], lead_m - lead_m[-1]), (np.s_[read[-1] :], tail_m)):
        chainage_m[side] += np.where(np.abs(beyond_m) <= LONGEST_BRIDGE_M, beyond_m, np.nan)
    return chainage_m


def _flown(flow: Flow, spool: Spool, first: int, last: int, scale_m: float) -> Floats:
    """Travel from the first of these pictures to each, by the wall's flow."""
    radii = [flow.radii(index) for index in progress.track(range(first, last), "Following the wall", last - first)]
    steps_m = np.where(
        np.isnan(radii), CREEP_M_S * np.diff(spool.time_s[first : last + 1]), np.multiply(radii, scale_m)
    )
    return np.concatenate([[0], np.cumsum(steps_m)])
