from pathlib import Path

import pytest
from deliver.surveys import defect

from overbore.coding import cjj181, en13508
from overbore.coding.cjj181 import Defect
from overbore.coding.code import clock
from overbore.coding.table import scheme
from overbore.errors import InputError, UsageError
from overbore.results.evidence import PipeRun

PIPE = PipeRun(diameter_mm=600, wall_mm=30)


@pytest.mark.parametrize(
    ("finding", "entered", "code", "quantity"),
    [
        (defect("crack", 5, 90, length_m=1.0, size_mm=1.5), None, "BAB B A", 1.5),
        (defect("crack", 5, 90, length_m=0.05, span_deg=120), None, "BAB B B", None),
        (defect("crack", 5, 90, length_m=0.3, span_deg=60), None, "BAB B C", None),
        (defect("crack", 5), None, "BAB B", None),
        (defect("crack", 5, size_mm=5), None, "BAB C", 5),
        (defect("bend", 5, 265, measures={"joint_angle_deg": 12}), None, "BCC A Y", 12),
        (defect("bend", 5, 130), None, "BCC B B", None),
        (defect("deposit", 5, 180, size_mm=90), None, "BBC", 15),
        (defect("obstacle", 5, 180, size_mm=90, measures={"area_lost_pct": 7}), "BBE D", "BBE D", 7),
        (defect("deformation", 5, 0, size_mm=48), None, "BAA A", 8),
        (defect("deformation", 5, 270, measures={"ovality_pct": 6}), None, "BAA B", 6),
        (defect("joint_offset", 5, 180, size_mm=22), None, "BAJ B", 22),
        (defect("joint_offset", 5, 180, measures={"joint_angle_deg": 4}), None, "BAJ C", 4),
        (defect("spalling", 5, 0, size_mm=9), None, "BAF B E", None),
        (defect("wall_thinning", 5, 180, size_mm=4), None, "BDB", None),
        (defect("crack", 5, 90, size_mm=4), "bab c d", "BAB C D", 4),
        (defect("crack", 5, 90, size_mm=4), "BACA", "BAC A", None),
        (defect("joint_offset", 5, 0, size_mm=22), "BAJ C", "BAJ C", None),
        (defect("deposit", 5), "PL3", "BBC", None),
    ],
)
def test_en13508(finding, entered, code, quantity):
    coded = en13508.encode(finding, PIPE, entered)
    assert (str(coded), coded.quantity) == (code, quantity)


@pytest.mark.parametrize(
    ("angle_deg", "span_deg", "hours"),
    [(180, 10, (6, None)), (355, None, (12, None)), (0, 120, (10, 2)), (None, 360, (12, 12)), (None, None, None)],
)
def test_clock(angle_deg, span_deg, hours):
    assert clock(defect("crack", 5, angle_deg, span_deg=span_deg)) == hours


@pytest.mark.parametrize(
    ("kind", "size_mm", "entered", "score", "exact"),
    [
        ("deformation", 30, None, 1, True),  # 5% exactly: a range includes its upper end
        ("deformation", 31, None, 2, True),
        ("deformation", 150, None, 5, True),
        ("deformation", 151, None, 10, True),
        ("joint_offset", 15, None, 0.5, True),
        ("joint_offset", 30, None, 2, True),
        ("joint_offset", 60, None, 5, True),
        ("joint_offset", 61, None, 10, True),
        ("joint_offset", None, None, 0.5, False),
        ("crack", None, None, 0.5, False),
        ("crack", 3, None, 2, True),
        ("crack", 3, "PL4", 10, True),
        ("spalling", 9, "fs 3", 5, True),
    ],
)
def test_cjj181_scores(kind, size_mm, entered, score, exact):
    scored = cjj181.defect(defect(kind, 5, size_mm=size_mm), PIPE, entered)
    assert (scored.score, scored.exact) == (score, exact)


