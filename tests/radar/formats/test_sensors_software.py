"""DT1 with its HD and GPS logs, GPZ projects, and SEG-Y."""

import datetime
import struct
import zipfile

import numpy as np
import pytest
from radar.formats import instruments
from radar.formats.instruments import TRACES, dt1, gga, gp2_text, gps_text, ground, latitude_of, nmea, track

from overbore.errors import InputError
from overbore.radar.conditioning import condition
from overbore.radar.formats.reading import find, read


def one(path):
    (line,) = read(path)
    return line


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n", "\r"])
def test_the_header_is_read_by_key_whatever_its_order_and_line_ends(tmp_path, end):
    path = dt1(tmp_path / "a")
    lines = instruments.hd_lines(ground())
    history = ["Dewow applied, window = 3", "Échantillonné", "TOTAL TIME WINDOW  = 999"]
    (tmp_path / "a.HD").write_bytes(end.join([*lines[:3], *lines[:2:-1], *history]).encode("cp1252"))
    line = one(path)
    assert (line.interval_ns, line.spacing_m, line.separation_m) == (0.5, 0.25, 0.5)


@pytest.mark.parametrize("date", ["2011-10-06", "2011/10/06", "10/06/2011", "2011-Oct-06"])
def test_dates(tmp_path, date):
    assert one(dt1(tmp_path / "a", date=date)).recorded == datetime.date(2011, 10, 6)


def test_a_date_that_cannot_be_read_is_unknown(tmp_path):
    assert one(dt1(tmp_path / "a", date="2011-13-45")).recorded is None


@pytest.mark.parametrize(("point", "zero_ns"), [(21, 10.0), (2.5, 0.75)])
def test_time_zero_counts_from_one(tmp_path, point, zero_ns):
    assert one(dt1(tmp_path / "a", keys={"TIMEZERO AT POINT": point})).header_zero_ns == zero_ns


@pytest.mark.parametrize("point", [0, 60])
def test_a_wrong_time_zero_is_noted_and_changes_nothing(tmp_path, point):
    right, wrong = (
        condition(one(dt1(tmp_path / "a", ground(arrival=24), {"TIMEZERO AT POINT": p}))) for p in (22, point)
    )
    np.testing.assert_array_equal(right.echoes, wrong.echoes)
    assert ["time zero" in note for note in wrong.notes].count(True) == 1
    assert not any("time zero" in note for note in right.notes)


@pytest.mark.parametrize(
    ("unit", "metres"),
    [("ft", 0.3048), ("Feet", 0.3048), ("metres", 1), ("METERS", 1), ("cm", 0.01), ("inches", 0.0254)],
)
def test_units(tmp_path, unit, metres):
    line = one(dt1(tmp_path / "a", keys={"POSITION UNITS": unit, "STEP SIZE USED": 2}, positions=2 * np.arange(TRACES)))
    assert (line.spacing_m, line.separation_m) == pytest.approx((2 * metres, 0.5 * metres))
    assert not line.notes


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"POSITION UNITS": "paces"}, "POSITION UNITS as 'paces'"),
        ({"TOTAL TIME WINDOW": None}, "no usable TOTAL TIME WINDOW"),
        ({"SURVEY MODE": "CMP/WARR"}, "CMP/WARR sounding.*no profile"),
        ({"NUMBER OF PTS/TRC": 100}, "64 samples, but its HD says 100"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, keys, cause):
    with pytest.raises(InputError, match=rf"a\.DT1.*{cause}"):
        read(dt1(tmp_path / "a", keys=keys))


def test_floats_are_floats_although_the_header_says_integers(tmp_path):
    line = one(dt1(tmp_path / "a", ground() / 8, {"DATA TYPE": "I*2"}, floats=True))
    np.testing.assert_array_equal(line.traces, ground() / 8)


@pytest.mark.parametrize(("floats", "claimed"), [(True, 2), (False, 4)])
def test_a_sample_width_that_the_size_belies_is_refused(tmp_path, floats, claimed):
    path = dt1(tmp_path / "a", floats=floats)
    data = np.frombuffer(bytearray(path.read_bytes()), "<f4").reshape(TRACES, -1)
    data[:, 5] = claimed
    path.write_bytes(data)
    with pytest.raises(InputError, match=f"not where {claimed}-byte samples"):
        read(path)


