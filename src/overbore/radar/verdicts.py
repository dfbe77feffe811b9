"""From reflectors to one row for each object: a void, something worth a look, or a pipe."""

from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools, Floats, Ints
from overbore.findings import Finding, Status
from overbore.radar.conditioning import Line
from overbore.radar.models import Velocity
from overbore.radar.reflectors import Reflectors
from overbore.radar.thresholds import Tail

# Rounded from a logistic regression on simulated sites and on voids planted in real gravel; see docs/radar.md.
ROOF, BODY, GROUND, LENGTH, OVERSHADOWED, PHASE = 0.75, 0.25, 0.8, 0.1, 0.4, 1.2
REVIEW_RATE = 3.0  # times the rate of false alarms, for the rows that are worth a look
APART_WAVELENGTHS = 3.0  # echoes with less ground between them belong to one object
WIDEST_PIPE_WAVELENGTHS = 3.0
HALF = 0.7  # the logarithm of two
OPPOSITE = -0.3  # a phase below this is metal's or water's

VOID_NOTE = "It echoes like air under soil."
FAINT_NOTE = "It echoes like air under soil, but is below the threshold."
DENSE_NOTE = "It is strong and wide, but does not echo like air: a slab, clay, or a flooded or lined tunnel."
PIPE_NOTE = "It is narrow, and echoes like metal or water: a pipe or cable."
SLAB_NOTE = "It lies above the band, and echoes like metal or water: a slab, plate or bundle of pipes."


@dataclass(frozen=True)
class Echoes:
    """A line's reflectors in metres, in order along it, with their scores."""

    position_m: Floats
    start_m: Floats
    end_m: Floats
    depth_m: Floats
    size: Floats
    strength: Floats  # the score, leaving the phase aside
    phase: Floats
    wavelength_m: float

    @property
    def score(self) -> Floats:
        """How much like a void each is. A difference of 1 is worth 8.7 dB of echo."""
        return self.strength + PHASE * self.phase


def score(found: Reflectors, line: Line, velocity_m_ns: float) -> Echoes:
    """Weigh each reflector's measures."""
    strength = (
        ROOF * found.size
        + BODY * found.body
        - GROUND * found.ground
        + LENGTH * np.log(found.length)
        - OVERSHADOWED
        * np.maximum(found.above - found.size + HALF, 0)  # ringing under something half as strong or more
    )
    return Echoes(
        position_m=found.trace * line.spacing_m,
        start_m=np.maximum(np.minimum(found.first, found.trace) - 0.5, 0) * line.spacing_m,
        end_m=np.minimum((np.maximum(found.last, found.trace) + 0.5) * line.spacing_m, line.length_m),
        depth_m=found.sample * line.interval_ns * velocity_m_ns / 2,
        size=found.size,
        strength=strength,
        phase=found.phase if line.polarity_known else np.abs(found.phase),
        wavelength_m=velocity_m_ns * line.period_ns,
    )


def in_band(depth_m: Floats, band_m: tuple[float, float], wavelength_m: float) -> Bools:
    """Whether each depth is in the band, to within what the radar resolves."""
    return (depth_m >= band_m[0] - wavelength_m / 8) & (depth_m <= band_m[1] + wavelength_m / 4)


def local_best(position_m: Floats, scores: Floats, wavelength_m: float) -> Floats:
    """The scores that none nearby beats. Positions are in order."""
    reach_m = (APART_WAVELENGTHS + 1) * wavelength_m
    bounds = np.searchsorted(position_m, position_m[:, None] + [-reach_m, reach_m])
    return scores[scores >= np.maximum.reduceat(np.r_[scores, 0], bounds.ravel())[::2]] if scores.size else scores


