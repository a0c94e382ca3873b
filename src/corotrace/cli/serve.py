"""`corotrace serve`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from corotrace.cli import options


def serve(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The output of a run, or a folder of ECGs, to review.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", show_default=False, help="Any free port by default.")
    ] = 0,
    browser: Annotated[bool, typer.Option("--browser/--no-browser", help="Open the page in a browser.")] = True,
    model: Annotated[Path | None, typer.Option(metavar="PATH", help="A study's model folder.")] = None,
    layout: options.Layout = None,
    speed: options.Speed = None,
    gain: options.Gain = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    corrections: options.Corrections = None,
    jobs: options.Jobs = None,
) -> None:
    """Read, review and correct ECGs, and run studies, on a local web page.

    Only this machine can reach it. An upload may be up to 200 MB, and is deleted on exit unless it was saved.
    """
    given = dict(locals())
    with contextlib.suppress(KeyboardInterrupt):
        from corotrace.web.server import serve

        serve(announce=_announce, **given)
    typer.echo("Stopped. Uploads that were not saved have been deleted.", err=True)


def _announce(address: str) -> None:
    typer.echo(f"corotrace is at {address}")
    typer.echo("Keep this window open. Ctrl-C stops it.", err=True)
