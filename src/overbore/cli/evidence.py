"""`evaluate`, `pipe fuse` and `pipe calibrate`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from overbore.cli.app import app, pipe

Results = Annotated[list[Path], typer.Argument(metavar="DIR...", help="Result folders.")]
Truth = Annotated[list[Path], typer.Option(metavar="FILE...", help="What is really there: one file, or one a folder.")]


class ManyTruths(TyperCommand):
    """Lets one --truth take every file up to the next option, as a shell's wildcard gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for argument in args:
            if spread[-2:-1] == ["--truth"] and not argument.startswith("-"):
                spread.append("--truth")
            spread += argument.split("=", 1) if argument.startswith("--truth=") else [argument]
        return super().parse_args(ctx, spread)


@app.command(cls=ManyTruths)
def evaluate(
    results: Results,
    truth: Truth,
    ablation: Annotated[
        bool, typer.Option("--ablation", help="Add the paper's tables, from its stored scores.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For figures and curves (default: evaluation, in the first DIR).")
    ] = None,
    folder: Annotated[str | None, typer.Option(metavar="NAME", help="Use the truth's lines in this folder.")] = None,
    calibration: Annotated[Path | None, typer.Option(metavar="FILE", help="For the pipe's ablation.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
) -> None:
    """Measure results against the truth."""
    from overbore.evaluation import evaluating

    out = out or results[0] / "evaluation"
    evaluation = evaluating.evaluate(results, truth, ablation=ablation, out=out, folder=folder, calibration=calibration)
    for note in evaluation.notes:
        typer.echo(f"note: {note}", err=True)
    typer.echo(evaluation.to_json() if as_json else f"{evaluation}\n\nCurves: {out / evaluating.CURVES}")


@pipe.command()
def fuse(
    scores: Annotated[Path, typer.Argument(metavar="SCORES.csv", help="With S_v, rho_v, S_l, rho_l, S_u and rho_u.")],
    method: Annotated[str, typer.Option(metavar="NAME", help="default, paper or one of its baselines.")] = "default",
) -> None:
    """Fuse three sensors' scores, row by row."""
    from overbore.pipe import fusing

    fusing.fuse(scores, method=method).write(sys.stdout)


@pipe.command(cls=ManyTruths)
def calibrate(
    results: Results,
    truth: Truth,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The calibration file to write.")],
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For the paper's split of the groups.")] = 0,
) -> None:
    """Set ranges and thresholds from labelled results."""
    from overbore.pipe import calibrating

    for family, basis in calibrating.calibrate(results, truth, out, seed=seed).basis.items():
        typer.echo(f"{family}: {basis}")
    typer.echo(f"Calibration: {out}")
