"""A cohort as a study holds it: its cases, their labels and columns, and all that was left out on the way."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from corotrace.formats.sheet import Problem, Sheet
from corotrace.models.saved import Column


@dataclass(frozen=True)
class Finding:
    """One row of audit.csv."""

    check: str
    subject: str
    detail: str
    serious: bool = False
    """It may change what a reader should believe."""


@dataclass(frozen=True)
class Dropped:
    """One step of the cohort flow."""

    reason: str
    labels: tuple[str, ...]
    """One for each case that was left out, "" where it has none."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Every table and matrix here has one row for each case, in one order."""

    cases: pd.DataFrame
    """case, label, patient ("" if unknown), acute (1, 0 or NaN), test (held out), and for ECGs path and number."""
    described: Sheet
    """The sheet's cells. The first column's spelling stands for both sheets where there are two."""
    columns: tuple[Column, ...]
    """The clinical columns that are features."""
    clinical: np.ndarray
    baseline: tuple[str, ...]
    """The columns that describe patients, features or not."""
    classes: tuple[str, ...]
    multilabel: bool
    normal: str | None
    rule: str
    """How the labels came about, for the methods paragraph."""
    dropped: tuple[Dropped, ...] = ()
    findings: tuple[Finding, ...] = ()
    problems: tuple[Problem, ...] = ()
    """Rows that were left out for a cell that could not be read."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.cases)

    @property
    def has_ecgs(self) -> bool:
        return "path" in self.cases

    @property
    def noun(self) -> str:
        return "ECG" if self.has_ecgs else "row"

    @property
    def labels(self) -> np.ndarray:
        return self.cases["label"].to_numpy(object)

    @property
    def test(self) -> np.ndarray:
        return self.cases["test"].to_numpy(bool)

    @cached_property
    def truth(self) -> np.ndarray:
        """Whether each case is of each class, shape (cases, classes)."""
        codes, labels = pd.factorize(self.labels)
        parts = [label.split("+") if self.multilabel else [label] for label in labels]
        table = np.array([[name in named for name in self.classes] for named in parts], bool)
        return table.reshape(-1, len(self.classes))[codes]

    @property
    def prevalence(self) -> np.ndarray:
        return self.truth[~self.test].mean(axis=0)

    def name_of(self, case: str) -> str:
        """A case as a sentence names it: its file, or such as "row 12"."""
        return case if self.has_ecgs else f"row {case}"

    def take(self, rows: np.ndarray) -> "Cohort":
        """The cases at these positions, or under this mask."""
        cases = self.cases.iloc[rows].reset_index(drop=True)
        return replace(self, cases=cases, described=self.described.take(rows), clinical=self.clinical[rows])

    def without(self, gone: np.ndarray, reason: str, findings: tuple[Finding, ...] = ()) -> "Cohort":
        """The cohort less the cases under the mask `gone`, which become a step of its flow."""
        if not gone.any():
            return self
        step = Dropped(reason, tuple(self.labels[gone]))
        return replace(self.take(~gone), dropped=(*self.dropped, step), findings=self.findings + findings)

    def noting(self, *findings: Finding) -> "Cohort":
        return replace(self, findings=self.findings + findings)
