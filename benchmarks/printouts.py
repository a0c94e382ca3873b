"""Lead names, speed and gain on printed pages, in fonts and colours that no page network was trained on.

    python -m benchmarks.printouts [--count N] [--first SEED]

Every page has a grid, lead labels and its settings in print. Half are clean, a quarter scanned, a quarter photographed.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from benchmarks.pages import RIGHT_ABOVE_DB, scorer
from corotrace.errors import InputError
from corotrace.layouts import CHEST_LEADS
from corotrace.paper.page import Page, PageOptions
from corotrace.paper.read import pages_of
from corotrace.paper.sheet import Sheet
from corotrace.synth import degrade
from corotrace.synth.printer import Printout, print_ecg
from corotrace.synth.simulate import simulate
from corotrace.synth.style import FONT_FOLDER, Style, random_style

LAYOUTS = ("3x4", "3x4+1", "3x4+2", "3x4+3", "6x2", "6x2+1", "12x1")
FONTS = [FONT_FOLDER / f"{name}.ttf" for name in ("cmss10", "cmr10", "cmtt10", "STIXGeneral", "STIXGeneralBol")]
GRID_COLOURS = ((190, 90, 200), (70, 160, 190), (200, 160, 60))
INKS = ((20, 70, 30), (70, 35, 20), (60, 10, 80))


@dataclass(frozen=True)
class Outcome:
    seed: int
    faults: tuple[str, ...]
    snr_db: float = 0.0
    wrong: bool = True
    ok: bool = False


def printed(seed: int) -> tuple[np.ndarray, Printout, str, Style]:
    rng = np.random.default_rng([2027, seed])
    layout, style = LAYOUTS[seed % len(LAYOUTS)], random_style(rng, FONTS)
    while not (style.paper.major_strength and style.label_offset_mm and style.settings_printed):
        style = random_style(rng, FONTS)
    if rng.random() < 0.5:
        paper = replace(style.paper, grid_colour=GRID_COLOURS[rng.integers(3)])
        style = replace(style, paper=paper, ink=INKS[rng.integers(3)])
    if layout == "12x1":
        style = replace(style, mm_per_mv=min(style.mm_per_mv, 10), row_spacing=style.row_spacing + 0.2)
    printout = print_ecg(simulate(("NOR", "LAD", "LCX", "RCA")[rng.integers(4)], seed), layout, style)
    route = {2: degrade.scan, 3: degrade.photograph}.get(seed % 4)
    return route(printout.picture, rng) if route else printout.picture, printout, layout, style


def faults(page: Page, printout: Printout, layout: str, style: Style) -> tuple[str, ...]:
    gains = [
        abs(trace.mm_per_mv) * (1 + (style.half_gain_chest and trace.lead in CHEST_LEADS)) for trace in page.traces
    ]
    checks = {
        "names": page.layout == layout and [t.label for t in page.traces] == [c.label for c in printout.curves],
        "speed": page.mm_per_s == style.mm_per_s,
        "gain": set(gains) == {style.mm_per_mv},
    }
    return tuple(name for name, right in checks.items() if not right)


def outcome(seed: int) -> Outcome:
    picture, printout, layout, style = printed(seed)
    try:
        [page] = pages_of([Sheet(picture)], PageOptions())
    except InputError:
        return Outcome(seed, ("failed",))
    score = scorer()["score_page"]("", printout.shown.signals, page.to_ecg().signals, "")
    return Outcome(seed, faults(page, printout, layout, style), score.snr_db, score.wrong, not page.doubts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=140)
    parser.add_argument("--first", type=int, default=3000)
    args = parser.parse_args()
    outcomes = Parallel(-1)(delayed(outcome)(seed) for seed in range(args.first, args.first + args.count))
    faulty = [each for each in outcomes if each.faults]
    right = [each for each in outcomes if each.snr_db > RIGHT_ABOVE_DB and not each.wrong]
    print(f"names, speed and gain right: {args.count - len(faulty)} of {args.count}")
    print(f"median {np.median([each.snr_db for each in outcomes]):.1f} dB")
    print(f"right pages above 15 dB that are ok: {sum(each.ok for each in right)} of {len(right)}")
    print(f"wrong pages: {sum(e.wrong for e in outcomes)}, marked ok: {[e.seed for e in outcomes if e.wrong and e.ok]}")
    for each in faulty:
        print(f"  page {each.seed}: {', '.join(each.faults)}{' (marked ok)' * each.ok}")


if __name__ == "__main__":
    main()
