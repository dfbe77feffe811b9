"""DZT with its DZG and DZX, and RD3 or RD7 with their RAD and COR."""

import datetime

import numpy as np
import pytest
from radar.formats.instruments import TRACES, cor_text, dzg_text, dzt, gga, ground, latitude_of, rd3, track

from overbore.errors import InputError
from overbore.radar.conditioning import condition
from overbore.radar.formats.reading import read

TIMED_DZT = {14: ("f", 0)}
TIMED_RAD = {"DISTANCE FLAG": 0, "TIME FLAG": 1, "TIME INTERVAL": 0.1, "DISTANCE INTERVAL": 0}


def one(path):
    (line,) = read(path)
    return line


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize(("tag", "code"), [(0x00FF, 1024), (0x0700, 1), (0x07FF, 128)])
def test_widths_tags_and_data_offsets(tmp_path, bits, tag, code):
    line = one(dzt(tmp_path / "a", bits=bits, code=code, fields={0: ("H", tag)}))
    np.testing.assert_array_equal(line.traces[:, 2:], ground()[:, 2:])
    assert abs(line.traces[:, :2]).max() <= 10  # the scan counter and the mark word are no echoes
    assert line.marks == () and line.recorded == datetime.date(2017, 4, 10)


@pytest.mark.parametrize("write", [lambda stem, t: dzt(stem, t, bits=32), lambda stem, t: rd3(stem, t, suffix=".rd7")])
def test_a_constant_offset_changes_nothing(tmp_path, write):
    plain, lifted = (condition(one(write(tmp_path / "a", 1000 * ground() + lift))) for lift in (0, 1_300_000))
    np.testing.assert_allclose(lifted.echoes, plain.echoes, atol=1e-4)


def test_position_is_a_time_and_the_depth_fields_are_not_used(tmp_path):
    line = one(dzt(tmp_path / "a", fields={8: ("h", 128), 22: ("f", -3), 58: ("f", 0.3), 62: ("f", 99)}))
    assert (line.header_zero_ns, line.interval_ns) == (3, 0.5)
    assert condition(line).length_m == pytest.approx(39 * 0.25)


def test_what_the_operator_did_not_set_is_unknown(tmp_path):
    assert one(dzt(tmp_path / "a")).header_velocity_m_ns == pytest.approx(0.1, abs=1e-4)  # permittivity 9
    line = one(dzt(tmp_path / "a", fields={32: ("I", 0), 54: ("f", 1)}))
    assert line.recorded is None and line.header_velocity_m_ns is None


@pytest.mark.parametrize(
    ("antenna", "mhz"),
    [("3207", 100), ("5106", 200), ("50270", 270), ("5103A", 400), ("3101", 900), ("1.6GHz", 1600), ("Bob's", None)],
)
def test_gssi_antennas(tmp_path, antenna, mhz):
    assert one(dzt(tmp_path / "a", antennas=[antenna])).frequency_mhz == mhz


def test_two_channels_are_two_lines(tmp_path):
    first, second = read(dzt(tmp_path / "a", antennas=["300/800D", "none"], ranges_ns=[16, 64]))
    assert (first.name, first.interval_ns, first.frequency_mhz) == ("a-ch1", 0.25, 800)
    assert (second.name, second.interval_ns, second.frequency_mhz) == ("a-ch2", 1, 300)
    np.testing.assert_array_equal(first.traces[:, 2:], ground()[:, 2:])
    np.testing.assert_array_equal(second.traces[:, 2:], -ground()[:, 2:])


@pytest.mark.parametrize("version", ["1.02", "1.020000"])
def test_marks_in_the_scans_and_in_the_dzx(tmp_path, version):
    (tmp_path / "a.dzx").write_text(
        f'<DZX xmlns="www.geophysical.com/DZX/{version}"><File><Profile><WayPt><scan>0</scan></WayPt>'
        "<WayPt><scan>7</scan><mark>User</mark></WayPt><WayPt><scan>900</scan><mark>User</mark></WayPt></Profile></File>"
        "<TargetGroup><TargetWayPt><scanSampChanProp>12,30,0,0</scanSampChanProp></TargetWayPt></TargetGroup></DZX>"
    )
    assert one(dzt(tmp_path / "a", marks=[20])).marks == (7, 12, 20)


