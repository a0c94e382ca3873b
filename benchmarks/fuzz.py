"""Seeded mutations of valid files through every signal reader and the PDF route, under time and memory caps.

Each must give a reading or a plain reason that does not name the patient. `--full` runs 10,000; `--seed N` repeats one.
"""

import argparse
import faulthandler
import re
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from benchmarks import sample_pdfs
from benchmarks.sample_exports import EXPORTS, PATIENT, Files, known_ecg, save
from corotrace.errors import InputError
from corotrace.paper.pdf import pdf_sheets
from corotrace.reading import is_ecg_file, read, source_files

MAX_SECONDS = 10
MAX_BYTES = 3 * 2**30
_NUMBERS = (b"0", b"-1", b"1e308", b"1e-308", b"nan", b"inf", b"99999999", b"0.00001", b"", b"9" * 400)
_TOKENS = (b",", b";", b"\n", b'"', b"\0", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"<", b" ", b"/", b"#", PATIENT.encode())


@dataclass(frozen=True)
class Outcome:
    seed: int
    name: str
    was_read: bool
    seconds: float
    fault: str


@cache
def _samples() -> list[Files]:
    page = (
        sample_pdfs.TO_POINTS + sample_pdfs.grid((5,)) + sample_pdfs.traces(known_ecg(10, 50)) + sample_pdfs.captions()
    )
    return [*(export(known_ecg(2.5, 100)) for export in EXPORTS.values()), {"page.pdf": sample_pdfs.pdf([page])}]


def mutate(content: bytes, random: Random) -> bytes:
    """One change. Half of them fall in the first kilobyte, where the headers are."""
    at = random.randrange(min(len(content), random.choice((1000, len(content)))) + 1)
    size = random.choice((1, 2, 4, 40, 2000))
    before, part, after = content[:at], content[at : at + size], content[at + size :]
    token = random.choice(_TOKENS)
    return random.choice(
        (
            lambda: before,
            lambda: before + after,
            lambda: before + part * random.choice((2, 30)) + after,
            lambda: before + random.randbytes(len(part)) + after,
            lambda: before + bytes(byte ^ 1 << random.randrange(8) for byte in part[:1]) + content[at + 1 :],
            lambda: before + token + part + after,
            lambda: before + token + content[at + len(token) :],
            lambda: before + re.sub(rb"\d+(\.\d+)?", random.choice(_NUMBERS), part + after, count=1),
            lambda: before + re.sub(rb"\d+(\.\d+)?", random.choice(_NUMBERS), part) + after,
        )
    )()


def outcomes(seeds: Iterable[int], folder: Path) -> Iterator[Outcome]:
    for seed in seeds:
        random = Random(seed)
        files = dict(_samples()[seed % len(_samples())])
        for _ in range(random.choice((1, 1, 2, 5))):
            name = random.choice([*files, list(files)[-1]])
            files[name] = mutate(files[name], random)
        path = save(files, folder)
        start, was_read, fault = time.process_time(), False, ""
        try:
            # A warning from NumPy would reach the user's terminal.
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                is_ecg_file(path)
                source_files(path)
                was_read = bool(list(pdf_sheets(path)) if path.suffix == ".pdf" else read(path))
        except InputError as error:
            if isinstance(error.__cause__, MemoryError):
                fault = "ran out of memory"
            # A missing signal file is named, whatever the header calls it.
            elif PATIENT in str(error) and "signal file" not in str(error):
                fault = f"names the patient: {error}"
        except Exception:
            fault = traceback.format_exc(limit=-2)
        yield Outcome(seed, path.name, was_read, time.process_time() - start, fault)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--seed", type=int)
    arguments, _ = parser.parse_known_args()
    seeds = range(10_000 if arguments.full else 2_000) if arguments.seed is None else [arguments.seed]
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for outcome in outcomes(seeds, Path(folder)):
            faulthandler.dump_traceback_later(3 * MAX_SECONDS, exit=True)
            results.append(outcome)
        faulthandler.cancel_dump_traceback_later()
    faults = [outcome for outcome in results if outcome.fault or outcome.seconds > MAX_SECONDS]
    for outcome in faults:
        print(f"seed {outcome.seed}, {outcome.name}: {outcome.fault or 'too slow'}")
    slowest = max(results, key=lambda outcome: outcome.seconds)
    print(
        f"{len(results):,} mutations: {sum(outcome.was_read for outcome in results):,} read, {len(faults)} faults; "
        f"slowest {slowest.seconds:.2f} s of CPU (seed {slowest.seed}, {slowest.name})"
    )
    if faults:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
