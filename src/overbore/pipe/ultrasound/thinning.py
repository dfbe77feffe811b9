"""The default method's ultrasound branch: wall loss in millimetres along the probe's path."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import ndtr

from overbore.arrays import Bools, Floats
from overbore.findings import Finding, Plot, Testimony
from overbore.pipe.branch import Setting
from overbore.pipe.measurements import AScans, Readings
from overbore.pipe.ultrasound.patches import BEAM_M, TOLERANCE, Patch, Survey, long_runs, survey, thin_patches
from overbore.pipe.ultrasound.path import Recorder
from overbore.results.evidence import Gap

DEFECT_LOSS = 0.07  # of the wall: even odds that it is a defect and not the way the pipe was made
SEEN_ROWS, SEEN_CELL_M = 360, 0.01
# How well the probe sees each kind when it runs through the middle of it. Of other kinds it says nothing.
OBSERVABILITY = {"wall_thinning": 1.0, "spalling": 0.5, "deformation": 0.1}


class Branch:
    """Gauges the wall under the probe, nominates where it is thin or broken, and testifies for the other sensors."""

    step_m = 0.0

    def __init__(self, setting: Setting) -> None:
        self._setting, self._recorder = setting, Recorder(setting)

    def add(self, measurement: AScans | Readings) -> None:
        """Take the next A-scans, or a gauge's readings."""
        self._recorder.add(measurement)

    @cached_property
    def _survey(self) -> Survey:
        return survey(self._recorder.finish())

    def nominate(self) -> list[Finding]:
        """Finish the probe's layers and tracks, and give a candidate for each patch."""
        seen = self._survey
        _hang_on_wall(seen, self._setting)
        thin = thin_patches(seen)
        broken = long_runs(seen, seen.broken, thin)
        lost = long_runs(seen, seen.coupled & ~seen.read & (seen.read.sum() > seen.coupled.sum() / 2), thin + broken)
        lost_reason = "the probe is coupled but the back wall is lost, as it is under steep or very deep wall loss"
        return [
            *map(self._measured, thin),
            *(self._suspect(patch, "spalling", "the inner surface echoes weakly and unevenly") for patch in broken),
            *(self._suspect(patch, "wall_thinning", lost_reason) for patch in lost),
            *self._thin_throughout(),
        ]

    def testify(self, candidate: Finding) -> Testimony:
        """What the probe met where it crossed another sensor's candidate."""
        seen = self._survey
        crossed = _crossing(seen, candidate)
        if not crossed.any():
            return Testimony(sensor="ultrasound", score=None, reason="the probe did not cross the middle of it")
        if candidate.kind not in OBSERVABILITY:
            return Testimony(sensor="ultrasound", score=None, observability=0, reason="it cannot sense this kind")
        signs, usable, sign = {
            "wall_thinning": (seen.thin, seen.read, "the wall is thin"),
            "spalling": (
                seen.broken | seen.thin,
                seen.broken | seen.read | seen.coupled,
                "the surface is worn or rough",
            ),
            "deformation": (seen.tilted, seen.read, "the wall tilts away from the probe"),
        }[candidate.kind]
        if not usable[crossed].any():
            return Testimony(sensor="ultrasound", score=None, reason="it had no usable echo there")
        share = float(signs[crossed & usable].mean())
        return Testimony(
            sensor="ultrasound",
            score=0.1 + 0.8 * min(1, 2 * share),
            reliability=0.9 * float(usable[crossed].mean()),
            observability=OBSERVABILITY[candidate.kind],
            reason=f"{sign} along {share:.0%} of the probe's path across it",
        )

    def _measured(self, patch: Patch) -> Finding:
        """Thin wall is spalling if the loss is from a broken inner surface, and thinning if that is smooth."""
        seen, path = self._survey, self._survey.path
        smooth_mm = median_filter(path.thickness_mm[patch.entries], 2 * round(BEAM_M / path.pitch_m) + 1, mode="mirror")
        deepest = patch.entries[np.lexsort((abs(path.thickness_mm[patch.entries] - smooth_mm), smooth_mm))[0]]
        left_mm, local_mm = float(smooth_mm.min()), _sound_beside(seen, patch)
        error_mm = float(np.hypot(path.error_mm[deepest], seen.spread_mm))
        score = ndtr((local_mm - left_mm - DEFECT_LOSS * local_mm) / max(error_mm, 0.015 * local_mm))
        looks = np.clip(len(patch.entries) * min(path.pitch_m / BEAM_M, 1), 0, 3)  # that do not overlap
        quality = float(np.median(path.quality[patch.entries]))
        reliability = (1 - (1 - quality) ** max(looks, 1)) * min(1, 0.6 * looks)
        sound_mm = max(local_mm, self._nominal_if_thicker() or 0)
        reason = f"{left_mm:.1f} mm is left of {sound_mm:.1f} mm, by {len(patch.entries)} readings"
        if _floor_is_lost(seen, patch):
            reason += ", or less where the back wall is lost between them"
        testimony = Testimony(
            sensor="ultrasound",
            score=float(np.clip(score, 0.1, 0.98)),
            reliability=reliability,
            observability=0.9 if patch.spalled else 1.0,  # the probe was on it
            reason=reason + (", and the inner surface is broken" if patch.spalled else ""),
        )
        measures = {"wall_left_mm": round(left_mm, 1), "size_error_mm": round(error_mm, 1)}
        finding = self._candidate(patch, "spalling" if patch.spalled else "wall_thinning", testimony, deepest)
        return finding.model_copy(update={"size_mm": round(sound_mm - left_mm, 1), "measures": measures})

    def _suspect(self, patch: Patch, kind: str, reason: str) -> Finding:
        """Something that a person should look at, and that has no size."""
        testimony = Testimony(sensor="ultrasound", score=0.75, reliability=0.55, reason=reason)
        return self._candidate(patch, kind, testimony, patch.entries[len(patch.entries) // 2])

    def _nominal_if_thicker(self) -> float | None:
        nominal_mm = self._setting.rig.pipe.wall_mm
        return nominal_mm if nominal_mm and self._survey.sound_mm < (1 - TOLERANCE) * nominal_mm else None

    def _thin_throughout(self) -> list[Finding]:
        """An even loss stands out from nothing, and looks just like a wrong nominal thickness or velocity."""
        seen, nominal_mm = self._survey, self._setting.rig.pipe.wall_mm
        if not (nominal_mm and abs(seen.sound_mm / nominal_mm - 1) > TOLERANCE):
            return []
        claim = f"the wall measures {seen.sound_mm:.1f} mm nearly throughout, against a nominal {nominal_mm:g} mm"
        self._setting.notes.append(f"By ultrasound {claim}. Check wall_mm and velocity_m_s in rig.toml.")
        entries = np.flatnonzero(seen.read & ~seen.thin)
        whole = Patch(seen.path.chainage_m[entries[0]], seen.path.chainage_m[entries[-1]], entries)
        finding = self._suspect(whole, "wall_thinning", claim)
        loss = {"size_mm": round(nominal_mm - seen.sound_mm, 1)}
        return [finding.model_copy(update=loss)] if self._nominal_if_thicker() else []

    def _candidate(self, patch: Patch, kind: str, testimony: Testimony, shown: int) -> Finding:
        seen, path = self._survey, self._survey.path
        angle_deg, span_deg = _arc(path.angle_deg[patch.entries], _beam_deg(self._setting))
        sound_m = path.chainage_m[seen.read & ~seen.thin]
        nearest_m = float(sound_m[abs(sound_m - patch.start_m + 0.05).argmin()]) if len(sound_m) else None
        return Finding(
            kind=kind,
            status="confirmed" if (testimony.score or 0) * testimony.reliability >= 0.65 else "review",
            start_m=round(float(patch.start_m), 3),
            end_m=round(float(patch.end_m), 3),
            angle_deg=angle_deg,
            span_deg=span_deg,
            testimony=(testimony,),
            plots=(*_profile(seen, patch), *self._recorder.plot(float(path.chainage_m[shown]), nearest_m)),
        )


def _floor_is_lost(seen: Survey, patch: Patch) -> bool:
    """Whether the readings may be only those of the patch's flanks."""
    return bool((~seen.read[patch.entries[0] : patch.entries[-1]]).sum() * seen.path.pitch_m > 3 * BEAM_M)


def _sound_beside(seen: Survey, patch: Patch) -> float:
    """The thickness of the sound wall on either side, since that varies along a pipe."""
    near = slice(*np.searchsorted(seen.path.chainage_m, (patch.start_m - 0.3, patch.end_m + 0.3)))
    beside_mm = seen.path.thickness_mm[near][(seen.read & ~seen.thin)[near]]
    if len(beside_mm) < 10:
        return seen.sound_mm
    # A loss that tapers gently has thinned its neighbours too.
    return float(np.clip(np.median(beside_mm), seen.sound_mm - seen.spread_mm, seen.sound_mm * (1 + TOLERANCE)))


def _beam_deg(setting: Setting) -> float:
    return float(np.degrees(BEAM_M / setting.bore.radius_m))


def _arc(angle_deg: Floats, beam_deg: float) -> tuple[float | None, float | None]:
    """The middle and width of the arc that the probe swept. The defect may well be wider."""
    if np.isnan(angle_deg).any():
        return None, None
    turned = np.unwrap(angle_deg, period=360)
    return round(float(np.median(turned)), 1) % 360, round(min(float(np.ptp(turned)) + beam_deg, 360), 1)


def _crossing(seen: Survey, candidate: Finding) -> Bools:
    """Entries in the middle half of a candidate's width. Its corners are often sound wall."""
    path = seen.path
    if candidate.start_m is None or candidate.end_m is None:
        return np.zeros(len(path.chainage_m), bool)
    along = (path.chainage_m >= candidate.start_m) & (path.chainage_m <= candidate.end_m)
    if (span_deg := candidate.span_deg or 0) >= 360:
        return along
    off_deg = abs((path.angle_deg - (np.nan if candidate.angle_deg is None else candidate.angle_deg) + 180) % 360 - 180)
    return along & (off_deg <= span_deg / 4 + 2)


def _profile(seen: Survey, patch: Patch) -> tuple[Plot, ...]:
    path = seen.path
    near = np.flatnonzero(seen.read & (path.chainage_m > patch.start_m - 0.3) & (path.chainage_m < patch.end_m + 0.3))
    if len(near) < 2:
        return ()
    near = near[:: 1 + len(near) // 300]
    x, y = tuple(path.chainage_m[near].round(3).tolist()), tuple(path.thickness_mm[near].round(2).tolist())
    sound: dict[str, Any] = {"reference_x": (x[0], x[-1]), "reference_y": (round(seen.sound_mm, 2),) * 2}
    return (Plot(title="Wall thickness", x_label="Chainage (m)", y_label="Thickness (mm)", x=x, y=y, **sound),)


def _hang_on_wall(seen: Survey, setting: Setting) -> None:
    """Only wall that gave a back wall counts as inspected."""
    path, wall = seen.path, setting.wall
    layer = wall.seen["ultrasound"] = wall.layer(SEEN_ROWS, SEEN_CELL_M, bool)
    wall.tracks["thickness_mm"] = (path.chainage_m, path.thickness_mm)
    wall.tracks["probe_angle_deg"] = (path.chainage_m, path.angle_deg)
    if np.isnan(path.angle_deg[seen.read]).any():
        setting.notes.append("The probe's place round the pipe is not known: its path is drawn along the crown.")
    if seen.read.any():
        width = max(1, round(_beam_deg(setting) * SEEN_ROWS / 360))
        rows = (
            layer.row(np.nan_to_num(path.angle_deg[seen.read]))[:, None] + np.arange(width) - width // 2
        ) % SEEN_ROWS
        column = layer.column(path.chainage_m[seen.read])
        for view, part in layer.views(int(column[0]), int(column[-1]) + 1):
            inside = slice(*np.searchsorted(column - column[0], (part.start, part.stop)))
            view[rows[inside], (column[inside] - column[0] - part.start)[:, None]] = True
    echoing = np.isfinite(path.surface_s).any()
    reasons = {
        "no back wall could be read": seen.coupled | seen.broken,
        "the probe had lost its coupling" if echoing else "there is no reading": ~(seen.coupled | seen.broken),
    }
    for reason, marked in reasons.items():
        edges = np.flatnonzero(np.diff(marked & ~seen.read, prepend=False, append=False))
        for start_m, end_m in zip(path.chainage_m[edges[::2]], path.chainage_m[edges[1::2] - 1], strict=True):
            wall.excuses.append(Gap(reason=reason, start_m=start_m, end_m=end_m, sensor="ultrasound"))
