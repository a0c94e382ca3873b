"""From one sheet, or one folder of classes, to labelled cases."""

import re
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from corotrace.batch import find_inputs
from corotrace.errors import UsageError
from corotrace.formats.sheet import PATIENT_COLUMNS, Problem, Sheet, read_sheet, sheet_from_frame
from corotrace.formats.sheet_cells import fold
from corotrace.reading import SUFFIXES, is_companion, is_ecg_file
from corotrace.study.angiography import Labelled, label_cohort
from corotrace.study.angiography_options import AngiographyOptions
from corotrace.study.clinical import repeated_id
from corotrace.study.cohort import Dropped, Finding
from corotrace.study.files import FILE_COLUMNS, FOLDER_WORDS, locate, patients_from_paths
from corotrace.study.options import StudyOptions

_ACUTE = dict.fromkeys(("yes", "y", "true", "t", "1", "acute", "x"), 1.0) | dict.fromkeys(
    ("no", "n", "false", "f", "0", "non-acute", "nonacute", "non acute", "not acute", "old", "chronic"), 0.0
)
# The name of the patient column that is added when patients come from paths.
_PATIENT = "patient"
# A patient's folder may have one for each visit below it.
_BELOW_THE_CLASS = "^[^/]+/([^/]+)/"
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}


@dataclass(frozen=True, eq=False)
class Intake:
    """One sheet's rows that have a label, or could have."""

    sheet: Sheet
    cases: pd.DataFrame
    reserved: frozenset[str]
    """Columns that say who or what a case is, and so are never features."""
    problems: list[Problem]
    """These stop the study."""
    dropped: tuple[Dropped, ...]
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    derived: Labelled | None
    """Where labels come from an angiography."""


def take_in(source: Path, options: StudyOptions) -> Intake:
    """Read a sheet or list a folder, and find each row's label, file and patient."""
    sheet, folder, findings = _list_folder(source) if source.is_dir() else (_read(source, options), source.parent, [])
    file = sheet.require(options.file) if options.file else _file_column(sheet, options)
    if options.patient_from:
        sheet = _with_patients_from(sheet, file, options.patient_from, source.is_dir())
    patient = _patient_column(sheet, file, options)
    angiography = _angiography_options(options)
    derived, dropped, notes = None, [], sheet.notes
    if angiography.active:
        whole, derived = sheet, label_cohort(sheet, angiography, patient=patient, label=options.label or "label")
        sheet, labels, reserved, notes = derived.sheet, derived.labels, set(derived.source_columns), derived.notes
        for exclusion in derived.exclusions:
            names = _case_names(whole.take(np.isin(whole.rows, exclusion.rows)), file)
            dropped.append(Dropped(exclusion.reason, ("",) * len(names)))
            findings += [Finding("excluded", name, exclusion.reason) for name in names]
    else:
        advice = "Name the column of classes with --label, or derive classes with --stenosis."
        label = sheet.require(options.label or "label", advice)
        labels, reserved = sheet.labels(label), {label}

    acute = sheet.require(options.acute) if options.acute else sheet.find("acute")
    cases = pd.DataFrame(
        {"case": _case_names(sheet, file), "label": labels, "patient": "", "acute": np.nan}, dtype=object
    )
    problems: list[Problem] = []
    if file:
        cases["path"], cases["number"], problems = locate(sheet, file, folder)
    if patient:
        cases["patient"], unknown = _patients(sheet, patient, file, options)
        problems += unknown
    if acute:
        cases["acute"], unread = _acute(sheet, acute)
        problems += unread if options.acute or {"acute", "non-acute"} & set(options.design) else []
    reserved |= {name for name in (file, patient, acute, sheet.find(*PATIENT_COLUMNS)) if name}
    return Intake(sheet, cases, frozenset(reserved), problems, tuple(dropped), tuple(findings), tuple(notes), derived)


def _file_column(sheet: Sheet, options: StudyOptions) -> str | None:
    """Ignoring the column of files makes a plain table of the sheet."""
    found = sheet.find(*FILE_COLUMNS)
    return None if found in map(sheet.find, options.ignore) else found


def _read(path: Path, options: StudyOptions) -> Sheet:
    named = (options.label, options.file, options.patient, options.ecg_date)
    return read_sheet(path, ("label", *FILE_COLUMNS, *PATIENT_COLUMNS, *filter(None, named)))


