"""Stratified folds that keep groups whole. The study's folds and the inner folds of tuning are both made here."""

import numpy as np


def assign_folds(strata: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """The fold of each row, from 0.

    Groups are dealt largest first, each to the fold that has the least of its strata. scikit-learn's
    StratifiedGroupKFold does much the same, in a hundred times the time.
    """
    stratum = np.unique(strata, return_inverse=True)[1]
    group = np.unique(groups, return_inverse=True)[1]
    content = np.zeros((group.max() + 1, stratum.max() + 1))
    np.add.at(content, (group, stratum), 1)
    sizes = content.sum(axis=1)
    # The last column is the group's size, which only breaks ties, so that folds come out alike in size too.
    content = np.column_stack([content / content.sum(axis=0), sizes / sizes.sum() * 1e-3])
    rarity = content[:, :-1].max(axis=1)
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -rarity, -sizes))
    held = np.zeros((folds, content.shape[1]))
    fold_of_group = np.empty(len(sizes), int)
    for index in order:
        fold = fold_of_group[index] = (held @ content[index]).argmin()
        held[fold] += content[index]
    return fold_of_group[group]
