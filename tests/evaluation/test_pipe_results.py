import json
import subprocess
import sys

import numpy as np
import pytest
from evaluation.stored import finding, store, write

import overbore
from overbore.errors import InputError, UsageError

TRUTH = """kind,defect,start_m,end_m,angle_deg,span_deg,size_mm,seen_by
crack,1,1.0,1.3,350,20,3,v
joint_offset,1,3.0,3.02,180,360,20,vl
stain,0,5.0,5.2,90,30,0,v
wall_thinning,1,6.5,6.7,90,30,5,
sediment,0,8.0,8.8,180,60,0,v
spalling,1,9.2,9.4,270,30,8,vl
"""
FINDINGS = [
    finding(1.1, 1.2, 10),  # the crack, across the crown
    finding(1.2, 1.4, 350),  # the same crack again
    finding(3.0, 3.1, kind="joint_offset", size_mm=17),
    finding(5.0, 5.1, 90),  # the stain
    finding(6.5, 6.6, 90),  # no sensor is known to have met it
    finding(7.3, 7.4, 0),  # plain wall
    finding(8.1, 8.3, 180, kind="deposit"),
    finding(9.2, 9.3, 270, status="review"),
]


@pytest.fixture
def truth(tmp_path):
    return write(tmp_path / "truth.csv", TRUTH)


def run(path, findings=FINDINGS, **options):
    return store(path, {"run": (findings, None)}, **options)


def rows(evaluation, sheet):
    return list(evaluation.sheets[sheet].rows)


def test_objects_and_groups_counted_by_hand(tmp_path, truth):
    evaluation = overbore.evaluate(run(tmp_path / "a"), truth)
    (objects,), (counts,) = rows(evaluation, "objects"), rows(evaluation, "counts")
    assert [objects[k] for k in ("objects", "found", "false_alarms", "per_km", "found_with_review")] == [
        3,
        2,
        3,
        300,
        3,
    ]
    assert next(row for row in rows(evaluation, "kinds") if row["kind"] == "joint_offset")["median_error"] == 3
    # Ten metres of plain wall, the stain and the sediment are the negatives. The crack is one group however often hit.
    assert [counts[k] for k in ("tp", "fp", "tn", "fn")] == [2, 2, 10, 1]


def test_a_run_with_no_candidates_misses_everything(tmp_path, truth):
    (counts,) = rows(overbore.evaluate(run(tmp_path / "a", []), truth), "counts")
    assert [counts[k] for k in ("tp", "fp", "tn", "fn")] == [0, 0, 12, 3]


def test_object_counts_agree_with_the_reference_scorer(shared, tmp_path, truth):
    rng = np.random.default_rng(1)
    for trial in range(5):
        findings = [
            finding(
                start := round(rng.uniform(0, 9.5), 3),
                round(start + rng.exponential(0.4), 3),
                rng.choice([None, 0, 90, 180, 270, 300]),
                str(rng.choice(["crack", "spalling", "deposit"])),
                str(rng.choice(["confirmed", "review"])),
            )
            for _ in range(60)
        ]
        result = run(tmp_path / str(trial), findings)
        command = [sys.executable, "-B", shared / "tools/score.py", result / "findings.csv", truth]
        theirs = json.loads(subprocess.check_output(command))
        (ours,) = rows(overbore.evaluate(result, truth), "objects")
        names = ("objects", "found", "named_right", "false_alarms", "found_with_review", "review_rows")
        assert [ours[name] for name in names] == [theirs[name] for name in names]


def test_repeats_are_seeds_and_other_pipes_are_pooled(tmp_path, truth):
    a, b = run(tmp_path / "a"), run(tmp_path / "b", FINDINGS[:1])
    recall = next(row for row in rows(overbore.evaluate([a, b], truth), "metrics") if row["metric"] == "recall")
    assert (recall["value"], recall["sd"]) == pytest.approx((0.5, (1 / 3) / 2**0.5))
    (pooled,) = rows(overbore.evaluate([a, b], [truth, write(tmp_path / "other.csv", TRUTH)]), "objects")
    assert (pooled["objects"], pooled["found"]) == (6, 3)


