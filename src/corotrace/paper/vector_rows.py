"""Join stretches of trace into rows, leaving out the panels of median beats that reports add."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from corotrace.paper.tracing import Row
from corotrace.paper.vector_curves import Curve

# The shortest row of any layout is 5 s at 25 mm/s, which is 125 mm.
MIN_ROW_MM = 90.0
# A median beat lasts at most 1.3 s. That is narrower than any column of leads at 25 mm/s, and at 50 mm/s as wide.
_SURELY_MEDIAN_MM, _MAYBE_MEDIAN_MM = 38.0, 66.0
# Half the length of a wide QRS complex at 50 mm/s.
_QRS_REACH_MM = 5.0
# Neighbouring leads may overlap by a sample or two, and their baselines may differ by up to 2 mV.
_OVERLAP_MM, _MAX_STEP_MM = 2.0, 20.0


def split_off_medians(curves: list[Curve]) -> tuple[list[Curve], list[Curve]]:
    """The curves that are stretches of the recording, and those that are median beats."""
    columns: list[list[Curve]] = []
    for curve in curves:
        if curve.width < _MAYBE_MEDIAN_MM:
            column = next((column for column in columns if column[0].is_in_column_with(curve)), None)
            columns.append([curve]) if column is None else column.append(curve)
    columns = [column for column in columns if len(column) > 1]
    medians = [curve for column in columns if column[0].width < _SURELY_MEDIAN_MM for curve in column]

    # Each wider column of a panel holds one beat, and holds it at the same place.
    wide = [column for column in columns if column[0].width >= _SURELY_MEDIAN_MM]
    places = np.array([_lone_beat_mm(column) for column in wide])
    if places.size and np.ptp(places) < _QRS_REACH_MM / 2:
        medians += [curve for column in wide for curve in column]
    return [curve for curve in curves if curve not in medians], medians


def join_rows(curves: list[Curve]) -> tuple[Row, ...]:
    """Rows from top to bottom."""
    chains: list[list[Curve]] = []
    lead_starts: set[Curve] = set()
    waiting = sorted(curves, key=lambda curve: curve.left)
    while waiting:
        column = [curve for curve in waiting if curve.left < waiting[0].left + _OVERLAP_MM]
        waiting = waiting[len(column) :]
        # A gap in one row alone is a dropout. A change of lead shows in all.
        lead_starts.update(column if len(column) > 1 else ())
        ended = [chain for chain in chains if chain[-1].right < column[-1].left + _OVERLAP_MM]
        for chain, curve in _matches(ended, column):
            chain.append(curve)
            column.remove(curve)
        chains += [[curve] for curve in column]
    chains = [chain for chain in chains if sum(curve.width for curve in chain) >= MIN_ROW_MM / 2]
    if not any(chain[-1].right - chain[0].left >= MIN_ROW_MM for chain in chains):
        return ()
    chains.sort(key=lambda chain: np.median([curve.baseline for curve in chain]))
    return tuple(_row_of_leads(chain, lead_starts) for chain in chains)


def _lone_beat_mm(column: list[Curve]) -> float:
    """How far into a column its only QRS complex lies, or NaN if it holds several."""
    offsets = np.arange(0, column[0].width, 0.25)
    activity = sum(np.diff(np.interp(curve.left + offsets, curve.x_mm, curve.y_mm)) ** 2 for curve in column)
    centre = np.average(offsets[1:], weights=activity + 1e-12)
    near = np.abs(offsets[1:] - centre) < _QRS_REACH_MM
    return float(centre) if np.average(near, weights=activity + 1e-12) > 0.8 else np.nan


def _matches(chains: list[list[Curve]], column: list[Curve]) -> list[tuple[list[Curve], Curve]]:
    """Which curve continues which row: in order where the counts agree, else the nearest first."""

    def step(pair: tuple[list[Curve], Curve]) -> float:
        return abs(pair[0][-1].baseline - pair[1].baseline)

    if len(chains) == len(column) > 1:
        ordered = sorted(chains, key=lambda chain: chain[-1].baseline), sorted(column, key=lambda curve: curve.baseline)
        pairs = list(zip(*ordered, strict=True))
        if np.median([step(pair) for pair in pairs]) < _MAX_STEP_MM:
            return pairs
    pairs = []
    for chain, curve in sorted(((chain, curve) for chain in chains for curve in column), key=step):
        if step((chain, curve)) < _MAX_STEP_MM and not any(chain is used or curve is taken for used, taken in pairs):
            pairs.append((chain, curve))
    return pairs


def _row_of_leads(chain: list[Curve], lead_starts: set[Curve]) -> Row:
    firsts = [index for index, curve in enumerate(chain) if index == 0 or curve in lead_starts]
    leads = tuple(_row(chain[first:stop]) for first, stop in pairwise([*firsts, None]))
    return replace(_row(chain), breaks_mm=tuple(chain[first].left for first in firsts[1:]), drawn=leads)


def _row(chain: list[Curve]) -> Row:
    parts = []
    for curve, following in pairwise(chain):
        before = curve.x_mm < following.left - 1e-3
        parts.append((curve.x_mm[before], curve.y_mm[before]))
        if following.left - curve.right > max(0.5, 2 * np.median(np.diff(following.x_mm))):
            parts.append((np.array([curve.right + 1e-3, following.left - 1e-3]), np.full(2, np.nan)))
    x_mm, y_mm = np.hstack([*parts, (chain[-1].x_mm, chain[-1].y_mm)])
    return Row(x_mm, y_mm, np.ones(x_mm.size))
