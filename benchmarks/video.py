"""Inspection from video alone, on simulated runs filmed with a counter drawn on.

python benchmarks/video.py WORK_DIR RUN_FOLDER... --score $TOOLS/score.py [--no-diameter]
"""

import argparse
import json
import runpy
import subprocess
import sys
from pathlib import Path
from statistics import median

import av
import cv2

import overbore
from overbore.pipe.formats.bag import find_bags
from overbore.pipe.recording import open_recording
from overbore.pipe.rig import read_rig


def make_video(run_folder: Path, out_file: Path, size: tuple[int, int] = (960, 540), fps: int = 10) -> Path:
    """Film a run as H.264. The counter shows the lens's chainage in feet, and hides for 3 s in every 40."""
    rig = read_rig(run_folder / "rig.toml")
    with open_recording(find_bags(run_folder / "recording")[0], rig) as run, av.open(out_file, "w") as film:
        stream = film.add_stream("libx264", fps, {"preset": "veryfast", "crf": "20"})
        stream.codec_context.width, stream.codec_context.height = size
        count, scale = 0, size[1] / 540
        for _, frame in run.measurements({"camera": 0}):
            if count > frame.time_s * fps + 0.5:
                continue
            image = cv2.resize(frame.image(), size)
            counter = "" if frame.time_s % 40 > 37 else f"{frame.position_m[0] / 0.3048:.1f} ft"
            for text, row in (("MH 1042 - MH 1043", 34), (counter, 516)):
                for colour, weight in (((0, 0, 0), 5), ((255, 255, 255), 2)):
                    corner = (round(24 * scale), round(row * scale))
                    cv2.putText(image, text, corner, 0, 0.8 * scale, colour, round(weight * scale), cv2.LINE_AA)
            while count <= frame.time_s * fps + 0.5:
                film.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
                count += 1
        film.mux(stream.encode())
    return out_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--score", type=Path, required=True)
    parser.add_argument("--no-diameter", action="store_true")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    pairs = []
    for run in arguments.runs:
        video, truth = (arguments.work / f"{run.name}{suffix}" for suffix in (".mp4", ".csv"))
        if not video.exists():
            make_video(run, video)
        out = arguments.work / f"{run.name}-{'bare' if arguments.no_diameter else 'rig'}"
        overbore.pipe.inspect(video, out, rig=None if arguments.no_diameter else run / "rig.toml")
        # Only the defects that the camera met count.
        title, *rows = (run / "truth.csv").read_text().splitlines()
        rows = [f"{row.rpartition(',')[0]},{'v' if 'v' in row.rpartition(',')[2] else ''}" for row in rows]
        truth.write_text("\n".join([title, *rows]))
        pairs += [out / "findings.csv", truth]
    score = json.loads(subprocess.check_output([sys.executable, arguments.score, *pairs]))
    false_review_rows = score["review_rows"] - (score["found_with_review"] - score["found"])
    scorer, errors_m = runpy.run_path(str(arguments.score)), []
    for findings, truth in zip(pairs[::2], pairs[1::2], strict=True):
        listed = [row for row in scorer["read"](findings) if row["status"] != "feature"]
        met = [row for row in scorer["read"](truth) if row["defect"] == "1" and row["seen_by"]]
        for row, true in scorer["match"](listed, met):
            errors_m.append(abs(sum(scorer["extent"](row)) - sum(scorer["extent"](true))) / 2)
    placing = {"median_error_m": round(median(errors_m), 3), "greatest_error_m": round(max(errors_m), 3)}
    print(json.dumps(score | {"false_review_rows": false_review_rows} | placing, indent=1))


if __name__ == "__main__":
    main()
