"""Print any ECG in any layout and style, and keep a record of what went where."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw

from corotrace.ecg import LEADS, Ecg
from corotrace.layouts import CHEST_LEADS, LAYOUTS, ORDERS, ROW_MM, Layout, split_sign
from corotrace.pen import CLEAN_MARGIN_MM, draw_clean, draw_curves
from corotrace.synth.grid import draw_paper
from corotrace.synth.style import Style
from corotrace.synth.text import Text, filler, gain_text, lead_label, scribble, speed_text, write

MARGIN_MM = 20.0
_ROWS_HEIGHT_MM = 165.0
_WIDEST_SPACING_MM = 42.0
_FOOTER_MM = 12.0

Stroke = tuple[np.ndarray, float]


@dataclass(frozen=True, eq=False)
class Curve:
    """One printed stretch of a lead: its (n, 2) points in mm, and the samples of the recording that they show."""

    label: str
    row: int
    points: np.ndarray
    zero_mm: float
    samples: slice


@dataclass(frozen=True)
class PrintedPulse:
    x_mm: float
    y_mm: float
    height_mm: float
    width_mm: float
    stepped: bool


@dataclass(frozen=True, eq=False)
class Printout:
    """An RGB picture, and the truth about it."""

    picture: np.ndarray
    shown: Ecg
    """The recording, blank where it is not printed."""
    curves: tuple[Curve, ...]
    words: tuple[tuple[str, float, float], ...]
    """The meaning, x and y of each lead name, speed and gain."""
    pulses: tuple[PrintedPulse, ...]


def print_ecg(ecg: Ecg, layout: str | Layout = "3x4+1", style: Style = Style(), first_lead: int = 0) -> Printout:
    """Draw a page. A layout of fewer than twelve cells starts at the `first_lead`-th lead of the order."""
    layout = LAYOUTS[layout] if isinstance(layout, str) else layout
    rng = np.random.default_rng(style.seed)
    curves, size_mm = _lay_out(ecg, layout, style, first_lead)
    pulses = _pulses(curves, style)
    marks = [*_separators(curves, style), *((_outline(pulse, style), style.pen_mm) for pulse in pulses)]
    marks += [(scribble(size_mm, rng), rng.uniform(0.25, 0.6)) for _ in range(style.handwriting)]

    lettering = Image.fromarray(draw_curves(marks, size_mm, style.px_per_mm))
    draw = ImageDraw.Draw(lettering)
    words = []
    for text in [*_labels(curves, style), *_margin_texts(size_mm, style, rng)]:
        centre = write(draw, text, style.font, style.font_mm, style.px_per_mm)
        if text.meaning:
            words.append((text.meaning, *centre))

    traces = draw_curves([(line, style.pen_mm) for line in _pen_lines(curves, style)], size_mm, style.px_per_mm)
    cover = cv2.max(np.asarray(lettering), cv2.convertScaleAbs(traces, alpha=style.trace_strength))
    box_mm = (4, style.header_mm, size_mm[0] - 4, size_mm[1] - _FOOTER_MM + 3)
    sheet = draw_paper(style.paper, cover.shape, style.px_per_mm, box_mm, rng)
    ink = cv2.applyColorMap(cover, np.linspace((255, 255, 255), style.ink, 256).astype(np.uint8)[:, None])
    picture = cv2.multiply(sheet, ink, scale=1 / 255)
    return Printout(picture, _shown(ecg, curves), tuple(curves), tuple(words), tuple(pulses))


def print_clean(ecg: Ecg) -> np.ndarray:
    """What cleaning the standard printout of this ECG would give: black traces on white, cropped."""
    curves, (_, height_mm) = _lay_out(ecg, LAYOUTS["3x4+1"], Style(header_mm=0), 0)
    points = [curve.points - (MARGIN_MM - CLEAN_MARGIN_MM, 0) for curve in curves]
    return draw_clean(points, (ROW_MM + 2 * CLEAN_MARGIN_MM, height_mm - _FOOTER_MM))


def _lay_out(ecg: Ecg, layout: Layout, style: Style, first_lead: int) -> tuple[list[Curve], tuple[float, float]]:
    """Each lead's curve, and the size of the sheet."""
    rows = layout.rows + layout.strips
    spacing_mm = min(_WIDEST_SPACING_MM, _ROWS_HEIGHT_MM / rows + 2) * style.row_spacing
    top_mm = style.header_mm + max(14, spacing_mm / 2)
    row_samples = min(ecg.signals.shape[1], round(ROW_MM / style.mm_per_s * ecg.rate_hz))
    cell_samples = row_samples // layout.columns
    mm_per_sample = style.mm_per_s / ecg.rate_hz
    gap_mm = style.pulse_s * style.mm_per_s + 1.3 + style.pulse_gap_mm if style.pulse == "columns" else 0

    def curve(label: str, row: int, column: int, count: int) -> Curve:
        lead, sign = split_sign(label)
        start = 0 if style.simultaneous else column * count
        lifted = round(1 / mm_per_sample) if style.separator == "gap" and count < row_samples else 0
        samples = slice(start, start + count - lifted)
        mv = ecg[lead][samples]
        gain = style.mm_per_mv / (2 if style.half_gain_chest and lead in CHEST_LEADS else 1)
        x_mm = MARGIN_MM + column * gap_mm + (column * count + np.arange(mv.size)) * mm_per_sample
        zero_mm = top_mm + row * spacing_mm
        return Curve(label, row, np.column_stack([x_mm, zero_mm - sign * gain * mv]), zero_mm, samples)

    labels = ORDERS[style.order][first_lead : first_lead + layout.cells]
    curves = [curve(label, *layout.place(index), cell_samples) for index, label in enumerate(labels)]
    curves += [curve(style.rhythm_leads[strip], layout.rows + strip, 0, row_samples) for strip in range(layout.strips)]
    height_mm = top_mm + (rows - 1) * spacing_mm + max(14, spacing_mm / 2) + _FOOTER_MM
    return curves, (round(ROW_MM + 2 * MARGIN_MM + gap_mm * (layout.columns - 1)), round(height_mm))


