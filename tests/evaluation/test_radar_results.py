import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from evaluation.stored import LINE, finding, store, write

import overbore
from overbore.radar.options import PERCENTILES, SIGMA_RULE

TRUTH = """line,kind,target,start_m,end_m,top_m
clean/A,utility,0,10,10.3,1
survey/A,tunnel,1,20.5,23.5,2
survey/A,utility,0,40,40.3,1
survey/B,tunnel,1,5,7,1.5
repeat/A,tunnel,1,20.5,23.5,2
repeat/A,tunnel,1,30,32,2
"""
COLUMNS = ("global", "top1", "top2", "top5", "top10", "depth1", "depth5")


def void(start_m, end_m, **more):
    return finding(start_m, end_m, kind="void", status="alarm", **more)


@pytest.fixture
def truth(tmp_path):
    return write(tmp_path / "truth.csv", TRUTH)


def windows(peaks):
    """Windows 2 m long, one every metre. Those that start at 19 to 23 m show the tunnel of line A."""
    start_m, score = np.arange(49.0), np.zeros(49)
    score[list(peaks)] = list(peaks.values())
    return {
        "start_m": start_m,
        "end_m": start_m + 2,
        "score": score,
        "flagged": score > 1,
        **dict.fromkeys(COLUMNS, score),
    }


def test_windows_are_labelled_from_extents_and_unscanned_lines_are_missed(tmp_path, truth):
    scanned = {
        "A": ([void(21, 23, depth_m=2.25), void(39, 41)], windows({20: 2, 21: 2, 39: 2})),
        "C": ([], windows({})),
    }
    evaluation = overbore.evaluate(store(tmp_path / "a", scanned, LINE), truth)
    (objects,), (counts,), (kinds,) = (evaluation.sheets[name].rows for name in ("objects", "counts", "kinds"))
    assert [objects[k] for k in ("objects", "found", "false_alarms", "per_km")] == [2, 1, 1, 10]
    assert [counts[k] for k in ("tp", "fp", "tn", "fn")] == [2, 1, 92, 3]
    assert kinds["median_error"] == 0.25
    assert all(
        words in " ".join(evaluation.notes) for words in ("from survey/", "lacks survey/b", "C, taken to be clear")
    )


def test_folder_picks_the_survey_that_was_scanned(tmp_path, truth):
    result = store(tmp_path / "a", {"A": ([void(30, 32)], windows({}))}, LINE)
    (objects,) = overbore.evaluate(result, truth, folder="repeat").sheets["objects"].rows
    assert (objects["objects"], objects["found"], objects["false_alarms"]) == (2, 1, 0)


def test_object_counts_agree_with_the_reference_scorer(shared, tmp_path, truth):
    # Each reaches the tunnel. The first has its centre too far off, and the second is too long.
    for trial, extent in enumerate([(23, 27), (17, 27), (24, 24.8), (19, 26)]):
        result = store(tmp_path / str(trial), {"A": ([void(*extent)], windows({}))}, LINE)
        command = [sys.executable, "-B", shared / "tools/score.py", result / "findings.csv", truth]
        theirs = json.loads(subprocess.check_output(command))
        (ours,) = overbore.evaluate(result, truth).sheets["objects"].rows
        assert (ours["objects"], ours["found"]) == (theirs["objects"], theirs["found"]) == (2, trial >= 2)


def test_the_ablation_thresholds_and_votes_on_the_stored_scores(tmp_path, truth):
    rules = {SIGMA_RULE: 1.0, **dict.fromkeys(PERCENTILES, 2.5)}
    scanned = {"A": ([], windows({19: 2, 20: 3, 22: 2, 40: 2}))}
    result = store(tmp_path / "a", scanned, LINE, "paper", {"thresholds": dict.fromkeys(COLUMNS, rules)})
    sheets = overbore.evaluate(result, truth, ablation=True).sheets
    errors = {row["variant"]: (row["fn"], row["fp"]) for name in ("table5", "table7") for row in sheets[name].rows}
    assert errors["band 5%"] == errors[SIGMA_RULE] == (2, 1)
    assert errors["band 5%, 2 of 3"] == (1, 1)  # the window at 21 m is promoted
    assert errors["top 5%, 3 of 7"] == (1, 1)
    assert errors["p99"] == (4, 0)
    assert {"table3", "table4", "table6"} <= sheets.keys()


def test_the_authors_layout_from_fit_to_evaluate(tmp_path):
    rng, rows = np.random.default_rng(0), ["file,split,site,survey_line,label"]
    lines = [("train_val", n, range(0)) for n in range(5)] + [("test", 5, range(3, 7)), ("unseen_normal", 6, range(0))]
    for split, line, tunnel in lines:
        for window in range(10):
            picture = rng.normal(128, 8, (128, 128))
            picture[90:100, 40:90] += 100 * (window in tunnel)
            file = tmp_path / f"set/{split}/L{line}_{window}.png"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(cv2.imencode(".png", picture.clip(0, 255).astype(np.uint8))[1].tobytes())
            rows.append(f"{split}/{file.name},{split},field,{line},{'tunnel' if window in tunnel else 'normal'}")
    labels = write(tmp_path / "set/labels.csv", "\n".join(rows))
    overbore.radar.fit(labels.parent, tmp_path / "model", method="band-energy")
    result = overbore.radar.scan(labels.parent, tmp_path / "out", model=tmp_path / "model")
    counts = {row["method"]: row for row in overbore.evaluate(result.path, labels).sheets["counts"].rows}
    test, unseen = counts["band-energy (test)"], counts["band-energy (unseen_normal)"]
    assert (test["tp"], test["fn"], test["fp"] + test["tn"]) == (4, 0, 6)
    assert (unseen["tp"] + unseen["fn"], unseen["fp"] + unseen["tn"]) == (0, 10)
