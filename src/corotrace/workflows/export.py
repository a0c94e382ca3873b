"""Files for each ECG and a summary of them all: the shape that digitize and clean have in common."""

import json
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from corotrace.batch import InputFile, OutputFolder, fingerprint, output_stems, run_batch
from corotrace.beats import find_beats
from corotrace.errors import InputError
from corotrace.formats.sheet_writer import csv_text
from corotrace.reading import Reading, ReadOptions
from corotrace.workflows import common
from corotrace.workflows.common import BatchOptions, Paths, Results
from corotrace.workflows.record import record_run

if TYPE_CHECKING:
    import pandas as pd

SUMMARY = "summary.csv"


@dataclass(frozen=True, slots=True)
class Exported:
    """One row of `summary.csv`, and the files that were written for it, with the main one last."""

    file: str
    status: str
    reason: str
    layout: str | None = None
    rhythm_leads: str | None = None
    mm_per_s: float | None = None
    mm_per_mv: float | None = None
    outputs: tuple[str, ...] = ()


COLUMNS = tuple(field.name for field in fields(Exported))[:-1]


class Exports(Results[Exported]):
    """What `digitize` or `clean` wrote."""

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """`summary.csv`, with one more column: `output`, the path of each ECG's main file."""
        import pandas as pd

        frame = pd.DataFrame([astuple(row)[:-1] for row in self.rows], columns=list(COLUMNS))
        return frame.assign(output=[self.folder / row.outputs[-1] if row.outputs else None for row in self.rows])


@dataclass(frozen=True)
class Product:
    """What to make of each ECG."""

    command: str
    label: str
    kind: str
    """Products of one kind replace each other, and those of different kinds stand side by side."""
    suffixes: tuple[str, ...]
    make: Callable[[Reading, str], dict[str, bytes]]
    """From a reading and its NAME to files by name, with the main one last."""


class _Task(NamedTuple):
    file: InputFile
    stem: str


def export(inputs: Paths, output: str | Path, product: Product, options: BatchOptions) -> Exports:
    read_options, runner = common.settings(options)
    out = OutputFolder(output, product.command)
    inputs = common.as_paths(inputs)
    found = common.gather(inputs, out)
    out.claim(SUMMARY)

    def taken(stem: str) -> bool:
        return any((stem + end).casefold() == SUMMARY or out.obstacle(stem + end) for end in product.suffixes)

    tasks = list(map(_Task, found.files, output_stems([file.name for file in found.files], taken)))
    recipe = fingerprint(read_options, product.kind, product.suffixes)
    shelf = _Shelf(out, product.kind)
    store = out.store(f"{product.command}-{product.kind}")
    rows: list[list[Exported]] = [[] for _ in tasks]
    keys, resumed = [], 0
    work: Callable[[_Task], Any] = partial(_make_files, product, read_options)
    for outcome in run_batch(
        work,
        tasks,
        runner,
        label=product.label,
        timeout_s=common.time_limit_s(found.files),
        store=store,
        key=lambda task: common.content_key(task.file.path, read_options, recipe, task.file.name, task.stem),
        deliver=shelf.put,
        intact=shelf.holds,
    ):
        name = outcome.item.file.name
        rows[outcome.index] = _rows(outcome.value) if outcome.value else [Exported(name, "failed", outcome.error or "")]
        keys.append(outcome.key)
        resumed += outcome.resumed

    flat = [row for group in rows for row in group]
    shelf.clear_stale({file.name for file in found.files}, {name for row in flat for name in row.outputs})
    out.write(SUMMARY, csv_text(COLUMNS, ([getattr(row, column) for column in COLUMNS] for row in flat)))
    common.list_skipped(out, found.skipped)
    record_run(out, inputs, {**options, "format": product.kind}, zip(found.files, rows, strict=True))
    store.prune(keys)
    return Exports(out.path, flat, found.skipped, resumed)


def _make_files(product: Product, options: ReadOptions, task: _Task) -> list[tuple[Exported, dict[str, bytes]]]:
    made = []
    for number, found in enumerate(common.read_all(task.file.path, options), start=1):
        name, found = common.numbered(task.file.name, number), _with_beats_checked(found)
        row = Exported(name, found.status, common.remarks(found))
        if page := found.page:
            row = replace(row, layout=page.layout, rhythm_leads=" ".join(page.rhythm_leads))
            row = replace(row, mm_per_s=float(page.mm_per_s), mm_per_mv=float(page.mm_per_mv))
        folder, slash, stem = (task.stem if number == 1 else name).rpartition("/")
        try:
            if found.status == "failed":
                raise InputError(found.reason)
            files = {folder + slash + file: content for file, content in product.make(found, stem).items()}
        except InputError as error:
            row, files = Exported(name, "failed", str(error)), {}
        made.append((replace(row, outputs=tuple(files)), files))
    return made


def _with_beats_checked(found: Reading) -> Reading:
    """A trace without heartbeats is still written, since it may be a test signal, but it is never `ok`."""
    try:
        if found.status == "ok":
            find_beats(found.ecg)
    except InputError as error:
        return replace(found, doubts=(str(error),))
    return found


def _rows(stored: bytes) -> list[Exported]:
    return [Exported(**row | {"outputs": tuple(row["outputs"])}) for row in json.loads(stored)["rows"]]


class _Shelf:
    """The files of this run in the output folder. Each is entered with its key, its kind and its input's name."""

    def __init__(self, out: OutputFolder, kind: str) -> None:
        self._out, self._kind = out, kind
        self._written = {SUMMARY}

    def put(self, task: _Task, key: str, made: list[tuple[Exported, dict[str, bytes]]]) -> bytes:
        """Write an input's files, and return what there is to remember of them."""
        source = f"{key} {self._kind} {task.file.name}"
        rows = []
        for row, files in made:
            if refusal := next(filter(None, map(self._refusal, files)), None):
                row = Exported(row.file, "failed", refusal)
            for name in row.outputs:
                self._out.write(name, files[name], source)
                self._written.add(name.casefold())
            rows.append(asdict(row))
        names = [name for _, files in made for name in files]
        return json.dumps({"rows": rows, "source": source, "files": names}).encode()

    def _refusal(self, name: str) -> str | None:
        obstacle = "is another input's output" if name.casefold() in self._written else self._out.obstacle(name)
        return obstacle and f"its output {name} {obstacle}, and was not written"

    def holds(self, stored: bytes) -> bool:
        made = json.loads(stored)
        if not all(self._out.holds(name, made["source"]) for name in made["files"]):
            return False
        self._written.update(name.casefold() for name in made["files"])
        return True

    def clear_stale(self, inputs: set[str], outputs: set[str]) -> None:
        """Delete what an earlier run made of these inputs, where they now fail or go by another name."""
        for entry in self._out.entries():
            _, kind, name = [*entry.source.split(" ", 2), "", ""][:3]
            if kind == self._kind and name in inputs and entry.name not in outputs:
                self._out.discard(entry.name)
