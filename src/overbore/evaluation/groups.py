"""The units that the papers count in, true negatives included: radar windows, and the region groups of eq. 46b."""

import math
from dataclasses import dataclass

import numpy as np

from overbore.arrays import Bools, Floats, Ints
from overbore.errors import InputError
from overbore.evaluation.cases import Case
from overbore.evaluation.metrics import Outcome
from overbore.evaluation.objects import hits, neutral
from overbore.evaluation.truth import plain_name
from overbore.findings import Finding
from overbore.matching import IN_PIPE, distances

PLAIN, PLAIN_GROUP_M = "plain", 1.0
ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Groups:
    """A source's groups, and which of them each row of its stored scores belongs to."""

    member: Ints  # for each row; -1 for none
    positive: Bools
    kind: np.ndarray
    lowest: float = -math.inf  # the score of a group with no rows

    def any(self, rows: Bools) -> Bools:
        """Eq. 46b: whether each group has one of these rows."""
        return np.bincount(self.member[rows] + 1, minlength=len(self.positive) + 1)[1:] > 0

    def outcome(self, score: Floats, flagged: Bools) -> Outcome:
        """Each group's highest score and its decision. One with no rows is not flagged."""
        highest = np.full(len(self.positive) + 1, self.lowest)
        np.fmax.at(highest, self.member, score)
        return Outcome(self.positive, self.kind, highest[:-1], self.any(flagged))


def groups_of(case: Case) -> Groups:
    """The groups of a labelled source."""
    if case.labels is not None:
        return _images(case)
    return _regions(case) if case.source.pipe else _windows(case)


def _images(case: Case) -> Groups:
    labels, files = case.labels or {}, [plain_name(file) for file in case.scores.text("file")]
    index = {file: i for i, file in enumerate(dict.fromkeys(file for file in files if file in labels))}
    positive = np.array([labels[file] for file in index], bool)
    return Groups(np.array([index.get(file, -1) for file in files], int), positive, np.where(positive, "void", PLAIN))


def _windows(case: Case) -> Groups:
    """A window that shows any part of a target is positive, as the paper's truncated views are."""
    table = case.scores
    start_m, end_m = table.numbers("start_m"), table.numbers("end_m")
    if np.isnan(start_m).any():
        remedy = "Give a table of file and label as the truth."
        raise InputError(case.source.name, "its images have no positions along a line", remedy)
    window = table.numbers("window") != 0  # the default method stores its candidates among the windows
    positive = np.zeros(len(table), bool)
    for region in (one.region for one in case.objects if one.wanted):
        positive |= (start_m < (region.end_m or 0)) & (end_m > (region.start_m or 0))
    positive = positive[window]
    return Groups(np.where(window, np.cumsum(window) - 1, -1), positive, np.where(positive, "void", PLAIN))


def _regions(case: Case) -> Groups:
    """One group for each truth row that a sensor met, and one for what is left of each metre of wall."""
    run = case.source.pipe
    if run is None or run.start_m is None or run.end_m is None:
        remedy = "Inspect it again with a distance_log in its rig file."
        raise InputError(case.source.name, "it has no distances to compare with the truth", remedy)
    objects = [one for one in case.objects if one.met or not one.target]
    count = max(1, round((run.end_m - run.start_m) / PLAIN_GROUP_M))
    edges_m = np.linspace(run.start_m, run.end_m, count + 1)
    rings = [one.region for one in objects if one.region.angle_deg is None]
    left = np.ones(count, bool)
    for ring in rings:
        left &= (edges_m[:-1] < (ring.start_m or 0)) | (edges_m[1:] > (ring.end_m or 0))
    plain = np.where(left, len(objects) + np.cumsum(left) - 1, -1)
    positive = np.array([one.target for one in objects] + [False] * left.sum(), bool)
    member = [np.zeros(0, int)]
    columns = np.column_stack([case.scores.numbers(name) for name in ("start_m", "end_m", "angle_deg")])
    kinds = case.scores.text("kind")
    for first in range(0, len(kinds), ROWS_AT_ONCE):
        chunk = columns[first : first + ROWS_AT_ONCE]
        rows = [_as_finding(kind, *values) for kind, values in zip(kinds[first:], chunk.tolist(), strict=False)]
        apart_m = distances(rows, [one.region for one in objects], IN_PIPE)
        apart_m = np.where(hits(rows, objects, case.source), apart_m, np.inf)
        apart_m += 1e3 * ~positive[: len(objects)]  # a defect outranks a look-alike beside it
        nearest = np.column_stack([apart_m, np.full(len(rows), 1e6)]).argmin(axis=1)
        metre = np.searchsorted(edges_m[1:-1], chunk[:, :2].mean(axis=1))
        group = np.where(nearest < len(objects), nearest, plain[metre])
        on_defect = np.append(positive[: len(objects)], False)[nearest]
        member.append(np.where(neutral(rows, case.objects, case.source) & ~on_defect, -1, group))
    kind = np.array([one.kind for one in objects] + [PLAIN] * left.sum(), str)
    return Groups(np.concatenate(member), positive, kind, lowest=0.0)


def _as_finding(kind: str, start_m: float, end_m: float, angle_deg: float) -> Finding:
    angle = None if math.isnan(angle_deg) else angle_deg
    return Finding(kind=kind, status="review", start_m=start_m, end_m=end_m, angle_deg=angle)
