"""`overbore pipe train`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from overbore.cli.app import pipe

if TYPE_CHECKING:
    from overbore.evaluation.boxes import BoxScores

METHODS = (
    "default fine-tunes the shipped detector; dinov2 trains one like it afresh (and downloads DINOv2 unless --start"
    " gives it); paper is YOLOv8n with CBAM, and yolov8n the same without, both from scratch."
)


@pipe.command()
def train(
    data: Annotated[list[Path], typer.Argument(metavar="DATA.yaml...", help="YOLO-layout sets; the first one's val.")],
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The detector to write.")],
    method: Annotated[str, typer.Option(metavar="NAME", help=METHODS)] = "default",
    groups: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Columns image and pipe.")] = None,
    start: Annotated[Path | None, typer.Option(metavar="FILE", help="Start from this detector or weights.")] = None,
    epochs: Annotated[float | None, typer.Option(metavar="N", help="Passes over the frames.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="N", help="Stop after about this long.")] = None,
    size: Annotated[int, typer.Option(metavar="PIXELS", help="The side of YOLO's input.")] = 640,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
) -> None:
    """Train a detector on labelled frames. After a stop, the same command carries on."""
    import overbore

    done = overbore.pipe.train(
        data, out, method=method, groups=groups, start=start, epochs=epochs, minutes=minutes, size=size, seed=seed
    )
    for note in done.notes:
        typer.echo(f"note: {note}", err=True)
    typer.echo(f"Trained on {done.frames} frames for {done.epochs:.1f} epochs.")
    _print_scores("Cross-validation on those frames", done.crossed)
    _print_scores(f"{done.held_out} frames held out", done.scores)
    typer.echo(f"Detector: {done.detector}")


def _print_scores(title: str, scores: "dict[str, BoxScores]") -> None:
    if not scores:
        return
    typer.echo(f"{title}:\n  {'kind':14}{'labels':>7}{'AP@0.5':>11}{'precision':>11}{'recall':>11}{'frame AUC':>11}")
    for kind, row in scores.items():
        figures = (row.average_precision, row.precision, row.recall, row.frame_auc)
        cells = "".join(f"{'-' if math.isnan(figure) else f'{figure:.3f}':>11}" for figure in figures)
        typer.echo(f"  {kind:14}{row.labels:7}{cells}")
