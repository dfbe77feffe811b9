"""Makes the shipped detector, or a baseline from the same frames.

    python benchmarks/detector.py CCTV MAKE_RECORDING.py WORK [options of `overbore pipe train`]

CCTV holds the real frames' data.yaml and pipes.csv. Simulated frames are written to WORK unless they are there.
"""

import subprocess
import sys
from pathlib import Path

CAMERA_ONLY = "--camera 960x540@2 --lidar none --no-ultrasound --frames --length 20"
RUNS = {
    301: "--pipe concrete600 --defects-per-m 1.0",
    302: "--pipe hdpe800 --defects-per-m 1.0",
    303: "--pipe concrete400 --defects-per-m 1.0",
    304: "--pipe concrete600 --diameter-mm 900 --defects-per-m 1.0",
    305: "--pipe hdpe800 --diameter-mm 500 --defects-per-m 1.0",
    306: "--pipe hdpe800 --defects-per-m 1.5",
    307: "--pipe concrete600 --defects-per-m 1.5",
    308: "--pipe hdpe800 --defects-per-m 1.5",
    309: "--pipe concrete400 --defects-per-m 1.5",
    310: "--pipe concrete600 --defects-per-m 1.5",
}


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True)


def main(cctv, simulator, work, *options):
    cctv, work = Path(cctv), Path(work)
    sets = [cctv / "data.yaml"]
    for seed, run in RUNS.items():
        if not (work / f"{seed}/truth.csv").exists():
            python(simulator, work / str(seed), "--seed", seed, *run.split(), *CAMERA_ONLY.split())
        sets.append(work / f"{seed}/frames/data.yaml")
    sets.append(work / "demo/data.yaml")
    if not sets[-1].exists():
        python(Path(__file__).with_name("detector_frames.py"), work / "demo")
    shipped = "--groups", cctv / "pipes.csv", "--method", "dinov2", "--out", work / "detector.onnx"
    python("-m", "overbore", "pipe", "train", *sets, *shipped, *options)


if __name__ == "__main__":
    main(*sys.argv[1:])
