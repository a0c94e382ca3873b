"""A table of predictions as arrays: one yes/no column for each class, and one set of rows for each model."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.metrics.classes import AVERAGES, MAX_CLASSES, OVERALL, SCORE_PREFIX, in_order, listed, parts
from corotrace.metrics.factors import factorize

DEFAULT_NAMES = {"design": "all", "model": "model", "draw": ""}
DECISION_THRESHOLD = 0.5
# Designs x models x draws of the largest study, several times over. More is a column that means something else.
MAX_RUNS = 1000
# Probabilities that were summed in single precision can pass 1 by this much.
_ROUNDING = 1e-6
_OWN_QUESTION = (
    "is its own yes/no question with its own 2x2 table. "
    "The confusion matrix, overall and balanced accuracy, MCC and kappa are left out."
)


@dataclass(frozen=True, eq=False)
class Predictions:
    """What one model said in one draw. The arrays are (rows, classes)."""

    classes: tuple[str, ...]
    multilabel: bool
    truth: np.ndarray
    predicted: np.ndarray | None
    scores: np.ndarray | None
    """NaN where there is none."""
    patients: np.ndarray
    """Numbers from 0 that all models of the table share, as are `cases`."""
    cases: np.ndarray | None
    only_scored: int | None = None
    """Of two classes, the one that came with a score, if the other's is only its mirror."""

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: np.ndarray) -> "Predictions":
        arrays = {name: getattr(self, name) for name in ("truth", "predicted", "scores", "patients", "cases")}
        return replace(self, **{name: array[rows] for name, array in arrays.items() if array is not None})

    @cached_property
    def has_probabilities(self) -> bool:
        return self.scores is not None and are_probabilities(self.scores)

    @cached_property
    def class_patients(self) -> np.ndarray:
        """How many patients each class has."""
        return np.array([np.count_nonzero(np.bincount(self.patients[column])) for column in self.truth.T])

    @cached_property
    def confusion(self) -> np.ndarray | None:
        """Actual by predicted, where each row has one of each."""
        if self.multilabel or self.predicted is None or not self.predicted.any(axis=1).all():
            return None
        size = len(self.classes)
        pairs = self.truth.argmax(axis=1) * size + self.predicted.argmax(axis=1)
        return np.bincount(pairs, minlength=size**2).reshape(size, size)

    def scored(self, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Truth, score and patient of the rows that have a score for this class."""
        scores = np.full(len(self), np.nan) if self.scores is None else self.scores[:, index]
        known = ~np.isnan(scores)
        return self.truth[:, index][known], scores[known], self.patients[known]


@dataclass(frozen=True, eq=False)
class Runs:
    """A whole table."""

    runs: dict[tuple[str, str], dict[str, Predictions]]
    """By design and model, then by draw."""
    patients: int
    notes: tuple[str, ...]
    left_out: dict[str, np.ndarray]
    """The index of the rows that were not judged, by the reason."""


def coded(column: pd.Series, sort: bool = False) -> tuple[np.ndarray, list[str]]:
    """Each cell's place in the list of names, and -1 where it is blank."""
    codes, values = factorize(column)
    names = [str(int(value) if isinstance(value, float) and value.is_integer() else value) for value in values.tolist()]
    kept = list(dict.fromkeys(filter(None, sorted(names) if sort else names)))
    places = dict(zip(kept, range(len(kept)), strict=True))
    return np.array([places.get(name, -1) for name in names] + [-1])[codes], kept


def to_runs(frame: pd.DataFrame, questions: tuple[str, ...] = ()) -> Runs:
    """Split a table with the columns of `predictions.csv`. Rows that cannot be judged are named by their index."""
    columns = {
        name.removeprefix(SCORE_PREFIX): name for name in map(str, frame.columns) if name.startswith(SCORE_PREFIX)
    }
    if "label" not in frame or not (columns or "predicted" in frame):
        raise UsageError(
            'A table of predictions needs a "label" column, and "predicted" or a "p_CLASS" for each class.'
        )
    labels, label_names = coded(frame["label"])
    calls, call_names = coded(frame["predicted"]) if "predicted" in frame else (np.full(len(frame), -1), [])
    if questions:
        classes, multilabel, notes = questions, True, [f"Each class ({listed(questions)}) {_OWN_QUESTION}"]
    else:
        classes, multilabel, notes = _find_classes(
            _tally(labels, label_names), _tally(calls, call_names), list(columns)
        )
    truth = _indicators(label_names, classes)[labels]
    predicted = _indicators(call_names, classes)[calls]
    scores = None
    if columns:
        scores = frame.reindex(columns=[SCORE_PREFIX + name for name in classes]).to_numpy(float, na_value=np.nan)
        scores = np.where(np.isinf(scores), np.nan, scores)

    groups = _group_rows(frame, labels >= 0)
    cases, patients = _identities(frame, list(groups.values()))
    table = Predictions(classes, multilabel, truth, predicted, scores, patients, cases)
    runs: dict[tuple[str, str], dict[str, Predictions]] = {}
    scoreless = {}
    uncalled, unscored = np.zeros((2, len(frame)), bool)
    for (design, model, draw), rows in groups.items():
        run, usable, rule = _decide(table if len(rows) == len(table) else table.take(rows), calls[rows] >= 0)
        uncalled[rows] = ~usable
        if run.scores is None:
            scoreless[model] = True
        else:
            gaps = np.isnan(run.scores)
            unscored[rows] = usable & gaps[:, ~gaps.all(axis=0)].any(axis=1)
        if usable.any():
            runs.setdefault((design, model), {})[draw] = run if usable.all() else run.take(usable)
            notes += [rule] * bool(rule and rule not in notes)
    if not runs:
        raise UsageError("No row has both a label and a prediction.")
    if scoreless:
        which = f" for {listed(scoreless)}" * (len(groups) > 1)
        notes.append(f"There are no scores ({SCORE_PREFIX}CLASS){which}, and so no AUCs or curves.")
    index = frame.index.to_numpy()
    left_out = {"no label": index[labels < 0], "no prediction": index[uncalled]}
    sentences = {f"Left out, with {reason}": rows for reason, rows in left_out.items()}
    sentences["Left out of the figures that need a score, having none"] = index[unscored]
    notes += [f"{opening}: {describe_rows(rows)}." for opening, rows in sentences.items() if len(rows)]
    return Runs(runs, int(patients.max()) + 1, tuple(notes), left_out)


def describe_rows(rows: np.ndarray) -> str:
    """Such as "row 4" or "3 rows (4, 9 and 12)"."""
    return f"row {rows[0]}" if len(rows) == 1 else f"{len(rows):,} rows ({listed(rows.tolist())})"


def _tally(codes: np.ndarray, names: list[str]) -> dict[str, int]:
    return dict(zip(names, np.bincount(codes + 1, minlength=len(names) + 1)[1:].tolist(), strict=True))


def _find_classes(
    labels: dict[str, int], calls: dict[str, int], scored: list[str]
) -> tuple[tuple[str, ...], bool, list[str]]:
    """The classes, whether a row can have several, and notes. `labels` and `calls` give the rows of each name."""
    if not labels:
        raise UsageError("No row has a label.")
    # A score column such as p_LAD+RCA makes that combination a class of its own.
    combined = dict.fromkeys(name for name in (*labels, *calls) if name not in scored and len(parts(name)) > 1)
    labelled, called = Counter[str](), Counter[str]()
    for side, rows in ((labels, labelled), (calls, called)):
        for name, size in side.items():
            rows.update(dict.fromkeys(parts(name) if name in combined else [name], size))
    actual, offered = set(labelled), {*called, *scored}
    if len(actual | offered) > MAX_CLASSES:
        raise UsageError(
            f"There are {len(actual | offered):,} classes, such as {listed([*labels, *calls], 4)}; the limit is "
            f'{MAX_CLASSES}. Do "label" and "predicted" hold class names? Scores go in columns named p_CLASS.'
        )
    if len(actual) > 1 and offered and not actual & offered:
        raise UsageError(
            f"The labels ({listed(in_order(actual))}) and the predictions ({listed(in_order(offered))}) have no class "
            'in common. Translate them with --map "LABEL=PREDICTION,...".'
        )
    classes, notes = actual | offered, []
    if combined:
        notes.append(f"Labels such as {next(iter(combined))} name several classes, so each class {_OWN_QUESTION}")
        if scored:
            asked = set(scored).union(*map(parts, combined))
            if silent := classes - asked:
                names = _with_rows(silent, labelled | called)
                notes.append(f"Counted as no to every question, having no score: {names}. --map translates a label.")
            classes = asked
    if reserved := classes & {*AVERAGES, OVERALL}:
        raise UsageError(f'A class may not be called "{min(reserved)}", which names an average. Rename it with --map.')
    if only_actual := (classes & actual) - offered if calls or len(classes) > 2 else set():
        notes.append(f"In the labels but never in the predictions: {_with_rows(only_actual, labelled)}.")
    if only_offered := classes - actual:
        notes.append(f"In the predictions but never in the labels: {_with_rows(only_offered, called)}.")
    if len(labels) == 1:
        notes.append(f"Every label is {next(iter(labels))}, so the figures that need a second class are blank.")
    return in_order(classes), bool(combined), notes


def _with_rows(names: set[str], rows: Counter[str]) -> str:
    sizes = {0: "only a score", 1: "1 row"}
    return listed(f"{name} ({sizes.get(rows[name], f'{rows[name]:,} rows')})" for name in in_order(names))


def _indicators(names: list[str], classes: tuple[str, ...]) -> np.ndarray:
    """A row for each name, and a last one, all false, for code -1."""
    members = [{name} if name in classes else set(parts(name)) for name in names]
    return np.array([[name in member for name in classes] for member in [*members, set()]], bool)


def _group_rows(frame: pd.DataFrame, kept: np.ndarray) -> dict[tuple[str, str, str], np.ndarray]:
    keys = {}
    for column, default in DEFAULT_NAMES.items():
        codes, names = coded(frame[column]) if column in frame else (np.full(len(frame), -1), [])
        keys[column] = codes, [*names, "(blank)" if names else default]
    rows = np.flatnonzero(kept)
    (designs, design_names), (models, model_names), (draws, draw_names) = keys.values()
    groups = pd.Series(rows).groupby([designs[rows], models[rows], draws[rows]])
    if groups.ngroups > MAX_RUNS:
        raise UsageError(
            f"There are {groups.ngroups:,} combinations of design, model and draw; the limit is {MAX_RUNS:,}."
        )
    return {(design_names[d], model_names[m], draw_names[r]): group.to_numpy() for (d, m, r), group in groups}


def _identities(frame: pd.DataFrame, groups: list[np.ndarray]) -> tuple[np.ndarray | None, np.ndarray]:
    """Cases and patients as numbers that do not depend on the order of the rows. A row without either stands alone."""
    place = np.zeros(len(frame), int)
    for rows in groups:
        place[rows] = np.arange(len(rows))
    cases, patients = None, place
    if "case" in frame:
        cases, names = coded(frame["case"], sort=True)
        cases = patients = np.where(cases < 0, len(names) + np.arange(len(frame)), cases)
    if "patient" in frame:
        known, names = coded(frame["patient"], sort=True)
        patients = np.where(known < 0, len(names) + patients, known)
    used = np.zeros(patients.max() + 1, bool)
    used[patients[np.concatenate(groups)]] = True
    return cases, (used.cumsum() - 1)[patients]


def are_probabilities(scores: np.ndarray) -> bool:
    return not ((scores < -_ROUNDING) | (scores > 1 + _ROUNDING)).any()


def _decide(run: Predictions, has_call: np.ndarray) -> tuple[Predictions, np.ndarray, str]:
    """Complete one model's scores and calls. Returns it, its usable rows, and the rule used, in words."""
    scores = run.scores
    if scores is None or not (given := ~np.isnan(scores).all(axis=0)).any():
        return replace(run, scores=None), has_call, ""
    probabilities, only = are_probabilities(scores), int(given.argmax())
    one_sided = not run.multilabel and given.sum() == 1 and len(given) <= 2
    if one_sided:
        scores = scores.copy()
        scores[:, ~given] = (probabilities - scores[:, only])[:, None]
        run = replace(run, scores=scores, only_scored=only)
    if has_call.any():
        return run, has_call, ""
    complete = ~np.isnan(scores[:, given]).any(axis=1)
    opening = 'Without a "predicted" column, '
    if probabilities and (one_sided or (run.multilabel and given.all())):
        predicted = scores >= DECISION_THRESHOLD
        if one_sided:
            predicted[:, ~given] = ~predicted[:, [only]]
        subject = run.classes[only] if one_sided else "a class"
        rule = f"{subject} is predicted at a probability of {DECISION_THRESHOLD} or more."
        return replace(run, predicted=predicted), complete, opening + rule
    if given.sum() > 1 and not run.multilabel:
        highest = np.where(np.isnan(scores), -np.inf, scores).argmax(axis=1)
        predicted = highest[:, None] == np.arange(len(given))
        return (
            replace(run, predicted=predicted),
            complete,
            opening + "the class with the highest score is the prediction.",
        )
    rule = "these scores do not say which class is predicted, so only the figures that rank cases are given."
    return replace(run, predicted=None), ~np.isnan(scores).all(axis=1), opening + rule
