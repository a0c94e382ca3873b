"""A study's saved model on new cases."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from corotrace.batch import Runner
from corotrace.models.saved import SavedModel
from corotrace.workflows.cases import PROBABILITY_DECIMALS, Case

# Classifiers are far quicker on many rows at once. This many pictures still fit in memory.
ROWS_AT_ONCE = 256


def apply(
    model: SavedModel,
    cases: Sequence[Case],
    vector: Callable[[Case], np.ndarray],
    clinical: np.ndarray | None,
    runner: Runner,
) -> list[Case]:
    """The cases, with the model's answer for each that has not failed."""
    answered = list(cases)
    sound = [row for row, case in enumerate(cases) if case.status != "failed"]
    for start in range(0, len(sound), ROWS_AT_ONCE):
        runner.raise_if_cancelled()
        rows = sound[start : start + ROWS_AT_ONCE]
        ecgs = np.stack([vector(cases[row]) for row in rows]) if model.reads_ecg else None
        found = model.predict(ecgs, None if clinical is None else clinical[rows])
        rounded = found.round(PROBABILITY_DECIMALS).tolist()
        for row, probabilities, predicted in zip(rows, rounded, model.decide(found), strict=True):
            answered[row] = replace(cases[row], predicted=predicted, probabilities=probabilities)
    return answered
