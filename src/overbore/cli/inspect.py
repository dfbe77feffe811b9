"""`pipe inspect`."""

from pathlib import Path
from typing import Annotated

import typer

import overbore
from overbore.cli.app import Cluster, OutFolder, Previous, conclude, pipe


@pipe.command()
def inspect(
    recordings: Annotated[list[Path], typer.Argument(help="ROS recordings and videos, or folders of them.")],
    out: OutFolder,
    rig: Annotated[Path | None, typer.Option(metavar="FILE", help="A rig.toml for all the recordings.")] = None,
    runs: Annotated[Path | None, typer.Option(metavar="FILE", help="The rig's keys, a row for each recording.")] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="default, paper, or one of its baselines.")] = "default",
    detector: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own detector, as ONNX.")] = None,
    calibration: Annotated[Path | None, typer.Option(metavar="FILE", help="From `pipe calibrate`.")] = None,
    previous: Previous = None,
    cluster: Cluster = None,
) -> None:
    """Find, place and size the defects in recordings and videos."""
    result = overbore.pipe.inspect(
        recordings,
        out,
        rig=rig,
        runs=runs,
        method=method,
        detector=detector,
        calibration=calibration,
        previous=previous,
        cluster=cluster,
    )
    conclude(result)
