"""What a person can do to an ECG in review, as the page states it."""

from typing import Annotated, Literal

from pydantic import Field

from corotrace.paper.correction import Correction, Label, Stated, Value, Verdict
from corotrace.workflows.review import OpenFile

# Lengths on a page, with room for the sheets of one ECG above one another.
Millimetres = list[Annotated[float, Field(ge=-100, le=5000)]]


class Restate(Value):
    do: Literal["restate"]
    page: Stated

    def apply(self, file: OpenFile, number: int) -> Correction:
        return file.restated(number, self.page)


class Rename(Value):
    do: Literal["rename"]
    trace: int
    label: Label

    def apply(self, file: OpenFile, number: int) -> Correction:
        return file.renamed(number, self.trace, self.label)


class Redraw(Value):
    """Without `y_mm`, the stretch is erased."""

    do: Literal["redraw"]
    trace: int
    x_mm: Millimetres
    y_mm: Millimetres | None = None

    def apply(self, file: OpenFile, number: int) -> Correction:
        return file.stroked(number, self.trace, self.x_mm, self.y_mm)


class Judge(Value):
    do: Literal["judge"]
    verdict: Verdict | None

    def apply(self, file: OpenFile, number: int) -> Correction:
        return file.judged(number, self.verdict)


class Discard(Value):
    do: Literal["discard"]

    def apply(self, file: OpenFile, number: int) -> Correction:
        return file.discarded(number)


Action = Restate | Rename | Redraw | Judge | Discard
