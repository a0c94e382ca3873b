"""Scores to probabilities, without changing which class a score speaks for."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

# The slope stays positive: on a few cases, a fitted one can turn a model upside down.
LOG_SLOPES = (-3.0, 4.0)


@dataclass(frozen=True, eq=False)
class Platt:
    """Platt scaling for any number of classes: one slope, and an offset for each class."""

    slope: float
    offsets: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.slope * scores + self.offsets, axis=1)


def fit_platt(scores: np.ndarray, labels: np.ndarray) -> Platt:
    """For equally common classes. `scores` has shape (cases, classes), from cases that the model had not seen."""
    classes = scores.shape[1]
    sizes = np.bincount(labels, minlength=classes)[labels, None]
    # Platt's softened targets, which keep the slope finite where the classes are fully apart.
    targets = (np.eye(classes)[labels] * sizes + 1) / (sizes + classes)
    weights = len(labels) / classes / sizes
    scores = scores - scores.mean(axis=1, keepdims=True)
    spread = float(scores.std()) or 1.0

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        sloped, offsets = np.exp(values[0]) * scores / spread, values[1:]
        logs = log_softmax(sloped + offsets, axis=1)
        error = weights * (np.exp(logs) - targets)
        gradient = np.append((error * sloped).sum(), error.sum(axis=0) + offsets)
        return float(offsets @ offsets / 2 - (weights * targets * logs).sum()), gradient

    best = minimize(loss, np.zeros(classes + 1), jac=True, bounds=[LOG_SLOPES, *[(None, None)] * classes]).x
    return Platt(float(np.exp(best[0]) / spread), best[1:])
