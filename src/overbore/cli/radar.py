"""`radar fit` and `radar scan`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from overbore.cli.app import Cluster, OutFolder, Previous, conclude, radar
from overbore.errors import UsageError

T = TypeVar("T")

Method = Annotated[str | None, typer.Option(metavar="NAME", help="default, paper, isolation-forest or band-energy.")]
Depth = Annotated[
    str | None,
    typer.Option(
        metavar="TOP:BOTTOM",
        help="Where a roof can lie, in metres (default 1:3). For images, in shares of their height (default 0.5:1).",
    ),
]
Velocity = Annotated[
    float | None, typer.Option(metavar="M_PER_NS", help="In the ground. Estimated from hyperbolas if left out.")
]
Rate = Annotated[float | None, typer.Option(metavar="RATE", help="Sets the threshold (default 2).")]
Spacing = Annotated[float | None, typer.Option(metavar="M", help="Between traces, in place of the wheel or GPS.")]


@radar.command()
def fit(
    clean: Annotated[list[Path], typer.Argument(metavar="CLEAN...", help="Lines or images with no voids.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    method: Method = None,
    depth: Depth = None,
    velocity: Velocity = None,
    false_alarms_per_km: Rate = None,
    spacing: Spacing = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="Train the autoencoder no longer than this.")] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="For the split and the training of the paper's methods.")
    ] = 0,
) -> None:
    """Learn a site from lines that hold no voids."""
    from overbore.radar import fitting

    model = fitting.fit(
        clean,
        out,
        method=method,
        depth=_pair("--depth", depth, float, "1.0:3.0"),
        velocity=velocity,
        false_alarms_per_km=false_alarms_per_km,
        spacing=spacing,
        epochs=epochs,
        seed=seed,
    )
    for kind, messages in (("note", model.notes), ("error", model.failed)):
        for message in messages:
            typer.echo(f"{kind}: {message}", err=True)
    typer.echo(f"Method: {model.method}. Sources: {len(model.lines)}.")
    if model.site:
        speed = model.site.velocity
        typer.echo(
            f"Velocity: {speed.m_ns:.3f} m/ns, from {speed.low_m_ns:.3f} to {speed.high_m_ns:.3f} ({speed.source})."
        )
    if model.losses:
        typer.echo(f"Epochs: {len(model.losses)}. Best validation loss: {min(loss for _, loss in model.losses):.6f}.")
    typer.echo(f"Model: {out}")
    if model.failed:
        raise typer.Exit(1)


@radar.command()
def scan(
    lines: Annotated[list[Path], typer.Argument(metavar="LINES...", help="Radar files, images, or folders of them.")],
    out: OutFolder,
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="MODEL", help="From `radar fit`. Else the survey calibrates itself."),
    ] = None,
    previous: Previous = None,
    method: Method = None,
    depth: Depth = None,
    velocity: Velocity = None,
    false_alarms_per_km: Rate = None,
    spacing: Spacing = None,
    threshold: Annotated[
        str | None, typer.Option(metavar="RULE", help="For window methods: mu+2.5sigma, p95, p97, p98, p99 or p99.5.")
    ] = None,
    vote: Annotated[
        str | None, typer.Option(metavar="N:M", help="For window methods: flag a window if N of the M round it are.")
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Find voids in radar lines."""
    from overbore.radar import scanning

    result = scanning.scan(
        lines,
        out,
        model=model,
        previous=previous,
        method=method,
        depth=_pair("--depth", depth, float, "1.0:3.0"),
        velocity=velocity,
        false_alarms_per_km=false_alarms_per_km,
        spacing=spacing,
        threshold=threshold,
        vote=_pair("--vote", vote, int, "3:7"),
        cluster=cluster,
    )
    conclude(result)


def _pair(option: str, text: str | None, number: Callable[[str], T], example: str) -> tuple[T, T] | None:
    if text is None:
        return None
    try:
        first, second = map(number, text.split(":"))
    except ValueError as error:
        raise UsageError(
            option, f"{text!r} is not two numbers with a colon between", f"Write it as {example}."
        ) from error
    return first, second
