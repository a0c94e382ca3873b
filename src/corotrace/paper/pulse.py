"""Measure a calibration pulse from its outline, once the survey has said where it stands."""

import cv2
import numpy as np

from corotrace.paper.ink import PX_PER_MM
from corotrace.paper.networks import window
from corotrace.paper.tracing import Pulse

# The window around the pulse's foot: room for 20 mm/mV, and for 200 ms at 50 mm/s.
_SIDE_PX, _HEIGHT_PX = 10 * PX_PER_MM, 27 * PX_PER_MM
_LOWEST_PX, _NARROWEST_PX = 2 * PX_PER_MM, PX_PER_MM
# A side ends at its corner and a grid line runs on, so each side is compared with this stretch beyond.
_BEYOND_PX = (4, 16)
_MOST_ROOFS = 10
_LEAST_CONTRAST = 14


def measure_pulse(darkness: np.ndarray, x_mm: float, y_mm: float) -> Pulse | None:
    """The outline that stands on this foot, or None if there is none. A crop may have taken one of its sides."""
    left, top = round(x_mm * PX_PER_MM) - _SIDE_PX, round(y_mm * PX_PER_MM) - _HEIGHT_PX
    dark = cv2.GaussianBlur(window(darkness, left, top, 2 * _SIDE_PX, _HEIGHT_PX).astype(np.float32), (0, 0), 0.9)
    sums = cv2.integral(dark, sdepth=cv2.CV_32F)
    down, across = np.diff(sums, axis=1), np.diff(sums, axis=0)
    near, far = _BEYOND_PX

    def upright(first: np.ndarray, stop: np.ndarray | int, x: np.ndarray) -> np.ndarray:
        return (down[stop, x] - down[first, x]) / (stop - first).astype(np.float32)

    def level(y: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        return (across[y, stop] - across[y, first]) / np.maximum(stop - first, 1).astype(np.float32)

    middle = dark[:, _SIDE_PX - PX_PER_MM : _SIDE_PX].mean(axis=1)
    roofs = middle * (middle >= np.maximum(np.roll(middle, 1), np.roll(middle, -1)))
    y, x0, x1 = np.ix_(
        np.sort(np.argsort(-roofs[far:-_LOWEST_PX])[:_MOST_ROOFS]) + far,
        np.arange(far, _SIDE_PX),
        np.arange(_SIDE_PX - PX_PER_MM, 2 * _SIDE_PX - far),
    )
    halfway = (y + _HEIGHT_PX) // 2
    rise = upright(y, _HEIGHT_PX - near, x0) - upright(y - far, y - near, x0)
    fall = upright(y, halfway, x1) - upright(y - far, y - near, x1)
    beside = np.minimum(level(y, x0 - far, x0 - near), level(y, x1 + near, x1 + far))
    roof = (level(y, x0, x1) - np.maximum(beside, level(y + near, x0, x1))) * (x1 - x0 >= _NARROWEST_PX)
    contrast = np.minimum(roof, np.maximum(rise, fall)) + np.minimum(roof, np.minimum(rise, fall)).clip(0)
    best = np.unravel_index(contrast.argmax(), contrast.shape)
    if contrast[best] < 2 * _LEAST_CONTRAST:
        return None

    y, x0, x1, halfway = y.flat[best[0]], x0.flat[best[1]], x1.flat[best[2]], halfway.flat[best[0]]
    # Its middle is at the foot, so an outline that falls there has a lower step still to come.
    step = dark[halfway - 2 * near : halfway + 2 * near, x1 + 2 : 2 * x1 - x0 - 1].mean(axis=1)
    falls_short = upright(y, halfway, x1) - upright(halfway + near, _HEIGHT_PX - near, x1) > _LEAST_CONTRAST
    stepped = bool(falls_short and x1 - _SIDE_PX < (_SIDE_PX - x0) / 2 and np.ptp(step) > _LEAST_CONTRAST)
    width_px = (x1 - x0) * (1 + stepped)
    return Pulse(x_mm, y_mm, float(_HEIGHT_PX - y - 0.5) / PX_PER_MM, float(width_px) / PX_PER_MM, stepped)
