"""Decide which lead each stretch of trace is, from labels, lead changes and the signals themselves."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from corotrace.ecg import LEADS, runs
from corotrace.errors import InputError
from corotrace.layouts import LAYOUTS, ORDERS, PART_LAYOUTS, ROW_MM, Layout, split_sign
from corotrace.paper.cells import LIMBS_FIT, Cell, limb_misfits
from corotrace.paper.columns import Columns, Stretch, cut, find_columns, lead_changes
from corotrace.paper.redundancy import copy_misfit
from corotrace.paper.timing import delayed, feed_skew, timed
from corotrace.paper.tracing import Tracing, Word
from corotrace.paper.vocabulary import LEAD_LABELS

Place = tuple[int, int]

_BY_LABELS_ALONE = "the leads are not in a known arrangement, and are named by their labels alone"
SURE_WORD = 0.9
# A strip this close to a short lead is that lead.
COPY_FITS = 0.4
# The labels of a column stand one below the other, to within their widths.
_LABELS_ALIGN_MM = 4


@dataclass(frozen=True, eq=False)
class Arrangement:
    layout: Layout
    cells: tuple[Cell, ...]
    doubts: tuple[str, ...]
    labels_read: int
    """How many printed labels confirm it."""

    @property
    def is_known(self) -> bool:
        return _BY_LABELS_ALONE not in self.doubts


@dataclass(frozen=True, eq=False)
class _Guess:
    layout: Layout
    columns: Columns
    names: dict[Place, str]
    words: dict[Place, Word]
    cells: list[Cell]

    @property
    def agreeing(self) -> list[Word]:
        return [word for place, word in self.words.items() if word.text == self.names.get(place)]

    @property
    def named_by_column(self) -> list[int]:
        """How many of each column's cells are confirmed by their label."""
        places = [place for place, word in self.words.items() if word.text == self.names.get(place)]
        return [sum(place[1] == column for place in places) for column in range(self.layout.columns)]

    @property
    def conflicts(self) -> dict[Place, Word]:
        """Labels that name another lead, or stand where a rhythm strip would run on."""
        return {
            place: word
            for place, word in self.words.items()
            if word.text != self.names.get(place) and (place[0] < self.layout.rows or place[1] > 0)
        }

    @property
    def rivals(self) -> dict[Place, Word]:
        """The clear conflicts that could be true: they name a lead that no other cell is labelled as."""
        taken = {word.text for word in self.agreeing}
        return {
            place: word
            for place, word in self.conflicts.items()
            if word.confidence > SURE_WORD and place in self.names and word.text not in taken
            if split_sign(word.text)[0] != split_sign(self.names[place])[0]
        }


def arrange(tracing: Tracing, stated_layout: str | None = None) -> Arrangement:
    guesses = list(_guesses(tracing, stated_layout))
    if stated_layout and not guesses:
        raise InputError(
            f"the page has {len(tracing.rows)} rows of trace, which does not fit the layout {stated_layout}"
        )
    best = max(guesses, key=lambda guess: _score(guess, tracing), default=None)
    if not stated_layout and (best is None or _contradicted(best)):
        best = _as_labelled(tracing)
        doubts = [_BY_LABELS_ALONE]
    else:
        assert best is not None
        doubts = list(_naming_doubts(best, stated_layout is not None))
    strips = [
        (row, cut(tracing.rows[row], _ends(tracing, row, best))[0])
        for row in range(best.layout.rows, len(tracing.rows))
    ]
    skew = feed_skew(best.cells)
    cells, timing_doubts = timed(best.cells, [stretch for _, stretch in strips if stretch])
    doubts += timing_doubts
    cells = [replace(cell, stretch=delayed(cell.stretch, skew)) for cell in cells]
    for row, stretch in strips:
        if stretch:
            stretch = delayed(stretch, skew)
            label, doubt = _strip_label(stretch, cells, best.words.get((row, 0)), row)
            cells += [Cell(label, row, 0, stretch, rhythm=True)] if label else []
            doubts += [doubt] if doubt else []
    return Arrangement(
        best.layout, tuple(cell for cell in cells if cell.lead in LEADS), tuple(doubts), len(best.agreeing)
    )


def _guesses(tracing: Tracing, stated_layout: str | None) -> Iterator[_Guess]:
    layouts = [LAYOUTS[stated_layout]] if stated_layout else [*LAYOUTS.values(), *PART_LAYOUTS]
    for layout in layouts:
        if layout.rows + layout.strips == len(tracing.rows):
            firsts = range(0, len(LEADS) - layout.cells + 1, layout.rows)
            sequences = dict.fromkeys(
                order[first : first + layout.cells] for order in ORDERS.values() for first in firsts
            )
            columns, stretches = _divided(tracing, layout)
            placings = [_placed_words(tracing, columns, above) for above in (True, False)]
            for sequence, words in product(sequences, placings):
                names = {layout.place(index): label for index, label in enumerate(sequence)}
                yield _Guess(layout, columns, names, words, _cells(names, stretches))


def _divided(tracing: Tracing, layout: Layout) -> tuple[Columns, list[list[Stretch | None]]]:
    rows = tracing.rows[: layout.rows]
    columns = find_columns(rows, layout.columns, [word.x_mm for word in tracing.words if word.text in LEAD_LABELS])
    return columns, [cut(row, columns.edges_mm) for row in rows]


def _cells(names: dict[Place, str], stretches: list[list[Stretch | None]]) -> list[Cell]:
    return [
        Cell(label, row, column, stretch)
        for (row, column), label in names.items()
        if (stretch := stretches[row][column])
    ]


