"""Any path to its readings, by the right reader."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from corotrace.ecg import Ecg
from corotrace.errors import InputError, UsageError
from corotrace.formats.device_exports import read_scp
from corotrace.formats.dicom import Wrapped, is_dicom, read_dicom
from corotrace.formats.edf import read_edf
from corotrace.formats.recording import RATE_RANGE_HZ, Recording, checked, mv_per_unit
from corotrace.formats.signal_file import WORKBOOK_SUFFIXES, may_be_signal_table
from corotrace.formats.signal_table import read_signal_table
from corotrace.formats.wfdb_record import read_wfdb, record_files
from corotrace.formats.xml_exports import may_be_xml_export, read_xml
from corotrace.paper.page import Page, PageOptions

if TYPE_CHECKING:
    from corotrace.paper.correction import Correction
    from corotrace.paper.document import Document

# An hour of twelve leads at 500 Hz is 150 MB as text, and far less in any other format.
MAX_SIGNAL_BYTES = 200_000_000
CORRECTION_SUFFIX = ".corotrace.json"
REJECTED = "rejected in review"
_HEAD_BYTES = 16_384


@dataclass(frozen=True)
class ReadOptions:
    """What the user states about the inputs."""

    page: PageOptions = field(default_factory=PageOptions)
    rate_hz: float | None = None
    """The sampling rate of signal tables that state none."""
    unit: str | None = None
    """The unit of signal tables that state none: "mV", "uV" or "V"."""
    corrections: Path | None = None
    """The folder of corrections for pages whose own folder is read-only."""

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not RATE_RANGE_HZ[0] <= self.rate_hz <= RATE_RANGE_HZ[1]:
            raise UsageError(f"the rate must be {RATE_RANGE_HZ[0]} to {RATE_RANGE_HZ[1]} Hz, not {self.rate_hz:g}")
        if self.unit is not None and mv_per_unit(self.unit) is None:
            raise UsageError(f'the unit must be mV, uV or V, not "{self.unit}"')


@dataclass(frozen=True, eq=False)
class Reading:
    """One ECG as it was read, at its file's own rate, with any doubts and the page it came from."""

    ecg: Ecg
    doubts: tuple[str, ...] = ()
    page: Page | None = None
    corrected: bool = False
    """A person's correction has been applied."""

    @classmethod
    def from_page(cls, page: Page) -> "Reading":
        return cls(page.to_ecg(), page.doubts, page)

    @property
    def status(self) -> str:
        """Either "ok", or "check" where there is a doubt. What cannot be read raises `InputError` instead.

        Only an ECG that was rejected in review, in a PDF whose others stand, is "failed". Its leads are blank.
        """
        return "failed" if REJECTED in self.doubts else "check" if self.doubts else "ok"

    @property
    def reason(self) -> str:
        return "; ".join(self.doubts)


Content: TypeAlias = "list[Reading] | Document"
"""What a file holds: signals, or pages that are yet to be read."""


def _signal(recording: Recording) -> list[Reading]:
    recording = checked(recording)
    return [Reading(recording.ecg, recording.doubts)]


def _document(source: Path | bytes, *, is_pdf: bool) -> "Document":
    from corotrace.paper.document import Document

    return Document(source, is_pdf=is_pdf)


def _table(path: Path, options: ReadOptions) -> list[Reading]:
    return _signal(read_signal_table(path, options.rate_hz, options.unit))


def _dicom(path: Path, options: ReadOptions) -> Content:
    if isinstance(content := read_dicom(path), Wrapped):
        return _document(content.content, is_pdf=content.is_pdf)
    return _signal(content)


def _export(reader: Callable[[Path], Recording]) -> Callable[[Path, ReadOptions], list[Reading]]:
    """A reader of files that state their own rate and unit, and so take no options."""
    return lambda path, _: _signal(reader(path))


@dataclass(frozen=True)
class Format:
    """A kind of input."""

    read: Callable[[Path, ReadOptions], Content]
    is_page: bool = False
    is_ecg: Callable[[Path, bytes], bool] | None = None
    """For a suffix that other documents have too: tells from a file's first bytes whether it is meant as an ECG."""


