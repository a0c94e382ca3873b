"""A worker process that stays warm and keeps what it has opened.

All reading and fitting is done at desks or in the batch pool. So the server always has time to answer, and a file that
crashes or hangs its reader does not take the page down.
"""

import operator
import pickle
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from corotrace.batch.executors import make_job
from corotrace.batch.pool import Worker
from corotrace.batch.worker import IDLE_EXIT_S, Reply, describe_bug
from corotrace.errors import InputError

T = TypeVar("T")
_STOPPED = Reply(error="corotrace has stopped")


class Desk:
    """Does one call after another, all in the same process, which is started by the first."""

    def __init__(self, timeout_s: float | None, tries: int = 1) -> None:
        self._tries = tries
        self._job = make_job(operator.call, timeout_s)
        self._calls: queue.Queue[tuple[Callable[[], Any], Future[Reply]] | None] = queue.Queue()
        self._worker: Worker | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def load(self) -> int:
        """The calls that are waiting or under way."""
        return self._calls.unfinished_tasks

    def submit(self, call: Callable[[], Any]) -> "Future[Reply]":
        reply: Future[Reply] = Future()
        if self._closed:
            reply.set_result(_STOPPED)
        else:
            self._calls.put((call, reply))
        return reply

    def run(self, call: Callable[[], T]) -> T:
        """The value of the call, or its failure as a `CorotraceError`."""
        return value_of(self.submit(call).result())

    def interrupt(self) -> None:
        """End the call that is under way, with any processes that it started."""
        if worker := self._worker:
            worker.process.kill()

    def close(self) -> None:
        self._closed = True
        self._calls.put(None)
        self.interrupt()
        self._thread.join(timeout=2)

    def _work(self) -> None:
        while True:
            try:
                order = self._calls.get(timeout=IDLE_EXIT_S / 3)
            except queue.Empty:
                if self._worker:
                    self._call(int)  # A worker that is left alone exits.
                continue
            if order is None:
                return self._dismiss()
            call, reply = order
            wanted = reply.set_running_or_notify_cancel()
            outcome = self._call(call) if wanted else _STOPPED
            self._calls.task_done()
            if wanted:
                reply.set_result(outcome)

    def _call(self, call: Callable[[], Any]) -> Reply:
        for _ in range(self._tries):
            if self._closed:
                return _STOPPED
            if self._worker and self._worker.process.poll() is not None:
                self._dismiss()
            self._worker = self._worker or Worker()
            try:
                return self._worker.call(self._job, pickle.dumps(call))
            except (EOFError, OSError) as error:
                self._dismiss()
                if isinstance(error, TimeoutError):
                    return Reply(error=f"gave no result in {self._job.timeout_s:g} s and was stopped")
            except Exception as error:  # Whoever waits for this call must get an answer, even if none can be read.
                return Reply(error=describe_bug(error))
        return Reply(error="the process that worked on it crashed, or ran out of memory")

    def _dismiss(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None


def value_of(reply: Reply) -> Any:
    if reply.fatal or reply.error is not None:
        raise reply.fatal or InputError(reply.error)
    return reply.value
