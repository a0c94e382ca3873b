"""Read each ECG of a cohort once, and keep what the models and the audit need of it."""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from corotrace.batch import Runner, Store, fingerprint, run_batch
from corotrace.beats import measure
from corotrace.errors import InputError
from corotrace.models.classifier import Representation
from corotrace.models.representations import beats_of
from corotrace.models.territory import recording_doubts
from corotrace.reading import Reading
from corotrace.study import repeats
from corotrace.study.cohort import Cohort, Finding

BASELINE_MEASUREMENTS = {
    "heart_rate_bpm": "Heart rate (bpm)",
    "pr_ms": "PR (ms)",
    "qrs_ms": "QRS (ms)",
    "qtc_ms": "QTc (ms)",
}


@dataclass(frozen=True)
class Reader:
    """How files are read, and a key that changes with a file and with a text of settings."""

    read: Callable[[Path], list[Reading]]
    key: Callable[[Path, str], str]


@dataclass(frozen=True, eq=False)
class Ecgs:
    """What was kept, one row for each case of the cohort."""

    views: Mapping[str, np.ndarray]
    """By the key of each representation."""
    recording: np.ndarray
    """A number that an ECG shares with its repeats."""
    facts: pd.DataFrame
    """status, reason, corrected, and `BASELINE_MEASUREMENTS`."""
    looks: pd.DataFrame
    """What can be known of a file without looking at its traces."""

    def take(self, rows: np.ndarray) -> "Ecgs":
        facts, looks = (table.iloc[rows].reset_index(drop=True) for table in (self.facts, self.looks))
        return Ecgs({key: view[rows] for key, view in self.views.items()}, self.recording[rows], facts, looks)


def read_ecgs(
    cohort: Cohort,
    representations: Sequence[Representation],
    reader: Reader,
    runner: Runner,
    store: Store,
    whole_files: bool,
) -> tuple[Cohort, Ecgs | None]:
    """The cohort less its ECGs that failed or are incomplete, and what was kept of the others, if any are left.

    With `whole_files`, as for a folder, the further ECGs in a PDF become cases too.
    """
    paths = list(dict.fromkeys(cohort.cases["path"]))
    settings = fingerprint([representation.key for representation in representations])
    found: dict[str, list[dict[str, Any]] | str] = {}
    keys = []
    for outcome in run_batch(
        partial(_summarise_file, tuple(representations), reader.read),
        paths,
        runner,
        label="Reading ECGs",
        store=store,
        key=lambda path: reader.key(Path(path), settings),
    ):
        found[outcome.item] = _unpack(outcome.value) if outcome.value else str(outcome.error)
        keys.append(outcome.key)
    store.prune(keys)

    if whole_files:
        cohort = _with_every_ecg(cohort, found)
    summaries = [
        _pick(found[path], number) for path, number in zip(cohort.cases["path"], cohort.cases["number"], strict=True)
    ]
    for status, reason in (("failed", "ECG could not be read"), ("incomplete", "ECG lacks leads")):
        gone = np.array([summary["status"] == status for summary in summaries], bool)
        listed = tuple(
            Finding(
                "excluded", cohort.cases["case"][at], f"{status}, class {cohort.labels[at]}: {summaries[at]['reason']}"
            )
            for at in np.flatnonzero(gone)
        )
        cohort = cohort.without(gone, reason, listed)
        summaries = [summary for summary in summaries if summary["status"] != status]
    if not summaries:
        return cohort, None

    def stacked(name: str) -> np.ndarray:
        return np.stack([summary["arrays"][name] for summary in summaries])

    return cohort, Ecgs(
        {representation.key: stacked(f"view{index}") for index, representation in enumerate(representations)},
        repeats.repeated_ecgs(stacked("outline"), stacked("strips")),
        pd.DataFrame(summaries, columns=["status", "reason", "corrected", *BASELINE_MEASUREMENTS]),
        pd.DataFrame([summary["looks"] for summary in summaries]),
    )


