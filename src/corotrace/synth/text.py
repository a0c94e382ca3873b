"""The words on a printout, as different machines spell them, and the scribbles that people add."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import ImageDraw, ImageFont

_FILLER = (
    "Sinus rhythm", "Abnormal ECG", "Vent. rate {n} BPM", "PR interval {m} ms", "QRS duration {n} ms",
    "QT/QTc {m}/{m} ms", "ID: {m}{m}", "Age: {n} yrs", "Sex: Male", "Female", "Name:", "Unconfirmed",
    "P-R-T axes {n} {n} {n}", "Left axis deviation", "Technician:", "Room {n}", "{n}Hz", "0.05-150 Hz", "AC 50Hz",
    "F 60~", "0.5-25 Hz", "Weight: {n} kg", "Height: {m} cm", "Referred by:", "Page 1 of 1", "20{n}-10-25",
    "10:25:{n}", "HR {n}/min", "RV5/SV1 1.{n}/0.{n} mV", "Inferior infarct", "10 s", "4x2.5s", "{m}/{n} mmHg",
    "25 years", "50 Hz", "12SL 241",
)  # fmt: skip


@dataclass(frozen=True)
class Text:
    """Words at a place: the left end of their middle line, in mm.

    `meaning` is what a reader should make of `core`, the lead name or number within them.
    """

    words: str
    x_mm: float
    y_mm: float
    meaning: str = ""
    core: str = ""


def lead_label(label: str, x_mm: float, y_mm: float, spelling: int) -> Text:
    """A lead's name in the `spelling`-th way that machines print it."""
    words = {0: label.upper(), 1: label.replace("aV", "a V"), 2: label.replace("VR", "Vr")}.get(spelling % 12, label)
    return Text(words, x_mm, y_mm, label, words)


def speed_text(mm_per_s: float, x_mm: float, y_mm: float, rng: np.random.Generator) -> Text:
    number = _number(mm_per_s, rng)
    words = _pick(rng, "", "", "", "Speed: ", "Speed ") + number + _pick(rng, "", " ")
    return Text(words + _pick(rng, "mm/s", "mm/s", "mm/sec", "mm/s,"), x_mm, y_mm, f"{mm_per_s:g}mm/s", number)


def gain_text(gains: tuple[float, ...], x_mm: float, y_mm: float, rng: np.random.Generator, before: str = "") -> Text:
    """One gain, or those of the limb and chest leads as in "10/5 mm/mV"."""
    plain = "/".join(f"{gain:g}" for gain in gains)
    number = plain if len(gains) > 1 else _number(gains[0], rng)
    words = before + number + _pick(rng, "", " ") + _pick(rng, "mm/mV", "mm/mV", "mm/mV", "mm/mv")
    return Text(words, x_mm, y_mm, f"{plain}mm/mV", number)


def filler(x_mm: float, y_mm: float, rng: np.random.Generator) -> Text:
    """A phrase from a header or a footer, which means nothing to a page reader."""
    return Text(_pick(rng, *_FILLER).format(n=rng.integers(10, 99), m=rng.integers(100, 480)), x_mm, y_mm)


def write(draw: ImageDraw.ImageDraw, text: Text, font: Path, font_mm: float, px_per_mm: float) -> tuple[float, float]:
    """Write white on black, and return the centre of the text's core in mm."""
    face = _face(font, round(font_mm * px_per_mm))
    _, top, _, bottom = face.getbbox("V", anchor="ls")
    draw.text((text.x_mm * px_per_mm, text.y_mm * px_per_mm - (top + bottom) / 2), text.words, 255, face, anchor="ls")
    before = face.getlength(text.words[: text.words.index(text.core)])
    return text.x_mm + (before + face.getlength(text.core) / 2) / px_per_mm, text.y_mm


def scribble(size_mm: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    """A pen stroke somewhere on the sheet: a line of cursive loops, or a ring around something."""
    if rng.random() < 0.75:
        turns = np.linspace(0, rng.uniform(3, 36), 900)
        knots = np.arange(0, 37, 0.5)
        height, width = (np.interp(turns, knots, rng.uniform(0.3, most, knots.size)) for most in (4, 2))
        x = 2.8 * turns + width * np.cos(2 * np.pi * turns)
        y = np.where(np.sin(1.7 * turns + rng.uniform(0, 6)) > 0.93, np.nan, height * np.sin(2 * np.pi * turns))
        size = rng.uniform(0.8, 1.7)
        x, y = size * (x - rng.uniform(0, 0.5) * y - x.mean()), size * y
    else:
        angle = np.linspace(0, rng.uniform(2, 7), 120)
        x, y = rng.uniform(4, 16) * np.cos(angle) + 0.3 * angle, rng.uniform(4, 12) * np.sin(angle)
    stroke = (x + 1j * y) * np.exp(1j * rng.normal(0, 0.15))
    return np.column_stack([stroke.real, stroke.imag]) + rng.uniform((0, 0), size_mm)


def _number(value: float, rng: np.random.Generator) -> str:
    return f"{value:.1f}" if rng.random() < 0.25 else f"{value:g}"


def _pick(rng: np.random.Generator, *choices: str) -> str:
    return choices[rng.integers(len(choices))]


@lru_cache(maxsize=256)
def _face(font: Path, size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font, size_px, layout_engine=ImageFont.Layout.BASIC)
