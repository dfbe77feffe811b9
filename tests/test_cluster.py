"""`--cluster` on a real dask scheduler and two workers, all on loopback."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client

import overbore
from overbore.simulate.crawler import Crawler
from overbore.simulate.ground import write_survey
from overbore.simulate.pipe_scene import PROBE_ANGLE_DEG, PipeScene, planted


def until(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, a client that watches it, and the workers' processes by name."""
    file = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]

    def start(*arguments):
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *common], stderr=subprocess.DEVNULL)

    scheduler = start("scheduler", "--port", "0")
    workers = {name: start("worker", "--name", name, "--nthreads", "1", "--no-nanny") for name in "ab"}
    try:
        address = json.loads(until(lambda: file.exists() and file.read_text()))["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
            yield address, client, workers
    finally:
        for process in (*workers.values(), scheduler):
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_findings(tmp_path, cluster):
    address, client, workers = cluster
    ground = write_survey(tmp_path / "ground", survey=8)
    overbore.radar.fit(ground.clean, tmp_path / "model", depth=ground.depth_m, velocity=ground.velocity_m_ns)
    scene = PipeScene(length_m=1.2, objects=(planted("wall_thinning", 0.5, 0.3, PROBE_ANGLE_DEG, 40, 8),))
    recording = Crawler(scene, ["ultrasound"]).record(tmp_path / "pipe")

    def both_jobs(out, **where):
        overbore.radar.scan(ground.survey, out, model=tmp_path / "model", **where)
        return overbore.pipe.inspect(recording, out, **where)

    with ThreadPoolExecutor() as pool:
        job = pool.submit(both_jobs, tmp_path / "cluster", cluster=address)
        busy = until(lambda: next((worker for worker, tasks in client.processing().items() if tasks), None))
        workers[client.scheduler_info()["workers"][busy]["name"]].kill()
        assert not job.done()
        there = job.result()
    here = both_jobs(tmp_path / "here")
    assert not there.run.failed
    assert len(there.sources) == 9
    assert {finding.kind for finding in there.findings if finding.firm} == {"void", "wall_thinning"}
    assert there.findings == here.findings
