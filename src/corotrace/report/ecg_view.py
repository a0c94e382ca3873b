"""One ECG as the compact data that `static/ecg-view.js` draws, in the report and on the web page alike."""

import base64
import io
import json
import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from corotrace.beats import BEAT_TIMES_S, Beats, findings
from corotrace.ecg import LEADS, Ecg
from corotrace.layouts import LAYOUTS
from corotrace.models.territory import Evidence
from corotrace.paper.page import Page
from corotrace.reading import Reading
from corotrace.report.html import data_uri

MM_PER_S, MM_PER_MV = 25.0, 10.0
# Curves are kept to a point every 4 ms and a step of 5 µV: finer than a screen shows at any useful zoom.
STEP_X_MM, STEP_Y_MM = 0.1, 0.05
PICTURE_PX_PER_MM = 6.0
PICTURE_QUALITY = 62
_GAP = np.iinfo(np.int16).min
_SHOWN_S = 10.0
_ROW_MM, _MARGIN_MM = 30.0, 10.0


def script_json(value: Any) -> str:
    """JSON that is safe inside a script element, whatever text it holds."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def sheet_view(found: Reading) -> dict[str, Any]:
    """The page with the traces that were read from it, or a signal laid out as a standard page."""
    return _page_view(found.page) if found.page else _signal_view(found.ecg)


def beats_view(beats: Beats, measurements: Mapping[str, float], evidence: Iterable[Evidence]) -> dict[str, Any]:
    """The median beats, what was measured on them, and the parts of them that drove the prediction."""
    interval_s = float(BEAT_TIMES_S[1] - BEAT_TIMES_S[0])
    stride = round(STEP_X_MM / MM_PER_S / interval_s)
    return {
        "beats": {
            "leads": LEADS,
            "start_s": float(BEAT_TIMES_S[0]),
            "step_s": stride * interval_s,
            "count": len(beats.times_s),
            "waves": _known(asdict(beats.waves)),
            **_packed(list(beats.median[:, ::stride] * MM_PER_MV)),
        },
        "measurements": _known(measurements),
        "findings": findings(measurements),
        "evidence": [
            {"target": part.target, "lead": part.lead, "part": part.part}
            | _known({"start_s": part.start_s, "end_s": part.end_s, "weight": part.weight})
            for part in evidence
        ],
    }


def _page_view(page: Page) -> dict[str, Any]:
    from PIL import Image

    height_mm, width_mm = (side / page.px_per_mm for side in page.picture.shape[:2])
    picture = Image.fromarray(page.picture)
    if page.px_per_mm > PICTURE_PX_PER_MM:
        size = (round(width_mm * PICTURE_PX_PER_MM), round(height_mm * PICTURE_PX_PER_MM))
        picture = picture.resize(size, Image.Resampling.HAMMING)
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=PICTURE_QUALITY, optimize=True)
    curves = [np.interp(np.arange(t.x_mm[0], t.x_mm[-1], STEP_X_MM), t.x_mm, t.y_mm) for t in page.traces]
    return {
        "width_mm": width_mm,
        "height_mm": height_mm,
        "picture": data_uri(stream.getvalue(), "image/jpeg"),
        "caption": f"Layout {page.layout}, {page.mm_per_s:g} mm/s, {page.mm_per_mv:g} mm/mV",
        "step_mm": STEP_X_MM,
        "traces": [{"lead": t.label} | _known({"x_mm": t.x_mm[0], "zero_mm": t.zero_mm}) for t in page.traces],
        **_packed(curves),
    }


def _signal_view(ecg: Ecg) -> dict[str, Any]:
    """Each lead in its own quarter of the first ten seconds, or else wherever in them it was recorded."""
    layout = LAYOUTS["3x4+1"]
    stride = max(1, int(ecg.rate_hz * STEP_X_MM / MM_PER_S))
    step_mm = stride / ecg.rate_hz * MM_PER_S
    signals = ecg.signals[:, : round(_SHOWN_S * ecg.rate_hz) : stride]
    recorded = np.isfinite(signals)
    counts = recorded.sum(axis=1)
    width = round(_SHOWN_S * MM_PER_S / step_mm / layout.columns)

    cells = []
    for index, lead in enumerate(LEADS):
        row, column = layout.place(index)
        start = column * width
        if recorded[index, start : start + width].sum() < width / 2:
            start = int(recorded[index].argmax())
        cells.append((lead, row, column * width * step_mm, signals[index, start : start + width]))
    strip = LEADS.index("II") if counts[LEADS.index("II")] >= 0.9 * counts.max() else int(counts.argmax())
    cells.append((LEADS[strip], layout.rows, 0.0, signals[strip]))

    heights_mm = [(mv - _middle(mv)) * MM_PER_MV for *_, mv in cells]
    # The paper grows, in whole large squares, where a complex of the first or the last row would leave it.
    above_mm = _room_mm(
        np.concatenate([mm for (_, row, *_), mm in zip(cells, heights_mm, strict=True) if row == 0]), 2 * _ROW_MM / 3
    )
    below_mm = _room_mm(-heights_mm[-1], _ROW_MM / 2)
    traces, curves = [], []
    for (lead, row, x_mm, _), mm in zip(cells, heights_mm, strict=True):
        zero_mm = above_mm + row * _ROW_MM
        traces.append({"lead": lead, "x_mm": round(_MARGIN_MM + x_mm, 2), "zero_mm": zero_mm})
        curves.append(zero_mm - mm)
    shown = f"first {_SHOWN_S:g} s of " if ecg.duration_s > _SHOWN_S + 0.1 else ""
    return {
        "width_mm": _SHOWN_S * MM_PER_S + 1.5 * _MARGIN_MM,
        "height_mm": above_mm + layout.rows * _ROW_MM + below_mm,
        "picture": None,
        "caption": f"Signal, {shown}{ecg.duration_s:.4g} s at {ecg.rate_hz:g} Hz, drawn at 25 mm/s and 10 mm/mV",
        "step_mm": step_mm,
        "traces": traces,
        **_packed(curves),
    }


def _middle(mv: np.ndarray) -> float:
    known = np.sort(mv[np.isfinite(mv)])
    return known[known.size // 2] if known.size else 0.0


def _room_mm(heights_mm: np.ndarray, least_mm: float) -> float:
    return min(5.0 * math.ceil(np.fmax.reduce(heights_mm + 1, initial=least_mm) / 5), 2 * _ROW_MM)


def _packed(curves_mm: Sequence[np.ndarray]) -> dict[str, Any]:
    """Curves end to end as deflated 16-bit differences, which takes about one byte a point."""
    steps = np.rint(np.concatenate(curves_mm) / STEP_Y_MM).clip(_GAP + 1, -_GAP - 1)
    steps[np.isnan(steps)] = _GAP
    differences = np.diff(steps.astype(np.int32), prepend=0).astype("<i2")
    return {
        "unit_mm": STEP_Y_MM,
        "lengths": [len(curve) for curve in curves_mm],
        "packed": base64.b64encode(zlib.compress(differences.tobytes(), 1)).decode(),
    }


def _known(values: Mapping[str, float]) -> dict[str, Any]:
    return {name: round(float(value), 3) for name, value in values.items() if math.isfinite(value)}
