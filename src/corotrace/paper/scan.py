"""The picture route: from a photo, scan or screenshot to the marks on its sheet."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from corotrace.errors import InputError
from corotrace.paper.grid import Grid, follow_grid, grid_channel, grid_lines, refine_grid
from corotrace.paper.gridless import guess_mesh, measure_scale, straighten
from corotrace.paper.ink import PX_PER_MM, darkness, ink_channel
from corotrace.paper.mesh import SQUARE_MM, Mesh
from corotrace.paper.page import PageOptions
from corotrace.paper.period import find_seeds
from corotrace.paper.rows import trace_rows
from corotrace.paper.survey import Survey, survey
from corotrace.paper.tracing import Row, Tracing

_SEARCH_SIDE_PX = 1400
_PICTURE_PX_PER_MM = 6
_MOST_SEEDS = 5
# With less grid than this under the trace, too much of the map is extrapolated.
_LEAST_GRID_UNDER_TRACE = 0.75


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
    lines = grid_lines(small)
    for seed in find_seeds(lines)[:_MOST_SEEDS]:
        if grid := follow_grid(lines, seed):
            grid = replace(grid, mesh=grid.mesh.enlarged(*enlarge))
            source, mesh = _at_working_size(grey, grid.mesh)
            refined = refine_grid(source, replace(grid, mesh=mesh))
            yield _trace_sheet(picture, replace(grid, mesh=replace(grid.mesh, bend=refined.mesh.bend)), options)

    mesh = guess_mesh(small).enlarged(*enlarge)
    rough = _trace_sheet(picture, Grid(mesh, np.ones(mesh.bend.shape[:2], bool)), options)
    if rough.rows:
        factor, basis = measure_scale(rough)
        mesh = guess_mesh(small, factor).enlarged(*enlarge)
        tracing = _trace_sheet(picture, Grid(mesh, np.ones(mesh.bend.shape[:2], bool)), options)
        yield replace(
            tracing, gridded=False, doubts=(f"no grid was found, so the scale is from {basis}", *tracing.doubts)
        )


def _trace_sheet(picture: np.ndarray, grid: Grid, options: PageOptions) -> Tracing:
    picture, mesh = _at_working_size(picture, grid.mesh)
    crossings = mesh.crossings_px
    inside = ((crossings >= 0) & (crossings <= np.array(picture.shape[1::-1]) - 1)).all(axis=2)
    samples = cv2.remap(picture, crossings.astype(np.float32) + 3, None, cv2.INTER_LINEAR)[inside]
    paper = np.percentile(samples, 70, axis=0) if inside.any() else np.full(3, 255)
    flat = mesh.flatten(ink_channel(picture), SQUARE_MM * PX_PER_MM, cv2.INTER_CUBIC, paper[0])
    turns, found = _upright(darkness(flat), stated=options.quarter_turns is not None)
    rows = trace_rows(found.darkness, found.rows())
    colour = mesh.flatten(picture, SQUARE_MM * _PICTURE_PX_PER_MM, fill=tuple(paper))
    source_px = np.rot90(crossings, -turns)
    return Tracing(
        rows,
        found.words(),
        found.pulses(),
        np.rot90(colour, -turns),
        _PICTURE_PX_PER_MM,
        doubts=_sheet_doubts(rows, np.rot90(grid.followed, -turns), source_px, picture.shape),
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
    return max(
        best, other, key=lambda each: 6 * each[1].turn_votes[0] + sum(w.confidence > 0.8 for w in each[1].words())
    )


def _sheet_doubts(
    rows: tuple[Row, ...], followed: np.ndarray, source_px: np.ndarray, shape: tuple[int, ...]
) -> tuple[str, ...]:
    doubts = []
    for number, row in enumerate(rows, 1):
        drawn = np.isfinite(row.y_mm)
        at = (np.column_stack([row.x_mm, row.y_mm])[drawn] / SQUARE_MM - 0.5).astype(np.float32)[None]
        if cv2.remap(followed.astype(np.float32), at, None, cv2.INTER_LINEAR).mean() < _LEAST_GRID_UNDER_TRACE:
            doubts.append(f"the grid is unclear under row {number}, so its timing may be off")
        seen_px = cv2.remap(source_px.astype(np.float32), at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[
            0
        ]
        from_edge_px = np.minimum(seen_px, np.array(shape[1::-1]) - 1 - seen_px).min(axis=1)
        ends = 5 * 2 * PX_PER_MM
        if (from_edge_px[ends:-ends] < 1).any():
            doubts.append(f"row {number} runs off the edge of the picture")
    return tuple(doubts)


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
