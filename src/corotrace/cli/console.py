"""What a command shows while it runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from corotrace.errors import Cancelled

if TYPE_CHECKING:
    from corotrace.batch import Runner
    from corotrace.workflows.common import Results

NAMED_ROWS = 10
# A shorter stage is over before anyone looks at the log.
LOGGED_FROM = 100


@contextmanager
def terminal_runner(jobs: int | None = None, scheduler: str | None = None) -> Iterator["Runner"]:
    """A runner with a progress bar in a terminal, or a line for each tenth of a long stage in a log."""
    from corotrace.batch import Runner

    try:
        if sys.stderr.isatty():
            with _progress_bar() as show:
                yield Runner(jobs, scheduler, show)
        else:
            yield Runner(jobs, scheduler, _log_progress)
    except KeyboardInterrupt:
        raise Cancelled from None


def _log_progress(label: str, done: int, total: int) -> None:
    if total >= LOGGED_FROM and done and 10 * done // total > 10 * (done - 1) // total:
        typer.echo(f"{label}: {done:,} of {total:,}", err=True)


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Starting", total=None)

        def show(label: str, done: int, total: int) -> None:
            if done == 0:
                bar.reset(task)
            bar.update(task, description=label, completed=done, total=total)

        yield show


def finish(results: "Results[Any]", table: str, where: str) -> NoReturn:
    """Name what failed or needs a look, count the rest, and leave with the exit status that follows."""
    from corotrace.workflows.common import CORRECTED, SKIPPED

    for status, colour in (("check", "yellow"), ("failed", "red")):
        rows = [row for row in results.rows if row.status == status]
        for row in rows[:NAMED_ROWS]:
            typer.echo(f"{typer.style(status, fg=colour)}: {printable(f'{row.file}: {row.reason}')}", err=True)
        if len(rows) > NAMED_ROWS:
            typer.echo(f"{status}: {len(rows) - NAMED_ROWS:,} more, in {results.folder / table}", err=True)
    counts = ", ".join(f"{results.count(status):,} {status}" for status in ("ok", "check", "failed"))
    corrected = sum(CORRECTED in row.reason for row in results.rows)
    sentences = [
        f"{len(results.rows):,} {'result' if len(results.rows) == 1 else 'results'}: {counts}.",
        f"{corrected:,} with a saved correction." if corrected else "",
        f"{results.resumed:,} kept from the last run." if results.resumed else "",
        f"{len(results.skipped):,} skipped, listed in {results.folder / SKIPPED}." if results.skipped else "",
    ]
    typer.echo(" ".join(filter(None, sentences)))
    typer.echo(where)
    raise typer.Exit(results.exit_status)


def printable(text: str) -> str:
    """A file's name may hold characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)
