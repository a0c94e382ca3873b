"""The tables of a results section, for the page and for the workbook."""

import math
from dataclasses import dataclass

import pandas as pd

from corotrace.metrics import Evaluation
from corotrace.metrics.classes import AVERAGES, OVERALL, listed
from corotrace.metrics.comparisons import Result
from corotrace.metrics.counts import TALLIES
from corotrace.report.html import number

Cell = str | tuple[str, str]
"""Text, or a figure and its interval."""

MAIN = {
    "support": "Cases",
    **{cell: cell.upper() for cell in ("tp", "fp", "fn", "tn")},
    "precision": "Precision (PPV)",
    "recall": "Recall (sensitivity)",
    "specificity": "Specificity",
    "f1": "F1",
    "accuracy": "Accuracy",
    "auc": "ROC AUC",
}
FURTHER = {
    "npv": "NPV",
    "error_rate": "Error rate",
    "type_i_error": "Type I error",
    "type_ii_error": "Type II error",
    "lr_positive": "LR+",
    "lr_negative": "LR−",
}
OF_SCORES = {
    "average_precision": "Average precision",
    "sensitivity_at_specificity": "Sensitivity at {specificity:.4g}% specificity",
    "brier": "Brier score",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
}
SUMMARY = {
    ("macro", "auc"): "Macro AUC",
    (OVERALL, "accuracy"): "Overall accuracy",
    ("macro", "f1"): "Macro F1",
    ("macro", "f1_of_means"): "F1 of means",
    ("macro", "accuracy"): "Macro accuracy",
    (OVERALL, "balanced_accuracy"): "Balanced accuracy",
    (OVERALL, "mcc"): "MCC",
    (OVERALL, "kappa"): "Kappa",
}
_DIGITS = dict.fromkeys(TALLIES, 0) | dict.fromkeys(
    ("lr_positive", "lr_negative", "calibration_intercept", "calibration_slope"), 2
)


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[Cell]]
    names: int
    """How many of the first columns hold names."""

    def frame(self) -> pd.DataFrame:
        """As a journal prints it: 0.912 (0.880–0.937). Counts stay numbers."""
        rows = [[*row[: self.names], *map(_printed, row[self.names :])] for row in self.rows]
        return pd.DataFrame(rows, columns=self.columns)


def cell(value: float, low: float, high: float, digits: int = 3) -> Cell:
    if math.isnan(low) or math.isnan(high):
        return number(value, digits)
    return number(value, digits), f"{number(low, digits)}{' to ' if low < 0 else '–'}{number(high, digits)}"


def figure_cell(evaluation: Evaluation, result: Result, name: str, metric: str) -> Cell:
    if (name, metric) not in result.estimates:
        return ""
    value, low, high = evaluation.figure(result.design, result.model, name, metric)
    return cell(value, low, high, 1 if metric in TALLIES and value % 1 > 0 else _DIGITS.get(metric, 3))


def summary_titles(results: list[Result]) -> dict[tuple[str, str], str]:
    """The headline figures that any of these models has."""
    return {
        key: title for key, title in SUMMARY.items() if any(not math.isnan(value_of(each, key)) for each in results)
    }


def value_of(result: Result, key: tuple[str, str]) -> float:
    return result.estimates[key].value if key in result.estimates else math.nan


def summary_table(evaluation: Evaluation, named: dict[str, Result]) -> Table:
    titles = summary_titles(list(named.values()))
    rows = [[label, *(figure_cell(evaluation, result, *key) for key in titles)] for label, result in named.items()]
    return Table(["Model", *titles.values()], rows, 1)


def class_table(evaluation: Evaluation, named: dict[str, Result], metrics: dict[str, str]) -> Table | None:
    """Models by classes, with the averages below each model's classes."""
    given = {metric for result in named.values() for _, metric in result.estimates}
    metrics = {metric: title for metric, title in metrics.items() if metric in given}
    rows = [
        [label, name, *(figure_cell(evaluation, result, name, metric) for metric in metrics)]
        for label, result in named.items()
        for name in (*evaluation.classes, *AVERAGES)
    ]
    return Table(["Model", "Class", *_titles(evaluation, metrics).values()], rows, 2) if metrics else None


def comparison_table(evaluation: Evaluation, named: dict[str, Result], key: tuple[str, str]) -> Table:
    """Every pair on one figure, the better model first."""
    labels = {(result.design, result.model): label for label, result in named.items()}
    places = {label: place for place, label in enumerate(named)}
    pairs = evaluation.comparisons
    rows: list[list[Cell]] = []
    for pair in pairs[(pairs["class"] == key[0]) & (pairs["metric"] == key[1])].to_dict("records"):
        a, b = labels[pair["design_a"], pair["model_a"]], labels[pair["design_b"], pair["model_b"]]
        difference = pair["difference"], pair["low"], pair["high"]
        if places[a] > places[b]:
            a, b, difference = b, a, (-difference[0], -difference[2], -difference[1])
        rows.append([a, b, pair["method"], cell(*difference), _p_value(pair["p_value"]), _p_value(pair["p_adjusted"])])
    rows.sort(key=lambda row: (places[str(row[0])], places[str(row[1])]))
    return Table(["Model A", "Model B", "Test", f"{SUMMARY[key]}, A − B", "p", "p, Holm"], rows, 3)


def blank_reasons(evaluation: Evaluation, named: dict[str, Result]) -> list[str]:
    """Why figures are blank, or rest on fewer classes: one sentence for each class and reason."""
    titles = {metric: title for (_, metric), title in SUMMARY.items()} | _titles(evaluation, MAIN | FURTHER | OF_SCORES)
    found: dict[tuple[str, str], dict[str, set[str]]] = {}
    for label, result in named.items():
        for (name, metric), estimate in result.estimates.items():
            if estimate.note:
                found.setdefault((name, estimate.note), {}).setdefault(label, set()).add(titles.get(metric, metric))
    return [
        f"{name}, {listed(sorted(set().union(*models.values())))}"
        f"{f', for {listed(models)}' * (len(named) > 1)}. {reason}"
        for (name, reason), models in found.items()
    ]


def _titles(evaluation: Evaluation, metrics: dict[str, str]) -> dict[str, str]:
    return {metric: title.format(specificity=100 * evaluation.options.specificity) for metric, title in metrics.items()}


def _printed(item: Cell) -> str | int:
    if not isinstance(item, str):
        return f"{item[0]} ({item[1]})"
    return int(digits) if (digits := item.replace(",", "")).isdigit() else item


def _p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value)
