"""A closer look at one model: whether more cases would help it, and what it relies on."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corotrace.ecg import LEADS
from corotrace.metrics import auc
from corotrace.models.preparation import Prepare
from corotrace.study.clinical import owners
from corotrace.study.cohort import Cohort
from corotrace.study.results import Results
from corotrace.study.trials import Answer, Task, Trials
from corotrace.study.validation import Run, can_train, macro_auc

SHARES = (0.1, 0.25, 0.5)
# Folds are refitted until they hold this many cases, which fixes an AUC to about 0.01.
ENOUGH_CASES = 700
# Of a wider table, only the columns that differ most between the classes are shuffled.
MOST_COLUMNS = 100
# Milliseconds from the middle of the QRS at which each part of a usual beat ends.
_PARTS_MS = (
    (-60, "P wave"),
    (-10, "Q wave and early QRS"),
    (60, "R, S and late QRS"),
    (170, "ST segment"),
    (np.inf, "T wave"),
)
_PARTS = {"Q": _PARTS_MS[1][1], "R": _PARTS_MS[2][1], "S": _PARTS_MS[2][1], "ST": _PARTS_MS[3][1], "T": _PARTS_MS[4][1]}


def _splits(run: Run, fold_of: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    chosen = run.draw.chosen
    folds = fold_of.max() + 1
    wanted = min(folds, -(-ENOUGH_CASES * folds // chosen.sum()))
    return [
        (np.flatnonzero(chosen & (fold_of != fold)), np.flatnonzero(chosen & (fold_of == fold)))
        for fold in range(wanted)
    ]


def learning_curve(run: Run, fold_of: np.ndarray, trials: Trials) -> pd.DataFrame:
    """cases, training and validation: macro AUC when only a share of the training patients is used."""
    truth, groups = trials.bench.truth, trials.bench.groups
    splits = _splits(run, fold_of)
    tested = np.concatenate([test for _, test in splits])
    rng = np.random.default_rng(trials.bench.seed)
    turns = [rng.random(groups.max() + 1)[groups] for _ in splits]
    tasks = {
        share: [
            Task(run.contender, train[turn[train] < share], test)
            for (train, test), turn in zip(splits, turns, strict=True)
        ]
        for share in SHARES
    }
    tasks = {share: some for share, some in tasks.items() if all(can_train(truth[task.train]) for task in some)}
    results = iter(trials.run([task for some in tasks.values() for task in some], "Learning curve"))
    points = []
    for some in tasks.values():
        answers = [answer for answer in [next(results) for _ in some] if isinstance(answer, Answer)]
        if len(answers) == len(some):
            training = [
                macro_auc(truth[task.sample], answer.sample) for task, answer in zip(some, answers, strict=True)
            ]
            validation = macro_auc(truth[tested], np.vstack([answer.test for answer in answers]))
            points.append((np.mean([len(task.train) for task in some]), np.mean(training), validation))
    whole = np.mean([len(train) for train, _ in splits])
    points.append((whole, run.training_auc[: len(splits)].mean(), macro_auc(truth[tested], run.balanced[tested])))
    return pd.DataFrame(points, columns=["cases", "training", "validation"])


def reliance(run: Run, cohort: Cohort, fold_of: np.ndarray, trials: Trials) -> pd.DataFrame:
    """kind, input, and for each class the AUC that is lost on held-out cases when that input is shuffled."""
    representation = run.contender.representation
    sets = _column_sets(representation.names if representation else (), cohort)
    tasks = [
        Task(run.contender, train, test[: ENOUGH_CASES * 2], tuple(sets.values()))
        for train, test in _splits(run, fold_of)
    ]
    answers = [answer for answer in trials.run(tasks, "Shuffling inputs") if isinstance(answer, Answer)]
    if len(answers) < len(tasks):
        return pd.DataFrame()
    truth = cohort.truth[np.concatenate([task.test for task in tasks])]
    intact = auc(truth, np.vstack([answer.test for answer in answers]))
    lost = [intact - auc(truth, scores) for scores in np.concatenate([answer.scrambled for answer in answers], axis=1)]
    return pd.DataFrame(lost, pd.MultiIndex.from_tuples(sets, names=["kind", "input"]), list(cohort.classes))


def _column_sets(names: tuple[str, ...], cohort: Cohort) -> dict[tuple[str, str], np.ndarray]:
    """Neighbouring samples stand in for each other, so they are shuffled together: by lead, and by part of the beat."""
    sets: dict[tuple[str, str], list[int]] = defaultdict(list)
    if names:
        sets.update({("lead", lead): [] for lead in LEADS} | {("part", part): [] for _, part in _PARTS_MS})
    for index, name in enumerate(names):
        lead, _, rest = name.partition(" ")
        if lead not in LEADS:
            sets["part", "Rate, intervals and axes"].append(index)
            continue
        sets["lead", lead].append(index)
        if time := re.fullmatch(r"([+-]\d+) ms", rest):
            sets["part", next(part for end, part in _PARTS_MS if int(time[1]) < end)].append(index)
        elif part := _PARTS.get(rest.partition(" ")[0]):
            sets["part", part].append(index)
    telling = _most_telling(cohort)
    for index, name in enumerate(owners(cohort.columns), len(names)):
        if name in telling:
            sets["column", name].append(index)
    return {key: np.array(columns, int) for key, columns in sets.items()}


def _most_telling(cohort: Cohort) -> set[str]:
    if not cohort.columns:
        return set()
    scaled = Prepare().fit_transform(cohort.clinical)
    differences = np.abs(scaled.T @ (cohort.truth - cohort.truth.mean(axis=0))).max(axis=1)
    return set(pd.unique(owners(cohort.columns)[np.argsort(-differences, kind="stable")])[:MOST_COLUMNS])


@dataclass(frozen=True, eq=False)
class Insight:
    """All that is found by fitting the best model again. A table is empty where the model is too slow for it."""

    learning: pd.DataFrame
    reliance: pd.DataFrame
    relying: str
    """The model that `reliance` is about: the best whose inputs have names."""


def look_closer(results: Results, trials: Trials) -> Insight:
    setup, best = results.setup, results.best.runs[0]
    costly = any(member.costly(setup.bench.options) for member in best.contender.members)
    learning = pd.DataFrame() if costly else learning_curve(best, setup.fold_of, trials)
    named = [
        run
        for run in results.runs
        if run.draw is best.draw
        and not run.contender.comparator
        and (run.contender.representation is None or run.contender.representation.names)
    ]
    if not named:
        return Insight(learning, pd.DataFrame(), "")
    run = max(named, key=lambda run: results.evaluation.figure(run.draw.design, run.contender.name, "macro", "auc")[0])
    return Insight(learning, reliance(run, setup.cohort, setup.fold_of, trials), run.contender.name)
