"""The map from paper to picture, against the warp that made the picture."""

import cv2
import numpy as np
import pytest

from corotrace.paper.grid import find_grids, grid_channel, grid_lines
from corotrace.paper.grid_fit import refine_grid
from corotrace.synth import degrade
from corotrace.synth.grid import draw_paper
from corotrace.synth.style import Paper

PX_PER_MM = 5
SHAPE = (900, 1400)
PAPERS = {
    "ruled": Paper(),
    "dotted": Paper(grid_colour=(0, 0, 0), minor_dotted=True, major_dotted=True, minor_mm=0.25, minor_strength=0.8),
    "bold lines only": Paper(minor_strength=0),
}


def error_mm(picture, to_paper_px):
    """How far the crossings that were found lie from a lattice of 5 mm, across and down."""
    grey = grid_channel(picture)
    grid = refine_grid(grey, next(find_grids(grid_lines(grey))))
    inner = cv2.erode(grid.followed.astype(np.uint8), np.ones((7, 7))) > 0
    assert inner.sum() > 1000
    offsets = to_paper_px(grid.mesh.crossings_px[inner]) / PX_PER_MM - 5 * grid.mesh.coordinates[inner]
    return offsets.std(axis=0)


@pytest.mark.parametrize("paper", PAPERS)
def test_a_tilted_and_wavy_sheet_is_mapped_to_a_twentieth_of_a_millimetre(paper):
    rng = np.random.default_rng(1)
    sheet = draw_paper(PAPERS[paper], SHAPE, PX_PER_MM, (0, 0, 280, 180), rng)
    tilt = np.array([[1.02, 0.05, -30], [-0.04, 1.03, 10], [4e-5, -3e-5, 1]])

    def to_paper_px(points):
        return cv2.perspectiveTransform(points.reshape(-1, 1, 2), tilt).reshape(points.shape) + 3 * np.sin(points / 110)

    source = to_paper_px(np.dstack(np.meshgrid(*map(np.arange, SHAPE[::-1]))).astype(np.float32))
    picture = cv2.remap(sheet, source, None, cv2.INTER_CUBIC, borderValue=(90, 70, 50))
    assert error_mm(degrade.shade(picture, rng), to_paper_px).max() < 0.05


def test_lines_rounded_to_whole_dots_do_not_bend_the_map():
    picture = np.full((*SHAPE, 3), 255, np.uint8)
    lines_px = np.round(np.arange(56) * 25.37).astype(int)
    picture[:, lines_px] = picture[lines_px[:36]] = (240, 80, 80)
    # The rounding itself has a spread of 0.057 mm.
    assert error_mm(picture, lambda points: points * 25 / 25.37).max() < 0.01
