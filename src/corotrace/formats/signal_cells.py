"""Find the leads in a table as people save it: in rows or columns, below any lines of notes, in any locale."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from corotrace.ecg import lead_name
from corotrace.errors import InputError
from corotrace.formats.recording import parsing

TIME = "time"
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")

# Devices write a few dozen lines of notes above the lead names.
_MAX_NOTE_LINES = 200
_SEPARATORS = ",;\t| "
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "—", "–", ".", "?"})

_UNIT = r"[munµμ]?v|(?:milli|micro)?volts?|m?s|m?secs?|(?:milli)?seconds?"
_LABEL = re.compile(
    rf"(.*?)(?:\s*[(\[]\s*(?:in )?([^()\[\]]*?)\s*[)\]]|(?:^|[\s_/,.]+)(?:in )?({_UNIT}))?", re.I | re.S
)
_TIME_LABEL = re.compile(r"t|(elapsed[ _]?)?time(stamps?|s)?|zeit|temps|tiempo|tempo|tijd", re.I)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")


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
    if len(cell) > 60 or not (match := _LABEL.fullmatch(cell.strip("#'\" \t\xa0\ufeff\u200b"))):
        return None
    name, unit = match[1], match[2] or match[3] or ""
    if _TIME_LABEL.fullmatch(name) or (not name and "s" in unit.lower() and "v" not in unit.lower()):
        return TIME, unit
    return (lead, unit) if (lead := lead_name(name)) else None


def decode(raw: bytes) -> str:
    """Text from UTF-8, or from the UTF-16 that Excel saves. The only other letter that matters here is µ."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors="replace")
    return raw.decode("utf-8-sig", errors="surrogateescape").replace("\udcb5", "µ")


def read_table(path: Path) -> Table:
    """The leads and the time axis of a text file or a workbook."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        rows = next((rows for rows in workbook_sheets(path) if names_leads(rows)), [])
        return _from_cells(rows)
    lines = decode(path.read_bytes()).splitlines()
    with parsing("table"):
        separator = find_separator(lines) or ","
        return _plain_columns(lines, separator) or _from_cells(list(_split(lines, separator)))


def workbook_sheets(path: Path) -> Iterator[list[list[str]]]:
    """Each sheet's cells, as text."""
    from python_calamine import CalamineWorkbook

    with parsing("workbook"), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        sheets = [book.get_sheet_by_name(name).to_python() for name in book.sheet_names]
    return ([[str(cell) for cell in row] for row in rows] for rows in sheets)


def find_separator(lines: Sequence[str]) -> str | None:
    """The separator under which the lines show lead names, if there is one."""
    return next((separator for separator in _SEPARATORS if names_leads(_split(lines, separator))), None)


def names_leads(rows: Iterable[Sequence[str]]) -> bool:
    """Whether leads are named across one of the first rows, or down their first columns."""
    seen: list[Sequence[str]] = []
    for row in islice(rows, _MAX_NOTE_LINES):
        if _is_header(row):
            return True
        seen.append(row)
    return _label_column(seen) is not None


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


def _is_header(row: Sequence[str]) -> bool:
    return len({label[0] for cell in row[:100] if (label := parse_label(cell))}) >= 2


def _label_column(rows: Sequence[Sequence[str]]) -> int | None:
    """For leads in rows, the column of their names. It may follow a margin, an index or a record number."""
    long_rows = [row for row in rows if len(row) > 20]
    return next((column for column in range(4) if _is_header([row[column] for row in long_rows])), None)


