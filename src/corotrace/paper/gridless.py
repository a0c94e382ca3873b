"""Square up and scale a sheet that has no grid to go by."""

import cv2
import numpy as np

from corotrace.errors import InputError
from corotrace.layouts import GAINS_MM_PER_MV, ROW_MM
from corotrace.paper.ink import PAPER_LEVEL, against_paper
from corotrace.paper.mesh import SQUARE_MM, Mesh
from corotrace.paper.tracing import Tracing

# Between the long sides of US Letter and A4.
_GUESSED_SHEET_MM = 288


def straighten(picture: np.ndarray, corners_px: np.ndarray) -> np.ndarray:
    """The part of the picture within four corners, as a rectangle."""
    if (
        not cv2.isContourConvex(corners_px.astype(np.float32))
        or cv2.contourArea(corners_px.astype(np.float32)) < 100**2
    ):
        raise InputError("the corners given do not enclose a sheet")
    to_picture, size = _rectangle(corners_px)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, to_picture, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def guess_mesh(grey: np.ndarray, factor: float = 1.0) -> Mesh:
    """A flat map of the sheet, levelled by its rows, as if it were `factor` times the size of an ordinary one."""
    to_picture, size = _rectangle(_outline(grey))
    sheet = cv2.warpPerspective(grey, to_picture, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    square_px = max(size) / (_GUESSED_SHEET_MM * factor) * SQUARE_MM
    level = np.vstack([cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), -_skew_degrees(sheet), 1), (0, 0, 1)])
    columns, rows = (int(side / square_px) + 4 for side in size)
    return Mesh(
        to_picture @ level @ np.diag([square_px, square_px, 1]), np.array([-1, -1]), np.zeros((rows, columns, 2))
    )


def measure_scale(tracing: Tracing) -> tuple[float, str]:
    """By how much the guessed mm must be multiplied, and what says so.

    The length of a row is the finer measure, but only where the pulse agrees that the row is whole.
    """
    by_length = ROW_MM / float(np.median([np.ptp(row.x_mm[np.isfinite(row.y_mm)]) for row in tracing.rows]))
    if tracing.pulses:
        by_pulse = np.array(GAINS_MM_PER_MV) / np.median([pulse.height_mm for pulse in tracing.pulses])
        if np.abs(np.log(by_pulse / by_length)).min() > 0.15:
            return float(np.clip(by_pulse[1], 0.4, 2)), "the calibration pulse"
    return float(np.clip(by_length, 0.4, 2)), "the length of the trace"


def _outline(grey: np.ndarray) -> np.ndarray:
    """The corners of a light sheet on a darker table, or else of the whole picture, clockwise from the top left."""
    height, width = grey.shape
    light = cv2.threshold(cv2.medianBlur(grey, 15), 0, 255, cv2.THRESH_OTSU)[1]
    for contour in cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        corners = cv2.approxPolyDP(contour, 0.02 * cv2.arcLength(contour, True), True)[:, 0]
        if len(corners) == 4 and cv2.isContourConvex(corners) and 0.25 < cv2.contourArea(corners) / grey.size < 0.9:
            return corners[np.argsort(np.angle((corners - corners.mean(axis=0)) @ (1, 1j)))]
    return np.array([(0, 0), (width, 0), (width, height), (0, height)])


def _rectangle(corners: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    top, right, bottom, left = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1)
    width, height = round((top + bottom) / 2), round((left + right) / 2)
    box = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    return cv2.getPerspectiveTransform(box, corners.astype(np.float32)), (width, height)


def _skew_degrees(grey: np.ndarray) -> float:
    """The anticlockwise turn at which the ink piles up most sharply in rows, or in columns if the sheet is sideways."""
    y, x = (axis[::3] for axis in np.nonzero(against_paper(grey, 14) > PAPER_LEVEL + 50))
    if not x.size:
        return 0.0

    def sharpness(degrees: float) -> float:
        turned = (x + 1j * y) * np.exp(-1j * np.radians(degrees))
        return max(
            float((np.bincount((axis - axis.min()).astype(int) // 2) ** 2).sum()) for axis in (turned.real, turned.imag)
        )

    return float(max(np.arange(-10, 10.1, 0.2), key=sharpness))
