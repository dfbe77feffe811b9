import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from deliver.surveys import decide, defect, pipe_run, radar_line, standings, stills, void, write

from overbore.errors import InputError
from overbore.report.digest import digest
from overbore.results import journal
from overbore.results.decisions import add, assess, inherit


def scan(out, *findings, name="line", **more):
    return write(out, {name: radar_line(findings)}, **more)


def test_a_decision_is_stored_with_who_and_when_and_can_be_undone(tmp_path):
    result = scan(tmp_path / "out", void(10), void(20, status="review"))
    before = (result.path / "findings.csv").read_bytes()
    decide(result, "line", 1, "accept")
    rejection = decide(result, "line", 0, "reject", comment="culvert")
    assert standings(result) == [("void", 10, "rejected"), ("void", 20, "act")]
    stored = journal.read(result.path)[-1]
    assert (stored.who, stored.comment) == ("Ana", "culvert")
    assert 0 <= (journal.now() - stored.at).total_seconds() < 600
    journal.undo(result.path, rejection.id, "Ben")
    assert standings(result) == [("void", 10, "act"), ("void", 20, "act")]
    with closing(sqlite3.connect(result.path / journal.FILE)) as database:
        assert database.execute("SELECT undone_by FROM decisions").fetchall() == [(None,), ("Ben",)]
    assert (result.path / "findings.csv").read_bytes() == before


def test_decisions_follow_positions_through_a_rerun(tmp_path):
    result = scan(tmp_path / "out", void(10), void(20))
    decide(result, "line", 0, "reject")
    stale = assess(result)["line"][1].key
    rerun = scan(tmp_path / "out", void(4), void(10.4, 1.7), void(20), threshold=2)
    assert standings(rerun) == [("void", 4, "act"), ("void", 10.4, "rejected"), ("void", 20, "act")]
    assert stale not in [one.key for one in assess(rerun)["line"]]


def test_a_finding_that_a_rerun_loses_is_kept_and_found_again(tmp_path):
    decide(scan(tmp_path / "out", void(10)), "line", 0, "accept", comment="probed")
    (kept,) = assess(scan(tmp_path / "out", threshold=9))["line"]
    assert (kept.origin, kept.standing, kept.comments) == ("earlier", "act", ["probed"])
    assert "no longer reported" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    (back,) = assess(scan(tmp_path / "out", void(10.2), threshold=2))["line"]
    assert (back.origin, back.verdict) == ("method", "accepted")


def test_a_rejection_never_passes_to_another_object(tmp_path):
    decide(scan(tmp_path / "radar", void(10, 1.0)), "line", 0, "reject")
    assert standings(scan(tmp_path / "radar", void(10, 2.8), band=2))[0] == ("void", 10, "act")
    decide(write(tmp_path / "pipe", {"run": pipe_run([defect("crack", 5, 90)])}), "run", 0, "reject")
    others = [defect("joint_offset", 5, 90), defect("crack", 5, 270)]
    rerun = write(tmp_path / "pipe", {"run": pipe_run(others)}, detector=2)
    assert [standing for _, _, standing in standings(rerun)] == ["act", "act", "rejected"]


def test_in_stills_decisions_follow_the_box(tmp_path):
    left, right = (0.1, 0.1, 0.3, 0.3), (0.6, 0.6, 0.9, 0.9)
    decide(write(tmp_path / "out", {"set": stills({"a": [left, right], "b": [right]})}), "set", 1, "reject")
    rerun = write(tmp_path / "out", {"set": stills({"a": [(0.62, 0.6, 0.9, 0.88), left], "b": [right]})}, detector=2)
    assert [one.verdict for one in assess(rerun)["set"]] == ["rejected", "unreviewed", "unreviewed"]


def test_an_added_finding_joins_the_methods_only_after_a_rerun(tmp_path):
    result = scan(tmp_path / "out", void(10))
    add(result, void(10.8, source="line"), "Ana")
    assert [(one.origin, one.finding.id) for one in assess(result)["line"]] == [("method", "F1"), ("added", "R1")]
    (joined,) = assess(scan(tmp_path / "out", void(10.7, status="review"), threshold=2))["line"]
    assert joined.standing == "act"


