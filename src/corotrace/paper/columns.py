"""Cut the rows of a sheet where one lead ends and the next begins."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from corotrace.layouts import ROW_MM
from corotrace.paper.tracing import Row
from corotrace.pen import runs

# Lead changes in different rows count as one column boundary within this distance.
_SAME_BOUNDARY_MM = 0.9
# At a lead change the reader passes from one level to the other over this distance.
_CHANGEOVER_MM = 0.2
# A wider gap holds a pulse or a label, and takes no time.
_WIDE_GAP_MM = 3


@dataclass(frozen=True, eq=False)
class Stretch:
    """The part of a row that shows one lead."""

    x_mm: np.ndarray
    y_mm: np.ndarray
    error_mm: np.ndarray
    elapsed_mm: float
    """How much trace lies before it in its row."""


@dataclass(frozen=True)
class Columns:
    edges_mm: tuple[float, ...]
    """From the start of the rows to their end."""
    marked: int
    """How many of the rows' lead changes lie on these edges."""

    def holding(self, x_mm: float) -> int:
        """The column to which a label belongs. It may stand a little before its lead."""
        lead_in_mm = min(14, (self.edges_mm[-1] - self.edges_mm[0]) / (len(self.edges_mm) - 1) / 4)
        return int(np.searchsorted(self.edges_mm[1:-1], x_mm + lead_in_mm))


def extent_mm(row: Row) -> tuple[float, float]:
    drawn = row.x_mm[np.isfinite(row.y_mm)]
    return float(drawn[0]), float(drawn[-1])


def lead_changes(row: Row) -> list[float]:
    """Where the pen was lifted or seen to jump, away from the row's ends."""
    first, last = extent_mm(row)
    changes = list(row.breaks_mm)
    for _, stop in runs(np.isnan(row.y_mm)):
        if stop < row.x_mm.size and all(abs(row.x_mm[stop] - known) > 2 for known in changes):
            changes.append(float(row.x_mm[stop]))
    return [x_mm for x_mm in changes if first + 10 < x_mm < last - 10]


def find_columns(rows: tuple[Row, ...], count: int, label_xs_mm: list[float]) -> Columns:
    """The `count` equal columns that best fit the lead changes. The first and last may be cut short by a crop."""
    start, end = np.median([extent_mm(row) for row in rows], axis=0)
    if count == 1:
        return Columns((start, end), 0)
    changes = np.array([x_mm for row in rows for x_mm in lead_changes(row)])
    even = (end - start) / count
    label_steps = [step for a, b in combinations(label_xs_mm, 2) if 0.85 < (step := abs(a - b)) / even < 1.25]
    label_pitch = float(np.median(label_steps)) if len(label_steps) > 3 else even
    some = np.unique(changes.round(1))[:40]
    pitches = {even, ROW_MM / count, label_pitch, *(b - a for a, b in combinations(some, 2)), *(some - start)}
    steps = np.arange(1, count)
    choices = np.array([
        anchor + (steps - index) * pitch
        for pitch in pitches
        if 0.93 < pitch / even < 1.25
        for anchor, index in [(start, 0), (end, count), *((x_mm, round((x_mm - start) / pitch)) for x_mm in some)]
    ])  # fmt: skip
    choices = choices[(choices[:, 0] > start + even / 2) & (choices[:, -1] < end - even / 2)]

    def near(distance_mm: np.ndarray, within_mm: float) -> np.ndarray:
        return np.exp(-((distance_mm / within_mm) ** 2))

    pitch = choices[:, 1] - choices[:, 0] if count > 2 else choices[:, 0] - start
    scores = near(choices[..., None] - changes, _SAME_BOUNDARY_MM).sum(axis=(1, 2))
    scores += 0.8 * near(choices[:, 0] - pitch - start, 1) + 0.7 * near(choices[:, -1] + pitch - end, 1)
    scores += 0.6 * near(pitch - ROW_MM / count, 0.4) + 0.5 * near(pitch - label_pitch, 1.5)
    best = choices[scores.argmax()]
    close = [changes[np.abs(changes - edge) < _SAME_BOUNDARY_MM] for edge in best]
    inner = [float(np.median(seen)) if seen.size > 1 else edge for edge, seen in zip(best, close, strict=True)]
    return Columns((start, *inner, end), sum(seen.size for seen in close))


def cut(row: Row, edges_mm: tuple[float, ...]) -> list[Stretch | None]:
    """The row between each two edges, or None where next to nothing is drawn."""
    stretches: list[Stretch | None] = []
    skipped_mm = 0.0
    for index, (left, right) in enumerate(pairwise(edges_mm)):
        first, last = index == 0, index == len(edges_mm) - 2
        # A row may run a little further than the others, but much further is something else.
        within = (row.x_mm >= left - 0.5 * first) & (row.x_mm < right + 0.5 * last)
        x_mm, y_mm, confidence = row.x_mm[within], row.y_mm[within].copy(), row.confidence[within]
        pieces = [(a, b) for a, b in runs(np.isfinite(y_mm)) if x_mm[b - 1] - x_mm[a] > 2]
        if sum(x_mm[b - 1] - x_mm[a] for a, b in pieces) < 0.25 * (right - left):
            stretches.append(None)
            continue
        kept = slice(pieces[0][0], pieces[-1][1])
        x_mm, y_mm, error_mm = x_mm[kept], y_mm[kept], 1 / confidence[kept] - 1
        if error_mm.any():
            sure = np.flatnonzero(
                (x_mm > left + _CHANGEOVER_MM * (not first)) & (x_mm < right - _CHANGEOVER_MM * (not last))
            )
            held = np.clip(np.arange(x_mm.size), sure[0], sure[-1])
            y_mm, error_mm = y_mm[held], error_mm[held]
        stretches.append(Stretch(x_mm, y_mm, error_mm, max(0.0, x_mm[0] - edges_mm[0] - skipped_mm)))
        if right - x_mm[-1] > _WIDE_GAP_MM:
            skipped_mm += right - x_mm[-1]
    return stretches
