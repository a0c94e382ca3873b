"""Test a reading against the evidence that the page itself holds. Each doubt names its lead."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from corotrace.errors import InputError
from corotrace.paper.cells import LIMBS_FIT, Cell, limb_misfits
from corotrace.paper.redundancy import beat_energy, on_common_axis
from corotrace.paper.tracing import Flaw

# The row network's expected error, relative to the lead's own spread, above which a lead is in doubt.
_UNSURE = 0.3
# So that a nearly flat lead is not doubted for errors as thin as the pen.
_LEAST_SPREAD_MM = 0.5
_MOST_MISSING = 0.04
# A crop may shorten a whole column a little.
_LEAST_OF_CROPPED = 0.88
# A tight crop touches the ends of the rows, and loses nothing by it.
_LOOSE_END_MM = 4
# Machines print at least 2 s of each lead.
_NARROWEST_LEAD_MM = 48
_FLAT_MM = 0.4
_SHARED_INK_MM = 5
_OUT_OF_STEP = 0.25


def check_cells(cells: tuple[Cell, ...], flaws: tuple[Flaw, ...]) -> tuple[str, ...]:
    """The doubts about a page. Raises InputError where so much is unsure that no numbers should be given."""
    if np.median([np.ptp(np.nanpercentile(cell.stretch.y_mm, (1, 99))) for cell in cells]) < _FLAT_MM:
        raise InputError("the traces are flat lines")
    unsure = {cell: _unsureness(cell) for cell in cells}
    if np.median(list(unsure.values())) > 2.5 * _UNSURE:
        raise InputError("the traces are too unclear to follow")
    findings = {
        **{flaw.doubt: [cell for cell in cells if _share_in(flaw, cell) > flaw.tolerated] for flaw in flaws},
        "the trace is hard to follow": [cell for cell in cells if unsure[cell] > _UNSURE],
        "part of the trace is missing": list(_cut_short(cells)),
        "the traces run into each other": list(_sharing_ink(cells)),
        "the beats do not line up with the other rows": list(_out_of_step(cells)),
    }
    doubts = [
        f"{', '.join(dict.fromkeys(c.lead for c in found))}: {doubt}" for doubt, found in findings.items() if found
    ]
    if is_too_small(cells):
        doubts.append("the leads are shorter than any machine prints them, so the scale may be wrong")
    misfits = limb_misfits(list(cells))
    doubts += [
        f"{', '.join(leads)}: these do not add up as limb leads must" for leads in misfits if misfits[leads] > LIMBS_FIT
    ]
    return tuple(doubts)


def is_too_small(cells: tuple[Cell, ...]) -> bool:
    return bool(np.median([np.ptp(cell.stretch.x_mm) for cell in cells]) < _NARROWEST_LEAD_MM)


def _unsureness(cell: Cell) -> float:
    drawn = np.isfinite(cell.stretch.y_mm)
    error_mm = np.sqrt(np.mean(cell.stretch.error_mm[drawn] ** 2))
    return float(error_mm / max(np.std(cell.stretch.y_mm[drawn]), _LEAST_SPREAD_MM))


def _share_in(flaw: Flaw, cell: Cell) -> float:
    x_mm, y_mm = cell.stretch.x_mm, cell.stretch.y_mm
    counted = np.isfinite(y_mm) & (x_mm > x_mm[0] + _LOOSE_END_MM) & (x_mm < x_mm[-1] - _LOOSE_END_MM)
    at = np.ravel_multi_index((y_mm[counted].astype(int), x_mm[counted].astype(int)), flaw.where.shape, mode="clip")
    return float(flaw.where.flat[at].sum() / x_mm.size)


def _drawn_mm(cell: Cell) -> float:
    return float(np.diff(cell.stretch.x_mm)[np.isfinite(cell.stretch.y_mm[1:])].sum())


def _cut_short(cells: tuple[Cell, ...]) -> Iterator[Cell]:
    for cell in cells:
        usual_mm = np.median([np.ptp(other.stretch.x_mm) for other in cells if other.rhythm == cell.rhythm])
        beside = (other for other in cells if (other.column, other.rhythm) == (cell.column, cell.rhythm))
        whole_mm = max(_LEAST_OF_CROPPED * usual_mm, float(np.median([np.ptp(other.stretch.x_mm) for other in beside])))
        if _drawn_mm(cell) < (1 - _MOST_MISSING) * whole_mm:
            yield cell


def _sharing_ink(cells: tuple[Cell, ...]) -> Iterator[Cell]:
    """Where two rows were read along the same line, one of them has lost its own."""
    for upper, lower in combinations(cells, 2):
        if abs(upper.row - lower.row) == 1:
            x_mm = upper.stretch.x_mm
            apart_mm = np.abs(
                upper.stretch.y_mm - np.interp(x_mm, lower.stretch.x_mm, lower.stretch.y_mm, np.nan, np.nan)
            )
            if np.diff(x_mm)[apart_mm[1:] < 0.2].sum() > _SHARED_INK_MM:
                yield from (upper, lower)


def _out_of_step(cells: tuple[Cell, ...]) -> Iterator[Cell]:
    for column in {cell.column for cell in cells}:
        group = [cell for cell in cells if cell.column == column and not cell.rhythm]
        if len(group) >= 3:
            heights = on_common_axis(*(cell.stretch for cell in group))
            energies = beat_energy(heights)
            likeness = energies @ energies.T - np.eye(len(group))
            for cell, own, alike in zip(group, heights, likeness, strict=True):
                if alike.max() < _OUT_OF_STEP and np.ptp(own) > 3:
                    yield cell
