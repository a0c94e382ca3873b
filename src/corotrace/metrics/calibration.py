"""Whether probabilities can be taken at their word, and what acting on them is worth."""

from dataclasses import dataclass

import numpy as np

# A probability of exactly 0 or 1 has no logit.
_CLIP = 1e-6
_NEWTON_STEPS = 50
# Past this, the scores separate the classes and the likelihood has no maximum.
_RUNAWAY = 1e3


@dataclass(frozen=True, eq=False)
class Coefficient:
    value: float
    influence: np.ndarray
    """How far the value moves for each unit of weight added to a case."""


def calibration_line(truth: np.ndarray, probabilities: np.ndarray) -> tuple[Coefficient | None, Coefficient | None]:
    """The intercept with the slope held at 1, and the slope, of the outcome on the logit (Cox 1958).

    Either is None where it has no finite estimate.
    """
    clipped = np.clip(probabilities, _CLIP, 1 - _CLIP)
    logit, ones = np.log(clipped / (1 - clipped)), np.ones(len(truth))
    positives, negatives = logit[truth], logit[~truth]
    overlap = positives.min() < negatives.max() and negatives.min() < positives.max()
    slope = _logistic(truth, np.stack([ones, logit - logit.mean()]), 0.0) if overlap else None
    return _logistic(truth, ones[None], logit), slope


def calibration_curve(truth: np.ndarray, probabilities: np.ndarray, groups: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Mean probability and observed share, in groups of about equal size. Equal probabilities stay together."""
    edges = np.unique(np.quantile(probabilities, np.arange(1, groups) / groups))
    group = np.searchsorted(edges, probabilities)
    sizes = np.bincount(group)
    filled = sizes > 0
    return np.bincount(group, probabilities)[filled] / sizes[filled], np.bincount(group, truth)[filled] / sizes[filled]


def net_benefit(truth: np.ndarray, probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """True positives less odds-weighted false positives, for each case, on acting at each threshold or above."""
    true, false = (
        len(side) - np.searchsorted(side, thresholds)
        for side in map(np.sort, (probabilities[truth], probabilities[~truth]))
    )
    return (true - false * thresholds / (1 - thresholds)) / len(truth)


def _logistic(truth: np.ndarray, terms: np.ndarray, offset: np.ndarray | float) -> Coefficient | None:
    """The last coefficient of a logistic regression on (terms, cases), by Newton's method."""
    coefficients = np.zeros(len(terms))
    for _ in range(_NEWTON_STEPS):
        fitted = 0.5 + 0.5 * np.tanh((coefficients @ terms + offset) / 2)
        inverse = np.linalg.pinv((terms * (fitted * (1 - fitted))) @ terms.T)
        residuals = truth - fitted
        step = inverse @ (terms @ residuals)
        if np.abs(step).max() < 1e-8:
            return Coefficient(float(coefficients[-1] + step[-1]), inverse[-1] @ terms * residuals)
        # Far from the maximum, a full step overshoots.
        coefficients += step * min(1, max(1, np.abs(coefficients).max() / 2) / np.abs(step).max())
        if np.abs(coefficients).max() > _RUNAWAY:
            break
    return None
