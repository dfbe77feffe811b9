"""Errors that name the file, the cause and the remedy."""

from os import PathLike


class OverboreError(Exception):
    """Root of everything that overbore raises on purpose."""

    def __init__(self, source: str | PathLike[str], problem: str, remedy: str) -> None:
        super().__init__(str(source), problem, remedy)
        self.source, self.problem, self.remedy = str(source), problem, remedy

    def __str__(self) -> str:
        return f"{self.source}: {self.problem.rstrip('.')}. {self.remedy}"


class InputError(OverboreError):
    """An input cannot be used. In a batch the others are finished, and the command exits with 1."""


class NothingRecorded(InputError):
    """An input is well formed and empty, like a line that was started and never walked. A batch skips it by name."""


class UsageError(OverboreError):
    """The request itself is wrong, so nothing is done. The command exits with 2."""
