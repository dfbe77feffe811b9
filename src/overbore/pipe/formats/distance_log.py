"""A table of time and distance, for video and for recordings with no odometry."""

from pathlib import Path

import numpy as np

from overbore.arrays import Floats
from overbore.errors import InputError
from overbore.tables import Table, read_table

TIME_COLUMNS = ("time_s", "time", "video_s", "seconds", "timecode")
METRES_PER_UNIT = {
    "distance_m": 1.0, "chainage_m": 1.0, "position_m": 1.0, "counter_m": 1.0, "distance_mm": 0.001,
    "distance_ft": 0.3048, "counter_ft": 0.3048,
}  # fmt: skip


def read_distance_log(path: Path) -> tuple[Floats, Floats]:
    """Seconds from the start of the recording, ascending, and the counter's reading in metres at each."""
    table = read_table(path, TIME_COLUMNS, tuple(METRES_PER_UNIT))
    time_s, distance_m = seconds(table), metres(table)
    known = np.isfinite(time_s + distance_m)
    time_s, first = np.unique(time_s[known], return_index=True)
    if len(time_s) < 2:
        raise InputError(path, "it has fewer than two rows with a time and a distance", "Give at least two.")
    return time_s, distance_m[known][first]


def metres(table: Table) -> Floats:
    """A table's distances in metres; all NaN if it has none."""
    column = next((name for name in METRES_PER_UNIT if name in table), "distance_m")
    return table.numbers(column) * METRES_PER_UNIT[column]


def seconds(table: Table) -> Floats:
    """A table's times, typed as seconds, mm:ss or hh:mm:ss; all NaN if it has none."""
    column = next((name for name in TIME_COLUMNS if name in table), "time_s")
    times = []
    for cell, line in zip(table.text(column), table.lines, strict=True):
        parts = cell.replace(",", ".").split(":") if ":" in cell else [cell]
        if len(parts) > 3:
            problem = f"line {line} has the time {cell!r}, whose last part may count frames"
            raise InputError(table.path, problem, "Write times as seconds or hh:mm:ss.")
        values = [table.number(part, line, column) for part in (parts if len(parts) == 1 else map(_padded, parts))]
        times.append(sum(value * 60**power for power, value in enumerate(reversed(values))))
    return np.array(times)


def _padded(part: str) -> str:
    """In a clock time 12.345 cannot be a thousands separator, and a fourth decimal says so."""
    return f"{part}0" if "." in part else part
