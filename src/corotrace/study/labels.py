"""Labels as users spell them, and the classes that follow from them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.formats.sheet_cells import fold
from corotrace.metrics.classes import in_order, parts


def _key(label: str) -> frozenset[str]:
    return frozenset(map(fold, parts(label)))


def unify(labels: np.ndarray) -> np.ndarray:
    """One spelling for each label, the commonest: "rca + LAD" becomes "LAD+RCA"."""
    codes, spellings = pd.factorize(labels)
    by_count = spellings[np.argsort(-np.bincount(codes), kind="stable")]
    names: dict[str, str] = {}
    for label in sorted(by_count, key=lambda label: len(parts(label)) > 1):
        for part in parts(label):
            names.setdefault(fold(part), part)
    usual: dict[frozenset[str], str] = {}
    for label in by_count:
        usual.setdefault(_key(label), "+".join(dict.fromkeys(names[fold(part)] for part in parts(label))))
    return np.array([usual[_key(label)] for label in spellings], object)[codes]


def as_spelled_in(labels: np.ndarray, wanted: Sequence[str], option: str) -> list[str]:
    """The labels that an option names, in the sheet's spelling."""
    known = {_key(label): label for label in pd.unique(labels) if label}
    if absent := [name for name in wanted if _key(name.strip()) not in known]:
        raise UsageError(
            f'{option}: no row has "{absent[0]}". The sheet has: {", ".join(sorted(known.values())[:30])}.'
        )
    return list(dict.fromkeys(known[_key(name.strip())] for name in wanted))


def class_names(labels: np.ndarray) -> tuple[tuple[str, ...], bool]:
    """The classes, and whether a case can have several."""
    split = [parts(label) for label in set(labels)]
    return in_order(part for some in split for part in some), any(len(some) > 1 for some in split)
