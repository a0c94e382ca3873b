"""A sheet as the input of `predict`: the files that it names, and one case for each of its rows."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from corotrace import reading
from corotrace.batch import InputFile
from corotrace.errors import InputError, UsageError
from corotrace.formats.signal_file import TABLE_SUFFIXES
from corotrace.workflows.cases import Case

if TYPE_CHECKING:
    from corotrace.models.saved import SavedModel
    from corotrace.study.cases import Cases


def sheet_of(paths: Sequence[Path], model: "SavedModel | None") -> "Cases | None":
    """The rows of the input, if it is a sheet of cases and not ECGs. No model stands for the shipped one."""
    if len(paths) == 1 and paths[0].suffix.lower() in TABLE_SUFFIXES and not reading.is_ecg_file(paths[0]):
        from corotrace.study.cases import read_cases

        if model:
            return read_cases(paths[0], model.columns, reads_ecg=model.reads_ecg)
        # A table that names no files is taken for an ECG after all, and its row says why it is none.
        with contextlib.suppress(InputError, UsageError):
            return read_cases(paths[0], (), reads_ecg=True)
    if model and model.columns:
        names = ", ".join(column.name for column in model.columns)
        files = "file, " if model.reads_ecg else ""
        raise UsageError(f"this model uses clinical columns, so the input must be one sheet with: {files}{names}")
    return None


def files_of(sheet: "Cases") -> list[InputFile]:
    """Each file that the sheet's sound rows name, once."""
    paths = (path for row, (path, _) in enumerate(sheet.files or ()) if row not in sheet.problems)
    return [InputFile(str(path), path.name) for path in dict.fromkeys(paths)]


def cases_of(sheet: "Cases", files: Sequence[InputFile], found: Sequence[Sequence[Case]]) -> list[Case]:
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