def _ends(tracing: Tracing, row: int, guess: _Guess) -> tuple[float, float]:
    """Where a strip may run: as far as the columns, or on its own from the same start."""
    start, *_, end = guess.columns.edges_mm
    x_mm, y_mm = tracing.rows[row].x_mm, tracing.rows[row].y_mm
    unbroken = next((x_mm[stop - 1] for _, stop in runs(np.isfinite(y_mm)) if x_mm[stop - 1] > end - 1), end)
    whole = end - start > ROW_MM - 1
    return start, float(unbroken) if unbroken > end + 15 and not whole else end


def _placed_words(tracing: Tracing, columns: Columns, above: bool) -> dict[Place, Word]:
    """The label of each cell, if labels stand above their leads, or if they stand below."""
    levels = np.array([np.nanmedian(row.y_mm) for row in tracing.rows])
    spacing = float(np.median(np.diff(levels))) if levels.size > 1 else 30.0
    candidates = []
    # A lone stroke passes for "I", so any other label in the cell goes before it.
    for word in sorted(tracing.words, key=lambda word: word.confidence - 0.3 * (word.text == "I")):
        distances = np.abs(levels + (-0.25 if above else 0.25) * spacing - word.y_mm)
        if word.text in LEAD_LABELS and word.confidence > 0.5 and distances.min() < 0.5 * spacing + 1:
            candidates.append(((int(distances.argmin()), columns.holding(word.x_mm)), word))
    likeliest = dict(candidates)

    def lines_up(column: int, word: Word) -> bool:
        others_mm = [other.x_mm for place, other in likeliest.items() if place[1] == column and other is not word]
        return len(others_mm) < 2 or min(abs(word.x_mm - x_mm) for x_mm in others_mm) < _LABELS_ALIGN_MM

    return {place: word for place, word in candidates if lines_up(place[1], word)}


def _score(guess: _Guess, tracing: Tracing) -> float:
    """Evidence, in units of one label."""
    labels = sum(word.confidence for word in guess.agreeing) - sum(word.confidence for word in guess.conflicts.values())
    labels -= 0.5 * (
        sum(word.text in LEAD_LABELS and word.confidence > 0.5 for word in tracing.words) - len(guess.words)
    )
    # A machine labels all its leads or none, so a column without labels is likely the first one running on.
    labels -= 0.6 * max(guess.named_by_column) * guess.named_by_column.count(0)
    marked, expected = guess.columns.marked, guess.layout.rows * (guess.layout.columns - 1)
    changes = (
        0.5 * marked - 0.2 * (expected - marked) - 0.2 * (sum(len(lead_changes(row)) for row in tracing.rows) - marked)
    )
    misfits = limb_misfits(guess.cells)
    identities = sum(
        np.clip(1 - misfit / (1.3 * LIMBS_FIT), -1, 1) * 0.8 * len(leads) for leads, misfit in misfits.items()
    )
    usual = (guess.layout.cells == len(LEADS)) + 0.3 * ("-aVR" not in guess.names.values())
    return float(labels + changes + identities + usual)


def _contradicted(guess: _Guess) -> bool:
    sure = [word for word in guess.conflicts.values() if word.confidence > SURE_WORD and word.text != "I"]
    sure += [word for word in guess.rivals.values() if word.text == "I"]
    all_read = len({word.text for word in guess.words.values() if word.confidence > SURE_WORD}) >= guess.layout.cells
    return len(sure) >= 2 and (all_read or 2 * len(sure) >= len(guess.agreeing))


def _as_labelled(tracing: Tracing) -> _Guess:
    """Name only what is clearly labelled, for a page that fits no layout in the table."""
    guesses = []
    for count, above in product((1, 2, 3, 4), (True, False)):
        columns, stretches = _divided(tracing, Layout(len(tracing.rows), count))
        words = _placed_words(tracing, columns, above)
        rows = 1 + max((row for row, column in words if column or count == 1), default=-1)
        sure = {place: word.text for place, word in words.items() if word.confidence > SURE_WORD and place[0] < rows}
        repeats = Counter(sure.values())
        names = {place: label for place, label in sure.items() if repeats[label] == 1}
        guesses.append(
            _Guess(Layout(rows, count, len(tracing.rows) - rows), columns, names, words, _cells(names, stretches))
        )
    best = max(guesses, key=lambda guess: _score(guess, tracing))
    if not best.cells:
        raise InputError("no ECG was found on the page: it has no known layout and no lead labels")
    return best


def _naming_doubts(guess: _Guess, stated: bool) -> Iterator[str]:
    for place, word in guess.rivals.items():
        yield f"{guess.names[place]}: its label looks like {word.text}"
    if not stated and (len(guess.agreeing) < len(guess.names) / 3 or 0 in guess.named_by_column):
        yield f"the lead labels could not be read, so the usual order of {guess.layout.name} is assumed"


def _strip_label(strip: Stretch, cells: list[Cell], word: Word | None, row: int) -> tuple[str | None, str | None]:
    """The lead of a rhythm strip, by the short lead that it repeats or else by its label; and any doubt."""
    misfits = {cell.lead: copy_misfit(strip, cell.stretch, cell.sign) for cell in cells if not cell.rhythm}
    closest = min(misfits, key=lambda lead: misfits[lead], default="")
    labelled = word.text if word and word.confidence > 0.7 else None
    if labelled and misfits.get(labelled, np.inf) < min(COPY_FITS, 1.5 * misfits.get(closest, 0) + 0.05):
        return labelled, None
    # Only a close copy outweighs a clear label.
    if misfits.get(closest, np.inf) < COPY_FITS / (2 if word and word.confidence > SURE_WORD else 1):
        return closest, None
    if labelled:
        return labelled, f"{labelled}: the rhythm strip differs from its short copy" if labelled in misfits else None
    return None, f"the rhythm strip in row {row + 1} matches no lead, and is left out"
