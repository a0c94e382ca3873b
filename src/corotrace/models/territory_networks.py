"""The shipped territory model's files, and how to run them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).parent / "weights" / "territory"
CLASSES = ("NOR", "LAD", "LCX", "RCA")
FLAGS = ("pacing", "left bundle branch block", "swapped arms", "swapped arm and leg")
"""What the networks give after `CLASSES`. The outputs beyond these are PTB-XL's other labels."""


@dataclass(frozen=True)
class Settings:
    """What was fitted on held-out folds. Stored as settings.json."""

    networks: list[str]
    tree_share: float
    slopes: list[float]
    intercepts: list[float]
    """Of the line from the blended log odds to the calibrated ones, for each class."""
    thresholds: dict[str, float]
    """For each class and each flag."""
    normal_beat: list[list[float]]
    """The mean normal ECG, as the networks see it."""
    normal_waves_s: list[float]
    """Its QRS onset, QRS offset, T peak and T offset."""


@cache
def settings() -> Settings:
    return Settings(**json.loads((FOLDER / "settings.json").read_bytes()))


def shipped_networks() -> list[bytes]:
    """The content of each network's ONNX file."""
    return [_file(name) for name in settings().networks]


def run_networks(beats: np.ndarray, rhythm: np.ndarray, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """For (n, 12, 80) beats and (n, 3) rhythms: the mean log odds of the first `count` networks, or of all,
    and the last hidden layer of the first."""
    return run_files([_file(name) for name in settings().networks[:count]], beats, rhythm)


def run_files(networks: Sequence[bytes], beats: np.ndarray, rhythm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `run_networks`, for these ONNX files."""
    results = [_session(network).run(None, {"beats": beats, "rhythm": rhythm}) for network in networks]
    return np.mean([log_odds for log_odds, _ in results], axis=0), results[0][1]


def run_trees(features: np.ndarray) -> np.ndarray:
    """The boosted trees' log odds for each class, from (n, features)."""
    return _session(_file("trees")).run(None, {"features": features})[0]


@cache
def _file(name: str) -> bytes:
    return (FOLDER / f"{name}.onnx").read_bytes()


@cache
def _session(content: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # One ECG is too little work to share out, and batches run one process on each core.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # The higher levels reorder memory for wide convolutions, which these are not.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
