"""The ECG files that a sheet names, and the patients that their paths name."""

import os
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from corotrace.errors import UsageError
from corotrace.formats.sheet import Problem, Sheet

FILE_COLUMNS = ("file", "filename", "file path", "path", "ecg file")
FOLDER_WORDS = ("folder", "subfolder")
_NUMBERED = re.compile(r"(.*\.pdf)#([1-9]\d{0,5})", re.I)


def locate(sheet: Sheet, column: str, folder: Path) -> tuple[list[str], list[int], list[Problem]]:
    """Each row's path and which ECG in that file it means, from 1, and a problem for each file that is not there.

    Paths are plain text and each folder is listed once, which is what keeps 100,000 rows quick.
    """

    @cache
    def listing(parent: str) -> tuple[str, frozenset[str], dict[str, str]]:
        full = folder / parent
        try:
            names = sorted(entry.name for entry in os.scandir(full) if entry.is_file())
        except (OSError, ValueError):
            names = []
        alike = {_loose(name).rpartition(".")[0]: name for name in names} | {_loose(name): name for name in names}
        return f"{full.absolute()}{os.sep}", frozenset(names), alike

    paths, numbers, problems = [], [], []
    for row, cell in zip(sheet.rows, sheet.text(column), strict=True):
        numbered = _NUMBERED.fullmatch(cell) if "#" in cell else None
        parent, slash, name = (numbered[1] if numbered else cell).replace("\\", "/").rpartition("/")
        prefix, names, alike = listing(parent + slash)
        if name not in names:
            near = alike.get(_loose(name)) or alike.get(_loose(name).rpartition(".")[0])
            if f"{name}.hea" in names:
                name += ".hea"
            elif near and _composed(near) == _composed(name):
                name = near
            elif not cell:
                problems.append(Problem(sheet.name, int(row), f"{column} is empty"))
            elif not (near and Path(prefix + name).is_file()):  # Some file systems ignore case.
                hint = f' Did you mean "{parent}{slash}{near}"?' if near else ""
                problems.append(Problem(sheet.name, int(row), f'no file "{cell}".{hint}'))
        paths.append(prefix + name)
        numbers.append(int(numbered[2]) if numbered else 1)
    return paths, numbers, problems


def _composed(name: str) -> str:
    """macOS spells "é" in a file's name with two characters, and a spreadsheet with one."""
    return unicodedata.normalize("NFC", name)


def _loose(name: str) -> str:
    return _composed(name).casefold()


def patients_from_paths(files: np.ndarray, pattern: str) -> np.ndarray:
    """The patient in each path, "" where there is none.

    `pattern` is "folder" for the file's own folder, a name such as "{patient}_*.jpg", or a regular expression whose
    first group is the patient. A pattern with a slash is held against the whole path, and any other against the name.
    """
    find = _finder(pattern)
    return np.array([find(file.replace("\\", "/")) for file in files], object)


def _finder(pattern: str) -> Callable[[str], str]:
    if pattern.lower() in FOLDER_WORDS:
        return lambda path: path.rpartition("/")[0].rpartition("/")[2]
    whole_path = "/" in pattern
    if "{patient}" in pattern:
        parts = re.escape(pattern).replace(r"\{patient\}", "([^/]+?)").replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
        pattern = rf"(?i)(?:^|/){parts}(?:\.\w+)?(?:#\d+)?$"
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise UsageError(
            f'--patient-from "{pattern}": {error}. Give "folder", a name like "{{patient}}_*", or a regular expression.'
        ) from error
    group = expression.groupindex.get("patient", min(expression.groups, 1))

    def find(path: str) -> str:
        match = expression.search(path if whole_path else path.rpartition("/")[2])
        return (match and match[group]) or ""

    return find
