"""`corotrace clean`."""

from typing import Annotated

import typer

from corotrace.cli import options
from corotrace.cli.console import finish, terminal_runner


def clean(
    inputs: options.Inputs,
    output: options.Output,
    steps: Annotated[bool, typer.Option("--steps", help="Also write the stages before the last.")] = False,
    layout: options.Layout = None,
    speed: options.Speed = None,
    gain: options.Gain = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    corrections: options.Corrections = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Redraw each page flat and cropped, as black traces on white.

    Writes NAME.png for each ECG, and summary.csv.
    """
    with terminal_runner() as runner:
        from corotrace.workflows.clean import clean

        shared = options.for_batch(locals())
        results = clean(inputs, output, steps=steps, progress=runner.progress, **shared)
    finish(results, "summary.csv", f"Pictures: {results.folder}")
