"""Cut the rows of a sheet where one lead ends and the next begins."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from corotrace.ecg import runs
from corotrace.layouts import ROW_MM
from corotrace.paper.tracing import Row

# Lead changes in different rows count as one column boundary within this distance.
_SAME_BOUNDARY_MM = 0.9
# At a lead change the reader passes from one level to the other over this distance.
_CHANGEOVER_MM = 0.2
# So much of a row's start or end may be lost in the pulse beside it.
_UNSEEN_END_MM = 1.2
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
        if 0.8 < pitch / even < 1.25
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
    inner = np.array([np.median(seen) if seen.size > 1 else edge for edge, seen in zip(best, close, strict=True)])
    return Columns(_evened(np.array([start, *inner, end])), sum(seen.size for seen in close))


def _evened(edges_mm: np.ndarray) -> tuple[float, ...]:
    """Lead changes are sharp and a row's ends are not, so the ends go where equal columns put them, or short of it."""
    widths = np.diff(edges_mm)
    count = len(widths)
    pitch = widths[1:-1].mean() if count > 2 else widths.max()
    if abs(pitch - ROW_MM / count) < _CHANGEOVER_MM or (abs(widths - ROW_MM / count) < _UNSEEN_END_MM).all():
        pitch = ROW_MM / count
    steps = np.arange(count + 1) * pitch
    even = steps + np.median((edges_mm - steps)[1:-1])
    within_mm = np.array([_UNSEEN_END_MM, *[_CHANGEOVER_MM] * (count - 1), _UNSEEN_END_MM])
    return tuple(np.where(np.abs(even - edges_mm) < within_mm, even, edges_mm).clip(even[0], even[-1]).tolist())


def cut(row: Row, edges_mm: tuple[float, ...]) -> list[Stretch | None]:
    """The row between each two edges, or None where next to nothing is drawn."""
    stretches: list[Stretch | None] = []
    skipped_mm = 0.0
    for left, right in pairwise(edges_mm):
        part = _as_drawn(row, left, right) or _between(row, left, right, left == edges_mm[0], right == edges_mm[-1])
        if part is None:
            stretches.append(None)
            continue
        elapsed_mm = max(0.0, part.x_mm[0] - edges_mm[0] - skipped_mm)
        stretches.append(Stretch(part.x_mm, part.y_mm, 1 / part.confidence - 1, elapsed_mm))
        if right - part.x_mm[-1] > _WIDE_GAP_MM:
            skipped_mm += right - part.x_mm[-1]
    return stretches


def _as_drawn(row: Row, left: float, right: float) -> Row | None:
    """The one drawn lead that fills a column."""
    leads = [lead for lead in row.drawn if lead.x_mm[-1] > left + _WIDE_GAP_MM and lead.x_mm[0] < right - _WIDE_GAP_MM]
    fits = len(leads) == 1 and left - _WIDE_GAP_MM < leads[0].x_mm[0] and leads[0].x_mm[-1] < right + _WIDE_GAP_MM
    return leads[0] if fits else None


def _between(row: Row, left: float, right: float, first: bool, last: bool) -> Row | None:
    within = (row.x_mm >= left) & (row.x_mm <= right)
    x_mm, y_mm, confidence = row.x_mm[within], row.y_mm[within], row.confidence[within]
    pieces = [(a, b) for a, b in runs(np.isfinite(y_mm)) if x_mm[b - 1] - x_mm[a] > 2]
    if sum(x_mm[b - 1] - x_mm[a] for a, b in pieces) < 0.25 * (right - left):
        return None
    start, stop = pieces[0][0], pieces[-1][1]
    if row.drawn:
        return Row(x_mm[start:stop], y_mm[start:stop], confidence[start:stop])
    # The trace is held level through a changeover, and through an end that the pulse or the pen's width hides.
    sure = np.searchsorted(x_mm, (left + _CHANGEOVER_MM * (not first), right - _CHANGEOVER_MM * (not last)))
    held = np.clip(np.arange(x_mm.size), max(start, sure[0]), min(stop, sure[1]) - 1)
    start = 0 if x_mm[start] - left < (_UNSEEN_END_MM if first else 2 * _CHANGEOVER_MM) else start
    stop = x_mm.size if right - x_mm[stop - 1] < (_UNSEEN_END_MM if last else 2 * _CHANGEOVER_MM) else stop
    return Row(x_mm[start:stop], y_mm[held[start:stop]], confidence[held[start:stop]])
