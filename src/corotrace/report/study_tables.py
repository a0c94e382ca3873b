"""A study's tables, as rows of text for the report. A cell may be a pair: a figure, and its interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corotrace.report.html import count, number
from corotrace.report.metrics_tables import Cell, Table, cell
from corotrace.report.study_text import difference
from corotrace.study.breakdowns import Breakdowns
from corotrace.study.contenders import AGE_SEX, AGE_SEX_ECG
from corotrace.study.results import COMMON, TEST, Results


@dataclass(frozen=True)
class Captioned(Table):
    caption: str = ""


def _cell(figure: Sequence[float]) -> Cell:
    return cell(figure[0], figure[1], figure[2])


def _figure(metrics: pd.DataFrame, name: str, metric: str) -> tuple[float, ...]:
    found = metrics.loc[(metrics["class"] == name) & (metrics["metric"] == metric), ["value", "low", "high"]]
    return tuple(found.iloc[0]) if len(found) else (np.nan,) * 3


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value)


def _shown_classes(results: Results) -> tuple[str, ...]:
    """Two classes that exclude each other have one AUC between them."""
    cohort = results.setup.cohort
    return cohort.classes if len(cohort.classes) > 2 - cohort.multilabel else ()


def baseline(results: Results, tables: Breakdowns) -> Captioned:
    cohort = results.setup.cohort
    caption = "Median (quartiles) or count (share of those known), over patients."
    if not cohort.cases["patient"].is_unique:
        caption += f" One with several {cohort.noun}s in a column counts once, by the first."
    caption += " A case with several labels is in each of their columns." * cohort.multilabel
    return Captioned(list(tables.baseline), tables.baseline.to_numpy().tolist(), 1, caption)


def ranking(results: Results, tables: Breakdowns, design: str) -> Captioned:
    test = results.evaluation.other_splits.get(TEST)
    classes = _shown_classes(results)
    rows = [
        [
            row.model + " (comparator)" * (row.model in (AGE_SEX, AGE_SEX_ECG)),
            _cell((row.auc, row.low, row.high)),
            f"{number(row.fold_mean)} ± {number(row.fold_sd)}",
            number(row.training_auc),
            *(_cell(results.evaluation.figure(design, row.model, name, "auc")) for name in classes),
            *([_cell(test.figure(design, row.model, "macro", "auc"))] if test else []),
        ]
        for row in tables.models[tables.models["design"] == design].sort_values("auc", ascending=False).itertuples()
    ]
    caption = "AUC over all out-of-fold predictions with its 95% interval, the folds' mean ± SD, and AUC in training."
    return Captioned(
        ["Model", "Pooled AUC", "Folds", "Training", *classes, *["Test set"] * bool(test)], rows, 1, caption
    )


def draws(results: Results, tables: Breakdowns) -> Captioned:
    best, by_draw = results.best.name, results.evaluation.by_draw
    rows = []
    for design, draw, *counts, acute in tables.draws.itertuples(index=False):
        own = by_draw[
            (by_draw["design"] == design) & (by_draw["model"] == best) & (by_draw["draw"].astype(str) == str(draw))
        ]
        name = f"{design}, draw {draw}" if draw else "Before down-sampling"
        rows.append(
            [
                name,
                *(f"{n:,}" for n in counts),
                "–" if np.isnan(acute) else f"{acute:.0%}",
                _cell(_figure(own, "macro", "auc")),
            ]
        )
    caption = "Cases in each class. The acute share is among those that are not of the normal class."
    return Captioned(["Sample", *results.setup.cohort.classes, "Acute share", f"AUC of {best}"], rows, 1, caption)


def designs(results: Results) -> Captioned:
    """Each design's winner, and the study's best model too, so that like is compared with like."""
    rows = [
        [
            winner.design,
            model + " (best here)" * (model == winner.name),
            _cell(own := results.evaluation.figure(winner.design, model, "macro", "auc")),
            number(own[0] - winner.optimism) if model == winner.name else "",
            _cell(results.on_whole_folds(winner.design).figure(winner.design, model, "macro", "auc")),
        ]
        for winner in results.winners
        for model in dict.fromkeys([results.best.name, winner.name])
    ]
    caption = "Macro AUC, mean over the draws. A design's own cases may be easier; the whole folds are alike for all."
    return Captioned(
        ["Design", "Model", "On its own cases", "Corrected for the choice", "On the whole folds"], rows, 2, caption
    )


def contrasts(results: Results) -> tuple[Captioned, list[str]]:
    """Between the down-sampled designs, and in words whether the acute subset does better and the other worse."""
    model, run = results.best.name, results.setup.plan.options.design
    rows, verdicts = [], []
    for first, second in (("acute", "random"), ("non-acute", "random"), ("acute", "non-acute"), ("random", "all")):
        if first not in run or second not in run:
            continue
        own, own_p = difference(results, (first, model), (second, model))
        whole, whole_p = difference(results, (first, model), (second, model), COMMON)
        rows.append([f"{first} − {second}", _cell(own), _p(own_p), _cell(whole), _p(whole_p)])
        on_whole = "" if np.isnan(whole_p) else f", and on the whole folds {_verdict(whole, whole_p)}"
        verdicts.append(f"On its own cases, {first} against {second} was {_verdict(own, own_p)}{on_whole}.")
    caption = f"Differences in the macro AUC of {model}, by the patient bootstrap, with Holm's correction."
    return Captioned(["Designs", "On their own cases", "p", "On the whole folds", "p"], rows, 1, caption), verdicts


def _verdict(figure: Sequence[float], p_value: float) -> str:
    word = "not clearly different" if not p_value < 0.05 else "better" if figure[0] > 0 else "worse"
    return f"{word} ({figure[0]:+.3f})".replace("(-", "(−")


def added_value(results: Results) -> Captioned:
    best, ran = results.best, {run.contender.name for run in results.runs}
    titles = {AGE_SEX: "Age and sex", AGE_SEX_ECG: "Age, sex and the ECG, same method", best.name: best.name}
    rows = []
    for model in (name for name in titles if name in ran and AGE_SEX in ran):
        gain, p_value = difference(results, (best.design, model), (best.design, AGE_SEX))
        rows.append(
            [
                titles[model],
                _cell(results.evaluation.figure(best.design, model, "macro", "auc")),
                _cell(gain),
                _p(p_value),
            ]
        )
    return Captioned(
        ["Model", "Macro AUC", "Gain over age and sex", "p"],
        rows,
        1,
        "The first is a logistic regression. All are on the same folds, and p has Holm's correction.",
    )


def subsets(results: Results, tables: Breakdowns) -> Captioned:
    """The best model for each ECG and each patient, without doubtful ECGs, within subgroups, and on the test set."""
    best, cohort = results.best, results.setup.cohort
    test = results.evaluation.other_splits.get(TEST)
    named = [
        (f"Each {cohort.noun}", results.evaluation.metrics),
        ("Each patient", tables.patients),
        ("Without ECGs marked check", tables.without_doubts),
        *(
            (f"{by}: {level}", rows)
            for (by, level), rows in (
                tables.subgroups.groupby(["by", "subgroup"], sort=False) if len(tables.subgroups) else ()
            )
        ),
        ("Test set", test.metrics if test else pd.DataFrame()),
    ]
    classes = _shown_classes(results)
    # Of two classes, the second is the disease wherever one of them is known to be normal.
    positive = "macro" if classes else cohort.classes[-1]
    rows = []
    for title, metrics in ((title, metrics) for title, metrics in named if len(metrics)):
        own = metrics[(metrics["design"] == best.design) & (metrics["model"] == best.name)]
        support = own.loc[(own["metric"] == "support") & own["class"].isin(cohort.classes), "value"]
        cases = (
            sum(np.nan_to_num(_figure(own, cohort.classes[0], tally)[0]) for tally in ("tp", "fp", "fn", "tn"))
            or support.sum()
        )
        figures = [
            ("macro", "auc"),
            *((name, "auc") for name in classes),
            (positive, "recall"),
            (positive, "specificity"),
        ]
        rows.append([title, f"{cases:,.0f}", *(_cell(_figure(own, *figure)) for figure in figures)])
    whose = "macro averages" if classes else f"for {positive}"
    caption = f"{best.name}: AUC, then sensitivity and specificity ({whose}). A dash means that a class is absent."
    caption += " A patient's probabilities are the mean over their cases." * bool(len(tables.patients))
    return Captioned(
        ["Cases", "n", "Macro AUC" if classes else "AUC", *classes, "Sensitivity", "Specificity"],
        rows if len(rows) > 1 else [],
        1,
        caption,
    )


def predictive_values(tables: Breakdowns) -> Captioned:
    rows = [
        [
            design,
            model,
            name,
            f"{share:.1%}" + " (stated)" * (source == "stated"),
            _cell(figures[:3]),
            _cell(figures[3:]),
        ]
        for design, model, _, name, source, share, *figures in tables.predictive_values.itertuples(index=False)
    ]
    caption = "From the whole test folds, also for a down-sampled design, so at the cohort's own prevalence."
    return Captioned(["Design", "Model", "Class", "Prevalence", "PPV", "NPV"], rows, 3, caption)


def settings(results: Results) -> Captioned:
    """Each model's main settings, and how often `--tune` chose each value."""
    rows: list[list[Cell]] = []
    for run in (
        run for run in results.runs if run.draw is results.best.runs[0].draw and len(run.contender.members) == 1
    ):
        chosen = pd.DataFrame([answer.settings[0] for answer in run.answers])
        said = [
            f"{name.rpartition('__')[2]} = "
            + ", ".join(
                str(value) + f" ({count(times, 'fold')})" * (times < len(chosen))
                for value, times in chosen[name].value_counts().items()
            )
            for name in chosen
        ]
        rows.append([run.contender.name, run.contender.summary, "; ".join(said)])
    return Captioned(["Model", "Method", "Main settings"], rows, 3)
