"""Train the word network, which reads one lead name, speed or gain from a small crop.

    python -m training.words

Words are written afresh for every batch, in any training font, over crops of the sheets' grids and traces.
"""

from functools import cache

import cv2
import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn
from torch.nn import functional as f

from corotrace.paper.ink import PAPER_LEVEL, PX_PER_MM
from corotrace.paper.networks import window
from corotrace.paper.vocabulary import (
    CROP_CENTRE_PX,
    CROP_PX,
    EXTRA_LEADS,
    GAINS,
    LEAD_LABELS,
    NOTHING,
    SPEEDS,
    VOCABULARY,
)
from corotrace.synth.text import Text, filler, gain_text, lead_label, speed_text, write
from training.fitting import Residual, down, fit, retoned, scaled, stacked
from training.sheets import Sheet, fonts, load_sheets

_ODDS = np.array([5 if word == NOTHING else 0.25 if word in EXTRA_LEADS else 1 for word in VOCABULARY])


class WordNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(1, 16, 6, stride=2, padding=2),
            nn.ReLU(),
            down(16, 32, Residual(32)),
            down(32, 64, Residual(64)),
            down(64, 64),
            nn.Flatten(),
            nn.Linear(64 * CROP_PX[0] * CROP_PX[1] // 256, 96),
            nn.ReLU(),
            nn.Linear(96, len(VOCABULARY)),
        )

    def forward(self, darkness: Tensor) -> Tensor:
        return self.layers(scaled(darkness))


@cache
def _sheets() -> list[Sheet]:
    return load_sheets()


def _text(meaning: str, x_mm: float, y_mm: float, rng: np.random.Generator) -> Text:
    if meaning in LEAD_LABELS:
        return lead_label(meaning, x_mm, y_mm, int(rng.integers(12)))
    if meaning in SPEEDS:
        return speed_text(float(meaning.removesuffix("mm/s")), x_mm, y_mm, rng)
    if meaning in GAINS:
        gains = tuple(float(gain) for gain in meaning.removesuffix("mm/mV").split("/"))
        return gain_text(gains, x_mm, y_mm, rng, str(rng.choice(("", "", "", "Limb: ", "Chest: ", "25mm/s  "))))
    words = filler(x_mm, y_mm, rng).words
    return Text(words, x_mm, y_mm, NOTHING, str(rng.choice(words.split())))


def _crop_at(picture: np.ndarray, x_mm: float, y_mm: float, rng: np.random.Generator) -> np.ndarray:
    left, top = np.round(np.array([x_mm, y_mm]) * PX_PER_MM - CROP_CENTRE_PX + rng.normal(0, 2.5, 2)).astype(int)
    return window(picture, left, top, *CROP_PX)


def _written(meaning: str, rng: np.random.Generator) -> np.ndarray:
    """Ink cover from 0 to 1 of one word, a little stretched, thinned or thickened, and out of focus."""
    canvas = Image.new("L", (480, 80))
    font, font_mm = fonts()[rng.integers(len(fonts()))], round(rng.uniform(2.3, 5.4) * 2) / 2
    x_mm, y_mm = write(ImageDraw.Draw(canvas), _text(meaning, 8, 5, rng), font, font_mm, PX_PER_MM)
    stretch = np.exp(rng.normal(0, 0.12))
    cover = cv2.resize(np.asarray(canvas), None, fx=stretch, fy=1)
    cover = _crop_at(cv2.max(cover, PAPER_LEVEL), x_mm * stretch, y_mm, rng).astype(np.float32)
    cover = cv2.GaussianBlur((cover - PAPER_LEVEL) / (255 - PAPER_LEVEL), (0, 0), rng.uniform(0.3, 0.9))
    cover = np.clip(cover * rng.uniform(1, 2) - rng.uniform(0, 0.25), 0, 1)
    if rng.random() < 0.35:
        shrink = rng.uniform(1.1 / font_mm, 0.8)
        small = cv2.resize(cover, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        cover = cv2.resize(small, CROP_PX, interpolation=cv2.INTER_CUBIC)
    return cover


def sample(rng: np.random.Generator) -> tuple[np.ndarray, int]:
    sheet = _sheets()[rng.integers(len(_sheets()))]
    if sheet.words and rng.random() < 0.3:
        meaning, x_mm, y_mm = sheet.words[rng.integers(len(sheet.words))]
        crop = _crop_at(sheet.darkness, x_mm, y_mm, rng)
    else:
        meaning = VOCABULARY[rng.choice(len(VOCABULARY), p=_ODDS / _ODDS.sum())]
        _, first_mm, last_mm, level_mm = sheet.cells[rng.integers(len(sheet.cells))]
        crop = _crop_at(sheet.darkness, rng.uniform(first_mm + 18, last_mm - 8), level_mm + rng.normal(0, 9), rng)
        if meaning != NOTHING or rng.random() < 0.7:
            crop = np.clip(255 - (255 - crop) * (1 - _written(meaning, rng) * rng.uniform(0.6, 1)), 0, 255).astype(
                np.uint8
            )
    return retoned(crop, rng)[None], VOCABULARY.index(meaning)


def losses(model: nn.Module, rng: np.random.Generator) -> dict[str, Tensor]:
    crops, words = stacked(sample(rng) for _ in range(64))
    logits = model(crops)
    return {
        "word": f.cross_entropy(logits, words.long(), label_smoothing=0.01),
        "wrong": (logits.argmax(1) != words).float().mean(),
    }


if __name__ == "__main__":
    fit("words", WordNet, losses, torch.zeros(1, 1, *CROP_PX[::-1]), steps=9000)
