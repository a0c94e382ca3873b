"""The cases worth a look: the winner's most confident mistakes, and what a picture model saw."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corotrace.errors import InputError
from corotrace.models.storage import unpack
from corotrace.reading import Reading
from corotrace.study.results import Results
from corotrace.study.trials import Answer, Task, Trials

MISTAKES = 6
MOST_EXPLAINED = 6


@dataclass(frozen=True, eq=False)
class Mistake:
    position: int
    case: str
    label: str
    predicted: str
    probabilities: dict[str, float]
    reading: Reading | None


@dataclass(frozen=True, eq=False)
class Explained:
    """A model's picture of what speaks for the true class of a case that it had not seen."""

    model: str
    case: str
    label: str
    picture: np.ndarray


def mistakes(results: Results, read: Callable[[Path], list[Reading]]) -> list[Mistake]:
    """The wrong answers that were furthest from the truth, taking the labels in turn so that each is seen."""
    cohort = results.setup.cohort
    rows = results.rows_of(results.best)
    rows = rows[rows["draw"] == 1]
    found = rows[[f"p_{name}" for name in cohort.classes]].to_numpy()
    wrong = [
        set(label.split("+")) != set(answer.split("+"))
        for label, answer in zip(rows["label"], rows["predicted"], strict=True)
    ]
    error = np.abs(found - cohort.truth[rows.index]).sum(axis=1)
    worst = (
        rows.assign(error=error)[wrong].sort_values("error", ascending=False, kind="stable").drop_duplicates("patient")
    )
    worst = worst.assign(turn=worst.groupby("label").cumcount()).sort_values("turn", kind="stable").head(MISTAKES)
    return [
        Mistake(
            at,
            row["case"],
            row["label"],
            row["predicted"],
            {name: row[f"p_{name}"] for name in cohort.classes},
            _reading(results, at, read),
        )
        for at, row in worst.sort_values("error", ascending=False, kind="stable").iterrows()
    ]


def explanations(results: Results, trials: Trials, read: Callable[[Path], list[Reading]]) -> list[Explained]:
    """For the best model that can draw its reasons: the surest case of each class in the first fold."""
    setup, draw = results.setup, results.best.runs[0].draw
    able = [run for run in results.runs if run.draw is draw and run.contender.members[0].explain]
    if not able:
        return []
    run = max(able, key=lambda run: results.evaluation.figure(draw.design, run.contender.name, "macro", "auc")[0])
    train, test = (np.flatnonzero(draw.chosen & side) for side in (setup.fold_of != 0, setup.fold_of == 0))
    (answer,) = trials.run([Task(run.contender, train, test, keep=True)], "Explaining")
    explain = run.contender.members[0].explain
    if not isinstance(answer, Answer) or explain is None:
        return []
    fitted = unpack(answer.packed[0], setup.bench.inputs[run.contender.inputs].rows.shape[1:])
    pictures = []
    for index, name in enumerate(setup.cohort.classes[:MOST_EXPLAINED]):
        at = test[np.argmax(answer.test[:, index] + setup.cohort.truth[test, index])]
        if setup.cohort.truth[at, index] and (reading := _reading(results, at, read)):
            picture = explain(fitted, reading, index, setup.bench.options)
            pictures.append(Explained(run.contender.name, setup.cohort.cases["case"][at], name, picture))
    return pictures


def _reading(results: Results, position: int, read: Callable[[Path], list[Reading]]) -> Reading | None:
    """None for a table, or for a file that only the cluster's workers can reach."""
    if not results.setup.cohort.has_ecgs:
        return None
    case = results.setup.cohort.cases.loc[position]
    try:
        return read(Path(case["path"]))[case["number"] - 1]
    except (InputError, OSError, IndexError):
        return None
