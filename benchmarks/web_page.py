"""`corotrace serve` in Chromium, and a stopwatch that runs from an action until its result is drawn."""

import contextlib
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

# Playwright's own waits look only every half second once they have waited a little.
UNTIL = """([selector, text]) => new Promise((resolve, reject) => {
  setTimeout(reject, 300_000, new Error(`${selector} never showed "${text}"`));
  const look = () => {
    if (![...document.querySelectorAll(selector)].some((node) => node.textContent.includes(text))) return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(resolve));
  };
  const watcher = new MutationObserver(look);
  watcher.observe(document, { subtree: true, childList: true, attributes: true });
  look();
})"""
OPEN = ".tab:not([hidden], [aria-busy=true])"


@dataclass(frozen=True)
class Lap:
    wall_s: float
    server_cpu_s: float
    browser_cpu_s: float
    server_mb: float


@dataclass(frozen=True)
class Visit:
    page: Page
    server: psutil.Process
    start: Lap

    def until(self, selector: str, text: str = "") -> None:
        self.page.evaluate(UNTIL, [selector if selector.startswith("dialog") else f"{OPEN} {selector}", text])

    def until_shown(self, name: str = "") -> None:
        self.until(".viewer[aria-busy=false] .ecg-file", name)

    def lap(self, act: Callable[[], object], selector: str = "", text: str = "") -> Lap:
        """Until an element with this text is drawn, or else until the ECG of this name is."""
        cpu, started = _cpu_times(), time.perf_counter()
        act()
        self.until(selector, text) if selector else self.until_shown(text)
        return _lap(self.server, cpu, started)

    def rest(self) -> None:
        """Until the server has done its reading ahead, as it would while a person looks at the page."""
        quiet = 0
        while quiet < 8:
            time.sleep(0.05)
            processes = (self.server, *self.server.children(recursive=True))
            quiet = 0 if any(process.status() == psutil.STATUS_RUNNING for process in processes) else quiet + 1


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as driver, driver.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        yield browser


@contextlib.contextmanager
def visiting(browser: Browser, home: Path, *arguments: object) -> Iterator[Visit]:
    command = [sys.executable, "-m", "corotrace", "serve", "--no-browser", *map(str, arguments)]
    page = browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    page.set_default_timeout(300_000)
    cpu, started = _cpu_times(), time.perf_counter()
    with subprocess.Popen(command, cwd=home, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            page.goto(process.stdout.readline().split()[-1])
            page.evaluate(UNTIL, [f"{OPEN} :is(.dropzone, .row)", ""])
            yield Visit(page, server := psutil.Process(process.pid), _lap(server, cpu, started))
        finally:
            page.close()
            process.terminate()


def _cpu_times(root: psutil.Process | None = None) -> dict[int, float]:
    times = {}
    for process in [*([root] if root else []), *(root or psutil.Process()).children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            # Playwright's own process is no part of what a user waits for.
            if process.name() not in ("node", "MainThread"):
                times[process.pid] = sum(process.cpu_times()[:2])
    return times


def _cpu_since(before: dict[int, float], root: psutil.Process | None = None) -> float:
    return sum(seconds - before.get(pid, 0) for pid, seconds in _cpu_times(root).items())


def _lap(server: psutil.Process, cpu: dict[int, float], started: float) -> Lap:
    wall_s, held = time.perf_counter() - started, 0
    for process in (server, *server.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            held += process.memory_info().rss
    server_cpu_s = _cpu_since(cpu, server)
    return Lap(wall_s, server_cpu_s, _cpu_since(cpu) - server_cpu_s, held / 1e6)