def test_an_empty_record_at_the_end_is_no_trace_and_no_loss(tmp_path):
    path = dt1(tmp_path / "a")
    path.write_bytes(path.read_bytes() + bytes(256))
    assert len(one(path).traces) == TRACES and not one(path).notes


def test_a_damaged_trace_is_blanked_and_the_rest_keep_their_places(tmp_path):
    path = dt1(tmp_path / "a")
    data = bytearray(path.read_bytes())
    data[256 * 9 : 256 * 10] = b"\xff" * 256
    path.write_bytes(data)
    line = one(path)
    np.testing.assert_array_equal(line.traces, ground() * (np.arange(TRACES) != 9)[:, None])
    assert line.notes == ("1 of 40 traces are damaged, and are left blank.",)


def test_traces_that_the_radar_skipped_are_left_blank(tmp_path):
    line = one(dt1(tmp_path / "a", positions=0.25 * np.r_[0:20, 24:44], marks=(3, 30)))
    np.testing.assert_array_equal(line.traces, np.insert(ground(), [20] * 4, 0, axis=0))
    assert line.marks == (3, 34) and "skipped 4 traces" in line.notes[0]


def test_a_step_that_the_header_rounds_does_not_add_up(tmp_path):
    line = one(dt1(tmp_path / "a", keys={"STEP SIZE USED": 0.03}, positions=7 + np.arange(TRACES) / 32))
    assert line.spacing_m == pytest.approx(1 / 32)


def test_a_wheel_that_gps_contradicts_is_noted(tmp_path):
    (tmp_path / "a.gps").write_text(gps_text(track(step_m=0.175)))
    line = one(dt1(tmp_path / "a"))
    assert line.spacing_m == 0.25 and "8.8 m by wheel but 6.1 m by GPS" in line.notes[0]


def test_a_file_that_starts_at_a_later_trace_number_keeps_its_fixes_in_place(tmp_path):
    (tmp_path / "a.gps").write_text(gps_text(track(count=100)))
    fixes = one(dt1(tmp_path / "a", first=21)).fixes
    np.testing.assert_array_equal(fixes.trace, np.arange(0, TRACES, 5))
    np.testing.assert_allclose(fixes.latitude, latitude_of(fixes.trace + 20), atol=1e-8, rtol=0)


@pytest.mark.parametrize(
    "bad",
    [
        nmea("GPGGA,120000.00,,,,,0,00,,,M,,M,,"),
        gga(latitude_of(10), quality=0),
        gga(latitude_of(10)).replace("3945", "3946"),  # its checksum no longer fits
        gga(latitude_of(10))[:30],
        gga(latitude_of(4000)),
        gga(0, 0),
        "\0\xff",
    ],
)
def test_a_bad_sentence_loses_only_its_own_fix(tmp_path, bad):
    (tmp_path / "a.gps").write_text(gps_text(track() | {10: bad}), "latin-1")
    assert one(dt1(tmp_path / "a")).fixes.trace.tolist() == [0, 5, 15, 20, 25, 30, 35]


def test_a_log_with_no_fix_leaves_the_line_and_its_spacing(tmp_path):
    (tmp_path / "a.gps").write_bytes(np.random.default_rng(0).bytes(999))
    line = one(dt1(tmp_path / "a"))
    assert line.fixes is None and line.spacing_m == 0.25 and "GPS file holds no valid fix" in line.notes[0]


def test_degrees_and_minutes_in_the_south_east(tmp_path):
    (tmp_path / "a.gps").write_text(gps_text({0: nmea("GNRMC,120000,A,3330.000,S,15115.000,E,0.0,0.0,100417,,")}))
    fixes = one(dt1(tmp_path / "a")).fixes
    assert (fixes.latitude[0], fixes.longitude[0]) == (-33.5, 151.25)


