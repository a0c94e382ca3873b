"""PR, QRS and QT against LUDB's cardiologists, and the time they take, beside NeuroKit2.

The thresholds in `corotrace.beats.waves` were chosen on the first, third, fifth... record. The rest are scored here.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import DATA
from corotrace.beats import find_beats, measure
from corotrace.ecg import LEADS, RATE_HZ, Ecg
from corotrace.reading import read
from training.ptbxl import as_printed

MARKED_LEADS = ("II", "V2", "V5")
# NeuroKit2's default method and its fastest. It is always scored on the marked leads, which come first.
ALL_LEADS = tuple(dict.fromkeys(MARKED_LEADS + LEADS))
PEER_SETTINGS = (("dwt", MARKED_LEADS), ("prominence", MARKED_LEADS), ("prominence", ALL_LEADS))
INTERVALS = ("pr_ms", "qrs_ms", "qt_ms")
# Marks of one QRS in different leads peak within this many samples of each other.
SAME_QRS = 50


def marked_intervals(waves: pd.DataFrame) -> np.ndarray:
    """One record's intervals: for each beat the earliest onset to the latest offset, then the median over beats."""
    p, qrs, t = (waves[waves["wave"] == name].sort_values("peak") for name in ("P", "QRS", "T"))
    beat = (qrs["peak"].diff() > SAME_QRS).cumsum()
    beats = qrs.groupby(beat).agg(onset=("onset", "min"), offset=("offset", "max"), leads=("lead", "nunique"))
    p_onset = p.groupby(np.searchsorted(beats["onset"], p["peak"]))["onset"].min()
    t_offset = t.groupby(np.searchsorted(beats["onset"], t["peak"]) - 1)["offset"].max()
    lengths = pd.concat([beats["onset"] - p_onset, beats["offset"] - beats["onset"], t_offset - beats["onset"]], axis=1)
    return lengths.loc[beats.index[beats["leads"] == len(MARKED_LEADS)]].median().to_numpy() * 1000 / RATE_HZ


def held_out_records() -> tuple[list[Ecg], np.ndarray]:
    held_out = list(pd.read_csv(DATA / "ludb" / "waves.csv", dtype={"record": str}).groupby("record"))[1::2]
    ecgs = [read(DATA / "ludb" / "records" / f"{name}.hea")[0].ecg for name, _ in held_out]
    return ecgs, np.array([marked_intervals(waves) for _, waves in held_out])


def our_intervals(ecgs: list[Ecg]) -> tuple[np.ndarray, float]:
    start = time.process_time()
    measured = [measure(find_beats(ecg)) for ecg in ecgs]
    return np.array([[each[name] for name in INTERVALS] for each in measured]), time.process_time() - start


def neurokit_intervals(
    ecgs: list[Ecg], marked: np.ndarray, python: str, method: str, leads: tuple[str, ...]
) -> tuple[str, np.ndarray, float] | None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "signals.npy"
        np.save(path, [[ecg[lead] for lead in leads] for ecg in ecgs])
        # -P keeps this folder's modules from shadowing the peer's own imports.
        command = [python, "-P", Path(__file__).with_name("neurokit_peer.py"), path, method]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"NeuroKit2 did not run (see --neurokit): {done.stderr.strip().splitlines()[-1]}")
        return None
    result = json.loads(done.stdout)
    # NeuroKit2 marks each lead alone. Each interval gets the better of two ways to join them: median or outermost.
    marks = np.array(result["marks"])[:, : len(MARKED_LEADS)].T
    joined = np.nanmedian(marks, axis=1), (*np.nanmin(marks[:2], axis=1), *np.nanmax(marks[2:], axis=1))
    middle, outer = (np.column_stack([onset - p, offset - onset, t - onset]) for p, onset, offset, t in joined)
    errors = np.nanmedian(np.abs([middle - marked, outer - marked]), axis=1)
    intervals = np.where(errors[0] <= errors[1], middle, outer)
    return f"NeuroKit2 {result['version']}, {method}, {len(leads)} leads", intervals, result["cpu_s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--neurokit", default=sys.executable, metavar="PYTHON", help="a Python that has neurokit2")
    python = parser.parse_args().neurokit
    ecgs, marked = held_out_records()

    results = [
        ("corotrace, 12 leads", *our_intervals(ecgs)),
        ("corotrace, the 2.5 s of a 3x4+1 page", *our_intervals([as_printed(ecg) for ecg in ecgs])),
        ("corotrace, at 100 Hz", *our_intervals([ecg.resampled(100) for ecg in ecgs])),
        *(neurokit_intervals(ecgs, marked, python, *setting) for setting in PEER_SETTINGS),
    ]
    print(f"{len(ecgs)} records, {np.isfinite(marked[:, 0]).sum()} with P waves. Targets: 8, 6 and 12 ms.")
    print("Median absolute error (90th percentile; bias; records measured)")
    for name, intervals, cpu_s in filter(None, results):
        print(f"{name}: {1000 * cpu_s / len(ecgs):.1f} CPU ms a record")
        for interval, error in zip(INTERVALS, (intervals - marked).T, strict=True):
            error = error[np.isfinite(error)]
            middle, high = np.quantile(np.abs(error), (0.5, 0.9))
            print(f"  {interval:<7}{middle:5.1f} ({high:.0f}; {np.median(error):+.0f}; {error.size})")


if __name__ == "__main__":
    main()
