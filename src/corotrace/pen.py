"""Draw curves that are given in mm, exact to a fraction of a pixel."""

from collections.abc import Iterable

import cv2
import numpy as np

from corotrace.ecg import runs

# Cleaned pictures, of pages and of signal files alike, have this scale and this pen.
CLEAN_PX_PER_MM = 4.0
CLEAN_PEN_MM = 0.4
CLEAN_MARGIN_MM = 2.0

# OpenCV's own smooth lines have whole-pixel widths, so draw larger and shrink.
_OVERSAMPLING = 3
_FRACTION_BITS = 4


def draw_curves(
    strokes: Iterable[tuple[np.ndarray, float]], size_mm: tuple[float, float], px_per_mm: float
) -> np.ndarray:
    """Ink cover from 0 to 255 on a sheet of (width, height).

    A stroke is an (n, 2) array of x and y, and a pen width in mm. The pen lifts at NaN.
    """
    width, height = (round(side * px_per_mm) for side in size_mm)
    scale = px_per_mm * _OVERSAMPLING
    canvas = np.zeros((height * _OVERSAMPLING, width * _OVERSAMPLING), np.uint8)
    for points, pen_mm in strokes:
        edges = runs(np.isfinite(points).all(axis=1))
        lines = [np.round((points[a:b] * scale - 0.5) * 2**_FRACTION_BITS).astype(np.int32) for a, b in edges]
        cv2.polylines(canvas, lines, False, 255, max(1, round(pen_mm * scale) - 1), cv2.LINE_8, _FRACTION_BITS)
    return cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)


def draw_clean(curves: Iterable[np.ndarray], size_mm: tuple[float, float]) -> np.ndarray:
    """Black curves on white, at the fixed scale of cleaned pictures."""
    return 255 - draw_curves(((curve, CLEAN_PEN_MM) for curve in curves), size_mm, CLEAN_PX_PER_MM)
