"""A study's saved model on new cases: ECG files, or the rows of a sheet."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from corotrace import reading
from corotrace.batch import InputFile, Runner
from corotrace.errors import UsageError
from corotrace.formats.signal_file import WORKBOOK_SUFFIXES
from corotrace.models.saved import SavedModel
from corotrace.study.cases import Cases, read_cases
from corotrace.workflows.cases import PROBABILITY_DECIMALS, Case

# Classifiers are far quicker on many rows at once. This many pictures still fit in memory.
ROWS_AT_ONCE = 256
_SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)


def sheet_of(paths: Sequence[Path], model: SavedModel) -> Cases | None:
    """The rows of the input, if it is a sheet of cases and not ECGs."""
    if len(paths) == 1 and paths[0].suffix.lower() in _SHEET_SUFFIXES and not reading.is_ecg_file(paths[0]):
        return read_cases(paths[0], model)
    if model.columns:
        names = ", ".join(column.name for column in model.columns)
        files = "file, " if model.reads_ecg else ""
        raise UsageError(f"this model uses clinical columns, so the input must be one sheet with: {files}{names}")
    return None


def files_of(sheet: Cases) -> list[InputFile]:
    """Each file that the sheet's sound rows name, once."""
    paths = (path for row, (path, _) in enumerate(sheet.files or ()) if row not in sheet.problems)
    return [InputFile(str(path), path.name) for path in dict.fromkeys(paths)]


def cases_of(sheet: Cases, files: Sequence[InputFile], found: Sequence[Sequence[Case]]) -> list[Case]:
    """One case for each row of the sheet."""
    in_file = {file.location: cases for file, cases in zip(files, found, strict=True)}

    def case(row: int, name: str) -> Case:
        if row in sheet.problems:
            return Case(name, "failed", sheet.problems[row])
        if sheet.files is None:
            return Case(name, "ok", "")
        path, number = sheet.files[row]
        cases = in_file[str(path)]
        if number > len(cases) and cases[0].place:
            return Case(name, "failed", f"the file has no ECG number {number}, only {len(cases)}")
        return replace(cases[min(number, len(cases)) - 1], file=name)

    def doubted(found: Case, doubt: str | None) -> Case:
        if doubt is None or found.status == "failed":
            return found
        return replace(found, status="check", reason="; ".join(filter(None, (found.reason, doubt))))

    return [doubted(case(row, name), sheet.doubts.get(row)) for row, name in enumerate(sheet.names)]


def apply(
    model: SavedModel,
    cases: Sequence[Case],
    vector: Callable[[Case], np.ndarray],
    clinical: np.ndarray | None,
    runner: Runner,
) -> list[Case]:
    """The cases, with the model's answer for each that has not failed."""
    answered = list(cases)
    sound = [row for row, case in enumerate(cases) if case.status != "failed"]
    for start in range(0, len(sound), ROWS_AT_ONCE):
        runner.raise_if_cancelled()
        rows = sound[start : start + ROWS_AT_ONCE]
        ecgs = np.stack([vector(cases[row]) for row in rows]) if model.reads_ecg else None
        found = model.predict(ecgs, None if clinical is None else clinical[rows])
        rounded = found.round(PROBABILITY_DECIMALS).tolist()
        for row, probabilities, predicted in zip(rows, rounded, model.decide(found), strict=True):
            answered[row] = replace(cases[row], predicted=predicted, probabilities=probabilities)
    return answered
