"""`demo`."""

from pathlib import Path

import overbore
from overbore.cli.app import OutFolder, app, conclude


@app.command()
def demo(out: OutFolder = Path("overbore-demo")) -> None:
    """Simulate both surveys, run both jobs and write the report."""
    conclude(overbore.demo(out))
