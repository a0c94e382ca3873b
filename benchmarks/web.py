"""Every feature through the web page in Chromium: dropped files, corrections, a queue of 5,000, studies and metrics.

Each time runs from the key or click until the result is drawn. The inputs are those of the `commands` benchmark, whose
times are the baseline. Memory is what the server and its workers hold at the end. Name parts to run only those.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import astuple
from functools import partial
from pathlib import Path

import pandas as pd
from playwright.sync_api import Browser

from benchmarks.commands import Job, jobs
from benchmarks.processes import copies, pages
from benchmarks.web_page import Lap, Visit, chromium, visiting
from corotrace.batch import InputFile, OutputFolder
from corotrace.workflows.cases import Case
from corotrace.workflows.record import record_run

QUEUE = 5000
PHOTOS = 5


def report(what: str, laps: Iterable[Lap]) -> None:
    walls, server, browser, memory = zip(*map(astuple, laps), strict=True)
    medians = [f"{statistics.median(seconds):.2f} s" for seconds in (walls, server, browser)]
    slowest = f"{max(walls):.2f} s" if len(walls) > 1 else ""
    cells = (what, len(walls), medians[0], slowest, *medians[1:], f"{max(memory):.0f} MB")
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def drop(visit: Visit, path: Path) -> Lap:
    files = [path, *(path.with_suffix(".dat"),) * (path.suffix == ".hea")]
    return visit.lap(partial(visit.page.set_input_files, "#read-files", files), text=path.name)


def go(visit: Visit, name: str) -> None:
    visit.page.get_by_role("link", name=name, exact=True).click()
    visit.page.locator("nav [aria-current=page]", has_text=name).wait_for()


def corrections(visit: Visit) -> dict[str, Lap]:
    """One of each kind, on the page that is open in Review."""
    page, press = visit.page, visit.page.keyboard.press
    visit.until_shown()
    visit.rest()
    laps = {"State the speed": visit.lap(partial(page.select_option, "#state-mm_per_s", "50"))}
    laps["Undo"] = visit.lap(partial(press, "z"))
    laps["State the layout"] = visit.lap(partial(page.select_option, "#state-layout", "3x4+1"))
    for key in ("l", "m", "Tab"):
        press(key)
    laps["Rename a lead"] = visit.lap(partial(press, "Enter"))
    for key in ("d", "Space", "Shift+ArrowRight"):
        press(key)
    laps["Redraw a stretch"] = visit.lap(partial(press, "Enter"))
    press("c")
    visit.until("dialog .handle")
    page.focus("dialog .handle")
    laps["Move a corner, until its trial"] = visit.lap(partial(press, "ArrowRight"), "dialog .trial .badge")
    page.focus("dialog .primary")
    laps["Apply the corners"] = visit.lap(partial(press, "Enter"))
    return laps


def reading(browser: Browser, scratch: Path, given: list[Job]) -> None:
    with visiting(browser, scratch) as visit:
        report("Start, until the page is up", [visit.start])
        report("Drop a photo", [drop(visit, photo) for photo in pages("photos")[-PHOTOS:]])
        for job in given:
            if job.command == "predict" and not job.options and job.source and job.what != "one photo":
                visit.page.get_by_role("button", name="Clear").click()
                visit.page.get_by_role("dialog").get_by_role("button", name="Clear").click()
                visit.until(".welcome:not([hidden])")
                if job.source.is_file():
                    report(f"Drop {job.what}", [drop(visit, job.source)])
                else:
                    choose = partial(visit.page.set_input_files, "#read-folder", job.source)
                    report(f"Drop {job.what}", [visit.lap(choose, ".tallies .badge")])


def reviewing(browser: Browser, scratch: Path, given: list[Job]) -> None:
    """The queue is a run's record of 5,000 photos, which are links to a few."""
    photos = sorted(copies(pages("photos")[-PHOTOS:], PHOTOS, scratch / "photos").rglob("*.jpg"))
    (folder := scratch / "queue").mkdir()
    files = []
    for number in range(QUEUE):
        (path := folder / f"{number:04d}.jpg").hardlink_to(photos[number % PHOTOS])
        files.append((InputFile(str(path), path.name), [Case(path.name, "ok", "", "NOR", [0.9, 0.1, 0.1, 0.1])]))
    record_run(OutputFolder(scratch / "run", "predict"), folder, {}, files)

    with visiting(browser, scratch, scratch / "run") as visit:
        press = visit.page.keyboard.press
        report(f"Start, until a queue of {QUEUE:,} is up", [visit.start])
        rounds, verdicts = [], []
        for number in range(1, 4):
            rounds.append(corrections(visit))
            verdicts.append(visit.lap(partial(press, "a"), text=f"{number:04d}.jpg"))
        for what in rounds[0]:
            report(what, [laps[what] for laps in rounds])
        report("Accept, until the next page", verdicts)
        visit.rest()
        visit.page.focus("#review-list")
        report("Jump to a page that is not read ahead", [visit.lap(partial(press, "End"), text=f"{QUEUE - 1}.jpg")])
        visit.rest()
        selected = ".row[aria-selected=true]"
        steps = [visit.lap(partial(press, "k"), selected, str(QUEUE - 1 - back)) for back in range(1, 11)]
        report("Move through the queue, while it reads", steps)
        searches = [partial(visit.page.fill, "input[type=search]", name) for name in ("2718", "3141", "1618")]
        report("Search the queue", [visit.lap(search, selected, search.args[1]) for search in searches])


