"""Number the labels of a long column. Hashing a million strings would cost more than every count metric together."""

from typing import Any

import numpy as np
import pandas as pd

# Below this many rows there is nothing to gain. They also show whether equal labels are one object.
_SAMPLE = 1000


def factorize(column: Any) -> tuple[np.ndarray, Any]:
    """As `pandas.factorize`: each cell's code, -1 where it is missing, and the labels in order of appearance."""
    if not hasattr(column, "dtype"):
        column = np.fromiter(column, object)
    elif getattr(column.dtype, "storage", "") == "python" or column.dtype == object:
        column = np.asarray(column)
    if not isinstance(column, np.ndarray) or len(column) < _SAMPLE or (keys := _keys(column)) is None:
        return pd.factorize(column)
    kinds, distinct = pd.factorize(keys, size_hint=_SAMPLE)
    example = np.empty(len(distinct), np.intp)
    example[kinds] = np.arange(len(kinds))
    codes, labels = pd.factorize(column[example])
    return codes[kinds], labels


def _keys(column: np.ndarray) -> np.ndarray | None:
    """An integer for each cell, such that cells with the same one are equal; None if there is no quick way."""
    if column.dtype == object and len(set(map(id, column[:_SAMPLE]))) < _SAMPLE / 2:
        return np.frombuffer(column.tobytes(), np.intp)  # The objects' addresses.
    if column.dtype.kind == "U":
        letters = np.ascontiguousarray(column).view(np.uint32).reshape(len(column), -1)
        # Two different labels share this sum less than once in 10^13.
        return np.einsum(
            "rl,l->r", letters, np.random.default_rng(0).integers(2**64, size=letters.shape[1], dtype=np.uint64)
        )
    return None
