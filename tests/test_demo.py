"""The demo, and then every other command on what it leaves, under a watch for connections and for torch."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

import overbore
from overbore.errors import UsageError
from overbore.matching import IN_PIPE, match
from overbore.simulate.pipe_scene import USUAL_OBJECTS

WATCH = """
import os, sys
def watch(event, arguments):
    torch = event == "import" and arguments[0] == "torch"
    if torch or event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        with open(os.environ["WATCH_LOG"], "a") as log:
            log.write(f"{event} {arguments[:2]}\\n")
sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Runs Python and returns what it did that it must not. With strace, compiled libraries are watched too."""
    folder = tmp_path_factory.mktemp("watch")
    (folder / "sitecustomize.py").write_text(WATCH)
    log, calls = folder / "log", folder / "calls"
    trace = (
        ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,sendto", "-o", calls]
        if shutil.which("strace")
        else []
    )
    quiet = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "CI")  # the product must see to these itself
    environment = {name: value for name, value in os.environ.items() if name not in quiet}

    def run(*arguments):
        log.write_text("")
        calls.write_text("")
        done = subprocess.run(
            [*trace, sys.executable, *arguments],
            env=environment | {"PYTHONPATH": str(folder), "WATCH_LOG": str(log)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return log.read_text().splitlines() + [line for line in calls.read_text().splitlines() if "AF_INET" in line]

    return run


@pytest.fixture(scope="module")
def demo(tmp_path_factory, watched):
    out = tmp_path_factory.mktemp("demo") / "résultats 结果"
    assert watched("-m", "overbore", "demo", "--out", out) == []
    return overbore.open_result(out)


def test_the_watch_sees_a_connection(watched):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert watched("-c", f"import socket; socket.create_connection({server.getsockname()})")


def test_the_demo_finds_what_it_planted(demo):
    assert not demo.run.failed
    assert demo.report.stat().st_size
    assert [finding.kind for finding in demo.findings if finding.status == "alarm"] == ["void"] * 3
    assert len(demo.run.structures) == 1
    confirmed = [finding for finding in demo.findings if finding.status == "confirmed"]
    defects = [planted for planted in USUAL_OBJECTS if planted.firm]
    pairs = match(confirmed, defects, IN_PIPE)
    assert len(pairs) == len(confirmed)
    assert {defects[j].kind for i, j in pairs.items() if defects[j].kind == confirmed[i].kind} >= {
        "spalling", "wall_thinning", "joint_offset", "deformation",
    }  # fmt: skip


def test_the_demo_leaves_other_people_s_files_alone(tmp_path):
    (tmp_path / "simulated" / "radar").mkdir(parents=True)
    with pytest.raises(UsageError, match="did not write"):
        overbore.demo(tmp_path)
    assert (tmp_path / "simulated" / "radar").exists()
