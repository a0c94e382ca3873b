"""Any path to its readings, by the right reader."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from corotrace import paper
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

# An hour of twelve leads at 500 Hz is 150 MB as text, and far less in any other format.
MAX_SIGNAL_BYTES = 200_000_000
CORRECTION_SUFFIX = ".corotrace.json"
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
        """Either "ok", or "check" where there is a doubt. What cannot be read raises `InputError` instead."""
        return "check" if self.doubts else "ok"

    @property
    def reason(self) -> str:
        return "; ".join(self.doubts)


def _signal(recording: Recording) -> list[Reading]:
    recording = checked(recording)
    return [Reading(recording.ecg, recording.doubts)]


def _picture(source: Path | bytes, options: ReadOptions) -> list[Reading]:
    return [Reading.from_page(paper.read_picture(source, options.page))]


def _pdf(source: Path | bytes, options: ReadOptions) -> list[Reading]:
    return [Reading.from_page(page) for page in paper.read_pdf(source, options.page)]


def _table(path: Path, options: ReadOptions) -> list[Reading]:
    return _signal(read_signal_table(path, options.rate_hz, options.unit))


def _dicom(path: Path, options: ReadOptions) -> list[Reading]:
    if isinstance(content := read_dicom(path), Wrapped):
        return (_pdf if content.is_pdf else _picture)(content.content, options)
    return _signal(content)


def _export(reader: Callable[[Path], Recording]) -> Callable[[Path, ReadOptions], list[Reading]]:
    """A reader of files that state their own rate and unit, and so take no options."""
    return lambda path, _: _signal(reader(path))


@dataclass(frozen=True)
class Format:
    """A kind of input."""

    read: Callable[[Path, ReadOptions], list[Reading]]
    is_page: bool = False
    is_ecg: Callable[[Path, bytes], bool] | None = None
    """For a suffix that other documents have too: tells from a file's first bytes whether it is meant as an ECG."""


_PICTURES = (".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif")
FORMATS: dict[str, Format] = {
    **dict.fromkeys(_PICTURES, Format(_picture, is_page=True)),
    ".pdf": Format(_pdf, is_page=True),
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

    Raises `InputError`, with the cause, for a file that gives no ECG.
    """
    path = Path(path)
    try:
        if not path.is_file():
            raise InputError("it is a folder, not a file" if path.is_dir() else "there is no such file")
        if not (size := path.stat().st_size):
            raise InputError("the file is empty")
        if (kind := _format(path)) is None:
            raise InputError(_why_unknown(path))
        if not kind.is_page and size > MAX_SIGNAL_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_SIGNAL_BYTES // 10**6} MB")
        return kind.read(path, options or ReadOptions())
    except OSError as error:
        raise InputError(f"the file cannot be opened: {error.strerror or 'the system refused'}") from error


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
        if is_page(path):
            others = correction_paths(path, options or ReadOptions())
        else:
            named = record_files(path) if path.suffix.lower() == ".hea" else []
            others = [file for file in named if file.parent == path.parent]
        return [path, *(file for file in others if file.is_file())]
    except (OSError, ValueError):
        return [path]


def correction_paths(page: Path, options: ReadOptions) -> list[Path]:
    """Where a page's correction may lie, the preferred place first.

    In a folder of corrections it is named by the page's content, since pages of many folders share that one.
    """
    beside = page.with_name(page.name + CORRECTION_SUFFIX)
    if options.corrections is None:
        return [beside]
    with page.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return [options.corrections / f"{digest[:24]}{CORRECTION_SUFFIX}", beside]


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
