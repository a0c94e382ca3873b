"""Any path to its readings, by the right reader and with any saved correction."""

from pathlib import Path

from corotrace.errors import InputError
from corotrace.reading.corrections import (
    as_printed,
    content_digest,
    correction_paths,
    find_correction,
    reviewed,
    with_foreign_correction,
)
from corotrace.reading.kinds import (
    CORRECTION_SUFFIX,
    SUFFIXES,
    Content,
    is_companion,
    is_ecg_file,
    open_file,
    opening,
    own_files,
)
from corotrace.reading.values import REJECTED, Reading, ReadOptions

__all__ = [
    "CORRECTION_SUFFIX",
    "REJECTED",
    "SUFFIXES",
    "Content",
    "ReadOptions",
    "Reading",
    "as_printed",
    "content_digest",
    "correction_paths",
    "find_correction",
    "is_companion",
    "is_ecg_file",
    "open_file",
    "opening",
    "read",
    "reviewed",
    "source_files",
    "with_foreign_correction",
]


def read(path: str | Path, options: ReadOptions | None = None) -> list[Reading]:
    """The ECGs in a file: one, unless it is a PDF that holds several.

    A correction that was saved for the file is applied. Raises `InputError`, with the cause, for a file that gives no
    ECG, or whose every ECG was rejected in review.
    """
    path, options = Path(path), options or ReadOptions()
    with opening():
        content = open_file(path, options)
        if (correction := find_correction(path, options)) is None:
            return as_printed(content, options.page)
        if correction.sha256 != content_digest(path):
            return [with_foreign_correction(found) for found in as_printed(content, options.page)]
        printed = as_printed(content, options.page, correction)
    readings = [reviewed(found, correction, number) for number, found in enumerate(printed, 1)]
    if all(found.status == "failed" for found in readings):
        raise InputError(REJECTED)
    return readings


def source_files(path: Path, options: ReadOptions | None = None) -> list[Path]:
    """Every existing file whose content the readings of `path` depend on, with `path` itself first."""
    try:
        corrections = correction_paths(path, options or ReadOptions())
        return [*own_files(path), *(file for file in corrections if file.is_file())]
    except (OSError, ValueError):
        return own_files(path)
