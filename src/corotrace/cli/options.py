"""The options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT", help="Photos, scans, PDFs or signal files, or folders of them.")
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write in.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="Worker processes. All cores by default.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler, such as tcp://node1:8786.")
]
Corrections = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A folder of corrections, for those that are not beside their pages.")
]
Layout = Annotated[
    str | None, typer.Option(metavar="NAME", help="The pages' layout, such as 3x4+1. Read from each page by default.")
]
Speed = Annotated[float | None, typer.Option(metavar="MM_PER_S", help="Paper speed. Read from each page by default.")]
Gain = Annotated[float | None, typer.Option(metavar="MM_PER_MV", help="Gain. Read from each page by default.")]
Rate = Annotated[float | None, typer.Option(metavar="HZ", help="Sampling rate of signal tables that have no times.")]
Unit = Annotated[str | None, typer.Option(metavar="mV|uV|V", help="Unit of signal tables that do not state theirs.")]


def for_batch(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's parameters that predict, digitize and clean all take."""
    names = ("layout", "speed", "gain", "rate", "unit", "corrections", "jobs", "scheduler")
    return {name: parameters[name] for name in names}
