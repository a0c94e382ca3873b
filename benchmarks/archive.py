"""The batch runner on an archive: two cores against one, ten times the files, and a repeated run.

`--full` takes 200 pages, and 2,000 against 20,000 signal files. The default is a fifth of the pages and a quarter of
the signal files.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.processes import Cost, copies, corotrace, pages, records


def show(what: str, cost: Cost) -> None:
    print(f"{what:<44}{cost.wall_s:8.2f} s{cost.cpu_s:8.1f} s CPU{cost.peak_mb:7.0f} MB", flush=True)


def cores(scratch: Path, count: int) -> None:
    folder = copies(pages("hospital", "renders", "scans", "clinic"), count, scratch / "pages")
    one, two, again = (
        corotrace("digitize", folder, "-o", scratch / f"jobs-{jobs}", "--jobs", jobs) for jobs in (1, 2, 2)
    )
    show(f"digitize, {count} pages, one core", one)
    show(f"digitize, {count} pages, two cores", two)
    show("the same again", again)
    print(f"Two cores against one: {one.wall_s / two.wall_s:.2f} times (target 1.8 on 200 pages)")
    print(f"Repeating: {again.wall_s / two.wall_s:.3f} of the time (target 0.1)\n")


def growth(scratch: Path, few: int) -> None:
    costs = []
    for count in (few, 10 * few):
        folder = copies(records(), count, scratch / f"signals-{count}")
        first, again = (corotrace("predict", folder, "-o", scratch / f"out-{count}", "--jobs", 2) for _ in range(2))
        show(f"predict, {count:,} signal files, two cores", first)
        show("the same again", again)
        print(f"Repeating: {again.wall_s / first.wall_s:.3f} of the time (target 0.1)")
        costs.append(first)
    small, large = costs
    print(f"Ten times the files: {large.wall_s / small.wall_s:.1f} times the time (target 11), ", end="")
    print(f"{large.peak_mb / small.peak_mb:.2f} times the memory (target 1.3)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    full = parser.parse_args().full
    with tempfile.TemporaryDirectory() as scratch:
        cores(Path(scratch), 200 if full else 40)
        growth(Path(scratch), 2000 if full else 500)


if __name__ == "__main__":
    main()
