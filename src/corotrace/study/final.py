"""The model that a study hands on: its winner, fitted once more on all the cases of its design."""

import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from corotrace import __version__
from corotrace.models.catalogue import CATALOGUE
from corotrace.models.saved import Manifest
from corotrace.study.contenders import Contender
from corotrace.study.results import Results, neither
from corotrace.study.trials import Answer, Task, Trials
from corotrace.study.validation import Run


@dataclass(frozen=True, eq=False)
class Final:
    manifest: Manifest | None
    """None if no model of the study can be saved."""
    packed: list[bytes]
    notes: list[str]
    view_files: Mapping[str, bytes] = field(default_factory=dict)
    """What the model needs to compute its view of an ECG."""


def versions(contenders: Iterable[Contender]) -> dict[str, str]:
    """Of everything that the figures depend on."""
    further = [name for contender in contenders for member in contender.members for name in member.libraries]
    found = {"corotrace": __version__, "Python": platform.python_version()}
    return found | {name: _version(name) for name in ("scikit-learn", "numpy", *further)}


def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return version(f"{name}-cpu")


def fit_final(results: Results, trials: Trials) -> Final:
    """The winner, or if it is an estimator that cannot be saved safely, the next best that can."""
    draw = results.best.runs[0].draw
    ranked = sorted(
        (run for run in results.runs if run.draw is draw and not run.contender.comparator),
        key=lambda run: (
            run is not results.best.runs[0],
            -results.evaluation.figure(draw.design, run.contender.name, "macro", "auc")[0],
        ),
    )
    notes: list[str] = []
    for run in ranked:
        task = Task(run.contender, np.flatnonzero(draw.chosen), np.empty(0, int), keep=True)
        (answer,) = trials.run([task], "Fitting the final model")
        if isinstance(answer, Answer):
            manifest = _manifest(results, run)
            files = run.contender.representation.files() if run.contender.representation else {}
            return Final(manifest, answer.packed, notes + _cautions(run.contender, manifest), files)
        notes.append(f"{run.contender.name} could not be saved: {answer}.")
    return Final(None, [], notes)


def _cautions(contender: Contender, manifest: Manifest) -> list[str]:
    if not manifest.keeps_training_rows:
        return []
    verb = "keeps" if contender.members[0].name in CATALOGUE else "may keep"
    return [
        f"The saved {contender.name} model {verb} rows of its training data: no ids or file names, but values that "
        "come from single patients. Share it only as you would share the data."
    ]


def _manifest(results: Results, run: Run) -> Manifest:
    setup, contender = results.setup, run.contender
    cohort, options = setup.cohort, setup.plan.model_options
    value = results.evaluation.figure(run.draw.design, contender.name, "macro", "auc")[0]
    first = contender.members[0].name
    return Manifest(
        name=contender.name,
        description=(
            f"{contender.name}, fitted on {run.draw.chosen.sum():,} {cohort.noun}s in a corotrace study "
            f"({run.draw.design} design), where its cross-validated macro AUC was {value:.3f}."
        ),
        members=tuple(member.name for member in contender.members),
        classes=cohort.classes,
        prevalence=tuple(cohort.prevalence.tolist()),
        multilabel=cohort.multilabel,
        neither=neither(setup),
        columns=cohort.columns,
        # A user's own estimator takes what logistic regression takes.
        reads_as=(first if first in CATALOGUE else "logistic") if contender.representation else None,
        representation=contender.representation.key if contender.representation else None,
        row_shape=setup.bench.inputs[contender.inputs].rows.shape[1:],
        image=options.image,
        fine_tune=options.fine_tune,
        keeps_training_rows=any(member.keeps_rows for member in contender.members),
        versions=versions([contender]),
    )
