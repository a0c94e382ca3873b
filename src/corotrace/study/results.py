"""From the runs of a study to its table of predictions, its figures, and the winner of each design."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.metrics import Evaluation, MetricOptions, evaluate_table
from corotrace.models.probabilities import at_prevalence, decide
from corotrace.study.plan import Setup
from corotrace.study.selection import optimism
from corotrace.study.validation import Run, macro_auc

# The splits of predictions.csv: a design's own cases, the whole folds that its draws came from, and the test set.
OWN, COMMON, TEST = "cv", "common", "test"


@dataclass(frozen=True, eq=False)
class Winner:
    """The best model of one design."""

    design: str
    runs: list[Run]
    """One for each draw."""
    candidates: int
    optimism: float

    @property
    def name(self) -> str:
        return self.runs[0].contender.name


@dataclass(frozen=True, eq=False)
class Results:
    setup: Setup
    runs: list[Run]
    broken: dict[str, str]
    winners: list[Winner]
    """In the order of the designs. The first is the study's headline, and the model that is saved."""
    predictions: pd.DataFrame
    evaluation: Evaluation

    @property
    def best(self) -> Winner:
        return self.winners[0]

    def on_whole_folds(self, design: str) -> Evaluation:
        """The figures of a design's winner where the classes are as common as in the cohort."""
        return self.evaluation if design == "all" else self.evaluation.other_splits[COMMON]

    def rows_of(self, winner: Winner, split: str = OWN) -> pd.DataFrame:
        """A winner's rows of `predictions`, indexed by the position of each case in the cohort."""
        return pd.concat([_rows(self.setup, run, split) for run in winner.runs])


def collect(setup: Setup, runs: list[Run], broken: dict[str, str]) -> Results:
    if not any(not run.contender.comparator for run in runs):
        raise UsageError("No model could be fitted. " + " ".join(f"{name}: {why}" for name, why in broken.items()))
    winners = [_winner(setup, design, runs) for design in setup.plan.options.design]
    names = {winner.name for winner in winners}
    tables = [_rows(setup, run, OWN) for run in runs]
    tables += [_rows(setup, run, COMMON) for run in runs if run.draw.design != "all" and run.contender.name in names]
    tables += [_rows(setup, run, TEST) for run in runs if setup.cohort.test.any()]
    predictions = pd.concat(tables, ignore_index=True)
    evaluation = evaluate_table(predictions, MetricOptions(seed=setup.plan.options.seed))
    return Results(setup, runs, broken, winners, predictions, evaluation)


def neither(setup: Setup) -> str | None:
    """The answer where several classes can be true and none is."""
    return setup.cohort.normal if setup.cohort.multilabel else None


def prevalence_in(setup: Setup, run: Run, split: str) -> np.ndarray:
    return setup.cohort.truth[run.draw.chosen].mean(axis=0) if split == OWN else setup.cohort.prevalence


def with_answers(setup: Setup, rows: pd.DataFrame, probabilities: np.ndarray, prevalence: np.ndarray) -> pd.DataFrame:
    """`rows` with the columns predicted and p_CLASS."""
    cohort = setup.cohort
    predicted = decide(probabilities, prevalence, cohort.classes, cohort.multilabel, neither(setup))
    return rows.assign(
        predicted=predicted, **{f"p_{name}": probabilities[:, at] for at, name in enumerate(cohort.classes)}
    )


def _rows(setup: Setup, run: Run, split: str) -> pd.DataFrame:
    cohort = setup.cohort
    cases = {OWN: run.draw.chosen, COMMON: ~cohort.test, TEST: cohort.test}[split]
    rows = cohort.cases.loc[cases, ["case", "patient"]].assign(
        design=run.draw.design,
        draw=run.draw.number,
        model=run.contender.name,
        split=split,
        fold=pd.Series(setup.fold_of + 1, dtype="Int64").mask(cohort.test)[cases],
        label=cohort.labels[cases],
    )
    prevalence = prevalence_in(setup, run, split)
    return with_answers(setup, rows, at_prevalence(run.balanced[cases], prevalence, cohort.multilabel), prevalence)


def _winner(setup: Setup, design: str, runs: Sequence[Run]) -> Winner:
    cohort = setup.cohort
    by_model: dict[str, list[Run]] = {}
    for run in runs:
        if run.draw.design == design and not run.contender.comparator:
            by_model.setdefault(run.contender.name, []).append(run)
    models = list(by_model.values())
    chosen = [run.draw.chosen for run in models[0]]
    scores = np.array(
        [
            [at_prevalence(run.balanced, prevalence_in(setup, run, OWN), cohort.multilabel) for run in draws]
            for draws in models
        ]
    )
    aucs = [
        np.mean([macro_auc(cohort.truth[cases], draw[cases]) for cases, draw in zip(chosen, model, strict=True)])
        for model in scores
    ]
    # Of equals, one that can be shared without its training rows.
    shareable = [not any(member.keeps_rows for member in draws[0].contender.members) for draws in models]
    best = max(range(len(models)), key=lambda index: (aucs[index], shareable[index]))
    luck = optimism(cohort.truth, scores, chosen, setup.bench.groups, best, setup.bench.seed)
    return Winner(design, models[best], len(models), luck)