def fill_in(visit: Visit, job: Job, scratch: Path) -> Callable[[], None]:
    """Makes the form ready, and returns what presses its button."""
    page, form = visit.page, visit.page.locator(".tab:not([hidden])")
    go(visit, job.command.capitalize())
    if job.command == "study" and job.source.suffix == ".csv":
        headers = [Path(file) for file in pd.read_csv(job.source)["file"]]
        page.set_input_files("#study-folder", copies(headers, len(headers), scratch / "cohort"))
        visit.until(".slot", f"{len(headers):,} ECG files")
    form.locator("input[type=file]").first.set_input_files(job.source)
    visit.until(".caption", job.source.name)
    if "label" in job.options:
        form.get_by_label("Label", exact=True).select_option(job.options["label"])
    if "models" in job.options:
        page.click("#models-None")
        for name in str(job.options["models"]).split(","):
            page.check(f"#models-{name}")
    form.get_by_label("Save the results in").fill(f"{job.command} {job.what}")
    visit.until(".summary .badge", "Ready")
    return form.locator(".summary .primary").click


def analysing(browser: Browser, scratch: Path, given: list[Job]) -> None:
    with visiting(browser, scratch) as visit:
        for job in (job for job in given if job.command in ("metrics", "study")):
            run = fill_in(visit, job, scratch)
            report(f"Run {job.command} on {job.what}", [visit.lap(run, ".job:has(.actions a)", job.what)])

        visit.page.click("#models-All")
        visit.page.fill("#study-output", "every model")
        visit.until(".summary:has(.badge)", "every model")
        visit.page.click(".tab:not([hidden]) .summary .primary")
        visit.until(".job .progress", " of ")
        tabs = [("Read", ".dropzone"), ("Study", ".job"), ("Metrics", ".job")] * 3
        links = {name: f"nav a[href='#{name.lower()}']" for name, _ in tabs}
        laps = [visit.lap(partial(visit.page.dispatch_event, links[name], "click"), sign) for name, sign in tabs]
        report("During a study: change page", laps)
        go(visit, "Read")
        report("During a study: drop a photo", [drop(visit, photo) for photo in pages("photos")[-2:]])
        visit.page.get_by_role("button", name="Review and correct").click()
        visit.until_shown()
        states = [partial(visit.page.select_option, "#state-mm_per_mv", gain) for gain in ("5", "20", "10")]
        report("During a study: state the gain", map(visit.lap, states))
        go(visit, "Study")
        cancel = partial(visit.page.get_by_role("button", name="Cancel").click, timeout=30_000)
        report("Cancel the study", [visit.lap(cancel, ".job .badge", "Cancelled")])


def main() -> None:
    parts = {part.__name__: part for part in (reading, reviewing, analysing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    wanted = [parts[name] for name in parser.parse_args().parts or parts]
    print("| Action | Times | Median | Slowest | Server CPU | Browser CPU | Memory |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        given = list(jobs(Path(name), 1))
        for part in wanted:
            part(browser, Path(name), given)


if __name__ == "__main__":
    main()
