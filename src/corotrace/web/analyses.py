"""A study or a table of metrics, as a desk prepares and runs it for the page's form."""

import os
import shlex
import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from corotrace.batch import OutputFolder
from corotrace.errors import UsageError
from corotrace.formats.sheet import PATIENT_COLUMNS, Problem, read_sheet
from corotrace.models.catalogue import CATALOGUE, DEFAULT_MODELS, ENSEMBLE, ENSEMBLE_MEMBERS
from corotrace.reading import SUFFIXES
from corotrace.report.metrics import ranked
from corotrace.report.metrics_tables import summary_table
from corotrace.study.angiography_options import GROUPS, AngiographyOptions
from corotrace.study.cohort import Cohort
from corotrace.study.designs import MEANINGS
from corotrace.study.files import FILE_COLUMNS
from corotrace.study.loading import SheetError
from corotrace.study.options import StudyOptions
from corotrace.study.plan import plan_study
from corotrace.study.prediction_sheet import LABEL_COLUMNS
from corotrace.web.material import WITH_ECGS, Material
from corotrace.web.tasks import Finished, Progress
from corotrace.workflows.demo import write_cohort
from corotrace.workflows.metrics import evaluate
from corotrace.workflows.study import OPTIONS_FILE, run_study

PREVIEW_ROWS = 5
# Enough to mend a sheet in one sitting.
PROBLEMS_SHOWN = 500
MODELS_SHOWN = 12
_KNOWN_COLUMNS = {"label": LABEL_COLUMNS, "file": FILE_COLUMNS, "patient": PATIENT_COLUMNS, "acute": ("acute",)}
_EXPECTED = [name for names in _KNOWN_COLUMNS.values() for name in names]
_SHEETS = {"study": ("cohort", "test", "angiography"), "metrics": ("predictions", "labels", "angiography")}
# No path is among them, since the form names its sheets by their ids.
_OPTIONS = {
    "study": {option.name for option in fields(StudyOptions) if option.metadata["kind"] != "path"},
    "metrics": {"map", "label", "file", "patient", "specificity", "resamples", "seed"}
    | {option.name for option in fields(AngiographyOptions) if option.name != "angiography"},
}


