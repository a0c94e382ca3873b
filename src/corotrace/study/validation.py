"""Cross-validation: every contender on every draw of every design, on one set of folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.metrics import auc
from corotrace.models.folds import assign_folds
from corotrace.study.cohort import Cohort
from corotrace.study.contenders import Contender
from corotrace.study.designs import Draw
from corotrace.study.trials import Answer, Task, Trials

# The fold of a case in the test set.
NO_FOLD = -1


@dataclass(frozen=True, eq=False)
class Run:
    """One contender on one draw."""

    contender: Contender
    draw: Draw
    balanced: np.ndarray
    """For every case, drawn or not, the probabilities from a model that had not seen its patient."""
    training_auc: np.ndarray
    """Macro AUC for each fold."""
    validation_auc: np.ndarray
    answers: tuple[Answer, ...]


def macro_auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """Over the classes that are there. NaN if there is only one."""
    each = auc(truth, scores) if len(truth) else np.array([np.nan])
    return float(each[np.isfinite(each)].mean()) if np.isfinite(each).any() else np.nan


def check_class_sizes(cohort: Cohort, groups: np.ndarray, folds: int) -> None:
    """Each fold needs a patient of each class, and one who is not of it."""
    own = ~cohort.test
    sides = [(f'"{name}"', truth) for name, truth in zip(cohort.classes, cohort.truth.T, strict=True)]
    sides += [(f"not {name}", ~truth) for name, truth in sides] if cohort.multilabel else []
    counts = {name: len(np.unique(groups[truth & own])) for name, truth in sides}
    if small := {name: count for name, count in counts.items() if count < folds}:
        listed = ", ".join(f"{name} has {count}" for name, count in list(small.items())[:12])
        fewer = f"Use --folds {min(small.values())}, or keep" if min(small.values()) > 1 else "Keep"
        raise UsageError(
            f"{folds} folds need {folds} patients in each class, but {listed}. "
            f"{fewer} only the larger classes with --classes, or merge classes in the sheet."
        )


def make_folds(cohort: Cohort, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Stratified on the whole label, and on `acute` so that every design finds its ECGs in every fold."""
    check_class_sizes(cohort, groups, folds)
    own = ~cohort.test
    strata = 2 * pd.factorize(cohort.labels, sort=True)[0] + (cohort.cases["acute"] == 1).to_numpy()
    fold_of = np.full(len(cohort), NO_FOLD)
    fold_of[own] = assign_folds(strata[own], groups[own], folds, seed)
    return fold_of


def can_train(truth: np.ndarray) -> bool:
    return bool(truth.any(axis=0).all() and not truth.all(axis=0).any())


def cross_validate(
    contenders: Sequence[Contender], draws: Sequence[Draw], fold_of: np.ndarray, trials: Trials
) -> tuple[list[Run], dict[str, str]]:
    """The runs, and for each contender that broke down anywhere, why. Such a one has no runs."""
    truth = trials.bench.truth
    folds = list(range(fold_of.max() + 1))
    # Without a fold to leave out, a model trains on the whole draw and meets the test set.
    parts = folds + [NO_FOLD] * bool((fold_of == NO_FOLD).any())
    tasks: dict[tuple[Contender, Draw, int], Task] = {}
    for draw in draws:
        for fold in parts:
            train, test = np.flatnonzero(draw.chosen & (fold_of != fold)), np.flatnonzero(fold_of == fold)
            if not can_train(truth[train]):
                raise UsageError(f"In the {draw.design} design, all of one class falls in one fold. Use fewer --folds.")
            tasks |= {(contender, draw, fold): Task(contender, train, test) for contender in contenders}
    results = dict(zip(tasks, trials.run(list(tasks.values()), "Cross-validating"), strict=True))
    broken = {key[0].name: result for key, result in results.items() if isinstance(result, str)}
    answers = {key: result for key, result in results.items() if isinstance(result, Answer)}

    def run(contender: Contender, draw: Draw) -> Run:
        balanced = np.empty(truth.shape)
        for fold in parts:
            balanced[fold_of == fold] = answers[contender, draw, fold].test
        own = tuple(answers[contender, draw, fold] for fold in folds)
        training = [macro_auc(truth[tasks[contender, draw, fold].sample], own[fold].sample) for fold in folds]
        held_out = [draw.chosen & (fold_of == fold) for fold in folds]
        validation = [macro_auc(truth[cases], balanced[cases]) for cases in held_out]
        return Run(contender, draw, balanced, np.array(training), np.array(validation), own)

    return [run(contender, draw) for draw in draws for contender in contenders if contender.name not in broken], broken