def judge(
    echoes: Echoes, band_m: tuple[float, float], tail: Tail, per_km: float, velocity: Velocity
) -> tuple[Finding, ...]:
    """Make findings, the most serious first, each taking the lesser echoes around it for its own."""
    alarm_at, review_at = tail.score_at(per_km), tail.score_at(REVIEW_RATE * per_km)
    inside = in_band(echoes.depth_m, band_m, echoes.wavelength_m)
    shallow = echoes.depth_m < band_m[0]
    wide = echoes.end_m - echoes.start_m > WIDEST_PIPE_WAVELENGTHS * echoes.wavelength_m
    airy, dense = echoes.phase > 0, echoes.phase < OPPOSITE
    # The threshold was set on echoes like air's. Others are more common, so they must clear it with room to spare.
    as_void, as_metal = echoes.score, echoes.strength - PHASE * echoes.phase - HALF / 2
    any_phase = echoes.strength + PHASE - HALF
    rules: list[tuple[str, Status, str, Floats, Bools]] = [
        ("void", "alarm", VOID_NOTE, as_void, inside & airy & (as_void >= alarm_at)),
        ("utility", "feature", PIPE_NOTE, as_metal, (inside | shallow) & dense & ~wide & (as_metal >= alarm_at)),
        ("void", "review", FAINT_NOTE, as_void, inside & airy & (as_void >= review_at)),
        ("void", "review", DENSE_NOTE, any_phase, inside & wide & (any_phase >= alarm_at)),
        ("utility", "feature", SLAB_NOTE, as_metal, shallow & dense & (as_metal >= alarm_at)),
    ]

    findings = []
    free = np.ones(len(as_void), bool)
    for kind, status, note, scores, eligible in rules:
        for best in sorted(np.flatnonzero(eligible).tolist(), key=lambda index: -scores[index]):
            if not free[best]:
                continue
            parts = _parts(echoes, best, eligible & free)
            start_m, end_m = float(echoes.start_m[parts].min()), float(echoes.end_m[parts].max())
            depth_m = _top(echoes, best, airy & inside if kind == "void" and airy[best] else eligible)
            # What lies above may be a pipe of its own. Far below a pipe may lie a tunnel, which is the very threat.
            reach_m = np.inf if kind == "void" else 2.5 * echoes.wavelength_m
            below = (echoes.depth_m >= depth_m - echoes.wavelength_m) & (echoes.depth_m <= depth_m + reach_m)
            free &= ~(_beside(echoes, start_m, end_m) & (below | (eligible & (kind == "void"))))
            slack_m = echoes.wavelength_m / 4
            finding = Finding(
                kind=kind,
                status=status,
                start_m=start_m,
                end_m=end_m,
                depth_m=depth_m,
                depth_min_m=max(depth_m * velocity.low_m_ns / velocity.m_ns - slack_m, 0),
                depth_max_m=depth_m * velocity.high_m_ns / velocity.m_ns + slack_m,
                confidence=float(np.exp(-tail.rate_at(scores[best]) / 10)),  # that 100 m of clean ground has no equal
                position_error_m=echoes.wavelength_m / 2,
                note=note,
                measures={"width_m": end_m - start_m, "score": scores[best], "phase": echoes.phase[best]},
            )
            findings.append(finding)
    return tuple(sorted(findings, key=lambda finding: (finding.centre_m, finding.depth_m)))


def _beside(echoes: Echoes, start_m: float, end_m: float) -> Bools:
    gap_m = APART_WAVELENGTHS * echoes.wavelength_m
    return (echoes.end_m >= start_m - gap_m) & (echoes.start_m <= end_m + gap_m)


def _parts(echoes: Echoes, best: int, eligible: Bools) -> Ints:
    """The pieces into which a rough roof broke: alongside the best, and at about its depth."""
    level = np.abs(echoes.depth_m - echoes.depth_m[best]) <= 1.5 * echoes.wavelength_m
    level &= echoes.size >= echoes.size[best] - HALF
    return np.flatnonzero(eligible & level & _beside(echoes, echoes.start_m[best], echoes.end_m[best]))


def _top(echoes: Echoes, best: int, alike: Bools) -> float:
    """The depth of an object's top. A floor can focus more brightly than the roof over it."""
    over = (echoes.start_m <= echoes.end_m[best]) & (echoes.end_m >= echoes.start_m[best])
    near = echoes.depth_m >= echoes.depth_m[best] - 2 * echoes.wavelength_m
    strong = echoes.size >= echoes.size[best] - HALF
    return float(echoes.depth_m[alike & over & near & strong].min(initial=echoes.depth_m[best]))
