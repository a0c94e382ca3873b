"""Count metrics beside PyCM and scikit-learn, the bootstrap beside SciPy, and the whole metrics command."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pycm
from scipy import stats
from sklearn import metrics as sk

from benchmarks.coverage import Scenario, simulate
from benchmarks.processes import corotrace
from corotrace.metrics import MetricOptions, confusion_matrix, evaluate_table, from_confusion

RESAMPLES = 2000
SHARES = (0.012, 0.017, 0.333, 0.348, 0.29)


def table(rows: int, models: int = 1, rows_each: int = 1) -> pd.DataFrame:
    patients = rows // rows_each
    return simulate(Scenario("", patients, SHARES, 2.0, rows_each), patients, np.random.default_rng(0), models)


def cpu_s(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def counts(actual: np.ndarray, predicted: np.ndarray, kind: str) -> None:
    """scikit-learn is timed for its confusion matrix alone, too: the least that it could be asked for."""

    def with_scikit_learn() -> None:
        sk.multilabel_confusion_matrix(actual, predicted)
        sk.precision_recall_fscore_support(actual, predicted)
        sk.matthews_corrcoef(actual, predicted)
        sk.cohen_kappa_score(actual, predicted)

    ours = cpu_s(lambda: from_confusion(confusion_matrix(actual, predicted), options=MetricOptions(0)), 3)
    peers = {
        "PyCM": cpu_s(lambda: pycm.ConfusionMatrix(actual, predicted), 2),
        "scikit-learn": cpu_s(with_scikit_learn),
        "its confusion matrix alone": cpu_s(lambda: sk.confusion_matrix(actual, predicted)),
    }
    others = ", ".join(f"{name} {seconds:.2f} s ({seconds / ours:.1f}x)" for name, seconds in peers.items())
    print(f"Count metrics of {len(actual):,} {kind}: {ours:.3f} s; {others}")


def bootstrap() -> None:
    """The peer gets only each class's AUC and F1; corotrace gives all its figures."""
    frame = table(2822)
    actual, predicted = (pd.factorize(frame[column], sort=True)[0] for column in ("label", "predicted"))
    truth, scores = np.eye(5, dtype=bool)[actual], frame.filter(like="p_").to_numpy()

    def statistic(rows: np.ndarray) -> np.ndarray:
        areas = sk.roc_auc_score(truth[rows], scores[rows], average=None)
        return np.r_[areas, sk.f1_score(actual[rows], predicted[rows], average=None)]

    ours = cpu_s(lambda: evaluate_table(frame, MetricOptions(RESAMPLES)), 3)
    rows = (np.arange(len(frame)),)
    peer = cpu_s(lambda: stats.bootstrap(rows, statistic, n_resamples=RESAMPLES, method="percentile", vectorized=False))
    print(f"{RESAMPLES:,} resamples of 2,822 rows: {ours:.2f} s; SciPy, scikit-learn {peer:.1f} s ({peer / ours:.0f}x)")


def command(rows: int, models: int, rows_each: int = 1) -> None:
    with tempfile.TemporaryDirectory() as name:
        table(rows, models, rows_each).to_csv(Path(name) / "predictions.csv", index=False)
        cost = corotrace("metrics", Path(name) / "predictions.csv", "-o", Path(name) / "out")
    print(f"corotrace metrics, {rows:,} rows x {models}: {cost.cpu_s:.1f} s of CPU, {cost.peak_mb:,.0f} MB")


def main() -> None:
    frame = table(1_000_000)
    counts(*(pd.factorize(frame[column], sort=True)[0] for column in ("label", "predicted")), "integers")
    counts(*(frame[column].to_numpy(object) for column in ("label", "predicted")), "Python strings")
    counts(*(frame[column].to_numpy(str) for column in ("label", "predicted")), "NumPy strings")
    bootstrap()
    command(2822, 1)
    command(2822, 11)
    command(100_000, 1, rows_each=2)
    command(1_000_000, 1, rows_each=2)
    if "--full" in sys.argv:
        command(1_000_000, 1)
        command(100_000, 10)


if __name__ == "__main__":
    main()
