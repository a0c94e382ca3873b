"""The files on the page, and what is known of each so far. The page asks for what has changed since a revision."""

import shutil
import threading
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corotrace.batch import Store
from corotrace.errors import UsageError
from corotrace.web.viewing import Seen, Subject
from corotrace.workflows.review import Line


@dataclass(eq=False)
class Entry:
    id: int
    subject: Subject
    dropped: bool
    """It came through the browser, and not from the folder that was opened."""
    lines: Sequence[Line] = ()
    """One for each ECG in it, and none until it is read."""
    stamp: tuple[str, ...] | None = None
    """Of what its stored views show, if it has any."""
    unsaved: bool = False
    gone: bool = False
    revision: int = 0

    def as_json(self) -> dict[str, Any]:
        ecgs = [
            {name: getattr(line.case, name) for name in ("file", "status", "reason", "predicted", "probabilities")}
            | {"verdict": line.verdict, "edited": line.edited}
            for line in self.lines
        ]
        facts = {name: getattr(self, name) for name in ("id", "dropped", "unsaved", "gone", "revision")}
        return facts | {"name": self.subject.file.name, "ecgs": ecgs}


class Listing:
    """Views and signals lie on the disk, so that memory does not grow with them. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self.revision = 0
        self._folder = folder
        self._entries: list[Entry] = []
        self._lock = threading.RLock()

    def __getitem__(self, id: int) -> Entry:
        if not 0 <= id < len(self._entries) or self._entries[id].gone:
            raise UsageError("That file is no longer in the list.")
        return self._entries[id]

    def entries(self, *, dropped: bool | None = None) -> list[Entry]:
        return [entry for entry in self._entries if not entry.gone and dropped in (None, entry.dropped)]

    def since(self, revision: int) -> tuple[int, list[dict[str, Any]]]:
        with self._lock:
            return self.revision, [entry.as_json() for entry in self._entries if entry.revision > revision]

    def add(self, subject: Subject, lines: Sequence[Line] = (), *, dropped: bool = False) -> Entry:
        with self._lock:
            self._entries.append(entry := Entry(len(self._entries), subject, dropped))
            self.update(entry, lines=lines, unsaved=dropped)
            return entry

    def update(self, entry: Entry | None = None, **fields: Any) -> None:
        """Without an entry, this only wakes the page."""
        with self._lock:
            self.revision += 1
            if entry:
                vars(entry).update(fields, revision=self.revision)

    def relabel(self, entry: Entry, lines: Sequence[Line]) -> None:
        """Change what is listed of a file, unless it has been read meanwhile."""
        with self._lock:
            if entry.stamp is None:
                self.update(entry, lines=lines)

    def keep(self, entry: Entry, seen: Seen) -> None:
        """Take in a reading, unless it is known already or a correction has overtaken it."""
        with self._lock:
            if entry.gone or seen.stamp == entry.stamp or seen.stamp != entry.subject.stamp():
                return
            lines = {} if seen.whole else dict(enumerate(entry.lines, 1))
            for number, shown in seen.ecgs.items():
                lines[number] = shown.line
                self._store(entry).put(f"{number}.view", shown.view)
                self._store(entry).put(f"{number}.signal", zlib.compress(shown.signal, 1))
            self.update(entry, lines=list(lines.values()), stamp=seen.stamp)

    def remove(self, entry: Entry) -> None:
        with self._lock:
            self.update(entry, gone=True, lines=())
            shutil.rmtree(self._store(entry).folder, ignore_errors=True)

    def shown(self, entry: Entry, number: int) -> tuple[dict[str, Any], bytes]:
        """The entry and the view of one of its ECGs, as of one moment."""
        with self._lock:
            return entry.as_json(), self._store(entry).get(f"{number}.view") or b"{}"

    def signal(self, entry: Entry, number: int) -> bytes:
        """An ECG's CSV file, which is empty if it failed."""
        stored = self._store(entry).get(f"{number}.signal")
        return zlib.decompress(stored) if stored else b""

    def _store(self, entry: Entry) -> Store:
        return Store(self._folder / str(entry.id))
