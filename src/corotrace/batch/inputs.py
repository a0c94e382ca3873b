"""From the files and folders that a user names to a list of inputs, each with a name of its own."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from corotrace.batch.output import PRIVATE, OutputFolder
from corotrace.errors import UsageError


@dataclass(frozen=True, slots=True)
class InputFile:
    location: str
    """The absolute path."""
    name: str
    """The path below the folder that was named, with forward slashes, or the file's own name."""

    @property
    def path(self) -> Path:
        return Path(self.location)


@dataclass(frozen=True)
class Inputs:
    files: list[InputFile]
    skipped: list[tuple[str, str]]
    """Each file or folder that was passed over, and why."""


def find_inputs(
    paths: Iterable[str | Path],
    wanted: Callable[[Path], bool],
    companion: Callable[[Path], bool] = lambda _: False,
) -> Inputs:
    """Every file named, and each `wanted` file below every folder named, once each and in a fixed order.

    A `companion` belongs to another file or to the system, and is not even listed as skipped.
    """
    named = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - resolve() would follow links.
    for path in named:
        if not os.path.lexists(path):
            raise UsageError(f"no file or folder {path}")
    files: dict[str, InputFile] = {}
    skipped: list[tuple[str, str]] = []
    visited: set[str] = set()
    for root in named:
        if not root.is_dir():
            if root.exists() and not root.is_file():
                skipped.append((_text(root.name), "not a regular file"))
            elif len(named) == 1 or not companion(root):  # A shell's * names the companions too.
                files.setdefault(str(root), InputFile(str(root), _text(root.name)))
            continue
        for path, name, reason in _walk(root, "", visited, None):
            if not reason and companion(path):
                continue
            if reason or not wanted(path):
                skipped.append((name, reason or "not an ECG"))
            else:
                files.setdefault(str(path), InputFile(str(path), name))
    return Inputs(_told_apart(list(files.values())), skipped)


def _walk(
    folder: Path, prefix: str, visited: set[str], ours: Callable[[str], bool] | None
) -> Iterator[tuple[Path, str, str | None]]:
    """Each file below the folder, with its name, and the reason to skip it if there is one."""
    real = os.path.realpath(folder)
    if real in visited:
        yield folder, prefix or _text(folder.name), "the same folder as another"
        return
    visited.add(real)
    try:
        with os.scandir(folder) as listing:
            # Links come last, so that a folder goes by its own name.
            entries = sorted(listing, key=lambda entry: (entry.is_symlink() and os.path.isdir(entry), entry.name))  # noqa: PTH112
    except OSError as error:
        yield folder, prefix or _text(folder.name), f"cannot be listed: {error.strerror}"
        return
    if any(entry.name == PRIVATE for entry in entries):
        ours = _results_in(folder, prefix)
    for entry in entries:
        path, name = folder / entry.name, prefix + _text(entry.name)
        if entry.name in (PRIVATE, "__MACOSX"):
            continue
        if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 - Path.exists raises on some loops.
            yield path, name, "a link to nothing"
        elif not entry.is_dir():
            if not (ours and ours(name)):
                yield path, name, None if entry.is_file() else "not a regular file"
        elif entry.name.startswith("."):
            yield path, name + "/", "a hidden folder"
        else:
            yield from _walk(path, name + "/", visited, ours)


def _results_in(folder: Path, prefix: str) -> Callable[[str], bool]:
    """A test for results whose own inputs are within this search, so that they would count each ECG twice.

    Other results are inputs like any file, as when `predict` follows `digitize`.
    """
    earlier, depth = OutputFolder(folder), prefix.count("/")

    def ours(name: str) -> bool:
        entry = earlier.record(name.removeprefix(prefix))
        return entry is not None and entry.depth is not None and entry.depth <= depth

    return ours


def _text(name: str) -> str:
    """A file name that can be written to a table, even if its bytes are not UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace").replace("\\x", "%")


def _told_apart(files: list[InputFile]) -> list[InputFile]:
    """Give files of one name, from different inputs, as many of their parent folders as tell them apart."""
    by_name = defaultdict(list)
    for index, file in enumerate(files):
        by_name[file.name].append(index)
    grown = False
    for indices in (indices for indices in by_name.values() if len(indices) > 1):
        for index in indices:
            file = files[index]
            parts = [part.strip(":\\/") for part in file.path.parts if part != "/"]
            name = _text("/".join(parts[-file.name.count("/") - 2 :]))
            grown |= name != file.name
            files[index] = InputFile(file.location, name)
    return _told_apart(files) if grown else files


def output_stems(names: Sequence[str], taken: Callable[[str], bool]) -> list[str]:
    """For each input, its name without the suffix, or with it where outputs would clash or that stem is `taken`."""
    short = [name.removesuffix(PurePosixPath(name).suffix) for name in names]
    uses = Counter(map(_folded, short))
    uses.update({_folded(name) for name, stem in zip(names, short, strict=True) if name != stem})
    stems: list[str] = []
    given: set[str] = set()
    for name, stem in zip(names, short, strict=True):
        first = stem if uses[_folded(stem)] == 1 and not taken(stem) else name
        stem, copy = first, 1
        while _folded(stem) in given:  # Only names that differ in case alone get here.
            copy += 1
            stem = f"{first}~{copy}"
        given.add(_folded(stem))
        stems.append(stem)
    return stems


def _folded(name: str) -> str:
    """Windows and macOS take names that differ in case or in composition for one file."""
    return unicodedata.normalize("NFC", name).casefold()
