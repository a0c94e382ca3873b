"""Flat, degraded sheets with their truth, on which the page networks train.

    python -m training.sheets DATA [--count N]

The signals are PTB-XL's and LUDB's. No real page is used. The fonts are those of the Debian packages in FONT_PACKAGES.
"""

import argparse
import json
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.signal import resample_poly

from corotrace.ecg import RATE_HZ, Ecg
from corotrace.layouts import LAYOUTS, PART_LAYOUTS
from corotrace.paper.ink import PX_PER_MM, darkness, ink_channel
from corotrace.reading import read
from corotrace.synth import degrade
from corotrace.synth.printer import print_ecg
from corotrace.synth.style import random_style

WORK = Path(__file__).parent / "work" / "sheets"
FONT_PACKAGES = {
    "fonts-dejavu": "truetype/dejavu/DejaVuS*.ttf",
    "fonts-liberation": "truetype/liberation/*.ttf",
    "fonts-freefont-ttf": "truetype/freefont/*.ttf",
    "fonts-open-sans": "truetype/open-sans/*.ttf",
    "fonts-crosextra-carlito": "truetype/crosextra/*.ttf",
    "fonts-hack": "truetype/hack/*.ttf",
    "fonts-terminus": "truetype/terminus/*.ttf",
    "fonts-inconsolata": "truetype/inconsolata/*.otf",
    "fonts-urw-base35": "opentype/urw-base35/[CNPU]*.otf",
}
_LAYOUT_ODDS = {"3x4+1": 9, "3x4": 2, "3x4+3": 2, "3x4+2": 1, "6x2": 2, "6x2+1": 2, "12x1": 2}


@dataclass(frozen=True, eq=False)
class Sheet:
    """`rows` has each row's height in px at every half pixel across, NaN where no trace is drawn."""

    darkness: np.ndarray
    rows: np.ndarray
    cells: list[list[float]]
    """Row, first x, last x and median y of each lead, in mm."""
    words: list[list]
    pulses: list[dict]


@cache
def fonts() -> list[Path]:
    found = sorted(path for pattern in FONT_PACKAGES.values() for path in Path("/usr/share/fonts").glob(pattern))
    if not found:
        raise SystemExit(f"No fonts found. Run: apt-get install {' '.join(FONT_PACKAGES)}")
    return [path for path in found if "Italic" not in path.name and "Oblique" not in path.name]


def records(data: Path) -> tuple[list[Path], list[Path]]:
    """The 500 Hz and the 100 Hz recordings, without those that are printed on the test pages."""
    printed = {path.stem for path in data.glob("truth/*/*.csv")}
    fine = [*data.glob("ptbxl/records500/*.hea"), *data.glob("ludb/records/*.hea")]
    groups = (fine, data.glob("ptbxl/records/*/*.hea"))
    kept_fine, kept_coarse = (sorted(path for path in group if path.stem[:5] not in printed) for group in groups)
    return kept_fine, kept_coarse


def varied_ecg(pools: tuple[list[Path], list[Path]], rng: np.random.Generator) -> Ecg:
    """A real recording at another pace and size, sometimes with wander, tremor, hum or pacing spikes."""
    pool = pools[rng.random() < 0.45]
    ecg = read(pool[rng.integers(len(pool))])[0].ecg
    signals, rate_hz = np.nan_to_num(ecg.signals), ecg.rate_hz
    if rate_hz < RATE_HZ and rng.random() < 0.5:
        signals, rate_hz = resample_poly(signals, 5, 1, axis=1), 5 * rate_hz
    clock = np.arange(10 * RATE_HZ) / RATE_HZ
    looped = np.concatenate([signals, signals[:, ::-1]], axis=1)
    at = clock * rate_hz * rng.uniform(0.85, 1.04)
    signals = np.array([np.interp(at, np.arange(looped.shape[1]), lead) for lead in looped])
    signals -= np.median(signals, axis=1, keepdims=True) * (rng.random() < 0.7)
    signals *= np.exp(rng.normal(0.08, 0.25) + rng.normal(0, 0.15, (12, 1)))
    if rng.random() < 0.25:
        signals += rng.normal(0, 0.15, (12, 1)) * np.sin(
            rng.uniform(0.3, 3, (12, 1)) * clock + rng.uniform(0, 6, (12, 1))
        )
    if rng.random() < 0.25:
        tremor = cv2.GaussianBlur(rng.normal(size=signals.shape), (9, 1), rng.uniform(0.5, 2))
        signals += tremor * rng.exponential(0.025, (12, 1))
    if rng.random() < 0.06:
        signals += rng.exponential(0.03, (12, 1)) * np.sin(2 * np.pi * rng.choice((50, 60)) * clock)
    if rng.random() < 0.04:
        signals[:, rng.integers(400) :: rng.integers(350, 500)] += rng.normal(0, 0.6, (12, 1))
    return Ecg(signals.astype(np.float32))


