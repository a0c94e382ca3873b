"""The kinds of input: which files are ECGs, and which reader opens each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from corotrace.errors import InputError
from corotrace.formats.device_exports import read_scp
from corotrace.formats.dicom import Wrapped, is_dicom, read_dicom
from corotrace.formats.edf import read_edf
from corotrace.formats.recording import Recording, checked
from corotrace.formats.signal_file import TABLE_SUFFIXES, may_be_signal_table
from corotrace.formats.signal_table import read_signal_table
from corotrace.formats.wfdb_record import read_wfdb, record_files
from corotrace.formats.xml_exports import may_be_xml_export, read_xml
from corotrace.reading.values import Reading, ReadOptions

if TYPE_CHECKING:
    from corotrace.paper.document import Document

# An hour of twelve leads at 500 Hz is 150 MB as text, and far less in any other format.
MAX_SIGNAL_BYTES = 200_000_000
CORRECTION_SUFFIX = ".corotrace.json"
_HEAD_BYTES = 16_384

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
    **dict.fromkeys(TABLE_SUFFIXES, Format(_table, is_ecg=may_be_signal_table)),
}
SUFFIXES = tuple(FORMATS)

_SYSTEM_NAMES = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "dicomdir", "icon\r"})
# Hidden files, which include the "._" twins that macOS leaves on other disks, and the locks of open Office files.
_SYSTEM_PREFIXES = (".", "~$")
_WFDB_SIGNAL_SUFFIXES = (".dat", ".mat")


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


def own_files(path: Path) -> list[Path]:
    """The file, and for a WFDB header the signal files beside it."""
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
