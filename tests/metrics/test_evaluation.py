import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from benchmarks.coverage import Scenario, coverage, simulate
from corotrace.errors import UsageError
from corotrace.metrics import MetricOptions, delong_interval, evaluate_table, figures_by, from_counts, holm

QUICK = MetricOptions(resamples=300)


def cohort(patients=150, rows_each=1, models=1):
    return simulate(Scenario("", patients, (0.2, 0.3, 0.5), 1.3, rows_each), patients, np.random.default_rng(0), models)


def figure(frame, name, metric, options=None):
    return evaluate_table(pd.DataFrame(frame), options).figure(
        "all", "0" if "model" in frame else "model", name, metric
    )


@pytest.mark.parametrize(("hits", "cases"), [(0, 12), (12, 12), (1, 1), (7, 20), (90, 100)])
def test_a_proportion_of_independent_cases_gets_jeffreys_interval(hits, cases):
    low, high = stats.beta.ppf([0.025, 0.975], hits + 0.5, cases - hits + 0.5)
    wanted = pytest.approx((hits / cases, low * (hits > 0), high if hits < cases else 1), abs=0.012)
    frame = {"label": ["y"] * cases + ["n"] * 9, "predicted": ["y"] * hits + ["n"] * (cases - hits + 9)}
    options = MetricOptions(resamples=20_000)
    assert figure(frame, "y", "recall", options) == wanted
    table = from_counts(hits, 0, cases - hits, 9, options=options).set_index(["class", "metric"])
    assert tuple(table.loc[("positive", "recall"), ["value", "low", "high"]]) == wanted


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from(["a", "b", "a+c"]), st.sampled_from([0, 0.3, 1, np.nan])),
        max_size=8,
    )
)
def test_every_rate_has_an_open_interval_within_range_or_a_reason(rows):
    frame = pd.DataFrame([("a", "a", 1.0), *rows], columns=["label", "predicted", "p_a"])
    table = evaluate_table(frame, QUICK).metrics
    assert (table.loc[table["value"].isna(), "note"] != "").all()
    rates = table[table["value"].notna() & ~table["metric"].str.fullmatch("tp|fp|fn|tn|support|calibration.*|lr_.*")]
    assert ((rates["low"] <= rates["value"]) & (rates["value"] <= rates["high"]) & (rates["low"] < rates["high"])).all()
    assert (rates["high"] <= 1 + 1e-12).all()
    assert (rates["low"] >= np.where(rates["metric"].isin(["mcc", "kappa"]), -1, 0)).all()


def test_one_positive_that_ranks_first_proves_little():
    value, low, high = figure({"label": ["y"] + ["n"] * 50, "p_y": np.linspace(1, 0, 51)}, "y", "auc")
    assert (value, high) == (1, 1)
    assert low < 0.3


def test_a_high_auc_of_30_positives_is_little_wider_than_by_delong():
    rng = np.random.default_rng(0)
    ill = np.arange(330) < 30
    scores = rng.normal(size=330) + 2.2 * ill
    _, low, high = figure({"label": np.where(ill, "y", "n"), "p_y": scores}, "y", "auc")
    assert 1 < (high - low) / np.ptp(delong_interval(ill, scores)[1:]) < 1.35


