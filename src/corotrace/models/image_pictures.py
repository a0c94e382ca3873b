"""What an image network is shown of an ECG, and the picture of what it made of it."""

import cv2
import numpy as np

from corotrace.ecg import Ecg
from corotrace.paper.clean import clean_picture, clean_steps
from corotrace.paper.page import Page, Trace
from corotrace.pen import CLEAN_PX_PER_MM
from corotrace.reading import Reading
from corotrace.synth.printer import print_clean, print_ecg
from corotrace.synth.style import Style

# Width and height of a cleaned 3x4+1 printout. Every picture is laid on a sheet of this size, so that a millivolt has
# one height however tightly its page was cropped.
SHEET_PX = (1016, 672)
_PRINT = Style(px_per_mm=CLEAN_PX_PER_MM, header_mm=0, pulse="none", settings_printed=False)
_HEAT_RGB = (255, 120, 0)
_HEAT_OPACITY = 0.65


def sheet(reading: Reading, step: str) -> np.ndarray:
    """The trace area after that step of `clean`: (height, width, 3) if raw, else (height, width, 1)."""
    if step == "cropped":
        return _on_sheet(print_clean(reading.ecg) if reading.page is None else clean_picture(reading.page))
    page = reading.page or _printed(reading.ecg)
    return _on_sheet(clean_steps(page)[step], page.px_per_mm)


def squared(picture: np.ndarray, side_px: int) -> np.ndarray:
    """Shrunk by averaging, so that no thin line falls between two pixels."""
    return np.atleast_3d(cv2.resize(picture, (side_px, side_px), interpolation=cv2.INTER_AREA))


def with_heat(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The picture in RGB, tinted by a coarse map of values from 0 to 1. The traces stay dark."""
    cover = np.clip(cv2.resize(heat, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC), 0, 1)[..., None]
    return (picture * (1 - _HEAT_OPACITY * cover * (1 - np.array(_HEAT_RGB) / 255))).astype(np.uint8)


def _printed(ecg: Ecg) -> Page:
    """The standard printout of a signal, as if it had been read."""
    printout = print_ecg(ecg, style=_PRINT)
    width = printout.picture.shape[1]
    left = (width - SHEET_PX[0]) // 2
    traces = tuple(
        Trace(curve.label, curve.points[:, 0] - left / _PRINT.px_per_mm, curve.points[:, 1], curve.zero_mm, 0, 10)
        for curve in printout.curves
    )
    picture = np.ascontiguousarray(printout.picture[: SHEET_PX[1], left : width - left])
    return Page(picture, _PRINT.px_per_mm, traces, "3x4+1", _PRINT.mm_per_s, _PRINT.mm_per_mv)


def _on_sheet(picture: np.ndarray, px_per_mm: float = CLEAN_PX_PER_MM) -> np.ndarray:
    """In the middle of a white sheet, at the scale of cleaned pictures, or smaller if it would not fit."""
    size = np.array(picture.shape[1::-1])
    width, height = np.round(size * min(CLEAN_PX_PER_MM / px_per_mm, *(SHEET_PX / size))).astype(int)
    scaled = np.atleast_3d(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA))
    across, down = SHEET_PX[0] - width, SHEET_PX[1] - height
    margins = ((down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0))
    return np.pad(scaled, margins, constant_values=255)
