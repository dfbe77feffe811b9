"""The `overbore` command: a thin layer over the Python API, and the only code that prints or exits."""

import io
import sys

from overbore import progress
from overbore.cli import camera, deliver, demo, evidence, info, inspect, radar, train, ultrasound  # noqa: F401
from overbore.cli.app import ProgressBars, app
from overbore.errors import OverboreError, UsageError


def main() -> None:
    """Run the command line. Exit status: 0 done, 1 some input failed, 2 wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # tables go to standard output, whatever the console's code page
    try:
        with progress.listening(ProgressBars()):
            app(prog_name="overbore")
    except OverboreError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        print(f"error: {error}. Check the path, its permissions and the disk's space.", file=sys.stderr)
        sys.exit(1)
