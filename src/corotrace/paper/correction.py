"""What a person has said about a file in review, and the small file that holds it.

Nothing here is in pixels of the flattened page, which a later release may flatten or crop a little differently.
"""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from corotrace.errors import InputError
from corotrace.layouts import GAIN_RANGE_MM_PER_MV, LAYOUTS, ORDERS, SPEED_RANGE_MM_PER_S

FORMAT_VERSION = 1
LABELS = tuple(dict.fromkeys(label for order in ORDERS.values() for label in order))
# Redrawing every lead of a page by hand takes a hundredth of this.
MAX_BYTES = 20_000_000
# Beyond the edge of any page, at any speed and gain.
MAX_STROKE_S, MAX_STROKE_MV = 600, 200

Speed = Annotated[float, Field(ge=SPEED_RANGE_MM_PER_S[0], le=SPEED_RANGE_MM_PER_S[1])]
Gain = Annotated[float, Field(ge=GAIN_RANGE_MM_PER_MV[0], le=GAIN_RANGE_MM_PER_MV[1])]
Fraction = Annotated[float, Field(ge=0, le=1)]
Corner = tuple[Fraction, Fraction]
Label = Literal[LABELS]  # type: ignore[valid-type]
Verdict = Literal["accepted", "rejected"]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Stated(Value):
    """The fields of `PageOptions`. For this one file they take the place of the command line's."""

    layout: str | None = None
    mm_per_s: Speed | None = None
    mm_per_mv: Gain | None = None
    quarter_turns: Annotated[int, Field(ge=0, le=3)] | None = None
    corners: tuple[Corner, Corner, Corner, Corner] | None = None

    @field_validator("layout")
    @classmethod
    def _is_known(cls, layout: str | None) -> str | None:
        if layout is not None and layout not in LAYOUTS:
            raise ValueError(f"must be one of {', '.join(LAYOUTS)}")
        return layout


class Name(Value):
    """Which lead the trace at a place is. It does not say what it was read as, which a later release may get right."""

    row: int
    column: int
    traces: int
    """How many the page had. With more or fewer, the place would be another."""
    label: Label


class Stroke(Value):
    """A stretch of one lead, redrawn through these points, or erased where there is no `mv`."""

    lead: Label
    rhythm: bool
    seconds: Annotated[tuple[Annotated[float, Field(ge=0, le=MAX_STROKE_S)], ...], Field(min_length=2)]
    mv: tuple[Annotated[float, Field(ge=-MAX_STROKE_MV, le=MAX_STROKE_MV)], ...] | None
    mm_per_s: Speed
    mm_per_mv: Annotated[float, Field(ge=-100, le=100)]
    """With `mm_per_s`, the scale at which it was drawn, so that it stays on its ink when the scale is changed."""

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if sorted(set(self.seconds)) != list(self.seconds) or len(self.mv or self.seconds) != len(self.seconds):
            raise ValueError("needs rising seconds, and as many mv")
        return self


class Outline(Value):
    """The lowest and highest value of a lead in each short step of time, as `correction_outline` takes them."""

    first: Annotated[int, Field(ge=0)]
    ranges: tuple[tuple[int, int] | None, ...]


class Review(Value):
    """Of one ECG. Names come before strokes, which go by the new names."""

    names: tuple[Name, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    verdict: Verdict | None = None
    accepted: dict[str, Outline] = {}
    """What the person saw. A reading that differs from it has not been accepted."""


class Correction(Value):
    """Of one file."""

    sha256: str
    page: Stated = Stated()
    ecgs: dict[int, Review] = {}
    """By their number in the file, from 1."""

    @property
    def is_empty(self) -> bool:
        return self == Correction(sha256=self.sha256)

    def review(self, number: int) -> Review:
        return self.ecgs.get(number, Review())

    def touches(self, number: int) -> bool:
        return number in self.ecgs or self.page != Stated()

    def with_review(self, number: int, review: Review) -> Self:
        return self.but(ecgs={key: each for key, each in (self.ecgs | {number: review}).items() if each != Review()})

    def to_json(self) -> str:
        stated = self.model_dump(mode="json", exclude_defaults=True)
        return json.dumps({"format_version": FORMAT_VERSION, **stated}, separators=(",", ":")) + "\n"


def load_correction(path: Path) -> Correction:
    """Raises InputError rather than go on without it: it may hold a rejection."""
    damaged = f"its correction {path.name} is damaged"
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"its correction {path.name} is larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        stated = json.loads(path.read_bytes())
        version = stated.pop("format_version")
    except (ValueError, KeyError, AttributeError, TypeError, RecursionError):
        raise InputError(f"{damaged}; restore or delete it") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"its correction {path.name} has format version {version!r}, and this corotrace reads version "
            f"{FORMAT_VERSION}; update corotrace"
        )
    try:
        return Correction.model_validate(stated)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{damaged} ({'.'.join(map(str, first['loc']))}: {first['msg']}); mend or delete it") from None
