"""The figures that only a study has."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.ticker import MaxNLocator

from corotrace.report.style import COLOURS, COLUMN_IN, INK, MARKERS, MUTED, PAGE_IN, Picture, finish, styled

TRAINING: dict[str, Any] = {
    "color": COLOURS[1],
    "linestyle": (0, (4, 1.5)),
    "marker": "s",
    "markersize": 2.6,
    "label": "Training",
}
VALIDATION: dict[str, Any] = {"color": COLOURS[0], "marker": "o", "markersize": 3, "label": "Validation"}
MOST_COLUMNS_SHOWN = 15
_LINE_IN = 0.15
_KINDS = {"lead": "lead", "part": "part of the beat", "column": "column"}


@dataclass(frozen=True)
class Box:
    """A box of the flow diagram: on the main line, or beside it for cases that leave."""

    title: str
    detail: str = ""
    aside: bool = False


@styled()
def flow(boxes: Sequence[Box], caption: str) -> Picture:
    width_in, gap_in = 3.7, 0.16
    texts = [(textwrap.wrap(box.title, 50), textwrap.wrap(box.detail, 58)) for box in boxes]
    heights = [_LINE_IN * (len(title) + len(detail)) + 0.14 for title, detail in texts]
    tops = np.cumsum([0.05, *(height + gap_in for height in heights)])
    aside_in = (width_in / 2 + 0.45) * any(box.aside for box in boxes)
    figure = Figure((width_in + aside_in + 0.1, tops[-1] - gap_in + 0.05))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, figure.get_figwidth()), ylim=(figure.get_figheight(), 0))
    axes.set_axis_off()
    spine, last_foot = 0.05 + width_in / 2, None

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        axes.annotate(
            "", end, start, arrowprops={"arrowstyle": "-|>", "color": MUTED, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
        )

    for box, (title, detail), top, height in zip(boxes, texts, tops, heights, strict=False):
        left = spine + 0.45 if box.aside else 0.05
        fill, edge = ("#f4f6f9", MUTED) if box.aside else ("#e8f2f9", COLOURS[0])
        axes.add_patch(
            FancyBboxPatch((left, top), width_in, height, "round,pad=0,rounding_size=0.05", fc=fill, ec=edge, lw=0.7)
        )
        for at, line in enumerate(title + detail):
            style = {"weight": "bold", "size": 7.5} if at < len(title) else {"size": 7.2}
            axes.text(left + width_in / 2, top + 0.07 + _LINE_IN * (at + 0.55), line, ha="center", va="center", **style)
        if box.aside:
            arrow((spine, top + height / 2), (left, top + height / 2))
            continue
        if last_foot is not None:
            arrow((spine, last_foot), (spine, top))
        last_foot = top + height
    return finish(figure, "cohort-flow", caption)


def _panels(count: int, height_in: float) -> tuple[Figure, list[Axes]]:
    """A grid on one scale. Its margins are fixed, since finding them by layout takes longer than drawing."""
    columns = min(count, 4 if count not in (5, 6, 9) else 3)
    rows = -(-count // columns)
    width, height = min(PAGE_IN, 0.7 + 2.8 * columns), 0.75 + height_in * rows
    figure = Figure((width, height))
    margins = {"left": 0.6 / width, "right": 1 - 0.08 / width, "top": 1 - 0.48 / height, "bottom": 0.42 / height}
    grid = figure.subplots(
        rows, columns, sharey=True, squeeze=False, gridspec_kw=margins | {"hspace": 0.5, "wspace": 0.1}
    )
    for axes in grid.flat[count:]:
        axes.set_axis_off()
    return figure, list(grid.flat[:count])


def _label_panels(figure: Figure, first: Axes, x: str, y: str) -> None:
    figure.supxlabel(x, size=8, y=0.05 / figure.get_figheight())
    figure.supylabel(y, size=8, x=0.05 / figure.get_figwidth())
    handles, labels = first.get_legend_handles_labels()
    figure.legend(handles[:2], labels[:2], loc="upper right", ncols=2, borderaxespad=0.1)


@styled()
def folds(table: pd.DataFrame, name: str, caption: str) -> Picture:
    """`table` has model, fold, training_auc and validation_auc."""
    models = list(table.groupby("model", sort=False))
    figure, panels = _panels(len(models), 1.3 if len(models) > 3 else 1.8)
    for axes, (model, rows) in zip(panels, models, strict=True):
        means = rows.groupby("fold")[["training_auc", "validation_auc"]].mean()
        axes.plot(means.index, means["training_auc"], lw=1, **TRAINING)
        axes.plot(means.index, means["validation_auc"], lw=1, **VALIDATION)
        axes.set(title=textwrap.shorten(str(model), 24), xticks=means.index[:: -(-len(means) // 10)])
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    _label_panels(figure, panels[0], "Fold", "Macro AUC")
    return finish(figure, name, caption)


@styled()
def epochs(histories: Sequence[dict[str, list[float]]], measure: str, name: str, caption: str) -> Picture:
    """One panel for each fold, of the series "training MEASURE" and "validation MEASURE"."""
    figure, panels = _panels(len(histories), 1.3 if len(histories) > 3 else 1.8)
    for fold, (axes, history) in enumerate(zip(panels, histories, strict=True), 1):
        for side, style in (("training", TRAINING), ("validation", VALIDATION)):
            values = history.get(f"{side} {measure}", [])
            axes.plot(np.arange(len(values)) + 1, values, lw=1, **style)
        axes.set_title(f"Fold {fold}")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(axis="y")
    _label_panels(figure, panels[0], "Epoch", measure[0].upper() + measure[1:])
    return finish(figure, name, caption)


@styled()
def learning(table: pd.DataFrame, noun: str, caption: str) -> Picture:
    figure = Figure((COLUMN_IN, 2.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(table["cases"], table["training"], **TRAINING)
    axes.plot(table["cases"], table["validation"], **VALIDATION)
    axes.set(xlabel=f"Training {noun}s", ylabel="Macro AUC", xlim=(0, None))
    axes.grid(axis="y")
    axes.legend(loc="lower right")
    return finish(figure, "learning-curve", caption)


@styled()
def reliance(table: pd.DataFrame, caption: str) -> Picture:
    """A table of colours and numbers for each kind of input: AUC lost, by class."""
    blocks = {str(kind): rows.droplevel(0) for kind, rows in table.groupby(level=0, sort=False)}
    if "column" in blocks:
        blocks["column"] = blocks["column"].loc[blocks["column"].max(axis=1).nlargest(MOST_COLUMNS_SHOWN).index]
    most = max(len(block) for block in blocks.values())
    longest = max(len(str(name)) for name in table.columns)
    width = min(PAGE_IN, len(blocks) * (1.7 + 0.55 * max(table.shape[1], 2)))
    figure = Figure((width, 0.6 + 0.2 * most + 0.55 * (longest > 7)), layout="constrained")
    top = max(float(np.nanmax(table.to_numpy())), 0.01)
    for axes, (kind, block) in zip(figure.subplots(1, len(blocks), squeeze=False)[0], blocks.items(), strict=True):
        axes.pcolormesh(block.to_numpy(), cmap="Blues", vmin=0, vmax=top * 1.1, edgecolors="white", lw=0.8)
        for (row, column), value in np.ndenumerate(block.to_numpy()) if block.shape[1] * len(blocks) <= 16 else ():
            text = f"{round(value, 3) + 0.0:.3f}".replace("-", "−")
            axes.text(
                column + 0.5,
                row + 0.53,
                text,
                ha="center",
                va="center",
                size=6.5,
                color="white" if value > 0.6 * top else INK,
            )
        axes.set_xticks(np.arange(block.shape[1]) + 0.5, [str(name)[:20] for name in block.columns])
        axes.set_yticks(np.arange(len(block)) + 0.5, [str(name)[:28] for name in block.index])
        axes.tick_params(length=0, labelcolor=INK, labeltop=True, labelbottom=False)
        axes.tick_params("x", rotation=45 * (longest > 7))
        axes.set(ylim=(most, 0), frame_on=False)
        axes.set_title(f"AUC lost, by {_KINDS[kind]}", y=1, pad=18 + 40 * (longest > 7))
    return finish(figure, "reliance", caption)


@styled()
def forest(table: pd.DataFrame, label: str, name: str, caption: str) -> Picture:
    """Points with intervals. `table` has row, series, value, low and high."""
    rows, series = list(dict.fromkeys(table["row"])), list(dict.fromkeys(table["series"]))
    height = 0.65 + 0.25 * (len(series) > 1) + len(rows) * (0.12 + 0.09 * len(series))
    figure = Figure((PAGE_IN * 0.72, height), layout="constrained")
    axes = figure.subplots()
    for index, (title, some) in enumerate(table.groupby("series", sort=False)):
        y = np.array([rows.index(row) for row in some["row"]]) + 0.7 * ((index + 0.5) / len(series) - 0.5)
        colour = COLOURS[index % len(COLOURS)]
        axes.hlines(y, some["low"], some["high"], color=colour, lw=1.1)
        axes.plot(some["value"], y, MARKERS[index % len(MARKERS)], color=colour, markersize=4, label=title)
    axes.set_yticks(range(len(rows)), [str(row)[:40] for row in rows])
    axes.tick_params("y", length=0, labelcolor=INK)
    axes.set(xlabel=label, ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x")
    if len(series) > 1:
        figure.legend(loc="outside upper right", ncols=len(series))
    return finish(figure, name, caption)
