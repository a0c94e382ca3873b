"""Reading and writing each format, in CPU ms for a ten-second ECG, beside the library that one would use instead.

A peer only decodes its file. corotrace also puts the leads in order, derives missing ones and checks the signal.
"""

import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import pypdfium2
import wfdb
from ecgdatakit import FileParser

from benchmarks import sample_pdfs
from benchmarks.sample_exports import EXPORTS, known_ecg, save
from corotrace.ecg import LEADS
from corotrace.formats.writers import WRITERS
from corotrace.paper.pdf import pdf_sheets
from corotrace.reading import read

_Job = Callable[[], object]


def cpu_ms(job: _Job, repeats: int = 7) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times) * 1000


def comparisons(folder: Path) -> dict[str, tuple[_Job, str, _Job]]:
    ecg = known_ecg()
    files = {kind: save(export(ecg), folder) for kind, export in EXPORTS.items()}
    peers: dict[str, tuple[str, Callable[[Path], object]]] = {
        "csv": ("pandas", pd.read_csv),
        "wfdb": ("wfdb", partial(wfdb.read_record, layout="uniform")),
        **dict.fromkeys(("muse", "sierra", "aecg", "dicom", "scp", "edf"), ("ecgdatakit", FileParser.parse)),
    }
    jobs: dict[str, tuple[_Job, str, _Job]] = {
        f"read {kind}": (partial(read, files[kind]), name, partial(peer, files[kind]))
        for kind, (name, peer) in peers.items()
    }
    frame = pd.DataFrame(ecg.signals.T, columns=LEADS)
    jobs["write csv"] = partial(WRITERS["csv"], ecg, "a"), "pandas", partial(frame.to_csv, float_format="%.3f")
    page = sample_pdfs.pdf([sample_pdfs.muse_page(ecg)])
    jobs["trace a vector PDF"] = (
        lambda: list(pdf_sheets(page)),
        "only rendering it",
        lambda: pypdfium2.PdfDocument(page)[0].render(scale=200 / 72),
    )
    return jobs


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for task, (ours, peer, theirs) in comparisons(Path(folder)).items():
            print(f"{task:20} {cpu_ms(ours):6.1f} ms    {peer:18} {cpu_ms(theirs):6.1f} ms")


if __name__ == "__main__":
    main()
