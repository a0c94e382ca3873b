"""Differences between models and between designs, with Holm's correction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from corotrace.metrics.bootstrap import Estimate, Estimates
from corotrace.metrics.classes import OVERALL, listed
from corotrace.metrics.delong import Difference, influence
from corotrace.metrics.predictions import Predictions

COLUMNS = [
    *("design_a", "model_a", "design_b", "model_b", "class", "metric"),
    *("difference", "low", "high", "p_value", "p_adjusted"),
]
_FOR_CLASSES = ("auc", "average_precision", "recall", "specificity", "precision", "f1", "brier")
_FOR_ALL = ("accuracy", "balanced_accuracy", "mcc", "kappa")
_OVER_MOST_CASES = ("accuracy", "specificity", "brier")
# Pairs grow with the square of the models: this is 1,225 pairs.
MAX_MODELS = 50

Draws = dict[str, Predictions]


@dataclass(frozen=True, eq=False)
class Result:
    """One model under one design."""

    design: str
    model: str
    draws: Draws
    estimates: Estimates
    """The mean over the draws."""


def holm(p_values: Any) -> np.ndarray:
    """Holm's step-down adjustment. A NaN stays NaN and does not count as a test."""
    p_values = np.asarray(p_values, float)
    tests = int((~np.isnan(p_values)).sum())
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)), 1)
    return adjusted


def compare(results: list[Result], estimate: Callable[[Draws], Estimates]) -> tuple[pd.DataFrame, list[str]]:
    """Every two models of a design on the cases that both have, and every two designs of a model on their own.

    `estimate` gives the figures of a subset under the same resamples. Returns the table, and what was skipped.
    """
    if len(results) > 1 and next(iter(results[0].draws.values())).cases is None:
        return empty_table(), ['Models are not compared: there is no "case" column to pair their rows by.']
    if len({result.model for result in results}) > MAX_MODELS:
        return empty_table(), [f"Models are not compared: there are more than {MAX_MODELS}."]
    repeating = [result for result in results if len(results) > 1 and _repeats_cases(result)]
    names = listed(dict.fromkeys(result.model for result in repeating))
    notes = [f'Not compared, because a "case" comes more than once in one draw: {names}.'] * bool(repeating)
    in_case_order = cache(lambda run: run.take(np.argsort(run.cases)))
    pull = cache(lambda run, index: influence(run.truth[:, index], run.scores[:, index]))
    rows, narrowed, unpaired = [], [], []
    for a, b in combinations([result for result in results if result not in repeating], 2):
        variances: dict[str, float] = {}
        if a.design == b.design:
            pair = f"{a.model} with {b.model}"
            paired = {
                draw: _common_rows(in_case_order(a.draws[draw]), in_case_order(b.draws[draw]))
                for draw in a.draws
                if draw in b.draws
            }
            if not paired or not all(len(x) and np.array_equal(x.truth, y.truth) for x, y in paired.values()):
                unpaired.append(pair)
                continue
            whole = a, b
            a, b = (
                _narrow(a, {d: p[0] for d, p in paired.items()}, estimate),
                _narrow(b, {d: p[1] for d, p in paired.items()}, estimate),
            )
            narrowed += [pair] * ((a, b) != whole)
            if len(paired) == 1:
                variances = _delong_variances(*next(iter(paired.values())), pull)
        elif a.model != b.model:
            continue
        rows += _differences(a, b, variances)
    if narrowed:
        notes.append(f"Compared only on the cases that both have: {listed(dict.fromkeys(narrowed), 4)}.")
    if unpaired:
        notes.append(f"Not compared, because they share no cases or differ on their labels: {listed(unpaired, 4)}.")
    table = pd.DataFrame(rows, columns=[*COLUMNS, "method"])
    if rows:
        # A family is one question: the models of one design, or the designs of one model, on one figure.
        within = table["design_a"] == table["design_b"]
        families = [within, table["design_a"].where(within, table["model_a"]), "class", "metric"]
        table["p_adjusted"] = table.groupby(families, sort=False)["p_value"].transform(holm)
    return table, notes


def empty_table() -> pd.DataFrame:
    return pd.DataFrame(columns=[*COLUMNS, "method"])


def _repeats_cases(result: Result) -> bool:
    return any(run.cases is not None and np.bincount(run.cases).max() > 1 for run in result.draws.values())


