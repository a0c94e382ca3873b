"""One file under review: what is shown of it, and what each thing that a person does makes of its correction."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from corotrace import reading
from corotrace.batch import InputFile, write_atomically
from corotrace.batch.store import writing
from corotrace.batch.worker import attempt
from corotrace.errors import InputError, OutputError, UsageError
from corotrace.formats.writers import signal_csv
from corotrace.paper.correction import Correction, Review, Stated, Verdict
from corotrace.paper.correction_edits import with_name, with_stroke
from corotrace.paper.correction_outline import outline
from corotrace.paper.document import Document
from corotrace.paper.page import Page
from corotrace.reading import Reading, ReadOptions
from corotrace.report.ecg_view import script_json, sheet_view
from corotrace.workflows.assess import Assessment, assess
from corotrace.workflows.cases import Case, said
from corotrace.workflows.common import numbered

if TYPE_CHECKING:
    from corotrace.models.saved import SavedModel

_NEEDS_THE_SHEET = "the model also takes clinical columns, so its prediction is only in the run's results"


@dataclass(frozen=True)
class Line:
    """What a list shows of one ECG."""

    case: Case
    verdict: Verdict | None = None
    edited: bool = False

    def marked(self, correction: Correction, number: int) -> "Line":
        review = correction.review(number)
        return Line(self.case, review.verdict, bool(review.names or review.strokes or correction.page != Stated()))


@dataclass(frozen=True)
class Shown:
    line: Line
    view: bytes = b"{}"
    """JSON: the report's view of the ECG, and under "editing" what the editor needs."""
    signal: bytes = b""
    """Its CSV file, unless it failed."""


