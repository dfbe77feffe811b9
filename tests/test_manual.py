"""The tutorial as written, and then the other commands on what it leaves, under a watch for connections and torch."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import av
import numpy as np
import PIL.Image
import pytest
import typer

import overbore
from overbore.cli import app
from overbore.errors import UsageError
from overbore.matching import IN_PIPE, match
from overbore.simulate.pipe_scene import ASCAN_RATE_HZ, USUAL_OBJECTS, VELOCITY_M_S, PipeScene

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WATCH = """
import os, sys
def watch(event, arguments):
    torch = event == "import" and arguments[0] == "torch"
    if torch or event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        with open(os.environ["WATCH_LOG"], "a") as log:
            log.write(f"{event} {arguments[:2]}\\n")
sys.addaudithook(watch)
"""


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "sh|bash|console|shell")).replace("\\\n", " ").splitlines()
    return [shlex.split(line.partition(" > ")[0], comments=True)[1:] for line in lines if line.startswith("overbore ")]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return tmp_path_factory.mktemp("résultats 结果")


@pytest.fixture(scope="module")
def watched(tmp_path_factory, desk):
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
            cwd=desk,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return log.read_text().splitlines() + [line for line in calls.read_text().splitlines() if "AF_INET" in line]

    return run


@pytest.fixture(scope="module")
def demo(desk, watched):
    tutorial = ROOT / "docs" / "tutorial.md"
    for arguments in commands(tutorial):
        assert watched("-m", "overbore", *arguments) == [], arguments
    assert watched("-c", "\n".join(blocks(tutorial, "python"))) == []
    return overbore.open_result(desk / "demo")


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


def test_the_tutorial_gives_what_it_says(demo, desk):
    assert {f.change for f in overbore.open_result(desk / "ground-again").findings if f.firm} == {"unchanged"}
    mapped = overbore.corridor([desk / "ground", desk / "pipe"], desk / "demo/simulated/route.geojson", desk / "map")
    assert mapped.collapse_risks
    assert mapped.hazards[0].row.finding.kind == "void"


def test_the_other_commands_open_no_connection(demo, desk, watched):
    rng = np.random.default_rng(0)
    np.save(desk / "echoes.npy", PipeScene().echoes(np.zeros(20), np.zeros(20), rng))
    (desk / "scores.csv").write_text("S_v,rho_v,S_l,rho_l,S_u,rho_u\n0.9,0.9,0.8,0.9,,\n")
    photos = next(desk.glob("pipe/sources/*/photos"))
    with av.open(desk / "film.mp4", "w") as film:
        stream = film.add_stream("mpeg4", 2)
        for photo in 3 * sorted(photos.iterdir()):
            film.mux(stream.encode(av.VideoFrame.from_image(PIL.Image.open(photo))))
        film.mux(stream.encode())
    for arguments in (
        ["pipe", "gauge", "echoes.npy", "--velocity", VELOCITY_M_S, "--rate", ASCAN_RATE_HZ],
        ["pipe", "fuse", "scores.csv"],
        ["pipe", "detect", photos, "--out", "stills"],
        ["pipe", "inspect", "film.mp4", "--out", "film"],
        ["pipe", "inspect", "demo/simulated/pipe", "--method", "paper", "--out", "paper"],
        ["export", "ground", "--format", "kml", "--out", "ground.kml"],
        ["export", "ground", "--format", "geojson", "--out", "ground.geojson"],
    ):
        assert watched("-m", "overbore", *map(str, arguments)) == [], arguments
    serving = watched("-c", "import overbore\nwith overbore.review('pipe'): pass")
    assert set(serving) <= {"socket.getaddrinfo ('127.0.0.1', 0)"}  # its own address, to listen on


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_commands_options_functions_and_pages_that_exist(page):
    for arguments in commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands") and not arguments[0].startswith("-"):
            command = command.commands[arguments.pop(0)]
        known = {"--help", *(name for option in command.params for name in option.opts + option.secondary_opts)}
        assert {word for word in arguments if word.startswith("--")} <= known
    for code in blocks(page, "python"):
        compile(code, page.name, "exec")
        for name in re.findall(r"\boverbore\.([\w.]+)\(", code):
            assert callable(attrgetter(name)(overbore))
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def test_the_demo_leaves_other_people_s_files_alone(tmp_path):
    (tmp_path / "simulated" / "radar").mkdir(parents=True)
    with pytest.raises(UsageError, match="did not write"):
        overbore.demo(tmp_path)
    assert (tmp_path / "simulated" / "radar").exists()
