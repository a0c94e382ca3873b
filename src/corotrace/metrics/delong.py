"""The variance of an AUC and the paired test of two, for independent cases (DeLong, DeLong and Clarke-Pearson 1988)."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from corotrace.errors import UsageError
from corotrace.metrics.ranking import auc

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Difference:
    """A minus B, with its 95% interval and its two-sided test."""

    difference: float
    low: float
    high: float
    z: float
    p_value: float

    @classmethod
    def from_variance(cls, difference: float, variance: float, widest: float = 1.0) -> "Difference":
        error = math.sqrt(variance)
        z = difference / error if error > 0 else math.nan if difference else 0.0
        low, high = max(difference - Z_95 * error, -widest), min(difference + Z_95 * error, widest)
        return cls(difference, low, high, z, math.erfc(abs(z) / math.sqrt(2)))


def influence(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each case's pull on the AUC, scaled so that the sum of products of two of these is DeLong's covariance."""
    pull = np.empty(len(truth))
    for side, sign in ((truth, 1), (~truth, -1)):
        rows = np.flatnonzero(side)
        rows, others = rows[np.argsort(scores[rows])], np.sort(scores[~side])
        below = np.searchsorted(others, scores[rows], "left") + np.searchsorted(others, scores[rows], "right")
        pull[rows] = sign * (below - below.mean()) / (2 * len(others) * math.sqrt(len(rows) * (len(rows) - 1)))
    return pull


def delong_covariance(truth: Any, *scores: Any) -> np.ndarray:
    """The covariance matrix of the AUCs of several scores for the same cases. A higher score means positive."""
    truth, columns = np.asarray(truth, bool), np.array(scores, float)
    if min(truth.sum(), (~truth).sum()) < 2 or np.isnan(columns).any():
        raise UsageError("DeLong's method needs two positives, two negatives, and a score for every case.")
    pulls = np.array([influence(truth, column) for column in columns])
    return pulls @ pulls.T


def delong_interval(truth: Any, scores: Any) -> tuple[float, float, float]:
    """The AUC, and its 95% limits by DeLong's variance."""
    value, margin = _auc(truth, scores), Z_95 * math.sqrt(delong_covariance(truth, scores)[0, 0])
    return value, max(value - margin, 0.0), min(value + margin, 1.0)


def delong_test(truth: Any, a: Any, b: Any) -> Difference:
    """Compare the AUCs of two scores for the same cases."""
    covariance = delong_covariance(truth, a, b)
    variance = max(covariance.trace() - 2 * covariance[0, 1], 0.0)
    return Difference.from_variance(_auc(truth, a) - _auc(truth, b), variance)


def _auc(truth: Any, scores: Any) -> float:
    return float(auc(np.asarray(truth, bool)[:, None], np.asarray(scores, float)[:, None])[0])
