"""Cut a sheet down to its traces. Headers and footers hold the patient's name, and go no further than this."""

from dataclasses import replace

import cv2
import numpy as np

from corotrace.paper.page import Trace
from corotrace.paper.tracing import Tracing
from corotrace.paper.vocabulary import LEAD_LABELS

# Everything is kept from this far above the first row to this far below the last. Beyond, only what belongs to a lead.
_BEYOND_ROWS_MM = 6
_AROUND_TRACE_MM = 1.0
_BORDER_MM = 2


def trace_area(tracing: Tracing, traces: list[Trace]) -> tuple[np.ndarray, tuple[Trace, ...]]:
    """The picture of the trace area with all else blanked, and the traces measured from its corner."""
    scale = tracing.px_per_mm
    keep = np.zeros(tracing.picture.shape[:2], np.uint8)

    def keep_box(left: float, top: float, right: float, bottom: float) -> None:
        cv2.rectangle(
            keep, (round(left * scale), round(top * scale)), (round(right * scale), round(bottom * scale)), 1, -1
        )

    top, bottom = min(t.zero_mm for t in traces) - _BEYOND_ROWS_MM, max(t.zero_mm for t in traces) + _BEYOND_ROWS_MM
    left, right = min(t.x_mm[0] for t in traces) - _BORDER_MM, max(t.x_mm[-1] for t in traces) + _BORDER_MM
    for pulse in tracing.pulses:
        if top < pulse.y_mm < bottom and left - 20 < pulse.x_mm < right + 20:
            reach = pulse.width_mm / 2 + 1
            keep_box(pulse.x_mm - reach, pulse.y_mm - pulse.height_mm - 0.7, pulse.x_mm + reach, pulse.y_mm)
            left, right = min(left, pulse.x_mm - reach - 1), max(right, pulse.x_mm + reach + 1)
    for word in tracing.words:
        if (
            word.text in LEAD_LABELS
            and word.confidence > 0.9
            and top - 9 < word.y_mm < bottom + 5
            and left - 8 < word.x_mm < right
        ):
            reach = 1 + 1.2 * len(word.text)
            keep_box(word.x_mm - reach, word.y_mm - 2, word.x_mm + reach, word.y_mm + 2)
    keep_box(left, top, right, bottom)
    cv2.polylines(keep, [outline_px(trace, scale) for trace in traces], False, 1, round(2 * _AROUND_TRACE_MM * scale))

    x, y, width, height = cv2.boundingRect(keep)
    box = np.s_[y : y + height, x : x + width]
    sheet, keep = np.ascontiguousarray(tracing.picture[box]), np.ascontiguousarray(keep[box])
    picture = cv2.copyTo(sheet, keep, np.full_like(sheet, np.round(cv2.mean(sheet, keep)[:3])))
    return picture, tuple(moved(trace, -x / scale, -y / scale) for trace in traces)


def moved(trace: Trace, right_mm: float, down_mm: float) -> Trace:
    return replace(trace, x_mm=trace.x_mm + right_mm, y_mm=trace.y_mm + down_mm, zero_mm=trace.zero_mm + down_mm)


def outline_px(trace: Trace, px_per_mm: float) -> np.ndarray:
    return (np.column_stack([trace.x_mm, trace.y_mm])[np.isfinite(trace.y_mm)] * px_per_mm).astype(np.int32)
