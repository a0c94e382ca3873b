"""What predict, digitize and clean share: their options, their inputs, and what they say of each."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Generic, Protocol, TypedDict, TypeVar

from corotrace import reading
from corotrace.batch import InputFile, Inputs, OutputFolder, Runner, file_digest, find_inputs, fingerprint
from corotrace.batch.runner import TIMEOUT_S
from corotrace.errors import UsageError
from corotrace.layouts import GAIN_RANGE_MM_PER_MV, LAYOUTS, SPEED_RANGE_MM_PER_S
from corotrace.paper.page import PageOptions
from corotrace.reading import Reading, ReadOptions

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

SKIPPED = "skipped.txt"
CORRECTED = "a saved correction was applied"
# A PDF or a TIFF may hold hundreds of pages. Scanned in black and white, a MB of them takes this long on a slow core.
PAGES_S_PER_MB = 30


class RunOptions(TypedDict, total=False):
    """The fields of a `Runner`, as keywords."""

    jobs: int | None
    scheduler: str | None
    progress: Callable[[str, int, int], None] | None
    cancel: Event | None


class ReadKeywords(TypedDict, total=False):
    """What the user states about the inputs. Each is the command line's option of that name."""

    layout: str | None
    speed: float | None
    gain: float | None
    rate: float | None
    unit: str | None
    corrections: str | Path | None


class BatchOptions(ReadKeywords, RunOptions, total=False):
    """The keywords of `predict`, `digitize` and `clean`."""


READING_KEYWORDS = tuple(ReadKeywords.__annotations__)


class Row(Protocol):
    @property
    def file(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def reason(self) -> str: ...


R = TypeVar("R", bound=Row)


@dataclass(frozen=True, repr=False)
class Results(Generic[R]):
    """What a command did: one row for each ECG, in the order of the inputs."""

    folder: Path
    rows: Sequence[R]
    skipped: Sequence[tuple[str, str]]
    """Each file that was passed over, and why."""
    resumed: int
    """How many files an earlier run had finished."""

    def count(self, status: str) -> int:
        return sum(row.status == status for row in self.rows)

    @property
    def exit_status(self) -> int:
        failed = self.count("failed")
        return 0 if not failed else 1 if failed < len(self.rows) else 2

    def __repr__(self) -> str:
        counts = ", ".join(f"{self.count(status)} {status}" for status in ("ok", "check", "failed"))
        return f"<{type(self).__name__} in {self.folder}: {counts}>"


def settings(options: BatchOptions) -> tuple[ReadOptions, Runner]:
    """The options, checked, as the readers and the batch runner take them."""
    runner = Runner(options.get("jobs"), options.get("scheduler"), options.get("progress"), options.get("cancel"))
    return read_options(options, BatchOptions), runner


def read_options(options: ReadKeywords, allowed: type = ReadKeywords) -> ReadOptions:
    if unknown := options.keys() - allowed.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    layout, corrections = options.get("layout"), options.get("corrections")
    if layout is not None and (layout := layout.lower().replace("×", "x").replace(" ", "")) not in LAYOUTS:
        raise UsageError(f'there is no layout "{options["layout"]}". Choose from {", ".join(LAYOUTS)}.')
    if corrections is not None and not Path(corrections).is_dir():
        raise UsageError(f"there is no folder of corrections at {corrections}")
    page = PageOptions(
        layout,
        _within(options.get("speed"), SPEED_RANGE_MM_PER_S, "the speed", "mm/s"),
        _within(options.get("gain"), GAIN_RANGE_MM_PER_MV, "the gain", "mm/mV"),
    )
    folder = None if corrections is None else Path(corrections).absolute()
    return ReadOptions(page, options.get("rate"), options.get("unit"), folder)


def _within(value: float | None, limits: tuple[float, float], name: str, unit: str) -> float | None:
    if value is not None and not limits[0] <= value <= limits[1]:
        raise UsageError(f"{name} must be {limits[0]} to {limits[1]} {unit}, not {value:g}")
    return None if value is None else float(value)


def as_paths(inputs: Paths) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]


def gather(inputs: Paths, out: OutputFolder) -> Inputs:
    """The ECG files among the inputs, which `out` will then never replace."""
    paths = as_paths(inputs)
    found = find_inputs(paths, reading.is_ecg_file, reading.is_companion)
    if not found.files:
        examples = "; ".join(f"{name}: {reason}" for name, reason in found.skipped[:3])
        skipped = f" {len(found.skipped):,} skipped ({examples})." if found.skipped else ""
        raise UsageError(
            f"no ECG in {', '.join(map(str, paths)) or 'the inputs'}.{skipped} "
            f"These kinds of file are read: {' '.join(reading.SUFFIXES)}"
        )
    out.protect([*paths, *(file.location for file in found.files)])
    if found.skipped:
        out.claim(SKIPPED)
    return found


def list_skipped(out: OutputFolder, skipped: Sequence[tuple[str, str]]) -> None:
    if skipped:
        out.write(SKIPPED, "".join(f"{name}: {reason}\n" for name, reason in skipped))
    else:
        out.discard(SKIPPED)


def content_key(path: Path, options: ReadOptions, *others: str) -> str:
    """A key that changes with the file's content, its companions and its correction, and with `others`."""
    return fingerprint(path.suffix, [file_digest(file) for file in reading.source_files(path, options)], others)


def time_limit_s(files: Iterable[InputFile]) -> float:
    """How long any one of these files may take before it counts as a hang."""
    stacks = (file.path for file in files if file.location.lower().endswith((".pdf", ".tif", ".tiff")))
    largest_mb = max((path.stat().st_size // 10**6 for path in stacks if path.is_file()), default=0)
    return TIMEOUT_S + PAGES_S_PER_MB * largest_mb


def read_all(path: Path, options: ReadOptions) -> list[Reading]:
    """The ECGs in a file. One that this worker cannot reach fails by the system's error, to be tried again."""
    path.stat()
    return reading.read(path, options)


def numbered(name: str, number: int) -> str:
    """The name of a file's `number`-th ECG, counting from 1."""
    return name if number == 1 else f"{name}#{number}"


def remarks(found: Reading, *doubts: str) -> str:
    """The `reason` column: every doubt, and whether a correction was used."""
    return "; ".join([*found.doubts, *doubts, *[CORRECTED] * found.corrected])
