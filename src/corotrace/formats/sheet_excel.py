"""Workbook cells as the text that their author sees."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from defusedxml import ElementTree
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from corotrace.errors import InputError

MAX_UNPACKED_BYTES = 2_000_000_000
# Number formats 9 and 10 are built in (ECMA-376, 18.8.30).
_BUILT_IN_PERCENT = {"9": "0%", "10": "0.00%"}
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]')
_CELL_TAG = re.compile(rb'<(?:\w+:)?c (?=[^>]*\br="([A-Z]+)(\d+)")(?=[^>]*\bs="(\d+)")')


def read_tabs(path: Path, max_cells: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each visible worksheet from cell A1, with its name if there are several.

    Dates are ISO 8601. In .xlsx files a percentage-formatted 0.8 is "80%", and 7 formatted as 000 is "007".
    """
    try:
        formats = _meaningful_formats(path)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = [
                tab.name
                for tab in book.sheets_metadata
                if tab.typ == SheetTypeEnum.WorkSheet and tab.visible == SheetVisibleEnum.Visible
            ]
            for name in names:
                tab = book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
                if tab.end is None:
                    continue
                if (tab.end[0] + 1) * (tab.end[1] + 1) > max_cells:
                    raise InputError(f"more than the limit of {max_cells:,} cells")
                values: list[list[Any]] = tab.to_python(skip_empty_area=False, preserve_errors=True)
                if formats:
                    _apply_formats(values, _worksheet_xml(path, name), formats)
                cells = np.array([list(map(_shown, row)) for row in values], dtype=object)
                # A value merged down several rows, often a patient's id, belongs to each of them.
                for (top, left), (bottom, _) in tab.merged_cell_ranges or ():
                    if top < len(cells) and left < cells.shape[1]:
                        cells[top : bottom + 1, left] = cells[top, left]
                yield name if len(names) > 1 else "", cells
    except (CalamineError, zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"not a readable workbook ({error}); save it again as .xlsx, without a password") from error


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        return str(value.date())
    return str(value)


def _meaningful_formats(path: Path) -> dict[bytes, str]:
    """The cell styles of an .xlsx file that change what a number means. Calamine does not give these."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as package:
        if sum(part.file_size for part in package.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB")
        if "xl/styles.xml" not in package.namelist():
            return {}
        styles = ElementTree.fromstring(package.read("xl/styles.xml"))
    codes = _BUILT_IN_PERCENT | {
        entry.get("numFmtId"): _LITERALS.sub("", entry.get("formatCode", ""))
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    by_style = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index: code for index, code in enumerate(by_style) if "%" in code or re.fullmatch("00+", code)}


def _worksheet_xml(path: Path, name: str) -> bytes:
    with zipfile.ZipFile(path) as package:
        tabs = ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
        links = {tab.get("name"): link for tab in tabs for key, link in tab.items() if key.endswith("}id")}
        relations = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
        target = {relation.get("Id"): relation.get("Target") for relation in relations}[links[name]]
        return package.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _apply_formats(values: list[list[Any]], xml: bytes, formats: dict[bytes, str]) -> None:
    for tag in _CELL_TAG.finditer(xml):
        if (code := formats.get(tag[3])) is None:
            continue
        row = int(tag[2]) - 1
        column = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(tag[1]))) - 1
        if row < len(values) and column < len(values[row]) and type(number := values[row][column]) in (int, float):
            values[row][column] = f"{number * 100:.15g}%" if "%" in code else _shown(number).zfill(len(code))
