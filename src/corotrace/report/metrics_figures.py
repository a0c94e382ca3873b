"""The figures of a results section: confusion matrices, curves, and models side by side."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from corotrace.metrics import Evaluation
from corotrace.metrics.calibration import calibration_curve, net_benefit
from corotrace.metrics.comparisons import Result
from corotrace.metrics.ranking import climb, precision_recall_curve, roc_curve
from corotrace.report.html import number
from corotrace.report.style import COLOURS, COLUMN_IN, INK, MARKERS, MUTED, PAGE_IN, Picture, finish, line_style

# More lines, panels or cells than these cannot be told apart in print. The tables always hold everything.
MAX_LINES, MAX_PANELS, MAX_MATRIX_CLASSES = 7, 12, 20
_MAX_POINTS = 1500
_THRESHOLDS = np.linspace(0, 0.99, 100)
_SHADES = LinearSegmentedColormap.from_list("shades", ["#f5f9fc", "#7fb8d8", "#0a4f7d"])
_GUIDE: dict[str, Any] = {"color": "#98a4b0", "linewidth": 0.7, "zorder": 1}
_SLANTED: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
_LETTER_IN = 0.068


@dataclass(frozen=True)
class Curve:
    name: str
    caption: str
    x_label: str
    y_label: str
    points: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    metric: str = ""
    """The figure given in the legend."""
    abbreviation: str = ""
    needs_probabilities: bool = False


CURVES = (
    Curve(
        "roc",
        "ROC curves, each class against the rest. The diagonal is chance.",
        "1 − specificity",
        "Sensitivity",
        lambda truth, scores: roc_curve(climb(truth, scores)),
        "auc",
        "AUC",
    ),
    Curve(
        "precision-recall",
        "Precision-recall curves. AP is average precision; by chance it is the class's share of the cases.",
        "Recall",
        "Precision",
        lambda truth, scores: precision_recall_curve(climb(truth, scores)),
        "average_precision",
        "AP",
    ),
    Curve(
        "calibration",
        "Calibration, in up to ten groups of about equal size. Points on the diagonal are well calibrated.",
        "Predicted probability",
        "Observed share",
        calibration_curve,
        "brier",
        "Brier",
        needs_probabilities=True,
    ),
    Curve(
        "decision",
        "Decision curves. A model is of use at thresholds where it lies above acting on everyone and on no one (zero).",
        "Threshold probability",
        "Net benefit",
        lambda truth, scores: (_THRESHOLDS, net_benefit(truth, scores, _THRESHOLDS)),
        needs_probabilities=True,
    ),
)


def curve_figure(curve: Curve, evaluation: Evaluation, results: list[Result], stem: str, remark: str) -> Picture | None:
    """A line for each class of one model, or a panel for each class with a line for each model, best first."""
    runs = [(result, next(iter(result.draws.values()))) for result in results]
    runs = [
        pair
        for pair in runs
        if (pair[1].has_probabilities if curve.needs_probabilities else pair[1].scores is not None)
    ]
    # A score for one of two classes makes one curve: the other class's would be its mirror.
    drawn = {run.only_scored for _, run in runs}
    lines = {}
    for place, (_, run) in enumerate(runs[:MAX_LINES]):
        for index in (index for index in range(len(run.classes)) if index in drawn or None in drawn):
            truth, scores, _ = run.scored(index)
            if truth.any() and not truth.all():
                lines[index, place] = curve.points(truth, scores), truth.mean()
    if not lines:
        return None
    together = len(runs) == 1 and curve.name != "decision"
    shares = {index: share for (index, _), (_, share) in lines.items()}
    shown = sorted(sorted(shares, key=lambda index: -shares[index])[: MAX_LINES if together else MAX_PANELS])
    remark += f" The {len(shown)} largest classes are shown." * (len(shown) < len(shares))
    remark += f" The {MAX_LINES} best models are shown." * (len(runs) > MAX_LINES)
    remark += " The curves are those of the first draw." * any(len(result.draws) > 1 for result in results)

    subject = evaluation.classes[shown[0]] if len(shares) == 1 else "macro"
    series = (
        [(evaluation.classes[i], runs[0][0], evaluation.classes[i]) for i in shown]
        if together
        else [(result.model, result, subject) for result, _ in runs[:MAX_LINES]]
    )
    labels = [_legend_entry(curve, evaluation, *entry) for entry in series]
    handles = [Line2D([], [], **_style(curve, place)) for place in range(len(series))]
    if curve.name == "decision":
        labels, handles = [*labels, "Act on everyone"], [*handles, Line2D([], [], linestyle="--", **_GUIDE)]
    figure, panels = _curve_panels(1 if together else len(shown), handles, labels)
    for at, axes in enumerate(panels):
        _frame(axes, curve, None if together and len(shown) > 1 else shares[shown[at]], alone=len(panels) == 1)
        axes.set_title("" if together else _short(evaluation.classes[shown[at]], _title_letters(panels)))
    for (index, place), ((x, y), _) in lines.items():
        if index in shown:
            kept = np.unique(np.linspace(0, len(x) - 1, min(len(x), _MAX_POINTS)).round().astype(int))
            axes, order = (panels[0], shown.index(index)) if together else (panels[shown.index(index)], place)
            steps = "steps-pre" if curve.name == "precision-recall" else "default"
            axes.plot(x[kept], y[kept], drawstyle=steps, zorder=20 - order, **_style(curve, order))
    return finish(figure, stem + curve.name, curve.caption + remark)


def confusion_figure(evaluation: Evaluation, results: list[Result], stem: str, remark: str) -> Picture | None:
    """A matrix for each model; where labels name several classes, the best model's 2x2 table for each class."""
    caption = "Rows are actual and columns predicted. Each cell gives its cases and its share of the row."
    names = ("Yes", "No") if evaluation.multilabel else evaluation.classes
    if evaluation.multilabel:
        best = results[0]
        matrices = [
            (name, np.reshape([best.estimates[name, cell].value for cell in ("tp", "fn", "fp", "tn")], (2, 2)))
            for name in evaluation.classes
            if (name, "tp") in best.estimates
        ]
        caption = f"Each class as a yes/no question{f', for {best.model}' * (len(results) > 1)}. {caption}"
    else:
        matrices = [
            (result.model * (len(results) > 1), np.mean(each, axis=0))
            for result in results
            if len(each := [run.confusion for run in result.draws.values() if run.confusion is not None])
            == len(result.draws)
        ]
    if not matrices or len(names) > MAX_MATRIX_CLASSES:
        return None
    remark += f" The first {MAX_PANELS} are shown." * (len(matrices) > MAX_PANELS)
    remark += " Counts are means over the draws." * any(len(result.draws) > 1 for result in results)
    ticks = [_short(name) for name in names]
    tick_in = _LETTER_IN * max(map(len, ticks))
    left_in = 0.4 + tick_in
    least_in = left_in + max(1.0, 0.33 * len(names))
    columns = _columns(len(matrices[:MAX_PANELS]), int(PAGE_IN // least_in))
    width_in = COLUMN_IN if columns == 1 and least_in <= COLUMN_IN else PAGE_IN
    side_in = min(width_in / columns - left_in - 0.1, 0.7 * len(names))
    slanted = tick_in > side_in / len(names)
    figure, panels = _panels(
        len(matrices[:MAX_PANELS]), columns, width_in, side_in, left_in, 0.45 + 0.6 * tick_in * slanted
    )
    for axes, (title, matrix) in zip(panels, matrices, strict=False):
        _draw_matrix(axes, matrix, side_in / len(names))
        axes.set_title(_short(title, _title_letters(panels)))
        places = np.arange(len(names)) + 0.5
        axes.set_xticks(places, ticks, **(_SLANTED if slanted else {}))
        axes.set_yticks(places, ticks)
    return finish(figure, stem + "confusion", caption + remark)


def forest_figure(
    evaluation: Evaluation, named: dict[str, Result], titles: dict[tuple[str, str], str], stem: str
) -> Picture:
    """Each model's headline figures with their intervals."""
    names = [_short(name, 30) for name in named]
    left_in, height_in = 0.2 + _LETTER_IN * max(map(len, names)), 0.2 * len(names) + 0.75
    figure = Figure((PAGE_IN, height_in))
    margins = {"left": left_in / PAGE_IN, "right": 0.975, "bottom": 0.3 / height_in, "top": 1 - 0.3 / height_in}
    panels = figure.subplots(1, len(titles), squeeze=False, gridspec_kw=margins | {"wspace": 0.18})[0]
    for axes, (key, title) in zip(panels, titles.items(), strict=True):
        value, low, high = np.transpose([evaluation.figure(each.design, each.model, *key) for each in named.values()])
        axes.hlines(range(len(names)), low, high, COLOURS[0], linewidth=1.1)
        axes.plot(value, range(len(names)), "o", color=COLOURS[0], markersize=4)
        axes.set(title=title, ylim=(len(names) - 0.4, -0.6))
        axes.set_yticks(*((range(len(names)), names) if axes is panels[0] else ([],)))
        axes.tick_params(axis="y", length=0, labelcolor=INK)
        axes.locator_params(axis="x", nbins=12 // len(titles))
        axes.grid(axis="x")
        axes.spines["left"].set_visible(False)
    caption = "Each model with its 95% interval. Intervals that overlap may still differ: see the paired comparisons."
    return finish(figure, stem + "models", caption)


def _short(name: str, limit: int = 26) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= limit else f"{name[: limit // 2]}…{name[1 - limit // 2 :]}"


def _title_letters(panels: list[Axes]) -> int:
    return 26 if len(panels) <= 3 else 20


def _style(curve: Curve, order: int) -> dict[str, Any]:
    return line_style(order) | ({"marker": MARKERS[order], "linewidth": 1.0} if curve.name == "calibration" else {})


def _legend_entry(curve: Curve, evaluation: Evaluation, label: str, result: Result, name: str) -> str:
    value, low, high = evaluation.figure(result.design, result.model, name, curve.metric)
    if math.isnan(value):
        return _short(label)
    limits = "" if math.isnan(low) else f" ({number(low)}–{number(high)})"
    return f"{_short(label)}: {'macro ' * (name == 'macro')}{curve.abbreviation} {number(value)}{limits}"


def _columns(count: int, most: int) -> int:
    """The fewest columns that need no more rows than `most` columns would."""
    return math.ceil(count / math.ceil(count / max(most, 1)))


def _panels(
    count: int, columns: int, width_in: float, side_in: float, left_in: float, below_in: float, footer_in: float = 0
) -> tuple[Figure, list[Axes]]:
    """Square panels, placed by hand: a layout engine would cost more than the drawing."""
    title_in = 0.28
    pitch_in, row_in = min(width_in / columns, left_in + side_in + 0.5), title_in + side_in + below_in
    height_in = math.ceil(count / columns) * row_in + footer_in
    margin_in = (width_in - columns * pitch_in) / 2
    figure, panels = Figure((width_in, height_in)), []
    for row, column in (divmod(index, columns) for index in range(count)):
        left, bottom = margin_in + column * pitch_in + left_in, height_in - row * row_in - title_in - side_in
        axes = figure.add_axes((left / width_in, bottom / height_in, side_in / width_in, side_in / height_in))
        axes.xaxis.set_label_coords(0.5, (0.2 - below_in) / side_in)
        axes.yaxis.set_label_coords((0.16 - left_in) / side_in, 0.5)
        panels.append(axes)
    return figure, panels


def _curve_panels(count: int, handles: list[Line2D], labels: list[str]) -> tuple[Figure, list[Axes]]:
    width_in, columns = COLUMN_IN if count == 1 else PAGE_IN, _columns(count, 4)
    across = max(1, min(len(labels), int(width_in // (0.6 + 0.06 * max(map(len, labels))))))
    footer_in = 0.1 + 0.152 * math.ceil(len(labels) / across)
    figure, panels = _panels(count, columns, width_in, min(width_in / columns - 0.64, 2.7), 0.54, 0.45, footer_in)
    figure.legend(handles, labels, loc="lower center", ncols=across)
    return figure, panels


def _frame(axes: Axes, curve: Curve, share: float | None, alone: bool) -> None:
    """Axes and guides. `share` is that of the panel's class, if it has only one."""
    ticks = [0, 0.2, 0.4, 0.6, 0.8, 1] if alone else [0, 0.5, 1]
    axes.set(xlabel=curve.x_label, ylabel=curve.y_label, xticks=ticks, xlim=(-0.02, 1.02))
    axes.grid()
    if curve.name == "decision" and share is not None:
        axes.plot(_THRESHOLDS, share - (1 - share) * _THRESHOLDS / (1 - _THRESHOLDS), linestyle="--", **_GUIDE)
        axes.axhline(0, color=MUTED, linewidth=0.7)
        axes.set_ylim(-0.15 * share, 1.08 * share)
        axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
        return
    axes.set(yticks=ticks, ylim=(-0.02, 1.02))
    if curve.name != "precision-recall":
        axes.plot([0, 1], [0, 1], **_GUIDE)
    elif share is not None:
        axes.axhline(share, **_GUIDE)


def _percent(share: float) -> str:
    return "<1%" if share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _draw_matrix(axes: Axes, matrix: np.ndarray, cell_in: float) -> None:
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)
    axes.pcolormesh(shares, cmap=_SHADES, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    axes.set(xlabel="Predicted", ylabel="Actual", ylim=(len(matrix), 0))
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    size = min(8.0, 90 * cell_in / max(len(f"{matrix.max():,.0f}"), 4))
    for (row, column), cases in np.ndenumerate(matrix):
        text = f"{cases:,.0f}" + f"\n{_percent(shares[row, column])}" * bool(cases)
        colour = "white" if shares[row, column] > 0.66 else INK
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=size, color=colour)
