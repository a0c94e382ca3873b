"""A CSV, TSV or Excel file as a grid of text, before any row is taken for the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from corotrace.errors import InputError
from corotrace.formats.sheet_excel import read_tabs
from corotrace.formats.sheet_writer import FORMULA
from corotrace.formats.text import decode

# Several times a million predictions of ten columns, and about 4 GB once read.
MAX_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
HEAD_ROWS = 200
"""The rows from which the separator, the header and the decimal mark are judged."""

# In a tie the earlier wins: a comma is also a decimal mark.
_SEPARATORS = ("\t", ";", "|", ",")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows of one table that hold anything."""

    cells: np.ndarray
    """Stripped `str` objects, (rows, columns); "" where empty."""
    rows: np.ndarray
    """Each row's number as a spreadsheet shows it."""
    tab: str = ""
    """The worksheet's name, in a workbook that has several."""
    fields: tuple[int, ...] = ()
    """In a text file, how many fields each of the first rows has, by row number from 1."""


def read_grids(path: Path) -> Iterator[Grid]:
    """The table of a text file, or each visible worksheet of a workbook. Raises InputError."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES // 10**6:,} MB for a sheet")
        with path.open("rb") as stream:
            is_workbook = stream.read(4) in _WORKBOOK_SIGNATURES
        if is_workbook:
            for name, cells in read_tabs(path, MAX_CELLS):
                yield Grid(*_tidy(cells), tab=name)
        else:
            yield _read_text(path)
    except OSError as error:
        raise InputError(f"cannot be opened ({error.strerror or error})") from error


def _read_text(path: Path) -> Grid:
    text = decode(path.read_bytes())
    if "\0" in text or (not text and path.stat().st_size):
        raise InputError('not a table of text; save it as "CSV UTF-8" or as an Excel workbook')
    if not text or text.isspace():
        raise InputError("the file is empty")
    try:
        separator, fields = _find_separator(text[: 20_000 * HEAD_ROWS])
        if max(text.count("\n"), text.count("\r")) * max(fields) > MAX_CELLS:
            raise InputError(f"more than the limit of {MAX_CELLS:,} cells")
        has_apostrophes = "'" in text
        stream = io.BytesIO(text.encode())
        del text
        frame = pd.read_csv(
            stream,
            sep=separator,
            header=None,
            names=range(max(fields)),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        if ragged := re.search(r"in line (\d+)", str(error)):
            raise InputError(f"row {ragged[1]} has more cells than the header; put quotes around its text") from error
        raise InputError('a quotation mark (") is opened and never closed') from error
    return Grid(*_tidy(frame.to_numpy(copy=True), has_apostrophes), fields=fields)


def _find_separator(head: str) -> tuple[str, tuple[int, ...]]:
    """The separator that cuts the most rows into the same number of fields, and the fields of each row."""

    def agreement(fields: tuple[int, ...]) -> int:
        return max(Counter(count for count in fields if count > 1).values(), default=0)

    def count_fields(separator: str) -> tuple[int, ...]:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        return tuple(map(len, islice(reader, HEAD_ROWS)))

    counts = {separator: count_fields(separator) for separator in _SEPARATORS}
    best = max(counts, key=lambda separator: agreement(counts[separator]))
    if not agreement(counts[best]):
        # Columns set apart by spaces, unless the rows disagree, as names with spaces in one column would.
        spaced = count_fields(" ")
        if agreement(spaced) == sum(count > 0 for count in spaced) > 1:
            return " ", spaced
    return best, (*counts[best], 1)


def _tidy(cells: np.ndarray, has_apostrophes: bool = True) -> tuple[np.ndarray, np.ndarray]:
    for column in cells.T:
        column[:] = list(map(str.strip, column))
        if has_apostrophes:
            column[:] = [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in column]
    filled = (cells != "").any(axis=1)
    return cells if filled.all() else cells[filled], np.flatnonzero(filled) + 1
