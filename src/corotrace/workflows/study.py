"""`study`: from a cohort to a comparison of classifiers, a report and a saved model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, cast

import pandas as pd

from corotrace.batch import OutputFolder, Runner
from corotrace.formats.sheet import Problem, list_problems
from corotrace.formats.sheet_writer import frame_csv
from corotrace.metrics import Evaluation
from corotrace.models.representations import within_memory
from corotrace.models.saved import model_files
from corotrace.report import study_text
from corotrace.report.study import audit_checks, study_files
from corotrace.study.breakdowns import break_down
from corotrace.study.cohort import Cohort
from corotrace.study.ecgs import Reader, read_ecgs
from corotrace.study.examples import explanations, mistakes
from corotrace.study.final import fit_final
from corotrace.study.insight import look_closer
from corotrace.study.loading import SheetError
from corotrace.study.options import StudyOptions
from corotrace.study.plan import plan_study, set_up
from corotrace.study.results import Results, collect
from corotrace.study.trials import Trials
from corotrace.study.validation import cross_validate
from corotrace.workflows.common import BatchOptions, content_key, read_all, settings

OPTIONS_FILE = "study.toml"
_READING = ("layout", "speed", "gain", "rate", "unit", "corrections")
_ALWAYS_WRITTEN = (
    *("metrics.csv", "predictions.csv", "audit.csv", "report.html", "model/model.json"),
    *("comparisons.csv", "models.csv", "baseline.csv", "tables.xlsx"),
)


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """What `run_study` found. The data frames are the files of the same names."""

    folder: Path
    best: str
    """The name of the best model in the first design."""
    headline: str
    metrics: pd.DataFrame
    predictions: pd.DataFrame
    audit: pd.DataFrame
    models: pd.DataFrame
    """Each model's macro AUC in each design, and in `cpu_s` the CPU seconds that its folds took."""
    evaluation: Evaluation
    """Comparisons, and the figures by draw and for the other splits."""
    notes: tuple[str, ...]
    """What the user should read even without opening the report."""
    failed: int
    """The ECGs, rows and models that were meant to take part and could not."""

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def model(self) -> Path:
        return self.folder / "model"

    def __repr__(self) -> str:
        return f"<Study in {self.folder}: {self.headline}>"


def check_study(cohort: str | Path, **options: Any) -> list[Problem]:
    """The problems of a cohort's rows, without reading an ECG or writing a file.

    Raises UsageError for what is wrong with the sheet as a whole, or with the options.
    """
    try:
        return list(plan_study(StudyOptions.gather(cohort, **options)).cohort.problems)
    except SheetError as error:
        return error.problems


def run_study(
    cohort: str | Path,
    output: str | Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str, int, int], None] | None = None,
    cancel: Event | None = None,
    **options: Any,
) -> Study:
    """Cross-validate classifiers on a cohort, and write the results in `output`.

    `cohort` is a sheet, a folder with a subfolder for each class, or a TOML file of options. `options` are those of
    the command line, such as `label="Cath"` or `design=["random", "acute"]`. `models` may also hold scikit-learn
    estimators, or map names to them. A run that was interrupted goes on from the ECGs and folds that it had finished.
    """
    stated = StudyOptions.gather(cohort, **options)
    reading_options, _ = settings(cast(BatchOptions, {name: getattr(stated, name) for name in _READING}))
    read, runner = partial(read_all, options=reading_options), Runner(jobs, scheduler, progress, cancel)
    plan = plan_study(stated)
    runner = within_memory(runner, plan.representations)
    out = OutputFolder(output, "study", filter(None, (cohort, stated.cohort, stated.test, stated.angiography)))
    # A study that is run from the options file in its own folder, perhaps edited, leaves that file as it is.
    rerun = Path(cohort).resolve() == (out.path / OPTIONS_FILE).resolve() and StudyOptions.gather(cohort) == stated
    repeat = {} if rerun else {OPTIONS_FILE: stated.to_toml(out.path)}
    out.claim(*_ALWAYS_WRITTEN, *repeat)

    usable, ecgs = plan.cohort, None
    if usable.has_ecgs:
        out.protect(usable.cases["path"])
        reader = Reader(read, lambda path, views: content_key(path, reading_options, views, repr(reading_options)))
        usable, ecgs = read_ecgs(
            plan.cohort, plan.representations, reader, runner, out.store("ecgs"), stated.cohort.is_dir()
        )
    unread = sum(len(step.labels) for step in usable.dropped[len(plan.cohort.dropped) :])
    setup = set_up(plan, usable, ecgs)

    trials = Trials(setup.bench, runner, out.store("fits"))
    runs, broken = cross_validate(plan.contenders, setup.draws, setup.fold_of, trials)
    with _stage(runner, "Working out the figures"):
        results = collect(setup, runs, broken)
        breakdowns = break_down(results)
    insight = look_closer(results, trials)
    explained = explanations(results, trials, read)
    final = fit_final(results, trials)

    with _stage(runner, "Writing the report"):
        audit = _audit_table(setup.cohort)
        tables = {"predictions.csv": results.predictions, "audit.csv": audit, **breakdowns.files}
        model = {**final.view_files, **model_files(final.manifest, final.packed)} if final.manifest else {}
        files = {
            **repeat,
            **{name: frame_csv(table) for name, table in tables.items()},
            **{f"model/{name}": content for name, content in model.items()},
            **study_files(results, breakdowns, insight, final, mistakes(results, read), explained),
        }
    out.claim(*files)
    for name, content in files.items():
        out.write(name, content)
    out.prune("", files)
    trials.forget_others()
    return Study(
        folder=out.path,
        best=results.best.name,
        headline=study_text.headline(results),
        metrics=results.evaluation.metrics,
        predictions=results.predictions,
        audit=audit,
        models=_with_cpu_time(breakdowns.models, results),
        evaluation=results.evaluation,
        notes=(*_cohort_notes(setup.cohort), *study_text.cautions(results), *final.notes),
        failed=unread + len(setup.cohort.problems) + len(broken),
    )


def _cohort_notes(cohort: Cohort) -> list[str]:
    return [
        *cohort.notes,
        *list_problems(cohort.problems).splitlines(),
        *(
            f"{len(step.labels):,} left out, {step.reason}. {study_text.by_label(step.labels)}".strip()
            for step in cohort.dropped
        ),
        *(f"{check.title}: {check.verdict}" for check in audit_checks(cohort) if check.status == "check"),
    ]


@contextmanager
def _stage(runner: Runner, label: str) -> Iterator[None]:
    """A step in this process, which is shown and can be cancelled as a batch of one."""
    runner.raise_if_cancelled()
    if runner.progress:
        runner.progress(label, 0, 1)
    yield
    runner.raise_if_cancelled()


def _audit_table(cohort: Cohort) -> pd.DataFrame:
    findings = sorted(cohort.findings, key=lambda finding: not finding.serious)
    rows = [("unreadable", f"{problem.sheet}, row {problem.row}", problem.cause) for problem in cohort.problems]
    rows += [(finding.check, finding.subject, finding.detail) for finding in findings]
    return pd.DataFrame(rows, columns=["check", "subject", "detail"])


def _with_cpu_time(models: pd.DataFrame, results: Results) -> pd.DataFrame:
    times = [(run.draw.design, run.contender.name, answer.cpu_s) for run in results.runs for answer in run.answers]
    total = pd.DataFrame(times, columns=["design", "model", "cpu_s"]).groupby(["design", "model"]).sum()
    return models.join(total, on=["design", "model"])
