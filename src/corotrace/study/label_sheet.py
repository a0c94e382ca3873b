"""True labels for the output of `predict`, from a cohort sheet, matched by the ends of the files' paths."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.formats.sheet import PATIENT_COLUMNS, Sheet
from corotrace.study.angiography import Labelled, label_cohort
from corotrace.study.angiography_options import AngiographyOptions
from corotrace.study.files import FILE_COLUMNS

UNMATCHED, AMBIGUOUS = -1, -2


@dataclass(frozen=True, eq=False)
class Truth:
    """For each row of predictions."""

    labels: np.ndarray
    patients: np.ndarray | None
    reasons: np.ndarray
    """Why a row has no label."""
    labelled: Labelled
    unused: list[str]
    """Files that have a label and no prediction."""


def join_labels(
    files: np.ndarray, cohort: Sheet, options: AngiographyOptions, label: str, file: str | None, patient: str | None
) -> Truth:
    """Find each file in the cohort sheet. `label`, `file` and `patient` name its columns."""
    found = None if file else cohort.find(*FILE_COLUMNS, "case")
    paths = cohort.text(found or cohort.require(file or "file", "Name the column of files with --file."))
    labelled = label_cohort(cohort, options, patient=patient, label=label)
    owner = labelled.sheet.require(patient) if patient else labelled.sheet.find(*PATIENT_COLUMNS)
    rows = pd.DataFrame({"label": "", "patient": "", "reason": ""}, cohort.rows, dtype=object)
    rows.loc[labelled.sheet.rows, "label"] = labelled.labels
    if owner:
        rows.loc[labelled.sheet.rows, "patient"] = labelled.sheet.ids(owner)
    for exclusion in labelled.exclusions:
        rows.loc[list(exclusion.rows), "reason"] = exclusion.reason

    # A file that is listed for several angiographies takes the one that gave it a label.
    has_label = rows["reason"].to_numpy() == ""
    with_label = set(paths[has_label])
    offered = np.where(has_label | np.array([path not in with_label for path in paths]), paths, "")
    codes, names = pd.factorize(files)
    match = match_paths(list(names), list(offered), list(rows.itertuples(index=False, name=None)))
    if (match == UNMATCHED).all():
        raise UsageError(
            f'{cohort.name}: none of its files, such as "{paths[0]}", ends like a predicted one, such as "{files[0]}".'
        )
    others = [["", "", f"the path fits several rows or files of {cohort.name}"], ["", "", f"not in {cohort.name}"]]
    labels, patients, reasons = np.vstack([rows.to_numpy(), np.array(others, object)])[match[codes]].T
    unused = sorted(with_label - set(paths[match[match >= 0]]))
    return Truth(labels, patients if owner else None, reasons, labelled, unused)


def match_paths(wanted: Sequence[str], offered: Sequence[str], meanings: Sequence[object]) -> np.ndarray:
    """For each wanted path, the offered one that ends with it or that it ends with, in whole names.

    Failing that, case is passed over, then a suffix that only one side has. Offers that fit alike must have one
    meaning, and an offer serves one file; otherwise the result is `AMBIGUOUS`.
    """
    match = np.full(len(wanted), UNMATCHED)
    exact = np.zeros(len(wanted), bool)
    for spell_wanted, spell_offered in (
        (_plain, _plain),
        (_caseless, _caseless),
        (_without_suffix, _caseless),
        (_caseless, _without_suffix),
    ):
        if not len(left := np.flatnonzero(match == UNMATCHED)):
            break
        whole: dict[str, dict[object, int]] = defaultdict(dict)
        ending: dict[str, dict[object, int]] = defaultdict(dict)
        taken = set(match.tolist())
        for row, path in enumerate(offered):
            if path and row not in taken:
                key, *tails = _tails(spell_offered(path))
                whole[key].setdefault(meanings[row], row)
                for tail in tails:
                    ending[tail].setdefault(meanings[row], row)
        for at in left.tolist():
            key, *tails = _tails(spell_wanted(wanted[at]))
            exact[at] = key in whole
            if (
                fits := whole.get(key)
                or ending.get(key)
                or next((whole[tail] for tail in tails if tail in whole), None)
            ):
                match[at] = AMBIGUOUS if len(fits) > 1 else next(iter(fits.values()))
    shared = (match >= 0) & pd.Series(match).duplicated(keep=False).to_numpy()
    return np.where(shared & ~exact, AMBIGUOUS, match)


def _plain(path: str) -> str:
    names = unicodedata.normalize("NFC", path).replace("\\", "/").removesuffix("#1").split("/")
    return "/".join(name for name in names if name not in ("", ".", ".."))


def _caseless(path: str) -> str:
    return _plain(path).casefold()


def _without_suffix(path: str) -> str:
    return re.sub(r"\.[a-z]\w{1,4}(#\d+)?$", r"\1", _caseless(path))


def _tails(path: str) -> list[str]:
    """a/b/c, b/c and c."""
    return [path, *(path[slash.end() :] for slash in re.finditer("/", path))]
