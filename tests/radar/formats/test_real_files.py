"""Files from real instruments, with the vendor's own exports as the oracle."""

import csv

import numpy as np
import pytest

from overbore.errors import InputError, NothingRecorded
from overbore.radar.formats.reading import find, read

MINES = "Center Line 1 (E-W)-ch2"


def table(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("file", "counts_per_unit", "degrees"),
    [
        ("Project1.GPZ", 655.34, 2e-6),  # millivolts; 2e-6 degrees is two traces
        (f"exports/dt1/{MINES}.dt1", 1, 2e-6),
        (f"exports/segy/{MINES}.sgy", 1, 3e-6),  # a hundredth of a second of arc
    ],
)
def test_the_mines_line_agrees_with_the_vendors_csv(shared, file, counts_per_unit, degrees):
    folder = shared / "data/radar/gpz_mines"
    (line,) = (line for line in read(folder / file) if line.name == MINES)
    rows = table(folder / f"exports/csv/{MINES}.csv")
    body = np.array([row[1:1350] for row in rows[3:]], float)
    np.testing.assert_allclose(line.traces.T * counts_per_unit, body[:, 1:], atol=0 if counts_per_unit == 1 else 1.01)
    np.testing.assert_allclose(np.arange(200) * line.interval_ns - line.header_zero_ns, body[:, 0], atol=1e-9)
    np.testing.assert_allclose(np.arange(1348) * line.spacing_m, np.array(rows[1][2:1350], float), atol=1e-6)
    places = np.array([row[8:10] for row in table(folder / f"exports/trace_headers/{MINES}.csv")[1:]], float)
    ours = np.column_stack([line.fixes.longitude, line.fixes.latitude])
    np.testing.assert_allclose(ours, places[line.fixes.trace.astype(int)], atol=degrees, rtol=0)
    assert "134.7 m by wheel but 94." in line.notes[0]


def test_every_profile_opens_and_the_rest_are_named(shared):
    root = shared / "data/radar"
    lines, errors = find([root])
    assert not errors
    data = {file for file in root.rglob("*") if file.suffix.lower() in (".dt1", ".gpz", ".dzt", ".rd3", ".sgy")}
    assert {line.files[0] for line in lines} == data
    empty, refused = [], []
    for line in lines:
        try:
            assert line.read().traces.std() > 0
        except NothingRecorded:
            empty.append(line.name)
        except InputError as error:
            assert "no profile" in error.problem
            refused.append(line.name)
    assert len(empty) == 6 and all("South (CTK Side)" in name for name in empty)
    assert sorted(refused) == ["CMP", "WARR/XLINE00"]


@pytest.mark.parametrize(
    ("file", "shape", "window_ns", "spacing_m", "mhz"),
    [
        ("dt1_feet_and_warr/ComOffs/XLINE00.DT1", (531, 1500), 1200, 0.6096, 50),
        ("dzt/dune_16bit.DZT", (1040, 512), 48, 0.02, 400),
        ("dzt/sir4000_32bit.DZT", (345, 2048), 2300, None, 200),
        ("dzt/timed_8bit.dzt", (2147, 512), 100, None, 400),
        ("mala_250mhz/DAT_0097.rd3", (645, 512), 196.13, 0.047766, 250),
        ("mala_gps/ten_col.rd3", (10, 512), 211.03, None, 500),
    ],
)
def test_axes(shared, file, shape, window_ns, spacing_m, mhz):
    (line,) = read(shared / "data/radar" / file)
    assert (line.traces.shape, line.frequency_mhz) == (shape, mhz)
    assert line.interval_ns * shape[1] == pytest.approx(window_ns, rel=1e-4)
    assert line.spacing_m == (spacing_m and pytest.approx(spacing_m))
