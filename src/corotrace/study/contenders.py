"""The models that a study compares, and the rows that each is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from corotrace.errors import UsageError
from corotrace.metrics.classes import listed
from corotrace.models.catalogue import CATALOGUE, DEFAULT_MODELS, ENSEMBLE, ENSEMBLE_MEMBERS, from_estimator
from corotrace.models.classifier import Classifier, ModelOptions, Representation
from corotrace.models.representations import beat_features
from corotrace.models.saved import join_columns
from corotrace.study import clinical
from corotrace.study.cohort import Cohort
from corotrace.study.options import model_name

AGE_SEX = "age-sex"
AGE_SEX_ECG = "age-sex+ecg"
CLINICAL = "clinical"


@dataclass(frozen=True, eq=False)
class Contender:
    """One name in the tables: a classifier, or the mean of several that see the same rows."""

    name: str
    members: tuple[Classifier, ...]
    representation: Representation | None
    comparator: bool = False
    """A yardstick, which is never chosen as the best."""

    @property
    def inputs(self) -> str:
        """The key of its rows."""
        return self.name if self.comparator else self.representation.key if self.representation else CLINICAL

    @property
    def summary(self) -> str:
        if len(self.members) == 1:
            view = self.representation.summary if self.representation else ""
            view = self.representation.summary if self.representation else ""
            return ", ".join(filter(None, [self.members[0].summary, view]))
        return f"the mean of the probabilities of {listed(member.name for member in self.members)}"


@dataclass(frozen=True, eq=False)
class Inputs:
    """One row for each case of the cohort."""

    rows: np.ndarray
    ecg_columns: int


def choose_contenders(models: Sequence[Any], cohort: Cohort, options: ModelOptions) -> list[Contender]:
    """The models asked for, then the comparators from age and sex where the sheet has both."""
    contenders: dict[str, Contender] = {}
    for model in models or DEFAULT_MODELS:
        name = model_name(model).lower() if isinstance(model, str) else model_name(model)
        if not isinstance(model, str) and (name in contenders or name in (*CATALOGUE, ENSEMBLE, AGE_SEX, AGE_SEX_ECG)):
            raise UsageError(f'Two models are called "{name}". Name your estimators: models={{"mine": estimator}}.')
        members = _members(name, model[1] if isinstance(model, tuple) else model)
        if not cohort.has_ecgs and members[0].represent is not beat_features:
            raise UsageError(f"{name} reads ECGs, and {cohort.described.name} names no ECG files.")
        contenders[name] = Contender(name, members, members[0].represent(options) if cohort.has_ecgs else None)
    if options != ModelOptions() and not any(contender.members[0].fine_tune for contender in contenders.values()):
        raise UsageError(
            "--image, --fine-tune, --epochs and --weights are for image networks. Add one: --models inception-v3"
        )
    if options.epochs != ModelOptions.epochs and not options.fine_tune:
        raise UsageError("--epochs needs --fine-tune: a frozen network is not trained.")
    return [*contenders.values(), *_comparators(cohort, options)]


def _members(name: str, model: Any) -> tuple[Classifier, ...]:
    if not isinstance(model, str):
        if not hasattr(model, "fit") or not (hasattr(model, "predict_proba") or hasattr(model, "decision_function")):
            raise UsageError(f"{name} is no classifier: it needs fit, and predict_proba or decision_function.")
        return (from_estimator(name, model),)
    wanted = model.lower().replace("_", "-")
    if wanted == ENSEMBLE:
        return tuple(CATALOGUE[member] for member in ENSEMBLE_MEMBERS)
    if wanted not in CATALOGUE:
        hint = "".join(f' Did you mean "{near}"?' for near in get_close_matches(wanted, [*CATALOGUE, ENSEMBLE], 1))
        raise UsageError(f'There is no model "{model}".{hint} Choose from {", ".join([*CATALOGUE, ENSEMBLE])}.')
    return (CATALOGUE[wanted],)


def _comparators(cohort: Cohort, options: ModelOptions) -> list[Contender]:
    if not clinical.age_and_sex(cohort.baseline):
        return []
    plain = replace(CATALOGUE["logistic"], summary="logistic regression on age and sex alone")
    both = replace(CATALOGUE["logistic"], summary="the same with the ECG's features added")
    added = [Contender(AGE_SEX_ECG, (both,), beat_features(options), comparator=True)] if cohort.has_ecgs else []
    return [Contender(AGE_SEX, (plain,), None, comparator=True), *added]


def gather_inputs(
    contenders: Sequence[Contender], cohort: Cohort, views: Mapping[str, np.ndarray]
) -> dict[str, Inputs]:
    """The rows for each value of `Contender.inputs`."""
    inputs = {}
    for key, contender in {contender.inputs: contender for contender in contenders}.items():
        view = views[contender.representation.key] if contender.representation else None
        extra = cohort.clinical
        if contender.comparator:
            columns = [clinical.describe(cohort.described, name) for name in clinical.age_and_sex(cohort.baseline)]
            extra = clinical.encode(cohort.described, columns).values
        if view is not None and view.ndim > 2 and extra.shape[1]:
            raise UsageError(f"{contender.name} learns from pictures, and cannot take --features as well.")
        inputs[key] = Inputs(join_columns(view, extra), 0 if view is None else view.shape[1])
    return inputs
