"""The same predictions cut other ways: by model, fold, draw, patient and subgroup, and at another prevalence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from corotrace.metrics import MetricOptions, evaluate_table, figures_by
from corotrace.study.baseline import MOST_LEVELS_SHOWN, baseline_table
from corotrace.study.clinical import categories, describe
from corotrace.study.cohort import Cohort
from corotrace.study.results import COMMON, OWN, Results, prevalence_in, with_answers


@dataclass(frozen=True, eq=False)
class Breakdowns:
    """Each is empty where it does not apply."""

    baseline: pd.DataFrame
    models: pd.DataFrame
    folds: pd.DataFrame
    draws: pd.DataFrame
    patients: pd.DataFrame
    subgroups: pd.DataFrame
    without_doubts: pd.DataFrame
    predictive_values: pd.DataFrame

    @property
    def files(self) -> dict[str, pd.DataFrame]:
        named = {
            "baseline.csv": self.baseline,
            "models.csv": self.models,
            "metrics_by_fold.csv": self.folds,
            "draws.csv": self.draws,
            "metrics_by_patient.csv": self.patients,
            "metrics_by_subgroup.csv": self.subgroups,
            "metrics_without_check.csv": self.without_doubts,
            "predictive_values.csv": self.predictive_values,
        }
        return {name: table for name, table in named.items() if not table.empty}


def break_down(results: Results) -> Breakdowns:
    setup = results.setup
    options = MetricOptions(seed=setup.bench.seed, compare=False)
    folds = _folds(results)
    return Breakdowns(
        baseline_table(setup.cohort, setup.ecgs),
        _models(results, folds),
        folds,
        _draws(results),
        _patients(results, options),
        _subgroups(results, options),
        _without_doubts(results, options),
        _predictive_values(results),
    )


def _folds(results: Results) -> pd.DataFrame:
    rows = [
        (run.draw.design, run.contender.name, run.draw.number, fold, training, validation)
        for run in results.runs
        for fold, (training, validation) in enumerate(zip(run.training_auc, run.validation_auc, strict=True), 1)
    ]
    return pd.DataFrame(rows, columns=["design", "model", "draw", "fold", "training_auc", "validation_auc"])


def _models(results: Results, folds: pd.DataFrame) -> pd.DataFrame:
    """The pooled macro AUC beside the folds' mean and spread, and the winner's corrected for having been picked."""
    luck = {(winner.design, winner.name): winner.optimism for winner in results.winners}
    rows = []
    for (design, model), some in folds.groupby(["design", "model"], sort=False):
        value, low, high = results.evaluation.figure(design, model, "macro", "auc")
        spread = some["validation_auc"].agg(["mean", "std"])
        rows.append(
            (
                design,
                model,
                value,
                low,
                high,
                *spread,
                some["training_auc"].mean(),
                value - luck.get((design, model), np.nan),
            )
        )
    names = ["design", "model", "auc", "low", "high", "fold_mean", "fold_sd", "training_auc", "corrected_auc"]
    return pd.DataFrame(rows, columns=names)


def _draws(results: Results) -> pd.DataFrame:
    """Class counts before and after down-sampling, and the acute share among cases that are not normal."""
    cohort = results.setup.cohort
    drawn = [(draw.design, draw.number, draw.chosen) for draw in results.setup.draws if draw.design != "all"]
    if not drawn:
        return pd.DataFrame()
    acute = cohort.cases["acute"].astype(float).where(cohort.labels != cohort.normal)
    rows = [
        (design, number, *cohort.truth[cases].sum(axis=0), acute[cases].mean())
        for design, number, cases in [("cohort", "", ~cohort.test), *drawn]
    ]
    return pd.DataFrame(rows, columns=["design", "draw", *(f"n_{name}" for name in cohort.classes), "acute_share"])


def _patients(results: Results, options: MetricOptions) -> pd.DataFrame:
    """A patient's probabilities are the mean over their cases. One whose label changed counts once for each label."""
    setup = results.setup
    if setup.cohort.cases["patient"][~setup.cohort.test].is_unique:
        return pd.DataFrame()
    scores = [f"p_{name}" for name in setup.cohort.classes]
    tables = []
    for winner in results.winners:
        means = results.rows_of(winner).groupby(["design", "model", "draw", "patient", "label"])[scores].mean()
        prevalence = prevalence_in(setup, winner.runs[0], OWN)
        tables.append(with_answers(setup, means.index.to_frame(index=False), means.to_numpy(), prevalence))
    return evaluate_table(pd.concat(tables, ignore_index=True), options).metrics


def _subgroups(results: Results, options: MetricOptions) -> pd.DataFrame:
    cohort = results.setup.cohort
    tables = []
    for name in results.setup.plan.options.by:
        column = cohort.described.require(name)
        rows = pd.concat([results.rows_of(winner) for winner in results.winners])
        rows = rows.assign(subgroup=_levels(cohort, column)[rows.index]).reset_index(drop=True)
        figures = figures_by(rows, "subgroup", options)
        sizes = rows.groupby(["design", "subgroup", "draw"]).size().groupby(level=[0, 1]).mean().rename("cases")
        figures = figures.join(sizes, on=["design", "subgroup"])
        tables.append(figures.assign(by=column)[["by", *figures.columns]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _levels(cohort: Cohort, column: str) -> np.ndarray:
    """A category's own levels, or a measurement's thirds."""
    sheet = cohort.described
    levels = categories(sheet, column)
    if len(set(levels)) > MOST_LEVELS_SHOWN and not describe(sheet, column).levels:
        values = pd.Series(sheet.numbers(column)[0])
        thirds = values.groupby(pd.qcut(values, 3, labels=False, duplicates="drop"))
        levels = thirds.transform(lambda some: f"{some.min():g} to {some.max():g}").fillna("").to_numpy(object)
    return np.where(levels == "", "not given", levels)


def _without_doubts(results: Results, options: MetricOptions) -> pd.DataFrame:
    ecgs = results.setup.ecgs
    rows = pd.concat([results.rows_of(winner) for winner in results.winners])
    sound = ecgs.facts["status"].to_numpy()[rows.index] == "ok" if ecgs else np.ones(len(rows), bool)
    if sound.all() or not sound.any():
        return pd.DataFrame()
    return evaluate_table(rows[sound].reset_index(drop=True), options).metrics


def _predictive_values(results: Results) -> pd.DataFrame:
    """From whole folds: a class's specificity depends on the mix of other cases, which down-sampling changes."""
    cohort = results.setup.cohort
    rows = []
    for winner in results.winners:
        evaluation = results.on_whole_folds(winner.design)
        split = OWN if winner.design == "all" else COMMON
        for name, share in zip(cohort.classes, cohort.prevalence, strict=True):
            ppv, npv, positive, negative = (
                np.array(evaluation.figure(winner.design, winner.name, name, metric))
                for metric in ("precision", "npv", "lr_positive", "lr_negative")
            )
            rows.append((winner.design, winner.name, split, name, "cohort", share, *ppv, *npv))
            if stated := results.setup.plan.prevalence.get(name):
                odds = stated / (1 - stated)
                ppv, npv = 1 - 1 / (1 + odds * positive), 1 / (1 + odds * negative[[0, 2, 1]])
                rows.append((winner.design, winner.name, split, name, "stated", stated, *ppv, *npv))
    names = ["design", "model", "split", "class", "source", "prevalence"]
    return pd.DataFrame(rows, columns=[*names, "ppv", "ppv_low", "ppv_high", "npv", "npv_low", "npv_high"])
