"""What every reader promises."""

import pickle

import numpy as np
import pytest
from radar.formats import instruments
from radar.formats.instruments import INTERVAL_NS, SPACING_M, TRACES, WRITERS, ground, latitude_of

from overbore.errors import InputError, NothingRecorded
from overbore.radar.conditioning import condition
from overbore.radar.formats import reading

every_format = pytest.mark.parametrize("kind", WRITERS)
with_gps = pytest.mark.parametrize("kind", ["dt1", "gpz", "dzt", "rd3"])


def test_every_format_is_held_to_the_contract(tmp_path):
    suffixes = {write(tmp_path / "line").suffix.lower() for write in WRITERS.values()}
    assert suffixes == {kind.suffixes[0] for kind in reading.FORMATS}


@every_format
def test_samples_and_axes_come_back(tmp_path, kind):
    (line,) = reading.read(WRITERS[kind](tmp_path / "道路 (nörd)" / "Линия 1.2 [E-W]"))
    assert line.name == "Линия 1.2 [E-W]"
    assert line.traces.dtype == np.float32
    np.testing.assert_array_equal(line.traces[:, 2:], ground()[:, 2:])  # GSSI's first two are not radar
    assert (line.interval_ns, line.spacing_m, line.frequency_mhz) == (INTERVAL_NS, SPACING_M, instruments.MHZ)
    assert not line.notes


@every_format
def test_time_zero_comes_from_the_direct_wave_whatever_the_header_says(tmp_path, kind):
    lines = (reading.read(WRITERS[kind](tmp_path / f"at {at}", ground(arrival=at)))[0] for at in (12, 20))
    early, late = (condition(line).background[:12] for line in lines)
    np.testing.assert_allclose(early, late, atol=0.08)  # of a direct wave that peaks at about 1


@with_gps
@pytest.mark.parametrize("case", [str.upper, str.lower, str.title])
def test_sidecars_are_found_in_any_case(tmp_path, kind, case):
    data = instruments.located(tmp_path / "Line", kind)
    for file in list(tmp_path.iterdir()):
        file.rename(file.with_name(case(file.name).swapcase() if file == data else case(file.name)))
    (line,) = reading.read(tmp_path)
    np.testing.assert_array_equal(line.fixes.trace, np.arange(0, TRACES, 5))
    np.testing.assert_allclose(line.fixes.latitude, latitude_of(line.fixes.trace), atol=1e-8, rtol=0)
    np.testing.assert_allclose(line.fixes.longitude, instruments.LONGITUDE, atol=1e-8, rtol=0)


@pytest.mark.parametrize("kind", ["dt1", "gpz", "dzt", "segy"])  # MALA's bare samples have no signature
def test_content_and_not_the_suffix_tells_the_format(tmp_path, kind):
    WRITERS[kind](tmp_path / "line").rename(tmp_path / "line.bin")
    assert [len(line.traces) for line in reading.read(tmp_path)] == [TRACES]


@pytest.mark.parametrize("kind", ["dt1", "dzt", "rd3", "segy"])
def test_a_flat_battery_loses_only_what_was_not_written(tmp_path, kind):
    path = WRITERS[kind](tmp_path / "line")
    size = WRITERS[kind](tmp_path / "shorter", ground(30)).stat().st_size
    path.write_bytes(path.read_bytes()[: size + 51])
    (line,) = reading.read(path)
    np.testing.assert_array_equal(line.traces[:, 2:], ground()[:30, 2:])
    # A DZT does not count its scans, so it cannot say how many there were.
    assert ("after 30 whole traces" if kind == "dzt" else "the last 10 of its 40 traces (2.5 m)") in line.notes[0]


@pytest.mark.parametrize("kind", ["dt1", "dzt", "rd3", "segy"])
def test_a_line_cut_off_at_its_start_is_an_error_and_not_an_empty_line(tmp_path, kind):
    path = WRITERS[kind](tmp_path / "line")
    path.write_bytes(path.read_bytes()[: WRITERS[kind](tmp_path / "empty", ground(0)).stat().st_size + 51])
    with pytest.raises(InputError, match="cut off"):
        reading.read(path)


@every_format
@pytest.mark.parametrize("traces", [0, 1])
def test_a_line_that_was_never_walked_is_skipped_by_name(tmp_path, kind, traces):
    path = WRITERS[kind](tmp_path / "false start", ground(traces))
    with pytest.raises(NothingRecorded, match="false start"):
        reading.read(path)
    WRITERS[kind](tmp_path / "walked")
    assert [line.name for line in reading.read(tmp_path)] == ["walked"]


@every_format
def test_a_sounding_is_refused_although_its_header_says_reflection(tmp_path, kind):
    path = WRITERS[kind](tmp_path / "warr", ground(samples=128, arrival=12 + np.arange(TRACES) * 1.67))
    with pytest.raises(InputError, match=r"warr.*CMP or WARR.*no profile"):
        reading.read(path)


@every_format
def test_a_drifting_time_zero_is_no_sounding(tmp_path, kind):
    assert reading.read(WRITERS[kind](tmp_path / "line", ground(arrival=np.linspace(10, 16, TRACES))))


@every_format
def test_a_file_of_something_else_is_refused_by_name_with_a_remedy(tmp_path, kind):
    path = WRITERS[kind](tmp_path / "line")
    path.write_bytes(b"<html>Not found</html>")
    with pytest.raises(InputError) as refusal:
        reading.read(path)
    assert str(path) in str(refusal.value) and refusal.value.remedy
    assert not isinstance(refusal.value, NothingRecorded)


@every_format
def test_lines_can_be_sent_to_a_worker_and_leave_their_files_alone(tmp_path, kind):
    instruments.located(tmp_path / "line", kind)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    (line,), errors = reading.find([tmp_path])
    assert not errors and set(line.files) == set(before)
    assert len(pickle.loads(pickle.dumps(line)).read().traces) == TRACES
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@every_format
def test_two_lines_of_one_name_are_told_apart(tmp_path, kind):
    for day, count in (("monday", 30), ("tuesday", 35)):
        WRITERS[kind](tmp_path / day / "line", ground(count))
    found = {line.name: len(line.traces) for line in reading.read(tmp_path)}
    assert found == {"monday/line": 30, "tuesday/line": 35}


def test_a_wildcard_that_takes_in_sidecars_gives_each_line_once(tmp_path):
    for kind in WRITERS:
        instruments.located(tmp_path / kind, kind)
    lines, errors = reading.find([*tmp_path.iterdir(), tmp_path])
    assert sorted(line.name for line in lines) == sorted(WRITERS) and not errors


def test_one_bad_line_in_a_folder_leaves_the_rest(tmp_path):
    for name in ("good", "headless", "lost"):
        instruments.dt1(tmp_path / name)
    (tmp_path / "headless.HD").unlink()
    (tmp_path / "lost.DT1").unlink()
    (tmp_path / "notes.txt").write_text("rain")
    (tmp_path / "._good.DT1").write_bytes(b"\0\5\x16\7")  # as macOS leaves on a memory stick
    lines, errors = reading.find([tmp_path, tmp_path / "typo"])
    assert [line.name for line in lines] == ["good"]
    assert [error.source for error in errors] == [str(tmp_path / name) for name in ("headless.DT1", "lost.HD", "typo")]
