"""Everything that can be known of a cohort, and found wrong with it, before any ECG is read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from corotrace.errors import UsageError
from corotrace.formats.sheet import Problem, Sheet, list_problems
from corotrace.formats.sheet_cells import fold
from corotrace.metrics.classes import AVERAGES, MAX_CLASSES, OVERALL, listed
from corotrace.study import clinical
from corotrace.study.audit import groups_of
from corotrace.study.cohort import Cohort, Finding
from corotrace.study.holdout import held_out
from corotrace.study.intake import Intake, take_in
from corotrace.study.labels import as_spelled_in, class_names, unify
from corotrace.study.leaks import find_leaks
from corotrace.study.options import StudyOptions

# Enough to mend a sheet in one sitting.
PROBLEMS_SHOWN = 200


class SheetError(UsageError):
    """Rows that must be mended before the study can run."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = sorted(problems, key=lambda problem: (problem.sheet, problem.row))
        count = "1 problem" if len(problems) == 1 else f"{len(problems):,} problems"
        super().__init__(f"{count} to mend before the study can run:\n{list_problems(self.problems, PROBLEMS_SHOWN)}")


def load_cohort(options: StudyOptions) -> Cohort:
    """The cohort and any test set, checked. Raises SheetError with all the bad rows at once."""
    if options.test and options.test_by:
        raise UsageError("Give --test or --test-by, not both.")
    main = take_in(options.cohort, options)
    parts = [main, *([take_in(options.test, options)] if options.test else [])]
    if len({"path" in part.cases for part in parts}) > 1:
        raise UsageError("The cohort and the test set must both name ECG files, or neither.")
    cohort, placed = _assemble(parts, options)
    wanted = _wanted(cohort, options)
    if problems := [problem for problem, at in placed if wanted[at]]:
        sheets = np.where(cohort.test & bool(options.test), parts[-1].sheet.name, main.sheet.name)
        blank = zip(sheets[cohort.labels == ""], cohort.described.rows[cohort.labels == ""], strict=True)
        unlabelled = [Problem(str(sheet), int(row), "no label; this row would be left out") for sheet, row in blank]
        raise SheetError([*problems, *cohort.problems, *unlabelled])
    cohort = _with_classes(_only(cohort, wanted), main, options)
    return _without_leaks(cohort, options)


def _assemble(parts: list[Intake], options: StudyOptions) -> tuple[Cohort, list[tuple[Problem, int]]]:
    """The parts as one cohort that has no classes yet, and each problem with the position of its case."""
    main = parts[0]
    if not len(main.sheet):
        steps = "; ".join(f"{len(step.labels):,} {step.reason}" for step in main.dropped)
        causes = list_problems(main.derived.problems if main.derived else [])
        raise UsageError(f"{main.sheet.name}: every row was left out: {steps}.\n{causes}".rstrip())
    features, baseline, findings = _choose_columns(main, options)
    # By name, so that moving a column in the sheet changes no figure.
    columns = tuple(clinical.describe(main.sheet, name) for name in sorted(features, key=fold))
    problems, values, start = [], [], 0
    for part in parts:
        matrix, unread, unknown = clinical.encode(part.sheet, columns)
        findings += [Finding("new_category", f"{each.sheet}, row {each.row}", each.cause, True) for each in unknown]
        position = {row: start + at for at, row in enumerate(part.sheet.rows.tolist())}
        problems += [(problem, position[problem.row]) for problem in part.problems + unread]
        values.append(matrix)
        start += len(matrix)
    cases = pd.concat([part.cases.assign(test=part is not main) for part in parts], ignore_index=True)
    cases["label"] = unify(cases["label"].to_numpy(object))
    if options.test_by:
        cases["test"], note = held_out(main.sheet, options.test_by, options.date_order)
        findings.append(Finding("test", options.test_by, note))
    cohort = Cohort(
        cases,
        _stacked([part.sheet for part in parts]),
        columns,
        np.vstack(values),
        baseline,
        classes=(),
        multilabel=False,
        normal=None,
        rule=_rule(main, options),
        dropped=tuple(step for part in parts for step in part.dropped),
        findings=(*findings, *(finding for part in parts for finding in part.findings)),
        problems=tuple(problem for part in parts if part.derived for problem in part.derived.problems),
        notes=tuple(note for part in parts for note in part.notes),
    )
    return cohort, problems


def _rule(main: Intake, options: StudyOptions) -> str:
    if main.derived:
        return main.derived.rule
    if options.cohort.is_dir():
        return "Each ECG's class was the name of its folder."
    return f'Classes were taken from the column "{main.sheet.require(options.label or "label")}".'


def _stacked(sheets: list[Sheet]) -> Sheet:
    main = sheets[0]
    others = [
        sheet.cells.rename(columns={name: main.find(name) or name for name in sheet.columns}) for sheet in sheets[1:]
    ]
    return replace(
        main, cells=pd.concat([main.cells, *(cells.reindex(columns=main.columns, fill_value="") for cells in others)])
    )


