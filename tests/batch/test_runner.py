import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from corotrace.batch import Runner, Store, run_batch
from corotrace.errors import Cancelled, InputError, UsageError


def in_order(outcomes):
    return sorted(outcomes, key=lambda outcome: outcome.index)


def test_a_failure_a_bug_a_crash_and_a_hang_each_stay_with_their_item():
    def work(item):
        if item == "bad":
            raise InputError("not an ECG")
        if item == "crash":
            os._exit(9)
        if item == "hang":
            time.sleep(600)
        print("noise on standard output")
        return 10 // item

    items = [1, "bad", 2, "crash", 0, "hang", 5]
    outcomes = in_order(run_batch(work, items, Runner(jobs=2), timeout_s=5))
    assert [outcome.value for outcome in outcomes] == [10, None, 5, None, None, None, 2]
    errors = [outcome.error for outcome in outcomes if outcome.error]
    for error, words in zip(errors, ["not an ECG", "crashed", "ZeroDivisionError", "no result in 5 s"], strict=True):
        assert words in error


def test_an_item_whose_worker_is_killed_once_gets_another(tmp_path):
    def work(item):
        if not (tmp_path / item).exists():
            (tmp_path / item).touch()
            os._exit(9)
        return item

    assert [outcome.value for outcome in in_order(run_batch(work, "ab"))] == ["a", "b"]


def test_a_single_item_runs_in_this_process_and_several_in_single_threaded_workers():
    def work(_):
        import cv2
        from threadpoolctl import threadpool_info

        return os.getpid(), max(cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info()))

    assert next(run_batch(work, [0])).value[0] == os.getpid()
    for outcome in run_batch(work, [0, 1], Runner(jobs=1)):
        assert outcome.value[0] != os.getpid()
        assert outcome.value[1] == 1


def test_a_wrong_call_ends_the_batch():
    def work(_):
        raise UsageError("no such model")

    with pytest.raises(UsageError, match="no such model"):
        list(run_batch(work, [0, 1]))


def test_progress_counts_every_item():
    calls = []
    list(run_batch(abs, [1, 2, 3], Runner(progress=lambda *call: calls.append(call)), label="Reading"))
    assert calls == [("Reading", done, 3) for done in range(4)]


def test_cancelling_does_not_wait_for_running_items():
    cancel = threading.Event()
    started = time.monotonic()
    with pytest.raises(Cancelled):
        for _ in run_batch(time.sleep, [0, 600, 600], Runner(jobs=2, cancel=cancel)):
            cancel.set()
    assert time.monotonic() - started < 60


def test_results_and_refusals_are_resumed_but_crashes_and_disk_errors_are_tried_again(tmp_path):
    def work(item):
        if item == "bad":
            raise InputError("not an ECG")
        if item == "crash":
            os._exit(9)
        if item == "unplugged":
            try:
                (tmp_path / "gone").read_bytes()
            except OSError:
                raise InputError("cannot be opened") from None
        return item.encode()

    def run():
        return in_order(run_batch(work, ["a", "bad", "crash", "unplugged"], store=Store(tmp_path / "store"), key=str))

    first, second = run(), run()
    assert [(o.value, o.error) for o in first] == [(o.value, o.error) for o in second]
    assert [outcome.resumed for outcome in second] == [True, True, False, False]


def test_a_torn_entry_of_the_store_counts_as_missing(tmp_path):
    store = Store(tmp_path)
    store.put("key", b"a result")
    assert store.get("key") == b"a result"
    (tmp_path / "key").write_bytes((tmp_path / "key").read_bytes()[:-1])
    assert store.get("key") is None


@pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX lock")
def test_busy_workers_end_when_their_parent_is_killed(tmp_path):
    import fcntl

    script = f"""
import fcntl, pathlib, time
from corotrace.batch import Runner, run_batch
def work(name):
    held = open({str(tmp_path)!r} + "/lock", "w")
    fcntl.flock(held, fcntl.LOCK_SH)
    pathlib.Path({str(tmp_path)!r}, name).touch()
    time.sleep(100)
list(run_batch(work, "ab", Runner(jobs=2)))
"""
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        while not ((tmp_path / "a").exists() and (tmp_path / "b").exists()):
            assert parent.poll() is None
            time.sleep(0.05)
        parent.send_signal(signal.SIGKILL)
    killed = time.monotonic()
    with (tmp_path / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
    assert time.monotonic() - killed < 30
