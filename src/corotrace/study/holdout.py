"""`--test-by`: set a site, or the latest dates, aside as a test set."""

import re

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.formats.sheet import Sheet, list_problems
from corotrace.study.clinical import holds_dates
from corotrace.study.dates import read_dates
from corotrace.study.labels import as_spelled_in

TEST_SHARE = 0.2


def held_out(sheet: Sheet, rule: str, date_order: str | None) -> tuple[np.ndarray, str]:
    """Which rows are the test set, and that in words. `rule` is COLUMN, COLUMN=VALUE[,VALUE] or COLUMN>=DATE."""
    name, *stated = (part.strip() for part in re.split(">?=", rule, maxsplit=1))
    column = sheet.require(name)
    test, said = (
        _latest(sheet, column, stated, date_order)
        if holds_dates(sheet, column)
        else _site(sheet, column, stated, ">=" in rule)
    )
    if test.all() or not test.any():
        raise UsageError(f'--test-by "{rule}" holds out {"every" if test.any() else "no"} row.')
    return test, said


def _latest(sheet: Sheet, column: str, stated: list[str], date_order: str | None) -> tuple[np.ndarray, str]:
    dates, problems = read_dates(sheet, column, date_order)
    if problems:
        raise UsageError(list_problems(problems))
    days = dates.astype("datetime64[D]")
    known = np.sort(days[~np.isnat(days)])
    try:
        first = np.datetime64(stated[0], "D") if stated else known[int(len(known) * (1 - TEST_SHARE))]
    except ValueError:
        raise UsageError(f'--test-by: write the first date of the test set as 2024-01-31, not "{stated[0]}".') from None
    return days >= first, f"Rows with {column} from {first} on were held out as the test set."


def _site(sheet: Sheet, column: str, stated: list[str], at_least: bool) -> tuple[np.ndarray, str]:
    if at_least:
        values, problems = sheet.numbers(column)
        if problems or not re.fullmatch(r"-?\d+(\.\d+)?", stated[0]):
            raise UsageError(f"--test-by: >= needs dates or numbers.\n{list_problems(problems)}".rstrip())
        return values >= float(stated[0]), f"Rows with {column} from {stated[0]} on were held out as the test set."
    sites = sheet.labels(column)
    if stated:
        chosen = as_spelled_in(sites, stated[0].split(","), "--test-by")
    else:
        shares = pd.Series(sites[sites != ""]).value_counts(normalize=True).sort_index()
        chosen = list((shares - TEST_SHARE).abs().nsmallest(1).index)
    return np.isin(sites, chosen), f"Rows with {column} {' or '.join(chosen)} were held out as the test set."
