"""The lead names, speeds and gains in a PDF's text. Nothing else that it says is kept."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from corotrace.ecg import lead_name
from corotrace.paper.tracing import Word
from corotrace.paper.vector_drawing import Letters, moved

_NUMBER = r"(?<![\d.,])(\d{1,2}(?:[.,]\d{1,2})?)"
# "10/5 mm/mV" gives the limb leads' gain, then the chest leads'.
_SETTING = re.compile(rf"(?:{_NUMBER} ?/ ?)?{_NUMBER} ?([mc])m ?/ ?(s|mV)", re.I)
_AROUND_A_NAME = re.compile(r"r[h]?ythm\w*|strip|sec|[()\[\]:,*]", re.I)
# Right-sided and posterior leads are named too, so that their rows are not taken for standard ones.
_EXTRA_LEAD = re.compile(r"[VC]([2-6]R|[7-9])", re.I)


@dataclass(frozen=True)
class Label:
    """A word, with the way that it is written and the text objects that draw it."""

    word: Word
    direction: tuple[float, float]
    owners: frozenset[int]

    @property
    def is_lead(self) -> bool:
        return "/" not in self.word.text


def find_labels(letters: Letters) -> list[Label]:
    """Speeds and gains anywhere, and lead names that stand alone: "V1" in a diagnosis is not a label.

    Places are in the units of `letters`.
    """
    labels = []
    for text, indices in _phrases(letters):
        found: list[tuple[str, np.ndarray]] = []
        for match in _SETTING.finditer(text):
            unit, factor = "mm/s" if match[4] in "sS" else "mm/mV", 10 if match[3] in "cC" else 1
            numbers = (float(number.replace(",", ".")) * factor for number in match.group(1, 2) if number)
            found += [(f"{number:g}{unit}", indices[match.start() : match.end()]) for number in numbers]
        rest = _AROUND_A_NAME.sub(_blanks, _SETTING.sub(_blanks, text))
        extra = _EXTRA_LEAD.fullmatch(rest.strip())
        if name := f"V{extra[1].upper()}" if extra else lead_name(rest[:60]):
            found.append((name, indices[[not character.isspace() for character in rest]]))
        for word, at in found:
            x, y = np.mean([letters.boxes[at, 0].min(axis=0), letters.boxes[at, 1].max(axis=0)], axis=0)
            # An object that draws other text too is not the label's own.
            owners = frozenset(letters.owners[at].tolist()) - frozenset(np.delete(letters.owners, at).tolist())
            labels.append(Label(Word(word, float(x), float(y)), tuple(letters.directions[at[0]]), owners))
    return labels


def placed(word: Word, transform: np.ndarray) -> Word:
    return Word(word.text, *moved(np.array([word.x_mm, word.y_mm]), transform).tolist())


def grid_owners(letters: Letters) -> set[int]:
    """The text objects that draw a grid, which some reports print as one glyph repeated."""
    tiles = {glyph for glyph, count in Counter(letters.text).items() if count > max(300, len(letters.text) / 4)}
    is_tile = np.array([glyph in tiles for glyph in letters.text], bool)
    return set(letters.owners[is_tile].tolist()) - set(letters.owners[~is_tile].tolist())


def _blanks(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _phrases(letters: Letters) -> Iterator[tuple[str, np.ndarray]]:
    """Runs of letters that follow one another on a line, with the index in `letters` of each character."""
    if not letters.text:
        return
    along = letters.directions / np.maximum(np.hypot(*letters.directions.T), 1e-9)[:, None]
    across = along[:, ::-1] * [-1, 1]
    centres, sizes = letters.boxes.mean(axis=1), letters.boxes[:, 1] - letters.boxes[:, 0]
    widths, heights = np.abs(sizes * along).sum(axis=1), np.abs(sizes * across).sum(axis=1) + 1e-9
    steps = np.diff(centres, axis=0)
    gaps = ((steps * along[1:]).sum(axis=1) - (widths[1:] + widths[:-1]) / 2) / heights[1:]
    off_line = np.abs((steps * across[1:]).sum(axis=1)) / heights[1:]
    spaced = np.append(False, gaps > 0.15)
    for run in np.split(np.arange(len(letters.text)), np.flatnonzero((np.abs(gaps) > 1) | (off_line > 0.6)) + 1):
        text = "".join(" " * int(spaced[index]) + letters.text[index] for index in run)
        yield text, np.repeat(run, 1 + spaced[run])
