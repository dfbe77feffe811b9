"""The command groups, and what all commands share. Commands import their work late, so that --help stays quick."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import overbore

if TYPE_CHECKING:
    from rich.progress import Progress

    from overbore.results.folder import Result

_STYLE: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None, "pretty_exceptions_enable": False}
app = typer.Typer(add_completion=False, **_STYLE)
radar = typer.Typer(help="Find tunnels and voids in ground-penetrating radar.", **_STYLE)
pipe = typer.Typer(help="Find defects in a crawler's recordings and videos.", **_STYLE)
app.add_typer(radar, name="radar")
app.add_typer(pipe, name="pipe")

OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The result folder.")]
Previous = Annotated[Path | None, typer.Option(metavar="DIR", help="The last survey's result folder, to mark changes.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")]


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(overbore.__version__)
        raise typer.Exit


@app.callback()
def options(
    debug: Annotated[bool, typer.Option("--debug", help="Show where an unexpected failure arose.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find what threatens a buried pipeline: voids from radar above it, defects from a crawler inside it."""
    if debug:
        logging.basicConfig()
        logging.getLogger("overbore").setLevel(logging.DEBUG)


def conclude(result: "Result") -> None:
    """Say what a job found and what it could not do, and exit with 1 if an input failed."""
    from overbore.report import digest, facts

    for problem in result.run.skipped:
        typer.echo(f"skipped: {problem.message}", err=True)
    for problem in result.run.failed:
        typer.echo(f"error: {problem.message}", err=True)
    noted: dict[str, list[str]] = {}
    for source in result.sources.values():
        for note in source.notes:
            noted.setdefault(note, []).append(source.name)
    for note, names in noted.items():
        typer.echo(f"note ({names[0] if len(names) == 1 else f'{len(names)} sources'}): {note}", err=True)
    totals = dict(facts.of_survey(digest.digest(result)))  # as the report has them, after people's decisions
    counts = (f"{name}: {totals[name]}." for name in ("Need action", "To check", "Parts not seen"))
    typer.echo(" ".join([f"Sources: {len(result.sources)}.", *counts]))
    typer.echo(f"Report: {result.report}")
    if result.run.failed:
        raise typer.Exit(1)


class ProgressBars:
    """Draws a bar for each loop that is running, on standard error."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[Callable[[], None]]:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        if self._bars is None:
            console = Console(stderr=True)
            self._bars = Progress(
                console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
            )
        bars = self._bars
        task = bars.add_task(escape(description), total=total)
        if not bars.disable:
            bars.start()
        try:
            yield (lambda: None) if bars.disable else lambda: bars.advance(task)
        finally:
            bars.remove_task(task)
            if not bars.disable and not bars.tasks:
                bars.stop()
