"""`decisions.sqlite`: every decision that a person made, with who and when. Undoing marks a row and keeps it."""

import datetime
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from overbore.errors import InputError
from overbore.findings import Finding, Record

FILE = "decisions.sqlite"
FORMAT_VERSION = 1
Action = Literal["accept", "reject", "recode", "comment", "add"]
SCHEMA = """
CREATE TABLE IF NOT EXISTS decisions (
    id TEXT PRIMARY KEY, subject TEXT NOT NULL, action TEXT NOT NULL, who TEXT NOT NULL, at TEXT NOT NULL,
    kind TEXT, code TEXT, comment TEXT, finding TEXT NOT NULL, recording TEXT NOT NULL, fingerprint TEXT NOT NULL,
    carried_from TEXT, undone_by TEXT, undone_at TEXT
)"""


class Decision(Record):
    """One thing that one person said about one finding."""

    id: str
    subject: str  # shared by all decisions on one object
    action: Action
    who: str
    at: datetime.datetime
    kind: str | None = None
    code: str | None = None
    comment: str | None = None
    finding: Finding  # as the person saw it: its position is how the decision finds it again
    recording: str  # the hash of the input that it was seen in
    fingerprint: str  # of the source that it was seen in
    carried_from: str | None = None  # stands for the earlier survey's folder, if it was decided there
    order: int = 0  # in the journal, once it is stored


COLUMNS = tuple(name for name in Decision.model_fields if name != "order")


def read(folder: Path) -> list[Decision]:
    """The decisions that stand, oldest first."""
    if not (folder / FILE).exists():
        return []
    with _opened(folder) as (database, version):
        query = f"SELECT {', '.join(COLUMNS)}, rowid FROM decisions WHERE undone_at IS NULL"
        query += " ORDER BY carried_from IS NULL, rowid"
        rows = [dict(zip((*COLUMNS, "order"), row, strict=True)) for row in database.execute(query)] if version else []
        return [Decision.model_validate(row | {"finding": json.loads(row["finding"])}) for row in rows]


def append(folder: Path, decisions: Sequence[Decision], *, in_place_of: str | None = None) -> None:
    """Store decisions, all or none; they supersede those carried from the folder `in_place_of`."""
    with _writing(folder) as database:
        database.execute("DELETE FROM decisions WHERE carried_from = ? AND undone_at IS NULL", [in_place_of])
        insert = f"INSERT OR IGNORE INTO decisions ({', '.join(COLUMNS)}) VALUES (:{', :'.join(COLUMNS)})"
        for decision in decisions:
            database.execute(insert, decision.model_dump(mode="json") | {"finding": decision.finding.model_dump_json()})


def undo(folder: Path, decision: str, who: str) -> None:
    """Withdraw the decision with this id. A finding that was added goes together with all that was said about it."""
    with _writing(folder) as database:
        added = "SELECT subject FROM decisions WHERE id = :id AND action = 'add'"
        update = "UPDATE decisions SET undone_by = :who, undone_at = :at WHERE undone_at IS NULL"
        values = {"id": decision, "who": who, "at": now().isoformat()}
        if not database.execute(f"{update} AND (id = :id OR subject IN ({added}))", values).rowcount:
            raise InputError(folder / FILE, "that decision does not stand", "Reload the page.")


def now() -> datetime.datetime:
    """The time to put on a decision."""
    return datetime.datetime.now(datetime.UTC).replace(microsecond=0)


@contextmanager
def _writing(folder: Path) -> Iterator[sqlite3.Connection]:
    with _opened(folder) as (database, _), database:
        database.execute("BEGIN IMMEDIATE")
        database.execute(SCHEMA)
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        yield database


@contextmanager
def _opened(folder: Path) -> Iterator[tuple[sqlite3.Connection, int]]:
    file = folder / FILE
    try:
        with closing(sqlite3.connect(file, timeout=30)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(file, f"it has format version {version}", "Upgrade overbore.")
            yield database, version
    except (sqlite3.Error, ValidationError) as error:
        remedy = "Check the disk's space and permissions, or restore the file from a copy."
        raise InputError(file, f"it cannot be used ({error})", remedy) from error
