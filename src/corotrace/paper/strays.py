"""Tell the rows of an ECG from what only looks like one: a ruled line, a paper's edge, a line of handwriting."""

from itertools import compress

import numpy as np

from corotrace.paper.columns import Stretch, extent_mm
from corotrace.paper.redundancy import beat_energy, on_common_axis
from corotrace.paper.tracing import Row, Word
from corotrace.paper.vocabulary import LEAD_LABELS

# Rows that were recorded together correlate at least this well in where their beats fall.
_IN_STEP = 0.4
_SMALLEST_BEAT_MM = 0.8
# A row's first label lies this near to its start, across and down.
_LABEL_REACH_MM = (14, 17)


def without_strays(rows: tuple[Row, ...], words: tuple[Word, ...]) -> tuple[Row, ...]:
    """The rows that beat in step with another, or begin with a lead's name, as one with a loose electrode does."""
    if len(rows) < 2:
        return rows
    heights = on_common_axis(*(Stretch(row.x_mm, row.y_mm, row.y_mm, row.x_mm[0]) for row in rows))
    moving = np.ptp(np.percentile(heights, (0.5, 99.5), axis=1), axis=0) > _SMALLEST_BEAT_MM
    energies = beat_energy(heights) * moving[:, None]
    beating = np.where(np.eye(len(rows)), 0, energies @ energies.T).max(axis=1) > _IN_STEP
    labels = [word for word in words if word.text in LEAD_LABELS and word.confidence > 0.9]
    names = [{word.text for word in labels if _names(word, row)} for row in rows]
    # A blot on a ruled line passes for "I", so a flat row counts only where the page has a name to spare.
    spare = len(set().union(*names)) > beating.sum()
    doubled = {"I"} & set().union(*compress(names, beating))
    named = [bool(own if moves else spare and own - doubled) for own, moves in zip(names, moving, strict=True)]
    return tuple(compress(rows, beating | named))


def _names(word: Word, row: Row) -> bool:
    apart_mm = np.abs([word.x_mm - extent_mm(row)[0], word.y_mm - np.nanmedian(row.y_mm)])
    return bool((apart_mm < _LABEL_REACH_MM).all())
