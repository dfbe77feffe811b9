import numpy as np
import pytest

from overbore.errors import InputError
from overbore.pipe.formats.distance_log import read_distance_log
from overbore.pipe.rig import read_rig, read_runs


def saved(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def test_a_rig_as_typed_on_windows(tmp_path):
    text = "\ufeff[Pipe]\nDiameter_MM = '800'\nmaterial = 'HDPE'\nfrom_manhole = 12\n[run]\nstart_offset_m = '1,5'\n"
    rig = read_rig(saved(tmp_path, "rig.toml", text + "distance_log = 'logs\\a.csv'\n"))
    assert (rig.pipe.diameter_mm, rig.pipe.material, rig.pipe.from_manhole) == (800, "hdpe", "12")
    assert (rig.run.start_offset_m, rig.run.distance_log) == (1.5, tmp_path / "logs" / "a.csv")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[pipe]\ndiameter = 800", "pipe.diameter is not a known key"),
        ("[pipe]\ndiameter_mm = 0.8", "pipe.diameter_mm is 0.8"),
        ("[run]\nstart_offset_m = 1,5", "not valid TOML"),
        ("[run]\ndate = '01/02/2026'", "run.date"),
    ],
)
def test_a_wrong_rig_is_refused_by_key(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read_rig(saved(tmp_path, "rig.toml", text))


def test_a_row_of_runs_overrides_only_the_keys_that_it_fills(tmp_path):
    rig = read_rig(saved(tmp_path, "rig.toml", "[pipe]\ndiameter_mm = 800\nmaterial = 'pvc'"))
    text = (
        "Monday\nRecording;Diameter (mm);Material;pipe.from_manhole;start_offset_m;Reversed;Remarks\n"
        "A.mp4;300;;007;1,5;TRUE;rain\n"
    )
    merged = rig.under(read_runs(saved(tmp_path, "runs.csv", text))["a.mp4"])
    assert (merged.pipe.diameter_mm, merged.pipe.material, merged.pipe.from_manhole) == (300, "pvc", "007")
    assert (merged.run.start_offset_m, merged.run.reversed) == (1.5, True)


@pytest.mark.parametrize(("text", "complaint"), [("recording,size\na,1", "size"), ("recording\na\nA", "again")])
def test_a_wrong_table_of_runs_is_refused(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read_runs(saved(tmp_path, "runs.csv", text))


def test_a_distance_log_in_feet_and_clock_time(tmp_path):
    log = saved(tmp_path, "log.csv", "Time;Distance (ft)\n00:01:10,500;10\n00:00;0\n")
    np.testing.assert_allclose(read_distance_log(log), [[0, 70.5], [0, 3.048]])
