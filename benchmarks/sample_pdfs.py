"""A known ECG as a vector PDF in the manner of GE MUSE, for the tests and the fuzzer.

The page is US Letter, 3x4 with a rhythm strip, drawn in hundredths of a mm from its bottom left corner.
"""

from collections.abc import Callable, Iterable

import numpy as np

from benchmarks.sample_exports import PATIENT
from corotrace.ecg import LEADS, Ecg

SIZE_MM = (279.4, 215.9)
LEFT_MM, COLUMN_MM = 16.0, 62.5
BASELINES_MM = (75.0, 110.0, 145.0, 180.0)
PT_PER_MM = 72 / 25.4
TO_POINTS = f"{PT_PER_MM / 100:.8f} 0 0 {PT_PER_MM / 100:.8f} 0 0 cm\n"

Draw = Callable[[np.ndarray], str]
"""Turns a curve's points, in mm from the top left, into drawing commands."""


def units(points_mm: Iterable) -> list[str]:
    return [f"{x * 100:.0f} {(SIZE_MM[1] - y) * 100:.0f}" for x, y in points_mm]


def polyline(points_mm: Iterable) -> str:
    first, *rest = units(points_mm)
    return f"{first} m " + "".join(f"{point} l " for point in rest) + "S\n"


def text(words: str, x_mm: float, y_mm: float) -> str:
    return f"BT /F1 350 Tf {units([(x_mm, y_mm)])[0]} Td ({words}) Tj ET\n"


def grid(pitches_mm: tuple[int, ...] = (1, 5)) -> str:
    commands = ""
    for pitch in pitches_mm:
        commands += f"1 {0.8 - pitch / 20} {0.8 - pitch / 20} RG {6 + 3 * pitch} w\n"
        commands += "".join(polyline([(x, 50), (x, 200)]) for x in range(5, 276, pitch))
        commands += "".join(polyline([(5, y), (275, y)]) for y in range(50, 201, pitch))
    return commands


def curve(mv: np.ndarray, left_mm: float, baseline_mm: float, mm_per_sample: float = 0.05) -> np.ndarray:
    return np.column_stack([left_mm + np.arange(len(mv)) * mm_per_sample, baseline_mm - 10 * mv])


def pulse(baseline_mm: float) -> np.ndarray:
    return np.array([(8, 0), (9.5, 0), (9.5, -10), (14.5, -10), (14.5, 0), (LEFT_MM, 0)]) + np.array([0, baseline_mm])


def traces(ecg: Ecg, draw: Draw = polyline) -> str:
    """Each lead stops 24 ms short of the next, where a tick stands between them."""
    commands = "0 G 20 w\n" + "".join(polyline(pulse(baseline)) for baseline in BASELINES_MM)
    stride = round(ecg.rate_hz * 2.5)
    for number, lead in enumerate(LEADS):
        column, row = divmod(number, 3)
        left, baseline = LEFT_MM + column * COLUMN_MM, BASELINES_MM[row]
        mv = ecg[lead][column * stride :][: round(ecg.rate_hz * 2.476)]
        commands += draw(curve(mv, left, baseline, 25 / ecg.rate_hz)) + text(lead, left + 1, baseline - 12)
        commands += polyline([(left - 0.3, baseline - 3), (left - 0.3, baseline + 3)]) * (column > 0)
    strip = curve(ecg["II"], LEFT_MM, BASELINES_MM[3], 25 / ecg.rate_hz)
    return commands + draw(strip) + text("II", LEFT_MM + 1, BASELINES_MM[3] - 12)


def captions() -> str:
    return (
        text(f"{PATIENT}, Don    ID:000123456", 8, 12)
        + text("ST elevation in V1 and V2", 110, 30)
        + text(f"Referred by {PATIENT}", 150, 196)
        + text("25mm/s    10mm/mV    150Hz    9.0.7    12SL 241", 8, 207)
    )


def muse_page(ecg: Ecg, draw: Draw = polyline) -> str:
    return TO_POINTS + grid() + traces(ecg, draw) + captions()


def pdf(
    pages: list[str], size_mm: tuple[float, float] = SIZE_MM, entries: str = "", forms: tuple[tuple[str, str], ...] = ()
) -> bytes:
    """A file of content streams. `entries` go into each page, and `forms` (matrix, content) are /X0, /X1 and so on."""

    def stream(content: str, head: str = "") -> str:
        return f"<<{head}/Length {len(content)}>>\nstream\n{content}\nendstream"

    first_page = 4 + len(forms)
    names = "".join(f"/X{n} {4 + n} 0 R" for n in range(len(forms)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(f'{first_page + 2 * n} 0 R' for n in range(len(pages)))}]>>",
        f"<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>/XObject<<{names}>>>>",
        *(
            stream(content, f"/Subtype/Form/BBox[-99999 -99999 99999 99999]/Matrix[{matrix}]/Resources 3 0 R")
            for matrix, content in forms
        ),
    ]
    box = f"/MediaBox[0 0 {size_mm[0] * PT_PER_MM:.2f} {size_mm[1] * PT_PER_MM:.2f}]"
    for content in pages:
        objects.append(f"<</Type/Page/Parent 2 0 R{box}{entries}/Resources 3 0 R/Contents {len(objects) + 2} 0 R>>")
        objects.append(stream(content))
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010d} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()
