"""`corotrace metrics`."""

from pathlib import Path
from typing import Annotated

import typer

from corotrace.cli import angiography as angio
from corotrace.cli import options
from corotrace.cli.console import printable

SHOWN_MODELS = 12


def metrics(
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="A sheet with label, and predicted or p_CLASS columns.")
    ],
    output: options.Output,
    labels: Annotated[
        Path | None, typer.Option(metavar="SHEET", help="Take true labels from this cohort sheet, matched by file.")
    ] = None,
    map: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW,...", help="Translate labels, as in normal=NOR.")
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of true labels.")] = None,
    file: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of files in --labels.")] = None,
    patient: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of patient ids.")] = None,
    specificity: Annotated[
        float, typer.Option(metavar="SHARE", help="Give the sensitivity at this specificity.")
    ] = 0.9,
    resamples: Annotated[int, typer.Option(metavar="N", help="Bootstrap resamples; 0 for no intervals.")] = 2000,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same intervals.")] = 0,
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
) -> None:
    """Turn predictions into the tables and figures of a paper.

    Writes report.html, metrics.csv, comparisons.csv, tables.xlsx and figures/.
    """
    given = dict(locals())
    from corotrace.report.metrics import ranked
    from corotrace.report.metrics_tables import summary_table
    from corotrace.workflows.metrics import evaluate

    result = evaluate(**given)
    for note in result.notes:
        typer.echo(printable(note), err=True)
    summary = summary_table(result.evaluation, ranked(result.evaluation)).frame().iloc[:SHOWN_MODELS, :4]
    typer.echo(summary.map(printable).to_string(index=False))
    typer.echo(f"Report: {result.report}")
    raise typer.Exit(1 if result.problems else 0)
