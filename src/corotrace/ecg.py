"""The one in-memory recording that every reader returns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from corotrace.errors import InputError

LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
RATE_HZ = 500.0

# Each limb lead as a sum of I and II (Einthoven and Goldberger).
LIMB_FROM_I_II = np.array([[1, 0], [0, 1], [-1, 1], [-0.5, -0.5], [1, -0.5], [-0.5, 1]])

# French and Italian machines print DI or D1 for I, and IEC electrode labels give C1 for V1.
_SPELLINGS = (
    {lead.upper(): lead for lead in LEADS}
    | {f"D{lead}": lead for lead in LEADS[:3]}
    | {f"D{number}": lead for number, lead in enumerate(LEADS[:3], 1)}
    | {lead[1:]: lead for lead in LEADS[3:6]}
    | {f"C{lead[1]}": lead for lead in LEADS[6:]}
    | {"-AVR": "-aVR"}
)
_LEAD_PREFIX = re.compile(
    r"^(MDC_)?([EI]?[CK]G[\s_.:-]*)?((LEAD|ABL(EITUNG)?|D[EÉ]RIVA(TION|CI[OÓ]N|ZIONE))[\s_.:-]*)?"
)

# Lobes of the Lanczos kernel on each side: flat within 1% up to two thirds of the Nyquist frequency.
_LOBES = 6


@lru_cache(maxsize=1024)
def lead_name(text: str) -> str | None:
    """The standard name of a lead however it is spelt, "-aVR" for the inverted one, or None for anything else.

    >>> [lead_name(text) for text in ("Lead II", "DII", "AVR", "time")]
    ['II', 'II', 'aVR', None]
    """
    bare = _LEAD_PREFIX.sub("", text.strip().upper())
    return _SPELLINGS.get(re.sub(r"[\s_]", "", bare).replace("−", "-").replace("–", "-"))


@dataclass(frozen=True, eq=False)
class Ecg:
    """Twelve leads on one time axis.

    `signals` has shape (12, samples), in the order of `LEADS`, in mV, and is NaN wherever nothing was recorded.
    """

    signals: np.ndarray
    rate_hz: float = RATE_HZ

    @classmethod
    def from_leads(cls, named: Iterable[tuple[str, np.ndarray]], rate_hz: float) -> "Ecg":
        """An ECG from (name, mV) pairs in any order and spelling.

        Channels that are not standard leads are ignored, and a lead that never moves counts as not recorded.
        Limb leads that are absent follow from any two that are present.
        """
        leads: dict[str, np.ndarray] = {}
        for text, values in named:
            if (name := lead_name(text)) is None:
                continue
            lead, mv = ("aVR", -values) if name == "-aVR" else (name, values)
            if lead in leads and not np.array_equal(leads[lead], mv, equal_nan=True):
                raise InputError(f"two different signals are both named lead {lead}")
            leads[lead] = mv
        if not leads:
            raise InputError("no channel is named as a standard lead (I, II, III, aVR, aVL, aVF, V1 to V6)")
        signals = np.full((len(LEADS), max(len(mv) for mv in leads.values())), np.nan, np.float32)
        if not signals.size:
            raise InputError("the recording has no samples")
        with np.errstate(over="ignore"):
            for lead, mv in leads.items():
                signals[LEADS.index(lead), : len(mv)] = mv
        signals[np.isinf(signals)] = np.nan
        signals[np.fmax.reduce(signals, axis=1) == np.fmin.reduce(signals, axis=1)] = np.nan
        return cls(signals, float(rate_hz)).with_limb_leads()

    def __getitem__(self, lead: str) -> np.ndarray:
        return self.signals[LEADS.index(lead)]

    @property
    def duration_s(self) -> float:
        return self.signals.shape[1] / self.rate_hz

    @property
    def missing_leads(self) -> tuple[str, ...]:
        return tuple(lead for lead in LEADS if not np.isfinite(self[lead]).any())

    def with_limb_leads(self) -> "Ecg":
        """The same ECG, with each wholly missing limb lead derived from the first two that are present."""
        present = np.isfinite(self.signals[:6]).any(axis=1)
        if present.all() or present.sum() < 2:
            return self
        pair, absent = np.flatnonzero(present)[:2], np.flatnonzero(~present)
        weights = LIMB_FROM_I_II[absent] @ np.linalg.inv(LIMB_FROM_I_II[pair])
        signals = self.signals.copy()
        signals[absent] = weights @ signals[pair]
        return Ecg(signals, self.rate_hz)

    def resampled(self, rate_hz: float = RATE_HZ) -> "Ecg":
        """The same ECG at another rate, without aliasing. Gaps keep their place and do not spread."""
        if rate_hz == self.rate_hz:
            return self
        count = self.signals.shape[1]
        step = self.rate_hz / rate_hz
        position = np.arange(max(1, round(count / step))) * step
        before = np.floor(position + 1e-9).astype(np.intp)
        after = np.minimum(np.ceil(position - 1e-9).astype(np.intp), count - 1)
        recorded = np.isfinite(self.signals)

        stretch = max(step, 1.0)
        reach = int(np.ceil(_LOBES * stretch))
        padded = np.pad(bridged(self.signals, recorded), ((0, 0), (reach, reach)), mode="edge")
        phases, phase_of = np.unique(np.round(position - before, 4), return_inverse=True)
        taps = np.arange(1 - reach, reach + 1)
        distance = (taps[:, None] - phases) / stretch
        kernel = (np.sinc(distance) * np.sinc(distance / _LOBES) * (np.abs(distance) < _LOBES)).astype(np.float32)
        kernel /= kernel.sum(axis=0)
        if len(phases) * count == position.size and len(phases) * step == 1:
            # At a whole multiple of the rate, each input sample meets each phase once: one matrix product.
            windows = np.lib.stride_tricks.sliding_window_view(padded[:, 1:], taps.size, axis=1)
            total = (windows.reshape(-1, taps.size) @ kernel).reshape(len(LEADS), -1)
        else:
            total = np.zeros((len(LEADS), position.size), np.float32)
            for tap, weights in zip(taps, kernel, strict=True):
                total += padded.take(before + tap + reach, axis=1) * weights[phase_of]
        if not recorded.all():
            total[~(recorded[:, before] & recorded[:, after])] = np.nan
        return Ecg(total, rate_hz)


def bridged(signals: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """Signals with a straight line across each gap, so that a filter does not ring at its edges."""
    filled = np.where(recorded, signals, 0).astype(np.float32, copy=False)
    for values, known in zip(filled, recorded, strict=True):
        if known.any() and not known.all():
            values[~known] = np.interp(np.flatnonzero(~known), np.flatnonzero(known), values[known])
    return filled


def runs(mask: np.ndarray) -> np.ndarray:
    """The start and stop of each run of True, in shape (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
