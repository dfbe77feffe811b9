"""What people made of the findings. Decisions follow a finding by its position, through reruns and repeat surveys."""

import dataclasses
import uuid
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from overbore.errors import InputError
from overbore.findings import FEATURES, Finding
from overbore.matching import IN_GROUND, IN_PIPE, Tolerance, match
from overbore.results import journal
from overbore.results.evidence import Source
from overbore.results.folder import Result
from overbore.results.journal import Action, Decision

Verdict = Literal["unreviewed", "accepted", "rejected"]
Standing = Literal["act", "check", "feature", "rejected"]
STANDINGS: tuple[Standing, ...] = ("act", "check", "feature", "rejected")
History = tuple[Decision, ...]
AT_DEPTH = dataclasses.replace(IN_GROUND, depth_m=1.0)  # rejecting a culvert must not reject a tunnel beneath it
IN_PICTURE = Tolerance(along_m=0.0, depth_m=0.15)  # in shares of the picture's width and height
SAME_CENTRE_M = 0.005


@dataclass(frozen=True)
class Assessment:
    """A finding with all that people have said about it."""

    key: str  # names it until its source is run again
    seen: Finding  # as the method gave it, or a person added it
    origin: Literal["method", "added", "earlier"] = "method"  # "earlier": decided on, and then lost in a rerun
    history: History = ()

    @property
    def finding(self) -> Finding:
        """The finding, of the kind that it was last given."""
        kinds = [decision.kind for decision in self.history if decision.kind]
        if not kinds or kinds[-1] == self.seen.kind:
            return self.seen
        # A crack's width is no dent's depth, so sizes do not survive a change of kind.
        return self.seen.model_copy(update={"kind": kinds[-1], "size_mm": None, "measures": {}})

    @property
    def ruling(self) -> Decision | None:
        """The last decision that was more than a comment."""
        return next((decision for decision in reversed(self.history) if decision.action != "comment"), None)

    @property
    def verdict(self) -> Verdict:
        """Adding or recoding a finding accepts it."""
        return "unreviewed" if not self.ruling else "rejected" if self.ruling.action == "reject" else "accepted"

    @property
    def standing(self) -> Standing:
        """Whether it needs action, needs a person's look, is harmless or was rejected."""
        if self.verdict == "unreviewed":
            return "act" if self.seen.firm else "check" if self.seen.status == "review" else "feature"
        if self.verdict == "rejected":
            return "rejected"
        finding = self.finding
        harmless = finding.kind in FEATURES or (finding is self.seen and finding.status == "feature")
        return "feature" if harmless else "act"

    @property
    def code(self) -> str | None:
        """The code that a reviewer entered."""
        return next((d.code for d in reversed(self.history) if d.action in ("recode", "add")), None)

    @property
    def comments(self) -> list[str]:
        """The reviewers' comments, oldest first."""
        return [decision.comment for decision in self.history if decision.comment]


def assess(result: Result) -> dict[str, list[Assessment]]:
    """Every source's findings with their decisions, then those that people added or that a rerun lost."""
    subjects: dict[str, dict[str, History]] = defaultdict(dict)
    for decision in journal.read(result.path):
        histories = subjects[decision.finding.source]
        histories[decision.subject] = (*histories.get(decision.subject, ()), decision)
    assessed, extra = {}, 0
    for name, source in result.sources.items():
        histories = subjects[name]
        pairs = _follow(source, list(histories.values()))
        assessed[name] = [
            Assessment(f"{source.fingerprint[:12]}-{i}", finding, history=_standing(pairs.get(i, ()), finding, source))
            for i, finding in enumerate(source.findings)
        ]
        followed = {history[0].subject for history in pairs.values()}
        for history in (history for subject, history in histories.items() if subject not in followed):
            extra += 1
            assessed[name].append(_unattached(history, source, f"R{extra}"))
    return assessed


def decide(
    result: Result,
    key: str,
    action: Literal["accept", "reject", "recode", "comment"],
    who: str,
    *,
    kind: str | None = None,
    code: str | None = None,
    comment: str | None = None,
) -> Decision:
    """Store a decision on the finding whose `Assessment.key` is `key`."""
    found = next((one for source in assess(result).values() for one in source if one.key == key), None)
    if found is None:
        raise InputError(result.path, "that finding is no longer there", "Reload the page.")
    subject = found.history[0].subject if found.history else uuid.uuid4().hex
    return _store(result, found.seen, subject, action, who, kind, code, comment)


def add(result: Result, finding: Finding, who: str, *, code: str | None = None, comment: str | None = None) -> Decision:
    """Store a finding that the method missed in `finding.source`."""
    if finding.source not in result.sources:
        raise InputError(result.path, f"it has no source named {finding.source!r}", "Reload the page.")
    return _store(result, finding, uuid.uuid4().hex, "add", who, finding.kind, code, comment)


def inherit(result: Result, previous: Result) -> None:
    """Carry rejections, recodings and comments from the last survey to the findings that have not changed since.

    Acceptance is not carried: someone has to look at this survey's evidence. Calling this again changes nothing.
    """
    undecided = not any((folder.path / journal.FILE).exists() for folder in (result, previous))
    if undecided or previous.path.resolve() == result.path.resolve():
        return
    origin = str(uuid.uuid5(uuid.NAMESPACE_URL, previous.path.resolve().as_uri()))  # folders travel; paths should not
    earlier = [one for source in assess(previous).values() for one in source if one.origin == "method"]
    earlier = sorted((one for one in earlier if one.seen.centre_m is not None), key=_centre_m)
    carried = []
    for name, assessments in assess(result).items():
        for one in assessments:
            before = _predecessor(one.seen, earlier) if one.origin == "method" else None
            if before is None or not before.history:
                continue
            stamp = _stamp(result.sources[name], one.seen) | {"carried_from": origin}
            stamp["subject"] = (one.history or before.history)[0].subject
            dropped = ("accept", "add") if before.verdict == "rejected" else ("accept", "add", "reject")
            carried += [
                decision.model_copy(update=stamp) for decision in before.history if decision.action not in dropped
            ]
    if carried or (result.path / journal.FILE).exists():
        journal.append(result.path, carried, in_place_of=origin)