def test_two_methods_are_compared_on_the_same_groups(tmp_path, truth):
    results = [run(tmp_path / "a"), run(tmp_path / "b", [], method="weighted")]
    (row,) = rows(overbore.evaluate(results, truth), "comparisons")
    assert (row["first"], row["only_first"], row["only_second"], row["p_exact"]) == ("default", 2, 2, 1)
    assert row["recall_gain"] == pytest.approx(2 / 3)


def test_truth_files_find_their_recordings_by_folder_not_by_order(tmp_path):
    day = store(
        tmp_path / "day", {"east/recording": ([finding(1, 2)], None), "west/recording": ([finding(5, 6)], None)}
    )
    east = write(tmp_path / "east/truth.csv", "start_m,end_m\n1,2\n")
    west = write(tmp_path / "west/truth.csv", "start_m,end_m\n5,6\n")
    assert rows(overbore.evaluate(day, [west, east]), "objects")[0]["f1"] == 1
    with pytest.raises(InputError, match="no truth file names its sources"):
        overbore.evaluate(day, write(tmp_path / "unnamed.csv", "start_m,end_m\n1,2\n"))


def test_a_typed_truth_file(tmp_path):
    typed = "\ufeffDug up in May\n\nRecording;Kind;Start (m);End (m)\nRUN;Crack;1,1;1,3\n;;;\nrun;joint;4;4,1\n"
    (objects,) = rows(overbore.evaluate(run(tmp_path / "a", FINDINGS[:1]), write(tmp_path / "t.csv", typed)), "objects")
    assert (objects["objects"], objects["named_right"]) == (1, 1)


def test_a_typed_accent_matches_the_one_in_a_file_name_from_macos(tmp_path):
    result = store(tmp_path / "a", {"Su\N{COMBINING DIAERESIS}d": (FINDINGS[:1], None)})
    (objects,) = rows(
        overbore.evaluate(result, write(tmp_path / "t.csv", "source,start_m,end_m\nSüd,1,2\n")), "objects"
    )
    assert (objects["objects"], objects["found"]) == (1, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start_m,end_m\n2,1\n", "line 2 has no extent"),
        ("start_m,end_m\n2,\n", "line 2 has no extent"),
        ("start_m,end_m,defect\n1,2,maybe\n", "'maybe' under defect"),
        ("start_m,end_m,kind\n1,2,stain\n", "Add a column target"),
        ("from,to\n1,2\n", "no row names the columns"),
    ],
)
def test_unclear_truth_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        overbore.evaluate(run(tmp_path / "a"), write(tmp_path / "t.csv", text))


def test_the_command_takes_many_files_after_one_truth_option(cli, tmp_path, truth):
    a, b, other = run(tmp_path / "a"), run(tmp_path / "b"), write(tmp_path / "other.csv", TRUTH)
    printed = json.loads(cli("evaluate", a, b, "--truth", truth, other, "--json").stdout)
    assert printed["objects"][0]["objects"] == 6
    assert json.loads((a / "evaluation/evaluation.json").read_text()) == printed
    assert (a / "evaluation/curves.png").read_bytes().startswith(b"\x89PNG")


def test_someone_elses_file_is_not_replaced(tmp_path, truth):
    theirs = write(tmp_path / "out/curves.png", "theirs")
    with pytest.raises(UsageError, match="did not write"):
        overbore.evaluate(run(tmp_path / "a"), truth, out=tmp_path / "out")
    assert theirs.read_text() == "theirs"


def test_the_ablation_needs_the_papers_scores(tmp_path, truth):
    with pytest.raises(UsageError, match="--method paper"):
        overbore.evaluate(run(tmp_path / "a"), truth, ablation=True)
