"""What typed cells mean: names, missing values and numbers."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

_MISSING = re.compile(r"|n/?a|n\.a\.?|nan|<na>|null|missing|\?|\.|[-–—]+|#[a-z/0]+[!?]?")
_WHOLE_WITH_POINT = re.compile(r"(-?\d+)[.,]0+")
# "1,234" is a thousand to some and a fraction to others; "0,234", "1,23" and "1.234,5" can be read one way only.
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def fold(text: str) -> str:
    """What two spellings of one label share: no case, spare spaces or final stop, and 1 for 1.0."""
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    whole = _WHOLE_WITH_POINT.fullmatch(key)
    return whole[1] if whole else key.removesuffix(".") or key


def header_key(text: str) -> str:
    """What two spellings of one column name share: `Patient ID`, `patient_id` and `PatientId` agree."""
    return re.sub(r"[\s_.\-]", "", unicodedata.normalize("NFKC", text).casefold())


def is_missing(text: str) -> bool:
    """Blank, or a usual mark for no value: NA, n/a, NaN, null, ?, a dash, or a spreadsheet error."""
    return _MISSING.fullmatch(text.casefold()) is not None


def id_key(text: str) -> str:
    """What two spellings of one id share, or "" for none: "NA" may be someone's initials, but "n/a" is nobody."""
    if text.isascii() and text.isalnum():
        return text.lower()
    return "" if is_missing(text) else fold(text)


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(_bare(text)) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells prove, or None if they prove neither or both."""
    marks = set()
    for cell in map(_bare, cells):
        readable = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(readable) == 1:
            marks.add(readable[0])
    return marks.pop() if len(marks) == 1 else None


def to_numbers(cells: np.ndarray, mark: str | None = None, percent: float = 1.0) -> tuple[np.ndarray, dict[int, str]]:
    """Text as floats, NaN where missing or unreadable, and why each unreadable position is so.

    `mark` is the decimal mark of the rest of the sheet, for a column that does not prove its own.
    A number followed by % is multiplied by `percent`.
    """
    if mark != ",":
        try:
            values = np.where(cells == "", "nan", cells).astype(float)
            if not np.isinf(values).any():
                return values, {}
        except ValueError:
            pass
    codes, spellings = pd.factorize(cells)
    mark = decimal_mark(spellings[:10_000]) or mark
    parsed = [_parse(spelling, mark, percent) for spelling in spellings]
    values = np.array([np.nan if isinstance(value, str) else value for value in parsed], float)[codes]
    unread = np.flatnonzero(np.isnan(values))
    return values, {int(at): cause for at in unread if isinstance(cause := parsed[codes[at]], str)}


def _bare(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return text.removesuffix("%").rstrip().lower()


def _parse(text: str, mark: str | None, percent: float) -> float | str:
    """The number, or why there is none."""
    bare = _bare(text)
    if mark is None and "," in bare and _EITHER_WAY.fullmatch(bare):
        return f'"{text}" may be {bare.replace(",", "")} or {bare.replace(",", ".")}; write it as one of those'
    for point in ",." if mark == "," else ".,":
        if _NUMBER[point].fullmatch(bare):
            digits = bare.replace("," if point == "." else ".", "").replace(",", ".")
            value = float(digits.replace(" ", "").replace("'", "").replace("’", ""))
            if abs(value) < np.inf:
                return value * percent if text.endswith(("%", "％")) else value
    return np.nan if is_missing(text) else f'"{text}" is not a number'
