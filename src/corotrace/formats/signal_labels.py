"""The labels of a signal table: which cells name a lead or the time axis, and in what unit."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from corotrace.ecg import lead_name

TIME = "time"
# Devices write a few dozen lines of notes above the lead names.
MAX_NOTE_LINES = 200

UNIT = r"[munµμ]?v|(?:milli|micro)?volts?|m?s|m?secs?|(?:milli)?seconds?"
_LABEL = re.compile(rf"(.*?)(?:\s*[(\[]\s*(?:in )?([^()\[\]]*?)\s*[)\]]|(?:^|[\s_/,.]+)(?:in )?({UNIT}))?", re.I | re.S)
_TIME_LABEL = re.compile(r"t|(elapsed[ _]?)?time(stamps?|s)?|zeit|temps|tiempo|tempo|tijd", re.I)


@dataclass(frozen=True, eq=False)
class Series:
    """One lead, or the time axis."""

    name: str
    """A lead's standard name, or `TIME`."""
    unit: str
    """As the label gives it, or empty."""
    values: np.ndarray


@dataclass(frozen=True)
class Table:
    series: tuple[Series, ...]
    notes: str
    """The text around the numbers, which may state a rate or a unit."""


@lru_cache(maxsize=1024)
def parse_label(cell: str) -> tuple[str, str] | None:
    """("II", "uV") for "Lead II [uV]" and (TIME, "ms") for "time_ms". None for a label that is neither."""
    if len(cell) > 60 or not (
        match := _LABEL.fullmatch(unicodedata.normalize("NFKC", cell).strip("#'\" \t\ufeff\u200b"))
    ):
        return None
    name, unit = match[1], match[2] or match[3] or ""
    if _TIME_LABEL.fullmatch(name) or (not name and "s" in unit.lower() and "v" not in unit.lower()):
        return TIME, unit
    return (lead, unit) if (lead := lead_name(name)) else None


def names_leads(rows: Iterable[Sequence[str]]) -> bool:
    """Whether leads are named across one of the first rows, or down their first columns."""
    seen: list[Sequence[str]] = []
    for row in islice(rows, MAX_NOTE_LINES):
        if is_header(row):
            return True
        seen.append(row)
    return label_column(seen) is not None


def is_header(row: Sequence[str]) -> bool:
    """Whether a row is labels. In a list of annotations, "II" and "T" stand among numbers and are not."""
    names = {label[0] for cell in row[:100] if (label := parse_label(cell))}
    return len(names) > 2 or (len(names) == 2 and not any(cell.strip().isdigit() for cell in row[:100]))


def label_column(rows: Sequence[Sequence[str]]) -> int | None:
    """For leads in rows, the column of their names. It may follow a margin, an index or a record number."""
    long_rows = [row for row in rows if len(row) > 20]
    return next((column for column in range(4) if is_header([row[column] for row in long_rows])), None)
