"""Names for inputs, which label their findings."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path


def distinct_names(named: Sequence[tuple[str, Path]]) -> list[str]:
    """Each input's name, led by as many of its folders as tell it from others with the same name."""
    names = [name for name, _ in named]
    parents = [list(path.resolve().parent.parts[1:]) for _, path in named]
    while True:
        counts = Counter(names)
        clashes = [i for i, name in enumerate(names) if counts[name] > 1]
        if not clashes:
            return names
        for i in clashes:
            name, path = named[i]
            siblings = sum(named[j][0] == name and named[j][1].parent == path.parent for j in clashes)
            if siblings > 1 and path.suffix and not names[i].endswith(path.suffix):
                names[i] += path.suffix
            else:
                names[i] = f"{parents[i].pop()}/{names[i]}" if parents[i] else f"{names[i]} ({i + 1})"
