"""Which ECGs each design trains on, after Huang et al. 2022."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from corotrace.errors import UsageError

DRAWS = 3
MEANINGS = {
    "all": "every case, with class weights",
    "random": "every class down-sampled at random",
    "acute": "every class down-sampled to ECGs with acute infarction or ischaemia",
    "non-acute": "every class down-sampled to ECGs without acute infarction or ischaemia",
}


@dataclass(frozen=True, eq=False)
class Draw:
    """One design's sample of the cohort."""

    design: str
    number: int
    """From 1."""
    chosen: np.ndarray
    """True for each case in it."""


def pools(design: str, labels: np.ndarray, acute: np.ndarray, normal: str | None) -> dict[str, np.ndarray]:
    """For each class, the cases that a down-sampled design may draw. `acute` is 1, 0, or NaN where unknown."""
    allowed = {"acute": acute == 1, "non-acute": acute == 0}.get(design, np.ones(len(labels), bool))
    return {label: (labels == label) & (allowed | (label == normal)) for label in sorted(set(labels))}


def class_size(designs: Sequence[str], labels: np.ndarray, acute: np.ndarray, normal: str | None, folds: int) -> int:
    """The size that every class of every down-sampled design can reach."""
    sizes = [
        (int(pool.sum()), design, label)
        for design in designs
        if design != "all"
        for label, pool in pools(design, labels, acute, normal).items()
    ]
    size, design, label = min(sizes, default=(len(labels), "", ""))
    if size < folds:
        advice = (
            "If it is the normal class, say so with --normal. Otherwise" if normal is None else "Use fewer --folds, or"
        )
        raise UsageError(
            f'The {design} design has {size} cases of class "{label}" to draw from, too few for {folds} folds. '
            f"{advice} leave the class out with --classes."
        )
    return size


def draw_designs(
    designs: Sequence[str], labels: np.ndarray, acute: np.ndarray, normal: str | None, fold_of: np.ndarray, seed: int
) -> list[Draw]:
    """Every draw of every design. Each class is drawn as evenly over the folds as its pool allows.

    A case whose fold is negative is in the test set, and is never drawn.
    """
    own = fold_of >= 0
    size = class_size(designs, labels[own], acute[own], normal, fold_of.max() + 1)
    draws = []
    for design in designs:
        if design == "all":
            draws.append(Draw(design, 1, own))
            continue
        for number in range(1, DRAWS + 1):
            # Designs share their random order, so that they draw the same normal ECGs and differ only as they must.
            order = np.random.default_rng([seed, number]).permutation(np.flatnonzero(own))
            chosen = np.zeros(len(labels), bool)
            for pool in pools(design, labels, acute, normal).values():
                chosen[_in_turns(order[pool[order]], fold_of)[:size]] = True
            draws.append(Draw(design, number, chosen))
    return draws


def _in_turns(cases: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """The cases reordered: the first of each fold, then the second of each, and so on."""
    turn = np.empty(len(cases), int)
    for fold in np.unique(fold_of[cases]):
        inside = fold_of[cases] == fold
        turn[inside] = np.arange(inside.sum())
    return cases[np.argsort(turn, kind="stable")]
