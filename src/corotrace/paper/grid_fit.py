"""Fit a grid's map to the exact place of every line. An error of 0.025 mm already limits a QRS to about 20 dB."""

from dataclasses import replace

import cv2
import numpy as np

from corotrace.paper.grid import Grid, square_profiles
from corotrace.paper.ink import against_paper
from corotrace.paper.mesh import BEND_SCALES, blur, smooth

_FINE_SQUARE_PX = 30
# In squares: the shifts that are tried, how far from a line its flanks end, and how far it may lie from the first fit.
_SHIFTS = np.linspace(-0.16, 0.16, 129, dtype=np.float32)
_FLANK, _REACH = 0.11, 0.05
# Lines that had to move this far were still askew in their squares, and are measured again.
_CRUMPLED = 0.012
# Rounding to dots repeats at this many cycles a line. Anything slower cannot be told from folds.
_ROUNDING_CYCLES = np.linspace(0.15, 0.5, 280, dtype=np.float32)
_ROUNDING_PHASES = np.linspace(0, 1, 32, endpoint=False, dtype=np.float32)


def refine_grid(grey: np.ndarray, grid: Grid) -> Grid:
    """Fit the map to each line's exact place, bending it only as finely as the lines bear out."""
    refined = _refined(grey, grid)
    moved = np.abs(refined.mesh.bend - grid.mesh.bend)[grid.followed]
    return _refined(grey, refined) if np.percentile(moved, 90) > _CRUMPLED else refined


def _refined(grey: np.ndarray, grid: Grid) -> Grid:
    flat = grid.mesh.flatten(grey, _FINE_SQUARE_PX)
    profiles = square_profiles(against_paper(flat, _FINE_SQUARE_PX * 2 // 3), _FINE_SQUARE_PX)
    bends = []
    for axis, profile in enumerate(profiles):
        slopes, templates = _slopes_and_templates(profile, grid.followed)
        shift, weight = _by_whole_squares(slopes, templates, grid.followed)
        bend = grid.mesh.bend[..., axis]
        bend = bend - np.expand_dims(_rounding(*(np.moveaxis(part, axis, 0) for part in (bend + shift, weight))), axis)
        fit = _best_fit(bend + shift, weight)
        # Timing matters most at the QRS, whose strokes spoil just those squares.
        if axis == 0:
            closer, trust = _by_lines_alone(slopes, templates, fit - bend, weight)
            trust *= grid.followed
            mixed = (shift * weight + closer * trust) / (weight + trust + 1e-9)
            fit = _best_fit(bend + mixed, np.maximum(weight, trust))
        bends.append(fit)
    return replace(grid, mesh=replace(grid.mesh, bend=np.dstack(bends)))


def _slopes_and_templates(profiles: np.ndarray, followed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each square's profile as slopes, so that shading does not count, and the typical one at each of `_SHIFTS`."""
    slopes = profiles - np.roll(profiles, 1, axis=2)
    slopes[..., 0] = 0
    typical = np.fft.rfft(np.median(_unit(slopes[followed]), axis=0))
    turned = typical * np.exp(-2j * np.pi * np.outer(_SHIFTS, np.arange(typical.size)))
    return slopes, _unit(np.fft.irfft(turned, _FINE_SQUARE_PX).astype(np.float32))


def _by_whole_squares(slopes: np.ndarray, templates: np.ndarray, followed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each line's shift and its weight. Squares crossed by ink match badly, and count less."""
    match = _unit(slopes) @ templates.T
    best = (match - 4 * _SHIFTS**2).argmax(axis=2)
    near = cv2.dilate(followed.astype(np.uint8), np.ones((3, 3))) > 0
    weight = _trust(_picked(match, best)) * near * (np.abs(_SHIFTS[best]) < _SHIFTS[-1])
    return _SHIFTS[best], weight / (weight[followed].mean() + 1e-6)


def _by_lines_alone(
    slopes: np.ndarray, templates: np.ndarray, expected: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same from the line's own flanks, near where it is expected, which a QRS in the square seldom covers."""
    offsets = np.arange(_FINE_SQUARE_PX, dtype=np.float32) / _FINE_SQUARE_PX - 0.5 - _SHIFTS[:, None]
    windows = np.exp(-((offsets / _FLANK) ** 4))
    strength = slopes @ (_unit(templates * windows) * windows).T
    match = strength / (np.sqrt(slopes**2 @ (windows**2).T) + 1e-3)
    best = np.where(np.abs(_SHIFTS - expected[..., None]) < _REACH, strength, -np.inf).argmax(axis=2)
    strength, trust = _picked(strength, best), _trust(_picked(match, best))
    # A line that is much darker than its neighbours has ink on it.
    usual = blur(strength * weight, 2) / (blur(weight, 2) + 1e-3)
    trust *= np.exp(-(((strength / (np.abs(usual) + 1e-3) - 1) / 0.3) ** 2))
    trust *= np.abs(_SHIFTS[best] - expected) < _REACH - np.ptp(_SHIFTS[:2])
    return _SHIFTS[best], trust / (np.average(trust, weights=weight + 1e-9) + 1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)


def _picked(values: np.ndarray, best: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, best[..., None], axis=2)[..., 0]


def _trust(likeness: np.ndarray) -> np.ndarray:
    return likeness.clip(0, 1) ** 4 / (1.1 - likeness**2)


def _best_fit(bend: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """A smooth fit to the measured bend of one family of lines."""
    rough = smooth(bend, weight, BEND_SCALES[:4])[-1]
    residual = bend - rough
    spread = np.median(np.abs(residual[weight > 0.3])) + 0.002 if (weight > 0.3).any() else 1
    local = np.maximum(blur(np.abs(residual) * weight, 1.5) / (blur(weight, 1.5) + 1e-3), spread)
    weight = weight / (1 + (residual / (3 * local)) ** 2) ** 2

    rows, columns = np.indices(bend.shape)
    held = (rows + 2 * columns) % 5 == 0
    errors = [(np.abs(fit - bend) * weight)[held].sum() for fit in smooth(bend, weight * ~held, BEND_SCALES)]
    finest = next(index for index, error in enumerate(errors) if error <= 1.08 * min(errors))
    return smooth(bend, weight, BEND_SCALES[: finest + 1])[-1]


def _rounding(bend: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """How far each upright line was moved on to the printer's dots, which the trace was not: a sawtooth across them."""
    clear = np.lib.stride_tricks.sliding_window_view(weight > 0.3, 3, axis=1).all(axis=2)
    seen = clear.sum(axis=0) >= 5
    if seen.sum() < 15:
        return np.zeros(bend.shape[1])
    # A line's distance from midway between its neighbours. Folds are seldom upright, so the median is free of them.
    kinks = np.nanmedian(np.where(clear, np.diff(bend, 2), np.nan)[:, seen], axis=0)
    kinks = (kinks * (np.abs(kinks) < 3 * np.median(np.abs(kinks)))).astype(np.float32)
    cycles = np.outer(_ROUNDING_CYCLES, np.arange(bend.shape[1], dtype=np.float32))[:, None] + _ROUNDING_PHASES[:, None]
    teeth = (cycles - np.floor(cycles) - 0.5).reshape(-1, bend.shape[1])
    expected = np.diff(teeth, 2)[:, seen]
    match, power = expected @ kinks, np.einsum("ij,ij->i", expected, expected)
    best = (match**2 / power).argmax()
    explained = match[best] ** 2 / power[best] / (kinks @ kinks + 1e-12)
    return teeth[best] * match[best] / power[best] * (explained > 0.4)
