"""Every metric that follows from TP, FP, FN and TN (Sokolova and Lapalme 2009).

Counts are floats with classes on the last axis, so that nothing overflows and one formula serves all resamples.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.metrics.classes import MAX_CLASSES, OVERALL, in_order
from corotrace.metrics.factors import factorize

CELLS = ("tp", "fp", "fn", "tn")
TALLIES = (*CELLS, "support")


@dataclass(frozen=True, eq=False)
class Counts:
    """Each class against the rest."""

    cells: np.ndarray
    """(4, ..., classes), in the order of `CELLS`."""

    tp = property(lambda self: self.cells[0])
    fp = property(lambda self: self.cells[1])
    fn = property(lambda self: self.cells[2])
    tn = property(lambda self: self.cells[3])
    support = property(lambda self: self.tp + self.fn)
    called = property(lambda self: self.tp + self.fp)
    others = property(lambda self: self.fp + self.tn)
    total = property(lambda self: self.support + self.others)

    @classmethod
    def from_confusion(cls, matrix: np.ndarray) -> "Counts":
        """From (..., actual, predicted)."""
        tp = np.diagonal(matrix, axis1=-2, axis2=-1).astype(float)
        fp, fn = matrix.sum(-2, dtype=float) - tp, matrix.sum(-1, dtype=float) - tp
        return cls(np.stack([tp, fp, fn, ((tp + fn).sum(-1, keepdims=True) - tp - fp - fn).clip(0)]))


@dataclass(frozen=True)
class Rate:
    formula: Callable[[Counts], np.ndarray]
    undefined: str = ""
    """When it is 0/0."""
    infinite: str = ""


_NO_CASES, _NO_OTHERS = "the class has no cases", "every case is in the class"
RATES = {
    "precision": Rate(lambda c: c.tp / c.called, "the class is never predicted"),
    "recall": Rate(lambda c: c.tp / c.support, _NO_CASES),
    "f1": Rate(lambda c: 2 * c.tp / (c.support + c.called), "the class has no cases and is never predicted"),
    "accuracy": Rate(lambda c: (c.tp + c.tn) / c.total),
    "specificity": Rate(lambda c: c.tn / c.others, _NO_OTHERS),
    "error_rate": Rate(lambda c: (c.fp + c.fn) / c.total),
    "type_i_error": Rate(lambda c: c.fp / c.others, _NO_OTHERS),
    "type_ii_error": Rate(lambda c: c.fn / c.support, _NO_CASES),
    "npv": Rate(lambda c: c.tn / (c.tn + c.fn), "the class is always predicted"),
    "lr_positive": Rate(
        lambda c: c.tp * c.others / (c.fp * c.support),
        "the class is never predicted, or has no cases or all of them",
        "there are no false positives",
    ),
    "lr_negative": Rate(
        lambda c: c.fn * c.others / (c.tn * c.support),
        "the class is always predicted, or has no cases or all of them",
        "there are no true negatives",
    ),
}


def confusion_matrix(actual: Any, predicted: Any) -> pd.DataFrame:
    """Cases by actual class (rows) and predicted class (columns). Pairs with None or NaN are left out."""
    (rows, row_names), (columns, column_names) = factorize(actual), factorize(predicted)
    if len(rows) != len(columns):
        raise UsageError(f"There are {len(rows):,} actual and {len(columns):,} predicted labels.")
    by_name = {str(name): name for name in dict.fromkeys([*row_names.tolist(), *column_names.tolist()])}
    if len(by_name) > MAX_CLASSES:
        raise UsageError(f"There are {len(by_name):,} classes; the limit is {MAX_CLASSES}.")
    # Code -1 is a missing label: it is counted in a first row and column, which are dropped.
    height, width = len(row_names) + 1, len(column_names) + 1
    rows *= width
    rows += columns
    rows += width + 1
    tally = np.bincount(rows, minlength=height * width).reshape(height, width)
    names = [by_name[name] for name in in_order(by_name)]
    matrix = pd.DataFrame(tally[1:, 1:], row_names, column_names).reindex(index=names, columns=names, fill_value=0)
    return matrix.rename_axis(index="actual", columns="predicted")


@np.errstate(all="ignore")
def class_rates(counts: Counts) -> dict[str, np.ndarray]:
    return {name: rate.formula(counts) for name, rate in RATES.items()}


@np.errstate(all="ignore")
def average(values: np.ndarray, weights: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The weighted mean over the classes marked in `used`; NaN if there are none."""
    weights = weights * used
    return np.where(weights > 0, values * weights, 0).sum(-1) / weights.sum(-1)


@np.errstate(all="ignore")
def summary_rates(counts: Counts, observed: Counts, one_label: bool) -> dict[tuple[str, str], np.ndarray]:
    """The averages over classes and, if each case has one label, the overall figures.

    `observed` settles which classes have a part in an average, so that every resample averages the same ones.
    """
    present = observed.support + observed.called > 0
    defined = {name: ~np.isnan(values) for name, values in class_rates(observed).items()}
    rates = class_rates(counts)
    rates["precision"] = np.where(defined["precision"], rates["precision"], 0)
    defined["precision"] = present
    pooled = Counts((counts.cells * present).sum(-1))
    figures = {("micro", name): value for name, value in class_rates(pooled).items()}
    for kind, weights in (("macro", np.ones(len(present))), ("weighted", counts.support * (observed.support > 0))):
        figures |= {(kind, name): average(rates[name], weights, present & defined[name]) for name in RATES}
    for kind in ("macro", "micro", "weighted"):
        precision, recall = figures[kind, "precision"], figures[kind, "recall"]
        figures[kind, "f1_of_means"] = np.where(precision + recall == 0, 0, 2 / (1 / precision + 1 / recall))
    if one_label:
        correct = figures["micro", "recall"]
        actual, called = (
            side * present / (side * present).sum(-1, keepdims=True) for side in (counts.support, counts.called)
        )
        chance = (actual * called).sum(-1)
        spread = np.sqrt((1 - (actual**2).sum(-1)) * (1 - (called**2).sum(-1)))
        figures |= {
            (OVERALL, "accuracy"): correct,
            (OVERALL, "error_rate"): figures["micro", "type_ii_error"],
            (OVERALL, "balanced_accuracy"): figures["macro", "recall"],
            (OVERALL, "mcc"): np.where(spread > 0, np.clip((correct - chance) / spread, -1, 1), np.nan),
            (OVERALL, "kappa"): np.where(chance < 1, np.clip((correct - chance) / (1 - chance), -1, 1), np.nan),
        }
    return figures


def why_blank(metric: str, value: float) -> str:
    """Why a count metric has no value, or "" if it has one."""
    if np.isfinite(value):
        return ""
    if metric not in RATES:
        return "Undefined (0/0): only one class is present, or only one is predicted."
    if np.isinf(value):
        return f"Infinite: {RATES[metric].infinite}."
    return f"Undefined (0/0): {RATES[metric].undefined or 'there are no cases'}."