@pytest.mark.parametrize(
    ("defects", "pipe", "expected"),
    [
        ([], (600, "central", 10), (0, 0, "I", 0, "I")),
        # F = 1 is still grade I; RI = 0.7 + 0.15 * 6
        ([(5, 1)], (600, "central", 6), (1, 1, "I", 1.6, "II")),
        # S = 7 / 2, F = 5; RI = 3.5 + 0.1 * 6 + 0.05 * 3
        ([(5, 5), (20, 2)], (800, "trunk_road", 0), (3.5, 5, "III", 4.25, "III")),
        # 1.2 m apart, so S = 1.1 * 4 / 2 exceeds Smax; below F = 4 neither K nor E counts
        ([(5, 2), (6.2, 2)], (2000, "central", 0), (2.2, 2.2, "II", 1.54, "II")),
        # Within a metre 5 + 5 + 2 stops at 10; RI = 7 + 1 + 0.5 + 1.2
        ([(5, 5), (5.4, 5), (5.9, 2)], (1600, "central", 8), (10, 10, "IV", 9.7, "IV")),
        # 2 + 2 at one place reach F = 4; RI = 2.8 + 0.3 + 0.05 * 6
        ([(5, 2), (6, 2), (12, 0.5)], (1500, "other_road", 0), (2.25, 4, "III", 3.4, "II")),
    ],
)
def test_cjj181_grades_worked_by_hand(defects, pipe, expected):
    run = PipeRun(**dict(zip(("diameter_mm", "location", "soil_factor"), pipe, strict=True)))
    got = cjj181.grade([Defect(at_m, at_m, score) for at_m, score in defects], run)
    assert (round(got.mean_score, 6), got.defect_factor, got.grade, got.repair_index, got.repair_grade) == expected
    assert got.exact


def test_a_grade_with_unknown_factors_is_a_lower_bound():
    assert not cjj181.grade([Defect(5, 5, 5)], PipeRun(diameter_mm=600, soil_factor=0)).exact


def test_the_manuals_table(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "deliver.md").read_text(encoding="utf-8")
    (tmp_path / "codes.csv").write_text(manual.split("```csv")[1].split("```")[0])
    encode = scheme(tmp_path / "codes.csv")
    assert [encode(defect("joint_offset", 5, size_mm=mm), PIPE, None).main for mm in (20, 21, None)] == [
        "J1",
        "J2",
        "J",
    ]


def test_a_users_table_as_a_spreadsheet_saves_it(tmp_path):
    file = tmp_path / "codes.csv"
    rows = [
        "Our codes",
        "Kind;Code;Above (mm);Up to (mm);Remarks",
        "Joint offset;J;;",
        "joint_offset;JS;;12,5",
        "",
        ";COLLAPSE;;",
    ]
    file.write_text("\r\n".join([*rows, "joint_offset;JL;12,5;"]), encoding="utf-8-sig")
    encode = scheme(file)
    codes = [encode(defect("joint_offset", 5, size_mm=size), PIPE, None).main for size in (12.5, 12.6, None)]
    assert codes == ["JS", "JL", "J"]
    assert encode(defect("crack", 5), PIPE, None) is None
    assert encode(defect("crack", 5), PIPE, "collapse").main == "COLLAPSE"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("kind,code\ncrak,C", "line 2 has the unknown kind"),
        ("kind,code\ncrack,", "no code"),
        ("kind,code,max\ncrack,C,2", "max"),
        ("kind,code\n", "no codes"),
        ("kind,code,above_mm,up_to_mm\ncrack,A,,3\ncrack,B,2,", "line 3 codes the same crack"),
        ("kind,code,above_mm,up_to_mm\ncrack,A,3,2", "no size"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, text, problem):
    (tmp_path / "codes.csv").write_text(text)
    with pytest.raises(InputError, match=problem):
        scheme(tmp_path / "codes.csv")
    with pytest.raises(UsageError, match="neither a scheme nor a file"):
        scheme("pacp")
