"""`corotrace demo`."""

import typer

from corotrace.cli import options
from corotrace.cli.console import terminal_runner


def demo(output: options.Output, jobs: options.Jobs = None) -> None:
    """Make example pages, and run predict and a small study.

    The ECGs are simulated, and nothing is downloaded.
    """
    with terminal_runner() as runner:
        from corotrace.workflows.demo import demo

        done = demo(output, jobs=jobs, progress=runner.progress)
    typer.echo(f"Example pages, in {done.folder / 'pages'}:")
    for row in done.predictions.rows:
        typer.echo(f"  {row.file:<30} {row.status:<7} {row.predicted:<8} {row.reason}".rstrip())
    typer.echo(f"A study of the simulated cohort in {done.folder / 'cohort'}:\n  {done.study.headline}")
    typer.echo(f"Open these in a browser:\n  {done.predictions.report}\n  {done.study.report}")
    raise typer.Exit(min(done.predictions.exit_status, 1))
