import errno
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from overbore import Finding, batch, open_result, radar
from overbore.errors import InputError, NothingRecorded, UsageError
from overbore.names import distinct_names
from overbore.results.evidence import RadarLine, Source
from overbore.results.files import sha256
from overbore.results.writing import claim
from overbore.simulate.ground import sound, write_line


def work(path, evidence):
    text = path.read_text()
    evidence.write_scores({"start_m": [0], "end_m": [1], "score": [1], "flagged": [True]})
    with (path.parent / "calls").open("a") as calls:
        calls.write(path.stem + "\n")
    errors = {
        "corrupt": InputError(path, "it is corrupt", "Copy it again."),
        "empty": NothingRecorded(path, "it is empty", "Nothing to do."),
        "full": OSError(errno.ENOSPC, "No space left on device"),
        "bug": ZeroDivisionError("oops"),
    }
    if text in errors:
        raise errors[text]
    void = Finding(kind="void", status="alarm", start_m=float(text), end_m=float(text) + 1)
    return Source(name="", method="test", findings=(void,), radar=RadarLine(length_m=50))


def run(folder, out, settings=None, **contents):
    folder.mkdir(exist_ok=True)
    for name, text in contents.items():
        (folder / f"{name}.txt").write_text(text)
    tasks = [batch.Task(name, [folder / f"{name}.txt"], partial(work, folder / f"{name}.txt")) for name in contents]
    return batch.run(tasks, out, settings or {})


def starts(result):
    return {finding.source: finding.start_m for finding in result.findings}


def test_bad_inputs_cost_only_themselves(tmp_path):
    result = run(tmp_path / "in", tmp_path / "out", a="1", b="corrupt", c="empty", d="full", e="bug", f="6")
    assert starts(open_result(result.path)) == {"a": 1, "f": 6}
    assert [Path(problem.input).stem for problem in result.run.failed] == ["b", "d", "e"]
    assert [Path(problem.input).stem for problem in result.run.skipped] == ["c"]
    assert len(list((result.path / "sources").iterdir())) == 2  # no half-written subfolder
    assert (result.path / "findings.csv").read_text().splitlines()[1].startswith("F1,a,void,alarm,1,2,,")


def test_a_rerun_does_only_what_changed_and_keeps_the_rest(tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    run(folder, out, a="1", b="2", c="3")
    (folder / "calls").unlink()
    assert starts(run(folder, out, a="1", b="5")) == {"a": 1, "b": 5, "c": 3}
    assert (folder / "calls").read_text() == "b\n"
    run(folder, out, {"threshold": 2}, a="1")
    assert (folder / "calls").read_text() == "b\na\n"
    assert len(list((out / "sources").iterdir())) == 3


def test_a_full_disk_leaves_the_earlier_result(tmp_path):
    run(tmp_path / "in", tmp_path / "out", a="1")
    result = run(tmp_path / "in", tmp_path / "out", a="full")
    assert starts(result) == {"a": 1}
    assert "No space left" in result.run.failed[0].message


def test_another_input_of_the_same_name_does_not_replace_a_result(tmp_path):
    run(tmp_path / "monday", tmp_path / "out", line="1")
    result = run(tmp_path / "tuesday", tmp_path / "out", line="2")
    assert starts(result) == {"line": 1}
    assert "another input called line" in result.run.failed[0].message


def test_inputs_of_one_name_are_told_apart_by_their_folders():
    paths = [Path("/a/x/L1.DT1"), Path("/b/x/L1.DT1"), Path("/b/x/L2.DT1"), Path("/c/v.mp4"), Path("/c/v.avi")]
    assert distinct_names([(path.stem, path) for path in paths]) == ["a/x/L1", "b/x/L1", "L2", "v.mp4", "v.avi"]


@pytest.mark.parametrize("name", ["findings.csv", "report.html", "run.json"])
def test_files_that_are_not_ours_are_never_replaced(tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    with pytest.raises(UsageError, match="--out"):
        run(tmp_path / "in", tmp_path / "out", a="1")
    assert (tmp_path / "out" / name).read_text() == "{}"


def test_two_jobs_cannot_write_one_folder(tmp_path):
    with claim(tmp_path / "out"), pytest.raises(UsageError, match="another job"):
        run(tmp_path / "in", tmp_path / "out", a="1")


def test_a_later_format_is_refused(tmp_path):
    file = run(tmp_path / "in", tmp_path / "out", a="1").path / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        open_result(file.parent)


KILLED_AT_RENAME = """
import os, sys
from pathlib import Path
from test_batch import run
left = int(sys.argv[2])
def count(event, _):
    global left
    if event == "os.rename" and (left := left - 1) < 0:
        os._exit(9)
sys.addaudithook(count)
run(Path(sys.argv[1]) / "in", Path(sys.argv[1]) / "out", a="1", b="7")
"""


@pytest.mark.parametrize("renames", range(5))
def test_a_killed_job_leaves_a_whole_folder_and_resumes(tmp_path, renames):
    run(tmp_path / "in", tmp_path / "out", a="1", b="2")
    command = [sys.executable, "-c", KILLED_AT_RENAME, tmp_path, str(renames)]
    assert subprocess.run(command, cwd=Path(__file__).parent).returncode == 9
    assert starts(open_result(tmp_path / "out")) in ({"a": 1, "b": 2}, {"a": 1, "b": 7})
    resumed = run(tmp_path / "in", tmp_path / "out", a="1", b="7")
    assert starts(resumed) == {"a": 1, "b": 7}
    assert resumed.run.complete
    assert not list(resumed.path.rglob(".draft*"))


def test_a_result_whose_input_has_since_failed_says_so_until_it_is_redone(tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    run(folder, out, a="1")
    run(folder, out, a="corrupt")
    assert "it is corrupt" in run(folder, out, b="2").sources["a"].gaps[0].reason
    assert not run(folder, out, a="3").sources["a"].gaps


@pytest.mark.parametrize(("north_m", "replaces"), [(4, True), (5000, False)])
def test_a_line_from_elsewhere_on_a_reused_card_does_not_replace_a_result(tmp_path, north_m, replaces):
    for seed, metres in enumerate((0, north_m)):
        write_line(tmp_path / "card/L1", sound([], 50.0, np.random.default_rng(seed)), north_m=metres)
        result = radar.scan(tmp_path / "card", tmp_path / "out", velocity=0.1)
    assert (result.sources["L1"].inputs["L1.DT1"] == sha256(tmp_path / "card/L1.DT1")) == replaces
    assert bool(result.run.failed) != replaces


def test_a_line_keeps_its_name_when_a_namesake_joins_it(tmp_path):
    for seed, day in enumerate(("mon", "tue")):
        write_line(tmp_path / "week" / day / "L1", sound([], 50.0, np.random.default_rng(seed)))
        result = radar.scan(tmp_path / "week", tmp_path / "out", velocity=0.1)
    assert list(result.sources) == ["L1", "tue/L1"]
