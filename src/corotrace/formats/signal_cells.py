"""Find the leads among a table's cells: in rows or columns, below any lines of notes, in any locale."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from corotrace.errors import InputError
from corotrace.formats.sheet_cells import is_missing, to_numbers
from corotrace.formats.signal_labels import (
    MAX_NOTE_LINES,
    TIME,
    UNIT,
    Series,
    Table,
    is_header,
    label_column,
    parse_label,
)

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")
_DATED = re.compile(r"\d{4}-\d\d-\d\d[T ]")


def from_cells(rows: list[list[str]]) -> Table:
    """The series in rows of text."""
    if (left := label_column(rows[:MAX_NOTE_LINES])) is None:
        if (top := _header_row(rows[:MAX_NOTE_LINES])) is None:
            raise InputError("no lead names found: name the columns (or rows) I, II, III, aVR, aVL, aVF, V1 to V6")
        return _from_columns(rows, top, "line")
    named = [row for row in rows if len(row) > left + 1 and parse_label(row[left]) and _is_numbers(row[left + 1 :])]
    if len({len(row) for row in named[:-1]}) == 1 and len(named[-1]) < len(named[0]) and all(named[0][-2:]):
        raise InputError("the last lead stops early: the file is cut short")
    table = _from_columns(
        [list(cells) for cells in zip_longest(*named, fillvalue="")] or [[]] * (left + 1), left, "column"
    )
    return Table(table.series, "\n".join([table.notes, *(" ".join(row[:20]) for row in rows if row not in named)]))


def _from_columns(rows: list[list[str]], top: int, place: str) -> Table:
    """The columns below the labels in `rows[top]`. `place` is what the user would call one of `rows`."""
    header, notes = rows[top], rows[: top + 1]
    filled = [(number, row) for number, row in enumerate(rows[top + 1 :], top + 2) if "".join(row).strip()]
    if filled and all(len(row) == len(header) + 1 and row[-1].strip() for _, row in filled[:20]):
        header = ["", *header]  # R leaves its column of row names without a label.
    labels = {column: label for column, cell in enumerate(header) if (label := parse_label(cell))}

    body: list[tuple[int, list[str]]] = []
    for number, row in filled:
        cells = [row[column].strip() if column < len(row) else "" for column in labels]
        if re.match(r"#(?![A-Z/0]+[!?]?$)", row[0]) or _is_note(
            cells, labels.values(), is_last=number >= filled[-5:][0][0]
        ):
            notes.append(row)
            if not body:
                labels = _with_units(labels, cells)
        elif "".join(row[len(header) :]).strip():
            raise InputError(
                f"{place} {number} has more cells than there are labels; are decimals written with the separator?"
            )
        else:
            body.append((number, cells))
    if not body:
        raise InputError("there are lead names, but no samples")
    if len(body) > 1 and len(rows[body[-1][0] - 1]) < len(header) <= len(rows[body[-2][0] - 1]):
        raise InputError(f"{place} {body[-1][0]} stops halfway: the file is cut short")

    places = [number for number, _ in body]
    columns = zip(*(cells for _, cells in body), strict=True)
    series = (_series(*label, cells, places, place) for label, cells in zip(labels.values(), columns, strict=True))
    return Table(tuple(series), "\n".join(" ".join(row) for row in notes))


def _is_note(cells: list[str], labels: Iterable[tuple[str, str]], is_last: bool) -> bool:
    """Whether a row is units, a repeated header or a footer, with words alone, or a total among the last rows."""
    if cells[0][-1:].isdigit() and cells[0][0] in "-0123456789":
        return False
    words = [not is_missing(cell) and bool(re.match(r"[\W_]*([^\W\d]|$)", cell)) for cell in cells]
    if is_last and any(word for word, (name, _) in zip(words, labels, strict=True) if name == TIME):
        return True
    return any(words) and all(word or is_missing(cell) for word, cell in zip(words, cells, strict=True))


def _with_units(labels: dict[int, tuple[str, str]], cells: list[str]) -> dict[int, tuple[str, str]]:
    """The labels, completed by a row of units below them."""
    units = [cell.strip("'\"()[] ") for cell in cells]
    return {
        column: (name, unit or (below if re.fullmatch(UNIT, below, re.I) else ""))
        for (column, (name, unit)), below in zip(labels.items(), units, strict=True)
    }


def _series(name: str, unit: str, cells: Sequence[str], places: list[int], place: str) -> Series:
    if name == TIME and all(clocks := [_CLOCK.fullmatch(cell.strip("'[]")) for cell in cells]):
        parts = np.array([[float(part.replace(",", ".")) for part in clock.groups("0")] for clock in clocks if clock])
        return Series(TIME, "s", parts @ [3600, 60, 1])
    if name == TIME and _DATED.match(cells[0]):
        moments = pd.to_datetime(list(cells), format="ISO8601", errors="coerce", utc=True)
        return Series(TIME, "s", (moments - moments[0]).total_seconds().to_numpy())
    values, unread = to_numbers(np.array(cells, object), _decimal_mark(cells))
    if unread:
        # The cell is not quoted: it could be a name.
        raise InputError(f"{place} {places[min(unread)]}: the value of {name} is not a number")
    return Series(name, unit, values)


def _decimal_mark(cells: Sequence[str]) -> str:
    """A column's decimal mark.

    A comma or point groups thousands only if it can wherever it stands, and some number does without it. No ECG in mV
    passes for that, since it holds values such as 0,125.
    """
    text = "\n".join(cells)
    for mark, other in (",.", ".,"):
        groups = len(re.findall(rf"(?<![\d.,])[1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\d{mark}])", text))
        if 0 < text.count(mark) == groups < sum(map(bool, cells)):
            return other
    return "," if "," in text else "."


def _header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The last row of lead names above the numbers, since a note may list the leads too."""
    headers = [number for number, row in enumerate(rows) if is_header(row)]
    first_numbers = next(
        (n for n, row in enumerate(rows) if headers and n > headers[0] and _is_numbers(row)), len(rows)
    )
    return max((number for number in headers if number < first_numbers), default=None)


def _is_numbers(row: Sequence[str]) -> bool:
    numeric = sum(bool(re.search(r"\d", cell)) and not re.search(r"[A-DF-Za-df-z]", cell) for cell in row)
    return numeric >= max(2, sum(bool(cell.strip()) for cell in row) / 2)
