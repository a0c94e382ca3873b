"""A sheet of new cases, as a saved model takes them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corotrace.formats.sheet import read_sheet
from corotrace.models.saved import SavedModel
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


def read_cases(path: str | Path, model: SavedModel) -> Cases:
    """Raises UsageError for a sheet that lacks a column that the model needs."""
    sheet = read_sheet(path, (*FILE_COLUMNS, *(column.name for column in model.columns)))
    values, problems = encode(sheet, model.columns)
    file = sheet.find(*FILE_COLUMNS)
    files = None
    if model.reads_ecg:
        file = file or sheet.require("file", "This model reads ECGs.")
        paths, numbers, absent = locate(sheet, file, sheet.path.parent)
        files, problems = list(zip(map(Path, paths), numbers, strict=True)), problems + absent
    position = {row: at for at, row in enumerate(sheet.rows.tolist())}
    reasons = {}
    if not model.reads_ecg:
        reasons = dict.fromkeys(
            np.flatnonzero(np.isnan(values).all(axis=1)).tolist(), "the model's columns are all empty"
        )
    for problem in reversed(problems):
        reasons[position[problem.row]] = problem.cause
    names = list(sheet.text(file)) if file else [f"row {row}" for row in sheet.rows]
    return Cases(names, files, values if model.columns else None, reasons)
