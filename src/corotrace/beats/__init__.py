"""Median beats, and what can be measured on them."""

from corotrace.beats.features import FEATURE_NAMES, features
from corotrace.beats.findings import findings
from corotrace.beats.measurements import MEASUREMENT_NAMES, measure
from corotrace.beats.median import Beats, find_beats
from corotrace.beats.waves import BEAT_TIMES_S, Waves

__all__ = [
    "BEAT_TIMES_S",
    "FEATURE_NAMES",
    "MEASUREMENT_NAMES",
    "Beats",
    "Waves",
    "features",
    "find_beats",
    "findings",
    "measure",
]
