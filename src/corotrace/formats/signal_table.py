"""Signal tables: from the numbers found in one to a rate, a unit and an ECG. Nothing is guessed silently."""

import re
from pathlib import Path

import numpy as np

from corotrace.ecg import Ecg
from corotrace.errors import InputError
from corotrace.formats.channels import Channel, assemble
from corotrace.formats.recording import (
    POSSIBLE_SPAN_MV,
    RATE_RANGE_HZ,
    S_PER_UNIT,
    USUAL_SPAN_MV,
    Recording,
    check_extent,
    lead_spans_mv,
    mv_per_unit,
    typical_span_mv,
    whole_rate,
)
from corotrace.formats.signal_file import read_table
from corotrace.formats.signal_labels import TIME, Series

_RATE_NOTE = re.compile(
    r"\b(?:sampl\w*[ _]?(?:rate|freq\w*)|fs|rate_hz|abtastrate)[\W_]*(?:hz\W*)?"
    r"(\d{1,2}[ ,.]000(?!\d)|\d+(?:[.,]\d+)?)\s*(k?)"
    r"|(?:sampled at|@)\s*(\d+(?:[.,]\d+)?)\s*(k?)hz",
    re.I,
)
# A unit alone, not the one in a paper gain of "10 mm/mV" or a resolution of "4.88 µV".
_UNIT_NOTE = re.compile(r"\b(?:units?|einheit|in)[\W_]+([mnuµμ]?v|(?:milli|micro)?volts?)\b(?!\s*(?:/|per))", re.I)
_STEP_NOTE = re.compile(r"(\d+(?:[.,]\d+)?)\s*([mnuµμ]v)\s*(?:/|per)\s*(?:lsb|bit|count|unit|digit)", re.I)
# Rates that differ by less than this are one rate, seen through rounded times.
_RATE_TOLERANCE = 0.01


def read_signal_table(path: Path, rate_hz: float | None = None, unit: str | None = None) -> Recording:
    """An ECG from a text table or a workbook. `rate_hz` and `unit` serve where the table states none."""
    table = read_table(path)
    leads = [series for series in table.series if series.name != TIME]
    if not leads:
        raise InputError("there are lead names, but no samples")
    if re.search(r"\bV12\b", table.notes) and all(lead.name.startswith("V") for lead in leads):
        raise InputError(
            "V1 to V12 are column numbers, not leads: name the columns I, II, III, aVR, aVL, aVF, V1 to V6"
        )
    values = np.array([lead.values for lead in leads])
    time = next((series for series in table.series if series.name == TIME), None)
    values, rate_hz = _evenly_sampled(values, time, _noted_rate(table.notes) or rate_hz)

    stated = {lead.unit for lead in leads if lead.unit}
    common = stated.pop() if len(stated) == 1 else _noted_unit(table.notes) or unit
    step = _STEP_NOTE.search(table.notes)
    if step and not any(lead.unit for lead in leads) and np.array_equal(values, np.rint(values), equal_nan=True):
        values, common = values * float(step[1].replace(",", ".")), step[2]
    ecg = assemble(
        Channel(lead.name, row, lead.unit or common or "mV", rate_hz) for lead, row in zip(leads, values, strict=True)
    )
    return Recording(ecg) if common or stated else _in_likely_unit(ecg)


def _noted_rate(notes: str) -> float | None:
    if not (match := _RATE_NOTE.search(notes)):
        return None
    number, kilo = (match[1], match[2]) if match[1] else (match[3], match[4])
    number = re.sub(r"^(\d{1,2})[ ,.]000$", r"\g<1>" if kilo else r"\g<1>000", number)
    return float(number.replace(",", ".")) * (1000 if kilo else 1)


def _noted_unit(notes: str) -> str | None:
    units = {mv_per_unit(unit): unit for unit in _UNIT_NOTE.findall(notes)}
    return units.popitem()[1] if len(units) == 1 else None


def _in_likely_unit(ecg: Ecg) -> Recording:
    """Numbers without a unit are mV. Where they cannot be, but fit µV or V, they are read so, with a doubt."""
    span = typical_span_mv(lead_spans_mv(ecg))
    for unit, scale in (("µV", 1e-3), ("V", 1e3)):
        if USUAL_SPAN_MV[0] <= span * scale <= POSSIBLE_SPAN_MV[1]:
            doubt = f"the table states no unit, and was read as {unit}: confirm it with --unit"
            return Recording(Ecg(ecg.signals * np.float32(scale), ecg.rate_hz), (doubt,))
    return Recording(ecg)


def _evenly_sampled(values: np.ndarray, time: Series | None, stated_hz: float | None) -> tuple[np.ndarray, float]:
    """The values at even steps, and their rate. Rows that the time axis skips become a gap."""
    if time is None or not np.isfinite(time.values).any():
        if stated_hz is None:
            raise InputError("the table has no time column, so its sampling rate is unknown: give it with --rate")
        return values, stated_hz
    timed = np.isfinite(time.values)
    if np.isfinite(values[:, ~timed]).any():
        raise InputError(f"sample {np.argmax(~timed & np.isfinite(values).any(axis=0)) + 1} has no time")
    values, ticks = values[:, timed], time.values[timed] - time.values[timed][0]
    steps = np.diff(ticks)
    if not ticks[-1] > 0 or (steps < 0).any():
        raise InputError("the time column does not rise throughout: is there one recording, in order?")

    # Rounded times make uneven steps, so only a step well beyond the usual one counts as skipped rows.
    usual = np.median(steps[steps > 0])
    skips = steps > (1.5 if np.mean(np.isclose(steps, usual, rtol=0.02)) > 0.95 else 2.5) * usual
    step = steps[~skips].mean()
    slots = np.concatenate([[0], np.cumsum(np.where(skips, np.rint(steps / step), 1))])
    step = ticks[-1] / slots[-1]
    if np.abs(ticks - slots * step).max() > max(step, usual):
        raise InputError("the time column does not advance in even steps")
    rate_hz = _rate(step, time.unit, stated_hz)
    check_extent(slots[-1] + 1, rate_hz)
    even = np.full((len(values), int(slots[-1]) + 1), np.nan)
    even[:, slots.astype(int)] = values
    return even, rate_hz


def _rate(step: float, unit: str, stated_hz: float | None) -> float:
    """The rate that follows from the time column's step. Seconds and milliseconds give rates 1,000 times apart."""
    seconds = S_PER_UNIT.get(unit.lower()) or S_PER_UNIT.get(unit.lower().removesuffix("s"))
    if seconds is None and abs(step - 1) < 1e-6:
        if stated_hz is None:
            raise InputError("the time column counts 0, 1, 2, which may be samples or ms: give the rate with --rate")
        return stated_hz
    if seconds is None:
        seconds = 1.0 if 1 / step >= RATE_RANGE_HZ[0] * (1 - _RATE_TOLERANCE) else 1e-3
    return whole_rate(1 / (step * seconds))
