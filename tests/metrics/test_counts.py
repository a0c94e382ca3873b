import numpy as np
import pandas as pd
import pycm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from corotrace.errors import UsageError
from corotrace.metrics import MetricOptions, confusion_matrix, evaluate_table, from_confusion, from_counts

PLAIN = MetricOptions(resamples=0)
pairs = st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd")), max_size=40).map(
    lambda drawn: tuple(map(list, zip(*drawn, ("a", "a"), ("b", "a"), ("c", "c"), ("d", "b"), strict=True)))
)
PYCM_NAMES = {
    "tp": "TP",
    "fp": "FP",
    "fn": "FN",
    "tn": "TN",
    "support": "P",
    "precision": "PPV",
    "recall": "TPR",
    "f1": "F1",
    "accuracy": "ACC",
    "specificity": "TNR",
    "error_rate": "ERR",
    "type_i_error": "FPR",
    "type_ii_error": "FNR",
    "npv": "NPV",
    "lr_positive": "PLR",
    "lr_negative": "NLR",
}


def values(table, column="value"):
    return table.set_index(["class", "metric"])[column]


def test_every_published_average_follows_from_its_counts(shared):
    counts = pd.read_csv(shared / "tables" / "eleven_models_counts.csv")
    printed = pd.read_csv(shared / "tables" / "eleven_models_totals.csv")
    ours = {
        model: values(from_counts(rows.tp, rows.fp, rows.fn, rows.tn, list(rows["class"]), PLAIN))
        for model, rows in counts.groupby("model")
    }
    assert len(printed) == 154
    for model, name, metric, value in printed.itertuples(index=False):
        assert ours[model][name, metric] == pytest.approx(value, abs=0.005), (model, name, metric)


@given(pairs)
def test_figures_agree_with_scikit_learn(pair):
    actual, predicted = pair
    ours = values(evaluate_table(pd.DataFrame({"label": actual, "predicted": predicted}), PLAIN).metrics)
    for average in ("macro", "micro", "weighted"):
        theirs = sk.precision_recall_fscore_support(actual, predicted, average=average, zero_division=0)[:3]
        assert [ours[average, metric] for metric in ("precision", "recall", "f1")] == pytest.approx(theirs)
    overall = {
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "mcc": sk.matthews_corrcoef,
        "kappa": sk.cohen_kappa_score,
    }
    for metric, score in overall.items():
        assert ours["overall", metric] == pytest.approx(score(actual, predicted), abs=1e-12)
    assert np.array_equal(confusion_matrix(actual, predicted), sk.confusion_matrix(actual, predicted))


@given(pairs)
def test_figures_and_blanks_agree_with_pycm(pair):
    ours, theirs = values(from_confusion(confusion_matrix(*pair), options=PLAIN)), pycm.ConfusionMatrix(*pair)
    for metric, key in PYCM_NAMES.items():
        for name, value in theirs.class_stat[key].items():
            assert ours[name, metric] == pytest.approx(np.nan if value == "None" else value, nan_ok=True, abs=1e-12)
    assert ours["macro", "accuracy"] == pytest.approx(theirs.overall_stat["ACC Macro"])
    assert ours["micro", "specificity"] == pytest.approx(theirs.overall_stat["TNR Micro"])


def test_rows_are_actual_and_a_frames_columns_are_matched_by_name():
    matrix = pd.DataFrame([[1, 7], [5, 2]], index=["ill", "well"], columns=["well", "ill"])
    assert [values(from_confusion(matrix))["ill", cell] for cell in ("tp", "fp", "fn", "tn")] == [7, 2, 1, 5]
    assert [values(from_counts(7, 2, 1, 5))["positive", cell] for cell in ("tp", "fp", "fn", "tn")] == [7, 2, 1, 5]


def test_an_undefined_ratio_is_blank_with_its_reason_and_counts_as_zero_precision():
    table = from_confusion([[4, 0], [6, 0]], ["a", "b"])
    assert np.isnan([values(table, column)["b", "precision"] for column in ("value", "low", "high")]).all()
    assert "never predicted" in values(table, "note")["b", "precision"]
    assert values(table)["macro", "precision"] == 0.2
    assert values(table, "high")["macro", "precision"] < 0.5
    assert np.isnan(values(table)["overall", "mcc"])
    assert (table["note"] != "").equals(table["value"].isna())


def test_a_class_without_cases_does_not_move_an_average():
    without = values(from_confusion([[4, 1], [2, 3]], options=PLAIN))
    with_it = values(from_confusion([[4, 1, 0], [2, 3, 0], [0, 0, 0]], options=PLAIN))
    for name in ("macro", "micro", "weighted", "overall"):
        pd.testing.assert_series_equal(with_it[name], without[name])


def test_huge_counts_do_not_overflow():
    small, huge = (values(from_confusion(np.array([[4, 1], [2, 3]], np.int64) * scale)) for scale in (1, 10**18))
    assert huge["overall", "mcc"] == pytest.approx(small["overall", "mcc"])


def test_a_missing_label_is_no_class():
    assert confusion_matrix(["a", None, "b"], ["a", "b", np.nan]).to_numpy().tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize("matrix", [[[1, 2, 3], [4, 5, 6]], [[1, -1], [0, 2]], [[0, 0], [0, 0]], [[1], [1, 2]]])
def test_what_is_no_confusion_matrix_is_refused(matrix):
    with pytest.raises(UsageError):
        from_confusion(matrix)
