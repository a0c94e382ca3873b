"""Everything in which one machine's printout differs from another's."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

Colour = tuple[int, int, int]

# Matplotlib brings these on every platform.
FONT_FOLDER = Path(str(find_spec("matplotlib").origin)).parent / "mpl-data" / "fonts" / "ttf"  # type: ignore[union-attr]
FONTS = tuple(FONT_FOLDER / f"DejaVu{name}.ttf" for name in ("Sans", "Sans-Bold", "Serif", "Serif-Bold", "SansMono"))

SEPARATORS = ("none", "bar", "ticks", "tick", "line", "dashes", "gap")
_GRID_COLOURS = (
    (235, 40, 40),
    (245, 110, 130),
    (240, 130, 60),
    (70, 170, 110),
    (120, 120, 120),
    (20, 20, 20),
    (140, 45, 50),
)
_GRID_ODDS = (0.16, 0.14, 0.07, 0.06, 0.2, 0.15, 0.22)


@dataclass(frozen=True)
class Paper:
    """The sheet and its grid. A strength of 0 leaves those lines out."""

    colour: Colour = (255, 250, 248)
    grid_colour: Colour = (240, 110, 110)
    major_strength: float = 0.85
    minor_strength: float = 0.4
    major_mm: float = 0.2
    minor_mm: float = 0.12
    major_dotted: bool = False
    minor_dotted: bool = False
    heavy_every_25_mm: bool = False
    unevenness: float = 0.0
    """How much the lines differ in strength, from each other and along their length, as on a worn print."""
    offset_mm: tuple[float, float] = (0.0, 0.0)
    plain_margins: bool = True
    """The grid stops short of the header and the footer."""
    framed: bool = False


@dataclass(frozen=True)
class Style:
    """A machine and its settings. The defaults give a plain, clean page."""

    paper: Paper = Paper()
    px_per_mm: float = 8.0
    mm_per_s: float = 25.0
    mm_per_mv: float = 10.0
    half_gain_chest: bool = False
    order: str = "standard"
    simultaneous: bool = False
    rhythm_leads: tuple[str, ...] = ("II", "V1", "V5")
    ink: Colour = (15, 15, 20)
    pen_mm: float = 0.27
    trace_strength: float = 1.0
    row_spacing: float = 1.0
    """Relative to what fills an ordinary sheet."""
    header_mm: float = 35.0
    separator: str = "ticks"
    separator_mm: float = 0.35
    joined: bool = False
    """The pen stays down from one lead to the next."""
    pulse: str = "left"
    """left, right, once (one for the sheet), columns (before every column) or none."""
    pulse_s: float = 0.2
    pulse_gap_mm: float = 2.2
    """From the pulse's edge to the trace. Up to 0.7 mm of it is the pulse's foot."""
    font: Path = FONTS[0]
    font_mm: float = 3.6
    label_offset_mm: tuple[float, float] | None = (1.5, -8.0)
    """From the start of a lead to its label. None prints no labels."""
    settings_printed: bool = True
    handwriting: int = 0
    """The number of scribbles."""
    seed: int = 0
    """Chooses spellings, header text and handwriting."""


def random_paper(rng: np.random.Generator) -> Paper:
    """Any paper, from a pink thermal roll to a dotted black laser print. One in twenty has no grid."""
    colour = np.array(_GRID_COLOURS[rng.choice(len(_GRID_COLOURS), p=_GRID_ODDS)]) + rng.integers(-20, 20, 3)
    tint = rng.uniform(0, 0.18) * (rng.random() < 0.5)
    major = min(1.0, rng.uniform(0.35, 1.25)) * (rng.random() > 0.05)
    minor_dotted = rng.random() < 0.3
    return Paper(
        colour=_colour(255 - tint * (255 - colour) - rng.uniform(0, 8, 3)),
        grid_colour=_colour(colour),
        major_strength=major,
        minor_strength=major * rng.uniform(0.15, 1 if minor_dotted else 0.8) * (rng.random() > 0.25),
        major_mm=rng.uniform(0.15, 0.34),
        minor_mm=rng.uniform(0.16, 0.28) if minor_dotted else rng.uniform(0.08, 0.16),
        major_dotted=minor_dotted and rng.random() < 0.5,
        minor_dotted=minor_dotted,
        heavy_every_25_mm=rng.random() < 0.15,
        unevenness=rng.uniform(0.1, 0.8) * (rng.random() < 0.35),
        offset_mm=(rng.uniform(0, 5), rng.uniform(0, 5)),
        plain_margins=rng.random() < 0.5,
        framed=rng.random() < 0.25,
    )


def random_style(rng: np.random.Generator, fonts: Sequence[Path] = FONTS) -> Style:
    """Any machine, with each setting about as often as a reader needs to meet it."""
    separator = str(rng.choice(SEPARATORS, p=(0.15, 0.27, 0.15, 0.1, 0.13, 0.1, 0.1)))
    gain = float(rng.choice((5, 10, 20), p=(0.1, 0.82, 0.08)))
    below = rng.random() < 0.45
    label_offset = (rng.uniform(-0.5, 4), rng.uniform(2.5, 9) if below else -rng.uniform(2, 13))
    strips = [("II", "V1", "V5"), ("V1", "II", "V5"), ("V5", "II", "V2"), ("I", "aVF", "V3"), ("III", "V2", "V6")]
    return Style(
        paper=random_paper(rng),
        mm_per_s=50.0 if rng.random() < 0.12 else 25.0,
        mm_per_mv=gain,
        half_gain_chest=gain > 5 and rng.random() < 0.1,
        order="cabrera" if rng.random() < 0.15 else "standard",
        simultaneous=rng.random() < 0.15,
        rhythm_leads=strips[rng.choice(len(strips), p=(0.6, 0.15, 0.1, 0.08, 0.07))],
        ink=_colour(
            rng.uniform((0, 20, 110), (50, 70, 210)) if rng.random() < 0.12 else np.full(3, rng.uniform(0, 50))
        ),
        pen_mm=float(np.exp(rng.uniform(np.log(0.13), np.log(0.45)))),
        trace_strength=rng.uniform(0.5, 1) if rng.random() < 0.4 else 1.0,
        row_spacing=rng.uniform(0.7, 1.1),
        header_mm=rng.uniform(14, 45) if rng.random() < 0.75 else rng.uniform(45, 80),
        separator=separator,
        separator_mm=rng.uniform(0.5, 1) if separator == "bar" and rng.random() < 0.7 else rng.uniform(0.15, 0.5),
        joined=separator != "gap" and rng.random() < 0.4,
        pulse=str(rng.choice(("left", "right", "once", "columns", "none"), p=(0.55, 0.17, 0.08, 0.05, 0.15))),
        pulse_s=0.1 if rng.random() < 0.2 else 0.2,
        pulse_gap_mm=rng.uniform(0, 4.5) * (rng.random() < 0.65),
        font=fonts[int(rng.integers(len(fonts)))],
        font_mm=rng.uniform(2.6, 5),
        label_offset_mm=None if rng.random() < 0.03 else label_offset,
        settings_printed=rng.random() < 0.85,
        handwriting=int(rng.integers(1, 5)) * (rng.random() < 0.3),
        seed=int(rng.integers(2**31)),
    )


def _colour(values: np.ndarray) -> Colour:
    red, green, blue = np.clip(values, 0, 255).astype(int).tolist()
    return red, green, blue
