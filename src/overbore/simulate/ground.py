"""A small radar survey for the demo and the tests, drawn from point scatterers in a fraction of a second.

It leaves out shadows, multiples and the air-ground boundary, so it shows that a job runs, not how well it detects.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from overbore.arrays import Floats
from overbore.radar.profile import LIGHT_M_NS
from overbore.tables import write_table

FREQUENCY_MHZ, SEPARATION_M, STEP_M = 200.0, 0.4, 0.1
SAMPLES, INTERVAL_NS, ZERO_NS = 256, 0.35, 9.0
VELOCITY_M_NS, BAND_M = 0.1, (1.0, 3.0)
ORIGIN = (47.0, 8.0)  # latitude and longitude of the first trace
LINES_APART_M = 4.0
METRES_PER_DEGREE = 111_200.0
REFLECTION = {"tunnel": 0.5, "utility": -1.0}  # air under soil, and metal


@dataclass(frozen=True)
class Buried:
    """A tunnel or a metal pipe across the line."""

    kind: str
    centre_m: float
    width_m: float
    top_m: float


@dataclass(frozen=True)
class GroundSurvey:
    """Where a simulated survey was written, and the settings that suit it."""

    clean: Path
    survey: Path
    truth: Path
    depth_m: tuple[float, float] = BAND_M
    velocity_m_ns: float = VELOCITY_M_NS


def write_survey(folder: str | Path, seed: int = 0, *, clean: int = 4, survey: int = 3) -> GroundSurvey:
    """Write 50 m lines that run east: `clean/` over a pipe, `survey/` over it and a tunnel, and `truth.csv`."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    pipe_m, tunnel_m = rng.uniform(6, 12), rng.uniform(22, 30)
    rows = []
    for number in range(clean + survey):
        buried = [Buried("utility", pipe_m, 0.3, 1.3)]
        if number >= clean:
            buried.append(Buried("tunnel", tunnel_m + 1.5 * (number - clean), 1.6, 1.8))
        name = f"{'survey' if number >= clean else 'clean'}/LINE{number:02d}"
        write_line(folder / name, sound(buried, 50.0, rng), north_m=LINES_APART_M * number)
        for thing in buried:
            start_m, end_m = (round(thing.centre_m + side * thing.width_m / 2, 2) for side in (-1, 1))
            rows.append((name, thing.kind, thing.kind == "tunnel", start_m, end_m, thing.top_m))
    with (folder / "truth.csv").open("w", encoding="utf-8", newline="") as file:
        write_table(file, ("line", "kind", "target", "start_m", "end_m", "top_m"), rows)
    return GroundSurvey(folder / "clean", folder / "survey", folder / "truth.csv")


