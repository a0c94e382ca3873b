"""Who must stay together, what repeats, what the test set shares with the cohort, and what the page gives away."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from corotrace.metrics import auc
from corotrace.metrics.classes import listed
from corotrace.study.cohort import Cohort, Finding
from corotrace.study.repeats import linked

# From here on, a model could owe a good part of its figure to the page and not to the heart.
SHORTCUT_AUC = 0.7


def groups_of(cohort: Cohort, recording: np.ndarray | None = None) -> np.ndarray:
    """A number for each case, shared by all that have one patient or one recording, however long the chain."""
    # A spreadsheet turns some 007s into 7. Joining two patients costs nothing, and splitting one does.
    patients = np.array([name.casefold().lstrip("0") or name for name in cohort.cases["patient"]], object)
    everyone = np.arange(len(cohort))
    pairs = [np.column_stack([everyone, everyone if recording is None else _first_alike(recording)])]
    pairs.append(np.column_stack([everyone, _first_alike(patients)])[patients != ""])
    return linked(len(cohort), np.vstack(pairs))


def _first_alike(values: np.ndarray) -> np.ndarray:
    codes = pd.factorize(values)[0]
    return np.unique(codes, return_index=True)[1][codes]


def with_repeats_listed(cohort: Cohort, recording: np.ndarray) -> Cohort:
    """Name each set of repeats, and its labels where they differ."""
    findings = []
    repeated = cohort.cases[pd.Series(recording).duplicated(keep=False)]
    for _, same in repeated.groupby(recording[repeated.index], sort=False):
        names = [cohort.name_of(case) for case in same["case"]]
        what = "The same recording as" if cohort.has_ecgs else "The same values as"
        whose = f", though under {same['patient'].nunique()} patient ids" if same["patient"].nunique() > 1 else ""
        findings += [Finding("duplicate", name, f"{what} {names[0]}{whose}.", True) for name in names[1:]]
        if same["label"].nunique() > 1:
            labelled = "; ".join(f"{name} is {label}" for name, label in zip(names, same["label"], strict=True))
            findings.append(Finding("label_conflict", names[0], f"Repeats with different labels: {labelled}.", True))
    return cohort.noting(*findings)


def shared_with_cohort(
    cohort: Cohort, recording: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, tuple[Finding, ...]]:
    """The test cases whose recording or patient the model will have trained on."""
    own = cohort.cases[~cohort.test]
    names = own["case"].map(cohort.name_of)
    by_recording = dict(zip(recording[own.index], names, strict=True))
    by_group = dict(zip(groups[own.index], names, strict=True))
    shared = cohort.test & np.isin(groups, groups[own.index])
    findings = []
    for at in np.flatnonzero(shared):
        twin = by_recording.get(recording[at])
        what = (
            f"repeats {twin}" if twin else f"is of patient {cohort.cases['patient'][at]}, as is {by_group[groups[at]]}"
        )
        detail = f"This test case {what} in the cohort, so it was left out of the test set."
        findings.append(Finding("leak", cohort.name_of(cohort.cases["case"][at]), detail, True))
    return shared, tuple(findings)


def with_patients_known(cohort: Cohort, recording: np.ndarray) -> Cohort:
    """Where no patient was named, each case is its own, and a repeat is its original's."""
    cases = cohort.cases
    stand_in = cases["case"].to_numpy(object)[_first_alike(recording)]
    return replace(cohort, cases=cases.assign(patient=np.where(cases["patient"] == "", stand_in, cases["patient"])))


def doubts(cohort: Cohort, facts: pd.DataFrame) -> list[Finding]:
    """The ECGs that stay in though their reading is in doubt, and those that a person has corrected."""
    cases = cohort.cases["case"]
    doubted = [Finding("check", cases[at], facts["reason"][at]) for at in np.flatnonzero(facts["status"] == "check")]
    return doubted + [
        Finding("corrected", cases[at], "A saved correction was applied.") for at in np.flatnonzero(facts["corrected"])
    ]


def shortcuts(looks: pd.DataFrame, truth: np.ndarray, fold_of: np.ndarray) -> list[Finding]:
    """The macro AUC that each kind of look gives by itself, and all of them together, on the study's own folds."""
    kinds_of: dict[str, list[str]] = {}
    for name in looks.columns[looks.nunique(dropna=False) > 1]:
        kinds_of.setdefault(name.partition(":")[0], []).append(name)
    if not kinds_of:
        return [Finding("shortcut", "all", "The files are all of one kind, which says nothing of the label: AUC 0.50.")]
    findings = []
    for kind, names in (
        kinds_of | ({"all": [name for some in kinds_of.values() for name in some]} if len(kinds_of) > 1 else {})
    ).items():
        value = _auc_from(pd.get_dummies(looks[names]).to_numpy(float), truth, fold_of)
        source = listed(kinds_of) + " together" if kind == "all" else f"{kind} alone"
        warning = " A model may owe part of its figure to this." if value >= SHORTCUT_AUC else ""
        findings.append(
            Finding("shortcut", kind, f"From {source} the label follows with AUC {value:.2f}.{warning}", bool(warning))
        )
    return findings


def _auc_from(values: np.ndarray, truth: np.ndarray, fold_of: np.ndarray) -> float:
    values = np.nan_to_num(values, nan=-1)
    scores = np.zeros(truth.shape)
    for test in (fold_of == fold for fold in np.unique(fold_of)):
        for index, answers in enumerate(truth.T):
            tree = DecisionTreeClassifier(max_leaf_nodes=8, min_samples_leaf=3, class_weight="balanced", random_state=0)
            scores[test, index] = tree.fit(values[~test], answers[~test]).predict_proba(values[test])[:, -1]
    # Rounding ties the leaves that know nothing, whose tiny differences between folds would pass for a ranking.
    return float(np.nanmean(auc(truth, scores.round(1))))
