"""The sheets and ECGs that a study may use, and no others: those that were uploaded, and those of the open folder."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from corotrace import reading
from corotrace.batch import InputFile, find_inputs
from corotrace.errors import UsageError
from corotrace.formats.signal_file import WORKBOOK_SUFFIXES
from corotrace.web.uploads import below

SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
# The first part of a sheet's id: uploaded alone, uploaded within a folder of ECGs, or in the open folder.
ALONE, WITH_ECGS, OPENED = "sheets", "ecgs", "opened"
# Room above a staged sheet for paths that begin with "../".
_STAGE_DEPTH = 4
_ECG_NUMBER = re.compile(r"(?i)(?<=\.pdf)#\d+$")


@dataclass(frozen=True)
class Material:
    uploads: Path
    opened: Path | None
    listed: tuple[InputFile, ...]
    """The ECGs of the Read and Review pages, with their corrections. They serve until others are uploaded."""

    def inventory(self) -> dict[str, object]:
        sheets = [f"{ALONE}/{path.name}" for path in sorted((self.uploads / ALONE).glob("*"))]
        for place, folder in ((WITH_ECGS, self.uploads / WITH_ECGS), (OPENED, self.opened)):
            sheets += [f"{place}/{name}" for name in _sheets_in(folder)] if folder else []
        return {"sheets": sheets, "ecgs": len(self._uploaded())}

    def sheet(self, id: str) -> Path:
        place, _, name = id.partition("/")
        folder = {ALONE: self.uploads / ALONE, WITH_ECGS: self.uploads / WITH_ECGS, OPENED: self.opened}.get(place)
        path = below(folder or self.uploads, name)
        if not (folder and _is_table(path) and path.resolve().is_relative_to(folder.resolve())):
            raise UsageError(f'There is no sheet "{name}". Choose it again.')
        return path

    def named(self, id: str) -> Path:
        """A sheet as a command line would name it. Where an upload came from is not known."""
        place, _, name = id.partition("/")
        return self.sheet(id) if place == OPENED else Path(name)

    def beside_its_ecgs(self, sheet: Path, cells: Iterable[str], role: str) -> Path:
        """The path of a sheet from which these cells of it lead to their files.

        One that was uploaded alone is copied to a new folder, with links to the ECGs under the names that it uses.
        """
        from corotrace.study.label_sheet import match_paths

        if sheet.parent != self.uploads / ALONE:
            return sheet
        stage = self.uploads / "stage" / role
        shutil.rmtree(stage, ignore_errors=True)
        (folder := stage.joinpath(*"_" * _STAGE_DEPTH)).mkdir(parents=True)
        shutil.copyfile(sheet, folder / sheet.name)
        offered = self._uploaded() or self.listed
        wanted = list(dict.fromkeys(_ECG_NUMBER.sub("", cell).replace("\\", "/") for cell in cells if cell))
        matches = match_paths(wanted, [file.name for file in offered], range(len(offered)))
        for cell, match in zip(wanted, matches, strict=True):
            if match >= 0 and (place := Path(os.path.normpath(folder / cell)).parent).is_relative_to(stage):
                place.mkdir(parents=True, exist_ok=True)
                for part in reading.source_files(offered[match].path):
                    _link(part, place / part.name)
        return folder / sheet.name

    def strays(self, paths: Iterable[str]) -> set[str]:
        """Those of a cohort's files that the user has not handed over. Its report would show them."""
        roots = [root.resolve() for root in (self.uploads, self.opened) if root]
        is_ours = cache(lambda parent: any(map(Path(parent).resolve().is_relative_to, roots)))
        outside = {path for path in paths if not is_ours(os.path.dirname(path))}  # noqa: PTH120 - once for each row.
        # A sheet's absolute path leads to the original of an upload.
        given = {_looks(file.path) for file in (*self._uploaded(), *self.listed)} - {None} if outside else set()
        return {path for path in outside if _looks(Path(path)) not in given}

    def _uploaded(self) -> list[InputFile]:
        folder = self.uploads / WITH_ECGS
        return find_inputs([folder], reading.is_ecg_file, reading.is_companion).files if folder.is_dir() else []


def _sheets_in(folder: Path) -> list[str]:
    """Those at the top of a folder, and one level down."""
    paths = (*sorted(folder.glob("*")), *sorted(folder.glob("[!.]*/*")))
    tables = (path for path in paths if _is_table(path) and path.suffix != ".txt" and not reading.is_companion(path))
    return [path.relative_to(folder).as_posix() for path in tables if not reading.is_ecg_file(path)]


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in SHEET_SUFFIXES and os.path.isfile(path)  # noqa: PTH113 - a long name is no error.


def _link(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        return
    if os.name == "nt":  # Windows lets few users make symbolic links.
        shutil.copyfile(source, target)
    else:
        target.symlink_to(source)


def _looks(path: Path) -> tuple[str, int] | None:
    try:
        return path.name, path.stat().st_size
    except OSError:
        return None
