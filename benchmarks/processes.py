"""The time and memory of a whole command, its worker processes included."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import psutil

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SAMPLE_EVERY_S = 0.1


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    """The most that the command and its workers held at one time."""
    output: str


def python(*arguments: object) -> Cost:
    """Run Python from a cold start. Exit status 1, which says that some inputs failed, is let pass."""
    peak, ended = 0, threading.Event()

    def watch(process: psutil.Process) -> None:
        nonlocal peak
        while not ended.wait(SAMPLE_EVERY_S):
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))

    before, started = os.times(), time.perf_counter()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=subprocess.STDOUT)
        threading.Thread(target=watch, args=(psutil.Process(process.pid),), daemon=True).start()
        status = process.wait()
        wall_s, after = time.perf_counter() - started, os.times()
        ended.set()
        log.seek(0)
        output = log.read()
    if status not in (0, 1) or "Traceback" in output:
        raise RuntimeError(f"{' '.join(map(str, arguments))} left with status {status}:\n{output[-2000:]}")
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(wall_s, cpu_s, peak / 1e6, output)


def corotrace(*arguments: object) -> Cost:
    return python("-m", "corotrace", *arguments)


def copies(sources: Sequence[Path], count: int, folder: Path) -> Path:
    """A folder of `count` inputs, going round `sources` as often as it takes. A header brings its signal file.

    Each lap adds a line end to the files' tails, so that none is resumed from its twin.
    """
    for number, source in enumerate(islice(cycle(sources), count)):
        lap = number // len(sources)
        place = folder / f"{lap}-{number // 1000}" / source.parent.name
        place.mkdir(parents=True, exist_ok=True)
        (place / source.name).write_bytes(source.read_bytes() + b"\n" * lap)
        if source.suffix == ".hea":
            shutil.copyfile(source.with_suffix(".dat"), (place / source.name).with_suffix(".dat"))
    return folder


def records() -> list[Path]:
    return sorted((DATA / "ptbxl" / "records").rglob("*.hea"))


def pages(*sets: str) -> list[Path]:
    return [path for name in sets for path in sorted((DATA / "pages" / name).iterdir())]
