"""Look over a flat sheet: which way is up, where the rows lie, and what is printed beside them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from corotrace.paper.ink import PX_PER_MM
from corotrace.paper.networks import rounded_up, run, sigmoid, window
from corotrace.paper.pulse import measure_pulse
from corotrace.paper.tracing import Pulse, Word
from corotrace.paper.vocabulary import CROP_CENTRE_PX, CROP_PX, NOTHING, VOCABULARY

# The survey network's maps, at 1 px/mm.
_ROW, _LEAD_NAME, _SETTING, _PULSE, _TURNS = range(5)
# Twelve rows on a small sheet are about 12 mm apart.
_CLOSEST_ROWS_MM = 8
_SHORTEST_ROW_MM = 45
# A pulse or a blot may interrupt a row. What lies beyond a wider gap is something else.
_WIDEST_GAP_MM = 40
_MOST_MARKS = 48
# Each word is read at several offsets, since a misreading seldom survives a shift.
_GLANCES_PX = ((0, 0), (-3, 1), (0, -2))


@dataclass(frozen=True)
class RowPlace:
    level_mm: float
    left_mm: float
    right_mm: float


@dataclass(frozen=True, eq=False)
class Survey:
    darkness: np.ndarray
    maps: np.ndarray

    @property
    def turn_votes(self) -> np.ndarray:
        """For 0 to 3 clockwise turns, the share of the trace that they would set upright."""
        odds = np.exp(self.maps[_TURNS:] - self.maps[_TURNS:].max(axis=0))
        on_row = sigmoid(self.maps[_ROW]) ** 2
        return (odds / odds.sum(axis=0) * on_row).sum(axis=(1, 2)) / (on_row.sum() + 1e-6)

    @property
    def trace_mm(self) -> float:
        """About how much trace the sheet holds, whichever way it runs."""
        return float((sigmoid(self.maps[_ROW]) > 0.4).sum() / 3)

    def rows(self) -> list[RowPlace]:
        heat = sigmoid(self.maps[_ROW])
        profile = cv2.GaussianBlur(heat.sum(axis=1, keepdims=True), (1, 0), 2.2)
        peaks = np.flatnonzero(profile == cv2.dilate(profile, np.ones((2 * _CLOSEST_ROWS_MM + 1, 1))))
        found = []
        for peak in peaks[profile[peaks, 0] > 0.2 * profile.max()]:
            top = max(0, peak - 5)
            band = heat[top : peak + 6]
            across = np.flatnonzero(band.max(axis=0) > 0.2)
            across = max(np.split(across, np.flatnonzero(np.diff(across) > _WIDEST_GAP_MM) + 1), key=len)
            if across.size >= _SHORTEST_ROW_MM:
                level_mm = top + 0.5 + np.average(np.arange(len(band)), weights=band.sum(axis=1))
                found.append((across.size, RowPlace(float(level_mm), across[0], across[-1] + 1)))
        return [place for length, place in found if length > 0.45 * max(length for length, _ in found)]

    @cached_property
    def words(self) -> tuple[Word, ...]:
        spots = [*self._spots(_LEAD_NAME, 0.08), *self._spots(_SETTING, 0.06)]
        if not spots:
            return ()
        corners = np.round(np.array(spots)[:, None] * PX_PER_MM - CROP_CENTRE_PX + _GLANCES_PX).astype(int)
        logits = run("words", np.stack([window(self.darkness, x, y, *CROP_PX) for x, y in corners.reshape(-1, 2)]))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds = (odds / odds.sum(axis=1, keepdims=True)).reshape(len(spots), len(_GLANCES_PX), -1).mean(axis=1)
        words = [
            Word(VOCABULARY[each.argmax()], *spot, float(each.max())) for spot, each in zip(spots, odds, strict=True)
        ]
        kept: list[Word] = []
        for word in sorted(words, key=lambda word: -word.confidence):
            if word.text != NOTHING and all(np.hypot(word.x_mm - w.x_mm, word.y_mm - w.y_mm) > 4 for w in kept):
                kept.append(word)
        return tuple(kept)

    def pulses(self) -> tuple[Pulse, ...]:
        return tuple(filter(None, (measure_pulse(self.darkness, *spot) for spot in self._spots(_PULSE, 0.2))))

    def _spots(self, channel: int, least: float) -> list[tuple[float, float]]:
        heat = sigmoid(self.maps[channel])
        ys, xs = np.nonzero((heat > least) & (heat == cv2.dilate(heat, np.ones((5, 7)))))
        strongest = np.argsort(-heat[ys, xs])[:_MOST_MARKS]
        padded = np.pad(heat, 1)
        spots = []
        for x, y in zip(xs[strongest], ys[strongest], strict=True):
            around = padded[y : y + 3, x : x + 3]
            right, down = (around.sum(axis=axis) @ (-1, 0, 1) / around.sum() for axis in (0, 1))
            spots.append((float(x + 0.5 + right), float(y + 0.5 + down)))
        return spots


def survey(darkness: np.ndarray) -> Survey:
    half = cv2.resize(darkness, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    height, width = half.shape
    maps = run("survey", window(half, 0, 0, rounded_up(width, 32), rounded_up(height, 32))[None])[0]
    return Survey(darkness, maps[:, : height // 4, : width // 4])
