"""Rename, erase and redraw a page's traces: from what a person does on the page to a `Review`, and back."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from corotrace.errors import UsageError
from corotrace.layouts import split_sign
from corotrace.paper.correction import MAX_STROKE_MV, MAX_STROKE_S, Name, Review, Stroke
from corotrace.paper.page import Page, Trace, called_incomplete

# The leads of one column start closer together than this, and columns are at least 50 mm wide.
_SAME_COLUMN_MM = 25


def edited(page: Page, review: Review) -> Page:
    """The page with the review's names and strokes. One that no longer fits is left out, and is a doubt."""
    if not review.names and not review.strokes:
        return page
    traces, unfit = _named(page.traces, review.names)
    for stroke in review.strokes:
        if (index := _index(traces, stroke.lead, stroke.rhythm)) is None:
            unfit.append(stroke.lead)
        else:
            traces[index] = _stroked(traces[index], stroke, page.mm_per_s)
    drawn = tuple(trace for trace in traces if np.isfinite(trace.y_mm).sum() > 1)
    if not drawn:
        drawn, unfit = page.traces, [stroke.lead for stroke in review.strokes]
    doubts = [f"{', '.join(dict.fromkeys(unfit))}: a saved edit does not fit the page as it is now read"] * bool(unfit)
    return called_incomplete(replace(page, traces=drawn, doubts=(*page.doubts, *doubts)))


def with_name(page: Page, review: Review, index: int, label: str) -> Review:
    """The review, with trace `index` of the edited page called `label`. Any trace of that name takes its old one."""
    chosen, lead = _trace(page, review, index), split_sign(label)[0]
    before, _ = _named(page.traces, review.names)
    at = _index(before, chosen.lead, chosen.rhythm)
    assert at is not None
    after = _renamed(before, at, label)
    places = _places(page.traces)
    names = {(name.row, name.column): name for name in review.names if name.traces == len(before)}
    for (row, column), old, new in zip(places, before, after, strict=True):
        if old is not new:
            names[row, column] = Name(row=row, column=column, traces=len(before), label=new.label)
    swap = {chosen.lead: lead, lead: chosen.lead}
    strokes = [
        stroke.but(lead=swap.get(stroke.lead, stroke.lead)) if stroke.rhythm == chosen.rhythm else stroke
        for stroke in review.strokes
    ]
    return Review(names=tuple(names.values()), strokes=tuple(strokes))


def with_stroke(page: Page, review: Review, index: int, x_mm: Sequence[float], y_mm: Sequence[float] | None) -> Review:
    """The review, with trace `index` of the edited page redrawn through these points, or erased without `y_mm`."""
    trace = _trace(page, review, index)
    times = np.maximum(0, trace.start_s + (np.array(x_mm) - trace.x_mm[0]) / page.mm_per_s).round(4)
    seconds, kept = np.unique(times, return_index=True)
    if seconds.size < 2 or len(y_mm or x_mm) != len(x_mm):
        raise UsageError("Mark a longer stretch of the trace.")
    mv = ((trace.zero_mm - np.array(y_mm)[kept]) / trace.mm_per_mv).round(3) if y_mm else None
    if seconds[-1] > MAX_STROKE_S or (mv is not None and np.abs(mv).max() > MAX_STROKE_MV):
        raise UsageError("Keep the stroke on the page.")
    stroke = Stroke(
        lead=trace.lead,
        rhythm=trace.rhythm,
        seconds=tuple(seconds.tolist()),
        mv=None if mv is None else tuple(mv.tolist()),
        mm_per_s=page.mm_per_s,
        mm_per_mv=trace.mm_per_mv,
    )
    return Review(names=review.names, strokes=(*review.strokes, stroke))


def _trace(page: Page, review: Review, index: int) -> Trace:
    traces = edited(page, review).traces
    if not 0 <= index < len(traces):
        raise UsageError("The page has no such trace.")
    return traces[index]


def _index(traces: Sequence[Trace], lead: str, rhythm: bool) -> int | None:
    return next((index for index, trace in enumerate(traces) if (trace.lead, trace.rhythm) == (lead, rhythm)), None)


def _places(traces: Sequence[Trace]) -> list[tuple[int, int]]:
    """The row and column of each trace, from 1."""
    starts = np.array([trace.x_mm[0] for trace in traces])
    levels = np.array([trace.zero_mm for trace in traces])
    ordered = np.sort(starts)
    columns = np.searchsorted(ordered[1:][np.diff(ordered) > _SAME_COLUMN_MM], starts, side="right")
    return [
        (int(((columns == column) & (levels <= level)).sum()), int(column) + 1)
        for column, level in zip(columns, levels, strict=True)
    ]


def _named(traces: Sequence[Trace], names: Sequence[Name]) -> tuple[list[Trace], list[str]]:
    """The traces under their new names, and the names that have no place."""
    places, named, unfit = _places(traces), list(traces), []
    for name in names:
        if name.traces == len(traces) and (name.row, name.column) in places:
            named = _renamed(named, places.index((name.row, name.column)), name.label)
        else:
            unfit.append(name.label)
    return named, unfit


def _renamed(traces: list[Trace], index: int, label: str) -> list[Trace]:
    """The gain goes with the name, since a page may print its chest leads at half gain."""
    old, (lead, sign) = traces[index], split_sign(label)
    gain = abs(next((trace for trace in traces if trace.lead == lead), old).mm_per_mv)
    renamed = list(traces)
    if (other := _index(traces, lead, old.rhythm)) is not None:
        renamed[other] = replace(traces[other], lead=old.lead, mm_per_mv=old.mm_per_mv)
    renamed[index] = replace(old, lead=lead, mm_per_mv=sign * gain)
    return renamed


def _stroked(trace: Trace, stroke: Stroke, mm_per_s: float) -> Trace:
    """A redrawn stretch may lengthen a trace that was cut short. An erased one leaves its ends where they are."""
    x_mm = trace.x_mm[0] - trace.start_s * mm_per_s + np.array(stroke.seconds) * stroke.mm_per_s
    if stroke.mv is None:
        x_mm = x_mm.clip(trace.x_mm[0], trace.x_mm[-1])
        y_mm = np.full(x_mm.size, np.nan)
    else:
        y_mm = trace.zero_mm - np.array(stroke.mv) * stroke.mm_per_mv
    before, after = trace.x_mm < x_mm[0], trace.x_mm > x_mm[-1]
    x_mm = np.concatenate([trace.x_mm[before], x_mm, trace.x_mm[after]])
    y_mm = np.concatenate([trace.y_mm[before], y_mm, trace.y_mm[after]])
    return replace(trace, x_mm=x_mm, y_mm=y_mm, start_s=trace.start_s + (x_mm[0] - trace.x_mm[0]) / mm_per_s)
