"""How every figure looks: sized for a journal's columns, and readable without colour."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

# Okabe and Ito's palette without its yellow, which vanishes on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.2, 1.2, 1.2)), (0, (2.6, 1.2)))
MARKERS = "osD^vPX*<>ph"
INK, MUTED, RULE = "#16232f", "#5a6876", "#dde3e9"
COLUMN_IN, PAGE_IN = 3.5, 7.2
"""The widths of one and of two journal columns: 89 and 183 mm."""
PRINT_DPI = 300

_SETTINGS: dict[Any, Any] = {
    # Journals ask for Arial or Helvetica. DejaVu comes with Matplotlib, and has the letters that they lack.
    "font.family": ["sans-serif", "DejaVu Sans"],
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,  # A class may be called "$1".
    "text.usetex": False,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Finding a title's place by layout doubles the time to draw.
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.handlelength": 2.4,
    "svg.fonttype": "none",  # Text stays editable.
    "svg.hashsalt": "corotrace",
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"color": MUTED, "labelsize": 7.5, "major.size": 2.5, "major.width": 0.6}.items()
    },
}
# Matplotlib's settings are global, and the web page draws from several threads.
_DRAWING = RLock()


@dataclass(frozen=True)
class Picture:
    """A finished figure."""

    name: str
    """Its file name, without folder or suffix."""
    caption: str
    svg: str
    png: bytes
    width_in: float

    @property
    def files(self) -> dict[str, bytes]:
        return {f"figures/{self.name}.svg": self.svg.encode(), f"figures/{self.name}.png": self.png}


@contextmanager
def styled() -> Iterator[None]:
    """Build and finish figures inside this; it also works as the decorator `@styled()`."""
    with _DRAWING, mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        # The SVG keeps such letters as text, for the browser's own fonts to draw.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def line_style(index: int) -> dict[str, Any]:
    """The colour and dashes of the n-th series. The first 35 all differ."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def finish(figure: Figure, name: str, caption: str) -> Picture:
    """The figure as SVG and as a 300 dpi PNG."""
    figure.set_dpi(PRINT_DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine(None)
    png, svg = io.BytesIO(), io.StringIO()
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    pixels.save(png, "png", dpi=(PRINT_DPI, PRINT_DPI), compress_level=2)
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return Picture(name, caption, svg.getvalue(), png.getvalue(), figure.get_figwidth())