_PICTURES = (".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif")
FORMATS: dict[str, Format] = {
    **dict.fromkeys(_PICTURES, Format(lambda path, _: _document(path, is_pdf=False), is_page=True)),
    ".pdf": Format(lambda path, _: _document(path, is_pdf=True), is_page=True),
    ".hea": Format(_export(read_wfdb)),
    ".xml": Format(_export(read_xml), is_ecg=may_be_xml_export),
    ".scp": Format(_export(read_scp)),
    ".edf": Format(_export(read_edf)),
    **dict.fromkeys((".dcm", ".dicom"), Format(_dicom)),
    **dict.fromkeys((".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES), Format(_table, is_ecg=may_be_signal_table)),
}
SUFFIXES = tuple(FORMATS)

_SYSTEM_NAMES = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "dicomdir", "icon\r"})
# Hidden files, which include the "._" twins that macOS leaves on other disks, and the locks of open Office files.
_SYSTEM_PREFIXES = (".", "~$")
_WFDB_SIGNAL_SUFFIXES = (".dat", ".mat")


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


@contextmanager
def opening() -> Iterator[None]:
    """Turn the system's refusal into an input's failure."""
    try:
        yield
    except OSError as error:
        raise InputError(f"the file cannot be opened: {error.strerror or 'the system refused'}") from error


def open_file(path: Path, options: ReadOptions) -> Content:
    if not path.is_file():
        raise InputError("it is a folder, not a file" if path.is_dir() else "there is no such file")
    if not (size := path.stat().st_size):
        raise InputError("the file is empty")
    if (kind := _format(path)) is None:
        raise InputError(_why_unknown(path))
    if not kind.is_page and size > MAX_SIGNAL_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_SIGNAL_BYTES // 10**6} MB")
    return kind.read(path, options)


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


def is_ecg_file(path: Path) -> bool:
    """Whether a file met in a folder is meant as an ECG. If that cannot be told it is, so that `read` says why."""
    if is_companion(path):
        return False
    try:
        kind = _format(path)
        return kind is not None and (kind.is_ecg is None or kind.is_ecg(path, _head(path)))
    except (OSError, InputError):
        return path.suffix.lower() in FORMATS


def is_companion(path: Path) -> bool:
    """Whether a file belongs to the system or to another input, and so is neither read nor counted as skipped."""
    name = path.name.lower()
    if name in _SYSTEM_NAMES or name.startswith(_SYSTEM_PREFIXES) or name.endswith(CORRECTION_SUFFIX):
        return True
    return name.endswith(_WFDB_SIGNAL_SUFFIXES) and any(path.with_suffix(end).exists() for end in (".hea", ".HEA"))


def is_page(path: Path) -> bool:
    """Whether a file is a picture or a PDF, by its suffix."""
    return (kind := FORMATS.get(path.suffix.lower())) is not None and kind.is_page


def source_files(path: Path, options: ReadOptions | None = None) -> list[Path]:
    """Every existing file whose content the readings of `path` depend on, with `path` itself first."""
    try:
        corrections = correction_paths(path, options or ReadOptions())
        return [*_own_files(path), *(file for file in corrections if file.is_file())]
    except (OSError, ValueError):
        return _own_files(path)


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
    for part in _own_files(path):
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _own_files(path: Path) -> list[Path]:
    try:
        named = record_files(path) if path.suffix.lower() == ".hea" else []
        return [path, *(file for file in named if file.parent == path.parent and file.is_file())]
    except (OSError, ValueError):
        return [path]


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _format(path: Path) -> Format | None:
    # Archives name DICOM files IM0001, or by a UID that ends in a number.
    if not path.suffix[1:] or path.suffix[1:].isdigit():
        return FORMATS[".dcm"] if is_dicom(_head(path)) else None
    return FORMATS.get(path.suffix.lower())


def _why_unknown(path: Path) -> str:
    if path.suffix.lower() in _WFDB_SIGNAL_SUFFIXES:
        return f'a WFDB record is read through its header: give "{path.with_suffix(".hea").name}"'
    return f"this kind of file is not read; the kinds that are: {' '.join(SUFFIXES)}"
