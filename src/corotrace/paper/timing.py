"""When each stretch of trace was recorded, where its place across the page does not say."""

from dataclasses import replace

import numpy as np

from corotrace.paper.cells import LIMBS_FIT, Cell, limb_misfits
from corotrace.paper.columns import Stretch
from corotrace.paper.redundancy import beat_likeness, beat_spacing_mm, beats_coincide

# Up to about 0.7 degrees.
_SKEWS = np.linspace(-0.012, 0.012, 13)
# How well the usual distance between beats is known, as a share of it.
_STEADY = 0.02


def feed_skew(cells: list[Cell]) -> float:
    """The mm by which rows start further left for each mm down, as when pre-printed paper is fed a little askew."""

    def misfit(skew: float) -> float:
        return sum(limb_misfits([replace(cell, stretch=delayed(cell.stretch, skew)) for cell in cells]).values())

    straight = misfit(0)
    if straight < LIMBS_FIT:
        return 0.0
    least, skew = min((misfit(skew), skew) for skew in _SKEWS)
    return float(skew) if least < 0.7 * straight else 0.0


def delayed(stretch: Stretch, skew: float) -> Stretch:
    return (
        replace(stretch, elapsed_mm=stretch.elapsed_mm + skew * float(np.nanmedian(stretch.y_mm))) if skew else stretch
    )


def timed(cells: list[Cell], strips: list[Stretch]) -> tuple[list[Cell], list[str]]:
    """The cells, all from time zero if they show the same beats and no strip runs through them in turn; any doubt."""
    columns = [
        [cell.stretch for cell in cells if cell.column == column] for column in sorted({c.column for c in cells})
    ]
    if len(columns) < 2:
        return cells, []
    if strips:
        at_once = np.mean([beat_likeness([column, strips]) for column in columns[1:]])
        in_turn = np.mean([beat_likeness([c, [_from(s, c[0].elapsed_mm) for s in strips]]) for c in columns[1:]])
        together = float(at_once) > max(float(in_turn), 0.7)
    else:
        together = beats_coincide(columns)
        if together and _holds_whole_beats(columns[0]):
            return cells, ["the beats fit columns recorded in turn or all at once; in turn is assumed"]
    return [replace(cell, stretch=replace(cell.stretch, elapsed_mm=0.0)) for cell in cells] if together else cells, []


def _holds_whole_beats(column: list[Stretch]) -> bool:
    """Whether a steady rhythm would start the next column just as it starts this one."""
    spacing_mm = float(np.median([beat_spacing_mm(stretch) for stretch in column]))
    beats = np.median([np.ptp(stretch.x_mm) for stretch in column]) / spacing_mm
    return bool(beats > 0 and abs(beats - round(beats)) < _STEADY * beats)


def _from(strip: Stretch, elapsed_mm: float) -> Stretch:
    later = slice(min(int(np.searchsorted(strip.x_mm, strip.x_mm[0] + elapsed_mm)), strip.x_mm.size - 1), None)
    return Stretch(strip.x_mm[later], strip.y_mm[later], strip.error_mm[later], elapsed_mm)
