"""What every signal reader returns, and the checks that every recording must pass."""

import errno
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from corotrace.ecg import LEADS, Ecg
from corotrace.errors import CorotraceError, InputError

MAX_DURATION_S = 3600
MIN_DURATION_S = 1.0
# Below 50 Hz a QRS complex is a handful of samples. No electrocardiograph samples above 32 kHz.
RATE_RANGE_HZ = (50, 32_000)

# The span of the median lead lies in the usual range in 99.9% of PTB-XL. That range is just tenfold wide, so that no
# ECG stays inside it after a tenfold error in gain.
USUAL_SPAN_MV = (0.42, 4.2)
POSSIBLE_SPAN_MV = (0.2, 8.0)
# Long enough to hold a beat, and short enough to leave out most baseline wander.
_SPAN_WINDOW_S = 2.5
# A lead whose electrode is off shows only the amplifier's noise.
_FLAT_SPAN_MV = 0.03

# What 16 bits hold in steps of 1 µV, in whole mV so that a header states it exactly.
FULL_SCALE_UV = 32_000

S_PER_UNIT = {
    "s": 1.0,
    "sec": 1.0,
    "second": 1.0,
    "ms": 1e-3,
    "msec": 1e-3,
    "millisecond": 1e-3,
    "us": 1e-6,
    "μs": 1e-6,
}
_MV_PER_UNIT = {"v": 1e3, "mv": 1.0, "uv": 1e-3, "nv": 1e-6}
_UNIT_SPELLINGS = {"µ": "u", "μ": "u", "milli": "m", "micro": "u", "nano": "n", "volts": "v", "volt": "v"}


@dataclass(frozen=True)
class Recording:
    """The ECG in a signal file, with whatever its reader doubts."""

    ecg: Ecg
    doubts: tuple[str, ...] = ()


def mv_per_unit(unit: str) -> float | None:
    """The size of a unit of voltage such as "µV" or "millivolts", or None if it is not one."""
    symbol = unit.strip().lower()
    for spelling, short in _UNIT_SPELLINGS.items():
        symbol = symbol.replace(spelling, short)
    return _MV_PER_UNIT.get(symbol)


def in_mv(values: np.ndarray, unit: str) -> np.ndarray:
    """A lead's values, converted from the unit that its file states."""
    if (scale := mv_per_unit(unit)) is None:
        raise InputError("a lead is not in a unit of voltage (V, mV or µV), so its scale is unknown")
    return values * scale


def microvolts(signals: np.ndarray, blank: int) -> np.ndarray:
    """Signals as the 16-bit whole µV that WFDB and EDF store."""
    uv = np.rint(signals.astype(float) * 1000)
    if (np.abs(uv) > FULL_SCALE_UV).any():
        raise InputError(f"the signal exceeds the ±{FULL_SCALE_UV // 1000} mV that this format holds: write it as CSV")
    return np.where(np.isnan(uv), blank, uv).astype("<i2", order="C")


def whole_rate(rate_hz: float) -> float:
    """A rate worked out from rounded times: 360 Hz for steps of 2.778 ms."""
    return float(round(rate_hz) if abs(rate_hz - round(rate_hz)) < 2e-4 * rate_hz else rate_hz)


def check_extent(samples: float, rate_hz: float) -> None:
    """Refuse a rate or a length that no resting ECG has. Readers that have a header call this before the samples."""
    if not RATE_RANGE_HZ[0] <= rate_hz <= RATE_RANGE_HZ[1]:
        raise InputError(f"a sampling rate of {rate_hz:.4g} Hz is outside {RATE_RANGE_HZ[0]} to {RATE_RANGE_HZ[1]} Hz")
    if samples / rate_hz > MAX_DURATION_S:
        raise InputError(f"the recording is longer than the limit of {MAX_DURATION_S // 60} minutes; cut a part out")
    if samples / rate_hz < MIN_DURATION_S:
        raise InputError(f"the recording lasts only {samples / rate_hz:.2f} s; the file may be cut short")


def lead_spans_mv(ecg: Ecg) -> np.ndarray:
    """Each lead's typical height from trough to peak, or NaN for a lead that is missing."""
    count = ecg.signals.shape[1]
    starts = np.linspace(0, count, max(1, round(ecg.duration_s / _SPAN_WINDOW_S)), endpoint=False).astype(int)
    spans = np.fmax.reduceat(ecg.signals, starts, axis=1) - np.fmin.reduceat(ecg.signals, starts, axis=1)
    # The upper median of the windows that hold anything; NaN sorts last.
    return np.sort(spans, axis=1)[np.arange(len(LEADS)), np.isfinite(spans).sum(axis=1) // 2]


def typical_span_mv(spans: np.ndarray) -> float:
    """The median span of the leads that are recorded and vary."""
    moving = spans[spans > 0]
    return float(np.median(moving)) if moving.size else 0.0


def checked(recording: Recording) -> Recording:
    """The recording with the doubts that its signal raises. One that cannot be an ECG is refused."""
    ecg = recording.ecg
    check_extent(ecg.signals.shape[1], ecg.rate_hz)
    spans = lead_spans_mv(ecg)
    span = typical_span_mv(spans)
    if span == 0:
        raise InputError("the signal is a flat line")
    size = f"the leads span about {span:.3g} mV, where an ECG spans {USUAL_SPAN_MV[0]} to {USUAL_SPAN_MV[1]} mV"
    if not POSSIBLE_SPAN_MV[0] <= span <= POSSIBLE_SPAN_MV[1]:
        cause = "the signal is nearly flat, or its" if span < POSSIBLE_SPAN_MV[0] else "the"
        raise InputError(f"{size}; {cause} gain or unit is wrong")

    doubts = list(recording.doubts)
    if not USUAL_SPAN_MV[0] <= span <= USUAL_SPAN_MV[1]:
        doubts.append(f"{size}: the gain or unit may be wrong")
    if absent := [lead for lead, mv in zip(LEADS, spans, strict=True) if not mv >= _FLAT_SPAN_MV]:
        doubts.append(f"missing or flat: {', '.join(absent)}")
    if _limb_leads_disagree(ecg):
        doubts.append("the limb leads do not follow from one another (II = I + III): they may be misnamed")
    return Recording(ecg, tuple(doubts))


def _limb_leads_disagree(ecg: Ecg) -> bool:
    """Whether I + III misses II by more than half their size. Filters and rounding stay far below that."""
    limbs = ecg.signals[:3]
    limbs = limbs[:, np.isfinite(limbs).all(axis=0)]
    return bool(limbs.size and (limbs[0] + limbs[2] - limbs[1]).std() > 0.5 * limbs.std(axis=1).mean())


@contextmanager
def parsing(kind: str) -> Iterator[list[warnings.WarningMessage]]:
    """Turn whatever a library raises on a damaged file into a plain reason, and collect its warnings.

    The library's own words are left out: they quote the file, and so may quote the patient's name.
    """
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield caught
    except (CorotraceError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # The disk is at fault, not the content.
        raise InputError(f"not a readable {kind}: it is damaged or cut short") from error
