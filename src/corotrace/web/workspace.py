"""All that one launch of the server holds: the folder that it opened, what was dropped on it, and its jobs."""

import shutil
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

from fastapi import Depends, Request

import corotrace
from corotrace import reading
from corotrace.batch import InputFile, write_atomically
from corotrace.batch.store import writing
from corotrace.errors import UsageError
from corotrace.report.predict import ModelFacts, shipped_model_facts
from corotrace.web.desk import value_of
from corotrace.web.listing import Entry, Listing
from corotrace.web.reviewing import Reviewing
from corotrace.web.source import Source, catch_up
from corotrace.web.tasks import Finished, Progress, Task
from corotrace.web.uploads import below, scratch_folder
from corotrace.web.viewing import Subject
from corotrace.workflows.common import READING_KEYWORDS, BatchOptions, settings
from corotrace.workflows.demo import EXAMPLES, draw_example
from corotrace.workflows.review import Line, saved_model

TASKS = ("study", "metrics", "save", "update")
# `clean` is left out, since its pictures are no results of a review.
UPDATED_COMMANDS = ("predict", "digitize", "study")
_SAVED_ECGS = "ecgs"
_FULL_WAIT_S = 0.02


class Workspace:
    def __init__(self, source: Source | None, keywords: dict[str, Any], stack: ExitStack) -> None:
        """`keywords` are those of `predict`, and go before the run's. `stack` ends the workers and deletes uploads."""
        self.source = source
        self.home = Path.cwd()
        """Where the folders lie that the page is asked to write."""
        self.keywords = (source.keywords if source else {}) | keywords
        self.study_keywords = {name: self.keywords[name] for name in READING_KEYWORDS if name in self.keywords}
        self._options, _ = settings(cast(BatchOptions, self.study_keywords))
        self._model: str | None = self.keywords.get("model")
        self.scratch = stack.enter_context(scratch_folder())
        self.dropped = self.scratch / "dropped"
        self.dropped_names: set[str] = set()
        self.listing = Listing(self.scratch / "views")
        self._workers = stack.enter_context(ExitStack())
        self.reviewing = Reviewing(self.listing, self._model, keywords.get("jobs"), self._workers)
        self.model = _facts(self._model)
        self.tasks = {name: Task(self.scratch / f"{name}.progress") for name in TASKS}
        for task in self.tasks.values():
            self._workers.callback(task.desk.close)
        self.saved_in: Path | None = None
        self.closing = threading.Event()
        self._workers.callback(self.closing.set)
        self.opening = source is not None
        """Whether the source's saved verdicts are still being looked for."""
        if source:
            entries = [self._add(file, lines) for file, lines in source.files]
            threading.Thread(target=self._open, args=(entries, source.finished_ns), daemon=True).start()

    def stop_work(self) -> None:
        """End every worker, so that no request is left waiting for one."""
        self._workers.close()

    def take(self, name: str) -> Entry | None:
        """Read a dropped file. As on the command line, one in a folder is passed over if it is no ECG."""
        path = below(self.dropped, name)
        if "/" in name and not reading.is_ecg_file(path):
            path.unlink()
            return None
        self.dropped_names.add(name)
        self.reviewing.read(entry := self._add(InputFile(str(path), name), dropped=True))
        return entry

    def add_demo(self) -> None:
        wanted = {name: each for each in EXAMPLES if (name := f"demo/{each.name}") not in self.dropped_names}
        drawings = {name: self.reviewing.pool.submit(partial(draw_example, each)) for name, each in wanted.items()}
        for name, drawing in drawings.items():
            write_atomically(self.dropped / name, value_of(drawing.result()))
            self.take(name)

    def clear(self) -> None:
        """Empty the list of dropped files, and delete those that were not saved."""
        self.reviewing.forget(self.listing.entries(dropped=True))
        shutil.rmtree(self.dropped, ignore_errors=True)
        self.dropped_names.clear()
        self.saved_in = None

    def save(self, name: str) -> None:
        """Move the dropped files and their corrections to a new folder, and run `predict` on them there."""
        folder, entries = below(self.home, name), self.listing.entries(dropped=True)
        self.tasks["save"].refuse_if_running()
        if not entries or not all(entry.lines for entry in entries):
            raise UsageError("There is nothing to save until the files have been read.")
        if self.saved_in and folder != self.saved_in:
            raise UsageError(f"The first of these files are saved in {self.saved_in}, and the rest go with them.")
        with writing(folder):
            if not self.saved_in and folder.exists():
                raise UsageError(f'There is already a "{name}" in {self.home}. Choose another name.')
            if self.dropped.is_dir():
                folder.mkdir(parents=True, exist_ok=True)
                self.saved_in = folder
                shutil.copytree(self.dropped, folder / _SAVED_ECGS, copy_function=_copy_if_new, dirs_exist_ok=True)
        for entry in entries:
            file = InputFile(str(folder / _SAVED_ECGS / entry.subject.file.name), entry.subject.file.name)
            self.listing.update(entry, subject=replace(entry.subject, file=file), unsaved=False)
        shutil.rmtree(self.dropped, ignore_errors=True)
        keywords = {name: value for name, value in self.keywords.items() if name != "format"}
        self.tasks["save"].start(partial(_run, "predict", [folder / _SAVED_ECGS], folder, keywords), folder)

    def update(self) -> None:
        """Repeat the run that was opened. It reads again only the files that have been corrected."""
        if self.source is None or self.source.command not in UPDATED_COMMANDS:
            raise UsageError("No run is open whose results could be updated.")
        command, folder = self.source.command, self.source.folder
        keywords = {name: value for name, value in self.keywords.items() if name != "model" or command == "predict"}
        self.tasks["update"].start(partial(_run, command, self.source.inputs, folder, keywords), folder)

    def _add(self, file: InputFile, lines: Sequence[Line] = (), *, dropped: bool = False) -> Entry:
        return self.listing.add(Subject(file, self._options, self._model), lines, dropped=dropped)

    def _open(self, entries: Sequence[Entry], finished_ns: int) -> None:
        """Mark the saved verdicts, then read what is unknown, a few at a time so that a dropped file need not wait."""
        try:
            unknown = [entry for entry in entries if not entry.lines or not catch_up(entry, finished_ns, self.listing)]
        finally:
            self.opening = False
            self.listing.update()
        for entry in unknown:
            while self.reviewing.is_full and not self.closing.wait(_FULL_WAIT_S):
                pass
            if entry.stamp is None and not self.closing.is_set():
                self.reviewing.read(entry)


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


Here = Annotated[Workspace, Depends(_workspace)]


def _facts(model: str | None) -> ModelFacts:
    return ModelFacts(saved_model(model).classes, saved_model(model).description) if model else shipped_model_facts()


def _copy_if_new(source: str, target: str) -> None:
    if not Path(target).exists():
        write_atomically(Path(target), Path(source).read_bytes())
    elif Path(target).read_bytes() != Path(source).read_bytes():
        raise UsageError(f"{target} is another file of the same name. Move it, and save again.")


def _run(command: str, inputs: Sequence[Any], output: Path, keywords: dict[str, Any], progress: Progress) -> Finished:
    if command == "study":
        study = corotrace.run_study(inputs[0], output, progress=progress, **keywords)
        return Finished(study.headline, study.notes)
    results = getattr(corotrace, command)(inputs, output, progress=progress, **keywords)
    return Finished(", ".join(f"{results.count(status):,} {status}" for status in ("ok", "check", "failed")))
