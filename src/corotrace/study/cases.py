"""A sheet of new cases, as a model takes them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corotrace.formats.sheet import Problem, Sheet, read_sheet
from corotrace.models.saved import Column
from corotrace.study.clinical import encode
from corotrace.study.files import FILE_COLUMNS, locate


@dataclass(frozen=True, eq=False)
class Cases:
    """One entry for each row of the sheet."""

    names: list[str]
    files: list[tuple[Path, int]] | None
    """Each file, and which ECG in it, from 1."""
    clinical: np.ndarray | None
    problems: dict[int, str]
    """Why the case at this position can get no answer."""
    doubts: dict[int, str]
    """Why its answer needs checking."""


def read_cases(path: str | Path, columns: Sequence[Column], *, reads_ecg: bool) -> Cases:
    """Raises UsageError for a sheet that lacks a column that the model needs."""
    sheet = read_sheet(path, (*FILE_COLUMNS, *(column.name for column in columns)))
    values, problems, doubts = encode(sheet, columns)
    file = sheet.find(*FILE_COLUMNS)
    files = None
    if reads_ecg:
        file = file or sheet.require("file", "This model reads ECGs.")
        paths, numbers, absent = locate(sheet, file, sheet.path.parent)
        files, problems = list(zip(map(Path, paths), numbers, strict=True)), problems + absent
    # In a column of ticks, a blank is an answer.
    asked = [sheet.require(column.name) for column in columns if len(column.levels) != 1]
    blanks = sum((sheet.labels(name) == "" for name in asked), np.zeros(len(sheet)))
    for at in np.flatnonzero(blanks > len(asked) / 2):
        cause = f"{blanks[at]:.0f} of the model's {len(columns)} columns are empty"
        nothing = blanks[at] == len(asked) and not reads_ecg
        (problems if nothing else doubts).append(Problem(sheet.name, int(sheet.rows[at]), cause))
    names = list(sheet.text(file)) if file else [f"row {row}" for row in sheet.rows]
    clinical = values if columns else None
    return Cases(names, files, clinical, _by_position(sheet, problems), _by_position(sheet, doubts))


def _by_position(sheet: Sheet, problems: list[Problem]) -> dict[int, str]:
    position = {row: at for at, row in enumerate(sheet.rows.tolist())}
    causes = defaultdict(list)
    for problem in problems:
        causes[position[problem.row]].append(problem.cause)
    return {at: "; ".join(some) for at, some in causes.items()}
