"""Tell the traces and calibration pulses among a page's strokes from its frames, ticks and separators.

Everything is judged by shape alone, on an upright sheet in mm.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from corotrace.ecg import runs
from corotrace.errors import InputError
from corotrace.paper.tracing import Pulse
from corotrace.paper.vector_drawing import Pen, Stroke

# Rounding may move a point this far back, or this far off a flat line.
_ROUNDING_MM = 0.03
# A simplified path still keeps a point every 2.5 mm, and takes more heights than any ruler or pulse.
_MIN_POINTS, _MIN_POINTS_PER_MM, _MIN_HEIGHTS = 20, 0.4, 5
# The pen that draws the traces draws at least one piece this wide, which no letter is.
_MIN_TRACE_MM = 15.0
# 1 mV at 2.5 to 20 mm/mV, for 40 ms at 25 mm/s to 200 ms at 50 mm/s; an edge takes a sample or two.
_PULSE_HEIGHT_MM, _PULSE_WIDTH_MM, _PULSE_EDGE_MM, _PULSE_FOOT_MM = (2.0, 25.0), (0.8, 13.0), 0.6, 5.0
# Twelve leads with a dropout every second, and a panel of median beats, are under 200.
_MAX_CURVES = 1000
_FLAT, _UP, _DOWN, _SLOPE = range(4)


@dataclass(frozen=True, eq=False)
class Curve:
    """An unbroken stretch of trace, with `x_mm` rising."""

    x_mm: np.ndarray
    y_mm: np.ndarray
    pen: Pen

    @cached_property
    def left(self) -> float:
        return float(self.x_mm[0])

    @cached_property
    def right(self) -> float:
        return float(self.x_mm[-1])

    @property
    def width(self) -> float:
        return self.right - self.left

    @cached_property
    def baseline(self) -> float:
        return float(np.median(np.interp(np.linspace(self.left, self.right, 200), self.x_mm, self.y_mm)))

    def is_in_column_with(self, other: "Curve") -> bool:
        return abs(self.left - other.left) < 1.5 and abs(self.right - other.right) < 1.5


def traced_length(strokes: Iterable[Stroke]) -> float:
    """The width of all that is drawn from left to right and looks like a trace. It is greatest when upright."""
    forward = (run for stroke in strokes if len(stroke.points) >= _MIN_POINTS for run in _forward_runs(stroke.points))
    return sum(width for run in forward if (width := run[-1, 0] - run[0, 0]) >= _MIN_TRACE_MM and _is_trace(run))


def find_curves(strokes: Iterable[Stroke]) -> tuple[list[Curve], list[Pulse]]:
    """The stretches of trace, and the pulses, whether drawn alone or as part of a trace."""
    curves: list[Curve] = []
    flat: list[Curve] = []
    pulses: dict[tuple[int, int], Pulse] = {}
    for stroke in strokes:
        backwards = stroke.points[-1, 0] < stroke.points[0, 0]
        for run in _forward_runs(stroke.points[::-1] if backwards else stroke.points):
            parts, found = _cut_out_pulses(run)
            pulses |= {(round(pulse.x_mm), round(pulse.y_mm)): pulse for pulse in found}
            for part in (part for piece in parts for part in _cut_at_separators(piece)):
                if _is_trace(part):
                    curves.append(Curve(_rising(part[:, 0]), part[:, 1], stroke.pen))
                elif part[-1, 0] - part[0, 0] >= _MIN_TRACE_MM and np.ptp(part[:, 1]) < 0.5:
                    flat.append(Curve(_rising(part[:, 0]), part[:, 1], stroke.pen))
    pens = {curve.pen for curve in curves if curve.width >= _MIN_TRACE_MM}
    curves, flat = ([curve for curve in group if curve.pen in pens] for group in (curves, flat))
    if len(curves) + len(flat) > _MAX_CURVES:
        raise InputError(f"a page of the PDF draws more than the limit of {_MAX_CURVES} separate curves")
    curves = _without_repeats(curves)
    return curves + [line for line in flat if _is_flat_lead(line, curves)], list(pulses.values())


def _forward_runs(points: np.ndarray) -> list[np.ndarray]:
    """A stroke, cut wherever it moves back to the left."""
    parts = np.split(points, np.flatnonzero(np.diff(points[:, 0]) < -_ROUNDING_MM) + 1)
    return [run for run in parts if len(run) > 1 and run[-1, 0] - run[0, 0] > 0.5]


def _is_trace(points: np.ndarray) -> bool:
    width = points[-1, 0] - points[0, 0]
    if len(points) < max(_MIN_POINTS, _MIN_POINTS_PER_MM * width) or width < 3:
        return False
    return len(np.unique(points[:, 1].round(2))) >= _MIN_HEIGHTS


def _cut_out_pulses(points: np.ndarray) -> tuple[list[np.ndarray], list[Pulse]]:
    """What is left of a stroke without its square pulses and their feet, and those pulses."""
    points = points[np.append(True, np.abs(np.diff(points, axis=0)).max(axis=1) > 1e-4)]
    dx, dy = np.diff(points, axis=0).T
    moves = np.where(np.abs(dy) > 6 * dx, np.where(dy < 0, _UP, _DOWN), _SLOPE)
    moves[np.abs(dy) < 1e-3] = _FLAT
    bends = np.concatenate([[0], np.flatnonzero(np.diff(moves)) + 1, [len(moves)]])
    # The ends of the stroke count as feet of no length.
    kinds, bends = np.pad(moves[bends[:-1]], 1, constant_values=_FLAT), np.pad(bends, 1, mode="edge")

    parts, pulses, start = [], [], 0
    for top in np.flatnonzero((kinds[:-2] == _UP) & (kinds[1:-1] == _FLAT) & (kinds[2:] == _DOWN)) + 1:
        (x0, y0), (x1, y1), (x2, _), (x3, y3) = points[bends[top - 1 : top + 3]]
        has_foot = kinds[top - 2] == _FLAT, kinds[top + 2] == _FLAT
        height, width = y0 - y1, (x2 + x3 - x0 - x1) / 2
        is_square = abs(y3 - y0) < 0.02 * height and max(x1 - x0, x3 - x2) < _PULSE_EDGE_MM
        is_sized = (
            _PULSE_HEIGHT_MM[0] < height < _PULSE_HEIGHT_MM[1] and _PULSE_WIDTH_MM[0] < width < _PULSE_WIDTH_MM[1]
        )
        if is_square and is_sized and any(has_foot):
            pulses.append(Pulse(float(x0 + x3) / 2, float(y0), float(height), float(width)))
            first, last = bends[top - 1 - has_foot[0]], bends[top + 2 + has_foot[1]]
            # A longer foot is a flat lead.
            first = first if x0 - points[first, 0] <= _PULSE_FOOT_MM else bends[top - 1]
            last = last if points[last, 0] - x3 <= _PULSE_FOOT_MM else bends[top + 2]
            parts.append(points[start : first + 1])
            start = last
    return [part for part in (*parts, points[start:]) if len(part) > 1], pulses


def _cut_at_separators(points: np.ndarray) -> Iterator[np.ndarray]:
    """A stroke, cut at each upright tick that it draws between two leads."""
    edges = runs(np.diff(points[:, 0]) < 1e-3)
    start = 0
    # A printer too coarse for its samples makes upright steps all along, and those are signal.
    if len(edges) <= 12:
        for first, last in edges:
            if np.ptp(points[first : last + 1, 1]) > 1:
                yield points[start : first + 1]
                start = last
    yield points[start:]


def _rising(x_mm: np.ndarray) -> np.ndarray:
    """Times that rise strictly, freed of their rounding where the samples are evenly spaced."""
    index = np.arange(len(x_mm))
    steps = np.diff(x_mm)
    if len(x_mm) >= _MIN_POINTS:
        even = np.polyval(np.polyfit(index, x_mm, 1), index)
        if np.abs(even - x_mm).max() < min(0.6 * np.ptp(steps) + 1e-4, 0.2):
            return even
    # Points that share a time are spread over the step that follows them.
    x_mm = np.maximum.accumulate(x_mm)
    firsts = np.flatnonzero(np.diff(x_mm, prepend=-np.inf) > 0)
    return np.interp(index, firsts, x_mm[firsts]) + index * 1e-7


def _without_repeats(curves: list[Curve]) -> list[Curve]:
    """One of each curve that is drawn twice, in bold or over a halo."""
    kept: list[Curve] = []
    for curve in curves:
        twins = (other for other in kept if other.is_in_column_with(curve) and abs(other.baseline - curve.baseline) < 1)
        if not any(np.abs(np.interp(curve.x_mm, twin.x_mm, twin.y_mm) - curve.y_mm).mean() < 0.3 for twin in twins):
            kept.append(curve)
    return kept


def _is_flat_lead(line: Curve, curves: list[Curve]) -> bool:
    """Whether a straight line stands where a lead would, rather than being a frame or a zero line."""
    column = [curve for curve in curves if curve.pen == line.pen and curve.is_in_column_with(line)]
    if not column or any(abs(curve.baseline - line.baseline) < 6 for curve in column):
        return False
    heights = [curve.baseline for curve in curves]
    return len(line.x_mm) >= _MIN_POINTS or min(heights) - 6 < line.baseline < max(heights) + 6
