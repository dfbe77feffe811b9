"""From reflectors to one row for each object: a void, something worth a look, or a pipe."""

from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools, Floats
from overbore.findings import Finding, Status
from overbore.radar.clutter import Clutter
from overbore.radar.echoes import HALF, PHASE, Echoes
from overbore.radar.models import Velocity
from overbore.radar.thresholds import Tail

REVIEW_RATE = 3.0  # times the rate of false alarms, for the rows that are worth a look
NOISE = 2.3  # a score as air that noise, which is new in every survey, does not reach in a km
APART_WAVELENGTHS = 3.0  # echoes with less ground between them belong to one object
THIN, THIN_WAVELENGTHS = (0.75, 0.15), (1.5, 4.0)  # made up to a pipe, at these depths: thin ones lie shallow
OPPOSITE = -0.5  # a phase below this is metal's or water's

VOID_NOTE = "It echoes like air under soil."
DENSE_NOTE = "It is strong and wide, but does not echo like air: a lined or flooded tunnel, a slab, or clay."
PIPE_NOTE = "It is narrow, and echoes like metal or water: a pipe or cable."
SHALLOW_NOTE = "It lies above the band, and may hide what is under it."


@dataclass(frozen=True)
class _Object:
    """The reflectors of one thing in the ground."""

    status: Status
    score: float
    top: int
    start_m: float
    end_m: float


def judge(
    echoes: Echoes, band_m: tuple[float, float], clutter: Clutter, per_km: float, velocity: Velocity
) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Findings, and the echoes below the threshold. The most serious come first, and take the echoes around them."""
    alarm_at, review_at = clutter.tail.score_at(per_km), clutter.tail.score_at(REVIEW_RATE * per_km)
    void, inside, shallow = echoes.could_be_void(band_m), echoes.in_band(band_m), echoes.depth_m < band_m[0]
    as_void, as_metal = echoes.score(clutter.width_worth), echoes.strength - PHASE * echoes.phase
    as_metal += np.interp(echoes.depth_m / echoes.wavelength_m, THIN_WAVELENGTHS, THIN)
    pipe = (inside | shallow) & (echoes.phase < OPPOSITE) & ~echoes.wide
    findings: list[Finding] = []
    rules: list[tuple[Status, Floats, Bools]] = [
        ("alarm", as_void, void & (as_void >= alarm_at)),
        # The threshold was set in the band, so what lies above must clear it with room to spare.
        ("review", as_void, shallow & echoes.wide & (as_void >= alarm_at + HALF / 2)),
        ("feature", as_metal, pipe & (as_metal >= alarm_at)),
        ("review", as_void, void & (as_void >= review_at)),
    ]
    free = np.ones(len(as_void), bool)
    for status, scores, eligible in rules:
        for best in sorted(np.flatnonzero(eligible).tolist(), key=lambda index: -scores[index]):
            if not free[best]:
                continue
            if status == "feature":
                found = _pipe(echoes, best, float(scores[best]), eligible)
            else:
                extent_m = _extent(echoes, best, eligible & free, APART_WAVELENGTHS, HALF)
                found = _Object(status, float(scores[best]), _top(echoes, best, void | eligible), *extent_m)
            # What lies above a void may be a pipe of its own. Far below a pipe may lie a tunnel, the very threat.
            under = (echoes.depth_m - echoes.depth_m[found.top]) / echoes.wavelength_m
            own = (under >= -1) | void if status != "feature" and inside[best] else (under >= -1) & (under <= 2.5)
            free &= ~(own & _beside(echoes, found.start_m, found.end_m, APART_WAVELENGTHS))
            findings.append(_finding(found, echoes, inside[found.top], clutter.tail, velocity))
    weak = np.flatnonzero(void & (echoes.score(-np.inf) >= NOISE) & (as_void < alarm_at))
    faint = (
        _Object("review", as_void[i], i, echoes.start_m[i], echoes.end_m[i]) for i in weak[np.argsort(-as_void[weak])]
    )
    return tuple(findings), tuple(_finding(each, echoes, True, clutter.tail, velocity) for each in faint)


def _pipe(echoes: Echoes, best: int, score: float, alike: Bools) -> _Object:
    """A narrow echo like metal's is a pipe, unless it is only the brightest part of something wide."""
    level = np.abs(echoes.depth_m - echoes.depth_m[best]) < echoes.wavelength_m / 2
    start_m, end_m = _extent(echoes, best, level & (echoes.phase < OPPOSITE), 0.5, 1.5 * HALF)
    if end_m - start_m > 1.5 * echoes.widest_pipe_m:
        return _Object("review", score, best, start_m, end_m)
    return _Object("feature", score, _top(echoes, best, alike), echoes.start_m[best], echoes.end_m[best])


def _finding(found: _Object, echoes: Echoes, inside: bool, tail: Tail, velocity: Velocity) -> Finding:
    depth_m, phase, slack_m = echoes.depth_m[found.top], echoes.phase[found.top], echoes.wavelength_m / 4
    note = PIPE_NOTE
    if found.status != "feature":
        note = (VOID_NOTE if phase > 0 else DENSE_NOTE) + ("" if inside else f" {SHALLOW_NOTE}")
    return Finding(
        kind="utility" if found.status == "feature" else "void",
        status=found.status,
        start_m=found.start_m,
        end_m=found.end_m,
        depth_m=depth_m,
        depth_min_m=max(depth_m * velocity.low_m_ns / velocity.m_ns - slack_m, 0),
        depth_max_m=depth_m * velocity.high_m_ns / velocity.m_ns + slack_m,
        confidence=np.exp(-tail.rate_at(found.score) / 10),  # that 100 m of clean ground holds no equal
        position_error_m=echoes.wavelength_m / 2,
        note=note,
        measures={"width_m": found.end_m - found.start_m, "score": found.score, "phase": phase},
    )


def _beside(echoes: Echoes, start_m: float, end_m: float, wavelengths: float) -> Bools:
    gap_m = wavelengths * echoes.wavelength_m
    return (echoes.end_m >= start_m - gap_m) & (echoes.start_m <= end_m + gap_m)


def _extent(echoes: Echoes, best: int, eligible: Bools, wavelengths: float, weaker: float) -> tuple[float, float]:
    """Of the pieces into which a rough roof broke: so near the best, at about its depth, and not much `weaker`."""
    parts = eligible & _beside(echoes, echoes.start_m[best], echoes.end_m[best], wavelengths)
    parts &= np.abs(echoes.depth_m - echoes.depth_m[best]) <= 1.5 * echoes.wavelength_m
    parts &= echoes.size >= echoes.size[best] - weaker
    return float(echoes.start_m[parts].min()), float(echoes.end_m[parts].max())


def _top(echoes: Echoes, best: int, alike: Bools) -> int:
    """The top of an object. A floor can focus more brightly than the roof over it."""
    over = _beside(echoes, echoes.start_m[best], echoes.end_m[best], 0)
    near = echoes.depth_m >= echoes.depth_m[best] - 2 * echoes.wavelength_m
    strong = (echoes.size >= echoes.size[best] - HALF) & (echoes.strength >= echoes.strength[best] - HALF / 2)
    return int(np.where(alike & over & near & strong, echoes.depth_m, np.inf).argmin())
