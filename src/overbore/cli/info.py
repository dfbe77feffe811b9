"""`info`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from overbore.cli.app import app


@app.command()
def info(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file, or a folder to search.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what is in a radar file, recording or video."""
    from overbore import describe

    found = describe.info(path)
    if as_json:
        typer.echo(json.dumps(found, indent=1, ensure_ascii=False))
    else:
        for heading in ("lines", "recordings", "videos"):
            for description in found.get(heading, []):
                typer.echo("\n".join(_paragraph(description)))
    for heading, label in (("skipped", "skipped"), ("failed", "error")):
        for message in found.get(heading, []):
            typer.echo(f"{label}: {message}", err=True)
    if "failed" in found:
        raise typer.Exit(1)


def _paragraph(description: dict[str, Any]) -> Iterator[str]:
    yield description["name"]
    for key, value in description.items():
        if key in ("notes", "topics"):
            yield from (f"  {key[:-1]:<15}{_text(item)}" for item in value)
        elif key != "name" and value != []:
            yield f"  {key:<15}{_text(value)}"


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return ", ".join(map(_text, value.values() if isinstance(value, dict) else value))
    return "unknown" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