def test_gp2_takes_the_first_of_a_repeated_trace_and_notes_the_antenna_offset(tmp_path):
    rows = [(0, gga(latitude_of(0))), (0, gga(latitude_of(1))), (20, gga(latitude_of(20)))]
    (tmp_path / "a.gp2").write_text(gp2_text(rows, offset="0.00,0.60,1.50"))
    line = one(dt1(tmp_path / "a"))
    np.testing.assert_allclose(line.fixes.latitude, latitude_of(np.array([0, 20])), atol=1e-8, rtol=0)
    assert "0.00,0.60,1.50 m off" in line.notes[0]


def test_positions_in_the_traces_are_used_only_if_they_are_said_to_be_degrees(tmp_path):
    assert one(dt1(tmp_path / "a", located=True)).fixes is None
    fixes = one(dt1(tmp_path / "a", keys={"X Y Z POSITIONS ADDED - LatLong": ""}, located=True)).fixes
    np.testing.assert_array_equal(fixes.latitude, latitude_of(np.arange(TRACES)))


def project(tmp_path, members, compression=zipfile.ZIP_DEFLATED):
    (path := tmp_path / "Project.GPZ").write_bytes(instruments.zipped(members, compression))
    return path


def test_both_layouts_of_a_project(tmp_path):
    members = {"./Lineset/": "", "app.log": "started", "interp.sdb": b"SQLite format 3\0", "project.json": "{}"}
    for inner in ("Lineset/A (E-W)", "./Lineset/B [2]/B [2]", "Lineset/C", "Lineset2\\C"):
        members |= instruments.project_line(inner)
    lines = read(project(tmp_path, members))
    assert sorted(line.name for line in lines) == ["A (E-W)", "B [2]", "Lineset/C", "Lineset2/C"]
    assert all(len(line.fixes.trace) == 8 for line in lines)


def test_a_project_never_yields_nothing_silently(tmp_path):
    with pytest.raises(InputError, match="holds no DT1 line"):
        read(project(tmp_path, {"project.json": "{}"}))
    path = project(tmp_path, instruments.project_line("A"))
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="damaged or cut off"):
        read(path)


def test_damage_in_a_project_loses_only_what_it_hit(tmp_path):
    members = instruments.project_line("A") | instruments.project_line("B", ground(30))
    path = project(tmp_path, members, zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b";GPS@@@", b"#######", 1).replace(b"= 30", b"= 31"))
    (first, second), _ = find([path])
    assert len(first.read().traces) == TRACES and "GP2 file holds no valid fix" in first.read().notes[0]
    with pytest.raises(InputError, match=r"Project\.GPZ: B: the archive is damaged"):
        second.read()


def test_big_endian_segy_is_in_picoseconds_too_and_spaced_by_its_grid(tmp_path):
    line = one(instruments.segy(tmp_path / "a", ground() / 8, vendor=False))
    np.testing.assert_array_equal(line.traces, ground() / 8)
    assert (line.interval_ns, line.spacing_m, line.frequency_mhz, line.fixes) == (0.5, 0.25, None, None)


def test_segy_in_ibm_floats(tmp_path):
    path = instruments.segy(tmp_path / "a", np.tile([100, -118.625], (TRACES, 32)), vendor=False)
    data = bytearray(path.read_bytes())
    struct.pack_into(">H", data, 3224, 1)
    path.write_bytes(data.replace(struct.pack(">2f", 100, -118.625), bytes.fromhex("42640000c276a000")))
    np.testing.assert_array_equal(one(path).traces[:, :2], [[100, -118.625]] * TRACES)


@pytest.mark.parametrize(
    ("units", "scalar", "place"),
    [(4, -100, (-105131598, 39450560)), (2, -100, (-37879598, 14310560)), (3, -10_000, (-1052211, 397516))],
)
def test_segy_coordinates(tmp_path, units, scalar, place):
    fixes = one(instruments.segy(tmp_path / "a", places=[place] * TRACES, units=units, scalar=scalar)).fixes
    expected = (-(105 + 13 / 60 + 15.98 / 3600), 39 + 45 / 60 + 5.6 / 3600)
    assert (fixes.longitude[0], fixes.latitude[0]) == pytest.approx(expected, abs=5e-5)
