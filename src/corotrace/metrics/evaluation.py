"""From predictions, counts or a confusion matrix to the tables of a results section."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from corotrace.errors import UsageError
from corotrace.metrics.bootstrap import Bootstrap, Estimate, Estimates, intervals, mean_of
from corotrace.metrics.classes import AVERAGES, OVERALL, in_order, listed
from corotrace.metrics.comparisons import Draws, Result, compare, empty_table
from corotrace.metrics.counts import Counts
from corotrace.metrics.estimates import count_estimates, estimate
from corotrace.metrics.options import MetricOptions
from corotrace.metrics.predictions import MAX_RUNS, coded, to_runs

COLUMNS = ["class", "metric", "value", "low", "high", "note"]
# The split that gives the headline figures: the first of these that the table has.
HEADLINE_SPLITS = ("cv", "oof", "out-of-fold", "cross-validation", "test", "external", "validation", "valid", "val")
# In simulation, intervals from fewer patients than this cover too seldom.
FEW_PATIENTS = 20


@dataclass(frozen=True, eq=False)
class Evaluation:
    metrics: pd.DataFrame
    """The rows of `metrics.csv`."""
    comparisons: pd.DataFrame
    """The rows of `comparisons.csv`, and the `method` of each."""
    by_draw: pd.DataFrame
    """As `metrics`, for each draw. Empty if there are none."""
    results: tuple[Result, ...]
    classes: tuple[str, ...]
    multilabel: bool
    options: MetricOptions
    patients: int | None
    """None if the table does not name them."""
    notes: tuple[str, ...] = ()
    left_out: dict[str, np.ndarray] = field(default_factory=dict)
    """The index of the rows that were not judged, by the reason."""
    split: str = ""
    other_splits: dict[str, "Evaluation"] = field(default_factory=dict)

    def figure(self, design: str, model: str, name: str, metric: str) -> tuple[float, float, float]:
        """Value, low and high for one class or average; NaN where there is none."""
        return self._figures.get((design, model, name, metric), (np.nan, np.nan, np.nan))

    @cached_property
    def _figures(self) -> dict[tuple[str, ...], tuple[float, float, float]]:
        return {row[:4]: row[4:7] for row in self.metrics.itertuples(index=False, name=None)}


def evaluate_table(frame: pd.DataFrame, options: MetricOptions | None = None) -> Evaluation:
    """Evaluate a data frame with the columns of `predictions.csv`, spelled exactly."""
    options = options or MetricOptions()
    splits = _groups(frame, "split") if "split" in frame else {}
    if len(splits) < 2:
        return replace(_evaluate(frame, options), split=next(iter(splits), ""))
    ranks = {name: rank for rank, name in enumerate(HEADLINE_SPLITS)}
    main = min(splits, key=lambda name: (ranks.get(name.casefold(), len(ranks)), name.casefold().startswith("train")))
    evaluation = _evaluate(splits.pop(main), options)
    others = {}
    notes = [f'The figures are for the split "{main}". Those for {listed(splits)} are in metrics_by_split.csv.']
    for name, rows in splits.items():
        try:
            others[name] = replace(_evaluate(rows, options), split=name)
        except UsageError as error:
            notes.append(f'The split "{name}" has no figures. {error}')
    return replace(evaluation, notes=(*notes, *evaluation.notes), split=main, other_splits=others)


def figures_by(frame: pd.DataFrame, column: str, options: MetricOptions | None = None) -> pd.DataFrame:
    """The rows of `metrics.csv` within each value of a column, such as sex, site or fold.

    A group with nothing to judge gets no rows.
    """
    options = replace(options or MetricOptions(), compare=False)
    tables = []
    for name, rows in _groups(frame, column).items():
        with suppress(UsageError):
            table = evaluate_table(rows, options).metrics
            table.insert(0, column, name, allow_duplicates=True)
            tables.append(table)
    return (
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[column, "design", "model", *COLUMNS])
    )


def from_confusion(
    matrix: Any, classes: Sequence[str] | None = None, options: MetricOptions | None = None
) -> pd.DataFrame:
    """Every count metric from a confusion matrix, rows actual and columns predicted, taking cases as independent.

    A data frame's columns are matched to its rows by name.
    """
    options = options or MetricOptions()
    if isinstance(matrix, pd.DataFrame):
        names = matrix.index.union(matrix.columns, sort=False)
        classes, matrix = classes or list(names), matrix.reindex(index=names, columns=names, fill_value=0)
    cells = _checked(matrix)
    if cells.ndim != 2 or len(cells) != cells.shape[1]:
        raise UsageError("A confusion matrix must be square.")
    resampled = None
    if options.resamples:
        # The summed weights of n cases are one draw from a gamma distribution.
        rng = np.random.default_rng(options.seed)
        resampled = Counts.from_confusion(rng.standard_gamma(cells, (options.resamples, *cells.shape)))
    classes = _class_names(classes, len(cells))
    bootstrap = Bootstrap.draw(0, options.resamples, options.seed)
    return _table(count_estimates(classes, Counts.from_confusion(cells), resampled, bootstrap, True), classes)


def from_counts(
    tp: Any, fp: Any, fn: Any, tn: Any, classes: Sequence[str] | None = None, options: MetricOptions | None = None
) -> pd.DataFrame:
    """Every count metric from each class's TP, FP, FN and TN. Four plain numbers are a binary task.

    The counts do not say which classes were confused, so of more than two classes the averages have no intervals.
    """
    options = options or MetricOptions()
    cells = _checked([tp, fp, fn, tn])
    if cells.ndim == 1:
        return from_confusion(cells[[[0, 2], [1, 3]]], classes or ("positive", "negative"), options)
    observed, classes = Counts(cells), _class_names(classes, cells.shape[1])
    one_label = bool(np.all(observed.total == observed.support.sum()) and observed.fp.sum() == observed.fn.sum())
    if one_label and len(classes) == 2:
        return from_confusion(cells[[[0, 2], [1, 3]], 0], classes, options)
    resampled = np.random.default_rng(options.seed).standard_gamma(cells[:, None], (4, options.resamples, len(classes)))
    bootstrap = Bootstrap.draw(0, options.resamples, options.seed)
    figures = count_estimates(classes, observed, Counts(resampled), bootstrap, one_label)
    return _table(
        {key: e if key[0] in classes else Estimate(e.value, note=e.note) for key, e in figures.items()}, classes
    )


# The products are small: further threads would only spin, and could change the last digit.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def _evaluate(frame: pd.DataFrame, options: MetricOptions) -> Evaluation:
    table = to_runs(frame, options.questions)
    bootstrap = Bootstrap.draw(table.patients, options.resamples, options.seed)

    def estimate_each(draws: Draws) -> list[Estimates]:
        return [estimate(run, bootstrap, options.specificity) for run in draws.values()]

    results, means, by_draw = [], [], []
    for (design, model), draws in table.runs.items():
        run = next(iter(draws.values()))
        each = estimate_each(draws)
        results.append(Result(design, model, draws, mean_of(each)))
        means.append(_table(results[-1].estimates, run.classes, design=design, model=model))
        for draw, figures in zip(draws, each, strict=True) if len(draws) > 1 else ():
            by_draw.append(_table(figures, run.classes, design=design, model=model, draw=draw))
    comparisons, notes = empty_table(), list(table.notes)
    if options.compare and options.resamples:
        comparisons, skipped = compare(results, lambda draws: mean_of(estimate_each(draws)))
        notes += skipped
    if options.resamples and table.patients < FEW_PATIENTS:
        notes.append(f"With fewer than {FEW_PATIENTS} independent cases, intervals and p-values are rough.")
    return Evaluation(
        metrics=pd.concat(means, ignore_index=True),
        comparisons=comparisons,
        by_draw=pd.concat(by_draw, ignore_index=True) if by_draw else pd.DataFrame(),
        results=tuple(results),
        classes=run.classes,
        multilabel=run.multilabel,
        options=options,
        patients=table.patients if "patient" in frame else None,
        notes=(*notes, *_score_notes(results)),
        left_out=table.left_out,
    )


def _score_notes(results: list[Result]) -> list[str]:
    scored = [
        (each.model, run, run.scores) for each in results for run in each.draws.values() if run.scores is not None
    ]
    ranks_only = {model: True for model, run, _ in scored if not run.has_probabilities}
    constant = {
        model: True
        for model, run, scores in scored
        if len(run) > 1 and not (np.fmax.reduce(scores) > np.fmin.reduce(scores)).any()
    }
    sentences = {
        "Scores outside 0 to 1 are not probabilities, so there are no calibration or decision curves for: ": ranks_only,
        "Every case has the same score, so the AUC is 0.5, for: ": constant,
    }
    return [f"{opening}{listed(models)}." for opening, models in sentences.items() if models]


def _groups(frame: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    codes, names = coded(frame[column])
    if len(names) > MAX_RUNS:
        raise UsageError(f'The column "{column}" has {len(names):,} different values; the limit is {MAX_RUNS:,}.')
    groups = {[*names, "(blank)"][code]: rows for code, rows in frame.groupby(codes)}
    return {name: groups[name] for name in in_order(groups)}


def _table(figures: Estimates, classes: tuple[str, ...], **names: str) -> pd.DataFrame:
    place = {name: index for index, name in enumerate((*classes, *AVERAGES, OVERALL))}
    rows: list[tuple[Any, ...]] = [
        (*names.values(), name, metric, each.value, low, high, each.note)
        for ((name, metric), each), (low, high) in zip(figures.items(), intervals(figures), strict=True)
    ]
    return pd.DataFrame(sorted(rows, key=lambda row: place[row[len(names)]]), columns=[*names, *COLUMNS])


def _checked(counts: Any) -> np.ndarray:
    try:
        cells = np.array(counts, float)
    except ValueError as error:
        raise UsageError("Counts must be numbers, and as many for each class.") from error
    if not (np.isfinite(cells).all() and (cells >= 0).all() and cells.any()):
        raise UsageError("Counts must be zero or more, and not all zero.")
    return cells


def _class_names(classes: Sequence[Any] | None, size: int) -> tuple[str, ...]:
    names = tuple(map(str, range(size) if classes is None else classes))
    if len(names) != size or len(set(names) - {*AVERAGES, OVERALL}) != size:
        raise UsageError(f"There must be {size} different class names, and none may be the name of an average.")
    return names
