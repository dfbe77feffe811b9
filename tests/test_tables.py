import io

import numpy as np
import pytest

from overbore.errors import InputError
from overbore.tables import read_table, write_table

SAVED_AS = {
    "clean": "time_s,distance_m\n0,0.5\n2,1.25\n4,\n",
    "semicolons": "time_s;distance_m\r\n0;0,5\r\n2;1,25\r\n4;\r\n",
    "quoted commas": 'time_s,distance_m\n0,"0,5"\n2,"1,25"\n4,n/a\n',
    "tabs": "time_s\tdistance_m\n0\t0.5\n2\t1.25\n4\n",
    "byte-order mark and case": "\ufeffTime (s), DISTANCE M\n0, 0.5\n2, 1.25\n4,\n",
    "title and empty rows": "Log of MH1, north; day 2\n\ntime_s,distance_m,,\n0,0.5,,\n,,,\n2,1.25\n\n4,-\n",
}


def table(tmp_path, text):
    (tmp_path / "log.csv").write_text(text, encoding="utf-8", newline="")
    return read_table(tmp_path / "log.csv", "time_s", "distance_m")


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_numbers(tmp_path, text):
    read = table(tmp_path, text)
    np.testing.assert_array_equal(read.numbers("time_s"), [0, 2, 4])
    np.testing.assert_array_equal(read.numbers("distance_m"), [0.5, 1.25, np.nan])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('time_s,distance_m\n0,0.5\n2,"1,250"\n', "line 3 .* decimals or thousands"),
        ("time_s;distance_m\n0;0,5\n2;1.250\n", "line 3 .* decimals or thousands"),
        ("time_s,distance_m\n0,0,5\n", "line 2 has 3 cells"),
        ("time_s,distance_m\n0,5 m\n", "line 2 .* not a number"),
        ("time_s,distance_m,Distance M\n0,1,2\n", "appears twice"),
        ("a,b\n0,1\n", "no row names the columns"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, complaint):
    with pytest.raises(InputError, match=rf"log\.csv: .*{complaint}"):
        table(tmp_path, text).numbers("distance_m")


def test_text_that_is_written_cannot_run_as_a_formula():
    file = io.StringIO()
    write_table(file, ["a", "b", "c", "d", "e"], [["=1+1", "-2.5", -2.5, None, float("nan")]])
    assert file.getvalue() == "a,b,c,d,e\n'=1+1,-2.5,-2.5,,\n"
