"""Give each ECG the label of the angiography that followed it, and account for every ECG that gets none."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from corotrace.formats.sheet import PATIENT_COLUMNS, Problem, Sheet, read_sheet
from corotrace.formats.sheet_cells import header_key, id_key
from corotrace.metrics.classes import in_order, parts
from corotrace.study.angiography_options import AngiographyOptions
from corotrace.study.dates import DAY_S, read_dates
from corotrace.study.stenosis import Findings, label_stenosis

NO_PATIENT, NO_ANGIOGRAPHY, NO_LABEL = "no patient id", "no angiography", "no label"
NO_ECG_DATE, NO_ANGIO_DATE = "no readable ECG date", "an angiography has no readable date"
AFTER, TOO_EARLY = "taken after the angiography", "taken more than {window} days before the angiography"
DISAGREE, NOT_NEAREST = "several angiographies disagree, and no date tells them apart", "not the patient's nearest ECG"
_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")

Steps = list[tuple[str, np.ndarray]]
"""Reasons to leave an ECG out, in the order of the flow diagram, each with the ECGs that it applies to."""


@dataclass(frozen=True)
class Exclusion:
    reason: str
    rows: tuple[int, ...]
    """Row numbers in the sheet of ECGs."""


@dataclass(frozen=True, eq=False)
class Labelled:
    sheet: Sheet
    """The ECGs that have a label, with the other columns of their angiographies."""
    labels: np.ndarray
    classes: tuple[str, ...]
    multilabel: bool
    normal: str
    ecg_dates: np.ndarray | None
    exclusions: tuple[Exclusion, ...]
    """Each ECG that was left out is in exactly one."""
    problems: tuple[Problem, ...]
    source_columns: frozenset[str]
    """What the labels were made from, which must never be a feature."""
    rule: str
    notes: tuple[str, ...]


def label_cohort(
    ecgs: Sheet, options: AngiographyOptions, *, patient: str | None = None, label: str = "label"
) -> Labelled:
    """Label a sheet of ECGs from its own columns, or from the sheet `options.angiography`."""
    procedures = ecgs
    if options.angiography:
        named = [*(options.columns.values() if options.stenosis else [label]), *filter(None, [options.angio_date])]
        procedures = read_sheet(options.angiography, named)
    findings = label_stenosis(procedures, options) if options.stenosis else _given_labels(procedures, label)
    sources = {*findings.columns, *filter(None, [ecgs.find(label), procedures.find(label)])}
    problems = list(findings.problems)
    notes = [*ecgs.notes, *(procedures.notes if options.angiography else ()), *findings.notes]

    def dates(sheet: Sheet, name: str | None) -> np.ndarray | None:
        if name is None:
            return None
        sources.add(column := sheet.require(name))
        values, unread = read_dates(sheet, column, options.date_order)
        problems.extend(unread)
        return values

    ecg_dates, angio_dates = dates(ecgs, options.ecg_date), dates(procedures, options.angio_date)
    taken, done = _earliest(ecg_dates, len(ecgs)), _latest(angio_dates, len(procedures))
    steps: Steps = []
    owners = match = np.arange(len(ecgs))
    if options.angiography or options.per_patient == "nearest":
        columns = _patient_columns(ecgs, procedures, patient)
        owners, operated, id_notes = _patients(ecgs.text(columns[0]), procedures.text(columns[1]))
        steps.append((NO_PATIENT, owners < 0))
    if options.angiography:
        ecgs = _one_spelling(ecgs, columns[0], owners)
        problems += [
            Problem(procedures.name, int(row), f"{columns[1]} is empty") for row in procedures.rows[operated < 0]
        ]
        sources |= {columns[1]} - {columns[0]}
        steps.append((NO_ANGIOGRAPHY, ~np.isin(owners, operated)))
        match, disagree = _next_angiography(owners, taken * (angio_dates is not None), operated, done, findings.labels)
        notes += id_notes
        if angio_dates is None:
            notes.append("No dates were given, so ECGs taken after the angiography were not left out.")

    days_before = done[match] // DAY_S - taken // DAY_S
    if ecg_dates is not None and angio_dates is not None:
        undated = np.isin(owners, operated[np.isnat(angio_dates)]) if options.angiography else np.isnat(angio_dates)
        steps += [
            (NO_ECG_DATE, np.isnat(ecg_dates)),
            (NO_ANGIO_DATE, undated),
            (AFTER, (match < 0) | (done[match] < taken)),
            (TOO_EARLY.format(window=options.window), days_before > options.window),
        ]
    if options.angiography:
        steps.append((DISAGREE, disagree))
    reasons = findings.reasons[match]
    steps += [(reason, reasons == reason) for reason in sorted(set(findings.reasons) - {""})]
    if options.per_patient == "nearest":
        eligible = ~np.any([applies for _, applies in steps], axis=0)
        steps.append((NOT_NEAREST, ~_nearest(eligible, owners, days_before, done[match] - taken)))
    kept, exclusions = _apply(steps, ecgs.rows)

    if angio_dates is not None:
        untimed = kept & (days_before == 0) & ((taken % DAY_S == 0) | (done[match] % DAY_S == DAY_S - 1))
        if same_day := untimed.sum():
            notes.append(f"Kept, from the day of the angiography with no times to show which came first: {same_day:,}.")
    labels = findings.labels[match[kept]]
    combined = any(len(parts(name)) > 1 for name in set(labels))
    return Labelled(
        sheet=_joined(ecgs.take(kept), procedures.take(match[kept])) if options.angiography else ecgs.take(kept),
        labels=labels,
        classes=findings.classes,
        multilabel=options.groups == "vessel" if options.stenosis else combined,
        normal=findings.normal,
        ecg_dates=None if ecg_dates is None else ecg_dates[kept],
        exclusions=exclusions,
        problems=tuple(problems),
        source_columns=frozenset(sources),
        rule=" ".join(filter(None, [findings.rule, _matching_rule(options)])),
        notes=tuple(notes),
    )


def _given_labels(sheet: Sheet, label: str) -> Findings:
    column = sheet.require(label, "Name the column of classes with --label, or derive classes with --stenosis.")
    labels = sheet.labels(column)
    classes = in_order(part for name in set(labels) - {""} for part in parts(name))
    return Findings(labels, np.where(labels == "", NO_LABEL, "").astype(object), (column,), classes)


def _earliest(dates: np.ndarray | None, size: int) -> np.ndarray:
    """Seconds. A date without a time is the start of its day."""
    return np.zeros(size, np.int64) if dates is None else np.where(np.isnat(dates), 0, dates.astype(np.int64))


def _latest(dates: np.ndarray | None, size: int) -> np.ndarray:
    """Seconds. A date without a time is the end of its day."""
    seconds = _earliest(dates, size)
    return np.where(seconds % DAY_S == 0, seconds + DAY_S - 1, seconds)


def _patient_columns(ecgs: Sheet, procedures: Sheet, name: str | None) -> tuple[str, str]:
    """A column that both sheets have, if there is one: a study number must not be joined to a hospital number."""
    advice = "Name the column of patient ids with --patient."
    if name and not procedures.find(name):
        ecgs.require(name)
    names = [*filter(None, [name]), *PATIENT_COLUMNS]
    shared = [each for each in names if ecgs.find(each) and procedures.find(each)]
    first, second = (
        sheet.find(*shared, *names) or sheet.require(name or "patient", advice) for sheet in (ecgs, procedures)
    )
    return first, second


def _patients(listed: np.ndarray, operated: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """One number for each patient of the two sheets, and -1 for a blank.

    007 and 7 are two patients, unless the sheets show that zeros were dropped, as Excel does.
    """
    codes, spellings = pd.factorize(np.concatenate([listed, operated]))
    exact = np.array([id_key(text) or None for text in spellings], object)
    loose = np.array([key and _ZEROS.sub("", key) for key in exact], object)
    strict, lenient = (np.split(pd.factorize(keys)[0][codes], [len(listed)]) for keys in (exact, loose))
    twins = (strict[0] >= 0) & np.isin(lenient[0], lenient[1])
    found, claimed = np.isin(strict[0], strict[1]), np.isin(strict[1], strict[0])
    # For dropped zeros: ids that only each other can explain. Against: ids with two spellings, each in both sheets.
    rescued = twins & ~found & np.isin(lenient[0], lenient[1][~claimed])
    doubles = len(np.unique(strict[0][twins & found])) - len(np.unique(lenient[0][twins & found]))
    dropped = len(np.unique(lenient[0][rescued])) > doubles
    owners, examples = (lenient, rescued) if dropped else (strict, twins & ~found)
    if not examples.any():
        return owners[0], owners[1], []
    at = examples.argmax()
    pair = f'"{listed[at]}" and "{operated[(lenient[1] == lenient[0][at]).argmax()]}"'
    note = f"Patient ids that differ by leading zeros, such as {pair}, were taken for {'one' if dropped else 'two'}."
    return owners[0], owners[1], [note]


def _one_spelling(sheet: Sheet, column: str, owners: np.ndarray) -> Sheet:
    _, first, inverse = np.unique(owners, return_index=True, return_inverse=True)
    cells = sheet.cells.copy(deep=False)
    cells[column] = pd.Series(sheet.text(column)[first[inverse]], cells.index, dtype=object)
    return replace(sheet, cells=cells)


def _next_angiography(
    owners: np.ndarray, taken: np.ndarray, operated: np.ndarray, done: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each ECG, the patient's first angiography at or after it (-1 if none), and whether a twin contradicts it."""
    procedures = pd.DataFrame({"patient": operated, "time": done, "label": labels, "row": np.arange(len(done))})
    procedures["labels"] = procedures.groupby(["patient", "time"])["label"].transform("nunique")
    procedures = procedures.drop_duplicates(["patient", "time"]).sort_values("time")
    order = np.argsort(taken, kind="stable")
    ecgs = pd.DataFrame({"patient": owners[order], "time": taken[order]})
    found = pd.merge_asof(ecgs, procedures, on="time", by="patient", direction="forward").set_index(order).sort_index()
    return found["row"].fillna(-1).to_numpy(int), (found["labels"] > 1).to_numpy()


