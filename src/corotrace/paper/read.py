"""From a picture or a PDF to pages that have been read. Both routes share everything after the tracing."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate

import cv2
import numpy as np

from corotrace.errors import InputError
from corotrace.layouts import Layout
from corotrace.paper.arrange import Arrangement, arrange
from corotrace.paper.checks import check_cells, is_too_small
from corotrace.paper.columns import Stretch
from corotrace.paper.crop import moved, trace_area
from corotrace.paper.page import Page, PageOptions, Trace, called_incomplete
from corotrace.paper.redundancy import beats_coincide
from corotrace.paper.settings import read_settings
from corotrace.paper.sheet import Sheet
from corotrace.paper.tracing import Tracing

# With this many labels in their places the scale is surely right, and no other is tried.
_CONVINCING_LABELS = 4


class NoTracesError(InputError):
    """There is no ECG on the sheet at all, which in a PDF is just a cover page."""


def pages_of(sheets: Iterable[Sheet], options: PageOptions) -> list[Page]:
    """The ECGs on a document's sheets. Consecutive sheets that hold different leads make one ECG."""
    groups: list[list[tuple[Page, Layout]]] = []
    errors: dict[int, InputError] = {}
    for number, sheet in enumerate(sheets, 1):
        try:
            part = _read_sheet(sheet, options)
        except InputError as error:
            errors[number] = error
            continue
        if groups and not _leads(part[0]) & set().union(*(_leads(page) for page, _ in groups[-1])):
            groups[-1].append(part)
        else:
            groups.append([part])
    unread = [f"page {n} was not read: {error}" for n, error in errors.items() if not isinstance(error, NoTracesError)]
    if not groups and len(errors) == 1:
        raise errors[1]
    if not groups:
        raise InputError("; ".join(unread) or "no ECG traces were found on any page")
    pages = [called_incomplete(_joined(group)[0]) for group in groups]
    return [replace(page, doubts=(*page.doubts, *unread)) for page in pages]


def _read_sheet(sheet: Sheet, options: PageOptions) -> tuple[Page, Layout]:
    """The first tracing that its labels bear out, or else the best."""
    error: InputError = NoTracesError("no ECG traces were found on the page")
    found: list[tuple[int, Page, Layout]] = []
    for tracing in sheet.tracings(options):
        if not tracing.rows:
            continue
        try:
            arrangement = arrange(tracing, options.layout)
            if not arrangement.cells:
                raise NoTracesError("none of the twelve standard leads is on the page")
            page = _page(tracing, arrangement, options)
        except InputError as cause:
            error = cause if isinstance(error, NoTracesError) else error
            if _only_the_layout_is_off(tracing, options):
                break
            continue
        scaled = arrangement.is_known and not is_too_small(arrangement.cells)
        merit = arrangement.labels_read + _CONVINCING_LABELS * scaled - len(page.doubts) - 2 * len(found)
        found.append((merit, page, arrangement.layout))
        convincing = scaled and (arrangement.labels_read >= _CONVINCING_LABELS or len(page.doubts) <= 1)
        if convincing or _only_the_layout_is_off(tracing, options):
            break
    if not found:
        raise error
    return max(found, key=lambda each: each[0])[1:]


def _only_the_layout_is_off(tracing: Tracing, options: PageOptions) -> bool:
    """Whether the labels bear out this scale in another layout than the stated one, so that no other scale will do."""
    try:
        return bool(options.layout) and arrange(tracing).labels_read >= _CONVINCING_LABELS
    except InputError:
        return False


def _page(tracing: Tracing, arrangement: Arrangement, options: PageOptions) -> Page:
    doubts = check_cells(arrangement.cells, tracing.flaws)
    settings = read_settings(tracing, arrangement.cells, options)
    first_mm = min(cell.stretch.elapsed_mm for cell in arrangement.cells)
    traces = [
        Trace(
            cell.lead,
            cell.stretch.x_mm,
            cell.stretch.y_mm,
            zero_mm=float(np.nanmedian(cell.stretch.y_mm)),
            start_s=(cell.stretch.elapsed_mm - first_mm) / settings.mm_per_s,
            mm_per_mv=cell.sign * settings.gain(cell.lead),
            rhythm=cell.rhythm,
        )
        for cell in arrangement.cells
    ]
    picture, placed = trace_area(tracing, traces)
    doubts = (*tracing.doubts, *arrangement.doubts, *settings.doubts, *doubts)
    return Page(
        picture,
        tracing.px_per_mm,
        placed,
        arrangement.layout.name,
        settings.mm_per_s,
        settings.mm_per_mv,
        doubts,
        tracing.quarter_turns,
    )


def _leads(page: Page) -> set[str]:
    return {trace.lead for trace in page.traces if not trace.rhythm}


def _joined(parts: list[tuple[Page, Layout]]) -> tuple[Page, Layout]:
    """The sheets of one ECG, one below the other. Each follows the last in time unless they show the same beats."""
    pages = [page for page, _ in parts]
    first = pages[0]
    if len(pages) == 1:
        return parts[0]
    openings = [[Stretch(t.x_mm, t.y_mm, t.y_mm * 0, 0) for t in page.traces if t.start_s < 0.1] for page in pages]
    together = all(openings) and beats_coincide(openings)
    starts_s = accumulate((0 if together else page.to_ecg().duration_s for page in pages), initial=0.0)
    tops_mm = accumulate((page.picture.shape[0] / page.px_per_mm for page in pages), initial=0.0)
    traces = [
        replace(moved(trace, 0, top_mm), start_s=trace.start_s + start_s)
        for page, start_s, top_mm in zip(pages, starts_s, tops_mm, strict=False)
        for trace in page.traces
    ]
    pictures = [cv2.resize(p.picture, None, fx=(zoom := first.px_per_mm / p.px_per_mm), fy=zoom) for p in pages]
    width = max(picture.shape[1] for picture in pictures)
    stacked = np.vstack([np.pad(p, ((0, 0), (0, width - p.shape[1]), (0, 0)), constant_values=255) for p in pictures])
    doubts = [doubt for page in pages for doubt in page.doubts]
    if any(page.mm_per_s != first.mm_per_s for page in pages):
        raise InputError("the pages of one ECG seem to have different speeds; state the speed")
    layout = Layout(sum(layout.rows for _, layout in parts), parts[0][1].columns)
    return replace(
        first, picture=stacked, traces=tuple(traces), layout=layout.name, doubts=tuple(dict.fromkeys(doubts))
    ), layout
