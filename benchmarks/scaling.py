"""Time and peak memory of a command on one input and on another ten times as large (Linux).

python benchmarks/scaling.py WORK SMALL LARGE pipe inspect [OPTIONS]
"""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil


def measure(words: list[str]) -> tuple[float, float]:
    """Seconds, and the most megabytes that the process and its workers held together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "overbore", *words], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(process.returncode)
    return time.perf_counter() - start, peak / 1e6


def main(work: str, small: str, large: str, *words: str) -> None:
    for source in (small, large):
        shutil.rmtree(Path(work) / "scaling", ignore_errors=True)
        seconds, megabytes = measure([*words, source, "--out", str(Path(work) / "scaling")])
        print(f"{source}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
