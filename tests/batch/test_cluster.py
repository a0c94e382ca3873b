"""A real Dask scheduler and two worker processes, all on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

import corotrace
from corotrace.batch import Runner, executors, run_batch

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:

        def start(*arguments):
            common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", folder / "scheduler.json"],
                stderr=subprocess.DEVNULL,
                env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)},
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((folder / "scheduler.json").read_text())["address"], workers, scheduler


def test_a_crash_or_a_hang_on_the_cluster_fails_alone(cluster):
    def work(item):
        return {"crash": lambda: os._exit(9), "hang": lambda: time.sleep(600)}.get(item, item.upper)()

    outcomes = run_batch(work, ["a", "crash", "hang", "b"], Runner(scheduler=cluster[0]), timeout_s=5)
    found = {outcome.item: outcome.value or outcome.error.split()[0] for outcome in outcomes}
    assert found == {"a": "A", "crash": "crashed", "hang": "gave", "b": "B"}
    assert [worker.poll() for worker in cluster[1]] == [None, None]


def test_the_folds_of_a_study_give_a_local_runs_predictions(cluster, tmp_path):
    rng = np.random.default_rng(0)
    ill = np.arange(80) % 2
    pd.DataFrame({"label": np.where(ill, "CAD", "none"), "troponin": rng.normal(ill)}).to_csv(
        tmp_path / "cohort.csv", index=False
    )
    here, there = (
        corotrace.run_study(tmp_path / "cohort.csv", tmp_path / name, models=["logistic"], folds=3, scheduler=address)
        for name, address in (("here", None), ("there", cluster[0]))
    )
    pd.testing.assert_frame_equal(here.predictions, there.predictions)


def test_results_equal_a_local_runs_though_a_worker_is_killed_in_mid_run(cluster, tmp_path, write_ecgs):
    address, workers, _ = cluster
    folder = write_ecgs(tmp_path / "in", *(f"{number}.csv" for number in range(30)))
    (folder / "empty.png").touch()

    def kill_one(label, done, total):
        if done == 3:
            workers[0].kill()

    for command in (corotrace.predict, corotrace.digitize):
        here, there = tmp_path / command.__name__ / "here", tmp_path / command.__name__ / "there"
        command(folder, there, scheduler=address, progress=kill_one)
        command(folder, here)
        results = [path for path in here.iterdir() if path.is_file()]
        assert len(results) >= 3
        assert all(path.read_bytes() == (there / path.name).read_bytes() for path in results)
    assert workers[0].wait() != 0


def test_losing_the_scheduler_ends_the_run_with_a_message(cluster):
    address, _, scheduler = cluster
    with pytest.raises(corotrace.UsageError, match="the cluster cannot go on"):
        for _ in run_batch(time.sleep, [0.01] * 400, Runner(scheduler=address)):
            scheduler.kill()


def test_a_scheduler_that_does_not_answer_is_a_wrong_call(monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_TIMEOUT_S", 0.5)
    with socket.socket() as ours, pytest.raises(corotrace.UsageError, match="no Dask scheduler answers"):
        ours.bind(("127.0.0.1", 0))
        list(run_batch(abs, [1], Runner(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")))
