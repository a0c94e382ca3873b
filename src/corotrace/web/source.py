"""The folder that `serve` was given: the output of a run, or ECGs that no run has read yet."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from corotrace import reading
from corotrace.batch import InputFile, find_inputs
from corotrace.batch.output import PRIVATE
from corotrace.errors import InputError, UsageError
from corotrace.web.listing import Entry, Listing
from corotrace.workflows.cases import Case
from corotrace.workflows.common import READING_KEYWORDS, numbered
from corotrace.workflows.record import find_run
from corotrace.workflows.review import Line, OpenFile

_STUDY_OPTIONS = "study.toml"


@dataclass(frozen=True)
class Source:
    folder: Path
    files: Sequence[tuple[InputFile, Sequence[Line]]]
    """Each with what the run said of its ECGs, if that is known."""
    command: str = ""
    """That of the run, if there was one."""
    inputs: Sequence[str] = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    finished_ns: int = 0


def open_source(folder: Path) -> Source:
    folder = folder.absolute()
    if not folder.is_dir():
        raise UsageError(f"there is no folder {folder}. Name the output of a run, or a folder of ECGs.")
    if run := find_run(folder):
        files = [
            (file, [Line(Case(numbered(file.name, number), *row)) for number, row in enumerate(rows, 1)])
            for file, rows in run.files
        ]
        return Source(folder, files, run.command, run.inputs, run.keywords, run.finished_ns)
    if (folder / PRIVATE).is_dir() and (folder / _STUDY_OPTIONS).is_file():
        return _of_study(folder)
    found = find_inputs([folder], reading.is_ecg_file, reading.is_companion)
    return Source(folder, [(file, ()) for file in found.files])


def _of_study(folder: Path) -> Source:
    from corotrace.study.loading import load_cohort
    from corotrace.study.options import StudyOptions

    options = StudyOptions.gather(folder / _STUDY_OPTIONS)
    paths = dict.fromkeys(map(os.path.normpath, load_cohort(options).cases.get("path", ())))
    root = os.path.commonpath([Path(path).parent for path in paths]) if paths else ""
    files = [(InputFile(path, Path(path).relative_to(root).as_posix()), ()) for path in paths]
    keywords = {name: value for name in READING_KEYWORDS if (value := getattr(options, name))}
    return Source(folder, files, "study", [str(folder / _STUDY_OPTIONS)], keywords)


def catch_up(entry: Entry, finished_ns: int, listing: Listing) -> bool:
    """Mark a run's file with its saved verdicts. False if what the run said of it has been overtaken by an edit."""
    file, options = entry.subject.file, entry.subject.options
    try:
        if (place := next(filter(os.path.isfile, reading.correction_paths(file.path, options)), None)) is None:
            return True
        correction, is_newer = OpenFile(file, options).correction(), place.stat().st_mtime_ns > finished_ns
    except (OSError, InputError):
        return False
    lines = [line.marked(correction, number) for number, line in enumerate(entry.lines, 1)]
    listing.relabel(entry, lines)
    return not (is_newer and any(line.edited for line in lines))
