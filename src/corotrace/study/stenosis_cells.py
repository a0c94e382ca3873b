"""Stenosis as it is typed, read as the range of percentages that each cell allows."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.formats.sheet import Sheet
from corotrace.formats.sheet_cells import fold, is_missing

Span = tuple[float, float]
UNKNOWN: Span = (0, 100)
# Stands for the open end of "above 70" and "below 70".
_JUST = 1e-6
# Numbers that never pass this are grades, such as CAD-RADS 0 to 5, and not percentages.
_HIGHEST_GRADE = 5
_LONGEST_CELL = 200
# What the bare numbers of a column are.
_PERCENT, _MIXED = "percentages", "percentages, perhaps with fractions"
_FRACTIONS, _FLAGS = "fractions, where 0.8 is 80%", "flags, where 1 is obstructive and 0 is not"

# Grades follow CAD-RADS.
_WORDS: dict[str, Span] = {
    **dict.fromkeys(("normal", "none", "nil", "clear", "no stenosis", "no disease"), (0, 0)),
    **dict.fromkeys(("irregularities", "luminal irregularities", "minor irregularities", "patent"), (0, 49)),
    "minimal": (1, 24),
    "mild": (25, 49),
    "moderate": (50, 69),
    "severe": (70, 99),
    **dict.fromkeys(("critical", "subtotal", "subtotal occlusion", "subtotally occluded"), (90, 99)),
    **dict.fromkeys(("cto", "occluded", "occlusion", "total occlusion", "totally occluded"), (100, 100)),
    "chronic total occlusion": (100, 100),
}
# These give a verdict and no figure, so they hold at any threshold.
_YES = frozenset({"stenotic", "stenosed", "obstructive", "significant", "yes", "y", "true", "positive"})
_NO = frozenset({"no", "n", "false", "negative", "insignificant"}) | {
    f"{negation}{word}"
    for negation in ("non", "non-", "non ", "not ")
    for word in ("stenotic", "obstructive", "significant")
}
_FILLER = re.compile(
    r"\b(?:prox(?:imal)?|mid(?:dle)?|dist(?:al)?|ostial|lad|lcx|rca|lm|stenosis|lesion|isr|approx|about|ca)\b\.?|[~≈:]"
)
_VALUE = r"(\d+(?:[.,]\d+)?(?:e[+-]?\d+)?|\.\d+)"
_BARE = re.compile(_VALUE)
_FIGURE = re.compile(rf"(>=|<=|≥|≤|>|<)? ?{_VALUE} ?%?(?: ?(?:[-‐–—−]|to) ?{_VALUE} ?%?|(\+) ?%?)?")
_BETWEEN_LESIONS = re.compile(r"(?<!\de)[;+](?= ?\w)|, |,(?=\D)|(?<=\D),| and |[()]")


@dataclass(frozen=True, eq=False)
class Spans:
    """One artery's column. A blank or unreadable cell allows anything from 0 to 100."""

    low: np.ndarray
    high: np.ndarray
    blank: np.ndarray
    faults: np.ndarray
    """Why a cell cannot be read, or ""."""
    note: str


def read_span(text: str, threshold: float | None) -> Span | None:
    """The least and the most that a cell can mean, in percent; of several lesions, the worst. None if unreadable."""
    key = fold(text)
    if threshold and key in _YES:
        return threshold, 100
    if threshold and key in _NO:
        return 0, threshold - _JUST
    if key in _WORDS or len(key) > _LONGEST_CELL:
        return _WORDS.get(key)
    lesions = [" ".join(_FILLER.sub(" ", part).split()) for part in _BETWEEN_LESIONS.split(key)]
    spans = [_WORDS.get(lesion) or _figure(lesion) or _between_grades(lesion) for lesion in lesions if lesion]
    known = [span for span in spans if span is not None]
    if not known or len(known) < len(spans):
        return None
    return max(low for low, _ in known), max(high for _, high in known)


