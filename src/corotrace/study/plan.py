"""A study before any model is fitted: first as far as its sheet says, then with its ECGs read and audited."""

from dataclasses import dataclass

import numpy as np

from corotrace.errors import UsageError
from corotrace.formats.sheet_cells import fold
from corotrace.models.classifier import ModelOptions, Representation
from corotrace.study import audit
from corotrace.study.cohort import Cohort
from corotrace.study.contenders import Contender, choose_contenders, gather_inputs
from corotrace.study.designs import Draw, class_size, draw_designs
from corotrace.study.ecgs import Ecgs
from corotrace.study.loading import load_cohort
from corotrace.study.options import StudyOptions
from corotrace.study.repeats import repeated_rows
from corotrace.study.trials import Bench
from corotrace.study.validation import check_class_sizes, make_folds


@dataclass(frozen=True, eq=False)
class Plan:
    """What will be run."""

    options: StudyOptions
    cohort: Cohort
    contenders: list[Contender]
    model_options: ModelOptions
    prevalence: dict[str, float]
    """Of the classes for which the user has stated it."""

    @property
    def representations(self) -> list[Representation]:
        views = [contender.representation for contender in self.contenders]
        return list({view.key: view for view in views if view}.values())


@dataclass(frozen=True, eq=False)
class Setup:
    """The cases that will be used, and how they are split."""

    plan: Plan
    cohort: Cohort
    ecgs: Ecgs | None
    fold_of: np.ndarray
    draws: list[Draw]
    bench: Bench


def plan_study(options: StudyOptions) -> Plan:
    """Raises UsageError for all that can be found wrong without reading an ECG."""
    cohort = load_cohort(options)
    model_options = ModelOptions(
        options.image, options.fine_tune, options.epochs, options.weights and options.weights.absolute()
    )
    contenders = choose_contenders(options.models, cohort, model_options)
    if options.design != ("all",):
        _check_designs(cohort, options)
    check_class_sizes(cohort, audit.groups_of(cohort), options.folds)
    return Plan(options, cohort, contenders, model_options, _stated_prevalence(options, cohort))


def set_up(plan: Plan, cohort: Cohort, ecgs: Ecgs | None) -> Setup:
    """Audit the cases that could be read, then deal them into folds and draw the designs."""
    options = plan.options
    if not len(cohort):
        examples = "".join(
            f"\n{found.subject}: {found.detail}" for found in cohort.findings[-5:] if found.check == "excluded"
        )
        raise UsageError(f"No ECG of the cohort could be used.{examples}")
    recording = ecgs.recording if ecgs else repeated_rows(cohort.clinical)
    groups = audit.groups_of(cohort, recording)
    shared, findings = audit.shared_with_cohort(cohort, recording, groups)
    if shared.any() and shared.sum() == cohort.test.sum():
        raise UsageError(
            f"Every test case shares its patient or its {cohort.noun} with the cohort, so there is nothing to test on. "
            "If two hospitals use the same ids for different people, give one of them a prefix."
        )
    cohort = cohort.without(shared, "test case whose patient or recording is in the cohort", findings)
    ecgs, recording, groups = ecgs.take(~shared) if ecgs else None, recording[~shared], groups[~shared]
    cohort = audit.with_patients_known(audit.with_repeats_listed(cohort, recording), recording)

    fold_of, own = make_folds(cohort, groups, options.folds, options.seed), ~cohort.test
    if ecgs:
        cohort = cohort.noting(
            *audit.doubts(cohort, ecgs.facts), *audit.shortcuts(ecgs.looks[own], cohort.truth[own], fold_of[own])
        )
    acute = cohort.cases["acute"].to_numpy(float)
    draws = draw_designs(options.design, cohort.labels, acute, cohort.normal, fold_of, options.seed)
    inputs = gather_inputs(plan.contenders, cohort, ecgs.views if ecgs else {})
    bench = Bench(inputs, cohort.truth, groups, cohort.multilabel, options.seed, options.tune, plan.model_options)
    return Setup(plan, cohort, ecgs, fold_of, draws, bench)


def _check_designs(cohort: Cohort, options: StudyOptions) -> None:
    if cohort.multilabel:
        choice = "--groups single-vessel" if options.stenosis else f"--classes {','.join(cohort.classes)}"
        raise UsageError(f'The down-sampled designs need one label for each case, not such as "LAD+RCA". Add {choice}.')
    own = cohort.cases[~cohort.test]
    if {"acute", "non-acute"} & set(options.design) and own["acute"].isna().all():
        raise UsageError(
            "The acute and non-acute designs need a yes/no column. Call it acute, or name it with --acute."
        )
    class_size(
        options.design, own["label"].to_numpy(object), own["acute"].to_numpy(float), cohort.normal, options.folds
    )


def _stated_prevalence(options: StudyOptions, cohort: Cohort) -> dict[str, float]:
    classes = {fold(name): name for name in cohort.classes}
    stated = {}
    for item in options.prevalence:
        name, _, text = (part.strip() for part in item.rpartition("="))
        try:
            share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            share = np.nan
        if fold(name) not in classes or not 0 < share < 1:
            raise UsageError(
                f'--prevalence "{item}": write a class and its share, such as {cohort.classes[-1]}=0.2 or '
                f"{cohort.classes[-1]}=20%. The classes are {', '.join(cohort.classes)}."
            )
        stated[classes[fold(name)]] = share
    return stated
