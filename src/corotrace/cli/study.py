"""`corotrace study`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from corotrace.cli import angiography as angio
from corotrace.cli import options
from corotrace.cli.console import printable, terminal_runner


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def study(
    cohort: Annotated[
        Path,
        typer.Argument(metavar="COHORT", help="A sheet, a folder with a subfolder for each class, or a TOML file."),
    ],
    output: options.Output,
    label: Annotated[str | None, _option("COLUMN", "The column of classes. By default: label.")] = None,
    file: Annotated[str | None, _option("COLUMN", "The column of ECG files. By default: file.")] = None,
    patient: Annotated[
        str | None, _option("COLUMN", "The column of patients, or none if each ECG is another person's.")
    ] = None,
    patient_from: Annotated[
        str | None,
        _option("PATTERN", 'Take the patient from the path: folder, "{patient}_*", or a regular expression.'),
    ] = None,
    acute: Annotated[str | None, _option("COLUMN", "The yes/no column of acute infarction or ischaemia.")] = None,
    ignore: Annotated[list[str] | None, _option("COLUMN,...", "Columns to drop.")] = None,
    features: Annotated[list[str] | None, _option("COLUMN,...", "The clinical columns to learn from.")] = None,
    classes: Annotated[list[str] | None, _option("CLASS,...", "Keep only the rows with exactly these labels.")] = None,
    normal: Annotated[str | None, _option("CLASS", "The normal class. By default: NOR.")] = None,
    stenosis: angio.Stenosis = None,
    threshold: angio.Threshold = None,
    lm_threshold: angio.LmThreshold = None,
    groups: angio.Groups = None,
    cuts: angio.Cuts = None,
    angiography: angio.Angiography = None,
    ecg_date: angio.EcgDate = None,
    angio_date: angio.AngioDate = None,
    date_order: angio.DateOrder = None,
    window: angio.Window = None,
    per_patient: angio.PerPatient = None,
    design: Annotated[list[str] | None, _option("NAME,...", "all (the default), random, acute, non-acute.")] = None,
    models: Annotated[
        list[str] | None,
        _option(
            "NAME,...",
            "By default: knn, sgd, qda, adaboost, xgboost, logistic, svm, naive-bayes, decision-tree, random-forest, "
            "catboost, ensemble. Also transfer, and with the deep extra inception-v3, vgg16, resnet50-v2, "
            "inception-resnet-v2, xception, densenet121.",
        ),
    ] = None,
    folds: Annotated[int | None, _option("N", "Folds of cross-validation. By default: 10.")] = None,
    seed: Annotated[int | None, _option("N", "The same seed gives the same figures. By default: 0.")] = None,
    tune: Annotated[
        bool | None, typer.Option("--tune/--no-tune", help="Search settings inside each training fold.")
    ] = None,
    test: Annotated[Path | None, _option("SHEET", "An outside test set, laid out as the cohort is.")] = None,
    test_by: Annotated[
        str | None, _option("COLUMN[=VALUE]", "Hold out a site, or the latest dates, as the test set.")
    ] = None,
    by: Annotated[list[str] | None, _option("COLUMN,...", "Also give figures within these subgroups.")] = None,
    prevalence: Annotated[
        list[str] | None, _option("CLASS=SHARE,...", "Also give predictive values at this prevalence.")
    ] = None,
    image: Annotated[
        str | None, _option("STEP", "What image networks see: raw, background-removed or cropped (the default).")
    ] = None,
    fine_tune: Annotated[
        bool | None, typer.Option("--fine-tune/--no-fine-tune", help="Train the whole of an image network.")
    ] = None,
    epochs: Annotated[int | None, _option("N", "Epochs of fine-tuning. By default: 10.")] = None,
    weights: Annotated[
        Path | None, _option("DIR", "A folder of image networks' weights, in place of the model hub.")
    ] = None,
    layout: options.Layout = None,
    speed: options.Speed = None,
    gain: options.Gain = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    corrections: options.Corrections = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare classifiers on your own cohort, and save the best.

    Writes report.html, metrics.csv, predictions.csv, audit.csv, model/, and study.toml, which repeats the run.
    """
    given = dict(locals())
    with terminal_runner() as runner:
        from corotrace.workflows.study import run_study

        result = run_study(progress=runner.progress, **given)
    for note in result.notes:
        typer.echo(printable(note), err=True)
    typer.echo(printable(result.headline))
    typer.echo(f"Report: {result.report}")
    raise typer.Exit(1 if result.failed else 0)
