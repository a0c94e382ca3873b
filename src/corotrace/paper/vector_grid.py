"""The scale of a vector page, from its grid. Pages get shrunk to fit, so their own units do not give it.

The grid is measured on the rendered page, where lines, dots, glyphs, patterns and images all look alike.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from corotrace.layouts import GAINS_MM_PER_MV
from corotrace.paper.tracing import Pulse
from corotrace.paper.vector_curves import Curve
from corotrace.paper.vector_rows import MIN_ROW_MM

# Traces are at least `MIN_ROW_MM` wide and fit on A3. That is less than fivefold, so the number of lines that they
# cross tells a 1 mm grid from a 5 mm one.
_MAX_ROW_MM = 420.0
_OVERSAMPLING = 64
# A grid's line in the spectrum stands this far above the median, and varies the page by this many grey levels.
_MIN_PROMINENCE, _MIN_GREY_LEVELS = 8.0, 0.2


def grid_scale(picture: np.ndarray, px_per_unit: float, curves: list[Curve]) -> np.ndarray | None:
    """The mm of ECG paper in one unit of the curves, across and down, or None if no grid lies behind them."""
    lines = [np.rint(np.column_stack([curve.x_mm, curve.y_mm]) * px_per_unit).astype(np.int32) for curve in curves]
    points = np.vstack(lines)
    (left, top), (right, bottom) = np.maximum(points.min(axis=0), 0), points.max(axis=0)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    paper = np.ones_like(grey)
    cv2.polylines(paper, lines, isClosed=False, color=(0,), thickness=5)
    grey, paper = (image[top:bottom, left:right] for image in (grey * paper, paper))
    if min(grey.shape) < 16:
        return None
    across, down = (_spectrum(grey.sum(axis, np.float32) / np.maximum(paper.sum(axis), 1)) for axis in (0, 1))

    for pitch_mm in (1, 5):
        lowest, highest = (width_mm / pitch_mm / grey.shape[1] for width_mm in (MIN_ROW_MM, _MAX_ROW_MM))
        if per_px := _fundamental(*across, lowest, highest, finest=pitch_mm == 1):
            down_per_px = _fundamental(*down, per_px * 0.6, per_px * 1.7, finest=pitch_mm == 1) or per_px
            scale = np.array([per_px, down_per_px]) * pitch_mm * px_per_unit
            # Within the error of measuring, a page is square, and at its true size.
            scale = np.full(2, scale[0]) if abs(scale[1] / scale[0] - 1) < 0.01 else scale
            return np.where(np.abs(scale - 1) < 0.001, 1.0, scale)
    return None


def scale_without_grid(pulses: Sequence[Pulse]) -> tuple[np.ndarray, tuple[str]]:
    """The least change of scale that gives the pulse a standard height, and the doubt that says so."""
    if not pulses:
        return np.ones(2), ("no grid or calibration pulse was found, so the page is taken to be at its true size",)
    factors = np.array(GAINS_MM_PER_MV) / np.median([pulse.height_mm for pulse in pulses])
    factor = factors[np.abs(np.log(factors)).argmin()].round(3)
    return np.full(2, factor), ("no grid was found, so the scale is from the calibration pulse",)


def _spectrum(profile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cycles per pixel, and their amplitude in grey levels."""
    window = np.hanning(len(profile))
    size = cv2.getOptimalDFTSize(len(profile) * _OVERSAMPLING)
    return np.fft.rfftfreq(size), np.abs(np.fft.rfft((profile - profile.mean()) * window, size)) * 2 / window.sum()


def _fundamental(frequency: np.ndarray, amplitude: np.ndarray, lowest: float, highest: float, finest: bool) -> float:
    """The lowest strong frequency in a band, or 0.

    The `finest` lines must outweigh their neighbours a fifth away, or they are only a harmonic of the bold ones.
    """
    band = np.flatnonzero((frequency >= lowest) & (frequency <= highest))[1:-1]
    if not band.size:
        return 0.0
    floor = max(_MIN_GREY_LEVELS, _MIN_PROMINENCE * np.median(amplitude[band]), 0.6 * amplitude[band].max())
    is_peak = (
        (amplitude[band] >= floor) & (amplitude[band] > amplitude[band - 1]) & (amplitude[band] >= amplitude[band + 1])
    )
    for peak in band[is_peak]:
        below = amplitude[int(peak * 0.45) : int(peak * 0.9)].max()
        if not finest or amplitude[peak] > 1.3 * below:
            return float(frequency[peak])
    return 0.0