def _shown(ecg: Ecg, curves: list[Curve]) -> Ecg:
    signals = np.full_like(ecg.signals, np.nan)
    for curve in curves:
        index = LEADS.index(split_sign(curve.label)[0])
        signals[index, curve.samples] = ecg.signals[index, curve.samples]
    return Ecg(signals, ecg.rate_hz)


def _pen_lines(curves: list[Curve], style: Style) -> list[np.ndarray]:
    if not style.joined or style.pulse == "columns":
        return [curve.points for curve in curves]
    return [np.concatenate([c.points for c in curves if c.row == row]) for row in range(curves[-1].row + 1)]


def _pulses(curves: list[Curve], style: Style) -> list[PrintedPulse]:
    width_mm = style.pulse_s * style.mm_per_s
    reach_mm = width_mm / 2 + style.pulse_gap_mm
    firsts = [curve for curve in curves if curve.points[0, 0] == MARGIN_MM]
    if style.pulse == "columns":
        halved = [style.half_gain_chest and curve.label in CHEST_LEADS for curve in curves]
        return [
            PrintedPulse(curve.points[0, 0] - reach_mm, curve.zero_mm, style.mm_per_mv / (1 + half), width_mm, False)
            for curve, half in zip(curves, halved, strict=True)
        ]
    x_mm = max(curve.points[-1, 0] for curve in curves) + reach_mm if style.pulse == "right" else MARGIN_MM - reach_mm
    beside = {"none": [], "once": [firsts[style.seed % len(firsts)]]}.get(style.pulse, firsts)
    return [PrintedPulse(x_mm, curve.zero_mm, style.mm_per_mv, width_mm, style.half_gain_chest) for curve in beside]


def _outline(pulse: PrintedPulse, style: Style) -> np.ndarray:
    half, top = pulse.width_mm / 2, -pulse.height_mm
    tail = top / 2 if pulse.stepped else top
    foot = half + min(0.7, style.pulse_gap_mm)
    corners = [(-foot, 0), (-half, 0), (-half, top), (0, top), (0, tail), (half, tail), (half, 0), (foot, 0)]
    return np.array(corners) + np.array([pulse.x_mm, pulse.y_mm])


def _separators(curves: list[Curve], style: Style) -> list[Stroke]:
    reach = 2.5 + style.seed % 5 * 0.4
    kinds: dict[str, list[tuple[float, float]]] = {
        "bar": [(-reach, reach)],
        "ticks": [(-reach - 3, -1.5), (1.5, reach + 3)],
        "tick": [(-2 * reach, 0)],
        "line": [(-6 * reach, 6 * reach)],
        "dashes": [(start, start + 1.6) for start in np.arange(-3 * reach, 3 * reach, 2.6)],
    }
    later = [curve for curve in curves if curve.points[0, 0] > MARGIN_MM and style.pulse != "columns"]
    return [
        (np.array([(curve.points[0, 0], curve.zero_mm + y_mm) for y_mm in span]), style.separator_mm)
        for curve in later
        for span in kinds.get(style.separator, [])
    ]


def _labels(curves: list[Curve], style: Style) -> list[Text]:
    if style.label_offset_mm is None:
        return []
    right_mm, down_mm = style.label_offset_mm
    spacing_mm = curves[1].zero_mm - curves[0].zero_mm
    down_mm = float(np.clip(down_mm, -0.45 * spacing_mm, 0.4 * spacing_mm))
    return [lead_label(c.label, c.points[0, 0] + right_mm, c.zero_mm + down_mm, style.seed + 5) for c in curves]


def _margin_texts(size_mm: tuple[float, float], style: Style, rng: np.random.Generator) -> list[Text]:
    lines_mm = np.arange(4, min(style.header_mm, 40) - 2, 1.3 * style.font_mm)
    texts = [filler(x + rng.uniform(0, 15), y, rng) for y in lines_mm for x in range(6, 240, 65) if rng.random() < 0.5]
    footer_mm = size_mm[1] - 5
    texts.append(filler(size_mm[0] - 60, footer_mm, rng))
    if not style.settings_printed:
        return texts
    x_mm, y_mm = rng.uniform(6, 60), footer_mm if rng.random() < 0.8 else style.header_mm + 2.5
    step_mm = style.font_mm * rng.uniform(11.5, 13)
    texts.append(speed_text(style.mm_per_s, x_mm, y_mm, rng))
    gains = (style.mm_per_mv, style.mm_per_mv / 2) if style.half_gain_chest else (style.mm_per_mv,)
    if rng.random() < (0.6 if style.half_gain_chest else 0.2):
        texts.append(gain_text(gains[:1], x_mm + step_mm, y_mm, rng, "Limb: "))
        return [*texts, gain_text(gains[-1:], x_mm + 2 * step_mm, y_mm, rng, "Chest: ")]
    return [*texts, gain_text(gains, x_mm + step_mm, y_mm, rng)]
