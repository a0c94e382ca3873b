"""Follow the 5 mm lines from a seed over the whole sheet, to within a fraction of a millimetre."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from corotrace.paper.ink import against_paper
from corotrace.paper.mesh import BEND_SCALES, Mesh, blur, smooth
from corotrace.paper.period import Seed, find_seeds

_MOST_SEEDS = 5
_COARSE_SQUARE_PX = {1: 12, 5: 20}
# No sheet reaches further than this from any point on it: 400 mm.
_FURTHEST_SQUARES = 80
# Ten seconds at 50 mm/s, and a little more. A longer grid is a harmonic of the true one.
_LONGEST_SQUARES = 108
# Speed and gain are often printed just outside the grid.
_MARGIN_SQUARES = 4
# The least grid worth the name is about 100 x 50 mm.
_LEAST_CROSSINGS = 200
# How smooth each round of following may be. Each round starts from the last one's map, and so reaches further.
_ROUNDS = (0, 2, 3, 4)
_CLEAR_WAVE = 0.6
_FLAT_BEND = 0.02
# The long and short side of a sheet. Where less grid is found, the map is carried on as far as a sheet could reach.
_SHEET_SQUARES = (52, 38)


@dataclass(frozen=True, eq=False)
class Grid:
    mesh: Mesh
    followed: np.ndarray
    """The crossings at which the lines were seen."""

    @property
    def is_flat(self) -> bool:
        """Whether perspective alone explains the lines, so that the map also holds where they were not seen."""
        if self.followed.sum() < 5 * _LEAST_CROSSINGS:
            return False
        paper, bend = self.mesh.coordinates[self.followed], self.mesh.bend[self.followed]
        plane = cv2.perspectiveTransform(paper[None], cv2.findHomography(paper[::7], (paper + bend)[::7])[0])[0]
        return bool(np.percentile(np.abs(paper + bend - plane), 90) < _FLAT_BEND)

    @property
    def is_patchy(self) -> bool:
        _, _, columns, rows = cv2.boundingRect(self.followed.astype(np.uint8))
        return max(columns, rows) < _SHEET_SQUARES[0] or self.followed.sum() < 0.85 * columns * rows


def grid_channel(picture: np.ndarray) -> np.ndarray:
    """The grey in which red and orange lines are darkest."""
    return cv2.transform(picture, np.array([[0, 0.7, 0.3]], np.float32))


def grid_lines(grey: np.ndarray) -> np.ndarray:
    """The grid as light lines on black. Darker ink is capped, so that traces do not outweigh it."""
    dark = against_paper(grey, 14)
    height, width = dark.shape
    middle = dark[height // 4 : -height // 4 : 3, width // 4 : -width // 4 : 3]
    return cv2.min(dark, float(np.percentile(middle, 95)) + 6)


def find_grids(lines: np.ndarray) -> Iterator[Grid]:
    """The grid at each size of square that the picture allows, the likeliest first."""
    seeds = find_seeds(lines)[:_MOST_SEEDS]
    while seeds:
        seed = seeds.pop(0)
        if not (grid := _follow(lines, seed)):
            continue
        # The same grid's other lines may reach further, and so may a broader look at uneven ones.
        twins = [other for other in seeds if seed.is_as_large_as(other)]
        seeds = [other for other in seeds if other not in twins]
        for again in (*twins, seed):
            other = _follow(lines, again, broad=True) if grid.is_patchy else None
            if other and other.followed.sum() > 1.1 * grid.followed.sum():
                grid = other
        yield grid


def _follow(lines: np.ndarray, seed: Seed, broad: bool = False) -> Grid | None:
    """The map, or None if the seed leads nowhere."""
    square_px = _COARSE_SQUARE_PX[seed.lines_per_square]
    lines = cv2.GaussianBlur(lines, (0, 0), max(0.3, seed.period_px / 16 / seed.lines_per_square))
    homography = np.vstack([np.column_stack([seed.sides_px, seed.centre_px]), (0, 0, 1)])
    mesh = _covering(homography, lines.shape)
    for round_number, scales in enumerate(_ROUNDS):
        waves = _waves(mesh.flatten(lines, square_px), square_px, seed.lines_per_square, broad and round_number > 0)
        start = np.linalg.norm(mesh.crossings_px - seed.centre_px, axis=2)
        shift, followed = _unwrap(waves, start)
        if followed.sum() < (30 if round_number == 0 else _LEAST_CROSSINGS):
            return None
        paper, seen_px = (mesh.coordinates - shift / seed.lines_per_square)[followed], mesh.crossings_px[followed]
        homography = cv2.findHomography(paper[::2], seen_px[::2])[0]
        if homography is None:
            return None
        mesh, followed = _bent(_covering(homography, lines.shape), paper, seen_px, BEND_SCALES[:scales])
    corner, size = np.reshape(cv2.boundingRect(followed.astype(np.uint8)), (2, 2))
    if size.max() > _LONGEST_SQUARES:
        return None
    long, short = _SHEET_SQUARES
    sheet = np.where((size == size.max()) | (size.max() < 0.8 * long), long, short)
    margin = _MARGIN_SQUARES + (sheet - size).clip(0)
    first, last = (corner - margin).clip(0), corner + size + margin
    box = np.s_[first[1] : last[1], first[0] : last[0]]
    return Grid(Mesh(mesh.homography, mesh.origin + first, mesh.bend[box]), followed[box])


def _covering(homography: np.ndarray, shape: tuple[int, ...]) -> Mesh:
    """An unbent mesh over the picture."""
    height, width = shape
    spots = np.dstack(np.meshgrid(np.linspace(0, width, 9), np.linspace(0, height, 9)))
    paper = cv2.perspectiveTransform(spots, np.linalg.inv(homography)).reshape(-1, 2)
    paper = paper.clip(-_FURTHEST_SQUARES, _FURTHEST_SQUARES)
    first, last = np.floor(paper.min(axis=0)) - 1, np.ceil(paper.max(axis=0)) + 1
    columns, rows = (last - first + 1).astype(int)
    return Mesh(homography, first, np.zeros((rows, columns, 2)))


def square_profiles(flat: np.ndarray, square_px: int) -> list[np.ndarray]:
    """For each square, its mean profile across the upright line and across the level line: (rows, columns, px)."""
    rows, columns = flat.shape[0] // square_px, flat.shape[1] // square_px
    across = flat.reshape(rows, square_px, -1).sum(axis=1, dtype=np.uint16).reshape(rows, columns, square_px)
    down = cv2.transpose(flat).reshape(columns, square_px, -1).sum(axis=1, dtype=np.uint16)
    return [part.astype(np.float32) for part in (across, down.reshape(columns, rows, square_px).swapaxes(0, 1))]


def _waves(flat: np.ndarray, square_px: int, cycles: int, broad: bool) -> np.ndarray:
    """Both families' wave at each crossing. Its phase is the line's shift, and its size the agreement nearby."""
    phase = 2 * np.pi * cycles * ((np.arange(square_px) + 0.5) / square_px - 0.5)
    basis = np.column_stack([np.cos(phase), np.sin(phase)]).astype(np.float32)
    waves = []
    for profile, widths in zip(square_profiles(flat, square_px), ((0.9, 1.3), (1.3, 1.0)), strict=True):
        wave = profile @ basis
        size = np.linalg.norm(wave, axis=2, keepdims=True)
        # Every square has one vote, however dark it is; but blank paper has none.
        votes = wave / (size + 0.15 * np.percentile(size, 80) + 1)
        near = blur(votes, *widths) @ np.array([1, 1j])
        if broad:
            # Worn or uneven lines disagree with their neighbours, and show their phase only over a wider patch.
            near = np.where(np.abs(near) < _CLEAR_WAVE, 0.3 * near + blur(votes, 3) @ np.array([1, 1j]), near)
        waves.append(near)
    return np.dstack(waves)


def _unwrap(waves: np.ndarray, distance_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each crossing's shift in periods, growing outwards from the seed through the clearest squares first."""
    phase, clarity = (np.angle(waves) / (2 * np.pi)).astype(np.float32), np.abs(waves).min(axis=2)
    nearby = distance_px <= np.partition(distance_px.ravel(), min(40, distance_px.size - 1))[:41].max()
    start = np.unravel_index(np.where(nearby, clarity, -1).argmax(), clarity.shape)
    known = np.zeros((*clarity.shape, 3), np.float32)
    known[start] = (*phase[start], 1)
    for least in (0.6, 0.45, 0.33):
        waiting = (clarity > least) & (known[..., 2] == 0)
        while True:
            around = cv2.boxFilter(known, -1, (5, 5), normalize=False, borderType=cv2.BORDER_CONSTANT)
            at = np.nonzero(waiting & (around[..., 2] > min(2.5, known[..., 2].sum() / 2)))
            expected = around[at][:, :2] / around[at][:, 2:]
            surprise = (phase[at] - expected + 0.5) % 1 - 0.5
            fits = np.abs(surprise).max(axis=1, initial=0) < 0.24
            if not fits.any():
                break
            at = (at[0][fits], at[1][fits])
            known[at] = np.column_stack([(expected + surprise)[fits], np.ones(fits.sum())])
            waiting[at] = False
    return known[..., :2], known[..., 2] > 0


def _bent(mesh: Mesh, paper: np.ndarray, seen_px: np.ndarray, scales: tuple[float, ...]) -> tuple[Mesh, np.ndarray]:
    """The mesh bent so that points of the paper fall where they were seen, and the crossings that this covers."""
    bends = cv2.perspectiveTransform(seen_px[None], np.linalg.inv(mesh.homography))[0] - paper
    rows, columns = mesh.bend.shape[:2]
    at = np.round(paper - mesh.origin).astype(int).clip(0, (columns - 1, rows - 1))
    values, weights = np.zeros((rows, columns, 2)), np.zeros((rows, columns))
    values[at[:, 1], at[:, 0]], weights[at[:, 1], at[:, 0]] = bends, 1
    if scales:
        mesh = replace(mesh, bend=np.dstack([smooth(values[..., axis], weights, scales)[-1] for axis in (0, 1)]))
    return mesh, cv2.morphologyEx(weights, cv2.MORPH_CLOSE, np.ones((3, 3))) > 0
