"""The radar rows of benchmarks/speed.py. Alone, it also gives the peak memory of a scan at two lengths:

    python benchmarks/speed_radar.py WORK SHARED

The survey is 10 km of 200 MHz lines, 500 m each, pieced together from the clean lines of `simulated_sand`. Eager torch
is timed on a sample of windows and scaled to the survey's, since all of them would take minutes.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

LINES, TRACES, STEP_M = 20, 5000, 0.1
WINDOW_M, WINDOW_STEP_M = 2.45, 0.15
BATCH, SCORED_BATCHES, STEPS = 64, 6, 3
OPTIONS = ("--depth", "1:3", "--velocity", "0.122")


def rows(work: Path, shared: Path) -> list[tuple[str, float, float]]:
    """(job, our seconds, eager torch's seconds)."""
    import torch

    from overbore import radar
    from overbore.radar import reconstruction, windows
    from overbore.radar.conditioning import condition
    from overbore.training import autoencoder

    clean = shared / "data/radar/simulated_sand/clean"
    survey = write_survey(work / "radar-10km", clean, LINES)
    radar.fit(clean, work / "radar.model", depth=(1, 3), velocity=0.122)
    scan_s, _ = scan(survey, work / "radar-result", "--model", work / "radar.model")

    cut = windows.cut(condition(radar.read(clean / "LINE00.DT1")[0]), (1, 3), 0.122)
    grey = cut.images(slice(BATCH))
    given = torch.from_numpy(grey)[:, None] / 255
    network = autoencoder.build().eval()
    with torch.inference_mode():
        forward_s = seconds(lambda: network(given), SCORED_BATCHES)
        eager_s = seconds(lambda: eager_scores(network, given, cut.band), SCORED_BATCHES)

    trainer, optimiser = autoencoder.Trainer(), torch.optim.Adam(network.train().parameters())

    def eager_step() -> None:
        noisy = (given + autoencoder.NOISE * torch.randn_like(given)).clamp(0, 1)
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(network(noisy), given).backward()
        optimiser.step()

    step_s, eager_step_s = seconds(lambda: trainer.step(torch.from_numpy(grey)), STEPS), seconds(eager_step, STEPS)
    score = reconstruction.scorer(autoencoder.export(trainer.network, grey))
    scoring_s = seconds(lambda: [score(batch, cut.band) for batch in np.split(grey, 4)], SCORED_BATCHES)
    count = LINES * round((TRACES * STEP_M - WINDOW_M) / WINDOW_STEP_M + 1)
    return [
        (f"radar scan, 10 km (eager scaled from {BATCH * SCORED_BATCHES} windows)", scan_s, forward_s * count / BATCH),
        (f"autoencoder, scoring {BATCH} windows", scoring_s, eager_s),
        (f"autoencoder, a training step on {BATCH} windows", step_s, eager_step_s),
    ]


def eager_scores(network, given, band):
    """Eq. 3 alone, where ours also gives the six other scores of the paper's tables."""
    errors = ((given - network(given)) ** 2)[:, 0, band].flatten(1)
    return errors.topk(errors.shape[1] // 20, sorted=False).values.mean(1)


def seconds(job, times: int) -> float:
    """The median of some runs, after one to warm up."""
    spans = []
    for _ in range(times + 1):
        start = time.perf_counter()
        job()
        spans.append(time.perf_counter() - start)
    return float(np.median(spans[1:]))


def scan(survey: Path, out: Path, *options) -> tuple[float, float]:
    """The seconds and peak megabytes of the whole command, its start and its report included."""
    shutil.rmtree(out, ignore_errors=True)
    command = [sys.executable, "-m", "overbore", "radar", "scan", survey, "--out", out, *OPTIONS, *options]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        raise RuntimeError(f"radar scan failed on {survey}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def write_survey(folder: Path, clean: Path, lines: int) -> Path:
    """Long lines from short ones, each walked out and back so that the ground joins up, in a random order."""
    folder.mkdir(parents=True, exist_ok=True)
    record = np.dtype([("header", "<f4", 32), ("samples", "<i2", 400)])
    short = [np.fromfile(file, record) for file in sorted(clean.glob("*.DT1"))]
    header = (clean / "LINE00.HD").read_text().replace("= 600", f"= {TRACES}").replace("59.9000", "499.9000")
    rng = np.random.default_rng(0)
    for number in range(lines):
        traces = np.concatenate([short[i][::way] for i in rng.permutation(len(short)) for way in (1, -1)])[:TRACES]
        traces["header"][:, :2] = np.arange(TRACES)[:, None] * [1, STEP_M] + [1, 0]
        traces.tofile(folder / f"LINE{number:03d}.DT1")
        (folder / f"LINE{number:03d}.HD").write_text(header)
    return folder


if __name__ == "__main__":
    work, shared = map(Path, sys.argv[1:3])
    for lines in (LINES, 10 * LINES):  # before torch is loaded, whose memory a child would count as its own
        survey = write_survey(work / f"radar-{lines // 2}km", shared / "data/radar/simulated_sand/clean", lines)
        print("{} km without a model: {:.1f} s, {:.0f} MB".format(lines // 2, *scan(survey, work / "radar-result")))
    for job, ours_s, other_s in rows(work, shared):
        print(f"{job}: {ours_s:.2f} s beside {other_s:.2f} s, {other_s / ours_s:.1f} times faster")