def _nearest(eligible: np.ndarray, owners: np.ndarray, days: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Each patient's eligible ECG with the least time to its angiography; of equals, the first in the sheet."""
    order = np.lexsort((seconds, days, ~eligible, owners))
    nearest = np.zeros(len(owners), bool)
    nearest[order[np.unique(owners[order], return_index=True)[1]]] = True
    return nearest


def _apply(steps: Steps, rows: np.ndarray) -> tuple[np.ndarray, tuple[Exclusion, ...]]:
    kept, exclusions = np.ones(len(rows), bool), []
    for reason, applies in steps:
        if (lost := kept & applies).any():
            exclusions.append(Exclusion(reason, tuple(rows[lost].tolist())))
            kept &= ~lost
    return kept, tuple(exclusions)


def _joined(ecgs: Sheet, procedures: Sheet) -> Sheet:
    """Where both sheets have a column, the ECGs' own stands."""
    present = set(map(header_key, ecgs.columns))
    further = procedures.cells[[name for name in procedures.columns if header_key(name) not in present]]
    cells = pd.concat([ecgs.cells, further.set_axis(ecgs.cells.index)], axis=1)
    return replace(ecgs, cells=cells, decimal=ecgs.decimal or procedures.decimal)


def _matching_rule(options: AngiographyOptions) -> str:
    if not options.angio_date:
        undated = "ECGs were matched to angiographies by patient, without regard to their dates."
        return undated if options.angiography else ""
    kept = "An ECG was kept"
    if options.angiography:
        kept = "Each ECG was matched to the patient's next angiography, and kept"
    rule = f"{kept} if it was taken 0 to {options.window} days before the angiography."
    if options.per_patient == "nearest":
        rule += " Of each patient's ECGs, only the nearest to its angiography was used."
    return rule