def test_two_classes_give_one_figure_one_interval():
    frame = simulate(Scenario("", 30, (0.3, 0.7), 1.3), 30, np.random.default_rng(0))
    frame["patient"] = frame["patient"].where(frame["label"] == "A", 100 + frame["patient"] // 4)
    result = evaluate_table(frame, QUICK)
    for same in (
        [("A", "recall"), ("B", "specificity")],
        [("A", "accuracy"), ("B", "accuracy"), ("overall", "accuracy")],
        [("A", "auc"), ("B", "auc"), ("macro", "auc")],
    ):
        assert np.ptp([result.figure("all", "0", *key) for key in same], axis=0).max() < 1e-5


def test_copying_a_patients_rows_does_not_narrow_an_interval():
    once = cohort()
    copies = pd.concat([once] * 9).drop(columns="case")
    for key in (("A", "recall"), ("macro", "auc"), ("overall", "mcc")):
        assert figure(copies, *key) == pytest.approx(figure(once, *key), abs=1e-5)
        assert np.ptp(figure(copies.drop(columns="patient"), *key)) < 0.45 * np.ptp(figure(once, *key))


def test_intervals_cover_the_truth_when_patients_have_several_rows(monkeypatch):
    monkeypatch.setattr("benchmarks.coverage.RESAMPLES", 200)
    monkeypatch.setattr("benchmarks.coverage.POPULATION_ROWS", 100_000)
    found = coverage(Scenario("", 50, (0.4, 0.6), 1.0, rows_each=4), studies=80)
    assert 91 < found[["A recall", "A specificity", "A auc", "macro f1", "overall mcc"]].mean() < 99
    assert found["baseline: A auc"] < 85


def test_the_order_of_rows_and_columns_changes_nothing_and_the_seed_does():
    frame = cohort(models=2)
    shuffled = frame.groupby("model").sample(frac=1, random_state=0).iloc[:, ::-1]
    first, second = evaluate_table(frame, QUICK), evaluate_table(shuffled, QUICK)
    pd.testing.assert_frame_equal(first.metrics, second.metrics, atol=1e-5)
    pd.testing.assert_frame_equal(first.comparisons, second.comparisons, atol=1e-5)
    assert not first.metrics["low"].equals(evaluate_table(frame, MetricOptions(300, seed=1)).metrics["low"])


def test_each_vessel_of_a_combined_label_is_its_own_question():
    frame = pd.DataFrame(
        {
            "label": ["LAD+RCA", "LAD", "NOR", "RCA", "NOR"],
            "predicted": ["LAD", "LAD+RCA", "OTHER", "RCA", "LAD"],
            "p_LAD": [0.9, 0.6, 0.1, 0.2, 0.7],
            "p_RCA": [0.4, 0.6, 0.1, 0.9, 0.2],
        }
    )
    result = evaluate_table(frame, QUICK)
    assert result.classes == ("LAD", "RCA")
    assert [result.figure("all", "model", "RCA", cell)[0] for cell in ("tp", "fp", "fn", "tn")] == [1, 1, 1, 2]
    assert not {"mcc", "kappa", "balanced_accuracy"} & set(result.metrics["metric"])
    assert "yes/no question" in result.notes[0]
    assert evaluate_table(pd.DataFrame({"label": ["2", "3+"], "predicted": ["2", "3+"]})).classes == ("2", "3+")


def test_nan_scores_leave_the_counts_alone_and_are_reported():
    frame = cohort()
    frame.loc[[3, 4], "p_A"], frame.loc[5, "label"] = np.nan, None
    result, rest = evaluate_table(frame, QUICK), frame.dropna()
    assert result.figure("all", "0", "A", "auc")[0] == pytest.approx(
        sk.roc_auc_score(rest["label"] == "A", rest["p_A"])
    )
    assert result.figure("all", "0", "overall", "support")[0] == 149
    assert result.classes == ("A", "B", "C")
    assert "no label: row 5" in result.notes[0]
    assert "2 rows (3 and 4)" in result.notes[1]


def test_classes_that_one_side_lacks_are_counted_and_scores_that_are_all_nan_are_named():
    frame = pd.DataFrame({"label": list("aabb"), "predicted": list("accc"), "p_a": np.nan, "p_d": np.nan})
    notes = " ".join(evaluate_table(frame, QUICK).notes)
    assert "never in the predictions: b (2 rows)" in notes
    assert "never in the labels: c (3 rows) and d (only a score)" in notes
    assert "no scores" in notes


def test_one_class_and_constant_scores_get_an_answer_and_a_note():
    alone = evaluate_table(pd.DataFrame({"label": ["a"] * 4, "predicted": list("aaab"), "p_a": [0.9, 0.8, 0.7, 0.1]}))
    assert alone.figure("all", "model", "a", "recall")[0] == 0.75
    assert np.isnan(alone.figure("all", "model", "macro", "auc")).all()
    assert any("Every label is a" in note for note in alone.notes)
    flat = evaluate_table(pd.DataFrame({"label": list("abab"), "p_a": 0.5}))
    assert flat.figure("all", "model", "a", "auc")[0] == 0.5
    assert any("same score" in note for note in flat.notes)


def test_a_score_that_is_no_probability_gives_areas_but_no_threshold_or_calibration():
    table = evaluate_table(pd.DataFrame({"label": list("aabb"), "p_b": [1, 3, 2, 5]})).metrics
    assert set(table.loc[table["metric"] == "auc", "value"].round(2)) >= {0.75}
    assert not {"recall", "brier"} & set(table["metric"])
    assert table.loc[table["class"] == "micro", "value"].isna().all()


def test_draws_are_averaged_and_training_rows_are_kept_apart():
    frame = cohort(models=2).rename(columns={"model": "draw"}).assign(split="test")
    result = evaluate_table(pd.concat([frame.assign(split="train", predicted=frame["label"]), frame]), QUICK)
    each = [sk.accuracy_score(rows["label"], rows["predicted"]) for _, rows in frame.groupby("draw")]
    assert result.figure("all", "model", "overall", "accuracy")[0] == pytest.approx(np.mean(each))
    assert list(result.by_draw.query("`class` == 'overall' and metric == 'accuracy'")["value"]) == pytest.approx(each)
    assert result.other_splits["train"].figure("all", "model", "overall", "accuracy")[0] == 1


def test_subgroups_are_judged_on_their_own_rows():
    table = figures_by(cohort().assign(sex=["f", "m", "m"] * 50), "sex", QUICK)
    assert table.query("`class` == 'overall' and metric == 'support'").set_index("sex")["value"].to_dict() == {
        "f": 50,
        "m": 100,
    }


def test_holm_by_hand():
    assert holm([0.01, 0.04, np.nan, 0.03, 0.6]) == pytest.approx([0.04, 0.09, np.nan, 0.09, 0.6], nan_ok=True)


@pytest.mark.parametrize(("rows_each", "method"), [(1, "DeLong"), (3, "patient bootstrap")])
def test_delong_is_used_only_where_each_patient_has_one_row(rows_each, method):
    pairs = evaluate_table(cohort(rows_each=rows_each, models=3), QUICK).comparisons.query(
        "`class` == 'A' and metric == 'auc'"
    )
    assert list(pairs["method"]) == [method] * 3
    assert list(pairs["p_adjusted"]) == pytest.approx(holm(pairs["p_value"]))


def test_the_bootstrap_test_is_close_to_mcnemars_and_to_delongs():
    frame = cohort(400, models=2)
    rows = evaluate_table(frame).comparisons.set_index(["class", "metric"])
    a, b = ((each["label"] == each["predicted"]).to_numpy() for _, each in frame.groupby("model"))
    assert rows.loc[("overall", "accuracy"), "p_value"] == pytest.approx(
        stats.chi2.sf((a.sum() - b.sum()) ** 2 / (a != b).sum(), 1), abs=0.03
    )
    doubled = evaluate_table(pd.concat([frame, frame.assign(case=frame["case"] + 400)])).comparisons.set_index(
        ["class", "metric"]
    )
    assert doubled.loc[("macro", "auc"), "low"] == pytest.approx(rows.loc[("macro", "auc"), "low"], abs=0.004)


def test_one_discordant_case_is_no_evidence_and_equal_models_do_not_differ():
    a = cohort().assign(model="a")
    b = a.assign(
        model="b", predicted=a["predicted"].mask(a.index == (a["label"] != a["predicted"]).idxmax(), a["label"])
    )
    pairs = evaluate_table(pd.concat([a, b]), QUICK).comparisons
    assert pairs["p_value"].min() > 0.2
    assert set(pairs.loc[pairs["metric"] == "auc", "p_value"]) == {1}


def test_models_are_compared_on_the_cases_that_both_have():
    frame = cohort(models=2).drop(index=range(30))
    frame.loc[40, "p_A"] = np.nan
    result = evaluate_table(frame, QUICK)
    a, b = (
        sk.roc_auc_score(rows["label"] == "A", rows["p_A"])
        for _, rows in frame.query("case >= 30 and case != 40").groupby("model")
    )
    assert result.comparisons.set_index(["class", "metric"])["difference"]["A", "auc"] == pytest.approx(a - b)
    assert any("cases that both have" in note for note in result.notes)


@pytest.mark.parametrize(
    ("spoil", "note"),
    [
        (lambda frame: frame.drop(columns="case"), 'no "case" column'),
        (lambda frame: frame.assign(case=frame["case"] // 2), "more than once"),
        (lambda frame: frame.assign(case=frame["case"] * (1 - 2 * frame["model"]) % 150), "differ on their labels"),
    ],
)
def test_rows_that_cannot_be_paired_are_not_compared(spoil, note):
    result = evaluate_table(spoil(cohort(models=2)), QUICK)
    assert result.comparisons.empty
    assert note in result.notes[0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"label": [None, None], "predicted": ["a", "b"]}, "No row has a label"),
        ({"label": ["a", "b"], "p_a": [np.nan, np.nan]}, "both a label and a prediction"),
        ({"label": ["a", "b"], "predicted": ["x", "y"]}, "--map"),
        ({"label": ["macro", "b"], "predicted": ["b", "b"]}, "names an average"),
        ({"label": range(300), "predicted": range(300)}, "the limit is 200"),
    ],
)
def test_a_table_with_nothing_to_judge_gets_a_plain_message(columns, message):
    with pytest.raises(UsageError, match=message):
        evaluate_table(pd.DataFrame(columns))
