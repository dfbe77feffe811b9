"""Which stored source a new input continues: so that it is not listed twice, nor replaces another survey's result."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from overbore.errors import OverboreError
from overbore.results.evidence import LineTrack, Source
from overbore.results.folder import Entry
from overbore.results.subfolder import Subfolder

ELSEWHERE_DEG = 0.001  # about 100 m


def origin(path: Path) -> str:
    """Stands for where an input lies, without giving the path away."""
    return hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]


def lasting_names(named: Sequence[tuple[str, Path]], entries: Collection[Entry]) -> list[str]:
    """Each input's name, or the one that it is stored under: `L1` stays so when `tuesday/L1` joins it."""
    stored = {(entry.origin, entry.name.rpartition("/")[2]): entry.name for entry in entries}
    wanted = [stored.get((origin(path), name.rpartition("/")[2]), name) for name, path in named]
    return wanted if len(set(wanted)) == len(wanted) else [name for name, _ in named]


def same_contents(stored: Source, hashes: Sequence[str]) -> bool:
    """Whether it is the same recording, or for stills, a set with some of the same pictures."""
    return any(digest in stored.inputs.values() for digest in (hashes if stored.stills is not None else hashes[:1]))


def another_survey(stored: Source, stored_evidence: Subfolder, source: Source, evidence: Subfolder) -> bool:
    """Whether a changed file is of another day or place, as when a memory card is used again."""
    facts = [
        (each.recorded, each.pipe and any(each.pipe.manhole_keys) and each.pipe.manhole_keys)
        for each in (stored, source)
    ]
    if any(old and new and old != new for old, new in zip(*facts, strict=True)):
        return True
    if not (stored.radar and source.radar):
        return False
    old_places, new_places = _places(stored_evidence), _places(evidence)
    return (
        bool(len(old_places) and len(new_places))
        and np.abs(old_places - new_places[0]).max(axis=1).min() > ELSEWHERE_DEG
    )


def outdated(entries: Mapping[str, Entry], errors: Sequence[OverboreError]) -> dict[str, Entry]:
    """Those of these earlier entries whose input has now failed, marked with the error."""
    failed = {Path(error.source).stem.casefold(): str(error) for error in errors}
    return {
        name: entry.model_copy(update={"outdated": failed[stem]})
        for name, entry in entries.items()
        for stem in {Path(file).stem.casefold() for file in (name, *entry.inputs)} & failed.keys()
    }


def _places(evidence: Subfolder) -> np.ndarray:
    track = evidence.read_arrays("track", LineTrack)
    if track is None or track.latitude is None or track.longitude is None:
        return np.empty((0, 2))
    return np.column_stack([track.latitude, track.longitude])[np.isfinite(track.latitude)]
