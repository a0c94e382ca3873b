"""HL7 annotated ECG (aECG): each lead is `origin + scale * digits`, on the time axis of its sequence set.

A recording that was taken a few leads at a time has several sets, each with its own start.
"""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from corotrace.errors import InputError
from corotrace.formats.channels import Channel, assemble, without_still_tail
from corotrace.formats.recording import S_PER_UNIT, Recording, in_mv, parsing, whole_rate

_LEAD_CODE = "MDC_ECG_LEAD_"


def read_aecg(path: Path) -> Recording:
    """The first rhythm series. Representative beats are series of another code, or derived from this one."""
    from defusedxml import ElementTree

    with parsing("HL7 aECG file"):
        all_series = ElementTree.parse(path).getroot().findall("{*}component/{*}series")
        rhythms = [series for series in all_series if _code(series) != "REPRESENTATIVE_BEAT"]
        if not rhythms:
            raise InputError("the file holds no rhythm recording")
        channels = [each for group in rhythms[0].findall("{*}component/{*}sequenceSet") for each in _channels(group)]
    doubts = (f"the file holds {len(rhythms)} recordings, and only the first was read",) * (len(rhythms) > 1)
    return Recording(without_still_tail(assemble(channels)), doubts)


def _channels(sequence_set: Element) -> Iterator[Channel]:
    sequences = [(_code(sequence), sequence) for sequence in sequence_set.findall("{*}component/{*}sequence")]
    [(kind, clock)] = [(code, sequence) for code, sequence in sequences if code.startswith("TIME_")]
    step, step_unit = _quantity(clock, "increment")
    rate_hz = whole_rate(1 / (float(step) * S_PER_UNIT[step_unit]))
    head, head_unit = _quantity(clock, "head")
    start_s = _clock_s(head) if kind == "TIME_ABSOLUTE" else float(head or 0) * S_PER_UNIT[head_unit or "s"]
    for code, sequence in sequences:
        if code.startswith(_LEAD_CODE):
            name = code.removeprefix(_LEAD_CODE).replace("AVRNEG", "-AVR")
            digits = np.array(sequence.findtext("{*}value/{*}digits", "").split(), float)
            (scale, unit), (origin, origin_unit) = _quantity(sequence, "scale"), _quantity(sequence, "origin")
            mv = in_mv(digits * float(scale), unit) + in_mv(np.array(float(origin or 0)), origin_unit or unit)
            yield Channel(name, mv, "mV", rate_hz, start_s)


def _code(element: Element) -> str:
    code = element.find("{*}code")
    return "" if code is None else code.get("code", "").upper()


def _quantity(sequence: Element, tag: str) -> tuple[str, str]:
    element = sequence.find("{*}value/{*}" + tag)
    return ("", "") if element is None else (element.get("value", "").strip(), element.get("unit", "").strip())


def _clock_s(stamp: str) -> float:
    """Seconds since 1970 of YYYYMMDDhhmmss.fff, or 0 for a stamp that was blanked to hide the date."""
    try:
        whole = datetime.strptime(stamp[:12], "%Y%m%d%H%M") - datetime(1970, 1, 1)
        return whole.total_seconds() + float(stamp[12:].replace("-", "+").partition("+")[0])
    except ValueError:
        return 0.0
