"""The output folder, which never replaces an input or a file that corotrace did not write."""

import contextlib
import functools
import json
import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from corotrace.batch.store import PARTIAL_SUFFIX, Content, Store, file_digest, write_atomically, writing
from corotrace.errors import OutputError, UsageError

PRIVATE = ".corotrace"
_LEDGER = "written-v1.jsonl"
# A draft that nobody has added to for this long was left by a run that was killed.
_ABANDONED_S = 600
# The limit of every common file system.
_LONGEST_NAME_BYTES = 255


class Written(NamedTuple):
    """One line of the ledger: a file as corotrace wrote it."""

    name: str
    size: int
    modified_ns: int
    digest: str
    command: str
    source: str
    """The key of what it was made from, if its writer gave one."""
    depth: int | None
    """How many levels below its input folder the output folder lay, if it lay within it."""


class OutputFolder:
    """A folder of results, with a ledger of what corotrace wrote there.

    A file is entered in the ledger before it takes its name, so a kill at any moment leaves none unaccounted for.
    One that the user has edited since is the user's.
    """

    def __init__(self, path: str | Path, command: str = "", inputs: Iterable[str | Path] = ()) -> None:
        self.path = Path(path)
        self.command = command
        self._depth: int | None = None
        self._inputs: set[tuple[int, int]] = set()
        self.protect(inputs)
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file. The output must be a folder.")

    def protect(self, inputs: Iterable[str | Path]) -> None:
        """Never replace these files, even if corotrace wrote them. Note if a folder among them holds this one."""
        for path in map(Path, inputs):
            with contextlib.suppress(OSError, ValueError):
                status = path.stat()
                self._inputs.add(_identity(status))
                if stat.S_ISDIR(status.st_mode):
                    self._depth = len(self.path.resolve().relative_to(path.resolve()).parts)

    def store(self, name: str) -> Store:
        return Store(self.path / PRIVATE / name)

    def record(self, name: str) -> Written | None:
        """The ledger's entry for this file, if it is still as corotrace wrote it."""
        entries = self._ledger.get(name.casefold())
        if not entries:
            return None
        path = self.path / name
        try:
            status = path.lstat()
            alike = [entry for entry in reversed(entries) if entry.size == status.st_size]
            if untouched := next((entry for entry in alike if entry.modified_ns == status.st_mtime_ns), None):
                return untouched
            digest = file_digest(path) if alike else None
        except OSError:
            return None
        return next((entry for entry in alike if entry.digest == digest), None)

    def entries(self) -> list[Written]:
        """The latest entry for each name that corotrace has written here, whether or not the file still stands."""
        return [entries[-1] for entries in self._ledger.values()]

    def holds(self, name: str, source: str) -> bool:
        """Whether this file is there, untouched, and was made from `source`."""
        entry = self.record(name)
        return entry is not None and entry.source == source

    def obstacle(self, name: str) -> str | None:
        """Why this name may not be written, if it may not."""
        if len(name.rpartition("/")[2].encode()) > _LONGEST_NAME_BYTES:
            return "has too long a name"
        try:
            status = (self.path / name).lstat()
        except NotADirectoryError:
            return "has a file in the place of its folder"
        except OSError:
            return None
        if _identity(status) in self._inputs:
            return "is an input"
        if self.record(name):
            return None
        return "was changed after corotrace wrote it" if name.casefold() in self._ledger else "is not corotrace's"

    def claim(self, *names: str) -> None:
        """Refuse now what `write` would refuse after the work is done."""
        for name in names:
            if obstacle := self.obstacle(name):
                raise UsageError(
                    f"{self.path / name} {obstacle}, so it will not be replaced. Move it, or choose another folder."
                )

    def write(self, name: str, content: Content, source: str = "") -> Path:
        """Write a file whole, at a path below the folder with forward slashes."""
        path = self.path / name
        if Path(name).anchor or ".." in Path(name).parts:
            raise OutputError(f"{name} is outside {self.path}")
        self.claim(name)

        def enter(draft: Path, digest: str) -> None:
            status = draft.stat()
            entry = Written(name, status.st_size, status.st_mtime_ns, digest, self.command, source, self._depth)
            with (self._private / _LEDGER).open("a", encoding="ascii") as ledger:
                ledger.write("\n" + json.dumps(entry))  # The newline leads, to close a line that a full disk cut.
            self._ledger.setdefault(name.casefold(), []).append(entry)

        write_atomically(path, content, scratch=self._private, before=enter)
        return path

    def prune(self, subfolder: str, keep: Iterable[str]) -> None:
        """Delete what this command wrote below `subfolder` earlier, except for the names in `keep`."""
        wanted = {name.casefold() for name in keep}
        below = f"{subfolder.casefold()}/" if subfolder else ""
        for entry in self.entries():
            if entry.name.casefold().startswith(below) and entry.name.casefold() not in wanted:
                self.discard(entry.name)

    def discard(self, name: str) -> None:
        """Delete this file if this command wrote it and it is untouched."""
        entry = self.record(name)
        if entry and entry.command == self.command and not self.obstacle(name):
            with writing(self.path / name):
                (self.path / name).unlink()
            for folder in Path(name).parents[:-1]:
                with contextlib.suppress(OSError):  # Only an empty folder goes.
                    (self.path / folder).rmdir()

    @functools.cached_property
    def _private(self) -> Path:
        folder = self.path / PRIVATE
        with writing(self.path):
            folder.mkdir(parents=True, exist_ok=True)
            for draft in folder.glob(f".*{PARTIAL_SUFFIX}"):
                if time.time() - draft.stat().st_mtime > _ABANDONED_S:
                    draft.unlink()
        return folder

    @functools.cached_property
    def _ledger(self) -> dict[str, list[Written]]:
        """By name without case, since Windows and macOS take two such names for one file."""
        ledger: dict[str, list[Written]] = {}
        with contextlib.suppress(OSError), (self.path / PRIVATE / _LEDGER).open("rb") as lines:
            for line in lines:
                with contextlib.suppress(ValueError, TypeError):
                    entry = Written(*json.loads(line))
                    ledger.setdefault(entry.name.casefold(), []).append(entry)
        return ledger


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
