"""A study in words: its headline, its audit, and the paragraphs of a paper's methods and results."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from corotrace.metrics.classes import in_order, listed
from corotrace.models.fitting import INNER_FOLDS
from corotrace.report.html import count, number
from corotrace.study.cohort import Cohort
from corotrace.study.contenders import AGE_SEX, AGE_SEX_ECG
from corotrace.study.designs import DRAWS, MEANINGS
from corotrace.study.final import versions
from corotrace.study.results import TEST, Results

Figure = tuple[float, float, float]
ALL = 1000


def interval(figure: Sequence[float], digits: int = 3) -> str:
    return "" if np.isnan(figure[1]) else f"{number(figure[1], digits)} to {number(figure[2], digits)}"


def with_interval(figure: Sequence[float]) -> str:
    return f"{number(figure[0])} (95% CI {interval(figure)})" if interval(figure) else number(figure[0])


def by_label(labels: Iterable[str]) -> str:
    counts = Counter(filter(None, labels))
    return listed((f"{label} {counts[label]:,}" for label in in_order(counts)), 12).replace(" and ", ", ")


def people(cohort: Cohort, cases: np.ndarray) -> str:
    """Such as "120 ECGs of 80 patients"."""
    patients = cohort.cases["patient"][cases].nunique()
    if not cohort.has_ecgs and patients == cases.sum():
        return count(patients, "patient")
    return f"{count(cases.sum(), cohort.noun)} of {count(patients, 'patient')}"


def auc_name(cohort: Cohort) -> str:
    return "AUC" if len(cohort.classes) <= 2 - cohort.multilabel else "macro AUC"


def headline(results: Results) -> str:
    """The best model's AUC in cross-validation, and on any test set."""
    return f"{_cross_validated(results)} {_on_the_test_set(results)}".strip()


def _cross_validated(results: Results) -> str:
    best = results.best
    figure = results.evaluation.figure(best.design, best.name, "macro", "auc")
    design = "" if best.design == "all" else f" in the {best.design} design"
    reached = f"a cross-validated {auc_name(results.setup.cohort)} of {with_interval(figure)}"
    if best.candidates == 1:
        return f"{best.name} had {reached}{design}."
    return (
        f"The best of {best.candidates} models{design} was {best.name}, with {reached}, "
        f"or {number(figure[0] - best.optimism)} once corrected for having been picked."
    )


def difference(
    results: Results, first: tuple[str, str], second: tuple[str, str], split: str = ""
) -> tuple[Figure, float]:
    """The macro AUC of one (design, model) less another's, and its p-value after Holm's correction."""
    table = (results.evaluation.other_splits[split] if split else results.evaluation).comparisons
    for row in table[(table["class"] == "macro") & (table["metric"] == "auc")].itertuples():
        pair = (row.design_a, row.model_a), (row.design_b, row.model_b)
        if pair == (first, second):
            return (row.difference, row.low, row.high), row.p_adjusted
        if pair == (second, first):
            return (-row.difference, -row.high, -row.low), row.p_adjusted
    return (np.nan, np.nan, np.nan), np.nan


def results_paragraph(results: Results) -> str:
    cohort, best = results.setup.cohort, results.best
    own, measure = ~cohort.test, auc_name(cohort)

    def figure(name: str, metric: str = "auc", model: str = best.name) -> str:
        return with_interval(results.evaluation.figure(best.design, model, name, metric))

    def gain(model: str) -> str:
        return with_interval(difference(results, (best.design, model), (best.design, AGE_SEX))[0])

    said = [f"The analysis included {people(cohort, own)} ({by_label(cohort.labels[own])}).", _cross_validated(results)]
    if measure == "AUC":
        name = cohort.classes[-1]
        said.append(
            f"For {name}, sensitivity was {figure(name, 'recall')} and specificity {figure(name, 'specificity')}."
        )
    else:
        said.append(f"The AUC was {listed([f'{figure(name)} for {name}' for name in cohort.classes], ALL)}.")
    ran = {run.contender.name for run in results.runs}
    if AGE_SEX in ran:
        said.append(
            f"Age and sex alone gave {figure('macro', model=AGE_SEX)}; the gain by {best.name} was {gain(best.name)}."
        )
    if {AGE_SEX, AGE_SEX_ECG} <= ran:
        said.append(f"The gain from adding the ECG to age and sex in one logistic regression was {gain(AGE_SEX_ECG)}.")
    return " ".join([*said, _on_the_test_set(results)]).strip()


def _on_the_test_set(results: Results) -> str:
    """Empty if there is none."""
    cohort, best = results.setup.cohort, results.best
    if (test := results.evaluation.other_splits.get(TEST)) is None:
        return ""
    reached = with_interval(test.figure(best.design, best.name, "macro", "auc"))
    return f"On the test set of {people(cohort, cohort.test)}, the {auc_name(cohort)} of {best.name} was {reached}."


