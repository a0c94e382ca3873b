"""A sheet of predictions from any source, as the tidy table that `corotrace.metrics` takes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.formats.sheet import PATIENT_COLUMNS, Problem, Sheet
from corotrace.formats.sheet_cells import fold, header_key
from corotrace.metrics.classes import MAX_CLASSES, SCORE_PREFIX, in_order, listed, parts
from corotrace.metrics.predictions import are_probabilities
from corotrace.study.angiography_options import VESSELS
from corotrace.study.files import FILE_COLUMNS
from corotrace.study.label_sheet import Truth
from corotrace.study.stenosis import DISEASED, NORMAL, QUESTIONS

LABEL_COLUMNS = ("label", "true label", "y_true", "actual", "truth")
PREDICTED_COLUMNS = ("predicted", "prediction", "predicted label", "y_pred", "pred")
CASE_COLUMNS = ("case", "case id", *FILE_COLUMNS)
_GROUPING_COLUMNS = ("design", "model", "draw", "split", "fold")
_SCORE_COLUMN = re.compile(r"(p|prob|proba|probability|score)(?:[_ ]+(.+)| ?\((.+)\))", re.I)
# Probabilities that were rounded for print still add up to 1 within this.
_SUM_TOLERANCE = 0.03


@dataclass(frozen=True, eq=False)
class PredictionTable:
    frame: pd.DataFrame
    """Indexed by the sheet's row numbers."""
    set_aside: pd.DataFrame
    """The `case` and `reason` of the rows that are not in `frame`, indexed likewise."""
    notes: tuple[str, ...]
    problems: tuple[Problem, ...]


def parse_map(entries: Iterable[str]) -> dict[str, str]:
    """The pairs of "normal=NOR,old MI=LAD". Nothing after the = leaves a label's rows out."""
    pairs: dict[str, str] = {}
    for entry in entries:
        if not re.fullmatch(r"[^=]+=[^=,]*(,[^=]+=[^=,]*)*,?", entry):
            raise UsageError(f'--map "{entry}": write it as OLD=NEW, such as normal=NOR.')
        pairs |= {old.strip(): new.strip() for old, new in re.findall(r"([^=]+)=([^,]*),?", entry)}
    return pairs


def read_predictions(
    sheet: Sheet, mapping: Mapping[str, str], truth: Truth | None, label: str | None = None, patient: str | None = None
) -> PredictionTable:
    """Give each class one spelling, match score columns to classes by name, and set aside failed rows."""
    if truth is not None:
        labels, owner = truth.labels, sheet.find(*PATIENT_COLUMNS)
    else:
        advice = "Name the column of true classes with --label, or join them from another sheet with --labels."
        labels = sheet.labels(
            (None if label else sheet.find(*LABEL_COLUMNS)) or sheet.require(label or "label", advice)
        )
        owner = sheet.require(patient) if patient else sheet.find(*PATIENT_COLUMNS)
    called, case = sheet.find(*PREDICTED_COLUMNS), sheet.find(*CASE_COLUMNS)
    columns = {name: sheet.ids(column) for name in _GROUPING_COLUMNS if (column := sheet.find(name))}
    if case:
        columns["case"] = sheet.text(case)
    if truth is not None and truth.patients is not None:
        columns["patient"] = truth.patients
    elif owner:
        columns["patient"] = sheet.ids(owner)

    names = _Names(mapping)
    columns["label"] = names.of_cells(labels, translate=True)
    # A map that swaps or shifts classes is meant to bring the labels into line with the predictions.
    both_sides = not {fold(old) for old, new in mapping.items() if fold(old) != fold(new)} & set(
        map(fold, mapping.values())
    )
    if called:
        columns["predicted"] = names.of_cells(sheet.labels(called), both_sides)
    scores, problems, notes = _read_scores(sheet, names, both_sides)
    if not called and not scores:
        raise UsageError(
            f'{sheet.name}: no column "predicted", and no scores such as "{SCORE_PREFIX}{max(columns["label"])}". '
            f"Its columns are: {listed(sheet.columns, 30)}."
        )
    if unused := [old for old in mapping if fold(old) not in names.translated]:
        notes.append(f"--map names {listed(unused)}, which no row has.")
    frame = pd.DataFrame(columns, sheet.rows, dtype=object).assign(**scores)
    reasons, losses = _reasons_to_set_aside(sheet, truth, sheet.text(case) if case else sheet.rows)
    if not (kept := reasons == "").any():
        raise UsageError(" ".join([f"{sheet.name}: no row is left.", *losses]))
    set_aside = frame[~kept].reindex(columns=["case"]).assign(reason=reasons[~kept])
    return PredictionTable(
        frame if kept.all() else frame[kept], set_aside, (*sheet.notes, *losses, *notes), tuple(problems)
    )


def answer_question(frame: pd.DataFrame, groups: str) -> tuple[pd.DataFrame, list[str]]:
    """Turn predictions of vessels into predictions of any disease, or of a count. Others stay as they are."""
    by_vessel = [column for vessel in VESSELS if (column := SCORE_PREFIX + vessel) in frame]
    calls = set(frame["predicted"]) - {""} if "predicted" in frame else set()
    if groups not in ("any", "count") or not (by_vessel or any(set(parts(call)) & set(VESSELS) for call in calls)):
        return frame, []
    answers = {call: QUESTIONS[groups].label(tuple(set(parts(call)) & set(VESSELS))) for call in calls}
    result = frame.drop(columns=[column for column in frame if column.startswith(SCORE_PREFIX)])
    if calls:
        result["predicted"] = frame["predicted"].map(answers)
    if groups == "count":
        return result, ["The prediction is the number of vessels predicted."]
    if by_vessel:
        result[SCORE_PREFIX + DISEASED] = frame[by_vessel].max(axis=1, skipna=False)
    return result, [
        f"A prediction of any vessel counts as {DISEASED}, and others as {NORMAL}; the score is the highest vessel's."
    ]


