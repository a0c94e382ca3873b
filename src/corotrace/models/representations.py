"""The views of an ECG that need no more than the default install."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256

import numpy as np

from corotrace.batch.runner import Runner, core_count
from corotrace.beats import FEATURE_NAMES, Beats, features, find_beats
from corotrace.errors import InputError
from corotrace.models.classifier import ModelOptions, Representation
from corotrace.reading import Reading


@lru_cache(maxsize=1)
def beats_of(reading: Reading) -> Beats:
    """The beats of an ECG that a study can use. They are found once, however many views of it are taken."""
    if missing := reading.ecg.missing_leads:
        raise InputError(f"incomplete: no lead {', '.join(missing)}")
    return find_beats(reading.ecg)


def within_memory(runner: Runner, views: Iterable[Representation | None]) -> Runner:
    """Unless the user has said how many workers to run: no more than these views leave room for."""
    limits = [view.most_jobs for view in views if view and view.most_jobs]
    return replace(runner, jobs=min(core_count(), *limits)) if limits and runner.jobs is None else runner


def _features(reading: Reading) -> np.ndarray:
    return features(beats_of(reading))


def _embedding(reading: Reading) -> np.ndarray:
    from corotrace.models import territory

    return territory.embed(beats_of(reading))


def beat_features(options: ModelOptions) -> Representation:
    """Measurements and samples of the median beats."""
    names = tuple(FEATURE_NAMES)
    return Representation(f"features-{sha256(repr(names).encode()).hexdigest()[:12]}", _features, names)


def embedding(options: ModelOptions) -> Representation:
    """The last hidden layer of the shipped network."""
    from corotrace.models import territory

    return Representation(f"embedding-{territory.fingerprint()}", _embedding)
