from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from corotrace.models import catalogue
from corotrace.models.catalogue import CATALOGUE, DEFAULT_MODELS, ENSEMBLE
from corotrace.models.classifier import Shape
from corotrace.models.discriminant import RegularisedQda
from corotrace.models.fitting import fit
from corotrace.models.probabilities import at_prevalence, decide
from corotrace.models.storage import pack, unpack

STANDARD = [name for name in DEFAULT_MODELS if name != ENSEMBLE]


def wide(rows, seed, columns=150):
    """Three unequal classes in correlated columns, with gaps, a constant column and an empty one."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat([0, 1, 2], [rows * 6 // 10, rows * 3 // 10, rows // 10]))
    hidden = rng.normal(size=(rows, 8)) + 3 * np.eye(3, 8)[labels]
    values = hidden @ np.random.default_rng(0).normal(size=(8, columns)) + rng.normal(size=(rows, columns))
    values[rng.random(values.shape) < 0.02] = np.nan
    values[:, :2] = [1, np.nan]
    return values.astype(np.float32), np.eye(3, dtype=bool)[labels]


def fitted(classifier, rows, truth, **options):
    shape = Shape(len(rows), rows.shape[1], rows.shape[1], seed=0)
    return fit(classifier, shape, rows, truth, np.arange(len(rows)), **options)


@pytest.mark.parametrize("name", STANDARD)
def test_no_model_collapses_on_wide_data_and_each_survives_saving(name):
    (rows, truth), (unseen, answers) = wide(100, 1), wide(200, 2)
    model = fitted(CATALOGUE[name], rows, truth)
    found = model.predict(unseen)
    assert found.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert roc_auc_score(answers, found) > 0.8
    assert min((found.argmax(axis=1)[answers[:, index]] == index).mean() for index in range(3)) > 0.4
    assert np.array_equal(unpack(pack(model, (150,)), (150,)).predict(unseen), found)


@pytest.mark.parametrize("name", ["knn", "svm", "qda", "naive-bayes", "sgd", "logistic", "decision-tree"])
def test_two_cases_of_each_class_are_enough_to_fit_and_tune(name):
    rows = np.random.default_rng(0).normal(size=(4, 30)).astype(np.float32)
    model = fitted(CATALOGUE[name], rows, np.eye(2, dtype=bool)[[0, 0, 1, 1]], tune=True)
    assert np.isfinite(model.predict(rows)).all()


def test_the_svm_of_a_large_cohort_ranks_as_the_exact_one_does(monkeypatch):
    (rows, truth), (unseen, answers) = wide(300, 1), wide(300, 2)
    exact = roc_auc_score(answers, fitted(CATALOGUE["svm"], rows, truth).predict(unseen))
    monkeypatch.setattr(catalogue, "EXACT_SVM_ROWS", 100)
    monkeypatch.setattr(catalogue, "SVM_LANDMARKS", 100)
    assert roc_auc_score(answers, fitted(CATALOGUE["svm"], rows, truth).predict(unseen)) > exact - 0.02


def test_qda_condenses_a_table_that_is_too_wide_for_it():
    (rows, truth), (unseen, answers) = wide(100, 1, columns=400), wide(200, 2, columns=400)
    model = fit(CATALOGUE["qda"], Shape(100, 400, 0, seed=0), rows, truth, np.arange(100))
    assert catalogue.main_settings(CATALOGUE["qda"], model)["principal components"] == "64"
    assert roc_auc_score(answers, model.predict(unseen)) > 0.9


def test_tuning_leaves_a_bad_default():
    rows, truth = wide(150, 1)
    stunted = lambda shape: CATALOGUE["decision-tree"].build(shape).set_params(min_samples_leaf=140)  # noqa: E731
    tuned = fitted(replace(CATALOGUE["decision-tree"], build=stunted), rows, truth, tune=True)
    assert tuned.heads[0].estimator.min_samples_leaf < 140


def test_each_of_several_labels_is_its_own_question():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 4)).astype(np.float32)
    found = fitted(CATALOGUE["logistic"], rows, rows[:, :2] > 0, multilabel=True).predict(rows)
    assert ((found > 0.5) == (rows[:, :2] > 0)).mean() > 0.93


def test_qda_without_regularisation_is_scikit_learns():
    rng = np.random.default_rng(0)
    labels = np.arange(3000) % 3
    rows = rng.normal(size=(3000, 3)) * (1 + labels[:, None]) + labels[:, None]
    expected = QuadraticDiscriminantAnalysis().fit(rows, labels).predict_proba(rows)
    assert RegularisedQda(0, 0).fit(rows, labels).predict_proba(rows) == pytest.approx(expected, abs=2e-3)


def test_probabilities_of_a_weighted_model_add_up_to_the_prevalence():
    rng = np.random.default_rng(0)
    ill = rng.random(4000) < 0.1
    rows = (rng.normal(size=(4000, 1)) + ill[:, None]).astype(np.float32)
    truth = np.column_stack([~ill, ill])
    found = at_prevalence(fitted(CATALOGUE["logistic"], rows, truth).predict(rows), truth.mean(axis=0), False)
    assert found[:, 1].mean() == pytest.approx(ill.mean(), abs=0.005)


def test_normal_is_never_joined_to_a_vessel():
    found = np.array([[0.1, 0.6, 0.6], [0.9, 0.35, 0.1], [0.35, 0.9, 0.1], [0.2, 0.1, 0.1]])
    assert decide(found, np.full(3, 0.3), ["NOR", "LAD", "RCA"], True, "NOR") == ["LAD+RCA", "NOR", "LAD", "NOR"]
    assert decide(found[:, 1:], np.full(2, 0.3), ["LAD", "RCA"], True, "NOR") == ["LAD+RCA", "LAD", "LAD", "NOR"]
