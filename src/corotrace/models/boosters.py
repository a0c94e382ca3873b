"""XGBoost and CatBoost as estimators whose whole state is the booster's own file, as bytes.

Each library is imported when first used, and runs on one thread: folds are what runs in parallel, and the
figures must not depend on the number of cores.
"""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

# Coarse bins lose nothing on noisy clinical values, and building histograms is most of the time.
BINS = 32


class _Booster(ClassifierMixin, BaseEstimator):
    def __init__(
        self, rounds: int = 200, depth: int = 3, rate: float = 0.1, column_share: float = 1.0, seed: int = 0
    ) -> None:
        self.rounds = rounds
        self.depth = depth
        self.rate = rate
        self.column_share = column_share
        self.seed = seed


class Xgboost(_Booster):
    def fit(self, rows: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        import xgboost

        self.classes_, codes = np.unique(labels, return_inverse=True)
        settings = {
            "objective": "binary:logistic",
            "max_depth": self.depth,
            "eta": self.rate,
            "colsample_bytree": self.column_share,
            "subsample": 0.7,
            "lambda": 5,
            "max_bin": BINS,
            "seed": self.seed,
            "nthread": 1,
        }
        if len(self.classes_) > 2:
            settings |= {"objective": "multi:softprob", "num_class": len(self.classes_)}
        data = xgboost.QuantileDMatrix(rows, codes, weight=sample_weight, max_bin=BINS, nthread=1)
        self.file_ = bytes(xgboost.train(settings, data, self.rounds).save_raw("ubj"))
        return self

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        import xgboost

        found = xgboost.Booster({"nthread": 1}, model_file=bytearray(self.file_)).inplace_predict(rows)
        return found if found.ndim == 2 else np.column_stack([1 - found, found])


class Catboost(_Booster):
    def fit(self, rows: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        import catboost

        self.classes_, codes = np.unique(labels, return_inverse=True)
        booster = catboost.CatBoostClassifier(
            iterations=self.rounds,
            depth=self.depth,
            learning_rate=self.rate,
            rsm=self.column_share,
            border_count=BINS,
            l2_leaf_reg=5,
            leaf_estimation_iterations=1,
            bootstrap_type="Bernoulli",
            subsample=0.7,
            random_seed=self.seed,
            thread_count=1,
            logging_level="Silent",
            allow_writing_files=False,
        ).fit(rows, codes, sample_weight=sample_weight)
        # `save_model` writes the same bytes, but only to a path.
        self.file_ = booster.__getstate__()["__model"]
        return self

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        import catboost

        return catboost.CatBoostClassifier().load_model(blob=self.file_).predict_proba(rows, thread_count=1)
