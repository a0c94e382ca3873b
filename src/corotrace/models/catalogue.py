"""The classifiers that a study can compare, with settings for small and wide data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from corotrace.models.boosters import Catboost, Xgboost
from corotrace.models.classifier import Classifier, Estimator, Shape
from corotrace.models.discriminant import RegularisedQda
from corotrace.models.fitting import Fitted
from corotrace.models.image_networks import NETWORKS
from corotrace.models.preparation import Prepare
from corotrace.models.representations import beat_features, embedding

# Up to this many rows, ensembles get shallower trees and smaller steps.
SMALL_ROWS = 500
# An exact SVM's time grows with the square of the rows. Beyond this many, the kernel is approximated.
EXACT_SVM_ROWS = 3000
SVM_LANDMARKS = 800
SVM_COMPONENTS = 100
# QDA's time grows with the cube of the columns, so a wider table is condensed as an ECG is.
QDA_COLUMNS = 200
# A tree gains little from seeing more rows than this, when there are many trees.
ROWS_PER_TREE = 4000


def scaled(shape: Shape) -> Prepare:
    return Prepare()


def _components(count: int, whiten: float, shape: Shape) -> Prepare:
    return Prepare(shape.ecg_columns, count, whiten)


def condensed(count: int, whiten: float = 0.5) -> Callable[[Shape], Prepare]:
    return partial(_components, count, whiten)


def _column_share(shape: Shape, columns: int) -> float:
    """Neighbouring beat samples say nearly the same, so a tree needs to see only a few of them."""
    return min(1.0, max(columns / shape.columns, 0.02))


def _knn(shape: Shape) -> Estimator:
    neighbours = min(round(np.sqrt(shape.rows)), 75)
    return KNeighborsClassifier(neighbours, metric="cosine" if shape.ecg_columns else "manhattan", algorithm="brute")


def _sgd(shape: Shape) -> Estimator:
    return SGDClassifier(
        "modified_huber", alpha=40 / shape.rows, learning_rate="constant", eta0=0.002, average=True,
        max_iter=max(10, 30_000 // shape.rows), tol=None, random_state=shape.seed,
    )  # fmt: skip


def logistic(shape: Shape) -> Estimator:
    return LogisticRegression(C=min(1.0, 8 / shape.columns), max_iter=300, tol=1e-3)


def _qda_preparation(shape: Shape) -> Prepare:
    return Prepare(shape.columns if shape.columns - shape.ecg_columns > QDA_COLUMNS else shape.ecg_columns, 64)


def _svm_preparation(shape: Shape) -> Estimator:
    components = Prepare(shape.ecg_columns, SVM_COMPONENTS, whiten=0.25)
    if shape.rows <= EXACT_SVM_ROWS:
        return components
    kernel = Nystroem(gamma=_gamma(shape), n_components=SVM_LANDMARKS, random_state=shape.seed)
    return make_pipeline(components, kernel)


def _gamma(shape: Shape) -> float:
    return 0.6 / (shape.columns - shape.ecg_columns + min(shape.ecg_columns, SVM_COMPONENTS))


def _svm(shape: Shape) -> Estimator:
    if shape.rows <= EXACT_SVM_ROWS:
        return OneVsRestClassifier(
            SVC(C=3.0 if shape.ecg_columns else 1.0, gamma=_gamma(shape), class_weight="balanced")
        )
    return OneVsRestClassifier(LinearSVC(C=0.5, dual=True, tol=0.1, class_weight="balanced", random_state=shape.seed))


def _tree(shape: Shape) -> Estimator:
    return DecisionTreeClassifier(
        criterion="entropy", max_depth=8, min_samples_leaf=max(1, round(np.sqrt(shape.rows) / 1.5)),
        max_features=_column_share(shape, 150), random_state=shape.seed,
    )  # fmt: skip


def _forest(shape: Shape) -> Estimator:
    return RandomForestClassifier(
        n_estimators=100 if shape.rows > SMALL_ROWS else 200, criterion="entropy",
        min_samples_leaf=3 if shape.rows > 100 else 1,
        max_features=min(16, round(np.sqrt(shape.columns))), max_samples=min(shape.rows, ROWS_PER_TREE),
        random_state=shape.seed,
    )  # fmt: skip


def _adaboost(shape: Shape) -> Estimator:
    stump = DecisionTreeClassifier(max_depth=2 if shape.rows > SMALL_ROWS else 1, max_features=_column_share(shape, 12))
    return AdaBoostClassifier(stump, n_estimators=60, learning_rate=0.6, random_state=shape.seed)


def _xgboost(shape: Shape) -> Estimator:
    rounds, depth, rate = (150, 2, 0.05) if shape.rows <= SMALL_ROWS else (200, 4, 0.075)
    return Xgboost(rounds, depth, rate, min(0.5, _column_share(shape, 24)), shape.seed)


def _catboost(shape: Shape) -> Estimator:
    rounds, depth, rate = (250, 4, 0.04) if shape.rows <= SMALL_ROWS else (500, 5, 0.08)
    return Catboost(rounds, depth, rate, min(0.5, _column_share(shape, 22)), shape.seed)


def _on_features(name: str, summary: str, build: Callable[[Shape], Estimator], **more: Any) -> Classifier:
    more.setdefault("prepare", scaled)
    return Classifier(name, summary, build, beat_features, **more)


_STRENGTHS = {"C": (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)}
_BOOSTING = {"depth": (2, 4, 6), "rate": (0.03, 0.1)}
_STANDARD = (
    _on_features(
        "knn", "k nearest neighbours, k being the square root of the training size", _knn,
        prepare=condensed(32), grid={"n_neighbors": (5, 11, 21, 41, 81)}, keeps_rows=True,
    ),
    _on_features(
        "sgd", "a linear model with modified Huber loss, by averaged stochastic gradient descent", _sgd,
        prepare=condensed(100), grid={"alpha": (0.001, 0.01, 0.1, 1.0)}, calibrate=True,
    ),
    _on_features(
        "qda", "quadratic discriminant analysis with Friedman's regularisation", lambda shape: RegularisedQda(),
        prepare=_qda_preparation, grid={"pooling": (0.4, 0.7, 0.95), "ridge": (0.1, 0.3, 0.7)}, calibrate=True,
    ),
    _on_features(
        "adaboost", "AdaBoost on shallow trees", _adaboost,
        grid={"learning_rate": (0.2, 0.5, 1.0), "estimator__max_depth": (1, 3)}, calibrate=True,
    ),
    _on_features("xgboost", "XGBoost's gradient-boosted trees", _xgboost, grid=_BOOSTING, libraries=("xgboost",)),
    _on_features("logistic", "logistic regression with a ridge penalty", logistic, grid=_STRENGTHS),
    _on_features(
        "svm", "a support vector machine with a Gaussian kernel", _svm,
        prepare=_svm_preparation, grid={"estimator__C": (0.3, 1.0, 3.0, 10.0)}, calibrate=True, keeps_rows=True,
    ),
    _on_features(
        "naive-bayes", "Gaussian naive Bayes", lambda shape: GaussianNB(var_smoothing=3.0),
        prepare=condensed(24, whiten=1), grid={"var_smoothing": (0.01, 0.3, 3.0, 10.0)}, calibrate=True,
    ),
    _on_features(
        "decision-tree", "a single decision tree", _tree,
        grid={"max_depth": (3, 5, 8), "min_samples_leaf": (5, 15, 40)},
    ),
    _on_features("random-forest", "a random forest", _forest, grid={"min_samples_leaf": (1, 3, 10)}),
    _on_features(
        "catboost", "CatBoost's gradient-boosted trees", _catboost, grid=_BOOSTING, libraries=("catboost",)
    ),
)  # fmt: skip
_TRANSFER = Classifier(
    "transfer", "logistic regression on the embedding of corotrace's shipped network", logistic, embedding,
    prepare=scaled, grid=_STRENGTHS, libraries=("onnxruntime",),
    caveat="transfer builds on a network that was trained on PTB-XL, so its figures mean nothing on ECGs from PTB-XL.",
)  # fmt: skip
_IMAGE_NETWORKS = (
    Classifier(
        name, network.title, logistic, network.represent, prepare=scaled, grid={"C": (0.0001, 0.0003, 0.003, 0.01)},
        costly=lambda options: options.fine_tune, fine_tune=network.fine_tune, explain=network.explain,
        libraries=("torch", "timm"),
    )
    for name, network in NETWORKS.items()
)  # fmt: skip

CATALOGUE = {classifier.name: classifier for classifier in (*_STANDARD, _TRANSFER, *_IMAGE_NETWORKS)}

ENSEMBLE = "ensemble"
# Fixed beforehand, so that the ensemble is no further choice made on the test folds. None keeps training rows.
ENSEMBLE_MEMBERS = ("logistic", "xgboost", "catboost")
DEFAULT_MODELS = (*(classifier.name for classifier in _STANDARD), ENSEMBLE)


# What a methods section needs, beyond the settings that `--tune` searches.
_REPORTED = ("rounds", "n_estimators", "column_share", "max_features", "metric", "estimator__gamma")


def main_settings(classifier: Classifier, fitted: Fitted) -> dict[str, str]:
    """Where the yes/no tasks were tuned differently, each one's value in turn."""
    heads = [head.estimator.get_params() for head in fitted.heads]
    values = {name: [head[name] for head in heads] for name in (*classifier.grid, *_REPORTED) if name in heads[0]}
    if (projection := getattr(fitted.preparation, "projection_", None)) is not None:
        values["principal components"] = [projection.shape[1]]
    texts = {name: [f"{v:.3g}" if isinstance(v, float) else str(v) for v in some] for name, some in values.items()}
    return {name: "/".join(some) if len(set(some)) > 1 else some[0] for name, some in texts.items()}


def _seeded_copy(estimator: Estimator, shape: Shape) -> Estimator:
    copy = clone(estimator)
    unseeded = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unseeded, shape.seed))


def from_estimator(name: str, estimator: Estimator) -> Classifier:
    """An entry for any scikit-learn classifier or pipeline. It is given imputed and scaled features."""
    summary = " ".join(repr(estimator).split())
    calibrate = not hasattr(estimator, "predict_proba")
    return _on_features(name, summary, partial(_seeded_copy, estimator), calibrate=calibrate, keeps_rows=True)
