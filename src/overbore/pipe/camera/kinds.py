"""Maps the class names of someone's labels or model to our kinds of defect."""

from collections.abc import Sequence
from pathlib import Path

from overbore.errors import InputError
from overbore.findings import PIPE_DEFECTS
from overbore.tables import column_key, read_table

IGNORE = "ignore"
# A bare "joint" is left out on purpose: some label sets mean a fault by it, and others a sound joint.
SYNONYMS = {
    "crack": ("cracks", "fracture", "fissure", "break", "broken", "rupture"),
    "spalling": ("spall", "corrosion", "erosion", "surface_damage"),
    "joint_offset": ("displaced_joint", "joint_displacement", "joint_misalignment", "misalignment", "open_joint"),
    "deformation": ("deformed", "dent", "buckling"),
    "deposit": ("deposits", "sediment", "encrustation", "debris"),
    "obstacle": ("obstacles", "obstruction", "blockage"),
    "intrusion": ("root", "roots", "root_intrusion", "utility_intrusion"),
    IGNORE: ("background", "normal", "lateral", "bend"),
}


def kinds_file(path: Path) -> Path:
    """Where the user's own mapping for a model or a DATA.yaml lies."""
    return path.with_suffix(".kinds.csv")


def kinds_of(names: Sequence[str], path: Path) -> list[str]:
    """The kind, or IGNORE, of each class that `path` names. No name is dropped unasked."""
    allowed = (*PIPE_DEFECTS, IGNORE)
    known = {name: kind for kind in allowed for name in (kind, *SYNONYMS.get(kind, ()))}
    choices = f"{', '.join(PIPE_DEFECTS)} or {IGNORE}"
    if (mapping := kinds_file(path)).exists():
        table = read_table(mapping, "name", "kind")
        for name, kind, line in zip(table.text("name"), table.text("kind"), table.lines, strict=True):
            if column_key(kind) not in allowed:
                raise InputError(mapping, f"line {line} has the unknown kind {kind!r}", f"Use {choices}.")
            known[column_key(name)] = column_key(kind)
    if unknown := [name for name in names if column_key(name) not in known]:
        remedy = f"Give each a row in {mapping.name} beside it, under the columns name and kind. Kinds: {choices}."
        raise InputError(path, f"the classes {', '.join(map(repr, unknown))} match no kind of defect", remedy)
    kinds = [known[column_key(name)] for name in names]
    if set(kinds) <= {IGNORE}:
        raise InputError(path, "none of its classes is a defect", f"Map at least one to a kind in {mapping.name}.")
    return kinds
