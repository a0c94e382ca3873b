"""Find the size and direction of the 5 mm squares somewhere on a picture, from its spectrum."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

_TILE_PX = 320
_PERIODS_PX = np.geomspace(3.2, 64, 350)
# The periods at which to look for the 5 mm lines and, on paper where they hardly stand out, for the 1 mm lines.
_PERIOD_RANGES_PX = {1: (8, 64), 5: (3.2, 9)}
_ANGLES = np.arange(360) * np.pi / 360
# The diagonals of a dotted grid are a grid too. Pictures are seldom taken at 45 degrees, so such lines count less.
_UPRIGHTNESS = 1 - 0.35 * np.sin(2 * _ANGLES) ** 2
_HARMONICS = 5
# Perspective skews the squares and shortens one side, but only so far.
_MOST_SKEW_STEPS = 40
_MOST_STRETCH_STEPS = 36
# A dotted grid also lines up at 11 degrees, so the squarer of two readings is preferred.
_SKEW_ODDS = {8: 1.0, 16: 0.9, _MOST_SKEW_STEPS: 0.7}
# Text, wood and plain traces score up to about this.
_LEAST_SCORE = 2.2


@dataclass(frozen=True, eq=False)
class Seed:
    """A place on the picture, and the two sides of a 5 mm square there (the columns of `sides_px`)."""

    centre_px: np.ndarray
    sides_px: np.ndarray
    score: float
    lines_per_square: int
    """1 or 5: which lines to follow."""

    @property
    def period_px(self) -> float:
        return float(np.sqrt(abs(np.linalg.det(self.sides_px))))

    def is_as_large_as(self, other: "Seed") -> bool:
        """To within what perspective changes across a sheet."""
        return bool(abs(np.log(other.period_px / self.period_px)) < 0.25)


def find_seeds(lines: np.ndarray) -> list[Seed]:
    """The best seed for each plausible size of square, the likeliest first. None where there is no grid."""
    height, width = lines.shape
    spots = [(0.5, 0.5), *product((0.3, 0.7), (0.33, 0.67))]
    seeds = [seed for x, y in spots for seed in _seeds_in_tile(lines, np.array([x * width, y * height]))]
    seeds = [seed for seed in seeds if seed.score > _LEAST_SCORE]

    def alike(seed: Seed) -> list[Seed]:
        same_lines = (other for other in seeds if other.lines_per_square == seed.lines_per_square)
        return [other for other in same_lines if seed.is_as_large_as(other)]

    chosen = []
    while seeds:
        group = max(map(alike, seeds), key=lambda group: sum(seed.score for seed in group))
        chosen.append(max(group, key=lambda seed: seed.score))
        seeds = [seed for seed in seeds if seed not in group]

    def promise(seed: Seed) -> float:
        """Harmonics of the 5 mm lines pass for 1 mm lines. A size on which both kinds of line agree is likelier."""
        kinds = {other.lines_per_square for other in chosen if abs(other.period_px / seed.period_px - 1) < 0.06}
        return seed.score / (1 if seed.lines_per_square == 1 else 1.3) * (1.5 if len(kinds) > 1 else 1)

    return sorted(chosen, key=promise, reverse=True)


def _seeds_in_tile(lines: np.ndarray, centre: np.ndarray) -> list[Seed]:
    tile = cv2.getRectSubPix(lines, (_TILE_PX, _TILE_PX), tuple(centre.round() + 0.5), patchType=cv2.CV_32F)
    tile = (tile - tile.mean()) * cv2.createHanningWindow(tile.shape, cv2.CV_32F)
    power = np.fft.fftshift(np.abs(np.fft.fft2(tile)) ** 2).astype(np.float32)
    level = np.log(cv2.GaussianBlur(power, (0, 0), 0.7) + 1e-6 * power.max() + 1e-3)
    prominence = np.maximum(level - cv2.blur(level, (15, 15), borderType=cv2.BORDER_REFLECT) - 0.5, 0)

    def along_rays(multiple: float) -> np.ndarray:
        radius = (multiple * _TILE_PX / _PERIODS_PX).astype(np.float32)
        x, y = (np.outer(wave(_ANGLES).astype(np.float32), radius) + _TILE_PX // 2 for wave in (np.cos, np.sin))
        return cv2.remap(prominence, x, y, cv2.INTER_LINEAR)

    # Peaks halfway between the harmonics mean that the true square is twice as large.
    comb = sum((along_rays(k) - along_rays(k - 0.5)) / np.sqrt(k) for k in range(1, _HARMONICS + 1))
    crossing = np.roll(comb, len(_ANGLES) // 2, axis=0)
    wrapped = np.pad(crossing, ((_MOST_SKEW_STEPS,) * 2, (0, 0)), mode="wrap")
    stretched = cv2.dilate(wrapped, np.ones((1, 2 * _MOST_STRETCH_STEPS + 1), np.uint8))
    by_skew = [odds * cv2.dilate(stretched, np.ones((2 * most + 1, 1), np.uint8)) for most, odds in _SKEW_ODDS.items()]
    partner = np.max(by_skew, axis=0)[_MOST_SKEW_STEPS:-_MOST_SKEW_STEPS]
    skews = np.abs(np.arange(-_MOST_SKEW_STEPS, _MOST_SKEW_STEPS + 1))
    skew_odds = np.select([skews <= most for most in _SKEW_ODDS], list(_SKEW_ODDS.values()))[:, None]
    scores = np.where(comb >= partner, partner + 0.2 * comb, 0) * _UPRIGHTNESS[:, None]

    seeds = []
    for lines_per_square in (5, 1, 1):
        least, most = _PERIOD_RANGES_PX[lines_per_square]
        allowed = scores * ((least <= _PERIODS_PX) & (most >= _PERIODS_PX))
        angle, period = np.unravel_index(allowed.argmax(), scores.shape)
        shortest = max(0, period - _MOST_STRETCH_STEPS)
        near = wrapped[angle : angle + 2 * _MOST_SKEW_STEPS + 1, shortest : period + _MOST_STRETCH_STEPS + 1]
        skew, stretch = np.unravel_index((near * skew_odds).argmax(), near.shape)
        other = angle + skew - _MOST_SKEW_STEPS + len(_ANGLES) // 2
        waves = [
            np.exp(1j * a * _ANGLES[1]) / _PERIODS_PX[p] for a, p in ((angle, period), (other, shortest + stretch))
        ]
        seeds.append(Seed(centre, lines_per_square * _square_from(waves), float(allowed.max()), lines_per_square))
        if lines_per_square == 1:
            scores[:, shortest : period + _MOST_STRETCH_STEPS + 1] = 0
    return seeds


def _square_from(waves: list[complex]) -> np.ndarray:
    """The square's sides, the first to the right and the second downwards, from its two wave vectors."""
    across, down = sorted(waves, key=lambda wave: abs(wave.imag / abs(wave)))
    across, down = across * np.copysign(1, across.real), down * np.copysign(1, down.imag)
    return np.linalg.inv([[across.real, across.imag], [down.real, down.imag]])