class _Names:
    """Gives each class the first spelling in which it is met."""

    def __init__(self, mapping: Mapping[str, str]) -> None:
        self._mapping = {fold(old): new for old, new in mapping.items()}
        self._spellings: dict[str, str] = {}
        self.translated: set[str] = set()

    def of_cells(self, cells: np.ndarray, translate: bool) -> np.ndarray:
        codes, texts = pd.factorize(cells)
        if len(texts) > MAX_CLASSES**2:
            return cells  # They are no labels, and the metrics will say so.
        by_count = sorted(np.argsort(-np.bincount(codes), kind="stable"), key=lambda at: len(parts(texts[at])) > 1)
        names = np.empty(len(texts), object)
        for at in by_count:
            names[at] = self.of(texts[at], translate)
        return names[codes]

    def of(self, text: str, translate: bool) -> str:
        pieces = parts(text)
        if translate:
            sources = [text] if fold(text) in self._mapping else pieces
            self.translated.update(map(fold, sources))
            pieces = [piece for source in sources for piece in parts(self._mapping.get(fold(source), source))]
        return "+".join(in_order(self._spellings.setdefault(fold(piece), piece) for piece in pieces if piece))

    def known(self, text: str) -> str | None:
        """The class or mapped label that a header means, where `acute_MI` may stand for "acute MI"."""
        keys = [*self._mapping, *self._spellings]
        if all(fold(piece) in keys for piece in parts(text)):
            return text
        return next((key for key in keys if header_key(key) == header_key(text)), None)


def _read_scores(
    sheet: Sheet, names: _Names, translate: bool
) -> tuple[dict[str, np.ndarray], list[Problem], list[str]]:
    values: dict[str, np.ndarray] = {}
    columns: dict[str, str] = {}
    unread: dict[str, list[Problem]] = {}
    strangers = []
    for column in sheet.columns:
        if not (match := _SCORE_COLUMN.fullmatch(column)):
            continue
        text = match[2] or match[3]
        if (name := names.known(text)) is None and not column.lower().startswith(SCORE_PREFIX):
            continue
        strangers += [text] * (name is None)
        if (first := columns.setdefault(fold(name or text), column)) != column or f"{column} (2)" in sheet.columns:
            raise UsageError(f'{sheet.name}: "{first}" and "{column}" are scores for one class. Rename or delete one.')
        values[name or text], unread[name or text] = sheet.numbers(column, percent=0.01)
    notes = []
    if strangers and (others := _not_scores(values, strangers)):
        notes.append(
            f"Not taken for scores, since no row has such a class: {listed(columns[fold(s)] for s in others)}."
        )
        values = {name: column for name, column in values.items() if name not in others}
    merged: dict[str, list[np.ndarray]] = {}
    for name, numbers in values.items():
        merged.setdefault(names.of(name, translate), []).append(numbers)
    # Classes that --map joins: exclusive ones add up, and of separate questions the highest speaks.
    join = np.sum if len(merged) < len(values) and _add_up_to_one(list(values.values())) else np.max
    scores = {SCORE_PREFIX + name: join(each, axis=0) for name, each in merged.items() if name}
    return scores, sorted((each for name in values for each in unread[name]), key=lambda each: each.row), notes


def _not_scores(values: dict[str, np.ndarray], strangers: list[str]) -> list[str]:
    """Of the columns named for a class that no row has, those that are something else, such as p_value or p_axis."""
    known = [column for name, column in values.items() if name not in strangers]
    if _add_up_to_one(known) and not _add_up_to_one(list(values.values())):
        return strangers
    shares = all(map(are_probabilities, known))
    return [
        name
        for name in strangers
        if fold(name) in ("value", "val") or (known and shares and not are_probabilities(values[name]))
    ]


def _add_up_to_one(columns: list[np.ndarray]) -> bool:
    return len(columns) > 1 and not (np.abs(np.sum(columns, axis=0) - 1) > _SUM_TOLERANCE).any()


def _reasons_to_set_aside(sheet: Sheet, truth: Truth | None, names: np.ndarray) -> tuple[np.ndarray, list[str]]:
    column = sheet.find("status")
    status = pd.Series(sheet.ids(column)).str.lower().to_numpy() if column else np.full(len(sheet), "")
    if not set(status) <= {"ok", "check", "failed", ""}:  # Then it is the user's own, and not that of `predict`.
        status = np.full(len(sheet), "")
    reasons = np.where(status == "failed", "the ECG failed to be read", "" if truth is None else truth.reasons)
    kept, notes = reasons == "", []
    groups = {f"Left out ({reason})": reasons == reason for reason in pd.unique(reasons[~kept])}
    for opening, rows in (groups | {'Kept, though marked "check"': kept & (status == "check")}).items():
        if rows.any():
            notes.append(f"{opening}: {rows.sum():,} ({listed(pd.unique(names[rows]))}).")
    return reasons, notes
