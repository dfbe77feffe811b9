"""Object-level accuracy of the default pipe method, the paper's method and its seven baselines.

Each run is a folder with `recording/`, `rig.toml` and `truth.csv`. The paper's methods are calibrated on the tuning
runs, and rescored on the test runs from one pass over each. The default runs as shipped. Finished runs are reused.
"""

import argparse
from pathlib import Path

import overbore
from overbore.evaluation.sheets import Sheet


def inspected(runs: list[Path], method: str, out: Path) -> tuple[list[Path], list[Path]]:
    """Each run's result folder and truth file."""
    folders = [out / f"{run.name}-{method}" for run in runs]
    for run, folder in zip(runs, folders, strict=True):
        for problem in overbore.pipe.inspect(run / "recording", folder, method=method).run.failed:
            raise SystemExit(problem.message)
    return folders, [run / "truth.csv" for run in runs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", type=Path, nargs="+", required=True)
    parser.add_argument("--test", type=Path, nargs="+", required=True)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()

    calibration = args.out / "calibration.json"
    overbore.pipe.calibrate(*inspected(args.tune, "paper", args.out / "tune"), calibration)
    paper = inspected(args.test, "paper", args.out / "test")
    for name, file in (("built-in", None), ("calibrated", calibration)):
        sheets = overbore.evaluate(*paper, ablation=True, calibration=file, out=args.out / name).sheets
        print(
            Sheet(f"The paper's methods, {name}", sheets["table7_objects"].rows),
            sheets["table7"],
            sep="\n\n",
            end="\n\n",
        )
    default = overbore.evaluate(*inspected(args.test, "default", args.out / "test"), out=args.out / "default").sheets
    print(default["objects"], default["kinds"], sep="\n\n")


if __name__ == "__main__":
    main()
