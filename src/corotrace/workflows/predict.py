"""`corotrace predict`: from ECGs to probabilities, measurements and a report."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from corotrace.batch import Inputs, OutputFolder, Runner, fingerprint
from corotrace.beats import MEASUREMENT_NAMES
from corotrace.formats.sheet_writer import csv_text
from corotrace.report.predict import REPORT, VIEWS_FOLDER, ModelFacts, report_files, shipped_model_facts
from corotrace.workflows import common, sheet_cases
from corotrace.workflows.cases import Case, CaseFiles
from corotrace.workflows.common import BatchOptions, Paths, Results
from corotrace.workflows.record import record_run

if TYPE_CHECKING:
    import pandas as pd

    from corotrace.models.saved import SavedModel

PREDICTIONS = "predictions.csv"
MEASUREMENTS = "measurements.csv"
_NEWLINE = csv.excel.lineterminator


@dataclass(frozen=True, repr=False)
class Predictions(Results[Case]):
    """What `predict` found. Both tables have one row for each ECG, and no numbers for one that failed."""

    classes: tuple[str, ...]

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @cached_property
    def predictions(self) -> "pd.DataFrame":
        """`predictions.csv`: `file`, `status`, `reason`, `predicted`, and `p_CLASS` for each class."""
        import pandas as pd

        columns, rows = prediction_table(self.rows, self.classes)
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[4:], float))

    @cached_property
    def measurements(self) -> "pd.DataFrame":
        """`measurements.csv`: `file`, the rate, intervals and axes, and each lead's amplitudes."""
        import pandas as pd

        text = io.StringIO(b"".join(measurement_table(self.rows)).decode())
        frame = pd.read_csv(text, usecols=MEASUREMENT_NAMES, dtype=float)
        return pd.concat([self.predictions["file"], frame], axis="columns")


def predict(
    inputs: Paths, output: str | Path, *, model: str | Path | None = None, **options: Unpack[BatchOptions]
) -> Predictions:
    """Classify and measure each ECG in `inputs`, and write `predictions.csv`, `measurements.csv` and `report.html`.

    `inputs` is a file, a folder, several of those, or one sheet with a `file` column. `model` is a study's `model`
    folder, in place of the shipped model; if it uses clinical columns, `inputs` must be a sheet that has them. An
    input that cannot be read gets a `failed` row and raises nothing.
    """
    read_options, runner = common.settings(options)
    inputs, out = common.as_paths(inputs), OutputFolder(output, "predict")
    saved, runner = (None, runner) if model is None else _load(model, runner)
    sheet = sheet_cases.sheet_of(inputs, saved)
    if sheet:
        found = Inputs(sheet_cases.files_of(sheet), [])
        out.protect([*inputs, *(file.location for file in found.files)])
    else:
        found = common.gather(inputs, out)
    out.claim(PREDICTIONS, MEASUREMENTS, REPORT)

    files = CaseFiles(found.files, read_options, runner, out.store("predict"), saved.representation if saved else None)
    cases = sheet_cases.cases_of(sheet, found.files, files.cases) if sheet else list(chain.from_iterable(files.cases))
    if saved:
        from corotrace.workflows.apply_model import apply

        cases = apply(saved, cases, files.vector, sheet.clinical if sheet else None, runner)
    facts = ModelFacts(saved.classes, saved.description) if saved else shipped_model_facts()

    _write(out, cases, files, facts, found.skipped)
    answered: dict[object, Case] = {case.place: case for case in cases if case.place}
    in_files = ([answered.get(case.place, case) for case in group] for group in files.cases)
    record_run(out, inputs, {**options, "model": model}, zip(found.files, in_files, strict=True))
    out.store("predict").prune(files.keys)
    return Predictions(out.path, cases, found.skipped, files.resumed, facts.classes)


def _load(folder: str | Path, runner: Runner) -> tuple["SavedModel", Runner]:
    from corotrace.models.representations import within_memory
    from corotrace.models.saved import load_model

    model = load_model(folder)
    return model, within_memory(runner, [model.representation])


def _write(
    out: OutputFolder, cases: Sequence[Case], files: CaseFiles, facts: ModelFacts, skipped: Sequence[tuple[str, str]]
) -> None:
    """Write the tables and the report, unless they are there and were made from these very results."""
    source = fingerprint(facts, skipped)
    for case in cases:
        said = (case.file, case.reason, case.predicted, case.probabilities, case.place and files.keys[case.place[0]])
        source = fingerprint(source + repr(said))
    views = [entry.name for entry in out.entries() if entry.source == source]
    common.list_skipped(out, skipped)
    if all(out.holds(name, source) for name in (PREDICTIONS, MEASUREMENTS, REPORT, *views)):
        return
    out.write(PREDICTIONS, csv_text(*prediction_table(cases, facts.classes)), source)
    out.write(MEASUREMENTS, measurement_table(cases), source)
    written = []
    for name, content in report_files(cases, files.view, facts, skipped):
        out.write(name, content, source)
        written.append(name)
    out.prune(VIEWS_FOLDER, keep=written)


def prediction_table(cases: Sequence[Case], classes: Sequence[str]) -> tuple[list[str], Iterator[tuple[object, ...]]]:
    blank = [None] * len(classes)
    return (
        ["file", "status", "reason", "predicted", *(f"p_{name}" for name in classes)],
        ((case.file, case.status, case.reason, case.predicted, *(case.probabilities or blank)) for case in cases),
    )


def measurement_table(cases: Sequence[Case]) -> Iterator[bytes]:
    yield csv_text(["file", *MEASUREMENT_NAMES], []).encode()
    blank = "," * (len(MEASUREMENT_NAMES) - 1)
    for case in cases:
        yield f"{csv_text([case.file], []).removesuffix(_NEWLINE)},{case.measurements or blank}{_NEWLINE}".encode()
