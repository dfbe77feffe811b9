import shutil
import subprocess

import pytest
from deliver import surveys

from overbore.results.folder import open_result


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """The folder of `surveys.day`, for tests that decide nothing."""
    return surveys.day(tmp_path_factory.mktemp("deliver") / "day")


@pytest.fixture
def day(pristine, tmp_path):
    """A copy of it, in a place with spaces and another script."""
    return open_result(shutil.copytree(pristine.path, tmp_path / "обход #1" / "day"))


@pytest.fixture(scope="session")
def tool():
    """Runs an outside program and returns what it printed. The test is skipped if it is not installed."""

    def run(name, *arguments):
        if not shutil.which(name):
            pytest.skip(f"{name} is not installed")
        done = subprocess.run([name, *map(str, arguments)], capture_output=True, encoding="utf-8", check=True)
        return done.stdout

    return run