def read_spans(sheet: Sheet, columns: dict[str, str], thresholds: dict[str, float]) -> dict[str, Spans]:
    """Each artery's column. Bare numbers are percentages, unless a column shows them to be fractions or flags.

    Without `thresholds`, a verdict such as "Stenotic" says too little to be read.
    """
    factors = {artery: pd.factorize(sheet.text(column)) for artery, column in columns.items()}
    bare = {artery: [_bare_number(text) for text in spellings] for artery, (_, spellings) in factors.items()}
    largest = max((number for numbers in bare.values() for number in numbers if number is not None), default=0)
    has_percent = any("%" in text for _, spellings in factors.values() for text in spellings)
    if 1 < largest <= _HIGHEST_GRADE and not has_percent:
        raise UsageError(
            f"{sheet.name}: no stenosis is above {largest:g}, so these seem to be grades. Write percentages, or "
            "normal, minimal, mild, moderate, severe and occluded."
        )
    flags = largest == 1 and not has_percent and all(n in (None, 0, 1) for numbers in bare.values() for n in numbers)
    spans = {}
    for artery, (codes, spellings) in factors.items():
        numbers = [number for number in bare[artery] if number]
        has_fraction, has_whole = any(number < 1 for number in numbers), any(number > 1 for number in numbers)
        if flags:
            scale = _FLAGS
        elif has_whole:
            scale = _MIXED if has_fraction else _PERCENT
        else:
            scale = _FRACTIONS if has_fraction or (largest == 1 and not has_percent) else _MIXED
        cells = [_read_cell(text, scale, thresholds.get(artery)) for text in spellings]
        low, high = np.array([UNKNOWN if isinstance(cell, str) else cell for cell in cells], float)[codes].T
        faults = np.array([cell if isinstance(cell, str) else "" for cell in cells], object)[codes]
        blank = np.array(list(map(is_missing, spellings)))[codes]
        unusual = numbers and scale in (_FLAGS, _FRACTIONS)
        note = f"{sheet.name}: {columns[artery]} is read as {scale}." if unusual else ""
        spans[artery] = Spans(low, high, blank, faults, note)
    return spans


def _read_cell(text: str, scale: str, threshold: float | None) -> Span | str:
    """The span, or why there is none."""
    if is_missing(text):
        return UNKNOWN
    number = _bare_number(text)
    if number is not None and scale == _FRACTIONS:
        return round(100 * number, 9), round(100 * number, 9)
    if number and number <= 1 and scale == _MIXED:
        return f'"{text}" may be {number:g}% or {100 * number:g}%; write it with a % sign'
    if number is not None and scale == _FLAGS:
        span = read_span("yes" if number else "no", threshold)
    else:
        span = (1, 1) if number == 1 else read_span(text, threshold)
    return span or f'"{text}" is not a degree of stenosis, such as 80, 70-90% or CTO'


def _bare_number(text: str) -> float | None:
    return _number(key) if _BARE.fullmatch(key := fold(text)) else None


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _between_grades(text: str) -> Span | None:
    first, _, last = re.sub(r" ?[-–/] ?(to-)?| to ", "|", text).partition("|")
    return (_WORDS[first][0], _WORDS[last][1]) if first in _WORDS and _WORDS.get(last, (0, 0)) > _WORDS[first] else None


def _figure(text: str) -> Span | None:
    if not (match := _FIGURE.fullmatch(text)):
        return None
    sign, first, last, plus = match.groups()
    low, high = _number(first), _number(last or first)
    # Without a % sign, ">0.7" and "0.7-0.9" may be fractions; "50,70" may be two lesions.
    if (
        low > high
        or high > 100
        or (sign and last)
        or (0 < high <= 1 and "%" not in text)
        or re.search(r"\d\d,[1-9][05]\b", text)
    ):
        return None
    if sign in (">", ">=", "≥") or plus:
        # Someone who saw an occlusion would have written it.
        return min(low + _JUST * (sign == ">"), 100), max(min(low + _JUST, 100), 99)
    if sign:
        high = max(high - _JUST * (sign == "<"), 0)
        return min(1, high), high
    return low, high
