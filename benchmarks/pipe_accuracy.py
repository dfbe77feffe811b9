"""Object-level accuracy of the default pipe method, the paper's method and its seven baselines.

Each run is a folder with `recording/`, `rig.toml` and `truth.csv`. The paper's methods are calibrated on the tuning
runs, and rescored on the test runs from one pass over each. The default runs as shipped. Finished runs are reused.
"""

import argparse
from pathlib import Path

import overbore
from overbore.evaluation.sheets import Sheet

SHOWN = ("method", "objects", "found", "named_right", "false_alarms", "f1")


def inspected(runs: list[Path], method: str, out: Path) -> tuple[list[Path], list[Path]]:
    """Each run's result folder and truth file."""
    folders = [out / f"{run.name}-{method}" for run in runs]
    for run, folder in zip(runs, folders, strict=True):
        for problem in overbore.pipe.inspect(run / "recording", folder, method=method).run.failed:
            raise SystemExit(problem.message)
    return folders, [run / "truth.csv" for run in runs]


def paper(tune: list[Path], test: list[Path], splits: int, out: Path) -> None:
    """The eight methods as built in, and calibrated on each split of the tuning runs' groups."""
    tuning, testing = inspected(tune, "paper", out / "tune"), inspected(test, "paper", out / "test")
    files = {f"split-{seed}": out / f"split-{seed}.json" for seed in range(splits)}
    for seed, file in enumerate(files.values()):
        overbore.pipe.calibrate(*tuning, file, seed=seed)
    for name, calibration in {"built-in": None, **files}.items():
        sheets = overbore.evaluate(*testing, ablation=True, calibration=calibration, out=out / name).sheets
        rows = [
            {key: row[key] for key in SHOWN} | {"errors": row["objects"] - row["found"] + row["false_alarms"]}
            for row in sheets["table7_objects"].rows
        ]
        print(Sheet(f"Objects, {name}", rows), sheets["table7"], sep="\n\n", end="\n\n", flush=True)


def default(test: list[Path], out: Path) -> None:
    """The default method as shipped."""
    sheets = overbore.evaluate(*inspected(test, "default", out / "test"), out=out / "default").sheets
    print(sheets["objects"], sheets["kinds"], sep="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", type=Path, nargs="+", help="needed for the paper's methods")
    parser.add_argument("--test", type=Path, nargs="+", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", choices=("paper", "default"), help="run one half")
    parser.add_argument("--splits", type=int, default=5, help="how many calibrations of the paper's methods")
    args = parser.parse_args()
    if args.only != "default":
        if not args.tune:
            parser.error("the paper's methods need --tune")
        paper(args.tune, args.test, args.splits, args.out)
    if args.only != "paper":
        default(args.test, args.out)


if __name__ == "__main__":
    main()
