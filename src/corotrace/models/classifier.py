"""What an entry of the catalogue is: which view of an ECG it takes, and how to build its estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from corotrace.reading import Reading

Estimator = Any
"""Anything with scikit-learn's `fit`, and `predict_proba` or `decision_function`."""


@dataclass(frozen=True)
class ModelOptions:
    """The options of a study that reach into its models."""

    image: str = "cropped"
    fine_tune: bool = False
    epochs: int = 10
    weights: Path | None = None
    saved_in: Path | None = None
    """When a saved model is loaded: its folder, which has the `files` of its representation."""


@dataclass(frozen=True)
class Representation:
    """One view of an ECG. It never sees a label, so it is computed once for all folds and models."""

    key: str
    """Equal keys mean equal values: it changes whenever `compute` would give something else."""
    compute: Callable[[Reading], np.ndarray]
    """Gives the same shape for every ECG, or raises InputError. It is pickled and sent to workers."""
    names: tuple[str, ...] = ()
    """What each value means, where a reader could be told."""
    summary: str = ""
    """What the options made of it, to follow the classifier's summary."""
    files: Callable[[], Mapping[str, bytes]] = dict
    """What a saved model must bring along to compute it, by file name."""
    most_jobs: int | None = None
    """How many worker processes this machine has the memory for."""


@dataclass(frozen=True)
class Shape:
    """The training data, as far as sound settings depend on it. The ECG's columns come before the clinical ones."""

    rows: int
    columns: int
    ecg_columns: int
    seed: int
    options: ModelOptions = ModelOptions()


@dataclass(frozen=True)
class Classifier:
    """One entry of the catalogue."""

    name: str
    summary: str
    """The method and its settings, for the methods paragraph."""
    build: Callable[[Shape], Estimator]
    represent: Callable[[ModelOptions], Representation]
    """Called once before any long work, so it is the place to raise UsageError."""
    prepare: Callable[[Shape], Estimator | None] = lambda shape: None
    """A transformer that needs no labels. It is fitted on the training fold, once for all yes/no tasks."""
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """What `--tune` searches."""
    calibrate: bool = False
    """Its scores are not probabilities, or are far too sure of themselves."""
    keeps_rows: bool = False
    caveat: str = ""
    """Something that the report must say whenever it is used."""
    costly: Callable[[ModelOptions], bool] = lambda options: False
    """Too slow to refit for a learning curve or to tune."""
    fine_tune: Callable[[Shape, Any, bool, Any], Any] | None = None
    """Under `--fine-tune`, in place of `prepare` and `build`: (shape, training, multilabel, watch) to `Fitted`."""
    explain: Callable[[Any, Reading, int, ModelOptions], np.ndarray] | None = None
    """(`Fitted`, ECG, index of a class, options) to an RGB picture of what speaks for that class."""
    libraries: tuple[str, ...] = ()
    """Distributions whose versions belong in the methods paragraph."""
