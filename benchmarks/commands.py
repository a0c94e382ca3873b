"""Every command, through the command line and the Python API, on a small and a large input, with peak memory.

The command line is timed from a cold start. The API is timed around its one call, once its libraries are imported.
The baseline is the least that any tool must do: a cold Python that only decodes the same inputs, on one core, with
Pillow, pypdfium2, wfdb, ecgdatakit or pandas.

Name commands to time only those. `--full` makes the large inputs ten times the size.
"""

import argparse
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import DATA, Cost, copies, corotrace, pages, python, records

API_NAMES = {"metrics": "evaluate", "study": "run_study"}
CALL = """
import time, corotrace
call = corotrace.{function}
started = time.perf_counter()
call(*{arguments!r}, **{options!r})
print(time.perf_counter() - started)
"""
DECODE = """
import pathlib, sys
given = pathlib.Path(sys.argv[1])
for path in given.rglob("*.*") if given.is_dir() else [given]:
    if path.suffix == ".hea":
        import wfdb
        wfdb.read_record(path, layout="uniform")
    elif path.suffix == ".pdf":
        import pypdfium2
        [page.render(200 / 72) for page in pypdfium2.PdfDocument(path)]
    elif path.suffix in (".csv", ".xlsx"):
        import pandas
        pandas.read_csv(path) if path.suffix == ".csv" else pandas.read_excel(path, engine="calamine")
    elif path.suffix in (".xml", ".scp", ".dcm"):
        import ecgdatakit
        ecgdatakit.FileParser.parse(path)
    elif path.suffix.lower() in (".png", ".jpg", ".jpeg", ".tif", ".bmp", ".webp"):
        from PIL import Image
        Image.open(path).load()
"""


@dataclass(frozen=True)
class Job:
    command: str
    what: str
    source: Path | None
    options: Mapping[str, str | bool] = field(default_factory=dict)

    @property
    def flags(self) -> list[str]:
        return [f"--{name}" if value is True else f"--{name}={value}" for name, value in self.options.items()]


def jobs(scratch: Path, scale: int) -> Iterator[Job]:
    """In an order in which the studies come before the use of their models."""
    photo, pdf, record = pages("photos")[-1], pages("pdf")[-1], records()[-1]
    count = 10 * scale
    mixed = pages("photos", "clinic", "renders", "hospital")
    many_pages = copies(mixed[:: max(1, len(mixed) // count)], count, scratch / "pages")
    many_signals = copies(records()[::-1], 300 * scale, scratch / "signals")
    inputs = {
        "one photo": photo,
        "one vector PDF": pdf,
        "one signal file": record,
        f"{count} pages": many_pages,
        f"{300 * scale:,} signal files": many_signals,
    }
    yield from (Job("predict", what, source) for what, source in inputs.items())
    yield Job("predict", "device exports", DATA / "exports")
    yield from (Job("digitize", what, source) for what, source in inputs.items())
    yield from (Job("digitize", "signal files, " + kind, many_signals, {"format": kind}) for kind in ("wfdb", "edf"))
    yield Job("clean", "one photo, with steps", photo, {"steps": True})
    yield Job("clean", f"{count} pages", many_pages)
    yield from (Job("metrics", f"{rows:,} rows", _predictions(scratch, rows)) for rows in (300, 30_000 * scale))
    table = DATA / "tables" / "z-alizadeh-sani.xlsx"
    yield Job("study", "303 table rows", table, {"label": "Cath"} | ({} if scale > 1 else {"models": "logistic,svm"}))
    cohort = Job("study", f"{170 * scale:,} signal files", _cohort(scratch, 170 * scale))
    yield cohort if scale > 1 else Job("study", cohort.what, cohort.source, {"models": "logistic,svm"})
    if (model := _folder(scratch, cohort, "cli") / "model").exists():
        yield Job("predict", "signal files, saved model", many_signals, {"model": str(model)})
    yield Job("demo", "", None)


def _predictions(scratch: Path, rows: int) -> Path:
    rng = np.random.default_rng(0)
    classes = np.array(["NOR", "LAD", "LCX", "RCA"])
    truth = rng.integers(len(classes), size=rows)
    odds = np.exp(rng.normal(size=(rows, len(classes))) + 2 * np.eye(len(classes))[truth])
    frame = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=[f"p_{name}" for name in classes])
    frame.assign(label=classes[truth]).to_csv(path := scratch / f"predictions-{rows}.csv", index=False)
    return path


def _cohort(scratch: Path, rows: int) -> Path:
    labels = pd.read_csv(DATA / "ptbxl" / "labels.csv").query("label in ('NOR', 'LAD', 'LCX', 'RCA')")
    chosen = labels.groupby("label").tail(rows // 4 + 1).tail(rows)[["file", "label", "patient"]]
    chosen.assign(file=[DATA / "ptbxl" / file for file in chosen.file]).to_csv(scratch / "cohort.csv", index=False)
    return scratch / "cohort.csv"


def _folder(scratch: Path, job: Job, route: str) -> Path:
    return scratch / route / f"{job.command} {job.what}".strip()


def through_the_api(job: Job, output: Path) -> tuple[float, Cost]:
    arguments = [str(path) for path in (job.source, output) if path]
    options = {name: str(value).split(",") if name == "models" else value for name, value in job.options.items()}
    cost = python(
        "-c", CALL.format(function=API_NAMES.get(job.command, job.command), arguments=arguments, options=options)
    )
    return float(cost.output.split()[-1]), cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", metavar="COMMAND")
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    print("| Command | Input | Command line | Its CPU | Peak memory | API | Peak memory | Decoding alone |")
    print("|---" * 8 + "|")
    usage = min((corotrace("--help") for _ in range(3)), key=lambda cost: cost.wall_s)
    print(f"| `--help` | | {usage.wall_s:.2f} s | {usage.cpu_s:.2f} s | | | | |")
    decoding: dict[Path | None, str] = {None: ""}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for job in jobs(scratch, 10 if arguments.full else 1):
            if arguments.commands and job.command not in arguments.commands:
                continue
            source = [job.source] if job.source else []
            cli = corotrace(job.command, *source, "-o", _folder(scratch, job, "cli"), *job.flags)
            api_s, api = through_the_api(job, _folder(scratch, job, "api"))
            if job.source not in decoding:
                decoding[job.source] = f"{python('-c', DECODE, job.source).wall_s:.2f} s"
            print(
                f"| `{job.command}` | {job.what} | {cli.wall_s:.2f} s | {cli.cpu_s:.2f} s | {cli.peak_mb:.0f} MB "
                f"| {api_s:.2f} s | {api.peak_mb:.0f} MB | {decoding[job.source]} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
