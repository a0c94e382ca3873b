"""Where a person's correction of a file is kept, and what it makes of that file's readings."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from corotrace.ecg import Ecg
from corotrace.paper.page import PageOptions
from corotrace.reading.kinds import CORRECTION_SUFFIX, Content, own_files
from corotrace.reading.values import REJECTED, Reading, ReadOptions

if TYPE_CHECKING:
    from corotrace.paper.correction import Correction


def correction_paths(page: Path, options: ReadOptions) -> list[Path]:
    """Where a file's correction may lie, the preferred place first.

    In a folder of corrections it is named by the file's content, since files of many folders share that one.
    """
    beside = page.with_name(page.name + CORRECTION_SUFFIX)
    if options.corrections is None:
        return [beside]
    return [options.corrections / f"{content_digest(page)[:24]}{CORRECTION_SUFFIX}", beside]


def find_correction(path: Path, options: ReadOptions) -> "Correction | None":
    """The correction saved for a file, which may have been made for other content."""
    # A name near the system's limit has no room for the suffix, and Path.is_file would raise.
    if (place := next(filter(os.path.isfile, correction_paths(path, options)), None)) is None:
        return None
    from corotrace.paper.correction import load_correction

    return load_correction(place)


def content_digest(path: Path) -> str:
    """The SHA-256 of a file, or of a WFDB header followed by its signal files."""
    digest = hashlib.sha256()
    for part in own_files(path):
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def as_printed(content: Content, options: PageOptions, correction: "Correction | None" = None) -> list[Reading]:
    """The ECGs before any trace is edited. What a correction states about the page goes before `options`."""
    if isinstance(content, list):
        return content
    stated = correction.page.model_dump(exclude_none=True) if correction else {}
    return [Reading.from_page(page) for page in content.pages(replace(options, **stated))]


def reviewed(found: Reading, correction: "Correction", number: int) -> Reading:
    """A file's `number`-th ECG with its edits and its verdict.

    Accepting settles the doubts about a reading for as long as it stays what was seen. It cannot supply a lead.
    """
    from corotrace.paper.correction_edits import edited
    from corotrace.paper.correction_outline import changed_leads

    review = correction.review(number)
    if review.verdict == "rejected":
        return Reading(Ecg(np.full_like(found.ecg.signals, np.nan), found.ecg.rate_hz), (REJECTED,), corrected=True)
    if found.page:
        found = Reading.from_page(edited(found.page, review))
    doubts = found.doubts
    if review.verdict == "accepted":
        if changed := changed_leads(found.ecg, review.accepted):
            doubts = (*doubts, f"{', '.join(changed)}: read differently than when it was accepted")
        else:
            doubts = (f"{', '.join(missing)}: missing",) if (missing := found.ecg.missing_leads) else ()
    return replace(found, doubts=doubts, corrected=correction.touches(number))


def with_foreign_correction(found: Reading) -> Reading:
    return replace(found, doubts=(*found.doubts, "the file has changed since its correction, which is not applied"))
