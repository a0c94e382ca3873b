"""The table of baseline characteristics by class."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from corotrace.formats.sheet_cells import fold
from corotrace.study.clinical import categories, describe
from corotrace.study.cohort import Cohort
from corotrace.study.ecgs import BASELINE_MEASUREMENTS, Ecgs

# A number with no more values than this is a code, such as a class of angina.
MOST_CODES = 5
MOST_LEVELS_SHOWN = 12
_YES = {"1", "y", "yes", "true"}


def baseline_table(cohort: Cohort, ecgs: Ecgs | None) -> pd.DataFrame:
    """Text: median (quartiles) or count (%), for all, for each class and for any test set.

    Within a column, each patient counts once, by their first case.
    """
    own = ~cohort.test
    sets = [("All", own)]
    if cohort.normal and cohort.normal not in cohort.classes:
        sets.append((cohort.normal, own & (cohort.labels == cohort.normal)))
    sets += [(name, own & truth) for name, truth in zip(cohort.classes, cohort.truth.T, strict=True)]
    sets += [("Test set", cohort.test)] if cohort.test.any() else []
    masks = [mask & ~cohort.cases["patient"].where(mask).duplicated().to_numpy() for _, mask in sets]
    rows = [
        ["ECGs" if cohort.has_ecgs else "Rows", *(f"{mask.sum():,}" for _, mask in sets), ""],
        ["Patients", *(f"{mask.sum():,}" for mask in masks), ""],
    ]
    for name, values in _variables(cohort, ecgs):
        known = np.isfinite(values) if values.dtype == float else values != ""
        if known.any():
            summary = _spread if values.dtype == float else _counts
            lines = summary(name, values, [mask & known for mask in masks])
            rows += [[*line, "" if at else f"{(masks[0] & ~known).sum():,}"] for at, line in enumerate(lines)]
    return pd.DataFrame(rows, columns=["Characteristic", *(name for name, _ in sets), "Missing"])


def _variables(cohort: Cohort, ecgs: Ecgs | None) -> Iterator[tuple[str, np.ndarray]]:
    """Floats for a measurement, text for a category."""
    sheet = cohort.described
    for name in cohort.baseline:
        numbers, labels = sheet.numbers(name)[0], categories(sheet, name)
        if not describe(sheet, name).levels and len(set(labels) - {""}) > MOST_CODES:
            yield name, numbers
        elif len(describe(sheet, name).levels) == 1 and "" in labels:
            yield name, np.where(labels == "", "no", "yes").astype(object)
        elif len(set(labels)) <= MOST_LEVELS_SHOWN:
            yield name, np.array([label.removesuffix(".0") for label in labels], object)
    acute = cohort.cases["acute"].to_numpy(float)
    yield "Acute", np.select([acute == 1, acute == 0], ["yes", "no"], "").astype(object)
    if ecgs:
        yield from ((title, ecgs.facts[name].to_numpy(float)) for name, title in BASELINE_MEASUREMENTS.items())


def _spread(name: str, values: np.ndarray, masks: list[np.ndarray]) -> list[list[str]]:
    typical = np.nanpercentile(np.abs(values), 75)
    digits = 0 if typical >= 30 else 1 if typical >= 3 else 2

    def cell(some: np.ndarray) -> str:
        return (
            "{1:,.{3}f} ({0:,.{3}f} to {2:,.{3}f})".format(*np.percentile(some, [25, 50, 75]), digits)
            if len(some)
            else "–"
        )

    return [[name, *(cell(values[mask]) for mask in masks)]]


def _counts(name: str, values: np.ndarray, masks: list[np.ndarray]) -> list[list[str]]:
    levels = sorted(set(values) - {""}, key=fold)
    shown = [level for level in levels if fold(level) in _YES] if len(levels) == 2 else []

    def cell(matches: np.ndarray) -> str:
        return f"{matches.sum():,} ({matches.mean():.0%})" if len(matches) else "–"

    return [
        [name if shown else f"{name}: {level}", *(cell(values[mask] == level) for mask in masks)]
        for level in shown or levels
    ]
