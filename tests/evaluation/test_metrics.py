import json

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from overbore.evaluation.intervals import exact_test, mean_sd, paired_bootstrap, wilson
from overbore.evaluation.metrics import Counts, Outcome


@pytest.fixture(scope="module")
def printed(shared):
    return json.loads((shared / "papers/paper_tables.json").read_text(encoding="utf-8"))


def outcome(positive, flagged, score=None):
    positive, flagged = np.array(positive, bool), np.array(flagged, bool)
    return Outcome(positive, np.full(len(positive), ""), flagged * 1.0 if score is None else score, flagged)


def test_the_pipe_papers_tables_follow_from_its_counts(printed):
    for method in printed["paper1"]["table7"].values():
        for name, figure in method["printed"].items():
            percents = [100 * Counts(**run).metrics[name] for run in method["runs"]]
            assert mean_sd(percents) == pytest.approx((figure["mean"], figure["sd"]), abs=0.05)
    validation = printed["paper1"]["validation"]
    for name, percent in validation["printed"].items():
        assert 100 * Counts(**validation["counts"]).metrics[name] == pytest.approx(percent, abs=0.05)


@pytest.mark.parametrize("table", ["table3", "table4", "table5", "table6", "table7"])
def test_the_radar_papers_tables_follow_from_its_counts(printed, table):
    for row in printed["paper2"][table].values():
        ours = Counts(**row["counts"]).metrics
        for name, value in row["printed"].items():
            assert ours[{"fpr": "far", "fnr": "miss_rate"}.get(name, name)] == pytest.approx(value, abs=5.01e-5)


def test_the_radar_papers_intervals(printed):
    final = Counts(**printed["paper2"]["table6"]["final"]["counts"])
    for name, row in printed["paper2"]["table6_wilson95"].items():
        assert wilson(*final.proportions[name]) == pytest.approx(row["printed"], abs=5e-5)


def test_metrics_agree_with_scikit_learn_despite_ties():
    rng = np.random.default_rng(0)
    positive = rng.random(300) < 0.3
    score = (positive + rng.normal(size=300)).round(1)
    flagged = score > 0.6
    figures = outcome(positive, flagged, score).figures
    expected = {
        "auc": reference.roc_auc_score(positive, score),
        "average_precision": reference.average_precision_score(positive, score),
        "f2": reference.fbeta_score(positive, flagged, beta=2),
        "mcc": reference.matthews_corrcoef(positive, flagged),
        "kappa": reference.cohen_kappa_score(positive, flagged),
        "balanced_accuracy": reference.balanced_accuracy_score(positive, flagged),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("k", "n"), [(0, 10), (7, 18), (18, 18)])
def test_wilson_agrees_with_scipy(k, n):
    assert wilson(k, n) == pytest.approx(tuple(binomtest(k, n).proportion_ci(method="wilson")), abs=1e-12)


def test_what_is_undefined_is_not_called_zero():
    figures = outcome([0, 0], [0, 0]).figures
    assert np.isnan([figures[name] for name in ("auc", "precision", "recall", "f1", "mcc")]).all()
    assert figures["far"] == 0


def test_the_exact_test_counts_only_disagreements():
    truth = [1] * 20
    better, worse = outcome(truth, [1] * 19 + [0]), outcome(truth, [0] * 7 + [1] * 13)
    assert exact_test(better, worse) == pytest.approx((7, 1, 2 * (1 + 8) / 2**8))
    assert exact_test(better, better) == (0, 0, 1)


def test_the_bootstrap_keeps_decisions_paired():
    truth = [1] * 100 + [0] * 100
    first, second = outcome(truth, [1] * 60 + [0] * 140), outcome(truth, [1] * 50 + [0] * 150)
    intervals = paired_bootstrap(first, second, ["recall", "far"])
    # The gain is binomial, 10 in 100. Unpaired, its interval would reach below zero.
    assert intervals["recall"] == pytest.approx((0.05, 0.16), abs=0.011)
    assert intervals["far"] == (0, 0)
