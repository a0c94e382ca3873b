"""An ECG as the files of each output format. Writers return bytes, and leave the disk to their caller."""

from collections.abc import Callable

import numpy as np

from corotrace.ecg import LEADS, RATE_HZ, Ecg
from corotrace.formats.edf import edf_files
from corotrace.formats.wfdb_record import wfdb_files


def signal_csv(ecg: Ecg) -> bytes:
    """`time_s` and the twelve leads at 500 Hz, in mV to three decimals, blank where nothing was recorded."""
    signals = ecg.resampled().signals
    table = np.vstack([np.arange(signals.shape[1]) / RATE_HZ, signals], dtype=float).T
    known = np.isfinite(table)
    thousandths = np.rint(np.where(known, table, 0) * 1000).astype(np.int64)
    size = np.abs(thousandths)

    # Every cell is laid out at one width as sign, digits, point, three decimals and comma. Zero bytes pad it.
    digits = max(4, len(str(size.max())))
    cells = np.zeros((digits + 3, *table.shape), np.uint8)
    cells[0] = (thousandths < 0) * ord("-")
    cells[-5] = ord(".")
    for power in range(digits):
        shown = True if power < 4 else size > 0
        size, digit = np.divmod(size, 10)
        cells[-2 - power - (power >= 3)] = (digit + ord("0")) * shown
    cells *= known
    cells[-1] = ord(",")
    cells[-1, :, -1] = ord("\n")
    return f"time_s,{','.join(LEADS)}\n".encode() + cells.transpose(1, 2, 0).tobytes().translate(None, b"\0")


def csv_files(ecg: Ecg, name: str) -> dict[str, bytes]:
    return {f"{name}.csv": signal_csv(ecg)}


WRITERS: dict[str, Callable[[Ecg, str], dict[str, bytes]]] = {"csv": csv_files, "wfdb": wfdb_files, "edf": edf_files}
"""Each takes an ECG and a bare name, and returns its files' contents by file name, with the main file last."""
