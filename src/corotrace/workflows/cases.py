"""ECG files to the rows of `predict`. What is bulky stays in the store, so that memory does not grow with it."""

import base64
import io
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from corotrace.batch import InputFile, Runner, Store, fingerprint, recall, run_batch
from corotrace.errors import InputError, OutputError
from corotrace.reading import Reading, ReadOptions
from corotrace.report.ecg_view import script_json
from corotrace.workflows import common
from corotrace.workflows.assess import Assessment, assess

if TYPE_CHECKING:
    from corotrace.models.classifier import Representation

# Finer than any model is calibrated, and coarse enough for every machine to agree.
PROBABILITY_DECIMALS = 5


@dataclass(frozen=True, slots=True)
class Case:
    """One row of `predictions.csv` and of `measurements.csv`."""

    file: str
    status: str
    reason: str
    predicted: str = ""
    probabilities: Sequence[float] = ()
    """In the order of the model's classes."""
    measurements: str = field(default="", repr=False)
    """In the order of `MEASUREMENT_NAMES`, with commas between."""
    view_bytes: int = field(default=0, repr=False)
    place: tuple[int, int] | None = field(default=None, repr=False)
    """Which file this is of the run, and which ECG in that file."""


class CaseFiles:
    """The cases in each of a run's files, by the shipped model, or made ready for a model with this representation."""

    def __init__(
        self,
        files: Sequence[InputFile],
        options: ReadOptions,
        runner: Runner,
        store: Store,
        representation: "Representation | None",
    ) -> None:
        self.cases: list[list[Case]] = [[] for _ in files]
        self.keys: list[str | None] = [None] * len(files)
        self.resumed = 0
        self._store = store
        self._unstored: dict[int, bytes] = {}
        recipe = fingerprint(options, representation and representation.key)
        for outcome in run_batch(
            partial(_assess_file, options, representation),
            files,
            runner,
            label="Reading",
            timeout_s=common.time_limit_s(files),
            store=store,
            key=lambda file: common.content_key(file.path, options, recipe),
        ):
            index, name = outcome.index, outcome.item.name
            self.keys[index] = outcome.key
            self.resumed += outcome.resumed
            if outcome.value is None:
                self.cases[index] = [Case(name, "failed", outcome.error or "")]
                continue
            if outcome.key is None:
                self._unstored[index] = outcome.value
            rows = json.loads(outcome.value[: outcome.value.index(b"\n")])
            self.cases[index] = [
                Case(common.numbered(name, number), *row, place=(index, number))  # type: ignore[misc]
                for number, row in enumerate(rows, start=1)
            ]

    def view(self, case: Case) -> bytes:
        """The JSON that the report draws this case from."""
        return self._attachments(case)[0]

    def vector(self, case: Case) -> np.ndarray:
        """What the saved model sees of this case."""
        return np.load(io.BytesIO(base64.b64decode(self._attachments(case)[1])))

    def _attachments(self, case: Case) -> list[bytes]:
        assert case.place
        index, number = case.place
        key = self.keys[index]
        stored = recall(self._store, key) if key else (self._unstored[index], None)
        if stored is None:
            raise OutputError(f"something else changed {self._store.folder} during the run. Run it again.")
        return stored[0].split(b"\n")[2 * number - 1 : 2 * number + 1]


def _assess_file(options: ReadOptions, representation: "Representation | None", file: InputFile) -> bytes:
    """A line with the rows of the file's ECGs, then two lines for each: its view and its vector."""
    rows: list[Any] = []
    attachments = []
    for found in common.read_all(file.path, options):
        result, vector = _represent(found, representation) if representation else (assess(found), b"")
        view = script_json(result.view).encode()
        rows.append((*said(result), len(view)))
        attachments += [view, vector]
    return b"\n".join([json.dumps(rows).encode(), *attachments])


def said(result: Assessment) -> tuple[str, str, str, list[float], str]:
    """The fields of a `Case` from `status` to `measurements`."""
    probabilities = [round(float(value), PROBABILITY_DECIMALS) for value in result.probabilities.values()]
    measurements = ",".join("" if math.isnan(value) else f"{value + 0:g}" for value in result.measurements.values())
    return result.status, result.reason, result.predicted, probabilities, measurements


def _represent(found: Reading, representation: "Representation") -> tuple[Assessment, bytes]:
    result = assess(found, shipped_model=False)
    stream = io.BytesIO()
    try:
        if result.status != "failed":
            np.save(stream, representation.compute(found))
    except InputError as error:
        result = Assessment("failed", str(error), {"sheet": result.view["sheet"]})
    return result, base64.b64encode(stream.getvalue())
