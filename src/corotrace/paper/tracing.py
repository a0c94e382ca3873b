"""The marks on one sheet before they mean anything: what the picture route and the vector route both find.

Lengths are in mm of ECG paper from the top left of the upright sheet, with y downwards.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Row:
    """One line of trace from left to right, across all its leads, without pulses or separators."""

    x_mm: np.ndarray
    """Rising, at any spacing."""
    y_mm: np.ndarray
    """NaN in a gap."""
    confidence: np.ndarray
    """For each sample, 1 / (1 + its expected error in mm)."""
    breaks_mm: tuple[float, ...] = ()
    """Where the pen is known to have been lifted between two leads."""
    drawn: tuple["Row", ...] = ()
    """From drawing commands, each lead on its own and whole. Neighbours may overlap, which the row cannot show."""


@dataclass(frozen=True)
class Word:
    """A lead name such as "V1" or "-aVR", a speed such as "25mm/s", or a gain such as "10mm/mV", at its centre."""

    text: str
    x_mm: float
    y_mm: float
    confidence: float = 1.0


@dataclass(frozen=True)
class Pulse:
    """A 1 mV calibration pulse, at the middle of its foot."""

    x_mm: float
    y_mm: float
    height_mm: float
    width_mm: float
    stepped: bool = False
    """It drops to half its height, which says that the chest leads are at half gain."""


@dataclass(frozen=True, eq=False)
class Flaw:
    """A part of the sheet, as a mask at 1 px/mm, that casts a doubt on any lead with more than a share in it."""

    doubt: str
    where: np.ndarray
    tolerated: float


@dataclass(frozen=True, eq=False)
class Tracing:
    """One sheet. Rows run from top to bottom."""

    rows: tuple[Row, ...]
    words: tuple[Word, ...]
    pulses: tuple[Pulse, ...]
    picture: np.ndarray
    """The whole sheet, flat and upright, RGB."""
    px_per_mm: float
    doubts: tuple[str, ...] = ()
    flaws: tuple[Flaw, ...] = ()
    quarter_turns: int = 0
