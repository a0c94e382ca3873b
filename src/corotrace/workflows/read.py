"""`corotrace.read`: one file's ECGs in memory."""

from pathlib import Path
from typing import Unpack

from corotrace import reading
from corotrace.reading import Reading
from corotrace.workflows.common import ReadKeywords, read_options


def read(path: str | Path, **options: Unpack[ReadKeywords]) -> list[Reading]:
    """The ECGs in a picture, a PDF or a signal file: one, unless a PDF or a TIFF holds several.

    The keywords are those of `digitize` that concern the input. Raises `InputError`, with the cause, for a file that
    gives no ECG.
    """
    return reading.read(path, read_options(options))
