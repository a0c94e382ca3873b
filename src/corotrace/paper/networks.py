"""Run the shipped page networks."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from corotrace.paper.ink import PAPER_LEVEL


@cache
def _session(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Batches run one page on each core. Every page has its own size, so a memory plan or pool would only grow.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    path = Path(__file__).parent / "weights" / f"{name}.onnx"
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def run(name: str, pictures: np.ndarray) -> np.ndarray:
    """One network's output for a stack of darkness pictures."""
    return _session(name).run(None, {"darkness": pictures[:, None].astype(np.float32)})[0]


def window(darkness: np.ndarray, left: int, top: int, width: int, height: int) -> np.ndarray:
    """A copy of part of a sheet, with plain paper beyond its edges."""
    shift = np.array([[1.0, 0, -left], [0, 1, -top]])
    return cv2.warpAffine(darkness, shift, (width, height), flags=cv2.INTER_NEAREST, borderValue=PAPER_LEVEL)


def rounded_up(size: float, multiple: int) -> int:
    return int(-(-size // multiple) * multiple)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
