"""The picture route: from a photo, scan or screenshot to the marks on its sheet."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from corotrace.errors import InputError
from corotrace.paper.grid import Grid, find_grids, grid_channel, grid_lines
from corotrace.paper.grid_fit import refine_grid
from corotrace.paper.gridless import guess_mesh, measure_scale, straighten
from corotrace.paper.ink import PX_PER_MM, darkness, ink_channel
from corotrace.paper.mesh import SQUARE_MM, Mesh
from corotrace.paper.page import PageOptions
from corotrace.paper.rows import trace_rows
from corotrace.paper.strays import without_strays
from corotrace.paper.survey import Survey, survey
from corotrace.paper.tracing import Flaw, Tracing

_SEARCH_SIDE_PX = 1400
_PICTURE_PX_PER_MM = 6
# With more of a lead than this off the grid, too much of its map is extrapolated.
_MOST_WITHOUT_GRID = 0.3


def trace_picture(picture: np.ndarray, options: PageOptions) -> Iterator[Tracing]:
    """Readings of the sheet at each scale that its grid allows, the likeliest first, and last without a grid."""
    if options.quarter_turns:
        picture = np.ascontiguousarray(np.rot90(picture, -options.quarter_turns))
    if options.corners:
        picture = straighten(picture, np.array(options.corners) * picture.shape[1::-1])
    grey = grid_channel(picture)
    small = _shrunk(grey, _SEARCH_SIDE_PX / max(grey.shape))
    if small.std() < 1:
        raise InputError("the page is blank")
    enlarge = (grey.shape[1] / small.shape[1], grey.shape[0] / small.shape[0])
    for grid in find_grids(grid_lines(small)):
        mesh = grid.mesh.enlarged(*enlarge)
        source, on_source = _at_working_size(grey, mesh)
        refined = refine_grid(source, replace(grid, mesh=on_source))
        yield _trace_sheet(picture, replace(grid, mesh=replace(mesh, bend=refined.mesh.bend)), options)

    mesh = guess_mesh(small).enlarged(*enlarge)
    rough = _trace_sheet(picture, Grid(mesh, np.ones(mesh.bend.shape[:2], bool)), options)
    if rough.rows:
        factor, basis = measure_scale(rough)
        mesh = guess_mesh(small, factor).enlarged(*enlarge)
        tracing = _trace_sheet(picture, Grid(mesh, np.ones(mesh.bend.shape[:2], bool)), options)
        yield replace(tracing, doubts=(f"no grid was found, so the scale is from {basis}",))


def _trace_sheet(picture: np.ndarray, grid: Grid, options: PageOptions) -> Tracing:
    picture, mesh = _at_working_size(picture, grid.mesh)
    crossings = mesh.crossings_px
    inside = _inside(crossings, picture.shape)
    samples = cv2.remap(picture, crossings.astype(np.float32) + 3, None, cv2.INTER_LINEAR)[inside]
    paper = np.percentile(samples, 70, axis=0) if inside.any() else np.full(3, 255)
    flat = mesh.flatten(ink_channel(picture), SQUARE_MM * PX_PER_MM, cv2.INTER_CUBIC, paper[0])
    turns, found = _upright(darkness(flat), stated=options.quarter_turns is not None)
    rows = without_strays(trace_rows(found.darkness, found.rows()), found.words)
    colour = mesh.flatten(picture, SQUARE_MM * _PICTURE_PX_PER_MM, fill=tuple(paper))
    return Tracing(
        rows,
        found.words,
        found.pulses(),
        np.rot90(colour, -turns),
        _PICTURE_PX_PER_MM,
        flaws=_flaws(grid, mesh, picture.shape, turns),
        quarter_turns=options.quarter_turns or turns,
    )


def _upright(dark: np.ndarray, stated: bool) -> tuple[int, Survey]:
    """The clockwise turns that set the sheet upright, and its survey that way up."""
    first = survey(dark)
    votes = first.turn_votes
    if stated or first.trace_mm < 40:
        return 0, first

    def turned(turns: int) -> tuple[int, Survey]:
        return turns, survey(np.ascontiguousarray(np.rot90(dark, -turns))) if turns else first

    best = turned(int(votes.argmax()))
    if votes.max() > 0.9:
        return best
    other = turned((best[0] + 2) % 4)
    return max(best, other, key=lambda each: 6 * each[1].turn_votes[0] + sum(w.confidence > 0.8 for w in each[1].words))


def _flaws(grid: Grid, mesh: Mesh, shape: tuple[int, ...], turns: int) -> tuple[Flaw, ...]:
    source_px = cv2.resize(mesh.crossings_px, None, fx=SQUARE_MM, fy=SQUARE_MM)
    outside = cv2.dilate((~_inside(source_px, shape)).astype(np.uint8), np.ones((3, 3)))
    unmapped = (~grid.followed & (not grid.is_flat)).repeat(SQUARE_MM, axis=0).repeat(SQUARE_MM, axis=1)
    return (
        Flaw("the trace runs off the edge of the picture", np.rot90(outside, -turns), 0.0),
        Flaw("the grid is unclear, so the timing may be off", np.rot90(unmapped, -turns), _MOST_WITHOUT_GRID),
    )


def _inside(points_px: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return ((points_px >= 0) & (points_px <= np.array(shape[1::-1]) - 1)).all(axis=2)


def _at_working_size(picture: np.ndarray, mesh: Mesh) -> tuple[np.ndarray, Mesh]:
    """Shrink a picture that is much finer than the flat sheet will be, so that resampling does not alias."""
    crossings = mesh.crossings_px
    px_per_mm = np.median(np.linalg.norm(np.diff(crossings, axis=1), axis=2)) / SQUARE_MM
    if px_per_mm < 1.6 * PX_PER_MM:
        return picture, mesh
    small = _shrunk(picture, 1.25 * PX_PER_MM / px_per_mm)
    return small, mesh.enlarged(small.shape[1] / picture.shape[1], small.shape[0] / picture.shape[0])


def _shrunk(picture: np.ndarray, factor: float) -> np.ndarray:
    if factor >= 1:
        return picture
    size = (max(8, round(picture.shape[1] * factor)), max(8, round(picture.shape[0] * factor)))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
