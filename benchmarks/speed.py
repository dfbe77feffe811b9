"""The table of docs/performance.md: each job beside its alternative, in one run on an idle machine.

python benchmarks/speed.py WORK --shared SHARED --run RUN --other-python PYTHON

RUN holds `recording/` and `rig.toml` at 1920x1080@30. PYTHON has ImpDAR and readgssi, which are GPL and stay apart.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import av
import cv2
import speed_radar
import speed_reading
import torch
from rosbags.highlevel import AnyReader
from video import make_video

from overbore.training.yolo import Yolo

OVERBORE = [sys.executable, "-m", "overbore"]


def seconds(work, *arguments) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def command(*words, repeats: int = 1) -> float:
    def run():
        subprocess.run(words, check=True, capture_output=True)

    return statistics.median(seconds(run) for _ in range(repeats))


def inspect(source: Path, out: Path) -> float:
    """The whole command, from the interpreter's start to the report."""
    shutil.rmtree(out, ignore_errors=True)
    return command(*OVERBORE, "pipe", "inspect", source, "--out", out)


def read_bag(recording: Path) -> None:
    with AnyReader([recording]) as reader:
        for connection, _, raw in reader.messages():
            reader.deserialize(raw, connection.msgtype)


@torch.inference_mode()
def detect_every_frame(recording: Path) -> float:
    """Seconds to decode each frame and run the network at 640x384, without reading the bag or placing boxes."""
    network, spent = Yolo(7, 640, attention=True).eval(), 0.0

    def detect(jpeg):
        image = cv2.copyMakeBorder(cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), (640, 360)), 12, 12, 0, 0, 0)
        network.cells(torch.from_numpy(image).permute(2, 0, 1)[None] / 255)

    with AnyReader([recording]) as reader:
        for connection, _, raw in reader.messages([c for c in reader.connections if "CompressedImage" in c.msgtype]):
            spent += seconds(detect, reader.deserialize(raw, connection.msgtype).data)
    return spent


def decode(video: Path) -> None:
    with av.open(video) as film:
        film.streams.video[0].cctx.thread_type = "AUTO"
        for _ in film.decode(video=0):
            pass


def pipe_rows(work: Path, run: Path):
    video = work / "1080p.mp4"
    if not video.exists():
        make_video(run, video, (1920, 1080), 30)
    inspect(run / "recording", work / "bag")  # compiles numba's loops, and brings the file into the cache
    ours = inspect(run / "recording", work / "bag")
    yield "pipe inspect; YOLOv8n + CBAM on every frame", ours, detect_every_frame(run / "recording")
    yield "pipe inspect; reading the bag", ours, seconds(read_bag, run / "recording")
    yield "pipe inspect on video; decoding it", inspect(video, work / "video"), seconds(decode, video)


def start_rows(shared: Path):
    numpy = command(sys.executable, "-c", "import numpy", repeats=9)
    small = min((shared / "data/radar/simulated_sand/survey").glob("*.DT1"))
    yield "--help; import numpy", command(*OVERBORE, "--help", repeats=9), numpy
    yield "info; import numpy", command(*OVERBORE, "info", small, repeats=9), numpy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    for option in ("--shared", "--run", "--other-python"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=["pipe", "radar", "reading", "start"])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    parts = {
        "pipe": lambda: pipe_rows(args.work, args.run),
        "radar": lambda: speed_radar.rows(args.work, args.shared),
        "reading": lambda: speed_reading.rows(args.work, args.shared, args.other_python),
        "start": lambda: start_rows(args.shared),
    }
    print("| Job; beside | Ours, s | Other, s | Other / ours |\n|---|---|---|---|")
    for name in args.only or parts:
        for job, ours, other in parts[name]():
            print(f"| {job} | {ours:.3g} | {other:.3g} | {other / ours:.3g} |", flush=True)


if __name__ == "__main__":
    main()