def test_a_damaged_dzx_does_not_stop_the_line(tmp_path):
    (tmp_path / "a.DZX").write_text("<DZX><File>")
    assert one(dzt(tmp_path / "a")).notes == ("The DZX file is damaged, so its marks were not read.",)


def test_a_timed_line_takes_no_spacing_from_its_dzx_or_from_fixes_of_quality_zero(tmp_path):
    (tmp_path / "a.DZX").write_text("<DZX><DataCollection><scanPerMeters>300</scanPerMeters></DataCollection></DZX>")
    (tmp_path / "a.DZG").write_text(dzg_text({t: gga(latitude_of(t), quality=0) for t in range(TRACES)}))
    line = one(dzt(tmp_path / "a", fields=TIMED_DZT))
    assert line.spacing_m is None and line.fixes is None
    with pytest.raises(InputError, match=r"triggered by time.*--spacing"):
        condition(line)
    assert condition(line, 0.1).length_m == pytest.approx(3.9)


def test_timed_lines_are_spaced_by_gps(tmp_path):
    (tmp_path / "a.DZG").write_text(dzg_text({t: gga(latitude_of(t, 0.5), talker="GN") for t in track()}))
    (tmp_path / "b.cor").write_text(cor_text(range(0, 80, 5)))
    assert condition(one(dzt(tmp_path / "a", fields=TIMED_DZT))).length_m == pytest.approx(39 * 0.5, rel=0.01)
    timed = one(rd3(tmp_path / "b", ground(80), TIMED_RAD))
    assert timed.spacing_m is None and condition(timed).length_m == pytest.approx(79 * 0.25, rel=0.01)


def test_any_number_of_samples_and_the_signal_position_is_not_time_zero(tmp_path):
    line = one(rd3(tmp_path / "a", ground(samples=517)))
    np.testing.assert_array_equal(line.traces, ground(samples=517))
    assert line.header_zero_ns is None


@pytest.mark.parametrize(
    ("text", "mhz"), [("1.2 GHz", 1200), ("500_shielded_egrip", 500), ("GX160 HDR", 160), ("", None)]
)
def test_the_antenna_is_not_the_sampling_frequency(tmp_path, text, mhz):
    assert one(rd3(tmp_path / "a", keys={"ANTENNAS": text})).frequency_mhz == mhz


def test_rd7_is_preferred(tmp_path):
    narrow = rd3(tmp_path / "a")
    rd3(tmp_path / "a", 70_000 * ground(), suffix=".RD7")
    for given in (narrow, tmp_path):
        np.testing.assert_array_equal(one(given).traces, 70_000 * ground())


def test_an_rd7_under_the_wrong_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"32-bit file ends in \.rd7"):
        read(rd3(tmp_path / "a", suffix=".rd7").rename(tmp_path / "a.rd3"))


def test_a_time_window_that_disagrees_is_noted(tmp_path):
    line = one(rd3(tmp_path / "a", keys={"TIMEWINDOW": 64}))
    assert line.interval_ns == 0.5 and "time window of 64.0 ns, but its sampling rate gives 32.0 ns" in line.notes[0]


def test_channels_share_a_cor_whose_fixes_beyond_the_line_are_left_out(tmp_path):
    for channel in ("road_A1", "road_A2"):
        rd3(tmp_path / channel)
    (tmp_path / "road.cor").write_text(cor_text([6, 17, 39, 40, 90]))
    lines = read(tmp_path)
    assert [(line.name, line.fixes.trace.tolist()) for line in lines] == [(f"road_A{n}", [6, 17, 39]) for n in (1, 2)]
    assert lines[0].recorded == datetime.date(2019, 7, 26)


def test_a_missing_rad_is_named(tmp_path):
    path = rd3(tmp_path / "a")
    (tmp_path / "a.rad").unlink()
    with pytest.raises(InputError, match=r"a\.rd3: its RAD header file is missing"):
        read(path)
