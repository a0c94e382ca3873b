"""The one reader of users' tables: finds the header, and gives columns as text, labels or numbers."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from corotrace.errors import InputError, UsageError
from corotrace.formats.sheet_cells import decimal_mark, fold, header_key, id_key, is_missing, is_number, to_numbers
from corotrace.formats.sheet_grid import HEAD_ROWS, Grid, read_grids

_PERSON = ("patient", "subject", "participant")
_ID = ("id", "number", "no", "nr", "nbr", "num", "code", "identifier", "#")
# Alone, "PT" is the prothrombin time.
PATIENT_COLUMNS = (
    *(f"{who} {what}".rstrip() for who in _PERSON for what in ("", *_ID)),
    *(f"{who} {what}" for who in ("pat", "pt", "subj", "person") for what in _ID),
    *("pid", "usubjid", "subj", "mrn", "medical record number", "hospital number", "nhs number", "chart no"),
)
# A title or a row of group names fills fewer cells than this share of a usual row.
_HEADER_FILL = 0.7
_UNIT = re.compile(r"[-–%]|\(\D*\)|\[\D*\]|[mµu]?[vs]|[ck]?[mg]|mm ?hg|bpm|y(ea)?rs?|\w{1,4}/(d?l|m[2²]|min)", re.I)
_FOOTER = re.compile(r"((grand )?totals?|sum|mean|average):?|```", re.I)


@dataclass(frozen=True)
class Problem:
    """Something wrong in one row of a sheet."""

    sheet: str
    row: int
    cause: str

    def __str__(self) -> str:
        return f"{self.sheet}, row {self.row}: {self.cause}"


def list_problems(problems: Sequence[Problem], limit: int = 30) -> str:
    """One problem on each line, for an error message."""
    lines = [str(problem) for problem in problems[:limit]]
    return "\n".join(lines + [f"and {len(problems) - limit:,} more"] * (len(problems) > limit))


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table whose cells are all text, so that `007` and `NA` stay what they are."""

    path: Path
    cells: pd.DataFrame
    """Stripped `str`, "" where empty. The index is the row's number in the file; the columns keep their spelling."""
    notes: tuple[str, ...] = ()
    """What was passed over, such as a row of totals."""
    decimal: str | None = None

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def rows(self) -> np.ndarray:
        return self.cells.index.to_numpy()

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for column in self.columns:
            columns.setdefault(header_key(column), []).append(column)
        return columns

    def take(self, rows: np.ndarray) -> "Sheet":
        """The rows at these positions, or under this mask."""
        return replace(self, cells=self.cells.iloc[rows])

    def find(self, *names: str) -> str | None:
        """The column called by the first of these names that the sheet has, whatever its case and spacing."""
        for name in names:
            found = self._by_key.get(header_key(name), [])
            if f"{found[0] if found else name} (2)" in self.cells or (len(found) > 1 and name not in found):
                raise UsageError(f'{self.name}: more than one column is called "{name}". Rename or delete one.')
            if found:
                return name if name in found else found[0]
        return None

    def require(self, name: str, advice: str = "") -> str:
        """As `find`, or a UsageError that lists the columns."""
        if (column := self.find(name)) is not None:
            return column
        close = difflib.get_close_matches(name, self.columns, 1)
        hint = f'Did you mean "{close[0]}"?' if close else f"Its columns are: {', '.join(self.columns[:60])}."
        raise UsageError(f'{self.name}: no column "{name}". {hint} {advice}'.rstrip())

    def text(self, column: str) -> np.ndarray:
        return self.cells[column].to_numpy(object)

    def labels(self, column: str) -> np.ndarray:
        """Each label in the commonest of its spellings, and "" where it is missing."""
        codes, spellings = pd.factorize(self.text(column))
        usual: dict[str, str] = {}
        for index in np.argsort(-np.bincount(codes), kind="stable"):
            usual.setdefault(fold(spellings[index]), unicodedata.normalize("NFC", spellings[index]))
        # Beside "+", a dash is the negative class.
        known = [
            "" if is_missing(text) and not (text == "-" and "+" in usual) else usual[fold(text)] for text in spellings
        ]
        return np.array(known, object)[codes]

    def ids(self, column: str) -> np.ndarray:
        """Each id or name in the first of its spellings, and "" where it is missing. `007` and `NA` are ids."""
        codes, spellings = pd.factorize(self.text(column))
        usual = {"": ""}
        return np.array([usual.setdefault(id_key(text), text) for text in spellings], object)[codes]

    def numbers(self, column: str, percent: float = 1.0) -> tuple[np.ndarray, list[Problem]]:
        """Floats, NaN where missing or unreadable, and a problem for each unreadable cell. "80%" is 80 x `percent`."""
        values, causes = to_numbers(self.text(column), self.decimal, percent)
        rows = self.rows
        return values, [Problem(self.name, int(rows[at]), f"{column}: {cause}") for at, cause in causes.items()]


