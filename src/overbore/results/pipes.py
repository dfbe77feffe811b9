"""Runs grouped into pipes by their manholes, so that a pipe surveyed from both ends has one chainage."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from overbore.findings import Finding, Sensor
from overbore.matching import IN_PIPE, match
from overbore.results.decisions import STANDINGS, Assessment
from overbore.results.evidence import Gap, PipeRun, Source

NOMINAL_GAP_M = 5.0  # how long a gap of unknown length is drawn
OVERLAP_M = 2.0  # runs in one direction that share more than this are repeats, and stay apart
SLIVER_M = 0.05


@dataclass(frozen=True)
class Leg:
    """One run, and where it lies on its pipe's chainage."""

    source: Source
    run: PipeRun
    mirror_m: float | None = None  # the chainage of the manhole that it began at, if it ran against the chainage

    @property
    def stretch_m(self) -> tuple[float, float] | None:
        """The chainages that were driven."""
        return self.span(self.run.start_m, self.run.end_m)

    def span(self, start_m: float | None, end_m: float | None) -> tuple[float, float] | None:
        """A stretch of this run, on the pipe's chainage."""
        if start_m is None or end_m is None:
            return None
        return (start_m, end_m) if self.mirror_m is None else (self.mirror_m - end_m, self.mirror_m - start_m)

    def place(self, finding: Finding) -> Finding:
        """A finding of this run, as it appears when looking along the pipe's chainage. Placing twice undoes it."""
        if self.mirror_m is None:
            return finding
        start_m, end_m = self.span(finding.start_m, finding.end_m) or (None, None)
        turn = 180 if finding.kind == "joint_offset" else 0  # from the other side, the other pipe is the displaced one
        angle_deg = None if finding.angle_deg is None else (turn - finding.angle_deg) % 360
        return finding.model_copy(update={"start_m": start_m, "end_m": end_m, "angle_deg": angle_deg})


@dataclass(frozen=True)
class Pipe:
    """A pipe between two manholes. Its chainage runs the way that its first leg was driven."""

    legs: tuple[Leg, ...]
    header: PipeRun  # the first leg's, with blanks filled from the others

    @property
    def name(self) -> str:
        """Its id, else its manholes, else its recording's name."""
        ends = self.header.from_manhole, self.header.to_manhole
        return self.header.pipe_id or (f"{ends[0]} to {ends[1]}" if all(ends) else self.legs[0].source.name)

    @property
    def manholes(self) -> tuple[str | None, str | None]:
        """The manhole at chainage 0, and the far one."""
        return _ends(self.header)

    @property
    def directions(self) -> list[list[Leg]]:
        """The legs that ran with the chainage, and then any that ran against it."""
        sides = ([leg for leg in self.legs if (leg.mirror_m is not None) == far] for far in (False, True))
        return [legs for legs in sides if legs]

    @property
    def broken(self) -> bool:
        """Whether a gap of unknown length parts the legs, so that the far leg's chainage is only a drawing's."""
        return self.header.length_m is None and any(leg.mirror_m is not None for leg in self.legs)

    @cached_property
    def extent_m(self) -> tuple[float, float] | None:
        """The chainages to draw; None for video without distance."""
        stretches = [leg.stretch_m for leg in self.legs if leg.stretch_m]
        if not stretches:
            return None
        ends = [0.0, self.header.length_m or 0.0, *(leg.mirror_m or 0.0 for leg in self.legs)]
        ends += [end for stretch in stretches for end in stretch]
        return min(ends), max(ends)

    @cached_property
    def undriven(self) -> list[Gap]:
        """The stretches between the manholes that no run reached."""
        if not self.extent_m:
            return []
        stretches = sorted(leg.stretch_m for leg in self.legs if leg.stretch_m)
        far_m = self.extent_m[1] if self.header.length_m is None else self.header.length_m
        gaps, reached_m = [], 0.0
        for start_m, end_m in [*stretches, (far_m, far_m)]:
            if start_m - reached_m > SLIVER_M:
                between = stretches[0][0] < start_m and reached_m < max(end for _, end in stretches)
                reason = "between the surveys" if between else "the crawler did not drive here"
                gaps.append(Gap(reason=reason, start_m=reached_m, end_m=start_m))
            reached_m = max(reached_m, end_m)
        return gaps

    @property
    def reached_m(self) -> float:
        """How far the runs from the manhole at chainage 0 came."""
        return max(leg.run.end_m or 0.0 for leg in self.directions[0])

    @property
    def far_m(self) -> float | None:
        """The chainage of the far manhole, if it can be drawn."""
        return self.legs[-1].mirror_m or self.header.length_m

    @cached_property
    def coverage(self) -> dict[Sensor, float]:
        """For each sensor fitted on any leg, the share of the driven wall that it inspected."""
        weights = [max(leg.stretch_m[1] - leg.stretch_m[0], SLIVER_M) if leg.stretch_m else 1.0 for leg in self.legs]
        shares: dict[Sensor, float] = defaultdict(float)
        for leg, weight in zip(self.legs, weights, strict=True):
            for sensor, share in leg.run.coverage.items():
                shares[sensor] += share * weight / sum(weights)
        return dict(shares)

    def observations(self, assessed: Mapping[str, Sequence[Assessment]]) -> list[tuple[Leg, Assessment]]:
        """One entry for each object: of two that overlapping legs both saw, the graver."""
        kept: list[tuple[Leg, Assessment]] = []
        for leg in self.legs:
            mine = assessed[leg.source.name]
            theirs = [other.place(one.finding) for other, one in kept]
            placed = [leg.place(one.finding) for one in mine]
            twins = match(placed, theirs, IN_PIPE) if theirs else {}
            for i, one in enumerate(mine):
                if i not in twins or placed[i].kind != theirs[twins[i]].kind:
                    kept.append((leg, one))
                elif STANDINGS.index(one.standing) < STANDINGS.index(kept[twins[i]][1].standing):
                    kept[twins[i]] = (leg, one)
        return kept


