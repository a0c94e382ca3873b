"""A flat sheet as the networks see it: how dark each point is against the paper around it."""

import cv2
import numpy as np

PX_PER_MM = 8

# Mostly red, in which the usual grids are pale and black or blue pens are not.
_CHANNEL_WEIGHTS = np.array([[0.65, 0.3, 0.05]], np.float32)
# Paper is mapped a little above zero, so that sharpening halos and noise are not cut off.
PAPER_LEVEL = 32


def ink_channel(picture: np.ndarray) -> np.ndarray:
    return cv2.transform(picture, _CHANNEL_WEIGHTS)


def against_paper(grey: np.ndarray, reach_px: int) -> np.ndarray:
    """Darkness from `PAPER_LEVEL` (paper) to 255 (black), with lighting broader than `reach_px` divided out."""
    height, width = grey.shape
    step = max(1, reach_px // 6)
    small = cv2.resize(grey, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    paper = cv2.blur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)), (3, 3))
    paper = cv2.resize(np.maximum(paper, 24), (width, height))
    return cv2.bitwise_not(cv2.divide(grey, paper, scale=255 - PAPER_LEVEL))


def darkness(grey: np.ndarray) -> np.ndarray:
    """The input of all three networks, from a sheet at `PX_PER_MM`. Faint pages are stretched."""
    dark = against_paper(grey, 3 * PX_PER_MM)
    height, width = dark.shape
    pen = np.percentile(dark[height // 6 : -height // 6 : 3, width // 6 : -width // 6 : 3], 99.5) - PAPER_LEVEL
    stretch = float(np.clip(170 / max(pen, 1), 1, 4))
    return cv2.addWeighted(dark, stretch, dark, 0, PAPER_LEVEL * (1 - stretch))
