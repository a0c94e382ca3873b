"""Follow each row's trace with the row network."""

import cv2
import numpy as np

from corotrace.ecg import runs
from corotrace.paper.ink import PX_PER_MM
from corotrace.paper.networks import rounded_up, run, sigmoid, window
from corotrace.paper.survey import RowPlace
from corotrace.paper.tracing import Row

_SAMPLES_PER_PX = 2
_PER_MM = PX_PER_MM * _SAMPLES_PER_PX
# Most complexes fit the usual band, 20 mm each way. Those that near its edge are read again in the tall one.
_BAND_PX = 320
_TALL_BAND_PX = 704
_EDGE_PX = 24
_CONTEXT_PX = 96
# A shorter mark is a letter or a stray line, and a shorter gap is a flaw in the ink.
_SHORTEST_RUN_MM = 9
_SHORTEST_GAP_MM = 0.6
# Where most rows have a trace, one that hides along a grid line or under a word needs less proof. At its end, where
# a flat stretch looks just like the grid line that follows it, it needs still less.
_BENEFIT_LOGIT = 3.0
_END_MM = 6


def trace_rows(darkness: np.ndarray, places: list[RowPlace]) -> tuple[Row, ...]:
    if not places:
        return ()
    left = round(min(place.left_mm for place in places) * PX_PER_MM) - _CONTEXT_PX
    width = rounded_up(max(place.right_mm for place in places) * PX_PER_MM + _CONTEXT_PX - left, 16)
    x_mm = (left + (np.arange(width * _SAMPLES_PER_PX) + 0.5) / _SAMPLES_PER_PX) / PX_PER_MM
    outputs = [_read(darkness, left, width, round(place.level_mm * PX_PER_MM)) for place in places]
    present = np.array([_present(x_mm, each[2], place) for each, place in zip(outputs, places, strict=True)])
    shared = present.mean(axis=0) > 0.5
    benefit = _BENEFIT_LOGIT * shared * np.where(_widened(~shared, _END_MM * _PER_MM), 3, 1)
    rows = [
        _as_row(x_mm, each, _present(x_mm, each[2] + benefit * (own.mean() > 0.5), place))
        for each, own, place in zip(outputs, present, places, strict=True)
    ]
    kept: list[Row] = []
    for row in rows:
        if np.isfinite(row.y_mm).any() and not (kept and np.mean(np.abs(row.y_mm - kept[-1].y_mm) < 0.3) > 0.4):
            kept.append(row)
    return tuple(kept)


def _read(darkness: np.ndarray, left: int, width: int, level: int) -> np.ndarray:
    """The network's four outputs along a row, with heights from the top of the sheet."""

    def band(start: int, stop: int, height: int) -> np.ndarray:
        return run("rows", window(darkness, left + start, level - height // 2, stop - start, height)[None])[0]

    outputs = band(0, width, _BAND_PX)
    near_edge = (np.abs(outputs[0]) > _BAND_PX / 2 - _EDGE_PX) & (outputs[2] > 0)
    for start, stop in runs(_widened(near_edge, _SAMPLES_PER_PX * _CONTEXT_PX)) // _SAMPLES_PER_PX:
        first, last = start // 16 * 16, rounded_up(stop, 16)
        trim = _SAMPLES_PER_PX * _CONTEXT_PX // 3
        again = band(first, last, _TALL_BAND_PX)[:, trim:-trim]
        outputs[:, first * _SAMPLES_PER_PX + trim : last * _SAMPLES_PER_PX - trim] = again
    outputs[0] += level
    return outputs


def _present(x_mm: np.ndarray, presence: np.ndarray, place: RowPlace) -> np.ndarray:
    present = presence > 0
    for start, stop in runs(~present):
        if stop - start < _SHORTEST_GAP_MM * _PER_MM and start > 0 and stop < present.size:
            present[start:stop] = True
    surveyed = (x_mm > place.left_mm) & (x_mm < place.right_mm)
    long = [(start, stop) for start, stop in runs(present) if surveyed[start:stop].sum() > _SHORTEST_RUN_MM * _PER_MM]
    first, last = (long[0][0], long[-1][1]) if long else (0, 0)
    present[:first] = present[last:] = False
    return present


def _as_row(x_mm: np.ndarray, outputs: np.ndarray, present: np.ndarray) -> Row:
    height_px, log_error_px, _, change = outputs
    change = sigmoid(change) * _widened(present, _PER_MM)
    breaks = [
        float(np.average(x_mm[start:stop], weights=change[start:stop]))
        for start, stop in runs(change > 0.04)
        if change[start:stop].sum() > 1.2
    ]
    y_mm = np.where(present, height_px / PX_PER_MM, np.nan)
    return Row(x_mm, y_mm, 1 / (1 + np.exp(log_error_px) / PX_PER_MM), tuple(breaks))


def _widened(mask: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(mask[None].astype(np.uint8), np.ones((1, 2 * reach + 1)))[0] > 0