def group(sources: Iterable[Source]) -> list[Pipe]:
    """The pipes that the runs belong to. A run without both manholes, or without distance, is a pipe of its own."""
    groups: list[list[Leg]] = []
    between: dict[frozenset[str], list[list[Leg]]] = defaultdict(list)
    for leg in (Leg(source, source.pipe) for source in sources if source.pipe):
        candidates = between[frozenset(leg.run.manhole_keys)] if all(_ends(leg.run)) and leg.stretch_m else []
        legs = next((legs for legs in candidates if all(_complements(leg, other) for other in legs)), None)
        if legs is None:
            groups.append(legs := [])
            candidates.append(legs)
        legs.append(leg)
    return [_joined(legs) for legs in groups]


def _ends(run: PipeRun) -> tuple[str | None, str | None]:
    return (run.to_manhole, run.from_manhole) if run.reversed else (run.from_manhole, run.to_manhole)


def _complements(leg: Leg, other: Leg) -> bool:
    if leg.run.pipe_id and other.run.pipe_id and leg.run.pipe_id != other.run.pipe_id:
        return False  # twin pipes between the same manholes
    if leg.run.manhole_keys != other.run.manhole_keys or not (leg.stretch_m and other.stretch_m):
        return True
    return min(leg.stretch_m[1], other.stretch_m[1]) - max(leg.stretch_m[0], other.stretch_m[0]) <= OVERLAP_M


def _joined(legs: list[Leg]) -> Pipe:
    legs = sorted(legs, key=lambda leg: (leg.run.reversed, leg.run.start_m or 0.0))
    known = {key: value for leg in reversed(legs) for key, value in leg.run if value is not None}
    header = PipeRun(**known)
    near = [leg for leg in legs if leg.run.manhole_keys == header.manhole_keys]
    far = [leg for leg in legs if leg.run.manhole_keys != header.manhole_keys]
    reach_m = sum(max((leg.run.end_m or 0.0 for leg in side), default=0.0) for side in (near, far))
    length_m = reach_m + NOMINAL_GAP_M if header.length_m is None else header.length_m
    return Pipe((*near, *(Leg(leg.source, leg.run, length_m) for leg in far)), header)
