"""Paper speed and gain, from the printed text and the calibration pulses."""

from dataclasses import dataclass

import numpy as np

from corotrace.layouts import CHEST_LEADS, GAINS_MM_PER_MV
from corotrace.paper.cells import Cell
from corotrace.paper.page import PageOptions
from corotrace.paper.redundancy import beat_spacing_mm
from corotrace.paper.tracing import Pulse, Tracing, Word

_USUAL_SPEED, _USUAL_GAIN = 25.0, 10.0
# The usual speed needs less proof than any other setting.
_LEGIBLE, _FAINT = 0.75, 0.4
# Pulses last up to 200 ms, so only at 50 mm/s is one wide, and none lies in between.
_NARROW_PULSE_MM, _WIDE_PULSE_MM = 6.3, 9.0
# Beats this far apart are under 45 a minute at 25 mm/s, and an ordinary rate at 50 mm/s.
_SLOW_BEATS_MM = 33
_PULSE_TOLERANCE = 0.15
_SURE = 0.97
# The least length of a number with its unit, and the furthest that the limb and chest gains are printed apart.
_SETTING_MM, _PAIR_MM = 10, 80


@dataclass(frozen=True)
class Settings:
    mm_per_s: float
    mm_per_mv: float
    chest_mm_per_mv: float
    doubts: tuple[str, ...]

    def gain(self, lead: str) -> float:
        return self.chest_mm_per_mv if lead in CHEST_LEADS else self.mm_per_mv


def read_settings(tracing: Tracing, cells: tuple[Cell, ...], options: PageOptions) -> Settings:
    pulses = [pulse for pulse in tracing.pulses if _beside_trace(pulse, cells) and _has_usual_width(pulse)]
    speeds = _printed(tracing, "mm/s") or [s for s in _printed(tracing, "mm/s", _FAINT) if s == _USUAL_SPEED]
    speed, speed_doubt = _speed(speeds, pulses, cells)
    (limb, chest), gain_doubt = _gains(_printed(tracing, "mm/mV"), pulses, cells)
    if options.mm_per_s:
        speed, speed_doubt = options.mm_per_s, None
    if options.mm_per_mv:
        limb, chest, gain_doubt = options.mm_per_mv, options.mm_per_mv * chest / limb, None
    return Settings(speed, limb, chest, tuple(doubt for doubt in (speed_doubt, gain_doubt) if doubt))


def _printed(tracing: Tracing, unit: str, least: float = _LEGIBLE) -> list[float]:
    """The different numbers printed with a unit, from left to right."""
    words = sorted((w for w in tracing.words if w.text.endswith(unit) and w.confidence > least), key=lambda w: w.x_mm)
    words = [word for word in words if not any(_outranks(other, word, unit) for other in tracing.words)]
    numbers = dict.fromkeys(float(number) for word in words for number in word.text.removesuffix(unit).split("/"))
    return [number for number in numbers if number > 0]


def _outranks(other: Word, word: Word, unit: str) -> bool:
    """Whether a surer setting stands where this one's unit would, or far from a second one that is less than sure."""
    if "/" not in other.text or other.confidence <= word.confidence:
        return False
    if 0 < other.x_mm - word.x_mm < _SETTING_MM and abs(other.y_mm - word.y_mm) < 2:
        return True
    apart_mm = np.hypot(other.x_mm - word.x_mm, other.y_mm - word.y_mm)
    return other.text.endswith(unit) and word.confidence < _SURE and bool(apart_mm > _PAIR_MM)


def _beside_trace(pulse: Pulse, cells: tuple[Cell, ...]) -> bool:
    """Pulses stand before or after a lead. One within a lead is a square-shaped complex."""
    return not any(
        cell.stretch.x_mm[0] + 5 < pulse.x_mm < cell.stretch.x_mm[-1] - 5
        and abs(np.nanmedian(cell.stretch.y_mm) - pulse.y_mm) < 6
        for cell in cells
    )


def _has_usual_width(pulse: Pulse) -> bool:
    return not _NARROW_PULSE_MM < pulse.width_mm < _WIDE_PULSE_MM


def _speed(printed: list[float], pulses: list[Pulse], cells: tuple[Cell, ...]) -> tuple[float, str | None]:
    wide = bool(pulses) and np.median([pulse.width_mm for pulse in pulses]) > _WIDE_PULSE_MM
    if len(printed) > 1:
        return printed[0], f"more than one speed is printed; {printed[0]:g} mm/s is used"
    if printed:
        clash = f"the pulse is as wide as at 50 mm/s, but the text says {printed[0]:g} and is used"
        return printed[0], clash if wide and printed[0] < 50 else None
    if wide:
        return 50.0, None
    if pulses and sorted(beat_spacing_mm(cell.stretch) for cell in cells)[len(cells) // 4] < _SLOW_BEATS_MM:
        return _USUAL_SPEED, None
    return _USUAL_SPEED, f"no speed is printed; {_USUAL_SPEED:g} mm/s is assumed"


def _gains(
    printed: list[float], pulses: list[Pulse], cells: tuple[Cell, ...]
) -> tuple[tuple[float, float], str | None]:
    """The gains of the limb leads and of the chest leads."""
    by_text = (printed[0], printed[-1]) if printed else None
    if not pulses:
        if by_text:
            return by_text, "the printed gains are unclear" if by_text[0] not in (by_text[1], 2 * by_text[1]) else None
        usual = (_USUAL_GAIN, _USUAL_GAIN)
        return usual, f"no gain is printed and there is no calibration pulse; {_USUAL_GAIN:g} mm/mV is assumed"

    before_chest = [pulse for pulse in pulses if _lead_after(pulse, cells) in CHEST_LEADS]
    others = [pulse for pulse in pulses if pulse not in before_chest] or pulses
    # Chest leads that have their own pulses have one each. A lone one is a complex.
    before_chest = before_chest if len(before_chest) > 1 else []
    heights = [float(np.median([pulse.height_mm for pulse in group or others])) for group in (others, before_chest)]
    known = {*GAINS_MM_PER_MV, *printed}
    limb = min(known, key=lambda gain: abs(np.log(gain / heights[0])))
    chest = limb / 2 if heights[1] < 0.7 * limb else limb
    if abs(np.log(limb / heights[0])) > _PULSE_TOLERANCE:
        gains = by_text or (limb, chest)
        return (
            gains,
            f"the calibration pulse is {heights[0]:.1f} mm tall, which fits no gain; {gains[0]:g} mm/mV is used",
        )
    if np.mean([pulse.stepped for pulse in pulses]) >= 0.5:
        chest = limb / 2
    if by_text is None:
        return (limb, chest), None
    if by_text[0] == limb > by_text[1]:
        return by_text, None
    if limb in by_text:
        return (limb, chest), None
    return (limb, chest), f"the calibration pulse says {limb:g} mm/mV and is used, but the text says {by_text[0]:g}"


def _lead_after(pulse: Pulse, cells: tuple[Cell, ...]) -> str | None:
    for cell in cells:
        if 0 < cell.stretch.x_mm[0] - pulse.x_mm < 16 and abs(np.nanmedian(cell.stretch.y_mm) - pulse.y_mm) < 5:
            return cell.lead
    return None
