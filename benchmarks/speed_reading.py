"""Reading and conditioning DZT and RD3, beside ImpDAR and readgssi.

python benchmarks/speed_reading.py WORK SHARED OTHER_PYTHON

Every side reads the file, sets time zero, band-passes and removes the background. The figure is the best of three, in
a process that has done its imports. OTHER_PYTHON has ImpDAR and readgssi, which are GPL and stay apart.
"""

import re
import subprocess
import sys
import timeit
from pathlib import Path

from overbore.radar.conditioning import condition
from overbore.radar.formats.reading import read

COPIES = 20  # of each real line, end to end
OTHERS = {
    "ImpDAR": """
from impdar.lib.load import load

def work():
    (line,) = load("gssi" if path.endswith(".DZT") else "ramac", [path])
    line.crop(30, "top", "snum")
    line.vertical_band_pass(mhz / 2, mhz * 2)
    line.horizontalfilt(0, line.tnum)
""",
    "readgssi": """
from readgssi import dzt, filtering

def work():
    header, channels, _ = dzt.readdzt(path, gps=False, zero=[30, None, None, None])
    filtering.bgr(filtering.triangular(channels[0], header, mhz / 2, mhz * 2), header)
""",
}
TIMED = """
import sys, timeit
path, mhz = sys.argv[1], float(sys.argv[2])
{}
print()
print(min(timeit.repeat(work, number=1, repeat=3)))
"""


def long_lines(work: Path, radar: Path) -> tuple[Path, Path]:
    work.mkdir(parents=True, exist_ok=True)
    dzt, rd3 = work / "long.DZT", work / "long.rd3"
    dune = (radar / "dzt/dune_16bit.DZT").read_bytes()
    dzt.write_bytes(dune[:1024] + dune[1024:] * COPIES)
    rd3.write_bytes((radar / "mala_250mhz/DAT_0097.rd3").read_bytes() * COPIES)
    header = (radar / "mala_250mhz/DAT_0097.rad").read_text()
    rd3.with_suffix(".rad").write_text(re.sub(r"(?<=LAST TRACE:)\d+", lambda n: str(int(n[0]) * COPIES), header))
    return dzt, rd3


def theirs(other_python: Path, name: str, path: Path, mhz: float) -> float:
    command = [other_python, "-c", TIMED.format(OTHERS[name]), path, str(mhz)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[-1])


def row(path: Path, other_python: Path, others: list[str]) -> tuple[str, float, float]:
    (line,) = read(path)
    ours = min(timeit.repeat(lambda: condition(read(path)[0]), number=1, repeat=3))
    seconds, name = min((theirs(other_python, name, path, line.frequency_mhz), name) for name in others)
    return f"Read and condition {len(line.traces):,} traces of {path.suffix[1:].upper()}, beside {name}", ours, seconds


def rows(work: Path, shared: Path, other_python: Path) -> list[tuple[str, float, float]]:
    """(job, our seconds, the faster other's seconds)"""
    dzt, rd3 = long_lines(work / "reading", shared / "data/radar")
    return [row(dzt, other_python, ["ImpDAR", "readgssi"]), row(rd3, other_python, ["ImpDAR"])]


if __name__ == "__main__":
    for job, ours, other in rows(*map(Path, sys.argv[1:])):
        print(f"{job}: {ours:.3f} s against {other:.3f} s, {other / ours:.1f} times faster")