def _predecessor(finding: Finding, earlier: Sequence[Assessment]) -> Assessment | None:
    """Lines are often renamed between surveys, so the centre that the method recorded is what identifies it."""
    if finding.change != "unchanged" or finding.previous_m is None:
        return None
    first, stop = (bisect(earlier, finding.previous_m + side * SAME_CENTRE_M, key=_centre_m) for side in (-1, 1))
    there = [one for one in earlier[first:stop] if one.seen.kind == finding.kind]
    there = [one for one in there if one.seen.source == finding.source] or there
    if len(there) == 1:
        return there[0]
    if len({one.seen.source for one in there}) > 1:
        return None
    moved = finding.model_copy(update={"start_m": finding.previous_m, "end_m": finding.previous_m})
    pairs = match([moved], [one.seen for one in there], dataclasses.replace(IN_PIPE, depth_m=AT_DEPTH.depth_m))
    return there[pairs[0]] if pairs else None


def _centre_m(one: Assessment) -> float:
    return one.seen.centre_m or 0.0


def _follow(source: Source, histories: list[History]) -> dict[int, History]:
    """The history of each of the source's findings that has one, by index."""
    pairs: dict[int, History] = {}
    indices = {_bare(finding): i for i, finding in enumerate(source.findings)} if histories else {}
    moved: dict[tuple[str, str | None], list[History]] = defaultdict(list)
    for history in histories:
        i = indices.get(_bare(history[-1].finding))
        if i is not None and i not in pairs:
            pairs[i] = history
        elif history[0].fingerprint != source.fingerprint:  # what a person added beside a finding is not that finding
            moved[_family(source, history[-1].finding)].append(history)
    tolerance = AT_DEPTH if source.radar else IN_PIPE if source.pipe else IN_PICTURE
    for family, group in moved.items():
        free = [i for i, finding in enumerate(source.findings) if i not in pairs and _family(source, finding) == family]
        here = [_located(source, source.findings[i]) for i in free]
        before = [_located(source, history[-1].finding) for history in group]
        pairs |= {free[i]: group[j] for i, j in match(here, before, tolerance).items()}
    return pairs


def _family(source: Source, finding: Finding) -> tuple[str, str | None]:
    """A decision never passes to a finding of another kind, or in another still."""
    return finding.kind, finding.photo.file if finding.photo and source.stills is not None else None


def _located(source: Source, finding: Finding) -> Finding:
    """In a still, a finding's position is its box."""
    if source.stills is None or not (finding.photo and finding.photo.box):
        return finding
    x0, y0, x1, y1 = finding.photo.box
    return Finding(kind=finding.kind, status=finding.status, start_m=x0, end_m=x1, depth_m=(y0 + y1) / 2)


def _standing(history: History, finding: Finding, source: Source) -> History:
    """A dismissal made on another recording lapses, unless the object is known not to have changed."""
    changed = finding.change in ("new", "grown")

    def lapsed(decision: Decision) -> bool:
        if decision.action != "reject" and decision.kind not in FEATURES:
            return False
        if decision.recording != _recording(source):
            return finding.change != "unchanged"
        return changed and decision.carried_from is not None

    return tuple(_as_comment(decision) if lapsed(decision) else decision for decision in history)


def _as_comment(decision: Decision) -> Decision:
    said = f" ({decision.comment})" if decision.comment else ""
    comment = f"Dismissed in an earlier survey{said}, but it may have changed since."
    return decision.model_copy(update={"action": "comment", "kind": None, "code": None, "comment": comment})


def _unattached(history: History, source: Source, label: str) -> Assessment:
    finding = history[-1].finding.model_copy(update={"id": label, "structure": None})
    if history[0].fingerprint != source.fingerprint and source.stills is None:
        finding = finding.model_copy(update={"photo": None})  # it went with the superseded subfolder
    return Assessment(history[0].subject, finding, "added" if history[0].action == "add" else "earlier", history)


def _store(
    result: Result,
    finding: Finding,
    subject: str,
    action: Action,
    who: str,
    kind: str | None,
    code: str | None,
    comment: str | None,
) -> Decision:
    said = {"action": action, "who": who, "at": journal.now(), "kind": kind, "code": code, "comment": comment}
    stamp = _stamp(result.sources[finding.source], finding)
    decision = Decision.model_validate({"id": uuid.uuid4().hex, "subject": subject} | said | stamp)
    journal.append(result.path, [decision])
    return decision


def _stamp(source: Source, finding: Finding) -> dict[str, object]:
    finding = finding.model_copy(update={"plots": ()})
    return {"finding": finding, "recording": _recording(source), "fingerprint": source.fingerprint}


def _recording(source: Source) -> str:
    """The first input's hash. A set of stills has no single recording, and its findings are tied to their images."""
    return "" if source.stills is not None else next(iter(source.inputs.values()), "")


def _bare(finding: Finding) -> str:
    return finding.model_dump_json(exclude={"id", "structure", "plots"})
