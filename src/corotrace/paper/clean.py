"""The preprocessing of Huang et al. 2022: the standard page, its background removed, and cropped to the traces."""

import cv2
import numpy as np

from corotrace.paper.crop import outline_px
from corotrace.paper.ink import PAPER_LEVEL, against_paper, ink_channel
from corotrace.paper.page import Page
from corotrace.pen import CLEAN_MARGIN_MM, draw_clean


def clean_picture(page: Page) -> np.ndarray:
    """The recovered traces, black on white at the fixed scale. Being redrawn, they bring nothing else with them."""
    curves = [np.column_stack([trace.x_mm, trace.y_mm]) for trace in page.traces]
    points = np.concatenate(curves)
    corner = np.nanmin(points, axis=0) - CLEAN_MARGIN_MM
    width_mm, height_mm = np.nanmax(points, axis=0) + CLEAN_MARGIN_MM - corner
    return draw_clean([curve - corner for curve in curves], (width_mm, height_mm))


def clean_steps(page: Page) -> dict[str, np.ndarray]:
    return {"raw": page.picture, "background-removed": _own_ink(page), "cropped": clean_picture(page)}


def _own_ink(page: Page) -> np.ndarray:
    """The page's own pixels along its traces, on white."""
    near = np.zeros(page.picture.shape[:2], np.uint8)
    outlines = [outline_px(trace, page.px_per_mm) for trace in page.traces]
    cv2.polylines(near, outlines, False, 1, max(2, round(0.5 * page.px_per_mm)))
    dark = against_paper(ink_channel(page.picture), round(3 * page.px_per_mm)).astype(np.float32) - PAPER_LEVEL
    pen = max(float(np.percentile(dark[near > 0], 90)), 1)
    return (255 * (1 - near * np.clip(1.4 * dark / pen - 0.3, 0, 1))).astype(np.uint8)
