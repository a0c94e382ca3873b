"""Clinical columns: which of them may be features, and their cells as numbers."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from corotrace.formats.sheet import PATIENT_COLUMNS, Problem, Sheet
from corotrace.formats.sheet_cells import fold, header_key
from corotrace.metrics.classes import listed
from corotrace.models.saved import Column

# A column with at least this share of numbers is numeric, and its other cells are typing errors.
NUMERIC_SHARE = 0.7
# More kinds of text than this are names, dates or notes. They would be saved in the model, and teach it nothing.
MOST_LEVELS = 30
# Among this many rows, a measurement in whole numbers all but surely repeats a value.
ROWS_TO_TELL_AN_ID = 20

_AGE = re.compile(r"((patient|pt)[ _]?)?age(?![a-z]).*", re.I)
_SEX = re.compile(r"((patient|pt)[ _]?)?(sex|gender)(?![a-z]).*|(is[ _]?)?(fe)?male", re.I)
# Words for one answer. They are merged only in a column that holds nothing else, since "N" may also be "normal".
_SYNONYMS = (
    dict.fromkeys(("no", "n", "false", "0"), "no") | dict.fromkeys(("yes", "y", "true", "1"), "yes"),
    dict.fromkeys(("female", "f", "woman"), "female") | dict.fromkeys(("male", "m", "man"), "male"),
)
_ID_HEADERS = {
    *map(header_key, PATIENT_COLUMNS),
    *("", "#", "no", "nr", "sn", "sno", "row", "index", "case", "record", "serial", "accession", "fold", "split"),
    *("name", "patientname", "fullname", "firstname", "lastname", "surname", "initials"),
    *(
        thing + number
        for thing in ("row", "case", "record", "serial", "study", "file", "chart", "sample", "admission", "accession")
        for number in ("no", "nr", "num", "number", "code", "#")
    ),
}
# What the sheet reader calls the nameless first column that pandas and R write.
SAVED_INDEX = "Unnamed: 0"
_ID_WORD = re.compile(r"(?i:(^|[\s_.\-])(id|uid|uuid|mrn)($|[\s_.\-]))|[a-z]I[Dd]$")
_WHOLE = re.compile(r"[0-9]+(\.0+)?")
_NOTES = re.compile(r"(note|comment|remark)s?", re.I)
_DATE = re.compile(r"(\d{1,4}[-/. ]\w{1,9}|[A-Za-z]{3,9}\.? \d\d?,?)[-/. ]\d{1,4}([ T].*)?|(19|20)\d\d[01]\d[0-3]\d")


class Encoded(NamedTuple):
    values: np.ndarray
    """NaN where a cell is missing, unreadable or unknown."""
    unreadable: list[Problem]
    """Text in a column of numbers."""
    unknown: list[Problem]
    """A category that the cohort did not have."""


def why_not_a_feature(sheet: Sheet, name: str, patients: np.ndarray) -> str | None:
    """What the column is, if it names or numbers the rows and does not describe them."""
    if name == SAVED_INDEX or _named_as_id(name) or _is_numbering(sheet.text(name), patients):
        return "an id or a row number"
    if holds_dates(sheet, name):
        return "a date"
    if describe(sheet, name).levels and _is_free_text(name, sheet.labels(name), patients):
        return "free text"
    return None


def _is_free_text(name: str, labels: np.ndarray, patients: np.ndarray) -> bool:
    """Too many different texts, or mostly texts that only one patient has."""
    given = labels != ""
    whose = pd.Series(patients[given]).groupby(labels[given]).nunique()
    return len(whose) > MOST_LEVELS or (whose == 1).mean() > 0.5 or bool(_NOTES.fullmatch(name))


def _named_as_id(name: str) -> bool:
    return header_key(name) in _ID_HEADERS or bool(_ID_WORD.search(name))


def repeated_id(sheet: Sheet) -> str | None:
    """A column of many ids or names, some of which come twice: its rows are probably not all of different people."""
    for name in filter(_named_as_id, sheet.columns):
        ids = sheet.labels(name)
        if ROWS_TO_TELL_AN_ID <= len(set(ids) - {""}) < (ids != "").sum():
            return name
    return None


def holds_dates(sheet: Sheet, name: str) -> bool:
    cells = sheet.text(name)
    sample = cells[cells != ""][:100]
    return sum(bool(_DATE.fullmatch(cell)) for cell in sample) > len(sample) / 2


def _is_numbering(cells: np.ndarray, patients: np.ndarray) -> bool:
    """Whole numbers, one for each row or patient, that count up, fill their range, or are long and of one length."""
    cells, patients = cells[cells != ""], patients[cells != ""]
    if not all(map(_WHOLE.fullmatch, cells)):
        return False
    distinct = np.array([cell.partition(".")[0] for cell in pd.unique(cells)], object)
    one_for_each_patient = len(distinct) == len(set(patients)) == len(set(zip(cells, patients, strict=True)))
    if len(distinct) < ROWS_TO_TELL_AN_ID or not (len(distinct) == len(cells) or one_for_each_patient):
        return False
    numbers = distinct.astype(float)
    steps, lengths = np.diff(numbers), {len(cell) for cell in distinct}
    in_order = bool((steps > 0).all() or (steps < 0).all())
    # A count of platelets is long too, but rounded.
    coded = len(lengths) == 1 and min(lengths) >= 5 and bool((numbers % 10).any())
    return in_order or np.ptp(numbers) < 1.5 * len(numbers) or coded


def age_and_sex(names: Sequence[str]) -> list[str]:
    """Both columns, each the one with the plainest name, or neither."""
    found = [min(filter(pattern.fullmatch, names), key=len, default="") for pattern in (_AGE, _SEX)]
    return found if all(found) else []


def categories(sheet: Sheet, name: str) -> np.ndarray:
    """The column's labels, with "Y" and "yes", or "F" and "Female", in the commoner spelling."""
    codes, spellings = pd.factorize(sheet.labels(name))
    meaning, usual = _meaning_among(spellings), dict[str, str]()
    for spelling in spellings[np.argsort(-np.bincount(codes), kind="stable")]:
        usual.setdefault(meaning(spelling), spelling)
    return np.array([usual[meaning(spelling)] for spelling in spellings], object)[codes]