def _with_every_ecg(cohort: Cohort, found: Mapping[str, list[dict[str, Any]] | str]) -> Cohort:
    counts = [1 if isinstance(found[path], str) else len(found[path]) for path in cohort.cases["path"]]
    cohort = cohort.take(np.repeat(np.arange(len(cohort)), counts))
    numbers = np.concatenate([np.arange(count) + 1 for count in counts])
    names = [
        f"{case}#{number}" if number > 1 else case for case, number in zip(cohort.cases["case"], numbers, strict=True)
    ]
    return replace(cohort, cases=cohort.cases.assign(case=names, number=numbers))


def _pick(ecgs: list[dict[str, Any]] | str, number: int) -> dict[str, Any]:
    if isinstance(ecgs, str):
        return {"status": "failed", "reason": ecgs}
    if number > len(ecgs):
        return {"status": "failed", "reason": f"the file has no ECG number {number}; its last is number {len(ecgs)}"}
    return ecgs[number - 1]


def _summarise_file(
    representations: Sequence[Representation], read: Callable[[Path], list[Reading]], path: str
) -> bytes:
    """A line of JSON, then the arrays that it names."""
    summaries = [_summarise(reading, Path(path), representations) for reading in read(Path(path))]
    stream = io.BytesIO()
    stream.write(json.dumps([summary | {"arrays": list(summary["arrays"])} for summary in summaries]).encode() + b"\n")
    for summary in summaries:
        for array in summary["arrays"].values():
            np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def _unpack(content: bytes) -> list[dict[str, Any]]:
    stream = io.BytesIO(content)
    summaries = json.loads(stream.readline())
    return [summary | {"arrays": {name: np.load(stream) for name in summary["arrays"]}} for summary in summaries]


def _summarise(reading: Reading, path: Path, representations: Sequence[Representation]) -> dict[str, Any]:
    if reading.status == "failed":
        return {"status": "failed", "reason": reading.reason, "arrays": {}}
    try:
        beats = beats_of(reading)
        views = {
            f"view{index}": representation.compute(reading) for index, representation in enumerate(representations)
        }
    except InputError as error:
        status = "incomplete" if reading.ecg.missing_leads else "failed"
        return {"status": status, "reason": str(error).removeprefix("incomplete: "), "arrays": {}}
    measured, doubted = measure(beats), replace(reading, doubts=reading.doubts + recording_doubts(beats))
    return {
        "status": doubted.status,
        "reason": doubted.reason,
        "corrected": reading.corrected,
        **{name: float(measured[name]) for name in BASELINE_MEASUREMENTS},
        "looks": _looks(reading, path),
        "arrays": views | {"strips": repeats.strips(reading.ecg), "outline": repeats.outline(beats)},
    }


def _looks(reading: Reading, path: Path) -> dict[str, str | float]:
    """Each name is a kind of shortcut, then a colon and which of its values this is."""
    looks: dict[str, str | float] = {"file type": path.suffix.lower()}
    if (page := reading.page) is None:
        return looks | {"rate and length:rate": reading.ecg.rate_hz, "rate and length:length": reading.ecg.duration_s}
    from PIL import Image

    looks["size:bytes"] = path.stat().st_size
    try:
        with Image.open(path) as picture:
            looks |= {"size:width": picture.width, "size:height": picture.height}
    except OSError:  # A PDF or a DICOM file has no size in pixels.
        pass
    # The median is the bare paper, whatever is drawn on it.
    colour = np.median(page.picture[::7, ::7].reshape(-1, 3), axis=0)
    layout = f"{page.layout} {page.mm_per_s:g} mm/s {page.mm_per_mv:g} mm/mV {' '.join(page.rhythm_leads)}"
    return (
        looks
        | {"layout": layout}
        | {f"paper colour:{name}": float(value) for name, value in zip("rgb", colour, strict=True)}
    )
