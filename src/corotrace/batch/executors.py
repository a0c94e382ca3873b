"""Where a batch runs: on this machine or on a Dask cluster. Both hand each item to `run_isolated`."""

import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from corotrace import __version__
from corotrace.batch import pool
from corotrace.batch.worker import Reply
from corotrace.errors import UsageError

CONNECT_TIMEOUT_S = 10
# Enough waiting items for a cluster to see that it should grow, and few enough to keep its memory flat.
CLUSTER_BACKLOG = 256


@dataclass(frozen=True)
class Executor:
    submit: Callable[[Any], "Future[Reply]"]
    backlog: int
    """How many items to have under way, so that no worker waits."""


def make_job(work: Callable[[Any], Any], timeout_s: float | None, surroundings: object = None) -> pool.Job:
    return pool.Job(uuid.uuid4().hex, pickle.dumps((surroundings, cloudpickle.dumps(work))), timeout_s)


@contextmanager
def on_this_machine(work: Callable[[Any], Any], timeout_s: float | None, jobs: int) -> Iterator[Executor]:
    job = make_job(work, timeout_s, (os.fspath(Path.cwd()), sys.path))
    threads = ThreadPoolExecutor(jobs)
    try:
        yield Executor(lambda item: threads.submit(pool.run_isolated, job, cloudpickle.dumps(item)), 4 * jobs)
    finally:
        pool.stop(job)
        threads.shutdown(cancel_futures=True)


@contextmanager
def on_a_cluster(work: Callable[[Any], Any], timeout_s: float | None, address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError('--scheduler needs Dask. Install corotrace with its extra: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        # A task, unlike scattered data, is made again when the worker that held it is lost.
        job = client.submit(_unpack, pickle.dumps(make_job(work, timeout_s)), __version__, pure=False)
        tasks = client.get_executor(pure=False)
        yield Executor(
            lambda item: tasks.submit(pool.run_isolated, job, cloudpickle.dumps(item)),
            CLUSTER_BACKLOG + 2 * sum(client.nthreads().values()),
        )


def _unpack(job: bytes, version: str) -> pool.Job:
    if version != __version__:
        raise UsageError(f"a worker has corotrace {__version__}, and this machine has {version}")
    return pickle.loads(job)