def _meaning_among(levels: Iterable[str]) -> Callable[[str], str]:
    words = set(map(fold, levels)) - {""}
    synonyms = next((family for family in _SYNONYMS if words <= family.keys()), {})
    return lambda text: synonyms.get(fold(text), fold(text))


def describe(sheet: Sheet, name: str) -> Column:
    """The column as a number, or as a category with the levels that it has."""
    values, problems = sheet.numbers(name)
    if len(problems) <= (1 - NUMERIC_SHARE) * (len(problems) + np.isfinite(values).sum()):
        return Column(name)
    levels = set(categories(sheet, name)) - {""}
    return Column(name, tuple(sorted(levels, key=_meaning_among(levels))))


def encode(sheet: Sheet, columns: Sequence[Column]) -> Encoded:
    """The cells of these columns as a classifier takes them."""
    blocks, unreadable, unknown = [np.empty((len(sheet), 0))], list[Problem](), list[Problem]()
    for column in columns:
        name = sheet.require(column.name)
        block, found = _indicators(sheet, name, column.levels) if column.levels else sheet.numbers(name)
        blocks.append(block.reshape(len(sheet), -1))
        (unknown if column.levels else unreadable).extend(found)
    largest = np.finfo(np.float32).max / 1e20  # Its square must still fit.
    return Encoded(np.clip(np.hstack(blocks), -largest, largest).astype(np.float32), unreadable, unknown)


def _indicators(sheet: Sheet, name: str, levels: tuple[str, ...]) -> tuple[np.ndarray, list[Problem]]:
    cells, meaning = sheet.labels(name), _meaning_among(levels)
    codes, spellings = pd.factorize(cells)
    known = {meaning(level): index for index, level in enumerate(levels)}
    index = np.array([known.get(meaning(spelling), -1) for spelling in spellings], int)[codes]
    block = np.vstack([np.eye(len(levels)), np.full(len(levels), np.nan)])[index]
    cause = f"is new to the model, which knows {listed(levels, MOST_LEVELS)}, and counts as blank"
    unknown = [
        Problem(sheet.name, int(sheet.rows[at]), f'{name}: "{cells[at]}" {cause}')
        for at in np.flatnonzero((index < 0) & (cells != ""))
    ]
    if len(levels) == 1:  # A column of ticks, where a blank means no.
        block = np.nan_to_num(block)
    return block if len(levels) > 2 else block[:, -1], unknown


def owners(columns: Sequence[Column]) -> np.ndarray:
    """For each column of `encode`'s matrix, the name of the sheet's column that it comes from."""
    return np.array([column.name for column in columns for _ in range(column.width)], object)