def read_sheet(path: Path | str, expect: Iterable[str] = ()) -> Sheet:
    """Read a CSV, TSV or Excel table, or raise a UsageError that names the file.

    `expect` names columns that it may have, which helps to find the header and the worksheet.
    `book.xlsx#Name` chooses a worksheet.
    """
    path, tab = Path(path), ""
    if not path.exists() and "#" in path.name:
        name, tab = path.name.rsplit("#", 1)
        path = path.with_name(name or path.name)
    keys = {header_key(name) for name in expect}
    try:
        grid = _choose_grid(read_grids(path), tab, keys)
        return _to_sheet(path, grid, _find_header(grid.cells[:HEAD_ROWS], keys))
    except InputError as error:
        raise UsageError(f"{path.name}: {error}.") from error


def sheet_from_frame(frame: pd.DataFrame, name: str = "the table") -> Sheet:
    """A data frame as if it had been saved and read again; its first row is row 2."""
    cells = frame.astype(object).where(frame.notna(), "").map(lambda value: str(value).strip()).to_numpy(object)
    columns = _name_columns([str(column).strip() for column in frame.columns])
    return Sheet(Path(name), pd.DataFrame(cells, np.arange(len(frame)) + 2, columns, dtype=object))


def _choose_grid(grids: Iterable[Grid], tab: str, keys: set[str]) -> Grid:
    """The worksheet asked for, else the first with an expected column, else the largest."""
    others = []
    for grid in grids:
        if fold(grid.tab) in (fold(tab), "") if tab else _matches(grid.cells[:HEAD_ROWS], keys).any():
            return grid
        others.append(grid)
    if tab:
        raise InputError(f'no worksheet "{tab}". It has: {", ".join(grid.tab for grid in others)}')
    if not others:
        raise InputError("the file is empty")
    return max(others, key=lambda grid: grid.cells.size)


def _matches(head: np.ndarray, keys: set[str]) -> np.ndarray:
    return np.array([len(keys.intersection(map(header_key, row))) if keys else 0 for row in head])


def _find_header(head: np.ndarray, keys: set[str]) -> int:
    if len(head) == 0:
        raise InputError("the file is empty")
    filled = (head != "").sum(axis=1)
    usual = np.median(filled[len(filled) // 2 :])
    # Saved data frames have no name over their first column.
    full = filled + ((head[:, 0] == "") & (head[-1, 0] != "")) >= _HEADER_FILL * usual
    at = int(full.argmax())
    # Names above numbers are the header, even if the rows below run on past them.
    if at and filled[at - 1] > max(1, usual / 3) and _has_numbers(head[at]) and not _has_numbers(head[at - 1]):
        at -= 1
    # A row that has gaps, above a fuller row without a number in it, holds group names or export details.
    while at + 2 < len(head) and "" in head[at, 1:][head[at + 1, 1:] != ""] and not _has_numbers(head[at + 1]):
        at += 1
    matches = _matches(head[: at + 3], keys) * (filled[: at + 3] >= min(2, usual))
    return at if matches[at] == matches.max() else int(matches.argmax())


def _has_numbers(cells: np.ndarray) -> bool:
    return any(map(is_number, cells))


def _to_sheet(path: Path, grid: Grid, at: int) -> Sheet:
    header, body, rows = grid.cells[at], grid.cells[at + 1 :], grid.rows[at + 1 :]
    if grid.rows[at] < len(grid.fields):
        spilled = (body[:, grid.fields[grid.rows[at] - 1] :] != "").any(axis=1)
        if spilled.any():
            raise InputError(
                f"row {rows[spilled.argmax()]} has more cells than the header in row {grid.rows[at]}; "
                "put quotes around text and numbers that hold the separator"
            )
    passed = _rows_that_are_not_data(header, body)
    notes = [f'{path.name}: read the worksheet "{grid.tab}".'] if grid.tab else []
    notes += [f"{path.name}, row {rows[index]}: passed over as {what}." for index, what in passed.items()]
    if passed:
        body, rows = np.delete(body, list(passed), axis=0), np.delete(rows, list(passed))
    if len(body) == 0:
        raise InputError("there are no rows below the header")
    used = [index for index, name in enumerate(header) if name or (body[:, index] != "").any()]
    names = _name_columns(header)
    cells = pd.DataFrame(body[:, used], rows, [names[index] for index in used], dtype=object, copy=False)
    return Sheet(path, cells, tuple(notes), decimal_mark(set(body[:HEAD_ROWS, :100].flat)))


def _rows_that_are_not_data(header: np.ndarray, body: np.ndarray) -> dict[int, str]:
    if len(body) < 2:
        return {}
    named = int((header != "").argmax())
    repeats = np.flatnonzero(body[:, named] == header[named])
    passed = {int(index): "a repeat of the header" for index in repeats if (body[index] == header).all()}
    first = [cell for cell in body[0] if cell]
    if all(map(_UNIT.fullmatch, first)) and _has_numbers(body[1][body[0] != ""]):
        passed[0] = "a row of units"
    word = int((body[-1] != "").argmax())
    if _FOOTER.fullmatch(body[-1, word]) and (body[:, word] == body[-1, word]).sum() == 1:
        passed[len(body) - 1] = "a row of totals"
    return passed


def _name_columns(header: Iterable[str]) -> list[str]:
    """Unique names: a nameless third column is "Unnamed: 2", as in pandas, and a second "age" is "age (2)"."""
    seen: Counter[str] = Counter()
    names = []
    for index, text in enumerate(header):
        name = " ".join(text.split()) or f"Unnamed: {index}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
