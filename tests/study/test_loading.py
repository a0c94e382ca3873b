import numpy as np
import pandas as pd
import pytest

from corotrace.errors import UsageError
from corotrace.study.files import patients_from_paths
from corotrace.study.loading import SheetError
from corotrace.study.options import StudyOptions
from corotrace.study.plan import plan_study, set_up

ROWS = 60


@pytest.fixture
def plan(tmp_path):
    """Plan a study of a table with these further columns."""

    def planned(columns=None, **options):
        rng = np.random.default_rng(0)
        table = {"label": ["NOR", "LAD"] * (ROWS // 2), "ldl": rng.normal(120, 30, ROWS).round(1)} | (columns or {})
        pd.DataFrame(table).to_csv(tmp_path / "cohort.csv", index=False)
        return plan_study(StudyOptions.gather(tmp_path / "cohort.csv", **({"folds": 3} | options)))

    return planned


@pytest.fixture
def files(tmp_path):
    (tmp_path / "ecg").mkdir()
    names = [f"ecg/p{row // 2}_{row}.JPG" for row in range(ROWS)]
    for name in names:
        (tmp_path / name).touch()
    return names


def features(planned):
    return [column.name for column in planned.cohort.columns]


def test_every_problem_of_a_sheet_is_reported_at_once_by_row(plan, files):
    files[2], files[5] = "ecg/p1_2.jpg", "ecg/gone.png"
    columns = {"file": files, "MRN": ["", *range(1, ROWS)], "age": [*range(ROWS - 1), "sixty"]}
    with pytest.raises(SheetError) as raised:
        plan(columns, features="age")
    assert [str(problem) for problem in raised.value.problems] == [
        "cohort.csv, row 2: MRN is empty",
        'cohort.csv, row 4: no file "ecg/p1_2.jpg". Did you mean "ecg/p1_2.JPG"?',
        'cohort.csv, row 7: no file "ecg/gone.png".',
        'cohort.csv, row 61: age: "sixty" is not a number',
    ]


def test_rows_outside_the_chosen_classes_may_have_problems(plan, files):
    files[0] = "gone.png"
    cohort = plan(
        {"file": files, "label": ["OTHER", *["nor", "LAD"] * 29, "LAD+RCA"]}, patient="none", classes="NOR,lad"
    ).cohort
    assert (len(cohort), cohort.classes, cohort.multilabel) == (58, ("nor", "LAD"), False)


def test_ecgs_of_unknown_patients_stop_the_study(plan, files):
    with pytest.raises(UsageError, match="--patient none"):
        plan({"file": files})
    assert plan({"file": files}, patient_from="{patient}_*").cohort.cases["patient"].nunique() == ROWS // 2


def test_columns_beside_ecgs_are_features_only_when_named(plan, files):
    windows = {"file": [name.replace("/", "\\") for name in files]}
    assert features(plan(windows, patient="none")) == []
    assert features(plan(windows, patient="none", features="LDL")) == ["ldl"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("folder", "p7"), ("{patient}_*", "007"), (r"_(\d+)\.", "2"), ("LAD/{patient}/*", "p7"), ("x{patient}", "")],
)
def test_patients_come_from_paths(pattern, expected):
    assert list(patients_from_paths(np.array(["LAD\\p7\\007_a_2.pdf#2"]), pattern)) == [expected]


def test_ids_row_numbers_dates_and_names_are_never_features(plan):
    rng = np.random.default_rng(1)
    columns = {
        "": range(ROWS),
        "Study ID": rng.integers(0, 9, ROWS),
        "k": rng.permutation(ROWS),
        "chart": rng.choice(900_000, ROWS, replace=False) + 100_000,
        "nr with gaps": [None, *range(1, ROWS)],
        "platelets": rng.choice(300, ROWS, replace=False) * 1000 + 120_000,
        "seen": ["2020-01-05", "2020-02-06", "2021-03-07"] * 20,
        "who": [f"Person {row}" for row in range(ROWS)],
        "history": ["see Mr Roe's letter", "moved", *[""] * (ROWS - 2)],
        "body mass index": rng.integers(18, 40, ROWS),
        "lipid": rng.choice(["high", "low", "?"], ROWS),
    }
    assert features(plan(columns)) == ["body mass index", "ldl", "lipid", "platelets"]
    with pytest.raises(UsageError, match='"k" cannot be a feature'):
        plan(columns, features="k")


def test_a_blank_in_a_column_of_ticks_means_no(plan):
    cohort = plan({"smoker": ["x", "", ""] * 20}, features="smoker").cohort
    assert list(cohort.clinical[:3, 0]) == [1, 0, 0]


def test_an_id_that_repeats_under_an_unusual_name_stops_a_table(plan):
    with pytest.raises(UsageError, match='--patient "ID"'):
        plan({"ID": np.arange(ROWS) // 2})


def test_a_column_whose_name_has_a_comma_can_be_ignored(plan):
    assert features(plan({"age, years": np.arange(ROWS) % 7, "x": 1}, ignore="age, years,x")) == ["ldl"]


def test_columns_that_restate_the_label_are_all_named(plan):
    ill = np.arange(ROWS) % 2
    columns = {"a": ill * (np.arange(ROWS) < 30), "b": ill * (np.arange(ROWS) >= 30), "stent": np.where(ill, "DES", "")}
    with pytest.raises(UsageError, match='--ignore "stent,a,b"'):
        plan(columns)
    assert features(plan(columns, ignore="a,b,stent")) == ["ldl"]
    assert [found.check for found in plan(columns, features="stent").cohort.findings] == ["leak"]


def test_knowing_a_few_patients_by_their_values_is_no_leak(plan):
    who = np.arange(ROWS) // 3
    # Six thresholds of `height` give the labels of these twenty patients, and nothing of anyone else's.
    columns = {"patient": who, "height": 150.5 + who, "label": np.where((who + 1) // 3 % 2, "NOR", "LAD")}
    assert plan(columns).cohort.findings == ()


def test_words_for_one_answer_are_one_category(plan):
    columns = {"dm": ["Y", "yes", "No", "n", "No"] * 12, "sex": ["F", "Male", "female"] * 20, "vhd": ["N", "mild"] * 30}
    cohort = plan(columns | {"label": ["NOR"] * 30 + ["LAD"] * 30}, ignore="ldl").cohort
    assert cohort.clinical[:3].T.tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 1]]


def test_a_category_that_only_the_test_set_has_counts_as_blank_and_is_listed(plan, tmp_path):
    (tmp_path / "test.csv").write_text("label,ldl,valve\nNOR,100,mild\nLAD,150,severe\n")
    cohort = plan({"valve": ["none", "none", "mild"] * 20}, test=tmp_path / "test.csv").cohort
    assert np.isnan(cohort.clinical[-2:, 1]).tolist() == [False, True]
    assert [(found.check, found.subject) for found in cohort.findings] == [("new_category", "test.csv, row 3")]


@pytest.mark.parametrize("names", [("Age (yrs)", "Sex (1=M)"), ("age_at_ecg", "Gender"), ("AGE", "male")])
def test_age_and_sex_are_found_under_their_usual_names(plan, names):
    columns = dict(zip(names, (np.arange(ROWS) % 7 + 50, [0, 0, 1] * 20), strict=True))
    assert "age-sex" in [contender.name for contender in plan(columns).contenders]
    assert "age-sex" not in [each.name for each in plan({"agent": [1, 2, 2] * 20, "sex": "F"}).contenders]


def test_a_folder_gives_classes_and_the_patients_below_them(tmp_path):
    for row in range(12):
        visit = tmp_path / ("LAD", "Normal")[row // 6] / f"p{row // 2}" / f"visit {row}"
        visit.mkdir(parents=True)
        (visit / "ecg.png").touch()
    cohort = plan_study(StudyOptions.gather(tmp_path, patient_from="folder", folds=3)).cohort
    assert (cohort.classes, cohort.normal, cohort.cases["patient"].nunique()) == (("Normal", "LAD"), "Normal", 6)
    (tmp_path / "LAD").rename(tmp_path / "train")
    (tmp_path / "Normal").rename(tmp_path / "Test")
    with pytest.raises(UsageError, match="splits, not classes"):
        plan_study(StudyOptions.gather(tmp_path, patient="none"))


def test_the_vessels_of_the_z_alizadeh_extension_give_cath_away(shared):
    with pytest.raises(UsageError, match='--ignore "LAD,LCX,RCA"'):
        plan_study(StudyOptions.gather(shared / "tables" / "z-alizadeh-sani-extension.xlsx", label="Cath"))


def test_the_z_alizadeh_extension_has_its_published_counts(shared):
    sheet = shared / "tables" / "z-alizadeh-sani-extension.xlsx"
    planned = plan_study(StudyOptions.gather(sheet, stenosis="LAD=LAD,LCX=LCX,RCA=RCA", ignore="Cath"))
    assert list(planned.cohort.truth.sum(axis=0)) == [177, 119, 114]
    assert not {"LAD", "LCX", "RCA", "Cath"} & set(features(planned))


def test_joined_labels_agree_however_they_are_spelled(plan):
    planned = plan({"label": ["LAD", "RCA", "LAD+RCA", "LAD+RCA", "rca + lad", "NOR"] * 10})
    assert (planned.cohort.classes, planned.cohort.multilabel) == (("NOR", "LAD", "RCA"), True)
    assert set(planned.cohort.labels) == {"NOR", "LAD", "RCA", "LAD+RCA"}
    with pytest.raises(UsageError, match="need one label"):
        plan({"label": ["LAD", "RCA", "LAD+RCA"] * 20}, design="random")


def test_a_class_too_small_for_the_folds_gets_a_message(plan):
    with pytest.raises(UsageError, match=r'"LCX" has 4\. Use --folds 4'):
        plan({"label": ["LCX"] * 4 + ["NOR", "LAD"] * 28}, folds=10)


def test_a_row_without_a_label_is_left_out_and_is_no_class(plan):
    cohort = plan({"label": ["", "n/a", *["NOR", "LAD"] * 29]}).cohort
    assert (len(cohort), cohort.classes) == (58, ("NOR", "LAD"))
    assert [(found.check, found.subject) for found in cohort.findings] == [("excluded", "2"), ("excluded", "3")]


@pytest.mark.parametrize(("rule", "first"), [("site=b", 45), ("site", 45), ("date", 48), ("date>=2020-02-10", 40)])
def test_a_site_or_the_latest_dates_are_held_out(plan, rule, first):
    planned = plan({"site": ["A"] * 45 + ["B"] * 15, "date": pd.date_range("2020-01-01", periods=ROWS)}, test_by=rule)
    assert list(np.flatnonzero(planned.cohort.test)) == list(range(first, ROWS))
    assert ("site" in features(planned)) == rule.startswith("date")


def test_a_patient_on_both_sides_leaves_the_test_set_and_007_is_7(plan):
    patients = ["007", *range(100, 158), "7"]
    planned = plan({"site": ["A"] * 45 + ["B"] * 15, "Patient ID": patients}, test_by="site=B")
    cohort = set_up(planned, planned.cohort, None).cohort
    assert cohort.test.sum() == 14
    assert [found.subject for found in cohort.findings if found.check == "leak"] == ["row 61"]
