"""The one batch runner."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from corotrace.batch.store import Store
from corotrace.batch.worker import Reply, attempt
from corotrace.errors import Cancelled, UsageError

T = TypeVar("T")
R = TypeVar("R")

# Far above what one picture, or an hour of signal, takes.
TIMEOUT_S = 300.0
# How soon a cancellation is noticed.
POLL_S = 0.1
# The first byte of a stored reply.
_VALUE, _ERROR = b"V", b"E"


@dataclass(frozen=True)
class Runner:
    """How to run a batch. Nothing here changes its results."""

    jobs: int | None = None
    """Worker processes: one for each core by default."""
    scheduler: str | None = None
    """The address of a Dask scheduler, to use in place of this machine's cores."""
    progress: Callable[[str, int, int], None] | None = None
    """Called with the stage's label, the items done, and the items in all."""
    cancel: threading.Event | None = None
    """Set it from another thread, and the run raises `Cancelled`."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"--jobs must be 1 or more, not {self.jobs}")

    def raise_if_cancelled(self) -> None:
        if self.cancel and self.cancel.is_set():
            raise Cancelled


@dataclass(frozen=True)
class Outcome(Generic[T, R]):
    """One item's value, or else the reason it has none."""

    index: int
    item: T
    value: R | None = None
    error: str | None = None
    key: str | None = None
    """Where the store has it, if it does."""
    resumed: bool = False


def core_count() -> int:
    """The cores that this process may use, within any limit of its container or its cluster job."""
    from joblib import cpu_count

    return cpu_count()


def run_batch(
    work: Callable[[T], R],
    items: Sequence[T],
    runner: Runner = Runner(),
    *,
    label: str = "Working",
    timeout_s: float | None = TIMEOUT_S,
    store: Store | None = None,
    key: Callable[[T], str] | None = None,
    deliver: Callable[[T, str, Any], R] | None = None,
    intact: Callable[[bytes], bool] = lambda _: True,
) -> Iterator[Outcome[T, R]]:
    """Yield the outcome of `work` on each item, as each is ready.

    An `InputError`, a bug, a crash or a hang fails its own item only. Any other `CorotraceError` ends the batch.
    With a `store` and a `key`, `work` returns bytes, and an item whose key is in the store is not done again.

    Work that makes files hands them back, so that only this process needs the output folder. `deliver` gets the item,
    its key and that value, and returns a receipt to store in its place; `intact` says whether a receipt still holds.
    """
    progress = runner.progress or (lambda *_: None)
    progress(label, 0, len(items))
    tasks: Iterator[Outcome[T, R]] = (_recall(index, item, store, key, intact) for index, item in enumerate(items))
    if len(items) == 1 and not runner.scheduler:
        replies = _here(work, tasks, runner)
    else:
        replies = _in_workers(work, tasks, runner, timeout_s)
    new_keys = set()
    with closing(replies):
        for done, (task, reply) in enumerate(replies, start=1):
            if deliver and reply and reply.value is not None:
                reply = replace(reply, value=deliver(task.item, task.key or "", reply.value))
            if reply:
                outcome = _remember(task, reply, store)
                new_keys.add(outcome.key)
            else:  # The twin of an item of this very run is spared the work too, but was not resumed.
                outcome = replace(task, resumed=False) if task.key in new_keys else task
            progress(label, done, len(items))
            yield outcome


def recall(store: Store, key: str) -> tuple[Any, str | None] | None:
    """The value and the error that a batch stored under this key."""
    stored = store.get(key)
    if stored is None:
        return None
    return (stored[1:], None) if stored[:1] == _VALUE else (None, stored[1:].decode())


def _recall(
    index: int, item: T, store: Store | None, key: Callable[[T], str] | None, intact: Callable[[bytes], bool]
) -> Outcome[T, Any]:
    if store is None or key is None:
        return Outcome(index, item)
    try:
        name = key(item)
    except OSError:  # The work will meet the same unreadable file, and explain it.
        return Outcome(index, item)
    stored = recall(store, name)
    if stored and (stored[0] is None or intact(stored[0])):
        return Outcome(index, item, *stored, name, resumed=True)
    return Outcome(index, item, key=name)


def _remember(task: Outcome[T, Any], reply: Reply, store: Store | None) -> Outcome[T, Any]:
    if reply.fatal:
        raise reply.fatal
    key = task.key if reply.lasting else None
    if store and key:
        store.put(key, _VALUE + reply.value if reply.error is None else _ERROR + reply.error.encode(errors="replace"))
    return replace(task, value=reply.value, error=reply.error, key=key)


def _here(
    work: Callable[[T], R], tasks: Iterable[Outcome[T, R]], runner: Runner
) -> Generator[tuple[Outcome[T, R], Reply | None], None, None]:
    """A single item has no neighbours to harm, and would only wait for a worker to start."""
    for task in tasks:
        runner.raise_if_cancelled()
        yield task, None if task.resumed else attempt(work, task.item)


def _in_workers(
    work: Callable[[T], R], tasks: Iterable[Outcome[T, R]], runner: Runner, timeout_s: float | None
) -> Generator[tuple[Outcome[T, R], Reply | None], None, None]:
    from corotrace.batch.executors import on_a_cluster, on_this_machine

    running: dict[Future[Reply], Outcome[T, R]] = {}

    def finish_until(backlog: int) -> Iterator[tuple[Outcome[T, R], Reply]]:
        while len(running) > backlog:
            runner.raise_if_cancelled()
            for future in wait(running, POLL_S, FIRST_COMPLETED).done:
                if future.cancelled() or future.exception():
                    cause = "its scheduler is gone" if future.cancelled() else future.exception()
                    raise UsageError(f"the {'cluster' if runner.scheduler else 'workers'} cannot go on: {cause}")
                yield running.pop(future), future.result()

    with ExitStack() as stack:
        executor = None
        for task in tasks:
            runner.raise_if_cancelled()
            if task.resumed:
                yield task, None
                continue
            executor = executor or stack.enter_context(
                on_a_cluster(work, timeout_s, runner.scheduler)
                if runner.scheduler
                else on_this_machine(work, timeout_s, runner.jobs or core_count())
            )
            running[executor.submit(task.item)] = task
            yield from finish_until(executor.backlog)
        yield from finish_until(0)
