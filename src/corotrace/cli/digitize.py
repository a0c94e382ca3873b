"""`corotrace digitize`."""

from typing import Annotated

import typer

from corotrace.cli import options
from corotrace.cli.console import finish, terminal_runner


def digitize(
    inputs: options.Inputs,
    output: options.Output,
    format: Annotated[str, typer.Option(metavar="csv|wfdb|edf", help="The format of the signal files.")] = "csv",
    layout: options.Layout = None,
    speed: options.Speed = None,
    gain: options.Gain = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    corrections: options.Corrections = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Turn each ECG into twelve leads at 500 Hz, in mV.

    Writes NAME.csv for each ECG, and summary.csv.
    """
    with terminal_runner() as runner:
        from corotrace.workflows.digitize import digitize

        shared = options.for_batch(locals())
        results = digitize(inputs, output, format=format, progress=runner.progress, **shared)
    finish(results, "summary.csv", f"Signals: {results.folder}")
