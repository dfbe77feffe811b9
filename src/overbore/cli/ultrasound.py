"""`pipe gauge`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from overbore.cli.app import pipe


@pipe.command()
def gauge(
    ascans: Annotated[Path, typer.Argument(metavar="ASCANS", help="A MAT, HDF5, NPY, CSV or Evident .nde file.")],
    velocity: Annotated[float, typer.Option(metavar="M_PER_S", help="The velocity of sound in the wall.")],
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="The sampling rate, if the file has none.")] = None,
    delay: Annotated[
        float | None, typer.Option(metavar="S", help="From the transmit pulse to the first sample.")
    ] = None,
    probe: Annotated[
        Literal["auto", "delay-line", "contact"], typer.Option(help="Immersion counts as a delay line.")
    ] = "auto",
    variable: Annotated[str | None, typer.Option(metavar="NAME", help="The array, if not the largest.")] = None,
) -> None:
    """Print the wall's thickness in each A-scan as CSV; empty where it cannot be told."""
    from overbore.pipe.ultrasound import gauging
    from overbore.tables import write_table

    found = gauging.gauge(ascans, velocity, rate=rate, delay=delay, probe=probe, variable=variable)
    figures = (values.round(2) for values in (found.thickness_mm, found.quality, found.error_mm))
    rows = zip(found.scan, *figures, found.back_walls, strict=True)
    write_table(sys.stdout, ("scan", "thickness_mm", "quality", "error_mm", "back_walls"), rows)
    for note in found.notes:
        typer.echo(f"note: {note}", err=True)
