import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corotrace.errors import UsageError
from corotrace.formats.sheet import sheet_from_frame
from corotrace.study.dates import read_dates

FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%d%b%Y", "%d/%m/%Y", "%d.%m.%y"]


def read(cells, order=None, name="ecgs.csv"):
    dates, problems = read_dates(sheet_from_frame(pd.DataFrame({"when": cells}), name), "when", order)
    return dates.tolist(), problems


@given(st.lists(st.tuples(st.dates(dt.date(1970, 1, 1), dt.date(2024, 1, 1)), st.sampled_from(FORMS)), max_size=12))
def test_mixed_spellings_give_the_dates_that_were_written(drawn):
    dates, problems = read([day.strftime(form) for day, form in drawn] + ["25/12/2020"])
    assert [each.date() for each in dates[:-1]] == [day for day, _ in drawn]
    assert problems == []


@pytest.mark.parametrize(
    "cell",
    ["2024-03-04 13:30", "2024-03-04T13:30:00.000+01:00", "4th March 2024, 1:30 PM", "45355.5625", "20240304133000"],
)
def test_times_are_kept(cell):
    assert read([cell])[0] == [dt.datetime(2024, 3, 4, 13, 30)]


@pytest.mark.parametrize(
    "cells",
    [
        ["03/04/2024", "2024-01-25"],
        ["03/04/2024", "25/04/2024", "04/25/2024"],
        ["03/04/2024", "25.04.2024"],
        ["03.04.2024", "04/25/2024"],
    ],
)
def test_day_and_month_are_never_guessed(cells):
    with pytest.raises(UsageError, match=r"ecgs\.csv, row 2: when: .*--date-order"):
        read(cells)


def test_the_order_comes_from_the_column_or_from_the_user():
    assert read(["03/04/2024", "04/25/2024"])[0][0] == dt.datetime(2024, 3, 4)
    assert read(["04/04/2024"])[0] == [dt.datetime(2024, 4, 4)]
    dates, [problem] = read(["03/04/2024", "04/25/2024"], "dmy")
    assert dates == [dt.datetime(2024, 4, 3), None]
    assert problem.row == 3


def test_what_is_no_date_is_a_problem_and_a_blank_is_not():
    dates, problems = read(["31/02/2024", "2024", "March 2024", "1900-01-01", "soon", "24-01-67", "", "n/a"])
    assert dates == [None] * 8
    assert [problem.row for problem in problems] == [2, 3, 4, 5, 6, 7]


def test_a_two_digit_year_that_comes_first_is_not_taken_for_the_day():
    with pytest.raises(UsageError, match="year first"):
        read(["24-01-15", "24-01-31"])


def test_a_column_that_excel_has_half_converted_is_refused():
    cells = [*np.datetime_as_string(np.arange("2024-03-01", "2024-03-11", dtype="datetime64[D]")), "25/03/2024"]
    with pytest.raises(UsageError, match="swaps day and month"):
        read(cells, name="cath.xlsx")
    assert None not in read(cells, "dmy", "cath.xlsx")[0]