def cautions(results: Results) -> list[str]:
    """What a reader must know beside the figures."""
    cohort = results.setup.cohort
    said = []
    if cohort.multilabel:
        said.append(
            f"A case can have several labels, so each of {listed(cohort.classes, ALL)} is its own yes/no task. "
            "Folds are stratified on the combinations."
        )
    if results.setup.draws[-1].design in ("acute", "non-acute") and cohort.normal is None:
        said.append("No class is known as the normal one, so every class was drawn by its acute column. See --normal.")
    said += dict.fromkeys(member.caveat for run in results.runs for member in run.contender.members if member.caveat)
    said += [f"{name} could not be fitted, and is left out: {why}" for name, why in results.broken.items()]
    return said


def predictors(results: Results) -> str:
    cohort = results.setup.cohort
    said = []
    if view := next((view for view in results.setup.plan.representations if view.names), None):
        said.append(
            f"Each ECG was reduced to its twelve median beats, and these to {len(view.names)} features: "
            "intervals, axes, wave amplitudes, ST levels, and samples of each beat."
        )
    if cohort.columns:
        names = listed([column.name for column in cohort.columns], ALL)
        said.append(f"The clinical predictors were {names}; categories were coded as indicators.")
    return " ".join(said) or "The models took the ECG as described for each of them."


def missing_values(cohort: Cohort) -> str:
    share = np.isnan(cohort.clinical).mean() if cohort.columns else 0
    if not share and not cohort.has_ecgs:
        return "No predictor had a missing value."
    clinical = f" ({share:.1%} of the clinical ones)" if cohort.columns else ""
    return f"Missing values{clinical} were replaced by the mean of the training fold."


def validation(results: Results) -> str:
    setup = results.setup
    options, cohort = setup.plan.options, setup.cohort
    strata = "combination of labels" if cohort.multilabel else "class"
    tuning = (
        f"Settings were searched by {INNER_FOLDS}-fold cross-validation inside each training fold."
        if options.tune
        else "Settings were fixed beforehand."
    )
    unnamed = (
        " Each ECG was stated to be of another patient."
        if cohort.has_ecgs and (options.patient or "").lower() == "none"
        else ""
    )
    return (
        f"Models were compared by {options.folds}-fold cross-validation, stratified by {strata}, with each patient and "
        f"each set of repeated {cohort.noun}s kept within one fold.{unnamed} Imputation, scaling, principal "
        f"components and Platt calibration, where used, were fitted within each training fold. {tuning}"
    )


def designs(results: Results) -> str:
    setup = results.setup
    chosen = setup.plan.options.design
    if chosen == ("all",):
        return "All cases were used, and classes were weighted equally in training."
    meanings = "; ".join(f"{name}, {MEANINGS[name]}" for name in chosen)
    size = setup.draws[-1].chosen.sum() // len(setup.cohort.classes)
    normal = (
        f" {setup.cohort.normal} was drawn regardless of acuity."
        if {"acute", "non-acute"} & set(chosen) and setup.cohort.normal
        else ""
    )
    return (
        f"The designs were: {meanings}. Down-sampling, after Huang et al. (2022), was to {size:,} in each class, "
        f"{DRAWS} times over.{normal} Each design was scored on its own cases, and its best model also on the whole "
        "test folds, which were not down-sampled."
    )


def classifiers(results: Results) -> str:
    contenders = dict.fromkeys(run.contender for run in results.runs)
    main, yardsticks = (
        [f"{c.name} ({c.summary})" for c in contenders if c.comparator == side] for side in (False, True)
    )
    compared = f" They were compared with {listed(yardsticks)}." if yardsticks else ""
    return f"The classifiers were {listed(main, ALL)}.{compared}"


def output(cohort: Cohort) -> str:
    rule = (
        "each class whose probability exceeds its prevalence"
        if cohort.multilabel
        else "the class whose probability is highest relative to its prevalence"
    )
    return f"Probabilities were set to the prevalence of the cases scored by Bayes' rule. The prediction was {rule}."


def selection(results: Results) -> str:
    picked = (
        " The best model was the one with the highest such AUC, which was corrected for that choice by the bootstrap "
        "bias correction of Tsamardinos et al. (2018)."
    )
    return "The primary measure was the mean of the classes' AUCs, pooled over out-of-fold predictions." + picked * (
        results.best.candidates > 1
    )


def software(results: Results) -> str:
    found = versions(run.contender for run in results.runs)
    programs = listed([f"{name} {version}" for name, version in found.items()], ALL)
    return f"The analysis ran with seed {results.setup.bench.seed} in {programs}."


def methods(results: Results, statistics: str) -> list[str]:
    """Paragraphs. `statistics` is the metrics' own."""
    cohort = results.setup.cohort
    read = " ECGs that could not be read, or lacked a lead, were excluded; repeats were found by their signal."
    held_out = [found.detail for found in cohort.findings if found.check == "test"]
    tested = " For the test set, each model was fitted once more on all the cases of its design." * bool(
        cohort.test.any()
    )
    return [
        " ".join([cohort.rule + read * cohort.has_ecgs, *held_out, predictors(results), missing_values(cohort)]),
        f"{classifiers(results)} {designs(results)}",
        f"{validation(results)} {output(cohort)} {selection(results)}{tested}",
        f"{statistics} {software(results)}",
    ]
