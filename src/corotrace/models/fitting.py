"""Fit one classifier on one training set. Whatever is learnt from data is learnt here, and from that set alone."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ParameterGrid
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from corotrace.models.calibration import Platt, fit_platt
from corotrace.models.classifier import Classifier, Estimator, Shape
from corotrace.models.folds import assign_folds

INNER_FOLDS = 3
# A calibrator has a handful of weights, which this many held-out rows fix well enough.
CALIBRATION_ROWS = 400

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Head:
    """The answer to one question: which class, or yes or no."""

    estimator: Estimator
    prior: np.ndarray
    """The class shares that the estimator's probabilities assume."""
    calibrator: Platt | None = None

    def predict(self, rows: np.ndarray) -> np.ndarray:
        if self.calibrator is not None:
            return self.calibrator(_scores(self.estimator, rows))
        odds = self.estimator.predict_proba(rows) / self.prior
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A trained classifier: one head that picks a class, or one head for each class if several can be true."""

    preparation: Estimator | None
    heads: list[Head]
    multilabel: bool

    def prepared(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.preparation is None else self.preparation.transform(rows)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Probabilities as if all classes were equally common, shape (rows, classes)."""
        prepared = self.prepared(rows)
        if self.multilabel:
            return np.column_stack([head.predict(prepared)[:, 1] for head in self.heads])
        return self.heads[0].predict(prepared)


def fit(
    classifier: Classifier,
    shape: Shape,
    rows: np.ndarray,
    truth: np.ndarray,
    groups: np.ndarray,
    *,
    multilabel: bool = False,
    tune: bool = False,
    watch: Split | None = None,
) -> Fitted:
    """Train on `rows`, whose classes are the true cells of `truth` (rows, classes). Inner folds keep `groups` whole.

    `watch` is held-out rows and truth. A network that is fine-tuned scores them after each epoch for its
    `history_`, and may not learn from them, nor stop by them.
    """
    if classifier.fine_tune and shape.options.fine_tune:
        return classifier.fine_tune(shape, (rows, truth), multilabel, watch)
    preparation = classifier.prepare(shape)
    unfinished = Fitted(preparation if preparation is None else preparation.fit(rows), [], multilabel)
    prepared = unfinished.prepared(rows)
    heads = []
    for labels in _questions(truth, multilabel):
        estimator = classifier.build(shape)
        search = classifier.grid if tune and not classifier.costly(shape.options) else {}
        splits = _inner_splits(labels, groups, shape.seed) if search or classifier.calibrate else []
        if search and splits:
            estimator.set_params(**_search(estimator, search, prepared, labels, splits))
        trained = _train(estimator, prepared, labels)
        prior = np.bincount(labels, compute_sample_weight("balanced", labels) if _weighs(estimator) else None)
        calibrator = _calibrator(estimator, trained, prepared, labels, splits) if classifier.calibrate else None
        heads.append(Head(trained, prior / prior.sum(), calibrator))
    return Fitted(unfinished.preparation, heads, multilabel)


def _questions(truth: np.ndarray, multilabel: bool) -> list[np.ndarray]:
    return list(truth.T.astype(int)) if multilabel else [truth.argmax(axis=1)]


def _weighs(estimator: Estimator) -> bool:
    return has_fit_parameter(estimator, "sample_weight")


def _train(estimator: Estimator, rows: np.ndarray, labels: np.ndarray) -> Estimator:
    extra = {"sample_weight": compute_sample_weight("balanced", labels)} if _weighs(estimator) else {}
    # Checking its input again takes scikit-learn longer than growing a small tree.
    with warnings.catch_warnings(), config_context(assume_finite=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        return clone(estimator).fit(rows, labels, **extra)


def _scores(estimator: Estimator, rows: np.ndarray) -> np.ndarray:
    """Unbounded scores for a calibrator, shape (rows, classes)."""
    if hasattr(estimator, "predict_joint_log_proba"):
        return estimator.predict_joint_log_proba(rows)
    scores = estimator.decision_function(rows)
    return scores if scores.ndim == 2 else np.column_stack([-scores, scores])


def _inner_splits(labels: np.ndarray, groups: np.ndarray, seed: int) -> list[Split]:
    """Only the splits that have every class on both sides: a tiny training set may have none."""
    folds = assign_folds(labels, groups, INNER_FOLDS, seed)
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(INNER_FOLDS)]
    return [split for split in splits if all(len(set(labels[side])) == labels.max() + 1 for side in split)]


def _calibrator(
    estimator: Estimator, trained: Estimator, rows: np.ndarray, labels: np.ndarray, splits: list[Split]
) -> Platt:
    enough = splits[: -(-CALIBRATION_ROWS * INNER_FOLDS // len(rows))]
    held_out = [(_train(estimator, rows[train], labels[train]), test) for train, test in enough]
    held_out = held_out or [(trained, np.arange(len(rows)))]
    scores = np.vstack([_scores(model, rows[test]) for model, test in held_out])
    known = np.concatenate([labels[test] for _, test in held_out])
    return fit_platt(scores, known)


def _search(estimator: Estimator, grid: Any, rows: np.ndarray, labels: np.ndarray, splits: list[Split]) -> dict:
    """The settings with the best mean AUC over the inner folds. The defaults run first, and so win ties."""

    def auc(settings: dict, train: np.ndarray, test: np.ndarray) -> float:
        if settings.get("n_neighbors", 0) > len(train):
            return 0.0
        model = _train(clone(estimator).set_params(**settings), rows[train], labels[train])
        scores = model.predict_proba(rows[test]) if hasattr(model, "predict_proba") else _scores(model, rows[test])
        return float(roc_auc_score(np.eye(labels.max() + 1)[labels[test]], scores))

    candidates: list[dict[str, Any]] = [{}, *ParameterGrid(dict(grid))]
    return max(candidates, key=lambda settings: np.mean([auc(settings, *split) for split in splits]))