def _common_rows(a: Predictions, b: Predictions) -> tuple[Predictions, Predictions]:
    """The cases that both have, with a score blanked in both where one lacks it. Both come sorted by case."""
    assert a.cases is not None and b.cases is not None
    if not np.array_equal(a.cases, b.cases):
        _, in_a, in_b = np.intersect1d(a.cases, b.cases, assume_unique=True, return_indices=True)
        a, b = a.take(in_a), b.take(in_b)
    if a.scores is not None and b.scores is not None:
        gaps_a, gaps_b = np.isnan(a.scores), np.isnan(b.scores)
        if (one_sided := (gaps_a != gaps_b) & ~gaps_a.all(axis=0) & ~gaps_b.all(axis=0)).any():
            scores_a, scores_b = np.where(one_sided, np.nan, a.scores), np.where(one_sided, np.nan, b.scores)
            a, b = replace(a, scores=scores_a), replace(b, scores=scores_b)
    return a, b


def _narrow(result: Result, draws: Draws, estimate: Callable[[Draws], Estimates]) -> Result:
    def extent(runs: Draws) -> list[tuple[int, int]]:
        return [(len(run), 0 if run.scores is None else int(np.isnan(run.scores).sum())) for run in runs.values()]

    return result if extent(draws) == extent(result.draws) else replace(result, draws=draws, estimates=estimate(draws))


def _delong_variances(
    a: Predictions, b: Predictions, pull: Callable[[Predictions, int], np.ndarray]
) -> dict[str, float]:
    """Of the difference in AUC for each class and for their mean, if every patient has one row."""
    if a.scores is None or b.scores is None or np.bincount(a.patients).max() > 1:
        return {}
    variances, total, averaged = {}, np.zeros(len(a)), 0
    for index, name in enumerate(a.classes):
        known = ~np.isnan(a.scores[:, index] + b.scores[:, index])
        truth = a.truth[known, index]
        smaller_side = min(truth.sum(), (~truth).sum())
        averaged += smaller_side > 0
        if smaller_side > 1:
            x, y = (a, b) if known.all() else (a.take(known), b.take(known))
            difference = pull(x, index) - pull(y, index)
            total[known] += difference
            variances[name] = float(difference @ difference)
    if variances and len(variances) == averaged:
        variances["macro"] = float(total @ total) / averaged**2
    # Two perfect or constant scores have no variance by this method; the bootstrap's prior gives them one.
    return {name: variance for name, variance in variances.items() if variance > 0}


def _differences(a: Result, b: Result, delong: dict[str, float]) -> list[tuple[Any, ...]]:
    run = next(iter(a.draws.values()))
    classes, fewest = run.classes, run.class_patients[run.class_patients > 0].min(initial=len(run))
    patients = dict(zip(classes, run.class_patients, strict=True))
    keys = [(name, metric) for name in (*classes, "macro") for metric in _FOR_CLASSES]
    rows = []
    for name, metric in keys + [(OVERALL, metric) for metric in _FOR_ALL]:
        x, y = (result.estimates.get((name, metric), Estimate(np.nan)) for result in (a, b))
        # Averages over different classes, which their notes name, are different figures.
        if np.isnan(x.value - y.value) or x.note != y.note:
            continue
        by_delong = metric == "auc" and name in delong
        size = run.class_patients.sum() if metric in _OVER_MOST_CASES else patients.get(name, fewest)
        variance = delong[name] if by_delong else _bootstrap_variance(x, y, size)
        test = Difference.from_variance(x.value - y.value, variance, widest=2 if metric in ("mcc", "kappa") else 1)
        pair = (a.design, a.model, b.design, b.model, name, metric)
        method = "DeLong" if by_delong else "patient bootstrap"
        rows.append((*pair, test.difference, test.low, test.high, test.p_value, np.nan, method))
    return rows


def _bootstrap_variance(a: Estimate, b: Estimate, patients: int) -> float:
    """Paired over the real patients, and independent over the imaginary ones, who would otherwise cancel."""
    # Exponential weights give a mean of n patients (n - 1) / (n + 1) of its unbiased variance.
    real = np.var(a.resampled - b.resampled) * (patients + 1) / max(patients - 1, 1)
    return float(real + sum(np.var(each.smoothed - each.resampled) for each in (a, b)))
