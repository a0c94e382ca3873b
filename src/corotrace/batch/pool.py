"""Worker processes, as their parent sees them.

Each has a pipe of its own and one item at a time, so a crash or a hang is known to be that item's, and the other
workers carry on. The pools of the standard library and of joblib give up every pending item in that case.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

from corotrace.batch.worker import IDLE_EXIT_S, Reply, receive, send

# There is a worker for each core, so a library's own threads would only get in each other's way.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)
# A worker may be killed through no fault of its item, as when memory runs short, so an item gets a second one.
TRIES = 2


@dataclass(frozen=True)
class Job:
    """One batch's function, pickled, which each worker loads once."""

    token: str
    payload: bytes
    timeout_s: float | None


class Worker:
    def __init__(self) -> None:
        # In a group of its own, Ctrl-C reaches only the parent.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from corotrace.batch.worker import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD,
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.token: str | None = None
        self.last_used = time.monotonic()

    def call(self, job: Job, item: bytes) -> Reply:
        """Raises TimeoutError if the item hangs, and EOFError or OSError if the process dies."""
        assert self.process.stdin and self.process.stdout
        started = time.monotonic()
        watchdog = threading.Timer(job.timeout_s or threading.TIMEOUT_MAX, self.process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            send(self.process.stdin, pickle.dumps((job.payload if self.token != job.token else None, item)))
            reply: Reply = pickle.loads(receive(self.process.stdout))
        except EOFError:
            if job.timeout_s and time.monotonic() - started >= 0.99 * job.timeout_s:
                raise TimeoutError from None
            raise
        finally:
            watchdog.cancel()
        self.token = None if reply.fatal else job.token
        self.last_used = time.monotonic()
        return reply

    def close(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self.process:
            pass


_lock = threading.Lock()
_idle: list[Worker] = []
_busy: dict[Worker, str] = {}
_stopped: set[str] = set()


def run_isolated(job: Job, item: bytes) -> Reply:
    """Do one item in a worker process, warm if there is one. Threads, ours or Dask's, call this side by side."""
    for _ in range(TRIES):
        with _lock:
            if job.token in _stopped:
                break
            worker = _take_worker()
            _busy[worker] = job.token
        try:
            reply = worker.call(job, item)
        except (EOFError, OSError) as error:
            with _lock:
                del _busy[worker]
            worker.close()
            if isinstance(error, TimeoutError):
                return Reply(error=f"gave no result in {job.timeout_s:g} s and was stopped", lasting=False)
        else:
            with _lock:
                del _busy[worker]
                _idle.append(worker)
            return reply
    return Reply(error="crashed the process that worked on it, or took all its memory", lasting=False)


def _take_worker() -> Worker:
    while _idle:
        worker = _idle.pop()
        if worker.process.poll() is None and time.monotonic() - worker.last_used < IDLE_EXIT_S / 2:
            return worker
        worker.close()
    return Worker()


def stop(job: Job) -> None:
    """End whatever is still running of this job."""
    with _lock:
        _stopped.add(job.token)
        for worker, token in _busy.items():
            if token == job.token:
                worker.process.kill()


@atexit.register
def close_idle_workers() -> None:
    with _lock:
        while _idle:
            _idle.pop().close()