def _choose_columns(main: Intake, options: StudyOptions) -> tuple[list[str], tuple[str, ...], list[Finding]]:
    """The features, the columns for the baseline table, and why others are no features."""
    sheet, patients = main.sheet, main.cases["patient"].to_numpy(object)
    people = patients if patients[0] else sheet.rows
    ignored = set(_columns(sheet, options.ignore))
    named = [name for name in dict.fromkeys(_columns(sheet, options.features)) if name not in ignored]
    for name in options.by:
        sheet.require(name)
    free = [name for name in sheet.columns if name not in main.reserved and name not in ignored]
    unfit = {name: why for name in free if (why := clinical.why_not_a_feature(sheet, name, people))}
    acute = sheet.find(options.acute or "acute")
    for name in named:
        if name in unfit or (name in main.reserved and name != acute):
            why = unfit.get(name, "the label, its source, the file or the patient")
            raise UsageError(f'{sheet.name}: "{name}" cannot be a feature, since it is {why}.')
    baseline = tuple(name for name in free if name not in unfit)
    if named or "path" in main.cases:
        return named, baseline, []
    # Whatever set the test rows apart is the same for all of them, and was never seen in training.
    site = sheet.find(re.split("[=>]", options.test_by)[0]) if options.test_by else None
    features = [name for name in baseline if name != site]
    if not features:
        raise UsageError(
            f"{sheet.name}: there is nothing to learn from: no column of ECG files, and no clinical column."
        )
    return features, baseline, [Finding("not_a_feature", name, f"It is {why}.") for name, why in unfit.items()]


def _columns(sheet: Sheet, names: Sequence[str]) -> Iterator[str]:
    """An option's list is split at commas, which a column's own name may hold too."""
    while names:
        pieces = next((count for count in (3, 2) if sheet.find(",".join(names[:count]))), 1)
        yield sheet.require(",".join(names[:pieces]))
        names = names[pieces:]


def _wanted(cohort: Cohort, options: StudyOptions) -> np.ndarray:
    if not options.classes:
        return cohort.labels != ""
    return np.isin(cohort.labels, as_spelled_in(cohort.labels, options.classes, "--classes"))


def _only(cohort: Cohort, wanted: np.ndarray) -> Cohort:
    blank = cohort.labels == ""
    found = tuple(Finding("excluded", case, "no label") for case in cohort.cases["case"][blank])
    cohort, other = cohort.without(blank, "no label", found), ~wanted[~blank]
    counts = pd.Series(cohort.labels[other]).value_counts().items()
    found = tuple(
        Finding("excluded", str(label), f"{count:,} with a label outside --classes") for label, count in counts
    )
    return cohort.without(other, "label not among the chosen classes", found)


def _with_classes(cohort: Cohort, main: Intake, options: StudyOptions) -> Cohort:
    developed = cohort.labels[~cohort.test]
    normal = main.derived.normal if main.derived and options.stenosis else options.normal
    if options.stenosis and main.derived and not options.classes:
        multilabel = main.derived.multilabel
        classes = tuple(name for name in main.derived.classes if multilabel or name in set(developed))
    else:
        classes, multilabel = class_names(developed)
    spellings = {fold(label): label for label in set(cohort.labels)}
    spelled = spellings.get(fold(normal or ""))
    if spelled is None and options.normal != StudyOptions.normal:
        as_spelled_in(cohort.labels, [options.normal], "--normal")
    spelled = spelled or spellings.get("normal")
    if len(classes) < 2 and not (multilabel and classes):
        raise UsageError(f"{main.sheet.name}: a study needs two classes, and it has {', '.join(classes) or 'none'}.")
    if len(classes) > MAX_CLASSES:
        raise UsageError(
            f"{main.sheet.name}: the labels have {len(classes):,} different values, and a study takes at most "
            f"{MAX_CLASSES} classes. Is --label a column of measurements or ids?"
        )
    if reserved := {*AVERAGES, OVERALL}.intersection(classes):
        raise UsageError(f'{main.sheet.name}: a class may not be called "{min(reserved)}", which names an average.')
    cohort = replace(cohort, classes=classes, multilabel=multilabel, normal=spelled)
    foreign = cohort.test & ~cohort.truth.any(axis=1) & (cohort.labels != spelled if multilabel else True)
    found = tuple(Finding("excluded", case, "the cohort has no such class") for case in cohort.cases["case"][foreign])
    return cohort.without(foreign, "test case of a class that the cohort lacks", found)


def _without_leaks(cohort: Cohort, options: StudyOptions) -> Cohort:
    """Stop at columns that restate the label, unless the user has named them as features."""
    if not cohort.columns:
        return cohort
    targets = dict(zip(cohort.classes, cohort.truth.T, strict=True))
    if cohort.normal and cohort.normal not in targets:
        targets[cohort.normal] = cohort.labels == cohort.normal
    leaks = find_leaks(cohort.clinical, clinical.owners(cohort.columns), targets, groups_of(cohort))
    said = [
        f'from {listed(leak.columns)}, "{leak.target}" follows with {leak.accuracy:.1%} balanced accuracy'
        for leak in leaks
    ]
    if leaks and not options.features:
        names = ",".join([*options.ignore, *(name for leak in leaks for name in leak.columns)])
        raise UsageError(
            f"{cohort.described.name}: some columns all but reproduce the label: {'; '.join(said)}. "
            f'They seem to hold the diagnosis in other words. Drop them with --ignore "{names}", or name the columns '
            "to use with --features."
        )
    details = [f"Kept because of --features, though {text}." for text in said]
    return cohort.noting(
        *(Finding("leak", ", ".join(leak.columns), text, True) for leak, text in zip(leaks, details, strict=True))
    )
