"""What follows from the order of the scores: ROC and precision-recall curves, and the areas under them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from corotrace.metrics.bootstrap import Bootstrap

# Resamples of more distinct scores than this see them in fewer steps, and are centred on the exact figure.
_EXACT_STEPS, _COARSE_STEPS = 1024, 256


@dataclass(frozen=True, eq=False)
class Ladder:
    """One step for each score that a positive has, from the highest. Arrays are (steps, resamples)."""

    gained: np.ndarray
    """The positives at this score."""
    false: np.ndarray
    """The negatives at this score or above."""
    tied: np.ndarray | None
    """The negatives at this score."""
    negatives: np.ndarray


def climb(truth: np.ndarray, scores: np.ndarray) -> Ladder:
    """The ladder of the cases as they are. There must be a positive and a negative."""
    steps, gained = np.unique(scores[truth], return_counts=True)
    negatives = np.sort(scores[~truth])
    below, at_most = np.searchsorted(negatives, steps, "left"), np.searchsorted(negatives, steps, "right")
    gained, false, tied = (part[::-1, None].astype(float) for part in (gained, len(negatives) - below, at_most - below))
    return Ladder(gained, false, tied, np.array([float(len(negatives))]))


def areas(ladder: Ladder, specificity: float, interpolate: bool = False) -> dict[str, np.ndarray]:
    """ROC AUC, average precision, and the highest sensitivity at this specificity or better, for each resample."""
    found = _running_total(ladder.gained)
    positives = found[-1].astype(float)

    def mean_over_positives(values: np.ndarray) -> np.ndarray:
        return np.einsum("sb,sb->b", ladder.gained, values) / positives

    outranked = mean_over_positives(ladder.false) - (0 if ladder.tied is None else mean_over_positives(ladder.tied) / 2)
    # The margin keeps 10% of 30 negatives at three, whatever rounding makes of it.
    allowed = ladder.negatives * (1 - specificity + 1e-12)
    reached, each = (ladder.false <= allowed).sum(0), np.arange(len(allowed))
    caught = np.where(reached > 0, found[reached - 1, each], 0)
    if interpolate:
        step = np.minimum(reached, len(found) - 1)
        before = np.where(reached > 0, ladder.false[reached - 1, each], 0)
        part = (allowed - before) / np.maximum(ladder.false[step, each] - before, 1e-9)
        caught = caught + np.where(reached < len(found), part * ladder.gained[step, each], 0)
    precision = found + ladder.false
    return {
        "auc": 1 - outranked / ladder.negatives,
        "average_precision": mean_over_positives(np.divide(found, precision, out=precision)),
        "sensitivity_at_specificity": caught / positives,
    }


def resampled_areas(
    truth: np.ndarray, scores: np.ndarray, patients: np.ndarray, bootstrap: Bootstrap, specificity: float
) -> dict[str, np.ndarray]:
    """As `areas`, in every resample."""
    positives = np.sort(scores[truth])
    steps = np.unique(positives)
    if coarse := len(steps) > _EXACT_STEPS:
        steps = np.unique(positives[:: len(positives) // _COARSE_STEPS])
    size = len(steps)
    # The first step from the top that each row reaches; `size` for a negative below them all.
    step = size - np.searchsorted(steps, scores, "right")
    ties = ~truth & (scores == steps[size - 1 - step])
    gained, false = np.split(bootstrap.tally(step + size * ~truth, 2 * size + 1, patients), [size])
    false = _running_total(false)
    tied = bootstrap.tally(step[ties], size, patients[ties]) if ties.any() else None
    figures = areas(Ladder(gained, false[:-1], tied, false[-1]), specificity, interpolate=coarse)
    exact = areas(climb(truth, scores), specificity)
    if coarse:
        gained, false = np.split(np.bincount(step + size * ~truth, minlength=2 * size + 1)[:, None] * 1.0, [size])
        false, tied = false.cumsum(0), np.bincount(step[ties], minlength=size)[:, None] * 1.0
        rough = areas(Ladder(gained, false[:-1], tied, false[-1]), specificity, interpolate=True)
        figures = {name: values + exact[name] - rough[name] for name, values in figures.items()}
    # Average precision runs high in few cases, and higher again in their resamples: take off that second excess.
    excess = figures["average_precision"].mean() - exact["average_precision"]
    figures["average_precision"] -= excess
    return {name: np.clip(values, 0, 1) for name, values in figures.items()}


def roc_curve(ladder: Ladder) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the ROC curve: false and true positive rates."""
    found, false = ladder.gained.cumsum(), ladder.false[:, 0]
    before = false if ladder.tied is None else false - ladder.tied[:, 0]
    x = np.column_stack([before, false]).ravel() / ladder.negatives
    y = np.column_stack([found - ladder.gained[:, 0], found]).ravel() / found[-1]
    return np.r_[0, x, 1], np.r_[0, y, 1]


def precision_recall_curve(ladder: Ladder) -> tuple[np.ndarray, np.ndarray]:
    """Recall, and the precision that holds up to it."""
    found = ladder.gained.cumsum()
    precision = found / (found + ladder.false[:, 0])
    return np.r_[0, found / found[-1]], np.r_[precision[0], precision]


def auc(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """ROC AUC of each column of (cases, classes), without its NaN scores. NaN where a side is empty."""
    values = np.full(truth.shape[1], np.nan)
    for index, (actual, score) in enumerate(zip(truth.T.astype(bool), scores.T, strict=True)):
        known = ~np.isnan(score)
        if 0 < actual[known].sum() < known.sum():
            values[index] = areas(climb(actual[known], score[known]), 1)["auc"][0]
    return values


@np.errstate(invalid="ignore", divide="ignore")
def weighted_auc(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """As `auc`, exactly, under each row of `weights` (resamples, cases). Returns (resamples, classes)."""
    by_case = np.ascontiguousarray(weights.T, float)
    values = np.empty((len(weights), truth.shape[1]))
    for index, (actual, score) in enumerate(zip(truth.T.astype(bool), scores.T, strict=True)):
        positives, negatives = (np.flatnonzero(side & ~np.isnan(score)) for side in (actual, ~actual))
        negatives = negatives[np.argsort(score[negatives])]
        below = _running_total(np.vstack([np.zeros(len(weights)), by_case[negatives]]))
        beaten = sum(below[np.searchsorted(score[negatives], score[positives], side)] for side in ("left", "right"))
        gained = by_case[positives]
        values[:, index] = (gained * beaten).sum(0) / (2 * gained.sum(0) * below[-1])
    return values


def _running_total(steps: np.ndarray) -> np.ndarray:
    """`cumsum` down the rows, which NumPy does column by column and so several times more slowly when wide."""
    if steps.shape[1] < 100:
        return steps.cumsum(0)
    totals = steps.copy()
    for above, row in pairwise(totals):
        row += above
    return totals
