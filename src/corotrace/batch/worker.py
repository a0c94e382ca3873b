"""The program inside a worker process: read a request from its parent, do it, and reply."""

import os
import pickle
import queue
import struct
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from corotrace.errors import CorotraceError, InputError, UsageError

# A worker that nobody has used for this long gives its memory back.
IDLE_EXIT_S = 60.0
_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Reply:
    """What came of one item."""

    value: Any = None
    error: str | None = None
    lasting: bool = True
    """The same item would give the same reply again, so that it is worth keeping."""
    fatal: CorotraceError | None = None
    """An error of the whole batch, not of this item."""


def attempt(work: Callable[[Any], Any], item: Any) -> Reply:
    """Do one item, so that whatever goes wrong stays with it."""
    try:
        return Reply(work(item))
    except InputError as error:
        from_the_disk = getattr(error.__cause__ or error.__context__, "errno", None) is not None
        return Reply(error=str(error), lasting=not from_the_disk)
    except CorotraceError as error:
        return Reply(fatal=error)
    except MemoryError:
        return Reply(error="ran out of memory; try fewer --jobs", lasting=False)
    except Exception as error:
        return Reply(error=describe_bug(error), lasting=False)


def describe_bug(error: Exception) -> str:
    """One line that is enough to report an error that nobody foresaw."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"unexpected {type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}: {error}"


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(_LENGTH.pack(len(message)))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """The next message. Raises EOFError when the other end is gone."""
    (length,) = _LENGTH.unpack(_read_exactly(pipe, _LENGTH.size))
    return _read_exactly(pipe, length)


def _read_exactly(pipe: IO[bytes], length: int) -> bytes:
    data = pipe.read(length)
    if len(data) < length:
        raise EOFError
    return data


def _listen(pipe: IO[bytes], requests: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes however the parent ends, even by a kill, and this process ends with it, busy or not."""
    try:
        while True:
            requests.put(receive(pipe))
    finally:
        os._exit(0)


def _load(job: bytes) -> Callable[[Any], Any]:
    surroundings, work = pickle.loads(job)
    if surroundings:
        folder, sys.path[:] = surroundings
        os.chdir(folder)
    return pickle.loads(work)


def main() -> None:
    # Libraries may print or read: take the pipes away from them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    try:
        while True:
            job, item = pickle.loads(requests.get(timeout=IDLE_EXIT_S))
            try:
                if job is not None:
                    work = _load(job)
                reply = pickle.dumps(attempt(work, pickle.loads(item)))
            except Exception as error:
                reply = pickle.dumps(Reply(fatal=UsageError(f"a worker cannot take this job: {describe_bug(error)}")))
            send(outgoing, reply)
    finally:
        os._exit(0)
