"""`corotrace predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corotrace.cli import options
from corotrace.cli.console import finish, printable, terminal_runner

if TYPE_CHECKING:
    from corotrace.workflows.predict import Predictions


def predict(
    inputs: options.Inputs,
    output: options.Output,
    model: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A study's model folder, in place of the shipped model.")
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
    """Say which coronary territory each ECG points to.

    INPUT may also be one sheet with a column of files. Writes predictions.csv, measurements.csv and report.html.
    """
    with terminal_runner() as runner:
        from corotrace.workflows.predict import predict

        shared = options.for_batch(locals())
        results = predict(inputs, output, model=model, progress=runner.progress, **shared)
    if len({row.file.partition("#")[0] for row in results.rows}) == 1:
        _answer(results)
    finish(results, "predictions.csv", f"Report: {results.report}")


def _answer(results: "Predictions") -> None:
    from corotrace.beats import MEASUREMENT_NAMES, findings

    for case in (case for case in results.rows if case.status != "failed"):
        typer.echo(f"{printable(case.file)}: {typer.style(printable(case.predicted), bold=True)}")
        pairs = zip(results.classes, case.probabilities, strict=True)
        typer.echo("  " + "   ".join(f"{name} {probability:.2f}" for name, probability in pairs))
        if case.measurements:
            values = [float(text or "nan") for text in case.measurements.split(",")]
            measured = dict(zip(MEASUREMENT_NAMES, values, strict=True))
            intervals = (f"{name} {measured[f'{name.lower()}_ms']:.0f} ms" for name in ("PR", "QRS", "QT", "QTc"))
            known = [f"{measured['heart_rate_bpm']:.0f} bpm", *intervals]
            typer.echo("  " + ", ".join(text for text in known if "nan" not in text))
            for finding in findings(measured):
                typer.echo(f"  {finding}")
