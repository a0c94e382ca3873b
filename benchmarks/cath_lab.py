"""Joining and checking untidy sheets of ECGs and angiographies, beside a plain loop over their rows."""

import csv
import datetime as dt
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from dateutil import parser

from corotrace.formats.sheet import read_sheet
from corotrace.formats.sheet_writer import workbook_bytes
from corotrace.study.angiography import label_cohort
from corotrace.study.angiography_options import AngiographyOptions
from corotrace.study.stenosis_cells import read_span

OBSTRUCTED = (
    "80",
    "80%",
    "70",
    "70-90%",
    ">70",
    "≥ 70 %",
    "CTO",
    "occluded",
    "Stenotic",
    " 99 ",
    "72,5",
    "prox 40%, mid 90%",
)
OPEN = ("0", "30%", "69", "40–60%", "<50", "<70", "Normal", "normal ", "mild")
LEFT_MAIN = {True: ("50", "60%", ">50"), False: ("0", "49%", "Normal", "<50")}
DATE_FORMS = ("%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d", "%d-%b-%y", "%Y%m%d")


def make_sheets(folder: Path, ecgs: int, seed: int = 0) -> tuple[Path, AngiographyOptions, dict[str, str]]:
    """Write both sheets. Returns that of the ECGs, the options, and the label of each file that should have one."""
    rng = random.Random(seed)
    ecg_rows: list[list[str]] = []
    angio_rows, truth, patient = [], {}, 0
    while len(ecg_rows) < ecgs:
        patient += 1
        day = dt.date(2015, 1, 1) + dt.timedelta(rng.randrange(3000))
        # A repeat comes 20 days later, so that an ECG between the two belongs to the second.
        visits = rng.choice([0, 1, 1, 1, 1, 1, 2])
        labels = []
        for visit in range(visits):
            lad, lcx, rca, left_main = (rng.random() < share for share in (0.5, 0.3, 0.3, 0.05))
            cells = [rng.choice(OBSTRUCTED if found else OPEN) for found in (lad, lcx, rca)]
            vessels = {"LAD": lad or left_main, "LCX": lcx or left_main, "RCA": rca}
            labels.append("+".join(name for name, found in vessels.items() if found) or "NOR")
            if rng.random() < 0.04:
                cells[2], labels[-1] = rng.choice(["", "50-80%", "see report"]), ""
            when = (day + dt.timedelta(20 * visit)).strftime(rng.choice(DATE_FORMS))
            angio_rows.append(
                [rng.choice([f"{patient}", f"{patient:07}"]), when, *cells, rng.choice(LEFT_MAIN[left_main])]
            )
        for offset in rng.sample(
            [-90, -31, -30, -7, -1, 0, 1, 12, 21, 60], min(rng.randint(1, 3), ecgs - len(ecg_rows))
        ):
            name = f"ecg/{len(ecg_rows)}.jpg"
            ecg_rows.append([name, f"{patient:07}", (day + dt.timedelta(offset)).strftime(rng.choice(DATE_FORMS))])
            if -30 <= offset <= 20 * (visits - 1) and visits and labels[offset > 0]:
                truth[name] = labels[offset > 0]
    sheets = {
        "ecgs.csv": ([], ["File", "Patient ID", "ECG date"], ecg_rows),
        "cath.csv": (["Cath lab export"], ["MRN ", "Cath date", "LAD %", "LCx %", "RCA %", "Left main"], angio_rows),
    }
    for name, (title, header, rows) in sheets.items():
        rng.shuffle(rows)
        with (folder / name).open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, delimiter=";" if title else ",").writerows([title, header, *rows])
    options = AngiographyOptions(
        stenosis="LAD=LAD %,LCX=LCx %,RCA=RCA %,LM=Left main",
        angiography=folder / "cath.csv",
        ecg_date="ECG date",
        angio_date="Cath date",
    )
    return folder / "ecgs.csv", options, truth


def plain_loop(folder: Path) -> int:
    """Every date through dateutil, every cell through our own reader of one cell, and a dictionary of patients."""
    by_patient: dict[int, list[dt.datetime]] = {}
    with (folder / "cath.csv").open(encoding="utf-8", newline="") as stream:
        for patient, when, *cells in list(csv.reader(stream, delimiter=";"))[2:]:
            if all(read_span(cell.strip(), 70) for cell in cells):
                by_patient.setdefault(int(patient), []).append(parser.parse(when, dayfirst=not when[:4].isdigit()))
    kept = 0
    with (folder / "ecgs.csv").open(encoding="utf-8", newline="") as stream:
        for _, patient, when in list(csv.reader(stream))[2:]:
            taken = parser.parse(when, dayfirst=not when[:4].isdigit())
            kept += any(0 <= (done - taken).days <= 30 for done in by_patient.get(int(patient), []))
    return kept


def as_workbook(path: Path) -> Path:
    """The same cells, all as text, in an .xlsx file."""
    path.with_suffix(".xlsx").write_bytes(workbook_bytes({"Sheet": read_sheet(path).cells}))
    return path.with_suffix(".xlsx")


def join(path: Path, options: AngiographyOptions, truth: dict[str, str]) -> str:
    started = time.process_time()
    result = label_cohort(read_sheet(path), options)
    cpu_s = time.process_time() - started
    exact = dict(zip(result.sheet.text("File"), result.labels, strict=True)) == truth
    return f"{cpu_s:.2f} s of CPU, labels exactly as made: {exact}"


def main() -> None:
    for ecgs in (2000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            path, options, truth = make_sheets(folder, ecgs)
            print(f"{ecgs:,} ECGs from CSV: {join(path, options, truth)}")
            started = time.process_time()
            plain_loop(folder)
            print(f"  a plain loop: {time.process_time() - started:.2f} s")
            options = replace(options, angiography=as_workbook(folder / "cath.csv"))
            print(f"  from workbooks: {join(as_workbook(path), options, truth)}")


if __name__ == "__main__":
    main()
