"""The shipped model: which coronary territory an ECG points to. See docs/model-card.md."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from corotrace.beats import Beats, features, measure
from corotrace.errors import InputError
from corotrace.models.territory_doubts import signal_doubts, verdict_doubts
from corotrace.models.territory_evidence import Evidence, evidence_for
from corotrace.models.territory_input import network_input
from corotrace.models.territory_networks import (
    CLASSES,
    FLAGS,
    run_files,
    run_networks,
    run_trees,
    settings,
    shipped_networks,
)

__all__ = [
    "CLASSES",
    "Evidence",
    "Verdict",
    "assess",
    "embed",
    "explain",
    "recording_doubts",
    "shipped_networks",
    "thresholds",
]

# The model was trained with up to one column of a page missing.
MOST_MISSING_LEADS = 3


@dataclass(frozen=True)
class Verdict:
    probabilities: dict[str, float]
    """For each of `CLASSES`. They need not add up to 1, since two territories can be affected at once."""
    predicted: str
    """NOR, OTHER (abnormal, but no territory), or vessels joined by "+"."""
    doubts: tuple[str, ...]
    """Reasons not to trust the probabilities."""


def assess(beats: Beats) -> Verdict:
    """Calibrated probabilities, and the answer they give. Raises InputError if too many leads are missing."""
    if len(beats.missing_leads) > MOST_MISSING_LEADS:
        raise InputError(f"too few leads to judge: there is no clear beat in {', '.join(beats.missing_leads)}")
    fitted = settings()
    networks, _ = _run(beats)
    trees = run_trees(features(beats)[None])[0]
    blend = fitted.tree_share * trees + (1 - fitted.tree_share) * networks[: len(CLASSES)]
    chances = _chances(np.concatenate([blend * fitted.slopes + fitted.intercepts, networks[len(CLASSES) :]]))

    passed = _passed(chances)
    vessels = "+".join(name for name in CLASSES[1:] if name in passed)
    return Verdict(
        {name: chances[name] for name in CLASSES},
        vessels or ("NOR" if "NOR" in passed else "OTHER"),
        signal_doubts(beats, passed) + verdict_doubts(passed, measure(beats)),
    )


def recording_doubts(beats: Beats) -> tuple[str, ...]:
    """The doubts that hold for any model: swapped electrodes, a missing lead, noise, gain and time scale."""
    return signal_doubts(beats, _passed(_chances(_run(beats, networks=1)[0])))


def explain(beats: Beats, verdict: Verdict) -> tuple[Evidence, ...]:
    """The leads and parts of the beat that drove a verdict, strongest first. A normal ECG has none."""
    return () if verdict.predicted == "NOR" else evidence_for(beats, verdict.predicted.split("+"))


def embed(beats: Beats, networks: Sequence[bytes] = ()) -> np.ndarray:
    """What the networks make of an ECG, for a small model to learn from: all their outputs, and a hidden layer.

    `networks` are ONNX files to run in place of the shipped ones, such as those that an earlier release shipped.
    """
    mv, rhythm = network_input(beats)
    return np.hstack(run_files(networks or shipped_networks(), mv[None], rhythm[None]))[0]


def thresholds() -> dict[str, float]:
    """The probability from which each class is named."""
    return {name: settings().thresholds[name] for name in CLASSES}


def _chances(log_odds: np.ndarray) -> dict[str, float]:
    return dict(zip(CLASSES + FLAGS, (0.5 + 0.5 * np.tanh(log_odds / 2)).tolist(), strict=False))


def _passed(chances: dict[str, float]) -> set[str]:
    return {name for name, chance in chances.items() if chance >= settings().thresholds[name]}


def _run(beats: Beats, networks: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    mv, rhythm = network_input(beats)
    log_odds, hidden = run_networks(mv[None], rhythm[None], networks)
    return log_odds[0], hidden[0]
