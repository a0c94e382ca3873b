"""A text file or a workbook as the series of a signal table.

Plain columns of numbers are parsed at once. Everything else goes cell by cell, which takes ten times as long.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from corotrace.formats.recording import parsing
from corotrace.formats.signal_labels import MAX_NOTE_LINES, Series, Table, is_header, names_leads, parse_label
from corotrace.formats.text import decode

WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
# A worksheet full to its last row, with twelve leads and a few more columns.
_MAX_CELLS = 20_000_000
_SEPARATORS = ",;\t| "
_NUMBERS = re.compile(r"[-+.,;|\s]*\d[-+.,;|\s\deE]*")


def read_table(path: Path) -> Table:
    """The leads and the time axis of a table."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        rows = _sheet_with_leads(path)
    else:
        lines = decode(path.read_bytes()).splitlines()
        with parsing("table"):
            separator = _find_separator(lines) or ","
            if table := _plain_columns(lines, separator):
                return table
            rows = list(_split(lines, separator))
    from corotrace.formats.signal_cells import from_cells

    return from_cells(rows)


def may_be_signal_table(path: Path, head: bytes) -> bool:
    """Whether a table met in a folder is meant as an ECG, rather than being a sheet of labels or a note."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return bool(_sheet_with_leads(path))
    lines = decode(head).splitlines()
    # A lead in a row is longer than the head, so only the first one's name is in sight.
    if _find_separator(lines) or any(len(line) > 1000 and parse_label(re.split("[,;\t|]", line)[0]) for line in lines):
        return True
    # An empty or garbled CSV, or one of bare numbers, deserves a row that says why it was not read.
    is_text = not any("\0" in line for line in lines)
    has_words = any(re.search(r"[^\W\d_]{3}", line) for line in lines[1:] or lines)
    return path.suffix.lower() != ".txt" and not (is_text and has_words)


def _sheet_with_leads(path: Path) -> list[list[str]]:
    from corotrace.formats.sheet_excel import read_tabs

    with parsing("workbook"):
        return next((cells.tolist() for _, cells in read_tabs(path, _MAX_CELLS) if names_leads(cells)), [])


def _find_separator(lines: Sequence[str]) -> str | None:
    """The separator that shows the lowest line of labels, and the most: a note above may list leads with another."""
    worded = [line for line in lines[:MAX_NOTE_LINES] if re.search("(?i)[icdv]", line)]

    def labels_shown(separator: str) -> tuple[int, int]:
        counts = (sum(map(bool, map(parse_label, row[:100]))) for row in _split(worded, separator))
        return max(((number, count) for number, count in enumerate(counts) if count), default=(0, 0))

    candidates = [separator for separator in _SEPARATORS if names_leads(_split(worded, separator))]
    return max(candidates, key=labels_shown, default=None)


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """One row for each line: a stray quote in a note must not swallow the lines below it."""
    for line in lines:
        if separator == " ":
            # "Lead II" and "II (mV)" are one label each.
            yield re.sub(r"(?i)(?<=lead) +| +(?=[(\[])", "", line.lstrip("#").replace('"', "")).split()
        else:
            yield (
                next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if '"' in line
                else line.split(separator)
            )


def _plain_columns(lines: list[str], separator: str) -> Table | None:
    """The common table, at the speed of C: any notes, a line of labels, and nothing below but numbers and blanks."""
    import pandas as pd

    first = next((number for number, line in enumerate(lines[:MAX_NOTE_LINES]) if _NUMBERS.fullmatch(line)), 0)
    above = list(_split(lines[:first], separator))
    if separator == " " or not above or not is_header(header := above[-1]):
        return None
    body = "\n".join(lines[first:])
    try:
        numbers = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            decimal="," if separator != "," and "," in body else ".",
            header=None,
            dtype=float,
            keep_default_na=False,
            na_values=["", "nan", "NaN"],
            quoting=csv.QUOTE_NONE,
        ).to_numpy()
    except ValueError:
        return None
    # pandas would fill up a line that is cut short, and end a cell at a zero byte.
    if numbers.shape[1] != len(header) or body.count(separator) != numbers.size - len(numbers) or "\0" in body:
        return None
    # A few fractions among whole numbers may be thousands written as 1.234.
    samples = numbers[:, 1:]
    if 0 < np.count_nonzero(np.floor(samples) < samples) < np.count_nonzero(np.isfinite(samples)) / 2:
        return None
    labels = map(parse_label, header)
    series = tuple(Series(*label, values) for label, values in zip(labels, numbers.T, strict=True) if label)
    return Table(series, "\n".join(map(" ".join, above)))
