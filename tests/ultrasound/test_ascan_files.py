"""The same three A-scans in every kind of file."""

import json
import os
import pickle
import tracemalloc

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from ultrasound.probes import RATE_HZ, STEEL, delay_line

from overbore.errors import InputError
from overbore.pipe import gauge
from overbore.pipe.formats.ascans import read_ascans

WALLS_MM = [8, 12, 15]
SCANS = np.stack([delay_line(wall_mm, us=40) for wall_mm in WALLS_MM])
TIME_US = np.arange(SCANS.shape[1]) / RATE_HZ * 1e6


def check(path, names=("0", "1", "2"), **options):
    found = gauge(path, STEEL, **options)
    assert found.thickness_mm == pytest.approx(np.resize(WALLS_MM, len(names)), abs=0.1)
    assert found.scan == list(names)


@pytest.mark.parametrize("turned", [False, True])
def test_npy_with_time_on_either_axis_under_any_name(tmp_path, turned):
    many = np.tile(SCANS, (20, 1))  # enough that either axis could be time
    with (tmp_path / "scans.dat").open("wb") as file:
        np.save(file, many.T if turned else many)
    check(tmp_path / "scans.dat", [str(n) for n in range(60)], rate=RATE_HZ)


def test_mat_with_time_first_and_its_own_rate_and_delay(tmp_path):
    content = {"ptxy": SCANS.T[500:, :, None], "t": TIME_US[500:], "fs": RATE_HZ, "tDelay": 10e-6, "site": "yard"}
    savemat(tmp_path / "a.mat", content, do_compression=True)
    check(tmp_path / "a.mat")
    assert [block.delay_s for block in read_ascans(tmp_path / "a.mat")] == [10e-6]


def test_hdf5_with_a_group_and_a_rate_for_each_scan(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, samples, stride in zip("abc", SCANS, (1, 2, 1), strict=True):
            file[f"{name}/signal"] = samples[::stride]
            file[name].attrs["Fech"] = RATE_HZ / stride
    check(tmp_path / "a.h5", "abc")


def test_a_named_array_and_a_given_rate_outrank_the_files_own(tmp_path):
    savemat(tmp_path / "a.mat", {"photo": np.ones((200, 200)), "echoes": SCANS, "fs": 1e6})
    check(tmp_path / "a.mat", variable="echoes", rate=RATE_HZ)
    with pytest.raises(InputError, match=r"no array 'echo'.*photo, echoes"):
        gauge(tmp_path / "a.mat", STEEL, variable="echo")


def columns(time=TIME_US):
    return "".join(f"{t:.6g},{a:.4f},{b:.4f},{c:.4f}\n" for t, (a, b, c) in zip(time, SCANS.T, strict=True))


def rows(labels):
    return "".join(label + ",".join(f"{v:.4f}" for v in row) + "\n" for label, row in zip(labels, SCANS, strict=True))


PLAIN = "Time (µs),a,b,c\n" + columns()
TABLES = {
    "plain": PLAIN,
    "German Excel": "\ufeffsep=;\r\n" + PLAIN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "tabs": PLAIN.upper().replace("ΜS", "US").replace(",", "\t").replace("A\tB\tC", "a\tb\tc"),  # noqa: RUF001
    "titles and empty rows": "Yard test,,,\n2026-01-04,,,\n,,,\n" + PLAIN.replace("\n", "\n,,,\n", 9) + "Checked,,,\n",
    "units below the titles": "Time,a,b,c\nns,,,\n".replace("ns,,,", "ns,V,V,V") + columns(TIME_US * 1000),
    "oscilloscope": "Model,X1\nPoints,2000\nTIME,a,b,c\n" + columns(TIME_US / 1e6),
    "numpy": "# " + PLAIN.replace("Time (µs)", "t_us").replace(",", " "),
}


@pytest.mark.parametrize("form", TABLES)
def test_csv_in_columns_gives_its_own_rate(tmp_path, form):
    (tmp_path / "a.csv").write_bytes(TABLES[form].encode())
    check(tmp_path / "a.csv", ["a V", "b V", "c V"] if "units" in form else "abc")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (rows([""] * 3), "012"),
        ("," + ",".join(map(str, range(2000))) + "\n" + rows(["0,", "1,", "2,"]), "012"),  # as pandas writes it
        (rows(['"crown, north",', "=1+1,", "invert,"]), ["crown, north", "=1+1", "invert"]),
        ("".join(f"{v:.4f}\n" for v in SCANS[0]).replace(".", ","), "0"),
    ],
    ids=["bare", "pandas", "labelled", "one column with decimal commas"],
)
def test_csv_without_times(tmp_path, text, names):
    (tmp_path / "a.csv").write_text(text)
    check(tmp_path / "a.csv", names, rate=RATE_HZ)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rows([""] * 3)[:-9000], "line 3 is not a row of numbers"),
        (PLAIN.replace("\n1,", "\n#VALUE!,"), "line 52 is not a row of numbers"),
        (PLAIN[:3000].rpartition("\n")[0] + "\n" + PLAIN[9000:].partition("\n")[2], "not evenly spaced"),
        ("time_s,thickness_mm\n", "no row of plain numbers"),
        ("\0\1\2", "no MAT, HDF5, NPY or .nde file"),
    ],
    ids=["cut off", "error cell", "rows deleted", "empty", "binary"],
)
def test_a_faulty_csv_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    with pytest.raises(InputError, match=cause):
        gauge(tmp_path / "a.csv", STEEL, rate=RATE_HZ)


