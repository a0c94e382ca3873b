"""From the channels that a device stores to twelve leads on one time axis."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from corotrace.ecg import Ecg, lead_name, runs
from corotrace.errors import InputError
from corotrace.formats.recording import check_extent, in_mv

# No amplifier gives exactly zero for this long: it is what a file without a mark for blanks fills them with.
_PADDING_S = 2.0
# Nor do all leads stand still at once for this long, unless the last block was filled up.
_STILL_TAIL_S = 0.1


@dataclass(frozen=True, eq=False)
class Channel:
    """One stored signal. A lead may come in several, such as its 2.5 s and its rhythm strip."""

    name: str
    values: np.ndarray
    unit: str
    rate_hz: float
    start_s: float = 0.0


def assemble(channels: Iterable[Channel]) -> Ecg:
    """The standard leads among the channels, at the rate that most of them have, with zero padding made blank."""
    named = [(name, channel) for channel in channels if (name := lead_name(channel.name))]
    if not named:
        raise InputError("no channel is named as a standard lead (I, II, III, aVR, aVL, aVF, V1 to V6)")
    [(rate_hz, _)] = Counter(channel.rate_hz for _, channel in named).most_common(1)
    named = [(name, channel) for name, channel in named if channel.rate_hz == rate_hz]
    origin_s = min(channel.start_s for _, channel in named)
    starts = [(channel.start_s - origin_s) * rate_hz for _, channel in named]
    count = max(start + len(channel.values) for start, (_, channel) in zip(starts, named, strict=True))
    check_extent(count, rate_hz)

    leads: dict[str, np.ndarray] = {}
    for start, (name, channel) in zip(map(round, starts), named, strict=True):
        mv = _without_padding(in_mv(channel.values, channel.unit), rate_hz)
        if name not in leads:
            leads[name] = np.full(round(count) + 1, np.nan)
        elif (np.abs(leads[name][start : start + len(mv)] - mv) > 0.05).any():
            raise InputError(f"two different signals are both named lead {name}")
        np.copyto(leads[name][start : start + len(mv)], mv, where=~np.isnan(mv))
    return Ecg.from_leads(((name, mv[: round(count)]) for name, mv in leads.items()), rate_hz)


def without_still_tail(ecg: Ecg) -> Ecg:
    """The ECG without the constant samples that fill a file up to its fixed length."""
    moving = np.flatnonzero(
        (np.abs(np.diff(ecg.signals)) > 0).any(axis=0) | ~np.isfinite(ecg.signals[:, 1:]).any(axis=0)
    )
    if not moving.size or ecg.signals.shape[1] - moving[-1] - 1 < _STILL_TAIL_S * ecg.rate_hz:
        return ecg
    return Ecg(ecg.signals[:, : moving[-1] + 1], ecg.rate_hz)


def _without_padding(mv: np.ndarray, rate_hz: float) -> np.ndarray:
    zero = mv == 0
    if np.count_nonzero(zero) >= _PADDING_S * rate_hz:
        for start, stop in runs(zero):
            if stop - start >= _PADDING_S * rate_hz:
                mv[start:stop] = np.nan
    return mv
