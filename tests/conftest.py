import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout. Tests that ask for it are skipped without it."""
    if not (SHARED / "data").is_dir():
        pytest.skip("no reference data beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def cli():
    """Runs `overbore` with the given arguments, checks its exit status and returns the finished process."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "overbore", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