@dataclass(frozen=True)
class Analysis:
    """Each method without an underscore answers one request of the form."""

    command: str
    material: Material
    reading: dict[str, Any]
    """The server's own options for a study, such as its folder of corrections."""

    def choices(self) -> dict[str, Any]:
        models = {name: classifier.summary for name, classifier in CATALOGUE.items()}
        models[ENSEMBLE] = f"the mean of {', '.join(ENSEMBLE_MEMBERS)}"
        offers = {"models": models, "default_models": DEFAULT_MODELS, "designs": MEANINGS, "groups": GROUPS}
        return offers | self.material.inventory()

    def add_demo(self) -> str:
        folder = self.material.uploads / WITH_ECGS
        return f"{WITH_ECGS}/{write_cohort(OutputFolder(folder, 'demo')).relative_to(folder).as_posix()}"

    def preview(self, id: str) -> dict[str, Any]:
        """A sheet's first rows, each with its number, and the columns that its headings suggest."""
        sheet = read_sheet(self.material.sheet(id), _EXPECTED)
        head = sheet.cells.head(PREVIEW_ROWS)
        found = {role: sheet.find(*names) for role, names in _KNOWN_COLUMNS.items()}
        paths = (name for name in head if head[name].iloc[0].lower().endswith(SUFFIXES))
        found["file"] = found["file"] or next(paths, None)
        return {"columns": sheet.columns, "rows": list(head.itertuples(name=None)), "count": len(sheet), "found": found}

    def check(self, sheets: dict[str, str], options: dict[str, Any], output: str) -> dict[str, Any]:
        """What can be told before the run: its command line, its cases, and what is wrong."""
        answer: dict[str, Any] = {"ready": False}
        problems: Sequence[Problem] = ()
        try:
            answer["command"] = self._command_line(sheets, options, output)
            arguments = self._arguments(sheets, options)
            problems, summary = self._of_study(arguments) if self.command == "study" else self._of_metrics(arguments)
            answer |= summary | {"ready": True}
        except SheetError as error:
            problems = error.problems
        except UsageError as error:
            answer["error"] = str(error)
        return answer | {"problems": list(map(asdict, problems[:PROBLEMS_SHOWN])), "problem_count": len(problems)}

    def run(self, sheets: dict[str, str], options: dict[str, Any], output: Path, progress: Progress) -> Finished:
        progress("Checking the sheet", 0, 1)
        arguments = self._arguments(sheets, options)
        if self.command == "metrics":
            progress("Working out the figures", 0, 1)
            result = evaluate(output=output, **arguments)
            evaluation, notes, headline = result.evaluation, result.notes, "The tables and figures are ready."
        else:
            self._cohort(arguments)
            study = run_study(output=output, progress=progress, **arguments)
            evaluation, notes, headline = study.evaluation, study.notes, study.headline
            # The file that repeats the study must not lead to uploads, which will be gone.
            named: dict[str, Any] = {role: self.material.named(id) for role, id in sheets.items()}
            repeat = replace(StudyOptions.gather(**arguments), **named)
            OutputFolder(output, "study").write(OPTIONS_FILE, repeat.to_toml(output))
        table = summary_table(evaluation, ranked(evaluation)).frame().iloc[:MODELS_SHOWN, :4]
        return Finished(headline, tuple(notes), [list(table.columns), *table.to_numpy().tolist()])

    def _stated(self, sheets: dict[str, str], options: dict[str, Any]) -> dict[str, Any]:
        roles = _SHEETS[self.command]
        if unknown := (options.keys() - _OPTIONS[self.command]) | (sheets.keys() - set(roles)):
            raise UsageError(f'There is no option "{min(unknown)}".')
        if roles[0] not in sheets:
            raise UsageError("Choose a sheet.")
        return self.reading | options if self.command == "study" else options

    def _arguments(self, sheets: dict[str, str], options: dict[str, Any]) -> dict[str, Any]:
        stated = self._stated(sheets, options)
        paths = {role: self.material.sheet(id) for role, id in sheets.items()}
        for role in paths.keys() & {"cohort", "test"}:
            sheet = read_sheet(paths[role], _EXPECTED)
            if column := sheet.require(str(options["file"])) if "file" in options else sheet.find(*FILE_COLUMNS):
                paths[role] = self.material.beside_its_ecgs(sheet.path, sheet.text(column), role)
        return paths | stated

    def _command_line(self, sheets: dict[str, str], options: dict[str, Any], output: str) -> str:
        stated = self._stated(sheets, options) | {role: self.material.named(id) for role, id in sheets.items()}
        words = ["corotrace", self.command, str(stated.pop(_SHEETS[self.command][0])), "-o", output]
        for name, value in stated.items():
            words.append(f"--{'no-' * (value is False)}{name.replace('_', '-')}")
            if not isinstance(value, bool):
                words.append(",".join(value) if isinstance(value, list) else str(value))
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def _cohort(self, arguments: dict[str, Any]) -> Cohort:
        """Raises SheetError for the rows that lead outside the material, as for any others that must be mended."""
        cohort = plan_study(StudyOptions.gather(**arguments)).cohort
        if cohort.has_ecgs and (strays := self.material.strays(cohort.cases["path"])):
            cases = cohort.cases.assign(row=cohort.described.rows)
            raise SheetError(
                [
                    Problem(
                        arguments["test" if case.test and "test" in arguments else "cohort"].name,
                        int(case.row),
                        f'"{case.case}" is not among the ECGs that were chosen.',
                    )
                    for case in cases[cases["path"].isin(strays)].itertuples()
                ]
            )
        return cohort

    def _of_study(self, arguments: dict[str, Any]) -> tuple[Sequence[Problem], dict[str, Any]]:
        cohort = self._cohort(arguments)
        patients = set(cohort.cases["patient"]) - {""}
        return cohort.problems, {
            "counts": {cohort.noun: len(cohort)} | ({"patient": len(patients)} if patients else {}),
            "classes": Counter(cohort.labels).most_common(),
            "notes": [*cohort.notes, *(f"{len(step.labels):,} left out, {step.reason}." for step in cohort.dropped)],
        }

    def _of_metrics(self, arguments: dict[str, Any]) -> tuple[Sequence[Problem], dict[str, Any]]:
        arguments = arguments | {"resamples": 0}
        result = evaluate(**arguments)
        listed = set(map(str, result.problems))
        return result.problems, {
            "counts": {"model": len(ranked(result.evaluation))},
            "classes": [(name, None) for name in result.evaluation.classes],
            "notes": [note for note in result.notes if note not in listed],
        }
