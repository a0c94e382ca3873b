"""A long job, such as a study, that the page starts, watches and may cancel."""

import contextlib
import json
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from corotrace.batch import OutputFolder, write_atomically
from corotrace.batch.worker import Reply
from corotrace.errors import CorotraceError, OutputError, UsageError
from corotrace.web.desk import Desk
from corotrace.web.uploads import below
from corotrace.web.viewing import give_way

Progress = Callable[[str, int, int], None]
_REPORT_EVERY_S = 0.2
_MAIN_FILES = ("report.html", "predictions.csv", "measurements.csv", "summary.csv", "metrics.csv", "tables.xlsx")


@dataclass(frozen=True)
class Finished:
    headline: str
    notes: tuple[str, ...] = ()
    table: list[list[str]] = field(default_factory=list)
    """The main figures, under a row of headings."""


class Task:
    """One job at a time, at a desk of its own."""

    def __init__(self, progress_file: Path) -> None:
        self.desk = Desk(None)
        self._progress_file = progress_file
        self._reply: Future[Reply] | None = None
        self._output = Path()
        self._cancelled = False
        self._started = 0.0

    @property
    def running(self) -> bool:
        return self._reply is not None and not self._reply.done()

    def refuse_if_running(self) -> None:
        if self.running:
            raise UsageError("The last job is still running. Wait for it, or cancel it.")

    def start(self, work: Callable[[Progress], Finished], output: Path) -> None:
        self.refuse_if_running()
        self._progress_file.unlink(missing_ok=True)
        self._output, self._cancelled, self._started = output, False, time.monotonic()
        self._reply = self.desk.submit(partial(_watched, work, self._progress_file))

    def cancel(self) -> None:
        """Results are written whole or not at all, so the job can be ended at any moment, and resumed."""
        if self._reply and self.running:
            self._cancelled = True
            if not self._reply.cancel():
                self.desk.interrupt()

    def state(self) -> dict[str, Any]:
        if self._reply is None:
            return {"state": "idle"}
        where = {"output": str(self._output)}
        if self.running:
            stage = json.loads(self._progress_file.read_bytes()) if self._progress_file.exists() else {}
            return {"state": "running", "elapsed_s": time.monotonic() - self._started, **where, **stage}
        reply = Reply() if self._reply.cancelled() else self._reply.result()
        if reply.value:
            out = OutputFolder(self._output)
            return {"state": "done", "files": list(filter(out.record, _MAIN_FILES)), **where, **asdict(reply.value)}
        if self._cancelled:
            return {"state": "cancelled", **where}
        return {"state": "failed", "error": reply.error or str(reply.fatal), **where}

    def result(self, name: str) -> Path | None:
        """A file of the finished job. Whatever else lies in its folder is not served."""
        path = below(self._output, name)
        return path if self.state()["state"] == "done" and OutputFolder(self._output).record(name) else None


def _watched(work: Callable[[Progress], Finished], progress_file: Path) -> Finished:
    reported = 0.0

    def progress(label: str, done: int, total: int) -> None:
        nonlocal reported
        if done in (0, total) or time.monotonic() - reported > _REPORT_EVERY_S:
            reported = time.monotonic()
            # Windows does not replace a file while the server reads it, and the next report will do.
            with contextlib.suppress(OutputError):
                write_atomically(progress_file, json.dumps({"stage": label, "done": done, "total": total}))

    give_way()
    try:
        return work(progress)
    except CorotraceError as error:  # A subclass with arguments of its own would not survive the way back.
        raise UsageError(str(error)) from None