class OpenFile:
    """A file whose pages stay traced between changes. One thread at a time may use it."""

    def __init__(self, file: InputFile, options: ReadOptions, model: str | None = None) -> None:
        self.file, self._options, self._model = file, options, model
        self._content: reading.Content | None = None

    def show(self, only: int | None = None) -> list[Shown]:
        """Each ECG of the file, or the one of this number. Whatever goes wrong is a failed ECG, with its reason."""
        reply = attempt(self._show, only)
        if reply.value:
            return reply.value
        correction = attempt(lambda _: self.correction(), None).value or Correction(sha256="")
        return [self._shown(Assessment("failed", reply.error or str(reply.fatal), {}), None, correction, 1)]

    def picture(self) -> np.ndarray:
        """The page as it was photographed, for its turn and its corners."""
        content = self._open()
        if not isinstance(content, Document) or (picture := content.picture()) is None:
            raise UsageError("This file holds no picture.")
        return picture

    def page(self, stated: Stated, number: int) -> Page:
        """The page as it reads if this is stated, before any trace is edited."""
        return self._page(Correction(sha256=self._digest, page=stated), number)

    def correction(self) -> Correction:
        """The saved correction if it is for this content, or else a blank one."""
        saved = self.saved()
        return saved if saved and saved.sha256 == self._digest else Correction(sha256=self._digest)

    def saved(self) -> Correction | None:
        with reading.opening():
            return reading.find_correction(self.file.path, self._options)

    def save(self, correction: Correction | None) -> None:
        """A blank correction leaves no file, unless it must hide one beside a read-only page."""
        place, *others = reading.correction_paths(self.file.path, self._options)
        correction = correction or Correction(sha256=self._digest)
        try:
            if correction.is_empty and not any(map(os.path.isfile, others)):
                with writing(place):
                    place.unlink(missing_ok=True)
            else:
                write_atomically(place, correction.to_json())
        except OutputError as error:
            advice = "" if others else " Start again with --corrections DIR to keep corrections in another folder."
            raise OutputError(f"The correction was not saved: {str(error).partition('. ')[0]}.{advice}") from None

    def restated(self, number: int, stated: Stated) -> Correction:
        """Another layout or turn makes other traces, so edits to the old ones go. Any change withdraws acceptance."""
        before = self.correction()
        same_traces = before.page.layout == stated.layout and self._turns(before.page) == self._turns(stated)
        after = Correction(sha256=before.sha256, page=stated)
        for each, review in before.ecgs.items():
            kept = Review(names=review.names, strokes=review.strokes) if same_traces else Review()
            rejected = review.verdict == "rejected" and each != number
            after = after.with_review(each, kept.but(verdict="rejected") if rejected else kept)
        return after

    def renamed(self, number: int, trace: int, label: str) -> Correction:
        before = self.correction()
        return before.with_review(number, with_name(self._page(before, number), before.review(number), trace, label))

    def stroked(self, number: int, trace: int, x_mm: Sequence[float], y_mm: Sequence[float] | None) -> Correction:
        before = self.correction()
        page = self._page(before, number)
        return before.with_review(number, with_stroke(page, before.review(number), trace, x_mm, y_mm))

    def judged(self, number: int, verdict: Verdict | None) -> Correction:
        before = self.correction()
        review = before.review(number).but(verdict=None, accepted={})
        if verdict == "accepted":
            seen = reading.reviewed(self._printed(before, number), before.with_review(number, review), number)
            review = review.but(accepted=outline(seen.ecg))
        return before.with_review(number, review.but(verdict=verdict))

    def discarded(self, number: int) -> Correction:
        return self.restated(number, Stated()).with_review(number, Review())

    @cached_property
    def _digest(self) -> str:
        with reading.opening():
            return reading.content_digest(self.file.path)

    def _open(self) -> reading.Content:
        if self._content is None:
            with reading.opening():
                self._content = reading.open_file(self.file.path, self._options)
        return self._content

    def _printed(self, correction: Correction, number: int) -> Reading:
        readings = reading.as_printed(self._open(), self._options.page, correction)
        if number > len(readings):
            raise UsageError(f"The file has no ECG number {number}.")
        return readings[number - 1]

    def _page(self, correction: Correction, number: int) -> Page:
        if (page := self._printed(correction, number).page) is None:
            raise UsageError("Only a page can be edited, and this is a signal.")
        return page

    def _turns(self, stated: Stated) -> int | None:
        if stated.quarter_turns is not None:
            return stated.quarter_turns
        return attempt(lambda _: self.page(stated, 1).quarter_turns, None).value

    def _show(self, only: int | None) -> list[Shown]:
        content, saved, correction = self._open(), self.saved(), self.correction()
        shown = []
        for number, printed in enumerate(reading.as_printed(content, self._options.page, correction), 1):
            if only not in (None, number):
                continue
            review = correction.review(number)
            # A rejected page is still shown, so that it can be mended or accepted after all.
            standing = review.but(verdict=None) if review.verdict == "rejected" else review
            found = reading.reviewed(printed, correction.with_review(number, standing), number)
            if saved and saved != correction:
                found = reading.with_foreign_correction(found)
            if review.verdict == "rejected":
                result = Assessment("failed", reading.REJECTED, {"sheet": sheet_view(found)})
            else:
                result = _by_saved_model(found, saved_model(self._model)) if self._model else assess(found)
            shown.append(self._shown(result, found, correction, number))
        return shown

    def _shown(self, result: Assessment, found: Reading | None, correction: Correction, number: int) -> Shown:
        editing: dict[str, Any] = {
            "stated": correction.page.model_dump(),
            "is_page": isinstance(self._content, Document) and self._content.has_sheets,
            "has_picture": isinstance(self._content, Document) and self._content.has_picture,
        }
        if found and (page := found.page):
            editing["page"] = {name: getattr(page, name) for name in ("layout", "mm_per_s", "mm_per_mv")} | {
                "quarter_turns": int(page.quarter_turns),
                "rhythm": [trace.rhythm for trace in page.traces],
            }
        line = Line(Case(numbered(self.file.name, number), *said(result))).marked(correction, number)
        signal = signal_csv(found.ecg) if found and result.status != "failed" else b""
        return Shown(line, script_json(result.view | {"editing": editing}).encode(), signal)


@cache
def saved_model(folder: str) -> "SavedModel":
    from corotrace.models.saved import load_model

    return load_model(Path(folder))


def _by_saved_model(found: Reading, model: "SavedModel") -> Assessment:
    result = assess(found, shipped_model=False)
    if result.status == "failed":
        return result
    if model.columns:
        return replace(result, reason="; ".join(filter(None, (result.reason, _NEEDS_THE_SHEET))))
    try:
        answer = model.predict(model.represent(found)[None])
    except InputError as error:
        return Assessment("failed", str(error), {"sheet": result.view["sheet"]})
    probabilities = dict(zip(model.classes, answer[0].tolist(), strict=True))
    return replace(result, predicted=model.decide(answer)[0], probabilities=probabilities)