def _header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The last row of lead names above the numbers, since a note may list the leads too."""
    headers = [number for number, row in enumerate(rows) if _is_header(row)]
    first_numbers = next(
        (n for n, row in enumerate(rows) if headers and n > headers[0] and _is_numbers(row)), len(rows)
    )
    return max((number for number in headers if number < first_numbers), default=None)


def _is_numbers(row: Sequence[str]) -> bool:
    numeric = sum(bool(re.search(r"\d", cell)) and not re.search(r"[A-DF-Za-df-z]", cell) for cell in row)
    return numeric >= max(2, sum(bool(cell.strip()) for cell in row) / 2)


def _plain_columns(lines: list[str], separator: str) -> Table | None:
    """The common table, at the speed of C: labels in the first line, and nothing below but numbers and blanks."""
    header = next(_split(lines, separator), [])
    if separator == " " or not _is_header(header):
        return None
    body = "\n" + "\n".join(lines[1:]) + "\n"
    for left, right in ((separator, separator), (separator, separator), (separator, "\n")):
        body = body.replace(left + right, f"{left}nan{right}")
    try:
        numbers = np.loadtxt(body.splitlines(), delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return None
    # A few fractions among whole numbers may be thousands written as 1.234.
    fractions = (numbers[:, 1:] != np.rint(numbers[:, 1:])) & np.isfinite(numbers[:, 1:])
    if numbers.shape[1] != len(header) or 0 < fractions.sum() < np.isfinite(numbers[:, 1:]).sum() / 2:
        return None
    labels = map(parse_label, header)
    series = tuple(Series(*label, values) for label, values in zip(labels, numbers.T, strict=True) if label)
    return Table(series, " ".join(header))


def _from_cells(rows: list[list[str]]) -> Table:
    if (top := _header_row(rows[:_MAX_NOTE_LINES])) is not None:
        return _from_columns(rows, top, "line")
    if (left := _label_column(rows[:_MAX_NOTE_LINES])) is None:
        raise InputError("no lead names found: name the columns (or rows) I, II, III, aVR, aVL, aVF, V1 to V6")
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
        if row[0].startswith("#") or _is_note(cells, labels.values()):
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


def _is_note(cells: list[str], labels: Iterable[tuple[str, str]]) -> bool:
    """Whether a row is units, a repeated header, a footer or a total: words where the time or all the numbers go."""
    if cells[0][-1:].isdigit() and cells[0][0] in "-0123456789":
        return False
    words = [cell.lower() not in _BLANKS and bool(re.match(r"[\W_]*([^\W\d]|$)", cell)) for cell in cells]
    if any(word for word, (name, _) in zip(words, labels, strict=True) if name == TIME):
        return True
    return any(words) and all(word or not cell for word, cell in zip(words, cells, strict=True))


def _with_units(labels: dict[int, tuple[str, str]], cells: list[str]) -> dict[int, tuple[str, str]]:
    """The labels, completed by a row of units below them."""
    units = [cell.strip("'\"()[] ") for cell in cells]
    return {
        column: (name, unit or (below if re.fullmatch(_UNIT, below, re.I) else ""))
        for (column, (name, unit)), below in zip(labels.items(), units, strict=True)
    }


def _series(name: str, unit: str, cells: Sequence[str], places: list[int], place: str) -> Series:
    if name == TIME and all(clocks := [_CLOCK.fullmatch(cell.strip("'[]")) for cell in cells]):
        parts = np.array([[float(part.replace(",", ".")) for part in clock.groups("0")] for clock in clocks if clock])
        return Series(TIME, "s", parts @ [3600, 60, 1])
    values = np.full(len(cells), np.nan)
    for index, cell in enumerate(_with_decimal_points(cells)):
        try:
            if cell.lower() not in _BLANKS:
                values[index] = float(cell)
        except ValueError:
            # The cell is not quoted: it could be a name.
            raise InputError(f"{place} {places[index]}: the value of {name} is not a number") from None
    return Series(name, unit, values)


def _with_decimal_points(cells: Sequence[str]) -> list[str]:
    """One column's numbers as Python spells them.

    A comma or point groups thousands only if it does so wherever it stands, and some number does without it. No ECG
    in mV can pass for that, since it holds values such as 0,125.
    """
    text = re.sub(r"[ \xa0\u202f'’]", "", "\n".join(cells)).replace("−", "-")
    for mark in ",.":
        groups = len(re.findall(rf"(?<![\d.,])[1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\d{mark}])", text))
        if 0 < text.count(mark) == groups < sum(map(bool, cells)):
            text = text.replace(mark, "")
    return text.replace(",", ".").split("\n")
