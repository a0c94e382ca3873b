import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corotrace.errors import UsageError
from corotrace.formats.sheet import read_sheet, sheet_from_frame
from corotrace.study.angiography_options import AngiographyOptions
from corotrace.study.stenosis import BLANK, MULTI_VESSEL, STRADDLING, UNREADABLE, label_stenosis

THREE = "LAD=LAD,LCX=LCX,RCA=RCA"
CELLS = {
    "LAD": [
        "80",
        "80%",
        "8.0E+01",
        "70",
        "70-90%",
        "70% to 90%",
        ">70",
        "≥70",
        "70+",
        "CTO",
        "Occluded",
        "Stenotic",
        "severe",
        "72,5",
        "８０",
        "prox 30%, mid 80%",
        "100% (CTO)",
    ],
    "NOR": [
        "0",
        "1",
        "69.9",
        "<70",
        "< 50 %",
        "40–60",
        "Normal",
        "normal.",
        "mild-moderate",
        "non-obstructive",
        "0.5%",
    ],
    STRADDLING: ["50-70%", ">50", "≤70", "moderate to severe"],
    UNREADABLE: ["stent", "120", "-5", "90-70", "2024-10-20", "not occluded", "50,70", "80?", ">0.7", "FFR 0.8"],
    BLANK: ["", "n/a", "?", "-"],
}


def label(rows, stenosis=THREE, **options):
    sheet = sheet_from_frame(pd.DataFrame(rows, columns=["LAD", "LCX", "RCA", "LM"][: len(rows[0])]), "cath.csv")
    return label_stenosis(sheet, AngiographyOptions(stenosis=stenosis, **options))


def outcomes(rows, *arguments, **options):
    found = label(rows, *arguments, **options)
    return list(found.labels + found.reasons)


@pytest.mark.parametrize("meaning", CELLS)
def test_cells_are_read_as_they_are_typed(meaning):
    rows = [[cell, 0, 10] for cell in CELLS[meaning]]
    assert outcomes(rows) == [meaning] * len(rows)
    assert len(label(rows).problems) == len(rows) * (meaning in (STRADDLING, UNREADABLE))


def test_a_problem_names_its_row_column_and_cell():
    [problem] = label([[0, 0, 0], [10, "50-80%", 0]]).problems
    assert str(problem) == 'cath.csv, row 3: LCX: "50-80%" straddles the threshold of 70%'


def test_small_numbers_are_fractions_or_flags_only_where_the_whole_column_says_so():
    assert outcomes([["0.7", "0.3", "1"], ["0.69", "0", "0"]]) == ["LAD+RCA", "NOR"]
    assert outcomes([[1, 0, 1], [0, 0, 0]]) == ["LAD+RCA", "NOR"]
    assert "flags" in label([[1, 0, 1]]).notes[0]
    assert outcomes([["0.8", "0", "0"], ["80", "0", "0"], ["1", "0", "0"]]) == [UNREADABLE, "LAD", UNREADABLE]
    with pytest.raises(UsageError, match="seem to be grades"):
        label([[4, 0, 2], [5, 1, 3]])


@given(st.lists(st.tuples(*[st.sampled_from([0, 10, 49, 50, 69, 70, 100])] * 4), min_size=1, max_size=9))
def test_each_question_follows_from_the_vessels_and_the_left_main_counts_twice(rows):
    def ask(groups):
        return outcomes(rows, f"{THREE},LM=LM", groups=groups)

    vessels = [
        ["LAD"] * (a >= 70 or m >= 50) + ["LCX"] * (c >= 70 or m >= 50) + ["RCA"] * (r >= 70) for a, c, r, m in rows
    ]
    assert ask("vessel") == ["+".join(each) or "NOR" for each in vessels]
    assert ask("single-vessel") == [MULTI_VESSEL if each[1:] else [*each, "NOR"][0] for each in vessels]
    assert ask("any") == ["CAD" if each else "NOR" for each in vessels]
    assert ask("count") == [str(len(each)) for each in vessels]
    grades = {0: "0%", 10: "1-24%", 49: "25-49%", 50: "50-69%", 69: "50-69%", 70: "70-99%", 100: "100%"}
    assert ask("severity") == [grades[max(row)] for row in rows]


def test_a_blank_costs_a_label_only_where_it_could_change_it():
    rows = [["90", "", "0"], ["0", "", "0"], ["100", "90", ""]]
    assert outcomes(rows) == [BLANK] * 3
    assert outcomes(rows, groups="any") == ["CAD", BLANK, "CAD"]
    assert outcomes(rows, groups="single-vessel") == [BLANK, BLANK, MULTI_VESSEL]
    assert outcomes(rows, groups="severity", cuts="50,70") == ["70-100%", BLANK, "70-100%"]
    assert outcomes([["Stenotic", "0", "0"]], groups="severity") == [UNREADABLE]


def test_the_threshold_is_the_users_and_stands_in_the_rule():
    found = label([["50-60", "40", "Stenotic"]], threshold=50)
    assert list(found.labels) == ["LAD+RCA"]
    assert "50% or more" in found.rule


def test_the_z_alizadeh_extension_has_its_published_positives(shared):
    sheet = read_sheet(shared / "tables" / "z-alizadeh-sani-extension.xlsx")
    labels = label_stenosis(sheet, AngiographyOptions(stenosis=THREE)).labels
    assert [sum(vessel in each for each in labels) for vessel in ("LAD", "LCX", "RCA")] == [177, 119, 114]


@pytest.mark.parametrize(
    "options",
    [
        {"stenosis": "LAD"},
        {"stenosis": "LAD=a,PDA=b"},
        {"stenosis": "LAD=a,LAD=b"},
        {"stenosis": "LAD=a", "groups": "count"},
        {"stenosis": THREE, "threshold": 0.7},
        {"stenosis": THREE, "cuts": "50"},
        {"stenosis": THREE, "window": 7},
        {"groups": "any"},
        {"angio_date": "when"},
    ],
)
def test_options_that_cannot_be_meant_are_refused(options):
    with pytest.raises(UsageError):
        AngiographyOptions(**options)
