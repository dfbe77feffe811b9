"""What a job was given: radar lines or images, found but not yet read."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from overbore import progress
from overbore.errors import InputError, UsageError
from overbore.names import distinct_names
from overbore.radar import images, site
from overbore.radar.conditioning import Line, condition
from overbore.radar.formats import reading
from overbore.radar.images import ImageSet
from overbore.radar.profile import LineFile

Paths = str | Path | Iterable[str | Path]


@dataclass(frozen=True)
class Survey:
    """Lines or images, never both: pictures that lie beside radar files are taken for photos of the site."""

    lines: list[LineFile]
    images: list[ImageSet]
    refused: list[InputError]


@dataclass(frozen=True)
class Sample:
    """Conditioned lines to learn from."""

    by_antenna: list[list[Line]]  # the antenna with the most lines first
    failed: list[InputError]
    whole: bool  # false if the survey was larger than the sample


def find(given: Paths, *, for_fitting: bool) -> Survey:
    """Search files and folders."""
    paths = [Path(given)] if isinstance(given, str | os.PathLike) else [Path(path) for path in given]
    if not paths:
        raise UsageError("LINES", "no file or folder was given", "Name at least one.")
    lines, refused = reading.find(paths)
    if lines:
        return Survey(lines, [], refused)
    found = {path: images.find(path, for_fitting=for_fitting) for path in paths}
    sets = [each for under in found.values() for each in under]
    names = distinct_names([(each.name, each.files[0].parent / "images") for each in sets])
    unused = [error for error in refused if not found.get(Path(error.source))]
    return Survey([], [replace(each, name=name) for each, name in zip(sets, names, strict=True)], unused)


def sample(files: list[LineFile], spacing_m: float | None, most_samples: int) -> Sample:
    """Condition lines from all over a survey until they hold `most_samples`, so that memory stays bounded."""
    groups: list[list[Line]] = []
    failed, room = [], most_samples
    for index in progress.track(np.random.default_rng(0).permutation(len(files)).tolist(), "Learning the site"):
        try:
            line = condition(files[index].read(), spacing_m)
        except InputError as error:
            failed.append(error)
            continue
        room -= line.echoes.size
        line = line.middle(most_samples // line.echoes.shape[1])
        group = next((g for g in groups if site.same_antenna(g[0].frequency_mhz, line.frequency_mhz)), None)
        if group:
            group.append(line)
        else:
            groups.append([line])
        if room < 0:
            break
    return Sample(sorted(groups, key=len, reverse=True), failed, room >= 0)
