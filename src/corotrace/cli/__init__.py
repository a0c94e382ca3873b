"""The command line: parse, call a workflow, print."""

import importlib
import io
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from corotrace import __version__
from corotrace.errors import Cancelled, CorotraceError

# Each is a module here with one function of the same name.
COMMANDS = (
    "demo",
    "predict",
    "digitize",
    "clean",
    "study",
    "metrics",
    "serve",
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"corotrace {__version__}")
        raise typer.Exit


def _corotrace(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """From a 12-lead ECG on paper or on disk to the coronary territory, and the study behind it.

    Start with: corotrace demo -o demo
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_corotrace,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in COMMANDS:
        app.command(name)(getattr(importlib.import_module(f"corotrace.cli.{name}"), name))
    return app


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command, and exit with 0 if every input gave a result, 1 if only some did, and 2 if none could."""
    # A console's code page may lack a character of a file's name, which is no reason to stop.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(arguments, prog_name="corotrace")
    except Cancelled as error:
        _leave(str(error), error.exit_code)
    except CorotraceError as error:
        _leave(f"Error: {error}", CorotraceError.exit_code)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        from corotrace.batch.worker import describe_bug

        _leave(f"Error: {describe_bug(error)}", CorotraceError.exit_code)
    sys.exit(0)


def _leave(message: str, status: int) -> NoReturn:
    typer.echo(message, err=True)
    sys.exit(status)
