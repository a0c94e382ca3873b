"""How exactly real pages are read, how often their status is right, and what one page costs.

python -m benchmarks.pages [SET...]
"""

import argparse
import csv
import runpy
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps
from threadpoolctl import threadpool_limits

import corotrace
from benchmarks import processes
from benchmarks.processes import DATA

SCORED = ("renders", "scans", "photos", "pdf")
SETS = (*SCORED, "turned", "clinic", "hospital", "cost")
RIGHT_ABOVE_DB = 15


@cache
def scorer() -> dict[str, Any]:
    """The names in the scoring script that comes with the data."""
    return runpy.run_path(str(DATA.parent / "score_traces.py"))


def report_traces(name: str, pages: Path, truth: Path, output: Path) -> None:
    corotrace.digitize(pages, output)
    scores = scorer()["score"](truth, output)
    right = [page for page in scores if page.snr_db > RIGHT_ABOVE_DB and not page.wrong]
    passed = sum(page.status == "ok" for page in right)
    print(f"{name}: {scorer()['describe'](scores)}; {passed} of {len(right)} right pages above 15 dB are ok")


def grey_and_turned(folder: Path) -> Path:
    folder.mkdir()
    for number, path in enumerate(processes.pages("photos")):
        with Image.open(path) as photo:
            grey = ImageOps.exif_transpose(photo).convert("L")
        grey.rotate(90 * (1 + number % 3), expand=True).save(folder / f"{path.stem}.jpg", quality=92)
    return folder


def report_layouts(output: Path) -> None:
    summary = corotrace.digitize(DATA / "pages" / "clinic", output).summary.set_index("file")
    with (DATA / "truth" / "clinic.csv").open(newline="") as file:
        truth = {row["file"]: row["layout"] for row in csv.DictReader(file)}
    wrong = [name for name, layout in truth.items() if summary.layout[name] != layout]
    print(f"clinic: layout right on {len(truth) - len(wrong)} of {len(truth)} {wrong or ''}")


def report_hospital(output: Path) -> None:
    summary = corotrace.digitize(DATA / "pages" / "hospital", output).summary
    print("hospital:", summary.status.value_counts().to_dict(), summary.layout.value_counts().to_dict())


def report_cost(output: Path) -> None:
    """CPU time for a 10 MP photo on one core after start-up, beside the time that decoding it takes."""
    output.mkdir()
    cv2.setNumThreads(1)
    path, costs = output / "photo.jpg", []
    for source in processes.pages("photos")[::2]:
        with Image.open(source) as photo:
            zoom = np.sqrt(10e6 / photo.width / photo.height)
            ImageOps.scale(ImageOps.exif_transpose(photo), zoom).save(path, quality=92)
        with threadpool_limits(1), Image.open(path) as photo:
            started = time.process_time()
            photo.load()
            decoded = time.process_time()
            corotrace.read(path)
            costs.append((time.process_time() - decoded, decoded - started))
    reading_s, decoding_s = np.median(costs[1:], axis=0)
    peak_mb = processes.corotrace("digitize", path, "-o", output / "out").peak_mb
    print(f"a 10 MP photo: median {reading_s:.2f} s (decoding alone {decoding_s:.3f} s), {peak_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    reports = {"clinic": report_layouts, "hospital": report_hospital, "cost": report_cost}
    with tempfile.TemporaryDirectory() as scratch:
        for name in parser.parse_args().sets or SETS:
            output = Path(scratch, name)
            if name in SCORED:
                report_traces(name, DATA / "pages" / name, DATA / "truth" / name, output)
            elif name == "turned":
                report_traces(name, grey_and_turned(Path(scratch, "grey")), DATA / "truth" / "photos", output)
            else:
                reports[name](output)


if __name__ == "__main__":
    main()
