"""One ECG as a row of numbers, for classifiers that know nothing of signals."""

import numpy as np

from corotrace.beats.measurements import MEASUREMENT_NAMES, measure
from corotrace.beats.median import Beats
from corotrace.beats.waves import BEAT_TIMES_S
from corotrace.ecg import LEADS

# Edges of the stretches over which each lead is averaged, from the centre of the QRS: narrow where it moves fast.
EDGES_MS = (
    -220,
    -160,
    -110,
    -60,
    -44,
    -36,
    -28,
    -20,
    -12,
    -4,
    4,
    12,
    20,
    30,
    42,
    60,
    90,
    130,
    170,
    210,
    250,
    290,
    340,
    400,
)
# Amplitudes are squeezed above this, so that a small Q wave or ST shift is not lost beside a tall R.
LINEAR_MV = 0.1

_TIMES_MS = np.rint(BEAT_TIMES_S * 1000)[:, None]
_AVERAGES = ((EDGES_MS[:-1] <= _TIMES_MS) & (EDGES_MS[1:] > _TIMES_MS)).astype(np.float32)
_AVERAGES /= _AVERAGES.sum(axis=0)
_IN_MV = np.array([name.endswith("_mv") for name in MEASUREMENT_NAMES])

_LABELS = {
    "heart_rate_bpm": "heart rate",
    "pr_ms": "PR",
    "qrs_ms": "QRS length",
    "qt_ms": "QT",
    "qtc_ms": "QTc",
    "qtc_bazett_ms": "QTc (Bazett)",
    "axis_deg": "QRS axis",
    "t_axis_deg": "T axis",
    "rr_variation": "RR variation",
    "ectopic_share": "ectopic beats",
} | {
    f"{lead}_{name}": f"{lead} {label}"
    for lead in LEADS
    for name, label in (
        ("q_mv", "Q depth"),
        ("q_ms", "Q length"),
        ("r_mv", "R"),
        ("s_mv", "S"),
        ("t_mv", "T"),
        ("st_j_mv", "ST at J"),
        ("st_j60_mv", "ST at J+60"),
    )
}
FEATURE_NAMES = (
    *(_LABELS[name] for name in MEASUREMENT_NAMES),
    *(f"{lead} {time:+.0f} ms" for lead in LEADS for time in np.convolve(EDGES_MS, (0.5, 0.5), "valid")),
)
"""A feature of one lead starts with the lead's name and a space."""


def features(beats: Beats) -> np.ndarray:
    """The measurements, then samples of each median beat. NaN where there is no P wave or a lead is missing."""
    measured = np.fromiter(measure(beats).values(), np.float32)
    measured[_IN_MV] = np.arcsinh(measured[_IN_MV] / LINEAR_MV)
    return np.concatenate([measured, np.arcsinh(beats.median @ _AVERAGES / LINEAR_MV).ravel()], dtype=np.float32)