def sound(
    buried: list[Buried],
    length_m: float,
    rng: np.random.Generator,
    velocity_m_ns: float = VELOCITY_M_NS,
    loss_per_m: float | Floats = 0.25,
) -> Floats:
    """Traces (count, samples) over layered, stony ground with these things in it, in units of the direct wave.

    The same `rng` state gives the same ground whatever is buried. `loss_per_m` is in nepers, for all traces or each.
    """
    count = round(length_m / STEP_M) + 1
    along = np.arange(-2, length_m + 2, 0.05)
    stones = round(12 * length_m)
    parts = [(rng.uniform(0, length_m, stones), rng.uniform(0.2, 4, stones), rng.normal(0, 0.004, stones))]
    parts += [(rng.uniform(0, length_m, stones // 30), rng.uniform(0.4, 3, stones // 30), np.full(stones // 30, 0.01))]
    for depth_m in (0.6, 1.5, 2.7):
        wave = 0.1 * np.sin(along / rng.uniform(1.5, 3) + rng.uniform(0, 6))
        parts.append((along, depth_m + wave, np.full(len(along), 0.05 * rng.choice([-0.04, 0.04]))))
    for thing in buried:
        across = np.arange(-thing.width_m / 2, thing.width_m / 2, 0.02)
        arch = thing.top_m + min(0.15, thing.width_m / 10) * (2 * across / thing.width_m) ** 2
        parts.append((thing.centre_m + across, arch, np.full(len(across), 0.02 * REFLECTION[thing.kind])))
    x, z, strength = (np.concatenate(column)[:, None] for column in zip(*parts, strict=True))

    trace = np.rint(x / STEP_M).astype(int) + np.arange(-30, 31)
    path_m = sum(np.hypot(trace * STEP_M - x + side * SEPARATION_M / 2, z) for side in (-1, 1))
    inside = (trace >= 0) & (trace < count)
    loss = np.broadcast_to(loss_per_m, count)[trace.clip(0, count - 1)]
    size = strength * (2 * z / path_m) ** 3 * np.exp(-loss * path_m) * 4 / path_m**1.5
    fine = 4 * 2 * SAMPLES  # quarter samples, and twice the record so that late echoes do not wrap round
    sample = np.rint((ZERO_NS + path_m / velocity_m_ns) / INTERVAL_NS * 4).astype(int).clip(max=fine - 99)
    spikes = np.bincount((trace * fine + sample)[inside], size[inside], count * fine).reshape(count, fine)

    cycles = np.fft.rfftfreq(2 * SAMPLES, INTERVAL_NS) * 1000 / FREQUENCY_MHZ
    pulse = cycles**2 * np.exp(-(cycles**2))
    pulse /= np.fft.irfft(pulse).max()
    direct = np.exp(-2j * np.pi * cycles * FREQUENCY_MHZ / 1000 * (ZERO_NS + SEPARATION_M / LIGHT_M_NS))
    # The half derivative makes a row of points reflect like a plane. An antenna on the ground sends the pulse down
    # turned over and integrated, compared with what it sends along the surface.
    echoes = np.fft.rfft(spikes)[:, : len(cycles)] * np.sqrt(1j * cycles) * 1j
    traces = np.fft.irfft((direct + echoes) * pulse)[:, :SAMPLES]
    return traces + rng.normal(0, 2e-4, traces.shape)


def write_line(stem: Path, traces: Floats, north_m: float = 0.0, zero_ns: float = ZERO_NS) -> None:
    """Write traces as the DT1, HD and GPS files of a line that runs east, `north_m` from the origin."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    count = len(traces)
    records = np.zeros(count, [("header", "<f4", 32), ("samples", "<i2", SAMPLES)])
    records["header"][:, [0, 1]] = np.arange(count)[:, None] * [1, STEP_M] + [1, 0]
    records["header"][:, [2, 5]] = SAMPLES, 2
    records["samples"] = np.rint(25_000 * traces).clip(-32_767, 32_767)
    stem.with_suffix(".DT1").write_bytes(records.tobytes())
    header = {
        "NUMBER OF TRACES": count,
        "NUMBER OF PTS/TRC": SAMPLES,
        "TIMEZERO AT POINT": round(zero_ns / INTERVAL_NS + 1, 2),
        "TOTAL TIME WINDOW": round(SAMPLES * INTERVAL_NS, 3),
        "STEP SIZE USED": STEP_M,
        "POSITION UNITS": "m",
        "NOMINAL FREQUENCY": FREQUENCY_MHZ,
        "ANTENNA SEPARATION": SEPARATION_M,
        "SURVEY MODE": "Reflection",
    }
    keys = "".join(f"{key} = {value}\n" for key, value in header.items())
    stem.with_suffix(".HD").write_text(f"1234\nSimulated by overbore\n2026-01-01\n{keys}", encoding="ascii")
    fixes = (_fix(trace, north_m) for trace in range(0, count, 10))
    stem.with_suffix(".GPS").write_text("".join(fixes), encoding="ascii")


def _fix(trace: int, north_m: float) -> str:
    east = trace * STEP_M / np.cos(np.radians(ORIGIN[0]))
    latitude, longitude = ORIGIN[0] + north_m / METRES_PER_DEGREE, ORIGIN[1] + east / METRES_PER_DEGREE
    place = f"{int(latitude):02d}{latitude % 1 * 60:09.6f},N,{int(longitude):03d}{longitude % 1 * 60:09.6f},E"
    return f"Trace #{trace + 1} at position {trace * STEP_M:.1f}\n$GPGGA,120000.00,{place},4,12,0.8,400.0,M,,M,,\n"
