"""Quadratic discriminant analysis that stays sound with more columns than rows."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin


class RegularisedQda(ClassifierMixin, BaseEstimator):
    """Friedman's (1989) regularised discriminant analysis, with equal priors.

    Each class's covariance moves by `pooling` towards the mean of all classes', then by `ridge` towards a sphere.
    scikit-learn's QDA has only the second, and a small class then loses to a large one nearly everywhere.
    """

    def __init__(self, pooling: float = 0.7, ridge: float = 0.3) -> None:
        self.pooling = pooling
        self.ridge = ridge

    def fit(self, rows: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        """Weights that balance the classes change nothing, since the priors are equal already."""
        self.classes_ = np.unique(labels)
        members = [rows[labels == label].astype(float) for label in self.classes_]
        self.means_ = np.array([member.mean(axis=0) for member in members])
        own = np.array([np.atleast_2d(np.cov(member, rowvar=False, bias=True)) for member in members])
        pooled = own.mean(axis=0)
        sphere = np.eye(len(pooled)) * max(pooled.diagonal().mean(), 1e-6)
        covariances = (1 - self.ridge) * ((1 - self.pooling) * own + self.pooling * pooled) + self.ridge * sphere
        variances, axes = np.linalg.eigh(covariances)
        self.whitening_ = axes / np.sqrt(variances)[:, None, :]
        self.log_volumes_ = np.log(variances).sum(axis=1)
        return self

    def decision_function(self, rows: np.ndarray) -> np.ndarray:
        """Log likelihoods less their mean, shape (rows, classes)."""
        distances = [
            np.square((rows - mean) @ axes).sum(axis=1) for mean, axes in zip(self.means_, self.whitening_, strict=True)
        ]
        likelihoods = -0.5 * (np.column_stack(distances) + self.log_volumes_)
        return likelihoods - likelihoods.mean(axis=1, keepdims=True)

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return softmax(self.decision_function(rows), axis=1)
