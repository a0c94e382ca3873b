import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from corotrace.metrics import (
    MetricOptions,
    delong_covariance,
    delong_interval,
    delong_test,
    evaluate_table,
    weighted_auc,
)
from corotrace.metrics.bootstrap import Bootstrap
from corotrace.metrics.calibration import calibration_curve, calibration_line, net_benefit
from corotrace.metrics.ranking import climb, resampled_areas, roc_curve

seeds = st.integers(0, 10_000)


def scored(seed, size=60, digits=1):
    """Three classes. Rounding makes ties."""
    rng = np.random.default_rng(seed)
    truth = np.eye(3, dtype=bool)[np.r_[0, 1, 2, rng.integers(3, size=size - 3)]]
    return truth, special.expit(rng.normal(size=truth.shape) + truth - 1).round(digits)


def sensitivity_at(truth, scores, specificity, weights=None):
    false, true, _ = sk.roc_curve(truth, scores, sample_weight=weights, drop_intermediate=False)
    return true[false <= 1 - specificity + 1e-9].max()


@given(seeds)
def test_areas_agree_with_scikit_learn(seed):
    truth, scores = scored(seed)
    frame = pd.DataFrame(
        {"label": np.array(list("abc"))[truth.argmax(1)]} | {f"p_{c}": scores[:, "abc".index(c)] for c in "cab"}
    )
    ours = evaluate_table(frame, MetricOptions(0, specificity=0.8)).metrics.set_index(["class", "metric"])["value"]
    for average in ("macro", "micro", "weighted"):
        assert ours[average, "auc"] == pytest.approx(sk.roc_auc_score(truth, scores, average=average))
        assert ours[average, "average_precision"] == pytest.approx(
            sk.average_precision_score(truth, scores, average=average)
        )
    assert ours["b", "brier"] == pytest.approx(sk.brier_score_loss(truth[:, 1], scores[:, 1]))
    assert ours["b", "sensitivity_at_specificity"] == pytest.approx(sensitivity_at(truth[:, 1], scores[:, 1], 0.8))
    x, y = roc_curve(climb(truth[:, 1], scores[:, 1]))
    assert np.trapezoid(y, x) == pytest.approx(ours["b", "auc"])


@pytest.mark.parametrize(("size", "digits", "tolerance"), [(80, 1, 1e-5), (300, 9, 1e-5), (12_000, 9, 1e-3)])
def test_each_resample_is_the_figure_under_its_patients_weights(size, digits, tolerance):
    truth, scores = scored(1, size, digits)
    patients = np.arange(size) // 2
    bootstrap = Bootstrap.draw(size // 2, 100, 0)
    ours = resampled_areas(truth[:, 0], scores[:, 0], patients, bootstrap, 0.8)
    weights = bootstrap.weights[bootstrap.unit_of_patient[patients], :5].T.astype(float)
    theirs = [sk.roc_auc_score(truth[:, 0], scores[:, 0], sample_weight=each) for each in weights]
    assert ours["auc"][:5] == pytest.approx(theirs, abs=tolerance)
    assert weighted_auc(truth, scores, weights)[:, 0] == pytest.approx(theirs)
    theirs = [sensitivity_at(truth[:, 0], scores[:, 0], 0.8, each) for each in weights]
    assert ours["sensitivity_at_specificity"][:5] == pytest.approx(theirs, abs=5 * tolerance)
    theirs = [sk.average_precision_score(truth[:, 0], scores[:, 0], sample_weight=each) for each in weights]
    assert np.diff(ours["average_precision"][:5]) == pytest.approx(np.diff(theirs), abs=2 * tolerance)


def test_every_figure_of_proc_is_reproduced(shared):
    data = pd.read_csv(shared / "tables" / "aSAH.csv")
    expected = json.loads((shared / "tables" / "aSAH_expected.json").read_text())
    poor = data["outcome"] == "Poor"
    for marker, area in expected["auc"].items():
        assert delong_interval(poor, data[marker])[0] == pytest.approx(area["value"], rel=1e-10)
        assert delong_covariance(poor, data[marker])[0, 0] == pytest.approx(
            expected["delong_variance"][marker]["value"], rel=1e-10
        )
    for pair in expected["delong_covariance"]:
        assert delong_covariance(poor, data[pair["a"]], data[pair["b"]])[0, 1] == pytest.approx(
            pair["value"], rel=1e-10
        )
    limits = expected["delong_ci95"]["ndka"]
    assert delong_interval(poor, data["ndka"])[1:] == pytest.approx((limits["low"], limits["high"]), rel=1e-10)
    for pair in expected["delong_paired_test"]:
        wanted = (*pair["difference_ci95"], pair["p_two_sided"])
        test = delong_test(poor, data[pair["a"]], data[pair["b"]])
        assert (test.low, test.high, test.p_value, test.z) == pytest.approx((*wanted, pair["z"]), rel=1e-9)
        models = [
            pd.DataFrame({"model": m, "case": data.index, "label": data["outcome"], "p_Poor": data[m]})
            for m in (pair["a"], pair["b"])
        ]
        table = evaluate_table(pd.concat([models[0], models[1][::-1]])).comparisons.set_index(["class", "metric"])
        for name in ("Poor", "Good", "macro"):
            assert tuple(table.loc[(name, "auc"), ["low", "high", "p_value"]]) == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize(("shift", "stretch"), [(0, 1), (4, 0.2), (-3, 2)])
def test_the_calibration_line_is_that_of_a_logistic_regression(shift, stretch):
    rng = np.random.default_rng(0)
    risk = rng.normal(size=500)
    truth, logit = rng.random(500) < special.expit(risk), shift + stretch * risk
    intercept, slope = calibration_line(truth, special.expit(logit))
    assert slope.value == pytest.approx(
        LogisticRegression(C=1e12, tol=1e-10).fit(logit[:, None], truth).coef_[0, 0], rel=1e-4
    )
    assert intercept.value == pytest.approx(
        optimize.brentq(lambda a: (special.expit(a + logit) - truth).sum(), -9, 9), abs=1e-4
    )


def test_scores_that_separate_the_classes_have_no_slope():
    assert calibration_line(np.array([False, False, True, True]), np.array([0.1, 0.2, 0.8, 0.9]))[1] is None


def test_calibration_groups_and_net_benefit_by_hand():
    truth, probabilities = np.array([1, 1, 0, 1, 0, 0], bool), np.array([0.8, 0.8, 0.8, 0.2, 0.2, 0.2])
    assert np.allclose(calibration_curve(truth, probabilities), [[0.2, 0.8], [1 / 3, 2 / 3]])
    assert net_benefit(truth, probabilities, np.array([0.2, 0.5, 0.9])) == pytest.approx([(3 - 3 / 4) / 6, 1 / 6, 0])