def _list_folder(folder: Path) -> tuple[Sheet, Path, list[Finding]]:
    found = find_inputs([folder], is_ecg_file, companion=is_companion)
    names = [file.name for file in found.files if "/" in file.name]
    if not names:
        raise UsageError(f"{folder}: no ECG files in subfolders. A cohort folder has one subfolder for each class.")
    skipped = found.skipped + [(file.name, "in no class's folder") for file in found.files if "/" not in file.name]
    frame = pd.DataFrame({"file": names, "label": [name.partition("/")[0] for name in names]})
    if set(map(fold, frame["label"])) <= _SPLITS:
        raise UsageError(
            f"{folder}: its subfolders are splits, not classes. Give the training folder as the cohort, and the test "
            "folder with --test."
        )
    findings = [Finding("skipped", name, reason) for name, reason in skipped]
    return sheet_from_frame(frame, folder.absolute().name), folder, findings


def _angiography_options(options: StudyOptions) -> AngiographyOptions:
    values = {field.name: getattr(options, field.name) for field in fields(AngiographyOptions)}
    return AngiographyOptions(**{name: value for name, value in values.items() if value is not None})


def _with_patients_from(sheet: Sheet, file: str | None, pattern: str, in_classes: bool) -> Sheet:
    if file is None:
        raise UsageError(f"{sheet.name}: --patient-from needs a column of files. Name it with --file.")
    if in_classes and pattern.lower() in FOLDER_WORDS:
        pattern = _BELOW_THE_CLASS
    cells = sheet.cells.drop(columns=[name for name in [sheet.find(_PATIENT)] if name])
    patients = pd.Series(patients_from_paths(sheet.text(file), pattern), cells.index, dtype=object)
    return Sheet(sheet.path, cells.assign(**{_PATIENT: patients}), sheet.notes, sheet.decimal)


def _patient_column(sheet: Sheet, file: str | None, options: StudyOptions) -> str | None:
    if options.patient_from:
        if options.patient:
            raise UsageError("Give --patient or --patient-from, not both.")
        return _PATIENT
    if options.patient:
        return None if options.patient.lower() == "none" else sheet.require(options.patient)
    if (patient := sheet.find(*PATIENT_COLUMNS)) is None and file:
        raise UsageError(
            f"{sheet.name}: whose ECGs are these? One patient's ECGs must stay in one fold, or the figures come out "
            "too high. Name the column with --patient COLUMN, or take the patient from the path with --patient-from "
            '"{patient}_*" or --patient-from folder, or state with --patient none that each ECG is another person\'s.'
        )
    if file is None and (paths := _column_of_paths(sheet, options)):
        raise UsageError(
            f'{sheet.name}: "{paths}" seems to name ECG files. Say so with --file, or drop it with --ignore.'
        )
    if patient is None and (ids := repeated_id(sheet)):
        raise UsageError(
            f'{sheet.name}: some rows share their "{ids}". If they are of one patient, say so with --patient "{ids}". '
            "If each row is another person, say so with --patient none."
        )
    return patient


def _column_of_paths(sheet: Sheet, options: StudyOptions) -> str | None:
    free = [name for name in sheet.columns if name not in map(sheet.find, options.ignore)]
    return next((name for name in free if sheet.text(name)[0].lower().endswith(SUFFIXES)), None)


def _case_names(sheet: Sheet, file: str | None) -> list[str]:
    """The file, or the row. A file that is named twice gets its row too, so that each case has its own name."""
    if file is None:
        return [str(row) for row in sheet.rows]
    again = sheet.cells[file].duplicated().to_numpy()
    return [
        f"{name} (row {row})" if repeated or not name else name
        for name, row, repeated in zip(sheet.text(file), sheet.rows, again, strict=True)
    ]


def _patients(sheet: Sheet, column: str, file: str | None, options: StudyOptions) -> tuple[np.ndarray, list[Problem]]:
    patients, problems = sheet.ids(column), []
    for at in np.flatnonzero(patients == ""):
        cause = f"{column} is empty"
        if options.patient_from and file:
            cause = f'--patient-from "{options.patient_from}" finds no patient in "{sheet.text(file)[at]}"'
        problems.append(Problem(sheet.name, int(sheet.rows[at]), cause))
    return patients, problems


def _acute(sheet: Sheet, column: str) -> tuple[np.ndarray, list[Problem]]:
    codes, spellings = pd.factorize(sheet.labels(column))
    values = np.array([_ACUTE.get(re.sub("_", "-", fold(text)), np.nan) for text in spellings], float)[codes]
    return values, [
        Problem(sheet.name, int(sheet.rows[at]), f'{column}: "{spellings[codes[at]]}" is neither yes nor no')
        for at in np.flatnonzero(np.isnan(values) & (spellings[codes] != ""))
    ]