def _on_table(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sheet with its margins trimmed, so that the table shows around it."""
    height, width = grey.shape
    reach = rng.uniform(2, (9, 12, 9, 3)) * PX_PER_MM
    left, top, right, bottom = (0, 0, width, height) + reach * (1, 1, -1, -1)
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)]) + rng.normal(0, 6, (4, 2))
    paper = cv2.fillConvexPoly(np.zeros_like(grey), corners.astype(np.int32), 1)
    return cv2.copyTo(grey, paper, degrade.table(grey.shape, rng))


def as_flattened(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The networks' view of a printout that was worn, captured at some angle and size, and flattened again."""
    grey = ink_channel(picture) if rng.random() < 0.65 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    route = rng.choice(("file", "scan", "copy", "photo"), p=(0.15, 0.3, 0.08, 0.47))
    if route != "file":
        grey = degrade.fade(grey, rng)
    if route == "photo":
        grey = degrade.crease(grey, rng) if rng.random() < 0.6 else grey
        grey = degrade.shade(_on_table(grey, rng) if rng.random() < 0.7 else grey, rng)
    small = route != "copy" and rng.random() < 0.3
    scale = (rng.uniform(2.3, 5) if small else rng.uniform(5.5, 11)) / PX_PER_MM
    angle = {"file": 0, "photo": rng.uniform(-8, 8)}.get(str(route), rng.uniform(-1, 1))
    height, width = grey.shape
    size = (round((width + 200) * scale), round((height + 340) * scale))
    seen = cv2.getRotationMatrix2D((width / 2, height / 2), angle, scale)
    seen[:, 2] += (np.array(size) - (width, height)) / 2
    if scale < 0.9:
        grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.2, 0.42) / scale)
    grey = cv2.warpAffine(grey, seen, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if route == "copy":
        grey = degrade.photocopy(grey, rng)
    elif route != "file" or rng.random() < 0.3:
        grey = degrade.capture(grey, rng, harshness=0.45 if small or route == "file" else 1.1)
    return darkness(cv2.warpAffine(grey, seen, (width, height), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP))


def make_sheet(pools: tuple[list[Path], list[Path]], seed: int) -> Sheet:
    rng = np.random.default_rng(seed)
    odds = np.array(list(_LAYOUT_ODDS.values()))
    layout = (
        LAYOUTS[str(rng.choice(list(_LAYOUT_ODDS), p=odds / odds.sum()))] if rng.random() < 0.95 else PART_LAYOUTS[0]
    )
    style = random_style(rng, fonts())
    if layout.rows == 12:
        style = replace(style, mm_per_mv=min(style.mm_per_mv, 10), row_spacing=rng.uniform(0.85, 1.3))
    printout = print_ecg(varied_ecg(pools, rng), layout, style)
    x_mm = (np.arange(2 * printout.picture.shape[1]) + 0.5) / 2 / PX_PER_MM
    rows = np.full((layout.rows + layout.strips, x_mm.size), np.nan, np.float32)
    cells = []
    for curve in printout.curves:
        x, y = curve.points.T
        inside = (x_mm >= x[0]) & (x_mm < 2 * x[-1] - x[-2])
        rows[curve.row, inside] = np.interp(x_mm[inside], x, y) * PX_PER_MM
        cells.append([curve.row, x[0], x[-1], float(np.median(y))])
    words, pulses = [list(word) for word in printout.words], [asdict(pulse) for pulse in printout.pulses]
    return Sheet(as_flattened(printout.picture, rng), rows, cells, words, pulses)


def load_sheets() -> list[Sheet]:
    return [
        Sheet(
            np.load(path.with_suffix(".npy"), mmap_mode="r"),
            np.load(path.with_suffix(".rows.npy")),
            **json.loads(path.read_text()),
        )
        for path in sorted(WORK.glob("*.json"))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=1500)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    WORK.mkdir(parents=True, exist_ok=True)
    pools = records(args.data)
    for seed in range(args.count):
        path = WORK / f"{seed:05}.json"
        if not path.exists():
            sheet = make_sheet(pools, seed)
            np.save(path.with_suffix(".npy"), sheet.darkness)
            np.save(path.with_suffix(".rows.npy"), sheet.rows)
            path.write_text(json.dumps({"cells": sheet.cells, "words": sheet.words, "pulses": sheet.pulses}))


if __name__ == "__main__":
    main()
