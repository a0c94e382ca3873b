"""The views of an ECG that need no more than the default install."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from hashlib import sha256

import numpy as np

from corotrace.batch.runner import Runner, core_count
from corotrace.beats import FEATURE_NAMES, Beats, features, find_beats
from corotrace.errors import InputError
from corotrace.models import territory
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


def _embedding(networks: Sequence[bytes], reading: Reading) -> np.ndarray:
    return territory.embed(beats_of(reading), networks)


def beat_features(options: ModelOptions) -> Representation:
    """Measurements and samples of the median beats."""
    names = tuple(FEATURE_NAMES)
    return Representation(f"features-{sha256(repr(names).encode()).hexdigest()[:12]}", _features, names)


def embedding(options: ModelOptions) -> Representation:
    """What the shipped networks make of an ECG. A saved model has its own copies, and so outlives them."""
    if options.saved_in:
        networks = [path.read_bytes() for path in sorted(options.saved_in.glob("network-??.onnx"))]
    else:
        networks = territory.shipped_networks()
    files = {f"network-{number:02}.onnx": content for number, content in enumerate(networks, 1)}
    key = f"embedding-{sha256(b''.join(networks)).hexdigest()[:16]}"
    return Representation(key, partial(_embedding, networks), files=files.copy)
