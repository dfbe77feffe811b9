"""Putting finished files in place without replacing one that we did not write, or that someone has since edited."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from overbore.errors import UsageError
from overbore.results.files import flush, replacing, sha256


@contextmanager
def handing_over(out: Path, ledger: Path) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder, whose contents then become those of `out`.

    `ledger` keeps the hashes of what was written. In a folder, our files that are not made again are deleted, so
    that no dig sheet outlives its alarm.
    """
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=out.parent, ignore_cleanup_errors=True) as parent:
        draft = Path(parent) / out.name
        yield draft
        if out.exists() and out.is_dir() != draft.is_dir():
            wanted = "folder" if draft.is_dir() else "file"
            raise UsageError(out, f"it is there already, and is not a {wanted}", f"Give a {wanted}'s name for --out.")
        files = [file for file in [draft, *draft.rglob("*")] if file.is_file()]
        made = {file.relative_to(draft).as_posix(): sha256(file) for file in files}
        written: dict[str, dict[str, str]] = json.loads(ledger.read_bytes()) if ledger.exists() else {}
        ours = {*made.values(), *(digest for earlier in written.values() for digest in earlier.values())}
        for name in made:
            if (out / name).exists() and sha256(out / name) not in ours:
                problem = "it is there already, and was not written from these results or has been edited since"
                raise UsageError(out / name, problem, "Delete it, or choose another --out.")
        for name in made:
            flush(draft / name)
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(out / name)
    for name, digest in written.get(str(out), {}).items():
        stale = (out / name).resolve()
        if name not in made and stale.is_relative_to(out) and stale.is_file() and sha256(stale) == digest:
            stale.unlink()
    with suppress(OSError), replacing(ledger) as entry:  # results on a read-only disk can still be exported
        entry.write_text(json.dumps(written | {str(out): made}), encoding="utf-8")
