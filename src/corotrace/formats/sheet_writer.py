"""Tables out, so that a user's text stays text in a spreadsheet. Nothing heavy is imported here."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# Apostrophes already there are matched too, so that the reader can always take off exactly one.
FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+\.?\d*([eE][+-]?\d+)?")
_EXCEL_TAB_LENGTH = 31


def as_text(value: Any) -> Any:
    """One cell for a CSV file: blank for None and NaN, and a leading `'` on text that would run as a formula."""
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value) else value
    return "" if value is None or value != value else value


def csv_text(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    """A table as CSV, unrounded."""
    stream = io.StringIO(newline="")
    writer = csv.writer(stream)
    writer.writerow(map(as_text, columns))
    writer.writerows(map(as_text, row) for row in rows)
    return stream.getvalue()


def frame_csv(frame: "pd.DataFrame") -> str:
    """A data frame as CSV, without its index."""
    return csv_text(list(frame.columns), _rows(frame))


def workbook_bytes(tables: Mapping[str, "pd.DataFrame"]) -> bytes:
    """An Excel workbook with one tab for each table."""
    import xlsxwriter

    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        heading = book.add_format({"bold": True, "bottom": 1})
        for title, frame in tables.items():
            tab = book.add_worksheet(re.sub(r"[\[\]:*?/\\']", " ", title)[:_EXCEL_TAB_LENGTH])
            # Otherwise XlsxWriter makes formulas and links of text that looks like them.
            tab.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            tab.write_row(0, 0, [str(name) for name in frame.columns], heading)
            for number, row in enumerate(_rows(frame), 1):
                tab.write_row(number, 0, [str(cell) if cell in (float("inf"), float("-inf")) else cell for cell in row])
            tab.freeze_panes(1, 0)
            tab.autofit()
    return stream.getvalue()


def _rows(frame: "pd.DataFrame") -> Iterable[tuple[Any, ...]]:
    return frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
