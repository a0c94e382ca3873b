"""NeuroKit2's side of `benchmarks.measurements`. It needs only NumPy and NeuroKit2, so it can run in another Python.

Usage: neurokit_peer.py SIGNALS.npy METHOD, the first holding (records, leads, samples) at 500 Hz. Prints JSON.
"""

import json
import sys
import time
import warnings

import neurokit2
import numpy as np

MARKS = ("ECG_P_Onsets", "ECG_R_Onsets", "ECG_R_Offsets", "ECG_T_Offsets")


def marks(leads: np.ndarray, method: str) -> list[list[float]]:
    """P onset, QRS onset, QRS offset and T offset in ms from the R peak, for each lead: the median over beats."""
    cleaned = [neurokit2.ecg_clean(lead, 500) for lead in leads]
    peaks = neurokit2.ecg_peaks(cleaned[0], 500)[1]["ECG_R_Peaks"]
    found = []
    for lead in cleaned:
        try:
            waves = neurokit2.ecg_delineate(lead, peaks, 500, method)[1]
            found.append([2 * np.nanmedian(np.array(waves[name], float) - peaks) for name in MARKS])
        except (ValueError, IndexError):
            found.append([np.nan] * len(MARKS))
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    records, method = np.load(sys.argv[1]), sys.argv[2]
    marks(records[0], method)
    start = time.process_time()
    results = [marks(leads, method) for leads in records]
    print(json.dumps({"marks": results, "cpu_s": time.process_time() - start, "version": neurokit2.__version__}))
