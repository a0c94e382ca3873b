"""Does the label follow from something that it should not: a few columns, or the look of the page?"""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from corotrace.models.folds import assign_folds

# No bedside finding or laboratory value predicts an angiogram this well; a restatement with a few typing errors does.
LEAK_ACCURACY = 0.97
MOST_COLUMNS = 4
# With fewer patients than this on either side, one of many columns can match them by chance.
FEWEST_PATIENTS = 10
MOST_ROWS = 5000
FOLDS = 4


@dataclass(frozen=True)
class Leak:
    """Columns that give one class away."""

    columns: tuple[str, ...]
    target: str
    accuracy: float


def find_leaks(
    values: np.ndarray, owners: np.ndarray, targets: dict[str, np.ndarray], groups: np.ndarray
) -> list[Leak]:
    """Every small set of columns from which a small tree tells a class from the rest almost without error.

    `owners` names the sheet's column behind each column of `values`. Columns that were found are set aside and the
    search is repeated, so that a second restatement does not hide behind the first. The tree is judged on other
    `groups` than it grew on, or knowing a few patients by their height would pass for a leak.
    """
    rows = np.random.default_rng(0).permutation(len(values))[:MOST_ROWS]
    # A gap is a value like any other here: "stent type" is blank exactly where the arteries were open.
    values = np.nan_to_num(values[rows], nan=-1e12)
    leaks: list[Leak] = []
    for target, truth in targets.items():
        while (free := ~np.isin(owners, [name for leak in leaks for name in leak.columns])).any():
            leak = _search(values[:, free], owners[free], target, truth[rows], groups[rows])
            if leak is None:
                break
            leaks.append(leak)
    return leaks


def _search(values: np.ndarray, owners: np.ndarray, target: str, truth: np.ndarray, groups: np.ndarray) -> Leak | None:
    if min(len(set(groups[truth])), len(set(groups[~truth]))) < FEWEST_PATIENTS:
        return None

    def tree(leaves: int) -> DecisionTreeClassifier:
        return DecisionTreeClassifier(max_leaf_nodes=leaves, class_weight="balanced", random_state=0)

    def accuracy(found: np.ndarray) -> float:
        return float(found[truth].mean() + (~found[~truth]).mean()) / 2

    most_leaves = 2 * MOST_COLUMNS
    if accuracy(tree(most_leaves).fit(values, truth).predict(values)) < LEAK_ACCURACY:
        return None
    folds = assign_folds(truth, groups, FOLDS, 0)
    for leaves in range(2, most_leaves + 1):
        found = np.zeros(len(truth), bool)
        for test in (folds == fold for fold in range(FOLDS)):
            found[test] = tree(leaves).fit(values[~test], truth[~test]).predict(values[test])
        used = tree(leaves).fit(values, truth).tree_.feature
        columns = tuple(dict.fromkeys(owners[np.sort(used[used >= 0])]))
        if accuracy(found) >= LEAK_ACCURACY and len(columns) <= MOST_COLUMNS:
            return Leak(columns, target, accuracy(found))
    return None
