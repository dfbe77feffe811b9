import csv
import io
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import overbore
from overbore.errors import InputError, UsageError
from overbore.pipe.dempster import combine
from overbore.pipe.fusing import JUDGES

HEADER = "S_v,rho_v,S_l,rho_l,S_u,rho_u"
shares = st.integers(0, 1000).map(lambda thousandths: thousandths / 1000)
sensors = st.lists(st.tuples(shares, shares), min_size=3, max_size=3).map(lambda pairs: np.array(pairs).T)
seeded = settings(derandomize=True, deadline=None, database=None)


def fused(tmp_path, text, method="paper"):
    (tmp_path / "scores.csv").write_text(text, encoding="utf-8")
    return overbore.pipe.fuse(tmp_path / "scores.csv", method=method)


def masses(belief):
    return np.array([belief.confidence, belief.soundness, belief.uncertainty, belief.conflict])


@pytest.mark.parametrize(
    ("method", "columns", "decision"),
    [
        ("paper", {"confidence": "C", "uncertainty": "U", "conflict": "K"}, "confirmed"),
        ("fixed-ds", {"confidence": "C_fixed"}, "confirmed_fixed"),
        ("weighted", {"confidence": "S_weighted"}, "confirmed_weighted"),
    ],
)
def test_reproduces_the_exact_cases(shared, method, columns, decision):
    result = overbore.pipe.fuse(shared / "papers/fusion_vectors.csv", method=method)
    assert len(result.status) == 42
    for ours, theirs in columns.items():
        np.testing.assert_allclose(getattr(result, ours), result.table.numbers(theirs), atol=1e-12)
    assert [status == "confirmed" for status in result.status] == [c == "1" for c in result.table.text(decision)]


def test_two_sensors_worked_by_hand(tmp_path):
    # Masses (D, N, either) of (0.4, 0.1, 0.5) and (0.6, 0.4, 0): K = 0.16 + 0.06, and D = 0.24 + 0.30.
    result = fused(tmp_path, f"{HEADER}\n0.8,0.5,0.6,1,,\n")
    assert (result.confidence[0], result.uncertainty[0], result.conflict[0]) == pytest.approx((0.54 / 0.78, 0, 0.22))
    assert result.status == ["confirmed"]


@pytest.mark.parametrize(
    ("method", "confidence"),
    [("vision-only", 0.8), ("lidar-only", 0.2), ("vision-lidar", 0.39 / 0.75), ("vision-ultrasound", 0.8)],
)
def test_baselines_renormalise_over_their_available_sensors(tmp_path, method, confidence):
    assert fused(tmp_path, f"{HEADER}\n0.8,0.1,0.2,0.9,,\n", method).confidence[0] == pytest.approx(confidence)


def test_a_score_exactly_on_its_threshold_is_confirmed(tmp_path):
    assert fused(tmp_path, f"{HEADER}\n0.52,1,0.52,1,0.52,1\n", "weighted").status == ["confirmed"]


def test_only_the_default_confirms_what_one_sensor_alone_can_see(tmp_path):
    hidden_thinning = f"{HEADER}\n0.05,0.9,0.05,0.9,0.95,0.9\n"
    assert fused(tmp_path, hidden_thinning).status == ["not_confirmed"]
    assert fused(tmp_path, hidden_thinning, "default").status == ["confirmed"]


@pytest.mark.parametrize("method", JUDGES)
def test_nothing_is_confirmed_of_nothing(tmp_path, method):
    assert fused(tmp_path, f"place,{HEADER}\na,,,,,,\n", method).status == ["not_confirmed"]
    assert fused(tmp_path, f"{HEADER}\n", method).status == []


def test_the_command_returns_a_spreadsheets_cells_as_typed(cli, tmp_path):
    (tmp_path / "s.csv").write_text("\ufeffRun 4\n\nOrt;s_V;RHO_V\nSüd, 3;0,90;0,9\n", encoding="utf-8")
    header, row = csv.reader(io.StringIO(cli("pipe", "fuse", tmp_path / "s.csv", "--method", "paper").stdout))
    assert header == ["Ort", "s_V", "RHO_V", "confidence", "uncertainty", "conflict", "status"]
    assert row == ["Süd, 3", "0,90", "0,9", "0.81", "0.1", "0", "confirmed"]


def test_a_users_own_status_column_is_kept(tmp_path):
    fused(tmp_path, "status,S_v,rho_v\nopen,0.9,0.9\n").write(written := io.StringIO())
    row = next(csv.DictReader(io.StringIO(written.getvalue())))
    assert (row["status"], row["fused_status"]) == ("open", "confirmed")


@pytest.mark.parametrize(
    ("row", "message"),
    [("90,0.9,,,,", "line 2 has 90 under S_v"), (",,0.9,,,", "only one of S_l and rho_l"), ("high,1,,,,", "number")],
)
def test_bad_rows_are_refused_by_line(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        fused(tmp_path, f"{HEADER}\n{row}\n")


def test_an_unknown_method_lists_the_known_ones(tmp_path):
    with pytest.raises(UsageError, match="fixed-ds"):
        fused(tmp_path, HEADER, "majority")


@seeded
@given(sensors)
def test_fusion_is_the_sum_over_all_intersections(evidence):
    """Eq. 42-43 to the letter, against the closed form. So the masses also sum to 1."""
    assignments = [{"D": rho * s, "N": rho * (1 - s), "DN": 1 - rho} for s, rho in evidence.T]
    sums = dict.fromkeys(["D", "N", "DN", ""], 0.0)
    for sets in itertools.product(["D", "N", "DN"], repeat=3):
        common = "".join(sorted(set.intersection(*map(set, sets))))
        sums[common] += np.prod([assignment[each] for assignment, each in zip(assignments, sets, strict=True)])
    *belief, conflict = masses(combine(*evidence))
    assert conflict == pytest.approx(sums[""], abs=1e-12)
    if conflict < 1:
        assert belief == pytest.approx([sums[key] / (1 - conflict) for key in ("D", "N", "DN")], abs=1e-6)
        assert sum(belief) == pytest.approx(1)


@seeded
@given(sensors, st.permutations([0, 1, 2]))
def test_the_order_of_the_sensors_does_not_matter(evidence, order):
    np.testing.assert_allclose(masses(combine(*evidence[:, order])), masses(combine(*evidence)), atol=1e-9)


@pytest.mark.parametrize("method", ["paper", "default"])
@seeded
@given(evidence=sensors, sensor=st.integers(0, 2))
def test_a_sensor_with_no_reliability_changes_nothing(method, evidence, sensor):
    distrusted, absent = evidence.copy(), evidence.copy()
    distrusted[1, sensor], absent[:, sensor] = 0, np.nan
    (belief, status), (without, status_without) = (JUDGES[method](*each[:, None]) for each in (distrusted, absent))
    np.testing.assert_allclose(masses(belief), masses(without), atol=1e-12)
    assert status == status_without
    assert masses(belief)[:3].sum() == pytest.approx(1) or belief.conflict == 1