def test_undoing_an_addition_takes_its_comments_too(tmp_path):
    result = scan(tmp_path / "out", void(10))
    added = add(result, void(30, source="line"), "Ana")
    decide(result, "line", 1, "comment", comment="probed")
    decide(result, "line", 0, "reject")
    journal.undo(result.path, added.id, "Ana")
    assert standings(result) == [("void", 10, "rejected")]


def test_recoding_drops_a_size_that_meant_something_else(tmp_path):
    result = write(tmp_path / "out", {"run": pipe_run([defect("spalling", 5, 90, size_mm=9), defect("crack", 7, 0)])})
    decide(result, "run", 0, "recode", kind="crack")
    decide(result, "run", 1, "recode", kind="joint")
    assert standings(result) == [("crack", 5, "act"), ("joint", 7, "feature")]
    assert assess(result)["run"][0].finding.size_mm is None


def test_a_rejected_culvert_stays_rejected_until_it_changes(tmp_path):
    may = scan(tmp_path / "may", void(10), void(20), void(30))
    rejections = [decide(may, "line", i, "reject", comment="culvert") for i in (0, 1)]
    decide(may, "line", 2, "accept")
    same, grown = void(9.4, change="unchanged", previous_m=10), void(19.4, change="grown", previous_m=20)
    accepted = void(29.4, change="unchanged", previous_m=30)
    june = scan(tmp_path / "june", same, grown, accepted, name="renamed", recording="June")
    for _ in range(2):
        inherit(june, may)
        assert [one.verdict for one in assess(june)["renamed"]] == ["rejected", "unreviewed", "unreviewed"]
    assert [(one.who, one.at, one.comment) for one in journal.read(june.path)] == [("Ana", rejections[0].at, "culvert")]

    july = scan(tmp_path / "july", void(9, change="unchanged", previous_m=same.centre_m), recording="July")
    inherit(july, june)
    assert standings(july) == [("void", 9, "rejected")]
    journal.undo(july.path, rejections[0].id, "Ben")
    inherit(july, june)
    assert standings(july) == [("void", 9, "act")]


def test_what_is_new_outranks_what_is_a_little_shallower(tmp_path):
    lines = {"L10": radar_line([void(10, 1.5, change="unchanged")]), "L9": radar_line([void(20, 2.4, change="new")])}
    survey = digest(write(tmp_path / "out", lines))
    assert [row.finding.change for row in survey.rows] == ["new", "unchanged"]
    assert [sheet.name for sheet in survey.sheets] == ["L9", "L10"]


def test_a_carried_rejection_lapses_if_a_rerun_finds_growth(tmp_path):
    may = scan(tmp_path / "may", void(10))
    decide(may, "line", 0, "reject")
    inherit(scan(tmp_path / "june", void(10, change="unchanged", previous_m=10), recording="June"), may)
    rerun = scan(tmp_path / "june", void(10, change="grown", previous_m=10), recording="June", threshold=2)
    assert standings(rerun) == [("void", 10, "act")]


def test_a_crash_in_the_middle_of_a_write_loses_nothing(tmp_path):
    result = scan(tmp_path / "out", void(10))
    decide(result, "line", 0, "reject")
    crash = (
        "import os, sqlite3, sys; d = sqlite3.connect(sys.argv[1]); d.execute('PRAGMA cache_size = 1');"
        "d.execute('UPDATE decisions SET action = zeroblob(5000000)'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", crash, result.path / journal.FILE]).returncode == 9
    assert (result.path / f"{journal.FILE}-journal").exists()
    assert standings(result) == [("void", 10, "rejected")]


def test_a_newer_or_damaged_journal_is_refused_by_name(tmp_path):
    result = scan(tmp_path / "out", void(10))
    with closing(sqlite3.connect(result.path / journal.FILE)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format version 2"):
        assess(result)
    (result.path / journal.FILE).write_bytes(b"not a database" * 20)
    with pytest.raises(InputError, match=r"decisions\.sqlite: it cannot be used"):
        assess(result)
