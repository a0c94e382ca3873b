import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corotrace.metrics.factors import factorize

FORMS = {
    "list": list,
    "objects": lambda cells: np.array(cells, object),
    "every second object": lambda cells: np.array(cells, object)[::2],
    "NumPy strings": lambda cells: np.array(cells, str)[::-1],
    "series": pd.Series,
    "categories": lambda cells: pd.Series(cells, dtype="category"),
}


@pytest.mark.parametrize("form", FORMS)
@given(labels=st.lists(st.none() | st.text("ab氮", max_size=3), min_size=1, max_size=9))
def test_long_columns_are_numbered_as_pandas_does(form, labels):
    twins = [label and "".join(list(label)) for label in labels]
    column = FORMS[form]((labels + twins) * 1000)
    codes, names = factorize(column)
    expected_codes, expected_names = pd.factorize(pd.Series(column))
    assert np.array_equal(codes, expected_codes)
    assert list(names) == list(expected_names)
