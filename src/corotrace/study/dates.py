"""Dates as they are typed. Day and month are never guessed."""

import datetime as dt
import math
import re
import time
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.formats.sheet import Problem, Sheet
from corotrace.formats.sheet_cells import is_missing

DAY_S = 86_400
_EPOCH = dt.date(1970, 1, 1).toordinal()
# Spreadsheets count days from here. Only 1954 to 2064 is taken for a date, so that a year or an age is not.
_SERIAL_ZERO, _SERIALS = dt.date(1899, 12, 30), range(20_000, 60_000)
# Outside these a year is a typing error or a placeholder. De-identified cohorts shift dates into the 2200s.
_YEARS = range(1901, 2300)
# By chance, this many dates all fall in the first twelve days of a month once in 1,700 columns.
_SWAP_EVIDENCE = 8
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
# An offset from UTC is passed over: both sheets are read on the hospital's own clock.
_CLOCK = r"(?:(?:t|,? )(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)? ?(?:z|utc|[+-]\d\d(?::?\d\d)?)?)?"
_IN_PARTS = re.compile(
    rf"(\d+|[a-z]+)(?:st|nd|rd|th)?([-/. ]) ?(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]{{1,2}}(\d+)\.?{_CLOCK}"
)
_COMPACT = re.compile(r"(\d{4})()(\d\d)(\d\d)(?:[t ]?(\d\d):?(\d\d):?(\d\d)?)?()")
_SAS = re.compile(rf"(\d\d?)()([a-z]{{3}})(\d{{4}}){_CLOCK}")
_SERIAL = re.compile(r"\d{5}([.,]\d+)?")


class Spelling(NamedTuple):
    """One cell, in seconds from 1970 if the day comes first and if the month does; None if that is no date."""

    dmy: int | None
    mdy: int | None
    separator: str = ""
    """Set only where the order of day and month is open."""


def read_dates(sheet: Sheet, column: str, order: str | None = None) -> tuple[np.ndarray, list[Problem]]:
    """A column as `datetime64[s]`, NaT where blank or unreadable, and a problem for each unreadable cell.

    03/04/2024 is read in the `order` given, else in the one that the column's other cells prove, else not at all.
    """
    codes, texts = pd.factorize(sheet.text(column))
    spellings = [_read(text) for text in texts]
    if order is None:
        _check_for_swaps(sheet, column, spellings)
        _check_for_year_first(sheet, column, texts, spellings)
    orders = dict.fromkeys("-/. ", order) if order else _proven_orders(spellings)
    seconds = []
    for index, (dmy, mdy, separator) in enumerate(spellings):
        chosen = orders.get(separator)
        if chosen is None and dmy is not None and mdy is not None and dmy != mdy:
            raise UsageError(
                f'{sheet.name}, row {sheet.rows[(codes == index).argmax()]}: {column}: "{texts[index]}" may be '
                "day/month or month/day, and the rest of the column does not settle it. Give --date-order dmy or "
                "--date-order mdy, or write the dates as 2024-01-31."
            )
        seconds.append(mdy if chosen == "mdy" or (chosen is None and dmy is None) else dmy)
    dates = np.array(seconds, "datetime64[s]")[codes]
    rows = sheet.rows
    return dates, [
        Problem(
            sheet.name, int(rows[at]), f'{column}: "{text}" is not a date{f" in the order {order}" if order else ""}'
        )
        for at in np.flatnonzero(np.isnat(dates))
        if not is_missing(text := texts[codes[at]])
    ]


def _proven_orders(spellings: list[Spelling]) -> dict[str, str | None]:
    """The order for each separator. Dotted dates are a habit of their own, so they prove nothing of the others."""
    proofs: dict[bool, set[str]] = {True: set(), False: set()}
    for dmy, mdy, separator in spellings:
        if separator and (dmy is None) != (mdy is None):
            proofs[separator == "."].add("mdy" if dmy is None else "dmy")
    dotted, others = proofs[True] or proofs[False] - {"mdy"}, proofs[False]
    return {mark: min(found) if len(found := dotted if mark == "." else others) == 1 else None for mark in "-/. "}


def _check_for_swaps(sheet: Sheet, column: str, spellings: list[Spelling]) -> None:
    """Excel in the wrong locale turns 03/04 into the wrong date, and leaves 25/04, which it cannot read, as text."""
    typed = [each for each in spellings if each.separator and (each.dmy, each.mdy) != (None, None)]
    days = {each.dmy // DAY_S for each in spellings if not each.separator and each.dmy is not None}
    if (
        sheet.path.suffix.lower().startswith(".xls")
        and typed
        and all(None in (each.dmy, each.mdy) for each in typed)
        and len(days) >= _SWAP_EVIDENCE
        and all(dt.date.fromordinal(day + _EPOCH).day <= 12 for day in days)
    ):
        raise UsageError(
            f"{sheet.name}: in {column}, every date after the 12th of a month is text and the rest are Excel dates, "
            "as happens when Excel swaps day and month. Check them; if they are right, give --date-order to go on."
        )


def _check_for_year_first(sheet: Sheet, column: str, texts: np.ndarray, spellings: list[Spelling]) -> None:
    """24-01-31 can only have its year first. Then so may 24-01-15, which would pass for 24 January 2015."""
    for text, (dmy, mdy, separator) in zip(texts, spellings, strict=True):
        if separator and (dmy, mdy) == (None, None) and (_read(f"20{text}").dmy or math.inf) < time.time():
            raise UsageError(
                f'{sheet.name}: in {column}, "{text}" seems to have its year first. Write years with four digits; '
                "if it is a slip, give --date-order to go on."
            )


def _read(text: str) -> Spelling:
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if _SERIAL.fullmatch(text) and int(serial := float(text.replace(",", "."))) in _SERIALS:
        moment = round((serial + _SERIAL_ZERO.toordinal() - _EPOCH) * DAY_S)
        return Spelling(moment, moment)
    match = len(text) < 60 and (_IN_PARTS.fullmatch(text) or _COMPACT.fullmatch(text) or _SAS.fullmatch(text))
    if not match:
        return Spelling(None, None)
    first, separator, second, third, hour, minute, seconds, half = match.groups()
    hours = int(hour or 0) % 12 + 12 * (half == "p") if half else int(hour or 0)
    clock = hours, int(minute or 0), int(seconds or 0)
    if len(first) == 4 and first.isdigit():
        moment_or_none = _moment(first, second, third, clock)
    elif first.isdigit() and second.isdigit():
        return Spelling(_moment(third, second, first, clock), _moment(third, first, second, clock), separator)
    else:
        moment_or_none = _moment(third, *((second, first) if first.isdigit() else (first, second)), clock)
    return Spelling(moment_or_none, moment_or_none)


def _moment(year: str, month: str, day: str, clock: tuple[int, int, int]) -> int | None:
    try:
        number = int(year)
        if len(year) == 2:
            number += 1900 if number >= 69 else 2000
        moment = dt.datetime(number, _MONTHS.get(month) or int(month), int(day), *clock)
    except (ValueError, OverflowError):
        return None
    # A two-digit year in the future is a date with its year first, such as 24-01-31.
    if number not in _YEARS or (len(year) == 2 and number > dt.date.today().year):
        return None
    return (moment.toordinal() - _EPOCH) * DAY_S + clock[0] * 3600 + clock[1] * 60 + clock[2]
