"""Which process reads which file, and the corrections of this launch in the order that undoes them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from operator import call
from typing import Any, TypeVar

from corotrace.batch.executors import on_this_machine
from corotrace.batch.pool import TRIES
from corotrace.batch.runner import TIMEOUT_S, core_count
from corotrace.batch.worker import Reply
from corotrace.errors import UsageError
from corotrace.web import viewing
from corotrace.web.actions import Action, Discard, Restate
from corotrace.web.desk import Desk, value_of
from corotrace.web.listing import Entry, Listing
from corotrace.web.viewing import Change, Seen
from corotrace.workflows.cases import Case
from corotrace.workflows.review import Line, Shown

T = TypeVar("T")


class Reviewing:
    """Of two desks, one holds the file on the screen, and the other reads the next. The batch pool reads the rest."""

    def __init__(self, listing: Listing, model: str | None, jobs: int | None, stack: ExitStack) -> None:
        self._listing = listing
        self._desks = Desk(TIMEOUT_S, TRIES), Desk(TIMEOUT_S, TRIES)
        for desk in self._desks:
            stack.callback(desk.close)
        self._warm = self._desks[0].submit(partial(viewing.warm_up, model))
        self.pool = stack.enter_context(on_this_machine(call, TIMEOUT_S, jobs or core_count()))
        self._desk_of: dict[Entry, Desk] = {}
        self._in_sight: Entry | None = None
        self._reading: dict[Entry, Future[Reply]] = {}
        self._changing = threading.Lock()
        self.done: list[tuple[Entry, int, Change]] = []
        self.undone: list[tuple[Entry, int, Change]] = []

    @property
    def is_full(self) -> bool:
        return len(self._reading) >= self.pool.backlog

    def wait_until_warm(self) -> None:
        value_of(self._warm.result())

    def read(self, entry: Entry) -> None:
        """Read a file in its turn. One that comes alone has someone waiting for it, and gets a warm desk."""
        if self._reading:
            reading = self.pool.submit(partial(viewing.show_in_passing, entry.subject))
        else:
            reading = self._desk(entry).submit(partial(viewing.show, entry.subject))
        self._reading[entry] = reading
        reading.add_done_callback(partial(self._take_in, entry))

    def refresh(self, entry: Entry) -> None:
        """Read a file now, unless its stored views still show it as it is."""
        if entry.stamp != entry.subject.stamp():
            self._read_at(self._desk(entry), entry)

    def prepare(self, entry: Entry, *, ahead: bool) -> None:
        """Have a file traced, so that a correction is quick. One that is `ahead` leaves the one in sight its desk."""
        if ahead:
            taken = self._in_sight and self._desk_of.get(self._in_sight)
            self._desk_of[entry] = next(desk for desk in self._desks if desk is not taken)
        else:
            self._in_sight = entry
        self._read_at(self._desk(entry), entry)

    def ask(self, entry: Entry, question: Callable[..., T], *arguments: Any) -> T:
        """The answer of a function of `viewing`, from the desk that has the file open."""
        return self._desk(entry).run(partial(question, entry.subject, *arguments))

    def change(self, entry: Entry, number: int, action: Action) -> None:
        with self._changing:
            as_shown = entry.stamp
            self.refresh(entry)
            if as_shown not in (None, entry.stamp):
                raise UsageError("The file or its correction has changed meanwhile. Look at it again.")
            if not 1 <= number <= len(entry.lines):
                raise UsageError(f"The file has no ECG number {number}.")
            only = None if isinstance(action, Restate | Discard) else number
            change, seen = self.ask(entry, viewing.change, number, action, only)
            if change.after != change.before:
                self.done.append((entry, number, change))
                self.undone.clear()
            self._listing.keep(entry, seen)

    def step(self, *, back: bool) -> tuple[Entry, int]:
        """Undo the last change, to whichever file, or redo the last that was undone."""
        with self._changing:
            source, target = (self.done, self.undone) if back else (self.undone, self.done)
            if not source:
                raise UsageError(f"There is nothing to {'undo' if back else 'redo'}.")
            entry, number, change = source[-1]
            seen = self.ask(entry, viewing.restore, change.before if back else change.after)
            target.append(source.pop())
            self._listing.keep(entry, seen)
            return entry, min(number, len(entry.lines))

    def forget(self, entries: list[Entry]) -> None:
        with self._changing:
            for entry in entries:
                self._listing.remove(entry)
                self._withdraw(entry)
            for steps in (self.done, self.undone):
                steps[:] = [step for step in steps if not step[0].gone]

    def _desk(self, entry: Entry) -> Desk:
        return self._desk_of.setdefault(entry, min(self._desks, key=lambda desk: desk.load))

    def _read_at(self, desk: Desk, entry: Entry) -> None:
        self._withdraw(entry)
        self._keep(entry, desk.submit(partial(viewing.show, entry.subject)).result())

    def _withdraw(self, entry: Entry) -> None:
        if reading := self._reading.get(entry):
            reading.cancel()

    def _take_in(self, entry: Entry, reading: "Future[Reply]") -> None:
        self._reading.pop(entry, None)
        if not reading.cancelled():
            self._keep(entry, reading.result())

    def _keep(self, entry: Entry, reply: Reply) -> None:
        if reply.value is None:
            failure = Case(entry.subject.file.name, "failed", reply.error or str(reply.fatal))
            reply = Reply(Seen(entry.subject.stamp(), {1: Shown(Line(failure))}))
        self._listing.keep(entry, reply.value)
