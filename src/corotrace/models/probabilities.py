"""From a class-weighted model's output to what is reported: an answer, and probabilities for a real population."""

from collections.abc import Sequence

import numpy as np


def at_prevalence(balanced: np.ndarray, prevalence: np.ndarray, multilabel: bool) -> np.ndarray:
    """Bayes' rule, from equally common classes to the shares in `prevalence`."""
    weighted = balanced * prevalence
    if multilabel:
        return weighted / (weighted + (1 - balanced) * (1 - prevalence))
    return weighted / weighted.sum(axis=1, keepdims=True)


def decide(
    probabilities: np.ndarray, prevalence: np.ndarray, classes: Sequence[str], multilabel: bool, neither: str | None
) -> list[str]:
    """The class that is most raised above its prevalence, so that a rare class counts as much as a common one.

    Where several can be true: all that are raised, joined by "+". If none is, `neither`, or without such a label,
    the nearest. "NOR+LAD" is no answer, so a class named as `neither` is only ever given alone.
    """
    lift = probabilities / prevalence
    if not multilabel:
        return [classes[index] for index in lift.argmax(axis=1)]
    odds_ratio = lift * (1 - prevalence) / np.maximum(1 - probabilities, 1e-12)
    answers = []
    for ratios in odds_ratio:
        nearest = classes[ratios.argmax()]
        raised = [name for name, ratio in zip(classes, ratios, strict=True) if ratio > 1 and name != neither]
        otherwise = nearest if neither is None or neither in classes else neither
        answers.append("+".join(raised) if raised and nearest != neither else otherwise)
    return answers
