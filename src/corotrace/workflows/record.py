"""What a run read and what it said of each ECG, kept in its output folder so that `serve` can open it for review."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corotrace.batch import InputFile, OutputFolder
from corotrace.errors import UsageError
from corotrace.workflows.common import READING_KEYWORDS, Paths, Row, as_paths

FORMAT_VERSION = 1
_STORE, _KEY = "run", "record"
_PATH_KEYWORDS = ("corrections", "model")


@dataclass(frozen=True)
class Run:
    folder: Path
    command: str
    inputs: list[str]
    keywords: dict[str, Any]
    """Those of the command's call that decide its results."""
    files: list[tuple[InputFile, list[list[Any]]]]
    """Each file, and for each ECG in it the status, the reason, the prediction and its probabilities."""
    finished_ns: int


def record_run(
    out: OutputFolder,
    inputs: Paths,
    keywords: Mapping[str, Any],
    files: Iterable[tuple[InputFile, Sequence[Row]]],
) -> None:
    stated = {name: keywords.get(name) for name in (*READING_KEYWORDS, "model", "format")}
    record = {
        "format_version": FORMAT_VERSION,
        "folder": _absolute(out.path),
        "command": out.command,
        "inputs": list(map(_absolute, as_paths(inputs))),
        "keywords": {
            name: _absolute(value) if name in _PATH_KEYWORDS else value for name, value in stated.items() if value
        },
        "files": [(file.location, file.name, list(map(_said, rows))) for file, rows in files],
    }
    out.store(_STORE).put(_KEY, json.dumps(record, separators=(",", ":"), default=float).encode())


def find_run(folder: Path) -> Run | None:
    """The last run of predict, digitize or clean into this folder. Inputs that have moved with it are followed."""
    store = OutputFolder(folder).store(_STORE)
    if (stored := store.get(_KEY)) is None:
        return None
    record = json.loads(stored)
    if record["format_version"] != FORMAT_VERSION:
        raise UsageError(f"{folder} was written by another version of corotrace. Run `{record['command']}` again.")
    then, now = record["folder"], _absolute(folder)

    def found(location: str) -> str:
        if then == now or Path(location).drive != Path(then).drive:
            return location
        moved = _absolute(Path(now, os.path.relpath(location, then)))
        return moved if os.path.lexists(moved) else location

    return Run(
        Path(now),
        record["command"],
        list(map(found, record["inputs"])),
        {name: found(value) if name in _PATH_KEYWORDS else value for name, value in record["keywords"].items()},
        [(InputFile(found(location), name), rows) for location, name, rows in record["files"]],
        (store.folder / _KEY).stat().st_mtime_ns,
    )


def _said(row: Row) -> tuple[object, ...]:
    return row.status, row.reason, getattr(row, "predicted", ""), getattr(row, "probabilities", ())


def _absolute(path: str | Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100 - as the inputs are named: resolve() would follow links.