def nde(path, stored, value, angle=0, **array):
    dimensions = [
        {"axis": "UCoordinate", "quantity": 3, "resolution": 0.001},
        {"axis": "VCoordinate", "quantity": 1, "resolution": 0.001},
        {"axis": "Ultrasound", "offset": 10e-6, "quantity": 1500, "resolution": 1 / RATE_HZ},
    ]
    datasets = [
        {"id": 1, "dataClass": "AScanStatus", "path": "/Public/Groups/0/Datasets/1-AScanStatus"},
        {"id": 0, "dataClass": "AScanAmplitude", "path": "/Else/Where", "dimensions": dimensions, "dataValue": value},
    ]
    processes = [{"id": 0, "ultrasonicConventional": {"beams": [{"id": 0, "refractedAngle": angle}]}}]
    with h5py.File(path, "w") as file:
        file["Public/Setup"] = json.dumps({"groups": [{"id": 0, "datasets": datasets, "processes": processes}]})
        file.create_dataset("Else/Where", data=stored, **array)
    return path


PERCENT = {"min": -32768, "max": 32767, "unitMin": -200, "unitMax": 200, "unit": "Percent"}


@pytest.mark.parametrize("rectified", [False, True])
def test_nde_maps_its_values_and_axes(tmp_path, rectified):
    percent = 100 * (abs(SCANS) if rectified else SCANS)[:, 500:]
    value = PERCENT | ({"min": 0, "unitMin": 0} if rectified else {})
    path = nde(tmp_path / "a.nde", (percent[:, None] * 32767 / 200).astype("i2"), value)
    (block,) = read_ascans(path)
    np.testing.assert_allclose(block.samples, percent, atol=0.02)
    assert (block.rate_hz, block.delay_s) == pytest.approx((RATE_HZ, 10e-6))
    check(path)


def test_an_angled_beam_gives_no_thickness(tmp_path):
    with pytest.raises(InputError, match="not a straight beam"):
        gauge(nde(tmp_path / "a.nde", SCANS[:, None], PERCENT, angle=45), STEEL)


def hdf5(path, names, **array):
    with h5py.File(path, "w") as file:
        for name in names:
            file.create_dataset(f"{name}/signal", **array)


def npy_header(path):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 2000)})


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: hdf5(path, "a", shape=(10**7, 10**4), dtype="f4", chunks=(1, 1000)), "the limit is 1 GiB"),
        (lambda path: hdf5(path, "abcdefgh", shape=(2000, 2000), dtype="f4", chunks=True), "the limit is 200 to 1"),
        (lambda path: nde(path, None, PERCENT, shape=(10**7, 1, 10**5), dtype="i2", chunks=True), "200 to 1"),
        (lambda path: savemat(path, {"a": np.zeros((5000, 8000), "u1")}, False, do_compression=True), "200 to 1"),
        (lambda path: hdf5(path, "a", shape=(99,), dtype="u1", external=[(__file__, 0, 99)]), "no array of numbers"),
        (npy_header, "cannot be read as A-scans"),
    ],
    ids=["absurd", "many", "nde", "packed", "another file's bytes", "npy"],
)
def test_absurd_files_are_refused_in_little_memory(tmp_path, write, cause):
    write(tmp_path / "a")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            list(read_ascans(tmp_path / "a"))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 100e6


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([Trap(tmp_path / "sprung")] * 99), allow_pickle=True)
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(Trap(tmp_path / "sprung")))
    for name in ("objects.npy", "pickle.npy"):
        with pytest.raises(InputError, match=name):
            gauge(tmp_path / name, STEEL, rate=RATE_HZ)
    assert not (tmp_path / "sprung").exists()
