"""The batch runner on an archive: 2,000 signal files, two cores against one, ten times the files, and repeated runs.

Name the parts to run: `signals`, `cores`, `growth`. `--full` takes 200 pages for `cores`, and 2,000 against 20,000
files for `growth`. The default is a fifth of the pages and a quarter of the files.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.processes import DATA, Cost, copies, corotrace, pages, records


def run(command: str, what: str, folder: Path, jobs: int = 2, *, repeat: bool = True) -> Cost:
    """Print a row for a first run, with the share of its time that the same command takes again."""
    arguments = (command, folder, "-o", f"{folder}-{command}-{jobs}", "--jobs", jobs)
    cost = corotrace(*arguments)
    again = corotrace(*arguments) if repeat else None
    share = f"{again.wall_s:.2f} s ({again.wall_s / cost.wall_s:.3f}), {again.cpu_s:.1f} s CPU" if again else ""
    figures = f"{cost.wall_s:.1f} s | {cost.cpu_s:.1f} s | {cost.peak_mb:.0f} MB"
    print(f"| `{command}` | {what} | {jobs} | {figures} | {share} |", flush=True)
    return cost


def signals(scratch: Path, full: bool) -> str:
    folder = copies(records(), 2000, scratch / "records")
    first = run("predict", "2,000 WFDB records, 100 Hz", folder)
    corotrace("digitize", DATA / "ptbxl" / "records500", "-o", scratch / "csv")
    tables = copies(sorted((scratch / "csv").rglob("*_hr.csv")), 2000, scratch / "tables")
    second = run("predict", "2,000 CSV tables, 500 Hz", tables)
    if full:
        run("digitize", "2,000 WFDB records, 100 Hz", folder)
    return f"2,000 signal files: {first.wall_s:.1f} s as WFDB, {second.wall_s:.1f} s as CSV (target 20 s)"


def cores(scratch: Path, full: bool) -> str:
    count, sources = 200 if full else 40, pages("hospital", "renders", "scans", "clinic")
    folder = copies(sources[:: max(1, len(sources) // count)], count, scratch / "pages")
    one, two = (run("digitize", f"{count} pages", folder, jobs, repeat=jobs == 2) for jobs in (1, 2))
    return f"Two cores against one: {one.wall_s / two.wall_s:.2f} times (target 1.8 on 200 pages)"


def growth(scratch: Path, full: bool) -> str:
    small, large = (
        run("predict", f"{count:,} WFDB records, 100 Hz", copies(records(), count, scratch / f"records-{count}"))
        for count in ((2000, 20_000) if full else (500, 5000))
    )
    return (
        f"Ten times the files: {large.wall_s / small.wall_s:.1f} times the time (target 11), "
        f"{large.cpu_s / small.cpu_s:.1f} times the CPU, {large.peak_mb / small.peak_mb:.2f} times the memory "
        "(target 1.3)"
    )


PARTS = {part.__name__: part for part in (signals, cores, growth)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    if set(arguments.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    print("| Command | Input | Jobs | Time | CPU | Peak memory | Repeated (share; target 0.1) |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = [PARTS[name](Path(scratch), arguments.full) for name in arguments.parts or PARTS]
    print("", *verdicts, sep="\n")


if __name__ == "__main__":
    main()
