"""`corotrace metrics`: from a table of predictions to the results section of a paper."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from corotrace.batch import OutputFolder
from corotrace.errors import UsageError
from corotrace.formats.sheet import Problem, Sheet, read_sheet, sheet_from_frame
from corotrace.formats.sheet_writer import csv_text, frame_csv
from corotrace.metrics import Evaluation, MetricOptions, evaluate_table, figures_by
from corotrace.metrics.classes import SCORE_PREFIX, listed, parts
from corotrace.metrics.comparisons import COLUMNS
from corotrace.study.angiography_options import AngiographyOptions
from corotrace.study.files import FILE_COLUMNS
from corotrace.study.label_sheet import join_labels
from corotrace.study.prediction_sheet import (
    CASE_COLUMNS,
    LABEL_COLUMNS,
    PREDICTED_COLUMNS,
    PredictionTable,
    answer_question,
    parse_map,
    read_predictions,
)

REPORT = "report.html"
# The rest are in problems.csv.
SHOWN_PROBLEMS = 10
UNPREDICTED = "labelled, but not among the predictions"

Source: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Evaluated:
    evaluation: Evaluation
    notes: tuple[str, ...]
    """What was left out or assumed, in sentences."""
    problems: tuple[Problem, ...]
    """Cells that could not be read."""
    left_out: pd.DataFrame
    """The `row`, `case` and `reason` of everything that is in no figure."""
    report: Path | None

    @property
    def metrics(self) -> pd.DataFrame:
        return self.evaluation.metrics

    @property
    def comparisons(self) -> pd.DataFrame:
        return self.evaluation.comparisons[COLUMNS]


def evaluate(
    predictions: Source,
    output: str | Path | None = None,
    *,
    labels: Source | None = None,
    map: Mapping[str, str] | Iterable[str] | None = None,
    label: str | None = None,
    file: str | None = None,
    patient: str | None = None,
    specificity: float = MetricOptions.specificity,
    resamples: int = MetricOptions.resamples,
    seed: int = MetricOptions.seed,
    **angiography: Any,
) -> Evaluated:
    """Metrics, intervals and comparisons for a sheet or data frame of predictions; with `output`, the files too.

    `labels` is a cohort sheet with the true labels, and `label`, `file` and `patient` name its columns. `map`
    translates labels, as {"normal": "NOR"}. Further keywords, such as `stenosis`, are those of `AngiographyOptions`.
    """
    options = MetricOptions(resamples, seed, specificity)
    derivation = AngiographyOptions(**{name: value for name, value in angiography.items() if value is not None})
    if labels is None and (derivation.active or file):
        raise UsageError("--stenosis, --angiography, --file and the dates describe the sheet of --labels. Name it too.")
    mapping = (
        {str(old): str(new) for old, new in map.items()}
        if isinstance(map, Mapping)
        else parse_map([map] if isinstance(map, str) else map or ())
    )
    sheet = _sheet(predictions, "predictions", (label or "label", *LABEL_COLUMNS, *PREDICTED_COLUMNS))
    inputs, truth = [sheet.path], None
    if labels is not None:
        cohort = _sheet(labels, "labels", (label or "label", file or "file", *FILE_COLUMNS))
        files = sheet.find(*FILE_COLUMNS, *CASE_COLUMNS) or sheet.require("file", "--labels matches rows by it.")
        truth = join_labels(sheet.text(files), cohort, derivation, label or "label", file, patient)
        inputs += [cohort.path, *filter(None, [derivation.angiography])]
    folder = None if output is None else OutputFolder(output, "metrics", inputs)
    if folder:
        folder.claim("metrics.csv", "comparisons.csv", "tables.xlsx", REPORT)

    table, name = read_predictions(sheet, mapping, truth, label, patient), sheet.name
    del sheet  # Its cells are most of the memory.
    frame, notes, problems, rule = table.frame, list(table.notes), table.problems, ""
    if truth is not None:
        labelled = truth.labelled
        notes, problems, rule = [*labelled.notes, *notes], labelled.problems + problems, labelled.rule
        if unused := truth.unused:
            notes.append(f"Left out ({UNPREDICTED}): {len(unused):,} ({listed(unused)}).")
        if derivation.stenosis:
            frame, translation = answer_question(frame, derivation.groups)
            notes += translation
            if derivation.groups == "vessel":
                options = replace(options, questions=_vessels_asked(frame, labelled.classes, name))
    try:
        evaluation = evaluate_table(frame, options)
    except UsageError as error:
        raise UsageError(" ".join([f"{name}: {error}", *(str(problem) for problem in problems[:1])])) from error
    notes += [str(problem) for problem in problems[:SHOWN_PROBLEMS]]
    if len(problems) > SHOWN_PROBLEMS:
        notes.append(f"All {len(problems):,} problems with cells are in problems.csv.")
    left_out = _left_out(table, evaluation, truth.unused if truth else [])
    result = Evaluated(evaluation, (*notes, *evaluation.notes), problems, left_out, None)
    return result if folder is None else replace(result, report=_write(folder, result, frame, name, rule))


def _sheet(source: Source, name: str, expect: tuple[str, ...]) -> Sheet:
    return sheet_from_frame(source, name) if isinstance(source, pd.DataFrame) else read_sheet(source, expect)


def _vessels_asked(frame: pd.DataFrame, vessels: tuple[str, ...], name: str) -> tuple[str, ...]:
    offered = {column.removeprefix(SCORE_PREFIX) for column in frame if column.startswith(SCORE_PREFIX)}
    offered.update(part for call in set(frame.get("predicted", ())) if call for part in parts(call))
    if not offered & set(vessels):
        raise UsageError(
            f"{name}: it predicts {listed(sorted(offered))}, not vessels. Choose the question with --groups."
        )
    return vessels


def _left_out(table: PredictionTable, evaluation: Evaluation, unpredicted: list[str]) -> pd.DataFrame:
    cases = table.frame.reindex(columns=["case"])
    unjudged = [
        cases.loc[rows].assign(reason=reason)
        for each in (evaluation, *evaluation.other_splits.values())
        for reason, rows in each.left_out.items()
    ]
    rows = list(pd.concat([table.set_aside, *unjudged]).sort_index().itertuples(name=None))
    rows += [(None, file, UNPREDICTED) for file in unpredicted]
    return pd.DataFrame(rows, columns=["row", "case", "reason"], dtype=object)


def _write(folder: OutputFolder, result: Evaluated, frame: pd.DataFrame, source: str, rule: str) -> Path:
    from corotrace.report.metrics import metrics_files, metrics_page, metrics_section

    evaluation = result.evaluation
    section = metrics_section(evaluation)
    files = metrics_files(evaluation, section)
    if "fold" in frame:
        rows = frame[frame["split"] == evaluation.split] if evaluation.other_splits else frame
        files["metrics_by_fold.csv"] = frame_csv(figures_by(rows, "fold", replace(evaluation.options, resamples=0)))
    notes = result.notes
    if len(result.left_out):
        files["left_out.csv"] = frame_csv(result.left_out)
        notes += ("Everything that was left out is listed in left_out.csv.",)
    if result.problems:
        files["problems.csv"] = csv_text(
            ("sheet", "row", "problem"), ((p.sheet, p.row, p.cause) for p in result.problems)
        )
    files[REPORT] = metrics_page(evaluation, section, source, notes, rule)
    folder.claim(*files)
    for name, content in files.items():
        folder.write(name, content)
    folder.prune("", keep=files)
    return folder.path / REPORT
