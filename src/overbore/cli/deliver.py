"""`review`, `export` and `corridor`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import overbore
from overbore.cli.app import app

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")]


@app.command()
def review(
    folder: Folder,
    reviewer: Annotated[str | None, typer.Option(metavar="NAME", help="Who decides; else the login name.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Accept, reject, recode and add findings in the browser."""
    import webbrowser

    with overbore.review(folder, reviewer=reviewer, port=port) as running, suppress(KeyboardInterrupt):
        typer.echo(f"Review: {running.url}\nEach decision is stored as it is made. Press Ctrl+C to stop.")
        if browser:
            webbrowser.open(running.url)
        running.wait()


@app.command()
def export(
    folder: Folder,
    format: Annotated[str, typer.Option(metavar="NAME", help="isybau, gpkg, geojson, kml, xlsx, pdf or yolo.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A folder for yolo, and for one PDF a pipe or alarm.")],
    codes: Annotated[str, typer.Option(metavar="NAME", help="en13508, cjj181 or a CSV table of your own.")] = "en13508",
) -> None:
    """Write the findings, as reviewed, for a client or another program."""
    typer.echo(f"Written: {overbore.export(folder, out, format=format, codes=codes)}")


@app.command()
def corridor(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Result folders, radar and pipe.")],
    route: Annotated[Path, typer.Option(metavar="FILE", help="The pipeline, as GeoJSON or GeoPackage.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the map and tables go.")],
    within: Annotated[float, typer.Option(metavar="M", min=0, help="How near a void is beside the pipe.")] = 3.0,
) -> None:
    """Put radar and pipe results on one map and one chainage."""
    mapped = overbore.corridor(folders, route, out, within=within)
    for note in mapped.notes:
        typer.echo(f"note: {note}", err=True)
    for problem in mapped.unplaced:
        typer.echo(f"error: {problem}", err=True)
    typer.echo(f"Findings: {len(mapped.hazards)}. Voids beside a broken or displaced pipe: {mapped.collapse_risks}.")
    typer.echo(f"Report: {out / 'corridor.html'}")
    if mapped.unplaced:
        raise typer.Exit(1)
