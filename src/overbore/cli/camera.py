"""`pipe detect` and `pipe train`."""

from pathlib import Path
from typing import Annotated

import typer

import overbore
from overbore.cli.app import OutFolder, conclude, pipe


@pipe.command()
def detect(
    images: Annotated[list[Path], typer.Argument(help="Still frames, or folders of them.")],
    out: OutFolder,
    detector: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own detector, as ONNX.")] = None,
) -> None:
    """Find defects in still frames, and read their distance counters."""
    conclude(overbore.pipe.detect(images, out, detector=detector))
